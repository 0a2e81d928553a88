"""The stream on which a call of `torch.distributed` runs, and the handle that waits for it."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

import torch

from .groups import Group
from .patching import refused
from .rank import current
from .streams import HOST, Mark


@dataclass
class Work:
    blocks_host: bool
    mark: Mark = frozenset()
    unfinished: list[Callable[[], None]] = field(default_factory=list)
    """What is left to do once the peer's process has come to its own call."""

    def wait(self, timeout: Any = None) -> bool:
        rank = current()
        if self.blocks_host:
            rank.wait_on_host(self.mark)
        else:
            rank.streams.wait(rank.streams.current, self.mark)
        self.finish()
        return True

    def finish(self) -> None:
        while self.unfinished:
            self.unfinished.pop(0)()

    is_completed = refused("Work.is_completed")
    get_future = refused("Work.get_future")


@contextmanager
def running(group: Group, *, on_device: bool, is_async: bool, peer: int | None = None) -> Iterator[Work]:
    """Inside, the current stream is the one that carries out the call.

    NCCL runs asynchronous calls on a stream of the group's, or of a pair of ranks if there is one `peer`. Those on the
    CPU run in threads, side by side.
    """
    streams = current().streams
    outer = streams.current
    caller = streams.current = outer if on_device else HOST
    if is_async:
        name = f"group {group.group_name}" + ("" if peer is None else f" with rank {peer}")
        if on_device and peer not in group.streams:
            group.streams[peer] = streams.create(f"collectives of {name}")
        streams.current = group.streams[peer] if on_device else streams.create(f"thread of {name}", on_device=False)
        streams.wait(streams.current, streams.mark(caller))
    work = Work(blocks_host=not on_device)
    try:
        with torch.no_grad():
            yield work
        work.mark = streams.mark(streams.current)
    finally:
        streams.current = outer
