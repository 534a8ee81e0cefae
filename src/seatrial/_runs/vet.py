"""The vet run: the health trials and the probe, under the project's settings."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from seatrial._calls.model import Result
from seatrial._calls.runner import Pace
from seatrial._config.file import Config
from seatrial._config.flags import CallFlags, Parallelism, VetFlags
from seatrial._config.settings import VetSettings
from seatrial._config.targets import Target
from seatrial._core.errors import SeatrialError, UnreachableError
from seatrial._core.report import RunReport
from seatrial._health import vet as health
from seatrial._health.options import VetOptions
from seatrial._runs.exit_codes import Outcome
from seatrial._runs.grading import graded
from seatrial._runs.many_servers import Progress, run_targets
from seatrial._runs.masking import masked
from seatrial._snapshot.storage import load_snapshot
from seatrial._transport.refusals import RefusedError

EXIT_USAGE, EXIT_FAILED, EXIT_UNREACHABLE = 1, 2, 3
WORST_FIRST = (EXIT_USAGE, EXIT_UNREACHABLE, EXIT_FAILED)


def run_vet(
    targets: Sequence[Target],
    flags: VetFlags,
    *,
    saved: str | None = None,
    parallelism: Parallelism | None = None,
    progress: Progress | None = None,
) -> Outcome:
    """Vet each server, or lint the snapshot `saved`. For a lone server, raises UnreachableError if it cannot be had."""
    # Worked out before any server starts, so that a wrong flag is one error, and not one for each server.
    settings = {target: flags.settings(target.config) for target in targets}
    options = {target: _options(target.config, settings[target], flags.calls) for target in targets}

    def outcome(target: Target, report: RunReport) -> Outcome:
        return vet_outcome(report, settings[target].strict)

    def run(target: Target) -> Outcome:
        return outcome(target, _vet(target, options[target], progress if len(targets) == 1 else None))

    if saved:
        first = targets[0]
        return outcome(first, graded(health.vet_snapshot(load_snapshot(saved), options[first]), first.config))
    return run_targets(
        targets,
        run,
        parallelism,
        progress,
        code_for=code_for_error,
        worst_first=WORST_FIRST,
        rejudge=lambda target, report, _: outcome(target, report),
    )


def vet_outcome(report: RunReport, strict: bool) -> Outcome:
    report = replace(report, strict=strict)
    return Outcome(report, EXIT_FAILED if report.verdict == "fail" else 0, "warning" if strict else "breaking")


def code_for_error(error: SeatrialError) -> int:
    return EXIT_UNREACHABLE if isinstance(error, UnreachableError) else EXIT_USAGE


@masked
def _vet(target: Target, options: VetOptions, progress: Progress | None) -> RunReport:
    # The trials leave half of a limited number of calls to the probe.
    most, results = options.calls.max_calls, list[Result]()
    pace = Pace(options.calls.rate, most // 2 if most and options.probe else most)
    try:
        report = health.run_vet(
            target.server, options._replace(pace=pace), transcript=target.transcript, progress=progress, results=results
        )
        if options.probe:
            from seatrial._runs.probing import probe_for_vet

            pace.most_calls = most
            report = probe_for_vet(target, report, options.calls, pace, results, progress)
    except RefusedError as error:
        from seatrial._health.http.refusal import refusal_findings

        advice = [f"{found.rule}: {found.message}. {found.fix}" for found in refusal_findings(target.server, error)]
        raise UnreachableError(error.message, hint="\n".join((error.hint, *advice))) from None
    return graded(report, target.config, target.name)


def _options(config: Config, settings: VetSettings, flags: CallFlags) -> VetOptions:
    calls = flags.settings(config)
    if not settings.probe:
        calls = calls._replace(call=())  # `probe.call` is leave for a probe, and not for the trials alone
    options = VetOptions(settings.no_calls, settings.probe, clients=settings.clients, calls=calls)
    return options if settings.idle is None else options._replace(idle=settings.idle)
