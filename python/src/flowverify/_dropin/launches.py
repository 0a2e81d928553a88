"""PyPTO's ways to launch a kernel, each turned to the verifier."""

import functools
import math
import sys
import threading
import warnings
from collections import OrderedDict
from collections.abc import Callable, Hashable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from types import FrameType, ModuleType
from typing import Any

import torch

from .._error import Error
from .._pypto import chip, isolation, memory, releases
from .._pypto.block import Block
from .._pypto.kernel import Call, declared_by
from .._tensors import Array, Declared, from_torch
from . import npu, settings
from .fingerprint import fingerprint
from .launch import Compilations, launch, refuse

_MOST_KEPT = 32
"""Compiled kernels."""

_borrowed: list[torch.Tensor] = []
"""PyPTO holds only the address of a tensor from `from_torch`. These are kept until their test ends."""

_verify_data: list[Array | None] = []
"""With these, PyPTO's verifier runs the next `pypto.function` as soon as it is compiled."""

_launching = threading.RLock()
"""PyPTO's state belongs to the process, so its threads take turns."""


def adapt(pypto: ModuleType) -> None:
    release = releases.installed()
    if architecture := settings.current().architecture:
        chip.choose(release, architecture)
    jits, blocks = _Jits(release), _Blocks(release)
    bindings = release.bindings

    wrapper = release.pypto.frontend.parser.entry.JitCallableWrapper
    wrapper.__call__ = lambda jit, *arguments, **named: jits.launch(jit, arguments, named)
    release.pypto.function = blocks.function
    bindings.SetVerifyData = _set_verify_data
    bindings.DeviceRunOnceDataFromHost = bindings.CostModelRunOnceDataFromHost = blocks.launch
    bindings.OperatorDeviceSynchronize = lambda stream: ""
    for binding in ("LaunchKernelTorch", "OperatorDeviceRunOnceDataFromDevice"):
        setattr(bindings, binding, functools.partial(_refuse_binding, binding))
    release.pypto.from_torch = release.pypto.converter.from_torch = _borrowing(pypto.from_torch)


def end_test() -> None:
    """PyPTO crashes on a kernel that follows another with no reset, and its own tests rely on a process for each."""
    release = releases.installed()
    if memory.take_goldens(release):
        warnings.warn("no launch used the goldens that set_verify_golden_data was given", stacklevel=1)
    _verify_data.clear()
    _borrowed.clear()
    release.bindings.Reset()


def _set_verify_data(inputs: Sequence[Any], outputs: Sequence[Any], goldens: Sequence[Any]) -> None:
    arrays = (memory.array_of(data) for data in (*inputs, *outputs))
    _verify_data[:] = [array if array is None else array.copy() for array in arrays]


def _refuse_binding(binding: str, *_: object) -> None:
    refuse("a kernel", f"it was launched through {binding}, and not by calling it")


def _borrowing(convert: Callable[..., Any]) -> Callable[..., Any]:
    @functools.wraps(convert)
    def wrapper(tensor: torch.Tensor, *arguments: Any, **named: Any) -> Any:
        _borrowed.append(tensor)
        return convert(tensor, *arguments, **named)

    return wrapper


@dataclass
class _Kept:
    compilations: Compilations
    test: str
    """The last that launched it."""
    fingerprint: Hashable


