"""`verify`: a kernel to a verdict."""

import os
import shutil
import tempfile
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from . import _case, _folder, _prints, _program, _recording, _rerun, _tolerance, _workspace
from ._bisect import bisect
from ._check import Checker
from ._error import Error
from ._gather import Golden, Inputs, Wishes, gather
from ._graphs import Stages
from ._groups import Groups
from ._prepare import Params, prepare
from ._results import Results
from ._tolerance import Bounds, Tolerance
from ._triton import files as triton_files
from ._triton.autotuning import Configs
from ._triton.recorder import Recorder
from ._workspace import NewCase


def verify(
    kernel: Any,
    *,
    inputs: Inputs | None = None,
    golden: Golden | None = None,
    ranks: int | None = None,
    params: Params | None = None,
    groups: Groups | None = None,
    rtol: float | None = None,
    atol: float | None = None,
    rms: float | None = None,
    tolerance: Mapping[str, Bounds] | None = None,
    launches: int | None = None,
    seed: int | None = None,
    chip: str | int | None = None,
    target: str | None = None,
    configs: Configs | None = None,
    zeroed_windows: bool = False,
    stages: Stages | None = None,
    schedules: int | None = None,
    sample: bool = False,
    capture: Literal["none", "failures", "outputs", "all"] | None = None,
    options: Sequence[str] = (),
    folder: str | os.PathLike[str] | None = None,
) -> Results:
    """Checks a kernel with `flowverify-dist`, and prints the report unless it passed.

    What the kernel itself prints is shown in any case.

    The arguments from `inputs` to `configs` are those of `record`.

    Args:
        kernel: A `pypto.frontend.jit` function, a plain function that launches Triton kernels, or the path of a `.fv`
            file, a TOML case or a recording. A PyPTO recording that is given `inputs` or `golden` runs on those in
            place of its own, and keeps its other inputs.
        ranks: How many ranks run the kernel. A function or a `.fv` file needs it.
        zeroed_windows: Whether the host zeroes a PyPTO kernel's data windows before each launch. If not, they
            start unwritten.
        stages: The stages to check, as in `record`. If one of a PyPTO kernel's "quick" stages fails, more are
            recorded until the pass that broke it is known. For a path the default is every stage that it has.
        schedules: The most that are run of a stage whose reads have choices; 64 by default.
        sample: Whether such a stage may pass although it has more schedules than were run. `Results.sampled` tells
            whether one did.
        capture: The tensors to keep in the results; "outputs" by default.
        options: More arguments for the program, such as `["--protocol-only", "--html", "report.html"]`.
        folder: Where to keep the case and `results.h5`. By default they go to a new temporary folder, which
            stays only if a case was written there and did not pass.

    Raises:
        Error: There is no verdict: an input is bad, the folder cannot be replaced, the host function cannot be
            recorded, or the program, MPI, PyPTO or Triton is missing.
    """
    program = _program.find()  # Before a compilation that may take minutes.
    if isinstance(options, str):
        raise Error(f"options must be a list of arguments, not the string {options!r}")
    flags = ["--zeroed-windows"] * zeroed_windows + ["--sample"] * sample
    arguments = _options({"--capture": capture, "-n": ranks, "--schedules": schedules}) + flags + list(options)
    bounds = _tolerance.given(rtol, atol, rms, tolerance)
    asked = _Asked(inputs, golden, ranks, params, groups, bounds, launches, seed, chip, stages, target, configs)

    if triton_files.is_host_function(kernel):
        if zeroed_windows:
            raise Error("zeroed_windows is for PyPTO kernels; a host function zeroes its own memory")
        recording, arguments = _host_function_case(kernel, asked), _prints.options(arguments)
        results = _in_folder(folder, True, lambda work: _workspace.run(work, recording, program, arguments))
        _prints.show(results)
    elif not isinstance(kernel, str | os.PathLike):
        asked.refuse(["target", "configs"], "the kernel is no function that launches Triton kernels")
        results = _in_folder(folder, True, lambda work: _check_function(kernel, asked, program, work, arguments))
    else:
        case, own_arguments = _case_for(Path(kernel).absolute(), asked)
        arguments = _prints.options(own_arguments + arguments)
        results = _in_folder(
            folder, isinstance(case, NewCase), lambda work: _workspace.run(work, case, program, arguments)
        )
        _prints.show(results)

    if not results.passed:
        # pytest shows a failing test's output whole, and only the start of an assertion's message.
        print(results.report)
    return results


@dataclass(frozen=True)
class _Asked:
    inputs: Inputs | None
    golden: Golden | None
    ranks: int | None
    params: Params | None
    groups: Groups | None
    tolerance: Tolerance
    launches: int | None
    seed: int | None
    chip: str | int | None
    stages: Stages | None
    target: str | None
    configs: Configs | None

    def wishes(self, recorded_ranks: int | None = None) -> Wishes:
        ranks = recorded_ranks or self.ranks
        if ranks is None:
            raise Error("say how many ranks run the kernel, such as ranks=8")
        return Wishes(ranks, self.inputs, self.golden, self.launches, self.seed)

    def refuse(self, names: Sequence[str], why: str) -> None:
        given = [name for name in names if getattr(self, name) is not None]
        if "tolerance" in given:
            given.remove("tolerance")
            given += [*self.tolerance.general, *(["tolerance"] if self.tolerance.by_output else [])]
        if given:
            raise Error(f"{why}, so it cannot be given {', '.join(given)}")


