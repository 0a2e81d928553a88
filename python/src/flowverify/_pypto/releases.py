"""The releases of PyPTO that can be recorded, and everything in which they differ."""

import importlib
import importlib.metadata
import json
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, ClassVar

from .._error import Error
from . import native, older_dumps

Function = dict[str, Any]
"""One of PyPTO's functions, as it dumps them."""

_ADVICE = "Recording needs PyPTO 0.2.0, from `pip install pypto`, or 0.2.1, built from source at commit 883e7dfb0."

# Builds of many commits share a version number. Dumps hold enums as bare numbers, and if one had moved,
# the checker would quietly run a different kernel.
_NUMBERING = {
    "DataType": {"DT_INT4": 0, "DT_INT32": 3, "DT_FP16": 6, "DT_BF16": 8, "DT_UINT8": 11, "DT_BOOL": 15},
    "CastMode": {"CAST_NONE": 0, "CAST_RINT": 1, "CAST_FLOOR": 3, "CAST_ODD": 6},
}
_BINDINGS = ("RecordFunc", "RecordLoopFunc", "ResetLog", "KEY_PRINT_GRAPH", "SetPassConfig", "ShmemLoad")


class Release(ABC):
    """The installed PyPTO. The rest of the package asks this class, and never for a version number."""

    version: ClassVar[str]
    own_bindings: ClassVar[tuple[str, ...]]
    own_element_types: ClassVar[dict[str, int]]
    position_binding: ClassVar[str]
    """The binding that PyPTO calls, with a file and a line, before it makes an operation."""
    silencing_options: ClassVar[dict[str, Any]]
    """Values of the options with which PyPTO neither dumps nor reports anything by itself."""

    def __init__(self, pypto: Any) -> None:
        self.pypto = pypto
        self.bindings = pypto.pypto_impl

    def default_verify_options(self) -> dict[str, Any]:
        settings = Path(self.pypto.__file__).parent / "lib/configs/tile_fwk_config.json"
        options: dict[str, Any] = json.loads(settings.read_bytes())["verify"]
        return options

    @abstractmethod
    def passes(self, chip: int | None = None) -> Sequence[str]:
        """Those that each body goes through, in order, for that chip or for any. The first and last never differ."""

    @abstractmethod
    def pass_folders(self, dumps: Path) -> list[Path]:
        """The folders of the passes that were dumped, in order."""

    @abstractmethod
    def choose_chip(self, chip: int) -> None:
        """Asks for a chip. PyPTO describes its chip once in a process, so this has no effect after that."""

    @abstractmethod
    def position_changer(self) -> Callable[[str, int], None]:
        """A function that replaces the source position of the operations that are made from then on."""

    @abstractmethod
    def text_of(self, scalar: Any) -> str:
        """An integer or a symbolic scalar, as PyPTO prints it in a graph."""

    @abstractmethod
    def stated_type(self, annotation: Any) -> Any:
        """The element type that an argument's annotation names, or None."""

    @abstractmethod
    def check_arguments(self, jit: Any, tensors: Sequence[Any]) -> None:
        """Raises what a launch of these tensors raises before it compiles."""

    @abstractmethod
    def tracer(self) -> Any:
        """The class that the new front end traces a kernel with, or None if there is only the old front end."""

    @abstractmethod
    def uses_new_front_end(self, jit: Any) -> bool: ...

    @abstractmethod
    def slots_of(self, name: str, number: int | None, kernel: Function) -> list[int]:
        """Those of an argument. Only the old front end gives the `number` of its tensor."""

    @abstractmethod
    def translate(self, function: Function) -> None:
        """Changes a dumped function into the form that docs/recordings.md describes."""

    @abstractmethod
    def translate_expressions(self, text: str) -> str:
        """The same for the scalar expressions anywhere in some JSON, which must have no spaces."""


