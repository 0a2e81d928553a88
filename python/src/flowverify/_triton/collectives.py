"""The collectives of `torch.distributed`, as messages between the ranks of a group."""

import functools
import inspect
import pickle
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import torch
import torch.distributed as dist
from torch.distributed import distributed_c10d as c10d
from torch.utils._pytree import tree_leaves

from . import groups, memory
from .groups import Group
from .memory import Tensor
from .messages import Message, transfer
from .patching import Patches
from .rank import current
from .work import Work, running

_COMBINE = {
    **{"SUM": torch.add, "AVG": torch.add, "PRODUCT": torch.mul, "MIN": torch.minimum, "MAX": torch.maximum},
    **{"BAND": torch.bitwise_and, "BOR": torch.bitwise_or, "BXOR": torch.bitwise_xor},
}
_REFUSED = "all_reduce_coalesced all_gather_coalesced send_object_list recv_object_list _coalescing_manager"


def _move(what: str, group: Group, parts: Mapping[int, Tensor], outputs: Sequence[Tensor]) -> None:
    """Sends the parts, and copies what arrives to the outputs."""
    arrived = transfer(what, group.members, parts)
    if len(arrived) != len(outputs):
        raise ValueError(f"{what} needs {len(arrived)} tensors for its result on this rank, and got {len(outputs)}")
    for message, to in zip(arrived, outputs, strict=True):
        message.copy_to(to, what)


def _combine(what: str, group: Group, parts: Mapping[int, Tensor], op: Any, output: Tensor) -> None:
    """Sends the parts, and reduces what arrives. Narrow floats are rounded once, since a real order is not fixed."""
    name = next((name for name in _COMBINE if op == getattr(dist.ReduceOp, name)), None)
    if name is None:
        current().refuse(f"{what} cannot be recorded with this kind of reduction")
    arrived = transfer(what, group.members, parts)
    if not arrived:
        return
    for message in arrived:
        message.check_fits(output, what)
    first, *others = map(Message.tensor, arrived)
    total = first.to(torch.float32 if first.is_floating_point() and first.itemsize < 4 else first.dtype, copy=True)
    for part in others:
        _COMBINE[name](total, part, out=total)
    output.copy_((total / len(arrived) if name == "AVG" else total).view(output.shape))


def _one_each(group: Group, parts: Sequence[Any]) -> dict[int, Any]:
    if len(parts) != group.size():
        raise ValueError(f"a group of {group.size()} ranks needs a list of as many items, not of {len(parts)}")
    return dict(zip(group.members, parts, strict=True))


def _all_reduce(tensor: Tensor, op: Any = dist.ReduceOp.SUM, group: Any = None, async_op: bool = False) -> None:
    _combine("`all_reduce`", group, dict.fromkeys(group.members, tensor), op, tensor)


def _reduce(
    tensor: Tensor,
    dst: int | None = None,
    op: Any = dist.ReduceOp.SUM,
    group: Any = None,
    async_op: bool = False,
    group_dst: int | None = None,
) -> None:
    root = group.member(dst, group_dst)
    _combine(f"`reduce` to rank {root}", group, {root: tensor}, op, tensor)


def _broadcast(
    tensor: Tensor, src: int | None = None, group: Any = None, async_op: bool = False, group_src: int | None = None
) -> None:
    root, own = group.member(src, group_src), current().rank
    parts = {member: tensor for member in group.members if own == root != member}
    _move(f"`broadcast` from rank {root}", group, parts, [] if own == root else [tensor])


def _gather(
    tensor: Tensor,
    gather_list: Sequence[Tensor] | None = None,
    dst: int | None = None,
    group: Any = None,
    async_op: bool = False,
    group_dst: int | None = None,
) -> None:
    root = group.member(dst, group_dst)
    _move(f"`gather` to rank {root}", group, {root: tensor}, gather_list or [])


def _scatter(
    tensor: Tensor,
    scatter_list: Sequence[Tensor] | None = None,
    src: int | None = None,
    group: Any = None,
    async_op: bool = False,
    group_src: int | None = None,
) -> None:
    root = group.member(src, group_src)
    parts = _one_each(group, scatter_list or []) if root == current().rank else {}
    _move(f"`scatter` from rank {root}", group, parts, [tensor])


def _all_gather(tensor_list: Sequence[Tensor], tensor: Tensor, group: Any = None, async_op: bool = False) -> None:
    _move("`all_gather`", group, dict.fromkeys(group.members, tensor), tensor_list)


def _all_gather_single(output_tensor: Tensor, input_tensor: Tensor, group: Any = None, async_op: bool = False) -> None:
    _all_gather(output_tensor.view(group.size(), -1).unbind(), input_tensor, group)


def _reduce_scatter(
    output: Tensor, input_list: Sequence[Tensor], op: Any = dist.ReduceOp.SUM, group: Any = None, async_op: bool = False
) -> None:
    _combine("`reduce_scatter`", group, _one_each(group, input_list), op, output)


def _reduce_scatter_single(
    output: Tensor, input: Tensor, op: Any = dist.ReduceOp.SUM, group: Any = None, async_op: bool = False
) -> None:
    _reduce_scatter(output, input.reshape(group.size(), -1).unbind(), op, group)


