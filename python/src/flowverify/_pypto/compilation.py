"""One run of PyPTO's compiler, without a device, that leaves the graphs of a recording."""

import gc
import json
import os
import shutil
import traceback
from collections.abc import Sequence
from contextlib import ExitStack
from itertools import zip_longest
from pathlib import Path
from types import FrameType
from typing import Any

from .._error import Error
from .._graphs import Argument, Graphs
from . import chip, support, switches
from .control import CallTree, Statements, bodies_called
from .dumps import FIRST_STAGE, Dumps
from .notes import Hooks
from .releases import Function, Release
from .request import Request
from .sources import Sources

_PIPELINE = "PVC2_OOO"


class Compilation:
    """Make one before a kernel is traced. It changes PyPTO for good, so do that only in a process that will exit."""

    def __init__(self, release: Release, request: Request, top: FrameType) -> None:
        """The kernel's code will run in the frames below `top`."""
        gc.disable()  # Reading the dumps makes millions of objects, and collecting would take most of its time.
        self._release = release
        self._request = request
        self._working_folder = Path.cwd()
        self._hooks = Hooks(release, top)
        self._cleanup = ExitStack()
        forced = {
            "host.compile_stage": release.pypto.CompStage.EXECUTE_GRAPH.value,
            "debug.compile_debug_mode": 0,
            **release.silencing_options,
        }
        self._verify_options = self._cleanup.enter_context(switches.forcing(release, forced))
        self._choose_dumps()
        os.chdir(request.scratch)
        os.environ["TILE_FWK_OUTPUT_DIR"] = str(request.scratch)
        release.bindings.ResetLog("")
        self._first_folder = self._dump_folder()

    def graphs(self, kernel: str, tensors: Sequence[Any], statements: Any = None) -> Graphs:
        """Call it once PyPTO has compiled. Only the new front end has `statements`.

        `tensors` have the names and formats of the kernel's arguments.
        """
        try:
            return self._graphs(kernel, tensors, statements)
        except (LookupError, ValueError, TypeError, AttributeError) as error:  # These are no fault of the kernel's.
            raise Error(f"cannot record {kernel}, whose dumps are not understood:\n{traceback.format_exc()}") from error

    def remove_dumps(self) -> None:
        """They lie outside the scratch folder if PyPTO read its output folder from the environment before the fork."""
        for dumps in {self._first_folder, self._dump_folder()}:
            shutil.rmtree(dumps)

    def _graphs(self, kernel: str, tensors: Sequence[Any], statements: Any) -> Graphs:
        release, notes = self._release, self._hooks.notes
        sources = Sources(compiler=Path(release.pypto.__file__).parent)
        dumps = Dumps(release, self._dump_folder(), notes, sources)
        target = chip.describe(release)
        passes = dumps.passes if self._request.stages == "all" else release.passes(target["arch"] if target else None)
        files, bodies, needed = self._write_stages(dumps, passes)
        sources.copy_to(self._request.folder / "sources")

        calls = CallTree(dumps.program, bodies, notes, kernel)
        if statements is None:
            control = calls.steps(calls.kernel)
        else:
            control = Statements(release.bindings.ir, calls).steps(statements)
        # A recording that left work out could pass. The new front end loses its loops' bodies once a window is made.
        if uncalled := sorted(bodies - bodies_called(control)):
            hint = "" if statements is None else "; a kernel with shared memory needs new_ir=False"
            raise Error(f"cannot record {kernel}: PyPTO compiled {uncalled[0]}, but nothing calls it{hint}")
        return Graphs(
            kernel=kernel,
            producer=f"pypto {release.version}",
            folder=self._request.folder,
            arguments=self._arguments(
                tensors, self._hooks.argument_numbers if statements is None else [], calls.kernel
            ),
            stages=[{"name": name} | files.get(name, {}) for name in (FIRST_STAGE, *passes)],
            control=json.loads(self._as_text(control)),
            groups=list(notes.groups.values()),
            chip=target,
            switches=switches.meaning_of(release, self._verify_options, self._working_folder),
            supporting=self._request.supporting,
            lacking=frozenset(needed - files.keys()),
        )

    def _choose_dumps(self) -> None:
        """Dumping one pass takes about as long as running them all."""
        bindings, stages = self._release.bindings, self._request.stages
        first, *others, _ = passes = self._release.passes()
        dumped = {first, *set(self._request.wanted(passes)).intersection(others)}
        for key in (bindings.KEY_DUMP_GRAPH, bindings.KEY_PRINT_GRAPH):
            bindings.SetPassDefaultConfig(key, stages == "all")
            for name in dumped:
                bindings.SetPassConfig(_PIPELINE, name, key, True)

    def _dump_folder(self) -> Path:
        """PyPTO moves on to another when it starts a kernel."""
        return Path(self._release.bindings.LogTopFolder()).resolve()

    def _write_stages(
        self, dumps: Dumps, passes: Sequence[str]
    ) -> tuple[dict[str, dict[str, str]], set[str], set[str]]:
        """Gives the file of each stage that was asked for, the names of the bodies, and the stages that they need."""
        (self._request.folder / "stages").mkdir()
        files, bodies, needed = {}, set[str](), set[str]()
        for name, changed in dumps.stages(self._request.wanted(passes)):
            file = f"stages/{(FIRST_STAGE, *passes).index(name):02}_{name}.json"
            (self._request.folder / file).write_text(self._as_text(changed))
            files[name] = {"file": file}
            bodies.update(changed)
            needed |= support.for_bodies(changed.values())
        return files, bodies, needed

    def _as_text(self, value: object) -> str:
        return self._release.translate_expressions(json.dumps(value, separators=(",", ":")))

    def _arguments(self, tensors: Sequence[Any], numbers: Sequence[int], kernel: Function) -> list[Argument]:
        release, nz = self._release, self._release.pypto.TileOpFormat.TILEOP_NZ
        return [
            Argument(tensor.name, release.slots_of(tensor.name, number, kernel), tensor.format == nz)
            for tensor, number in zip_longest(tensors, numbers)
        ]
