"""Copies between the CPU and the device that the host does not wait for.

Here they move their data at once. On a GPU they move it later, so the host must leave the CPU's tensor alone till then.
"""

from dataclasses import dataclass

from . import memory, places
from .memory import Tensor
from .rank import current
from .streams import HOST, Mark

_ATTRIBUTE = "_flowverify_is_pinned"


@dataclass(frozen=True)
class _Copy:
    tensor: Tensor
    """On the CPU."""
    mark: Mark
    place: str
    uploaded: bytes | None


_copies: list[_Copy] = []


def pin(tensor: Tensor) -> Tensor:
    setattr(memory.storage_of(tensor), _ATTRIBUTE, True)
    return tensor


def is_pinned(tensor: Tensor) -> bool:
    return hasattr(memory.storage_of(tensor), _ATTRIBUTE)


def started(tensor: Tensor, *, is_upload: bool) -> None:
    """Notes the copy that is the current stream's last step. The driver finishes with pageable memory at once."""
    if is_pinned(tensor) and tensor.numel() > 0:
        streams, data = current().streams, memory.bytes_of(tensor) if is_upload else None
        _copies.append(_Copy(tensor, streams.mark(streams.current), places.here(), data))


def _in_flight() -> list[_Copy]:
    streams = current().streams
    _copies[:] = [each for each in _copies if not streams.have_finished(each.mark, HOST)]
    return _copies


def check_read(tensor: Tensor, stream: int = HOST) -> None:
    """For a tensor that the host is about to use, or to copy on a stream."""
    for copy in _in_flight():
        is_download = copy.uploaded is None and memory.may_overlap(copy.tensor, tensor)
        if is_download and not current().streams.have_finished(copy.mark, stream):
            current().refuse(f"the host uses a tensor before it has waited for the `non_blocking` copy at {copy.place}")


def check_uploads() -> None:
    """Call it before the host waits. It compares the bytes, since NumPy can change them unseen."""
    for copy in _in_flight():
        if copy.uploaded is not None and copy.uploaded != memory.bytes_of(copy.tensor):
            current().refuse(f"the host changed a pinned tensor while the `non_blocking` copy at {copy.place} read it")
