"""Real launches, launchers' stray variables, and failures of MPI and of the file system."""

import json
import re
import shlex
import shutil
import subprocess
import sys

import pytest
import samples


@pytest.fixture
def shell(flowverify):
    """Runs a shell command in which $FV is the program and $PYTHON runs its arguments as a child process."""
    samples.write(flowverify.folder, k=samples.ALL_REDUCE, racy=samples.RACY)
    (flowverify.folder / "child.py").write_text("import subprocess, sys\nsys.exit(subprocess.call(sys.argv[1:]))")
    names = {"FV": str(flowverify.program), "PYTHON": f"{sys.executable} child.py"}

    def run(command, **variables):
        environment = flowverify.environment | names | variables
        options = {"cwd": flowverify.folder, "env": environment, "stdin": subprocess.DEVNULL, "timeout": 120}
        return subprocess.run(["bash", "-c", command], capture_output=True, text=True, **options)

    return run


def ranks_of_each_run(run):
    assert run.returncode == 0, run.stdout + run.stderr
    return [int(count) for count in re.findall(r"PASS  k  \((\d+) rank", run.stdout)]


@pytest.mark.parametrize(
    "stray",
    [
        "PMI_RANK=0",
        "PMI_RANK=2 PMI_SIZE=3 PMI_FD=9",
        "PMIX_RANK=0 PMIX_NAMESPACE=gone",
        "OMPI_COMM_WORLD_RANK=1 OMPI_COMM_WORLD_SIZE=2",
        "SLURM_JOBID=7 SLURM_JOB_ID=7 SLURM_PROCID=0 SLURM_NTASKS=1",
        "SLURM_JOBID=7 SLURM_PROCID=1 SLURM_STEP_ID=0 SLURM_STEP_NUM_TASKS=2 SLURM_TASKS_PER_NODE=2",
    ],
)
def test_stray_variables_change_nothing(shell, stray):
    run = shell(f"export {stray}; $FV -n 3 k.fv && $FV k.fv && $FV report flowverify-results.h5")
    assert ranks_of_each_run(run) == [3, 4, 4]


@pytest.mark.parametrize(
    "stray",
    [
        "PMIX_RANK=0 PMIX_NAMESPACE=gone PMIX_SERVER_TMPDIR=/gone",
        "PMI_RANK=0 PMI_SIZE=1 PMI_FD=0",
        "SLURM_PROCID=1 SLURM_STEP_ID=0 SLURM_STEP_NUM_TASKS=2",
    ],
)
def test_nor_do_those_that_make_or_a_ci_runner_sets(shell, stray):
    assert ranks_of_each_run(shell(f"timeout 100 env {stray} $FV k.fv")) == [4]


def test_the_variables_of_a_job_that_has_ended_change_nothing(shell):
    run = shell("mpirun -n 1 bash -c 'export -p' > job.sh; . ./job.sh; $FV k.fv; exit $?")
    assert ranks_of_each_run(run) == [4]


@pytest.mark.parametrize(
    ("command", "expected"),
    [
        ("mpirun -n 1 $PYTHON $FV k.fv", [4]),
        ("mpirun -n 1 $PYTHON $FV -n 3 k.fv", [3]),
        ("mpirun -n 2 $PYTHON $FV k.fv", [4, 4]),
        ("mpirun -n 2 $PYTHON sh -c '$FV -n 3 k.fv; exit $?'", [3, 3]),
        ("mpirun -n 1 sh -c '$FV k.fv && $FV -n 3 k.fv; exit $?'", [4, 3]),
        ("mpirun -n 1 timeout 100 $FV k.fv", [4]),
        ("mpirun --map-by ppr:1:node --tag-output sh -c '$FV -n 3 k.fv > out; exit $?'; grep ^PASS out", [3]),
        ("echo '$FV k.fv' | mpirun -n 2 bash", [4]),
    ],
)
def test_the_child_of_a_launched_program_starts_its_own_ranks(shell, command, expected):
    assert ranks_of_each_run(shell(command)) == expected


@pytest.mark.parametrize(
    "wrapper",
    [
        "env A=1",
        "timeout 100",
        "sh -c '\"$@\"; exit $?' wrapper",
        "timeout 100 ./wrapper.sh",
        "gdb -batch -ex run --args",
        "env FLOWVERIFY_IS_RANK=1 $PYTHON",
    ],
)
def test_a_launch_goes_through_a_wrapper(shell, flowverify, wrapper):
    if not shutil.which(wrapper.split()[0]):
        pytest.skip("the wrapper is not installed")
    (flowverify.folder / "wrapper.sh").write_text('#!/bin/sh\n"$@" --seed 1\nexit $?\n')
    (flowverify.folder / "wrapper.sh").chmod(0o755)
    assert ranks_of_each_run(shell(f"mpirun -n 3 {wrapper} $FV k.fv", PMI_RANK="0", PMIX_RANK="0")) == [3]


def test_a_launcher_of_another_name_is_known_by_its_server(shell):
    if "Open MPI v4" not in shell("$FV --version").stdout:
        pytest.skip("only Open MPI 4's mpirun is itself the parent of its ranks")
    run = shell("cp -L $(command -v mpirun) starter; ./starter -n 3 $FV k.fv")
    assert ranks_of_each_run(run) == [3]


def test_the_users_own_placement_stays(shell):
    assert shell("$FV -n 3 k.fv", OMPI_MCA_rmaps_base_mapping_policy="absent").returncode == 2


