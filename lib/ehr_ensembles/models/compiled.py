"""Compiling the few loops that numpy cannot do quickly."""

from collections.abc import Callable
from typing import Any

from numba import njit


def compiled(function: Callable[..., Any]) -> Callable[..., Any]:
    """`function` as machine code, which threads can run side by side and which is kept for the next process."""
    try:
        return njit(function, cache=True, nogil=True)
    except RuntimeError:  # numba has nowhere to keep it: the package and the home folder are both read-only
        return njit(function, nogil=True)
