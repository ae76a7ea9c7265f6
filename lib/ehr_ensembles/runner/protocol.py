"""The conditions of book/protocol.md, in which the published edition judges the papers' claims."""

from typing import NamedTuple

from ehr_ensembles.report.claims import CLAIMS
from ehr_ensembles.runner.contents import PARTS

SEEDS = ("0", "1", "2")
CONDITIONS = {
    "part1": [{"data": "vaers"}, {"data": "vaers", "mask_targets": "true"}, {"data": "eicu"}, {"data": "nhamcs"}],
    "part2": [{"data": "nhamcs"}, {"data": "meps"}, {"data": "meps", "min_age": "65"}],
}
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
        judging = {claim.chapter for claim in CLAIMS.values()}
        return [name for name in PARTS[self.part] if name in judging]

    def profile(self, of_edition: str) -> str:
        """Only the first seed has the edition's own settings."""
        return of_edition if self.values["seed"] == SEEDS[0] else "reduced"


TRIALS = [
    Trial(part, values | {"seed": seed}) for part, listed in CONDITIONS.items() for values in listed for seed in SEEDS
]
