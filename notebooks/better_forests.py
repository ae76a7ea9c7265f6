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
profile = "quick"  # or "smoke", "reduced" or "paper"
data = None  # a built-in source, such as "meps", or a path; None: the profile's
params = None  # a YAML file of parameters; any of them can also be set in this cell
seed = 0
targets = None  # None: the source's own, or its most frequent diagnoses
# Where these are None, the profile decides.
windows = None
dimensions = None
embedding_epochs = None
trees = None
folds = None
max_task_size = None
tuning_trials = None
ablation_trees = None
ablation_folds = None

# %% tags=["remove-input"]
from ehr_ensembles import open_chapter

chapter = open_chapter("better_forests", globals())
parameters = chapter.parameters

# %% tags=["hide-input"]
import re

import pandas as pd
from lightgbm import LGBMClassifier
from scipy.sparse import csr_matrix
from sklearn.ensemble import RandomForestClassifier
from sklearn.feature_extraction.text import TfidfTransformer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import FunctionTransformer

from ehr_ensembles import (
    DiverseForestClassifier,
    MixedForestClassifier,
    SemanticSpaces,
    claims,
    define_tasks,
    evaluate,
    figures,
    metrics,
    tables,
    train_spaces,
)

records = chapter.load("detection")

# %% [markdown]
# ## Two tuned baselines
#
# Logistic regression on TF-IDF and gradient boosting each try the first few settings of a list, on three
# inner folds of each training fold. The first setting is the one that did best on our design terms.

# %%
seed = parameters.seed


def tuned(steps, names, settings):
    """A search among the settings of a pipeline."""
    grid = [
        {name: [value] for name, value in zip(names, setting, strict=True)}
        for setting in settings
    ]
    return GridSearchCV(Pipeline(steps), grid, scoring=metrics.auc_scorer)


def tfidf_regression(trials):
    model = LogisticRegression(solver="liblinear", max_iter=1000, random_state=seed)
    steps = [("tfidf", TfidfTransformer(sublinear_tf=True)), ("linear", model)]
    names = ["tfidf__norm", "linear__C", "linear__l1_ratio"]
    settings = [(None, 1, 1), ("l2", 100, 0), ("l2", 100, 1), (None, 0.3, 1)]
    return tuned(steps, names, settings[:trials])


def boosting(trials):
    quiet = {"n_jobs": 1, "verbose": -1, "force_col_wise": True}
    trees = LGBMClassifier(colsample_bytree=0.3, random_state=seed, **quiet)
    steps = [("matrix", FunctionTransformer(csr_matrix)), ("trees", trees)]
    names = [
        "trees__learning_rate",
        "trees__num_leaves",
        "trees__min_child_samples",
    ]
    # LightGBM's default of 20 rows a leaf would leave a small task without a split.
    settings = [(0.1, 4, 2), (0.1, 8, 3), (0.1, 8, 8), (0.05, 16, 5)]
    return tuned(steps, names, settings[:trials])


# %% [markdown]
# ## Five methods
#
# The tasks and folds are those of [part I](strategy_comparison.ipynb). The three forests are not tuned.


# %%
def spaces_for(tasks, windows):
    word2vec = SemanticSpaces(
        windows,
        parameters.dimensions,
        parameters.embedding_epochs,
        random_state=seed,
    )
    return train_spaces(word2vec, tasks)


def rdr_all(spaces, n_spaces, trees):
    forest = DiverseForestClassifier("rdr-all", n_spaces, trees, random_state=seed)
    return spaces.then(forest)


def mixed_forest(spaces, trees, **settings):
    """A function from a task to its forest, since each task has its own vectors."""
    return lambda task: MixedForestClassifier(
        spaces.vectors(task), n_estimators=trees, random_state=seed, **settings
    )


def contenders(spaces, trees, trials):
    return {
        "RDR-ALL": rdr_all(spaces, len(parameters.windows), trees),
        "counts": RandomForestClassifier(trees, random_state=seed),
        "TF-IDF regression": tfidf_regression(trials),
        "boosting": boosting(trials),
        "mixed forest": mixed_forest(spaces, trees),
    }


tasks = define_tasks(records, parameters)
spaces = spaces_for(tasks, parameters.windows)
methods = contenders(spaces, parameters.trees, parameters.tuning_trials)
scores = evaluate(methods, tasks, parameters.folds)

