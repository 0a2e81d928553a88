"""`torch.distributed._symmetric_memory`: its allocations, and the handles through which ranks reach each other's."""

import functools
import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, ClassVar

import torch
import torch.distributed._symmetric_memory as symm_mem

from . import cuda, groups, memory, values
from .groups import Group
from .memory import Allocation, Naming, Tensor
from .patching import Patches
from .rank import current
from .streams import DEFAULT
from .tensors import own_device

_WORD = 4
_USUAL_PAD_BYTES = 9216


@dataclass
class _Block:
    """One symmetric allocation of this rank. As in PyTorch, all the groups that share it use one signal pad."""

    buffer: Tensor
    pad: Tensor
    group_name: str | None
    handles: dict[str, "Handle"] = field(default_factory=dict)


_blocks: dict[Allocation, _Block] = {}
_persistent: dict[int, Tensor] = {}
_workspaces: dict[str, Tensor] = {}
_settings: dict[str, Any] = {"backend": "CUDA"}


def _bytes(tensor: Tensor) -> Tensor:
    """All of the tensor's allocation."""
    with memory.unobserved():
        return torch.empty(0, dtype=torch.uint8, device="cpu").set_(memory.storage_of(tensor))


def _part(whole: Tensor, start: int, sizes: Sequence[int], dtype: Any, what: str) -> Tensor:
    end = start + math.prod(sizes) * dtype.itemsize
    if start < 0 or end > whole.numel():
        raise RuntimeError(f"{what} asks for the bytes {start} to {end} of {whole.numel()}")
    with memory.unobserved():
        return whole[start:end].view(dtype).view(tuple(sizes))


def _word_of(tensor: Tensor, offset: int, count: int, value: int, what: str) -> Tensor:
    if tensor.dim() != 1 or not tensor.is_contiguous() or tensor.dtype != torch.uint32:
        raise RuntimeError(f"{what} needs a flat, contiguous tensor of uint32")
    if offset < 0 or count < 1 or offset + count > tensor.numel() or not 0 <= value < 2**32:
        raise RuntimeError(f"{what} cannot write {value} to {count} of {tensor.numel()} words, from number {offset} on")
    return tensor[offset : offset + count]


