"""Semantic spaces for every task of a study, none of which has seen its task's target."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

from sklearn.base import clone
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import FunctionTransformer

from ehr_ensembles.cohorts.detection import Task, Tasks
from ehr_ensembles.evaluation.engine import workers_of
from ehr_ensembles.models.embedding import EventVectors
from ehr_ensembles.models.spaces import SemanticSpaces


@dataclass(frozen=True, repr=False)
class TaskSpaces:
    """What `train_spaces` gives.

    Attributes
    ----------
    fitted
        Each task's name, mapped to its `SemanticSpaces`.
    """

    fitted: dict[str, SemanticSpaces]

    @property
    def summary(self) -> str:
        """For the page: how the targets were kept out, and whether the corpus was sampled."""
        spaces = next(iter(self.fitted.values()))
        route = "Each target's spaces were trained in full without it, as in the paper."
        if spaces.shared_:
            route = (
                f"For speed, the tasks share their spaces of the type {' and '.join(spaces.shared_)}. These were "
                "trained without any target, and the targets were then placed in them one by one. The paper trains "
                "in full for each target."
            )
        if not spaces.sampled_:
            return f"{route} The corpus was not sampled."
        return (
            f"{route} The corpus of {' and '.join(spaces.sampled_)} was sampled down to {spaces.max_events:,} events."
        )

    def vectors(self, task: Task) -> EventVectors:
        """The vectors of a task's columns. Their `embed` turns its counts into the paper's features.

        Parameters
        ----------
        task
            One of the study's.
        """
        return self.fitted[task.name].vectors_of(task.codes)

    def then(self, estimator: Any) -> Callable[[Task], Pipeline]:
        """A method for `evaluate`: sum each episode's vectors, and then give the sums to an estimator.

        Parameters
        ----------
        estimator
            It gets one block of columns per window.
        """

        def for_task(task: Task) -> Pipeline:
            options = {"unit_length": self.fitted[task.name].unit_length}
            return make_pipeline(FunctionTransformer(self.vectors(task).embed, kw_args=options), estimator)

        return for_task


def train_spaces(spaces: SemanticSpaces, tasks: Tasks) -> TaskSpaces:
    """Train the spaces on a study's whole corpus, for each task without its target; cached and in parallel.

    Parameters
    ----------
    spaces
        The settings. It is not changed. Unless it has its own `max_events` and `share_above`, it takes the study's
        `max_corpus_events` and `share_spaces_above`.
    tasks
        From `define_tasks`.

    Examples
    --------
    >>> from ehr_ensembles import define_tasks
    >>> tasks = define_tasks("simulated", simulated_patients=300, targets="P01", jobs=1)
    >>> spaces = train_spaces(SemanticSpaces(windows=[2, 4], dimensions=8, epochs=1), tasks)
    >>> spaces.vectors(tasks[0]).embed(tasks[0].counts).shape[1]  # two windows of four types
    64
    """
    spaces = clone(spaces).set_params(
        max_events=spaces.max_events or tasks.parameters.max_corpus_events,
        share_above=spaces.share_above or tasks.parameters.share_spaces_above,
    )
    run = partial(workers_of(tasks).map, label="semantic spaces")
    fitted = spaces.fit_without(tasks.corpus.events, [task.removed for task in tasks], run)
    return TaskSpaces({task.name: copy for task, copy in zip(tasks, fitted, strict=True)})
