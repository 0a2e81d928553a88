"""The collectives of `torch.distributed`.

On "cuda" tensors a collective is a barrier, reads of the peers' memory, and another barrier, all on the current stream.
On the CPU's tensors and on objects the processes exchange the values themselves.
"""

import functools
import inspect
import pickle
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import torch
import torch.distributed as dist
from torch.distributed import distributed_c10d as c10d

from . import cuda, groups, memory, values
from .groups import Group
from .memory import Origin, Tensor
from .patching import Patches
from .rank import current

_COMBINE = {
    **{"SUM": torch.add, "AVG": torch.add, "PRODUCT": torch.mul, "MIN": torch.minimum, "MAX": torch.maximum},
    **{"BAND": torch.bitwise_and, "BOR": torch.bitwise_or, "BXOR": torch.bitwise_xor},
}
_REFUSED = """isend irecv batch_isend_irecv all_reduce_coalesced all_gather_coalesced send_object_list recv_object_list
    _coalescing_manager"""


@dataclass(frozen=True)
class _Offer:
    """A tensor, as its owner describes it to the other ranks."""

    rank: int
    dtype: Any
    shape: tuple[int, ...]
    data: bytes | None
    """Its elements, if the host knows them."""
    view: memory.View | None = None
    name: str = ""
    origin: Origin = Origin.CONSTANTS

    @staticmethod
    def of(tensor: Tensor) -> "_Offer":
        rank, allocation = current(), memory.find(tensor)
        data = memory.bytes_of(tensor) if allocation is None or memory.is_known(tensor) else None
        if allocation is None:
            return _Offer(rank.rank, tensor.dtype, tuple(tensor.shape), data)
        view = rank.view_of(tensor)
        return _Offer(
            rank.rank, tensor.dtype, tuple(tensor.shape), data, view, allocation.name, values.origin_of(tensor)
        )

    def tensor(self) -> Tensor:
        with memory.unobserved():
            if self.view is None:
                result = torch.empty(self.shape, dtype=self.dtype, device="cpu")
            else:
                strides = self.view["strides"]
                span = 1 + sum(max(size - 1, 0) * stride for size, stride in zip(self.shape, strides, strict=True))
                whole = current().tensor_at(self.name, self.rank, self.view["address"], [span], self.dtype)
                result = whole.as_strided(self.shape, strides)
                allocation = memory.allocation_of(result)
                allocation.known, allocation.origin = self.data is not None, self.origin
                allocation.why_unknown = f"a kernel of rank {self.rank} may have written it"
            if self.data:
                result.copy_(torch.frombuffer(bytearray(self.data), dtype=self.dtype).view(self.shape))
            return result


def _exchange(value: object, what: str, members: Sequence[int]) -> list[Any]:
    """In the order of `members`."""
    by_rank = dict(zip(sorted(members), current().exchange(value, f"`{what}`", members), strict=True))
    return [by_rank[member] for member in members]


@contextmanager
def _shared(
    what: str, members: Sequence[int], own: Sequence[Tensor], like: Tensor, *, hosts_meet: bool = True
) -> Iterator[list[list[Tensor]]]:
    """Gives the tensors that each member offers, which may be read inside. `like` is on the collective's device.

    `hosts_meet` says whether, on the CPU, every member must wait for every other.
    """
    rank, on_device = current(), memory.find(like) is not None
    offers = _exchange([_Offer.of(tensor) for tensor in own], what, members)
    if on_device:
        rank.add_step("barrier", ranks=sorted(members))
    elif hosts_meet:
        rank.host_barrier(members)
    yield [
        list(own) if member == rank.rank and on_device else [offer.tensor() for offer in theirs]
        for member, theirs in zip(members, offers, strict=True)
    ]
    if on_device:
        rank.add_step("barrier", ranks=sorted(members))


def _copy(what: str, to: Tensor, source: Tensor) -> None:
    if to.dtype != source.dtype or to.numel() != source.numel():
        sides = [f"{each.numel()} elements of {each.dtype}" for each in (source, to)]
        current().refuse(f"`{what}` would move {sides[0]} into {sides[1]}")
    to.copy_(source.reshape(to.shape))


