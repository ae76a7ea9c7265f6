"""The semantic spaces of a detection study: shared where the target plays no part, per target elsewhere."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ehr_ensembles.cohorts.detection import Corpus, Task, Tasks
from ehr_ensembles.compute.parallel import Workers
from ehr_ensembles.data.records import WORD
from ehr_ensembles.models.embedding import EventVectors
from ehr_ensembles.models.word2vec import sequences_of, train_space
from ehr_ensembles.parameters import Parameters

Variant = tuple[str, tuple[int, ...]]
"""An event type, and the codes left out of its corpus."""


def workers_for(parameters: Parameters) -> Workers:
    return Workers(parameters.jobs, parameters.scheduler)


@dataclass(frozen=True, repr=False)
class Spaces:
    corpus: Corpus
    trained: dict[Variant, tuple[np.ndarray, list[np.ndarray]]]
    """Per variant: its codes, and their vectors in each member of the pool."""

    def of(self, task: Task) -> EventVectors:
        """The vectors of a task's columns, from spaces that never saw its target."""
        blocks, types = [], np.empty(len(task.columns), np.int64)
        for number, variant in enumerate(_variants(self.corpus, task)):
            codes, pool = self.trained[variant]
            # Columns are sorted by type, as the corpus's types are.
            of_type = np.isin(task.columns, codes)
            rows = np.searchsorted(codes, task.columns[of_type])
            blocks.append(np.stack([vectors[rows] for vectors in pool]))
            types[of_type] = number
        return EventVectors(np.concatenate(blocks, axis=1), types)


def train_spaces(study: Tasks, pool: Sequence[tuple[int, int]] | None = None) -> Spaces:
    """Train a space per event type and member of `pool`, a window and a seed; by default, the study's windows."""
    corpus, parameters = study.corpus, study.parameters
    members = pool or [(window, parameters.seed) for window in parameters.windows]
    variants = list(dict.fromkeys(variant for task in study.tasks for variant in _variants(corpus, task)))
    variants.sort(key=lambda variant: -len(corpus.events[variant[0]]))
    codes = []

    def calls() -> Iterator[tuple[Any, ...]]:
        for event_type, left_out in variants:
            events = corpus.events[event_type]
            found, sequences = sequences_of(events[~events["code"].isin(left_out)], parameters.seed)
            codes.append(found)
            for window, seed in members:
                yield (
                    sequences,
                    window,
                    parameters.dimensions,
                    parameters.embedding_epochs,
                    event_type == WORD,
                    seed,
                )

    size = len(members)
    vectors = workers_for(parameters).map(train_space, calls(), "semantic spaces", size * len(variants))
    pools = [vectors[first : first + size] for first in range(0, len(vectors), size)]
    return Spaces(corpus, dict(zip(variants, zip(codes, pools, strict=True), strict=True)))


def _variants(corpus: Corpus, task: Task) -> list[Variant]:
    types = corpus.codes["type"].iloc[task.removed].to_numpy()
    return [(name, tuple(task.removed[types == name].tolist())) for name in corpus.events]
