"""Figures of scores over many detection tasks."""

from textwrap import fill

import numpy as np
import pandas as pd
import seaborn as sns
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from ehr_ensembles.evaluation.leads import Test, leads
from ehr_ensembles.evaluation.metrics import by_task
from ehr_ensembles.evaluation.ranks import bergmann_hommel, friedman
from ehr_ensembles.report.markup import heading, is_accuracy, lower_heading
from ehr_ensembles.report.published import STRATEGY_MEANS
from ehr_ensembles.report.theme import BLUE, GREY, INK, colour, panels


def critical_differences(scores: pd.DataFrame) -> Figure:
    """Methods placed on an axis of mean rank, for accuracy and AUC; bars join those that do not differ.

    Parameters
    ----------
    scores : DataFrame
        What `evaluate` returns.
    """
    from scikit_posthocs import critical_difference_diagram

    figure, axes = panels(n_rows=2, height=2.0 + 0.4 * scores["method"].nunique(), gridspec_kw={"hspace": 0.15})
    for ax, metric in zip(axes, ("accuracy", "auc"), strict=True):
        table = by_task(scores, metric)
        critical_difference_diagram(
            friedman(table).mean_ranks,
            bergmann_hommel(table),
            ax=ax,
            label_fmt_left="{label} ({rank:.2f}) ",
            label_fmt_right=" ({rank:.2f}) {label}",
            color_palette={name: colour(name) for name in table},
            crossbar_props={"color": INK, "linewidth": 3},
        )
        ax.grid(False)
        for label in ax.texts:
            label.set_color(INK)
        ax.set_title(f"Mean rank by {lower_heading(metric)} (1 is best)")
    return figure


def gains_over(scores: pd.DataFrame, reference: str, test: Test = "wilcoxon", metric: str = "accuracy") -> Figure:
    """Each method's score less the reference's: a dot per task, and the mean with its interval.

    Parameters
    ----------
    scores : DataFrame
        What `evaluate` returns.
    reference : str
        The method that stands at zero.
    test : {"wilcoxon", "friedman"}, default="wilcoxon"
        The test that the intervals agree with, as in `claims.leads_across_tasks`.
    metric : str, default="accuracy"
        What to compare.
    """
    table = by_task(scores, metric)
    factor = 100 if is_accuracy(metric) else 1
    gains = factor * table.drop(columns=reference).sub(table[reference], axis=0)
    ahead = leads(table, reference, test)
    figure, ax = panels(height=1.0 + 0.42 * gains.shape[1])
    for row, (name, gain) in enumerate(gains.items()):
        mean, high, low = -factor * np.array(ahead[name][:3])
        spread = np.random.default_rng(0).uniform(-0.2, 0.2, len(gain))
        ax.scatter(gain, row + spread, s=16, color=colour(name), alpha=0.6, linewidths=0)
        ax.errorbar(mean, row, xerr=[[mean - low], [high - mean]], fmt="D", color=INK, markersize=5, capsize=3)
    ax.axvline(0, color=INK, linewidth=0.8)
    ax.set_yticks(range(gains.shape[1]), gains.columns)
    unit = " (points)" if is_accuracy(metric) else ""
    ax.set(xlabel=f"{heading(metric)} less that of {reference}{unit}", ylim=(gains.shape[1] - 0.5, -0.5))
    return figure


def lead_along(scores: pd.DataFrame, method: str, xlabel: str) -> Figure:
    """The mean accuracy of two methods at each level of something varied, and beside it the first one's lead.

    Parameters
    ----------
    scores : DataFrame
        What `evaluate` returns for the two methods, at each `level`.
    method : str
        The one whose lead is drawn.
    xlabel : str
        What the levels are.
    """
    tables = {level: by_task(rows, "accuracy") for level, rows in scores.groupby("level", sort=False)}
    means = pd.DataFrame([table.mean() for table in tables.values()])
    [rival] = means.columns.drop(method)
    figure, (left, right) = panels(2, height=3.1, sharex=True)
    for name, marker in zip(means, "os", strict=True):
        left.plot(means[name], marker=marker, color=colour(name), label=name)
    mean, low, high = 100 * np.array([leads(table, method)[rival][:3] for table in tables.values()]).T
    right.errorbar(means.index, mean, [mean - low, high - mean], fmt="D", color=INK, markersize=5, capsize=3)
    right.axhline(0, color=INK, linewidth=0.8)
    left.set_xticks(means.index, [fill(str(level), 9, break_long_words=False) for level in tables])
    left.set(xlabel=xlabel, ylabel="Accuracy", xlim=(-0.4, len(tables) - 0.6))
    left.yaxis.set_major_formatter(PercentFormatter(1))
    left.legend()
    right.set(xlabel=xlabel, ylabel=f"{method} less {rival} (points)")
    return figure


def trees_and_forests(scores: pd.DataFrame) -> Figure:
    """For each strategy, a line from its average tree's accuracy up to its forest's, here and in the paper.

    Parameters
    ----------
    scores : DataFrame
        What `evaluate` returns, with the metrics `accuracy` and `tree_accuracy`.
    """
    ours = pd.DataFrame({metric: by_task(scores, metric).mean() for metric in ("tree_accuracy", "accuracy")})
    paper = STRATEGY_MEANS.loc[ours.index.intersection(STRATEGY_MEANS.index)]
    figure, axes = panels(2, sharey=True)
    for ax, table, title in zip(axes, (ours, paper), ("Here", "In the paper"), strict=True):
        for place, (name, row) in enumerate(table.iterrows()):
            tree = row["tree_accuracy"]
            forest = row["accuracy"]
            ax.plot([place, place], [tree, forest], color=colour(name), linewidth=2)
            ax.plot(place, tree, "o", color=colour(name), markerfacecolor="white", markersize=8)
            ax.plot(place, forest, "o", color=colour(name), markersize=8)
            ax.annotate(f" Δ {100 * (forest - tree):.1f}", (place, (tree + forest) / 2), va="center")
        ax.set_xticks(range(len(table)), table.index)
        ax.set(title=title, xlabel="Strategy", xlim=(-0.5, len(table) - 0.3))
    axes[0].set_ylabel("Accuracy")
    axes[0].yaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    return figure


def pool_sizes(scores: pd.DataFrame) -> Figure:
    """Box plots of accuracy and AUC by pool size and, below, each size's mean gain over a single window.

    Parameters
    ----------
    scores : DataFrame
        In the form that `evaluate` returns, with one method for each size, from one window upwards.
    """
    figure, axes = panels(2, n_rows=2, height=5.0, sharex=True)
    for (top, bottom), metric in zip(axes.T, ("accuracy", "auc"), strict=True):
        table = by_task(scores, metric)
        sizes = np.arange(1, table.shape[1] + 1)
        boxes = table.set_axis(sizes, axis=1).melt(var_name="size")
        sns.boxplot(boxes, x="size", y="value", ax=top, color=BLUE, fill=False, native_scale=True, fliersize=3)
        behind = [lead[:3] for lead in leads(table, table.columns[0], "friedman").values()]
        mean, high, low = -np.array([(0, 0, 0), *behind]).T
        bottom.fill_between(sizes, low, high, color=BLUE, alpha=0.15, linewidth=0)
        bottom.plot(sizes, mean, "o-", color=BLUE)
        bottom.axhline(0, color=GREY, linewidth=0.8)
        top.set_ylabel(heading(metric))
        bottom.set(xlabel="Windows in the pool", ylabel=f"{heading(metric)}: gain over one", xticks=sizes)
    return figure