def _reduced(what: str, parts: Sequence[Tensor], op: Any) -> Tensor:
    """A new tensor. Narrow floats are rounded once, since the order of a real reduction is not fixed."""
    name = next((name for name in _COMBINE if op == getattr(dist.ReduceOp, name)), None)
    if name is None:
        current().refuse(f"`{what}` cannot be recorded with this kind of reduction")
    if len({(part.dtype, part.numel()) for part in parts}) > 1:
        current().refuse(f"the ranks give `{what}` tensors of different sizes or types")
    first = parts[0]
    total = first.to(torch.float32 if first.is_floating_point() and first.itemsize < 4 else first.dtype, copy=True)
    for part in parts[1:]:
        _COMBINE[name](total, part.reshape(total.shape), out=total)
    return (total / len(parts) if name == "AVG" else total).to(first.dtype)


def _root(group: Group, rank: int | None, position: int | None) -> int:
    """Its position in the group."""
    return position if position is not None else group.members.index(rank or 0)


def _all_reduce(tensor: Tensor, op: Any = dist.ReduceOp.SUM, group: Any = None, async_op: bool = False) -> None:
    with _shared("all_reduce", group.members, [tensor], tensor) as offered:
        total = _reduced("all_reduce", [theirs[0] for theirs in offered], op)
    _copy("all_reduce", tensor, total)


def _reduce(
    tensor: Tensor,
    dst: int | None = None,
    op: Any = dist.ReduceOp.SUM,
    group: Any = None,
    async_op: bool = False,
    group_dst: int | None = None,
) -> None:
    is_root = group.position == _root(group, dst, group_dst)
    with _shared("reduce", group.members, [tensor], tensor, hosts_meet=False) as offered:
        total = _reduced("reduce", [theirs[0] for theirs in offered], op) if is_root else None
    if is_root:
        _copy("reduce", tensor, total)


def _broadcast(
    tensor: Tensor, src: int | None = None, group: Any = None, async_op: bool = False, group_src: int | None = None
) -> None:
    root = _root(group, src, group_src)
    with _shared("broadcast", group.members, [tensor] * (group.position == root), tensor, hosts_meet=False) as offered:
        if group.position != root:
            _copy("broadcast", tensor, offered[root][0])


def _all_gather(tensor_list: Sequence[Tensor], tensor: Tensor, group: Any = None, async_op: bool = False) -> None:
    with _shared("all_gather", group.members, [tensor], tensor) as offered:
        for to, theirs in zip(tensor_list, offered, strict=True):
            _copy("all_gather", to, theirs[0])


def _all_gather_single(output_tensor: Tensor, input_tensor: Tensor, group: Any = None, async_op: bool = False) -> None:
    _all_gather(output_tensor.view(group.size(), -1).unbind(), input_tensor, group)


def _reduce_scatter(
    output: Tensor, input_list: Sequence[Tensor], op: Any = dist.ReduceOp.SUM, group: Any = None, async_op: bool = False
) -> None:
    with _shared("reduce_scatter", group.members, input_list, output) as offered:
        total = _reduced("reduce_scatter", [theirs[group.position] for theirs in offered], op)
    _copy("reduce_scatter", output, total)


def _reduce_scatter_single(
    output: Tensor, input: Tensor, op: Any = dist.ReduceOp.SUM, group: Any = None, async_op: bool = False
) -> None:
    _reduce_scatter(output, input.view(group.size(), -1).unbind(), op, group)


def _all_to_all(
    output_tensor_list: Sequence[Tensor], input_tensor_list: Sequence[Tensor], group: Any = None, async_op: bool = False
) -> None:
    with _shared("all_to_all", group.members, input_tensor_list, input_tensor_list[0]) as offered:
        for to, theirs in zip(output_tensor_list, offered, strict=True):
            _copy("all_to_all", to, theirs[group.position])


