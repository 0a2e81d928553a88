"""Annotations name files from the repository's root, wherever the program runs."""

import re
import shutil

import pytest


@pytest.fixture
def repository(root, tmp_path):
    top = tmp_path / "repository"
    for name in (".git", "kernels", "build"):
        (top / name).mkdir(parents=True)
    shutil.copy(root / "configs/faulty/missing_fence.fv", top / "kernels/racy.fv")
    (top / "racy.fv").write_text("# another file of that name")
    return top


@pytest.fixture
def annotated(flowverify_in):
    def files(folder, *arguments, workspace=""):
        run = flowverify_in(folder)(*arguments, env={"GITHUB_ACTIONS": "true", "GITHUB_WORKSPACE": str(workspace)})
        assert "::error" in run.stdout, run.stdout + run.stderr
        return set(re.findall(r"^::error file=([^,]*),", run.stdout, re.MULTILINE))

    return files


@pytest.mark.parametrize(("folder", "case"), [("kernels", "racy.fv"), ("build", "../kernels/racy.fv")])
def test_a_run_and_a_report_in_other_folders(annotated, repository, folder, case):
    assert annotated(repository / folder, "-n", 2, case, "-o", repository / "r.h5") == {"kernels/racy.fv"}
    assert annotated(repository, "report", "r.h5") == {"kernels/racy.fv"}


def test_a_run_outside_the_repository(annotated, repository):
    assert annotated(repository.parent, "-n", 2, repository / "kernels/racy.fv") == {"kernels/racy.fv"}


def test_the_workspace_is_the_root_of_a_checkout_without_git_and_of_a_submodule(annotated, repository):
    (repository / "kernels/.git").touch()
    assert annotated(repository / "kernels", "-n", 2, "racy.fv", workspace=repository) == {"kernels/racy.fv"}
    (repository / "kernels/.git").unlink()
    (repository / ".git").rmdir()
    assert annotated(repository / "kernels", "-n", 2, "racy.fv", workspace=repository) == {"kernels/racy.fv"}


def test_a_file_outside_the_repository_has_no_path(annotated, repository):
    (repository / "kernels/racy.fv").rename(repository.parent / "racy.fv")
    assert annotated(repository, "-n", 2, "../racy.fv") == set()


def test_a_recording_points_at_its_source_while_that_is_unchanged(annotated, repository, root):
    for name in ("another", "ring"):
        shutil.copytree(root / "configs/recordings/ring_sum_racy", repository / "recorded" / name)
    shutil.copy(repository / "recorded/ring/sources/ring.py", repository / "kernels")
    arguments = ("../recorded/ring", "--stages", "first")
    assert annotated(repository / "build", *arguments) == {"kernels/ring.py"}
    (repository / "kernels/ring.py").write_text("# rewritten")
    assert annotated(repository / "build", *arguments) == {"recorded/ring/sources/ring.py"}
