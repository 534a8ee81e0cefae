"""How the server starts: how soon, how loudly, from which PATH, and beside a copy of itself."""

from __future__ import annotations

import os
import shutil
from collections.abc import Iterator

from seatrial._core.findings import Finding, Severity
from seatrial._core.rules import register
from seatrial._core.text import duration, listing
from seatrial._health.clients.limits import STARTUP_SECONDS, exceeded
from seatrial._health.trials.server_pool import Era
from seatrial._health.trials.waiting import seconds_starved
from seatrial._protocol.failures import stderr_tail
from seatrial._transport.server import Server
from seatrial._transport.stdio import StdioTransport

_DESKTOP_PATH = "/usr/bin:/bin:/usr/sbin:/sbin"
_PIPE_BYTES = 65_536

SLOW = register(
    "startup.slow",
    Severity.WARNING,
    why="Clients give up on a server that has not listed its tools in time: most after 30 s, older Codex after 10.",
    fix="Answer first, and download, build or connect upstream when a tool needs it.",
)
DESKTOP_PATH = register(
    "startup.desktop-path",
    Severity.INFO,
    why=f"A desktop app may search only {_DESKTOP_PATH}, and then fails with ENOENT although a terminal works.",
    fix="Give the command's absolute path in a desktop app's configuration.",
)
STDERR_FLOOD = register(
    "startup.stderr-flood",
    Severity.INFO,
    why="Under a client that never reads stderr, the server blocks once the pipe is full, and hangs without a word.",
    fix="Log less by default.",
    spec="2025-11-25/basic/transports#stdio",
)
SECOND_INSTANCE = register(
    "startup.second-instance",
    Severity.BREAKING,
    why="Hosts start several copies of a stdio server: one for each window, and a new one before the old has gone.",
    fix="Take no fixed port or exclusive lock, or carry on without it.",
)
RESTART = register(
    "startup.restart",
    Severity.BREAKING,
    why="Hosts start a stdio server anew for each session.",
    fix="Release locks on the way out, and take over one whose owner is gone.",
)


def start_up_of(era: Era) -> tuple[list[Finding], str]:
    """The findings, and what was seen. Call it at once, as the time lost to a busy machine is read now."""
    connection, handshake = era.session.connection, era.session.handshake
    opened_at = connection.transport.opened_at
    ready = handshake.replies[0].frame.at - opened_at
    seen = f"handshake after {duration(ready)}"
    if "tools" in era.listings and (last := era.listings["tools"].pages[-1]).answered:
        ready = last.replies[0].frame.at - opened_at
        seen += f", tools listed after {duration(ready)}"
    passed = exceeded(STARTUP_SECONDS, ready) and exceeded(STARTUP_SECONDS, ready - seconds_starved(connection))
    if not passed:
        return [], seen
    message = f"{seen}, which is too slow for {listing(limit.client for limit in passed)}"
    evidence = "\n".join(f"{limit.client} waits {limit.value} s" for limit in passed)
    return [SLOW.finding(message, evidence=evidence, severity=Severity.BREAKING if len(passed) > 1 else None)], seen


def desktop_path_findings(server: Server) -> Iterator[Finding]:
    bare = server.command and not os.path.dirname(server.command) and "PATH" not in server.env
    if bare and os.name == "posix" and not shutil.which(server.command, path=_DESKTOP_PATH):
        message = f"{server.command} is on this shell's PATH, but may not be on a desktop app's"
        yield DESKTOP_PATH.finding(message, evidence=shutil.which(server.command) or "")


def stderr_findings(era: Era) -> Iterator[Finding]:
    transport = era.session.connection.transport
    if isinstance(transport, StdioTransport) and transport.stderr_bytes > _PIPE_BYTES:
        message = f"one short session writes {transport.stderr_bytes:,} bytes to stderr, more than a pipe holds"
        yield STDERR_FLOOD.finding(message, evidence=f"stderr: {stderr_tail(transport, 1)}")
