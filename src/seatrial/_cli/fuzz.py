"""seatrial fuzz"""

from __future__ import annotations

from pathlib import Path
from typing import Any

import click

from seatrial._cli import console, options
from seatrial._cli.options import FILE, ServerCommand, ServerSource
from seatrial._cli.output import Output, report_options
from seatrial._config.flags import FuzzFlags, Parallelism
from seatrial._runs.fuzz import run_fuzz


@click.command(cls=ServerCommand)
@click.option("--disposable", is_flag=True, help="Call every tool, on your word that the server's data is throwaway.")
@click.option("--seed", type=int, default=0, metavar="N", help="The same seed makes the same calls. [default: 0]")
@click.option("--strict", is_flag=True, default=None, help="Fail on warnings too.")
@click.option("--save-scenarios", type=FILE, help="Add each failure to this file, as a workflow that repeats it.")
@click.option("--traffic", multiple=True, metavar="FILE", help="Start from these recorded calls. Repeatable.")
@options.call_options()
@options.server_options
@options.parallelism_options
@report_options
def fuzz(
    source: ServerSource, parallelism: Parallelism, output: Output, save_scenarios: Path | None, **flags: Any
) -> int:
    """Search for what the tools do wrong, those that write included.

    Every tool is called under --sandbox or --disposable. With neither, only read-only and named tools are.

    \b
      seatrial fuzz --sandbox -- node server.js ./data
      seatrial fuzz --disposable --url http://localhost:8000/mcp
      seatrial fuzz --sandbox --seed 7 --save-scenarios found.yaml -- python server.py

    Exits 0 if it passed, 1 on a usage error, 2 if a check failed, and 3 if the server could not be started or reached.
    """
    with output.reporting_errors(), console.progress() as progress:
        chosen = FuzzFlags(**flags, keeps_transcript=source.trace is not None)
        outcome = run_fuzz(source.targets(), chosen, save_to=save_scenarios, parallelism=parallelism, progress=progress)
    output.emit(outcome)
    return outcome.code
