# %% [markdown]
# # At the true prevalence
#
# Both papers score balanced samples. Where the outcome is rarer than one in two, that overstates how often an
# alarm is right. Here we judge ECNN and a ten-code model as a clinic would meet them: on everyone, in later
# years, and in subgroups.
#
# :::{admonition} Objectives
# - Correct probabilities for sampling, and check their calibration.
# - Read a precision-recall curve and a decision curve.
# - Write a model down so that it can be applied by hand.
# :::
#
# :::{warning}
# These models are illustrations. They have had no external validation and are **not for clinical use**.
# :::

# %% tags=["parameters"]
profile = None  # "smoke", "quick" (the default) or "paper"
data = None  # "simulated", "vaers", "nhamcs", "eicu" or a path
params = None  # a YAML file of parameters; any of them can also be set in this cell
seed = None
later_years_from = None
early_types = None
subgroups = None

# %% tags=["remove-input"]
from ehr_ensembles.report.chapter import open_chapter

chapter = open_chapter("clinical_use", globals())
parameters = chapter.parameters

# %% tags=["hide-input"]
import numpy as np
import pandas as pd
from scipy.special import expit

from ehr_ensembles import define_cohort
from ehr_ensembles.evaluation.clinical import undo_sampling
from ehr_ensembles.experiments import clinical_use
from ehr_ensembles.report import tables
from ehr_ensembles.report.figures import clinical as figures

records = chapter.load("prediction", ["ecnn_epochs", "tuning_trials"])

# %% [markdown]
# ## Predictions for everyone
#
# We train on balanced samples as before, but test on whole folds. Balancing adds one constant to every
# log-odds, which we take off again. The models are ECNN on all codes, and a logistic regression on the
# presence of ten codes from the [ECNN selector](better_panels.ipynb).
#
# Some patients leave before their outcome is known. Leaving them out would raise every risk, since an outcome
# can be seen early and its absence only at the end. So those who stay are weighted to stand for them too.

# %%
everyone = define_cohort(records, parameters)
cohort = everyone.rounded()
models = clinical_use.recipes(cohort)
predictions = clinical_use.cross_validated(cohort, models)
performance = clinical_use.performance(cohort, predictions)

# %% tags=["hide-input"]
prevalence = float(f"{np.average(everyone.y, weights=everyone.weights):.2g}")
chapter.save("scores", clinical_use.fold_scores(cohort, predictions))
chapter.study(everyone, cohort)
chapter.say(f"The prevalence of {cohort.outcome} is {100 * prevalence:g}%.")
if "ten early codes" in models:
    early = " and ".join(cohort.parameters.early_types)
    chapter.say(
        f"A third model, on ten early codes, uses only what is known early on: events of the types {early}."
    )
chapter.table(
    tables.with_intervals(performance),
    "Five-fold cross-validation, with 95% intervals from resampling patients. A calibration slope of 1, and "
    "as many outcomes observed as expected, are ideal; a lower Brier score is better.",
    "performance",
)
curves = clinical_use.curves(cohort, predictions)
for name, points in curves.items():
    chapter.save(name, points)
chapter.figure(
    figures.calibration,
    curves["calibration"],
    caption="Calibration by tenths of predicted risk, with 95% intervals. Tenths with few outcomes are merged.",
)
chapter.figure(
    figures.usefulness,
    curves["precision_recall"],
    curves["decision"],
    prevalence,
    caption="Left: the share of alarms that are right, against the share of outcomes caught. Right: a model is "
    "worth using at the thresholds where it lies above both simple policies. Points that rest on few patients "
    "are left out.",
)

# %% [markdown]
# ## Later years
#
# Cross-validation mixes the years. In use, a model only ever meets patients who come after its training data.

# %%
later = clinical_use.on_later_years(cohort, models)

# %% tags=["hide-input"]
if later:
    first_year, ahead = later
    chapter.table(
        tables.with_intervals(clinical_use.performance(cohort, ahead)),
        f"Trained before {first_year}, and tested from {first_year} on.",
        "later_years",
    )
else:
    chapter.say(
        "These records do not have enough patients in two separate spans of years."
    )
if held_out := clinical_use.on_held_out(cohort, models):
    chapter.table(
        tables.with_intervals(clinical_use.performance(cohort, held_out)),
        "Tested on the source's own held-out patients, and trained on the others.",
        "held_out",
    )

# %% [markdown]
# ## Subgroups
#
# A good overall score can hide a group for whom the model fails. Part of any model's AUC comes from telling
# groups apart, so it is usually lower within one.

# %%
groups = clinical_use.by_subgroup(cohort, predictions)

# %% tags=["hide-input"]
chapter.figure(
    figures.subgroups,
    groups,
    caption="With 95% intervals. Above 1 on the right, the model predicts too few outcomes in that group. "
    "Groups that are too small, or too nearly everyone, are left out.",
)
chapter.table(
    tables.by_subgroup(groups, ["auc", "observed_over_expected"]),
    "The same in numbers.",
    "subgroups",
    folded=True,
)

# %% [markdown]
# ## The models, by hand
#
# Begin with the starting points, and add the points of each code that the patient has. The last table turns
# the total into a risk. These sheets are fitted to the whole cohort; the scores above test the way they are
# made.

# %% tags=["hide-input"]
for name in list(models)[1:]:
    sheet = clinical_use.score_sheet(cohort, models[name])
    chapter.table(
        sheet,
        f"The model on {name}. Not for clinical use.",
        f"model_{name.replace(' ', '_')}",
    )
totals = range(-5, 4)
risks = pd.DataFrame(
    [["Risk", *(f"{expit(total):.0%}" for total in totals)]],
    columns=["total", *map(str, totals)],
)
chapter.table(risks, "From total points to risk.")

# %% [markdown]
# ## Take-aways
#
# - AUC does not depend on prevalence; precision and calibration do.
# - A decision curve asks the question that matters: at the risk where we would act, does the model beat
#   acting on everyone or on no one?
# - Codes that record a clinician's concern, such as an ordered test, predict well but tell that clinician
#   nothing new.
#
# ## Exercises
#
# **1.** What mean risk would the ten-code model report if we had not corrected for the sampling?

# %% tags=["solution"]
corrected = predictions["ten codes"]
uncorrected = undo_sampling(corrected, prevalence, 0.5)
chapter.say(
    f"It would report {uncorrected.mean():.0%}. Corrected, it reports {corrected.mean():.0%}."
)

# %% [markdown]
# **2.** A test catches 80% of outcomes and clears 80% of the others. How often is its alarm right in a
# balanced sample, and how often in this cohort?

# %% tags=["solution"]
for share in (0.5, prevalence):
    precision = 0.8 * share / (0.8 * share + 0.2 * (1 - share))
    chapter.say(
        f"At a prevalence of {100 * share:g}%, {precision:.0%} of alarms are right."
    )
