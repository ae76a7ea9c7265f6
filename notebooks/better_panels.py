# %% [markdown]
# # Better ten-code panels
#
# A ranking scores codes one at a time, but a panel has to work as a set. We put ECNN beside today's
# baselines, and compare its ranking with six other ways to choose codes. One of them is ours: the
# [ECNN selector](../methods-beyond.md), designed on the simulator and on NHAMCS 2016-2018 and then frozen.
#
# :::{admonition} Objectives
# - Test a method against strong baselines, a trivial one, and itself with parts removed.
# - Judge a selector on accuracy, stability, time, and recovery of a known truth.
# :::

# %% tags=["parameters"]
profile = "quick"  # or "smoke", "reduced" or "paper"
data = None  # a built-in source, such as "meps", or a path; None: the profile's
params = None  # a YAML file of parameters; any of them can also be set in this cell
seed = 0
# Where these are None, the profile decides.
repeats = None
ecnn_epochs = None
tuning_trials = None
baseline_trees = None
panel_sizes = None
max_cohort_size = None

# %% tags=["remove-input"]
from ehr_ensembles import open_chapter

chapter = open_chapter("better_panels", globals())
parameters = chapter.parameters

# %% tags=["hide-input"]
import time
from dataclasses import replace

import abess
import numpy as np
import pandas as pd
from lightgbm import LGBMClassifier
from scipy.sparse import coo_matrix, csr_matrix
from sklearn.base import clone
from sklearn.ensemble import RandomForestClassifier
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler
from sklearn.svm import l1_min_c

from ehr_ensembles import (
    CountScaler,
    ECNNClassifier,
    RotatingFolds,
    Table,
    backward_elimination,
    choose_panel,
    claims,
    define_cohort,
    evaluate,
    figures,
    holding_share,
    metrics,
    nogueira_index,
    on_training_rows,
    oob_permutation_importance,
    tables,
    top_k,
)

records = chapter.load("prediction")

# %% [markdown]
# ## All codes
#
# Every tuned method tries the same number of settings on the validation fold. "No snapshots" trains as long
# as ECNN, in one cycle. "Tuned rate" also varies the first layer's learning rate: it is our
# [second attempt](../methods-beyond.md#ecnn-on-all-codes), designed after we had seen the result of the first.

# %%
everyone = define_cohort(records, parameters).later_years()
cohort = everyone.balanced()
seed = parameters.seed
runs = RotatingFolds(parameters.repeats, random_state=seed)


def tuned(model, **values):
    """A search that tries the first of each list, then the second, and so on."""
    trials = range(parameters.tuning_trials)
    grid = [{name: [values[name][trial]] for name in values} for trial in trials]
    return GridSearchCV(model, grid, scoring=metrics.auc_scorer)


ecnn = ECNNClassifier(epochs_per_cycle=parameters.ecnn_epochs, random_state=seed)
all_epochs = 5 * parameters.ecnn_epochs
one_cycle = clone(ecnn).set_params(n_snapshots=1, epochs_per_cycle=all_epochs)
penalties = [0.0015, 0.03, 0.005, 0.0005]
lasso = LogisticRegression(
    l1_ratio=1, solver="liblinear", max_iter=1000, random_state=seed
)
quiet = {"n_jobs": 1, "verbose": -1, "force_col_wise": True}
trees = LGBMClassifier(colsample_bytree=0.3, random_state=seed, **quiet)
methods = {
    "ECNN": tuned(ecnn, penalty=penalties),
    "ECNN, tuned rate": tuned(
        ecnn,
        learning_rate=[0.001, 0.03, 0.002, 0.004],
        penalty=[0.0005, 0.03, 0.0015, 0.0005],
    ),
    "ECNN, no entropy": clone(ecnn).set_params(penalty=0),
    "ECNN, no snapshots": tuned(one_cycle, penalty=penalties),
    "L1 regression": tuned(
        make_pipeline(CountScaler(), lasso),
        logisticregression__C=[1, 0.3, 0.6, 2],
    ),
    "boosting": tuned(
        make_pipeline(FunctionTransformer(csr_matrix), trees),
        lgbmclassifier__n_estimators=[300, 200, 400, 400],
        lgbmclassifier__learning_rate=[0.03, 0.05, 0.05, 0.02],
        lgbmclassifier__num_leaves=[48, 4, 16, 64],
        lgbmclassifier__min_child_samples=[10, 20, 10, 5],
    ),
}
on_all = evaluate(methods, cohort, runs)

