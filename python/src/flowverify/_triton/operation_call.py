"""One call of an operation of PyTorch's, and what its schema says about the tensors that it reads and writes."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import torch
from torch.utils._pytree import tree_leaves

from . import memory
from .memory import Tensor

_RANDOM = "normal uniform random bernoulli exponential cauchy geometric log_normal"
_OVERWRITING = {f"{name}_" for name in ("copy", "fill", "zero", *_RANDOM.split())}
"""They do not read the tensor that they change."""
_TOUCH_NO_ELEMENTS = {"_unsafe_view", "lift_fresh", "is_same_size", "is_pinned", "is_set_to", "set_", "resize_"}
_TOUCH_NO_ELEMENTS |= {"resize_as_", "unsafe_split", "unsafe_split_with_sizes", "_has_same_storage_numel"}


@dataclass
class OperationCall:
    function: Any
    arguments: Sequence[Any]
    named: Mapping[str, Any]

    @cached_property
    def name(self) -> str:
        return str(self.function.overloadpacket.__name__)

    @cached_property
    def bound(self) -> list[tuple[Any, Any]]:
        """Each parameter of the schema, with its argument."""
        parameters = self.function._schema.arguments
        given = {each.name: value for each, value in zip(parameters, self.arguments, strict=False)} | dict(self.named)
        return [(each, given.get(each.name, each.default_value)) for each in parameters]

    @cached_property
    def written(self) -> list[Tensor]:
        return tensors_in([value for each, value in self.bound if each.alias_info and each.alias_info.is_write])

    @cached_property
    def read(self) -> list[Tensor]:
        """The "cuda" tensors whose elements it needs."""
        return [tensor for tensor in self.operands if memory.find(tensor) is not None]

    @cached_property
    def operands(self) -> list[Tensor]:
        skips_first = self.name in _OVERWRITING or self.name.endswith("_like") or self.name.startswith("new_")
        return tensors_in([value for each, value in self.bound[skips_first:] if not each.is_out])

    @cached_property
    def touches_elements(self) -> bool:
        function = self.function
        return not (function.is_view or torch.Tag.inplace_view in function.tags or self.name in _TOUCH_NO_ELEMENTS)

    @cached_property
    def is_non_blocking(self) -> bool:
        return any(each.name == "non_blocking" and value for each, value in self.bound)

    def run(self) -> Any:
        return self.function(*self.arguments, **self.named)


def tensors_in(tree: object) -> list[Tensor]:
    return [leaf for leaf in tree_leaves(tree) if isinstance(leaf, torch.Tensor)]
