"""From a `jit` kernel and the arguments of `record` or `verify` to a job."""

import dataclasses
import warnings
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

from . import _arguments, _groups
from ._data import Launch
from ._error import Error
from ._gather import Wishes, gather
from ._graphs import Compiler
from ._groups import Groups
from ._job import Job
from ._manifest import Data
from ._pypto.chip import architecture_of
from ._pypto.kernel import Kernel
from ._tensors import Declared
from ._tolerance import Tolerance

Params = Mapping[str, Any] | Sequence[Mapping[str, Any]] | Callable[[int], Mapping[str, Any]]
"""For all ranks; or for each, as a list or as `params(rank)`."""


def prepare(
    jit: Any,
    wishes: Wishes,
    tolerance: Tolerance,
    scratch: Path,
    *,
    params: Params | None,
    groups: Groups | None,
    chip: str | int | None,
) -> Job:
    kernel = Kernel(jit)
    architecture = None if chip is None else architecture_of(chip)
    data = data_for(kernel.name, kernel.declared, _with_pyptos_goldens(wishes, kernel), tolerance)
    compilers: dict[int, Compiler] = {}
    for own_params, ranks in _ranks_by_params(params, wishes.ranks):
        served = {
            f"on rank {rank}" + (f" in launch {number}" if number else ""): launch[rank]
            for number, launch in enumerate(data.launches)
            for rank in ranks
        }
        _arguments.check_one_compilation_serves(kernel.declared, served)
        call = kernel.call(list(data.launches[0][ranks[0]].inputs.values()), own_params, architecture)
        compilers |= dict.fromkeys(ranks, call)
    by_rank = [compilers[rank] for rank in range(wishes.ranks)]
    return Job(by_rank, data, lambda used: _groups.from_names(used, groups or {}), scratch)


def data_for(kernel: str, declared: Sequence[Declared], wishes: Wishes, tolerance: Tolerance) -> Data:
    gathered = gather(wishes, declared)
    completed: dict[int, Launch] = {}
    for launch in gathered.launches:
        if id(launch) not in completed:
            completed[id(launch)] = _arguments.complete(launch, kernel, declared)
    return Data([completed[id(launch)] for launch in gathered.launches], gathered.unwritten, tolerance=tolerance)


def _with_pyptos_goldens(wishes: Wishes, kernel: Kernel) -> Wishes:
    goldens = kernel.take_goldens()
    if not goldens:
        return wishes
    if wishes.golden is not None:
        warnings.warn("golden takes the place of the goldens that set_verify_golden_data was given", stacklevel=4)
        return wishes
    if wishes.ranks > 1 or wishes.launches_differ:
        raise Error("set_verify_golden_data gives the goldens of one rank and one launch; give golden in its place")
    return dataclasses.replace(wishes, golden=[goldens])


def params_by_rank(params: Params | None, ranks: int) -> list[Mapping[str, Any]]:
    if params is None or isinstance(params, Mapping):
        return [params or {}] * ranks
    if not callable(params) and len(params) != ranks:
        raise Error(f"params has {len(params)} entries, but ranks is {ranks}")
    by_rank: list[Mapping[str, Any]] = []
    for rank in range(ranks):
        own = params(rank) if callable(params) else params[rank]
        if not isinstance(own, Mapping):
            raise Error(f"params of rank {rank}: expected a dict, got a {type(own).__name__}")
        by_rank.append(dict(own))  # The next call may refill it.
    return by_rank


def _ranks_by_params(params: Params | None, ranks: int) -> list[tuple[Mapping[str, Any], list[int]]]:
    sharing: list[tuple[Mapping[str, Any], list[int]]] = []
    for rank, own in enumerate(params_by_rank(params, ranks)):
        same = next((peers for theirs, peers in sharing if _are_same(dict(own), theirs)), None)
        if same is None:
            sharing.append((dict(own), [rank]))
        else:
            same.append(rank)
    return sharing


def _are_same(one: Any, other: Any) -> bool:
    """Stricter than `==`, for which 1, 1.0 and True are one value. In doubt a rank gets its own compilation."""
    if type(one) is not type(other):
        return False
    if isinstance(one, dict):
        return _are_same(list(one.items()), list(other.items()))
    if isinstance(one, list | tuple):
        return len(one) == len(other) and all(map(_are_same, one, other))
    return one is other or (isinstance(one, int | float | str) and repr(one) == repr(other))
