"""Means with their intervals, and t-tests for runs that overlap."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import stats

PROTOCOL_OVERLAP = 1 / 3  # test rows per training row in the 3/1/1 protocol


class Estimate(NamedTuple):
    mean: float
    low: float
    high: float
    pvalue: float
    """Two-sided, against a mean of zero."""


def estimate(values: pd.Series, overlap: float = 0) -> Estimate:
    """The mean and its 95% t-interval.

    With `overlap`, the ratio of test to training rows, the variance is widened as Nadeau and Bengio propose
    for runs that share their data.
    """
    values = values.dropna()
    n, mean = len(values), float(values.mean())
    if n < 2:
        return Estimate(mean, np.nan, np.nan, np.nan)
    error = float(np.sqrt((1 / n + overlap) * values.var()))
    pvalue = 2 * stats.t.sf(abs(mean) / error, n - 1) if error else float(mean == 0)
    margin = stats.t.ppf(0.975, n - 1) * error
    return Estimate(mean, float(mean - margin), float(mean + margin), float(pvalue))


def paper_t_test(first: pd.Series, second: pd.Series) -> float:
    """The p-value of the plain two-sample t-test, which takes the runs for independent."""
    first, second = first.dropna(), second.dropna()
    if min(len(first), len(second)) < 2 or first.std() + second.std() == 0:
        return np.nan
    summaries = [value for runs in (first, second) for value in (runs.mean(), runs.std(), len(runs))]
    return float(stats.ttest_ind_from_stats(*summaries).pvalue)
