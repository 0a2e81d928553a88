"""The recorder of one rank. Each rank runs in a process of its own, where `current()` gives its recorder."""

import threading
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, NoReturn

import torch

from .._error import Error
from . import memory, places
from .addresses import Addresses, rank_stride
from .assumptions import Assumptions, Origin
from .kernel import Kernel
from .memory import Allocation, Naming, Tensor, View
from .processes import Link
from .streams import HOST, Mark, Step, Streams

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


def name_after_variable(allocation: Allocation, maker: str) -> None:
    variable, is_helpers = places.variable()
    allocation.name = variable or f"{maker}@{places.here()}"
    allocation.naming = Naming.PLACE if variable is None else Naming.HELPER if is_helpers else Naming.VARIABLE


class Rank:
    def __init__(self, rank: int, ranks: int, link: Link, target: str | None = None) -> None:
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
        self.assumptions = Assumptions()
        self.link = link
        self.before_waiting: list[Callable[[], None]] = []
        """Checks to make whenever the host is about to wait for the device."""
        self._thread = threading.get_ident()
        self._offsets: dict[bytes, int] = {}

    def refuse(self, why: str) -> NoReturn:
        error = Error(f"{places.here()}: {why}")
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
        address, name = self.addresses.take(size, symmetric), f"{maker}@{places.here()}"
        allocation = Allocation(name, Naming.PLACE, self.rank, address, *memory.dense_form(tensor), size)
        if by_variable:
            name_after_variable(allocation, maker)
        if symmetric:
            allocation.symmetric = allocation.escaped = True
            allocation.origin = Origin.SYMMETRIC_MEMORY
            if not self.assumptions.is_quiet:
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
        if op == "barrier":
            self.count_meeting(keys["ranks"])
        elif op in ("launch", "handshake", "write_word", "wait_word"):
            self.end_start_up()
        return self.add_quiet_step(op, stream=stream, **keys)

    def add_quiet_step(self, op: str, *, stream: int | None = None, **keys: Any) -> int:
        """For a step of a meeting that the caller counts. It leaves a quiet rank quiet."""
        if threading.get_ident() != self._thread:
            self.refuse("a second thread gives the GPU work or waits for it, which cannot be recorded")
        step: Step = {"op": op, **keys}
        step.setdefault("where", places.where())
        stream = self.streams.current if stream is None else stream
        number = self.streams.add(stream, step)
        if op in ("barrier", "handshake", "wait_word") and stream != HOST:
            self.streams.waits.append(number)
        return number

    def count_meeting(self, ranks: Sequence[int]) -> None:
        """Notes a call that may order any of these ranks after any other."""
        if len(ranks) < self.ranks:
            self.end_start_up()
        self.assumptions.meetings += self.assumptions.is_quiet

    def end_start_up(self) -> None:
        if self.assumptions.is_quiet:
            self.assumptions.is_quiet = False
            for allocation in self.allocations:
                if allocation.symmetric:
                    _share(allocation)

    def note_access(self, allocation: Allocation, stream: int, *, writes: bool) -> None:
        """The host follows values in the order of its calls. This notes where the device may take another order."""
        if writes:
            allocation.writes += 1
            allocation.writing_streams.add(stream)
        for (_, has_written), number in allocation.held_steps.items():
            if (writes or has_written) and not self.streams.has_finished(number, stream):
                self.assumptions.overtaking = self.assumptions.overtaking or (
                    f"its value comes from a stream that may be waiting for a signal, and the use of "
                    f"`{allocation.name}` at {places.here()} may overtake that stream"
                )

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
        may_wait: bool = True,
    ) -> None:
        """Runs a kernel on the current stream.

        Args:
            arguments: As the manifest has them, from `address_of` and `view_of`.
            tensors: The tensors among the arguments, by the name of their parameter.
            writes: Those that the kernel may write. By default it may write them all.
            writes_by_address: Whether it may write through a pointer that it made from an integer. That can be to any
                tensor whose `data_ptr()` was taken.
            may_wait: Whether it may spin until something else has run.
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
        if may_wait:
            self.streams.waits.append(number)
        written = [memory.allocation_of(tensor) for tensor in (given.values() if writes is None else writes)]
        # An offset from one tensor leads to another if it is the difference of their addresses.
        if writes_by_address or any(allocation.escaped for allocation in written):
            written += [allocation for allocation in self.allocations if allocation.escaped]
        why = f"the kernel {kernel.name}, launched at {places.here()}, may have written it"
        for allocation in written:
            allocation.known, allocation.why_unknown = False, why
            allocation.kernel_steps[self.streams.current] = number
            self.note_access(allocation, self.streams.current, writes=True)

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
                self.note_access(allocation, stream, writes=True)

    def end_launch(self) -> tuple[list[Step], bytes]:
        """The steps and the constants of one call of the host function."""
        constants = bytes(self.constants)
        self.constants, self._offsets = bytearray(), {}
        return self.streams.end_launch(), constants

    # Waiting

    def wait_on_host(self, mark: Mark) -> None:
        if not self.streams.have_finished(mark, HOST):
            for check in self.before_waiting:
                check()
            self.streams.wait(HOST, mark)
            self.add_step("join", stream=HOST)

    def synchronize(self, stream: int | None = None) -> None:
        """The host waits for one stream, or for the whole device."""
        streams = self.streams.on_device if stream is None else [stream]
        self.wait_on_host(frozenset().union(*map(self.streams.mark, streams)))

    def host_barrier(self, ranks: Iterable[int]) -> None:
        """The hosts of these ranks wait for each other in the recording. They wait for no stream."""
        self.add_step("barrier", stream=HOST, ranks=sorted(ranks))

    def exchange(self, value: object, what: str, ranks: Sequence[int] | None = None) -> list[Any]:
        """The values that these ranks, or all, bring to the same call, in the order of `ranks`.

        The processes really meet, and nothing is recorded. `what` names the call, and must be the same on all.
        """
        members = range(self.ranks) if ranks is None else ranks
        name = f"{what} of {sorted(members)}"
        with memory.unobserved():
            self.link.post(name, members, value)
            return self.link.take(name, members)
