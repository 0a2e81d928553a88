"""The recorder of one rank. Each rank runs in a process of its own, where `current()` gives its recorder."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NoReturn

import torch

from .._error import Error
from . import memory, places
from .addresses import Addresses, rank_stride
from .kernel import Kernel
from .memory import Allocation, Naming, Origin, Tensor, View
from .processes import Meet
from .start_up import StartUp
from .streams import HOST, Mark, Step, Streams

__all__ = ["CONSTANTS", "Kernel", "Rank", "current"]

CONSTANTS = "host constants"
"""The argument whose bytes are all the values that the host computed."""

_current: "Rank | None" = None


def is_recording() -> bool:
    return _current is not None


def current() -> "Rank":
    if _current is None:
        raise Error("no host function is being recorded in this process")
    return _current


def _share(allocation: Allocation) -> None:
    allocation.shared, allocation.known = True, False
    allocation.why_unknown = "it is symmetric memory, which peers may write"


class Rank:
    def __init__(self, rank: int, ranks: int, meet: Meet, target: str | None = None) -> None:
        """Becomes the current recorder."""
        global _current
        _current = self
        self.rank, self.ranks, self.target = rank, ranks, target or "cuda:90"
        self._target_is_given = target is not None
        self.rank_stride = rank_stride(ranks)
        self.addresses = Addresses(rank, ranks)
        self.streams = Streams()
        self.allocations: list[Allocation] = []
        self.multicasts: list[dict[str, Any]] = []
        self.kernels: dict[Kernel, int] = {}
        self.constants = bytearray()
        self.facts: dict[str, Any] = {}
        """Keys for the manifest that the compiler knows, such as `barrier_before_release`."""
        self.notes: list[str] = []
        """Sentences for the report."""
        self.refusal: Error | None = None
        """The first thing that could not be recorded. It holds even if the host function catches the exception."""
        self.folded_reads: list[tuple[Step, Allocation, View, Any]] = []
        """Where the host used known values in place of a read: the step that stands for it, and what was read."""
        self.start_up = StartUp()
        self._meet = meet
        self._offsets: dict[bytes, int] = {}

    def refuse(self, why: str) -> NoReturn:
        error = Error(f"{places.describe(places.where())}: {why}")
        self.refusal = self.refusal or error
        raise error

    def note(self, sentence: str) -> None:
        if sentence not in self.notes:
            self.notes.append(sentence)

    def suggest_target(self, target: str) -> None:
        """Takes effect unless the user named a target, or a kernel has been compiled."""
        if not self._target_is_given and not self.facts:
            self.target = target

    # Memory

    def allocate(
        self,
        name: str | None,
        shape: Sequence[int],
        dtype: Any,
        symmetric: bool = False,
        zeroed: bool = False,
        maker: str | None = None,
    ) -> Tensor:
        """A new "cuda" tensor. Without a name it takes that of the user's variable.

        The nth symmetric allocation of each rank is `rank_stride` after that of the rank before. `zeroed` memory is so
        from the start of the run, by no step. `maker` names an intermediate result, which no variable holds.
        """
        with memory.unobserved():
            tensor = torch.empty(tuple(shape), dtype=dtype, device="cpu")
            if zeroed and not symmetric:
                memory.storage_of(tensor).fill_(0)
        allocation = self.adopt(tensor, maker or "empty", symmetric, by_variable=maker is None)
        allocation.zeroed, allocation.known = zeroed, zeroed and not symmetric
        if name is not None:
            allocation.rename(name, Naming.GIVEN)
        return tensor

    def adopt(self, tensor: Tensor, maker: str, symmetric: bool = False, by_variable: bool = True) -> Allocation:
        """Makes the storage of a new CPU tensor into device memory, which is unwritten."""
        size = memory.storage_of(tensor).nbytes()
        variable = places.variable() if by_variable else None
        name = variable or f"{maker}@{places.describe(places.where())}"
        naming = Naming.VARIABLE if variable else Naming.PLACE
        address = self.addresses.take(size, symmetric)
        allocation = Allocation(name, naming, self.rank, address, *memory.dense_form(tensor), size)
        if symmetric:
            allocation.symmetric = allocation.escaped = True
            allocation.origin = Origin.SYMMETRIC_MEMORY
            if self.start_up.is_over:
                _share(allocation)
        memory.attach(tensor, allocation)
        self.allocations.append(allocation)
        return allocation

    def tensor_at(self, name: str, rank: int, address: int, shape: Sequence[int], dtype: Any) -> Tensor:
        """A dense tensor on memory that another rank allocated."""
        with memory.unobserved():
            tensor = torch.empty(tuple(shape), dtype=dtype, device="cpu")
        size = memory.storage_of(tensor).nbytes()
        allocation = Allocation(name, Naming.GIVEN, rank, address, *memory.dense_form(tensor), size, shared=True)
        allocation.why_unknown = f"it is the memory of rank {rank}"
        memory.attach(tensor, allocation)
        return tensor

    def upload(self, name: str, values: Sequence[int] | Tensor, dtype: Any = torch.int64) -> Tensor:
        """A constant table on the device. The host writes it, so all steps that are added later can read it."""
        with memory.unobserved():
            table = torch.as_tensor(values, dtype=dtype, device="cpu")
            tensor = self.allocate(name, table.shape, dtype).copy_(table)
        self.write_constant(tensor, memory.bytes_of(table), HOST)
        memory.set_known(tensor, True)
        memory.allocation_of(tensor).escaped = True
        return tensor

    def is_on_device(self, value: object) -> bool:
        return memory.find(value) is not None

    def address_of(self, tensor: Tensor) -> int:
        """For a step. What `data_ptr()` gives the user is the same, but may then reach any kernel."""
        memory.allocation_of(tensor).used = True
        return memory.address_of(tensor)

    def view_of(self, tensor: Tensor) -> View:
        memory.allocation_of(tensor).used = True
        return memory.view_of(tensor)

    # Steps

    def add_step(self, op: str, *, stream: int | None = None, **keys: Any) -> int:
        """Adds to the current stream unless another is named. Returns the step's number."""
        if op == "barrier" and len(keys["ranks"]) == self.ranks:
            self.start_up.barriers += not self.start_up.is_over
        elif op in ("barrier", "launch", "handshake", "write_word", "wait_word"):
            self.end_start_up()
        step: Step = {"op": op, **keys}
        step.setdefault("where", places.where())
        return self.streams.add(self.streams.current if stream is None else stream, step)

    def end_start_up(self) -> None:
        if not self.start_up.is_over:
            self.start_up.is_over = True
            for allocation in self.allocations:
                if allocation.symmetric:
                    _share(allocation)

    def add_launch(
        self,
        kernel: Kernel,
        grid: Sequence[int],
        arguments: Sequence[Any],
        *,
        overlaps: bool = False,
        tensors: Mapping[str, Tensor] | None = None,
        writes: Iterable[Tensor] | None = None,
        writes_by_address: bool = True,
    ) -> None:
        """Runs a kernel on the current stream.

        Args:
            arguments: As the manifest has them, from `address_of` and `view_of`.
            tensors: The tensors among the arguments, by the name of their parameter.
            writes: Those that the kernel may write. By default it may write them all.
            writes_by_address: Whether it may write through a pointer that it made from an integer. That can be to any
                tensor whose `data_ptr()` was taken.
        """
        given = tensors or {}
        for name, tensor in given.items():
            memory.allocation_of(tensor).rename(name, Naming.PARAMETER)
        sizes = [*map(int, grid), 1, 1, 1][:3]
        if 0 in sizes:
            return
        index = self.kernels.setdefault(kernel, len(self.kernels))
        keys = {"overlaps": True} if overlaps else {}
        number = self.add_step("launch", stream=None, kernel=index, grid=sizes, arguments=list(arguments), **keys)
        written = [memory.allocation_of(tensor) for tensor in (given.values() if writes is None else writes)]
        if writes_by_address:
            written += [allocation for allocation in self.allocations if allocation.escaped]
        why = f"the kernel {kernel.name}, launched at {places.describe(places.where())}, may have written it"
        for allocation in written:
            allocation.known, allocation.why_unknown = False, why
            allocation.kernel_steps[self.streams.current] = number
            allocation.writing_streams.add(self.streams.current)

    def write_constant(self, tensor: Tensor, data: bytes, stream: int | None = None) -> None:
        """Adds the step that gives a tensor these elements, which are in row-major order. One stands for all."""
        if tensor.numel() == 0:
            return
        first = data[: tensor.element_size()]
        if data == first * (len(data) // len(first)):
            self.add_step("fill", stream=stream, to=self.view_of(tensor), bits=int.from_bytes(first, "little"))
            return
        if data not in self._offsets:
            self._offsets[data] = len(self.constants)
            self.constants += data + bytes(-len(data) % 16)
        self.add_step("input", stream=stream, argument=CONSTANTS, to=self.view_of(tensor), offset=self._offsets[data])

    def write_word(self, address: int, size: int, value: int, stream: int | None = None) -> None:
        stream = self.streams.current if stream is None else stream
        self.add_step("write_word", stream=stream, address=address, bytes=size, value=value)
        for allocation in self.allocations:
            if 0 <= address - allocation.address < allocation.size:
                allocation.known, allocation.why_unknown = False, "a stream has signalled in it"
                allocation.writing_streams.add(stream)

    def end_launch(self) -> tuple[list[Step], bytes]:
        """The steps and the constants of one call of the host function."""
        constants = bytes(self.constants)
        self.constants, self._offsets = bytearray(), {}
        return self.streams.end_launch(), constants

    # Waiting

    def wait_on_host(self, mark: Mark) -> None:
        if not all(self.streams.has_finished(number, HOST) for number in mark):
            self.streams.wait(HOST, mark)
            self.add_step("join", stream=HOST)

    def synchronize(self, stream: int | None = None) -> None:
        """The host waits for one stream, or for the whole device."""
        streams = range(len(self.streams.names)) if stream is None else [stream]
        self.wait_on_host(frozenset().union(*map(self.streams.mark, streams)))

    def host_barrier(self, ranks: Iterable[int] | None = None) -> None:
        """The hosts of these ranks, or of all, wait for each other in the recording. They wait for no stream."""
        self.add_step("barrier", stream=HOST, ranks=self._members(ranks))

    def exchange(self, value: object, what: str, ranks: Iterable[int] | None = None) -> list[Any]:
        """The values that these ranks, or all, bring to the same call, in the order of their ranks.

        The processes really meet, and nothing is recorded. `what` names the call, and must be the same on all.
        """
        with memory.unobserved():
            return self._meet(what, tuple(self._members(ranks)), value)

    def _members(self, ranks: Iterable[int] | None) -> list[int]:
        return sorted(range(self.ranks) if ranks is None else ranks)
