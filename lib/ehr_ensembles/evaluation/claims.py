"""Verdicts on claims, by rules that were fixed before any run."""

from dataclasses import dataclass, replace

import pandas as pd

from ehr_ensembles.evaluation.intervals import PROTOCOL_OVERLAP, estimate
from ehr_ensembles.evaluation.metrics import by_fold, by_task
from ehr_ensembles.evaluation.ranks import bergmann_hommel, task_ranks

LEVEL = 0.05
TOLERATED_LOSS = 0.02
HOLDS, CONTRADICTED, INCONCLUSIVE = "holds", "contradicted", "inconclusive"
MET, MISSED = "met", "missed"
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
    metrics: tuple[str, ...] = JUDGED,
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


def leads_across_runs(
    scores: pd.DataFrame, method: str, rival: str, metrics: tuple[str, ...] = JUDGED
) -> list[Finding]:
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
        verdict = (
            HOLDS
            if -lead.low < TOLERATED_LOSS
            else CONTRADICTED
            if -lead.high > TOLERATED_LOSS
            else INCONCLUSIVE
        )
        findings.append(
            Finding(lead.metric, lead.difference, lead.low, lead.high, float("nan"), verdict, rival)
        )
    return findings


def reaches(findings: list[Finding], margin: float, significant: bool = False) -> list[Finding]:
    """Judge an aim: a mean lead of at least `margin` and, if asked, a significant one."""
    met = [found.difference >= margin and (found.verdict == HOLDS or not significant) for found in findings]
    return [
        replace(found, verdict=MET if is_met else MISSED) for found, is_met in zip(findings, met, strict=True)
    ]
