"""seatrial init"""

from __future__ import annotations

from pathlib import Path

import click

from seatrial._cli import console
from seatrial._cli.options import FILE, ServerCommand, Source, server_options
from seatrial._cli.output import format_option
from seatrial._config.file import CONFIG_NAMES, Config, find_config
from seatrial._config.initial import draft_config
from seatrial._config.targets import one_target
from seatrial._core.errors import FileError, UsageError
from seatrial._core.files import write_atomic
from seatrial._core.json_values import indented
from seatrial._core.text import listing
from seatrial._transport.server import Server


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
def init(source: Source, preset: str, origin: Path | None, force: bool, format: str) -> None:
    """Write seatrial.yaml, so that other commands need no server on their command line.

    Secrets are written as ${VARIABLES}, never as they are.

    \b
      seatrial init -- node server.js
      seatrial init --preset ci --url https://example.com/mcp -H "Authorization: Bearer $TOKEN"
    """
    path = source.config_path or find_config() or Path(CONFIG_NAMES[0])
    if path.exists() and not force:
        raise FileError(f"{path} already exists", hint="Edit it, or replace it with --force.")
    if origin is not None and preset != "default":
        raise UsageError("--from takes its settings from Bellwether's, not from a preset", hint="Leave --preset out.")
    server = one_target(Config(), source.flags).server if source.flags.names_a_server else None
    if origin is not None:
        from seatrial._compat.convert import migrate

        lines = migrate(origin, path, force=force, given=server)
    else:
        lines = _write_new(server, preset, path)
    if format == "json":
        console.write(indented({"config": str(path), "notes": lines}), exact=True)
    else:
        console.say(*lines)


def _write_new(server: Server | None, preset: str, path: Path) -> list[str]:
    draft = draft_config(server, preset, path.parent)
    write_atomic(path, draft.text)
    lines = [f"Wrote {path}."]
    if server is None:
        lines.append("It names no server: add one there, or give it on each command line.")
    if draft.variables:
        lines.append(
            f"It has variables in place of secrets. Set {listing(draft.variables, most=20)} in the environment."
        )
    return [
        *lines,
        "Next: `seatrial baseline save` records the contract, and `seatrial check` compares the server with it.",
    ]
