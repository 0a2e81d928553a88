"""CPU tensors that claim to be on the GPU.

PyTorch's Python functions are observed here, before they look for a driver. The device that they name is replaced by
the CPU, and handed to `Operations` on the side.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import torch
import torch.utils._device
import torch.utils.dlpack
from torch.overrides import TorchFunctionMode
from torch.utils._pytree import tree_leaves, tree_map_only

from . import memory, pinned, values
from .memory import Tensor
from .operations import Operations, Placement
from .rank import current

_BASE = torch._C.TensorBase
_FROM_DATA = (torch.tensor, torch.as_tensor, torch.asarray, _BASE.new_tensor)
_NEED_THE_CPU = ("numpy", "__array__", "__dlpack__", "apply_", "map_", "map2_", "share_memory_", "pin_memory")


def own_device() -> Any:
    return torch.device("cuda", current().rank)


def is_gpu(device: object) -> bool:
    """Each rank has one GPU, whatever index names it."""
    return isinstance(device, int) or torch.device(device).type == "cuda"


def _data_ptr(tensor: Tensor) -> int:
    memory.allocation_of(tensor).escaped = True
    return memory.address_of(tensor)


def _text(tensor: Tensor, **_: Any) -> str:
    return f"{repr(values.read_on_host(tensor, 'printing a tensor'))[:-1]}, device='{own_device()}')"


def _formatted(tensor: Tensor, specification: str) -> str:
    return format(tensor.item() if tensor.dim() == 0 else _text(tensor), specification)


def _one_hot(indices: Tensor, num_classes: int = -1) -> Tensor:
    """On the CPU, PyTorch would read the indices to check them."""
    classes = int(indices.max()) + 1 if num_classes < 0 else num_classes
    return indices.new_zeros([*indices.shape, classes]).scatter_(-1, indices.unsqueeze(-1), 1)


def needs_the_cpu(name: str, *_: Any, **__: Any) -> None:
    raise TypeError(f"`{name}` needs a tensor on the CPU, and this one is on {own_device()}; call `cpu()` first")


_OF_DEVICE_TENSORS: dict[Any, Callable[..., Any]] = {
    _BASE.device.__get__: lambda _: own_device(),
    _BASE.is_cuda.__get__: lambda _: True,
    _BASE.is_cpu.__get__: lambda _: False,
    _BASE.get_device: lambda _: current().rank,
    _BASE.data_ptr: _data_ptr,
    _BASE.tolist: lambda tensor: values.read_on_host(tensor, "`tolist()`").tolist(),
    torch.Tensor.__repr__: _text,
    torch.Tensor.__format__: _formatted,
    torch.Tensor.__deepcopy__: lambda tensor, _: tensor.detach().clone().requires_grad_(tensor.requires_grad),
    torch.nn.functional.one_hot: _one_hot,
    **{getattr(torch.Tensor, n): lambda *_, name=n, **__: needs_the_cpu(name) for n in _NEED_THE_CPU},
}
if hasattr(_BASE, "const_data_ptr"):
    _OF_DEVICE_TENSORS[_BASE.const_data_ptr] = _data_ptr


class Calls(TorchFunctionMode):  # type: ignore[misc]
    def __init__(self) -> None:
        super().__init__()
        self.operations = Operations(self.resumed)

    @contextmanager
    def resumed(self) -> Iterator[None]:
        """PyTorch turns this mode off inside each call that it has seen, and some of those call the user's code."""
        with torch._C._EnableTorchFunction(), self:
            yield

    def __torch_function__(self, function: Any, types: Any, arguments: Sequence[Any] = (), named: Any = None) -> Any:
        named = dict(named or {})
        if arguments and function in _OF_DEVICE_TENSORS and memory.find(arguments[0]) is not None:
            return _OF_DEVICE_TENSORS[function](*arguments, **named)
        if function is _BASE.new and len(arguments) == 2 and type(arguments[1]) in (list, tuple):
            function = _BASE.new_tensor
        if function is _BASE.tolist:
            pinned.check_read(arguments[0])
        if function in _MOVES:
            return self._move(arguments[0], *_MOVES[function](*arguments, **named))
        if function is torch.device or function is torch._C._nn._parse_to:
            return function(*arguments, **named)

        device = named.get("device")
        if device is None and function in torch.utils._device._device_constructors():
            device = torch.utils._device.CURRENT_DEVICE
        asked = None if device is None else is_gpu(device)
        if asked:
            named["device"] = "cpu"
        if named.get("pin_memory"):
            return pinned.pin(self.__torch_function__(function, types, arguments, named | {"pin_memory": False}))
        if function in _FROM_DATA:
            return self._from_data(function, arguments, named, asked)
        ambient = any(map(memory.find, tree_leaves([arguments, named])))
        with self.operations.placed(Placement(asked, ambient, torch.is_autocast_enabled("cuda"))):
            return function(*arguments, **named)

    def _move(self, tensor: Tensor, to_gpu: bool | None, options: dict[str, Any]) -> Tensor:
        is_on_gpu = memory.find(tensor) is not None
        if to_gpu is not None and to_gpu != is_on_gpu:
            options["copy"] = True
        with self.operations.placed(Placement(to_gpu, is_on_gpu)):
            return tensor.to(**options)

    def _from_data(self, function: Any, arguments: Sequence[Any], named: dict[str, Any], asked: bool | None) -> Tensor:
        """These fill their result without the dispatcher."""
        if function is _BASE.new_tensor:
            like, *arguments = arguments
            asked = memory.find(like) is not None if asked is None else asked
            function, named = torch.tensor, {"dtype": like.dtype} | named
        data = arguments[0] if arguments else named.pop("data")
        needs_gradient = named.pop("requires_grad", False)
        if isinstance(data, torch.Tensor):
            copies = function is torch.tensor or bool(named.get("copy"))
            dtype = arguments[1] if len(arguments) > 1 else named.get("dtype")
            result = self._move(data.detach() if copies else data, asked, {"dtype": dtype, "copy": copies})
        else:
            if isinstance(data, list | tuple):
                data = tree_map_only(torch.Tensor, lambda each: self._move(each, False, {}), data)
            with self.operations.placed(Placement()):
                result = self._move(function(data, *arguments[1:], **named), asked, {})
        return result.requires_grad_() if needs_gradient else result


