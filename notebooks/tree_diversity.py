# %% [markdown]
# # Accurate trees or diverse trees?
#
# A forest needs trees that are right often, and wrong in different places. The paper explains RDR-ALL's lead
# by the first: its trees are the most accurate, although they are the least diverse.
#
# :::{admonition} Objectives
# - Split a forest's accuracy into that of its average tree and a gain from voting.
# - See how the number of columns that a tree sees moves both.
# :::

# %% tags=["parameters"]
profile = "quick"  # or "smoke", "reduced" or "paper"
data = None  # a built-in source, such as "meps", or a path; None: the profile's
params = None  # a YAML file of parameters; any of them can also be set in this cell
seed = 0
targets = None  # None: the source's own, or its most frequent diagnoses
mask_targets = False  # True: drop the words that give a target away
# Where these are None, the profile decides.
windows = None
dimensions = None
embedding_epochs = None
trees = None
folds = None
max_task_size = None

# %% tags=["remove-input"]
from ehr_ensembles import open_chapter

chapter = open_chapter("tree_diversity", globals())
parameters = chapter.parameters

# %% tags=["hide-input"]
import pandas as pd

from ehr_ensembles import (
    DiverseForestClassifier,
    PatientFolds,
    SemanticSpaces,
    claims,
    define_tasks,
    evaluate,
    figures,
    metrics,
    published,
    tables,
    train_spaces,
)

records = chapter.load("detection")

# %% [markdown]
# ## The experiment
#
# These are the forests of [the last chapter](strategy_comparison.ipynb), so they come from the cache. We now
# also score every tree alone on the test fold, and take the mean over the trees.

# %%
tasks = define_tasks(records, parameters)
word2vec = SemanticSpaces(
    windows=parameters.windows,
    dimensions=parameters.dimensions,
    epochs=parameters.embedding_epochs,
    random_state=parameters.seed,
)
spaces = train_spaces(word2vec, tasks)

methods = {}
for name in ("FDR", "RDR-FS", "RDR-ALL"):
    forest = DiverseForestClassifier(
        strategy=name.lower(),
        n_spaces=len(parameters.windows),
        n_estimators=parameters.trees,
        random_state=parameters.seed,
    )
    methods[name] = spaces.then(forest)

folds = PatientFolds(parameters.folds, random_state=parameters.seed)
measured = ["accuracy", "tree_accuracy", "auc", "tree_auc"]
scores = evaluate(methods, tasks, folds, metrics=measured)

# %% [markdown]
# *Diversity* is the paper's crude measure: what the forest scores above its average tree.

# %%
keys = ["task", "method", "fold"]
wide = scores.pivot_table("value", keys, "metric", sort=False)
diversity = pd.DataFrame(index=wide.index)
diversity["diversity_accuracy"] = wide["accuracy"] - wide["tree_accuracy"]
diversity["diversity_auc"] = wide["auc"] - wide["tree_auc"]
diversity = diversity.reset_index().melt(keys, var_name="metric").dropna()
scores = pd.concat([scores, diversity])

# %% tags=["hide-input"]
chapter.study(tasks)
chapter.say(spaces.summary)
chapter.save("scores", scores)
chapter.figure(
    figures.trees_and_forests,
    scores,
    caption="From the average tree (open) to the forest (filled), as means over "
    "tasks. The gap Δ, in points, is the diversity (the paper's Figure 1).",
)
measures = ["tree_accuracy", "diversity_accuracy"]
chapter.table(
    tables.means(scores, measures, published.STRATEGY_MEANS),
    "Means over tasks, with the mean rank in brackets; 1 is highest (the paper's "
    "Table 4).",
    "means",
)
chapter.table(
    tables.rank_tests(scores, measures),
    "Friedman's test, and each pair after Bergmann-Hommel adjustment (the paper's "
    "Table 5).",
    "tests",
)

# %% [markdown]
# ## Verdicts
#
# A claim of "most" or "least" has to hold against both other strategies, so the closer one decides.

# %% tags=["hide-input"]
rivals = ["FDR", "RDR-FS"]
of_trees = ["tree_accuracy", "tree_auc"]
lead = claims.leads_across_tasks(
    scores, "RDR-ALL", rivals, of_trees, test="friedman"
)
chapter.verdict("accurate_trees", lead)
gaps = ["diversity_accuracy", "diversity_auc"]
lead = claims.leads_across_tasks(
    scores, "RDR-ALL", rivals, gaps, lower=True, test="friedman"
)
chapter.verdict("least_diversity", lead)

# %% [markdown]
# ## Take-aways
#
# - A tree that sees more columns can find better splits, but finds the same ones as its neighbours.
# - This measure of diversity is a remainder. Among forests of equal accuracy, the one with the best trees
#   has the least diversity by definition, so the two claims are not independent evidence.

# %% tags=["hide-input"]
chapter.recap()

# %% [markdown]
# ## Exercises
#
# **1.** Suppose that the trees erred independently, each as accurate as RDR-ALL's average tree. How often
# would their majority be right? Compare that with the forest.

# %% tags=["solution"]
from scipy.stats import binom

one_tree = metrics.by_task(scores, "tree_accuracy")["RDR-ALL"].mean()
jury = binom.sf(parameters.trees // 2, parameters.trees, one_tree)
forest = metrics.by_task(scores, "accuracy")["RDR-ALL"].mean()
chapter.say(
    f"Independent trees would be right {jury:.1%} of the time; the forest is "
    f"right {forest:.1%} of the time. Real trees share their data, and so their "
    "mistakes."
)

# %% [markdown]
# **2.** Across tasks, which says more about a forest's accuracy: its average tree, or its diversity?

# %% tags=["solution"]
wide = scores[scores["method"] == "RDR-ALL"].pivot_table("value", "task", "metric")
correlation = wide[measures].corrwith(wide["accuracy"])
correlation.index = pd.Index(["average tree", "diversity"], name="metric")
chapter.table(
    correlation.reset_index(name="correlation"),
    "Correlation with RDR-ALL's accuracy over tasks.",
    labels="metric",
    scores="correlation",
)
