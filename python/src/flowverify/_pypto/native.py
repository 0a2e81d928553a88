"""The few functions of PyPTO's libraries that are needed here and have no Python binding."""

import ctypes


def stop_compiler_threads() -> None:
    """Call before forking. A child inherits no threads, and would wait for ever on those of an earlier compilation.

    PyPTO starts them again when it next needs them.
    """
    stop = ctypes.CDLL(None)._ZN3npu8tile_fwk11HostMachine13DestroyThreadEv
    stop.restype = None
    stop(_singleton("_ZN3npu8tile_fwk11HostMachine11GetInstanceEv"))


def memory_size(memory: int) -> int:
    """The limit that PyPTO's passes ask for, or 0 if its description of the chip has none.

    A `Platform` begins with its `Die`, so one address serves for both.
    """
    limit = ctypes.CDLL(None)._ZNK3npu8tile_fwk3Die14GetMemoryLimitENS0_10MemoryTypeE
    limit.restype = ctypes.c_size_t
    return int(limit(_singleton("_ZN3npu8tile_fwk8Platform8InstanceEv"), memory))


def print_options() -> list[int]:
    """The `edgeitems`, `precision`, `threshold` and `linewidth` that are in force."""
    options = _singleton("_ZN3npu8tile_fwk6config15GetPrintOptionsEv")
    return list(ctypes.cast(options, ctypes.POINTER(ctypes.c_int))[:4])


def _singleton(getter: str) -> ctypes.c_void_p:
    function = getattr(ctypes.CDLL(None), getter)
    function.restype = ctypes.c_void_p
    return ctypes.c_void_p(function())
