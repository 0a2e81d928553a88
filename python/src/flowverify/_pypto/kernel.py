"""A `pypto.frontend.jit` kernel, compiled without a device into the graphs of a recording."""

import json
import os
import shutil
import tempfile
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from .._error import Error
from .._tensors import Array, to_torch
from . import isolation, version
from .chip import Chip, describe_chip
from .control import CallTree, Statements, Step, bodies_called
from .dumps import Dumps, Function
from .notes import Group, Hooks, Notes
from .sources import Sources


@dataclass(frozen=True)
class Argument:
    name: str
    dynamic_axes: frozenset[int]
    nz: bool


@dataclass(frozen=True)
class Graphs:
    """What the manifest says about the files that a compilation wrote."""

    stages: list[dict[str, str]]
    control: list[Step]
    slots: list[list[int]]
    """For each argument."""
    groups: list[Group]
    chip: Chip | None = None


class Kernel:
    def __init__(self, jit: Any) -> None:
        self._pypto = version.import_pypto()
        if not isinstance(jit, self._pypto.frontend.parser.entry.JitCallableWrapper):
            raise Error(f"expected a function decorated with pypto.frontend.jit, got {jit!r}")
        self._jit = jit
        self.name: str = jit.__name__
        self.producer = f"pypto {version.SUPPORTED}"
        self.arguments = [self._argument(definition) for definition in jit._cached_signature[0]]

    def compile(self, tensors: Sequence[Array], params: Mapping[str, Any], folder: Path) -> Graphs:
        """Writes `stages/` and `sources/` under `folder`, an absolute path. The tensors give shapes and types."""
        examples = [to_torch(tensor) for tensor in tensors]
        isolation.stop_compiler_threads()
        with tempfile.TemporaryDirectory(prefix="flowverify-dumps-") as scratch:
            return isolation.in_child(lambda: self._compile_here(examples, params, Path(scratch), folder))

    def _argument(self, definition: Any) -> Argument:
        pypto = self._pypto
        dynamic = (pypto.StatusType.DYN, pypto.StatusType.DYNAMIC)
        axes = (i for i, n in enumerate(definition.shape) if isinstance(n, pypto.SymbolicScalar) or n in dynamic)
        return Argument(definition.name, frozenset(axes), definition.explicit_format == pypto.TileOpFormat.TILEOP_NZ)

    def _compile_here(self, tensors: list[Any], params: Mapping[str, Any], scratch: Path, folder: Path) -> Graphs:
        pypto, jit = self._pypto, self._jit
        hooks = Hooks(pypto)
        start_dumping(pypto, scratch)
        first_folder = dump_folder(pypto)
        # The kernel's own options win over the scope's, so the overrides go there.
        overrides = {
            "_host_options": {"compile_stage": pypto.CompStage.EXECUTE_GRAPH, "compile_monitor_enable": 0},
            "_verify_options": {"enable_pass_verify": False},
            "_debug_options": {"compile_debug_mode": 0, "dump_pass_graph": []},
        }
        for attribute, options in overrides.items():
            setattr(jit, attribute, (getattr(jit, attribute) or {}) | options)

        try:
            tensors, jit.kwargs, definitions = jit._parse_call_args(tuple(tensors), dict(params))
            with pypto.options("jit_scope"):
                jit._set_config_option()
                pypto.pypto_impl.DeviceInit()
                jit.compile(tensors, definitions)
            return self._collect(hooks, folder)
        finally:
            # These lie outside `scratch` if PyPTO read its output folder from the environment before the fork.
            for dumps in {first_folder, dump_folder(pypto)}:
                shutil.rmtree(dumps)

    def _collect(self, hooks: Hooks, folder: Path) -> Graphs:
        stages, calls = write_stages(self._pypto, hooks.notes, folder)
        if self._jit._use_new_ir:
            control = Statements(self._pypto.pypto_impl.ir, calls).steps(self._jit._pto_function)
            slots = [_slots_of(argument.name, calls.kernel) for argument in self.arguments]
        else:
            control = calls.steps(calls.kernel)
            slots = [[slot] for slot in hooks.argument_slots]
        # A recording that left work out could pass. The new front end loses its loops' bodies once a window is made.
        if uncalled := sorted(set(calls.bodies) - bodies_called(control)):
            hint = "; a kernel with shared memory needs new_ir=False" if self._jit._use_new_ir else ""
            raise Error(f"cannot record {self.name}: PyPTO compiled {uncalled[0]}, but nothing calls it{hint}")
        return Graphs(stages, control, slots, list(hooks.notes.groups.values()), describe_chip(self._pypto))


def start_dumping(pypto: Any, scratch: Path) -> None:
    """Has PyPTO dump every pass, as JSON and as text, to a fresh folder."""
    bindings = pypto.pypto_impl
    os.chdir(scratch)
    os.environ["TILE_FWK_OUTPUT_DIR"] = str(scratch)
    bindings.ResetLog("")
    bindings.SetPassDefaultConfig(bindings.KEY_DUMP_GRAPH, True)
    bindings.SetPassDefaultConfig(bindings.KEY_PRINT_GRAPH, True)


def dump_folder(pypto: Any) -> Path:
    """PyPTO moves on to another when it starts a kernel."""
    return Path(pypto.pypto_impl.LogTopFolder()).resolve()


def write_stages(pypto: Any, notes: Notes, folder: Path) -> tuple[list[dict[str, str]], CallTree]:
    sources = Sources(compiler=Path(pypto.__file__).parent)
    dumps = Dumps(dump_folder(pypto), notes, sources)
    (folder / "stages").mkdir()
    stages: list[dict[str, str]] = []
    bodies: set[str] = set()
    for number, (name, changed) in enumerate(dumps.stages()):
        file = f"stages/{number:02}_{name}.json"
        (folder / file).write_text(json.dumps(changed, separators=(",", ":")))
        stages.append({"name": name, "file": file})
        bodies.update(changed)
    sources.copy_to(folder / "sources")
    return stages, CallTree(dumps.program(), bodies, notes)


def _slots_of(argument: str, kernel: Function) -> list[int]:
    storage = {raw["rawmagic"] for raw in kernel["rawtensors"] if raw.get("symbol") == argument}
    tensors = {tensor["magic"] for tensor in kernel["tensors"] if tensor["rawtensor"] in storage}
    return sorted({s for tensor, slots in kernel["incasts"] + kernel["outcasts"] if tensor in tensors for s in slots})
