"""The memory that reading notes takes, as a multiple of the file."""

import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from tests.benchmarks.measure import report, usage

VOCABULARY = 50_000
NOTES_PER_BLOCK = 10_000
# The system keeps a process's peak, which sampling from outside would miss.
LOAD = """
import re, sys, time
from pathlib import Path
from ehr_ensembles import load

def peak():
    return 1024 * int(re.search(r"VmHWM:\\s*(\\d+)", Path("/proc/self/status").read_text())[1])

idle = peak()
start = time.perf_counter()
events = load(sys.argv[1]).events
print(time.perf_counter() - start, peak() - idle, len(events), events.memory_usage().sum())
"""


def write_notes(path, megabytes):
    """Notes of about 200 words. As in English, words follow Zipf's law and the common ones are short."""
    rng = np.random.default_rng(0)
    ranks = np.arange(1, VOCABULARY + 1)
    lengths = np.maximum(1, rng.poisson(2 + 0.55 * np.log(ranks)))
    words = np.array(["".join(rng.choice(list("abcdefghijklmnopqrstuvwxyz"), length)) for length in lengths], object)
    endings = np.array([" ", ". ", ", ", " 12 ", ".\n"], object)
    with path.open("w", encoding="utf-8", newline="") as file:
        file.write("patient_id,time,text\n")
        while file.tell() < megabytes * 1e6:
            sizes = 1 + rng.lognormal(5, 0.8, NOTES_PER_BLOCK).astype(int)
            drawn = rng.choice(words, sizes.sum(), p=1 / ranks / (1 / ranks).sum())
            drawn += rng.choice(endings, len(drawn), p=[0.84, 0.06, 0.05, 0.03, 0.02])
            block = {
                "patient_id": rng.integers(100 * megabytes, size=NOTES_PER_BLOCK),
                "time": pd.Timestamp("2015-01-01") + pd.to_timedelta(rng.integers(2**21, size=NOTES_PER_BLOCK), "min"),
                "text": ["".join(note) for note in np.split(drawn, sizes.cumsum()[:-1])],
            }
            pd.DataFrame(block).to_csv(file, header=False, index=False)


def notes(megabytes="300"):
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "notes.csv")
        write_notes(path, int(megabytes))
        size = path.stat().st_size
        seconds, peak, words, table = map(float, usage([sys.executable, "-c", LOAD, path]).output.split())
    report(f"{size / 1e6:.0f} MB of notes, {words / 1e6:.0f} million words: {seconds:.0f} s")
    report(f"the peak is {peak / size:.1f} times the file, and the table of events alone {table / size:.1f} times")
