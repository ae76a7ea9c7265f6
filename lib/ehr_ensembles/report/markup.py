"""Numbers and tables as HTML. Whatever text passes through here stays text."""

import re
from collections.abc import Callable, Collection, Mapping
from functools import partial
from html import escape as escape_html
from typing import Any

import pandas as pd

PLAIN = "tex2jax_ignore mathjax_ignore"  # a dollar sign in a code is no formula
UNITS = {
    "mean_rank": "in mean rank",
    "average_precision": "in precision",
    "calibration_slope": "from a slope of 1",
    "observed_over_expected": "from as many observed as expected",
}
HEADINGS = {
    "auc": "AUC", "tpr": "TPR", "tnr": "TNR", "ppv": "PPV", "npv": "NPV", "fpr": "FPR", "fnr": "FNR", "f1": "F1",
    "pvalue": "p", "pearson_r": "r",
    "pvalue_auc": "p (AUC)", "sd_age": "SD", "sd_events": "SD", "tree_auc": "Tree AUC",
    "diversity_accuracy": "Diversity", "diversity_auc": "Diversity in AUC",
}  # fmt: skip


def escape(text: object) -> str:
    """Text that HTML shows as it is: on one line, because a blank line would end an HTML block in Markdown."""
    return escape_html(" ".join(str(text).split()))


def heading(name: object) -> str:
    """A column's name as a reader should see it."""
    text = str(name).replace("_", " ")
    if text.startswith("pvalue "):
        text = heading(str(name).removeprefix("pvalue_")).lower()
        return HEADINGS.get(str(name), f"p ({text})")
    return HEADINGS.get(str(name), text[:1].upper() + text[1:])


def lower_heading(name: str) -> str:
    """The same inside a sentence."""
    title = heading(name)
    return title if title[:2].isupper() else title[:1].lower() + title[1:]


def is_accuracy(metric: str) -> bool:
    """Whether a metric is shown in per cent."""
    return "accuracy" in metric


def score(value: float, metric: str) -> str:
    """Accuracy in per cent, the rest as fractions."""
    if pd.isna(value):
        return "–"
    return _minus(f"{value:.1%}" if is_accuracy(metric) else f"{value:.3f}")


def points(value: float) -> str:
    """A difference of accuracies in percentage points, with its sign."""
    return _minus(f"{100 * value:+.1f}")


def difference(value: float, low: float, high: float, metric: str) -> str:
    """A difference with its interval: accuracy in percentage points, AUC as it is."""

    def signed(number: float) -> str:
        return points(number) if is_accuracy(metric) else _minus(f"{number:+.3f}")

    unit = "points" if is_accuracy(metric) else "AUC" if "auc" in metric else UNITS.get(metric, metric)
    interval = "" if pd.isna(low) else f" ({signed(low)} to {signed(high)})"
    return f"{signed(value)} {unit}{interval}"


def p_value(value: float) -> str:
    """A p-value to two significant digits."""
    if pd.isna(value):
        return "–"
    if value < 1e-4:
        return "< 0.0001"
    return f"{value:.2f}" if value >= 0.1 else f"{value:.2g}"


def p_equals(value: float) -> str:
    """A p-value in a sentence."""
    return f"p {p_value(value)}" if value < 1e-4 else f"p = {p_value(value)}"


def _minus(text: str) -> str:
    return text.replace("-", "−")


def _formatter(column: str) -> Callable[[Any], str]:
    def cell(value: Any) -> str:
        if isinstance(value, str):
            return value
        if pd.isna(value):
            return "–"
        if "pvalue" in column:
            return p_value(value)
        if column in ("points", "pearson_r"):
            return _minus(f"{value:+.2f}")
        if column == "prevalence":
            return f"{100 * value:.2g}%"
        if column in ("chosen_in", "accuracy_alone"):
            return f"{value:.0%}"
        if isinstance(value, int):
            return str(value) if column == "year" else f"{value:,}"
        if column.startswith(("mean_", "sd_", "rank_")) or column.endswith(("seconds", "_rank")):
            return f"{value:,.1f}"
        return score(value, column)

    return cell


