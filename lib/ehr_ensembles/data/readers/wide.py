"""A table with one row a stay: several columns of codes, flags that are named for their codes, and a label."""

from collections.abc import Iterator
from dataclasses import replace

import pandas as pd
import pyarrow as pa

from ehr_ensembles.data.readers.categories import constant, recoded
from ehr_ensembles.data.readers.header import Column, Wanted
from ehr_ensembles.data.readers.labels import MEANING, true_or_false
from ehr_ensembles.data.readers.selection import as_plain, check_values_occur
from ehr_ensembles.data.readers.table import Table
from ehr_ensembles.data.readers.texts import keywords
from ehr_ensembles.data.readers.times import real_times
from ehr_ensembles.errors import DataError
from ehr_ensembles.settings.reading import EventTable, LabelColumn

UNKNOWN = ["?", "-", "unknown", "not known", "unk", "missing"]
ABSENT = [*(value for value, is_true in MEANING.items() if not is_true), "absent", "negative", "never", *UNKNOWN]


def with_wide_columns(wanted: Wanted, codes: tuple[str, ...], saved: EventTable) -> Wanted:
    more = {f"code {name}": Column("code", required=True, stated=name) for name in codes}
    more |= {f"flag {name}": Column("name", required=True, stated=name) for name in saved.flags}
    if more:
        wanted = wanted.without("code", "description")
    if saved.label:
        more["label"] = Column("name", required=True, stated=saved.label.column)
    return replace(wanted, columns={**wanted.columns, **more})


def one_code_a_row(table: Table, placeholders: tuple[str, ...]) -> Iterator[Table]:
    """A table for each column of codes or flags. An empty cell is no event, and no fault."""
    cells = {name: table.rows.pop(name) for name in list(table.rows) if name.startswith(("code ", "flag "))}
    for field, column in cells.items():
        kind, name = field.split(" ", 1)
        if kind == "flag":
            column = constant(name, column.index).where(_is_set(column, placeholders, f"{table.file}, column {name!r}"))
        column = column.mask(column.isin(placeholders))
        yield Table(table.file, table.rows.assign(code=column)[column.notna()], table.reading)


def _is_set(flag: pd.Series, placeholders: tuple[str, ...], place: str) -> pd.Series:
    said = recoded(flag, keywords)
    is_set = said.notna() & ~said.isin(ABSENT) & ~flag.isin(placeholders)
    if is_set.all() and said.nunique() > 1 and not said.isin(MEANING).all():
        values = ", ".join(map(repr, flag.cat.categories[:5]))
        raise DataError(f"{place} holds {values}, and none of them means no. List those that do under `placeholders`.")
    return is_set


def labels_of(table: Table, stated: LabelColumn) -> pd.DataFrame:
    """One prediction a row, at the row's own time if it has one."""
    written = table.rows.pop("label").astype("str")
    if stated.positive:
        plain = pd.Series(as_plain(pa.array(written)).to_pandas().array, written.index)
        check_values_occur(
            f"{table.file}, column {stated.column!r}", stated.positive + stated.negative, set(plain.dropna())
        )
        positive, negative = (
            plain.isin(as_plain(pa.array(values, pa.string())).to_pylist())
            for values in (stated.positive, stated.negative)
        )
        if (positive & negative).any():
            both = written[positive & negative].iloc[0]
            raise DataError(f"{table.file}, column {stated.column!r}: {both!r} is listed as positive and as negative.")
        is_known = positive | (negative if stated.negative else written.notna() & ~keywords(written).isin(UNKNOWN))
        label = positive.astype("boolean").where(is_known)
    else:
        label = true_or_false(written, table.file, "List the values that are `positive`.")
    labels = Table(
        table.file,
        table.rows.filter(["patient_id", "episode_id", "time", "time_is_date"]).assign(label=label),
        table.reading,
    )
    labels.set_aside(labels.rows["episode_id"].isna(), "a label without an episode")
    if "time" in labels.rows:
        labels.set_aside(real_times(labels.rows["time"]).isna(), "no prediction time")
    labels.set_aside(labels.rows.duplicated(), "a repeated label")
    if (again := labels.rows.duplicated(["patient_id", "episode_id"])).any():
        raise DataError(
            f"{table.file}, row {again.idxmax()}: an earlier row has another label or time for this episode."
        )
    names = {"time": "prediction_time", "time_is_date": "prediction_time_is_date", "episode_id": "source_episode_id"}
    return labels.rows.astype({"patient_id": "str", "episode_id": "str"}).rename(columns=names)
