# %% [markdown]
# # ECNN and its ten codes
#
# Tsang and colleagues predict hospital admission from tens of thousands of codes. They report that their
# network, ECNN, is more accurate than a random forest, and that the ten codes it ranks highest predict as
# well as all the codes together.
#
# :::{admonition} Objectives
# - Define a cohort whose features end before its outcome begins.
# - See how an entropy penalty turns a layer of weights into a ranking of codes.
# - Select features inside each run, and test differences between runs that overlap.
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

chapter = open_chapter("ecnn_features", globals())
parameters = chapter.parameters

# %% tags=["hide-input"]
import pandas as pd

from ehr_ensembles import define_cohort
from ehr_ensembles.evaluation.claims import as_good_as, leads_across_runs
from ehr_ensembles.experiments.ecnn_features import (
    describe_cuts,
    ecnn,
    inspect_network,
    name_codes,
    tuned_ecnn,
)
from ehr_ensembles.experiments.protocol import Protocol
from ehr_ensembles.experiments.rankings import rank_codes
from ehr_ensembles.experiments.rf_baseline import forest, plain_network
from ehr_ensembles.models.baselines import logistic_regression
from ehr_ensembles.report import published, study, tables
from ehr_ensembles.report.figures import prediction as figures

records = chapter.load(
    "prediction", ["repeats", "ecnn_epochs", "tuning_trials", "baseline_trees"]
)

# %% [markdown]
# ## The cohort
#
# The paper's cohort has about as many admitted patients as others, so we sample the larger class down. A
# code is a feature if enough patients have it for its name to be shown.

# %%
everyone = define_cohort(records, parameters)
cohort = everyone.balanced()

# %% tags=["hide-input"]
chapter.study(everyone, cohort, folded=False)
chapter.table(
    study.characteristics(cohort),
    "The cohort by sex and outcome (the paper's Table 2). Events are those before the prediction time.",
    "cohort",
)
by_year = study.events_by_year(records)
if len(by_year):
    chapter.save("events_by_year", by_year)
    chapter.figure(
        figures.years,
        by_year,
        caption="The whole source, by year (the paper's Figure 2).",
    )

# %% [markdown]
# ## All codes
#
# Each run trains on three folds, chooses ECNN's penalty on a fourth, and tests on the fifth.

# %%
protocol = Protocol(cohort)
on_all = protocol.evaluate(
    {
        "ECNN": tuned_ecnn(parameters),
        "forest": forest(parameters),
        "logistic regression": logistic_regression(),
    }
)

# %% tags=["hide-input"]
chapter.table(
    tables.compare_runs(on_all, "ECNN", "forest"),
    "Mean ± sd (95% interval) over runs, with the paper's plain t-test and the corrected one (its Table 3).",
    "ecnn_against_forest",
)
chapter.verdict("beats_forest", leads_across_runs(on_all, "ECNN", "forest"))

# %% [markdown]
# ## Inside the network
#
# For ranking we keep the penalty fixed. The figures show the first run.

# %%
network = inspect_network(protocol, ecnn(parameters))

# %% tags=["hide-input"]
chapter.figure(
    figures.schedule,
    network.schedule,
    caption="Each jump in the learning rate shakes the weights loose; a snapshot is kept just before it.",
)
chapter.figure(
    figures.weight_histogram,
    network.histogram,
    caption="The first layer in the last snapshot (the paper's Figure 4). The penalty pushes each weight to 0 or 1.",
)
chapter.figure(
    figures.snapshot_weights,
    network.weights,
    caption="The rows of the first layer that belong to the most important codes (the paper's Figure 5).",
)
chapter.figure(
    figures.snapshot_differences,
    network.differences,
    caption="How the same rows differ between each pair of snapshots (the paper's Figure 6).",
)
chapter.figure(
    figures.importance_histogram,
    network.importance,
    caption="Importance of all codes (the paper's Figure 3).",
)

# %% [markdown]
# ## Ten codes
#
# We rank the codes anew in every run, on its training folds alone. The paper's cut is the top ten. Its
# pipeline also names backward elimination, which we start from the codes that hold 95% of the importance.

