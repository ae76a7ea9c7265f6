"""Summaries of tidy scores, laid out as the papers lay them out."""

from collections.abc import Mapping, Sequence

import pandas as pd

from ehr_ensembles.evaluation.intervals import PROTOCOL_OVERLAP, estimate, paper_t_test
from ehr_ensembles.evaluation.metrics import METRICS, by_fold, by_task
from ehr_ensembles.evaluation.ranks import bergmann_hommel, friedman, task_ranks
from ehr_ensembles.report.markup import heading, score


def scores_with_ranks(scores: pd.DataFrame, metric: str) -> pd.DataFrame:
    """One row a task, and the means last: each method's score, with its rank in brackets."""
    table = by_task(scores, metric)
    table, ranks = (pd.concat([t, t.mean().to_frame("Mean").T]) for t in (table, task_ranks(table)))
    cells = table.map(score, metric=metric) + ranks.map(" ({:.1f})".format)
    return cells.rename_axis("task").reset_index()


def means(
    scores: pd.DataFrame, metrics: Sequence[str] = ("accuracy", "auc"), paper: pd.DataFrame | None = None
) -> pd.DataFrame:
    """One row a method: its mean score over tasks, its mean rank, and the paper's figure where there is one."""
    columns = {}
    for metric in metrics:
        table = by_task(scores, metric)
        cells = table.mean().map(lambda value, metric=metric: score(value, metric))
        columns[metric] = cells + task_ranks(table).mean().map(" ({:.1f})".format) if len(table) > 1 else cells
        if paper is not None and metric in paper:
            columns[f"paper_{metric}"] = paper[metric].reindex(table.columns).map(lambda v, m=metric: score(v, m))
    titles = {f"paper_{metric}": f"{heading(metric)}, paper" for metric in metrics}
    return pd.DataFrame(columns).rename(columns=titles).rename_axis("method").reset_index()


def rank_tests(scores: pd.DataFrame, metrics: Sequence[str] = ("accuracy", "auc"), pairs: bool = True) -> pd.DataFrame:
    """The p-values of Friedman's test and, after Bergmann-Hommel adjustment, of every pair."""
    columns = {}
    for metric in metrics:
        table = by_task(scores, metric)
        tests = {"All methods (Friedman)": friedman(table).pvalue}
        if pairs:
            adjusted = bergmann_hommel(table)
            names = list(table.columns)
            tests |= {f"{a} against {b}": adjusted.loc[a, b] for n, a in enumerate(names) for b in names[n + 1 :]}
        columns[f"pvalue_{metric}"] = tests
    return pd.DataFrame(columns).rename_axis("comparison").reset_index()


def compare_runs(scores: pd.DataFrame, first: str, second: str) -> pd.DataFrame:
    """One row a metric: both methods' mean, sd and corrected interval over the runs, and both t-tests."""
    rows = []
    for metric in METRICS:
        runs = by_fold(scores, metric).reindex(columns=[first, second])
        gain = estimate(runs[first] - runs[second], PROTOCOL_OVERLAP)
        rows.append(
            {"metric": heading(metric)}
            | {name: _spread(runs[name]) for name in (first, second)}
            | {"pvalue_plain": paper_t_test(runs[first], runs[second]), "pvalue_corrected": gain.pvalue}
        )
    return pd.DataFrame(rows)


def run_summaries(scores: pd.DataFrame, metrics: Sequence[str] = ("accuracy", "auc")) -> pd.DataFrame:
    """One row a method: mean, sd and corrected interval over the runs."""
    columns = {metric: by_fold(scores, metric).apply(_spread) for metric in metrics}
    return pd.DataFrame(columns).reindex(scores["method"].unique()).rename_axis("method").reset_index()


def _spread(runs: pd.Series) -> str:
    mean, low, high, _ = estimate(runs, PROTOCOL_OVERLAP)
    return "–" if pd.isna(low) else f"{mean:.3f} ± {runs.std():.3f} ({max(low, 0):.3f}–{min(high, 1):.3f})"


def with_intervals(table: pd.DataFrame, by: str = "model") -> pd.DataFrame:
    """One row a metric and one column per value of `by`, from rows of `metric`, `value`, `low` and `high`."""
    cells = table.assign(
        metric=table["metric"].map(heading),
        cell=[
            f"{row.value:.3f} ({row.low:.3f}–{row.high:.3f})" if pd.notna(row.value) and pd.notna(row.low) else "–"
            for row in table.itertuples()
        ],
    )
    wide = cells.pivot(index="metric", columns=by, values="cell")
    return wide.loc[cells["metric"].unique(), cells[by].unique()].rename_axis(columns=None).reset_index()


def side_by_side(variants: Mapping[str, pd.DataFrame]) -> pd.DataFrame:
    """One row a method: its mean accuracy and AUC under each of several conditions."""
    columns = {
        f"{heading(metric)}, {name}": by_task(scores, metric).mean().apply(score, metric=metric)
        for metric in ("accuracy", "auc")
        for name, scores in variants.items()
    }
    return pd.DataFrame(columns).rename_axis("method").reset_index()


def by_subgroup(table: pd.DataFrame, metrics: Sequence[str]) -> pd.DataFrame:
    """`with_intervals` for each subgroup, one below another."""
    groups = table[table["metric"].isin(metrics)].groupby(["subgroup", "n_patients"], sort=False)
    stacked = pd.concat({key: with_intervals(rows) for key, rows in groups}, names=["subgroup", "n_patients"])
    return stacked.reset_index(["subgroup", "n_patients"]).reset_index(drop=True)
