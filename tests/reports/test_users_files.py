"""Every output replaces or deletes only what this program wrote."""

import json
import os
import shutil
import subprocess
from pathlib import Path

import h5py
import numpy as np
import pytest

RELEASED = Path(__file__).parent / "version_1"
FILES = {"-o": "r.h5", "--json": "r.json", "--junit": "r.xml", "--html": "r.html", "--trace": "t.json"}
EVERY_OUTPUT = [word for pair in (FILES | {"--csv": "csv"}).items() for word in pair]
KERNEL = """\
param N = 4
kernel k(in x: f32[N], out y: f32[N]) {
  y[:] = x + x
}
reference { y[:] = 2 * x }
"""
USERS_TEXTS = [
    "import torch\n",
    '{\n  "verdict": "pass",\n  "seconds": 1,\n  "settings": {\n    "tool": "mine"\n  }\n}\n',
    '<?xml version="1.0" encoding="UTF-8"?>\n<testsuites name="pytest tests"><testsuite name="flowverify-dist"/>',
    '<!DOCTYPE html>\n<html lang="en">\n<head>\n<title>flowverify-dist: my notes</title>',
    '{"displayTimeUnit":"ns","traceEvents":[]}',
]


@pytest.fixture
def folder(flowverify):
    (flowverify.folder / "k.fv").write_text(KERNEL)
    return flowverify.folder


@pytest.fixture
def run(flowverify, folder):
    return lambda *arguments, ranks=1: flowverify("-n", ranks, "k.fv", *arguments)


def snapshot(folder):
    return {
        path.relative_to(folder).as_posix(): path.readlink() if path.is_symlink() else path.read_bytes()
        for path in folder.rglob("*")
        if path.is_symlink() or path.is_file()
    }


def assert_refused_and_nothing_changed(folder, start, path):
    before = snapshot(folder)
    refused = start()
    assert (refused.status, refused.stdout) == (2, "")
    assert refused.stderr.count(f"{path}: cannot write") == 1, refused.stderr
    assert snapshot(folder) == before


@pytest.mark.parametrize("option", FILES)
@pytest.mark.parametrize("linked", [False, True])
def test_a_users_file_is_refused_and_earlier_results_stay(run, folder, option, linked):
    assert run("-o", "r.h5").status == 0
    path = folder / FILES[option]
    path.unlink(missing_ok=True)
    if linked:
        path.symlink_to("mine")
    for text in USERS_TEXTS:
        path.write_text(text)
        assert_refused_and_nothing_changed(folder, lambda: run(*EVERY_OUTPUT), FILES[option])


def test_under_mpirun_and_in_report_too(flowverify, run, folder):
    assert run("--json", "r.json").status == 0
    (folder / "kernel.py").write_text("import torch\n")
    outputs = ("--json", "r.json", "--html", "kernel.py")
    assert_refused_and_nothing_changed(
        folder, lambda: flowverify("report", "flowverify-results.h5", *outputs), "kernel.py"
    )
    (folder / "r.json").unlink()
    assert_refused_and_nothing_changed(folder, lambda: flowverify("k.fv", *outputs, mpirun=2), "kernel.py")


@pytest.mark.parametrize("refused", [["absent.h5"], ["r.h5", "--cost-model", "absent.toml"], ["r.h5", "--typo"]])
def test_a_refused_report_command_keeps_what_may_be_the_only_copy(flowverify, run, folder, refused):
    assert run(*EVERY_OUTPUT).status == 0
    before = snapshot(folder)
    assert flowverify("report", *refused, "--html", "r.html", "--csv", "csv").status == 2
    assert snapshot(folder) == before


def test_another_programs_hdf5_file_is_refused(run, folder):
    with h5py.File(folder / "flowverify-results.h5", "w") as file:
        file.attrs["format_version"] = 1
        file["tables/run"] = [1, 2]
    assert_refused_and_nothing_changed(folder, run, "flowverify-results.h5")


def test_the_files_of_earlier_runs_and_releases_are_replaced(run, folder):
    shutil.copyfile(RELEASED / "results.h5", folder / "r.h5")
    shutil.copyfile(RELEASED / "report.json", folder / "r.json")
    assert [run(*EVERY_OUTPUT).status for _ in range(2)] == [0, 0]
    assert json.loads((folder / "r.json").read_text())["verdict"] == "pass"


@pytest.mark.parametrize("option", FILES)
def test_a_link_stays_and_its_target_is_written(run, folder, option):
    (folder / "kept").mkdir()
    (folder / "link").symlink_to("kept/target")
    for _ in range(2):
        assert run(option, "link").status == 0
        assert (folder / "link").is_symlink() and (folder / "kept/target").stat().st_size > 0


@pytest.mark.parametrize("option", FILES)
@pytest.mark.parametrize("empty", [False, True])
def test_a_hard_link_keeps_what_it_had(run, folder, option, empty):
    (folder / "out").touch()
    assert empty or run(option, "out").status == 0
    os.link(folder / "out", folder / "kept")
    kept = (folder / "kept").read_bytes()
    assert run(option, "out", "--param", "N=8").status == 0
    assert (folder / "kept").read_bytes() == kept
    assert (folder / "out").stat().st_size > 0 and not (folder / "out").samefile(folder / "kept")


@pytest.mark.parametrize("option", FILES)
def test_an_empty_file_is_filled_and_stays_private(run, folder, option):
    (folder / "out").touch(0o600)
    assert run(option, "out").status == 0
    assert (folder / "out").stat().st_size > 0 and (folder / "out").stat().st_mode & 0o777 == 0o600


