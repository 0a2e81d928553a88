"""What the host knows of device memory.

The CPU's storage of a "cuda" tensor holds its values until a kernel may have written them. From then on only the
recording's steps say what it holds.
"""

import torch

from . import memory, places
from .memory import Origin, Tensor
from .rank import current
from .streams import HOST


def wrote(tensor: Tensor, *, known: bool, origin: Origin = Origin.CONSTANTS, why_unknown: str = "") -> None:
    """Notes that a step of the current stream has written the tensor."""
    streams = current().streams
    allocation = memory.allocation_of(tensor)
    allocation.writing_streams.add(streams.current)
    allocation.origin |= origin
    if allocation.rank != current().rank:
        current().end_start_up()
    # A kernel that is still running on another stream may write after this step.
    is_last = all(streams.has_finished(number, streams.current) for number in allocation.kernel_steps.values())
    memory.set_known(tensor, known and is_last)
    if why_unknown and not allocation.shared:
        allocation.why_unknown = why_unknown


def origin_of(tensor: Tensor) -> Origin:
    """Call it when a step reads the tensor."""
    allocation, start_up = memory.allocation_of(tensor), current().start_up
    if allocation.symmetric and not start_up.is_over:
        start_up.barriers_before_read = start_up.barriers
    return allocation.origin


def why_unknown(tensor: Tensor) -> str:
    allocation = memory.allocation_of(tensor)
    return f"the host does not know what `{allocation.name}` holds, since {allocation.why_unknown}"


def use_known(tensor: Tensor, what: str) -> None:
    """Notes that the host itself used the values, where the device would have read them on the current stream."""
    rank, allocation = current(), memory.allocation_of(tensor)
    if not memory.is_known(tensor):
        rank.refuse(f"{what} cannot be recorded: {why_unknown(tensor)}")
    if tensor.numel() == 0:
        return
    origin, place = origin_of(tensor), places.describe(places.where())
    if Origin.SYMMETRIC_MEMORY in origin:
        rank.start_up.first_use = rank.start_up.first_use or f"{place}: {what}"
    if Origin.INPUTS in origin:
        rank.note(f"At {place}, {what} used values from the inputs, so the recording holds only for these inputs.")
    rank.add_step("join")
    rank.folded_reads.append((rank.streams.steps[-1], allocation, memory.view_of(tensor), tensor.dtype))


def read_on_host(tensor: Tensor, what: str, *, waits: bool = True) -> Tensor:
    """A copy on the CPU. The host waits for the current stream, as it does for a real copy."""
    rank = current()
    use_known(tensor, what)
    if waits:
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
