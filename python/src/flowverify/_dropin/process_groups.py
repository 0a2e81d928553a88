"""HCCL's process groups, played by Gloo's. A test's own barriers and collectives then work on CPUs."""

import functools
import inspect
import os
from pathlib import Path
from typing import Any

import torch.distributed as dist

from .._error import Error
from .._graphs import Group
from . import npu, settings
from .meeting import Guest

_guests: dict[int, Guest] = {}
"""By process id, since a forked child is no member of its parent's world."""
_members: dict[str, list[int]] = {}
"""The ranks behind each name that a kernel can be given."""


def adapt() -> None:
    for module in (dist, dist.distributed_c10d):
        module.init_process_group = _init_process_group
        module.new_group = _new_group
        module.destroy_process_group = _destroy_process_group
    dist.is_hccl_available = lambda: True
    dist.ProcessGroup._get_backend = _get_backend


def guest() -> Guest | None:
    return _guests.get(os.getpid())


def members_of(group: Group) -> list[int]:
    """A name that no process group gave stands for all ranks."""
    everyone = list(range(dist.get_world_size())) if guest() else [0]
    members = _members.get(group.name, everyone)
    if group.size not in (None, len(members)):
        cause = f"it has {len(members)}" if guest() else "this process has made no process group with torch.distributed"
        raise Error(f"the kernel gives the group {group.name!r} {group.size} ranks, but {cause}")
    return members


_real_init, _real_new_group, _real_destroy = dist.init_process_group, dist.new_group, dist.destroy_process_group
_real_get_backend = dist.ProcessGroup._get_backend


@functools.wraps(_real_init)
def _init_process_group(*arguments: Any, **named: Any) -> None:
    """The ranks meet in a file, so nothing is sent to the host and port that the test names."""
    given = inspect.signature(_real_init).bind(*arguments, **named).arguments
    rank = given["rank"] if given.get("rank", -1) >= 0 else int(os.environ["RANK"])
    size = given["world_size"] if given.get("world_size", -1) >= 0 else int(os.environ["WORLD_SIZE"])
    current = settings.current()
    joined = Guest(current, rank, size, given.get("init_method") or os.environ.get("MASTER_PORT", ""))
    os.environ["GLOO_SOCKET_IFNAME"] = "lo"
    store = dist.FileStore(str(Path(current.scratch, f"world{joined.world}")), size)
    _real_init("gloo", rank=rank, world_size=size, store=store, timeout=given.get("timeout"))
    _guests[os.getpid()] = joined


@functools.wraps(_real_new_group)
def _new_group(*arguments: Any, **named: Any) -> Any:
    given = inspect.signature(_real_new_group).bind(*arguments, **named).arguments
    kept = {name: value for name, value in given.items() if name not in ("pg_options", "device_id")}
    return _real_new_group(**kept | {"backend": "gloo"})


@functools.wraps(_real_destroy)
def _destroy_process_group(group: Any = None) -> None:
    _real_destroy(group)
    if not dist.is_initialized() and (joined := _guests.pop(os.getpid(), None)):
        joined.leave()
        _members.clear()


def _get_backend(group: Any, device: Any) -> Any:
    return _Hccl(group) if npu.is_npu(device) else _real_get_backend(group, device)


class _Hccl:
    def __init__(self, group: Any) -> None:
        self._group = group

    def get_hccl_comm_name(self, rank: int, init_comm: bool = True) -> str:
        name = f"hccl_group_{self._group.group_name}"
        _members[name] = dist.get_process_group_ranks(self._group)
        return name
