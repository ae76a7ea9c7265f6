"""Part I, on real VAERS vectors. The spaces come from the cache, or are trained first."""

import os
import tempfile
from dataclasses import replace
from functools import partial

import numpy as np
from sklearn.ensemble import BaggingClassifier
from sklearn.tree import DecisionTreeClassifier
from tests.benchmarks.measure import report, seconds
from tests.chapters import run_to

from ehr_ensembles import DiverseForestClassifier, SemanticSpaces, bergmann_hommel, define_tasks, evaluate, train_spaces
from ehr_ensembles.data.sources import load_for
from ehr_ensembles.models.word2vec import sequences_of, train_space
from ehr_ensembles.settings import resolve

PAPER_EVENTS = {"word": 700e6, "diagnosis": 51.6e6, "drug": 2.9e6, "measurement": 14.5e6}


def vaers(**values):
    parameters = resolve(profile="paper", **values)
    return define_tasks(load_for(parameters, "vaers"), parameters)


def vectors():
    """A task with more than 1,400 rows, in random order."""
    study = vaers(targets="Convulsion")
    [task] = study.tasks
    order = np.random.default_rng(0).permutation(len(task.y))
    return train_spaces(SemanticSpaces(), study).vectors(task).embed(task.counts)[order], task.y[order]


def fit_and_predict(model, X, y, n_rows):
    return model.fit(X[:n_rows], y[:n_rows]).predict_proba(X[n_rows : n_rows + n_rows // 9])


def trees():
    X, y = vectors()
    fit_and_predict(DiverseForestClassifier(n_estimators=2), X, y, 50)  # compile
    # scikit-learn gets one window where a tree sees one, and fewer trees where it is slowest: its time is linear.
    for name, width, columns, their_trees in (
        ("rdr-all", 800, 800, 25),
        ("fdr", 8000, 89, 100),
        ("rdr-fs", 800, 28, 250),
    ):
        for n_rows in (100, 400, 1400):
            ours = seconds(partial(fit_and_predict, DiverseForestClassifier(name, 10, random_state=0), X, y, n_rows))
            bagging = BaggingClassifier(DecisionTreeClassifier(), their_trees, max_features=columns, random_state=0)
            theirs = seconds(partial(fit_and_predict, bagging, X[:, :width].copy(), y, n_rows)) * 500 / their_trees
            report(f"{name}, {n_rows} rows, 500 trees: {ours:.2f} s against {theirs:.1f} s, {theirs / ours:.0f}x")


def pools():
    score_pools = run_to("pool_size", "score_pools")["score_pools"]
    X, y = vectors()
    for n_rows in (100, 400):
        x, labels, test = X[:n_rows], y[:n_rows], np.arange(n_rows) % 10 < 3
        forests = [
            partial(DiverseForestClassifier().fit, block[~test], labels[~test]) for block in np.split(x, 10, axis=1)
        ]
        forests[0]()
        grown = sum(map(seconds, forests))
        swept = seconds(partial(score_pools, np.hsplit(x, 10), labels, ~test, test, 500, 0))
        report(f"{n_rows} rows: 1,023 pools {swept:.1f} s, ten forests {grown:.1f} s, {swept / grown:.2f}x")


def jobs():
    """Experiment 1 on every third task with 100 trees, each time from an empty cache of folds."""
    study = vaers(trees=100)
    study = replace(study, tasks=study.tasks[::3])
    methods = run_to("strategy_comparison", "methods", {"tasks": study}, profile="paper", trees=100)["methods"]
    times = []
    for n_jobs in (1, 2):
        with tempfile.TemporaryDirectory() as cache:
            os.environ["EHR_ENSEMBLES_CACHE"] = cache
            tuned = replace(study, parameters=study.parameters.model_copy(update={"jobs": n_jobs}))
            times.append(seconds(partial(evaluate, methods, tuned)))
    report(f"one job {times[0]:.0f} s, two jobs {times[1]:.0f} s, {times[0] / times[1]:.2f}x")


def ranks():
    report(f"ten methods: {seconds(partial(bergmann_hommel, np.random.default_rng(0).random((27, 10)))):.2f} s")


def corpus():
    """Rates on a sample of VAERS at the middle windows, and what they mean for the first paper's corpus."""
    study, total = vaers(), 0
    for name, size in PAPER_EVENTS.items():
        events = study.corpus.events
        sequences = sequences_of(events[events["type"] == name].head(500_000), 0)[1]
        rate = len(sequences.tokens) / seconds(partial(train_space, sequences, 11, 200, 5, name == "word", 0))
        n_spaces = 270 if name == "diagnosis" else 10
        total += n_spaces * size / rate / 3600
        report(f"{name}: {rate:,.0f} events a second; {size / rate / 3600:.2f} h a space; {n_spaces} spaces")
    report(f"in all: {total:.0f} core-hours")
