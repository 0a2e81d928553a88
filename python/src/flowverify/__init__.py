"""Check multi-rank tile kernels for wrong numbers, races and hangs, on CPUs."""

from ._coverage import Branch, Coverage, Line
from ._error import Error
from ._gather import Unwritten
from ._load import load
from ._record import record
from ._results import Case, Exploration, Finding, Results, Schedules, Site, Stage
from ._stored import Capture
from ._triton import imports as _imports
from ._verify import verify

__all__ = [
    "Branch",
    "Capture",
    "Case",
    "Coverage",
    "Error",
    "Exploration",
    "Finding",
    "Line",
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
