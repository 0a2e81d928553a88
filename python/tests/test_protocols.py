"""Sound and faulty collectives from beside the repository, recorded afresh and held to their expected findings."""

import inspect
import json
import runpy
from pathlib import Path

import pytest

import flowverify

SHARED = Path(__file__).resolve().parents[3] / "shared" / "recordings"
if not SHARED.exists():
    pytest.skip("../shared/recordings is not there", allow_module_level=True)
EXPECTED = json.loads((SHARED / "expected.json").read_text())


@pytest.mark.parametrize("name", EXPECTED)
def test_verdict(jit, name):
    jit(new_ir=True)  # They choose their front end.
    protocol, _, ranks = name.rpartition("_")
    kernel, scalars, data = runpy.run_path(str(SHARED / "protocols.py"))["case"](protocol, int(ranks))
    names = list(inspect.signature(kernel._original_func).parameters)
    expected = EXPECTED[name]

    result = flowverify.verify(
        kernel,
        ranks=int(ranks),
        inputs=[dict(zip(names, tensors, strict=False)) for tensors, _ in data],
        golden=[{n: g for n, g in zip(names, goldens, strict=False) if g is not None} for _, goldens in data],
        params=dict(zip(names[len(data[0][0]) :], scalars, strict=True)),
        zeroed_windows=True,
        stages="all" if expected["verdict"] == "pass" else "first",
    )

    assert result.verdict == expected["verdict"]
    for must in expected["must"]:
        lines = [{site.line for site in finding.sites} for finding in result.findings if finding.kind == must["kind"]]
        assert any(found >= set(must["lines"]) for found in lines)
    assert {finding.kind for finding in result.findings} <= {*expected["may"], *(m["kind"] for m in expected["must"])}
