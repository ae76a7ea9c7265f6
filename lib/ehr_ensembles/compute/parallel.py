"""One cached map, on this machine's cores or on a Dask cluster."""

import warnings
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from itertools import islice
from typing import Any, TypeVar

import joblib
from threadpoolctl import threadpool_limits
from tqdm import tqdm

from ehr_ensembles.compute.cache import MISSING, Shelf
from ehr_ensembles.compute.digests import code_digest
from ehr_ensembles.errors import DataError

Result = TypeVar("Result")
Call = tuple[str, tuple[Any, ...]]


@dataclass(frozen=True)
class Workers:
    """Where work runs: in `jobs` local processes (-1: one per core), or on the cluster at `scheduler`."""

    jobs: int = 1
    scheduler: str | None = None

    def map(
        self,
        function: Callable[..., Result],
        calls: Iterable[tuple[Any, ...]],
        label: str,
        total: int | None = None,
    ) -> list[Result]:
        """`[function(*arguments) for arguments in calls]`, with each result cached as it arrives.

        `calls` is consumed only as workers fall free, so it may make large arguments on the way. This
        process alone touches the cache: workers need no shared disk.
        """
        shelf, keys, results = Shelf(function), [], {}
        progress = tqdm(desc=label, total=total, delay=2, mininterval=1, leave=False)

        def uncached() -> Iterator[Call]:
            for arguments in calls:
                key = shelf.key(arguments)
                keys.append(key)
                if key not in results:
                    results[key] = shelf.get(key)
                    if results[key] is MISSING:
                        yield key, arguments
                        continue
                progress.update()

        with progress:
            run = self._on_cluster if self.scheduler else self._locally
            for key, result in run(function, uncached()):
                shelf.put(key, result)
                results[key] = result
                progress.update()
        return [results[key] for key in keys]

    def _locally(self, function: Callable[..., Any], calls: Iterator[Call]) -> Iterator[tuple[str, Any]]:
        # No memory maps: joblib would keep patient data in a shared temporary folder.
        pool = joblib.Parallel(self.jobs, return_as="generator_unordered", batch_size=1, max_nbytes=None)
        return pool(joblib.delayed(_run)(function, call) for call in calls)

    def _on_cluster(self, function: Callable[..., Any], calls: Iterator[Call]) -> Iterator[tuple[str, Any]]:
        from distributed import as_completed

        with connect(str(self.scheduler)) as client, warnings.catch_warnings():
            # Arguments travel with their task, not by scatter, so a dead worker's tasks can be rerun.
            warnings.filterwarnings("ignore", "Sending large graph")
            code, running = code_digest(function), as_completed(loop=client.loop)

            def top_up() -> None:
                # Counted anew each time, because a batch queue starts its workers one by one.
                wanted = 2 * max(1, sum(client.nthreads().values()))
                for call in islice(calls, max(0, wanted - running.count())):
                    running.add(client.submit(_run_same_code, _Parcel(function, call, code), pure=False))

            top_up()
            for future in running:
                yield future.result()
                top_up()


def connect(scheduler: str) -> Any:
    """A client of the Dask scheduler at that address."""
    try:
        from distributed import Client
    except ImportError as error:
        raise DataError("--scheduler needs Dask: install this package with its extra [cluster].") from error
    try:
        return Client(scheduler, timeout=10, set_as_default=False)
    except (OSError, ValueError) as error:
        raise DataError(f"No Dask scheduler answers at {scheduler}: start one, or leave out --scheduler.") from error


@dataclass(frozen=True)
class _Parcel:
    """Keeps Dask from searching the arguments for tasks of its own."""

    function: Callable[..., Any]
    call: Call
    code: str


def _run(function: Callable[..., Any], call: Call) -> tuple[str, Any]:
    key, arguments = call
    # Sums depend on the number of threads, and results must not depend on the number of jobs.
    with threadpool_limits(1):
        return key, function(*arguments)


def _run_same_code(parcel: _Parcel) -> tuple[str, Any]:
    if code_digest(parcel.function) != parcel.code:
        raise DataError("A Dask worker has other versions of ehr-ensembles or its libraries: install the same.")
    return _run(parcel.function, parcel.call)
