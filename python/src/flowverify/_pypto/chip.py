"""The chip that PyPTO compiles for."""

from typing import Any

from .._error import Error
from . import native
from .releases import Release

Chip = dict[str, Any]
"""The manifest's `chip`."""

_ARCHITECTURES = {"910": 2201, "2201": 2201, "950": 3510, "3510": 3510}
_MEMORIES = {"UB": 0, "L1": 1, "L0A": 2, "L0B": 3, "L0C": 4, "BT": 12}
"""Each memory's number in PyPTO's `MemoryType`."""


def architecture_of(name: str | int) -> int:
    """Takes the names that PyPTO's users know, such as `950`, `Ascend950` or `DAV_3510`."""
    architecture = _ARCHITECTURES.get(str(name).removeprefix("Ascend").removeprefix("DAV_"))
    if architecture is None:
        raise Error(f"{name!r} is no known chip; choose 910 (DAV_2201) or 950 (DAV_3510)")
    return architecture


def choose(release: Release, architecture: int) -> None:
    release.choose_chip(architecture)
    if (actual := release.pypto.platform.npuarch) != f"DAV_{architecture}":
        raise Error(
            f"cannot compile for DAV_{architecture}, since PyPTO has already chosen {actual} for this process. "
            "It does so when it first compiles a kernel itself, or is asked for platform.npuarch"
        )


def describe(release: Release) -> Chip | None:
    """Call it after compiling, since a kernel's own options can choose the chip. None if PyPTO names no chip."""
    number = release.pypto.platform.npuarch.removeprefix("DAV_")
    if not number.isdigit():
        return None
    sizes = {name: native.memory_size(memory) for name, memory in _MEMORIES.items()}
    return {"arch": int(number), "memories": {name: size for name, size in sizes.items() if size > 0}}
