"""From a host function and the arguments of `record` or `verify` to its recordings."""

import functools
import importlib
import tempfile
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from .. import _workspace
from .._error import Error
from .._gather import Wishes, gather
from .._graphs import Stages
from .._prepare import Params, params_by_rank
from .._tolerance import Tolerance
from . import assumptions, autotuning, files
from .autotuning import Choice, Configs, Round


@dataclass(frozen=True)
class Recorder:
    function: Callable[..., Any]
    wishes: Wishes
    tolerance: Tolerance
    params: Params | None
    stages: Stages | None
    target: str | None
    configs: Configs | None

    @property
    def name(self) -> str:
        function = self.function.func if isinstance(self.function, functools.partial) else self.function
        return _workspace.folder_name(getattr(function, "__name__", type(function).__name__).strip("<>"))

    def write(self, folder: Path) -> None:
        """Fills an empty folder with a recording, or with one for each round if kernels are autotuned."""
        self._check_libraries()
        from . import manifest, processes, session

        gathered = gather(self.wishes)
        inputs = [[own.inputs for own in launch] for launch in gathered.launches]
        params = params_by_rank(self.params, self.wishes.ranks)
        _check_names(inputs[0][0], params[0])
        choices: list[Choice] = []
        with tempfile.TemporaryDirectory(prefix="flowverify-") as scratch:
            unwritten, seed = frozenset(gathered.unwritten), self.wishes.seed
            task = session.Task(self.function, inputs, unwritten, params, seed, self.target, self.stages, Path(scratch))
            number = 0
            while number < autotuning.count_rounds(choices):
                work = functools.partial(session.record_rank, task, Round(number, self.configs))
                doing = f"recording {self.name}" + (f", configuration {number + 1}" if number else "")
                ranks = processes.run_ranks(self.wishes.ranks, work, doing)
                assumptions.check([own.assumptions for own in ranks])
                choices += [choice for own in ranks for choice in own.choices]
                place = folder / files.round_name(self.name, number) if autotuning.count_rounds(choices) > 1 else folder
                place.mkdir(exist_ok=True)
                manifest.write(place, self.name, ranks, gathered.launches, self.tolerance)
                number += 1
        autotuning.check_all_used(self.configs, choices)

    def _check_libraries(self) -> None:
        for library in ("torch", "triton"):
            try:
                importlib.import_module(library)
            except ImportError as error:
                raise Error(
                    f"{self.name} is no `pypto.frontend.jit` kernel, so it is taken for a function that launches "
                    f"Triton kernels. Recording that needs `pip install {library}`: {error}"
                ) from error
        # PyTorch imports this when it first infers a shape, and the import fails once `torch.cuda` has been replaced.
        importlib.import_module("torch._dynamo")
        from triton.runtime import KernelInterface

        from .compiler import parse_target

        if isinstance(self.function, KernelInterface):
            raise Error(f"{self.name} is a Triton kernel; give a function that launches it and returns its outputs")
        if self.target is not None:
            parse_target(self.target)


def _check_names(inputs: Mapping[str, object], params: Mapping[str, object]) -> None:
    if both := sorted(inputs.keys() & params.keys()):
        raise Error(f"{both[0]!r} is in both inputs and params")
