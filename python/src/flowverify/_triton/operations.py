"""PyTorch's operations on "cuda" tensors, as its dispatcher presents them.

| the operands | the operation |
| --- | --- |
| are known constants | runs on the CPU, and its result is recorded as a constant |
| are known, and come from the inputs or from symmetric memory | runs on the CPU, and is recorded by its rule as well |
| are not all known | is recorded by its rule, or by PyTorch's decomposition of it, or else is refused |
"""

import operator
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from functools import cached_property, partial, reduce
from typing import Any

import torch
from torch._decomp import decomposition_table
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves, tree_map_only

from . import emit, memory, values
from .memory import Origin, Tensor
from .rank import current
from .rules import RULES

_EMPTY = {"empty", "empty_like", "empty_strided", "empty_permuted", "new_empty", "new_empty_strided"}
_FILLS = {"zero", "fill", "zeros", "ones", "full"}
_RANDOM = "normal uniform random bernoulli exponential cauchy geometric log_normal"
_OVERWRITING = {f"{name}_" for name in ("copy", "fill", "zero", *_RANDOM.split())}
"""They do not read the tensor that they change."""
_TOUCH_NO_ELEMENTS = {"_unsafe_view", "lift_fresh", "is_same_size", "is_pinned", "is_set_to", "set_", "resize_"}
_TOUCH_NO_ELEMENTS |= {"resize_as_", "unsafe_split", "unsafe_split_with_sizes", "_has_same_storage_numel"}
_HOST_READS = {"_local_scalar_dense": "reading a number (`item()`, `bool()` and the like)", "equal": "`torch.equal`"}
_PYTHON_KERNEL = r"(?m)^{}(\[alias\])?: registered at (/dev/null|.*\.py|<.*>):\d+ "


@dataclass
class Placement:
    """Where the tensors go that an operation makes. The dispatcher sees only the CPU, so it cannot tell."""

    asked: bool | None = None
    """Whether the caller named the GPU or the CPU, if it named either."""
    ambient: bool = False
    """Whether the caller passed a "cuda" tensor, whose device a composite operation gives to its own tensors."""
    autocast: bool = False
    """Whether autocast is on for the GPU. The dispatcher turns it off before an operation gets here."""


@dataclass
class _Call:
    function: Any
    arguments: Sequence[Any]
    named: Mapping[str, Any]

    @cached_property
    def name(self) -> str:
        return str(self.function.overloadpacket.__name__)

    @cached_property
    def bound(self) -> list[tuple[Any, Any]]:
        """Each parameter of the schema, with its argument."""
        parameters = self.function._schema.arguments
        given = {each.name: value for each, value in zip(parameters, self.arguments, strict=False)} | dict(self.named)
        return [(each, given.get(each.name, each.default_value)) for each in parameters]

    @cached_property
    def written(self) -> list[Tensor]:
        return _tensors([value for each, value in self.bound if each.alias_info and each.alias_info.is_write])

    @cached_property
    def read(self) -> list[Tensor]:
        """The "cuda" tensors whose elements it needs."""
        skips_first = self.name in _OVERWRITING or self.name.endswith("_like") or self.name.startswith("new_")
        operands = [value for each, value in self.bound[skips_first:] if not each.is_out]
        return [tensor for tensor in _tensors(operands) if memory.find(tensor) is not None]

    def run(self) -> Any:
        return self.function(*self.arguments, **self.named)


def _tensors(tree: object) -> list[Tensor]:
    return [leaf for leaf in tree_leaves(tree) if isinstance(leaf, torch.Tensor)]


