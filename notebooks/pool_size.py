# %% [markdown]
# # How many spaces are enough?
#
# Every further window costs another set of word2vec spaces. The paper reports that RDR-ALL improves as its
# pool of windows grows, with most of the gain in the step from one window to two.
#
# :::{admonition} Objectives
# - Evaluate every subset of a pool without growing a forest for each.
# - Read a trend in paired differences that box plots hide.
# :::

# %% tags=["parameters"]
profile = None  # "smoke", "quick" (the default) or "paper"
data = None  # "simulated", "vaers", "nhamcs", "eicu" or a path
params = None  # a YAML file of parameters; any of them can also be set in this cell
seed = None
windows = None
dimensions = None
trees = None
targets = None

# %% tags=["remove-input"]
from ehr_ensembles.report.chapter import open_chapter

chapter = open_chapter("pool_size", globals())
parameters = chapter.parameters

# %% tags=["hide-input"]
from ehr_ensembles import define_tasks
from ehr_ensembles.evaluation.claims import leads_across_tasks
from ehr_ensembles.evaluation.metrics import by_task
from ehr_ensembles.experiments.pool_size import sweep_pools
from ehr_ensembles.experiments.spaces import train_spaces
from ehr_ensembles.report import published, tables
from ehr_ensembles.report.figures.detection import pool_sizes

records = chapter.load("detection", ["windows", "dimensions", "trees"])

# %% [markdown]
# ## The experiment
#
# A tree of RDR-ALL sees one window, whatever else is in the pool. So we grow a full stock of trees for each
# window once, and assemble each subset's forest from their stored votes. Every forest has the same number of
# trees. Each task is split 70/30 twice.

# %%
study = define_tasks(records, parameters)
scores = sweep_pools(study, train_spaces(study), n_splits=2)

# %% tags=["hide-input"]
largest = len(parameters.windows)
chapter.study(study)
chapter.save("scores", scores)
chapter.say(
    f"The {largest} windows have {2**largest - 1:,} subsets. The largest pool is a single forest, whereas "
    "each smaller size is a mean over many, so the last point is the noisiest."
)
chapter.figure(
    pool_sizes,
    scores,
    caption="Above, the spread over tasks at each pool size (the paper's Figure 2). Below, the mean gain over "
    "a single window in the same task, with its 95% interval.",
)
chapter.table(
    tables.means(scores, paper=published.POOL_MEANS),
    "Means over tasks, with the mean rank in brackets, beside the paper's means (its Table 6).",
    "means",
)
chapter.table(
    tables.rank_tests(scores, pairs=False),
    "Does pool size matter at all? The paper's test.",
    "tests",
)

# %% [markdown]
# ## Verdict
#
# Friedman's test has no direction. We judge the claim on the largest pool against a single window, adjusted
# for all pairs of sizes.

# %% tags=["hide-input"]
chapter.verdict(
    "pool_helps", leads_across_tasks(scores, f"pool of {largest}", ["pool of 1"])
)

# %% [markdown]
# ## Take-aways
#
# - Tasks differ far more than pool sizes do, so only paired differences can show an effect.
# - A larger pool brings other windows, but also more runs of word2vec, whose noise averages out.
#   [Part III](better_forests.ipynb) separates the two.

# %% tags=["hide-input"]
chapter.recap()

# %% [markdown]
# ## Exercises
#
# **1.** How much AUC does the second window add, and how much do all the later ones?

# %% tags=["solution"]
mean_auc = by_task(scores, "auc").mean()
chapter.say(
    f"The second window adds {mean_auc.iloc[1] - mean_auc.iloc[0]:+.4f}, and all later ones together "
    f"{mean_auc.iloc[-1] - mean_auc.iloc[1]:+.4f}."
)

# %% [markdown]
# **2.** How many trees would one split of one task need if every subset grew its own forest?

# %% tags=["solution"]
naive, shared = (2**largest - 1) * parameters.trees, largest * parameters.trees
chapter.say(
    f"{naive:,} trees in place of {shared:,}: {naive / shared:.1f} times as many."
)
