"""The second paper's protocol: five folds used in turn, with all selection and tuning inside each run."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from ehr_ensembles.cohorts.cohort import Cohort
from ehr_ensembles.cohorts.folds import protocol_runs
from ehr_ensembles.compute.parallel import Result
from ehr_ensembles.evaluation.metrics import all_metrics
from ehr_ensembles.experiments.fitting import as_candidates, predict_run
from ehr_ensembles.experiments.spaces import workers_for

Panels = Sequence[np.ndarray]
"""The columns that were selected in each run."""


class Protocol:
    def __init__(self, cohort: Cohort) -> None:
        self.cohort, self.parameters = cohort, cohort.parameters
        self.runs = protocol_runs(cohort.y, cohort.groups, self.parameters.repeats, self.parameters.seed)

    def on_training_rows(self, function: Callable[..., Result], *settings: Any) -> list[Result]:
        """`function(counts, y, *settings)` on each run's three training folds."""
        counts, y = self.cohort.counts, self.cohort.y
        calls = ((counts[run.train], y[run.train], *settings) for run in self.runs)
        return workers_for(self.parameters).map(function, calls, function.__name__.replace("_", " "), len(self.runs))

    def predict(self, model: Any, panels: Panels | None = None, features: Any = None) -> list[np.ndarray]:
        """Each run's probabilities for its test fold. A list of models is tuned on the validation fold."""
        X = self.cohort.counts if features is None else features
        candidates = as_candidates(model)[: self.parameters.tuning_trials]
        calls = (
            (candidates, X if panels is None else X[:, np.sort(panels[number])], self.cohort.y, run)
            for number, run in enumerate(self.runs)
        )
        return workers_for(self.parameters).map(predict_run, calls, "runs", len(self.runs))

    def evaluate(self, models: Mapping[str, Any], panels: Panels | None = None, features: Any = None) -> pd.DataFrame:
        """Scores by `task`, `method`, `fold` (the run) and `metric`: on all codes, or on each run's panel."""
        rows = [
            (self.cohort.outcome, name, number, metric, value)
            for name, model in models.items()
            for number, probability in enumerate(self.predict(model, panels, features))
            for metric, value in all_metrics(self.cohort.y[self.runs[number].test], probability).items()
        ]
        return pd.DataFrame(rows, columns=["task", "method", "fold", "metric", "value"]).dropna(ignore_index=True)
