"""A process for each rank, and the values that those processes exchange through their parent."""

import gc
import os
import pickle
import sys
import traceback
from collections import defaultdict, deque
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from multiprocessing.connection import Connection, Pipe, wait
from typing import Any, Generic, NoReturn, TypeVar

from .. import _forking, _progress
from .._error import Error
from . import places

T = TypeVar("T")


@dataclass(frozen=True)
class _Post:
    what: str
    receivers: tuple[int, ...]
    value: bytes


@dataclass(frozen=True)
class _Take:
    what: str
    senders: tuple[int, ...]
    place: str


class Link:
    """A rank's way to the others. Values that one rank posts to another under one name arrive in their order."""

    def __init__(self, connection: Connection) -> None:
        self._connection = connection

    def post(self, what: str, receivers: Sequence[int], value: object) -> None:
        self._connection.send(_Post(what, tuple(receivers), pickle.dumps(value)))

    def take(self, what: str, senders: Sequence[int]) -> list[Any]:
        """Blocks until each of the senders has posted a value."""
        self._connection.send(_Take(what, tuple(senders), places.here()))
        return [pickle.loads(each) for each in self._connection.recv()]


@dataclass(frozen=True)
class _Failure:
    text: str


@dataclass(frozen=True)
class _Success(Generic[T]):
    result: T


def run_ranks(ranks: int, work: Callable[[int, Link], T], doing: str) -> list[T]:
    """What `work(rank, link)` returns in a forked process for each rank. No process outlives the call."""
    children: dict[int, int] = {}
    connections: list[Connection] = []
    try:
        for rank in range(ranks):
            ours, theirs = Pipe()
            connections.append(ours)
            with theirs:
                child = _forking.fork()
                if child == 0:
                    _be_rank(rank, work, theirs)
                children[rank] = child
        return _serve(connections, children, doing)
    finally:
        for child in children.values():
            _forking.end(child)
        for connection in connections:
            connection.close()


def _be_rank(rank: int, work: Callable[[int, Link], object], connection: Connection) -> NoReturn:
    try:
        _forking.die_with_parent()
        gc.freeze()  # A full collection would copy every page that holds one of the parent's objects.
        outcome: object
        try:
            outcome = _Success(work(rank, Link(connection)))
        except BaseException as exception:
            outcome = _Failure(_describe(rank, exception))
        for stream in (sys.stdout, sys.stderr):
            with suppress(OSError, ValueError):
                stream.flush()
        connection.send(outcome)
    finally:
        os._exit(1)  # The parent goes by what was sent.


def _describe(rank: int, exception: BaseException) -> str:
    """Our own frames would only hide the user's."""
    if not isinstance(exception, Error):
        report = traceback.TracebackException.from_exception(exception)
        report.stack[:] = [frame for frame in report.stack if not places.is_ours(frame.filename)] or report.stack
        return f"the host function raised an exception on rank {rank}:\n{''.join(report.format()).rstrip()}"
    frames = [frame for frame in traceback.extract_tb(exception.__traceback__) if places.is_users(frame.filename)]
    return f"rank {rank}: {exception}\n{''.join(traceback.format_list(frames))}".rstrip()


def _serve(connections: list[Connection], children: dict[int, int], doing: str) -> list[Any]:
    results: dict[int, Any] = {}
    waiting: dict[int, _Take] = {}
    posted: dict[tuple[str, int, int], deque[bytes]] = defaultdict(deque)
    with _progress.shown(doing) as tick:
        while len(results) < len(connections):
            if len(results) + len(waiting) == len(connections):
                raise _never_meet(waiting)
            live = [each for rank, each in enumerate(connections) if rank not in results]
            ready = wait(live, _progress.TICK_SECONDS)
            tick(f"{len(results)} of {len(connections)} ranks done")
            for rank in (rank for rank, each in enumerate(connections) if each in ready):
                try:
                    message = connections[rank].recv()
                except (EOFError, OSError):
                    cause = _forking.cause_of_end(_forking.end(children.pop(rank)))
                    raise Error(f"the process of rank {rank} ended inside the host function: {cause}") from None
                if isinstance(message, _Failure):
                    raise Error(message.text)
                if isinstance(message, _Success):
                    results[rank] = message.result
                elif isinstance(message, _Take):
                    waiting[rank] = message
                else:
                    for receiver in message.receivers:
                        posted[message.what, rank, receiver].append(message.value)
            for rank, take in list(waiting.items()):
                queues = [posted[take.what, sender, rank] for sender in take.senders]
                if all(queues):
                    del waiting[rank]
                    with suppress(OSError):  # If it has died, the next read says so.
                        connections[rank].send([queue.popleft() for queue in queues])
    return [results[rank] for rank in range(len(connections))]


def _never_meet(waiting: dict[int, _Take]) -> Error:
    def state(rank: int) -> str:
        take = waiting.get(rank)
        return "has returned" if take is None else f"waits in {take.what} at {take.place}"

    involved = sorted({sender for take in waiting.values() for sender in take.senders} | waiting.keys())
    lines = "".join(f"\n  rank {rank} {state(rank)}" for rank in involved)
    return Error(f"the ranks do not make the same collective calls, so the host function would hang:{lines}")
