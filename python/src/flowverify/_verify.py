"""`verify`: a kernel to a verdict."""

import os
import shutil
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Literal

from . import _case, _data, _program, _record, _recording, _tolerance, _workspace
from ._data import Golden, Inputs
from ._error import Error
from ._record import Groups
from ._results import Results
from ._workspace import NewCase


def verify(
    kernel: Any,
    *,
    inputs: Inputs | None = None,
    golden: Golden | None = None,
    ranks: int | None = None,
    params: Mapping[str, Any] | None = None,
    groups: Groups | None = None,
    rtol: float | None = None,
    atol: float | None = None,
    rms: float | None = None,
    launches: int | None = None,
    zeroed_windows: bool = False,
    stages: Literal["all", "first"] | Sequence[str] = "all",
    capture: Literal["none", "failures", "outputs", "all"] = "outputs",
    options: Sequence[str] = (),
    folder: str | os.PathLike[str] | None = None,
) -> Results:
    """Checks a kernel with `flowverify-dist`, and prints the report unless it passed.

    Args:
        kernel: A `pypto.frontend.jit` function, or the path of a `.fv` file, a TOML case or a recording.
        inputs: As in `record`. Without it, a `.fv` file gets random inputs.
        golden: As in `record`. Without it, a `.fv` file's `reference` block gives the goldens.
        ranks: How many ranks run the kernel. A function or a `.fv` file needs it.
        params: A function's arguments that are not tensors, or a `.fv` file's parameters.
        groups: As in `record`.
        rtol: As in `record`.
        atol: As in `record`.
        rms: As in `record`.
        launches: How often the kernel runs on the same windows.
        zeroed_windows: Whether the host zeroes a PyPTO kernel's data windows before each launch. If not, they
            start unwritten.
        stages: The stages to check. Named stages are compared with the first.
        capture: The tensors to keep in the results.
        options: More arguments for the program, such as `["--protocol-only", "--html", "report.html"]`.
        folder: Where to keep the case and `results.h5`. By default they go to a new temporary folder, which
            stays only if a case was written there and did not pass.

    Raises:
        Error: There is no verdict: an input is bad, the folder cannot be replaced, or the program, MPI or PyPTO is
            missing.
    """
    program = _program.find()  # Before a compilation that may take minutes.
    if isinstance(options, str):
        raise Error(f"options must be a list of arguments, not the string {options!r}")

    given = {"inputs": inputs, "golden": golden, "params": params, "groups": groups}
    given = {name: value for name, value in given.items() if value is not None}
    case = _case_for(kernel, ranks, given, _tolerance.given(rtol, atol, rms))
    arguments = ["--stages", stages if isinstance(stages, str) else ",".join(stages), "--capture", capture]
    if ranks is not None:
        arguments += ["-n", str(ranks)]
    if launches is not None:
        arguments += ["--launches", str(launches)]
    if zeroed_windows:
        arguments.append("--zeroed-windows")
    arguments += options

    if folder is not None:
        results = _workspace.run(Path(os.path.realpath(folder)), case, program, arguments)
    else:
        work = Path(tempfile.mkdtemp(prefix="flowverify-")).resolve()
        keep = False
        try:
            results = _workspace.run(work, case, program, arguments)
            keep = isinstance(case, NewCase) and not results.passed  # The report's command to reproduce names it.
        finally:
            if not keep:
                shutil.rmtree(work)

    if not results.passed:
        # pytest shows a failing test's output whole, and only the start of an assertion's message.
        print(results.report)
    return results


def _case_for(kernel: Any, ranks: int | None, given: dict[str, Any], tolerance: dict[str, float]) -> Path | NewCase:
    """The path of a case that runs as it is, or else how to write one."""
    path = Path(kernel).absolute() if isinstance(kernel, str | os.PathLike) else None
    if path is not None and not path.exists():
        raise Error(f"{path}: no such file or folder")
    if path is not None and path.suffix != ".fv":
        if refused := [*given, *tolerance]:
            raise Error(f"{path} has its own data and settings, so it cannot be given {', '.join(refused)}")
        return path

    if ranks is None:
        raise Error("say how many ranks run the kernel, such as ranks=8")
    if "inputs" not in given and (path is None or "golden" in given):
        raise Error("inputs is missing: give a function from a rank to its tensors")
    if path is None:

        def write_recording(draft: Path) -> None:
            _record.write(kernel, draft, ranks=ranks, tolerance=tolerance, **given)

        name = _workspace.folder_name(getattr(kernel, "__name__", "kernel"))
        return NewCase(name, ".", write_recording, _recording.replaceable)

    if "groups" in given:
        raise Error(f"{path}: groups is for PyPTO kernels; a .fv program gets its groups from a TOML case")
    name = _workspace.folder_name(path.stem)
    file = f"{name}.toml"

    def write_toml(draft: Path) -> None:
        data = _data.gather(ranks, given["inputs"], given.get("golden")) if "inputs" in given else None
        _case.write(path, draft / file, ranks=ranks, data=data, params=given.get("params", {}), tolerance=tolerance)

    return NewCase(name, file, write_toml, _case.replaceable)
