"""A copy of a recording with other data, so that one compilation serves many inputs."""

import json
import shutil
from pathlib import Path

import safetensors

from . import _manifest, _prepare
from ._error import Error
from ._gather import Wishes
from ._manifest import Manifest
from ._recording import FORMAT, MANIFEST, VERSION
from ._tensors import Declared, stored_type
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
        declared = _declared(recording, manifest)
        for part in ("stages", "sources"):
            if (recording / part).exists():
                shutil.copytree(recording / part, folder / part, symlinks=True)
    except (OSError, LookupError, TypeError, safetensors.SafetensorError) as error:
        raise Error(f"cannot read the recording {recording}: {error}") from error
    _manifest.write_with_data(folder, manifest, _prepare.data_for(manifest["kernel"], declared, wishes, tolerance))


def _declared(recording: Path, manifest: Manifest) -> list[Declared]:
    """As rank 0's recorded inputs are. Any axis may be dynamic: the program refuses a size that the graphs exclude."""
    declared = []
    with safetensors.safe_open(recording / manifest["data"][0], "numpy") as file:
        for argument in manifest["arguments"]:
            stored = file.get_slice(f"input/{argument['name']}")
            shape = tuple(stored.get_shape())
            declared.append(
                Declared(argument["name"], frozenset(range(len(shape))), shape, stored_type(stored.get_dtype()))
            )
    return declared
