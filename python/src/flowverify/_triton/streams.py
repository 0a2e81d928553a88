"""The order of one rank's steps. Events and waits become the `after` lists of the manifest."""

from collections.abc import Iterable
from typing import Any

Step = dict[str, Any]
Mark = frozenset[int]
"""A point in a stream, as the numbers of the steps that must have finished there. Numbers run on through launches."""

HOST = 0
DEFAULT = 1


class Streams:
    def __init__(self) -> None:
        self.names = ["host", "default"]
        self.on_device = [DEFAULT]
        """The others are the host's threads."""
        self.current = DEFAULT
        self.waits: list[int] = []
        """The steps that may wait for a signal, and that the host has not waited for."""
        self.steps: list[Step] = []
        """Those of the current launch."""
        self._first = 0
        """The number of its first step. All steps before that have finished."""
        self._last: dict[int, int] = {}
        self._awaited: dict[int, set[int]] = {}
        """For each stream, what it was told to wait for since its last step."""
        self._clocks: list[dict[int, int]] = []
        """For each step, the last step of each stream that it is or follows."""

    def create(self, name: str | None = None, *, on_device: bool = True) -> int:
        stream = len(self.names)
        name = name or f"stream {stream - 1}"
        self.names.append(f"{name}#{stream - 1}" if name in self.names else name)
        if on_device:
            self.on_device.append(stream)
        return stream

    def mark(self, stream: int) -> Mark:
        """What the next step of the stream will follow. The host gives it that step, so it follows the host too."""
        last = (self._last[each] for each in (stream, HOST) if each in self._last)
        return frozenset([*last, *self._awaited.get(stream, ())])

    def wait(self, stream: int, mark: Iterable[int]) -> None:
        self._awaited.setdefault(stream, set()).update(number for number in mark if number >= self._first)

    def has_finished(self, number: int, stream: int) -> bool:
        """Whether that step is over before the next step of the stream starts."""
        return number < self._first or any(self._follows(each, number) for each in self.mark(stream))

    def have_finished(self, numbers: Iterable[int], stream: int) -> bool:
        return all(self.has_finished(number, stream) for number in numbers)

    def is_held(self, stream: int) -> bool:
        """Whether its next step follows a wait, so that steps which are added later may be certain to run first."""
        return any(self.has_finished(number, stream) for number in self.waits)

    def last(self, stream: int) -> int:
        return self._last.get(stream, -1)

    def add(self, stream: int, step: Step) -> int:
        """Returns the step's number."""
        number = self._first + len(self.steps)
        earlier = self.mark(stream)
        clock: dict[int, int] = {}
        for each in earlier:
            for other, last in self._clocks[each - self._first].items():
                clock[other] = max(last, clock.get(other, last))
        others = earlier - {self._last.get(stream)}
        after = [each for each in others if not any(self._follows(later, each) for later in earlier - {each})]
        step["stream"] = stream
        if after:
            step["after"] = sorted(each - self._first for each in after)
        self.steps.append(step)
        self._clocks.append(clock | {stream: number})
        self._last[stream] = number
        self._awaited.pop(stream, None)
        if stream == HOST:
            self.waits = [each for each in self.waits if not self._follows(number, each)]
        return number

    def end_launch(self) -> list[Step]:
        steps = self.steps
        self._first += len(steps)
        self.steps, self._clocks, self._last, self._awaited, self.waits = [], [], {}, {}, []
        return steps

    def _follows(self, later: int, number: int) -> bool:
        stream: int = self.steps[number - self._first]["stream"]
        return self._clocks[later - self._first].get(stream, -1) >= number
