"""Made-up addresses, in one space over all ranks.

Each rank has a stride of the space, and each stride is cut into the same regions: the first for symmetric memory, and
then one for each rank. A rank uses only the first region and its own. So an address in private memory that is moved by
a multiple of the stride, as if it were symmetric, lands in a region that nobody uses.
"""

from .._error import Error

END = 2**56
_WIDE_GAP = 2**36
_NARROW_GAP = 2**34


def rank_stride(ranks: int) -> int:
    # The spare stride keeps the address of a peer that does not exist inside the space, and in no allocation.
    return END >> ranks.bit_length()


class Addresses:
    """Those of one rank. None is given out twice."""

    def __init__(self, rank: int, ranks: int) -> None:
        self._ranks = ranks
        self._region_bytes = rank_stride(ranks) // (ranks + 1) // _WIDE_GAP * _WIDE_GAP
        self.base = rank * rank_stride(ranks)
        self._starts = {True: self.base, False: self.base + (rank + 1) * self._region_bytes}
        self._used = {True: _WIDE_GAP, False: _WIDE_GAP}

    def take(self, size: int, symmetric: bool) -> int:
        """Ranks that ask for symmetric memory in the same order get the same offsets, even if their sizes differ."""
        offset = self._used[symmetric]
        # Once a quarter of the region is gone, allocations move closer together.
        unit, gap = (_WIDE_GAP, _WIDE_GAP) if offset < self._region_bytes // 4 else (_NARROW_GAP // 16, _NARROW_GAP)
        self._used[symmetric] += -(-size // unit) * unit + gap
        if self._used[symmetric] > self._region_bytes:
            raise Error(f"a recording of {self._ranks} ranks has no addresses left for so many allocations")
        return self._starts[symmetric] + offset
