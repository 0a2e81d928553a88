"""PyTorch's operations on "cuda" tensors, as its dispatcher presents them.

| the operands | the operation |
| --- | --- |
| are known constants | runs on the CPU, and its result is recorded as a constant |
| are known, but have another `Origin`, such as the inputs | runs on the CPU, and is recorded by its rule as well |
| are not all known | is recorded by its rule, or by PyTorch's decomposition of it, or else is refused |
"""

import operator
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from functools import reduce
from typing import Any

import torch
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_map_only

from . import emit, memory, pinned, values
from .assumptions import Origin
from .decompositions import decomposition_of
from .memory import Tensor
from .operation_call import OperationCall, tensors_in
from .rank import current
from .rules import RULES
from .streams import HOST

_EMPTY = {"empty", "empty_like", "empty_strided", "empty_permuted", "new_empty", "new_empty_strided"}
_FILLS = {"zero", "fill", "zeros", "ones", "full"}
_HOST_READS = {"_local_scalar_dense": values.READING_A_NUMBER, "equal": "`torch.equal`"}
_SIZED_BY_VALUES = {"nonzero", "masked_select", "bincount", "_unique2", "unique_dim", "unique_consecutive"}
"""The host waits for the current stream to learn the size of their result."""
_PYTHON_KERNEL = r"(?m)^{}(\[alias\])?: registered at (/dev/null|.*\.py|<.*>):\d+ "

STAND_INS: dict[str, Callable[..., Any]] = {}
"""What runs in place of an operation that is not ATen's, by its full name."""


@dataclass
class Placement:
    """Where the tensors go that an operation makes. The dispatcher sees only the CPU, so it cannot tell."""

    asked: bool | None = None
    """Whether the caller named the GPU or the CPU, if it named either."""
    ambient: bool = False
    """Whether the caller passed a "cuda" tensor, whose device a composite operation gives to its own tensors."""
    autocast: bool = False
    """Whether autocast is on for the GPU. The dispatcher turns it off before an operation gets here."""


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
        call = OperationCall(function, arguments, named or {})
        tensors = tensors_in([arguments, named])
        has_device_operand = any(map(memory.find, tensors))
        if function.namespace != "aten":
            return self._foreign(call, has_device_operand)
        with torch._C.DisableTorchFunction():
            if call.touches_elements:
                _before_use(call, has_device_operand or bool(self.placement.asked))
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

    def _foreign(self, call: OperationCall, has_device_operand: bool) -> Any:
        """A custom operation is followed into its implementation, if that is in Python."""
        function = call.function
        if function.name() in STAND_INS:
            with self, self._calls():
                return STAND_INS[function.name()](*call.arguments, **call.named)
        registered = torch._C._dispatch_dump(function.name())
        keys = ["CUDA"] * (has_device_operand or not tensors_in(call.arguments)) + ["CompositeExplicitAutograd"]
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

    def _on_device(self, call: OperationCall, makes_on_device: bool) -> Any:
        function, rank = call.function, current()
        if not call.touches_elements:
            return _adopted(call.run(), call, makes=False)
        if call.name in _HOST_READS or not makes_on_device or not all(map(memory.find, call.written)):
            return _to_host(call)
        if call.name in _EMPTY:
            return _adopted(call.run(), call)
        if self.placement.autocast:
            rank.refuse(f"`{call.name}` cannot be recorded under `torch.autocast`; cast its operands instead")
        on_cpu = [each for each in tensors_in(call.arguments) if each.dim() > 0 and memory.find(each) is None]
        if on_cpu and torch.Tag.pointwise in function.tags and call.name not in ("copy_", "_to_copy"):
            raise RuntimeError(f"`{call.name}` got tensors on two devices, cuda:{rank.rank} and the CPU")

        result = self._record(call)
        is_upload = call.name == "copy_" or (call.name == "_to_copy" and self.placement.asked)
        source = tensors_in(call.arguments)[-1] if is_upload and not call.read else None
        if source is not None and call.is_non_blocking:
            pinned.started(source, is_upload=True)
        elif call.name in _SIZED_BY_VALUES or (source is not None and source.dim() > 0 and source.numel() > 0):
            rank.synchronize(rank.streams.current)
        return result

    def _record(self, call: OperationCall) -> Any:
        unknown = next((tensor for tensor in call.read if not memory.is_known(tensor)), None)
        origin = reduce(operator.or_, map(values.origin_of, call.read), Origin.CONSTANTS)
        rule = RULES.get(call.name) or RULES.get(call.name.removesuffix("_"))
        # The schema of a batch norm does not say that it changes its running statistics.
        if rule is None and (unknown is not None or origin or call.name == "native_batch_norm"):
            result = self._decompose(call)
            if result is not NotImplemented:
                return result

        result, known = _results(call, can_run=unknown is None, has_rule=rule is not None)
        outputs = list({id(tensor): tensor for tensor in (*call.written, *tensors_in(result))}.values())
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
        elif known:
            for tensor in call.read:
                values.read(tensor)

        cause = f"`{call.name}` has no code for the CPU" if unknown is None else _inherited_cause(unknown)
        for tensor in outputs:
            values.wrote(tensor, known=known, origin=origin, why_unknown="" if known else cause)
        return result

    def _decompose(self, call: OperationCall) -> Any:
        decomposition = decomposition_of(call.function)
        # Some of PyTorch's decompositions lead back to the operation itself.
        if decomposition is None or call.function in self._decomposing:
            return NotImplemented
        self._decomposing.append(call.function)
        try:
            with self, self.placed(Placement(ambient=True)):
                return decomposition(*call.arguments, **call.named)
        finally:
            self._decomposing.pop()


