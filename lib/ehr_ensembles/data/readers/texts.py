"""Columns of ids, codes and other text, which is tidied but never read as numbers."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from decimal import Decimal

import pandas as pd
import pyarrow as pa

from ehr_ensembles.data.readers.categories import recoded
from ehr_ensembles.data.readers.header import Kind
from ehr_ensembles.errors import DataError

PADDING = " \t\n\r\x00\xa0\u200b\u202f\u3000\ufeff"
NO_CODE = ["", "NULL", "null", "\\N", "NaN", "nan", "<NA>", "#N/A", "#REF!", "#VALUE!", "#NAME?"]
# As a code, NA is sodium.
NO_VALUE = [*NO_CODE, "NA", "N/A", "n/a", "None"]
ROUNDED_NUMBER = r"\d([.,]\d+)?[eE]\+\d\d"
# pandas writes a whole number as 41.0. R writes 1e+05, but only where that loses no digit.
WHOLE_NUMBER = r"(0|[1-9]\d*)\.0+|\d(\.\d{1,3})?e\+\d\d"
BATCHES_PER_DICTIONARY = 16


@dataclass
class TextColumn:
    """Reads a column batch by batch. All but notes become categorical, which takes a sixth of the memory."""

    file: str
    heading: str
    kind: Kind
    _parts: list[pa.Array] = field(default_factory=list)
    _recent: list[pa.Array] = field(default_factory=list)

    def add(self, values: pa.Array) -> None:
        self._recent.append(values.cast(pa.large_string()))
        if len(self._recent) == BATCHES_PER_DICTIONARY:
            self._store()

    def finish(self, index: pd.Index) -> pd.Series:
        self._store()
        column = pa.chunked_array(self._parts).to_pandas().set_axis(index)
        self._parts.clear()
        if self.kind == "note":
            return column.mask(column.str.strip(PADDING).isin(NO_VALUE))
        if self.kind == "verbatim":
            return recoded(column, lambda values: values.mask(values == ""))
        column = recoded(column, lambda values: tidy(values, NO_CODE if self.kind == "code" else NO_VALUE))
        if self.kind == "id":
            column = recoded(column, as_integers)
        names = column.cat.categories
        if self.kind in ("id", "code") and len(rounded := names[names.str.fullmatch(ROUNDED_NUMBER)]):
            raise DataError(
                f"{self.file}, column {self.heading!r}, row {(column == rounded[0]).idxmax()}: a spreadsheet "
                f"has rounded a value to {rounded[0]}, so different values may have merged. "
                "Export the column again as text."
            )
        return column

    def _store(self) -> None:
        values = pa.chunked_array(self._recent, pa.large_string()).combine_chunks()
        self._parts.append(values if self.kind == "note" else values.dictionary_encode())
        self._recent.clear()


def tidy(values: pd.Series, blanks: Sequence[str] = NO_CODE) -> pd.Series:
    """Text without padding, with one spelling of each accent, and missing where it is blank."""
    values = values.str.strip(PADDING).str.replace("\xa0", " ").str.normalize("NFC")
    return values.mask(values.isin(blanks))


def as_integers(ids: pd.Series) -> pd.Series:
    odd = ids.str.fullmatch(WHOLE_NUMBER)
    return ids.mask(odd, ids[odd].map(lambda text: str(int(Decimal(text))))) if odd.any() else ids


def keywords(values: pd.Series) -> pd.Series:
    """Words such as types and labels, which mean the same however they are typed."""
    return values.str.normalize("NFKC").str.lower().str.strip(" .")
