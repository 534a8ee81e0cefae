"""The vet run within a project: its settings going in, and its judgement coming out."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace

from seatrial._config.file import Config
from seatrial._config.grading import graded
from seatrial._config.settings import VetSettings
from seatrial._config.targets import Target
from seatrial._core.report import RunReport
from seatrial._health.vet import VetOptions, run_vet, vet_snapshot
from seatrial._runs.masking import masked
from seatrial._snapshot.model import FullSnapshot

EXIT_USAGE, EXIT_FAILED, EXIT_UNREACHABLE = 1, 2, 3


@masked
def vet_target(
    target: Target, settings: VetSettings, call: tuple[str, ...] = (), progress: Callable[[str], None] | None = None
) -> RunReport:
    """Raises UnreachableError when the server cannot be spawned or reached."""
    options = _options(target.config, settings, call)
    report = run_vet(target.server, options, transcript=target.transcript, progress=progress)
    if settings.probe and not settings.no_calls:
        from seatrial._runs.probing import probe_for_vet

        report = probe_for_vet(target, report, call=call)
    return replace(graded(report, target.config, target.name), strict=settings.strict)


def vet_saved(snapshot: FullSnapshot, config: Config, settings: VetSettings) -> RunReport:
    report = vet_snapshot(snapshot, _options(config, settings, ()))
    return replace(graded(report, config), strict=settings.strict)


def _options(config: Config, settings: VetSettings, call: tuple[str, ...]) -> VetOptions:
    options = VetOptions(no_calls=settings.no_calls, probe=settings.probe, call=call, clients=settings.clients)
    if config.has("probe"):
        from seatrial._config.behaviour import ProbeSettings

        probe = config.section("probe", ProbeSettings)
        named = (*call, *probe.call) if settings.probe else call
        options = options._replace(call=named, skip=probe.skip, values=probe.values)
    return options if settings.idle is None else options._replace(idle=settings.idle)
