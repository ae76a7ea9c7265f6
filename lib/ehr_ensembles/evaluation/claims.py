"""Verdicts on claims, by rules that were fixed before any run."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import pandas as pd

from ehr_ensembles.evaluation.intervals import PROTOCOL_OVERLAP, estimate
from ehr_ensembles.evaluation.metrics import by_fold, by_task
from ehr_ensembles.evaluation.ranks import bergmann_hommel, task_ranks

__all__ = ["as_good_as", "leads_across_runs", "leads_across_tasks", "ranks_first", "reaches", "strongest"]

LEVEL = 0.05
TOLERATED_LOSS = 0.02
HOLDS = "holds"
CONTRADICTED = "contradicted"
INCONCLUSIVE = "inconclusive"
MET = "met"
MISSED = "missed"
JUDGED = ("accuracy", "auc")


@dataclass(frozen=True)
class Finding:
    """The difference that a claim is about, on one metric."""

    metric: str
    difference: float
    low: float
    high: float
    pvalue: float
    verdict: str
    rival: str


def directional(direction: float, pvalue: float) -> str:
    if not pvalue < LEVEL:
        return INCONCLUSIVE
    return HOLDS if direction > 0 else CONTRADICTED


def leads_across_tasks(
    scores: pd.DataFrame,
    method: str,
    rivals: list[str],
    metrics: Sequence[str] = JUDGED,
    lower: bool = False,
) -> list[Finding]:
    """Whether `method` outranks every rival, adjusted for all pairs of the methods in `scores`.

    The closest rival decides. With `lower`, a lower score leads.
    """
    findings = []
    for metric in metrics:
        table = by_task(scores, metric)
        ranks = task_ranks(-table if lower else table).mean()
        rival = ranks[rivals].idxmin()
        pvalue = float(bergmann_hommel(table).loc[method, rival])
        mean, low, high, _ = estimate(table[method] - table[rival])
        verdict = directional(ranks[rival] - ranks[method], pvalue)
        findings.append(Finding(metric, mean, low, high, pvalue, verdict, rival))
    return findings


def leads_across_runs(scores: pd.DataFrame, method: str, rival: str, metrics: Sequence[str] = JUDGED) -> list[Finding]:
    """Whether `method` scores higher in the runs of the protocol, by the corrected t-test."""
    findings = []
    for metric in metrics:
        table = by_fold(scores, metric)
        gain = estimate(table[method] - table[rival], PROTOCOL_OVERLAP)
        findings.append(Finding(metric, *gain, directional(gain.mean, gain.pvalue), rival))
    return findings


def as_good_as(scores: pd.DataFrame, method: str, rival: str) -> list[Finding]:
    """Whether the whole interval of what `method` loses is under the tolerated loss, or all of it over."""
    findings = []
    for lead in leads_across_runs(scores, method, rival):
        verdict = HOLDS if -lead.low < TOLERATED_LOSS else CONTRADICTED if -lead.high > TOLERATED_LOSS else INCONCLUSIVE
        findings.append(Finding(lead.metric, lead.difference, lead.low, lead.high, float("nan"), verdict, rival))
    return findings


def reaches(findings: list[Finding], margin: float, significant: bool = False) -> list[Finding]:
    """Judge an aim on the first metric: a mean lead of at least `margin` and, if asked, a significant one."""
    first = findings[0]
    is_met = first.difference >= margin and (first.verdict == HOLDS or not significant)
    return [
        replace(first, verdict=MET if is_met else MISSED),
        *(replace(other, verdict="") for other in findings[1:]),
    ]


def strongest(scores: pd.DataFrame, methods: list[str], metric: str = "accuracy") -> str:
    return by_task(scores, metric)[methods].mean().idxmax()


def ranks_first(scores: pd.DataFrame, method: str) -> list[Finding]:
    """Judge the aim of the best mean rank, significant or not."""
    findings = leads_across_tasks(scores, method, [name for name in scores["method"].unique() if name != method])
    ranks = {found.metric: task_ranks(by_task(scores, found.metric)).mean() for found in findings}
    return [
        replace(found, verdict=MET if ranks[found.metric][method] < ranks[found.metric][found.rival] else MISSED)
        for found in findings
    ]
