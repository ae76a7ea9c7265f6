"""The parameters of part II."""

from pathlib import Path
from typing import Literal, Self

from pydantic import Field, model_validator

from ehr_ensembles.settings.code_sets import CodeSet, Date, NamedSets, Sizes, Types
from ehr_ensembles.settings.reading import MOST_DAYS, Settings

PREDICTION_STUDY = (
    *("labels", "index_codes", "outcome_codes", "lookback_days", "gap_days", "horizon_days", "coverage_end"),
    *("prediction_day", "feature_types", "later_years_from", "early_types", "subgroups"),
)
"""Those that mean something for one source only."""


class PredictionSettings(Settings):
    labels: Path | None = Field(None, description="A table of `patient_id`, `prediction_time` and `label`.")
    index_codes: CodeSet | None = Field(None, description="A patient's first of these is the prediction time.")
    outcome_codes: CodeSet | None = Field(None, description="The outcome to predict. Never a feature.")
    lookback_days: float | None = Field(
        None,
        gt=0,
        le=MOST_DAYS,
        description="Days of history before the prediction time. Unset, with labels: all of it.",
    )
    gap_days: float = Field(
        0, ge=0, le=MOST_DAYS, description="Days from the prediction time to the start of the horizon."
    )
    horizon_days: float | None = Field(None, gt=0, le=MOST_DAYS, description="Days in which the outcome counts.")
    coverage_end: Date | None = Field(None, description="The last day that the records cover, as YYYY-MM-DD.")
    prediction_day: Literal["start", "end"] | None = Field(
        None,
        description="Whether a prediction time without a time of day is the start or the end of that day. Unset: "
        "the start, and a study whose dates are mostly days of discharge is refused.",
    )
    feature_types: Types | None = Field(None, description="Types to predict from. Unset: all but `word`.")
    max_cohort_size: int = Field(
        60_000, ge=50, description="The most rows in the balanced cohort; more are sampled down."
    )
    repeats: int = Field(2, ge=1, description="Repeats of the five-fold protocol.")
    baseline_trees: int = Field(100, ge=10, description="Trees in each prediction forest.")
    ecnn_epochs: int = Field(4, ge=1, description="Epochs in each of ECNN's five cycles.")
    tuning_trials: int = Field(4, ge=1, le=4, description="Settings that each tuned method tries.")
    panel_sizes: Sizes = Field([5, 10, 20, 50, 100], description="Panel sizes to compare; ten is always one.")
    later_years_from: int | None = Field(
        None,
        description="The first of the later years: `better_panels` reports on them alone, and `clinical_use` "
        "validates on them. Unset: all years, and the later half.",
    )
    early_types: Types | None = Field(None, description="Types known early, such as on arrival, for a second model.")
    subgroups: NamedSets | None = Field(None, description="Names mapped to code sets, beside age and sex.")

    @model_validator(mode="after")
    def _can_predict(self) -> Self:
        if self.labels and self.index_codes:
            raise ValueError("give labels or index_codes, not both")
        return self