def _in_folder(folder: str | os.PathLike[str] | None, writes_case: bool, check: Callable[[Path], Results]) -> Results:
    if folder is not None:
        return check(Path(os.path.realpath(folder)))
    work = Path(tempfile.mkdtemp(prefix="flowverify-")).resolve()
    keep = False
    try:
        results = check(work)
        keep = writes_case and not results.passed  # The report's command to reproduce names the case.
        return results
    finally:
        if not keep:
            shutil.rmtree(work)


def _check_function(kernel: Any, asked: _Asked, program: Path, work: Path, arguments: Sequence[str]) -> Results:
    wishes = asked.wishes()
    _workspace.check(work, _workspace.folder_name(getattr(kernel, "__name__", "kernel")), _recording.replaceable)
    with tempfile.TemporaryDirectory(prefix="flowverify-") as scratch:
        settings: dict[str, Any] = {"params": asked.params, "groups": asked.groups, "chip": asked.chip}
        job = prepare(kernel, wishes, asked.tolerance, Path(scratch).resolve(), **settings)
        checker = Checker(job, program, work, arguments)
        compiled = job.compile(asked.stages)
        results = checker.run(compiled, first=True)
        _prints.show(results)
        return bisect(job, compiled, results, checker.run) if asked.stages in (None, "quick") else results


def _host_function_case(function: Any, asked: _Asked) -> NewCase:
    asked.refuse(["groups", "chip"], "the kernel is no `pypto.frontend.jit` function")
    settings = (asked.params, asked.stages, asked.target, asked.configs)
    recorder = Recorder(function, asked.wishes(), asked.tolerance, *settings)
    return NewCase(recorder.name, ".", recorder.write, triton_files.replaceable)


def _case_for(path: Path, asked: _Asked) -> tuple[Path | NewCase, list[str]]:
    """The path of a case that runs as it is, or else how to write one; and the program's arguments for it."""
    if not path.exists():
        raise Error(f"{path}: no such file or folder")
    asked.refuse(["target", "configs"], f"{path} is no function")
    if asked.stages == "quick":
        raise Error(f'stages="quick" chooses what to record, and {path} is no function; leave it out')
    stages = asked.stages if asked.stages is None or isinstance(asked.stages, str) else ",".join(asked.stages)
    arguments = _options({"--stages": stages, "--seed": asked.seed})

    if path.suffix == ".fv":
        wishes = asked.wishes()
        launches = wishes.launch_count if wishes.launches_differ else asked.launches
        return _program_case(path, asked), arguments + _options({"--launches": launches})
    if (path / _recording.MANIFEST).exists() and (asked.inputs is not None or asked.golden is not None):
        return _recording_case(path, asked), arguments
    asked.refuse(["inputs", "golden", "params", "groups", "chip", "tolerance"], f"{path} has its own data and settings")
    return path, arguments + _options({"--launches": asked.launches})


def _program_case(path: Path, asked: _Asked) -> NewCase:
    if asked.golden is not None and asked.inputs is None:
        raise Error("inputs is missing: give a function from a rank to its tensors")
    if asked.groups is not None:
        raise Error(f"{path}: groups is for PyPTO kernels; a .fv program gets its groups from a TOML case")
    asked.refuse(["chip"], f"{path} is compiled for no chip")
    params = asked.params or {}
    if not isinstance(params, Mapping):
        raise Error(f"{path}: params must be one dict for all ranks; a .fv program can compute with `rank`")
    name = _workspace.folder_name(path.stem)
    wishes = asked.wishes()

    def write(draft: Path) -> None:
        launches = [] if asked.inputs is None else gather(wishes).launches
        _case.write(
            path,
            draft / f"{name}.toml",
            ranks=wishes.ranks,
            launches=launches,
            params=params,
            tolerance=asked.tolerance,
        )

    return NewCase(name, f"{name}.toml", write, _case.replaceable)


def _recording_case(path: Path, asked: _Asked) -> NewCase:
    asked.refuse(["params", "groups", "chip"], f"{path} has been compiled")
    manifest = _rerun.read_manifest(path)
    if asked.ranks not in (None, manifest["ranks"]):
        raise Error(f"{path} was recorded for {manifest['ranks']} ranks, not {asked.ranks}")
    wishes = asked.wishes(manifest["ranks"])
    source = Path(os.path.realpath(path))

    def replaceable(folder: Path) -> Sequence[Path]:
        if folder == source:
            raise _folder.refusal(folder, "a copy, but the recording itself")
        return _recording.replaceable(folder)

    def write(draft: Path) -> None:
        _rerun.write(source, manifest, wishes, asked.tolerance, draft)

    return NewCase(_workspace.folder_name(source.name), ".", write, replaceable)


def _options(values: Mapping[str, object]) -> list[str]:
    return [word for option, value in values.items() if value is not None for word in (option, str(value))]
