"""Text that spans chapters, written from a run's saved results: abstract, scorecard and TRIPOD+AI facts."""

import json
from pathlib import Path

import pandas as pd

from ehr_ensembles.evaluation.metrics import by_task
from ehr_ensembles.report import markup
from ehr_ensembles.report.claims import AIMS, HENRIKSSON, TSANG, Claim

NOT_RUN = "not run"


class Run:
    """The results of a build. Whatever chapter was not run is simply absent."""

    def __init__(self, folder: Path) -> None:
        self.results = folder / "results"
        self.record = json.loads((folder / "run.json").read_text("utf-8"))
        claims = [pd.read_csv(path) for path in sorted(self.results.glob("*/claims.csv"))]
        # A claim is judged on its first metric.
        self.findings = {row.claim: row for table in claims for row in table.drop_duplicates("claim").itertuples()}

    def table(self, chapter: str, name: str) -> pd.DataFrame | None:
        """A chapter's saved table, if there is one."""
        path = self.results / chapter / f"{name}.csv"
        text = dict.fromkeys(["task", "code", "description"], "str")
        return pd.read_csv(path, dtype=text, keep_default_na=False, na_values=[""]) if path.exists() else None

    def mean(self, chapter: str, method: str, metric: str) -> str:
        """A method's mean score over tasks, as text."""
        return markup.score(by_task(self.table(chapter, "scores"), metric)[method].mean(), metric)

    def source(self, chapters: list[str]) -> str:
        """The title of the source that the first of these chapters to run had."""
        tables = (self.table(chapter, "sources") for chapter in chapters)
        return next(table["title"].iloc[0] for table in tables if table is not None)

    def ran(self, chapter: str) -> bool:
        """Whether a chapter saved its scores."""
        return (self.results / chapter / "scores.csv").exists()


def front_matter(folder: Path) -> dict[str, str]:
    """Markdown for the book's pages to include, by name."""
    run = Run(folder)
    parts = {"Henriksson et al. (2016)": HENRIKSSON, "Tsang et al. (2020)": TSANG, "Our own aims": AIMS}
    return {
        "findings": "\n\n".join(_findings(run)) + "\n",
        "scorecard": "\n\n".join(_scorecard(run, title, claims) for title, claims in parts.items()) + "\n",
        "discussion-forests": " ".join(_about_forests(run)) + "\n",
        "discussion-ecnn": " ".join(_about_ecnn(run)) + "\n",
        "provenance": _provenance(run) + "\n",
        "tripod": "\n\n".join(_tripod_facts(run)) + "\n",
    }


def _tally(run: Run, claims: dict[str, Claim], noun: str) -> str:
    judged = [key for key in claims if key in run.findings]
    verdicts = pd.Series([run.findings[key].verdict for key in judged]).value_counts()
    counts = []
    for name in ("holds", "met", "contradicted", "missed", "inconclusive"):
        one = "holds" if name == "holds" else f"is {name}"
        several = "hold" if name == "holds" else f"are {name}"
        if name in verdicts:
            counts.append(f"{verdicts[name]} {several if verdicts[name] > 1 else one}")
    return f"Of {len(judged)} {noun}{'s' * (len(judged) > 1)} tested, {markup.listing(counts)}."


def _findings(run: Run) -> list[str]:
    paragraphs = []
    if HENRIKSSON.keys() & run.findings.keys():
        text = f"**Forests**, on {run.source([claim.chapter for claim in HENRIKSSON.values()])}. "
        if run.ran("strategy_comparison"):
            means = {
                name: run.mean("strategy_comparison", name, "accuracy")
                for name in ("RDR-ALL", "FDR", "RDR-FS", "counts")
            }
            text += (
                "The paper's favoured strategy, RDR-ALL, reaches {RDR-ALL} accuracy, its two rivals {FDR} and "
                "{RDR-FS}, and a forest on plain counts {counts}. "
            ).format_map(means)
        paragraphs.append(text + _tally(run, HENRIKSSON, "claim"))
    if TSANG.keys() & run.findings.keys():
        text = f"**ECNN**, on {run.source([claim.chapter for claim in TSANG.values()])}. "
        if run.ran("ecnn_features"):
            ecnn = run.mean("ecnn_features", "ECNN", "accuracy")
            forest = run.mean("ecnn_features", "forest", "accuracy")
            text += f"On all codes ECNN reaches {ecnn} accuracy, and a random forest {forest}. "
        if run.ran("rf_baseline"):
            ecnn = run.mean("rf_baseline", "network, ECNN's ten", "accuracy")
            forest = run.mean("rf_baseline", "network, forest's ten", "accuracy")
            text += f"ECNN's top ten codes give {ecnn}, and the forest's top ten {forest}. "
        paragraphs.append(text + _tally(run, TSANG, "claim"))
    if AIMS.keys() & run.findings.keys():
        text = "**Beyond the papers.** "
        if run.ran("better_forests"):
            mixed = run.mean("better_forests", "mixed forest", "accuracy")
            rival = run.findings["above_baselines"].rival
            best = run.mean("better_forests", rival, "accuracy")
            text += f"Our mixed forest reaches {mixed} accuracy, and the best baseline ({rival}) {best}. "
        if run.ran("better_panels"):
            ours = run.mean("better_panels", "ECNN selector, 10 codes", "auc")
            forest = run.mean("better_panels", "forest permutation, 10 codes", "auc")
            text += f"Ten codes from our ECNN selector give an AUC of {ours}, and the forest's ten {forest}. "
        paragraphs.append(text + _tally(run, AIMS, "aim"))
    return paragraphs or ["This build ran none of the chapters that test a claim."]