# %%
rankings = protocol.on_training_rows(rank_codes, ecnn(parameters))
top_ten = [ranking.top(10) for ranking in rankings]
survivors = [ranking.eliminated[:10] for ranking in rankings]

# %% tags=["hide-input"]
chapter.table(
    describe_cuts(rankings),
    "Codes in each connection class and each cut, over the runs.",
    "cuts",
)
if short := sum(len(panel) < 10 for panel in top_ten):
    chapter.say(
        f"In {short} of the runs the signal was too weak to keep ten codes connected. Those runs select fewer; "
        "with none, they predict the prevalence."
    )
chapter.table(
    name_codes(cohort, top_ten, [ranking.importance for ranking in rankings]),
    "ECNN's top ten by mean importance, the share of runs that chose each, and the correlation r of its count "
    "with the outcome (the paper's Table 4).",
    "ecnn_ten",
)
chapter.table(
    name_codes(cohort, survivors),
    "The codes that most often survive elimination.",
    "eliminated_ten",
)

# %% [markdown]
# As the paper does, we fit a plain network and a logistic regression to each panel.

# %%
network_on_ten = {"network, ECNN's ten": plain_network(parameters)}
regression_on_ten = {"logistic regression, ECNN's ten": logistic_regression()}
on_ten = protocol.evaluate(network_on_ten | regression_on_ten, top_ten)
on_survivors = protocol.evaluate(
    {"network, ECNN elimination": plain_network(parameters)}, survivors
)

# %% tags=["hide-input"]
scores = pd.concat([on_all, on_ten, on_survivors])
chapter.save("scores", scores)
chapter.figure(
    figures.runs,
    scores,
    caption="All codes (the first three rows) and ten. A dot is a run; a diamond is the mean, with its "
    "corrected 95% interval.",
)
chapter.table(
    tables.means(scores, paper=published.PREDICTION_MEANS),
    "Means beside the paper's.",
    "means",
)
chapter.table(
    tables.compare_runs(
        scores, "logistic regression, ECNN's ten", "logistic regression"
    ),
    "Logistic regression on ECNN's ten and on all codes, by every metric (the paper's Table 6).",
    "regression_ten_against_all",
    folded=True,
)

# %% [markdown]
# ## Verdicts on the ten
#
# The paper's claims are judged on its own cut, the top ten.

# %% tags=["hide-input"]
chapter.verdict("ten_suffice", as_good_as(scores, "network, ECNN's ten", "ECNN"))
chapter.verdict(
    "helps_regression",
    leads_across_runs(
        scores, "logistic regression, ECNN's ten", "logistic regression"
    ),
)

# %% [markdown]
# ## Take-aways
#
# - ECNN's importance measures a code's effect *each time it occurs*. A rare, grave code scores high, yet says
#   nothing about the many patients without it.
# - A Wald statistic grows with both effect and frequency, so backward elimination can choose a very different
#   ten from the same ranking.
# - The plain t-test takes the runs for independent. The corrected one pairs them and allows for the rows that
#   they share, so its p-value can be larger or smaller.

# %% tags=["hide-input"]
chapter.recap()

# %% [markdown]
# ## Exercises
#
# **1.** What share of the cohort has at least one of the first run's top ten? And of its ten survivors?

# %% tags=["solution"]
for title, panel in {"top ten": top_ten[0], "ten survivors": survivors[0]}.items():
    reached = (cohort.counts[:, panel].sum(axis=1) > 0).mean()
    chapter.say(
        f"The {title} reach about {round(20 * reached) / 20:.0%} of the cohort."
    )

# %% [markdown]
# **2.** Rank the first run's codes without the penalty. How many stay connected?

# %% tags=["solution"]
train = protocol.runs[0].train
free = ecnn(parameters, penalty=0).fit(cohort.counts[train], cohort.y[train])
without = (free.connections_ != "disconnected").sum()
with_penalty = (rankings[0].connections != "disconnected").sum()
chapter.say(
    f"{without:,} codes stay connected without the penalty, and {with_penalty:,} with it."
)
