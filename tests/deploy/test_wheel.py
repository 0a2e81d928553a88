"""The wheel that $FLOWVERIFY_WHEEL names, in a new environment and with the system's MPI and compilers hidden."""

import os
import re
import shlex
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

# The files of the system to hide, by what their names start with.
LIBRARIES = "mpi open- pmix hwloc event hdf5 sz aec curl fmt spdlog simdjson hwy tomlplusplus"
PROGRAMS = "mpi orte prte cc c++ gcc g++ clang cmake ssh"

VERIFY = """
import sys, flowverify
print(flowverify.verify(sys.argv[1], ranks=8).report)
"""


@pytest.fixture(scope="module")
def wheel():
    if not os.environ.get("FLOWVERIFY_WHEEL"):
        pytest.skip("FLOWVERIFY_WHEEL is not set; .ci/wheel builds one")
    return Path(os.environ["FLOWVERIFY_WHEEL"]).resolve()


@pytest.fixture(scope="module")
def venv(wheel, tmp_path_factory):
    folder = tmp_path_factory.mktemp("venv")
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", folder], check=True)
    pip = [sys.executable, "-m", "pip", "--python", folder / "bin/python"]
    subprocess.run([*pip, "install", "--quiet", "--no-compile", "--only-binary", ":all:", wheel], check=True)
    return folder


@pytest.fixture
def shell(venv, tmp_path):
    """Runs a command in `tmp_path`. The environment is not activated, and $VENV names it."""

    def run(command, **variables):
        environment = {"PATH": "/usr/bin:/bin", "HOME": tmp_path, "VENV": venv, "VERIFY": VERIFY} | variables
        environment["CONFIGS"] = venv / "share/flowverify/configs"
        options = {"cwd": tmp_path, "env": environment, "stdin": subprocess.DEVNULL, "timeout": 300}
        return subprocess.run(command, shell=True, capture_output=True, text=True, **options)

    return run


@pytest.fixture
def bare_shell(shell):
    """The same, in a mount namespace where those files of the system are empty."""
    files = [file for name in LIBRARIES.split() for file in Path("/usr/lib").glob(f"*/lib{name}*.so*")]
    files += [file for name in PROGRAMS.split() for file in Path("/usr/bin").glob(f"{name}*")]
    hidden = shlex.join({str(file.resolve()) for file in files if file.is_file()})
    hide = f'for file in {hidden}; do mount --bind /dev/null "$file" || exit; done'
    return lambda command: shell(f"unshare --map-root-user --mount sh -c {shlex.quote(f'{hide}; {command}')}")


def output_of(run):
    assert (run.returncode, run.stderr) == (0, ""), run.stdout + run.stderr
    return run.stdout


def script(path, text):
    path.write_text(f"#!/bin/sh\n{text}\n")
    path.chmod(0o755)
    return path


@pytest.mark.parametrize("command", ["mpirun --version", "c++ --version", "h5dump --version"])
def test_the_bare_system_lacks_what_this_one_has(shell, bare_shell, command):
    assert shell(command).returncode == 0
    assert bare_shell(command).returncode in (126, 127)


def test_the_shipped_suite_runs_on_8_ranks_in_the_folder_that_the_wheel_came_to(bare_shell, wheel, tmp_path):
    (tmp_path / wheel.name).symlink_to(wheel)
    output = output_of(bare_shell("$VENV/bin/flowverify-dist -n 8"))
    assert "PASS  moe  (8 ranks" in output


def test_the_environments_mpirun_starts_it_and_it_finds_a_race(bare_shell):
    mpirun = "PATH=$VENV/bin:$PATH mpirun --allow-run-as-root --oversubscribe -n 8"
    run = bare_shell(f"{mpirun} flowverify-dist $CONFIGS/all_gather.fv $CONFIGS/recordings/ring_sum_racy")
    assert run.returncode == 1, run.stdout + run.stderr
    assert "PASS  all_gather  (8 ranks" in run.stdout
    assert "error[race]" in run.stdout


def test_python_finds_the_program_without_activation(bare_shell):
    assert "PASS  moe  (8 ranks" in output_of(bare_shell('$VENV/bin/python -c "$VERIFY" $CONFIGS/moe.fv'))


def test_other_programs_on_the_path_are_left_alone(shell, tmp_path):
    for name in ("flowverify-dist", "mpirun", "prterun"):
        script(tmp_path / name, "exit 9")
    run = shell('$VENV/bin/python -c "$VERIFY" $CONFIGS/moe.fv', PATH=f"{tmp_path}:/usr/bin")
    assert "PASS  moe  (8 ranks" in output_of(run)


def test_the_variable_selects_another_build(shell, tmp_path):
    other = script(tmp_path / "other", "echo 'the other build'; exit 9")
    run = shell('$VENV/bin/python -c "$VERIFY" $CONFIGS/moe.fv', FLOWVERIFY_DIST=other)
    assert "no verdict (exit status 9):\nthe other build" in run.stderr


def test_only_the_runtimes_and_zlib_come_from_the_system(shell, venv):
    loaded = dict(re.findall(r"lib(\S+?)\.so\S* => (\S+)", output_of(shell("ldd $VENV/bin/flowverify-dist"))))
    outside = {name for name, path in loaded.items() if not path.startswith(str(venv))}
    assert "mpi" in loaded
    assert outside <= {"c", "m", "dl", "rt", "util", "pthread", "gcc_s", "stdc++", "z"}


def test_an_mpi_on_the_library_path_is_not_loaded(shell, venv):
    (system_mpi,) = Path("/usr/lib").glob("*/libmpi.so.40")
    listing = output_of(shell("ldd $VENV/bin/flowverify-dist", LD_LIBRARY_PATH=system_mpi.parent))
    assert f"libmpi.so.40 => {venv}/" in listing


def test_the_program_looks_in_no_folder_of_its_build(venv, root):
    program = (venv / "bin/flowverify-dist").read_bytes()
    assert b"pip-build-env" not in program
    assert bytes(root / "configs") not in program


def test_one_wheel_serves_every_python(wheel):
    assert re.fullmatch(r"flowverify-[\d.]+-py3-none-manylinux_2_\d+_\w+\.whl", wheel.name)


def test_each_library_comes_with_its_licence(wheel):
    with zipfile.ZipFile(wheel) as archive:
        names = "\n".join(archive.namelist())
    bundled = set(re.findall(r"/lib/flowverify/lib(\w+)\.so", names))
    assert "spdlog" in bundled
    projects = {"aec": "libaec", "sz": "libaec", "fmt": "fmtlib", "hwy": "highway"}
    for library in bundled | {"hdf5", "cli11", "nlohmann-json3"}:
        assert f".dist-info/licenses/{projects.get(library, library)}/copyright" in names
    assert ".dist-info/licenses/Apache-2.0" in names


def test_every_python_file_is_in_the_wheel(wheel, root):
    sources = root / "python/src"
    with zipfile.ZipFile(wheel) as archive:
        packed = {name for name in archive.namelist() if name.endswith(".py") and ".data/" not in name}
    assert packed == {str(file.relative_to(sources)) for file in sources.rglob("*.py")}


def test_pytest_comes_with_it_and_has_the_flag(shell, tmp_path):
    (tmp_path / "test_nothing.py").write_text("def test():\n    assert 1 + 1 == 2\n")
    assert "launches: 0 passed, 0 failed, 0 unchecked" in output_of(shell("$VENV/bin/pytest --flowverify"))
