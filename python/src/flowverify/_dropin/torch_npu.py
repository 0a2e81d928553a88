"""Stand-ins for `torch_npu`, `torch.npu` and `torchair`, which manage devices that are not there."""

import enum
import importlib.machinery
import multiprocessing
import re
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from types import ModuleType, SimpleNamespace
from typing import Any, NoReturn

import torch

from . import npu, process_groups, settings

_DEVICES = 16
_SOCS = {2201: (220, "Ascend910B1"), 3510: (260, "Ascend950PR_9579")}
_WITH_NO_EFFECT = (
    *("init", "synchronize", "empty_cache", "reset_peak_memory_stats", "set_stream", "set_option"),
    *("set_compile_mode", "set_device_limit", "set_stream_limit", "reset_stream_limit"),
)


class Format(enum.IntEnum):
    ND = 2
    FRACTAL_NZ = 29


def adapt(_: ModuleType) -> None:
    npu.adapt()
    process_groups.adapt()
    torch.npu = _module("torch.npu", _device_functions())
    formats = {"Format": Format, "npu_format_cast": _cast_format, "npu_format_cast_": _set_format}
    _module("torch_npu", {"npu": torch.npu, "get_npu_format": _format_of, **formats})
    sys.modules["torch_npu.npu"] = torch.npu

    # A compiled graph would launch its kernels without Python, where nothing could check them.
    torch.compile = lambda model=None, **_: (lambda later: later) if model is None else model
    compiler_config = _module("torchair.configs.compiler_config", {"CompilerConfig": _AnySettings})
    configs = _module("torchair.configs", {"compiler_config": compiler_config})
    _module("torchair", {"configs": configs, "CompilerConfig": _AnySettings, "get_npu_backend": lambda **_: "eager"})

    register = torch.library.Library.impl

    def register_for_cpu(library: Any, operator: Any, function: Any, dispatch_key: str = "", **named: Any) -> Any:
        return register(
            library, operator, function, "CPU" if dispatch_key in ("NPU", "PrivateUse1") else dispatch_key, **named
        )

    torch.library.Library.impl = register_for_cpu


def _module(name: str, members: dict[str, Any]) -> ModuleType:
    def missing(member: str) -> "_OnlyOnDevice":
        return getattr(_OnlyOnDevice(name), member)  # type: ignore[no-any-return]

    module = sys.modules[name] = ModuleType(name)
    vars(module).update(members, __getattr__=missing, __path__=[], __spec__=importlib.machinery.ModuleSpec(name, None))
    return module


class _OnlyOnDevice:
    """Whatever has no stand-in. A test may name it, and is skipped if it calls it."""

    def __init__(self, name: str) -> None:
        self._name = name

    def __getattr__(self, member: str) -> "_OnlyOnDevice":
        if re.match("_[_a-z]", member):  # Python and pytest look for such names in every module.
            raise AttributeError(f"{self._name} has no attribute {member!r}")
        return _OnlyOnDevice(f"{self._name}.{member}")

    def __call__(self, *_: object, **__: object) -> NoReturn:
        """A skip would hide a failure that is under way, and only the test's own thread can skip it."""
        reason = f"{self._name} needs an NPU"
        is_the_test = multiprocessing.parent_process() is None and threading.current_thread() is threading.main_thread()
        if is_the_test and sys.exc_info()[0] is None and (pytest := sys.modules.get("pytest")):
            pytest.skip(reason, allow_module_level=True)
        raise RuntimeError(reason)


class _AnySettings(SimpleNamespace):
    """Takes any setting at any depth, for a part of the device's software that does not run here."""

    def __getattr__(self, name: str) -> "_AnySettings":
        if name.startswith("_"):
            raise AttributeError(name)
        return vars(self).setdefault(name, _AnySettings())  # type: ignore[no-any-return]


def _device_functions() -> dict[str, Any]:
    def soc() -> tuple[int, str]:
        return _SOCS[settings.current().architecture or 2201]

    def set_device(device: Any) -> None:
        npu.current_index = torch.device(device).index or 0

    def always(value: object) -> Callable[..., object]:
        return lambda *_, **__: value

    return {
        **dict.fromkeys(_WITH_NO_EFFECT, always(None)),
        **dict.fromkeys(("is_available", "is_initialized"), always(True)),
        **dict.fromkeys(("memory_allocated", "memory_reserved", "max_memory_allocated"), always(0)),
        **dict.fromkeys(("manual_seed", "manual_seed_all"), torch.default_generator.manual_seed),
        **dict.fromkeys(("current_stream", "default_stream"), always(_Stream())),
        **dict.fromkeys(("device", "stream"), always(nullcontext())),
        "device_count": always(_DEVICES),
        "set_device": set_device,
        "current_device": lambda: npu.current_index,
        "get_soc_version": lambda: soc()[0],
        "get_device_name": lambda device=None: soc()[1],
        "is_current_stream_capturing": lambda: npu.captured is not None,
        "config": _AnySettings(),
        "Stream": _Stream,
        "Event": _Stream,
        "NPUGraph": _Graph,
        "graph": _capturing,
    }


class _Stream:
    """Work is done as soon as it is queued, so there is nothing to wait for. It serves as an event too."""

    npu_stream = 0

    def __init__(self, *_: object, **__: object) -> None:
        pass

    def synchronize(self, *_: object) -> None:
        pass

    def query(self) -> bool:
        return True

    def record_event(self, event: object = None) -> object:
        return event or self

    wait = wait_stream = wait_event = record = synchronize
    elapsed_time = _OnlyOnDevice("timing an event")


class _Graph:
    def __init__(self) -> None:
        self._steps: list[Callable[[], object]] = []

    def capture_begin(self, *_: object, **__: object) -> None:
        npu.captured = self._steps = []

    def capture_end(self) -> None:
        npu.captured = None

    def replay(self) -> None:
        for step in self._steps:
            step()

    def reset(self) -> None:
        self._steps = []


@contextmanager
def _capturing(graph: _Graph, *_: object, **__: object) -> Iterator[None]:
    graph.capture_begin()
    try:
        yield
    finally:
        graph.capture_end()


def _format_of(tensor: torch.Tensor) -> int:
    """A format belongs to the storage. Its elements stay in rows whatever it is, as a recording holds them."""
    return int(getattr(tensor.untyped_storage(), "npu_format", Format.ND))


def _set_format(tensor: torch.Tensor, layout: int, **_: object) -> torch.Tensor:
    tensor.untyped_storage().npu_format = layout
    return tensor


def _cast_format(tensor: torch.Tensor, acl_format: int, **_: object) -> torch.Tensor:
    return _set_format(tensor.clone(memory_format=torch.contiguous_format), acl_format)
