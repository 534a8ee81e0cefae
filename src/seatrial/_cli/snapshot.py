"""seatrial snapshot"""

from __future__ import annotations

from pathlib import Path

import click

from seatrial._cli import console
from seatrial._cli.options import FILE, ServerCommand, Source, server_options
from seatrial._cli.output import format_option
from seatrial._core.errors import UsageError
from seatrial._core.json_values import indented
from seatrial._report.catalog import contents_line
from seatrial._runs.baseline import capture_target
from seatrial._snapshot.storage import load_snapshot, save_snapshot, snapshot_text


@click.command(cls=ServerCommand)
@click.option(
    "-o", "--output", type=FILE, help="Write it there; NAME.mcpc.json gets mcpdiff's format. [default: stdout]"
)
@format_option()
@server_options
def snapshot(source: Source, output: Path | None, format: str) -> None:
    """Capture a server's contract, for `diff` or `check --against`. Given a snapshot, it converts that.

    \b
      seatrial snapshot -o v1.json -- node server.js
      seatrial snapshot -o notes.mcpc.json seatrial-baseline.json
    """
    saved, target = source.snapshot_word(), source.target()
    if output and output.exists() and output.resolve() == target.baseline_path.resolve():
        raise UsageError(f"{output} is the baseline", hint="Write it with `seatrial baseline save`.")
    captured = load_snapshot(saved) if saved else capture_target(target)
    if output is None or str(output) == "-":
        console.write(snapshot_text(captured), exact=True)
        return
    save_snapshot(captured, output)
    if format == "json":
        console.write(indented({"snapshot": str(output)}), exact=True)
    else:
        console.say(f"Saved {contents_line(captured)} to {output}.")
