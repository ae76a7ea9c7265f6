"""Which of a source's codes a code set names."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from ehr_ensembles.data import own
from ehr_ensembles.data.records import WORD
from ehr_ensembles.errors import DataError, did_you_mean
from ehr_ensembles.parameters import CodeSet, Parameters


def find(code_set: CodeSet, codes: pd.DataFrame, parameters: Parameters) -> tuple[np.ndarray, list[str]]:
    """A mask of the rows of `codes` in the set, and the entries that were typed in but match nothing."""
    listed = own.read_code_list(code_set.file, parameters.read_options()) if code_set.file else []
    entries = [(code.rstrip("."), code.endswith(".")) for code in [*code_set.codes, *listed]]
    entries += [(prefix, True) for prefix in code_set.prefixes]
    typed = [*code_set.codes, *[None] * len(listed), *code_set.prefixes]
    coded = (codes["type"] != WORD).to_numpy()
    spellings = (codes["code"], codes["bare_code"], codes["vocabulary"] + ":" + codes["bare_code"])
    found, unmatched = np.zeros(len(codes), bool), []
    for (entry, is_prefix), as_typed in zip(entries, typed, strict=True):
        if is_prefix:
            # Without a colon, the prefix "I" would match every code of the vocabulary "ICD10".
            hits = [names.str.startswith(entry) for names in (spellings if ":" in entry else spellings[1:2])]
        else:
            hits = [names == entry for names in spellings]
        matches = np.any(hits, axis=0) & coded & bool(entry)
        found |= matches
        if as_typed and not matches.any():
            unmatched.append(as_typed)
    return found, unmatched


def require(
    what: str, code_set: CodeSet, codes: pd.DataFrame, parameters: Parameters, *, every_entry: bool = True
) -> np.ndarray:
    """As `find`, but refuse a set that matches nothing and, with `every_entry`, any typed entry that doesn't."""
    found, unmatched = find(code_set, codes, parameters)
    if found.any() and not (every_entry and unmatched):
        return found
    if not unmatched:
        raise DataError(
            f"{what}: no code in {code_set.file} occurs in the records. `describe` shows how they are written."
        )
    known: Sequence[str] = codes.loc[codes["type"] != WORD, "code"].tolist()
    faults = " ".join(
        f"{entry!r} matches no code in the records.{did_you_mean(entry, known)}" for entry in unmatched[:5]
    )
    raise DataError(f"{what}: {faults} Correct it or leave it out; a code-list file may hold unused codes.")


def with_twins(found: np.ndarray, codes: pd.DataFrame) -> np.ndarray:
    """Add the codes that restate these in another type or vocabulary: same code or same description."""
    descriptions = codes["description"].str.casefold()
    same_code = codes["bare_code"].isin(codes.loc[found, "bare_code"])
    same_description = descriptions.isin(descriptions[found]) & (descriptions != "")
    return ((same_code | same_description) & (codes["type"] != WORD)).to_numpy()
