"""The exceptions that users meet."""

from collections.abc import Iterable
from difflib import get_close_matches


class DataError(ValueError):
    """Input was refused. The message names the file, the row or column, the cause and the remedy."""


class BuildError(RuntimeError):
    """A notebook or the rendering failed."""


def did_you_mean(word: str, known: Iterable[str]) -> str:
    """A sentence that offers the known names closest to `word`, or nothing if none is close."""
    spelling = {name.casefold(): name for name in known}
    close = get_close_matches(word.casefold(), spelling, n=3)
    return f" Did you mean {' or '.join(repr(spelling[name]) for name in close)}?" if close else ""
