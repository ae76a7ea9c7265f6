"""CSV and TSV files. Arrow parses blocks with one row a line, and the csv module all other blocks."""

import csv
import re
import sys
from collections import defaultdict
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass, field
from io import StringIO, TextIOWrapper
from itertools import count
from pathlib import Path
from typing import TextIO

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from ehr_ensembles.data.readers.batch import Batch, batch_of, headings_of, joined
from ehr_ensembles.data.readers.files import skim
from ehr_ensembles.data.readers.formats import DAMAGED, check_is_text, unpacked
from ehr_ensembles.data.readers.header import HEADER_WITHIN_ROWS, Wanted
from ehr_ensembles.data.readers.limits import PER_HELD_BYTE, PER_HELD_LINE, check_fits, free_memory
from ehr_ensembles.errors import DataError

SEPARATORS = ",\t;|"
BLOCK_CHARACTERS = 2**23
LONGEST_HEADER = 2**16
LONGEST_FIELD = 2**24
LARGEST_ROW_BYTES = 2**28
DATE = re.compile(r"\s*\d{1,4}[-/. ]?\w{1,9}[-/. ]?\d{2,4}\b")
EXTRA_FIELDS = "more fields than the header"
MISSING_FIELDS = "fewer fields than the header"
STRAY_QUOTE = "a stray quotation mark"


def open_text(path: Path, encoding: str) -> AbstractContextManager[TextIO]:
    """Open a file that will be held whole as lines, such as a code list."""
    free = free_memory()
    for lines, size, _ in skim(path):
        check_fits(lines * PER_HELD_LINE + size * PER_HELD_BYTE, free, path.name, "Check that it is the right file")
    return _stream(path, encoding)


@contextmanager
def _stream(path: Path, encoding: str) -> Iterator[TextIO]:
    check_is_text(path)
    try:
        with path.open("rb") as file, TextIOWrapper(unpacked(file), encoding) as text:
            yield text
    except UnicodeError as error:
        raise DataError(
            f"{path.name} is not {encoding} text ({error}). Save it as UTF-8, or set `encoding`: "
            "Windows programs often write cp1252 or utf-16."
        ) from None
    except DAMAGED as error:
        raise DataError(f"{path.name} is not a whole {path.suffix} file ({error}). Copy it again.") from None
    except csv.Error as error:
        raise DataError(f"{path.name} is not a table ({error}). Save it as CSV.") from None


def split(line: str, separator: str) -> list[str]:
    return next(csv.reader([line.rstrip("\n")], delimiter=separator, skipinitialspace=True), [])


def read_delimited(path: Path, wanted: Wanted, encoding: str) -> Iterator[Batch]:
    csv.field_size_limit(max(csv.field_size_limit(), LONGEST_FIELD))
    with _stream(path, encoding) as text:
        header, separator, lines_read = _find_header(text, wanted)
        positions = wanted.locate(header, path.name)
        while not header[-1].strip():
            header.pop()
        one_line = [at for name, at in positions.items() if wanted.columns[name].kind not in ("prose", "note")]
        parser = _Parser(text, separator, header, positions, one_line, lines_read)
        yield batch_of([], [], header, positions, {})
        while block := text.read(BLOCK_CHARACTERS):
            block = _ended(block + _rest_of_line(text))
            yield parser.regular(block) or joined(list(parser.in_pieces(block)))


def _rest_of_line(text: TextIO) -> str:
    line = text.readline(LONGEST_FIELD)
    if len(line) == LONGEST_FIELD:
        raise DataError(
            f"{Path(text.name).name} has a line of over {LONGEST_FIELD:,} characters, so it is not a table. "
            "Export it again, with one row a line."
        )
    return line


def _ended(text: str) -> str:
    return text.removesuffix("\n") + "\n"


def _find_header(text: TextIO, wanted: Wanted) -> tuple[list[str], str, int]:
    """The line and separator that give the most wanted columns, so that any title is passed over."""
    readings = []
    for number in range(1, HEADER_WITHIN_ROWS + 1):
        line = text.readline(LONGEST_HEADER).removeprefix("\ufeff")
        readings += [(split(line, separator), separator, number) for separator in SEPARATORS if line]
    header, separator, number = max(readings, key=lambda r: wanted.likeness(r[0]), default=([], ",", 0))
    text.seek(0)
    for _ in range(number):
        text.readline(LONGEST_HEADER)
    return header, separator, number


