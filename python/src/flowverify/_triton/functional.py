"""PyTorch's functional collectives. Each starts an asynchronous collective into a new tensor."""

from collections.abc import Callable, Sequence
from typing import Any

import torch
import torch.distributed as dist
import torch.distributed._functional_collectives as functional

from . import groups, memory
from .memory import Allocation, Tensor
from .operations import STAND_INS
from .patching import Patches
from .work import Work

_works: dict[Allocation | None, Work] = {}


def _started(output: Tensor, work: Work) -> Tensor:
    if memory.find(output) is None:
        work.wait()
    else:
        _works[memory.find(output)] = work
    return output


def _wait(tensor: Tensor) -> Tensor:
    if work := _works.pop(memory.find(tensor), None):
        work.wait()
    return tensor


def _waiting_when_used(tensor: Tensor) -> Tensor:
    """Stands in for `AsyncCollectiveTensor`, which waits in the first operation that is not a view."""
    if allocation := memory.find(tensor):
        allocation.before_use = lambda: _wait(tensor)
    tensor.wait = tensor.trigger_wait = lambda: _wait(tensor)
    return tensor


def _reduction(name: Any) -> Any:
    return getattr(dist.ReduceOp, name.upper()) if isinstance(name, str) else name


def _with_rows(like: Tensor, rows: int) -> Tensor:
    return like.new_empty([rows, *like.shape[1:]])


def _all_reduce(tensor: Tensor, op: Any, group: Any) -> Tensor:
    output = tensor.clone(memory_format=torch.contiguous_format)
    return _started(output, dist.all_reduce(output, _reduction(op), group, async_op=True))


def _broadcast(tensor: Tensor, source: int, group: Any) -> Tensor:
    output = tensor.clone(memory_format=torch.contiguous_format)
    return _started(output, dist.broadcast(output, group=group, async_op=True, group_src=source))


def _all_gather(tensor: Tensor, size: int, group: Any) -> Tensor:
    output = _with_rows(tensor, size * len(torch.atleast_1d(tensor)))
    return _started(output, dist.all_gather_into_tensor(output, tensor, group, async_op=True))


def _reduce_scatter(tensor: Tensor, op: Any, size: int, group: Any) -> Tensor:
    output = _with_rows(tensor, len(tensor) // size)
    return _started(output, dist.reduce_scatter_tensor(output, tensor, _reduction(op), group, async_op=True))


def _all_to_all(tensor: Tensor, output_sizes: Sequence[int], input_sizes: Sequence[int], group: Any) -> Tensor:
    output = _with_rows(tensor, sum(output_sizes))
    return _started(output, dist.all_to_all_single(output, tensor, output_sizes, input_sizes, group, async_op=True))


_OPERATIONS: dict[str, Callable[..., Tensor]] = {
    "all_reduce": _all_reduce,
    "broadcast": _broadcast,
    "all_gather_into_tensor": _all_gather,
    "reduce_scatter_tensor": _reduce_scatter,
    "all_to_all_single": _all_to_all,
    "wait_tensor": _wait,
}


def install(patches: Patches) -> None:
    STAND_INS.update({f"_c10d_functional::{name}": function for name, function in _OPERATIONS.items()})
    patches.set(functional, _maybe_wrap_tensor=_waiting_when_used)
    patches.set(functional.c10d, _get_group_size_by_name=lambda group: groups.resolve(group).size())
