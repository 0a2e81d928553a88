"""Few stages are recorded, and more only to find the pass that broke a kernel. These need no PyPTO."""

import io
import itertools

import pytest
import safetensors.numpy

import flowverify
from flowverify import _progress


@pytest.fixture
def verify(root):
    """Checks a kernel on the data of the shipped recording of its name."""

    def run(kernel, **arguments):
        files = sorted((root / "configs/recordings" / kernel.name / "data").iterdir())
        data = list(map(safetensors.numpy.load_file, files))
        inputs, golden = (
            [{key.removeprefix(role): value for key, value in own.items() if key.startswith(role)} for own in data]
            for role in ("input/", "golden/")
        )
        return flowverify.verify(kernel, ranks=len(data), inputs=inputs, golden=golden, **arguments)

    return run


def test_a_sound_kernel_is_compiled_once_and_no_other_stage_is_said_to_pass(shipped_kernel, verify):
    kernel = shipped_kernel("ring_sum")
    case = verify(kernel).case()
    assert kernel.compilations == ["quick"]
    assert [(stage.name, stage.verdict) for stage in case.stages] == [
        ("tensor_graph", "pass"),
        ("CodegenPreproc", "pass"),
    ]
    assert len(case.skipped_stages) == 38


def test_every_stage_is_one_option_away(shipped_kernel, verify):
    case = verify(shipped_kernel("ring_sum"), stages="all").case()
    assert (len(case.stages), case.skipped_stages) == (40, ())


def test_a_kernel_that_is_wrong_as_written_needs_no_more_stages(shipped_kernel, verify):
    kernel = shipped_kernel("ring_sum_racy")
    assert verify(kernel).case().first_bad_stage == "tensor_graph"
    assert kernel.compilations == ["quick"]


def test_the_pass_that_broke_a_kernel_is_found_with_few_stages(shipped_kernel, verify):
    kernel = shipped_kernel("two_counts")
    result = verify(kernel)
    assert "first bad stage: SubgraphToFunction (the last good one is InferDynShape)" in result.report
    assert len(kernel.compilations) == 3
    assert len(result.case().stages) <= 9


def test_named_stages_are_not_added_to(shipped_kernel, verify):
    case = verify(shipped_kernel("two_counts"), stages=["InsertSync"]).case()
    assert [stage.name for stage in case.stages] == ["tensor_graph", "InsertSync"]


def test_a_failure_stands_if_the_compiler_does_not_repeat_it(shipped_kernel, verify, tmp_path):
    kernel = shipped_kernel("ring_sum")
    sound = kernel.compile

    def broken_once(name, stages, folder):
        graphs = sound(name, stages, folder)
        last = folder / graphs.stages[-1]["file"]
        if stages == "quick":
            last.write_text(last.read_text().replace('"opcode":"ADD"', '"opcode":"SUB"'))
        return graphs

    kernel.compile = broken_once
    assert verify(kernel, folder=tmp_path).case().first_bad_stage == "CodegenPreproc"
    assert flowverify.load(tmp_path / "results.h5").verdict == "fail"


def test_long_work_shows_progress_and_short_work_none(monkeypatch):
    monkeypatch.setattr(_progress, "stream", io.StringIO())
    monkeypatch.setattr(_progress.time, "monotonic", itertools.count(step=4).__next__)
    with _progress.shown("compiling add") as tick:
        for step in range(6):
            tick(f"step {step}")
    assert _progress.stream.getvalue().splitlines() == [
        "flowverify: compiling add, step 2 (12 s)",
        "flowverify: compiling add, step 5 (24 s)",
    ]