@dataclass
class _Parser:
    text: TextIO
    separator: str
    header: list[str]
    positions: dict[str, int]
    one_line: list[int]
    """Columns whose values never hold a line break."""
    lines_read: int
    unparsed: StringIO = field(default_factory=StringIO)

    def in_pieces(self, block: str) -> Iterator[Batch]:
        """A block in small pieces, so that one odd row slows only its neighbours."""
        self.unparsed = StringIO(block)
        while piece := self.unparsed.read(BLOCK_CHARACTERS // 64 + 1) + self.unparsed.readline():
            yield self.regular(piece) or self.irregular(piece)

    def regular(self, block: str) -> Batch | None:
        """The block's rows, if each line is one well-formed row."""
        if '"' in block and ' "' in block and re.search(f'[\n{self.separator}] +"', "\n" + block):
            return None
        width = max(len(self.header), len(split(block[: block.index("\n")], self.separator)))
        if width > LONGEST_HEADER:  # Arrow would make a column of each field
            return None
        names = [str(at) for at in range(width)]
        trailing = names[len(self.header) :]
        kept = sorted({str(at) for at in self.positions.values()}) + trailing
        # A quote left open on the last line swallows this row, and so shows in the count.
        last_row = self.separator.join(names).encode()
        try:
            table = pyarrow.csv.read_csv(
                pa.BufferReader(block.encode() + last_row),
                pyarrow.csv.ReadOptions(column_names=names, block_size=2**30, use_threads=False),
                pyarrow.csv.ParseOptions(delimiter=self.separator),
                pyarrow.csv.ConvertOptions(include_columns=kept, column_types=dict.fromkeys(kept, "string")),
            )
        except pa.ArrowInvalid:
            return None
        lines = block.count("\n")
        if len(table) != lines + 1:
            return None
        table = table.slice(0, lines)
        may_have_empty_rows = all(pc.any(pc.equal(pc.ascii_trim_whitespace(c), "")).as_py() for c in table)
        if may_have_empty_rows or any(pc.any(pc.not_equal(table[name], "")).as_py() for name in trailing):
            return None
        rows = np.arange(1, lines + 1) + self.lines_read
        self.lines_read += lines
        cells = {name: table[str(at)].combine_chunks() for name, at in self.positions.items()}
        return Batch(cells, rows, headings_of(self.header, self.positions))

    def irregular(self, block: str) -> Batch:
        """The block's rows, one by one. A quoted note may run on past the block's end."""
        lines = [line + "\n" for line in block.split("\n")[:-1]]
        records = []
        rows = []
        broken = defaultdict(list)
        width = len(self.header)
        at = 0
        closes_stray_quote = -1
        while at < len(lines):
            row = self.lines_read + at + 1
            line = lines[at]
            length = 1
            if '"' in line:
                record = next(csv.reader([line], delimiter=self.separator, skipinitialspace=True))
            else:
                record = line[:-1].split(self.separator)
            stray = at == closes_stray_quote and line.count('"') % 2 == 1
            if record[-1].endswith("\n"):
                record, length = self._quoted_record(lines, at)
                if not record or self._merges_rows(record, lines[at : at + length]):
                    stray = True
                    closes_stray_quote = at + length - 1
                    length = 1
            at += length
            if stray:
                broken[STRAY_QUOTE].append(row)
            elif not "".join(record).strip():
                continue
            elif len(record) < width:
                broken[MISSING_FIELDS].append(row)
            elif len(record) > width and "".join(record[width:]).strip():
                broken[EXTRA_FIELDS].append(row)
            else:
                records.append(record)
                rows.append(row)
        self.lines_read += len(lines)
        return batch_of(records, rows, self.header, self.positions, broken)

    def _quoted_record(self, lines: list[str], first: int) -> tuple[list[str], int]:
        """The record that opens a quote on line `first` (empty if it is malformed), and its line count."""

        def onwards() -> Iterator[str]:
            held = 0
            for at in count(first):
                if at == len(lines):
                    if not (line := self.unparsed.readline() or _rest_of_line(self.text)):
                        return
                    lines.append(_ended(line))
                held += sys.getsizeof(lines[at])
                if held > LARGEST_ROW_BYTES:
                    place = f"{Path(self.text.name).name}, row {self.lines_read + first + 1}"
                    raise DataError(f"{place} opens a quotation that does not end. Correct it, or export it again.")
                yield lines[at]

        reader = csv.reader(onwards(), delimiter=self.separator, skipinitialspace=True, strict=True)
        try:
            return next(reader), reader.line_num
        except csv.Error:
            return [], 1

    def _merges_rows(self, record: list[str], lines: list[str]) -> bool:
        """Whether a quote that spans lines is two stray marks, and not one value with line breaks."""
        width = len(self.header)
        if len(record) < width or "".join(record[width:]).strip():
            return True
        if any("\n" in record[at].strip() for at in self.one_line):
            return True
        first, last = (line.replace('"', "").split(self.separator) for line in (lines[0], lines[-1]))
        if len(last) != len(record):
            return False
        # The last line is a row of its own if it has dates, or failing that numbers, where the first has.
        dates = [at for at in self.one_line if DATE.match(record[at])]
        numbers = [at for at in self.one_line if re.search(r"\d", record[at])]
        if dates:
            return all(DATE.match(last[at]) for at in dates)
        return len(first) == len(last) and all(re.fullmatch(r"\s*\S*\d\S*\s*", last[at]) for at in numbers)
