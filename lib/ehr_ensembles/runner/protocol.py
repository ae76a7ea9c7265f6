"""What the published edition runs: the settings of its chapters, and the conditions of book/protocol.md."""

from typing import Any, NamedTuple

from ehr_ensembles.report.claims import JUDGING
from ehr_ensembles.runner.contents import PARTS
from ehr_ensembles.settings import PROFILES

SEEDS = ("0", "1", "2")
CONDITIONS = {
    "part1": [{"data": "vaers"}, {"data": "vaers", "mask_targets": "true"}, {"data": "eicu"}, {"data": "nhamcs"}],
    "part2": [{"data": "nhamcs"}, {"data": "meps"}, {"data": "meps", "min_age": "65"}],
}
TRIAL_PROFILE = "reduced"
ENCODER = "sentence-transformers/all-MiniLM-L6-v2"
VARIED = ["data", "mask_targets", "min_age", "seed"]


class Trial(NamedTuple):
    """One condition of one part, with one seed."""

    part: str
    values: dict[str, str]

    @property
    def name(self) -> str:
        return " ".join([self.part, *(f"{name}={value}" for name, value in self.values.items())])

    @property
    def notebooks(self) -> list[str]:
        return [name for name in PARTS[self.part] if name in JUDGING]


TRIALS = [
    Trial(part, values | {"seed": seed}) for part, listed in CONDITIONS.items() for values in listed for seed in SEEDS
]


def settings_of(chapter: str) -> dict[str, Any]:
    """The chapters that judge the papers have their settings, but for full spaces for each target, which take hours."""
    if any(chapter in trial.notebooks for trial in TRIALS):
        return {"profile": "paper", "share_spaces_above": PROFILES[TRIAL_PROFILE]["share_spaces_above"]}
    return {"profile": TRIAL_PROFILE, "sentence_encoder": ENCODER}
