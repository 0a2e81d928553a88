"""Copies of the project's recordings, changed to use what version 2 of the format has."""

import json
import shutil
from contextlib import contextmanager

import numpy as np
from safetensors.numpy import load_file, save_file


@contextmanager
def edited(file):
    """The JSON in a file, which is written back at the end."""
    value = json.loads(file.read_text())
    yield value
    file.write_text(json.dumps(value, separators=(",", ":")))


def manifest_of(folder):
    return edited(folder / "recording.json")


def copy_as_version_2(source, folder):
    shutil.copytree(source, folder)
    with manifest_of(folder) as manifest:
        manifest["version"] = 2
    return folder


def keep_stages(folder, *names):
    """Leaves a file only to the first stage and those named, as if no other had been recorded."""
    with manifest_of(folder) as manifest:
        changed = {}
        for position, stage in enumerate(manifest["stages"]):
            file = folder / stage["file"]
            changed |= json.loads(file.read_text())
            if position == 0 or stage["name"] in names:
                file.write_text(json.dumps(changed, separators=(",", ":")))
                changed = {}
            else:
                file.unlink()
                del stage["file"]
    return folder


def replace_in_stages(folder, old, new, pattern="*"):
    files = [file for file in folder.glob(f"stages/{pattern}.json") if old in file.read_text()]
    assert files
    for file in files:
        file.write_text(file.read_text().replace(old, new))


def data_of(folder):
    """Each rank's tensors in the first launch."""
    return [load_file(folder / file) for file in json.loads((folder / "recording.json").read_text())["data"]]


def write_data(folder, ranks, stem="rank"):
    """Writes each rank's tensors, and gives the names of the files."""
    names = [f"data/{stem}{rank}.safetensors" for rank in range(len(ranks))]
    for name, tensors in zip(names, ranks, strict=True):
        save_file({key: np.ascontiguousarray(tensor) for key, tensor in tensors.items()}, folder / name)
    return names


def findings_of(case):
    """The kind and the message of each finding, in any stage."""
    return {(finding["kind"], finding["message"]) for stage in case["stages"] for finding in stage["findings"]}


def assert_refused(run, message):
    assert run.status == 2, run.stdout + run.stderr
    assert message in run.stderr
