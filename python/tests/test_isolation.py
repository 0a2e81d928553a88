import multiprocessing
import os
import signal
from pathlib import Path

import pytest

from flowverify import Error
from flowverify._pypto.isolation import Checkpoint, Rejected, in_child


def test_the_child_sees_closures_and_changes_nothing(tmp_path):
    before, seen = Path.cwd(), [1]

    def work():
        os.chdir(tmp_path)
        seen.append(2)
        return seen

    assert in_child(work) == [1, 2]
    assert (Path.cwd(), seen) == (before, [1])


def test_a_result_larger_than_a_pipe_arrives():
    assert len(in_child(lambda: bytes(1 << 22))) == 1 << 22


def test_an_exception_comes_back_with_its_traceback():
    with pytest.raises(Error, match=r"(?s)could not compile.*test_isolation\.py.*ZeroDivisionError"):
        in_child(lambda: 1 / 0)


def test_a_crash_is_an_error():
    with pytest.raises(Error, match=r"crashed.*Killed"):
        in_child(lambda: signal.raise_signal(signal.SIGKILL))


def test_the_exception_itself_comes_back_too():
    with pytest.raises(Rejected) as caught:
        in_child(lambda: int("x"))
    assert type(caught.value.original) is ValueError
    assert "invalid literal" in str(caught.value.original)


def test_a_daemon_can_have_a_child():
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert pool.apply(in_child, [int]) == 0


def test_a_checkpoint_resumes_from_where_it_was_made_every_time():
    seen = ["before"]
    checkpoint = Checkpoint()
    if checkpoint.request == "crash":
        signal.raise_signal(signal.SIGKILL)
    if checkpoint.request is not None:
        seen.append(checkpoint.request)
        checkpoint.answer(lambda: seen)
    seen.append("after")
    try:
        assert checkpoint.ask("one", print) == ["before", "one"]
        with pytest.raises(Error, match=r"crashed.*Killed"):
            checkpoint.ask("crash", print)
        assert checkpoint.ask("two", print) == ["before", "two"]
    finally:
        checkpoint.close()
    assert not Path(f"/proc/{checkpoint._sleeper}").exists()
