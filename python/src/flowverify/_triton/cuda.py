"""`torch.cuda` and `torch.accelerator` for a GPU that is not there: its properties, streams and events."""

import uuid
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from types import SimpleNamespace
from typing import Any

import torch
import torch.utils._triton

from .patching import Patches, refused
from .rank import current
from .streams import DEFAULT, Mark
from .tensors import own_device

_MEMORY = 80 * 2**30
_MODELS = {
    # The name, the number of multiprocessors, and the KiB of shared memory that a program can ask for.
    "cuda:80": ("NVIDIA A100", 108, 163),
    "cuda:90": ("NVIDIA H100", 132, 227),
    "cuda:100": ("NVIDIA B200", 148, 227),
    "hip:gfx942": ("AMD Instinct MI300X", 304, 64),
    "hip:gfx950": ("AMD Instinct MI355X", 256, 160),
}


def _properties(device: Any = None) -> SimpleNamespace:
    target = current().target
    vendor, _, architecture = target.partition(":")
    usual = _MODELS["cuda:90" if vendor == "cuda" else "hip:gfx942"]
    name, processors, shared = _MODELS.get(target, (target, *usual[1:]))
    digits = architecture if vendor == "cuda" else architecture.removeprefix("gfx")[:-1]
    return SimpleNamespace(
        name=name,
        major=int(digits[:-1]),
        minor=int(digits[-1]),
        gcnArchName=architecture if vendor == "hip" else name,
        multi_processor_count=processors,
        uuid=uuid.UUID(int=current().rank),
        total_memory=_MEMORY,
        L2_cache_size=50 * 2**20,
        warp_size=32 if vendor == "cuda" else 64,
        max_threads_per_block=1024,
        max_threads_per_multi_processor=2048,
        regs_per_multiprocessor=65536,
        shared_memory_per_block=48 * 1024,
        shared_memory_per_block_optin=shared * 1024,
        shared_memory_per_multiprocessor=shared * 1024,
    )


class Stream:
    def __init__(self, device: Any = None, priority: int = 0, *, name: str | None = None, index: int = 0) -> None:
        self.index = index or current().streams.create(name)
        self.priority = priority
        self.device, self.device_index = own_device(), current().rank
        self.cuda_stream = self.stream_id = self.native_handle = self.index - DEFAULT
        self._outer: list[int] = []

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Stream) and other.index == self.index

    def __hash__(self) -> int:
        return self.index

    def __enter__(self) -> "Stream":
        self._outer.append(current().streams.current)
        _set_stream(self)
        return self

    def __exit__(self, *_: object) -> None:
        current().streams.current = self._outer.pop()

    def wait_event(self, event: "Event") -> None:
        event.wait(self)

    def wait_stream(self, stream: "Stream") -> None:
        self.wait_event(stream.record_event())

    def record_event(self, event: "Event | None" = None) -> "Event":
        event = event or Event()
        event.record(self)
        return event

    def synchronize(self) -> None:
        current().synchronize(self.index)

    def is_capturing(self) -> bool:
        return False

    @staticmethod
    def priority_range() -> tuple[int, int]:
        return 0, -3

    query = refused("Stream.query")


class Event:
    def __init__(self, *_: Any, interprocess: bool = False, **__: Any) -> None:
        if interprocess:
            current().refuse("an event that is shared between processes cannot be recorded")
        self._mark: Mark = frozenset()

    def record(self, stream: Stream | None = None) -> None:
        self._mark = current().streams.mark((stream or current_stream()).index)

    def wait(self, stream: Stream | None = None) -> None:
        current().streams.wait((stream or current_stream()).index, self._mark)

    def synchronize(self) -> None:
        current().wait_on_host(self._mark)

    query = refused("Event.query")
    elapsed_time = refused("Event.elapsed_time")


def current_stream(device: Any = None) -> Stream:
    return Stream(index=current().streams.current)


def stream_with_handle(handle: Any, device: Any = None) -> Stream:
    """The stream whose `cuda_stream` this is."""
    if not 0 <= int(handle) < len(current().streams.names) - DEFAULT:
        current().refuse(f"{int(handle):#x} is no stream that PyTorch made")
    return Stream(index=int(handle) + DEFAULT)


def _set_stream(stream: Stream) -> None:
    current().streams.current = stream.index


def _on_stream(stream: Stream | None) -> AbstractContextManager[object]:
    return nullcontext() if stream is None else stream


@contextmanager
def _no_effect(*_: Any, **__: Any) -> Iterator[None]:
    yield


def _nothing(*_: Any, **__: Any) -> None:
    pass


def _needs_a_gpu() -> None:
    current().refuse("this call of PyTorch's needs a real GPU, and cannot be recorded")


def install(patches: Patches) -> None:
    rank = current()
    both = {
        "is_available": lambda: True,
        "device_count": lambda: rank.ranks,
        "synchronize": lambda device=None: rank.synchronize(),
        "current_stream": current_stream,
        "set_stream": _set_stream,
        **dict.fromkeys(("empty_cache", "reset_peak_memory_stats"), _nothing),
        **dict.fromkeys(("memory_allocated", "max_memory_allocated", "memory_reserved"), lambda device=None: 0),
    }
    patches.set(
        torch.cuda,
        **both,
        **dict.fromkeys(("init", "set_device", "manual_seed", "manual_seed_all", "_sleep", "ipc_collect"), _nothing),
        **dict.fromkeys(("device", "device_of"), _no_effect),
        **dict.fromkeys(("stream", "StreamContext"), _on_stream),
        **dict.fromkeys(("is_bf16_supported", "can_device_access_peer", "is_initialized"), lambda *_, **__: True),
        _lazy_init=_needs_a_gpu,
        current_device=lambda: rank.rank,
        get_device_properties=_properties,
        get_device_name=lambda device=None: _properties().name,
        get_device_capability=lambda device=None: (_properties().major, _properties().minor),
        mem_get_info=lambda device=None: (_MEMORY, _MEMORY),
        is_current_stream_capturing=lambda: False,
        default_stream=lambda device=None: Stream(index=DEFAULT),
        get_rng_state=lambda device=None: torch.get_rng_state(),
        set_rng_state=lambda new_state, device=None: torch.set_rng_state(new_state),
        ExternalStream=stream_with_handle,
        Stream=Stream,
        Event=Event,
    )
    patches.refuse(torch.cuda, "CUDAGraph", "graph", "make_graphed_callables", "MemPool", "use_mem_pool")
    patches.set(torch._C, _cuda_getCurrentRawStream=lambda device: current_stream().cuda_stream)
    patches.set(torch.cuda.nvtx, range=_no_effect)
    patches.set(torch.cuda.nvtx, **dict.fromkeys(("range_push", "range_pop", "range_start", "range_end"), _nothing))
    patches.set(torch.cuda.nvtx, mark=_nothing)
    if hasattr(torch, "accelerator"):
        patches.set(
            torch.accelerator,
            **both,
            **dict.fromkeys(("current_device_index", "current_device_idx"), lambda: rank.rank),
            **dict.fromkeys(("set_device_index", "set_device_idx"), _nothing),
            current_accelerator=lambda check_available=False: torch.device("cuda"),
            device_index=_no_effect,
        )
    torch.Stream, torch.Event = Stream, Event
    patches.set(torch.utils._triton, has_triton=lambda *_, **__: True)

    # A function under `torch.compile` runs as it is written.
    torch.compiler.set_stance("force_eager")
