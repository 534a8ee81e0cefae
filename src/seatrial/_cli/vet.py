"""seatrial vet"""

from __future__ import annotations

import contextlib

import click

from seatrial._cli import console
from seatrial._cli.options import Fleet, ServerCommand, Source, call_option, fleet_options, server_options
from seatrial._cli.output import Output, report_options, run_targets
from seatrial._config.settings import VetSettings, overridden
from seatrial._config.targets import Target
from seatrial._core.errors import SeatrialError, UnreachableError, UsageError
from seatrial._core.report import RunReport
from seatrial._runs.exit_codes import Outcome
from seatrial._runs.vet import EXIT_FAILED, EXIT_UNREACHABLE, EXIT_USAGE, vet_saved, vet_target
from seatrial._transport.refusals import RefusedError


@click.command(cls=ServerCommand)
@click.option("--strict", is_flag=True, default=None, help="Fail on warnings too.")
@click.option("--no-calls", is_flag=True, default=None, help="Call no tool, not even with invalid arguments.")
@click.option("--probe", is_flag=True, default=None, help="Also make valid calls to read-only tools.")
@call_option
@click.option("--client", "clients", multiple=True, metavar="NAME", help="Fail if this client loses tools. Repeatable.")
@click.option("--idle", type=click.FloatRange(0, 3600), metavar="SECONDS", help="How long the quiet spell lasts.")
@click.option("--snapshot", metavar="FILE", help="Lint a saved snapshot, and start nothing.")
@server_options
@fleet_options
@report_options
def vet(
    source: Source, fleet: Fleet, output: Output, call: tuple[str, ...], snapshot: str | None, **flags: object
) -> int:
    """Act as real clients do, and report the faults that would break them.

    \b
      seatrial vet -- node server.js
      seatrial vet --url http://localhost:8000/mcp -H "Authorization: Bearer $TOKEN"
      seatrial vet --strict --client cursor --json vet.json -- python server.py

    Exits 0 if it passed, 1 on a usage error, 2 if a check failed, and 3 if the server could not be started or reached.
    """
    with output.reporting_errors():
        targets = source.targets()
        settings = overridden(targets[0].config.section("vet", VetSettings), **flags)
        if flags["no_calls"] and (flags["probe"] or call):
            raise UsageError("--no-calls rules out --probe and --call", hint="Leave one of them out.")
        settings = settings._replace(probe=bool(flags["probe"] or call) or (settings.probe and not settings.no_calls))
        settings = settings._replace(no_calls=settings.no_calls and not settings.probe)
        if saved := snapshot or source.snapshot_word():
            from seatrial._snapshot.storage import load_snapshot

            outcome = _outcome(vet_saved(load_snapshot(saved), targets[0].config, settings))
        else:
            outcome = run_targets(
                targets,
                fleet,
                lambda target: _vet(target, settings, call, is_alone=len(targets) == 1),
                code_for=_code_for,
                worst_first=(EXIT_USAGE, EXIT_UNREACHABLE, EXIT_FAILED),
            )
    output.emit(outcome.report, targets, fail_on="warning" if settings.strict else "breaking")
    return outcome.code


def _vet(target: Target, settings: VetSettings, call: tuple[str, ...], *, is_alone: bool) -> Outcome:
    try:
        with console.progress() if is_alone else contextlib.nullcontext() as show:
            return _outcome(vet_target(target, settings, call, show))
    except RefusedError as error:
        from seatrial._health.http.refusal import refusal_findings

        advice = [f"{found.rule}: {found.message}. {found.fix}" for found in refusal_findings(target.server, error)]
        raise UnreachableError(error.message, hint="\n".join((error.hint, *advice))) from None


def _outcome(report: RunReport) -> Outcome:
    return Outcome(report, EXIT_FAILED if report.verdict == "fail" else 0)


def _code_for(error: SeatrialError) -> int:
    return EXIT_UNREACHABLE if isinstance(error, UnreachableError) else EXIT_USAGE
