"""One rank's calls of the host function, inside that rank's own process."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch

from .. import _draw
from .._error import Error
from .._graphs import Stages
from .._tensors import Array, from_torch, to_torch
from . import (
    collectives,
    cuda,
    cuda_driver,
    functional,
    groups,
    launches,
    memory,
    pinned,
    places,
    point_to_point,
    symmetric,
    tensors,
    unseen,
    values,
)
from .addresses import END
from .assumptions import Assumptions, Origin
from .autotuning import Choice, Round
from .kernel import Kernel
from .memory import Allocation, Naming
from .patching import Patches
from .processes import Link
from .rank import Rank
from .streams import HOST, Step

_LEFT_RUNNING = (
    "The host function returns with work left on another stream. Its calls are checked as if "
    "`torch.cuda.synchronize()` came between them, so to check calls that overlap, make them inside one."
)


@dataclass(frozen=True)
class Task:
    function: Callable[..., Any]
    inputs: Sequence[Sequence[Mapping[str, Array]]]
    """By launch and rank."""
    unwritten: frozenset[str]
    """The inputs that give only a type and a shape."""
    params: Sequence[Mapping[str, Any]]
    seed: int | None
    target: str | None
    stages: Stages | None
    scratch: Path


@dataclass
class Call:
    """What one call of the host function did."""

    steps: list[Step]
    constants: bytes
    outputs: dict[str, tuple[Any, tuple[int, ...]]]
    """The NumPy type and the shape of each."""


@dataclass
class Recorded:
    """All that a rank sends back. Its launches name kernels by their positions in its own list."""

    target: str
    streams: list[str]
    allocations: list[dict[str, Any]]
    multicasts: list[dict[str, Any]]
    kernels: list[Kernel]
    facts: dict[str, Any]
    notes: list[str]
    choices: list[Choice]
    assumptions: Assumptions
    calls: list[Call]


def record_rank(task: Task, tuning: Round, number: int, link: Link) -> Recorded:
    rank = Rank(number, len(task.params), link, task.target)
    rank.before_waiting.append(pinned.check_uploads)
    patches = Patches()
    for part in (unseen, cuda, cuda_driver, groups, collectives, point_to_point, functional, symmetric):
        part.install(patches)
    patches.spread(task.function)
    with _draw.seeded(task.seed), tensors.observed(), launches.intercept(task.scratch, task.stages, tuning):
        calls = [_call(task, rank, launch[number]) for launch in task.inputs]
        point_to_point.finish_all()
    values.settle_folded_reads()
    private = (each for each in rank.allocations if each.escaped and not each.symmetric)
    rank.assumptions.addressed = [range(each.address, each.address + each.size) for each in private]
    rank.assumptions.numbers = _numbers_in(calls)
    for call in calls:
        call.steps = _without_idle_joins(call.steps)
    return Recorded(
        target=rank.target,
        streams=rank.streams.names,
        allocations=_entries([each for each in rank.allocations if each.used or each.escaped]),
        multicasts=rank.multicasts,
        kernels=list(rank.kernels),
        facts=rank.facts,
        notes=rank.notes,
        choices=tuning.choices,
        assumptions=rank.assumptions,
        calls=calls,
    )


def _call(task: Task, rank: Rank, inputs: Mapping[str, Array]) -> Call:
    code = getattr(task.function, "__code__", None)
    where = [(code.co_filename, code.co_firstlineno)] if code else []
    given = {name: _input(rank, name, array, name in task.unwritten, where) for name, array in inputs.items()}
    try:
        returned = places.call_as_outermost(task.function, **given, **task.params[rank.rank])
    except Exception as exception:
        # A library may have turned the refusal into an exception that says less.
        raise (rank.refusal or exception) from (None if rank.refusal else exception.__cause__)
    pinned.check_uploads()
    if rank.refusal:
        raise rank.refusal
    if not isinstance(returned, Mapping | None):
        raise Error(f"the host function must return a dict from names to tensors, not a {type(returned).__name__}")

    outputs = {}
    for name, tensor in (returned or {}).items():
        if not isinstance(name, str) or not rank.is_on_device(tensor):
            raise Error(f'the host function must return "cuda" tensors by name, and {name!r} is not one')
        allocation = memory.allocation_of(tensor)
        allocation.rename(name, Naming.GIVEN)
        if allocation.before_use:
            allocation.before_use()
        with memory.unobserved():
            element = from_torch(torch.empty(0, dtype=tensor.dtype, device="cpu"), f"the output {name!r}")
        outputs[name] = (element.dtype, tuple(tensor.shape))
        # The caller would use it on the current stream, so work on any other must have been waited for.
        rank.add_step("output", stream=None, argument=name, where=where, **{"from": rank.view_of(tensor)})
    streams = rank.streams
    if len(task.inputs) > 1 and not streams.have_finished(map(streams.last, streams.on_device), streams.current):
        rank.note(_LEFT_RUNNING)
    return Call(*rank.end_launch(), outputs)


def _input(rank: Rank, name: str, array: Array, is_unwritten: bool, where: places.Where) -> Any:
    with memory.unobserved():
        data = to_torch(array)
        tensor = rank.allocate(name, data.shape, data.dtype).copy_(data)
    if not is_unwritten:
        rank.add_step("input", stream=HOST, argument=name, to=rank.view_of(tensor), where=where)
        allocation = memory.allocation_of(tensor)
        allocation.known, allocation.origin = True, Origin.INPUTS
    return tensor


def _numbers_in(calls: Sequence[Call]) -> Array:
    """Those of 64 bits that the calls pass to kernels or write to memory, in order of size."""
    steps = [step for call in calls for step in call.steps]
    given = [each for step in steps for each in (*step.get("arguments", ()), step.get("bits")) if isinstance(each, int)]
    tables = [np.frombuffer(call.constants, np.uint64) for call in calls]
    numbers = np.concatenate([np.array([each % 2**64 for each in given], np.uint64), *tables])
    return np.unique(numbers[numbers < END])


def _without_idle_joins(steps: list[Step]) -> list[Step]:
    """A join does nothing if it waits for no other stream and no step waits for it."""
    awaited = {position for step in steps for position in step.get("after", ())}
    kept = [n for n, step in enumerate(steps) if step["op"] != "join" or "after" in step or n in awaited]
    positions = {old: new for new, old in enumerate(kept)}
    for step in steps:
        if "after" in step:
            step["after"] = [positions[each] for each in step["after"]]
    return [steps[position] for position in kept]


def _entries(allocations: Sequence[Allocation]) -> list[dict[str, Any]]:
    """Of those that have one name, the first keeps it. One that kernels write goes before the others."""
    counts: dict[str, int] = {}
    names = {}
    for each in sorted(allocations, key=lambda each: (-each.naming, not each.kernel_steps)):
        count = counts[each.name] = counts.get(each.name, 0) + 1
        names[each] = each.name if count == 1 else f"{each.name}#{count}"
    return [
        {"name": names[each], "rank": each.rank, "address": each.address, "type": each.type, "shape": each.shape}
        | ({"zeroed": True} if each.zeroed else {})
        for each in allocations
    ]