def _to(tensor: Tensor, *arguments: Any, copy: bool = False, **named: Any) -> tuple[bool | None, dict[str, Any]]:
    other = arguments[0] if arguments else named.get("other")
    if isinstance(other, int):
        arguments = ("cuda", *arguments[1:])
    if isinstance(named.get("device"), int):
        named["device"] = "cuda"
    device, dtype, non_blocking, memory_format = torch._C._nn._parse_to(*arguments, **named)
    options = {"dtype": dtype, "non_blocking": non_blocking, "copy": copy}
    options["memory_format"] = memory_format or torch.preserve_format
    if memory.find(other) is not None:
        return True, options
    if device is not None and device.type not in ("cpu", "cuda"):
        return None, options | {"device": device}
    return None if device is None else is_gpu(device), options


def _cuda(tensor: Tensor, device: Any = None, non_blocking: bool = False, **named: Any) -> tuple[bool, dict[str, Any]]:
    return True, {"non_blocking": non_blocking, **named}


_MOVES: dict[Any, Callable[..., tuple[bool | None, dict[str, Any]]]] = {
    _BASE.to: _to,
    _BASE.type_as: lambda tensor, other: _to(tensor, other),
    _BASE.cuda: _cuda,
    _BASE.cpu: lambda _, **named: (False, named),
}
"""Each gives whether the result is to be on the GPU, if the call says, and the other arguments for `to`."""


@contextmanager
def observed() -> Iterator[None]:
    calls = Calls()
    run_backward = torch.autograd._engine_run_backward

    def backward(*arguments: Any, **named: Any) -> Any:
        with calls.resumed():
            return run_backward(*arguments, **named)

    torch.autograd._engine_run_backward = backward
    with calls, calls.operations:
        yield
