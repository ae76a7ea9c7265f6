# %% [markdown]
# # Three strategies for one forest
#
# Henriksson and colleagues embed each care episode in ten semantic spaces, and ask how a forest should use
# them. They report that **RDR-ALL**, in which every tree sees all of one space, is more accurate than two
# strategies in which a tree sees a few columns, and that all three are well ahead of plain counts.
#
# :::{admonition} Objectives
# - Turn health records into balanced detection tasks that do not give the target away.
# - Compare several methods over many tasks by their ranks.
# - Judge three of the paper's claims.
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

chapter = open_chapter("strategy_comparison", globals())
parameters = chapter.parameters

# %% tags=["hide-input"]
from ehr_ensembles import define_tasks
from ehr_ensembles.evaluation.claims import leads_across_tasks
from ehr_ensembles.evaluation.metrics import by_task
from ehr_ensembles.experiments.cross_validation import (
    cross_validate,
    on_counts,
    on_spaces,
)
from ehr_ensembles.experiments.spaces import train_spaces
from ehr_ensembles.experiments.strategy_comparison import (
    STRATEGIES,
    count_forest,
)
from ehr_ensembles.models.forest import DiverseForestClassifier
from ehr_ensembles.report import published, tables
from ehr_ensembles.report.figures.detection import critical_differences, gains_over
from ehr_ensembles.report.study import corpus_size, task_sizes

records = chapter.load("detection", ["windows", "dimensions", "trees", "folds"])

# %% [markdown]
# ## The tasks
#
# Each target gives one task: tell the episodes with that diagnosis from as many episodes without it. The
# target's code is removed from the features, and from the corpus of the spaces that the task uses.

# %%
study = define_tasks(records, parameters)

# %% tags=["hide-input"]
sizes = task_sizes(study)
chosen = (
    "named in advance" if study.parameters.targets else "the most frequent codes"
)
chapter.table(
    corpus_size(records, study),
    "The spaces and the tasks use the episodes that have an event of every type.",
    "corpus",
)
chapter.say(
    f"Tasks: {len(study.tasks)}, of at most {parameters.max_task_size:,} episodes each. "
    f"Their targets are {chosen}."
)
chapter.table(
    sizes,
    "Each task's size, and its distinct codes and events of each type (the paper's Table 2).",
    "tasks",
    folded=True,
)

# %% [markdown]
# Removing a code does not remove every trace of it: a note may name the diagnosis. The paper's notes could
# too, so we leave such words in and flag them. [Part III](better_forests.ipynb) measures what is left
# without them.

# %% tags=["hide-input"]
chapter.study(study)

# %% [markdown]
# ## The experiment
#
# We train one space per event type and window, on all episodes and without labels. Every method then meets
# the same folds, which keep each patient on one side.

# %%
spaces = train_spaces(study)
forests = {
    name: DiverseForestClassifier(
        strategy=name.lower(),
        n_spaces=len(parameters.windows),
        n_estimators=parameters.trees,
        random_state=parameters.seed,
    )
    for name in STRATEGIES
}
methods = {name: on_spaces(forest, spaces) for name, forest in forests.items()}
scores = cross_validate(study, methods | {"counts": count_forest(study)})

# %% tags=["hide-input"]
scores = scores[scores["metric"].isin(["accuracy", "auc"])]
chapter.save("scores", scores)
chapter.table(
    tables.means(scores, paper=published.STRATEGY_MEANS),
    "Means over tasks, with the mean rank in brackets (1 is best), beside the paper's means.",
    "means",
)
chapter.table(
    tables.scores_with_ranks(scores, "accuracy"),
    "Accuracy and rank in every task (the paper's Table 3).",
    folded=True,
)
chapter.table(
    tables.scores_with_ranks(scores, "auc"),
    "AUC and rank in every task.",
    folded=True,
)

# %% tags=["hide-input", "headline"]
chapter.figure(
    gains_over,
    scores,
    "RDR-ALL",
    caption="Accuracy relative to RDR-ALL. A dot is a task; a diamond is the mean, with its 95% interval. "
    "The paper's claims would put every diamond to the left of zero.",
)

# %% [markdown]
# ## Tests
#
# As in the paper, we test the three strategies among themselves. The paper gives no test against counts; we
# add one, adjusted for all pairs of the four methods.

# %%
strategies = scores[scores["method"] != "counts"]
tests = tables.rank_tests(strategies)

# %% tags=["hide-input"]
chapter.table(
    tests,
    "Friedman's test, and each pair after Bergmann-Hommel adjustment.",
    "tests",
)
chapter.figure(
    critical_differences,
    scores,
    caption="Critical-difference diagrams of all four methods. A black bar joins methods that the adjusted "
    "tests do not tell apart.",
)

# %% [markdown]
# ## Verdicts

# %% tags=["hide-input"]
chapter.verdict("beats_fdr", leads_across_tasks(strategies, "RDR-ALL", ["FDR"]))
chapter.verdict(
    "beats_rdr_fs", leads_across_tasks(strategies, "RDR-ALL", ["RDR-FS"])
)
chapter.verdict("beats_counts", leads_across_tasks(scores, "RDR-ALL", ["counts"]))

# %% [markdown]
# ## Take-aways
#
# - A sum of vectors blurs single events, while counts keep them apart. Which is better depends on whether a
#   few events decide the label, so an embedding needs a count baseline beside it.
# - Ranks let a small task weigh as much as a large one, and stop one odd task from deciding the comparison.

# %% tags=["hide-input"]
chapter.recap()

# %% [markdown]
# ## Exercises
#
# **1.** In how many tasks is each method the most accurate? Count a tie for everyone in it.

# %% tags=["solution"]
accuracy = by_task(scores, "accuracy").round(10)
wins = accuracy.eq(accuracy.max(axis=1), axis=0).sum()
chapter.table(
    wins.rename_axis("method").reset_index(name="tasks won"), "Wins by accuracy."
)

# %% [markdown]
# **2.** Add a method of your own: naive Bayes on the counts. Where does it rank?

# %% tags=["solution"]
from sklearn.naive_bayes import MultinomialNB

bayes = cross_validate(study, {"naive Bayes": on_counts(MultinomialNB())})
chapter.table(tables.means(scores.merge(bayes, how="outer")), "With naive Bayes.")
