"""Calling the user's functions for every rank's inputs and goldens."""

import inspect
import sys
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from . import _draw
from ._data import Launch, RankData
from ._error import Error
from ._tensors import Array, Declared, copy_like, snapshot, to_torch

Tensors = Mapping[str, Any]
"""One rank's NumPy arrays or PyTorch tensors, by argument name."""

Listed = Sequence[Tensors] | Sequence[Sequence[Tensors]]
"""An entry for each rank, or such a list for each launch."""

Inputs = Callable[..., Tensors] | Listed
"""`inputs(rank)` or `inputs(rank, launch)`."""

Golden = Callable[..., Tensors] | Listed
"""`golden(rank, inputs)` or `golden(rank, inputs, launch)`, where `inputs` holds that launch's inputs of all ranks."""

_MOST_LAUNCHES = 1000


@dataclass(frozen=True)
class Unwritten:
    """Stands in `inputs` for an output that holds nothing before the launch. It has the shape and type of `like`."""

    like: Any


def tensor_in(entry: Any) -> Any:
    """The tensor that an entry of `inputs` is, or that it stands for."""
    return entry.like if isinstance(entry, Unwritten) else entry


@dataclass
class Gathered:
    launches: list[Launch] = field(default_factory=list)
    """Launches that have the same data are one object."""
    unwritten: set[str] = field(default_factory=set)
    drawn: set[str] = field(default_factory=set)


@dataclass(frozen=True)
class Wishes:
    """What the user said about the data."""

    ranks: int
    inputs: Inputs | None = None
    golden: Golden | None = None
    launches: int | None = None
    seed: int | None = None
    recorded: Sequence[Tensors] = ()
    """Each rank's inputs in a recording, which hold wherever `inputs` is silent."""

    def __post_init__(self) -> None:
        if self.ranks < 1:
            raise Error(f"ranks must be at least 1, not {self.ranks}")
        if self.launches is not None and not (isinstance(self.launches, int) and 1 <= self.launches <= _MOST_LAUNCHES):
            raise Error(f"launches must be a number from 1 to {_MOST_LAUNCHES}, not {self.launches!r}")
        if self.seed is not None and not (isinstance(self.seed, int) and 0 <= self.seed < 2**63):
            raise Error(f"seed must be a whole number that is not negative, not {self.seed!r}")

    @property
    def launch_count(self) -> int:
        listed = (len(each) for each in (self.inputs, self.golden) if isinstance(each, Sequence) and _is_nested(each))
        return self.launches or next(listed, 1)

    @property
    def launches_differ(self) -> bool:
        return _is_by_launch(self.inputs, 1) or _is_by_launch(self.golden, 2)


def gather(wishes: Wishes, declared: Sequence[Declared] = ()) -> Gathered:
    """Calls the user's functions. An argument with neither an input nor a golden is drawn, if it is fully declared."""
    gathered = Gathered()
    with _draw.seeded(wishes.seed):
        given: list[_Given] = []
        for launch in range(wishes.launch_count):
            if launch == 0 or _is_by_launch(wishes.inputs, 1):
                given = [_Given(wishes, rank, launch) for rank in range(wishes.ranks)]
            if launch == 0 or wishes.launches_differ or gathered.drawn:
                gathered.launches.append(_LaunchMaker(wishes, declared, launch, given, gathered).make())
            else:
                gathered.launches.append(gathered.launches[0])
    return gathered


class _Given:
    """One rank's inputs, copied at once, since the user's next call may refill its buffers."""

    def __init__(self, wishes: Wishes, rank: int, launch: int) -> None:
        place = _place("inputs", rank, launch)
        tensors = _checked({} if wishes.inputs is None else _from(wishes.inputs, "inputs", wishes, launch, rank), place)
        if wishes.recorded:
            tensors = _with_recorded(tensors, wishes.recorded[rank])
        self.unwritten = {name for name, tensor in tensors.items() if isinstance(tensor, Unwritten)}
        self.originals = {name: tensor_in(tensor) for name, tensor in tensors.items()}
        self.arrays = {name: snapshot(tensor, f"{place}: {name!r}") for name, tensor in self.originals.items()}
        for name in self.unwritten:
            self.arrays[name].reshape(-1).view("uint8")[:] = 0


def _with_recorded(given: Tensors, recorded: Tensors) -> Tensors:
    """If the inputs have other sizes than were recorded, an output gets its size from its golden."""
    shapes = (
        (getattr(tensor_in(given[name]), "shape", None), tensor_in(recorded[name]).shape)
        for name in given.keys() & recorded.keys()
    )
    is_resized = any(new != old for new, old in shapes)
    others = [tensor_in(entry) for entry in given.values()]
    completed = dict(given)
    for name, entry in recorded.items():
        if name in given or (is_resized and isinstance(entry, Unwritten)):
            continue
        stays_as_it_is = isinstance(entry, Unwritten) or "torch" not in sys.modules
        completed[name] = entry if stays_as_it_is else _copy_to_match(entry, others)
    return completed


def _copy_to_match(array: Array, given: Sequence[Any]) -> Any:
    """A copy, of the library that the given inputs are of. With none it is PyTorch's."""
    return copy_like(array, given[0]) if given else to_torch(array.copy())


