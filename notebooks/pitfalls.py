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

# %% tags=["remove-input"]
from ehr_ensembles.report.chapter import open_chapter

chapter = open_chapter("pitfalls", globals())
parameters = chapter.parameters

# %% tags=["hide-input"]
import numpy as np
from sklearn.ensemble import RandomForestClassifier
from sklearn.feature_selection import SelectKBest, chi2
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GroupKFold, KFold, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from ehr_ensembles import define_cohort, define_tasks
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
# We shuffle the labels, so the true AUC is one half. Among so many codes, some will match the shuffled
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
# Now a toy clinic: a hundred patients come five times each, mostly for their usual prescriptions. Each
# patient has a random label. A forest cannot predict it, but it can recognise someone it has seen before.

# %%
patient = np.repeat(np.arange(100), 5)
usual = rng.random((100, 200)) < 0.03
X = usual[patient] & (rng.random((500, 200)) < 0.7)
y = rng.permutation(100)[patient] % 2
forest = RandomForestClassifier(50, random_state=parameters.seed)
wrong = cross_val_score(forest, X, y, **five_folds)
by_patient = {"groups": patient, "cv": GroupKFold(5), "scoring": "roc_auc"}
right = cross_val_score(forest, X, y, **by_patient)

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
study = define_tasks(records, small)
versions = {
    "Target in the corpus and the sums": pitfalls.target_in_features(study),
    "Target in the corpus": pitfalls.target_in_corpus(study),
    "Target removed from both": study,
}
aucs = {}
for name, tasks in versions.items():
    method = strategy("RDR-ALL", tasks, train_spaces(tasks))
    aucs[name] = by_task(cross_validate(tasks, {name: method}), "auc")[name].mean()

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
#
# To see this bias alone, we deal the admissions out to the patients at random. The true AUC is again one half.
# The features are just the numbers of diagnoses, drugs and measurements.

# %%
dealt = pitfalls.deal_outcomes(cohort, rng)
until_outcome = pitfalls.events_until_outcome(records, dealt)
until_prediction = pitfalls.events_until_prediction(records, dealt)
model = make_pipeline(StandardScaler(), LogisticRegression())
wrong = cross_val_score(model, until_outcome, dealt.y, **five_folds)
right = cross_val_score(model, until_prediction, dealt.y, **five_folds)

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
# - Run the whole pipeline on outcomes dealt out to patients at random, *before* any feature is built. A score
#   above chance then exposes the first, second and fourth mistakes.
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

afterwards = (until_outcome - until_prediction).sum(axis=1)
chapter.say(
    f"Fewer events predict admission with an AUC of {roc_auc_score(dealt.y, -afterwards):.3f}."
)
