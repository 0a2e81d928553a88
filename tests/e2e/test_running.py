"""The command line's contract, on MPI ranks."""

import json
import re
import shutil
import subprocess

import h5py
import ml_dtypes
import numpy as np
import pytest
import safetensors.numpy
import samples


def test_the_shipped_suite_passes_from_any_folder(flowverify):
    run = flowverify.verify(mpirun=8)
    assert run.status == 0, run.stdout
    assert len(run.cases) >= 10
    with h5py.File(flowverify.folder / "flowverify-results.h5") as file:
        assert file.attrs["format_version"] == 1
        for name, case in run.cases.items():
            outputs = file["cases"][name][case["stages"][0]["name"]].values()
            assert {output[:].shape[0] for output in outputs} == {case["ranks"]}


@pytest.mark.parametrize("ranks", [1, 3])
def test_the_shipped_suite_passes_on_other_numbers_of_ranks(flowverify, ranks):
    run = flowverify("-n", ranks, "--explore", 8)
    assert run.status == 0, run.stdout + run.stderr


def test_a_suite_in_the_working_folder_comes_first(flowverify):
    samples.write(flowverify.folder, mine=samples.ALL_REDUCE)
    (flowverify.folder / "flowverify.toml").write_text('include = ["mine.fv"]')
    assert list(flowverify.verify("-n", 1).cases) == ["mine"]


# The ranks take the process that started them to be on another host, as it is under salloc.
FROM_AFAR = {"OMPI_MCA_mca_base_env_list": "FLOWVERIFY_LAUNCHER=another-host:1"}


@pytest.mark.parametrize("how", [{}, {"mpirun": 2}, {"env": FROM_AFAR}])
def test_exit_statuses(flowverify, how):
    samples.write(flowverify.folder, sound=samples.ALL_REDUCE, racy=samples.RACY, open=samples.NO_GOLDEN)
    statuses = {("sound.fv",): 0, ("open.fv", "racy.fv"): 1, ("racy.fv", "absent.fv"): 2, ("sound.fv", "open.fv"): 3}
    assert {cases: flowverify("-n", 2, *cases, **how).status for cases in statuses} == statuses


def test_findings_name_their_lines_and_a_command_that_reproduces_them(flowverify):
    folder = flowverify.folder / "it's $HOME"
    folder.mkdir()
    samples.write(folder, racy=samples.RACY, stuck=samples.STUCK, wrong=samples.WRONG)
    (folder / "suite.toml").write_text('include = ["*.fv"]\nparams.M = [2, 3]')
    run = flowverify.verify("-n", 3, folder / "suite.toml", "--case", "*M=3", "--seed", 5, "--param", "N=7")
    assert "\x1b" not in run.stdout
    found = {name: case["stages"][0]["findings"] for name, case in run.cases.items()}
    assert {
        name: [(one["kind"], {site["line"] for site in one["sites"]}) for one in own] for name, own in found.items()
    } == {
        "racy-M=3": [("race", {10, 16})],
        "stuck-M=3": [("deadlock", {15})],
        "wrong-M=3": [("mismatch", {18})],
    }

    command = run.cases["wrong-M=3"]["command"]
    assert command in run.stdout
    again = subprocess.run(f"{command} --json again.json", shell=True, cwd=flowverify.folder, capture_output=True)
    assert again.returncode == 1
    (case,) = json.loads((flowverify.folder / "again.json").read_text())["cases"]
    assert case["stages"][0]["findings"] == found["wrong-M=3"]


def test_adds_into_a_window_give_the_same_bits_under_any_delays(flowverify):
    program = """\
kernel put_add(in x: f32[512], out y: f32[512]) {
  window total: f32[512] = 0
  counter arrived[1]
  for step in 0..ranks {
    put(x, total @ (rank + step) % ranks, add)
  }
  signal(arrived[0] @ all, add 1)
  wait(arrived[0] >= ranks)
  y[:] = total
}
"""
    samples.write(flowverify.folder, put_add=program)
    random = np.random.default_rng(0)
    large = random.normal(0, 1e7, (4, 512))
    inputs = (np.concatenate([large, -large]) + random.normal(0, 1, (8, 512))).astype(np.float32)
    for rank, x in enumerate(inputs):
        np.save(flowverify.folder / f"x{rank}.npy", x)
    in_rank_order = sum(inputs[1:], inputs[0])
    assert (in_rank_order != sum(inputs[::-1][1:], inputs[-1])).mean() > 0.5

    suite = 'program = "put_add.fv"\nprotocol_only = true\ninputs.x = "x{rank}.npy"\n' + "[[case]]\n" * 10
    (flowverify.folder / "ten.toml").write_text(suite)
    for jitter in ("300", "3000"):
        assert flowverify("ten.toml", mpirun=8, env={"FLOWVERIFY_JITTER": jitter}).status == 0
        with h5py.File(flowverify.folder / "flowverify-results.h5") as file:
            outputs = [case["source/y"][:].tobytes() for case in file["cases"].values()]
        assert outputs == [np.tile(in_rank_order, (8, 1)).tobytes()] * 10


