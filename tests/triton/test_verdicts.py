"""Sound protocols pass on every stage, and each planted fault is found for its reason."""

import subprocess
import sys

import pytest

pytest.importorskip("triton.language")

import protocols

import flowverify as package

GOLDENS = {
    "push": protocols.sum_of_all,
    "pull": protocols.sum_of_all,
    "lamport": protocols.from_the_rank_before,
    "accumulate": protocols.sum_of_all,
    "locked": protocols.sum_of_all,
    "rearmed": protocols.from_the_rank_before,
    "multicast": protocols.sum_of_all,
}

# The protocol, the fault, the kind of a finding, and words that the report must have.
FAULTS = [
    ("push", "too_few", "race", "can finish without it"),
    ("push", "too_many", "deadlock", ">= 3"),
    ("pull", "no_barrier_before", "race", "tl.debug_barrier()"),
    ("pull", "no_barrier_after", "race", "tl.debug_barrier()"),
    ("pull", "no_credit", "race", "is still reading"),
    ("lamport", "sentinel", "deadlock", "[5]"),
    ("lamport", "no_barrier", "race", "fill_(fill)"),
    ("accumulate", "gpu", "race", "only device scope"),
    ("accumulate", "never_zeroed", "uninitialized-read", "reaches the output"),
    ("locked", "relaxed", "race", "`acquire`"),
    ("locked", "kept", "deadlock", "waits for ever"),
    ("locked", "never_zeroed", "uninitialized-read", "reaches an atomic"),
    ("rearmed", "stale", "deadlock", "goes on to 5"),
    ("rearmed", "no_barrier", "race", "is not atomic"),
    ("multicast", "no_barrier", "race", "buffer.copy_(x)"),
    ("multicast", "too_long", "out-of-bounds", "element 256"),
]


@pytest.fixture(autouse=True)
def _program(program, monkeypatch):
    monkeypatch.setenv("FLOWVERIFY_DIST", str(program))


def verify(name, ranks=2, fault="", **options):
    step = getattr(protocols, name)
    return package.verify(
        step, ranks=ranks, inputs=protocols.inputs, golden=GOLDENS[name], params={"fault": fault}, **options
    )


@pytest.mark.parametrize("name", GOLDENS)
def test_a_sound_protocol_passes(name):
    result = verify(name, ranks=3 if name == "locked" else 4)
    assert result.passed, result
    assert not result.findings
    assert len(result.case().stages) > 20
    # Only the lock has a choice: the order of its three holders.
    assert result.case().stage().schedules.explored == (6 if name == "locked" else 1)


@pytest.mark.parametrize(("name", "fault", "kind", "words"), FAULTS)
def test_a_fault_is_found(name, fault, kind, words):
    result = verify(name, fault=fault, stages="first")
    assert result.verdict == "fail"
    assert kind in {finding.kind for finding in result.findings}, result.report
    assert words in result.report


def test_a_site_gives_its_line_and_the_calls_that_led_there():
    result = verify("locked", fault="kept", stages="first")
    source = protocols.__loader__.get_source("protocols").splitlines()
    site = result.findings[0].sites[0]
    assert "tl.atomic_cas(lock" in source[site.line - 1]
    launch = 1 + next(number for number, line in enumerate(source) if "locked_kernel[(1,)]" in line)
    assert site.calls.endswith(f"protocols.py:{launch}")
    assert f"called from {site.calls}" in result.report


@pytest.mark.parametrize(("arguments", "status", "words"), [([], 1, "has only device scope"), (["sys"], 0, "PASS")])
def test_the_example_of_the_readme(root, arguments, status, words, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(root / "python/src"))
    command = [sys.executable, root / "configs/triton/neighbours.py", *arguments]
    run = subprocess.run(command, capture_output=True, text=True, check=False)
    assert (run.returncode, words in run.stdout) == (status, True), run.stdout + run.stderr
