"""`.fv` programs through the real program and real MPI ranks."""

import shutil
from pathlib import Path

import numpy as np
import pytest

import flowverify


def make_inputs(rank):
    return {"x": np.random.default_rng(rank).standard_normal((2, 8), dtype=np.float32)}


def shifted(rank, inputs):
    return {"y": inputs[rank - 1]["x"]}


def test_a_sound_kernel_passes_in_silence_and_leaves_no_files(kernels, tmp_path, monkeypatch, capfd):
    monkeypatch.chdir(tmp_path)
    result = flowverify.verify(kernels / "shift.fv", ranks=3, inputs=make_inputs, golden=shifted)
    assert result.passed, result
    assert (result.case().name, result.case().ranks, result.findings) == ("shift", 3, [])
    np.testing.assert_array_equal(result.case().stage().output("y"), [make_inputs(r)["x"] for r in (2, 0, 1)])
    assert capfd.readouterr() == ("", "")
    assert list(tmp_path.iterdir()) == []


def test_a_race_fails_with_its_lines_and_prints_the_report(kernels, capsys):
    result = flowverify.verify(kernels / "shift_racy.fv", ranks=2, inputs=make_inputs, golden=shifted)
    assert (result.verdict, result.passed, bool(result)) == ("fail", False, False)
    race = next(finding for finding in result.findings if finding.kind == "race")
    assert {(Path(site.file).name, site.line) for site in race.sites} == {("shift_racy.fv", 8), ("shift_racy.fv", 9)}
    assert "error[race]" in str(result)
    assert str(result) in capsys.readouterr().out
    assert repr(result).startswith("<Results fail: ")


def test_tolerances_reach_the_comparison(kernels):
    def off_by_a_little(rank, inputs):
        return {"y": inputs[rank - 1]["x"] + np.float32(0.05)}

    def run(atol):
        return flowverify.verify(kernels / "shift.fv", ranks=2, inputs=make_inputs, golden=off_by_a_little, atol=atol)

    assert [finding.kind for finding in run(0.01).findings] == ["mismatch"]
    assert run(0.1).passed


def test_the_overall_error_can_be_bounded(kernels):
    def off_by_many_roundings(rank, inputs):
        return {"y": inputs[rank - 1]["x"] * np.float32(1.0001)}

    def run(rms):
        golden = off_by_many_roundings
        return flowverify.verify(kernels / "shift.fv", ranks=2, inputs=make_inputs, golden=golden, rtol=1e-3, rms=rms)

    assert [finding.kind for finding in run(10).findings] == ["mismatch"]
    loose = run(10_000)
    assert loose.passed
    assert 1_000 < loose.case().stage().rms["y"] < 5_000  # An error of 1e-4, where a rounding is about 3e-8.


def test_params_reach_the_program(kernels):
    x = np.ones((2, 3), np.float32)
    params = {"N": np.int64(3), "SCALE": -2}
    assert flowverify.verify(kernels / "shift.fv", ranks=1, inputs=[{"x": x}], golden=[{"y": -2 * x}], params=params)


def test_an_output_without_a_golden_is_not_a_pass(kernels):
    result = flowverify.verify(kernels / "shift.fv", ranks=2, inputs=make_inputs)
    assert (result.verdict, result.passed) == ("unchecked", False)
    assert repr(result) == f"<Results unchecked: {result.case().stage().why_unchecked}>"
    assert flowverify.verify(kernels / "shift.fv", ranks=2, inputs=make_inputs, options=["--protocol-only"]).passed


def test_an_optional_golden_that_is_given_must_prove_something(kernels):
    def run(**more):
        options = ["--optional-goldens"]
        return flowverify.verify(kernels / "shift.fv", ranks=2, inputs=make_inputs, options=options, **more).verdict

    assert run() == "pass"
    assert run(golden=lambda rank, inputs: {"y": inputs[rank]["x"] + 1}, atol=1e9) == "unchecked"


def test_torch_tensors(kernels):
    torch = pytest.importorskip("torch")
    x = torch.tensor([1, -2.5, 3, 1e10], dtype=torch.bfloat16)
    result = flowverify.verify(kernels / "double.fv", ranks=1, inputs=[{"x": x}], golden=[{"y": x + x}])
    assert result.passed, result
    assert result.case().stage().output("y", rank=0).tolist() == (x + x).tolist()


def test_a_path_with_awkward_characters_stays_a_path(kernels, tmp_path):
    program = shutil.copy(kernels / "double.fv", tmp_path / 'a "b" \\ {rank} $HOME 100%\n[é].fv')
    result = flowverify.verify(program, ranks=1)
    assert result.passed, result
    assert result.case().stage().output("y").shape == (1, 4)


def test_the_programs_complaint_about_an_input_is_an_error(kernels):
    with pytest.raises(flowverify.Error, match=r"(?s)exit status 2.*\bx\b"):
        flowverify.verify(kernels / "shift.fv", ranks=1, inputs=[{"x": np.zeros((3, 3), np.float32)}])


@pytest.mark.parametrize(
    ("kernel", "arguments", "message"),
    [
        ("absent.fv", {"ranks": 1}, "absent.fv: no such file"),
        ("shift.fv", {}, "how many ranks"),
        ("shift.fv", {"ranks": 1, "golden": shifted}, "inputs is missing"),
        ("shift.fv", {"ranks": 1, "params": {"N": "8\nranks = 2"}}, "'N' must be a number"),
        ("shift.fv", {"ranks": 1, "rtol": float("nan")}, "rtol must be a finite number"),
        ("shift.fv", {"ranks": 1, "groups": {}}, "groups is for PyPTO kernels"),
        ("shift.fv", {"ranks": 1, "options": "--protocol-only"}, "must be a list"),
        (".", {"rms": 1}, "cannot be given rms"),
        (".", {"inputs": make_inputs}, "cannot be given inputs"),
    ],
)
def test_bad_arguments(kernels, kernel, arguments, message):
    with pytest.raises(flowverify.Error, match=message):
        flowverify.verify(kernels / kernel, **arguments)
