"""seatrial vet"""

from __future__ import annotations

from typing import Any

import click

from seatrial._cli import console
from seatrial._cli.options import ServerCommand, ServerSource, call_options, parallelism_options, server_options
from seatrial._cli.output import Output, report_options
from seatrial._config.flags import Parallelism, VetFlags
from seatrial._runs.vet import run_vet


@click.command(cls=ServerCommand)
@click.option("--strict", is_flag=True, default=None, help="Fail on warnings too.")
@click.option("--no-calls", is_flag=True, default=None, help="Call no tool, not even with invalid arguments.")
@click.option("--probe", is_flag=True, default=None, help="Also make valid calls to read-only tools.")
@call_options()
@click.option("--client", "clients", multiple=True, metavar="NAME", help="Fail if this client loses tools. Repeatable.")
@click.option(
    "--idle",
    type=click.FloatRange(0, 3600),
    metavar="SECONDS",
    help="How long to leave the server alone, to see whether it exits.",
)
@click.option("--snapshot", metavar="FILE", help="Judge a saved snapshot, and start nothing.")
@server_options
@parallelism_options
@report_options
def vet(source: ServerSource, parallelism: Parallelism, output: Output, snapshot: str | None, **flags: Any) -> int:
    """Act as real clients do, and report the faults that would break them.

    \b
      seatrial vet -- node server.js
      seatrial vet --url http://localhost:8000/mcp -H "Authorization: Bearer $TOKEN"
      seatrial vet --strict --client cursor --json vet.json -- python server.py

    Exits 0 if it passed, 1 on a usage error, 2 if a check failed, and 3 if the server could not be started or reached.
    """
    with output.reporting_errors(), console.progress() as progress:
        saved = snapshot or source.snapshot_word()
        outcome = run_vet(source.targets(), VetFlags(**flags), saved=saved, parallelism=parallelism, progress=progress)
    output.emit(outcome)
    return outcome.code
