"""seatrial record"""

from __future__ import annotations

import contextlib
import gc
import os
import signal
import sys
from pathlib import Path
from typing import Any

import click

from seatrial._cli import console, ending_signals, options
from seatrial._cli.options import ServerCommand, ServerSource
from seatrial._config.file import Config
from seatrial._config.targets import one_target
from seatrial._runs.record import run_record

# Of the options for a server, those that only a run of our own has a use for.
_NOT_FOR_A_PROXY = ("protocol", "trace")


class _RecordCommand(ServerCommand):
    def get_params(self, ctx: click.Context) -> list[click.Parameter]:
        return [parameter for parameter in super().get_params(ctx) if parameter.name not in _NOT_FOR_A_PROXY]

    def invoke(self, ctx: click.Context) -> Any:
        for parameter in self.params:
            if parameter.name in _NOT_FOR_A_PROXY:
                ctx.params[parameter.name] = () if parameter.multiple else None
        return super().invoke(ctx)


@click.command(cls=_RecordCommand)
@click.option("-o", "--output", required=True, metavar="FILE", help="Append each exchange to this file.")
@click.option("--no-results", is_flag=True, help="Keep only the requests, and whether each succeeded.")
@options.server_options
def record(source: ServerSource, output: str, no_results: bool) -> int:
    """Stand between a host and a server, and record the calls for --traffic.

    \b
      seatrial record -o ~/calls.jsonl -- node server.js
      seatrial record -o ~/calls.jsonl --url https://example.com/mcp

    Put this command in the host's config, in place of the server's. The file holds whatever users send and get, so
    treat it as their data. The exit code is the server's.
    """
    # A host may start us in any project, whose settings are not meant for this server.
    is_alone = source.flags.names_a_server and source.config_path is None
    target = one_target(Config() if is_alone else source.config(), source.flags)
    console.targets[:] = [target]
    path = Path(os.path.expanduser(output))  # a host has no shell to do it
    gc.set_threshold(1_000)  # unlike other commands, this one runs for long
    code = run_record(target, path, keep_results=not no_results, signals=ending_signals(), warn=_warn)
    if code < 0 and sys.platform != "win32":
        _die_of(-code)
    return code if code >= 0 else 128 - code


def _warn(message: str) -> None:
    with contextlib.suppress(Exception):  # whatever state stderr is in
        console.warn(f"seatrial record: {message}")


def _die_of(number: int) -> None:
    """End as the server did, so that the host sees the same signal."""
    import resource

    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    with contextlib.suppress(OSError, ValueError):  # SIGKILL has no handler to reset
        signal.signal(number, signal.SIG_DFL)
    os.kill(os.getpid(), number)
