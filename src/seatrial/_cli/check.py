"""seatrial check"""

from __future__ import annotations

from pathlib import Path
from typing import Any

import click

from seatrial._cli import console, options
from seatrial._cli.options import ServerCommand, ServerSource
from seatrial._cli.output import Notifier, Output, report_options, webhook_options
from seatrial._config.flags import CallFlags, CheckFlags, Parallelism


@click.command(cls=ServerCommand)
@options.baseline_option
@click.option("--against", metavar="REF_OR_FILE", help="Compare with the baseline at a git ref, or with any snapshot.")
@options.allow_option
@options.traffic_option
@click.option("--against-server", metavar="'COMMAND'", help="Run the old server beside the new one, and compare them.")
@click.option("--fail-on-drift", is_flag=True, default=None, help="A missing baseline is an error, as it is under CI.")
@click.option("--strict", is_flag=True, default=None, help="Count every health finding, not only breaking ones.")
@click.option("--probe/--no-probe", default=None, help="Call read-only tools, and compare their answers and latency.")
@click.option("--goldens/--no-goldens", default=None, help="Also repeat the goldens' calls, and compare the answers.")
@options.call_options()
@click.option("--fail-on-low-confidence", is_flag=True, default=None, help="Exit 5 if latency could not be judged.")
@options.judging_options
@options.server_options
@options.parallelism_options
@webhook_options
@report_options
def check(
    source: ServerSource,
    judging: CheckFlags,
    parallelism: Parallelism,
    output: Output,
    notifier: Notifier,
    baseline: Path | None,
    against: str | None,
    against_server: str | None,
    calls: CallFlags,
    **flags: Any,
) -> int:
    """Start the server, and compare what it offers with the baseline.

    \b
      seatrial check
      seatrial check --fail-on-drift --fail-on warning     # in CI
      seatrial check --against origin/main --allow accepted

    Exits 0 if nothing reaches --fail-on; else 1, 2 or 3 as the worst finding is info, a warning or breaking; 4 on an
    error; and 5 if only latency could not be judged.
    """
    with output.reporting_errors(), console.progress() as progress:
        targets = source.targets(baseline)
        if len(targets) == 1 and not parallelism.shard and against_server is None and targets[0].baseline_path.exists():
            targets[0].start_early()
        # Loaded only now, while the server boots.
        from seatrial._runs.check import run_check

        output.prepare()
        outcome = run_check(
            targets,
            judging._replace(**flags),
            against=against,
            against_server=against_server,
            calls=calls,
            parallelism=parallelism,
            progress=progress,
        )
    output.emit(outcome)
    notifier.send(outcome.report, targets[0].config, baseline=against)
    return outcome.code
