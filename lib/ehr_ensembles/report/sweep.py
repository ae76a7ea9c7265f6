"""A sweep's `claims.csv` as a figure, as tables, and as a page of both."""

import base64
from collections.abc import Iterator, Sequence
from io import BytesIO
from pathlib import Path
from textwrap import fill

import pandas as pd
from matplotlib.figure import Figure

from ehr_ensembles.evaluation.claims import CONTRADICTED, HOLDS, INCONCLUSIVE, MET, MISSED
from ehr_ensembles.report import markup, theme
from ehr_ensembles.report.claims import AIMS, CLAIMS, DECIDED_BY_CLOSEST_RIVAL

NUMBERS = ["difference", "low", "high", "pvalue"]
MARKS = {
    HOLDS: (theme.BLUE, "o"),
    MET: (theme.BLUE, "o"),
    CONTRADICTED: (theme.RED, "X"),
    MISSED: (theme.RED, "X"),
    INCONCLUSIVE: (theme.GREY, "s"),
}
WIDTH = 5.0  # narrower than a chapter's figure, so that a phone can show its labels
CAPTION = "Each claim's effect in every condition, with its 95% interval and its verdict."
PAGE = """<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>The claims in every condition</title>
<style>
:root {{ --pst-color-text-muted: #48566b; --pst-color-border: #d1d5da; --pst-color-surface: #f3f4f5; }}
body {{ font: 1rem/1.5 system-ui, sans-serif; color: #222; max-width: 46em; margin: auto; padding: 1em; }}
img {{ width: 100%; max-width: 36em; }}
p {{ overflow-wrap: anywhere; }}
{style}
</style>
</head>
<body class="bd-content">
<h1>The claims in every condition</h1>
{body}
<p>Every metric, with p-values: <a href="../results/sweep/claims.csv">claims.csv</a>.
The settings: <a href="../run.json">run.json</a>.</p>
</body>
</html>
"""


def read_claims(path: Path | BytesIO) -> pd.DataFrame:
    """A chapter's or a sweep's `claims.csv`. All but its numbers stay text, as `0117` and `NA` must."""
    table = pd.read_csv(path, dtype=str, keep_default_na=False)
    return table.assign(**{name: pd.to_numeric(table[name]) for name in NUMBERS})


def _by_claim(claims: pd.DataFrame) -> Iterator[tuple[str, pd.DataFrame, pd.DataFrame]]:
    """Each claim, its findings, and the columns that name their conditions. A claim is judged on its first metric."""
    names = claims.columns[: claims.columns.get_loc("claim")]
    judged = claims.drop_duplicates([*names, "claim"])
    for key in CLAIMS:
        findings = judged[judged["claim"] == key]
        if len(findings):
            telling = [name for name in names if name == "data" or findings[name].nunique() > 1]
            yield key, findings, findings[telling]


def draw_claims(claims: pd.DataFrame) -> Figure:
    """A panel for each claim, and in it a line for each condition. Draw it within `theme.style()`."""
    groups = list(_by_claim(claims))
    labels = {key: [_short(condition) for _, condition in conditions.iterrows()] for key, _, conditions in groups}
    heights = [_inches(texts) for texts in labels.values()]
    figure = Figure(figsize=(WIDTH, sum(heights)), layout="constrained")
    panels = figure.subfigures(len(groups), squeeze=False, height_ratios=heights)
    for panel, (key, findings, _) in zip(panels.flat, groups, strict=True):
        panel.suptitle(fill(CLAIMS[key].statement, 58), x=0.01, ha="left", fontsize=10.5, fontweight="bold")
        axes = panel.subplots()
        in_points = markup.is_accuracy(findings["metric"].iloc[0])
        factor = 100 if in_points else 1
        for line, found in enumerate(findings.itertuples()):
            colour, marker = MARKS[found.verdict]
            axes.plot([factor * found.low, factor * found.high], [line, line], color=colour)
            axes.plot(factor * found.difference, line, color=colour, marker=marker)
        axes.axvline(0, color=theme.INK, linewidth=0.8)
        axes.set_yticks(range(len(findings)), labels[key])
        axes.set_ylim(len(findings) - 0.5, -0.5)
        axes.set_xlabel("Difference in accuracy (points)" if in_points else "Difference in AUC")
        axes.locator_params(axis="x", nbins=4)
        verdicts = axes.secondary_yaxis("right")
        verdicts.set_yticks(range(len(findings)), findings["verdict"])
        verdicts.tick_params(length=0)
    return figure


def _short(condition: pd.Series) -> str:
    """A condition for an axis, with names only where a value does not speak for itself."""
    parts = [value if name in ("data", "params") else f"{name} {value}" for name, value in condition.items()]
    return fill(", ".join(parts), 26)


def _inches(labels: list[str]) -> float:
    """The height of a panel: its title and axis, and for each condition room for the longest label."""
    lines = max(len(label.splitlines()) for label in labels)
    return 0.95 + len(labels) * (0.08 + 0.17 * lines)


def claim_tables(claims: pd.DataFrame) -> str:
    """HTML: a table for each claim, with a row for each condition."""
    tables = []
    for key, findings, conditions in _by_claim(claims):
        cells = conditions.rename(columns=markup.heading)
        cells["Effect (95% interval)"] = [
            markup.difference(found.difference, found.low, found.high, found.metric) for found in findings.itertuples()
        ]
        if key in DECIDED_BY_CLOSEST_RIVAL:
            cells["Against"] = findings["rival"]
        cells["Verdict"] = findings["verdict"]
        claim = CLAIMS[key]
        caption = f"{claim.statement}. {'Our aim' if key in AIMS else 'The paper'}: {claim.printed}."
        tables.append(markup.html_table(cells, caption))
    return "\n".join(tables)


def page(claims: pd.DataFrame, provenance: str, missing: Sequence[str], style: str) -> str:
    """One HTML file that needs no other. `missing` has a sentence for each condition without results."""
    with theme.style():
        image = base64.b64encode(theme.as_png(draw_claims(claims))).decode()
    body = [
        markup.paragraph(provenance, "provenance"),
        *(markup.paragraph(sentence, "caution") for sentence in missing),
        markup.paragraph(CAPTION),
        f'<img src="data:image/png;base64,{image}" alt="{markup.escape(CAPTION)} The tables below give the numbers.">',
        "<h2>The numbers</h2>",
        claim_tables(claims),
    ]
    return PAGE.format(style=style, body="\n".join(body))