@pytest.mark.parametrize(
    ("arguments", "path"),
    [
        (["--json", "new", "--html", "./new"], "./new"),
        (["-o", "new", "--json", "dangling"], "dangling"),
        (["--json", "empty", "--junit", "hard"], "hard"),
        (["--json", "new", "--csv", "new"], "new"),
        (["-o", "new", "--csv", "new/csv"], "new"),
        (["--json", "k", "--csv", "."], "k"),
        (["--json", "loop"], "loop"),
        (["-o", "loop"], "loop"),
        (["-o", "/dev/null"], "/dev/null"),
        (["--html", "r.h5"], "r.h5"),
    ],
)
def test_paths_that_clash_are_refused(run, folder, arguments, path):
    (folder / "dangling").symlink_to("new")
    (folder / "loop").symlink_to("loop")
    (folder / "empty").touch()
    os.link(folder / "empty", folder / "hard")
    shutil.copyfile(RELEASED / "results.h5", folder / "r.h5")
    assert_refused_and_nothing_changed(folder, lambda: run(*arguments), path)


@pytest.mark.parametrize("ranks", [1, 2])
def test_reports_go_into_streams(flowverify, folder, ranks):
    script = f"""
        echo earlier > log
        set -o pipefail
        "$0" -n {ranks} k.fv --html /dev/null --trace /dev/null --junit /dev/stdout --json /dev/fd/9 9>&1 >> log |
            cat > piped"""
    assert subprocess.run(["bash", "-c", script, flowverify.program], cwd=folder, timeout=120).returncode == 0
    log = (folder / "log").read_text()
    assert log.startswith("earlier\nPASS  k") and "</testsuites>" in log and "1 passed" in log
    assert json.loads((folder / "piped").read_text())["verdict"] == "pass"
    assert Path("/dev/null").is_char_device()


@pytest.mark.parametrize(
    "refused",
    [
        ["k.fv", "--waivers", "absent.toml"],
        ["k.fv", "--cost-model", "absent.toml"],
        ["k.fv", "--seed=-1"],
        ["k.fv", "--stags"],
        ["absent.fv"],
        [],
        ["k.fv", "-o", "absent/r.h5"],
        ["k.fv", "--html", "k.fv"],
    ],
)
def test_no_report_of_an_earlier_pass_outlives_a_refused_run(flowverify, run, folder, refused):
    (folder / "link").symlink_to("r.json")
    outputs = ("--json", "link", "--csv", "csv")
    assert run(*outputs, "--capture", "all").status == 0
    assert flowverify(*refused, *outputs).status == 2
    assert not (folder / "r.json").exists() or json.loads((folder / "r.json").read_text())["verdict"] != "pass"
    assert not list((folder / "csv").iterdir())


def test_a_copied_csv_folder_is_ours_even_the_tensors_that_no_row_names(flowverify, root, folder):
    ring = ("-n", 2, root / "configs/all_reduce_ring.fv", "--csv")
    assert flowverify(*ring, "first", "--capture", "all").status == 0
    shutil.copytree(folder / "first", folder / "copy")
    assert flowverify(*ring, "copy").status == 0
    assert not list((folder / "copy").rglob("*.data"))


@pytest.mark.parametrize("copied", [False, True])
def test_a_smaller_run_leaves_only_its_own_csv_files_and_the_users(flowverify, run, folder, copied):
    shutil.copy(folder / "k.fv", folder / "other.fv")
    assert run("other.fv", "--csv", "first" if copied else "csv", "--capture", "all", ranks=2).status == 0
    if copied:
        shutil.copytree(folder / "first", folder / "csv")
    shutil.copytree(folder / "csv/other", folder / "archive")
    archive = snapshot(folder / "archive")
    (folder / "csv/archive").symlink_to("../archive")
    users = {"notes.txt", "k/rank0/notes.csv", "k/rank1/source/plot.png", "other/rank0/tensor~999.data"}
    for name in users:
        (folder / "csv" / name).write_text("mine")

    assert run("--csv", "csv").status == run("--csv", "fresh").status == 0
    assert set(snapshot(folder / "csv")) == set(snapshot(folder / "fresh")) | users | {"archive"}
    assert not (folder / "csv/other/rank1").exists()
    assert snapshot(folder / "archive") == archive


@pytest.mark.parametrize(
    "name",
    [
        "k",
        "k/rank0",
        "k/rank0/verify_graph_result_brief.csv",
        "k/rank0/verify_graph_result_brief.log",
        "k/rank0/tensor~0.data",
        "k/rank0/source",
        "k/rank0/source/tensor~0.data",
    ],
)
@pytest.mark.parametrize("link_to", [None, "k.fv", "elsewhere", "nowhere"])
def test_what_is_in_the_way_in_a_csv_folder_is_refused(run, folder, name, link_to):
    path = folder / "csv" / name
    path.parent.mkdir(parents=True)
    (folder / "elsewhere").mkdir()
    if link_to:
        path.symlink_to(folder / link_to)
    else:
        path.write_text("mine")
    assert_refused_and_nothing_changed(folder, lambda: run("--csv", "csv", "--capture", "all"), f"csv/{name}")


def test_a_job_takes_its_csv_tensors_from_its_own_results(flowverify, run, folder):
    """An unread pipe holds the first job between its results and its CSV files, while a second replaces the results."""
    os.mkfifo(folder / "pipe")
    first = flowverify.start("-n", 1, "k.fv", "--capture", "all", "--json", "pipe", "--csv", "csv")
    while not (folder / "flowverify-results.h5").exists():
        assert first.poll() is None
    assert run("--capture", "all", "--seed", 1).status == 0
    (folder / "pipe").read_text()
    assert flowverify.finish(first).status == 0

    assert run("--capture", "all", "--csv", "alone").status == 0
    assert snapshot(folder / "csv") == snapshot(folder / "alone")
    assert np.fromfile(folder / "csv/k/rank0/tensor~0.data", np.float32).any()
