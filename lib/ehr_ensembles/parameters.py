"""The one definition of the parameters and profiles."""

from collections.abc import Mapping
from datetime import date
from ipaddress import ip_address
from itertools import chain
from pathlib import Path
from typing import Annotated, Any, Literal, Self
from urllib.parse import urlsplit

import yaml
from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError, model_validator

from ehr_ensembles.errors import DataError, did_you_mean
from ehr_ensembles.read_options import MOST_DAYS, SOURCE_OPTIONS, ReadOptions, Texts

BUILT_IN_SOURCES = ("simulated", "vaers", "nhamcs", "eicu")
Part = Literal["detection", "prediction"]
PAPER_SOURCES: dict[Part, str] = {"detection": "vaers", "prediction": "nhamcs"}
DETECTION_STUDY = ("targets", "event_types")
PREDICTION_STUDY = (
    *("labels", "index_codes", "outcome_codes", "lookback_days", "gap_days", "horizon_days", "coverage_end"),
    *("prediction_day", "feature_types", "later_years_from", "early_types", "subgroups"),
)
STUDY = DETECTION_STUDY + PREDICTION_STUDY
"""The parameters that mean something for one source only."""
MOST_VALUES = 200_000


class _TextLoader(yaml.SafeLoader):
    """Leaves every scalar but null as text: plain YAML reads the code 0117 as the number 79."""

    yaml_implicit_resolvers = {  # noqa: RUF012
        first: [rule for rule in rules if rule[0].endswith((":null", ":merge"))]
        for first, rules in yaml.SafeLoader.yaml_implicit_resolvers.items()
    }

    def construct_document(self, node: yaml.Node) -> Any:
        _count_values(node, {})
        return super().construct_document(node)

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        names = set()
        for key, _ in node.value:
            if str(key.value) in names:
                raise yaml.MarkedYAMLError(problem=f"{key.value!r} is given twice", problem_mark=key.start_mark)
            names.add(str(key.value))
        return super().construct_mapping(node, deep)


def _count_values(node: yaml.Node, counted: dict[int, int]) -> int:
    """The values that a node stands for. Aliases of aliases multiply, so a few lines can stand for billions."""
    if isinstance(node, yaml.ScalarNode):
        return 1
    if id(node) not in counted:
        counted[id(node)] = MOST_VALUES + 1  # for a node that holds itself
        children = chain(*node.value) if isinstance(node, yaml.MappingNode) else node.value
        counted[id(node)] = 1 + sum(_count_values(child, counted) for child in children)
    if counted[id(node)] > MOST_VALUES:
        problem = f"it holds over {MOST_VALUES:,} values once its aliases are written out; put long lists in a `file`"
        raise yaml.MarkedYAMLError(problem=problem, problem_mark=node.start_mark)
    return counted[id(node)]


def parse_value(value: Any) -> Any:
    """A list or mapping typed on a command line arrives as text."""
    if isinstance(value, str) and value.lstrip().startswith(("[", "{")):
        try:
            return yaml.load(value, _TextLoader)
        except (yaml.YAMLError, RecursionError) as error:
            raise DataError(f"{value!r} is not a valid YAML list or mapping") from error
    return value


def _as_list(value: Any) -> Any:
    return [value] if isinstance(value, str | int | float) else value


def _as_code(value: Any) -> str:
    if not isinstance(value, str):
        raise ValueError(f"{value!r} was read as a number, which loses zeros: quote the code")
    if not value.strip(". "):
        raise ValueError(f"{value!r} would match every code")
    return value.strip()


def _as_named_sets(value: Any) -> Any:
    value = _as_list(value)
    return {_as_code(code): code for code in value} if isinstance(value, list | tuple) else value


def _as_date(value: Any) -> date:
    try:
        return date.fromisoformat(str(value))  # pydantic alone would take a number for a time stamp
    except ValueError:
        raise ValueError(f"write the date {value!r} as YYYY-MM-DD") from None


def _as_types(value: Any) -> Any:
    return [str(name).lower() for name in _as_list(value)]


Codes = Annotated[list[Annotated[str, BeforeValidator(_as_code)]], BeforeValidator(_as_list)]
Types = Annotated[list[str], Field(min_length=1), BeforeValidator(_as_types)]
Sizes = Annotated[list[Annotated[int, Field(ge=1)]], BeforeValidator(_as_list)]


