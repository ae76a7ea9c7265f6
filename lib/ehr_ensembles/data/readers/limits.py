"""Whether input will fit in memory. We must know beforehand: a process that takes too much is often just killed."""

import sys
from collections import defaultdict
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import psutil
import pyarrow as pa
import pyarrow.compute as pc

from ehr_ensembles.data.readers.batch import Batch
from ehr_ensembles.data.readers.header import Column
from ehr_ensembles.errors import DataError

# Bytes that each thing adds to the peak of `load`, measured on files that hold little else.
PER_ROW = 53
PER_CELL = 4
PER_ROW_OF_LARGEST_PATIENT = 50  # a patient's rows are sorted in one step
PER_DISTINCT_VALUE = 480
PER_DISTINCT_BYTE = 7
PER_NOTE = 50
PER_WORD = 25
PER_NOTE_BYTE = 2
PER_HELD_LINE = 200  # of a code list
PER_HELD_BYTE = 16
PER_WORKBOOK_BYTE = 10  # unpacked; text and styles are held whole, and so is each row
PER_ROW_GROUP_BYTE = 2  # of Parquet, unpacked
MOST_FOR_BUFFERS = 300e6
ADDRESSES_PER_BYTE = 1.3  # allocators reserve more than they fill

SAMPLE_ONE_IN = 64
LONG_VALUE = 4096
EXPORT_LESS = "Set `patient_share`, or export fewer patients, years or notes"
OWN_CGROUPS = Path("/proc/self/cgroup")
CGROUPS = Path("/sys/fs/cgroup")


def free_memory() -> float:
    """The bytes that this process can still take: the least that the machine, a container or `ulimit -v` leaves."""
    free: list[float] = [psutil.virtual_memory().available]
    if sys.platform == "linux":
        process = psutil.Process()
        addresses, _ = process.rlimit(psutil.RLIMIT_AS)
        if addresses != psutil.RLIM_INFINITY:
            free.append((addresses - process.memory_info().vms) / ADDRESSES_PER_BYTE)
        free += _free_in_cgroups()
    return max(0, min(free))


def _free_in_cgroups() -> Iterator[int]:
    """Containers and batch queues limit a group of processes, or any group above it. There are two versions."""
    for line in OWN_CGROUPS.read_text().splitlines() if OWN_CGROUPS.exists() else []:
        _, controllers, group = line.split(":", 2)
        if controllers == "":
            limit_file = "memory.max"
            kinds = ("anon", "shmem")
        elif controllers == "memory":
            limit_file = "memory.limit_in_bytes"
            kinds = ("total_rss", "total_shmem")
        else:
            continue
        own = Path(group.lstrip("/"))
        for folder in (CGROUPS / controllers / level for level in (own, *own.parents)):
            if (folder / limit_file).exists() and (limit := (folder / limit_file).read_text().strip()) != "max":
                # Cached files are not counted as used, since the system drops them to make room.
                statistics = folder / "memory.stat"
                used = dict(map(str.split, statistics.read_text().splitlines())) if statistics.exists() else {}
                yield int(limit) - sum(int(used.get(kind, 0)) for kind in kinds)


def check_fits(needed: float, free: float, what: str, remedy: str = EXPORT_LESS) -> None:
    if needed > free:
        raise DataError(
            f"{what} will not fit in memory: reading it needs more than the {free / 1e9:,.2f} GB that this process "
            f"can have. {remedy}, or run with more memory."
        )


@contextmanager
def within_memory(source: object) -> Iterator[None]:
    """The last resort, where an estimate was too low."""
    try:
        yield
    except MemoryError:
        raise DataError(f"{source} will not fit in memory. {EXPORT_LESS}, or run with more memory.") from None


