"""seatrial discover"""

from __future__ import annotations

import click

from seatrial._cli import console
from seatrial._cli.options import ServerCommand, Source, server_options
from seatrial._cli.output import format_option
from seatrial._core.errors import UsageError
from seatrial._core.json_values import indented
from seatrial._core.text import suggestion
from seatrial._report.catalog import format_catalog, format_tool
from seatrial._runs.baseline import capture_target
from seatrial._snapshot.model import FullSnapshot
from seatrial._snapshot.storage import load_snapshot, snapshot_text

tool_option = click.option(
    "--tool", "--schema", "tool", metavar="NAME", help="Show one tool in full, with its schemas."
)


@click.command(cls=ServerCommand)
@click.option("--snapshot", metavar="FILE", help="Read a saved snapshot, and start nothing.")
@tool_option
@format_option()
@server_options
def discover(source: Source, snapshot: str | None, tool: str | None, format: str) -> None:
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
