"""PyTorch's NVSHMEM wrappers for Triton, with no GPU and no NVSHMEM.

The wrappers are left as they are, and reach the IR as calls by name. Nothing is linked, so no library is needed.
"""

import functools
import os
from collections.abc import Callable
from importlib import import_module
from importlib.util import find_spec
from types import ModuleType
from typing import Any

from .imports import Execute
from .replacing import replaced


def load(module: ModuleType, execute: Execute) -> None:
    execute(module)
    complete(module)


def complete(module: Any) -> None:
    """The module defines its wrappers only if Triton has a device. If they are missing, it is run once more.

    It keeps its globals, so a function that was imported from it before also finds what is new.
    """
    if hasattr(module, "my_pe") or find_spec("triton") is None:
        return
    with replaced(import_module("torch.utils._triton"), "has_triton", lambda *_, **__: True):
        module.__loader__.exec_module(module)
    if finder := getattr(module, "NvshmemLibFinder", None):
        finder.find_device_library = _or_else(finder.find_device_library, os.devnull)
    module.enable_triton = _or_else(module.enable_triton, {"libnvshmem_device": os.devnull})


def _or_else(function: Callable[..., Any], result: object) -> Callable[..., Any]:
    """Gives the result where the function finds no library. One that PyTorch has withdrawn still says so."""

    @functools.wraps(function)
    def call(*args: Any, **kwargs: Any) -> Any:
        try:
            return function(*args, **kwargs)
        except NotImplementedError:
            raise
        except (ImportError, RuntimeError):
            return result

    return call
