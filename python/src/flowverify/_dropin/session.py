"""The pytest plugin proper, which `pytest_flowverify.options` starts if it is asked to."""

import os
import re
import secrets
import shlex
import subprocess
import sys
import tempfile
import time
import warnings
from collections import Counter
from collections.abc import Generator, Mapping
from contextlib import ExitStack
from dataclasses import asdict
from pathlib import Path
from typing import Any

import pytest

from pytest_flowverify import imports

from .. import _program, _progress
from .._error import Error
from .._pypto.chip import architecture_of
from . import outcomes, settings
from .meeting import Host
from .outcomes import LaunchError, Outcome
from .settings import Settings

_RUN = "FLOWVERIFY_PYTEST_RUN"
"""Names the folder of this run's failures, which the workers of pytest-xdist share."""


class FlowverifyWarning(UserWarning):
    pass


class Session:
    def __init__(self, config: pytest.Config, options: Any) -> None:
        if int(os.environ.get("WORLD_SIZE", "1")) > 1 and "RANK" in os.environ:
            raise pytest.UsageError("--flowverify needs one pytest whose tests start the ranks, not a pytest for each")
        cleanup = ExitStack()
        config.add_cleanup(cleanup.close)
        patch = cleanup.enter_context(pytest.MonkeyPatch.context())
        run = os.environ.get(_RUN) or f"{time.strftime('%Y-%m-%d_%H-%M-%S')}_{os.getpid()}"
        try:
            self._settings = Settings(
                program=str(_program.find()),
                architecture=architecture_of(options.flowverify_chip) if options.flowverify_chip else None,
                stages=options.flowverify_stages,
                arguments=_checked(shlex.split(options.flowverify_args)),
                failures=str(config.invocation_params.dir / options.flowverify_dir / run),
                scratch=cleanup.enter_context(tempfile.TemporaryDirectory(prefix="flowverify-pytest-")),
                address=f"\0flowverify-{secrets.token_hex(8)}",
                secret=secrets.token_hex(),
            )
        except (Error, ValueError) as error:
            raise pytest.UsageError(f"--flowverify: {error}") from None
        self._settings.begin_test("")
        self._outcomes: list[Outcome] = []
        self._idle_tests: set[str] = set()
        self._cleanup = cleanup

        patch.setenv(_RUN, run)
        for name, value in self._additions_to(os.environ).items():
            patch.setenv(name, value)
        start: Any = subprocess.Popen.__init__

        def start_with_stand_ins(process: Any, *arguments: Any, **named: Any) -> None:
            given = os.environ if named.get("env") is None else named["env"]
            completed = {**given, **self._additions_to(given)}
            start(process, *arguments, **(named if completed == dict(given) else named | {"env": completed}))

        patch.setattr(subprocess.Popen, "__init__", start_with_stand_ins)
        settings.current()
        cleanup.callback(Host(self._settings).close)
        imports.install()

    def _additions_to(self, environment: Mapping[str, str]) -> dict[str, str]:
        """With these a Python process has the stand-ins, even if a test gives it an environment of its own."""
        startup = str(Path(imports.__file__).with_name("startup"))
        others = (
            path for path in str(environment.get("PYTHONPATH", "")).split(os.pathsep) if path not in ("", startup)
        )
        return {
            settings.VARIABLE: self._settings.as_variable(),
            "PYTHONPATH": os.pathsep.join([startup, *others]),
            "TORCH_DEVICE_BACKEND_AUTOLOAD": "0",  # Or PyTorch would load a real torch_npu.
        }

    def pytest_configure(self) -> None:
        """Nothing is captured at this point, so a copy of standard error reaches the user."""
        _progress.stream = self._cleanup.enter_context(os.fdopen(os.dup(2), "w"))
        self._cleanup.callback(setattr, _progress, "stream", None)

    def pytest_report_header(self) -> str:
        return f"flowverify: PyPTO kernels run on CPUs, in {self._settings.program}"

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_setup(self, item: pytest.Item) -> None:
        self._settings.begin_test(item.nodeid)

    @pytest.hookimpl(hookwrapper=True)
    def pytest_make_collect_report(self, collector: pytest.Collector) -> Generator[None, Any, None]:
        """A module may launch a kernel as it is imported."""
        report = (yield).get_result()
        self._attach(report, outcomes.collect(self._settings), keeps_own_text=True, may_fail=False)

    def pytest_collectreport(self, report: pytest.CollectReport) -> None:
        self._outcomes += [Outcome(**each) for each in getattr(report, "flowverify", ())]

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_runtest_makereport(self, item: pytest.Item, call: pytest.CallInfo[None]) -> Generator[None, Any, None]:
        report = (yield).get_result()
        own = outcomes.collect(self._settings, with_unfinished=report.when == "teardown")
        keeps_own_text = not (call.excinfo and call.excinfo.errisinstance(LaunchError))
        self._attach(report, own, keeps_own_text=keeps_own_text, may_fail=bool(item.get_closest_marker("xfail")))
        if report.when == "teardown" and (launches := sys.modules.get(f"{__package__}.launches")):
            launches.end_test()

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        """Reports come here from workers and forked children too, which is why they carry the outcomes."""
        own = [Outcome(**each) for each in getattr(report, "flowverify", ())]
        self._outcomes += own
        if report.when == "call" and report.passed and not own:
            self._idle_tests.add(report.nodeid)
        elif own and report.when == "teardown":
            self._idle_tests.discard(report.nodeid)

    def pytest_terminal_summary(self, terminalreporter: pytest.TerminalReporter) -> None:
        terminalreporter.section("flowverify")
        for line in _summary(self._outcomes, len(self._idle_tests)):
            terminalreporter.line(line)
        for test in sorted(self._idle_tests) if terminalreporter.verbosity > 0 else ():
            terminalreporter.line(f"launched no kernel: {test}")

    def _attach(self, report: Any, own: list[Outcome], *, keeps_own_text: bool, may_fail: bool) -> None:
        """A launch that did not pass fails its test, even one that caught the exception or whose child did."""
        report.flowverify = [asdict(outcome) | {"report": ""} for outcome in own]
        texts = [_text_of(outcome, report.nodeid) for outcome in own if outcome.verdict != "pass"]
        texts += _warn(own)
        if not texts or (may_fail and hasattr(report, "wasxfail") and report.skipped):
            return
        if report.failed and keeps_own_text:
            report.sections.insert(0, ("the test's own failure", report.longreprtext))
        report.outcome = "failed"
        report.longrepr = "\n\n".join(dict.fromkeys(texts))
        vars(report).pop("wasxfail", None)


