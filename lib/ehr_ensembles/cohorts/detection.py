"""Part I's study: a corpus of care episodes, and one balanced detection task per target."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from ehr_ensembles.cohorts.catalogue import KIND, Catalogue, check_types, shown_codes
from ehr_ensembles.cohorts.code_sets import Match, match, summarise, surely_named
from ehr_ensembles.cohorts.counts import count_matrix, patients_per_column
from ehr_ensembles.cohorts.folds import balanced_sample
from ehr_ensembles.cohorts.leaks import likely_leaks
from ehr_ensembles.data.records import DIAGNOSIS, WORD, Caution, Records, SetAside
from ehr_ensembles.errors import DataError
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
    is_relative: np.ndarray
    """Whether each column counts a parent, child or sibling of the target."""
    y: np.ndarray
    patients: np.ndarray
    groups: np.ndarray


@dataclass(frozen=True, repr=False)
class Tasks:
    """The detection tasks of a study. Iterate over it to get each `Task`."""

    corpus: Corpus
    tasks: list[Task]
    matches: list[Match]
    cautions: Sequence[Caution]
    set_aside: Sequence[SetAside]
    parameters: Parameters

    def __iter__(self) -> Iterator[Task]:
        return iter(self.tasks)

    def __len__(self) -> int:
        return len(self.tasks)

    def likely_leaks(self) -> pd.DataFrame:
        """What alone almost determines a task's label: a code, the target's relatives, or the number of events."""
        codes = self.corpus.codes
        found = {
            task.name: likely_leaks(task.counts, task.y, task.patients, codes.iloc[task.columns], task.is_relative)
            for task in self.tasks
        }
        return pd.concat(found, names=["task"]).reset_index("task").reset_index(drop=True)


def build_tasks(records: Records, parameters: Parameters) -> Tasks:
    """The corpus and the tasks, or a `DataError` that says which parameter to change."""
    settled = parameters.with_defaults(records.source.defaults)
    catalogue = Catalogue(records)
    corpus = _corpus(catalogue, settled)
    tasks = []
    matches = []
    for name, found in _targets(catalogue, corpus, settled, chosen=parameters.targets is not None):
        if task := _task(catalogue, corpus, name, found.mask, settled):
            tasks.append(task)
            matches.append(found)
        elif parameters.targets:
            raise DataError(
                f"targets: {name!r} is too rare, with {found.types['n_patients'].max()} patients. "
                f"{_needs(corpus, settled)} Widen it or leave it out."
            )
        if not parameters.targets and len(tasks) == settled.n_targets:
            break
    if not tasks:
        raise DataError(
            f"No target is frequent enough. {_needs(corpus, settled)} Name fewer `event_types`, give wider "
            "`targets`, or build part II alone with --only."
        )
    return Tasks(corpus, tasks, matches, records.cautions, records.set_aside, settled)


def _needs(corpus: Corpus, parameters: Parameters) -> str:
    return (
        f"A task needs {parameters.min_patients} patients with the target and as many without, among the episodes "
        f"that have another event of each of the `event_types` ({', '.join(corpus.events)}); "
        f"{corpus.counts.shape[0]} episodes have all of these."
    )


def _corpus(catalogue: Catalogue, parameters: Parameters) -> Corpus:
    records = catalogue.records
    events = records.events
    types, episode = events["type"].array, events["episode_id"].to_numpy()
    has = np.zeros((episode.max() + 1, len(types.categories)), bool)
    has[episode, types.codes] = True
    spread = pd.Series(has.mean(axis=0) + (types.categories == DIAGNOSIS), types.categories)
    used = sorted(set(parameters.event_types or spread.nlargest(PAPER_TYPE_COUNT).index))
    check_types("event_types", used, records)
    complete: Any = has[:, types.categories.get_indexer(used)].all(axis=1)
    renumbered = (np.cumsum(complete) - 1).astype(np.int32)
    kept, numbers = complete[episode], catalogue.numbers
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
    codes = shown_codes(records.codes, parameters.min_patients).join(records.codes["vocabulary"])
    return Corpus(by_type, codes, counts, patients, records.patients["group"].to_numpy()[patients])


def _targets(catalogue: Catalogue, corpus: Corpus, parameters: Parameters, chosen: bool) -> Iterator[tuple[str, Match]]:
    """The targets that the user chose, or else the source's, or else the most frequent diagnoses."""
    fewest = parameters.min_patients

    def episodes_with(mask: np.ndarray) -> pd.Series:
        episodes = catalogue.records.events["episode_id"][mask[catalogue.numbers]]
        return episodes.drop_duplicates(ignore_index=True)

    for name, code_set in (parameters.targets or {}).items():
        if chosen:
            yield name, match(f"targets: {name}", code_set, catalogue, fewest, episodes_with, strict=True)
        else:
            yield name, summarise(f"targets: {name}", surely_named(code_set, catalogue), catalogue, fewest, [])
    if parameters.targets:
        return
    types = corpus.codes["type"]
    candidates = types == DIAGNOSIS if DIAGNOSIS in corpus.events else types != WORD
    n_patients = patients_per_column(corpus.counts, corpus.patients) * candidates.to_numpy()
    codes = catalogue.codes[[*KIND, "spelling"]]
    taken = np.zeros(len(codes), bool)
    for row in np.argsort(-n_patients, kind="stable")[: (n_patients >= fewest).sum()]:
        if not taken[row]:
            name = corpus.codes["code"].iloc[row]
            target = (codes == codes.iloc[row]).all(axis=1).to_numpy()
            taken |= catalogue.with_twins(target)
            yield name, summarise(f"targets: {name}", target, catalogue, fewest, [])


def _task(catalogue: Catalogue, corpus: Corpus, name: str, mask: np.ndarray, parameters: Parameters) -> Task | None:
    codes = corpus.codes
    target = catalogue.of_events(mask)
    removed = catalogue.of_events(catalogue.with_twins(mask))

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
        is_relative=catalogue.relatives(mask)[columns],
        y=y[rows].astype(np.int64),
        patients=corpus.patients[rows],
        groups=corpus.groups[rows],
    )
