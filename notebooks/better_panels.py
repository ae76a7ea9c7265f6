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
profile = None  # "smoke", "quick" (the default) or "paper"
data = None  # "simulated", "vaers", "nhamcs", "eicu" or a path
params = None  # a YAML file of parameters; any of them can also be set in this cell
seed = None
repeats = None
panel_sizes = None
max_cohort_size = None

# %% tags=["remove-input"]
from ehr_ensembles.report.chapter import open_chapter

chapter = open_chapter("better_panels", globals())
parameters = chapter.parameters

# %% tags=["hide-input"]
import pandas as pd

from ehr_ensembles import define_cohort
from ehr_ensembles.evaluation.claims import leads_across_runs, reaches, strongest
from ehr_ensembles.experiments import better_panels
from ehr_ensembles.experiments.ecnn_features import ecnn, tuned_ecnn
from ehr_ensembles.experiments.protocol import Protocol
from ehr_ensembles.models.baselines import boosting, l1_logistic_regression
from ehr_ensembles.report import tables
from ehr_ensembles.report.figures.clinical import panel_sizes as sizes_figure
from ehr_ensembles.report.figures.prediction import runs

records = chapter.load(
    "prediction", ["repeats", "ecnn_epochs", "tuning_trials", "panel_sizes"]
)

# %% [markdown]
# ## All codes
#
# Every tuned method tries the same number of settings on the validation fold. "No snapshots" trains as long
# as ECNN, in one cycle. "Tuned rate" also varies the first layer's learning rate: it is our
# [second attempt](../methods-beyond.md#ecnn-on-all-codes), designed after we had seen the result of the first.

# %%
everyone = define_cohort(records, parameters).later_years()
cohort = everyone.balanced()
protocol = Protocol(cohort)
one_cycle = {"n_snapshots": 1, "epochs_per_cycle": 5 * parameters.ecnn_epochs}
on_all = protocol.evaluate(
    {
        "ECNN": tuned_ecnn(parameters),
        "ECNN, tuned rate": better_panels.rate_tuned_ecnn(parameters),
        "ECNN, no entropy": ecnn(parameters, penalty=0),
        "ECNN, no snapshots": tuned_ecnn(parameters, **one_cycle),
        "L1 regression": l1_logistic_regression(parameters.seed),
        "boosting": boosting(parameters.seed),
    }
)
trivial = {"event count + age + sex": better_panels.demographic_model()}
features = better_panels.demographics(cohort)
on_all = pd.concat([on_all, protocol.evaluate(trivial, features=features)])

# %% tags=["hide-input"]
if first_year := cohort.parameters.later_years_from:
    chapter.say(f"Only the years from {first_year} on are used.")
chapter.study(everyone, cohort)
chapter.figure(
    runs,
    on_all,
    caption="A dot is a run; a diamond is the mean, with its corrected 95% interval.",
)
chapter.table(
    tables.run_summaries(on_all), "Mean ± sd (95% interval) over runs.", "all_codes"
)
lead = leads_across_runs(on_all, "ECNN", "boosting", ("auc",))
chapter.verdict("matches_boosting", reaches(lead, 0))
lead = leads_across_runs(on_all, "ECNN, tuned rate", "boosting", ("auc",))
chapter.verdict("second_attempt", reaches(lead, 0))

# %% [markdown]
# ## Panels
#
# Every selector sees the same training folds, and every panel goes to the same logistic regression.

# %%
selections = better_panels.select_panels(
    protocol, better_panels.selectors(parameters)
)
on_panels = better_panels.score_panels(protocol, selections)

# %% tags=["hide-input"]
chapter.save("scores", pd.concat([on_all, on_panels]))
summary = better_panels.describe_panels(cohort, selections, on_panels)
chapter.save("panels", summary)
chapter.figure(
    sizes_figure,
    summary,
    caption="Means over runs. Stability is 1 if every run picks the same codes, and 0 if they pick at random.",
)
chapter.table(
    summary[summary["size"] == 10].drop(columns="size"),
    "Panels of ten. The time is the processor's, for one run's panels of all sizes.",
)
chapter.table(summary, "Panels of every size.", folded=True)
chapter.table(
    better_panels.selection_frequencies(cohort, selections),
    "The share of runs in which each selector put a code among its ten.",
    "selection_frequencies",
    folded=True,
)
ours, *peers = (f"{name}, 10 codes" for name in selections)
lead = leads_across_runs(on_panels, ours, "forest permutation, 10 codes", ("auc",))
chapter.verdict("above_forest_ten", reaches(lead, 0.015))
lead = leads_across_runs(
    on_panels, ours, strongest(on_panels, peers, "auc"), ("auc",)
)
chapter.verdict("loses_to_no_peer", reaches(lead, 0))

# %% [markdown]
# ## Finding planted codes
#
# In real records nobody knows which codes matter. In the simulator ten do, by construction. This section
# always uses the simulator, and is evidence about the simulator only.

# %% tags=["hide-input"]
chapter.table(
    better_panels.planted_recovery(parameters),
    "How many of the ten planted codes are in a selector's ten, with many simulated patients and with few.",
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
smallest = (
    summary[summary["auc"] >= full - 0.03]
    .groupby("selector")["size"]
    .min()
    .map(str)
)
answer = (
    smallest.reindex(list(selections), fill_value="none tried")
    .rename_axis("selector")
    .reset_index()
)
chapter.table(
    answer, f"The smallest panel with an AUC of {full - 0.03:.3f} or more."
)

# %% [markdown]
# **2.** Put `ECNNSelector` in a scikit-learn pipeline, and evaluate it with five codes.

# %% tags=["solution"]
from sklearn.pipeline import make_pipeline

from ehr_ensembles import ECNNSelector
from ehr_ensembles.models.baselines import logistic_regression

selector = ECNNSelector(
    5, epochs_per_cycle=parameters.ecnn_epochs, random_state=parameters.seed
)
if all(len(panel) for panel in selections["ECNN selector"].panels[10]):
    piped = protocol.evaluate(
        {"pipeline": make_pipeline(selector, logistic_regression())}
    )
    chapter.table(
        tables.run_summaries(piped), "Mean ± sd (95% interval) over runs."
    )
else:
    chapter.say(
        "In some runs ECNN keeps no code on these data, so there is nothing to pass on."
    )
