"""A kernel that is written as the block of a `with pypto.function(...)`.

Such a block cannot be called again, and PyPTO fixes what it will dump while it traces. So the process is copied as it
enters the block, and each compilation runs the block in a copy of that copy.
"""

import io
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager
from pathlib import Path
from types import FrameType
from typing import Any

from .._graphs import Graphs, Stages
from . import isolation, native, switches
from .compilation import Compilation
from .kernel import declared
from .releases import Release
from .request import Request, compile_by

Opener = Callable[..., AbstractContextManager[Any]]
"""PyPTO's own `function`."""


class Block:
    def __init__(self, release: Release, name: str, tensors: Sequence[Any]) -> None:
        self.name = name
        self.tensors = tensors
        self._release = release
        self.declared = [declared(release, tensor, tensor.dtype) for tensor in tensors]
        self._checkpoint: isolation.Checkpoint[Request]

    @contextmanager
    def traced(self, opener: Opener, caller: FrameType, try_out: Callable[[], object]) -> Iterator[Any]:
        """To be entered in place of `pypto.function`, by `caller`.

        `try_out` is called as soon as the block can be compiled, which is before this process runs it.
        """
        native.stop_compiler_threads()
        self._checkpoint = isolation.Checkpoint()
        if (request := self._checkpoint.request) is not None:
            yield from self._compile_here(request, opener, caller)
        try_out()
        # This process traces too, so that it has what the block assigns and raises, but it runs hardly any pass.
        early_stop = {"host.compile_stage": self._release.pypto.CompStage.TENSOR_GRAPH.value}
        with switches.forcing(self._release, early_stop), self._opened(opener, caller) as function:
            yield function

    def compile(self, stages: Stages, folder: Path) -> Graphs:
        return compile_by(self._checkpoint.ask, self._release, self.name, stages, folder)

    def close(self) -> None:
        self._checkpoint.close()

    def _compile_here(self, request: Request, opener: Opener, caller: FrameType) -> Iterator[Any]:
        """It never ends, since the process does."""
        cleanup = ExitStack()
        try:
            sys.stdout = io.StringIO()  # The first process prints what the block prints.
            compilation = Compilation(self._release, request, top=caller.f_back or caller)
            cleanup.callback(compilation.remove_dumps)
            arguments = self._named_arguments()
            with self._opened(opener, caller) as function:
                yield function
        except BaseException as exception:
            failure: BaseException | None = exception
        else:
            failure = None

        def graphs() -> Graphs:
            with cleanup:
                if failure is not None:
                    raise failure
                return compilation.graphs(self.name, arguments)

        self._checkpoint.answer(graphs)

    @contextmanager
    def _opened(self, opener: Opener, caller: FrameType) -> Iterator[Any]:
        """PyPTO would take this file for the kernel's."""
        positions = self._release.pypto._utils
        with ExitStack() as stack:
            positions.set_source_location(filename=caller.f_code.co_filename, lineno=caller.f_lineno)
            try:
                function = stack.enter_context(opener(self.name, *self.tensors))
            finally:
                positions.clear_source_location()
            yield function

    def _named_arguments(self) -> list["_Named"]:
        """Gives each tensor a name of its own. An assignment in the block may change a tensor's name and format."""
        names: list[str] = []
        for position, tensor in enumerate(self.tensors):
            if not tensor.name.isidentifier() or tensor.name in names:
                tensor.name = f"argument{position}"
            names.append(tensor.name)
        return [_Named(tensor) for tensor in self.tensors]


class _Named:
    def __init__(self, tensor: Any) -> None:
        self.name, self.format = tensor.name, tensor.format
