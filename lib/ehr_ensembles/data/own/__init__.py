"""Readers of a user's own files: event tables, MEDS, OMOP, labels and code lists."""

from ehr_ensembles.data.own.code_lists import read_code_list
from ehr_ensembles.data.own.labels import read_labels
from ehr_ensembles.data.own.layout import input_files
from ehr_ensembles.data.own.source import read

__all__ = ["input_files", "read", "read_code_list", "read_labels"]
