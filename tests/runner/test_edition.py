"""The published edition: its files, the README's figures, and its pages in a browser."""

import base64
import json
import re
import shutil
from urllib.parse import unquote, urlsplit
from urllib.request import url2pathname

import pytest
from tests.builds import files_under, notebook_outputs

from ehr_ensembles.report.claims import CLAIMS
from ehr_ensembles.report.front import Run
from ehr_ensembles.runner import edition as publishing
from ehr_ensembles.runner import record
from ehr_ensembles.runner.contents import EDITION, NOTEBOOKS, ROOT

HEADLINES = {
    "Forest on counts": ("strategy_comparison", "counts"),
    "RDR-ALL": ("strategy_comparison", "RDR-ALL"),
    "Tuned boosting": ("better_forests", "boosting"),
    "Our mixed forest": ("better_forests", "mixed forest"),
    "Forest, all codes": ("ecnn_features", "forest"),
    "ECNN, all codes": ("ecnn_features", "ECNN"),
    "ECNN's top ten": ("rf_baseline", "network, ECNN's ten"),
    "The forest's top ten": ("rf_baseline", "network, forest's ten"),
    "The forest's top ten, later years": ("better_panels", "forest permutation, 10 codes"),
    "Our ECNN selector's ten, later years": ("better_panels", "ECNN selector, 10 codes"),
}
INSPECT = """() => ({
  text: [...document.querySelectorAll("article p, article td, article li")].map(e => e.innerText).join("\\n"),
  links: [...document.querySelectorAll("a[href]")].map(a => a.href),
  ids: [...document.querySelectorAll("[id]")].map(e => e.id),
  badImages: [...document.querySelectorAll("article img")].filter(i => !i.naturalWidth || i.alt.length < 20).length,
  formulas: document.querySelectorAll("article .math").length,
  rendered: document.querySelectorAll("article .math mjx-container").length,
  faulty: document.querySelectorAll("mjx-merror").length,
  overflow: document.documentElement.scrollWidth - document.documentElement.clientWidth,
})"""


def test_it_is_the_whole_paper_profile_and_small():
    run = Run(EDITION)
    assert (run.record["parameters"]["profile"], run.record["parameters"]["data"]) == ("paper", None)
    assert set(run.findings) == set(CLAIMS)
    assert {path.stem for path in (EDITION / "notebooks").iterdir()} == set(NOTEBOOKS)
    assert sum(map(len, files_under(EDITION).values())) < 10_000_000


def test_the_readme_gives_the_editions_figures():
    readme, run = (ROOT / "README.md").read_text("utf-8"), Run(EDITION)
    rows = {
        name: figures for name, *figures in re.findall(r"^\|[^|]*\| (.+?) \| ([\d.]+%) \| ([\d.]+) \|$", readme, re.M)
    }
    assert rows == {
        name: [run.mean(*where, metric) for metric in ("accuracy", "auc")] for name, where in HEADLINES.items()
    }
    verdicts = [finding.verdict for finding in run.findings.values()]
    tally = "{} hold, {} are contradicted".format(*map(verdicts.count, ("holds", "contradicted")))
    assert tally in " ".join(readme.split())
    figure = next(
        o for o in notebook_outputs(EDITION / "notebooks" / "better_forests.ipynb") if "image/png" in o["data"]
    )
    assert (EDITION / "headline.png").read_bytes() == base64.b64decode(figure["data"]["image/png"])


def test_check_edition_notices_an_edited_notebook(tmp_path, monkeypatch):
    (tmp_path / "run.json").write_text(json.dumps({"code": record.code_fingerprint()}))
    monkeypatch.setattr(publishing, "EDITION", tmp_path)
    assert publishing.is_current()
    monkeypatch.setattr(record, "script", lambda name: ROOT / "notebooks" / "pitfalls.py")
    assert not publishing.is_current()


def test_every_page_in_a_browser(edition):
    browser_path = shutil.which("chromium") or pytest.skip("needs chromium on the path")
    from playwright.sync_api import sync_playwright

    html, faults, pages = edition / "html", [], {}
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=browser_path)
        page = browser.new_context(viewport={"width": 390, "height": 800}, offline=True).new_page()
        page.on(
            "request",
            lambda request: request.url.startswith(("file:", "data:")) or faults.append(request.url),
        )
        page.on("requestfailed", lambda request: faults.append(request.url))
        page.on("console", lambda message: message.type == "error" and faults.append(message.text))
        page.on("pageerror", lambda error: faults.append(str(error)))
        for path in sorted(html.rglob("*.html")):
            if "_static" not in path.parts:
                page.goto(path.as_uri())
                page.evaluate("() => window.MathJax?.startup?.promise")
                pages[path] = page.evaluate(INSPECT)
    assert faults == []
    assert sum(found["formulas"] for found in pages.values()) > 50
    for path, found in pages.items():
        assert (found["rendered"], found["faulty"], found["badImages"]) == (found["formulas"], 0, 0), path
        assert found["overflow"] <= 0, path
        assert not re.findall(r"\bnan\b|\bNaN\b|\{\{|\{\w+\}`|\]\(|^not run$", found["text"], re.M), path
        for link in map(urlsplit, found["links"]):
            if link.scheme == "file":
                target = html.joinpath(url2pathname(link.path))
                assert target.exists(), (path, link.path)
                assert not link.fragment or unquote(link.fragment) in pages[target]["ids"], (path, link)
