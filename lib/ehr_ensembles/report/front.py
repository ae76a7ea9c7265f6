"""Text that spans chapters, written from a run's saved results: abstract, scorecard and TRIPOD+AI facts."""

import json
from collections import defaultdict
from pathlib import Path

import pandas as pd

from ehr_ensembles.evaluation.metrics import by_task
from ehr_ensembles.report import markup, scorecard
from ehr_ensembles.report.claims import AIMS, CLAIMS, HENRIKSSON, TSANG, Claim
from ehr_ensembles.report.conclusions import UNDECIDED, by_claim, conclusion, read_claims, where

PARTS = {"Henriksson et al. (2016)": HENRIKSSON, "Tsang et al. (2020)": TSANG, "Our own aims": AIMS}
SWEEP = "results/sweep/claims.csv"


class Run:
    """The results of a build. Whatever chapter was not run is simply absent."""

    def __init__(self, folder: Path) -> None:
        self.results = folder / "results"
        self.record = json.loads((folder / "run.json").read_text("utf-8"))
        claims = [pd.read_csv(path) for path in sorted(self.results.glob("*/claims.csv")) if path != folder / SWEEP]
        self.swept = dict(by_claim(read_claims(folder / SWEEP))) if (folder / SWEEP).exists() else {}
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
    return {
        "findings": "\n\n".join(_findings(run)) + "\n",
        "scorecard": _scorecard(run) + "\n",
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
    if run.swept.keys() >= HENRIKSSON.keys():
        paragraphs.append(f"**Forests.** {_conclusions(run, HENRIKSSON)}")
    elif HENRIKSSON.keys() & run.findings.keys():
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
    if run.swept.keys() >= TSANG.keys():
        paragraphs.append(f"**ECNN.** {_conclusions(run, TSANG)}")
    elif TSANG.keys() & run.findings.keys():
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
        if found := run.findings.get("finds_uncoded"):
            ours, paper, rival = (
                run.mean("uncoded_events", f"{name}, as written", "average_precision")
                for name in ("mixed forest", "RDR-ALL", found.rival)
            )
            text += (
                f"Searching all episodes for a rare event, RDR-ALL has an average precision of {paper}, the best rival "
                f"({found.rival}) {rival}, and our mixed forest {ours}. "
            )
        if run.ran("better_forests"):
            mixed = run.mean("better_forests", "mixed forest", "accuracy")
            rival = run.findings["above_baselines"].rival
            best = run.mean("better_forests", rival, "accuracy")
            text += (
                f"On balanced tasks our mixed forest reaches {mixed} accuracy, and the best baseline ({rival}) {best}. "
            )
        if run.ran("better_panels"):
            ours = run.mean("better_panels", "ECNN selector, 10 codes", "auc")
            forest = run.mean("better_panels", "forest permutation, 10 codes", "auc")
            text += f"Ten codes from our ECNN selector give an AUC of {ours}, and the forest's ten {forest}. "
        paragraphs.append(text + _tally(run, AIMS, "aim"))
    return paragraphs or ["This build ran none of the chapters that test a claim."]


def _about_forests(run: Run) -> list[str]:
    sentences = _where(run, ["beats_counts"])
    changes = {
        "corpus": "Growing the corpus from a sixty-fourth to all of it",
        "labels": "Going from the fewest labels to all",
        "masking": "Taking away the target's words and the ten most telling events",
    }
    for name, change in changes.items():
        if (scores := run.table("when_embeddings_win", name)) is not None:
            means = [by_task(rows, "accuracy").mean() for _, rows in scores.groupby("level", sort=False)]
            first, last = (markup.points(mean["RDR-ALL"] - mean["counts"]) for mean in (means[0], means[-1]))
            sentences.append(f"{change} takes RDR-ALL's lead from {first} to {last} points.")
    if run.ran("when_embeddings_win"):
        sentences.append(f"Those experiments are on {run.source(['when_embeddings_win'])}.")
    return sentences


def _about_ecnn(run: Run) -> list[str]:
    sentences = _where(run, ["beats_forest_ten", "ten_suffice"])
    if (path := run.table("ecnn_features", "path")) is not None:
        sentences.append(
            f"On {run.source(['ecnn_features'])}, the AUC of ECNN's ten lies between {path['auc_of_ten'].min():.3f} "
            f"and {path['auc_of_ten'].max():.3f}, depending on the penalty."
        )
    ecnn = run.table("ecnn_features", "ecnn_ten")
    forest = run.table("rf_baseline", "forest_ten")
    if ecnn is not None and forest is not None and len(ecnn) and len(forest):
        sentences.append(
            f"The median code among ECNN's top ten is found in about {ecnn['n_patients'].median():,.0f} patients of "
            f"the cohort, and among the forest's in about {forest['n_patients'].median():,.0f}."
        )
    return sentences


def _where(run: Run, keys: list[str]) -> list[str]:
    """For each of these claims, in which conditions it holds or, without a sweep, its effect in this run."""
    sentences = []
    for key in keys:
        claim = f"“{CLAIMS[key].statement}”"
        if key in run.swept:
            sentences.append(f"{claim} {where(run.swept[key])}.")
        elif found := run.findings.get(key):
            lead = markup.difference(found.difference, found.low, found.high, found.metric)
            sentences.append(f"For {claim}, this run finds {lead}, and the paper {CLAIMS[key].printed}.")
    return sentences


def _conclusions(run: Run, claims: dict[str, Claim]) -> str:
    """The claims that have each conclusion."""
    grouped = defaultdict(list)
    for key, claim in claims.items():
        grouped[conclusion(run.swept[key])].append(claim.statement)
    in_order = sorted(grouped, key=lambda text: ("throughout" not in text, text == UNDECIDED))
    return " ".join(f"*{text[0].upper()}{text[1:]}:* {'; '.join(grouped[text])}." for text in in_order)


def _scorecard(run: Run) -> str:
    blocks = []
    for title, claims in PARTS.items():
        if run.swept.keys() >= claims.keys():
            blocks.append(scorecard.of_conditions(title, claims, run.swept))
        else:
            blocks.append(scorecard.of_one_run(title, claims, run.findings))
    if run.swept:
        how = (
            "The papers' claims were judged with three seeds in each condition. A cell gives their verdict and their "
            "median effect, in points of accuracy, with its 95% interval. The [protocol](protocol.md) has the rule for "
            "a conclusion. Our own aims rest on one seed."
        )
    else:
        how = (
            "Each row is a difference: in points of accuracy, unless it names another measure. A verdict belongs to "
            "*these data and this seed*. A [sweep](manual/running.md#sweeps) shows whether it survives others, and the "
            "[protocol](protocol.md#from-scores-to-a-verdict) says how it is reached."
        )
    return "\n\n".join([how, *blocks])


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
