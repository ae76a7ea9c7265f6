# %% [markdown]
# # A better forest
#
# The first paper's only baseline was a forest on counts. We add two that a reader would reach for today, and
# then try to beat them all with the paper's own idea taken further: let each tree draw not only a window, but
# a *kind* of representation. We call the result the [mixed forest](../methods-beyond.md).
#
# We designed it on other VAERS terms than those reported here, and froze it before it met these tasks.
#
# :::{admonition} Objectives
# - Give baselines the same folds and a fair chance to be tuned.
# - Find out which part of a method does the work, by ablation.
# - Measure how much of a score comes from notes that name the answer.
# :::

# %% tags=["parameters"]
profile = None  # "smoke", "quick" (the default) or "paper"
data = None  # "simulated", "vaers", "nhamcs", "eicu" or a path
params = None  # a YAML file of parameters; any of them can also be set in this cell
seed = None
windows = None
dimensions = None
trees = None
folds = None
targets = None

# %% tags=["remove-input"]
from ehr_ensembles.report.chapter import open_chapter

chapter = open_chapter("better_forests", globals())
parameters = chapter.parameters

# %% tags=["hide-input"]
import pandas as pd

from ehr_ensembles import define_tasks
from ehr_ensembles.evaluation.claims import (
    leads_across_tasks,
    ranks_first,
    reaches,
    strongest,
)
from ehr_ensembles.evaluation.metrics import by_task
from ehr_ensembles.experiments.better_forests import (
    BASELINES,
    compare_pools,
    contenders,
    for_ablation,
    mask_target_words,
    mixed_forest,
)
from ehr_ensembles.experiments.cross_validation import cross_validate
from ehr_ensembles.experiments.spaces import train_spaces
from ehr_ensembles.experiments.strategy_comparison import strategy
from ehr_ensembles.report import tables
from ehr_ensembles.report.figures.detection import critical_differences, gains_over

settings = [
    "windows",
    "dimensions",
    "trees",
    "folds",
    "tuning_trials",
    "ablation_trees",
    "ablation_folds",
]
records = chapter.load("detection", settings)

# %% [markdown]
# ## Five methods
#
# The tasks and folds are those of [part I](strategy_comparison.ipynb). Logistic regression on TF-IDF and
# gradient boosting choose their settings inside each training fold. The three forests are not tuned.

# %%
study = define_tasks(records, parameters)
spaces = train_spaces(study)
scores = cross_validate(study, contenders(study, spaces))

# %% tags=["hide-input", "headline"]
scores = scores[scores["metric"].isin(["accuracy", "auc"])]
chapter.save("scores", scores)
chapter.figure(
    gains_over,
    scores,
    "RDR-ALL",
    caption="Detecting a diagnosis in a care episode: accuracy relative to RDR-ALL, the first paper's best "
    "method. A dot is a task; a diamond is the mean, with its 95% interval.",
)

# %% tags=["hide-input"]
chapter.table(
    tables.means(scores),
    "Means over tasks, with the mean rank in brackets.",
    "means",
)
chapter.table(
    tables.scores_with_ranks(scores, "accuracy"),
    "Accuracy and rank in every task.",
    folded=True,
)
chapter.study(study)
chapter.figure(
    critical_differences,
    scores,
    caption="A black bar joins methods that the adjusted tests do not tell apart.",
)
chapter.verdict("best_rank", ranks_first(scores, "mixed forest"))
chapter.verdict(
    "above_rdr_all",
    reaches(leads_across_tasks(scores, "mixed forest", ["RDR-ALL"]), 0.05, True),
)
lead = leads_across_tasks(scores, "mixed forest", [strongest(scores, BASELINES)])
chapter.verdict("above_baselines", reaches(lead, 0.02, True))

# %% [markdown]
# ## Which part does the work?
#
# We start from RDR-ALL's plain sums and change one thing at a time. The numbers are the odds that a tree
# draws each view. From here on, forests are smaller and folds fewer.

# %%
small = for_ablation(study)
steps = {
    "sampled events": {"sampled": 1},
    "unit length": {"unit": 1},
    "unit length + counts": {"unit": 1, "counts": 1},
    "nearness alone": {"nearness": 1},
    "unit length + counts + nearness": {"unit": 1, "counts": 1, "nearness": 4},
}
variants = {"RDR-ALL": strategy("RDR-ALL", small, spaces)}
for name, odds in steps.items():
    variants[name] = mixed_forest(small, spaces, views=odds, linear_share=0)