# %% [markdown]
# The paper lacks the simplest baseline of all: how many events, how old, and which sex.

# %%
rows = cohort.rows
basics = [np.log1p(rows["n_events"]), rows["age"], rows["sex"] == "female"]
basic_cohort = replace(cohort, counts=np.column_stack(basics))
imputer = SimpleImputer(keep_empty_features=True)
simple = make_pipeline(imputer, StandardScaler(), LogisticRegression())
on_basics = evaluate({"event count + age + sex": simple}, basic_cohort, runs)
on_all = pd.concat([on_all, on_basics])

# %% tags=["hide-input"]
if first_year := cohort.parameters.later_years_from:
    chapter.say(f"Only the years from {first_year} on are used.")
chapter.study(everyone, cohort)
chapter.figure(
    figures.runs,
    on_all,
    caption="A dot is a run; a diamond is the mean, with its corrected 95% "
    "interval.",
)
caption = "Mean ± sd (95% interval) over runs."
chapter.table(tables.run_summaries(on_all), caption, "all_codes")
lead = claims.leads_across_runs(on_all, "ECNN", "boosting", ["auc"])
chapter.verdict("matches_boosting", claims.reaches(lead, 0))
lead = claims.leads_across_runs(on_all, "ECNN, tuned rate", "boosting", ["auc"])
chapter.verdict("second_attempt", claims.reaches(lead, 0))

# %% [markdown]
# ## Seven selectors
#
# A selector takes a run's training rows, and gives a panel of each size. Three start from ECNN: its ranking as
# it is, backward elimination from it, and our selector, which also exchanges codes.


# %%
def tops(importance, sizes):
    """For each size, the columns of that many most important codes."""
    return {size: top_k(importance, size) for size in sizes}


def ecnn_ranking(counts, y, sizes):
    return tops(clone(ecnn).fit(counts, y).feature_importances_, sizes)


def ecnn_elimination(counts, y, sizes):
    network = clone(ecnn).fit(counts, y)
    shortlist = holding_share(network.feature_importances_, 0.95)
    order = backward_elimination(network.scaler_.transform(counts), y, shortlist)
    return {size: order[:size] for size in sizes}


def ecnn_selector(counts, y, sizes):
    network = clone(ecnn).fit(counts, y)
    return {size: choose_panel(network, counts, y, size) for size in sizes}


# %% [markdown]
# The four peers are the paper's forest, the lasso, a search for the best subset, and a plain correlation.

# %%
forest = RandomForestClassifier(parameters.baseline_trees, random_state=seed)


def spread(x):
    """Each sparse column's standard deviation."""
    return np.sqrt(np.maximum(x.power(2).mean(axis=0) - x.mean(axis=0) ** 2, 0))


def forest_permutation(counts, y, sizes):
    fitted = clone(forest).fit(counts, y)
    return tops(oob_permutation_importance(fitted, counts, y, seed), sizes)


def l1_path(counts, y, sizes):
    """Relax the penalty until enough codes are in, and keep the strongest."""
    x = CountScaler().fit_transform(counts)
    # liblinear penalises the intercept too, unless it is scaled up.
    model = clone(lasso).set_params(intercept_scaling=10, max_iter=100)
    panels = {}
    for C in l1_min_c(x, y, loss="log") * 1.15 ** np.arange(1, 70):
        strength = np.abs(model.set_params(C=C).fit(x, y).coef_[0]) * spread(x)
        filled = [size for size in sizes if size <= np.count_nonzero(strength)]
        panels = tops(strength, filled) | panels
        if len(panels) == len(sizes):
            break
    return tops(strength, sizes) | panels