class CodeSet(BaseModel):
    """A set of codes. One code, or a list of them, is short for `codes`."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    name: str | None = Field(None, description="What the book calls the set.")
    codes: Codes = Field([], description="Codes, with or without their dots and padding.")
    prefixes: Codes = Field([], description="Every code that starts with one of these.")
    file: Path | None = Field(None, description="A code list: one code a line, or a table with a `code` column.")
    type: Types | None = Field(None, description="The event types that the codes belong to.")
    vocabulary: Texts | None = Field(None, description="The vocabularies that the codes belong to.")
    descendants: bool | None = Field(
        None,
        description="Whether a code also takes those below it, as `I21` takes `I21.9`. Unset: only a code that is "
        "typed with trailing dots does, and a study in which it matters for another is refused.",
    )

    @model_validator(mode="before")
    @classmethod
    def _from_shorthand(cls, value: Any) -> Any:
        return value if isinstance(value, Mapping | CodeSet) else {"codes": value}

    @model_validator(mode="after")
    def _is_not_empty(self) -> Self:
        if not (self.codes or self.prefixes or self.file):
            raise ValueError("give codes, prefixes or a file")
        if self.descendants is False and not (self.codes or self.file):
            raise ValueError("prefixes always take the codes below them, so `descendants` would be ignored")
        return self


NamedSets = Annotated[dict[str, CodeSet], Field(min_length=1), BeforeValidator(_as_named_sets)]


class Parameters(ReadOptions):
    """Everything that a run depends on. The defaults are the papers' settings; `PROFILES` reduces them."""

    profile: Literal["smoke", "quick", "paper"] = Field("quick", description="The settings to start from.")
    data: str | None = Field(
        None,
        description="`simulated`, `vaers`, `nhamcs`, `eicu` or a path. Unset: `simulated`, or in the `paper` "
        "profile `vaers` to detect events and `nhamcs` to predict admission.",
    )
    seed: int = Field(0, ge=0, lt=2**31, description="Seed of all sampling, splitting and fitting.")
    jobs: int = Field(-1, ge=-1, description="Local processes; -1 is one per core.")
    scheduler: str | None = Field(None, description="Address of a Dask scheduler to send the work to.")
    trusted_network: bool = Field(
        False, description="Whether your records may go unencrypted to a scheduler on another machine."
    )
    min_patients: int = Field(
        11,
        ge=11,
        description="Disclosure threshold: the fewest patients behind any class, code or count shown.",
    )

    targets: NamedSets | None = Field(
        None,
        description="Diagnoses to detect: a list of codes, or names mapped to code sets. Unset: the source's "
        "own, or else the most frequent diagnoses.",
    )
    n_targets: int = Field(27, ge=1, description="The most targets to take when `targets` is unset.")
    event_types: Types | None = Field(
        None,
        description="Types to embed; an episode needs one event of each. Unset: the four most widespread.",
    )
    max_task_size: int = Field(2000, ge=22, description="The most episodes in a task; more are sampled down.")
    windows: Sizes = Field(list(range(2, 21, 2)), min_length=2, max_length=10, description="Context windows.")
    dimensions: int = Field(200, ge=2, description="Length of each event's vector.")
    embedding_epochs: int = Field(5, ge=1, description="Passes of word2vec over the corpus.")
    trees: int = Field(500, ge=10, description="Trees in each detection forest.")
    folds: int = Field(10, ge=2, le=11, description="Cross-validation folds of a detection task.")
    ablation_trees: int = Field(100, ge=10, description="Trees in each forest of the ablations.")
    ablation_folds: int = Field(5, ge=2, le=11, description="Folds of the ablations.")
    second_data: str | None = Field(
        None,
        description="A built-in source on which `better_forests` repeats its comparison. Unset: `eicu` in the "
        "`paper` profile on its own data, otherwise none.",
    )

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
    coverage_end: Annotated[date, BeforeValidator(_as_date)] | None = Field(
        None, description="The last day that the records cover, as YYYY-MM-DD."
    )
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
    def _is_consistent(self) -> Self:
        if self.jobs == 0:
            raise ValueError("jobs must be at least 1, or -1 for one per core")
        if len(set(self.windows)) < len(self.windows):
            raise ValueError("windows must differ from each other")
        if self.labels and self.index_codes:
            raise ValueError("give labels or index_codes, not both")
        if self.second_data not in (None, *BUILT_IN_SOURCES):
            raise ValueError(f"second_data must be one of {', '.join(BUILT_IN_SOURCES)}")
        for name in ("max_task_size", "max_cohort_size"):
            if getattr(self, name) < 2 * self.min_patients:
                raise ValueError(f"{name} must be at least twice min_patients")
        if self.labels or self.data not in (None, *BUILT_IN_SOURCES):
            self.check_scheduler()
        return self

    def check_scheduler(self) -> None:
        """Refuse to send a user's records where others could read them."""
        if self.scheduler and not self.trusted_network and not _is_private(self.scheduler):
            raise DataError(
                f"The scheduler {self.scheduler} would get your records unencrypted. Use a loopback or tls:// "
                "address, or set `trusted_network` to true if nobody else can reach the network"
            )

    def source_for(self, part: Part) -> str:
        return self.data or (PAPER_SOURCES[part] if self.profile == "paper" else "simulated")

    def second_source(self) -> str | None:
        return self.second_data or ("eicu" if self.profile == "paper" and self.data is None else None)

    def has_code_lists(self) -> bool:
        sets = [self.index_codes, self.outcome_codes, *(self.targets or {}).values(), *(self.subgroups or {}).values()]
        return any(code_set and code_set.file for code_set in sets)

    def read_options(self) -> ReadOptions:
        return ReadOptions.model_construct(**{name: getattr(self, name) for name in ReadOptions.model_fields})

    def for_other_source(self) -> "Parameters":
        """The same settings, without the study that was defined for the main source."""
        return validate(Parameters, self.model_dump(exclude_unset=True, exclude={*STUDY, *SOURCE_OPTIONS}))

    def with_defaults(self, defaults: Mapping[str, Any]) -> "Parameters":
        """These parameters, with a source's defaults wherever they are unset."""
        given = self.model_dump(exclude_unset=True, exclude_none=True)
        if self.labels:
            defaults = {
                name: value for name, value in defaults.items() if not name.endswith(("_codes", "horizon_days"))
            }
        if self.feature_types and "early_types" in defaults:
            defaults = {
                **defaults,
                "early_types": [t for t in defaults["early_types"] if t in self.feature_types] or None,
            }
        return validate(Parameters, {**defaults, **given})