class FromSource(Release):
    """0.2.1, whose dumps define the form of a recording."""

    version = "0.2.1"
    own_bindings = ("SetSpan", "ir")
    own_element_types: ClassVar = {"DT_FP8E4M3": 17, "DT_FP8E5M2": 18}
    position_binding = "SetSpan"
    silencing_options: ClassVar = {"host.compile_monitor_enable": 0, "debug.dump_pass_graph": []}

    _PASSES = (
        *("InferTensorFormat", "RemoveRedundantReshape", "AutoCast", "InferMemoryConflict", "RemoveUndrivenView"),
        *("ExpandFunction", "MergeViewAssemble", "SplitReshape", "SplitRawTensor", "SplitLargeFanoutTensor"),
        *("DuplicateOp", "AssignMemoryType", "InferDiscontinuousInput", "RemoveRedundantOp"),
        *("InsertOpForViewAssemble", "ProcessAtomic", "GraphPartition", "NBufferMerge", "L1CopyInReuseMerge"),
        *("ReduceCopyMerge", "IntraSubgraphAdapter", "GenerateMoveOp", "CommonOperationEliminate", "AxisCombine"),
        *("PadLocalBuffer", "RemoveUnalignedReshape", "ReplaceTensor", "PreGraphProcess", "InferDynShape"),
        *("SubgraphToFunction", "InferParamIndex", "SrcDstBufferMerge", "AddAlloc", "OoOSchedule"),
        *("TuneTileOpSeqForVF", "RemoveAlloc", "CopyOutResolve", "InsertSync", "TuneSyncForVF", "MixSubgraphSplit"),
        *("LastUseMark", "GlobalMemoryReuse", "CodegenPreproc"),
    )
    _ONLY_FOR_3510 = ("ReduceCopyMerge", "TuneTileOpSeqForVF", "TuneSyncForVF", "MixSubgraphSplit")
    _DESCRIPTIONS: ClassVar = {2201: "A2A3", 3510: "950PR_957x"}

    def passes(self, chip: int | None = None) -> Sequence[str]:
        return [name for name in self._PASSES if chip in (None, 3510) or name not in self._ONLY_FOR_3510]

    def pass_folders(self, dumps: Path) -> list[Path]:
        return sorted(dumps.glob("computation_graph/*PVC2_OOO/Pass_*"))

    def choose_chip(self, chip: int) -> None:
        # The option is read when a function begins, and the chip is described when it is first asked for.
        with self.pypto.options("chip", codegen_options={"soc_version": self._DESCRIPTIONS[chip]}):
            function = self.bindings.RecordFunc("chip", [])
            self.bindings.GetNPUArch()
            function.AbortRecording()

    def position_changer(self) -> Callable[[str, int], None]:
        change: Callable[[str, int], None] = self.bindings.SetSpan
        return change

    def text_of(self, scalar: Any) -> str:
        return str(scalar)

    def stated_type(self, annotation: Any) -> Any:
        return annotation.explicit_dtype

    def check_arguments(self, jit: Any, tensors: Sequence[Any]) -> None:
        jit._validate_exact_torch_tensors(tensors)

    def tracer(self) -> Any:
        return self.pypto.pil.pir.BuildContext

    def uses_new_front_end(self, jit: Any) -> bool:
        return bool(jit._use_new_ir)

    def slots_of(self, name: str, number: int | None, kernel: Function) -> list[int]:
        return _slots_by_symbol(name, kernel) if number is None else [number]

    def translate(self, function: Function) -> None:
        pass

    def translate_expressions(self, text: str) -> str:
        return text


