"""seatrial snapshot, diff and discover"""

from __future__ import annotations

from pathlib import Path
from typing import Any

import click

from seatrial._cli import console
from seatrial._cli.options import (
    FILE,
    ServerCommand,
    ServerSource,
    allow_option,
    config_option,
    judging_options,
    server_options,
    traffic_option,
)
from seatrial._cli.output import Notifier, Output, format_option, report_options, webhook_options
from seatrial._config.file import load_config
from seatrial._config.flags import CheckFlags
from seatrial._core.errors import UsageError
from seatrial._core.escapes import indented
from seatrial._core.text import suggestion
from seatrial._report.catalog import contents_line, format_catalog, format_tool
from seatrial._runs.baseline import capture_target, run_snapshot
from seatrial._runs.diff import run_diff
from seatrial._snapshot.model import FullSnapshot
from seatrial._snapshot.storage import load_snapshot, snapshot_text


@click.command(cls=ServerCommand)
@click.option(
    "-o", "--output", type=FILE, help="Write it there; NAME.mcpc.json gets mcpdiff's format. [default: stdout]"
)
@format_option()
@server_options
def snapshot(source: ServerSource, output: Path | None, format: str) -> None:
    """Capture a server's catalog, for `diff` or `check --against`. Given a snapshot, it converts that.

    \b
      seatrial snapshot -o v1.json -- node server.js
      seatrial snapshot -o notes.mcpc.json seatrial-baseline.json
    """
    output = None if str(output) == "-" else output
    captured = run_snapshot(source.target(), source.snapshot_word(), output)
    if output is None:
        console.write(snapshot_text(captured), exact=True)
    elif format == "json":
        console.write(indented({"snapshot": str(output)}), exact=True)
    else:
        console.say(f"Saved {contents_line(captured)} to {output}.")


@click.command()
@click.argument("old")
@click.argument("new")
@allow_option
@traffic_option
@config_option
@judging_options
@webhook_options
@report_options
def diff(
    old: str, new: str, config_path: Path | None, judging: CheckFlags, output: Output, notifier: Notifier, **flags: Any
) -> int:
    """Compare two snapshots, and start nothing.

    Each may be seatrial's, mcpdiff's or Bellwether's, a raw tools/list reply, REF:PATH in git, or - for stdin.

    \b
      seatrial diff old.json new.json
      seatrial snapshot | seatrial diff seatrial-baseline.json -
      seatrial diff v1.0:seatrial-baseline.json seatrial-baseline.json --format markdown

    Exit codes are those of `check`.
    """
    with output.reporting_errors(), console.progress() as progress:
        config = load_config(config_path)
        outcome = run_diff(old, new, config, judging._replace(**flags), progress)
    console.warn_of_unknown_rules(config)
    output.emit(outcome, baseline=Path(new if Path(new).is_file() or old == "-" else old))
    notifier.send(outcome.report, config, baseline=old)
    return outcome.code


tool_option = click.option(
    "--tool", "--schema", "tool", metavar="NAME", help="Show one tool in full, with its schemas."
)


@click.command(cls=ServerCommand)
@click.option("--snapshot", metavar="FILE", help="Read a saved snapshot, and start nothing.")
@tool_option
@format_option()
@server_options
def discover(source: ServerSource, snapshot: str | None, tool: str | None, format: str) -> None:
    """Show the tools, prompts and resources of a server or a snapshot. It calls none of them.

    \b
      seatrial discover -- node server.js
      seatrial discover seatrial-baseline.json --tool search
      seatrial discover --url http://localhost:8000/mcp --format json
    """
    saved = snapshot or source.snapshot_word()
    show_snapshot(load_snapshot(saved) if saved else capture_target(source.target()), tool, format)


def show_snapshot(snapshot: FullSnapshot, tool: str | None, format: str) -> None:
    if tool is not None and tool not in snapshot.tools:
        raise UsageError(f"there is no tool {tool!r}", hint=suggestion(tool, snapshot.tools, "tools"))
    if format == "json":
        console.write(snapshot_text(snapshot) if tool is None else indented(snapshot.tools[tool]), exact=True)
    elif tool is None:
        console.write(format_catalog(snapshot, console.page_for()) + "\n")
    else:
        console.write(format_tool(tool, snapshot.tools[tool], console.page_for()) + "\n")