@dataclass
class Budget:
    """The memory that was free when the reading of a source began, and what its rows so far will take."""

    free: float = field(default_factory=lambda: free_memory())
    spent: float = 0
    buffers: float = 0
    samples: dict[str, "_Sample"] = field(default_factory=lambda: defaultdict(_Sample))
    """Of the columns of the file that is being read."""

    def most_rows(self) -> int:
        """How many more rows could fit, if they are of the cheapest kind."""
        return int((self.free - self.spent) / (PER_ROW + PER_CELL))

    def expect(self, rows: int, file: str) -> None:
        """Refuse a file by its number of rows alone, before it is read."""
        check_fits(self.spent + rows * (PER_ROW + PER_CELL), self.free, f"{file}, with {rows:,} rows or more,")

    def add(self, batch: Batch, columns: Mapping[str, Column], file: str) -> None:
        self.spent += len(batch.rows) * (PER_ROW + PER_CELL * len(batch.cells))
        self.spent += sum(map(len, batch.broken.values())) * PER_ROW
        for name, values in batch.cells.items():
            self.buffers = min(self.buffers + 3 * values.nbytes, MOST_FOR_BUFFERS)
            if columns[name].kind == "note":
                self.spent += _count_words(values) * PER_WORD + values.nbytes * PER_NOTE_BYTE
                self.spent += np.count_nonzero(pc.binary_length(values)) * PER_NOTE
            elif columns[name].kind not in ("time", "moment", "clock", "birth"):
                self.samples[name].add(values)
        self._check(file)

    def end_file(self, file: str) -> None:
        for sample in self.samples.values():
            sample.estimate()
        self._check(file)
        self.spent += self._for_values()
        self.samples.clear()

    def _for_values(self) -> float:
        largest_patient = self.samples["patient_id"].commonest if "patient_id" in self.samples else 0
        return sum(sample.cost for sample in self.samples.values()) + largest_patient * PER_ROW_OF_LARGEST_PATIENT

    def _check(self, file: str) -> None:
        check_fits(self.spent + self.buffers + self._for_values(), self.free, file)


def _count_words(notes: pa.Array) -> int:
    return pc.sum(pc.count_substring_regex(notes, r"[\pL\pM]+"), min_count=0).as_py()


@dataclass
class _Sample:
    """Some values of a column. Each distinct value costs as much as ten rows, but to count them all is slow."""

    cost: float = 0
    commonest: int = 0
    """About how many rows have the most frequent value."""
    _values: list[pa.Array] = field(default_factory=list)
    _long_bytes: int = 0
    _bytes: int = 0
    _bytes_at_estimate: int = 0
    _random: np.random.Generator = field(default_factory=lambda: np.random.default_rng(0))

    def add(self, values: pa.Array) -> None:
        lengths = pc.binary_length(values).to_numpy()
        # A sample could miss a few huge values, so long ones are all taken to be distinct.
        self._long_bytes += int(lengths[lengths > LONG_VALUE].sum())
        count = self._random.binomial(len(values), 1 / SAMPLE_ONE_IN)
        drawn = self._random.choice(len(values), count, replace=False)
        self._values.append(values.take(drawn[lengths[drawn] <= LONG_VALUE]).cast(pa.large_string()))
        self._bytes += values.nbytes
        if self._bytes > 1.25 * self._bytes_at_estimate:
            self.estimate()

    def estimate(self) -> None:
        self._bytes_at_estimate = self._bytes
        found = pa.chunked_array(self._values).value_counts()
        counts = found.field("counts").to_numpy()
        costs = PER_DISTINCT_VALUE + PER_DISTINCT_BYTE * pc.binary_length(found.field("values")).to_numpy()
        # Chao's estimate: the more values are drawn once and the fewer twice, the more were never drawn.
        once = counts == 1
        unseen_for_each = min(once.sum() / (2 * (counts == 2).sum() + 2), SAMPLE_ONE_IN - 1)
        self.cost = costs.sum() + costs[once].sum() * unseen_for_each + self._long_bytes * PER_DISTINCT_BYTE
        self.commonest = counts.max(initial=0) * SAMPLE_ONE_IN