def _warn(own: list[Outcome]) -> list[str]:
    """Gives the warnings that the user's filters make errors."""
    errors = []
    for text in dict.fromkeys(f"{each.place}: {each.kernel}: {text}" for each in own for text in each.warnings):
        try:
            warnings.warn(text, FlowverifyWarning, stacklevel=1)
        except FlowverifyWarning:
            errors.append(text)
    return errors


def _checked(arguments: list[str]) -> list[str]:
    if re.search(r"--capture[ =](none|failures)", " ".join(arguments)):
        raise Error("the outputs go back to the test, so --capture must be outputs or all")
    return arguments


def _text_of(outcome: Outcome, test: str) -> str:
    headline = outcome.headline + ("" if outcome.test in ("", test) else f"; {outcome.test} launched it")
    return "\n\n".join(filter(None, [headline, outcome.report, outcome.page and f"page: {outcome.page}"]))


def _summary(launches: list[Outcome], idle_tests: int) -> list[str]:
    counts = Counter(outcome.verdict for outcome in launches)
    lines = [f"launches: {counts['pass']} passed, {counts['fail']} failed, {counts['unchecked']} unchecked"]
    if skipped := sum(outcome.stages_skipped for outcome in launches):
        checked = sum(outcome.stages_checked for outcome in launches)
        lines.append(f"stages: {checked} checked, and {skipped} not; --flowverify-stages=all checks every pass")
    if idle_tests:
        lines.append(f"tests that passed and launched no kernel: {idle_tests}; -v names them")
    return lines + [f"{outcome.headline}: {outcome.page}" for outcome in launches if outcome.page]
