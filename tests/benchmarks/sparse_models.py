"""Part II, at the second paper's size: 59,298 patients, 54,647 codes and 52 million events."""

import resource
import sys
import tempfile
from functools import partial
from itertools import islice
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv
from scipy import sparse
from sklearn.ensemble import RandomForestClassifier
from tests.benchmarks.measure import report, seconds, traced_gigabytes, usage

from ehr_ensembles import DiverseForestClassifier, ECNNClassifier, define_cohort, load, oob_permutation_importance
from ehr_ensembles.data.simulator import simulate
from ehr_ensembles.models.scaling import CountScaler
from ehr_ensembles.models.word2vec import sequences_of, train_space
from ehr_ensembles.settings import resolve

PATIENTS, CODES, EVENTS = 59_298, 54_647, 52_000_000


def count_matrix(n_rows=PATIENTS, n_codes=CODES, events_per_row=EVENTS / PATIENTS):
    """Zipf counts with about 280 distinct codes a patient, and a label driven by ten codes and use of care."""
    rng, zipf = np.random.default_rng(0), 1 / np.arange(1, n_codes + 1) ** 1.2
    lengths, blocks = 1 + rng.poisson(events_per_row * rng.lognormal(-0.18, 0.6, n_rows)), []
    for block in np.array_split(lengths, 50):
        places = (
            np.repeat(np.arange(len(block)), block),
            rng.choice(n_codes, block.sum(), p=zipf / zipf.sum()),
        )
        blocks.append(
            sparse.csr_array((np.ones(block.sum(), np.float32), np.array(places, np.int32)), (len(block), n_codes))
        )
    X = sparse.vstack(blocks, format="csr")
    risk = (X[:, 300:1300:100] > 0).sum(axis=1) + 0.5 * np.log(lengths) + rng.logistic(size=n_rows)
    return X, (risk > np.median(risk)).astype(int)


def ecnn():
    import torch
    from tests.dense_ecnn import dense_loss

    from ehr_ensembles.models.network import batches, initial_weights, optimiser_for

    torch.set_num_threads(1)
    X, y = count_matrix()
    ours = seconds(partial(ECNNClassifier(0.015, random_state=0).fit, X, y))
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6
    x, rng = CountScaler().fit_transform(X), np.random.default_rng(0)
    weights = initial_weights((CODES, 50, 30), 0.5, rng)
    weights[0].requires_grad_()
    optimiser = optimiser_for(weights, ECNNClassifier().learning_rate)

    def dense_epoch():
        for rows in islice(batches(len(y), rng), 32):
            optimiser.zero_grad()
            labels = torch.tensor(y[rows], dtype=torch.float32)
            dense_loss(weights, torch.from_numpy(x[rows].toarray()), labels, 0.015 / np.sqrt(len(y))).backward()
            optimiser.step()
            weights[0].data.clamp_(0, 1)

    dense = 20 * seconds(dense_epoch)
    report(f"{X.sum():,.0f} events, {X.nnz / PATIENTS:.0f} distinct codes a patient")
    report(f"fit {ours:.0f} s and {peak:.2f} GB; dense {dense:.0f} s (20 times one epoch); {dense / ours:.1f}x")


def importance():
    """With 20 trees: both times are linear in their number."""
    X, y = count_matrix()
    forest = RandomForestClassifier(20, random_state=0)
    oob_permutation_importance(forest.fit(X[:50], y[:50]), X[:50], y[:50])  # compile
    fit, shuffle = (
        seconds(partial(forest.fit, X, y)),
        seconds(partial(oob_permutation_importance, forest, X, y, 0)),
    )
    report(f"importance {shuffle:.1f} s, fit {fit:.1f} s, {shuffle / fit:.2f}x")


def reading():
    rng, (X, y) = np.random.default_rng(0), count_matrix()
    cells = X.tocoo()
    order = rng.permutation(int(cells.data.sum(dtype=float)))
    patient, code = (np.repeat(axis, cells.data.astype(int))[order] for axis in cells.coords)
    code[:CODES] = np.arange(CODES)
    names = pa.array([f"{number:05}" for number in range(PATIENTS)])
    table = {
        "patient_id": names.take(patient),
        "time": np.datetime64("2015-01-01", "s") + rng.integers(365 * 86_400, size=len(order)),
        "type": pa.array(["diagnosis", "drug", "measurement"]).take(code % 3),
        "code": names.take(code),
    }
    with tempfile.TemporaryDirectory() as folder:
        pyarrow.csv.write_csv(pa.table(table), Path(folder, "events.csv"))
        labels = pd.DataFrame({"patient_id": names, "prediction_time": "2016-01-02", "label": y})
        labels.to_csv(Path(folder, "labels.csv"), index=False)
        used = usage([sys.executable, "-m", "tests.benchmarks.suite", "csv_to_counts", folder])
    report(f"{used.output.strip()}: {used.seconds:.0f} s and {used.gigabytes:.1f} GB")


def csv_to_counts(folder):
    records = load(Path(folder, "events.csv"))
    cohort = define_cohort(records, resolve(labels=Path(folder, "labels.csv")))
    report(f"{len(records.events):,} events of {len(records.codes):,} codes to a {cohort.counts.shape} matrix")


def growth():
    def space(n_patients):
        words = simulate(n_patients).records.events.query("type == 'word'")
        return lambda: train_space(sequences_of(words, 0)[1], 4, 50, 1, True, 0)

    def forest(n_rows, n_columns):
        X = np.random.default_rng(0).normal(size=(n_rows, n_columns)).astype(np.float32)
        return partial(DiverseForestClassifier(n_estimators=20).fit, X, X[:, :10].sum(axis=1) > 0)

    def network(n_rows, n_codes):
        return partial(ECNNClassifier(0.015, epochs_per_cycle=1).fit, *count_matrix(n_rows, n_codes, 200))

    def cohort(n_patients):
        return partial(define_cohort, simulate(n_patients, with_notes=False).records, resolve())

    cases = {
        "corpus, a space": (space(3000), space(30_000)),
        "rows, a forest": (forest(500, 800), forest(5000, 800)),
        "columns, a forest": (forest(500, 800), forest(500, 8000)),
        "rows, ECNN": (network(10_000, 5000), network(100_000, 5000)),
        "codes, ECNN": (network(10_000, 5000), network(10_000, 50_000)),
        "patients, the cohort": (cohort(6000), cohort(60_000)),
    }
    for name, (usual, tenfold) in cases.items():
        usual()  # import and compile
        time, memory = seconds(tenfold) / seconds(usual), traced_gigabytes(tenfold) / traced_gigabytes(usual)
        report(f"ten times the {name}: {time:.1f}x the time, {memory:.1f}x the memory")
