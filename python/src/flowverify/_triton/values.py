"""What the host knows of device memory.

The CPU's storage of a "cuda" tensor holds its values until a kernel may have written them. From then on only the
recording's steps say what it holds.
"""

import torch

from . import memory, places
from .assumptions import Origin
from .memory import Tensor
from .rank import current
from .streams import HOST

READING_A_NUMBER = "reading a number (`item()`, `bool()` and the like)"


def wrote(tensor: Tensor, *, known: bool, origin: Origin = Origin.CONSTANTS, why_unknown: str = "") -> None:
    """Notes that a step of the current stream has written the tensor."""
    rank, allocation = current(), memory.allocation_of(tensor)
    streams = rank.streams
    rank.note_access(allocation, streams.current, writes=True)
    allocation.origin |= origin
    if known and streams.is_held(streams.current):
        allocation.origin |= Origin.HELD_STREAM
        allocation.held_steps[streams.current, True] = streams.last(streams.current)
    if allocation.rank != rank.rank:
        rank.end_start_up()
    # A kernel that is still running on another stream may write after this step.
    is_last = streams.have_finished(allocation.kernel_steps.values(), streams.current)
    memory.set_known(tensor, known and is_last)
    if why_unknown and not allocation.shared:
        allocation.why_unknown = why_unknown


def read(tensor: Tensor) -> None:
    """Notes that the current stream's last step has read known values."""
    rank, allocation = current(), memory.allocation_of(tensor)
    stream = rank.streams.current
    rank.note_access(allocation, stream, writes=False)
    if rank.streams.is_held(stream):
        allocation.held_steps[stream, False] = rank.streams.last(stream)


def origin_of(tensor: Tensor) -> Origin:
    """Call it when a step of the current stream reads the tensor."""
    rank, allocation = current(), memory.allocation_of(tensor)
    origin = allocation.origin
    if allocation.symmetric and rank.assumptions.is_quiet:
        rank.assumptions.meetings_before_read = rank.assumptions.meetings
    if allocation.escaped and not allocation.symmetric:
        origin |= Origin.ADDRESSED_MEMORY
    return origin | Origin.HELD_STREAM if rank.streams.is_held(rank.streams.current) else origin


def why_unknown(tensor: Tensor) -> str:
    allocation = memory.allocation_of(tensor)
    return f"the host does not know what `{allocation.name}` holds, since {allocation.why_unknown}"


def use_known(tensor: Tensor, what: str) -> None:
    """Notes that the host itself used the values, where the device would have read them on the current stream."""
    rank, allocation = current(), memory.allocation_of(tensor)
    if allocation.before_use:
        allocation.before_use()
    if not memory.is_known(tensor):
        rank.refuse(f"{what} cannot be recorded: {why_unknown(tensor)}")
    if tensor.numel() == 0:
        return
    origin, place = origin_of(tensor), places.here()
    for each in Origin:
        if each in origin:
            rank.assumptions.first_uses.setdefault(each, f"{place}: {what}")
    if Origin.INPUTS in origin:
        rank.note(f"At {place}, {what} used values from the inputs, so the recording holds only for these inputs.")
    rank.add_step("join")
    rank.folded_reads.append((rank.streams.steps[-1], allocation, memory.view_of(tensor), tensor.dtype))
    read(tensor)


def read_on_host(tensor: Tensor, what: str) -> Tensor:
    """A copy on the CPU. The host waits for the current stream, as it does for a real copy."""
    rank = current()
    use_known(tensor, what)
    if tensor.numel() > 0:
        rank.synchronize(rank.streams.current)
    with memory.unobserved():
        return tensor.detach().clone(memory_format=torch.preserve_format)


def settle_folded_reads() -> None:
    """Makes a real read of each use of known values that another stream or a peer could have raced with."""
    rank = current()
    for step, allocation, view, dtype in rank.folded_reads:
        if allocation.symmetric or allocation.writing_streams - {step["stream"], HOST}:
            allocation.used = True
            scratch = rank.allocate(f"copy of {allocation.name}", view["shape"], dtype)
            step.update({"op": "copy", "from": view, "to": rank.view_of(scratch)})
