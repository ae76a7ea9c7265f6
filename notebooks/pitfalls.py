# %% [markdown]
# # Four ways to fool yourself
#
# Each mistake below can raise a score without making a model any better, and none gives an error message. We
# make each on purpose, and print the wrong score beside the right one.
#
# This chapter always uses simulated records, whatever data made the rest of the book. Its results are evidence
# about the simulator only.
#
# :::{admonition} Objectives
# - Recognise four kinds of leakage, and know the cure for each.
# - Use a label without signal to test a pipeline.
# :::

# %% tags=["parameters"]
profile = None  # "smoke", "quick" (the default) or "paper"
data = None  # "simulated", "vaers", "nhamcs", "eicu" or a path
params = None  # a YAML file of parameters; any of them can also be set in this cell
seed = None

# %% tags=["hide-input"]
from ehr_ensembles.report.chapter import open_chapter

chapter = open_chapter("pitfalls", globals())
parameters = chapter.parameters

# %% tags=["hide-input"]
import numpy as np
from sklearn.ensemble import RandomForestClassifier
from sklearn.feature_selection import SelectKBest, chi2
from sklearn.model_selection import GroupKFold, KFold, cross_val_score
from sklearn.pipeline import make_pipeline

from ehr_ensembles.cohorts.detection import define_tasks
from ehr_ensembles.cohorts.prediction import define_cohort
from ehr_ensembles.evaluation.metrics import by_task
from ehr_ensembles.experiments import pitfalls
from ehr_ensembles.experiments.cross_validation import cross_validate
from ehr_ensembles.experiments.spaces import train_spaces
from ehr_ensembles.experiments.strategy_comparison import strategy
from ehr_ensembles.models.baselines import logistic_regression

records, small = pitfalls.small_simulation(parameters)
cohort = define_cohort(records, small).balanced()
rng = np.random.default_rng(parameters.seed)
five_folds = {
    "cv": KFold(5, shuffle=True, random_state=parameters.seed),
    "scoring": "roc_auc",
}

# %% [markdown]
# ## 1. Selecting features before splitting
#
# We shuffle the labels, so the true AUC is one half. Among hundreds of codes, some will match the shuffled
# labels by chance. If we pick those on all rows, the test rows have helped to build the model.

# %%
X, shuffled = cohort.counts, rng.permutation(cohort.y)
select = SelectKBest(chi2, k=50)
wrong = cross_val_score(
    logistic_regression(), select.fit_transform(X, shuffled), shuffled, **five_folds
)
right = cross_val_score(
    make_pipeline(select, logistic_regression()), X, shuffled, **five_folds
)

# %% tags=["hide-input"]
chapter.wrong_and_right(
    {"Selected on all rows": wrong.mean(), "Selected in each fold": right.mean()},
    "selection",
)

# %% [markdown]
# **Cure:** put selection inside the pipeline that is cross-validated.
#
# ## 2. One patient in two folds
#
# Now each patient gets a random label, shared by all their episodes. A forest cannot predict it, but it can
# recognise a patient whom it has seen before.

# %%
study = define_tasks(records, small)
rows = study.corpus.patients < 100
X, patient = study.corpus.counts[rows], study.corpus.patients[rows]
y = rng.permutation(100)[patient] % 2
forest = RandomForestClassifier(50, random_state=parameters.seed)
wrong = cross_val_score(forest, X, y, **five_folds)
right = cross_val_score(
    forest, X, y, groups=patient, cv=GroupKFold(5), scoring="roc_auc"
)

# %% tags=["hide-input"]
chapter.wrong_and_right(
    {"Folds of episodes": wrong.mean(), "Folds of patients": right.mean()},
    "patients",
)

# %% [markdown]
# **Cure:** split patients, not rows.
#
# ## 3. The target left in the embedding corpus
#
# If word2vec sees the target, it pulls the target's companions together, test episodes included. And once the
# target has a vector, it is one slip away from being summed into the features.

# %%
versions = {
    "Target in the corpus and the sums": pitfalls.target_in_features(study),
    "Target in the corpus": pitfalls.target_in_corpus(study),
    "Target removed from both": study,
}
aucs = {
    name: by_task(
        cross_validate(
            tasks, {name: strategy("RDR-ALL", tasks, train_spaces(tasks))}
        ),
        "auc",
    )[name].mean()
    for name, tasks in versions.items()
}

# %% tags=["hide-input"]
chapter.wrong_and_right(aucs, "target")

# %% [markdown]
# The leak through the corpus alone is indirect, and may be smaller than the noise between two runs. Its size
# cannot be known without running the clean version, which is reason enough to run only that.
#
# **Cure:** remove the target, and its twins in other vocabularies, before anything is learnt.
#
# ## 4. A history that ends at the outcome
#
# The second paper counts events up to the admission or, if there is none, to the end of the record. The
# length of a history then depends on the label. Nobody could compute such features at the time of a prediction.

# %%
until_outcome = pitfalls.counts_until_outcome(records, cohort)
wrong = cross_val_score(forest, until_outcome, cohort.y, **five_folds)
right = cross_val_score(
    forest,
    pitfalls.counts_until_prediction(records, cohort),
    cohort.y,
    **five_folds,
)

# %% tags=["hide-input"]
chapter.wrong_and_right(
    {"Up to the outcome": wrong.mean(), "Up to the prediction time": right.mean()},
    "window",
)

# %% [markdown]
# **Cure:** fix a prediction time that does not depend on the outcome, and end every history there.
#
# ## Take-aways
#
# - Ask of every step what it saw, and whether that would have been known at the time of the prediction.
# - Run the whole pipeline on shuffled labels. That exposes the first mistake. It cannot expose the fourth,
#   which is built into the features.
#
# ## Exercises
#
# **1.** In the first pitfall, how does the wrong score change with the number of codes selected?

# %% tags=["solution"]
for k in (5, 50, 200):
    chosen = SelectKBest(chi2, k=k).fit_transform(cohort.counts, shuffled)
    wrong = cross_val_score(logistic_regression(), chosen, shuffled, **five_folds)
    chapter.say(f"{k} codes: AUC {wrong.mean():.3f}.")

# %% [markdown]
# **2.** In the fourth, look only at what happened after the prediction time. How well does the bare number of
# those events tell the classes apart?

# %% tags=["solution"]
from sklearn.metrics import roc_auc_score

afterwards = (
    until_outcome - pitfalls.counts_until_prediction(records, cohort)
).sum(axis=1)
chapter.say(
    f"Fewer events predict admission with an AUC of {roc_auc_score(cohort.y, -afterwards):.3f}."
)
