"""A kernel with its data, from which recordings are made that hold more or fewer stages."""

import tempfile
import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from . import _manifest
from ._error import Error
from ._graphs import Compiler, Graphs, Stages
from ._groups import Partitions, Used
from ._manifest import Data

Compiled = Sequence[Graphs]
"""By rank."""


@dataclass(frozen=True)
class Job:
    compilers: Sequence[Compiler]
    """By rank. Ranks that have the same object share a compilation."""
    data: Data
    partitions: Callable[[Used], Partitions]
    scratch: Path
    """A temporary folder that lasts as long as the job."""

    def compile(self, stages: Stages | None) -> Compiled:
        """With None, the stages are those that the kernel's own options choose, or else the first and the last."""
        compiled = self._compile("quick" if stages is None else check_stages(stages))
        for option in compiled[0].switches.unheeded:
            warnings.warn(f"{option} has no effect, since PyPTO's own dumps are not kept", stacklevel=2)
        if stages is not None:
            if unknown := _unknown(stages, compiled[0]):
                known = ", ".join(stage["name"] for stage in compiled[0].stages)
                raise Error(f"stages names {unknown[0]!r}, but the stages are {known}")
            return compiled
        chosen = compiled[0].switches.stages
        if chosen is None:
            return compiled
        if unknown := _unknown(chosen, compiled[0]):
            warnings.warn(
                f"pass_verify_pass_filter names {unknown[0]!r}, which is no pass of this kernel", stacklevel=2
            )
        return self._compile(chosen)

    def write(self, compiled: Compiled, folder: Path) -> None:
        """Makes an empty folder a recording."""
        data = self.data
        if self.takes_pyptos_rule(compiled):
            general = {**(compiled[0].switches.tolerance or {}), **data.tolerance.general}
            data = replace(data, tolerance=replace(data.tolerance, general=general))
        _manifest.write(folder, compiled, self.partitions([own.groups for own in compiled]), data)

    def takes_pyptos_rule(self, compiled: Compiled) -> bool:
        """Whether the kernel's own options give the tolerance, which the caller's would override."""
        return compiled[0].switches.tolerance is not None and not {"rtol", "atol"} & self.data.tolerance.general.keys()

    def _compile(self, stages: Stages) -> Compiled:
        """Every rank's recording must hold the same stages, so a stage that one needs for support is added to all."""
        compiled = self._compile_each(stages)
        supporting = frozenset[str]().union(*(own.supporting for own in compiled))
        if all(own.supporting == supporting for own in compiled):
            return compiled
        again = self._compile_each([*compiled[0].asked, *sorted(supporting)])
        return [replace(own, supporting=own.supporting | supporting) for own in again]

    def _compile_each(self, stages: Stages) -> Compiled:
        distinct = {id(compiler): compiler for compiler in self.compilers}
        graphs = {key: each.compile(stages, Path(tempfile.mkdtemp(dir=self.scratch))) for key, each in distinct.items()}
        return [graphs[id(compiler)] for compiler in self.compilers]


def check_stages(stages: Stages) -> Stages:
    if isinstance(stages, str):
        return stages if stages in ("quick", "all", "first") else stages.split(",")
    return list(stages)


def _unknown(stages: Stages, graphs: Graphs) -> list[str]:
    stages = check_stages(stages)
    known = [stage["name"] for stage in graphs.stages]
    return [] if isinstance(stages, str) else [name for name in stages if name not in known]
