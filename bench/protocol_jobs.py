"""What agents, atomics and polls cost."""

from collections.abc import Iterator
from pathlib import Path

from jobs import DEEPSEEK, ONE_LAUNCH, PROGRAMS, ROOT, Job, Row, costs, parameters, tenfold


def agents(build: Path) -> Iterator[Row]:
    command = [build / "flowverify-dist", PROGRAMS / "agents.fv"]
    for number, pattern in enumerate(("each signals", "one signals after a sync", "a proxy counts them")):
        as_loops, as_agents = costs(*(Job(8, [*command, *parameters(PATTERN=number, AGENTS=on)]) for on in (0, 1)))
        yield Row(f"128 agents on 8 ranks, {pattern}", as_agents.seconds, as_loops.seconds, "s", 2)
        jobs = [Job(8, [*command, *parameters(PATTERN=number, BLOCKS=count, STEPS=20)]) for count in (128, 1280)]
        yield from tenfold(f"the agents, {pattern}", *jobs)


def protocols(build: Path) -> Iterator[Row]:
    program = build / "flowverify-dist"
    as_deepseek = parameters(TOKENS=128, HIDDEN=7168, LOCAL_EXPERTS=32, TOP_K=8, SCALED_TOGETHER=128, BLOCKS=128)
    plain, real = costs(
        Job(8, [program, DEEPSEEK, *ONE_LAUNCH]),
        Job(8, [program, ROOT / "configs/protocols/deepep_low_latency.fv", *ONE_LAUNCH, *as_deepseek]),
    )
    yield Row("DeepEP's low-latency pair beside DeepSeek-V3 MoE", real.seconds, plain.seconds, "s", 3)

    jobs = [Job(2, [program, PROGRAMS / "poll.fv", *parameters(N=count)]) for count in (4_000_000, 40_000_000)]
    yield from tenfold("the polled elements", *jobs)
