"""The front page's tables of claims: one verdict each after a build, and one for every condition after a sweep."""

from collections.abc import Mapping
from typing import Any

from ehr_ensembles.evaluation.claims import CONTRADICTED, HOLDS
from ehr_ensembles.report import markup
from ehr_ensembles.report.claims import AIMS, Claim
from ehr_ensembles.report.conclusions import UNDECIDED, Condition, conclusion

NOT_RUN = "not run"


def of_one_run(title: str, claims: dict[str, Claim], findings: Mapping[str, Any]) -> str:
    """Each claim's effect and verdict."""
    rows = [[title, "Aim" if claims is AIMS else "Paper", "Here (95% interval)", "Verdict"]]
    for key, claim in claims.items():
        found = findings.get(key)
        ours = markup.difference(found.difference, found.low, found.high, found.metric) if found else "–"
        verdict = markup.badge(found.verdict) if found else NOT_RUN
        rows.append([_link(claim), claim.printed.replace(", ", "<br>"), ours.replace(" (", "<br>("), verdict])
    return _table(rows, "scorecard")


def of_conditions(title: str, claims: dict[str, Claim], swept: Mapping[str, list[Condition]]) -> str:
    """Each claim's conclusion, and its effect and verdict in each condition."""
    labels = list(dict.fromkeys(condition.label for key in claims for condition in swept[key]))
    rows = [[title, *map(markup.escape, labels)]]
    for key, claim in claims.items():
        cells = {condition.label: _cell(condition) for condition in swept[key]}
        printed = f'<span class="aside">(paper: {claim.printed.split(" ")[0]})</span>'
        rows.append(
            [f"{_link(claim)} {printed}<br>{_conclusion(swept[key])}", *(cells.get(label, NOT_RUN) for label in labels)]
        )
    return _table(rows, "scorecard conditions")


def _conclusion(conditions: list[Condition]) -> str:
    concluded = conclusion(conditions)
    if concluded != UNDECIDED:
        return f"**{concluded}**"
    verdicts = [condition.verdict for condition in conditions]
    tally = f"holds in {verdicts.count(HOLDS)} of {len(verdicts)}, fails in {verdicts.count(CONTRADICTED)}"
    return f'**{concluded}** <span class="aside">{tally}</span>'


def _cell(condition: Condition) -> str:
    findings = condition.findings
    effect = markup.difference(condition.difference, condition.low, condition.high, findings["metric"].iloc[0])
    agreeing = (findings["verdict"] == condition.verdict).sum()
    seeds = f'<br><span class="aside">{agreeing} of {len(findings)} seeds</span>' if agreeing < len(findings) else ""
    return f"{markup.badge(condition.verdict)}<br>{effect.replace(' points', '').replace(' (', '<br>(')}{seeds}"


def _link(claim: Claim) -> str:
    return f"[{claim.statement}](chapters/{claim.chapter}.ipynb)"


def _table(rows: list[list[str]], classes: str) -> str:
    head, *body = rows
    lines = [f"| {' | '.join(cells)} |" for cells in (head, ["---"] * len(head), *body)]
    return f"```{{table}}\n:class: {classes}\n\n" + "\n".join(lines) + "\n```"
