"""Figures of a prediction cohort, of ECNN's weights, and of scores over the protocol's runs."""

from itertools import combinations, cycle
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, PercentFormatter, StrMethodFormatter

from ehr_ensembles.evaluation.intervals import PROTOCOL_OVERLAP, estimate
from ehr_ensembles.evaluation.metrics import by_fold
from ehr_ensembles.report.markup import heading
from ehr_ensembles.report.theme import BLUE, GREY, INK, ORANGE, RED, colour, panels


def years(table: pd.DataFrame) -> Figure:
    """Bars of the number of patients and of events in each year.

    Parameters
    ----------
    table : DataFrame
        From `tables.events_by_year`.
    """
    figure, axes = panels(2, height=2.4)
    for ax, column in zip(axes, ("n_patients", "n_events"), strict=True):
        ax.bar(table["year"], pd.to_numeric(table[column], errors="coerce"), color=GREY)
        ax.set(xlabel="Year", ylabel=heading(column.removeprefix("n_")))
        ax.xaxis.set_major_locator(MaxNLocator(6, integer=True))
        ax.yaxis.set_major_formatter(StrMethodFormatter("{x:,.0f}"))
    return figure


def runs(scores: pd.DataFrame) -> Figure:
    """Accuracy and AUC of each method: a dot per run, and the mean with its corrected interval.

    Parameters
    ----------
    scores : DataFrame
        What `evaluate` returns.
    """
    names = scores["method"].unique()
    figure, axes = panels(2, height=0.9 + 0.34 * len(names), sharey=True, gridspec_kw={"wspace": 0.1})
    for ax, metric in zip(axes, ("accuracy", "auc"), strict=True):
        for row, (name, values) in enumerate(by_fold(scores, metric).items()):
            mean, low, high, _ = estimate(values, PROTOCOL_OVERLAP, lowest=0)
            offsets = np.linspace(-0.22, 0.22, len(values))
            ax.scatter(values, row + offsets, s=16, color=colour(name), alpha=0.7, linewidths=0)
            ax.errorbar(mean, row, xerr=[[mean - low], [high - mean]], fmt="D", color=INK, markersize=3, capsize=3)
        ax.set_xlabel(heading(metric))
        ax.xaxis.set_major_locator(MaxNLocator(4, steps=[1, 2, 5, 10]))
    axes[0].set_yticks(range(len(names)), names)
    axes[0].set_ylim(len(names) - 0.5, -0.5)
    return figure


def learning_curves(curves: pd.DataFrame) -> Figure:
    """AUC against the number of labelled rows, on a logarithmic axis, with a line for each method.

    Parameters
    ----------
    curves : DataFrame
        The number of `labels`, and a column of mean AUCs for each method.
    """
    figure, ax = panels(height=3.8)
    for (name, aucs), marker in zip(curves.set_index("labels").items(), cycle("osD^v"), strict=False):
        ax.plot(aucs.dropna(), marker=marker, color=colour(name), label=name)
    ax.set(xscale="log", xlabel="Labelled rows", ylabel="AUC")
    ax.set_xticks(curves["labels"], [f"{size:,}" for size in curves["labels"]], minor=False)
    ax.xaxis.set_minor_formatter("")
    ax.legend()
    return figure


def schedule(rate: np.ndarray, penalty: np.ndarray) -> Figure:
    """The learning rate falls along a cosine in each cycle, with a snapshot at each low; the penalty rises once.

    Parameters
    ----------
    rate, penalty : ndarray of shape (n_steps,)
        At each training step, as shares of their full values.
    """
    figure, ax = panels(height=2.3)
    ends = np.flatnonzero(np.diff(rate, append=1) > 0)
    ax.plot(rate, color=BLUE, label="learning rate")
    ax.plot(penalty, "--", color=ORANGE, label="entropy penalty")
    ax.plot(ends, rate[ends], "o", color=INK, label="snapshot")
    ax.set(xlabel="Training step", ylabel="Share of full value")
    figure.legend(loc="outside upper center", ncols=3, frameon=False)
    return figure


def penalty_path(path: pd.DataFrame) -> Figure:
    """Four curves against ECNN's penalty: the AUC of its ten, the rows they reach, the codes connected, its own AUC.

    Parameters
    ----------
    path : DataFrame
        One row a `penalty`, with `auc_of_ten`, `reached`, `mean_connected` and `auc_of_network`.
    """
    titles = {
        "auc_of_ten": "AUC of the top ten",
        "reached": "Rows that the ten reach",
        "mean_connected": "Codes connected",
        "auc_of_network": "AUC of the network",
    }
    figure, axes = panels(2, height=4.4, n_rows=2, sharex=True)
    for ax, (column, title) in zip(axes.flat, titles.items(), strict=True):
        ax.plot(path["penalty"], path[column], "o-", color=BLUE)
        ax.set(xscale="log", ylabel=title)
        ax.xaxis.set_major_formatter(StrMethodFormatter("{x:g}"))
        ax.xaxis.set_minor_formatter("")
    axes[0, 1].yaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    axes[0, 1].set_ylim(0, 1)
    axes[1, 0].set_ylim(bottom=0)
    for ax in axes[1]:
        ax.set_xlabel("Penalty")
    return figure


