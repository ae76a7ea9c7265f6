"""`Records`, the one form that every source is read into."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import pandas as pd

WORD, DIAGNOSIS, DRUG, MEASUREMENT = "word", "diagnosis", "drug", "measurement"


@dataclass(frozen=True)
class Source:
    """What the book says about a source, and the study it runs unless told otherwise."""

    name: str = "own"
    title: str = "your own records"
    notice: str = ""
    """Credit, terms and caveats, printed on every page that uses the source."""
    defaults: Mapping[str, Any] = field(default_factory=dict)
    """Values for the study parameters that the user leaves unset."""
    outcome: str = "the outcome"
    """What a positive in `Records.labels` means."""


@dataclass(frozen=True)
class SetAside:
    """Rows of one file that were not read, for one cause."""

    file: str
    """For the terminal only: a file's name may identify someone."""
    cause: str
    """A fixed phrase, with no value from the data: it is printed in the book."""
    count: int
    rows: tuple[int, ...] = ()
    """The first of their row numbers, as an editor counts them."""


@dataclass(frozen=True)
class Records:
    """Events and what is known about them, in an order that does not depend on the input's.

    Attributes
    ----------
    events
        `patient_id`, `type` and `code` (categorical text), `episode_id` (integer, unique across
        patients), `time` (NaT where the source has none) and `sentence` (-1 for a coded event; the
        words of one sentence share a number and keep their order). Where one type mixes
        vocabularies, its codes read `VOCABULARY:code`.
    codes
        One row per `type` and `code` of the events, with `vocabulary`, `bare_code` (as written) and
        `description`; unknown values are empty text.
    patients
        Indexed by `patient_id`, in the order of the events' categories: `birth`, `death`, `sex`
        (`female`, `male` or missing) and, for sources without dates, `age` and `year`. Patients of one
        `group` stay on one side of every split.
    coverage
        `patient_id`, `start`, `end`: periods in which a patient's events would have been recorded.
    outcomes
        `patient_id`, `time`, `code`, `vocabulary`: events that may define an outcome but are never
        features.
    labels
        `patient_id`, `prediction_time` (NaT: the whole record is known), `label` (nullable boolean) and
        `left_out` (why there is no label), where the source brings its own outcome.
    clocks
        Whether the source's times had a `UTC offset`, or were `local`: a label file must agree.
    """

    events: pd.DataFrame
    codes: pd.DataFrame
    patients: pd.DataFrame
    coverage: pd.DataFrame
    outcomes: pd.DataFrame
    labels: pd.DataFrame | None = None
    set_aside: tuple[SetAside, ...] = ()
    source: Source = field(default_factory=Source)
    clocks: frozenset[str] = frozenset()
