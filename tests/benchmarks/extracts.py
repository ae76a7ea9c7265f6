"""A GP extract of the second paper's shape: one type of event, with dates, and the README's study."""

import os
import sys
import tempfile
import time
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv
from scipy.special import expit
from tests.benchmarks.measure import report, usage

from ehr_ensembles import DiverseForestClassifier, SemanticSpaces, define_tasks, evaluate, train_spaces

EVENTS_PER_PATIENT, CODES, TOPICS, YEARS = 877, 54_647, 200, 6
STUDY = """
tables: [{file: admissions.csv, code: admission, outcomes_only: true}]
patient_table: patients.csv
index_codes: Eu00z
outcome_codes: admission
lookback_days: 365
horizon_days: 365
coverage_end: 2019-12-31
"""


def write_extract(folder, n_events):
    """Visits of about six Zipf-distributed codes, most of them from one of the patient's own three topics."""
    folder, rng = Path(folder), np.random.default_rng(0)
    n = max(int(n_events) // EVENTS_PER_PATIENT, 2000)
    visitor = np.repeat(np.arange(n), rng.poisson(int(n_events) / n / 6 * rng.lognormal(-0.18, 0.6, n)))
    day = rng.integers(365 * YEARS, size=len(visitor))
    topic = rng.integers(TOPICS, size=(n, 3))[visitor, rng.integers(3, size=len(visitor))]
    visit = np.repeat(np.arange(len(visitor)), 1 + rng.poisson(5, len(visitor)))
    zipf = 1 / np.arange(1, CODES + 1) ** 1.1
    rank = rng.choice(CODES, len(visit), p=zipf / zipf.sum())
    code = np.where(rng.random(len(visit)) < 0.6, (rank + topic[visit] ** 2 // 8) % CODES, rank)

    index = rng.integers(365 * (YEARS - 2), 365 * (YEARS - 1), size=n)
    is_telling = (code % 7 == 0) & (code < 70) & ((index[visitor] - day) // 365 == 0)[visit]
    telling = np.bincount(visitor[visit[is_telling]], minlength=n)
    admitted = np.flatnonzero(rng.random(n) < expit(np.log1p(telling) - np.log1p(telling).mean()))
    ids, start = np.arange(10**6, 10**6 + n), np.datetime64("2012-01-01")
    names = pa.array([*(f"x{number:04X}" for number in range(CODES)), "Eu00z"])
    events = {
        "patient_id": np.r_[ids[visitor][visit], ids],
        "time": start + np.r_[day[visit], index],
        "code": names.take(np.r_[code, np.full(n, CODES)]),
    }
    pyarrow.csv.write_csv(pa.table(events), folder / "my_events.csv")
    admissions = {"patient_id": ids[admitted], "time": start + index[admitted] + rng.integers(1, 365, len(admitted))}
    pd.DataFrame(admissions).to_csv(folder / "admissions.csv", index=False)
    people = {"patient_id": ids, "birth": rng.integers(1915, 1950, n), "sex": rng.choice(["F", "M"], n), "start": start}
    pd.DataFrame(people).to_csv(folder / "patients.csv", index=False)
    (folder / "study.yml").write_text(STUDY)


def build_on_extract(n_events, *options):
    with tempfile.TemporaryDirectory() as folder:
        usage([sys.executable, "-m", "tests.benchmarks.suite", "write_extract", folder, str(n_events)])
        files = ["--data", f"{folder}/my_events.csv", "--params", f"{folder}/study.yml", "--out", f"{folder}/out"]
        line = [sys.executable, "-m", "ehr_ensembles", "build", *files, *options]
        return usage(line, env=os.environ | {"EHR_ENSEMBLES_CACHE": f"{folder}/cache"})


def extract():
    used = build_on_extract(52_000_000)
    report(f"the whole book on 52 million events: {used.seconds / 60:.1f} min and {used.gigabytes:.1f} GB")


def corpus_growth():
    small, large = (build_on_extract(size, "--only", "part1").seconds for size in (500_000, 5_000_000))
    report(f"part I on 0.5 million events {small:.0f} s, on 5 million {large:.0f} s, {large / small:.1f}x")


def shared_spaces():
    with tempfile.TemporaryDirectory() as folder:
        write_extract(folder, 5_000_000)
        compare_routes(f"{folder}/my_events.csv", every=5)
    # The generated events say little about a target, so real ones are the sterner test of the AUC.
    compare_routes("vaers", event_types="diagnosis")


def compare_routes(source, event_types=None, every=1):
    """One window at the paper's settings. The full training may be run for only some targets, and scaled."""
    with tempfile.TemporaryDirectory() as folder:
        os.environ["EHR_ENSEMBLES_CACHE"] = folder
        tasks = define_tasks(source, profile="paper", jobs=1, event_types=event_types)
        chosen = slice(1 % every, None, every)
        some = replace(tasks, tasks=tasks.tasks[chosen], matches=tasks.matches[chosen])
        trained, times = {}, {}
        for name, study, above in (("shared", tasks, 1), ("full", some, 10**9)):
            start = time.process_time()
            trained[name] = train_spaces(SemanticSpaces([6], share_above=above), study)
            times[name] = (time.process_time() - start) * len(tasks) / len(study)
        forest = DiverseForestClassifier(n_estimators=100, random_state=0)
        scores = evaluate({name: spaces.then(forest) for name, spaces in trained.items()}, some, 5, metrics=["auc"])
    aucs = scores.groupby("method")["value"].mean()
    report(f"shared {times['shared']:.0f} s, full {times['full']:.0f} s, {times['full'] / times['shared']:.0f}x")
    report(f"mean AUC over {len(some)} targets: shared {aucs['shared']:.4f}, full {aucs['full']:.4f}")
