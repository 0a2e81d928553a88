"""`verify` starts its own ranks, whatever started the process that calls it."""

import os
import subprocess
import sys

import pytest

import flowverify

SCRIPT = """
import sys, flowverify
result = flowverify.verify(sys.argv[1], ranks=3, folder=sys.argv[2])
print(f"{result.verdict} {result.case().ranks}")  # in one write, since mpirun may tag each
"""
SRUN = {
    "SLURM_JOBID": "7",
    "SLURM_NODELIST": "localhost",
    "SLURM_TASKS_PER_NODE": "2",
    "SLURM_PROCID": "1",
    "SLURM_STEPID": "0",
    "SLURM_STEP_NUM_TASKS": "2",
}


@pytest.mark.parametrize("options", [["-n", "2"], ["--map-by", "ppr:1:node", "--tag-output"]])
def test_under_mpirun(root, tmp_path, options):
    allowed = {"OMPI_ALLOW_RUN_AS_ROOT": "1", "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1"}
    script = [sys.executable, "-c", SCRIPT, root / "configs/all_gather.fv", tmp_path]
    output = subprocess.check_output(
        ["mpirun", "--oversubscribe", *options, *script],
        env=os.environ | allowed | {"PYTHONPATH": f"{flowverify.__path__[0]}/.."},
        text=True,
        timeout=120,
    )
    assert output.count("pass 3") == (2 if "-n" in options else 1)


@pytest.mark.parametrize(
    "stray",
    [
        {"OMPI_COMM_WORLD_RANK": "0", "OMPI_COMM_WORLD_SIZE": "1"},
        {"PMIX_RANK": "1", "PMIX_NAMESPACE": "gone"},
        {"PMI_RANK": "0", "PMI_SIZE": "4"},
        {"OMPI_MCA_ess": "pmi", "OMPI_MCA_orte_ess_num_procs": "2"},
        SRUN,
    ],
)
def test_with_stray_variables(root, monkeypatch, stray):
    for name, value in stray.items():
        monkeypatch.setenv(name, value)
    result = flowverify.verify(root / "configs/all_gather.fv", ranks=3)
    assert (result.verdict, result.case().ranks) == ("pass", 3)
    assert stray.items() <= os.environ.items()


def test_tuning_reaches_mpi(root, monkeypatch):
    monkeypatch.setenv("OMPI_COMM_WORLD_RANK", "0")
    monkeypatch.setenv("OMPI_MCA_pml", "^absent")
    monkeypatch.setenv("OMPI_MCA_mpi_show_mca_params", "enviro")
    assert "pml=^absent" in flowverify.verify(root / "configs/all_gather.fv", ranks=2).report

    # mpirun itself opens this framework. Open MPI 4.1 sometimes loses such a complaint when a rank makes it.
    monkeypatch.delenv("OMPI_MCA_pml")
    monkeypatch.setenv("OMPI_MCA_oob", "absent")
    with pytest.raises(flowverify.Error, match="absent"):
        flowverify.verify(root / "configs/all_gather.fv", ranks=2)
