"""How much a selection changes from run to run."""

from collections.abc import Sequence

import numpy as np


def nogueira_index(panels: Sequence[np.ndarray], n_codes: int) -> float:
    """The stability of a selection over runs.

    Parameters
    ----------
    panels : sequence of ndarray
        The columns that each of two or more runs selected.
    n_codes : int
        The number of columns that they chose from.

    Returns
    -------
    stability : float
        1 if every run selects the same codes, and 0 on average if they select at random. Missing if all select
        nothing, or everything.

    References
    ----------
    Nogueira, Sechidis and Brown (2018). On the stability of feature selection algorithms. Journal of Machine
    Learning Research 18 (174), 1-54.
    """
    n_runs = len(panels)
    times_selected = np.bincount(np.concatenate(panels), minlength=n_codes)
    frequency = times_selected / n_runs
    variance = frequency * (1 - frequency) * n_runs / (n_runs - 1)
    by_chance = frequency.mean() * (1 - frequency.mean())
    return float(1 - variance.mean() / (by_chance or np.nan))
