"""How a declared table is laid out on a page."""

import pandas as pd
import pytest

from ehr_ensembles import Chapter, Table
from ehr_ensembles.settings import resolve


@pytest.fixture
def page(monkeypatch):
    outputs = []
    monkeypatch.setattr("ehr_ensembles.report.chapter.display", lambda data, raw: outputs.append(data["text/html"]))
    return outputs


@pytest.fixture
def chapter():
    return Chapter("test", resolve())


def test_a_template_takes_any_column_name_and_cannot_format_a_count_back(chapter, page):
    frame = pd.DataFrame({"lab.result: share": [0.25], "n_patients": [3]})
    shown = {"both": "{lab.result: share:.0%} of {n_patients:d}"}
    chapter.table(Table(frame, scores="lab.result: share", counts="n_patients", shown=shown))
    assert "25% of &lt;11" in page[0]


def test_a_template_with_an_unknown_column_is_refused(chapter):
    with pytest.raises(ValueError, match="acu"):
        chapter.table(Table(pd.DataFrame({"auc": [0.5]}), scores="auc", shown={"AUC": "{acu}"}))


def test_a_fold_holds_the_tables_of_its_block_and_no_later_one(chapter, page):
    table = Table(pd.DataFrame({"auc": [0.5]}), scores="auc")
    with chapter.fold("Both"):
        chapter.table(table)
        chapter.table(table)
    chapter.table(table)
    assert [(html.count("<details"), html.count("<table")) for html in page] == [(1, 2), (0, 1)]