def _all_to_all(
    output_tensor_list: Sequence[Tensor], input_tensor_list: Sequence[Tensor], group: Any = None, async_op: bool = False
) -> None:
    _move("`all_to_all`", group, _one_each(group, input_tensor_list), output_tensor_list)


def _all_to_all_single(
    output: Tensor,
    input: Tensor,
    output_split_sizes: Sequence[int] | None = None,
    input_split_sizes: Sequence[int] | None = None,
    group: Any = None,
    async_op: bool = False,
) -> None:
    def parts(tensor: Tensor, sizes: Sequence[int] | None) -> Any:
        is_even = sizes is None or len(sizes) == 0
        return tensor.split([len(tensor) // group.size()] * group.size() if is_even else [*map(int, sizes or ())])

    _all_to_all(parts(output, output_split_sizes), parts(input, input_split_sizes), group)


def _barrier(group: Any = None, async_op: bool = False, *_: Any, **__: Any) -> Work | None:
    rank = current()
    if group.uses_device and not async_op:
        rank.synchronize(rank.streams.current)
    with running(group, on_device=group.uses_device and async_op, is_async=async_op) as work:
        rank.add_step("barrier", ranks=sorted(group.members))
    work.blocks_host = True
    return work if async_op else None


def _objects(what: str, group: Group, parts: Mapping[int, object]) -> list[Any]:
    """As `transfer`, between the hosts."""
    distinct = {id(part): part for part in parts.values()}
    pickled = {key: bytearray(pickle.dumps(part)) for key, part in distinct.items()}
    tensors = {key: torch.frombuffer(data, dtype=torch.uint8) for key, data in pickled.items()}
    if group.sends_objects_by_device:
        current().synchronize(current().streams.current)
    with running(group, on_device=False, is_async=False):
        arrived = transfer(what, group.members, {receiver: tensors[id(part)] for receiver, part in parts.items()})
    return [pickle.loads(message.data or b"") for message in arrived]


def _all_gather_object(object_list: list[Any], obj: object, group: Any = None, **_: Any) -> None:
    object_list[: group.size()] = _objects("`all_gather_object`", group, dict.fromkeys(group.members, obj))


def _broadcast_object_list(
    object_list: list[Any], src: Any = None, group: Any = None, device: Any = None, group_src: Any = None, **_: Any
) -> None:
    root = group.member(src, group_src)
    parts = {member: object_list for member in group.members if current().rank == root != member}
    for arrived in _objects(f"`broadcast_object_list` from rank {root}", group, parts):
        object_list[:] = arrived


def _gather_object(
    obj: object, object_gather_list: Any = None, dst: Any = None, group: Any = None, group_dst: Any = None, **_: Any
) -> None:
    root = group.member(dst, group_dst)
    if arrived := _objects(f"`gather_object` to rank {root}", group, {root: obj}):
        object_gather_list[:] = arrived


def _scatter_object_list(
    scatter_object_output_list: list[Any],
    scatter_object_input_list: Sequence[object] | None = None,
    src: int | None = None,
    group: Any = None,
    group_src: int | None = None,
    **_: Any,
) -> None:
    root = group.member(src, group_src)
    parts = _one_each(group, scatter_object_input_list or []) if root == current().rank else {}
    scatter_object_output_list[:1] = _objects(f"`scatter_object_list` from rank {root}", group, parts)


def _on_its_stream(function: Callable[..., None]) -> Callable[..., Work | None]:
    """For a collective whose first argument holds tensors, and which has a `group` and `async_op`."""
    signature = inspect.signature(function)

    @functools.wraps(function)
    def call(*arguments: Any, **named: Any) -> Work | None:
        given = signature.bind(*arguments, **named)
        on_device, is_async = any(map(memory.find, tree_leaves(given.args[0]))), bool(given.arguments.get("async_op"))
        with running(given.arguments["group"], on_device=on_device, is_async=is_async) as work:
            function(*arguments, **named)
        return work if is_async else None

    return call


_OF_TENSORS: dict[str, Callable[..., None]] = {
    **dict.fromkeys(("all_gather_into_tensor", "all_gather_single", "_all_gather_base"), _all_gather_single),
    **dict.fromkeys(("reduce_scatter_tensor", "reduce_scatter_single", "_reduce_scatter_base"), _reduce_scatter_single),
    "all_reduce": _all_reduce,
    "reduce": _reduce,
    "broadcast": _broadcast,
    "gather": _gather,
    "scatter": _scatter,
    "all_gather": _all_gather,
    "reduce_scatter": _reduce_scatter,
    "all_to_all": _all_to_all,
    "all_to_all_single": _all_to_all_single,
}
_OTHERS: dict[str, Callable[..., Any]] = {
    "barrier": _barrier,
    "monitored_barrier": lambda group=None, *_, **__: current().host_barrier(group.members),
    "all_gather_object": _all_gather_object,
    "broadcast_object_list": _broadcast_object_list,
    "gather_object": _gather_object,
    "scatter_object_list": _scatter_object_list,
}


def install(patches: Patches) -> None:
    functions = {name: _on_its_stream(function) for name, function in _OF_TENSORS.items()} | _OTHERS
    patches.set(c10d, **{name: groups.resolving(function) for name, function in functions.items()})
    patches.refuse(c10d, *_REFUSED.split())