def as_text(
    table: pd.DataFrame, labels: Collection[str], counts: Collection[str], shown: Mapping[str, str] | None = None
) -> pd.DataFrame:
    """The cells and headings of a page's table. Labels stand as they are, and `shown` combines columns."""
    cells = pd.DataFrame(index=range(len(table)))
    for name, column in table.items():
        written = _label if name in labels else _formatter(str(name))
        cells[name] = [written(value) for value in column.tolist()]
    if shown:
        cells = pd.DataFrame({title: _filled(template, cells, table) for title, template in shown.items()})
    if not cells.empty:
        is_blank = cells.isin(["", "–"]).all()
        cells = cells.loc[:, ~is_blank]
    return cells.rename(columns=lambda name: heading(name.removeprefix("n_") if name in counts else name))


def beside_interval(column: str) -> str:
    """The template that shows a column with the two that hold the ends of its interval."""
    return f"{{{column}}} ({{{column}_low}}–{{{column}_high}})"


def _label(value: Any) -> str:
    if value is None or value != value:
        return "–"
    return f"{value:g}" if isinstance(value, float) else str(value)


def _filled(template: str, cells: pd.DataFrame, values: pd.DataFrame) -> list[str]:
    """The template in each row. Not by `str.format`, since a column's name may hold a dot or a colon."""
    names = "|".join(map(re.escape, cells.columns))
    field = re.compile(rf"\{{({names})(?::([^{{}}]+))?\}}")
    if "{" in field.sub("", template):
        raise ValueError(f"The template {template!r} names a column that the table does not have.")

    def written(row: int, match: re.Match[str]) -> str:
        name, style = match.groups()
        value = values[name].iloc[row]
        is_styled = style and not isinstance(value, str) and pd.notna(value)
        return _minus(format(value, style)) if is_styled else cells[name].iloc[row]

    texts = [field.sub(partial(written, row), template) for row in range(len(cells))]
    return ["–" if text.startswith("–") else text for text in texts]


def html_table(table: pd.DataFrame, caption: str = "") -> str:
    """`as_text`'s table, which scrolls sideways on a narrow screen. Columns of prose keep to the left."""
    cells = [column.tolist() for _, column in table.items()]
    classes = ["words" if any(text[:1].isalpha() for text in column) else "figures" for column in cells]

    def row(tag: str, texts: Any) -> str:
        parts = (_cell(tag, kind, text) for kind, text in zip(classes, texts, strict=True))
        return f"<tr>{''.join(parts)}</tr>"

    body = "".join(row("td", texts) for texts in zip(*cells, strict=True))
    head = row("th", table.columns)
    grid = f'<div class="scrolls" tabindex="0"><table><thead>{head}</thead><tbody>{body}</tbody></table></div>'
    return f'<div class="result-table {PLAIN}">{paragraph(caption, "result-caption") if caption else ""}{grid}</div>'


def _cell(tag: str, kind: str, text: str) -> str:
    """A number may leave its interval for the next line, but neither is broken."""
    if kind == "figures" and (parts := re.fullmatch(r"(.+) (\(\S+–\S+\))", escape(text))):
        return f'<{tag} class="figures wraps"><span>{parts[1]}</span> <span>{parts[2]}</span></{tag}>'
    return f'<{tag} class="{kind}">{escape(text)}</{tag}>'


def folded(summary: str, html: str) -> str:
    """HTML that is hidden until its summary, which is plain text, is clicked."""
    return f'<details class="{PLAIN}"><summary>{escape(summary)}</summary>{html}</details>'


def paragraph(text: str, kind: str = "result-text") -> str:
    """A paragraph of plain text, with the CSS class `kind`."""
    return f'<p class="{kind} {PLAIN}">{escape(text)}</p>'


def badge(verdict: str) -> str:
    """A verdict in its colour."""
    return f'<span class="verdict {escape(verdict)}">{escape(verdict)}</span>'


def listing(items: list[Any]) -> str:
    """The items with commas, and "and" before the last."""
    *most, last = map(str, items)
    return f"{', '.join(most)} and {last}" if most else last
