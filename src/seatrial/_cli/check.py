"""seatrial check"""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path

import click

from seatrial._cli import options
from seatrial._cli.notify import Notifier, webhook_options
from seatrial._cli.options import Fleet, Judging, ServerCommand, Source
from seatrial._cli.output import Output, report_options, run_targets
from seatrial._config.targets import Target
from seatrial._core.errors import UsageError
from seatrial._runs.check import CheckOptions, run_check
from seatrial._runs.exit_codes import EXIT_ERROR, WORST_FIRST, Outcome, exit_code
from seatrial._transport.server import ResolvedServer, as_server, secrets_of


@click.command(cls=ServerCommand)
@options.baseline_option
@click.option("--against", metavar="REF_OR_FILE", help="Compare with the baseline at a git ref, or with any snapshot.")
@click.option("--against-server", metavar="'COMMAND'", help="Run the old server beside the new one, and compare them.")
@click.option("--fail-on-drift", is_flag=True, default=None, help="A missing baseline is an error, as it is under CI.")
@click.option("--strict", is_flag=True, default=None, help="Count every health finding, not only breaking ones.")
@click.option("--probe/--no-probe", default=None, help="Call read-only tools, and compare their answers and latency.")
@options.call_option
@options.rate_option
@click.option("--fail-on-low-confidence", is_flag=True, default=None, help="Exit 5 if latency could not be judged.")
@options.judging_options
@options.server_options
@options.fleet_options
@report_options
@webhook_options
def check(
    source: Source,
    judging: Judging,
    fleet: Fleet,
    output: Output,
    notifier: Notifier,
    baseline: Path | None,
    against: str | None,
    against_server: str | None,
    call: tuple[str, ...],
    rate: float | None,
    **flags: object,
) -> int:
    """Start the server, and compare what it offers with the baseline.

    \b
      seatrial check
      seatrial check --fail-on-drift --fail-on warning     # in CI
      seatrial check --against origin/main -- node server.js

    Exits 0 if nothing reaches --fail-on; else 1, 2 or 3 as the worst finding is info, a warning or breaking; 4 on an
    error; and 5 if only latency could not be judged.
    """
    with output.reporting_errors():
        targets = source.targets(baseline)
        if against_server is not None and (against or len(targets) > 1):
            raise UsageError(
                "--against-server compares one server with one other",
                hint="Leave out --against, or pick a server with --server.",
            )
        if flags["probe"] is False and (against_server is not None or call):
            raise UsageError("--no-probe rules out --against-server and --call", hint="Leave one of them out.")
        if baseline is not None:  # the user named a file to compare with
            flags["fail_on_drift"] = True
        settings = judging.settings(targets[0].config, **flags)

        def run(target: Target) -> Outcome:
            old = None if against_server is None else _old_server(target.server, against_server)
            report = run_check(target, CheckOptions(settings, against, old, call, rate), output.prepare)
            return Outcome(report, exit_code(report, settings))

        outcome = run_targets(targets, fleet, run, code_for=lambda _: EXIT_ERROR, worst_first=WORST_FIRST)
    output.emit(outcome.report, targets, fail_on=settings.fail_on)
    notifier.send(outcome.report, targets[0].config, targets, baseline=against)
    return outcome.code


def _old_server(new: ResolvedServer, line: str) -> ResolvedServer:
    """It runs as the new one does, with the same variables and directory, and each masks the other's secrets."""
    given = ResolvedServer.of(as_server(line))
    new.known_secrets.extend(secrets_of(given).values)
    if given.url:
        return replace(
            given, timeout=new.timeout, protocol=new.protocol, headers=new.headers, known_secrets=new.known_secrets
        )
    return replace(new, command=given.command, args=given.args, url="", transport=None, auth=None)
