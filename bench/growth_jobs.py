"""Ten times the work, beside the usual size. The memory is that of the largest rank."""

import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path

from jobs import DEEPSEEK, FAILED, NO_SEARCH, ONE_LAUNCH, PASSED, PROGRAMS, ROOT, Job, Row, parameters, tenfold


def many_operations(count: int) -> str:
    steps = "\n".join(f"  t = t * 0.5 + x[{i % 8}]" for i in range(count))
    body = f"  t = zeros(f32[64])\n{steps}\n  y[:] = t\n"
    return f"kernel k(in x: f32[8, 64], out y: f32[64]) {{\n{body}}}\nreference {{\n{body}}}\n"


def many_findings(count: int) -> str:
    puts = "\n".join(f"  put(x, w[{i}] @ 0)" for i in range(count))
    return f"kernel k(in x: f32[64]) {{\n  window w: f32[{count}, 64]\n{puts}\n}}\n"


def racy_steps(count: int) -> str:
    """Each line's put races with each line's read."""
    steps = "  put(x, w @ (rank + 1) % ranks); y[:] = w\n" * count
    return f"kernel k(in x: f32[8], out y: f32[8]) {{\n  window w: f32[8] = 0\n{steps}}}\n"


def sound_steps(count: int) -> str:
    steps = "".join(
        f"  put(x, w @ right); signal(sent @ right, add 1); wait(sent >= {step})\n"
        f"  y[:] = w; signal(taken @ left, add 1); wait(taken >= {step})\n"
        for step in range(1, count + 1)
    )
    return (
        "launches 1\nkernel k(in x: f32[8], out y: f32[8]) {\n  window w: f32[8]\n  counter sent\n  counter taken\n"
        f"  left = (rank - 1) % ranks; right = (rank + 1) % ranks\n{steps}}}\n"
        "reference { y[:] = all_gather(x)[(rank - 1) % ranks] }\n"
    )


def unrolled(build: Path) -> Iterator[Row]:
    programs: list[tuple[str, Callable[[int], str], int, int]] = [
        ("the operations", many_operations, 5_000, PASSED),
        ("the findings", many_findings, 500, FAILED),
        ("the unrolled steps, racy", racy_steps, 300, FAILED),
        ("the unrolled steps, sound", sound_steps, 1_000, PASSED),
    ]
    with tempfile.TemporaryDirectory() as folder:
        paths = [Path(folder) / "usual.fv", Path(folder) / "larger.fv"]
        for what, text_of, count, status in programs:
            paths[0].write_text(text_of(count))
            paths[1].write_text(text_of(10 * count))
            yield from tenfold(what, *(Job(8, [build / "flowverify-dist", path], status) for path in paths))


def loops(build: Path) -> Iterator[Row]:
    """The two prefixes read a hundred times the data at ten times N, so they are kept short."""
    for name, usual, status in (
        ("strided", 10_000, PASSED),
        ("prefix", 3_000, PASSED),
        ("racy_prefix", 3_000, FAILED),
        ("ping_pong", 10_000, PASSED),
    ):
        command = [build / "flowverify-dist", PROGRAMS / f"{name}.fv"]
        jobs = [Job(2, [*command, *parameters(N=count)], status) for count in (usual, 10 * usual)]
        yield from tenfold(f"N = {usual:,} in {name}.fv", *jobs)


def tokens(build: Path) -> Iterator[Row]:
    command: list[str | Path] = [build / "flowverify-dist", DEEPSEEK, *ONE_LAUNCH]
    yield from tenfold("the tokens", *(Job(8, [*command, *parameters(T=count)]) for count in (128, 1280)))


def launches(build: Path) -> Iterator[Row]:
    command: list[str | Path] = [build / "flowverify-dist", ROOT / "configs/moe.fv", *NO_SEARCH]
    yield from tenfold("the launches", *(Job(8, [*command, "--launches", str(count)]) for count in (50, 500)))
