"""Check multi-rank tile kernels for wrong numbers, races and hangs, on CPUs."""

from ._error import Error
from ._gather import Unwritten
from ._load import load
from ._record import record
from ._results import Case, Finding, Results, Schedules, Site, Stage
from ._stored import Capture
from ._triton import imports as _imports
from ._verify import verify

__all__ = [
    "Capture",
    "Case",
    "Error",
    "Finding",
    "Results",
    "Schedules",
    "Site",
    "Stage",
    "Unwritten",
    "load",
    "record",
    "verify",
]

_imports.install()
