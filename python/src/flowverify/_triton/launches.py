"""Making `kernel[grid](...)` record a launch.

Triton's own code still binds and specialises the arguments, and evaluates the grid. What it gets in place of a driver
and of a compiled kernel comes from here.
"""

import os
import warnings
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import torch
import triton
from triton.runtime.autotuner import Autotuner
from triton.runtime.jit import JITFunction

from .._graphs import Stages
from . import iris, launch_arguments
from .autotuning import Round
from .compiler import Compiled, Compiler, check_release, parse_target
from .rank import Rank, current
from .replacing import replaced

_UNMODELLED_OPTIONS = ("ir_override", "instrumentation_mode", "clc")
_MADE_UP = "The host function asked what a compiled kernel needs, and was told 32 registers and 1 KiB of shared memory."


@contextmanager
def intercept(scratch: Path, stages: Stages | None = None, tuning: Round | None = None) -> Iterator[None]:
    """Inside, the current rank records each launch of a Triton kernel.

    Args:
        scratch: A folder that is new for this recording. Ranks and rounds share their compiled kernels through it.
        tuning: Chooses the configurations of autotuned kernels, and afterwards says what it chose.
    """
    check_release()
    iris.stand_in()
    chosen = tuning or Round()
    with ExitStack() as stack:
        launcher = _Launcher(current(), scratch, stages, stack)
        stack.enter_context(warnings.catch_warnings())
        warnings.filterwarnings("ignore", "TRITON_DEFAULT_FP_FUSION")
        # Findings need the locations.
        if (setting := os.environ.pop("TRITON_DISABLE_LINE_INFO", None)) is not None:
            stack.callback(os.environ.__setitem__, "TRITON_DISABLE_LINE_INFO", setting)
        driver = triton.runtime.driver
        replacements: list[tuple[object, str, object]] = [
            # Triton 3.4 has a plain attribute, and later releases a property that would look for a GPU.
            (driver, "_active" if hasattr(driver, "_active") else "active", _Driver()),
            (triton, "compile", launcher.compile),
            (triton.compiler, "compile", launcher.compile),
            (JITFunction, "run", lambda self, *args, **kwargs: launcher.run(self, args, kwargs)),
            (Autotuner, "run", lambda self, *args, **kwargs: chosen.run(self, args, kwargs)),
        ]
        if triton.knobs.runtime.interpret:
            current().refuse("TRITON_INTERPRET is set, so Triton compiles no kernel; unset it")
        for owner, name, value in replacements:
            stack.enter_context(replaced(owner, name, value))
        yield


class _Launcher:
    def __init__(self, rank: Rank, scratch: Path, stages: Stages | None, cleanup: ExitStack) -> None:
        self._rank, self._scratch, self._stages, self._cleanup = rank, scratch, stages, cleanup
        self._triton_run = JITFunction.run
        self._compiler: Compiler | None = None
        self._functions: set[int] = set()

    def run(self, function: Any, args: Sequence[Any], kwargs: dict[str, Any]) -> Any:
        if id(function) not in self._functions:
            # What the function has cached may have been compiled for a real GPU.
            self._functions.add(id(function))
            caches: dict[int, tuple[Any, ...]] = defaultdict(lambda: self._new_cache(function))
            self._cleanup.enter_context(replaced(function, "device_caches", caches))
        # This hook expects a loaded binary. PyTorch sets it to start NVSHMEM.
        with replaced(triton.knobs.runtime, "jit_post_compile_hook", None):
            return self._triton_run(function, *args, **kwargs)

    def _new_cache(self, function: Any) -> tuple[Any, ...]:
        *rest, bind = function.create_binder()

        def bind_in_private(*args: Any, **kwargs: Any) -> Any:
            # Triton takes each tensor's address to see its alignment. That hands the address to no kernel.
            private = [allocation for allocation in self._rank.allocations if not allocation.escaped]
            bound = bind(*args, **kwargs)
            for allocation in private:
                allocation.escaped = False
            return bound

        return (*rest, bind_in_private)

    def compile(self, src: Any, target: Any = None, options: dict[str, Any] | None = None, **_: Any) -> "_Kernel":
        """Stands in for `triton.compile`."""
        rank = self._rank
        if not isinstance(src, triton.compiler.ASTSource):
            rank.refuse("a kernel that is given as a file of IR cannot be recorded")
        if src.language.name != "TRITON":
            rank.refuse(f"{src.name} is a Gluon kernel, and Gluon is not modelled")
        if triton.knobs.compilation.override or getattr(triton.knobs.runtime, "add_stages_inspection_hook", None):
            rank.refuse("TRITON_KERNEL_OVERRIDE or add_stages_inspection_hook changes the compiler's stages; unset it")
        compiler = self._compiler = self._compiler or self._new_compiler()
        if target not in (None, compiler.target):
            rank.refuse(f"the kernel {src.name} is compiled for {target}, and the recording is for {rank.target}")
        parsed = compiler.backend.parse_options(dict(options or {}))
        if parsed.num_ctas > 1:
            rank.refuse(f"the kernel {src.name} has num_ctas={parsed.num_ctas}, and clusters are not modelled")
        for name in _UNMODELLED_OPTIONS:
            if getattr(parsed, name, None):
                rank.refuse(f"the kernel {src.name} has the option {name}, which is not modelled")
        return _Kernel(src, parsed, compiler.compile(src, parsed))

    def _new_compiler(self) -> Compiler:
        compiler = Compiler(self._rank.target, self._stages, self._scratch)
        self._rank.facts["barrier_before_release"] = compiler.probe.barrier_before_release
        self._rank.facts["barrier_after_acquire"] = compiler.probe.barrier_after_acquire
        return compiler


