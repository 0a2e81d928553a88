"""`record`: a PyPTO kernel or a Triton host function, and its data, to a recording."""

import os
import tempfile
import warnings
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from . import _folder, _recording, _tolerance
from ._error import Error
from ._gather import Golden, Inputs, Wishes
from ._graphs import Stages
from ._groups import Groups
from ._prepare import Params, prepare
from ._tolerance import Bounds
from ._triton import files as triton_files
from ._triton.autotuning import Configs
from ._triton.recorder import Recorder


def record(
    kernel: Any,
    folder: str | os.PathLike[str],
    *,
    inputs: Inputs | None = None,
    golden: Golden | None = None,
    ranks: int = 1,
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
    stages: Stages | None = None,
) -> Path:
    """Compiles a kernel without a device, and writes its recording.

    Args:
        kernel: A `pypto.frontend.jit` function, or a plain function that launches Triton kernels. That one is called
            for each rank with its inputs by name, as "cuda" tensors, and returns its outputs in a dict.
        folder: Where to write. A recording that is already there is replaced, and nothing else ever is.
        inputs: `inputs(rank)` or `inputs(rank, launch)` gives that rank's tensors by argument name. Of a PyPTO
            kernel, an output that is left out starts unwritten, and an input that is left out is drawn at random.
        golden: `golden(rank, inputs)` gives that rank's expected outputs by name, from the list of all ranks' inputs.
            A golden may be of a wider type than its output, and may have only its first rows.
        ranks: How many ranks run the kernel.
        params: The kernel's arguments that are not tensors: a dict for all ranks, or `params(rank)`.
        groups: For each group that is smaller than `ranks`, its name and the ranks of each part.
        rtol: Relative tolerance. The program chooses one for each output if it is left out.
        atol: Absolute tolerance, likewise.
        rms: A bound on each output's root-mean-square error, in units of its type's rounding.
        tolerance: The same three for single outputs, as in `{"counts": {"rtol": 0, "atol": 0}}`.
        launches: How often the kernel runs on the same windows.
        seed: Of the drawn inputs. It also seeds Python, NumPy and PyTorch while `inputs` and `golden` run.
        chip: The chip to compile for, 910 or 950.
        target: The GPU for which Triton compiles: "cuda:90" by default, or "hip:gfx942" if the function uses iris.
        configs: The configurations of autotuned Triton kernels: "all" by default, "first", or a choice for each kernel.
            If there are several, `folder` gets a recording for each.
        stages: The stages to record: "quick" for the first and the last, "all", "first", or the names of passes.
            For Triton the default is "all". For PyPTO it is what `pass_verify_pass_filter` chooses, or else "quick".

    Returns:
        The folder, as an absolute path.

    Raises:
        Error: The arguments do not fit the kernel, the folder cannot be replaced, the compiler is missing, unsupported
            or rejects the kernel, or the host function raises or does what cannot be recorded.
    """
    place = Path(os.path.realpath(folder))
    bounds = _tolerance.given(rtol, atol, rms, tolerance)
    wishes = Wishes(ranks, inputs, golden, launches, seed)
    is_triton = triton_files.is_host_function(kernel)
    others = {"groups": groups, "chip": chip} if is_triton else {"target": target, "configs": configs}
    if given := [name for name, value in others.items() if value is not None]:
        raise Error(f"{given[0]} is only for {'PyPTO' if is_triton else 'Triton'} kernels")
    if is_triton:
        _folder.check(place, triton_files.replaceable)
        with _folder.drafting() as draft:
            Recorder(kernel, wishes, bounds, params, stages, target, configs).write(draft)
            _folder.replace(place, triton_files.replaceable, draft)
        return place

    _folder.check(place, _recording.replaceable)
    with tempfile.TemporaryDirectory(prefix="flowverify-") as scratch, _folder.drafting() as draft:
        job = prepare(kernel, wishes, bounds, Path(scratch).resolve(), params=params, groups=groups, chip=chip)
        compiled = job.compile(stages)
        job.write(compiled, draft)
        _folder.replace(place, _recording.replaceable, draft)

    if job.takes_pyptos_rule(compiled):
        warnings.warn("the recording has pass_verify_error_tol; check it with --compare pypto", stacklevel=2)
    if compiled[0].switches.tensor_folder is not None:
        warnings.warn("for pass_verify_save_tensor, check the recording with --capture all --csv DIR", stacklevel=2)
    return place
