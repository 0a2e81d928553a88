"""The files of a Triton recording: how to tell one, and which of the files in a folder are its own."""

import json
import os
import re
from pathlib import Path
from typing import Any

from .. import _data, _folder
from .._error import Error

MANIFEST = "triton.json"
FORMAT = "flowverify-triton"
VERSION = 1
_FOLDERS = ("kernels", "data", "sources")
_ROUND = re.compile(r".+-config\d+")


def is_host_function(kernel: object) -> bool:
    return callable(kernel) and type(kernel).__module__.partition(".")[0] not in ("pypto", "pypto_pro")


def round_name(function: str, number: int) -> str:
    return f"{function}-config{number}"


def _rounds(folder: Path) -> list[Path]:
    entries = folder.iterdir() if folder.is_dir() else ()
    found = (path for path in entries if _ROUND.fullmatch(path.name) and (path / MANIFEST).exists())
    return sorted(found, key=lambda path: (len(path.name), path.name))


def cases_in(path: Path) -> list[Path]:
    """A folder that holds the rounds of an autotuned function stands for them all. Any other path is itself."""
    return [path] if (path / MANIFEST).exists() else _rounds(path) or [path]


def replaceable(folder: Path) -> list[Path]:
    """The entries that a new recording takes the place of. Other entries beside a recording are left alone."""
    rounds = _rounds(folder)
    for each in rounds:
        if each.is_symlink():
            raise _folder.refusal(each, "a recording")
        if others := sorted(set(each.iterdir()).difference(_own_entries(each))):
            raise _folder.refusal(others[0], "part of the recording")
    if os.path.lexists(folder / MANIFEST):
        return rounds + _own_entries(folder)
    if not rounds and not _folder.is_unused(folder):
        raise Error(f"{folder} exists and is not a Triton recording; choose a new or empty folder")
    return rounds


def _own_entries(folder: Path) -> list[Path]:
    path = folder / MANIFEST
    listed = _listed_by(path) if _folder.is_plain_file(path) else None
    if listed is None:
        raise _folder.refusal(path, "the manifest of a recording")
    named = {folder / name for name in listed}
    data = set(_data.written(folder / _data.FOLDER))
    written = {path, *(each for each in named if each.parent.name != _data.FOLDER or each in data)}
    return _folder.only_written((folder / name for name in (MANIFEST, *_FOLDERS)), written, "part of the recording")


def _listed_by(path: Path) -> list[str] | None:
    """The files that a manifest names, or None if the file is something else."""
    try:
        manifest: Any = json.loads(path.read_bytes())
        names = [name for kernel in manifest["kernels"] for name in kernel["stages"]]
        names += [name for launch in manifest["launches"] for name in launch["data"]]
        names += [source["copy"] for source in manifest["sources"].values() if "copy" in source]
        return [str(name) for name in names] if manifest["format"] == FORMAT else None
    except (ValueError, LookupError, TypeError, AttributeError):
        return None
