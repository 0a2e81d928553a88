"""`send`, `recv` and their asynchronous forms.

Each side tells the other of its call at once, and its process blocks only when it waits. A receiver therefore records
its steps before it knows the sender's addresses, and fills those in later.
"""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import torch
from torch.distributed import distributed_c10d as c10d

from . import groups, memory, messages, values
from .groups import Group
from .memory import Tensor
from .messages import Message
from .patching import Patches
from .rank import current
from .work import Work, running

_started: list[Work] = []
_counts: Counter[str] = Counter()
"""How many calls this rank has made on each channel."""


@dataclass(frozen=True)
class _Operation:
    sends: bool
    tensor: Tensor
    group: Group
    peer: int
    tag: int

    def channel(self, outgoing: bool) -> str:
        """Calls on one channel are matched in their order. NCCL has no tags."""
        sender, receiver = (current().rank, self.peer) if outgoing else (self.peer, current().rank)
        tag = f" with tag {self.tag}" if self.tag and memory.find(self.tensor) is None else ""
        return f"`send` from rank {sender} to rank {receiver}{tag} in group {self.group.group_name}"


def _send(operation: _Operation, number: int) -> Callable[[], None]:
    rank, channel = current(), operation.channel(outgoing=True)
    message = Message.of(operation.tensor)
    word = messages.announce() if message.count > 0 else None
    receives = _counts[operation.channel(outgoing=False)]
    rank.link.post(f"{channel} (number {number})", [operation.peer], (message, word, receives))

    def finish() -> None:
        rank.link.take(f"the `recv` for {channel} (number {number})", [operation.peer])

    return finish


def _receive(operation: _Operation, number: int, earlier_sends: int) -> Callable[[], None]:
    rank, to, channel = current(), operation.tensor, operation.channel(outgoing=False)
    rank.link.post(f"the `recv` for {channel} (number {number})", [operation.peer], None)
    allocation = memory.find(to)
    wait: dict[str, Any] = {}
    source: dict[str, Any] = {}
    if to.numel() > 0:
        messages.wait_for(0)
        wait = rank.streams.steps[-1]
        if allocation is not None:
            source = rank.view_of(to) | {"strides": list(torch.empty(to.shape, device="meta").stride())}
            rank.add_step("copy", stream=None, **{"from": source, "to": rank.view_of(to)})
            values.wrote(to, known=False, why_unknown="a `recv` is writing it")
    writes = allocation and allocation.writes

    def finish() -> None:
        ((message, word, receives),) = rank.link.take(f"{channel} (number {number})", [operation.peer])
        message.check_fits(to, channel)
        if allocation is not None and earlier_sends > receives:
            rank.refuse(
                f"ranks {rank.rank} and {operation.peer} both send before they receive, so NCCL may hang; "
                "use `batch_isend_irecv`"
            )
        wait["address"], source["address"] = word, message.address
        if writes == (allocation and allocation.writes):
            message.stand_for(to)

    return finish


def _start(operations: Sequence[_Operation], *, is_async: bool, peer: int | None = None) -> Work:
    """The operations run side by side, so none of the sends waits for a receive."""
    current().end_start_up()
    before = _counts.copy()
    numbered = []
    for each in sorted(operations, key=lambda each: not each.sends):
        _counts[each.channel(each.sends)] += 1
        numbered.append((each, _counts[each.channel(each.sends)]))
    on_device = memory.find(operations[0].tensor) is not None
    with running(operations[0].group, on_device=on_device, is_async=is_async, peer=peer) as work:
        for each, number in numbered:
            finish = _send(each, number) if each.sends else _receive(each, number, before[each.channel(outgoing=True)])
            work.unfinished.append(finish)
    _started.append(work)
    return work


def _single(sends: bool, tensor: Tensor, group: Group, peer: Any, position: Any, tag: int, is_async: bool) -> Any:
    if peer is None and position is None:
        current().refuse("`send` and `recv` can be recorded only with the rank of their peer")
    peer = group.member(peer, position)
    if peer == current().rank:
        raise ValueError("a rank can send to itself only in `batch_isend_irecv`")
    work = _start([_Operation(sends, tensor, group, peer, tag)], is_async=is_async, peer=peer)
    if is_async:
        return work
    work.finish()
    return None if sends else peer


def _sending(is_async: bool) -> Callable[..., Any]:
    def send(tensor: Tensor, dst: Any = None, group: Any = None, tag: int = 0, group_dst: Any = None) -> Any:
        return _single(True, tensor, group, dst, group_dst, tag, is_async)

    return groups.resolving(send)


def _receiving(is_async: bool) -> Callable[..., Any]:
    def recv(tensor: Tensor, src: Any = None, group: Any = None, tag: int = 0, group_src: Any = None) -> Any:
        return _single(False, tensor, group, src, group_src, tag, is_async)

    return groups.resolving(recv)


def _batch(p2p_op_list: Sequence[Any]) -> list[Work]:
    if len({each.group for each in p2p_op_list}) != 1:
        raise ValueError("`batch_isend_irecv` needs at least one operation, and all in one group")
    group = groups.resolve(p2p_op_list[0].group)
    listed = [_Operation(each.op is c10d.isend, each.tensor, group, each.peer, each.tag) for each in p2p_op_list]
    work = _start(listed, is_async=True)
    return [work] * (1 if memory.find(listed[0].tensor) else len(listed))


def finish_all() -> None:
    """Also the calls that nobody has waited for."""
    for work in _started:
        work.finish()


def install(patches: Patches) -> None:
    patches.set(c10d, send=_sending(False), isend=_sending(True), recv=_receiving(False), irecv=_receiving(True))
    patches.set(c10d, batch_isend_irecv=_batch)
