"""A process for each rank, and the meetings at which those processes exchange values through their parent."""

import gc
import os
import pickle
import sys
import traceback
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from multiprocessing.connection import Connection, Pipe, wait
from typing import Any, Generic, NoReturn, TypeVar

from .. import _forking, _progress
from .._error import Error
from . import places

T = TypeVar("T")

Meet = Callable[[str, tuple[int, ...], object], list[Any]]
"""`meet(what, ranks, value)` gives the values of all those ranks."""


@dataclass(frozen=True)
class _Visit:
    what: str
    ranks: tuple[int, ...]
    place: str
    value: bytes


@dataclass(frozen=True)
class _Failure:
    text: str


@dataclass(frozen=True)
class _Success(Generic[T]):
    result: T


def run_ranks(ranks: int, work: Callable[[int, Meet], T], doing: str) -> list[T]:
    """What `work(rank, meet)` returns in a forked process for each rank. No process outlives the call."""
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


def _be_rank(rank: int, work: Callable[[int, Meet], object], connection: Connection) -> NoReturn:
    def meet(what: str, ranks: tuple[int, ...], value: object) -> list[Any]:
        connection.send(_Visit(what, ranks, places.describe(places.where()), pickle.dumps(value)))
        return [pickle.loads(each) for each in connection.recv()]

    try:
        _forking.die_with_parent()
        gc.freeze()  # A full collection would copy every page that holds one of the parent's objects.
        outcome: object
        try:
            outcome = _Success(work(rank, meet))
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
    waiting: dict[int, _Visit] = {}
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
                    continue
                waiting[rank] = message
                visits = [waiting.get(member) for member in message.ranks]
                if all(each and (each.what, each.ranks) == (message.what, message.ranks) for each in visits):
                    values = [waiting.pop(member).value for member in message.ranks]
                    for member in message.ranks:
                        with suppress(OSError):  # If it has died, the next read says so.
                            connections[member].send(values)
    return [results[rank] for rank in range(len(connections))]


def _never_meet(waiting: dict[int, _Visit]) -> Error:
    def state(rank: int) -> str:
        visit = waiting.get(rank)
        return "has returned" if visit is None else f"waits in {visit.what} of {list(visit.ranks)} at {visit.place}"

    involved = sorted({member for visit in waiting.values() for member in visit.ranks} | waiting.keys())
    lines = "".join(f"\n  rank {rank} {state(rank)}" for rank in involved)
    return Error(f"the ranks do not make the same collective calls, so the host function would hang:{lines}")