def best_subset(counts, y, sizes):
    x = CountScaler().fit_transform(counts).astype(float)
    varying = np.flatnonzero(spread(x) > 1e-6)  # abess refuses a constant column
    panels = {}
    for size in sizes:
        model = abess.LogisticRegression(support_size=[min(size, len(varying))])
        model.fit(coo_matrix(x[:, varying]), y)
        panels[size] = varying[np.flatnonzero(model.coef_)]
    return panels


def univariate(counts, y, sizes):
    x = CountScaler().fit_transform(counts).astype(float)
    covariance = x.T @ (y - y.mean())
    return tops(np.abs(covariance) / np.maximum(spread(x), 1e-12), sizes)


selectors = {
    "ECNN selector": ecnn_selector,
    "ECNN elimination": ecnn_elimination,
    "ECNN ranking": ecnn_ranking,
    "forest permutation": forest_permutation,
    "L1 path": l1_path,
    "best subset": best_subset,
    "univariate filter": univariate,
}

# %% [markdown]
# ## Panels
#
# Every selector sees the same training folds, and every panel goes to the same logistic regression.


# %%
def select(selector, cohort, runs, sizes):
    """Each size's panel in every run, and the processor's time for one run."""

    def timed(counts, y):
        start = time.process_time()
        return selector(counts, y, sizes), time.process_time() - start

    results = on_training_rows(timed, cohort, runs)
    by_size = {size: [panels[size] for panels, _ in results] for size in sizes}
    return by_size, np.median([seconds for _, seconds in results])


# %% [markdown]
# Beside each panel's AUC we note the selector's *stability*: how far its runs agree on the codes.

# %%
sizes = sorted({10, *parameters.panel_sizes})
sizes = [size for size in sizes if size <= len(cohort.codes)]
regression = make_pipeline(CountScaler(), LogisticRegression(max_iter=1000))
tens = {}
results = []
summary = []
for name, selector in selectors.items():
    by_size, seconds = select(selector, cohort, runs, sizes)
    tens[name] = by_size[10]
    for size, panels in by_size.items():
        method = {f"{name}, {size} codes": regression}
        scores = evaluate(method, cohort, runs, columns=panels)
        results.append(scores)
        auc = scores.query("metric == 'auc'")["value"].mean()
        stability = nogueira_index(panels, len(cohort.codes))
        mean_codes = np.mean([len(panel) for panel in panels])
        summary.append((name, size, auc, stability, mean_codes, seconds))
on_panels = pd.concat(results)
columns = ["selector", "size", "auc", "stability", "mean_codes", "seconds"]
summary = pd.DataFrame(summary, columns=columns)

# %% tags=["hide-input"]
chapter.save("scores", pd.concat([on_all, on_panels]))
declared = {"labels": ["selector", "size"], "scores": summary.columns[2:]}
chapter.figure(
    figures.panel_sizes,
    Table(summary, **declared),
    caption="Means over runs. Stability is 1 if every run picks the same codes, "
    "and 0 if they pick at random.",
)
chapter.table(
    summary[summary["size"] == 10].drop(columns="size"),
    "Panels of ten. The time is the processor's, for one run's panels of all "
    "sizes.",
    **declared,
)
chapter.table(summary, "Panels of every size.", "panels", folded=True, **declared)
shares = pd.DataFrame()
for name, panels in tens.items():
    times_chosen = np.bincount(np.concatenate(panels), minlength=len(cohort.codes))
    shares[name] = times_chosen / len(panels)
