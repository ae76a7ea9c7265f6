# %% [markdown]
# # ECNN's ten against the forest's ten
#
# A random forest ranks codes too. The paper reports that ECNN's top ten predict better than the forest's top
# ten, and far better than ten codes drawn at random.
#
# :::{admonition} Objectives
# - Rank codes by out-of-bag permutation importance.
# - Compare selections fairly, by giving each to the same models.
# - See why two sound rankings can have no code in common.
# :::

# %% tags=["parameters"]
profile = None  # "smoke", "quick" (the default) or "paper"
data = None  # "simulated", "vaers", "nhamcs", "eicu" or a path
params = None  # a YAML file of parameters; any of them can also be set in this cell
seed = None
repeats = None
baseline_trees = None
ecnn_epochs = None
max_cohort_size = None

# %% tags=["remove-input"]
from ehr_ensembles.report.chapter import open_chapter

chapter = open_chapter("rf_baseline", globals())
parameters = chapter.parameters

# %% tags=["hide-input"]
import pandas as pd

from ehr_ensembles import define_cohort
from ehr_ensembles.evaluation.claims import leads_across_runs
from ehr_ensembles.experiments.ecnn_features import ecnn, name_codes
from ehr_ensembles.experiments.protocol import Protocol
from ehr_ensembles.experiments.rankings import permute_codes, rank_codes
from ehr_ensembles.experiments.rf_baseline import (
    forest,
    importance_by_frequency,
    plain_network,
    random_panels,
)
from ehr_ensembles.models.baselines import logistic_regression
from ehr_ensembles.models.selection import top_k
from ehr_ensembles.report import published, tables
from ehr_ensembles.report.figures import prediction as figures

records = chapter.load("prediction", ["repeats", "ecnn_epochs", "baseline_trees"])

# %% [markdown]
# ## The forest's ranking
#
# The cohort and the runs are those of [the last chapter](ecnn_features.ipynb). Each tree has rows that it
# never saw. We shuffle one code among them, and record how much accuracy the tree loses.

# %%
everyone = define_cohort(records, parameters)
cohort = everyone.balanced()
protocol = Protocol(cohort)
permuted = protocol.on_training_rows(permute_codes, forest(parameters))
rankings = protocol.on_training_rows(rank_codes, ecnn(parameters))
panels = {
    "ECNN's ten": [ranking.top(10) for ranking in rankings],
    "forest's ten": [top_k(importance, 10) for importance in permuted],
    "random ten": random_panels(protocol),
}

# %% tags=["hide-input"]
chapter.study(everyone, cohort)
chapter.table(
    name_codes(cohort, panels["forest's ten"], permuted),
    "The forest's top ten by mean importance, and the share of runs that chose each (the paper's Table 5).",
    "forest_ten",
)
chapter.figure(
    figures.importances_compared,
    importance_by_frequency(
        cohort,
        {"ECNN": [ranking.importance for ranking in rankings], "forest": permuted},
    ),
    caption="Importance against frequency, one dot a code. Shuffling a code matters only in the rows that have "
    "it, so the forest's score grows with frequency. ECNN's need not.",
)

# %% [markdown]
# ## Three panels, two models
#
# Each panel goes to a plain network and to a forest, so that neither ranking is judged only by the kind of
# model that made it.

# %%
models = {"network": plain_network(parameters), "forest": forest(parameters)}
scores = pd.concat(
    protocol.evaluate(
        {f"{kind}, {name}": model for kind, model in models.items()}, panel
    )
    for name, panel in panels.items()
)

# %% tags=["hide-input", "headline"]
chapter.save("scores", scores)
chapter.figure(
    figures.runs,
    scores,
    caption="Ten codes chosen in three ways, each given to two models. A dot is a run; a diamond is the mean, "
    "with its corrected 95% interval.",
)

# %% tags=["hide-input"]
chapter.table(
    tables.means(scores, paper=published.PREDICTION_MEANS),
    "Means beside the paper's (its Table 7).",
    "means",
)
for kind in models:
    for rival in ("forest's ten", "random ten"):
        chapter.table(
            tables.compare_runs(scores, f"{kind}, ECNN's ten", f"{kind}, {rival}"),
            f"Every metric for the {kind}: ECNN's ten against the {rival}.",
            folded=True,
        )

# %% [markdown]
# ## Verdicts
#
# We judge on the plain network, where the paper's margin was the larger.

# %% tags=["hide-input"]
chapter.verdict(
    "beats_forest_ten",
    leads_across_runs(scores, "network, ECNN's ten", "network, forest's ten"),
)
chapter.verdict(
    "beats_random_ten",
    leads_across_runs(scores, "network, ECNN's ten", "network, random ten"),
)

# %% [markdown]
# ## Take-aways
#
# - "Important" has two meanings: a large effect when present, and a large share of the predictions explained.
#   A short panel needs the second.
# - Permutation importance scores codes one by one, so its top ten may repeat each other.
#   [Part III](better_panels.ipynb) chooses them as a set.
# - Most codes are rare, so ten random ones are a low bar.

# %% tags=["hide-input"]
chapter.recap()

# %% [markdown]
# ## Exercises
#
# **1.** On average, how many codes do the two top tens of one run share?

# %% tags=["solution"]
pairs = zip(panels["ECNN's ten"], panels["forest's ten"], strict=True)
shared = pd.Series([len(set(first) & set(second)) for first, second in pairs])
chapter.say(f"They share {shared.mean():.1f} of their ten codes.")

# %% [markdown]
# **2.** Does the comparison depend on the model? Repeat it with logistic regression.

# %% tags=["solution"]
linear = pd.concat(
    protocol.evaluate({name: logistic_regression()}, panel)
    for name, panel in panels.items()
)
chapter.table(
    tables.run_summaries(linear),
    "Logistic regression: mean ± sd (95% interval) over runs.",
)
