"""Tensors that say that they are on an NPU, and lie in the host's memory."""

import functools
from collections.abc import Callable
from typing import Any

import torch
from torch.overrides import TorchFunctionMode

current_index = 0
"""The device that `set_device` chose."""

captured: list[Callable[[], object]] | None = None
"""While a graph is being captured, the steps that replay it."""

_Tensor = torch.Tensor
_UNINITIALIZED = (torch.empty, torch.empty_like, torch.empty_strided, _Tensor.new_empty, _Tensor.new_empty_strided)


class Device(str):
    """PyTorch cannot name a device that it was not built for, but it accepts a string wherever it wants one."""

    __slots__ = ()
    type = "npu"

    @property
    def index(self) -> int | None:  # type: ignore[override]
        number = self.partition(":")[2]
        return int(number) if number else None


class NpuTensor(torch.Tensor):  # type: ignore[misc]
    """PyTorch makes every result of such a tensor one of this class too."""

    is_cpu = False
    is_npu = True

    @property
    def device(self) -> Device:
        return Device(f"npu:{current_index}")

    def get_device(self) -> int:
        return current_index

    def cpu(self, *arguments: Any, **named: Any) -> torch.Tensor:
        return _become(torch.Tensor, self.clone())

    def record_stream(self, stream: object) -> None:
        """Work is done as soon as it is queued, so no stream can still need the tensor."""


def adapt() -> None:
    _Tensor.is_npu = False
    _Tensor.npu = lambda tensor, *_, **__: tensor.to("npu")
    torch.nn.Module.npu = lambda module, *_, **__: module
    _Mode().__enter__()


def is_npu(device: object) -> bool:
    """A bare number names a device of the accelerator."""
    return type(device) is int or (isinstance(device, str) and device.partition(":")[0] == "npu")


class _Mode(TorchFunctionMode):  # type: ignore[misc]
    """Sees every call into PyTorch, and answers those that name an NPU."""

    def __torch_function__(self, function: Any, types: Any, arguments: Any = (), named: Any = None) -> Any:
        named = named or {}
        if captured is not None and (NpuTensor in types or is_npu(named.get("device"))):
            return _capture(functools.partial(_call, function, arguments, named), function, arguments)
        return _call(function, arguments, named)


def _call(function: Any, arguments: Any, named: dict[str, Any]) -> Any:
    if function is _Tensor.to:
        return _move(*arguments, **named)
    if function is torch.device and is_npu((*arguments, named.get("type"))[0]):
        parts = [part for part in (*arguments, *named.values()) if part is not None]
        return Device(":".join(map(str, ["npu", *parts] if type(parts[0]) is int else parts)))
    if function is torch._C._nn._parse_to:  # A module's parameters stay where they are.
        arguments = ["cpu" if is_npu(each) else each for each in arguments]
        return function(*arguments, **{key: "cpu" if is_npu(each) else each for key, each in named.items()})

    device = named.get("device")
    result = function(*arguments, **(named | {"device": "cpu"} if is_npu(device) else named))
    if device is not None and isinstance(result, _Tensor):
        kind = NpuTensor if is_npu(device) else _Tensor
        if isinstance(result, NpuTensor) != is_npu(device):
            result = _become(kind, result.clone() if function in (torch.as_tensor, torch.asarray) else result)
    if function in _UNINITIALIZED and isinstance(result, NpuTensor):
        _poison(result)
    return result


def _move(tensor: torch.Tensor, *arguments: Any, **named: Any) -> torch.Tensor:
    target = named.get("device", named.get("other", arguments[0] if arguments else None))
    if target is None or isinstance(target, torch.dtype):
        return _Tensor.to(tensor, *arguments, **named)
    to_npu = is_npu(target) or isinstance(target, NpuTensor)
    if is_npu(target):
        arguments, named = ((), named | {"device": "cpu"}) if "device" in named else (("cpu", *arguments[1:]), named)
    with torch._C.DisableTorchFunctionSubclass():
        moved = _Tensor.to(tensor, *arguments, **named)
        if moved is tensor:
            if isinstance(tensor, NpuTensor) == to_npu:
                return tensor
            moved = tensor.clone()
    return _become(NpuTensor if to_npu else _Tensor, moved)


def _become(kind: type, fresh: torch.Tensor) -> torch.Tensor:
    """Unlike `as_subclass`, this leaves a tensor that gathers gradients a leaf."""
    fresh.__class__ = kind
    return fresh


def _poison(tensor: torch.Tensor) -> None:
    """A device leaves old data in new memory. Here a float is NaN and a signed integer -1, so a test sees it."""
    tensor.untyped_storage().fill_(1 if tensor.dtype == torch.bool else 0xFF)


def _capture(call: Callable[[], Any], function: Any, arguments: Any) -> Any:
    assert captured is not None
    name = getattr(function, "__name__", "")
    if name == "__setitem__" or name in _AUGMENTED or (name.endswith("_") and not name.endswith("__")):
        captured.append(call)  # A device runs nothing as it captures, so the tensor must not change yet.
        return arguments[0]
    result = call()

    def refresh() -> None:
        results, again = (each if isinstance(each, tuple | list) else [each] for each in (result, call()))
        for old, new in zip(results, again, strict=True):
            if isinstance(old, _Tensor) and old.data_ptr() != new.data_ptr():
                old.detach().copy_(new)

    captured.append(refresh)
    return result


_AUGMENTED = {f"__i{name}__" for name in ("add", "sub", "mul", "truediv", "floordiv", "mod", "pow", "and", "or", "xor")}
