"""How much a selection changes from run to run."""

from collections.abc import Sequence

import numpy as np


def nogueira_index(panels: Sequence[np.ndarray], n_codes: int) -> float:
    """1 if every run selects the same codes, and 0 on average if they select at random."""
    frequency = np.bincount(np.concatenate(panels), minlength=n_codes) / len(panels)
    variance = frequency * (1 - frequency) * len(panels) / (len(panels) - 1)
    by_chance = frequency.mean() * (1 - frequency.mean())
    return float(1 - variance.mean() / (by_chance or np.nan))
