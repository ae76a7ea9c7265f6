"""Sparse count matrices, with one column per row of `Records.codes`."""

import numpy as np
import pandas as pd
from scipy import sparse

from ehr_ensembles.data.records import Records


def code_numbers(records: Records) -> np.ndarray:
    """For each event, its row in `records.codes`."""
    types, codes = records.events["type"].array, records.events["code"].array
    number = np.zeros((len(types.categories), len(codes.categories)), np.int32)
    known = (
        types.categories.get_indexer(records.codes["type"]),
        codes.categories.get_indexer(records.codes["code"]),
    )
    number[known] = np.arange(len(records.codes))
    return number[types.codes, codes.codes]


def count_matrix(rows: np.ndarray, columns: np.ndarray, shape: tuple[int, int]) -> sparse.csr_array:
    """How often each pair of row and column occurs."""
    places = rows.astype(np.int32, copy=False), columns.astype(np.int32, copy=False)
    return sparse.csr_array((np.ones(len(rows), np.float32), places), shape=shape)


def patients_per_column(counts: sparse.csr_array, patients: np.ndarray) -> np.ndarray:
    """In how many different patients each column occurs. `patients` has one entry a row."""
    distinct, owner = np.unique(patients, return_inverse=True)
    by_patient = count_matrix(owner, np.arange(len(owner)), (len(distinct), len(owner))) @ counts
    return np.bincount(by_patient.indices, minlength=counts.shape[1])


def likely_leaks(counts: sparse.csr_array, y: np.ndarray, patients: np.ndarray, codes: pd.DataFrame) -> pd.DataFrame:
    """The codes whose presence alone almost determines the label, the worst first.

    That is a balanced accuracy of 90%, or presence in half of one class and at most 1% of the other.
    """
    shares = np.array([(counts[y == label] > 0).mean(axis=0) for label in (0, 1)])
    rarer, commoner = shares.min(axis=0), shares.max(axis=0)
    accuracy = (1 + commoner - rarer) / 2
    table = codes[["type", "code", "description"]].assign(
        n_patients=patients_per_column(counts, patients), accuracy_alone=accuracy.round(2)
    )
    flagged = table[(accuracy >= 0.9) | ((commoner >= 0.5) & (rarer <= 0.01))]
    return flagged.sort_values("accuracy_alone", ascending=False, kind="stable")
