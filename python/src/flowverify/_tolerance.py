"""Tolerances, as the tables that cases and recordings hold."""

import math

from ._error import Error


def given(rtol: float | None, atol: float | None, rms: float | None) -> dict[str, float]:
    """Only the bounds that the user set. The program has the defaults."""
    bounds = {"rtol": rtol, "atol": atol, "rms": rms}
    return {name: _bound(name, value) for name, value in bounds.items() if value is not None}


def _bound(name: str, value: float) -> float:
    try:
        bound = float(value)
    except (TypeError, ValueError):
        bound = math.nan
    if not 0 <= bound < math.inf:
        raise Error(f"{name} must be a finite number that is not negative, not {value!r}")
    return bound
