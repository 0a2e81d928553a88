"""What happens when the program is missing or dies, tested with shell scripts in its place."""

import shutil

import pytest

import flowverify


@pytest.fixture
def stand_in(tmp_path, monkeypatch):
    def install(script):
        program = tmp_path / "stand-in"
        program.write_text(f"#!/bin/sh\n{script}\n")
        program.chmod(0o755)
        monkeypatch.setenv("FLOWVERIFY_DIST", str(program))

    return install


def test_a_missing_program_says_how_to_get_it(kernels, tmp_path, monkeypatch):
    monkeypatch.delenv("FLOWVERIFY_DIST", raising=False)
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(flowverify.Error, match=r"not on PATH.*pip.*FLOWVERIFY_DIST"):
        flowverify.verify(kernels / "double.fv", ranks=1)


def test_a_wrong_variable_is_not_passed_over(kernels, monkeypatch):
    monkeypatch.setenv("FLOWVERIFY_DIST", "/no/such/program")
    with pytest.raises(flowverify.Error, match="FLOWVERIFY_DIST is '/no/such/program'"):
        flowverify.verify(kernels / "double.fv", ranks=1)


@pytest.mark.parametrize(
    ("complaint", "status"),
    [("error while loading shared libraries: libmpi.so", 127), ("error: cannot start mpirun: No such file", 2)],
)
def test_missing_mpi_says_how_to_get_it(kernels, stand_in, complaint, status):
    stand_in(f"echo '{complaint}' >&2; exit {status}")
    with pytest.raises(flowverify.Error, match=f"(?s)apt install openmpi-bin.*{complaint}"):
        flowverify.verify(kernels / "double.fv", ranks=1)


def test_earlier_results_never_stand_in_for_a_run_that_died(kernels, tmp_path, stand_in):
    assert flowverify.verify(kernels / "double.fv", ranks=1, folder=tmp_path)
    shutil.copy(tmp_path / "results.h5", tmp_path / "passed.h5")

    stand_in("echo 'out of memory'; exit 0")
    with pytest.raises(flowverify.Error, match=r"(?s)no verdict.*out of memory"):
        flowverify.verify(kernels / "double.fv", ranks=1, folder=tmp_path)

    stand_in('cp "$(dirname "$0")/passed.h5" "$2"; exit 1')
    with pytest.raises(flowverify.Error, match="the results say pass, but the exit status says fail"):
        flowverify.verify(kernels / "double.fv", ranks=1, folder=tmp_path)
