"""Tolerances, as the tables that cases and recordings hold."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field

from ._error import Error

Bounds = Mapping[str, float]
"""Any of `rtol`, `atol` and `rms`."""

_NAMES = ("rtol", "atol", "rms")


@dataclass(frozen=True)
class Tolerance:
    """Only the bounds that the user set. The program has the defaults."""

    general: Bounds = field(default_factory=dict)
    by_output: Mapping[str, Bounds] = field(default_factory=dict)

    def __bool__(self) -> bool:
        return bool(self.general or self.by_output)


def given(
    rtol: float | None, atol: float | None, rms: float | None, by_output: Mapping[str, Bounds] | None
) -> Tolerance:
    general = {name: value for name, value in zip(_NAMES, (rtol, atol, rms), strict=True) if value is not None}
    own = {output: _bounds(bounds, f"tolerance of {output!r}: ") for output, bounds in (by_output or {}).items()}
    return Tolerance(_bounds(general, ""), own)


def _bounds(bounds: Bounds, place: str) -> dict[str, float]:
    if not isinstance(bounds, Mapping) or not set(bounds) <= set(_NAMES):
        raise Error(f"{place}expected a dict with any of rtol, atol and rms, not {bounds!r}")
    return {name: _bound(place + name, value) for name, value in bounds.items()}


def _bound(name: str, value: float) -> float:
    try:
        bound = float(value)
    except (TypeError, ValueError):
        bound = math.nan
    if not 0 <= bound < math.inf:
        raise Error(f"{name} must be a finite number that is not negative, not {value!r}")
    return bound
