"""seatrial init and validate-config"""

from __future__ import annotations

from pathlib import Path

import click

from seatrial._cli import console
from seatrial._cli.options import FILE, ServerCommand, ServerSource, config_option, server_options
from seatrial._cli.output import format_option
from seatrial._core.escapes import indented
from seatrial._runs.config import run_init, run_validate_config, settings_path


@click.command(cls=ServerCommand)
@click.option(
    "--preset",
    type=click.Choice(("default", "ci", "local")),
    default="default",
    help="ci demands a baseline and fails from warnings up; local sets Ollama for `explore`.",
)
@click.option("--from", "origin", type=FILE, help="Convert Bellwether's bellwether.yaml, and the files beside it.")
@click.option("-f", "--force", is_flag=True, help="Replace the settings file if there is one.")
@click.option("-y", "--yes", is_flag=True, hidden=True, expose_value=False)  # nothing is ever asked
@format_option()
@server_options
def init(source: ServerSource, preset: str, origin: Path | None, force: bool, format: str) -> None:
    """Write seatrial.yaml, so that other commands need no server on their command line.

    Secrets are written as ${VARIABLES}, never as they are.

    \b
      seatrial init -- node server.js
      seatrial init --mcp-config .mcp.json     # all of its servers
      seatrial init --preset ci --url https://example.com/mcp -H "Authorization: Bearer $TOKEN"
    """
    path = settings_path(source.config_path)
    lines = run_init(path, source.flags, preset=preset, origin=origin, force=force)
    if format == "json":
        console.write(indented({"config": str(path), "notes": lines}), exact=True)
    else:
        console.say(*lines)


@click.command("validate-config")
@click.argument("file", type=FILE, required=False)
@config_option
@format_option()
def validate_config(file: Path | None, config_path: Path | None, format: str) -> None:
    """Check the settings and the scenario files that they name, and start nothing.

    \b
      seatrial validate-config
      seatrial validate-config ci/seatrial.yaml
    """
    path = settings_path(file or config_path)
    run_validate_config(path)
    if format == "json":
        console.write(indented({"config": str(path), "valid": True}), exact=True)
    else:
        console.say(f"{path} is valid.")