def test_tensor_files_give_inputs_and_goldens(flowverify):
    folder = flowverify.folder
    samples.write(folder, double=samples.DOUBLE)
    for rank in range(2):
        x = np.arange(6.0).reshape(2, 3) + rank
        np.save(folder / f"x{rank}.npy", x)
        np.save(folder / f"y{rank}.npy", 2 * x)
        np.save(folder / f"fine{rank}.npy", x + 1e-4 * rank)
        tensors = {"input/x": x.astype(ml_dtypes.bfloat16), "golden/y": (2 * x).astype(np.float32)}
        safetensors.numpy.save_file(tensors, folder / f"rank{rank}.safetensors")
    safetensors.numpy.save_file(tensors | {"golden/yy": x}, folder / "stray.safetensors")
    np.save(folder / "flat.npy", np.zeros(6))
    cases = {
        "npy": ('inputs.x = "x{rank}.npy"\ngoldens.y = "y{rank}.npy"', "pass"),
        "data": ('data = "rank{rank}.safetensors"', "pass"),
        "shared": ('inputs.x = "x{rank}.npy"\ngoldens.y = "y0.npy"', "fail"),
        "lossy": ('inputs.x = "fine{rank}.npy"', "fine1.npy: the input 'x' is f64, but the kernel takes bf16"),
        "shape": ('goldens.y = "flat.npy"', "has the shape [6], but the argument has [2, 3]"),
        "stray": ('data = "stray.safetensors"', "did you mean 'golden/y'?"),
    }
    tables = [f'[[case]]\nname = "{name}"\nprogram = "double.fv"\n{keys}\n' for name, (keys, _) in cases.items()]
    (folder / "files.toml").write_text("".join(tables))
    run = flowverify.verify("-n", 2, "files.toml")
    for name, (_, outcome) in cases.items():
        assert outcome in (run.cases[name]["input_error"] or run.cases[name]["verdict"])


def test_files_as_other_editors_save_them_give_the_same_results(flowverify, root):
    for name, change in {
        "clean": lambda text: text,
        "空 格": lambda text: "\ufeff" + text.replace("  ", "\t").rstrip("\n").replace("\n", "\r\n"),
    }.items():
        folder = flowverify.folder / name
        shutil.copytree(root / "configs/recordings/ring_sum_racy", folder / "录 制")
        manifest = json.dumps(json.loads((folder / "录 制/recording.json").read_text()), indent=2)
        suite = 'include = ["内 核.fv", "录 制"]\n\n[tolerance]\n  rtol = 0.01\n'
        for file, text in {"内 核.fv": samples.WRONG, "套 件.toml": suite, "录 制/recording.json": manifest}.items():
            (folder / file).write_bytes(change(text).encode())
    run = flowverify.verify("clean/套 件.toml", "空 格/套 件.toml", "--stages", "first")
    findings = [
        [(one["message"], [site["line"] for site in one["sites"]]) for one in case["stages"][0]["findings"]]
        for case in run.cases.values()
    ]
    assert all(findings) and findings[:2] == findings[2:]


def test_report_repeats_what_the_run_said(flowverify):
    samples.write(flowverify.folder, racy=samples.RACY)
    run = flowverify.verify("-n", 2, "racy.fv", "-o", "kept.h5")
    again = flowverify.verify("report", "kept.h5")
    assert (again.status, again.stdout, again.report) == (run.status, run.stdout, run.report)


def test_logs_carry_the_rank(flowverify):
    samples.write(flowverify.folder, sound=samples.ALL_REDUCE)
    assert set(re.findall(r"\[rank (\d)\]", flowverify("-n", 2, "sound.fv", "-v").stderr)) == {"0", "1"}


def test_help_and_version_are_said_once(flowverify):
    assert flowverify("--help", mpirun=2).stdout.count("Examples:") == 1
    assert re.fullmatch(r"flowverify-dist [\d.]+\nMPI .*\d.*\nHDF5 [\d.]+\n", flowverify("--version").stdout)
