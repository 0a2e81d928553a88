"""Tensors that say that they are on an NPU, and lie in the host's memory."""

import functools
from collections.abc import Callable, Iterable, Sequence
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
    """Every new tensor that is computed from such a tensor is of this class too."""

    is_cpu = False
    is_npu = True

    @classmethod
    def __torch_function__(cls, function: Any, types: Any, arguments: Any = (), named: Any = None) -> Any:
        with torch._C.DisableTorchFunctionSubclass():
            result = function(*arguments, **(named or {}))
        given = [*arguments, *(named or {}).values()]
        _adopt(each for each in _several(result) if all(each is not other for other in given))
        return result

    def __deepcopy__(self, memo: dict[int, object]) -> torch.Tensor:
        return _become(type(self), self.detach().clone().requires_grad_(self.requires_grad))

    @property
    def device(self) -> Any:
        """PyTorch's own functions, which run with this class switched off, must see where the memory is."""
        return Device(f"npu:{current_index}") if torch._C._is_torch_function_enabled() else torch.device("cpu")

    def get_device(self) -> int:
        return current_index

    def cpu(self, *arguments: Any, **named: Any) -> torch.Tensor:
        return _become(torch.Tensor, self.clone())

    def record_stream(self, stream: object) -> None:
        """Work is done as soon as it is queued, so no stream can still need the tensor."""


class NpuParameter(NpuTensor, torch.nn.Parameter):  # type: ignore[misc]
    pass


def adapt() -> None:
    _Tensor.is_npu = False
    _Tensor.npu = lambda tensor, *_, **__: tensor.to("npu")
    _adapt_modules()
    _adapt_backward()
    _Mode().__enter__()


def _adapt_modules() -> None:
    module_class, convert = torch.nn.Module, torch.nn.Module.to

    def to(module: Any, *arguments: Any, **named: Any) -> Any:
        target = named.get("device", arguments[0] if arguments else None)
        convert(module, *arguments, **named)
        if target is not None and not isinstance(target, torch.dtype):
            to_npu = is_npu(target) or isinstance(target, NpuTensor)
            for parameter in module.parameters():
                if isinstance(parameter, NpuTensor) != to_npu:
                    parameter.data = parameter.data.clone()
                    _become(NpuParameter if to_npu else torch.nn.Parameter, parameter)
            for part in module.modules():
                for name, buffer in part.named_buffers(recurse=False):
                    setattr(part, name, buffer.to("npu" if to_npu else "cpu"))
        return module

    module_class.to = to
    module_class.npu = lambda module, *_, **__: to(module, "npu")
    module_class.cpu = lambda module: to(module, "cpu")


def _adapt_backward() -> None:
    """The `backward` of an autograd function may launch kernels, and PyTorch calls it with the stand-ins off."""
    node = torch.autograd.function.BackwardCFunction
    apply = node.apply

    def apply_with_stand_ins(context: Any, *gradients: Any) -> Any:
        if not torch._C._is_torch_function_enabled():
            _adopt(gradients)
        with torch._C._EnableTorchFunction(), _Mode():
            return apply(context, *gradients)

    node.apply = apply_with_stand_ins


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
    if function is torch._C._nn._parse_to:  # `_adapt_modules` moves the parameters.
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
            to_other_npu = isinstance(target, str) and Device(target).index not in (None, current_index)
            if isinstance(tensor, NpuTensor) == to_npu and not to_other_npu:
                return tensor
            moved = tensor.clone()
    return _become(NpuTensor if to_npu else _Tensor, moved)


def _become(kind: type, fresh: torch.Tensor) -> torch.Tensor:
    """Unlike `as_subclass`, this leaves a tensor that gathers gradients a leaf."""
    fresh.__class__ = kind
    return fresh


def _adopt(values: Iterable[object]) -> None:
    for value in values:
        if type(value) is _Tensor:
            _become(NpuTensor, value)


def _several(result: Any) -> Sequence[Any]:
    return result if isinstance(result, tuple | list) else [result]


def _poison(tensor: torch.Tensor) -> None:
    """A device leaves old data in new memory. Here it is huge numbers, since many a comparison lets a NaN pass."""
    tensor.untyped_storage().fill_(1 if tensor.dtype == torch.bool else 0x7B)


def _capture(call: Callable[[], Any], function: Any, arguments: Any) -> Any:
    assert captured is not None
    name = getattr(function, "__name__", "")
    if name == "__setitem__" or name in _AUGMENTED or (name.endswith("_") and not name.endswith("__")):
        captured.append(call)  # A device runs nothing as it captures, so the tensor must not change yet.
        return arguments[0]
    result = call()

    def refresh() -> None:
        for old, new in zip(_several(result), _several(call()), strict=True):
            if isinstance(old, _Tensor) and old.data_ptr() != new.data_ptr():
                old.detach().copy_(new)

    captured.append(refresh)
    return result


_AUGMENTED = {f"__i{name}__" for name in ("add", "sub", "mul", "truediv", "floordiv", "mod", "pow", "and", "or", "xor")}
