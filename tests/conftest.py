import os
from pathlib import Path

import pytest

from ehr_ensembles.data.simulator import simulate


@pytest.hookimpl(tryfirst=True)  # before pytest-xdist reads the marks
def pytest_collection_modifyitems(items):
    """Tests that share a costly fixture go to one process, so that it is made once. The others go to any."""
    for item in items:
        fixtures = getattr(item, "_fixtureinfo", None)
        definitions = fixtures.name2fixturedefs.values() if fixtures else []
        if "edition" in getattr(item, "fixturenames", []):
            item.add_marker(pytest.mark.xdist_group("edition"))
        elif any(overrides[-1].scope == "module" for overrides in definitions):
            item.add_marker(pytest.mark.xdist_group(item.path.stem))


@pytest.fixture(scope="session", autouse=True)
def private_cache(tmp_path_factory):
    """Tests never read or fill the user's own cache."""
    with pytest.MonkeyPatch.context() as patch:
        folder = tmp_path_factory.mktemp("home") / "cache"
        patch.setenv("EHR_ENSEMBLES_CACHE", str(folder))
        yield folder


@pytest.fixture
def empty_cache(tmp_path, monkeypatch):
    """A cache that no other test has filled."""
    monkeypatch.setenv("EHR_ENSEMBLES_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache"


@pytest.fixture(scope="session")
def open_data():
    folder = os.environ.get("EHR_ENSEMBLES_DATA")
    if not folder or not Path(folder).is_dir():
        pytest.skip("needs the open data: set EHR_ENSEMBLES_DATA to its folder")
    return Path(folder)


@pytest.fixture(scope="session")
def simulation():
    return simulate(1500, seed=11)
