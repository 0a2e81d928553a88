"""The files of a recording: which of those in a folder are its own, and so may be replaced."""

import json
import os
import re
from pathlib import Path
from typing import Any

from . import _data, _folder
from ._error import Error

MANIFEST = "recording.json"
FORMAT = "flowverify-recording"
VERSION = 2
_FOLDERS = ("stages", "data", "sources")
_STAGE_FILE = re.compile(r"stages/\d+_[^/]+\.json")
_NAMED_SOURCE = re.compile(rb'"file":\s*("(?:[^"\\]|\\.)*")')


def replaceable(folder: Path) -> list[Path]:
    """The entries that a new recording takes the place of. Other entries beside a recording are left alone."""
    path = folder / MANIFEST
    if not os.path.lexists(path):
        if _folder.is_unused(folder):
            return []
        raise Error(f"{folder} exists and is not a recording; choose a new or empty folder")
    listed = _listed_by(path) if _folder.is_plain_file(path) else None
    if listed is None:
        raise _folder.refusal(path, "the manifest of a recording")
    stages = [folder / name for name in listed if _STAGE_FILE.fullmatch(name) and (folder / name).is_file()]
    data = {folder / name for name in listed}.intersection(_data.written(folder / "data"))
    written = {path, *stages, *data, *_sources(stages, folder / "sources")}
    return _folder.only_written((folder / name for name in (MANIFEST, *_FOLDERS)), written, "part of the recording")


def _listed_by(path: Path) -> list[str] | None:
    """The stage files and data files that a manifest names, or None if the file is something else."""
    try:
        manifest: Any = json.loads(path.read_bytes())
        stages = [stage for program in manifest.get("variants", [manifest]) for stage in program["stages"]]
        names = [stage["file"] for stage in stages if "file" in stage]
        names += [name for launch in [manifest["data"], *manifest.get("later_data", [])] for name in launch]
        return [str(name) for name in names] if manifest["format"] == FORMAT else None
    except (ValueError, LookupError, TypeError, AttributeError):
        return None


def _sources(stages: list[Path], folder: Path) -> set[Path]:
    """The manifest does not list the copies of source files. They are those that the stages' operations name."""
    present = set(folder.iterdir()) if folder.is_dir() else set()
    unnamed = {json.dumps(path.name).encode(): path for path in present}
    for stage in stages:
        if not unnamed:
            break  # Stages can be large, and the first usually names every file.
        for name in _NAMED_SOURCE.findall(stage.read_bytes()):
            unnamed.pop(name, None)
    return present.difference(unnamed.values())
