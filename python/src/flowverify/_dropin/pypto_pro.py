"""Refusing the kernels of `pypto_pro`, which comes with PyPTO and is another language."""

from types import ModuleType
from typing import Any, NoReturn

from .._pypto.kernel import PYPTO_PRO
from .launch import refuse


def adapt(jit: ModuleType) -> None:
    def launch(kernel: Any, *_: object, **__: object) -> NoReturn:
        refuse(kernel.__name__, PYPTO_PRO)

    jit._TileJitKernel.__call__ = jit._TileJitKernel.__getitem__ = launch
