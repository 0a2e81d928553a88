"""Random inputs, for the arguments that a user leaves out."""

import random
import sys
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

import numpy as np

from ._tensors import Array

_WIDE_INTEGERS_BELOW = 100


def draw(name: str, shape: tuple[int, ...], dtype: np.dtype[Any], *, seed: int, rank: int, launch: int) -> Array:
    """From the ranges that docs/cases.md gives for a program's inputs."""
    generator = np.random.default_rng([seed, rank, launch, zlib.crc32(name.encode())])
    if dtype == np.bool_:
        return generator.random(shape) < 0.5
    if dtype.kind in "iu":
        limits = np.iinfo(dtype)
        low, high = (limits.min, limits.max + 1) if dtype.itemsize == 1 else (0, _WIDE_INTEGERS_BELOW)
        return generator.integers(low, high, shape, dtype)
    if dtype.name == "float8_e8m0fnu":
        return np.exp2(generator.integers(-2, 3, shape)).astype(dtype)
    return generator.uniform(-1, 1, shape).astype(dtype)


@contextmanager
def seeded(seed: int | None) -> Iterator[None]:
    """Seeds the global generators of Python, NumPy and PyTorch, and puts them back afterwards."""
    with ExitStack() as stack:
        if seed is not None:
            stack.callback(random.setstate, random.getstate())
            random.seed(seed)
            stack.callback(np.random.set_state, np.random.get_state())
            np.random.seed(seed % 2**32)
            if torch := sys.modules.get("torch"):
                stack.callback(torch.set_rng_state, torch.get_rng_state())
                torch.default_generator.manual_seed(seed)
        yield