def _about_forests(run: Run) -> list[str]:
    sentences = []
    if found := run.findings.get("beats_counts"):
        lead = markup.difference(found.difference, found.low, found.high, found.metric)
        sentences.append(f"In this run, RDR-ALL's accuracy less that of counts is {lead}; in the paper it is +5.0.")
    if (masking := run.table("better_forests", "masking")) is not None:
        means = {notes: by_task(scores, "accuracy").mean() for notes, scores in masking.groupby("notes")}
        changes = [
            f"{name} from {means['as written'][name]:.1%} to {means['masked'][name]:.1%}"
            for name in ("counts", "RDR-ALL", "mixed forest")
        ]
        sentences.append(f"Masking the target's own words takes {markup.listing(changes)}.")
    if (second := run.table("better_forests", "second_source")) is not None:
        accuracy = by_task(second, "accuracy").mean()
        sentences.append(
            f"On the second source, RDR-ALL reaches {accuracy['RDR-ALL']:.1%} and counts {accuracy['counts']:.1%}."
        )
    return sentences


def _about_ecnn(run: Run) -> list[str]:
    sentences = []
    ecnn = run.table("ecnn_features", "ecnn_ten")
    forest = run.table("rf_baseline", "forest_ten")
    if ecnn is not None and forest is not None and len(ecnn) and len(forest):
        rare = ecnn["n_patients"].quantile(0.5, interpolation="higher")
        common = forest["n_patients"].quantile(0.5, interpolation="higher")
        sentences.append(
            f"In this run, the median code among ECNN's top ten is found in about {rare:,} patients of the cohort, "
            f"and among the forest's in about {common:,}."
        )
    if run.ran("ecnn_features"):
        top = run.mean("ecnn_features", "network, ECNN's ten", "accuracy")
        kept = run.mean("ecnn_features", "network, ECNN elimination", "accuracy")
        sentences.append(
            f"ECNN's top ten give an accuracy of {top}, and the ten that survive backward elimination {kept}."
        )
    return sentences


def _scorecard(run: Run, title: str, claims: dict[str, Claim]) -> str:
    rows = [
        f"| {title} | {'Aim' if claims is AIMS else 'Paper'} | Here (95% interval) | Verdict |",
        "| --- " * 4 + "|",
    ]
    for key, claim in claims.items():
        found = run.findings.get(key)
        ours = markup.difference(found.difference, found.low, found.high, found.metric) if found else "–"
        printed = claim.printed.replace(", ", "<br>")
        ours = ours.replace(" (", "<br>(")
        verdict = markup.badge(found.verdict) if found else NOT_RUN
        rows.append(f"| [{claim.statement}](chapters/{claim.chapter}.ipynb) | {printed} | {ours} | {verdict} |")
    return "```{table}\n:class: scorecard\n\n" + "\n".join(rows) + "\n```"


def _provenance(run: Run) -> str:
    tables = [pd.read_csv(path, keep_default_na=False) for path in sorted(run.results.glob("*/sources.csv"))]
    notices = [notice for table in tables for notice in table["notice"] if notice]
    parameters = run.record["parameters"]
    made = f"This book was made with the {parameters['profile']} profile and seed {parameters['seed']}."
    return markup.paragraph(" ".join([made, *dict.fromkeys(notices)]), "provenance")


def _tripod_facts(run: Run) -> list[str]:
    facts = {
        "Data (5a)": ("ecnn_features", "sources", ["title"]),
        "Outcome and timing (8a, 9b)": ("ecnn_features", "study", None),
        "Flow of participants (20a)": ("ecnn_features", "cohort_flow", None),
        "Participants and outcomes (20b, 21)": ("ecnn_features", "cohort", None),
        "The model in full (22)": ("clinical_use", "model_ten_codes", None),
        "Performance (23a)": ("clinical_use", "performance", None),
        "Performance in subgroups (23a)": ("clinical_use", "subgroups", None),
    }
    blocks = []
    for title, (chapter, name, columns) in facts.items():
        table = run.table(chapter, name)
        if table is None:
            blocks.append(f"**{title}.** For the author: this run did not produce it.")
        else:
            counts = list(table.filter(regex="^n_"))
            blocks.append(markup.html_table(markup.as_text(table[columns] if columns else table, (), counts), title))
    return blocks