class FromPyPI(Release):
    """0.2.0, which `pip install pypto` gives."""

    version = "0.2.0"
    own_bindings = ("SetLocation", "ClearLocation")
    own_element_types: ClassVar = {"DT_FP8E5M2": 17, "DT_FP8E4M3": 18}
    position_binding = "SetLocation"
    silencing_options: ClassVar = {"host.compile_monitor_enable": False}

    _PASSES = (
        *("RemoveRedundantReshape", "AutoCast", "InferMemoryConflict", "RemoveUndrivenView", "ExpandFunction"),
        *("MergeViewAssemble", "SplitReshape", "SplitRawTensor", "SplitLargeFanoutTensor", "DuplicateOp"),
        *("AssignMemoryType", "InferDiscontinuousInput", "RemoveRedundantOp", "InsertOpForViewAssemble", "SplitK"),
        *("GraphPartition", "NBufferMerge", "L1CopyInReuseMerge", "IntraSubgraphAdapter", "GenerateMoveOp"),
        *("CommonOperationEliminate", "AxisCombine", "PadLocalBuffer", "RemoveUnalignedReshape", "ReplaceTensor"),
        *("PreGraphProcess", "InferDynShape", "SubgraphToFunction", "InferParamIndex", "SrcDstBufferMerge"),
        *("AddAlloc", "OoOSchedule", "RemoveAlloc", "CopyOutResolve", "InsertSync", "GlobalMemoryReuse"),
        "CodegenPreproc",
    )

    def passes(self, chip: int | None = None) -> Sequence[str]:
        return self._PASSES

    def pass_folders(self, dumps: Path) -> list[Path]:
        # LoopUnroll belongs to another pipeline, which runs once on the whole program.
        folders = (folder for folder in dumps.glob("Pass_*") if not folder.name.endswith("_LoopUnroll"))
        return sorted(folder for folder in folders if any(folder.glob("*.json")))

    def choose_chip(self, chip: int) -> None:
        if chip != 2201:
            raise Error(f"PyPTO {self.version} has no description of the chip {chip}; that needs PyPTO 0.2.1")

    def position_changer(self) -> Callable[[str, int], None]:
        push, pop = self.bindings.SetLocation, self.bindings.ClearLocation
        push("", 0, "")  # Positions are a stack, and popping an empty one would crash.

        def change(file: str, line: int) -> None:
            pop()
            push(file, line, "")

        return change

    def text_of(self, scalar: Any) -> str:
        return str(scalar.Dump() if isinstance(scalar, self.bindings.SymbolicScalar) else scalar)

    def stated_type(self, annotation: Any) -> Any:
        return annotation.status_dtype

    def check_arguments(self, jit: Any, tensors: Sequence[Any]) -> None:
        debug = self.pypto.get_debug_options() | (jit._debug_options or {})
        if debug.get("runtime_debug_mode") == self.pypto.frontend.parser.entry.DebugMode.CHECKATTR:
            jit._check_input_defs_match_tensors(tensors, jit._cached_signature[0])

    def tracer(self) -> Any:
        return None

    def uses_new_front_end(self, jit: Any) -> bool:
        return False

    def slots_of(self, name: str, number: int | None, kernel: Function) -> list[int]:
        # Slots are numbered apart from tensors, and no dump says which of them is an argument's.
        slot = None if number is None else native.argument_slot(number)
        if slot is None:
            raise Error(f"PyPTO {self.version} has no slot for the argument {name}")
        return [slot]

    def translate(self, function: Function) -> None:
        older_dumps.translate(function)

    def translate_expressions(self, text: str) -> str:
        return older_dumps.translate_expressions(text)


def _slots_by_symbol(argument: str, kernel: Function) -> list[int]:
    storage = {raw["rawmagic"] for raw in kernel["rawtensors"] if raw.get("symbol") == argument}
    tensors = {tensor["magic"] for tensor in kernel["tensors"] if tensor["rawtensor"] in storage}
    return sorted({s for tensor, slots in kernel["incasts"] + kernel["outcasts"] if tensor in tensors for s in slots})


_RELEASES: dict[str, type[FromSource | FromPyPI]] = {release.version: release for release in (FromSource, FromPyPI)}


def installed() -> Release:
    """Imports PyPTO, if its dumps are understood."""
    try:
        version = importlib.metadata.version("pypto")
    except importlib.metadata.PackageNotFoundError:
        raise Error(f"PyPTO is not installed. {_ADVICE}") from None
    release = _RELEASES.get(version.partition("+")[0])
    if release is None:
        raise Error(f"PyPTO {version} is installed, and its dumps are not understood. {_ADVICE}")

    pypto = importlib.import_module("pypto")
    bindings = (*_BINDINGS, *release.own_bindings)
    differences = [f"it has no {name}" for name in bindings if not hasattr(pypto.pypto_impl, name)]
    for enum, numbers in (*_NUMBERING.items(), ("DataType", release.own_element_types)):
        members = getattr(pypto.pypto_impl, enum).__members__
        moved = [name for name, number in numbers.items() if name not in members or members[name].value != number]
        differences += [f"it numbers {enum}.{name} differently" for name in moved]
    if differences:
        raise Error(f"This build of PyPTO {version} is not understood: {differences[0]}. {_ADVICE}")
    return release(pypto)
