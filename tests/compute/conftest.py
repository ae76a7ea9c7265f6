import pytest


@pytest.fixture
def stored(tmp_path, monkeypatch):
    """An empty cache, and a function that counts its entries."""
    monkeypatch.setenv("EHR_ENSEMBLES_CACHE", str(tmp_path / "cache"))
    return lambda: len(list((tmp_path / "cache").glob("results/*")))


@pytest.fixture
def notebook():
    """Runs cells in one namespace that has no file, and returns the namespace."""
    namespace = {"__name__": "__main__"}

    def run(cell):
        exec(cell, namespace)
        return namespace

    return run