def readings(networks: dict[str, Any]) -> Figure:
    """For each reading of ECNN, histograms of the codes' importance and of the first layer's weights.

    Parameters
    ----------
    networks : dict
        Names mapped to fitted `ECNNClassifier`.
    """
    figure, axes = panels(2, height=0.5 + 1.35 * len(networks), n_rows=len(networks), sharex=True, squeeze=False)
    for (left, right), (name, network) in zip(axes, networks.items(), strict=True):
        sides = ((left, network.feature_importances_, "Codes"), (right, network.weights_[-1], "Weights"))
        for ax, values, unit in sides:
            ax.hist(values.ravel(), np.linspace(0, 1, 41).tolist(), color=BLUE, log=True)
            ax.set_ylabel(unit)
            _plain_log_axis(ax)
        left.set_title(name, loc="left")
    axes[-1, 0].set_xlabel("Importance")
    axes[-1, 1].set_xlabel("First-layer weight")
    return figure


def importance_histogram(importance: np.ndarray) -> Figure:
    """A histogram of the codes' importance on a logarithmic scale, with the cut at three standard deviations.

    Parameters
    ----------
    importance : ndarray of shape (n_codes,)
        Such as `ECNNClassifier.feature_importances_`.
    """
    figure, ax = panels(height=2.6)
    ax.hist(importance, 60, color=BLUE, log=True)
    ax.axvline(importance.mean() + 3 * importance.std(), color=RED, linestyle="--", label="mean + 3 sd")
    ax.set(xlabel="Importance", ylabel="Codes")
    _plain_log_axis(ax)
    ax.legend()
    return figure


def weight_histogram(weights: np.ndarray) -> Figure:
    """A histogram of first-layer weights between 0 and 1, on a logarithmic scale.

    Parameters
    ----------
    weights : ndarray
        The first layer of one snapshot.
    """
    figure, ax = panels(height=2.6)
    ax.hist(weights.ravel(), np.linspace(0, 1, 41).tolist(), color=BLUE, log=True)
    ax.set(xlabel="First-layer weight", ylabel="Weights")
    _plain_log_axis(ax)
    return figure


def _plain_log_axis(ax: Axes) -> None:
    ax.set_ylim(bottom=0.7)
    ax.yaxis.set_major_formatter(StrMethodFormatter("{x:,.0f}"))
    ax.yaxis.set_minor_formatter("")


def snapshot_weights(weights: np.ndarray) -> Figure:
    """Heat maps of the first layer in each snapshot: codes down, hidden units across.

    Parameters
    ----------
    weights : ndarray of shape (n_snapshots, n_codes, n_units)
        Rows of `ECNNClassifier.weights_`.
    """
    return _heat_maps({f"Snapshot {number}": layer for number, layer in enumerate(weights, 1)}, "Weight")


def snapshot_differences(weights: np.ndarray) -> Figure:
    """Heat maps of the absolute difference between the first layers of each pair of snapshots.

    Parameters
    ----------
    weights : ndarray of shape (n_snapshots, n_codes, n_units)
        Rows of `ECNNClassifier.weights_`.
    """
    pairs = combinations(range(len(weights)), 2)
    return _heat_maps({f"{a + 1} and {b + 1}": abs(weights[a] - weights[b]) for a, b in pairs}, "Absolute difference")


def _heat_maps(layers: dict[str, np.ndarray], quantity: str) -> Figure:
    n_rows = -(-len(layers) // 5)
    figure, axes = panels(5, 0.8 + 1.8 * n_rows, n_rows, sharex=True, sharey=True)
    for ax in axes.flat[len(layers) :]:
        ax.set_visible(False)
    for ax, (title, layer) in zip(axes.flat, layers.items(), strict=False):
        image = ax.imshow(layer, cmap="viridis", vmin=0, vmax=1, aspect="auto", interpolation="nearest")
        ax.set_title(title)
        ax.grid(False)
    figure.colorbar(image, ax=axes, label=quantity, aspect=15 * n_rows)
    figure.supxlabel("Hidden unit", fontsize=10.5)
    figure.supylabel("Code, by importance", fontsize=10.5)
    return figure


def importances_compared(table: pd.DataFrame) -> Figure:
    """Each code's importance against the share of rows that have it, by ECNN and by the forest.

    Parameters
    ----------
    table : DataFrame
        One row a code: its `share` of the rows, and its importance to `ECNN` and to the `forest`.
    """
    figure, axes = panels(2, sharex=True)
    for ax, name in zip(axes, ("ECNN", "forest"), strict=True):
        top = table.nlargest(10, name)
        ax.scatter(table["share"], table[name], s=6, color=GREY, alpha=0.5, linewidths=0)
        ax.scatter(top["share"], top[name], s=26, color=colour(name), label="top ten")
        ax.set(xscale="log", xlabel="Share of the cohort with the code", ylabel="Importance", title=heading(name))
        ax.xaxis.set_major_formatter(lambda share, _: f"{100 * share:g}%")
        ax.xaxis.set_minor_formatter("")
        ax.legend()
    return figure