class _Jits:
    def __init__(self, release: releases.Release) -> None:
        self._release = release
        self._kept: OrderedDict[Hashable, _Kept] = OrderedDict()

    def launch(self, jit: Any, arguments: tuple[Any, ...], named: dict[str, Any]) -> None:
        __tracebackhide__ = True
        tensors, params, _ = jit._parse_call_args(arguments, named)
        self._release.check_arguments(jit, tensors)
        goldens = memory.take_goldens(self._release)
        _verify_data.clear()
        call = Call(self._release, jit, tensors, params)
        key = self._key(call)

        def run() -> None:
            __tracebackhide__ = True
            with _launching:
                compilations = self._compilations(key, call)
                try:
                    launch(compilations, (from_torch(tensor, "an argument") for tensor in tensors), goldens)
                finally:
                    # The key names the parameters by their addresses, so those stay alive. The tensors need not.
                    compilations.compiler = Call(self._release, jit, [], params)

        if npu.captured is None:
            run()
        else:
            npu.captured.append(run)

    def _key(self, call: Call) -> Hashable:
        """Two launches share a compilation only if they would on a device, and PyPTO's options are the same too."""
        types = tuple(
            (
                tensor.dtype,
                tuple(-1 if axis in declared.dynamic_axes else n for axis, n in enumerate(tensor.shape)),
                tensor.is_contiguous(),
                sys.modules["torch_npu"].get_npu_format(tensor),
            )
            for tensor, declared in zip(call.tensors, declared_by(self._release, call.jit), strict=True)
        )
        options = repr(sorted(self._release.bindings.CurrentScope().GetAllConfig().items()))
        return call.jit._get_compilation_cache_key(call.params), types, options

    def _compilations(self, key: Hashable, call: Call) -> Compilations:
        """Each test may expect a process of its own, so it never gets what was traced for other values."""
        test, kept = settings.current().current_test, self._kept.pop(key, None)
        is_cached = getattr(call.jit, "_use_cache", True) and call.jit._cache_hashes is not None
        if kept is None or not is_cached or kept.test != test:
            values = fingerprint(call.jit._original_func, call.params)
            if kept is None or not is_cached or kept.fingerprint != values:
                kept = _Kept(Compilations(call.jit.__name__, call), test, values)
        kept.test, kept.compilations.compiler = test, call
        self._kept[key] = kept
        if len(self._kept) > _MOST_KEPT:
            self._kept.popitem(last=False)
        return kept.compilations


class _Blocks:
    """A `with pypto.function(...)` compiles a kernel, and a later call launches the last such kernel."""

    def __init__(self, release: releases.Release) -> None:
        self._release = release
        self._real_function = release.pypto.function
        self._last: tuple[Block, Compilations] | None = None

    def function(self, name: str, *arguments: Any) -> AbstractContextManager[Any]:
        if isolation.is_copy:  # A `jit` kernel is being compiled.
            real: AbstractContextManager[Any] = self._real_function(name, *arguments)
            return real
        tensors = [each for each in arguments if isinstance(each, self._release.pypto.Tensor)]
        return self._compiling(Block(self._release, name, tensors), sys._getframe(1))

    def launch(self, inputs: Sequence[Any], outputs: Sequence[Any]) -> str:
        __tracebackhide__ = True
        if self._last is None:
            refuse("a kernel", "no `with pypto.function(...)` has ended before this launch")
        self._run(*self._last, [memory.array_of(data) for data in (*inputs, *outputs)])
        return ""

    @contextmanager
    def _compiling(self, block: Block, caller: FrameType) -> Iterator[Any]:
        __tracebackhide__ = True
        if self._last is not None:
            self._last[0].close()
            self._last = None
        compilations = Compilations(block.name, block)

        rejections: list[isolation.Rejected] = []

        def try_out() -> None:
            """A block that crashes PyPTO must not run in this process. One that raises may, for a better traceback."""
            try:
                compilations.compile(settings.current().first_stages)
            except isolation.Crashed as crash:
                raise RuntimeError(str(crash)) from None
            except isolation.Rejected as rejection:
                rejections.append(rejection)
            except Error:
                pass  # What cannot be recorded matters only if it is launched.

        try:
            with block.traced(self._real_function, caller, try_out) as function:
                yield function
                for rejection in rejections:
                    rejection.raise_original()
        except BaseException:
            block.close()
            raise
        self._last = block, compilations
        data = _verify_data.copy()
        _verify_data.clear()
        if data:
            self._run(block, compilations, data)

    def _run(self, block: Block, compilations: Compilations, arrays: Sequence[Array | None]) -> None:
        __tracebackhide__ = True
        given = [array for array in arrays if array is not None]
        if len(given) != len(block.declared):
            refuse(
                block.name, f"it has {len(block.declared)} tensors, but was launched with {len(given)} that hold data"
            )
        goldens = memory.take_goldens(self._release)
        launch(compilations, list(map(_as_declared, given, block.declared)), goldens)


def _as_declared(array: Array, declared: Declared) -> Array:
    """A kernel is given only an address, so it reads the bytes as it declared them."""
    if declared.shape is None or declared.dtype is None:
        return array
    if math.prod(declared.shape) * declared.dtype.itemsize != array.nbytes:
        return array
    return array.reshape(-1).view(declared.dtype).reshape(declared.shape)
