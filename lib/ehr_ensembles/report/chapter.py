"""What a notebook talks to: its parameters, its records, and everything that it shows or saves."""

import base64
import inspect
import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict
from itertools import takewhile
from pathlib import Path
from typing import Any

import pandas as pd
from IPython.display import display
from matplotlib.figure import Figure

from ehr_ensembles.cohorts.cohort import Cohort
from ehr_ensembles.cohorts.detection import Tasks
from ehr_ensembles.data.records import Caution, Records
from ehr_ensembles.data.sources import load_for
from ehr_ensembles.evaluation.claims import Finding
from ehr_ensembles.parameters import BUILT_IN_SOURCES, Parameters, Part, resolve, rounding_unit
from ehr_ensembles.report import markup, study, theme
from ehr_ensembles.report.claims import AIMS, CLAIMS, DECIDED_BY_CLOSEST_RIVAL
from ehr_ensembles.report.disclosure import protect, write_csv

RESULTS_VARIABLE = "EHR_ENSEMBLES_RESULTS"


def open_chapter(name: str, namespace: Mapping[str, Any]) -> "Chapter":
    """Validate a notebook's parameters: all that it assigned before importing this function.

    papermill only warns of an unknown parameter, so this is where a misspelt one is caught.
    """
    early = set(takewhile(lambda variable: variable != "open_chapter", namespace))
    given = {
        variable: value
        for variable, value in namespace.items()
        if variable in early or variable in Parameters.model_fields
        if not (variable.startswith("_") or variable in ("In", "Out") or callable(value) or inspect.ismodule(value))
    }
    return Chapter(name, resolve(**given))


