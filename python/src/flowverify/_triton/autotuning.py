"""Choosing the configurations of autotuned kernels. Nothing is timed: each choice is recorded in a round of its own."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

from .._error import Error

Configs = Literal["all", "first"] | Mapping[Any, Any]
"""For a kernel or its name: a position in its list, a dictionary of values that configurations must have, a
`triton.Config`, or a list of those."""


@dataclass(frozen=True)
class Choice:
    kernel: str
    config: str
    among: int
    """How many configurations there were to choose from."""


@dataclass
class Round:
    """Round j takes configuration j of each autotuned kernel, and starts again from 0 in a list that is shorter."""

    number: int = 0
    configs: Configs | None = None
    choices: list[Choice] = field(default_factory=list)
    _tuned: set[tuple[Any, ...]] = field(default_factory=set)

    def __post_init__(self) -> None:
        if not isinstance(self.configs, Mapping) and self.configs not in (None, "all", "first"):
            raise Error(f'configs must be "all", "first" or a dictionary by kernel, and is {self.configs!r}')

    def run(self, tuner: Any, args: Sequence[Any], kwargs: dict[str, Any]) -> Any:
        """Stands in for `Autotuner.run`."""
        # The rest of this file is used where PyTorch and Triton may be missing.
        from .compiler import StaticAssertionError
        from .rank import current

        name = _name_of(tuner)
        tuner.nargs = dict(zip(tuner.arg_names, args, strict=False))
        arguments = tuner.nargs | kwargs
        pruned = list(tuner.prune_configs(kwargs) if len(tuner.configs) > 1 else tuner.configs)
        candidates = self._candidates(name, tuner.configs, pruned)
        start = self.number % len(candidates)
        for config in candidates[start:] + candidates[:start]:
            settings = config.all_kwargs()
            if len(pruned) > 1 and self._is_first_call(tuner, arguments):
                # Triton does this once it has timed the configurations. It is what `reset_to_zero` asks for.
                tuner.pre_hook(arguments | settings, reset_only=True)
            if config.pre_hook is not None:
                config.pre_hook(arguments | settings)
            try:
                kernel = tuner.fn.run(*args, **kwargs, **settings)
            except StaticAssertionError as error:
                failure = error
                current().note(f"The kernel {name} fails a static_assert with {_describe(config)}, which is left out.")
                continue
            tuner.best_config, tuner.nargs = config, None
            choice = Choice(name, _describe(config), len(candidates))
            if choice not in self.choices:
                self.choices.append(choice)
            return kernel
        raise failure

    def _is_first_call(self, tuner: Any, arguments: dict[str, Any]) -> bool:
        types = [str(value.dtype) for value in arguments.values() if hasattr(value, "dtype")]
        key = (tuner, *(arguments.get(name) for name in tuner.keys), *types)
        is_first = key not in self._tuned
        self._tuned.add(key)
        return is_first

    def _candidates(self, name: str, listed: list[Any], pruned: list[Any]) -> list[Any]:
        if not isinstance(self.configs, Mapping):
            return pruned[:1] if self.configs == "first" else pruned
        wanted = {_name_of(kernel): value for kernel, value in self.configs.items()}
        if name not in wanted:
            return pruned
        selectors = wanted[name] if isinstance(wanted[name], list | tuple | range) else [wanted[name]]
        if not selectors:
            raise Error(f"configs names no configuration for the kernel {name}")
        return [config for selector in selectors for config in _select(name, selector, listed, pruned)]


def _select(name: str, selector: Any, listed: list[Any], pruned: list[Any]) -> list[Any]:
    if hasattr(selector, "all_kwargs"):
        return [selector]
    found = []
    if isinstance(selector, int) and -len(listed) <= selector < len(listed):
        found = [listed[selector]]
    elif isinstance(selector, Mapping):
        found = [config for config in pruned if selector.items() <= config.all_kwargs().items()]
    if not found:
        known = "; ".join(map(_describe, pruned))
        raise Error(f"configs asks for {selector!r}, and the kernel {name} has no such configuration. It has: {known}")
    return found


def _name_of(kernel: Any) -> str:
    while hasattr(kernel, "fn"):
        kernel = kernel.fn
    return str(getattr(kernel, "__name__", kernel))


def _describe(config: Any) -> str:
    settings = config.all_kwargs().items()
    return ", ".join(f"{name}={value}" for name, value in settings if (name, value) != ("num_ctas", 1))


def count_rounds(choices: Iterable[Choice]) -> int:
    """How many rounds it takes to try everything that these choices, of any ranks and rounds, were made among."""
    return max((choice.among for choice in choices), default=1)


def label(choices: Iterable[Choice]) -> str:
    """Such as `matmul(BLOCK=64, num_warps=4, num_stages=3)`, for one round's choices. Empty if there were none."""
    return "; ".join(dict.fromkeys(f"{choice.kernel}({choice.config})" for choice in choices))


def check_all_used(configs: Configs | None, choices: Iterable[Choice]) -> None:
    launched = {choice.kernel for choice in choices}
    if isinstance(configs, Mapping) and (unused := sorted(set(map(_name_of, configs)) - launched)):
        known = ", ".join(sorted(launched)) or "none"
        raise Error(f"configs names {', '.join(unused)}, but the autotuned kernels that were launched are: {known}")
