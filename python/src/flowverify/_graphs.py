"""A compiled kernel, as a compiler hands it to the code that writes and checks recordings."""

import hashlib
import json
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, Literal, Protocol

Stages = Literal["quick", "all", "first"] | Sequence[str]
"""The stages to record. The first is always among them, and "quick" adds only the last."""


@dataclass(frozen=True)
class Argument:
    name: str
    slots: list[int]
    nz: bool = False


@dataclass(frozen=True)
class Group:
    name: str
    index: int
    size: int | None
    """The size that the kernel declared for a window; None if it only asked for its position in the group."""


@dataclass(frozen=True)
class Switches:
    """What the kernel's options ask of the compiler's own verifier. Each is None where they ask nothing."""

    stages: Stages | None = None
    tolerance: dict[str, float] | None = None
    """For PyPTO's rule of comparison."""
    tensor_folder: Path | None = None
    """Where every operation's tensors are to be saved."""
    unheeded: tuple[str, ...] = ()
    """The options that ask for the compiler's own dumps, which are not kept."""


@dataclass(frozen=True)
class Graphs:
    """One compilation."""

    kernel: str
    producer: str
    folder: Path
    """It holds `stages/`, and `sources/` if there are any."""
    arguments: list[Argument]
    stages: list[dict[str, str]]
    """Every stage has a `name`, and those that were recorded have a `file`."""
    control: list[dict[str, Any]]
    groups: list[Group]
    chip: dict[str, Any] | None = None
    switches: Switches = field(default_factory=Switches)
    supporting: frozenset[str] = frozenset()
    """The stages that nobody asked for, and that were recorded because later ones cannot be read without them."""
    lacking: frozenset[str] = frozenset()
    """Such stages that were not recorded."""

    @property
    def asked(self) -> list[str]:
        """The stages to check."""
        return [stage["name"] for stage in self.stages if "file" in stage and stage["name"] not in self.supporting]

    @cached_property
    def digest(self) -> bytes:
        """The same for two compilations that made the same program."""
        arguments = [vars(argument) for argument in self.arguments]
        digest = hashlib.sha256(json.dumps([self.kernel, arguments, self.stages, self.control]).encode())
        for stage in self.stages:
            if "file" in stage:
                digest.update((self.folder / stage["file"]).read_bytes())
        return digest.digest()


class Compiler(Protocol):
    """One kernel with its parameters and the types of its tensors, which can be compiled again and again."""

    def compile(self, stages: Stages, folder: Path) -> Graphs:
        """Writes into an empty folder, whose path is absolute."""
