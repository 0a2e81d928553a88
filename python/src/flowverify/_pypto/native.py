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


def argument_slot(tensor_number: int) -> int | None:
    """The slot that PyPTO 0.2.0 gives the runtime for a kernel's argument. None if that tensor is no argument.

    Python cannot reach a `Tensor`'s address. These functions read nothing of one but its number, so an array that
    holds the number in every place serves for it.
    """
    library = ctypes.CDLL(None)
    manager_of = library._ZN3npu8tile_fwk7Program20GetTensorSlotManagerEv
    manager_of.restype = _SharedPointer
    manager = ctypes.c_void_p(manager_of(_singleton("_ZN3npu8tile_fwk7Program11GetInstanceEv")).target)
    tensor = (ctypes.c_int32 * 64)(*[tensor_number] * 64)
    if library._ZN3npu8tile_fwk17TensorSlotManager13GetInputIndexERKNS0_6TensorE(manager, tensor) < 0:
        return None
    return int(library._ZN3npu8tile_fwk17TensorSlotManager12GetSlotIndexERKNS0_6TensorE(manager, tensor))


class _SharedPointer(ctypes.Structure):
    """C++ returns a `std::shared_ptr` in memory. The third word makes ctypes expect that too."""

    _fields_ = (("target", ctypes.c_void_p), ("counts", ctypes.c_void_p), ("unused", ctypes.c_void_p))


def _singleton(getter: str) -> ctypes.c_void_p:
    function = getattr(ctypes.CDLL(None), getter)
    function.restype = ctypes.c_void_p
    return ctypes.c_void_p(function())
