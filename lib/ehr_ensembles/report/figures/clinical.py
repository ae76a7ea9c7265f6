"""Figures of panels, and of predictions at the true prevalence."""

from itertools import cycle

import pandas as pd
from matplotlib.figure import Figure

from ehr_ensembles.report.markup import heading
from ehr_ensembles.report.theme import GREY, INK, colour, panels

MARKERS = "osD^v<PX*hp>"


def panel_sizes(table: pd.DataFrame) -> Figure:
    """Test AUC and stability against the size of the panel, one line a selector.

    Parameters
    ----------
    table : DataFrame
        `selector`, `size`, `auc` and `stability`.
    """
    figure, axes = panels(2, height=3.8)
    for marker, (name, rows) in zip(cycle(MARKERS), table.groupby("selector", sort=False)):
        look = {"color": colour(name), "marker": marker, "markersize": 4, "zorder": 3 if marker == "o" else 2}
        axes[0].plot(rows["size"], rows["auc"], label=name, **look)
        axes[1].plot(rows["size"], rows["stability"], **look)
    sizes = sorted(set(table["size"]))
    for ax, quantity in zip(axes, ("Test AUC", "Stability (Nogueira's index)"), strict=True):
        ax.set(xscale="log", xlabel="Codes in the panel", ylabel=quantity)
        ax.set_xticks(sizes, map(str, sizes))
        ax.minorticks_off()
    figure.legend(loc="outside upper center", ncols=3, frameon=False)
    return figure


def calibration(table: pd.DataFrame) -> Figure:
    """Observed against predicted risk in groups of patients, one panel a model, with the diagonal.

    Parameters
    ----------
    table : DataFrame
        The `calibration` of `clinical.curves`.
    """
    models = table.groupby("model", sort=False)
    figure, axes = panels(models.ngroups, height=2.9, sharex=True, sharey=True, squeeze=False)
    for ax, (name, rows) in zip(axes[0], models, strict=True):
        ax.axline((0, 0), slope=1, color=GREY, linestyle="--", linewidth=1)
        margins = [(rows["observed"] - rows["low"]).clip(0), (rows["high"] - rows["observed"]).clip(0)]
        ax.errorbar(rows["predicted"], rows["observed"], margins, fmt="o-", color=colour(name), markersize=4)
        ax.set(title=heading(name), xlabel="Predicted risk")
    axes[0, 0].set_ylabel("Observed risk")
    return figure


def usefulness(precision: pd.DataFrame, decision: pd.DataFrame, prevalence: float) -> Figure:
    """Precision against recall, and net benefit against the threshold for acting, one line a model.

    Parameters
    ----------
    precision, decision : DataFrame
        The `precision_recall` and `decision` of `clinical.curves`.
    prevalence : float
        The share of positives, for the lines of acting on everyone.
    """
    figure, (left, right) = panels(2, height=3.4)
    for name, rows in precision.groupby("model", sort=False):
        left.plot(rows["recall"], rows["precision"], "o-", color=colour(name), markersize=3, label=name)
    for name, rows in decision.groupby("model", sort=False):
        right.plot(rows["threshold"], rows["net_benefit"], "o-", color=colour(name), markersize=3)
    highest = min(0.95, 1.1 * max([2 * prevalence, *decision["threshold"]]))
    thresholds = pd.Series(range(101)) / 100 * highest
    left.axhline(prevalence, color=GREY, linestyle="--", label="act on everyone")
    right.plot(thresholds, prevalence - (1 - prevalence) * thresholds / (1 - thresholds), "--", color=GREY)
    right.axhline(0, color=INK, linewidth=0.8, label="act on no one")
    left.set(xlabel="Recall", ylabel="Precision", xlim=(0, 1), ylim=(0, 1.02))
    right.set(xlabel="Risk at which to act", ylabel="Net benefit", ylim=(-0.15 * prevalence, 1.1 * prevalence))
    figure.legend(loc="outside upper center", ncols=3, frameon=False)
    return figure


def subgroups(table: pd.DataFrame) -> Figure:
    """AUC, and observed over expected outcomes, with intervals for each subgroup and model.

    Parameters
    ----------
    table : DataFrame
        What `clinical.performance` returns, with a column `subgroup`.
    """
    names = list(table["subgroup"].unique())
    models = list(table["model"].unique())
    figure, axes = panels(2, height=1.3 + 0.45 * len(names), sharey=True)
    for ax, metric in zip(axes, ("auc", "observed_over_expected"), strict=True):
        for number, model in enumerate(models):
            rows = table[(table["metric"] == metric) & (table["model"] == model)]
            places = rows["subgroup"].map(names.index) + 0.22 * (number - (len(models) - 1) / 2)
            ax.hlines(places, rows["low"], rows["high"], color=colour(model))
            ax.plot(rows["value"], places, "o", color=colour(model), markersize=4, label=model)
        ax.set_xlabel(heading(metric))
    axes[1].axvline(1, color=INK, linewidth=0.8)
    axes[0].set_yticks(range(len(names)), names)
    axes[0].set_ylim(len(names) - 0.5, -0.5)
    figure.legend(*axes[0].get_legend_handles_labels(), loc="outside upper center", ncols=3, frameon=False)
    return figure