ever_chosen = top_k(shares.sum(axis=1).to_numpy(), len(shares))
named = ["type", "code", "description"]
shown = {"code": "{code} {description}"}
shown |= {name: "{" + name + ":.0%}" for name in shares}
frequencies = Table(
    cohort.codes[[*named, "n_patients"]].join(shares).iloc[ever_chosen],
    codes=named,
    counts="n_patients",
    scores=shares.columns,
    shown=shown,
)
caption = "The share of runs in which each selector put a code among its ten."
chapter.table(frequencies, caption, "selection_frequencies", folded=True)
ours = "ECNN selector, 10 codes"
peers = [f"{name}, 10 codes" for name in selectors if name != "ECNN selector"]
forest_ten = "forest permutation, 10 codes"
lead = claims.leads_across_runs(on_panels, ours, forest_ten, ["auc"])
chapter.verdict("above_forest_ten", claims.reaches(lead, 0.015))
best = claims.strongest(on_panels, peers, "auc")
lead = claims.leads_across_runs(on_panels, ours, best, ["auc"])
chapter.verdict("loses_to_no_peer", claims.reaches(lead, 0))

# %% [markdown]
# ## Finding planted codes
#
# In real records nobody knows which codes matter. In the simulator ten do, by construction. With plenty of
# patients every sound selector may find them all, so we also try with few. This section always uses the
# simulator, and is evidence about the simulator only.

# %%
trials = [
    (parameters.simulated_patients, runs, sizes),
    (1000, RotatingFolds(1, random_state=seed), [10]),
]
found = {}
for n_patients, splitter, wanted in trials:
    simulated = define_cohort(
        "simulated",
        parameters.for_other_source(),
        simulated_patients=n_patients,
        min_patients=11,
    ).balanced()
    is_planted = simulated.codes["description"].str.startswith("planted").to_numpy()
    means = {}
    for name, selector in selectors.items():
        by_size, _ = select(selector, simulated, splitter, wanted)
        means[name] = np.mean([is_planted[panel].sum() for panel in by_size[10]])
    found[n_patients] = means

# %% tags=["hide-input"]
column = "mean_found_with_{}_simulated".format
recovery = pd.DataFrame(found).rename(columns=column).reset_index(names="selector")
shown = {"selector": "{selector}"}
shown |= {f"{n:,} patients": "{" + column(n) + "}" for n in found}
chapter.table(
    Table(recovery, labels="selector", scores=recovery.columns[1:], shown=shown),
    "How many of the ten planted codes are in a selector's ten, on average, with "
    "many simulated patients and with few.",
    "planted_recovery",
)

# %% [markdown]
# ## Take-aways
#
# - Selectors that look at codes together avoid spending two places on one fact.
# - A stable selector is not always a good one: a filter picks the same redundant codes every time.
# - If the number of events, age and sex come close to a model, the model may mostly be measuring use of care.

# %% tags=["hide-input"]
chapter.recap()

# %% [markdown]
# ## Exercises
#
# **1.** For each selector, what is the smallest panel that comes within 0.03 of ECNN's AUC on all codes?

# %% tags=["solution"]
full = on_all.query("method == 'ECNN' and metric == 'auc'")["value"].mean()
smallest = summary[summary["auc"] >= full - 0.03].groupby("selector")["size"].min()
answer = smallest.map(str).reindex(list(selectors), fill_value="none tried")
chapter.table(
    answer.reset_index(),
    f"The smallest panel with an AUC of {full - 0.03:.3f} or more.",
    labels=["selector", "size"],
)

# %% [markdown]
# **2.** Add a selector of your own, which ranks the codes by scikit-learn's χ² test. How do its ten compare?

# %% tags=["solution"]
from sklearn.feature_selection import chi2


def chi_squared(counts, y, sizes):
    statistic, _ = chi2(counts, y)
    return tops(np.nan_to_num(statistic), sizes)


by_size, _ = select(chi_squared, cohort, runs, [10])
mine = evaluate({"χ², 10 codes": regression}, cohort, runs, columns=by_size[10])
both = pd.concat([on_panels[on_panels["method"] == ours], mine])
chapter.table(tables.run_summaries(both), "Mean ± sd (95% interval) over runs.")
