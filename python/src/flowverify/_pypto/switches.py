"""The options of PyPTO's own verifier: noting what they ask for, and keeping that verifier from running."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from .._graphs import Stages, Switches
from .releases import Release

_PREFIX = "verify."
_NOTED = (_PREFIX, "debug.")
_DUMPING = ("compile_debug_mode", "dump_pass_graph")
_ENABLED = "verify.enable_pass_verify"
_NO_PASS = ["no_verify"]  # What PyPTO makes of an empty filter.


@contextmanager
def forcing(release: Release, forced: Mapping[str, Any]) -> Iterator[dict[str, Any]]:
    """Holds options at these values, whatever a kernel sets, and keeps PyPTO's verifier off.

    It gives the options for verifying and debugging as they were asked for, and keeps them up to date.
    """
    bindings = release.bindings
    before = bindings.CurrentScope().GetAllConfig()
    forced = {key: value for key, value in {**forced, _ENABLED: False}.items() if key in before}
    asked = {key: value for key, value in before.items() if key.startswith(_NOTED)}
    set_scope, begin_scope = bindings.SetScope, bindings.BeginScope

    def heeded(options: Mapping[str, Any]) -> dict[str, Any]:
        asked.update((key, value) for key, value in options.items() if key.startswith(_NOTED))
        return {key: forced.get(key, value) for key, value in options.items()}

    set_scope(forced)
    bindings.SetScope = lambda options, *place: set_scope(heeded(options), *place)
    bindings.BeginScope = lambda name, options, *place: begin_scope(name, heeded(options), *place)
    try:
        yield asked
    finally:
        bindings.SetScope, bindings.BeginScope = set_scope, begin_scope
        set_scope({key: before[key] for key in forced})


def meaning_of(release: Release, asked: Mapping[str, Any], working_folder: Path) -> Switches:
    """An option counts if PyPTO's verifier is on, or if it was changed: whoever changed it wants it heeded."""
    defaults = release.default_verify_options()
    own = {key.removeprefix(_PREFIX): value for key, value in asked.items()}

    def counts(option: str) -> bool:
        return bool(asked[_ENABLED] or own[option] != defaults[option])

    rtol, atol = own["pass_verify_error_tol"]
    folder = working_folder / (own["pass_verify_save_tensor_dir"] or "output")
    return Switches(
        stages=_stages_of(own["pass_verify_pass_filter"]) if counts("pass_verify_pass_filter") else None,
        tolerance={"rtol": rtol, "atol": atol} if counts("pass_verify_error_tol") else None,
        tensor_folder=folder if own["pass_verify_save_tensor"] else None,
        unheeded=tuple(option for option in _DUMPING if asked.get(f"debug.{option}")),
    )


def _stages_of(passes: list[str]) -> Stages:
    if "all" in passes:
        return "all"
    return "first" if passes in ([], _NO_PASS) else list(passes)