def test_a_launch_of_one_rank_is_said(shell):
    run = shell("mpirun -n 1 $FV k.fv")
    assert "(1 rank" in run.stdout and "only one rank" in run.stderr


@pytest.mark.parametrize(
    ("launcher", "variables", "message"),
    [
        ("hydra_pmi_proxy", "PMI_RANK=0 PMI_SIZE=4 PMI_PORT=none", "MPI sees each one alone"),
        ("slurmstepd", "SLURM_PROCID=0 SLURM_STEP_ID=0 SLURM_STEP_NUM_TASKS=4", "started these tasks without MPI"),
    ],
)
def test_a_launcher_that_this_mpi_cannot_use_is_refused(shell, launcher, variables, message):
    # A copy of timeout stands for the launcher: a parent of that name, which was started without the variables.
    run = shell(f"cp $(command -v timeout) {launcher}; ./{launcher} 100 env {variables} $FV k.fv")
    assert run.returncode == 2 and message in run.stderr


@pytest.mark.parametrize("start", ["$FV -n 2", "mpirun -n 2 $FV"])
@pytest.mark.parametrize("setting", ["pml=absent", "btl=self", "osc=^sm,rdma,pt2pt,ucx", "io=absent"])
def test_a_failure_of_mpi_is_not_an_error_in_the_kernel(shell, start, setting):
    if "Open MPI" not in shell("$FV --version").stdout:
        pytest.skip("these settings are Open MPI's")
    assert shell(f"OMPI_MCA_{setting} {start} racy.fv").returncode == 2


@pytest.fixture
def with_mock(flowverify):
    """Makes the start of a command in which the given C functions replace the libraries' own."""

    def compile_mock(source):
        (flowverify.folder / "mock.c").write_text(source)
        subprocess.run(["mpicc", "-shared", "-fPIC", "-o", "mock.so", "mock.c"], cwd=flowverify.folder, check=True)
        return f"env LD_PRELOAD={shlex.quote(str(flowverify.folder / 'mock.so'))}"

    return compile_mock


PUT_WITH_A_BAD_TYPE = """
#include <mpi.h>
int MPI_Put(const void* from, int count, MPI_Datatype type, int rank, MPI_Aint at, int its_count,
            MPI_Datatype its_type, MPI_Win window) {
  return PMPI_Put(from, count, MPI_DATATYPE_NULL, rank, at, its_count, its_type, window);
}
"""


def test_an_mpi_error_code_is_not_taken_for_a_verdict(shell, with_mock):
    run = shell(f"mpirun -n 2 {with_mock(PUT_WITH_A_BAD_TYPE)} $FV k.fv")
    assert run.returncode == 2 and "MPI failed" in run.stderr


NFS_WITHOUT_LOCKS = """
#include <errno.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <stdarg.h>
#include <string.h>
#include <sys/syscall.h>
#include <sys/vfs.h>
#include <unistd.h>
int statfs(const char* path, struct statfs* about) {
  int result = syscall(SYS_statfs, path, about);
  if (strstr(path, ".partial")) about->f_type = NFS_SUPER_MAGIC;
  return result;
}
int fcntl(int file, int command, ...) {
  va_list rest;
  va_start(rest, command);
  long argument = va_arg(rest, long);
  va_end(rest);
  if (command != F_SETLKW) return syscall(SYS_fcntl, file, command, argument);
  errno = ENOLCK;
  return -1;
}
"""


@pytest.mark.parametrize("folder", ["plain", "with:colon"])
def test_nfs_is_locked_whatever_the_path_and_a_failed_lock_is_no_verdict(shell, with_mock, folder):
    run = shell(f"mkdir {folder}; mpirun -n 2 {with_mock(NFS_WITHOUT_LOCKS)} $FV k.fv -o {folder}/r.h5")
    assert run.returncode == 2 and "File locking failed" in run.stderr


def test_the_results_are_on_the_disk_before_they_get_their_name(shell, flowverify):
    if not shutil.which("strace"):
        pytest.skip("strace is not installed")
    assert shell("strace -y -e trace=fsync,/rename -o calls $FV -n 1 k.fv").returncode != 2
    calls = (flowverify.folder / "calls").read_text()
    assert re.search(rf"fsync\(.*\.partial>.*\nrename.*\nfsync\(\d+<{re.escape(str(flowverify.folder))}>", calls)


@pytest.mark.parametrize(
    "command", ["-n 1 racy.fv", "-n 2 racy.fv", "report r.h5", "replay r.h5", "print racy.fv", "--help"]
)
@pytest.mark.parametrize("output", ["> /dev/full", ">&-"])
def test_output_that_cannot_be_written_is_no_verdict(shell, command, output):
    run = shell(f"$FV -n 2 racy.fv -o r.h5 --capture all; $FV {command} {output}")
    assert run.returncode == 2 and "cannot write to standard output" in run.stderr


@pytest.mark.parametrize(
    "start",
    ["exec -a 'no such name' $FV -n 2", "mpirun -n 2 verifier", "./verifier -n 2", "./a=b -n 2", "exec a=b/v -n 2"],
)
def test_the_command_that_reproduces_a_failure_names_a_program_that_starts(shell, flowverify, start):
    link = "mkdir a=b; ln -s $FV a=b/v" if "a=b/v" in start else "ln -s $FV verifier; ln -s $FV a=b"
    assert shell(f"{link}; {start} racy.fv --json r.json").returncode == 1
    (case,) = json.loads((flowverify.folder / "r.json").read_text())["cases"]
    assert shell(case["command"]).returncode == 1
    assert case["command"].startswith("./verifier ") == start.startswith("./verifier")