variants["mixed forest"] = mixed_forest(small, spaces)
ablation = cross_validate(small, variants)

# %% tags=["hide-input"]
chapter.save("ablation", ablation)
chapter.figure(
    gains_over,
    ablation,
    "RDR-ALL",
    caption="Each change against plain sums. The last row adds the linear voters.",
)
chapter.table(
    tables.means(ablation), "The ablation: means over tasks, with the mean rank."
)

# %% [markdown]
# ## Windows, or just seeds?
#
# Two runs of word2vec differ even with the same window. If a pool of seeds does as well as a pool of windows,
# the variety of windows is not what helps.

# %%
window, pools = compare_pools(small, spaces)

# %% tags=["hide-input"]
chapter.save("pools", pools)
chapter.table(
    tables.means(pools),
    f"RDR-ALL with three pools. The first two use window {window}.",
)
chapter.table(
    tables.rank_tests(pools),
    "Friedman's test, and each pair after adjustment.",
    folded=True,
)

# %% [markdown]
# ## Without the target's own words
#
# A note that names the diagnosis turns detection into a word search. We drop every word that begins like a
# word of the target's name. Abbreviations and paraphrases stay, and the spaces are not trained again.
# In both columns the two tuned baselines keep the setting that did best on our design terms.

# %%
masked, changed = mask_target_words(small)
if changed:
    masking = {
        "as written": cross_validate(small, contenders(small, spaces)),
        "masked": cross_validate(masked, contenders(masked, spaces)),
    }

# %% tags=["hide-input"]
if changed:
    chapter.save(
        "masking", pd.concat(masking, names=["notes"]).reset_index("notes")
    )
    chapter.table(
        tables.side_by_side(masking),
        f"Means over tasks; {changed} of them had words to mask.",
    )
else:
    chapter.say(
        "No note in these records uses a word of its target's name, so there is nothing to mask."
    )

# %% [markdown]
# ## A second source
#
# A method designed on one kind of record may suit only that kind.

# %% tags=["hide-input"]
if parameters.second_source():
    elsewhere = define_tasks(
        chapter.load("detection", source=parameters.second_source()),
        parameters.for_other_source(),
    )
    second = cross_validate(
        elsewhere, contenders(elsewhere, train_spaces(elsewhere))
    )
    chapter.save("second_source", second)
    chapter.table(
        tables.means(second),
        f"The same five methods on {len(elsewhere.tasks)} tasks of the second source.",
    )
    chapter.leaks(
        elsewhere.likely_leaks(), folded=True, save_as="second_source_leaks"
    )
    lead = leads_across_tasks(
        second, "mixed forest", [strongest(second, BASELINES)]
    )
    chapter.verdict("second_source", reaches(lead, 0))
else:
    chapter.say(
        "This run has no second source. The parameter second_data names one."
    )

# %% [markdown]
# ## Take-aways
#
# - A sum asks what an episode is about. Counts and nearness ask whether one telling event is in it. A forest
#   need not choose: its trees can ask different questions.
# - A baseline that was not tuned, or a score that rests on the answer being written down, flatters a method.

# %% tags=["hide-input"]
chapter.recap()

# %% [markdown]
# ## Exercises
#
# **1.** Does the mixed forest gain more over boosting in small tasks or in large ones?

# %% tags=["solution"]
accuracy = by_task(scores, "accuracy")
size = pd.Series({task.name: len(task.y) for task in study.tasks})
half = (size.rank(method="first") > len(size) / 2).map(
    {False: "smaller half", True: "larger half"}
)
gain = (accuracy["mixed forest"] - accuracy["boosting"]).groupby(half).mean()
chapter.table(
    gain.rename_axis("tasks").reset_index(name="gain in accuracy"),
    "The mixed forest less boosting.",
)

# %% [markdown]
# **2.** Give the whole vote to the two linear voters. How much do the trees add?

# %% tags=["solution"]
linear = cross_validate(
    small, {"linear voters alone": mixed_forest(small, spaces, linear_share=1)}
)
both = pd.concat([ablation[ablation["method"] == "mixed forest"], linear])
chapter.table(tables.means(both), "Means over tasks, with the mean rank.")