class Handle:
    """Stands in for `_SymmetricMemory`."""

    signal_pad_size: ClassVar[int] = _USUAL_PAD_BYTES
    """For later allocations. Each handle has its own as well."""

    def __init__(self, block: _Block, group: Group) -> None:
        rank = current()
        buffer, pad = memory.allocation_of(block.buffer), memory.allocation_of(block.pad)
        pad.rename(f"{buffer.name}.signal_pad", Naming.GIVEN)
        pad.escaped = True
        multicast = rank.addresses.take(buffer.size, symmetric=False) if group.position == 0 else 0
        own = (buffer.address, buffer.size, pad.address, pad.size, multicast)
        brought = rank.exchange(own, "`rendezvous`", group.members)
        addresses, sizes, pads, pad_sizes, multicasts = zip(*brought, strict=True)
        if len(set(sizes)) > 1 or len(set(pad_sizes)) > 1:
            rank.refuse(f"the ranks bring allocations of different sizes to `rendezvous`: {list(sizes)} bytes")
        # PyTorch's hosts meet, and then each uploads its tables with a copy that waits only for the default stream.
        rank.host_barrier(group.members)
        rank.synchronize(DEFAULT)

        self.rank, self.world_size, self.group_name = group.position, group.size(), group.group_name
        self.device, self.buffer_size, self.offset = own_device(), buffer.size, 0
        self.buffer_ptrs, self.signal_pad_ptrs = list(addresses), list(pads)
        vars(self)["signal_pad_size"] = pad.size
        self._group, self._block = group, block
        self.buffer_ptrs_dev = rank.address_of(rank.upload(f"{buffer.name}.buffer_ptrs", addresses))
        self.signal_pad_ptrs_dev = rank.address_of(rank.upload(f"{buffer.name}.signal_pad_ptrs", pads))
        self.multicast_ptr = multicasts[0] if self.has_multicast_support() else 0
        if self.multicast_ptr and group.position == 0:
            rank.multicasts.append({"address": multicast, "bytes": buffer.size, "members": list(addresses)})

    def _memory(self, peer: int, own: Tensor, addresses: Sequence[int]) -> Tensor:
        if self._checked(peer) == self.rank:
            return _bytes(own)
        allocation = memory.allocation_of(own)
        owner = self._group.members[peer]
        return current().tensor_at(allocation.name, owner, addresses[peer], [allocation.size], torch.uint8)

    def _checked(self, peer: int) -> int:
        if not 0 <= peer < self.world_size:
            raise RuntimeError(f"there is no rank {peer} in a group of {self.world_size}")
        return peer

    def get_buffer(self, rank: int, sizes: Sequence[int], dtype: Any, storage_offset: int = 0) -> Tensor:
        whole = self._memory(rank, self._block.buffer, self.buffer_ptrs)
        return _part(whole, storage_offset * dtype.itemsize, sizes, dtype, "get_buffer")

    def get_remote_tensor(self, peer: int, sizes: Sequence[int], dtype: Any) -> Tensor:
        return self.get_buffer(peer, sizes, dtype)

    def get_signal_pad(
        self, rank: int, sizes: Sequence[int] = (), dtype: Any = None, storage_offset: int = 0
    ) -> Tensor:
        whole, dtype = self._memory(rank, self._block.pad, self.signal_pad_ptrs), dtype or torch.uint32
        sizes = sizes or [whole.numel() // dtype.itemsize]
        return _part(whole, storage_offset * dtype.itemsize, sizes, dtype, "get_signal_pad")

    def _signal(self, channel: int, sender: int, receiver: int) -> int:
        """The address of the word that PyTorch's own kernels use."""
        channels = self.signal_pad_size // _WORD // self.world_size
        if not 0 <= channel < channels:
            raise RuntimeError(f"there is no channel {channel}; the signal pad has room for {channels}")
        word = self.world_size * channel + self._checked(sender)
        return int(self.signal_pad_ptrs[self._checked(receiver)]) + _WORD * word

    def _handshake(self, channel: int, receivers: Sequence[int], senders: Sequence[int]) -> None:
        put = [self._signal(channel, self.rank, peer) for peer in receivers]
        current().add_step("handshake", put=put, take=[self._signal(channel, peer, self.rank) for peer in senders])

    def barrier(self, channel: int = 0, timeout_ms: int = 0) -> None:
        peers = [peer for peer in range(self.world_size) if peer != self.rank]
        if peers:
            self._handshake(channel, peers, peers)

    def put_signal(self, dst_rank: int, channel: int = 0, timeout_ms: int = 0) -> None:
        self._handshake(channel, [dst_rank], [])

    def wait_signal(self, src_rank: int, channel: int = 0, timeout_ms: int = 0) -> None:
        self._handshake(channel, [], [src_rank])

    @staticmethod
    def stream_write_value32(tensor: Tensor, offset: int, val: int) -> Tensor:
        word = _word_of(tensor, offset, 1, val, "stream_write_value32")
        current().write_word(current().address_of(word), _WORD, val)
        return tensor

    @staticmethod
    def memset32(tensor: Tensor, offset: int, val: int, count: int = 1) -> Tensor:
        words = _word_of(tensor, offset, count, val, "memset32")
        current().write_constant(words, val.to_bytes(_WORD, "little"))
        values.wrote(words, known=False, why_unknown="`memset32` has written it")
        return tensor

    @staticmethod
    def empty_strided_p2p(
        size: Sequence[int],
        stride: Sequence[int],
        dtype: Any,
        device: Any = None,
        group_name: str | None = None,
        alloc_id: int | None = None,
    ) -> Tensor:
        if alloc_id is not None and alloc_id in _persistent:
            return _persistent[alloc_id]
        rank = current()
        with memory.unobserved():
            buffer = torch.empty_strided(tuple(size), tuple(stride), dtype=dtype, device="cpu")
        allocation = rank.adopt(buffer, "symm_mem.empty", symmetric=True)
        pad = rank.allocate(None, [Handle.signal_pad_size // _WORD], torch.uint32, symmetric=True, zeroed=True)
        memory.allocation_of(pad).escaped = False  # Nothing can reach it before a rendezvous.
        _blocks[allocation] = _Block(buffer, pad, group_name)
        return buffer if alloc_id is None else _persistent.setdefault(alloc_id, buffer)

    @staticmethod
    def rendezvous(tensor: Tensor, group_name: str | None = None) -> "Handle | None":
        """As in PyTorch, a tensor that is not symmetric has no handle."""
        block = _blocks.get(memory.allocation_of(tensor))
        if block is None:
            return None
        group = groups.resolve(group_name or block.group_name)
        if group.group_name not in block.handles:
            block.handles[group.group_name] = Handle(block, group)
        return block.handles[group.group_name]

    @staticmethod
    def has_multicast_support(device_type: Any = None, device_idx: int = 0) -> bool:
        vendor, _, architecture = current().target.partition(":")
        return vendor == "cuda" and int(architecture) >= 90

    @staticmethod
    def is_symm_mem_tensor(tensor: Tensor) -> bool:
        return memory.find(tensor) in _blocks

    @staticmethod
    def set_backend(name: str) -> None:
        _settings["backend"] = name

    @staticmethod
    def get_backend(device: Any = None) -> str:
        return str(_settings["backend"])

    @staticmethod
    def set_group_info(*_: Any, **__: Any) -> None:
        pass


def _empty(*size: Any, dtype: Any = None, device: Any = None) -> Tensor:
    shape = tuple(size[0] if len(size) == 1 and isinstance(size[0], Sequence) else size)
    strides = [math.prod(max(each, 1) for each in shape[axis + 1 :]) for axis in range(len(shape))]
    return Handle.empty_strided_p2p(shape, strides, dtype or torch.get_default_dtype())


def _workspace(group_name: str, min_size: int) -> Handle | None:
    if group_name not in _workspaces or _workspaces[group_name].numel() < min_size:
        _workspaces[group_name] = Handle.empty_strided_p2p([min_size], [1], torch.uint8, None, group_name)
        memory.allocation_of(_workspaces[group_name]).rename("workspace", Naming.GIVEN)
    return Handle.rendezvous(_workspaces[group_name])


@functools.cache
def _backend_stream(priority: int) -> cuda.Stream:
    return cuda.Stream(priority=priority, name="backend stream")


def install(patches: Patches) -> None:
    patches.set(
        symm_mem,
        _SymmetricMemory=Handle,
        empty=_empty,
        rendezvous=lambda tensor, group: Handle.rendezvous(tensor, groups.resolve(group).group_name),
        get_symm_mem_workspace=_workspace,
        _get_backend_stream=lambda priority=0: _backend_stream(priority),
        enable_symm_mem_for_group=lambda group_name: None,
        is_symm_mem_enabled_for_group=lambda group_name: True,
        is_nvshmem_available=lambda: current().target.startswith("cuda"),
    )
    patches.refuse(symm_mem, "get_mem_pool", "get_mempool_allocator")