class Chapter:
    """Shows results on the page and, during a build, saves them under `results/NAME/`."""

    def __init__(self, name: str, parameters: Parameters) -> None:
        self.name, self.parameters = name, parameters
        folder = os.environ.get(RESULTS_VARIABLE)
        self._folder = Path(folder, name) if folder else None
        self._findings: dict[str, list[Finding]] = {}
        self._sources: dict[str, dict[str, str]] = {}

    def load(self, part: Part, settings: Sequence[str] = (), source: str | None = None) -> Records:
        """Read the source of a part, and say on the page which data and settings make it."""
        p = self.parameters
        records = load_for(p.for_other_source(), source) if source else load_for(p, p.source_for(part))
        about = records.source
        values = "; ".join(f"{name.replace('_', ' ')} {_plain(getattr(p, name))}" for name in ("seed", *settings))
        rounding = f"Counts are rounded to the nearest {rounding_unit(p.min_patients)}."
        self._show(
            markup.paragraph(
                f"Made from {about.title}, with the {p.profile} profile: {values}. {about.notice} {rounding}",
                "provenance",
            )
        )
        self._sources[about.name] = {"source": about.name, "title": about.title, "notice": about.notice}
        self.save("sources", pd.DataFrame(self._sources.values()))
        return records

    def study(self, defined: Cohort | Tasks, sample: Cohort | None = None, *, folded: bool = True) -> None:
        """Say what the code sets matched, who is in the study, and all that should give its reader pause."""
        if isinstance(defined, Cohort):
            self.table(study.definition(defined), "The study.", "study", folded)
        if defined.matches:
            self.table(study.matched_types(defined.matches), "What each code set matched.", "matched_types", folded)
            caption = "The matched codes that enough patients have."
            self.table(study.matched_codes(defined.matches), caption, "matched_codes", folded=True)
        if isinstance(defined, Cohort):
            self.table(study.flow(defined, sample), "Who was left out, and why.", "cohort_flow", folded)
            if len(years := study.prevalence_by_year(defined, self.parameters.min_patients)):
                caption = "The prevalence of the outcome by year. A jump may mean that recording changed."
                self.table(years, caption, "prevalence_by_year", folded)
        features = study.cohort_features(defined) if isinstance(defined, Cohort) else study.task_features(defined)
        self.table(features, "The features, by type.", "features", folded)
        if defined.set_aside:
            table = pd.DataFrame({"cause": rows.cause, "n_rows": rows.count} for rows in defined.set_aside)
            self.table(table.groupby("cause", as_index=False).sum(), "Rows of input set aside.", "set_aside", folded)
        self._cautions(defined.cautions)
        self.leaks(defined.likely_leaks(), folded=isinstance(defined, Tasks))

    def _cautions(self, cautions: Sequence[Caution]) -> None:
        counts: dict[str, int] = {}
        for caution in cautions:
            counts[caution.text] = counts.get(caution.text, 0) + (caution.count or 0)
        table = pd.DataFrame(counts.items(), columns=["caution", "n_concerned"])
        if counts:
            self.save("cautions", table)
        for text, count in self._protect(table).to_numpy():
            number = f" ({count:,})" if isinstance(count, int) else f" ({count})"
            self._show(markup.paragraph(f"{text}{number if counts[text] else ''}.", "caution"))

    def save(self, name: str, table: pd.DataFrame) -> None:
        protected = self._protect(table)
        if self._folder:
            write_csv(protected, self._folder / f"{name}.csv")

    def say(self, text: str) -> None:
        self._show(markup.paragraph(text))

    def table(self, table: pd.DataFrame, caption: str, save_as: str | None = None, folded: bool = False) -> None:
        if save_as:
            self.save(save_as, table)
        shown = self._protect(table)
        shown = shown.loc[:, [(column.notna() & (column != "")).any() or shown.empty for _, column in shown.items()]]
        if folded:
            summary = f"<summary>{markup.escape(caption)}</summary>"
            self._show(f'<details class="{markup.PLAIN}">{summary}{markup.html_table(shown)}</details>')
        else:
            self._show(markup.html_table(shown, caption))

    def figure(self, draw: Callable[..., Figure], *inputs: Any, caption: str) -> None:
        """Show `draw(*inputs)`, whose docstring is the alt text. It sees tables only as they may be shown."""
        protected = [self._protect(item) if isinstance(item, pd.DataFrame) else item for item in inputs]
        with theme.style():
            image = base64.b64encode(theme.as_png(draw(*protected))).decode()
        alt = " ".join((draw.__doc__ or caption).split())
        display({"image/png": image}, raw=True, metadata={"image/png": {"alt": alt}})
        self._show(markup.paragraph(caption, "result-caption"))

    def leaks(self, table: pd.DataFrame, folded: bool = False, save_as: str = "likely_leaks") -> None:
        """Flag the codes that alone almost determine a label."""
        self.save(save_as, table)
        if table.empty:
            self.say("No single code, nor the number of events, almost determines the label.")
            return
        warning = (
            "Likely leak: some codes alone almost determine the label. Check whether they would be known when "
            "the model is used; if not, the scores on this page are too high."
        )
        self._show(markup.paragraph(warning, "leak-warning"))
        if len(shown := self._protect(table)):
            self.table(table.loc[shown.index], "The codes flagged as likely leaks.", folded=folded)

    def verdict(self, key: str, findings: list[Finding]) -> None:
        """Judge a claim on the first finding's metric, with the others beside it."""
        claim, first = CLAIMS[key], findings[0]
        self._findings[key] = findings
        rows = [{"claim": name, **asdict(found)} for name, listed in self._findings.items() for found in listed]
        self.save("claims", pd.DataFrame(rows))
        lines = [f"{'Our aim' if key in AIMS else 'The paper'}: {claim.printed}."]
        for found in findings:
            lead = markup.difference(found.difference, found.low, found.high, found.metric)
            test = "" if pd.isna(found.pvalue) else f", {markup.p_equals(found.pvalue)}"
            rival = f" against {found.rival}" if key in DECIDED_BY_CLOSEST_RIVAL else ""
            verdict = f"; {found.verdict}" if found.verdict and found is not first else ""
            lines.append(f"{'Here' if found is first else 'Beside it'}: {lead}{rival}{test}{verdict}.")
        title = f"<strong>{markup.escape(claim.statement)}</strong>: {markup.badge(first.verdict)} on these data."
        details = "<br>".join(map(markup.escape, lines))
        self._show(f'<div class="claim {markup.PLAIN}"><p>{title}</p><p>{details}</p></div>')

    def wrong_and_right(self, aucs: Mapping[str, float], save_as: str) -> None:
        """The scores of a pitfall; the last is the right one."""
        table = pd.DataFrame({"way": ["wrong"] * (len(aucs) - 1) + ["right"], "how": list(aucs), "auc": aucs.values()})
        self.table(table, "", save_as)

    def recap(self) -> None:
        """This chapter's verdicts, for its take-aways."""
        items = "".join(
            f"<li>{markup.escape(CLAIMS[key].statement)}: {markup.badge(findings[0].verdict)}</li>"
            for key, findings in self._findings.items()
        )
        self._show(f'<div class="recap"><p>On these data:</p><ul>{items}</ul></div>')

    def _protect(self, table: pd.DataFrame) -> pd.DataFrame:
        is_open = self.parameters.data in (None, *BUILT_IN_SOURCES)
        return protect(table, self.parameters.min_patients, show_words=is_open)

    @staticmethod
    def _show(html: str) -> None:
        display({"text/html": html}, raw=True)


def _plain(value: Any) -> str:
    return ", ".join(map(str, value)) if isinstance(value, list) else str(value)
