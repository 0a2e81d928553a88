"""The memory behind iris's `SymmetricHeap`. Each tensor is an allocation of its own, so that it has its own bounds."""

import os
import sys
from typing import Any

import torch

from . import memory
from .imports import HIP_MODULES
from .memory import Allocation, Tensor
from .rank import current

TARGET = "hip:gfx942"

_FIRST_BASE = 2**31
_PAGE = 4096


def start(
    heap: Any, heap_size: int, device_id: int, cur_rank: int, num_ranks: int, allocator_type: str = "torch"
) -> None:
    """Stands in for the heap's constructor."""
    rank = current()
    if (cur_rank, num_ranks) != (rank.rank, rank.ranks):
        rank.refuse(f"iris's heap must span all {rank.ranks} ranks")
    kind = os.environ.get("IRIS_ALLOCATOR", allocator_type).lower()
    if kind not in ("torch", "vmem"):
        rank.refuse(f'iris\'s allocator must be "torch" or "vmem", and is "{kind}"')
    rank.suggest_target(TARGET)
    for name in HIP_MODULES:
        if name in sys.modules:
            vars(sys.modules[name])["_is_amd_backend"] = rank.target.startswith("hip")
    heap.heap_size, heap.device_id, heap.cur_rank, heap.num_ranks = heap_size, device_id, cur_rank, num_ranks
    heap.allocator = _Allocator(heap_size, device_id, kind)
    heap.heap_bases = rank.upload("heap_bases", [_FIRST_BASE + peer * rank.rank_stride for peer in range(num_ranks)])
    # Kernels take it as a tensor, so the host can go on reading it after one that writes by address.
    memory.allocation_of(heap.heap_bases).escaped = False
    refresh_peer_access(heap)


def refresh_peer_access(heap: Any) -> None:
    """iris does this after each allocation. There is nothing to map, but its barrier is part of the protocol."""
    torch.distributed.barrier()


class _Allocator:
    def __init__(self, size: int, device: int, kind: str) -> None:
        self.heap_size, self.heap_offset = size, 0
        self._device, self._kind = device, kind
        self._allocations: set[Allocation] = set()

    def allocate(self, num_elements: int, dtype: Any, alignment: int = 1024) -> Tensor:
        rank = current()
        unit = alignment if self._kind == "torch" else max(alignment, _PAGE)
        size = -(-num_elements * dtype.itemsize // unit) * unit
        if self.heap_offset + size > self.heap_size:
            raise MemoryError(f"iris's heap of {self.heap_size} bytes has no room for {size} more")
        # On a GPU, a tensor is symmetric only if it is at the same offset in every heap.
        is_symmetric = len(set(rank.exchange(self.heap_offset, "an allocation from iris's heap"))) == 1
        if not is_symmetric:
            rank.note("Ranks took different sizes from iris's heap, so peers cannot reach the tensors that followed.")
        self.heap_offset += size
        tensor = rank.allocate(None, (num_elements,), dtype, symmetric=is_symmetric)
        self._allocations.add(memory.allocation_of(tensor))
        return tensor

    def import_external_tensor(self, tensor: Tensor) -> Tensor:
        if self._kind != "torch":
            current().refuse(
                'as_symmetric with the "vmem" allocator gives memory a second address, which is not modelled'
            )
        if not current().is_on_device(tensor) or not tensor.is_contiguous():
            raise RuntimeError('as_symmetric takes a contiguous "cuda" tensor')
        return self.allocate(tensor.numel(), tensor.dtype).reshape(tensor.shape).copy_(tensor)

    def owns_tensor(self, tensor: Tensor) -> bool:
        return tensor.numel() == 0 or memory.find(tensor) in self._allocations

    def get_minimum_allocation_size(self) -> int:
        return 0

    def get_base_address(self) -> int:
        return _FIRST_BASE + current().rank * current().rank_stride

    def get_device(self) -> Any:
        return torch.device("cuda", self._device)
