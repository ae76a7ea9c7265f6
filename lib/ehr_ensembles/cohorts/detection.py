"""Part I's study: a corpus of care episodes, and one balanced detection task per target."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from ehr_ensembles.cohorts import code_sets
from ehr_ensembles.cohorts.counts import code_numbers, count_matrix, patients_per_column
from ehr_ensembles.cohorts.folds import balanced_sample
from ehr_ensembles.data.records import DIAGNOSIS, WORD, Records
from ehr_ensembles.errors import DataError, did_you_mean
from ehr_ensembles.parameters import Parameters

PAPER_TYPE_COUNT = 4


@dataclass(frozen=True, repr=False)
class Corpus:
    """The episodes that have an event of every type in use, numbered from 0."""

    events: dict[str, pd.DataFrame]
    """Per type: `episode_id`, `code` (a row of `codes`), `time` and `sentence`."""
    codes: pd.DataFrame
    counts: sparse.csr_array
    patients: np.ndarray
    groups: np.ndarray


@dataclass(frozen=True, repr=False)
class Task:
    """Episodes with a target and as many without, less every trace of the target's codes."""

    name: str
    description: str
    counts: sparse.csr_array
    columns: np.ndarray
    """The row of `Corpus.codes` that each column counts."""
    removed: np.ndarray
    """The rows of `Corpus.codes` that are the target or its twins."""
    y: np.ndarray
    patients: np.ndarray
    groups: np.ndarray


@dataclass(frozen=True, repr=False)
class Detection:
    corpus: Corpus
    tasks: list[Task]
    parameters: Parameters


def define_tasks(records: Records, parameters: Parameters) -> Detection:
    """The corpus and the tasks, or a `DataError` that says which parameter to change."""
    settled = parameters.with_defaults(records.source.defaults)
    corpus = _corpus(records, settled)
    tasks = []
    for name, target in _targets(corpus, settled, chosen=parameters.targets is not None):
        task = _task(corpus, name, target, settled)
        if task:
            tasks.append(task)
        elif parameters.targets:
            raise DataError(f"targets: {name!r} is too rare. {_needs(corpus, settled)} Widen it or leave it out.")
        if not parameters.targets and len(tasks) == settled.n_targets:
            break
    if not tasks:
        raise DataError(
            f"No target is frequent enough. {_needs(corpus, settled)} Name fewer `event_types`, give wider "
            "`targets`, or build part II alone with --only."
        )
    return Detection(corpus, tasks, settled)


def _needs(corpus: Corpus, parameters: Parameters) -> str:
    return (
        f"A task needs {parameters.min_patients} patients with the target and as many without, among the episodes "
        f"that have another event of each of the `event_types` ({', '.join(corpus.events)}); "
        f"{corpus.counts.shape[0]} episodes have all of these."
    )


def check_types(name: str, wanted: list[str], records: Records) -> None:
    known = list(records.events["type"].cat.categories)
    for event_type in wanted:
        if event_type not in known:
            hint = did_you_mean(event_type, known)
            raise DataError(f"{name}: the records have no type {event_type!r}, only {', '.join(known)}.{hint}")


def _corpus(records: Records, parameters: Parameters) -> Corpus:
    events = records.events
    types, episode = events["type"].array, events["episode_id"].to_numpy()
    has = np.zeros((episode.max() + 1, len(types.categories)), bool)
    has[episode, types.codes] = True
    spread = pd.Series(has.mean(axis=0) + (types.categories == DIAGNOSIS), types.categories)
    used = sorted(set(parameters.event_types or spread.nlargest(PAPER_TYPE_COUNT).index))
    check_types("event_types", used, records)
    complete: Any = has[:, types.categories.get_indexer(used)].all(axis=1)
    renumbered = (np.cumsum(complete) - 1).astype(np.int32)
    kept, numbers = complete[episode], code_numbers(records)
    by_type = {}
    for name in used:
        rows = kept & (types == name)
        by_type[name] = (
            events.loc[rows, ["time", "sentence"]]
            .reset_index(drop=True)
            .assign(episode_id=renumbered[episode[rows]], code=numbers[rows])
        )
    owner = np.zeros(len(has), np.int64)
    owner[episode] = events["patient_id"].array.codes
    # Every type is counted, so that a target may come from a type that is not embedded.
    counts = count_matrix(renumbered[episode[kept]], numbers[kept], (int(complete.sum()), len(records.codes)))
    patients = owner[complete]
    return Corpus(by_type, records.codes, counts, patients, records.patients["group"].to_numpy()[patients])


def _targets(corpus: Corpus, parameters: Parameters, chosen: bool) -> Iterator[tuple[str, np.ndarray]]:
    codes = corpus.codes
    for name, code_set in (parameters.targets or {}).items():
        if chosen:
            yield name, code_sets.require("targets", code_set, codes, parameters)
        else:
            yield name, code_sets.find(code_set, codes, parameters)[0]
    if not parameters.targets:
        candidates = codes["type"] == DIAGNOSIS if DIAGNOSIS in corpus.events else codes["type"] != WORD
        n_patients = patients_per_column(corpus.counts, corpus.patients) * candidates.to_numpy()
        taken = np.zeros(len(codes), bool)
        for row in np.argsort(-n_patients, kind="stable")[: (n_patients >= parameters.min_patients).sum()]:
            if not taken[row]:
                target = np.arange(len(codes)) == row
                taken |= code_sets.with_twins(target, codes)
                yield codes["code"].iloc[row], target


def _task(corpus: Corpus, name: str, target: np.ndarray, parameters: Parameters) -> Task | None:
    codes = corpus.codes
    removed = code_sets.with_twins(target, codes)

    def has_any(wanted: np.ndarray | pd.Series) -> np.ndarray:
        return corpus.counts @ np.asarray(wanted, np.float32) > 0

    # Both classes pass the same filter, after the target is gone: otherwise what is missing marks the positives.
    eligible = np.all([has_any((codes["type"] == kind) & ~removed) for kind in corpus.events], axis=0)
    like_target = codes["type"].isin(codes.loc[target, "type"]) & codes["type"].isin(list(corpus.events))
    if like_target.any():
        eligible &= has_any(like_target & codes["vocabulary"].isin(codes.loc[target, "vocabulary"]) & ~removed)
    y = has_any(target)
    positive, negative = np.flatnonzero(eligible & y), np.flatnonzero(eligible & ~y)
    # Seeded by the episodes, so that a task depends neither on its name nor on the other targets.
    rng = np.random.default_rng([parameters.seed, int(positive.sum())])
    rows = balanced_sample(positive, negative, parameters.max_task_size, rng)
    if min(len(np.unique(corpus.groups[rows[y[rows] == label]])) for label in (0, 1)) < parameters.min_patients:
        return None
    counts = corpus.counts[rows]
    embedded = codes["type"].isin(list(corpus.events)).to_numpy()
    columns = np.flatnonzero((counts.sum(axis=0) > 0) & embedded & ~removed)
    return Task(
        name=name,
        description=codes.loc[target, "description"].iloc[0] if target.sum() == 1 else "",
        counts=counts[:, columns],
        columns=columns,
        removed=np.flatnonzero(removed),
        y=y[rows].astype(np.int64),
        patients=corpus.patients[rows],
        groups=corpus.groups[rows],
    )