# %% tags=["hide-input", "headline"]
chapter.study(tasks)
chapter.say(spaces.summary)
chapter.save("scores", scores)
chapter.figure(
    figures.gains_over,
    scores,
    "RDR-ALL",
    caption="Detecting a diagnosis in a care episode: accuracy relative to "
    "RDR-ALL, the first paper's best method. A dot is a task; a diamond is the "
    "mean, with its 95% interval.",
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
chapter.figure(
    figures.critical_differences,
    scores,
    caption="A black bar joins methods that the adjusted tests do not tell apart.",
)
baselines = ["counts", "TF-IDF regression", "boosting"]
chapter.verdict("best_rank", claims.ranks_first(scores, "mixed forest"))
lead = claims.leads_across_tasks(scores, "mixed forest", ["RDR-ALL"])
chapter.verdict("above_rdr_all", claims.reaches(lead, 0.05, significant=True))
best = claims.strongest(scores, baselines)
lead = claims.leads_across_tasks(scores, "mixed forest", [best])
chapter.verdict("above_baselines", claims.reaches(lead, 0.02, significant=True))

# %% [markdown]
# ## Which part does the work?
#
# We start from RDR-ALL's plain sums and change one thing at a time. The numbers are the odds that a tree
# draws each view. From here on, forests are smaller and folds fewer.

# %%
few_trees = parameters.ablation_trees
few_folds = parameters.ablation_folds
n_windows = len(parameters.windows)
steps = {
    "sampled events": {"sampled": 1},
    "unit length": {"unit": 1},
    "unit length + counts": {"unit": 1, "counts": 1},
    "nearness alone": {"nearness": 1},
    "unit length + counts + nearness": {"unit": 1, "counts": 1, "nearness": 4},
}
variants = {"RDR-ALL": rdr_all(spaces, n_windows, few_trees)}
for name, odds in steps.items():
    variants[name] = mixed_forest(spaces, few_trees, views=odds, linear_share=0)
variants["mixed forest"] = mixed_forest(spaces, few_trees)
ablation = evaluate(variants, tasks, few_folds)

# %% tags=["hide-input"]
chapter.save("ablation", ablation)
chapter.figure(
    figures.gains_over,
    ablation,
    "RDR-ALL",
    caption="Each change against plain sums. The last row adds the linear voters.",
)
chapter.table(tables.means(ablation), "Means over tasks, with the mean rank.")

# %% [markdown]
# ## Windows, or just seeds?
#
# Two runs of word2vec differ even with the same window. If a pool of seeds does as well as a pool of windows,
# the variety of windows is not what helps. We take the window nearest to word2vec's usual five, and repeat it.

# %%
window = min(parameters.windows, key=lambda window: abs(window - 5))
pools = {
    "one space": [window],
    f"{n_windows} seeds": [window] * n_windows,
    f"{n_windows} windows": parameters.windows,
}
forests = {
    name: rdr_all(spaces_for(tasks, windows), len(windows), few_trees)
    for name, windows in pools.items()
}
by_pool = evaluate(forests, tasks, few_folds)

# %% tags=["hide-input"]
del forests  # their spaces are large
chapter.save("pools", by_pool)
chapter.table(
    tables.means(by_pool),
    f"RDR-ALL with three pools. The first two use window {window}.",
)
chapter.table(
    tables.rank_tests(by_pool),
    "Friedman's test, and each pair after adjustment.",
    folded=True,
)

# %% [markdown]
# ## Without the target's own words
#
# A note that names the diagnosis turns detection into a word search. We drop every word that begins like a
# word of the target's name. Abbreviations and paraphrases stay, and the spaces are not trained again.
# In both columns the two tuned baselines keep their first setting.


# %%
def stem(word):
    """The first six letters, with British and American spelling alike."""
    return re.sub("[ao]e", "e", word.lower())[:6]


def masked(task):
    """The task without the words that begin like one of its target's."""
    names = [task.name, *task.removed["code"], *task.removed["description"]]
    words = re.findall(r"[^\W\d_]{4,}", " ".join(names))  # four letters or more
    stems = {stem(word) for word in words}
    is_alike = task.codes["code"].map(stem).isin(stems)
    return task.without(task.codes["is_text"] & is_alike)


changed = sum(len(masked(task).codes) < len(task.codes) for task in tasks)
if changed:
    untuned = contenders(spaces, few_trees, trials=1)
    masking = {
        "as written": evaluate(untuned, tasks, few_folds),
        "masked": evaluate(untuned, tasks.map(masked), few_folds),
    }

# %% tags=["hide-input"]
if changed:
    both = pd.concat(masking, names=["notes"]).reset_index("notes")
    chapter.save("masking", both, labels=both.columns[:-1], scores="value")
    chapter.table(
        tables.side_by_side(masking),
        f"Means over tasks; {changed} of them had words to mask.",
    )
else:
    chapter.say(
        "No note in these records uses a word of its target's name, so there is "
        "nothing to mask."
    )

# %% [markdown]
# ## A second source
#
# A method designed on one kind of record may suit only that kind.

# %%
if second_source := parameters.second_source():
    their_records = chapter.load("detection", second_source)
    elsewhere = define_tasks(their_records, second_source)
    their_spaces = spaces_for(elsewhere, parameters.windows)
    methods = contenders(their_spaces, parameters.trees, parameters.tuning_trials)
    second = evaluate(methods, elsewhere, parameters.folds)

# %% tags=["hide-input"]
if second_source:
    chapter.save("second_source", second)
    chapter.table(
        tables.means(second),
        f"The same five methods on {len(elsewhere)} tasks of the second source.",
    )
    chapter.leaks(elsewhere, save_as="second_source_leaks")
    best = claims.strongest(second, baselines)
    lead = claims.leads_across_tasks(second, "mixed forest", [best])
    chapter.verdict("second_source", claims.reaches(lead, 0))
else:
    chapter.say("This run has no second source. Set second_data to name one.")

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
accuracy = metrics.by_task(scores, "accuracy")
size = pd.Series({task.name: len(task.y) for task in tasks})
is_large = size.rank(method="first") > len(size) / 2
half = is_large.map({False: "smaller half", True: "larger half"})
gain = (accuracy["mixed forest"] - accuracy["boosting"]).groupby(half).mean()
chapter.table(
    gain.rename_axis("tasks").reset_index(name="gain in accuracy"),
    "The mixed forest less boosting.",
    labels="tasks",
    scores="gain in accuracy",
)

# %% [markdown]
# **2.** Give the whole vote to the two linear voters. How much do the trees add?

# %% tags=["solution"]
voters = {"linear voters alone": mixed_forest(spaces, few_trees, linear_share=1)}
linear = evaluate(voters, tasks, few_folds)
both = pd.concat([ablation[ablation["method"] == "mixed forest"], linear])
chapter.table(tables.means(both), "Means over tasks, with the mean rank.")
