"""The switches of PyPTO's own verifier, under `verify` and `record`."""

import csv
import json

import pytest

import flowverify

pytest.importorskip("pypto.frontend")  # Plain "pypto" is also a folder of the C++ tests.
pypto = pytest.importorskip("pypto")
torch = pytest.importorskip("torch")
X = torch.linspace(1, 2, 32).reshape(4, 8)
LAST = "CodegenPreproc"


def doubling(decorator):
    @decorator
    def double(x: pypto.Tensor([4, 8], pypto.DT_FP32), y: pypto.Tensor([4, 8], pypto.DT_FP32)):
        pypto.set_vec_tile_shapes(2, 8)
        y[:, :] = x * 2.0

    return double


def verify(kernel, want=X * 2, **arguments):
    return flowverify.verify(kernel, ranks=1, inputs=[{"x": X}], golden=[{"y": want}], **arguments)


def stages_of(result):
    assert result.passed, result
    return [stage.name for stage in result.case().stages[1:]]


@pytest.mark.parametrize(("factor", "verdict"), [(2, "pass"), (3, "fail")])
def test_goldens_come_from_set_verify_golden_data_and_serve_once(jit, factor, verdict):
    kernel = doubling(jit())
    pypto.set_verify_golden_data(goldens=[None, X * factor])
    assert flowverify.verify(kernel, ranks=1, inputs=[{"x": X}]).verdict == verdict
    assert flowverify.verify(kernel, ranks=1, inputs=[{"x": X}]).verdict == "unchecked"


def test_goldens_that_are_not_used_are_not_dropped_in_silence(jit):
    pypto.set_verify_golden_data(goldens=[None, X])
    with pytest.warns(UserWarning, match="golden takes the place"):
        assert verify(doubling(jit()))


@pytest.mark.parametrize(("bound", "verdict"), [(0.02, "pass"), (0.005, "fail")])
def test_the_tolerance_is_pyptos(jit, bound, verdict):
    kernel = doubling(jit(verify_options={"pass_verify_error_tol": [bound, 1e-6]}))
    assert verify(kernel, want=X * 2.02).verdict == verdict
    assert verify(kernel, want=X * 2.02, rtol=1e-4).verdict == "fail"


@pytest.mark.parametrize(("passes", "checked"), [(["InsertSync", "AutoCast"], ["AutoCast", "InsertSync"]), ([], [])])
def test_the_filter_chooses_the_stages(jit, passes, checked):
    kernel = doubling(jit(verify_options={"enable_pass_verify": True, "pass_verify_pass_filter": passes}))
    assert stages_of(verify(kernel)) == checked
    assert stages_of(verify(kernel, stages="quick")) == [LAST]


def test_with_pyptos_verifier_on_its_default_filter_holds(jit):
    checked = stages_of(verify(doubling(jit(verify_options={"enable_pass_verify": True}))))
    assert set(checked) == set(pypto.get_verify_options()["pass_verify_pass_filter"])


def test_a_filter_may_be_set_inside_the_kernel(jit):
    @jit()
    def double(x: pypto.Tensor(), y: pypto.Tensor()):
        pypto.set_verify_options(enable_pass_verify=True, pass_verify_pass_filter=["all"])
        pypto.set_vec_tile_shapes(2, 8)
        y[:, :] = x * 2.0

    result = verify(double)
    assert len(stages_of(result)) > 30
    assert result.case().skipped_stages == ()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"verify_options": {"pass_verify_pass_filter": ["Typo", LAST]}}, "names 'Typo', which is no pass"),
        ({"debug_options": {"compile_debug_mode": 1}}, "compile_debug_mode has no effect"),
    ],
)
def test_an_option_without_effect_gets_a_warning(jit, options, message):
    with pytest.warns(UserWarning, match=message):
        assert stages_of(verify(doubling(jit(**options)))) == [LAST]


def test_tensors_are_saved_where_the_options_say(jit, tmp_path):
    options = {"pass_verify_save_tensor": True, "pass_verify_save_tensor_dir": str(tmp_path)}
    assert verify(doubling(jit(verify_options=options)))
    (index,) = tmp_path.glob("verify_*/**/verify_graph_data_metainfo.csv")
    assert any(row[":opcode"] == "MULS" for row in csv.DictReader(index.read_text().splitlines()))
    assert (X * 2).numpy().tobytes() in [path.read_bytes() for path in tmp_path.rglob("*.data")]


def test_the_last_stage_is_the_same_whether_it_is_dumped_or_not(jit, tmp_path):
    kernel = doubling(jit())

    def last_stage(stages):
        folder = flowverify.record(kernel, tmp_path / stages, stages=stages)
        bodies = {}
        for stage in json.loads((folder / "recording.json").read_text())["stages"]:
            bodies |= json.loads((folder / stage["file"]).read_text()) if "file" in stage else {}
        return bodies

    assert last_stage("quick") == last_stage("all")


def test_the_passes_that_are_listed_are_those_that_run(jit, tmp_path):
    def names(stages):
        folder = flowverify.record(doubling(jit()), tmp_path / stages, stages=stages)
        return [stage["name"] for stage in json.loads((folder / "recording.json").read_text())["stages"]]

    assert names("quick") == names("all")