def rounding_unit(min_patients: int) -> int:
    """What counts are rounded to: ten, or more under a higher threshold."""
    return 10 * -(-(min_patients - 1) // 10)


def _is_private(address: str) -> bool:
    try:
        parts = urlsplit(address if "://" in address else f"tcp://{address}")
        if parts.scheme == "tls":
            return True
        is_plain = parts.netloc == address.split("://")[-1] and "@" not in address
        return is_plain and (parts.hostname == "localhost" or ip_address(parts.hostname or "").is_loopback)
    except ValueError:
        return False


PROFILES: dict[str, dict[str, Any]] = {
    "paper": {},
    "quick": {
        "windows": [2, 6, 12, 20], "dimensions": 50, "embedding_epochs": 3, "trees": 100, "folds": 5,
        "max_task_size": 400, "ablation_trees": 50, "ablation_folds": 3, "max_cohort_size": 8000,
        "tuning_trials": 2, "panel_sizes": [5, 10, 20], "simulated_patients": 4500,
    },
    "smoke": {
        "simulated_patients": 600, "n_targets": 3, "windows": [2, 4], "dimensions": 8, "embedding_epochs": 1,
        "trees": 10, "folds": 2, "max_task_size": 80, "ablation_trees": 10, "ablation_folds": 2,
        "max_cohort_size": 400, "repeats": 1, "baseline_trees": 10, "ecnn_epochs": 1, "tuning_trials": 1,
        "panel_sizes": [5, 10], "jobs": 1,
    },
}  # fmt: skip


def validate(model: Any, values: Mapping[str, Any]) -> Any:
    """`model(**values)`, refusing with one plain line per fault."""
    try:
        return model.model_validate(values)
    except ValidationError as error:
        lines = []
        for fault in error.errors():
            where = ".".join(map(str, fault["loc"])) or "parameters"
            if fault["type"] == "extra_forbidden":
                known = model.model_fields if len(fault["loc"]) == 1 else _nested_names(model)
                lines.append(f"Unknown parameter {where!r}.{did_you_mean(str(fault['loc'][-1]), known)}")
            else:
                lines.append(f"{where}: {fault['msg'].removeprefix('Value error, ')}.")
        raise DataError("\n".join(lines)) from None


def _nested_names(model: Any) -> list[str]:
    nested = model.model_json_schema().get("$defs", {}).values()
    return [name for schema in nested for name in schema.get("properties", {})]


def resolve(params: Parameters | str | Path | None = None, **overrides: Any) -> Parameters:
    """The profile's settings, then those of the YAML file `params`, then `overrides` that are not None."""
    if isinstance(params, Parameters):
        given = params.model_dump(exclude_unset=True)
    else:
        given = _read_file(Path(params)) if params else {}
    typed = {name: value for name, value in overrides.items() if value is not None}
    given |= _anchor({name: parse_value(value) for name, value in typed.items()}, Path.cwd())
    return validate(Parameters, PROFILES.get(str(given.get("profile", "quick")), {}) | given)


def _read_file(path: Path) -> dict[str, Any]:
    try:
        content = yaml.load(path.read_bytes(), _TextLoader) or {}
    except (OSError, yaml.YAMLError, RecursionError) as error:
        raise DataError(f"Cannot read the parameter file {path}: {error}") from None
    if not isinstance(content, dict):
        raise DataError(f"{path} must hold lines of the form 'name: value'.")
    return _anchor({name: value for name, value in content.items() if value is not None}, path.parent)


def _anchor(values: dict[str, Any], folder: Path) -> dict[str, Any]:
    """Make the study's paths absolute: they are relative to where they were written."""

    def absolute(path: Any) -> Any:
        return str((folder / Path(path).expanduser()).resolve()) if isinstance(path, str | Path) else path

    def anchored(code_set: Any) -> Any:
        has_file = isinstance(code_set, dict) and "file" in code_set
        return code_set | {"file": absolute(code_set["file"])} if has_file else code_set

    values = dict(values)
    for name, value in values.items():
        if name == "labels" or (name == "data" and value not in BUILT_IN_SOURCES):
            values[name] = absolute(value)
        elif name in ("index_codes", "outcome_codes"):
            values[name] = anchored(value)
        elif name in ("targets", "subgroups") and isinstance(value, dict):
            values[name] = {key: anchored(code_set) for key, code_set in value.items()}
    return values
