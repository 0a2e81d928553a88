"""Throwaway copies of this process to compile in.

PyPTO keeps state that nothing resets: a process may name two groups in its life, each with one size. A forked
child sees the kernel, its closure and the user's settings as they are, and takes every change with it when it exits.
"""

import os
import pickle
import signal
import sys
import traceback
from collections.abc import Callable
from contextlib import suppress
from multiprocessing.connection import Connection, Pipe
from typing import Any, Generic, NoReturn, TypeVar

from .. import _forking
from .._error import Error
from .._progress import TICK_SECONDS

T = TypeVar("T")
Request = TypeVar("Request")

is_copy = False
"""Whether this process is such a child."""


class Rejected(Error):
    """PyPTO, or the kernel's own code, raised an exception."""

    original: BaseException | None = None
    """That exception, if it could be brought back."""

    def raise_original(self) -> NoReturn:
        raise self.original or RuntimeError(str(self)) from self


class Crashed(Rejected):
    """The child was killed by a signal, or exited."""


def in_child(work: Callable[[], T], waiting: Callable[[], None] = lambda: None) -> T:
    """The result of `work()`, which must pickle. An exception or a crash in the child becomes an Error.

    `waiting` is called now and then until the child has answered.
    """
    ours, theirs = Pipe()
    child = _fork()
    if child == 0:
        _forking.die_with_parent()
        _answer(theirs, work)
    theirs.close()
    with ours:
        try:
            result: T = _outcome(ours, waiting)
        except EOFError:
            raise _crash(os.waitpid(child, 0)[1]) from None
        except BaseException:
            _forking.end(child)
            raise
    _forking.end(child)
    return result


class Checkpoint(Generic[Request]):
    """A copy of this process that sleeps where it was made, for code that cannot be called again.

    Each `ask` resumes a fresh copy of the sleeper. In that copy the constructor returns once more, with `request` set,
    and the program goes on until it calls `answer`.
    """

    def __init__(self) -> None:
        self.request: Request | None = None
        self._connection, theirs = Pipe()
        self._owner = os.getpid()
        self._sleeper = _fork()
        if self._sleeper != 0:
            theirs.close()
            return
        self._connection.close()
        self._connection = theirs
        try:
            self.request = self._sleep()
        except BaseException:
            os._exit(0)  # The owner has gone, or was interrupted.

    def ask(self, request: Request, waiting: Callable[[], None]) -> Any:
        self._connection.send(request)
        return _outcome(self._connection, waiting)

    def answer(self, work: Callable[[], object]) -> NoReturn:
        _answer(self._connection, work)

    def close(self) -> None:
        if self._owner == os.getpid() and not self._connection.closed:
            self._connection.close()
            with suppress(ProcessLookupError):
                os.killpg(self._sleeper, signal.SIGKILL)  # A resumed copy may still be at work.
            _forking.end(self._sleeper)

    def _sleep(self) -> Request:
        os.setpgid(0, 0)
        while True:
            request: Request = self._connection.recv()
            resumed = _fork()
            if resumed == 0:
                return request
            if status := os.waitpid(resumed, 0)[1]:
                self._connection.send((None, _crash(status), None))


def _fork() -> int:
    global is_copy
    child = _forking.fork()
    if child == 0:
        is_copy = True
    return child


def _answer(connection: Connection, work: Callable[[], object]) -> NoReturn:
    """Sends the result, an Error, and the pickled exception behind that Error; then exits."""
    status = 1
    try:
        outcome: tuple[object, Error | None, bytes | None]
        try:
            outcome = (work(), None, None)
        except Error as error:
            outcome = (None, error, None)
        except BaseException as exception:
            rejected = Rejected(f"PyPTO could not compile the kernel:\n{traceback.format_exc()}")
            outcome = (None, rejected, _pickled(exception))
        sys.stdout.flush()
        connection.send(outcome)
        status = 0
    finally:
        os._exit(status)


def _pickled(exception: BaseException) -> bytes | None:
    """Its class and its arguments. An exception itself comes back only if its constructor takes its own arguments."""
    try:
        return pickle.dumps((type(exception), (str(exception),)))
    except (pickle.PicklingError, AttributeError):
        return None


def _outcome(connection: Connection, waiting: Callable[[], None]) -> Any:
    while not connection.poll(TICK_SECONDS):
        waiting()
    result, error, original = connection.recv()
    if original is not None:
        with suppress(ImportError, AttributeError):  # Its class may have been made in the child.
            kind, arguments = pickle.loads(original)
            error.original = kind.__new__(kind, *arguments)
    if error is not None:
        raise error
    return result


def _crash(wait_status: int) -> Error:
    return Crashed(f"PyPTO crashed while it compiled the kernel: {_forking.cause_of_end(wait_status)}")
