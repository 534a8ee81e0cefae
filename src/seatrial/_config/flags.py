"""What a command line or a library call lays over the settings. None leaves a setting as the file has it."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from seatrial._config.file import Config
from seatrial._config.settings import Allowance, CheckSettings, FailOn, Policy, VetSettings, overridden
from seatrial._core.errors import UsageError
from seatrial._core.findings import Severity
from seatrial._transport.server import Server

if TYPE_CHECKING:
    from seatrial._calls.settings import ProbeSettings


class CheckFlags(NamedTuple):
    fail_on: FailOn | None = None
    min_severity: str | None = None
    policy: Policy | None = None
    fail_on_drift: bool | None = None
    fail_on_low_confidence: bool | None = None
    strict: bool | None = None
    probe: bool | None = None
    goldens: bool | None = None
    allow: tuple[Allowance, ...] = ()
    traffic: tuple[str, ...] = ()

    def settings(self, config: Config) -> CheckSettings:
        """The `check` section under these flags."""
        settings = overridden(config.section("check", CheckSettings), **self._asdict())
        traffic = self.traffic or tuple(str(config.resolve(path)) for path in settings.traffic)
        return settings._replace(min_severity=Severity(settings.min_severity), traffic=traffic)


class CallFlags(NamedTuple):
    """How tools are called, over the `probe` section."""

    call: tuple[str, ...] = ()  # tools that may be called although they are not marked read-only
    rate: float | None = None  # calls a second
    max_calls: int | None = None
    min_coverage: float | None = None

    @property
    def asks_for_probe(self) -> bool:
        return bool(self.call) or self.min_coverage is not None

    def settings(self, config: Config) -> ProbeSettings:
        """The `probe` section under these flags."""
        from seatrial._calls.settings import ProbeSettings

        section = config.section("probe", ProbeSettings)
        settings = overridden(section, **self._replace(call=(*self.call, *section.call))._asdict())
        settings.validate()
        return settings


class CheckOptions(NamedTuple):
    """All that one server's check is asked to do."""

    settings: CheckSettings = CheckSettings()
    against: str | None = None  # a git ref or a snapshot, in place of the baseline
    old_server: Server | None = None  # a live server, in place of the baseline
    calls: CallFlags = CallFlags()
    write_docs: bool = True
    progress: Callable[[str], None] | None = None  # shows a long step

    @property
    def traffic(self) -> list[Path]:
        return [Path(path) for path in self.settings.traffic]


class VetFlags(NamedTuple):
    strict: bool | None = None
    no_calls: bool | None = None
    probe: bool | None = None
    calls: CallFlags = CallFlags()
    clients: tuple[str, ...] = ()
    idle: float | None = None

    def settings(self, config: Config) -> VetSettings:
        """The `vet` section under these flags. A flag for or against calls beats a setting that says the opposite."""
        asks_for_calls = bool(self.probe or self.calls.asks_for_probe)
        if self.no_calls and asks_for_calls:
            raise UsageError("--no-calls rules out --probe, --call and --min-coverage", hint="Leave one of them out.")
        section = config.section("vet", VetSettings)
        settings = overridden(section, strict=self.strict, no_calls=self.no_calls, clients=self.clients, idle=self.idle)
        probe = asks_for_calls or (settings.probe and not settings.no_calls)
        return settings._replace(probe=probe, no_calls=settings.no_calls and not probe)


class FuzzFlags(NamedTuple):
    disposable: bool = False  # the user's word that the server's state is throwaway
    strict: bool | None = None
    seed: int = 0
    calls: CallFlags = CallFlags()
    traffic: tuple[str, ...] = ()
    keeps_transcript: bool = False  # of the whole run, and not only of its first calls


class Parallelism(NamedTuple):
    """How a run over several servers is divided."""

    jobs: int | None = None
    shard: str | None = None


def as_names(names: Iterable[str]) -> tuple[str, ...]:
    """Names as a tuple. One string is a name, not its letters, of which `*` alone would name every tool."""
    return (names,) if isinstance(names, str) else tuple(names)