class _Metadata(SimpleNamespace):
    @property
    def shared(self) -> int:
        current().note(_MADE_UP)
        return 1024


class _Kernel:
    """Stands in for Triton's `CompiledKernel`. It has no binary."""

    function = module = packed_metadata = None
    n_spills = 0

    def __init__(self, source: Any, options: Any, compiled: Compiled) -> None:
        self.src, self.name, self.hash = source, source.name, source.hash()
        self.metadata = _Metadata(**vars(options), name=self.name, target=parse_target(current().target))
        self.asm = defaultdict(str, compiled.kernel.stages)
        self._compiled = compiled

    @property
    def n_regs(self) -> int:
        current().note(_MADE_UP)
        return 32

    def _init_handles(self) -> None:
        """There is nothing to load."""

    def launch_metadata(self, *_: Any) -> None:
        """Only a profiler reads it."""

    def __getitem__(self, grid: Sequence[int]) -> Callable[..., None]:
        def launch(*values: Any, stream: int | None = None) -> None:
            with torch.cuda.stream(None if stream is None else torch.cuda.ExternalStream(stream)):
                self._record(grid, values)

        return launch

    def run(self, x: int, y: int, z: int, stream: int | None, *rest: Any) -> None:
        """The rest is the binary, two kinds of metadata and two hooks, and then the kernel's arguments."""
        self[x, y, z](*rest[5:], stream=stream)

    def _record(self, grid: Sequence[int], values: Sequence[Any]) -> None:
        rank, compiled = current(), self._compiled
        sizes = launch_arguments.check_grid(self.name, grid)
        arguments = launch_arguments.flatten(self.name, self.src.signature, values)
        if len(arguments) != compiled.parameters:
            rank.refuse(f"the kernel {self.name} has {compiled.parameters} parameters, and got {len(arguments)} values")
        tensors = {position: each.tensor for position, each in enumerate(arguments) if each.tensor is not None}
        writes = compiled.writes
        launch_arguments.let_escape(tensor for position, tensor in tensors.items() if position in writes.escaping)
        rank.add_launch(
            compiled.kernel,
            sizes,
            [each.value for each in arguments],
            overlaps=bool(getattr(self.metadata, "launch_pdl", False)),
            tensors={arguments[position].name: tensor for position, tensor in tensors.items()},
            writes=[tensor for position, tensor in tensors.items() if position in writes.parameters],
            # A pointer that was passed as a number may point to any tensor whose address was taken.
            writes_by_address=writes.by_address or not writes.parameters <= tensors.keys(),
            may_wait=writes.may_wait,
        )


class _Driver:
    """Stands in for Triton's driver, and for its `utils`."""

    @property
    def utils(self) -> "_Driver":
        return self

    def get_current_target(self) -> Any:
        return parse_target(current().target)

    def get_current_device(self) -> int:
        return int(torch.cuda.current_device())

    def set_current_device(self, device: int) -> None:
        torch.cuda.set_device(device)

    def get_current_stream(self, device: int | None = None) -> int:
        return int(torch.cuda.current_stream().cuda_stream)

    def get_active_torch_device(self) -> Any:
        return torch.device("cuda", self.get_current_device())

    def get_device_interface(self) -> Any:
        return torch.cuda

    def get_device_capability(self, device: int | None = None) -> Any:
        return torch.cuda.get_device_capability(device)

    def get_device_properties(self, device: int | None = None) -> dict[str, Any]:
        properties, target = torch.cuda.get_device_properties(device), self.get_current_target()
        return {
            "multiprocessor_count": properties.multi_processor_count,
            "max_shared_mem": properties.shared_memory_per_block_optin,
            "max_num_regs": properties.regs_per_multiprocessor,
            "max_threads_per_sm": properties.max_threads_per_multi_processor,
            "warpSize": target.warp_size,
            "arch": target.arch,
        }

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        current().refuse(f"{name} of Triton's driver needs a GPU, and cannot be recorded")
