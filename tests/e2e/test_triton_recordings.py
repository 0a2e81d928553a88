"""A Triton recording as a case. Checking one needs neither Triton nor PyTorch."""

import shutil

import pytest

LAST = "convert_to_ttgpuir"


@pytest.fixture
def ring(root, flowverify):
    return shutil.copytree(root / "tests/recordings/triton_ring", flowverify.folder / "ring")


def edit_stage(recording, stage, old, new):
    (file,) = recording.glob(f"kernels/*_{stage}.mlir")
    assert old in file.read_text()
    file.write_text(file.read_text().replace(old, new))


def test_it_is_a_case_by_its_folder_its_manifest_or_a_toml_file(flowverify, ring):
    (flowverify.folder / "suite.toml").write_text('[[case]]\nname = "listed"\ntriton = "ring"\n')
    run = flowverify.verify("ring", "ring/triton.json", "suite.toml")
    assert run.status == 0, run.stdout
    assert [len(case["stages"]) for case in run.cases.values()] == [3, 3, 3]


def test_a_pass_that_weakens_an_order_is_blamed_and_can_be_replayed(flowverify, ring):
    edit_stage(ring, LAST, "sem = 3", "sem = 1")
    run = flowverify.verify("ring", "-o", "results.h5", "--html", "report.html", "--capture", "all")
    case = run.cases["ring"]
    assert (run.status, case["first_bad_stage"]) == (1, LAST)
    assert any("that is relaxed" in change for change in case["blame"]["changes"])
    assert "tl.store(next_inbox + lanes" in run.stdout

    shutil.rmtree(ring)
    replayed = flowverify("replay", "results.h5", "--rank", "2")
    assert replayed.status == 1, replayed.stderr
    assert "came out the same" in replayed.stdout and "not what was stored" not in replayed.stdout


def test_checking_stops_before_a_stage_that_is_not_modelled(flowverify, ring):
    edit_stage(ring, "canonicalizer", '"ttg.barrier"', '"ttg.unheard_of"')
    run = flowverify.verify("ring")
    assert run.status == 0
    assert f"not checked: canonicalizer to {LAST} (not modelled)" in run.stdout
    note = "stages from canonicalizer on are not checked: ttg.unheard_of in pass_on is not modelled"
    assert run.cases["ring"]["notes"] == [note]
    assert flowverify("ring", "--stages", "canonicalizer").status == 3
    assert flowverify("ring", "--stages", LAST).status == 0
    assert "unsupported(ttg.unheard_of)" in flowverify("print", "ring", "--stage", "canonicalizer").stdout


def test_a_first_stage_that_is_not_modelled_is_unchecked_at_its_line(flowverify, ring):
    edit_stage(ring, "source", '"ttg.barrier"', '"ttg.unheard_of"')
    run = flowverify("ring")
    assert run.status == 3
    assert "ttg.unheard_of" in run.stdout and "tl.debug_barrier()" in run.stdout


def test_more_launches_than_were_recorded_are_refused(flowverify, ring):
    run = flowverify("ring", "--launches", "2")
    assert run.status == 2
    assert "2 launches were asked for, but it holds only 1" in run.stderr
