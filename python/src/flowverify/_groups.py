"""Which ranks make up each of a kernel's groups."""

from collections.abc import Callable, Mapping, Sequence

from ._error import Error
from ._graphs import Group

Groups = Mapping[str, Sequence[Sequence[int]]]
"""For each group's name, a partition of the ranks."""

Used = Sequence[Sequence[Group]]
"""The groups that each rank's kernel names."""

Partitions = list[list[list[int]]]
"""The manifest's `groups`: a partition of the ranks for each group index."""


def from_names(used: Used, given: Groups) -> Partitions:
    """A group that is not `given` holds every rank, apart from those that name another group in its place."""
    names = list(dict.fromkeys(group.name for groups in used for group in groups))
    if unknown := [name for name in given if name not in names]:
        raise Error(f"groups names {unknown[0]!r}, but the kernel uses {names or 'no group'}")
    everyone = list(range(len(used)))
    parts_of = {name: [[int(rank) for rank in part] for part in parts] for name, parts in given.items()}
    for name, parts in parts_of.items():
        if sorted(rank for part in parts for rank in part) != everyone:
            raise Error(f"group {name!r}: {parts} must hold each of the ranks 0 to {everyone[-1]} once")

    def members(rank: int, group: Group) -> list[int]:
        if group.name in parts_of:
            part = next(part for part in parts_of[group.name] if rank in part)
        else:
            part = [
                peer for peer in everyone if all(g.name == group.name for g in used[peer] if g.index == group.index)
            ]
        if group.size not in (None, len(part)):
            raise Error(
                f"the kernel gives group {group.name!r} {group.size} ranks, but it would have {part}; "
                f"change ranks, or split them with groups={{{group.name!r}: [[...], [...]]}}"
            )
        return part

    return partitions(used, members)


def partitions(used: Used, members: Callable[[int, Group], list[int]]) -> Partitions:
    """`members(rank, group)` gives that rank's part. A rank that is in no part gets one of its own."""
    indices: dict[tuple[str, tuple[int, ...]], int] = {}
    part_of: list[dict[int, list[int]]] = [
        {} for _ in range(max((g.index + 1 for each in used for g in each), default=0))
    ]
    for rank, groups in enumerate(used):
        for group in groups:
            part = members(rank, group)
            agree = indices.setdefault((group.name, tuple(part)), group.index) == group.index
            if not agree or any(part_of[group.index].setdefault(peer, part) != part for peer in part):
                raise Error(f"cannot check group {group.name!r}, since its ranks do not name their groups in one order")
    return [
        [list(part) for part in dict.fromkeys(tuple(parts.get(rank, [rank])) for rank in range(len(used)))]
        for parts in part_of
    ]
