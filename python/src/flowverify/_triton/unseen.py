"""The uses of a "cuda" tensor that PyTorch shows to no mode, and that would otherwise reach the CPU's storage."""

import threading
from collections.abc import Callable, Sequence
from typing import Any

import torch
import torch.utils.dlpack
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves

from . import memory, pinned, values
from .memory import Tensor
from .patching import Patches
from .rank import current
from .tensors import needs_the_cpu


class _AnyGenerator(type(torch.Generator)):  # type: ignore[misc]
    def __instancecheck__(cls, value: object) -> bool:
        return isinstance(value, torch._C.Generator)


class _Generator(torch.Generator, metaclass=_AnyGenerator):  # type: ignore[misc]
    """It draws the CPU's numbers, whatever its device."""

    def __new__(cls, device: Any = "cpu") -> Any:
        return super().__new__(cls, "cpu")


class _OtherThread(TorchDispatchMode):  # type: ignore[misc]
    """Modes belong to a thread, so without this one a second thread would use the CPU's storage unseen."""

    @classmethod
    def _should_skip_dynamo(cls) -> bool:
        return False

    def __torch_dispatch__(self, function: Any, types: Any, arguments: Sequence[Any] = (), named: Any = None) -> Any:
        if any(map(memory.find, tree_leaves([arguments, named]))):
            current().refuse(f'a second thread called {function.name()} on a "cuda" tensor, which cannot be recorded')
        return function(*arguments, **named or {})


def _as_number(convert: Callable[[Tensor], object]) -> Callable[[Tensor], object]:
    """PyTorch turns its modes off while it builds a tensor from a list, whose items may be tensors."""

    def converted(tensor: Tensor) -> object:
        is_read = memory.find(tensor) is not None and tensor.numel() == 1
        return convert(values.read_on_host(tensor, values.READING_A_NUMBER) if is_read else tensor)

    return converted


def _moved_to_gpu(tensor: Tensor) -> Tensor:
    return tensor.cuda()


def install(patches: Patches) -> None:
    reduce, to_dlpack = torch.Tensor.__reduce_ex__, torch.utils.dlpack.to_dlpack
    storage_pointer, storage_item = torch.UntypedStorage.data_ptr, torch.UntypedStorage.__getitem__
    start_thread = threading.Thread._bootstrap_inner  # type: ignore[attr-defined]

    def pickled(tensor: Tensor, protocol: int) -> Any:
        if memory.find(tensor) is None:
            return reduce(tensor, protocol)
        return _moved_to_gpu, (values.read_on_host(tensor, "pickling a tensor"),)

    def pointer(storage: Any) -> int:
        allocation = memory.allocation_in(storage)
        if allocation is None:
            return int(storage_pointer(storage))
        allocation.escaped = True
        return allocation.address

    def item(storage: Any, key: Any) -> Any:
        if isinstance(key, slice) and memory.allocation_in(storage) is not None:
            current().refuse("a slice of a storage cannot be recorded; slice the tensor instead")
        return storage_item(storage, key)

    def watched_thread(thread: threading.Thread) -> None:
        with _OtherThread():
            start_thread(thread)

    def exported(tensor: Tensor, *arguments: Any, **named: Any) -> Any:
        if memory.find(tensor) is not None:
            current().refuse('`to_dlpack` would hand a "cuda" tensor to a library whose work cannot be recorded')
        return to_dlpack(tensor, *arguments, **named)

    def pinned_copy(tensor: Tensor, *_: Any) -> Tensor:
        return pinned.pin(tensor.clone()) if memory.find(tensor) is None else needs_the_cpu("pin_memory")

    patches.set(
        torch.Tensor,
        **{name: _as_number(getattr(torch.Tensor, name)) for name in ("__float__", "__int__", "__index__")},
        __reduce_ex__=pickled,
        record_stream=lambda *_: None,
        pin_memory=pinned_copy,
        is_pinned=lambda tensor, *_: pinned.is_pinned(tensor),
    )
    patches.set(torch.UntypedStorage, data_ptr=pointer, __getitem__=item)
    patches.set(torch.utils.dlpack, to_dlpack=exported)
    patches.set(threading.Thread, _bootstrap_inner=watched_thread)
    torch.Generator = _Generator
