"""The API reference, which Sphinx makes from the docstrings."""

import re
import subprocess
import sys

import ehr_ensembles
from ehr_ensembles.runner.contents import ROOT


def test_it_has_every_public_name_and_nothing_of_this_machine(edition):
    page = (edition / "html" / "manual" / "api.html").read_text("utf-8")
    entries = set(re.findall(r'id="ehr_ensembles\.([\w.]+)"', page))
    assert entries >= {*ehr_ensembles.__all__, "ECNNClassifier.fit", "ECNNClassifier.predict_proba"}
    assert not [name for name in entries if name.endswith(("_request", "get_params"))]
    assert "<strong>feature_importances_</strong>" in page
    for private in (str(ROOT), sys.prefix, " at 0x"):
        assert private not in page


def test_the_public_names_load_without_torch():
    check = "import sys; from ehr_ensembles import *; assert 'torch' not in sys.modules"
    subprocess.run([sys.executable, "-c", check], check=True)
