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
profile = "quick"  # or "smoke", "reduced" or "paper"
data = None  # a built-in source, such as "meps", or a path; None: the profile's
params = None  # a YAML file of parameters; any of them can also be set in this cell
seed = 0

# %% tags=["remove-input"]
from ehr_ensembles import open_chapter

chapter = open_chapter("pitfalls", globals())
parameters = chapter.parameters

# %% tags=["hide-input"]
from dataclasses import replace

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.ensemble import RandomForestClassifier
from sklearn.feature_selection import SelectKBest, chi2
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GroupKFold, KFold, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from ehr_ensembles import (
    CountScaler,
    DiverseForestClassifier,
    SemanticSpaces,
    define_cohort,
    define_tasks,
    evaluate,
    load,
    train_spaces,
)


def compare(aucs, save_as):
    """Show the scores of a pitfall; the last is the right one."""
    ways = ["wrong"] * (len(aucs) - 1) + ["right"]
    table = pd.DataFrame({"way": ways, "how": list(aucs), "auc": aucs.values()})
    chapter.table(table, save_as=save_as, labels=["way", "how"], scores="auc")


# %% [markdown]
# The pitfalls share a simulated cohort, a logistic regression, and five folds that take no notice of patients.

# %%
records = load("simulated", simulated_patients=3000)
run = {"seed": parameters.seed, "jobs": parameters.jobs}
cohort = define_cohort(records, **run).balanced()
regression = make_pipeline(CountScaler(), LogisticRegression(max_iter=1000))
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
X = cohort.counts
shuffled = rng.permutation(cohort.y)
select = SelectKBest(chi2, k=50)

selected_first = select.fit_transform(X, shuffled)
wrong = cross_val_score(regression, selected_first, shuffled, **five_folds)

selects_itself = make_pipeline(select, regression)
right = cross_val_score(selects_itself, X, shuffled, **five_folds)

# %% tags=["hide-input"]
compare(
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
compare(
    {"Folds of episodes": wrong.mean(), "Folds of patients": right.mean()},
    "patients",
)

# %% [markdown]
# With only a hundred patients, the right score can fall well to either side of one half.
#
# **Cure:** split patients, not rows.
#
# ## 3. The target left in the embedding corpus
#
# If word2vec sees the target, it pulls the target's companions together, test episodes included. And once the
# target has a vector, it is one slip away from being summed into the features.


# %%
def in_corpus(task):
    """The task with no code kept out of its spaces."""
    return replace(task, removed=task.removed.iloc[:0])


def in_corpus_and_sums(task):
    """The same, and with the target as one more column."""
    counts = sparse.hstack([task.counts, task.y[:, None]], "csr", np.float32)
    codes = pd.concat([task.codes, task.removed.iloc[:1]])
    return in_corpus(replace(task, counts=counts, codes=codes))


clean = define_tasks(records, n_targets=4, **run)
versions = {
    "Target in the corpus and the sums": clean.map(in_corpus_and_sums),
    "Target in the corpus": clean.map(in_corpus),
    "Target removed from both": clean,
}
word2vec = SemanticSpaces([2, 6], 20, epochs=3, random_state=parameters.seed)
rdr_all = DiverseForestClassifier("rdr-all", 2, 50, random_state=parameters.seed)
aucs = {}
for name, tasks in versions.items():
    method = train_spaces(word2vec, tasks).then(rdr_all)
    aucs[name] = evaluate({name: method}, tasks, 5, metrics=["auc"])["value"].mean()

# %% tags=["hide-input"]
compare(aucs, "target")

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
rows = cohort.rows
donors = rows.iloc[rng.permutation(len(rows))].reset_index(drop=True)
dealt = donors["label"]
wait = (donors["outcome_time"] - donors["prediction_time"]).dt.days

events = records.events.query("type != 'word'")
events = events.astype({"patient_id": str, "type": str})
events = events.merge(rows[["patient_id", "prediction_time"]].reset_index())
events["day"] = (events["time"] - events["prediction_time"]).dt.days


def events_before(day):
    """Each patient's events by type, from a year before the prediction."""
    limit = day.fillna(np.inf).to_numpy()[events["index"]]
    kept = events[(events["day"] >= -365) & (events["day"] < limit)]
    by_type = pd.crosstab(kept["index"], kept["type"])
    return by_type.reindex(rows.index, fill_value=0)


until_outcome = events_before(wait)
until_prediction = events_before(pd.Series(0, rows.index))
model = make_pipeline(StandardScaler(), LogisticRegression())
wrong = cross_val_score(model, until_outcome, dealt, **five_folds)
right = cross_val_score(model, until_prediction, dealt, **five_folds)

# %% tags=["hide-input"]
compare(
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
    wrong = cross_val_score(regression, chosen, shuffled, **five_folds)
    chapter.say(f"{k} codes: AUC {wrong.mean():.3f}.")

# %% [markdown]
# **2.** In the fourth, look only at what happened after the prediction time. How well does the bare number of
# those events tell the classes apart?

# %% tags=["solution"]
from sklearn.metrics import roc_auc_score

afterwards = (until_outcome - until_prediction).sum(axis=1)
auc = roc_auc_score(dealt, -afterwards)
chapter.say(f"Fewer events predict admission with an AUC of {auc:.3f}.")
