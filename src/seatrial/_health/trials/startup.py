"""How the server starts: how soon, how loudly, from which PATH, beside a copy of itself, or why not at all."""

from __future__ import annotations

import os
import re
import shutil
from collections.abc import Iterator
from typing import NamedTuple

from seatrial._core.findings import Finding, Severity
from seatrial._core.rules import Evidence, register, rule
from seatrial._core.text import duration, listing
from seatrial._health.clients.limits import STARTUP_SECONDS, exceeded
from seatrial._health.trials.server_pool import Era
from seatrial._health.trials.waiting import seconds_starved, stdio_of
from seatrial._protocol.connection import Call
from seatrial._protocol.failures import stderr_tail
from seatrial._transport.server import ResolvedServer
from seatrial._transport.stdio import StdioTransport

_DESKTOP_PATH = "/usr/bin:/bin:/usr/sbin:/sbin"
_PIPE_BYTES = 65_536

SLOW = register(
    "startup.slow",
    Severity.WARNING,
    why="Clients give up on a server that has not listed its tools in time: most after 30 s, older Codex after 10.",
    fix="Answer first, and download, build or connect upstream when a tool needs it.",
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


@rule(
    "startup.desktop-path",
    Severity.INFO,
    on=ResolvedServer,
    why=f"A desktop app may search only {_DESKTOP_PATH}, and then fails with ENOENT although a terminal works.",
    fix="Give the command's absolute path in a desktop app's configuration.",
)
def desktop_path(server: ResolvedServer) -> Iterator[Evidence]:
    bare = server.command and not server.url and not os.path.dirname(server.command) and "PATH" not in server.env
    if bare and os.name == "posix" and not shutil.which(server.command, path=_DESKTOP_PATH):
        message = f"{server.command} is on this shell's PATH, but may not be on a desktop app's"
        yield Evidence(message, evidence=shutil.which(server.command) or "")


@rule(
    "startup.stderr-flood",
    Severity.INFO,
    on=StdioTransport,
    why="Under a client that never reads stderr, the server blocks once the pipe is full, and hangs without a word.",
    fix="Log less by default.",
    spec="2025-11-25/basic/transports#stdio",
)
def stderr_flood(transport: StdioTransport) -> Iterator[Evidence]:
    if transport.log.size > _PIPE_BYTES:
        message = f"one short session writes {transport.log.size:,} bytes to stderr, more than a pipe holds"
        yield Evidence(message, evidence=f"stderr: {stderr_tail(transport, 1)}")


def start_up_of(era: Era) -> tuple[list[Finding], str]:
    """The findings and the summary of the start-up time. Call it at once: it reads the time lost to load now."""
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
    severity = Severity.BREAKING if len(passed) > 1 else None
    causes = ("catalog.endless", "catalog.too-large", "http.notification-not-202:hangs")
    return [SLOW.finding(message, evidence=evidence, severity=severity, causes=causes)], seen


class Cause(NamedTuple):
    """Why a server does not start, as its output suggests."""

    text: str  # it may hold {0}, the first group of the pattern
    fix: str


_PUBLISHED = "Then test the published command in a fresh environment, since a lock file hides this."
_CAUSES = (
    (
        r"No module named '(mcp\.[\w.]+)'|cannot import name '\w+' from '(mcp[\w.]*)'"
        r"|'(Server)' object has no attribute '(?:list|call)_\w+'",
        Cause(
            "the installed MCP SDK is not the major version it was written for", f"Cap it, as in mcp<2. {_PUBLISHED}"
        ),
    ),
    (
        r"No module named '?([\w.]+)|Cannot find (?:module|package) '([^'\n]+)'|cannot load such file -- (\S+)",
        Cause("{0} cannot be found", f"Build or install it, and declare it as a dependency. {_PUBLISHED}"),
    ),
    (
        r"cannot import name '(\w+)'|does not provide an export named '(\w+)'"
        r"|Package subpath '([^'\n]+)' is not defined",
        Cause("a dependency no longer has {0}", f"Cap that dependency's version. {_PUBLISHED}"),
    ),
    (
        r"can't open file '([^'\n]+)'|Unable to access jarfile (\S+)|Could not open input file: (\S+)",
        Cause("{0} does not exist", "Check the path, and --cwd."),
    ),
    (
        r"(?i)EADDRINUSE|address already in use|only one usage of each socket address",
        Cause("a port that it needs is taken", "Make the listener optional, or let it choose a free port."),
    ),
    (
        r"(?i)database is locked|could not (?:acquire|obtain|set) (?:the )?lock|already running|lock ?file",
        Cause("another copy holds its lock", "Let several copies share the state, or give each its own."),
    ),
    (
        r"(?i)read-only file system|permission denied|EACCES|EROFS",
        Cause("it may not use a file or folder", "Keep its files in a folder of the user's own."),
    ),
    (
        r"KeyError: '([A-Z][A-Z0-9_]{2,})'"
        r"|(?:[Mm]issing|[Ss]et|variable|[Rr]equired)\W[^\n]{0,40}?\b([A-Z][A-Z0-9]*_[A-Z0-9_]+)\b"
        r"|\b([A-Z][A-Z0-9]*_[A-Z0-9_]+)\b[^\n]{0,40}?(?:required|not set|missing|must be set)",
        Cause("it seems to need the variable {0}", "Pass it with --env NAME=VALUE."),
    ),
    (
        r"Unicode(?:En|De)codeError",
        Cause("it cannot encode or decode its text", "Read and write UTF-8, whatever the locale."),
    ),
    (
        r"EBADENGINE|Unsupported engine|requires (?:a different )?Python|UnsupportedClassVersionError|SyntaxError",
        Cause("this runtime cannot read its code", "Check the code, and the runtime's version."),
    ),
    (
        r"(?i)(?:running|listening|serving|started)\b[^\n]{0,30}?(https?://[\w.:\[\]/-]+|port \d+)",
        Cause("it serves HTTP ({0}), not stdio", "Start it yourself and pass --url, or give it its stdio option."),
    ),
    (
        r"(?im)^usage:|unrecognized arguments|unknown (?:option|flag|command)|missing (?:required )?argument",
        Cause("it does not accept its arguments", "Check the arguments after the command."),
    ),
    (
        r"(?i)ok to proceed|\[y/n\]|\(y/n\)|press enter|password: *$",
        Cause("it waits for an answer to a prompt", "Turn the prompt off, as with npx -y."),
    ),
)


def cause_in(output: str) -> Cause | None:
    """The first known cause that the end of a server's output names."""
    for pattern, cause in _CAUSES:
        if match := re.search(pattern, output[-20_000:]):
            return cause._replace(text=cause.text.format(next(filter(None, match.groups()), "")))
    return None


def cause_of(call: Call) -> Cause | None:
    transport = stdio_of(call.connection)
    noise = b"".join(frame.raw[:500] for frame in transport.frames[-20:] if frame.message is None)
    return cause_in(f"{noise.decode('utf-8', 'replace')}\n{transport.stderr_text()}")
