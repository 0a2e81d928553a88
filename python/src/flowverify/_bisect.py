"""Finding the pass that broke a kernel, when the recording that failed lacks the stages around it."""

import math
from collections.abc import Callable

from ._job import Compiled, Job
from ._results import Results

_PARTS = 7
"""Each round cuts the suspect passes into this many parts, so two rounds do for PyPTO's pipeline.

Halving would dump fewer passes, but every round costs a whole compilation and a check.
"""


def bisect(job: Job, compiled: Compiled, results: Results, run: Callable[[Compiled], Results]) -> Results:
    """Takes the `results` of checking `compiled`, and gives those of the last call of `run`, or the same.

    Each round is a whole recording from one compilation, since two compilations need not number things alike.
    """
    asked = compiled[0].asked
    while closer := _closer_stages(compiled, results):
        finer = job.compile(asked + closer)
        finer_results = run(finer)
        if finer_results.verdict != "fail":
            return run(compiled)  # The compiler does not always make the same program, and the failure stands.
        compiled, results = finer, finer_results
    return results


def _closer_stages(compiled: Compiled, results: Results) -> list[str]:
    """The first bad stage, the one that was checked before it, and some between them. Empty if none is between."""
    names = [stage["name"] for stage in compiled[0].stages]
    if results.verdict != "fail" or results.case().first_bad_stage in (None, names[0]):
        return []
    bad = names.index(results.case().first_bad_stage or "")
    good = max(position for position in range(bad) if names[position] in compiled[0].asked)
    if bad == good + 1:
        return []
    return [*names[good : bad : math.ceil((bad - good) / _PARTS)], names[bad]]
