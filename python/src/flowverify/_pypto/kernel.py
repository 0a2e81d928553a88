"""A `pypto.frontend.jit` kernel."""

import sys
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from .._error import Error
from .._graphs import Graphs, Stages
from .._tensors import Array, Declared, to_torch
from . import chip, isolation, memory, native, releases
from .compilation import Compilation
from .releases import Release
from .request import Request, compile_by


class Kernel:
    def __init__(self, jit: Any) -> None:
        if is_pypto_pro(jit):
            raise Error(PYPTO_PRO)
        self.release = releases.installed()
        if not isinstance(jit, self.release.pypto.frontend.parser.entry.JitCallableWrapper):
            raise Error(f"expected a function decorated with pypto.frontend.jit, got {jit!r}")
        self.jit = jit
        self.name: str = jit.__name__
        self.declared = declared_by(self.release, jit)

    def call(self, tensors: Sequence[Array], params: Mapping[str, Any], architecture: int | None) -> "Call":
        """The tensors give shapes and types."""
        return Call(self.release, self.jit, [to_torch(tensor) for tensor in tensors], params, architecture)

    def take_goldens(self) -> dict[str, Array]:
        """Those that `set_verify_golden_data` has left for the next kernel."""
        return memory.named([each.name for each in self.declared], memory.take_goldens(self.release))


def declared_by(release: Release, jit: Any) -> list[Declared]:
    return [declared(release, annotation, release.stated_type(annotation)) for annotation in jit._cached_signature[0]]


def declared(release: Release, tensor: Any, element_type: Any) -> Declared:
    """From an annotation, or from a tensor that `pypto.function` is given."""
    pypto, shape = release.pypto, tensor.shape
    dynamic = (pypto.StatusType.DYN, pypto.StatusType.DYNAMIC)
    symbolic = (pypto.SymbolicScalar, release.bindings.SymbolicScalar)
    axes = frozenset(axis for axis, size in enumerate(shape) if isinstance(size, symbolic) or size in dynamic)
    dtype = memory.plain_type(element_type)
    is_whole = shape and dtype is not None and all(type(size) is int and size >= 0 for size in shape)
    return Declared(tensor.name, axes, tuple(shape) if is_whole else None, dtype)


@dataclass(frozen=True)
class Call:
    """A kernel with its arguments. Each compilation happens in a forked child."""

    release: Release
    jit: Any
    tensors: Sequence[Any]
    """PyTorch's."""
    params: Mapping[str, Any]
    architecture: int | None = None

    def compile(self, stages: Stages, folder: Path) -> Graphs:
        native.stop_compiler_threads()
        return compile_by(self._ask, self.release, self.jit.__name__, stages, folder)

    def _ask(self, request: Request, waiting: Callable[[], None]) -> Graphs:
        return isolation.in_child(lambda: self._compile_here(request), waiting)

    def _compile_here(self, request: Request) -> Graphs:
        release, jit = self.release, self.jit
        if self.architecture is not None:
            chip.choose(release, self.architecture)
        compilation = Compilation(release, request, top=sys._getframe())
        try:
            tensors, jit.kwargs, annotations = jit._parse_call_args(tuple(self.tensors), dict(self.params))
            with release.pypto.options("jit_scope"):
                jit._set_config_option()
                release.bindings.DeviceInit()
                jit.compile(tensors, annotations)
            statements = jit._pto_function if release.uses_new_front_end(jit) else None
            return compilation.graphs(
                jit.__name__, jit._convert_tensors_with_metadata(tensors, annotations), statements
            )
        finally:
            compilation.remove_dumps()


PYPTO_PRO = "this kernel is written in pypto_pro, which is another language than PyPTO, and cannot be checked"


def is_pypto_pro(kernel: Any) -> bool:
    return type(kernel).__module__.partition(".")[0] == "pypto_pro"