class _LaunchMaker:
    def __init__(
        self, wishes: Wishes, declared: Sequence[Declared], launch: int, given: list[_Given], gathered: Gathered
    ) -> None:
        self._wishes = wishes
        self._declared = {each.name: each for each in declared}
        self._launch = launch
        self._given = given
        self._gathered = gathered
        self._inputs = [dict(own.arrays) for own in given]

    def make(self) -> Launch:
        goldens = [self._goldens(rank) for rank in range(self._wishes.ranks)]
        outputs = dict.fromkeys(name for own in goldens for name in own)
        for name in self._declared.keys() - outputs.keys():
            if all(name not in own for own in self._inputs):
                self._draw(name)
        for name in dict.fromkeys([*outputs, *(name for own in self._given for name in own.unwritten)]):
            self._settle_start(name)
        return [RankData(inputs, own) for inputs, own in zip(self._inputs, goldens, strict=True)]

    def _goldens(self, rank: int) -> dict[str, Array]:
        golden, place = self._wishes.golden, _place("golden", rank, self._launch)
        if golden is None:
            return {}
        # Fresh copies for each call, so that a reference may work in place.
        copies = [_Copies(self, peer) for peer in range(self._wishes.ranks)] if callable(golden) else []
        tensors = _checked(_from(golden, "golden", self._wishes, self._launch, rank, copies), place)
        return {name: snapshot(tensor, f"{place}: {name!r}") for name, tensor in tensors.items()}

    def given_to(self, rank: int) -> dict[str, Any]:
        own = self._given[rank]
        names = (name for name in own.arrays if name not in own.unwritten)
        return {name: copy_like(own.arrays[name], own.originals[name]) for name in names}

    def drawn_for(self, rank: int, name: str) -> Any:
        if any(name in own.arrays for own in self._given):
            raise KeyError(name)
        if name not in self._inputs[rank] and not self._draw(name):
            raise Error(f"golden asks for the input {name!r}, but {why_not_drawn(name, self._declared)}")
        return _copy_to_match(self._inputs[rank][name], list(self._given[rank].originals.values()))

    def _draw(self, name: str) -> bool:
        declared = self._declared.get(name)
        if declared is None or declared.shape is None or declared.dtype is None:
            return False
        for rank, inputs in enumerate(self._inputs):
            seed = self._wishes.seed or 0
            inputs[name] = _draw.draw(name, declared.shape, declared.dtype, seed=seed, rank=rank, launch=self._launch)
        self._gathered.drawn.add(name)
        return True

    def _settle_start(self, name: str) -> None:
        """All ranks run one program, in which an output either starts unwritten or does not."""
        starts = [
            name in inputs and name not in own.unwritten for inputs, own in zip(self._inputs, self._given, strict=True)
        ]
        if any(starts) and not all(starts):
            raise Error(
                f"inputs has the output {name!r} on rank {starts.index(True)} but not on rank {starts.index(False)}; "
                "give it on every rank, or leave it out on every rank so that it starts unwritten"
            )
        if self._launch > 0 and any(starts) == (name in self._gathered.unwritten):
            raise Error(f"the output {name!r} starts unwritten in only one of the launches 0 and {self._launch}")
        if not any(starts):
            self._gathered.unwritten.add(name)


class _Copies(dict[str, Any]):
    """One rank's inputs, as a golden function gets them. One that was left out is drawn when it is asked for.

    Only that tells it from an output, which is left out as well.
    """

    def __init__(self, maker: _LaunchMaker, rank: int) -> None:
        super().__init__(maker.given_to(rank))
        self._maker = maker
        self._rank = rank

    def __missing__(self, name: str) -> Any:
        return self.setdefault(name, self._maker.drawn_for(self._rank, name))


def why_not_drawn(name: str, declared: Mapping[str, Declared]) -> str:
    if name in declared:
        return "it was not given, and can be drawn only if its annotation has every size and the element type"
    return "it was not given" + (f", and the kernel has only {', '.join(declared)}" if declared else "")


def _is_nested(entries: Sequence[Any]) -> bool:
    return len(entries) > 0 and isinstance(entries[0], list | tuple)


def _is_by_launch(source: Inputs | None, usual_parameters: int) -> bool:
    """A function is, if it needs one more argument than usual, or has a parameter `launch`."""
    if not callable(source):
        return isinstance(source, Sequence) and _is_nested(source)
    try:
        signature = inspect.signature(source)
    except ValueError:  # Some built-in functions have none.
        return False
    try:
        signature.bind(*[None] * usual_parameters)
    except TypeError:
        return True
    return "launch" in list(signature.parameters)[usual_parameters:]


def _from(source: Inputs, role: str, wishes: Wishes, launch: int, rank: int, *more: Any) -> Any:
    if callable(source):
        if not _is_by_launch(source, 1 + len(more)):
            return source(rank, *more)
        by_name = "launch" in inspect.signature(source).parameters
        return source(rank, *more, launch=launch) if by_name else source(rank, *more, launch)
    if not isinstance(source, Sequence):
        raise Error(f"{role} must be a function or a list with a dict for each rank, not a {type(source).__name__}")
    entries: Sequence[Any] = source
    if _is_nested(entries):
        if len(entries) != wishes.launch_count:
            raise Error(f"{role} has lists for {len(entries)} launches, but there are {wishes.launch_count}")
        entries = entries[launch]
    if len(entries) != wishes.ranks:
        raise Error(f"{role} has {len(entries)} entries, but ranks is {wishes.ranks}")
    return entries[rank]


def _place(role: str, rank: int, launch: int) -> str:
    return f"{role} of rank {rank}" + (f" in launch {launch}" if launch else "")


def _checked(tensors: Any, place: str) -> Tensors:
    if not isinstance(tensors, Mapping):
        raise Error(f"{place}: expected a dict from argument names to tensors, got a {type(tensors).__name__}")
    return tensors
