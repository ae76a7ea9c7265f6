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

chapter = open_chapter("tree_diversity", globals())
parameters = chapter.parameters

# %% tags=["hide-input"]
from ehr_ensembles import define_tasks
from ehr_ensembles.evaluation.claims import leads_across_tasks
from ehr_ensembles.evaluation.metrics import by_task
from ehr_ensembles.experiments.cross_validation import cross_validate
from ehr_ensembles.experiments.spaces import train_spaces
from ehr_ensembles.experiments.strategy_comparison import STRATEGIES, strategy
from ehr_ensembles.experiments.tree_diversity import with_diversity
from ehr_ensembles.report import published, tables
from ehr_ensembles.report.figures.detection import trees_and_forests

records = chapter.load("detection", ["windows", "dimensions", "trees", "folds"])

# %% [markdown]
# ## The experiment
#
# These are the forests of [the last chapter](strategy_comparison.ipynb). We now also score every tree alone
# on the test fold. *Diversity* is the paper's crude measure: the forest's accuracy less its average tree's.

# %%
study = define_tasks(records, parameters)
spaces = train_spaces(study)
methods = {name: strategy(name, study, spaces) for name in STRATEGIES}
scores = with_diversity(cross_validate(study, methods))

# %% tags=["hide-input"]
chapter.study(study)
chapter.save("scores", scores)
chapter.figure(
    trees_and_forests,
    scores,
    published.STRATEGY_MEANS,
    caption="From the average tree (open) to the forest (filled), as means over tasks. The gap Δ, in points, "
    "is the diversity (the paper's Figure 1).",
)
measures = ["tree_accuracy", "diversity_accuracy"]
chapter.table(
    tables.means(scores, measures, published.STRATEGY_MEANS),
    "Means over tasks, with the mean rank in brackets; 1 is highest (the paper's Table 4).",
    "means",
)
chapter.table(
    tables.rank_tests(scores, measures),
    "Friedman's test, and each pair after Bergmann-Hommel adjustment (the paper's Table 5).",
    "tests",
)

# %% [markdown]
# ## Verdicts
#
# A claim of "most" or "least" has to hold against both other strategies, so the closer one decides.

# %% tags=["hide-input"]
rivals = ["FDR", "RDR-FS"]
chapter.verdict(
    "accurate_trees",
    leads_across_tasks(scores, "RDR-ALL", rivals, ("tree_accuracy", "tree_auc")),
)
chapter.verdict(
    "least_diversity",
    leads_across_tasks(
        scores,
        "RDR-ALL",
        rivals,
        ("diversity_accuracy", "diversity_auc"),
        lower=True,
    ),
)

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

one_tree = by_task(scores, "tree_accuracy")["RDR-ALL"].mean()
jury = binom.sf(parameters.trees // 2, parameters.trees, one_tree)
forest = by_task(scores, "accuracy")["RDR-ALL"].mean()
chapter.say(
    f"Independent trees would be right {jury:.1%} of the time; the forest is right {forest:.1%} of the time. "
    "Real trees share their data, and so their mistakes."
)

# %% [markdown]
# **2.** Across tasks, which says more about a forest's accuracy: its average tree, or its diversity?

# %% tags=["solution"]
wide = scores[scores["method"] == "RDR-ALL"].pivot_table("value", "task", "metric")
correlation = wide[measures].corrwith(wide["accuracy"])
chapter.table(
    correlation.to_frame().T.map("{:.2f}".format),
    "Correlation with RDR-ALL's accuracy over tasks.",
)
