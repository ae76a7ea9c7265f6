"""Timing a function, and a command together with all of its child processes."""

import contextlib
import subprocess
import time
import tracemalloc
from typing import NamedTuple

import psutil


class Usage(NamedTuple):
    seconds: float
    gigabytes: float
    output: str


def seconds(function, repeats=1):
    """The best of `repeats` calls."""
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        function()
        times.append(time.perf_counter() - start)
    return min(times)


def usage(command, **options):
    """Wall time, and the peak of the summed resident memory, which counts shared libraries once a process."""
    start, peak = time.perf_counter(), 0
    with psutil.Popen(command, stdout=subprocess.PIPE, text=True, **options) as process:
        while process.poll() is None:
            with contextlib.suppress(psutil.Error):
                family = [process, *process.children(recursive=True)]
                peak = max(peak, sum(member.memory_info().rss for member in family))
            time.sleep(0.2)
        if process.returncode:
            raise subprocess.CalledProcessError(process.returncode, command)
        return Usage(time.perf_counter() - start, peak / 1e9, process.stdout.read())


def report(text):
    print(text, flush=True)


def traced_gigabytes(function):
    """The most memory that Python and NumPy allocate during a call."""
    tracemalloc.start()
    function()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak / 1e9
