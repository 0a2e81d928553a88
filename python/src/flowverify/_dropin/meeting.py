"""Where the processes of a distributed test meet, so that their launches become one case.

The host is a thread of pytest's process. Each rank joins it as it makes its process group, and from then on hands it
its share of every launch that communicates. The rank then waits, and compiles more stages whenever it is asked to.
"""

import threading
import time
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from multiprocessing import AuthenticationError
from multiprocessing.connection import Client, Connection, Listener
from pathlib import Path

from .. import _progress
from .._error import Error
from .._graphs import Compiler, Graphs, Stages
from .judge import Outputs, Share, judge
from .outcomes import Outcome
from .settings import Settings

_LONGEST_WAIT = 600
"""Seconds for which a launch waits for its last rank, while no other rank does anything that the host sees."""

Reply = tuple[Outcome, Outputs]


class Guest:
    """One rank's connection to the host."""

    def __init__(self, settings: Settings, rank: int, size: int, rendezvous: str) -> None:
        """Processes that name one `rendezvous` during one test are the ranks of one world."""
        self._connection = Client(settings.address, authkey=settings.secret.encode())
        self._connection.send(((settings.current_test, rendezvous, size), rank))
        self.world: int = self._connection.recv()

    def launch(self, share: Share, compiler: Compiler) -> Reply:
        self._connection.send(share)
        while True:
            kind, content = self._connection.recv()
            if kind == "reply":
                reply: Reply = content
                return reply
            try:
                self._connection.send(compiler.compile(*content))
            except Error as error:
                self._connection.send(Error(str(error)))

    def leave(self) -> None:
        self._connection.close()


@dataclass(frozen=True)
class _GuestCompiler:
    connection: Connection

    def compile(self, stages: Stages, folder: Path) -> Graphs:
        try:
            self.connection.send(("compile", (stages, folder)))
            answer: Graphs | Error = self.connection.recv()
        except (EOFError, OSError):
            raise Error("a rank's process ended while its launch was being checked") from None
        if isinstance(answer, Error):
            raise answer
        return answer


@dataclass
class _World:
    number: int
    size: int
    connections: dict[int, Connection] = field(default_factory=dict)
    gone: set[int] = field(default_factory=set)
    waiting: dict[int, Share] = field(default_factory=dict)
    being_checked: set[int] = field(default_factory=set)
    last_event: float = 0

    def party_of(self, rank: int) -> tuple[set[int], set[int]]:
        """The ranks that wait in one launch with this one, and those that it needs and that have not come to it."""
        party, missing, unvisited = {rank}, set[int](), [rank]
        while unvisited:
            for name, members in self.waiting[unvisited.pop()].members.items():
                here = {peer for peer in members if peer in self.waiting and name in self.waiting[peer].members}
                missing |= set(members) - here
                unvisited += here - party
                party |= here
        return party, missing

    def why_none_will_come(self, missing: set[int]) -> str | None:
        if ended := missing & self.gone:
            return f"rank {min(ended)} ended without launching a kernel in that group"
        if len(self.gone | self.waiting.keys()) == self.size and all(self.party_of(rank)[1] for rank in self.waiting):
            return f"rank {min(missing)} waits in a launch of {self.waiting[min(missing)].kernel}, in another group"
        if not self.being_checked and time.monotonic() - self.last_event > _LONGEST_WAIT:
            return f"rank {min(missing)} has not launched a kernel in that group within {_LONGEST_WAIT} seconds"
        return None


class Host:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._listener = Listener(settings.address, backlog=128, authkey=settings.secret.encode())
        self._changed = threading.Condition()
        self._filling: dict[object, _World] = {}
        self._worlds = 0
        threading.Thread(target=self._accept, name="flowverify host", daemon=True).start()

    def close(self) -> None:
        self._listener.close()

    def _accept(self) -> None:
        while True:
            try:
                connection = self._listener.accept()
            except (AuthenticationError, EOFError, ConnectionError):
                continue
            except OSError:
                return  # The listener has been closed.
            threading.Thread(target=self._serve, args=[connection], name="flowverify rank", daemon=True).start()

    def _serve(self, connection: Connection) -> None:
        with connection, suppress(EOFError, OSError):
            (test, rendezvous, size), rank = connection.recv()
            world = self._join((test, rendezvous, size), size, rank, connection)
            try:
                connection.send(world.number)
                while True:
                    self._meet(world, rank, connection.recv())
            finally:
                with self._changed:
                    world.gone.add(rank)
                    self._changed.notify_all()

    def _join(self, key: object, size: int, rank: int, connection: Connection) -> _World:
        with self._changed:
            world = self._filling.get(key)
            if world is None or rank in world.connections:
                self._worlds += 1
                world = self._filling[key] = _World(self._worlds, size)
            world.connections[rank] = connection
            return world

    def _meet(self, world: _World, rank: int, share: Share) -> None:
        """Returns once the rank has its reply. The thread of whichever rank completes a launch checks it."""
        with self._changed, _progress.shown(f"rank {rank} has launched {share.kernel}") as tick:
            world.waiting[rank] = share
            world.last_event = time.monotonic()
            while rank in world.waiting:
                party, missing = world.party_of(rank)
                why_not = world.why_none_will_come(missing) if missing else None
                if why_not or not missing:
                    shares = {peer: world.waiting.pop(peer) for peer in party}
                    world.being_checked |= party
                    break
                if rank == min(party):
                    tick(f"waiting for rank {min(missing)}")
                self._changed.wait(_progress.TICK_SECONDS)
            else:
                self._changed.wait_for(lambda: rank not in world.being_checked)
                return
        try:
            self._reply(world, shares, why_not)
        finally:
            with self._changed:
                world.being_checked -= party
                world.last_event = time.monotonic()
                self._changed.notify_all()

    def _reply(self, world: _World, shares: Mapping[int, Share], why_not: str | None) -> None:
        first = shares[min(shares)]
        outputs: dict[int, Outputs] = {}
        if why_not:
            outcome = first.outcome_without_verdict(
                f"rank {min(shares)} launched a kernel that communicates, but {why_not}"
            )
        else:
            try:
                outcome, outputs = judge(
                    self._settings, shares, {r: _GuestCompiler(world.connections[r]) for r in shares}
                )
            except Exception as error:  # The ranks must not be left waiting, whatever went wrong.
                outcome = first.outcome_without_verdict(repr(error))
        outcome.post(self._settings)
        for rank in shares:
            with suppress(OSError):
                world.connections[rank].send(("reply", (outcome, outputs.get(rank, {}))))
