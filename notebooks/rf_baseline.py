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
profile = "quick"  # or "smoke", or "paper"
data = None  # "simulated", "vaers", "nhamcs", "eicu" or a path; None: the profile's
params = None  # a YAML file of parameters; any of them can also be set in this cell
seed = 0
# Where these are None, the profile decides.
repeats = None
ecnn_epochs = None
baseline_trees = None
max_cohort_size = None

# %% tags=["remove-input"]
from ehr_ensembles import open_chapter

chapter = open_chapter("rf_baseline", globals())
parameters = chapter.parameters

# %% tags=["hide-input"]
import numpy as np
import pandas as pd
from sklearn.base import clone
from sklearn.ensemble import RandomForestClassifier

from ehr_ensembles import (
    ECNNClassifier,
    PlainNetwork,
    RotatingFolds,
    Table,
    claims,
    define_cohort,
    evaluate,
    figures,
    on_training_rows,
    oob_permutation_importance,
    published,
    tables,
    top_k,
)

records = chapter.load("prediction")

# %% [markdown]
# ## The forest's ranking
#
# The cohort and the runs are those of [the last chapter](ecnn_features.ipynb). Each tree has rows that it
# never saw. We shuffle one code among them, and record how much accuracy the tree loses.

# %%
everyone = define_cohort(records, parameters)
cohort = everyone.balanced()
seed = parameters.seed
runs = RotatingFolds(parameters.repeats, random_state=seed)
forest = RandomForestClassifier(parameters.baseline_trees, random_state=seed)
ecnn = ECNNClassifier(epochs_per_cycle=parameters.ecnn_epochs, random_state=seed)


def forest_importance(counts, y):
    fitted = clone(forest).fit(counts, y)
    return oob_permutation_importance(fitted, counts, y, seed)


by_forest = on_training_rows(forest_importance, cohort, runs)
networks = on_training_rows(ecnn, cohort, runs)
by_ecnn = [network.feature_importances_ for network in networks]
rng = np.random.default_rng(seed)
n_codes = len(cohort.codes)
panels = {
    "ECNN's ten": [top_k(importance, 10) for importance in by_ecnn],
    "forest's ten": [top_k(importance, 10) for importance in by_forest],
    "random ten": [rng.choice(n_codes, 10, replace=False) for _ in networks],
}

# %% tags=["hide-input"]
chapter.study(everyone, cohort)
chapter.table(
    tables.named_codes(cohort, panels["forest's ten"], by_forest),
    "The forest's top ten by mean importance, and the share of runs that chose "
    "each (the paper's Table 5).",
    "forest_ten",
)
# No code is named, and its share of the rows is coarse.
shares = (cohort.counts > 0).mean(axis=0)
dots = pd.DataFrame({"share": [float(f"{share:.2g}") for share in shares]})
dots["ECNN"] = np.mean(by_ecnn, axis=0)
dots["forest"] = np.mean(by_forest, axis=0)
chapter.figure(
    figures.importances_compared,
    Table(dots, scores=dots.columns),
    caption="Importance against frequency, one dot a code. Shuffling a code "
    "matters only in the rows that have it, so the forest's score grows with "
    "frequency. ECNN's need not.",
)

# %% [markdown]
# ## Three panels, two models
#
# Each panel goes to a plain network and to a forest, so that neither ranking is judged only by the kind of
# model that made it.

# %%
models = {
    "network": PlainNetwork(5 * parameters.ecnn_epochs, random_state=seed),
    "forest": forest,
}
results = []
for name, panel in panels.items():
    methods = {f"{kind}, {name}": model for kind, model in models.items()}
    results.append(evaluate(methods, cohort, runs, columns=panel))
scores = pd.concat(results)

# %% tags=["hide-input", "headline"]
chapter.save("scores", scores)
chapter.figure(
    figures.runs,
    scores,
    caption="Ten codes chosen in three ways, each given to two models. A dot is a "
    "run; a diamond is the mean, with its corrected 95% interval.",
)

# %% tags=["hide-input"]
chapter.table(
    tables.means(scores, paper=published.PREDICTION_MEANS),
    "Means beside the paper's (its Table 7).",
    "means",
)
with chapter.fold("ECNN's ten against the other panels, by every metric."):
    for kind in models:
        for rival in ("forest's ten", "random ten"):
            pair = [f"{kind}, ECNN's ten", f"{kind}, {rival}"]
            chapter.table(
                tables.compare_runs(scores, *pair),
                f"The {kind}, against the {rival}: mean ± sd (95% interval).",
            )

# %% [markdown]
# ## Verdicts
#
# We judge on the plain network, where the paper's margin was the larger.

# %% tags=["hide-input"]
favoured = "network, ECNN's ten"
lead = claims.leads_across_runs(scores, favoured, "network, forest's ten")
chapter.verdict("beats_forest_ten", lead)
lead = claims.leads_across_runs(scores, favoured, "network, random ten")
chapter.verdict("beats_random_ten", lead)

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
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline

from ehr_ensembles import CountScaler

regression = make_pipeline(CountScaler(), LogisticRegression(max_iter=1000))
linear = pd.concat(
    evaluate({name: regression}, cohort, runs, columns=panel)
    for name, panel in panels.items()
)
chapter.table(
    tables.run_summaries(linear),
    "Logistic regression: mean ± sd (95% interval) over runs.",
)
