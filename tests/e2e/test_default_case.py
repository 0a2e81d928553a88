"""With no case named, the shipped suite runs only where nothing suggests that the user meant their own."""

import re
import shlex
import subprocess

import pytest
import samples

ONE_SHIPPED_CASE = ("-n", 1, "--case", "all_gather")


def put(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)


def assert_ran_the_shipped_suite(run):
    assert run.stdout.startswith("no case was named: running the shipped suite, /"), run.stderr
    assert run.stdout.count("no case was named") == 1
    assert run.status != 2


def assert_refused(run, seen):
    assert (run.status, run.stdout) == (2, "")
    assert run.stderr.count("error:") == 1 and f"but {seen} is " in run.stderr, run.stderr


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("k.fv", ""),
        ("K.FV", ""),
        ("kernels/attention/deep/k.fv", ""),
        ("ci/flowverify.toml", ""),
        (".github/flowverify.toml", ""),
        ("FlowVerify.toml", ""),
        ("flowverify.TOML", ""),
        ("flow_verify.toml", ""),
        ("flowverfiy.toml", ""),
        ("flowverify-dist.toml", ""),
        (".flowverify.toml", ""),
        ("flowverify.tml", ""),
        ("flowverify.yaml", ""),
        ("flowverify.json", "{}"),
        ("flowverify.toml.txt", ""),
        ("flowverify.toml ", ""),
        ("flowverify_toml", ""),
        ("flowverify", ""),
        ("cases.toml", "[[case]]\nbroken"),
        ("cases.toml", 'recording = "/elsewhere"'),
        ("cases.toml", 'include = ["../*.fv"]'),
    ],
)
def test_a_sign_of_the_users_own_cases_is_refused(flowverify, name, text):
    put(flowverify.folder, {name: text})
    assert_refused(flowverify(), name)


def test_a_recording_is_refused_under_mpirun_too(flowverify):
    put(flowverify.folder, {"recordings/ring/recording.json": "{}"})
    assert_refused(flowverify(mpirun=2), "recordings/ring")


def test_a_dangling_link_is_refused(flowverify):
    (flowverify.folder / "flowverify.toml").symlink_to("moved.toml")
    assert_refused(flowverify(), "flowverify.toml")


def test_the_refusal_gives_a_command_that_works(flowverify):
    put(flowverify.folder, {"it's mine/k.fv": samples.RACY})
    command = re.search("to run it: (.*)", flowverify().stderr)[1]
    assert flowverify(*shlex.split(command)[1:]).status == 1


@pytest.mark.parametrize("name", ["flowverify.toml", "flowverfy.toml", "k.fv"])
def test_folders_above_count_up_to_the_repositorys_root(flowverify_in, tmp_path, name):
    put(tmp_path, {".git/HEAD": "", name: "", "a/b/notes.txt": ""})
    below = flowverify_in(tmp_path / "a/b")
    assert_refused(below(), f"../../{name}")
    put(tmp_path, {"a/.git": ""})
    assert_ran_the_shipped_suite(below(*ONE_SHIPPED_CASE))


def test_a_repository_is_searched_beside_the_working_folder_and_through_links(flowverify_in, tmp_path):
    put(tmp_path, {"repo/.git": "", "repo/build/notes.txt": "", "repo/a/b/notes.txt": "", "kernels/k.fv": ""})
    (tmp_path / "repo/a/b/round").symlink_to("..")
    build = flowverify_in(tmp_path / "repo/build")
    assert_ran_the_shipped_suite(build(*ONE_SHIPPED_CASE))
    (tmp_path / "repo/a/b/kernels").symlink_to(tmp_path / "kernels")
    assert_refused(build(), "../a/b/kernels/k.fv")


def test_a_repository_that_is_too_large_to_search_is_refused(flowverify):
    put(flowverify.folder, {".git": "", "modules/empty": "", "src/deep/k.fv": ""})
    for number in range(50_000):
        (flowverify.folder / f"modules/{number}").hardlink_to(flowverify.folder / "modules/empty")
    run = flowverify()
    assert run.status == 2 and "too large to search" in run.stderr


def test_outside_a_repository_only_a_suite_above_counts(flowverify_in, tmp_path):
    put(tmp_path, {"k.fv": "", "a/notes.txt": ""})
    below = flowverify_in(tmp_path / "a")
    assert_ran_the_shipped_suite(below(*ONE_SHIPPED_CASE))
    put(tmp_path, {"flowverify.toml": ""})
    assert_refused(below(), "../flowverify.toml")


def test_other_tools_files_and_our_own_outputs_are_no_sign(flowverify):
    others = {"pyproject.toml": '[tool.x]\ninclude = ["a"]', "ruff.toml": 'include = ["*.py"]', "flowverify-7.log": ""}
    put(flowverify.folder, others)
    reports = ("--json", "flowverify.json", "--html", "flowverify.html", "--junit", "flowverify.xml", "--csv", "csv")
    for _ in range(2):
        assert_ran_the_shipped_suite(flowverify("-n", 2, "--case", "all_gather", *reports))


def test_the_projects_own_examples_are_no_sign(flowverify_in, root, tmp_path):
    assert_ran_the_shipped_suite(flowverify_in(root)("--case", "all_gather", "-o", tmp_path / "r.h5", mpirun=2))


def test_the_first_line_names_the_suite_of_the_working_folder(flowverify):
    put(flowverify.folder, {"flowverify.toml": 'include = ["k.fv"]', "k.fv": samples.ALL_REDUCE})
    assert flowverify("-n", 2).stdout.startswith("no case was named: running ./flowverify.toml\nPASS  k ")


@pytest.mark.parametrize("template", ["ci/github.yml", "ci/gitlab.yml"])
def test_a_ci_template_fails_without_its_case(flowverify, root, template):
    arguments = re.search("flowverify-dist (-n .*)", (root / "launch" / template).read_text())[1]
    assert flowverify(*arguments.split()).status == 2


@pytest.mark.parametrize(("arguments", "status"), [([], 2), (["--seed", "1"], 2), (["racy.fv"], 1)])
def test_the_slurm_script_names_its_case(flowverify, root, arguments, status):
    if "racy.fv" in arguments:
        samples.write(flowverify.folder, racy=samples.RACY)
    job = {"SLURM_JOB_ID": "7", "SLURM_NTASKS": "2", "FLOWVERIFY_DIST": str(flowverify.program)}
    command = ["bash", root / "launch/slurm.sbatch", *arguments]
    assert subprocess.run(command, cwd=flowverify.folder, env=flowverify.environment | job).returncode == status