def _all_to_all_single(
    output: Tensor,
    input: Tensor,
    output_split_sizes: Sequence[int] | None = None,
    input_split_sizes: Sequence[int] | None = None,
    group: Any = None,
    async_op: bool = False,
) -> None:
    def parts(tensor: Tensor, sizes: Sequence[int] | None) -> Any:
        return tensor.split(list(sizes or [len(tensor) // group.size()] * group.size()))

    _all_to_all(parts(output, output_split_sizes), parts(input, input_split_sizes), group)


def _send(tensor: Tensor, dst: int | None = None, group: Any = None, tag: int = 0, group_dst: Any = None) -> None:
    pair = [current().rank, group.members[_root(group, dst, group_dst)]]
    with _shared(f"send from rank {pair[0]}", pair, [tensor], tensor):
        pass


def _recv(tensor: Tensor, src: int | None = None, group: Any = None, tag: int = 0, group_src: Any = None) -> int:
    if src is None and group_src is None:
        current().refuse("`recv` from any rank cannot be recorded")
    pair = [group.members[_root(group, src, group_src)], current().rank]
    with _shared(f"send from rank {pair[0]}", pair, [], tensor) as offered:
        _copy("recv", tensor, offered[0][0])
    return int(pair[0])


def _barrier(group: Any = None, async_op: bool = False, *_: Any, **__: Any) -> None:
    rank = current()
    if async_op and group.uses_device:
        rank.add_step("barrier", ranks=sorted(group.members))
        return
    if group.uses_device:
        rank.synchronize(rank.streams.current)
    rank.host_barrier(group.members)


def _objects(what: str, value: object, group: Group) -> list[Any]:
    if group.uses_device:
        current().synchronize(current().streams.current)
    return [pickle.loads(each) for each in _exchange(pickle.dumps(value), what, group.members)]


def _all_gather_object(object_list: list[Any], obj: object, group: Any = None, **_: Any) -> None:
    object_list[: group.size()] = _objects("all_gather_object", obj, group)
    current().host_barrier(group.members)


def _broadcast_object_list(
    object_list: list[Any], src: Any = None, group: Any = None, device: Any = None, group_src: Any = None, **_: Any
) -> None:
    root = _root(group, src, group_src)
    given = _objects("broadcast_object_list", object_list if group.position == root else None, group)
    if group.position != root:
        object_list[:] = given[root]


def _gather_object(
    obj: object, object_gather_list: Any = None, dst: Any = None, group: Any = None, group_dst: Any = None, **_: Any
) -> None:
    given = _objects("gather_object", obj, group)
    if group.position == _root(group, dst, group_dst):
        object_gather_list[:] = given


class _Work:
    def __init__(self, event: cuda.Event, blocks_host: bool) -> None:
        self._event, self._blocks_host = event, blocks_host

    def wait(self, timeout: Any = None) -> bool:
        self._event.wait()
        if self._blocks_host:
            self._event.synchronize()
        return True

    def is_completed(self) -> bool:
        current().refuse("`Work.is_completed` cannot be recorded")


def _collective(function: Callable[..., Any]) -> Callable[..., Any]:
    """Resolves the group. An asynchronous call runs on the group's own stream, as NCCL's does."""
    signature = inspect.signature(function)

    @functools.wraps(function)
    def call(*arguments: Any, **named: Any) -> Any:
        bound = signature.bind(*arguments, **named)
        bound.apply_defaults()
        if groups.is_outside(bound.arguments["group"]):
            return None
        group = bound.arguments["group"] = groups.resolve(bound.arguments["group"])
        with torch.no_grad():
            if not bound.arguments.get("async_op"):
                return function(*bound.args, **bound.kwargs)
            group.stream = group.stream or cuda.Stream(name=f"collectives of group {group.group_name}")
            group.stream.wait_stream(cuda.current_stream())
            with group.stream:
                function(*bound.args, **bound.kwargs)
            return _Work(group.stream.record_event(), blocks_host=function is _barrier and group.uses_device)

    return call


_COLLECTIVES: dict[str, Callable[..., Any]] = {
    **dict.fromkeys(("all_gather_into_tensor", "all_gather_single", "_all_gather_base"), _all_gather_single),
    **dict.fromkeys(("reduce_scatter_tensor", "reduce_scatter_single", "_reduce_scatter_base"), _reduce_scatter_single),
    "all_reduce": _all_reduce,
    "reduce": _reduce,
    "broadcast": _broadcast,
    "all_gather": _all_gather,
    "reduce_scatter": _reduce_scatter,
    "all_to_all": _all_to_all,
    "all_to_all_single": _all_to_all_single,
    "send": _send,
    "recv": _recv,
    "barrier": _barrier,
    "monitored_barrier": lambda group=None, *_, **__: current().host_barrier(group.members),
    "all_gather_object": _all_gather_object,
    "broadcast_object_list": _broadcast_object_list,
    "gather_object": _gather_object,
}


def install(patches: Patches) -> None:
    patches.set(c10d, **{name: _collective(function) for name, function in _COLLECTIVES.items()})
    patches.refuse(c10d, "gather", "scatter", "scatter_object_list", *_REFUSED.split())
