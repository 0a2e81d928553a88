"""Tensors that go from one rank to another, with only the order that the flow of their data gives.

A sender copies its tensor aside and then sets a word. A receiver waits for that word and reads the copy. So a receiver
follows what its sender did before, and a sender follows nothing: NCCL may buffer what is sent.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import torch

from . import memory, values
from .assumptions import Origin
from .memory import Naming, Tensor
from .rank import current

_WORD = 4
_WORDS_IN_ALLOCATION = 256


@dataclass(frozen=True)
class Message:
    sender: int
    dtype: Any
    count: int
    """Of its elements, which are in row-major order."""
    data: bytes | None
    """The elements, if the host knows them."""
    address: int | None = None
    """Of the copy, unless the tensor is on the CPU."""
    name: str = ""
    origin: Origin = Origin.CONSTANTS
    why_unknown: str = ""

    @staticmethod
    def of(tensor: Tensor) -> "Message":
        """Reads the tensor on the current stream."""
        rank, source = current(), memory.find(tensor)
        if source is None:
            return Message(rank.rank, tensor.dtype, tensor.numel(), memory.bytes_of(tensor))
        copy = tensor.detach().clone(memory_format=torch.contiguous_format)
        allocation = memory.allocation_of(copy)
        allocation.rename(f"{source.name} as sent", Naming.GIVEN)
        data = memory.bytes_of(copy) if memory.is_known(copy) else None
        why = f"it comes from rank {rank.rank}, where {allocation.why_unknown}"
        address = rank.address_of(copy)
        return Message(rank.rank, copy.dtype, copy.numel(), data, address, source.name, allocation.origin, why)

    def tensor(self) -> Tensor:
        """The copy, with one axis."""
        with memory.unobserved():
            if self.address is None:
                result = torch.empty(self.count, dtype=self.dtype, device="cpu")
            else:
                result = current().tensor_at(self.name, self.sender, self.address, [self.count], self.dtype)
                allocation = memory.allocation_of(result)
                allocation.known, allocation.origin = self.data is not None, self.origin
                allocation.why_unknown = self.why_unknown
            if self.data:
                result.copy_(torch.frombuffer(bytearray(self.data), dtype=self.dtype))
            return result

    def check_fits(self, to: Tensor, what: str) -> None:
        if (self.dtype, self.count) != (to.dtype, to.numel()):
            current().refuse(f"{what} would move {self.count} elements of {self.dtype} into {to.numel()} of {to.dtype}")
        if (self.address is None) != (memory.find(to) is None):
            current().refuse(f'the ranks give {what} both "cuda" tensors and tensors on the CPU')

    def copy_to(self, to: Tensor, what: str) -> None:
        self.check_fits(to, what)
        to.copy_(self.tensor().view(to.shape))

    def stand_for(self, to: Tensor) -> None:
        """Tells the host what a step that was recorded earlier has copied from this message."""
        if self.data is not None:
            with memory.unobserved():
                to.detach().copy_(self.tensor().view(to.shape))
        if self.address is not None:
            values.wrote(to, known=self.data is not None, origin=self.origin, why_unknown=self.why_unknown)


def _unused_words() -> Iterator[int]:
    while True:
        words = current().allocate("messages sent", [_WORDS_IN_ALLOCATION], torch.int32, zeroed=True)
        start = current().address_of(words)
        yield from range(start, start + _WORD * _WORDS_IN_ALLOCATION, _WORD)


_words = _unused_words()


def announce() -> int:
    """Sets a new word on the current stream, and returns its address."""
    address = next(_words)
    current().add_quiet_step("write_word", address=address, bytes=_WORD, value=1)
    return address


def wait_for(address: int) -> None:
    current().add_quiet_step("wait_word", address=address, bytes=_WORD, comparison="==", value=1)


def transfer(what: str, members: Sequence[int], parts: Mapping[int, Tensor]) -> list[Message]:
    """Sends each part to the rank that is its key. Returns what was sent to this rank, in the order of `members`.

    All members must call it, and `what` must be the same on all.
    """
    rank = current()
    distinct = {id(tensor): tensor for tensor in parts.values()}
    made = {key: Message.of(tensor) for key, tensor in distinct.items()}
    sent = rank.exchange({receiver: made[id(tensor)] for receiver, tensor in parts.items()}, what, members)
    flows = {
        (message.sender, receiver)
        for theirs in sent
        for receiver, message in theirs.items()
        if message.count > 0 and message.sender != receiver
    }
    if len(flows) == len(members) * (len(members) - 1):
        rank.add_step("barrier", ranks=sorted(members))
    else:
        rank.count_meeting(members)
        words = rank.exchange(announce() if any(sender == rank.rank for sender, _ in flows) else None, what, members)
        for sender, word in zip(members, words, strict=True):
            if (sender, rank.rank) in flows:
                wait_for(word)
    return [theirs[rank.rank] for theirs in sent if rank.rank in theirs]
