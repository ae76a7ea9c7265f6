"""Moving a finished build into the user's folder, without touching any file that a build did not put there."""

import json
from collections.abc import Iterable
from pathlib import Path

from filelock import FileLock

from ehr_ensembles.compute.cache import cache_root, private_folder
from ehr_ensembles.compute.digests import digest, file_digest
from ehr_ensembles.errors import DataError

MANIFEST = ".manifest.json"
"""Each file that builds put in the folder, with its checksums: a file edited since is the user's."""


def check_destination(out: Path, names: Iterable[str]) -> None:
    """Refuse if writing the files `names` would overwrite one of the user's, or `out` would hold the cache."""
    if cache_root().is_relative_to(out.resolve()):
        raise DataError(
            f"The cache, {cache_root()}, holds patient-level data and must not lie in the output folder. "
            "Choose another --out, or set EHR_ENSEMBLES_CACHE."
        )
    ours = _built_files(out)
    for name in names:
        path = out / name
        in_the_way = [parent for parent in path.parents if parent.is_file()]
        if name not in ours and (path.exists() or path.is_symlink()):
            in_the_way.append(path)
        if in_the_way:
            raise DataError(
                f"{in_the_way[0]} was not written by a build, or has been edited since, so it will not be "
                "overwritten. Move it, or choose another --out."
            )


def publish(staged: Path, out: Path) -> None:
    """Make `out` hold the staged files in place of the last build's."""
    new = {path.relative_to(staged).as_posix(): file_digest(path) for path in staged.rglob("*") if path.is_file()}
    with FileLock(private_folder("locks") / digest(out.resolve())):
        check_destination(out, new)
        old = _built_files(out)
        out.mkdir(parents=True, exist_ok=True)
        # Both versions are listed first, so that the next build can take over from an interrupted copy.
        _write_manifest(out, {name: [old.get(name), new.get(name)] for name in old | new})
        for name in new:
            if old.get(name) != new[name]:
                (out / name).parent.mkdir(parents=True, exist_ok=True)
                _replace(out / name, (staged / name).read_bytes())
        for name in old.keys() - new.keys():
            (out / name).unlink()
            for folder in Path(name).parents[:-1]:
                if not any((out / folder).iterdir()):
                    (out / folder).rmdir()
        _write_manifest(out, {name: [checksum] for name, checksum in new.items()})


def _built_files(out: Path) -> dict[str, str]:
    if not (out / MANIFEST).is_file():
        return {}
    listed = json.loads((out / MANIFEST).read_text("utf-8"))
    present = {
        name: file_digest(out / name) for name in listed if ".." not in Path(name).parts and (out / name).is_file()
    }
    return {name: checksum for name, checksum in present.items() if checksum in listed[name]}


def _write_manifest(out: Path, checksums: dict[str, list[str | None]]) -> None:
    _replace(out / MANIFEST, json.dumps(checksums, indent=0, sort_keys=True).encode())


def _replace(path: Path, content: bytes) -> None:
    partial = path.with_name(f".{path.name}.partial")
    partial.write_bytes(content)
    partial.replace(path)
