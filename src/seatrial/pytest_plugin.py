"""Fixtures for testing an MCP server. Nothing else of seatrial loads until a test asks for one."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, cast

import pytest

if TYPE_CHECKING:
    from collections.abc import Callable

    from seatrial._api import Client
    from seatrial._config.file import Config
    from seatrial._config.settings import FailOn
    from seatrial._config.targets import Target
    from seatrial._core.report import Report
    from seatrial._runs.exit_codes import Outcome
    from seatrial._transport.server import ServerLike

__all__ = ["Trials"]

_OPTIONS = {
    "config": "seatrial's settings file (default: seatrial.yaml in the root directory)",
    "server": "which of the servers that the settings list to test",
}


def pytest_addoption(parser: pytest.Parser) -> None:
    for name, text in _OPTIONS.items():
        parser.getgroup("seatrial").addoption(f"--seatrial-{name}", help=text)
        parser.addini(f"seatrial_{name}", text)


class Trials:
    """What the `seatrial` fixture gives. Each method judges as its command does, under the same settings."""

    def __init__(self, new_target: Callable[[], Target]) -> None:
        self._new_target = new_target

    def assert_healthy(self, *, strict: bool | None = None, clients: Iterable[str] = ()) -> Report:
        """Fail if `seatrial vet` would."""
        __tracebackhide__ = True
        from seatrial._config.flags import VetFlags, as_names
        from seatrial._runs.vet import run_vet

        with _FailingOnErrors():
            outcome = run_vet([self._new_target()], VetFlags(strict=strict, clients=as_names(clients)))
        return _passing(outcome)

    def assert_survives_fuzzing(
        self,
        *,
        sandbox: bool = False,
        disposable: bool = False,
        seed: int = 0,
        max_calls: int | None = None,
        strict: bool = True,
    ) -> Report:
        """Fail if `seatrial fuzz --strict` would. Most faults in what a tool does are warnings."""
        __tracebackhide__ = True
        from seatrial._config.flags import CallFlags, FuzzFlags
        from seatrial._runs.fuzz import fuzz_in_process

        with _FailingOnErrors():
            flags = FuzzFlags(disposable, strict, seed, CallFlags(max_calls=max_calls))
            outcome = fuzz_in_process(self._new_target(), flags, sandbox=sandbox)
        return _passing(outcome)

    def assert_matches_baseline(self, *, fail_on: str | None = None, probe: bool | None = None) -> Report:
        """Fail if `seatrial check --fail-on-drift` would."""
        __tracebackhide__ = True
        from seatrial._config.flags import CheckFlags
        from seatrial._core.findings import severity_named
        from seatrial._runs.check import run_check

        with _FailingOnErrors():
            if fail_on not in (None, "never"):
                severity_named(fail_on or "")
            flags = CheckFlags(fail_on=cast("FailOn | None", fail_on), probe=probe, fail_on_drift=True)
            outcome = run_check([self._new_target()], flags, write_docs=False)
        return _passing(outcome)


def _passing(outcome: Outcome) -> Report:
    __tracebackhide__ = True
    if outcome.code:
        from seatrial._report.formats import Context, render

        context = Context(fail_on=outcome.fail_on, exit_code=outcome.code, verbose=True)
        pytest.fail(render("terminal", outcome.report, context), pytrace=False)
    return outcome.report


class _FailingOnErrors:
    """Turns a SeatrialError into a test failure with no traceback, since its message says it all."""

    def __enter__(self) -> None:
        return None

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        from seatrial._core.errors import SeatrialError
        from seatrial._core.text import visible

        if isinstance(error, SeatrialError):
            raise pytest.fail.Exception(visible(str(error), keep="\n"), pytrace=False) from None


def _settings(config: pytest.Config) -> Config:
    from seatrial._config.file import Config, find_config, load_config

    if given := config.getoption("seatrial_config"):
        return load_config(config.invocation_params.dir / given)
    named = config.getini("seatrial_config")
    path = config.rootpath / named if named else find_config(config.rootpath) or find_config()
    return load_config(path.absolute()) if path else Config(folder=config.rootpath)


@pytest.fixture(scope="session")
def seatrial_server() -> ServerLike | None:
    """Override this to name the server in code. None stands for the one in seatrial.yaml."""
    return None


@pytest.fixture
def seatrial(pytestconfig: pytest.Config, seatrial_server: ServerLike | None) -> Trials:
    """One-line tests: `seatrial.assert_healthy()` and `seatrial.assert_matches_baseline()`."""

    def new_target() -> Target:
        from seatrial._config.targets import ServerFlags, Target, one_target
        from seatrial._core.errors import UsageError
        from seatrial._transport.server import ResolvedServer, as_server

        settings = _settings(pytestconfig)
        if seatrial_server is not None:
            return Target(settings, lambda: ResolvedServer.of(as_server(seatrial_server)))
        if settings.path is None:
            hint = "Name the settings with --seatrial-config, or override the fixture seatrial_server."
            raise UsageError(f"there is no seatrial.yaml in {pytestconfig.rootpath}", hint=hint)
        name = pytestconfig.getoption("seatrial_server") or pytestconfig.getini("seatrial_server") or None
        return one_target(settings, ServerFlags(name=name))

    return Trials(new_target)


@pytest.fixture
def seatrial_client(seatrial: Trials) -> Iterator[Client]:
    """A client connected to a fresh server, which ends with the test."""
    from seatrial._api import connect

    with _FailingOnErrors():
        client = connect(seatrial._new_target().server)
    with client:
        yield client
