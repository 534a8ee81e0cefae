"""What a command line or a library call lays over the settings. None leaves a setting as the file has it."""

from collections.abc import Callable, Iterable
from pathlib import Path
from typing import NamedTuple

from seatrial._config.file import Config
from seatrial._config.settings import Allowance, CheckSettings, FailOn, Policy, VetSettings, overridden
from seatrial._core.errors import UsageError
from seatrial._core.findings import Severity
from seatrial._transport.server import Server


class CheckFlags(NamedTuple):
    fail_on: FailOn | None = None
    min_severity: str | None = None
    policy: Policy | None = None
    fail_on_drift: bool | None = None
    fail_on_low_confidence: bool | None = None
    strict: bool | None = None
    probe: bool | None = None
    allow: tuple[Allowance, ...] = ()
    traffic: tuple[str, ...] = ()

    def settings(self, config: Config) -> CheckSettings:
        """The `check` section under these flags."""
        settings = overridden(config.section("check", CheckSettings), **self._asdict())
        traffic = self.traffic or tuple(str(config.resolve(path)) for path in settings.traffic)
        return settings._replace(min_severity=Severity(settings.min_severity), traffic=traffic)


class CheckOptions(NamedTuple):
    """All that one server's check is asked to do."""

    settings: CheckSettings = CheckSettings()
    against: str | None = None  # a git ref or a snapshot, in place of the baseline
    old_server: Server | None = None  # a live server, in place of the baseline
    call: tuple[str, ...] = ()  # tools that may be called although they are not marked read-only
    rate: float | None = None  # calls a second
    write_docs: bool = True
    progress: Callable[[str], None] | None = None  # shows a long step

    @property
    def traffic(self) -> list[Path]:
        return [Path(path) for path in self.settings.traffic]


class VetFlags(NamedTuple):
    strict: bool | None = None
    no_calls: bool | None = None
    probe: bool | None = None
    call: tuple[str, ...] = ()
    clients: tuple[str, ...] = ()
    idle: float | None = None

    def settings(self, config: Config) -> VetSettings:
        """The `vet` section under these flags. A flag for or against calls beats a setting that says the opposite."""
        asks_for_calls = bool(self.probe or self.call)
        if self.no_calls and asks_for_calls:
            raise UsageError("--no-calls rules out --probe and --call", hint="Leave one of them out.")
        section = config.section("vet", VetSettings)
        settings = overridden(section, strict=self.strict, no_calls=self.no_calls, clients=self.clients, idle=self.idle)
        probe = asks_for_calls or (settings.probe and not settings.no_calls)
        return settings._replace(probe=probe, no_calls=settings.no_calls and not probe)


class Parallelism(NamedTuple):
    """How a run over several servers is divided."""

    jobs: int | None = None
    shard: str | None = None


def as_names(names: Iterable[str]) -> tuple[str, ...]:
    """Names as a tuple. One string is a name, not its letters, of which `*` alone would name every tool."""
    return (names,) if isinstance(names, str) else tuple(names)