class Operations(TorchDispatchMode):  # type: ignore[misc]
    def __init__(self, calls: Callable[[], AbstractContextManager[object]]) -> None:
        """`calls()` observes PyTorch's Python functions, for the user's code that an operation calls back."""
        super().__init__()
        self.placement = Placement()
        self._calls = calls
        self._decomposing: list[Any] = []

    @classmethod
    def _should_skip_dynamo(cls) -> bool:
        return False  # Or the first operation would import it, which takes seconds.

    @contextmanager
    def placed(self, placement: Placement) -> Iterator[None]:
        outer, self.placement = self.placement, placement
        try:
            yield
        finally:
            self.placement = outer

    def __torch_dispatch__(self, function: Any, types: Any, arguments: Sequence[Any] = (), named: Any = None) -> Any:
        call = _Call(function, arguments, named or {})
        tensors = _tensors([arguments, named])
        has_device_operand = any(map(memory.find, tensors))
        if function.namespace != "aten":
            return self._foreign(call, has_device_operand)
        with torch._C.DisableTorchFunction():
            makes_on_device = has_device_operand if tensors else self.placement.ambient
            if any(each.name == "device" for each in function._schema.arguments):
                makes_on_device = makes_on_device if self.placement.asked is None else self.placement.asked
                if call.named.get("device") not in (None, torch.device("cpu")):
                    return call.run()
            if not has_device_operand and not makes_on_device:
                return call.run()
            if torch._C._dispatch_has_kernel_for_dispatch_key(function.name(), "CompositeImplicitAutograd"):
                with self:  # Under `inference_mode` these arrive whole.
                    return function._op_dk(torch._C.DispatchKey.CompositeImplicitAutograd, *arguments, **call.named)
            return self._on_device(call, makes_on_device)

    def _foreign(self, call: _Call, has_device_operand: bool) -> Any:
        """A custom operation is followed into its implementation, if that is in Python."""
        function = call.function
        registered = torch._C._dispatch_dump(function.name())
        keys = ["CUDA"] * (has_device_operand or not _tensors(call.arguments)) + ["CompositeExplicitAutograd"]
        for key in [*keys, "CompositeImplicitAutograd"]:
            if re.search(_PYTHON_KERNEL.format(key), registered):
                keyset = torch._C.DispatchKeySet(torch._C.DispatchKey.CUDA)
                if function.namespace == "prims":
                    with self:
                        return function.redispatch(keyset, *call.arguments, **call.named)
                with self, self._calls():
                    return function.redispatch(keyset, *call.arguments, **call.named)
        if has_device_operand:
            current().refuse(f"the operation {function.name()} cannot be recorded, since it is not written in Python")
        return call.run()

    def _on_device(self, call: _Call, makes_on_device: bool) -> Any:
        function, rank = call.function, current()
        if function.is_view or torch.Tag.inplace_view in function.tags or call.name in _TOUCH_NO_ELEMENTS:
            return _adopted(call.run(), call, makes=False)
        if call.name in _HOST_READS or not makes_on_device or not all(map(memory.find, call.written)):
            what = _HOST_READS.get(call.name, "a copy to the CPU" if "copy" in call.name else f"`{call.name}`")
            for tensor in call.read:
                values.use_known(tensor, what)
            if call.read and not _is_non_blocking(call):
                rank.synchronize(rank.streams.current)
            return call.run()
        if call.name in _EMPTY:
            return _adopted(call.run(), call)
        if self.placement.autocast:
            rank.refuse(f"`{call.name}` cannot be recorded under `torch.autocast`; cast its operands instead")
        on_cpu = [each for each in _tensors(call.arguments) if each.dim() > 0 and memory.find(each) is None]
        if on_cpu and torch.Tag.pointwise in function.tags and call.name not in ("copy_", "_to_copy"):
            raise RuntimeError(f"`{call.name}` got tensors on two devices, cuda:{rank.rank} and the CPU")

        result = self._record(call)
        is_upload = call.name == "copy_" or (call.name == "_to_copy" and self.placement.asked)
        if is_upload and not call.read and _tensors(call.arguments)[-1].dim() > 0 and not _is_non_blocking(call):
            rank.synchronize(rank.streams.current)
        return result

    def _record(self, call: _Call) -> Any:
        unknown = next((tensor for tensor in call.read if not memory.is_known(tensor)), None)
        origin = reduce(operator.or_, map(values.origin_of, call.read), Origin.CONSTANTS)
        rule = RULES.get(call.name) or RULES.get(call.name.removesuffix("_"))
        if rule is None and (unknown is not None or origin):
            result = self._decompose(call)
            if result is not NotImplemented:
                return result

        result, known = _results(call, can_run=unknown is None, has_rule=rule is not None)
        outputs = call.written or _tensors(result)
        why = "it is not among the operations that a recording can hold"
        if rule is not None and (origin or not known):
            try:
                _follow(rule, call, outputs)
            except emit.Unrecordable as detail:
                rule, why = None, f"a recording cannot hold it {detail}"
        if not known and rule is None:
            cause = "" if unknown is None else f", and {values.why_unknown(unknown)}"
            current().refuse(f"`{call.name}` cannot be recorded: {why}{cause}")
        if known and not (rule and origin):
            for tensor in call.read:
                values.use_known(tensor, f"`{call.name}`")
            for tensor in outputs:
                is_uniform = call.name.strip("_").removeprefix("new_").removesuffix("_like") in _FILLS
                elements = tensor[(slice(1),) * tensor.dim()] if is_uniform else tensor
                current().write_constant(tensor, memory.bytes_of(elements))

        cause = f"`{call.name}` has no code for the CPU" if unknown is None else _inherited_cause(unknown)
        for tensor in outputs:
            values.wrote(tensor, known=known, origin=origin, why_unknown="" if known else cause)
        return result

    def _decompose(self, call: _Call) -> Any:
        decomposition = decomposition_table.get(call.function)
        if call.name.startswith("_foreach_") and hasattr(torch.Tensor, call.name.removeprefix("_foreach_")):
            decomposition = partial(_one_by_one, call.name.removeprefix("_foreach_"))
        # Some of PyTorch's decompositions lead back to the operation itself.
        if decomposition is None or call.function in self._decomposing:
            return NotImplemented
        self._decomposing.append(call.function)
        try:
            with self, self.placed(Placement(ambient=True)):
                return decomposition(*call.arguments, **call.named)
        finally:
            self._decomposing.pop()


