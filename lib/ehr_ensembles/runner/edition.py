"""The published edition: the executed notebooks and results of the paper profile, kept with the sources."""

import json
import shutil
from pathlib import Path
from tempfile import TemporaryDirectory

from ehr_ensembles.errors import DataError
from ehr_ensembles.runner.contents import EDITION, NOTEBOOKS
from ehr_ensembles.runner.copying import copy_writable
from ehr_ensembles.runner.publish import MANIFEST, check_destination, publish
from ehr_ensembles.runner.render import read_notebooks, render, write_headline
from ehr_ensembles.runner.staging import staging, writing_in
from ehr_ensembles.settings import resolve


def refresh(out: Path) -> None:
    """Run the paper profile, on open data and with no other setting, and keep its results."""
    from ehr_ensembles.runner.build import build  # here, so that `read` needs only the packages that render

    build(resolve(profile="paper"), list(NOTEBOOKS), out)
    with staging() as scratch:
        # Only what this build wrote: the folder may also hold files of the user's.
        for name in json.loads((out / MANIFEST).read_text("utf-8")):
            if not name.startswith("html/"):
                (scratch / name).parent.mkdir(parents=True, exist_ok=True)
                shutil.copyfile(out / name, scratch / name)
        write_headline(read_notebooks(scratch), scratch)  # for the README
        # The old edition goes only when the new one is whole on the same disk.
        with writing_in(EDITION.parent), TemporaryDirectory(dir=EDITION.parent) as beside:
            copy = shutil.copytree(scratch, Path(beside, "edition"), copy_function=shutil.copyfile)
            shutil.rmtree(EDITION, ignore_errors=True)
            copy.rename(EDITION)


def read(out: Path) -> None:
    """Render the edition without executing anything."""
    _require_edition()
    check_destination(out, ["html/index.html"])
    with staging() as scratch:
        copy_writable(EDITION, scratch / "out")
        render(EDITION, scratch, scratch / "out" / "html")
        publish(scratch / "out", out)


def is_current() -> bool:
    """Whether the notebooks and the library are the ones that made the edition."""
    from ehr_ensembles.runner.record import code_fingerprint  # here, as in `refresh`

    _require_edition()
    return json.loads((EDITION / "run.json").read_text("utf-8"))["code"] == code_fingerprint()


def _require_edition() -> None:
    if not (EDITION / "run.json").exists():
        raise DataError("This copy has no published edition: run `make edition`.")
