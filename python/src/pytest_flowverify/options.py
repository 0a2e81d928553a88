"""The entry point that pytest loads."""

from pathlib import Path

import pytest


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("flowverify", "checking PyPTO kernels without an NPU")
    group.addoption(
        "--flowverify",
        action="store_true",
        help="run each launch of a PyPTO kernel on CPUs, and check it for races, hangs and bad compiler passes",
    )
    group.addoption("--flowverify-chip", metavar="910|950", help="the chip to compile for; 910 by default")
    group.addoption(
        "--flowverify-stages",
        metavar="quick|all|first|NAME,NAME",
        help="the stages to check; by default the first and the last, and others only to find what broke one",
    )
    group.addoption(
        "--flowverify-dir",
        metavar="DIR",
        default="flowverify-failures",
        help="where to keep the results and the page of each failure; flowverify-failures by default",
    )
    group.addoption(
        "--flowverify-args",
        metavar="ARGUMENTS",
        default="",
        help='more arguments for flowverify-dist, as in --flowverify-args="--zeroed-windows"',
    )


@pytest.hookimpl(tryfirst=True)
def pytest_load_initial_conftests(early_config: pytest.Config) -> None:
    """A project's `conftest.py` may import `torch_npu`, so the stand-ins must be there before it."""
    _start(early_config, early_config.known_args_namespace)


@pytest.hookimpl(tryfirst=True)
def pytest_configure(config: pytest.Config) -> None:
    """A worker of pytest-xdist learns its options only now, and so does a plugin that a `conftest.py` names."""
    _start(config, config.option)


def pytest_ignore_collect(collection_path: Path) -> bool | None:
    """A recording holds copies of the files that define its kernel, which may be tests."""
    manifests = (collection_path.parent / name for name in ("recording.json", "triton.json"))
    return (collection_path.name == "sources" and any(path.is_file() for path in manifests)) or None


def _start(config: pytest.Config, options: object) -> None:
    if getattr(options, "flowverify", False) and not config.pluginmanager.has_plugin("flowverify-session"):
        from flowverify._dropin.session import Session

        config.pluginmanager.register(Session(config, options), "flowverify-session")