def _before_use(call: OperationCall, uses_device: bool) -> None:
    stream = current().streams.current if uses_device and "copy" in call.name else HOST
    for tensor in (*call.operands, *call.written):
        allocation = memory.find(tensor)
        if allocation is None:
            pinned.check_read(tensor, stream)
        elif allocation.before_use:
            allocation.before_use()


def _to_host(call: OperationCall) -> Any:
    """For an operation that reads the device and gives the CPU its result."""
    rank = current()
    what = _HOST_READS.get(call.name, "a copy to the CPU" if "copy" in call.name else f"`{call.name}`")
    for tensor in call.read:
        values.use_known(tensor, what)
    result = call.run()
    if any(tensor.numel() > 0 for tensor in call.read):
        if not call.is_non_blocking:
            rank.synchronize(rank.streams.current)
        else:
            # PyTorch pins a tensor that it makes for such a copy.
            pinned.started(result if call.written else pinned.pin(result), is_upload=False)
    return result


def _inherited_cause(unknown: Tensor) -> str:
    source = memory.allocation_of(unknown)
    cause = source.why_unknown
    return cause if cause.startswith("it comes from") else f"it comes from `{source.name}`, and {cause}"


def _results(call: OperationCall, *, can_run: bool, has_rule: bool) -> tuple[Any, bool]:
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

    if call.name == "index" and any(each.dtype in (torch.bool, torch.uint8) for each in tensors_in(call.arguments[1])):
        unknown = next(tensor for tensor in call.read if not memory.is_known(tensor))
        current().refuse(f"indexing by a mask cannot be recorded: {values.why_unknown(unknown)}")
    arguments, named = tree_map_only(torch.Tensor, without_data, (call.arguments, call.named))
    shapes = call.function(*arguments, **(named | {"device": "meta"} if "device" in named else named))
    if not call.written:
        return _adopted(tree_map_only(torch.Tensor, allocated, shapes), call), False
    for tensor, shaped in zip(call.written, tensors_in(shapes), strict=True):
        if tensor.shape != shaped.shape:
            tensor.resize_(shaped.shape)
    return _adopted(call.written[0] if len(call.written) == 1 else tuple(call.written), call), False


def _adopted(result: Any, call: OperationCall, makes: bool = True) -> Any:
    """Gives allocations to the new storages in a result, and to those that have grown."""
    for tensor in tensors_in(result):
        allocation = memory.find(tensor)
        has_grown = allocation is not None and allocation.size != memory.storage_of(tensor).nbytes()
        if allocation is not None and has_grown and allocation.size > 0:
            current().refuse(f"`{call.name}` makes `{allocation.name}` larger, which cannot be recorded")
        if has_grown or (allocation is None and makes):
            current().adopt(tensor, call.name.strip("_"))
    return result


def _follow(rule: Callable[..., object], call: OperationCall, outputs: Sequence[Tensor]) -> None:
    positional = [value for each, value in call.bound if not each.kwarg_only]
    named = {each.name: value for each, value in call.bound if each.kwarg_only and not each.is_out}
    with memory.unobserved():
        rule(outputs[0] if len(outputs) == 1 else tuple(outputs), *positional, **named)
