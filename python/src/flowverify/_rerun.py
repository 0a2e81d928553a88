"""A copy of a recording with other data, so that one compilation serves many inputs."""

import dataclasses
import json
import shutil
from pathlib import Path

import numpy as np
import safetensors

from . import _manifest, _prepare
from ._error import Error
from ._gather import Tensors, Unwritten, Wishes, tensor_in
from ._manifest import Manifest
from ._recording import FORMAT, MANIFEST, VERSION
from ._tensors import Array, Declared, stored_type
from ._tolerance import Tolerance


def read_manifest(recording: Path) -> Manifest:
    try:
        manifest: Manifest = json.loads((recording / MANIFEST).read_bytes())
        if manifest["format"] != FORMAT or manifest["version"] > VERSION or manifest["ranks"] < 1:
            raise ValueError("it is of another format, or of a later version")
    except (OSError, ValueError, LookupError, TypeError) as error:
        raise Error(f"cannot read {recording / MANIFEST}: {error}") from error
    return manifest


def write(recording: Path, manifest: Manifest, wishes: Wishes, tolerance: Tolerance, folder: Path) -> None:
    """Fills an empty folder."""
    if "variants" in manifest or any("same_as" in argument for argument in manifest["arguments"]):
        raise Error(f"{recording} cannot be given other data, since its ranks differ or its arguments share memory")
    try:
        recorded = [_inputs_in(recording / file, manifest) for file in manifest["data"]]
        for part in ("stages", "sources"):
            if (recording / part).exists():
                shutil.copytree(recording / part, folder / part, symlinks=True)
    except (OSError, LookupError, TypeError, safetensors.SafetensorError) as error:
        raise Error(f"cannot read the recording {recording}: {error}") from error
    declared = [_declared(name, entry) for name, entry in recorded[0].items()]
    data = _prepare.data_for(manifest["kernel"], declared, dataclasses.replace(wishes, recorded=recorded), tolerance)
    _manifest.write_with_data(folder, manifest, data)


def _inputs_in(file: Path, manifest: Manifest) -> Tensors:
    stored = dict(safetensors.deserialize(file.read_bytes()))  # type: ignore[no-untyped-call]
    inputs: dict[str, Array | Unwritten] = {}
    for argument in manifest["arguments"]:
        entry = stored[f"input/{argument['name']}"]
        array = np.frombuffer(entry["data"], stored_type(entry["dtype"])).reshape(entry["shape"])
        inputs[argument["name"]] = Unwritten(array) if argument.get("unwritten") else array
    return inputs


def _declared(name: str, entry: Array | Unwritten) -> Declared:
    """Any axis may be dynamic: the program refuses a size that the graphs exclude."""
    array = tensor_in(entry)
    return Declared(name, frozenset(range(array.ndim)), None, array.dtype)
