"""seatrial mock"""

from __future__ import annotations

import sys
from pathlib import Path

import click

from seatrial._cli import console
from seatrial._mock.transports import serve_http, serve_stdio
from seatrial._protocol.revisions import REVISIONS
from seatrial._runs.mock import load_mock


@click.command()
@click.argument("snapshot")
@click.option(
    "--traffic",
    multiple=True,
    type=click.Path(path_type=Path),
    metavar="FILE",
    help="Give the answers that are recorded there. Repeatable.",
)
@click.option("--recorded-only", is_flag=True, help="Fail a call that was not recorded, and make up no answer.")
@click.option(
    "--port",
    type=click.IntRange(0, 65535),
    metavar="N",
    help="Serve HTTP on 127.0.0.1, not stdio. 0 takes a free port.",
)
@click.option(
    "--protocol", type=click.Choice(REVISIONS), metavar="REVISION", help="Speak only this revision. [default: all]"
)
def mock(snapshot: str, traffic: tuple[Path, ...], recorded_only: bool, port: int | None, protocol: str | None) -> None:
    """Serve a snapshot, so that a client or an agent can be tested without the real server.

    It checks each call's arguments, and gives the recorded answer or else a made-up one that meets the outputSchema.

    \b
      seatrial mock seatrial-baseline.json
      seatrial mock seatrial-baseline.json --traffic calls.jsonl --port 8000
    """
    server, contents = load_mock(snapshot, traffic, recorded_only=recorded_only, protocol=protocol, log=console.log)

    def announce(url: str) -> None:
        console.log(f"Serving {contents}. Ctrl-C stops.")
        console.write(f"{url}\n", exact=True)

    if port is not None:
        serve_http(server, port, announce)
    else:
        hint = " A client should start this command; for HTTP, add --port." if sys.stdin.isatty() else ""
        console.log(f"Serving {contents} on stdio.{hint}")
        serve_stdio(server, sys.stdin.buffer, sys.stdout.buffer)
