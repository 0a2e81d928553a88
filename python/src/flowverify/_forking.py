"""Copies of this process that work and then vanish, with every change that they made.

`multiprocessing` is not used to fork, since it refuses to do so in a daemon, and a rank may be one.
"""

import ctypes
import os
import random
import signal
import sys

_PR_SET_PDEATHSIG = 1
"""Asks Linux for a signal when the parent dies."""


def fork() -> int:
    sys.stdout.flush()  # Or the child would write what is buffered once more.
    sys.stderr.flush()
    drawn_so_far = random.getstate()
    child = os.fork()
    if child == 0:
        random.setstate(drawn_so_far)  # Python reseeds a child, and a kernel may draw a constant.
        if torch := sys.modules.get("torch"):
            torch.set_num_threads(1)  # It would wait for ever on the threads of its pool, which a child lacks.
    return child


def die_with_parent() -> None:
    ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)


def end(child: int) -> int:
    """Kills the child unless it has ended already, and returns its wait status."""
    os.kill(child, signal.SIGKILL)
    return os.waitpid(child, 0)[1]


def cause_of_end(wait_status: int) -> str | None:
    status = os.waitstatus_to_exitcode(wait_status)
    return signal.strsignal(-status) if status < 0 else f"exit status {status}"
