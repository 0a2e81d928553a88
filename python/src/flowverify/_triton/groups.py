"""The process groups of `torch.distributed`. The world exists from the start, whether or not it is initialised."""

import functools
import inspect
import os
from collections.abc import Callable, Sequence
from typing import Any

import torch.distributed as dist
from torch.distributed import distributed_c10d as c10d

from .patching import Patches
from .rank import current

_by_name: dict[str, "Group | None"] = {}
"""All that were made. None stands for one that this rank is not in."""


class Group(dist.ProcessGroup):  # type: ignore[misc]
    def __init__(self, members: Sequence[int], backend: str, name: str) -> None:
        super().__init__(members.index(current().rank), len(members))
        self.members = list(members)
        self.position = self.members.index(current().rank)
        self.backend = backend
        self.streams: dict[int | None, int] = {}
        """Those of its asynchronous calls: for each peer, and under None for its collectives."""
        self._name = name

    @property
    def group_name(self) -> str:
        return self._name

    @property
    def uses_device(self) -> bool:
        """Whether its barriers go through the GPU."""
        return "nccl" in self.backend

    @property
    def sends_objects_by_device(self) -> bool:
        """A group with back ends for both, such as "cpu:gloo,cuda:nccl", prefers the CPU's."""
        return self.uses_device and "," not in self.backend

    def member(self, rank: int | None, position: int | None) -> int:
        """The rank that a call names in either way. By default it is rank 0."""
        if position is not None and 0 <= position < len(self.members):
            return self.members[position]
        if position is None and (rank or 0) in self.members:
            return int(rank or 0)
        named = f"rank {rank or 0}" if position is None else f"position {position}"
        raise ValueError(f"the group of the ranks {self.members} has no {named}")

    def rank(self) -> int:
        return self.position

    def size(self) -> int:
        return len(self.members)

    def name(self) -> str:
        return self.backend

    def barrier(self, *_: Any, **__: Any) -> Any:
        return dist.barrier(self, async_op=True)


def resolve(group: Any = None) -> Group:
    """From a group, its name, or None for the world."""
    found = _by_name.get(group) if isinstance(group, str) else dist.group.WORLD if group is None else group
    if not isinstance(found, Group):
        current().refuse(f"{group!r} is no group of this rank that was made inside the host function")
    return found


def is_outside(group: Any) -> bool:
    return isinstance(group, int) and group == dist.GroupMember.NON_GROUP_MEMBER


def resolving(function: Callable[..., Any]) -> Callable[..., Any]:
    """The function gets its `group` as a `Group`, and is not called on a rank that is outside it."""
    signature = inspect.signature(function)

    @functools.wraps(function)
    def call(*arguments: Any, **named: Any) -> Any:
        bound = signature.bind(*arguments, **named)
        bound.apply_defaults()
        if is_outside(bound.arguments["group"]):
            return None
        bound.arguments["group"] = resolve(bound.arguments["group"])
        return function(*bound.args, **bound.kwargs)

    return call


def _new_group(
    ranks: Sequence[int] | None = None, timeout: Any = None, backend: Any = None, *_: Any, **named: Any
) -> Any:
    rank = current()
    members = list(range(rank.ranks) if ranks is None else map(int, ranks))
    if len(set(members)) != len(members) or not all(0 <= each < rank.ranks for each in members):
        raise ValueError(f"the ranks of a group must differ and be below {rank.ranks}, but they are {members}")
    if named.get("sort_ranks", True):
        members.sort()
    name = str(len(_by_name))
    _by_name[name] = None
    if rank.rank not in members:
        return dist.GroupMember.NON_GROUP_MEMBER
    group = _by_name[name] = Group(members, str(backend or resolve().backend).lower(), name)
    c10d._world.pg_names[group] = name
    c10d._world.pg_group_ranks[group] = {member: position for position, member in enumerate(members)}
    return group


def _init_process_group(backend: Any = None, *_: Any, world_size: int = -1, rank: int = -1, **__: Any) -> None:
    own = current()
    if world_size not in (-1, own.ranks) or rank not in (-1, own.rank):
        own.refuse(f"`init_process_group` asks for rank {rank} of {world_size}, on rank {own.rank} of {own.ranks}")
    resolve().backend = str(backend or "nccl").lower()


def install(patches: Patches) -> None:
    rank = current()
    for name in ("RANK", "LOCAL_RANK"):
        os.environ[name] = str(rank.rank)
    for name in ("WORLD_SIZE", "LOCAL_WORLD_SIZE"):
        os.environ[name] = str(rank.ranks)
    c10d._world.default_pg = _new_group(backend="nccl")
    patches.set(
        c10d,
        ProcessGroup=Group,  # Some libraries ask for exactly this type.
        init_process_group=_init_process_group,
        destroy_process_group=lambda group=None: None,
        new_group=_new_group,
        get_rank=lambda group=None: -1 if is_outside(group) else resolve(group).position,
        get_world_size=lambda group=None: -1 if is_outside(group) else resolve(group).size(),
        get_backend=lambda group=None: resolve(group).backend,
        get_process_group_ranks=lambda group=None: list(resolve(group).members),
        _resolve_process_group=resolve,
        is_nccl_available=lambda: True,
    )
    patches.refuse(c10d, "split_group", "_get_default_store")
