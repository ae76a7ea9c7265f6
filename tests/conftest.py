import os
from pathlib import Path

import pytest

from ehr_ensembles.data.simulator import simulate


@pytest.fixture(scope="session", autouse=True)
def private_cache(tmp_path_factory):
    """Tests never read or fill the user's own cache."""
    with pytest.MonkeyPatch.context() as patch:
        folder = tmp_path_factory.mktemp("home") / "cache"
        patch.setenv("EHR_ENSEMBLES_CACHE", str(folder))
        yield folder


@pytest.fixture(scope="session")
def open_data():
    folder = os.environ.get("EHR_ENSEMBLES_DATA")
    if not folder or not Path(folder).is_dir():
        pytest.skip("needs the open data: set EHR_ENSEMBLES_DATA to its folder")
    return Path(folder)


@pytest.fixture(scope="session")
def simulation():
    return simulate(1500, seed=11)
