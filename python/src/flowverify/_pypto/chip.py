"""The chip that PyPTO compiles for, as the manifest's `chip`."""

import ctypes
from typing import Any

Chip = dict[str, Any]

_MEMORIES = {"UB": 0, "L1": 1, "L0A": 2, "L0B": 3, "L0C": 4, "BT": 12}
"""Each memory's number in PyPTO's `MemoryType`."""


def describe_chip(pypto: Any) -> Chip | None:
    """Call it after compiling, since a kernel's own options can choose the chip. None if PyPTO names no chip."""
    number = pypto.platform.npuarch.removeprefix("DAV_")
    if not number.isdigit():
        return None
    sizes = {name: _size_of(memory) for name, memory in _MEMORIES.items()}
    return {"arch": int(number), "memories": {name: size for name, size in sizes.items() if size > 0}}


def _size_of(memory: int) -> int:
    """The limit that PyPTO's passes ask for, or 0 if its description of the chip has none.

    PyPTO has no Python binding for it. A `Platform` begins with its `Die`, so one address serves for both.
    """
    process = ctypes.CDLL(None)
    platform = process._ZN3npu8tile_fwk8Platform8InstanceEv
    platform.restype = ctypes.c_void_p
    limit = process._ZNK3npu8tile_fwk3Die14GetMemoryLimitENS0_10MemoryTypeE
    limit.restype = ctypes.c_size_t
    return int(limit(ctypes.c_void_p(platform()), memory))