def _one_by_one(method: str, tensors: Sequence[Tensor], *more: Any, **named: Any) -> list[Tensor] | None:
    results = [
        getattr(tensor, method)(*(each[n] if isinstance(each, list | tuple) else each for each in more), **named)
        for n, tensor in enumerate(tensors)
    ]
    return None if method.endswith("_") else results


def _is_non_blocking(call: _Call) -> bool:
    return any(each.name == "non_blocking" and value for each, value in call.bound)


def _inherited_cause(unknown: Tensor) -> str:
    source = memory.allocation_of(unknown)
    cause = source.why_unknown
    return cause if cause.startswith("it comes from") else f"it comes from `{source.name}`, and {cause}"


def _results(call: _Call, *, can_run: bool, has_rule: bool) -> tuple[Any, bool]:
    """What the operation returns, and whether the values in that are right."""
    if can_run:
        try:
            return _adopted(call.run(), call), True
        except NotImplementedError:
            pass  # The CPU lacks some operations on unsigned integers and 8-bit floats.
    if not has_rule:
        return None, False

    def without_data(tensor: Tensor) -> Tensor:
        if memory.find(tensor) is None and tensor.dim() == 0:
            return tensor
        return torch.empty_strided(tensor.shape, tensor.stride(), dtype=tensor.dtype, device="meta")

    def allocated(tensor: Tensor) -> Tensor:
        return torch.empty_strided(tensor.shape, tensor.stride(), dtype=tensor.dtype, device="cpu")

    if call.name == "index" and any(each.dtype in (torch.bool, torch.uint8) for each in _tensors(call.arguments[1])):
        unknown = next(tensor for tensor in call.read if not memory.is_known(tensor))
        current().refuse(f"indexing by a mask cannot be recorded: {values.why_unknown(unknown)}")
    arguments, named = tree_map_only(torch.Tensor, without_data, (call.arguments, call.named))
    shapes = call.function(*arguments, **(named | {"device": "meta"} if "device" in named else named))
    if not call.written:
        return _adopted(tree_map_only(torch.Tensor, allocated, shapes), call), False
    for tensor, shaped in zip(call.written, _tensors(shapes), strict=True):
        if tensor.shape != shaped.shape:
            tensor.resize_(shaped.shape)
    return _adopted(call.written[0] if len(call.written) == 1 else tuple(call.written), call), False


def _adopted(result: Any, call: _Call, makes: bool = True) -> Any:
    """Gives allocations to the new storages in a result, and to those that have grown."""
    for tensor in _tensors(result):
        allocation = memory.find(tensor)
        has_grown = allocation is not None and allocation.size != memory.storage_of(tensor).nbytes()
        if allocation is not None and has_grown and allocation.size > 0:
            current().refuse(f"`{call.name}` makes `{allocation.name}` larger, which cannot be recorded")
        if has_grown or (allocation is None and makes):
            current().adopt(tensor, call.name.strip("_"))
    return result


def _follow(rule: Callable[..., object], call: _Call, outputs: Sequence[Tensor]) -> None:
    positional = [value for each, value in call.bound if not each.kwarg_only]
    named = {each.name: value for each, value in call.bound if each.kwarg_only and not each.is_out}
    with memory.unobserved():
        rule(outputs[0] if len(outputs) == 1 else tuple(outputs), *positional, **named)
