"""Rules for a stdio server's output, where every byte must belong to one JSON-RPC message on one line."""

import json
import math
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

from seatrial._core.findings import Finding, Severity
from seatrial._core.rules import Rule, register
from seatrial._core.text import count, quote_bytes, shorten, visible
from seatrial._health.evidence import quote_near
from seatrial._health.language import Fixes, fix_for
from seatrial._protocol.connection import Call, Connection
from seatrial._transport.frames import Flaw, Frame
from seatrial._transport.stdio import StdioTransport

_SPEC = "2025-11-25/basic/transports#stdio"
_QUOTED_LINES = 5
_HELD_BACK = 0.5  # an overdue reply that appears this soon after stdin closes was waiting in a buffer

NOISE = register(
    "stdout.noise",
    Severity.BREAKING,
    why="Clients parse each line of stdout as a message. Some show a parse error, and some disconnect.",
    fix="Write banners and logs to stderr.",
    spec=_SPEC,
)
NOT_JSON_RPC = register(
    "stdout.not-json-rpc",
    Severity.BREAKING,
    why="A line of JSON that is no JSON-RPC message, such as a structured log, fails a client's validation.",
    fix='Write logs and status objects to stderr, and give each message "jsonrpc": "2.0".',
    spec=_SPEC,
)
BLANK_LINE = register(
    "stdout.blank-line",
    Severity.BREAKING,
    why="An empty line is not JSON, so clients report a parse error for it.",
    fix="End each message with exactly one newline, and print nothing else.",
    spec=_SPEC,
)
BOM = register(
    "stdout.bom",
    Severity.BREAKING,
    why="Clients cannot parse a line that begins with a byte order mark, so the handshake times out.",
    fix="Write stdout as UTF-8 without a signature.",
    spec=_SPEC,
)
MULTI_LINE = register(
    "stdout.multi-line",
    Severity.BREAKING,
    why="Clients parse each line alone, so a message that spans lines is lost and its request times out.",
    fix="Write each message as compact JSON on one line.",
    spec=_SPEC,
)
NO_NEWLINE = register(
    "stdout.no-newline",
    Severity.BREAKING,
    why="Clients wait for the newline before they parse a message, so its request times out.",
    fix="End each message with a newline, in the same write.",
    spec=_SPEC,
)
CONTENT_LENGTH = register(
    "stdout.content-length",
    Severity.BREAKING,
    why="Content-Length framing belongs to the Language Server Protocol. MCP clients neither send nor read it.",
    fix="Read and write one JSON message per line, with no headers.",
    spec=_SPEC,
)
UNFLUSHED = register(
    "stdout.unflushed",
    Severity.BREAKING,
    why="A client keeps stdin open while it waits, so a reply that stays in a buffer until the end never arrives.",
    fix="Answer each line as it is read, and flush stdout after each message.",
    spec=_SPEC,
)
NOT_UTF8 = register(
    "stdout.not-utf8",
    Severity.BREAKING,
    why="Messages must be UTF-8. Clients garble other bytes, or drop the connection.",
    fix="Write stdout as UTF-8 whatever the locale, and transcode data from files.",
    spec=_SPEC,
)
NON_FINITE = register(
    "stdout.non-finite",
    Severity.BREAKING,
    why="NaN and Infinity are not JSON. JavaScript clients cannot parse the message, and its request times out.",
    fix="Send null or a string, or leave the field out.",
    spec=_SPEC,
)
CRLF = register(
    "stdout.crlf",
    Severity.INFO,
    why="The official clients accept CRLF, but Go clients from before November 2025 do not.",
    fix="End lines with LF alone.",
    spec=_SPEC,
)

_LOG_FIXES: Fixes = {
    "Python": "use print(..., file=sys.stderr) and logging.basicConfig(stream=sys.stderr)",
    "JavaScript": "use console.error in place of console.log, and point the logger at process.stderr",
    ".NET": "use Console.Error, and AddConsole(o => o.LogToStandardErrorThreshold = LogLevel.Trace)",
    "Java": "use System.err, and turn off the banner and the console appender",
    "Go": "use log.Print or fmt.Fprintln(os.Stderr, ...)",
    "Rust": "use eprintln!, and with_writer(std::io::stderr) for tracing",
    "Ruby": "use warn, or Logger.new($stderr)",
    "PHP": "use fwrite(STDERR, ...), and set display_errors=stderr",
}
UTF8_FIXES: Fixes = {
    "Python": 'call sys.stdin.reconfigure(encoding="utf-8") and the same on sys.stdout, or use their .buffer',
    ".NET": "set Console.InputEncoding and Console.OutputEncoding to new UTF8Encoding(false)",
    "Java": "give both streams StandardCharsets.UTF_8",
}
_FIXES: dict[Rule, Fixes] = {
    NOISE: _LOG_FIXES,
    NOT_JSON_RPC: _LOG_FIXES,
    NOT_UTF8: UTF8_FIXES,
    BOM: {".NET": "use new UTF8Encoding(false)", "Python": 'use the encoding "utf-8", not "utf-8-sig"'},
    MULTI_LINE: {
        "Python": "drop indent= from json.dumps",
        "JavaScript": "drop the third argument of JSON.stringify",
        ".NET": "set WriteIndented = false",
        "Go": "use json.Marshal, not MarshalIndent",
        "Rust": "use serde_json::to_string, not to_string_pretty",
        "PHP": "drop JSON_PRETTY_PRINT",
    },
    UNFLUSHED: {
        "Python": "use print(..., flush=True) or sys.stdout.flush()",
        ".NET": "set AutoFlush = true on the writer",
        "Java": "call flush() on the writer",
        "Go": "call Flush() on the bufio.Writer",
        "Rust": "call flush() on the writer",
        "Ruby": "set $stdout.sync = true",
    },
    NON_FINITE: {"Python": "json.dumps(..., allow_nan=False) finds them"},
    CRLF: {"Python": 'call sys.stdout.reconfigure(newline="\\n")', ".NET": 'set NewLine = "\\n" on the writer'},
}

# Each completes "stdout ...".
_FLAWS: dict[Flaw, tuple[Rule, str]] = {
    "noise": (NOISE, "holds text that is not a message"),
    "not-json-rpc": (NOT_JSON_RPC, "holds JSON that is not a JSON-RPC message"),
    "blank": (BLANK_LINE, "holds an empty line"),
    "content-length": (CONTENT_LENGTH, "frames its messages with Content-Length headers"),
    "bom": (BOM, "holds a byte order mark"),
    "multi-line": (MULTI_LINE, "holds a message that spans several lines"),
    "no-newline": (NO_NEWLINE, "holds a message with no newline after it"),
    "shares-line": (NO_NEWLINE, "holds several messages on one line"),
    "not-utf8": (NOT_UTF8, "holds bytes that are not UTF-8"),
    "non-finite": (NON_FINITE, "holds a bare NaN or Infinity"),
    "crlf": (CRLF, "ends its lines with CRLF"),
}


class _Occurrence(NamedTuple):
    connection: Connection
    frame: Frame


def stdout_findings(
    connections: Sequence[Connection], sigterm_sent_at: Mapping[Connection, float] | None = None
) -> list[Finding]:
    """One finding for each kind of flaw, however many lines and processes show it."""
    occurrences: dict[Flaw, list[_Occurrence]] = {}
    for connection in connections:
        for flaw, frame in _flaws_in(connection):
            if frame.message is not None or frame.at < _terminated_at(connection, sigterm_sent_at or {}):
                occurrences.setdefault(flaw, []).append(_Occurrence(connection, frame))
    if "copy" in occurrences:
        # It prints whatever it is sent, so our malformed input comes back too.
        occurrences["noise"] = occurrences.pop("copy")
        occurrences.pop("not-json-rpc", None)
    for found in occurrences.values():
        found.sort(key=_is_after_session)
    is_noisy = "noise" in occurrences and not _is_after_session(occurrences["noise"][0])
    if is_noisy or ("noise" in occurrences and all(map(_is_after_session, occurrences.get("blank", ())))):
        occurrences.pop("blank", None)  # part of the same banner or log
    if is_noisy or "content-length" in occurrences:
        occurrences.pop("shares-line", None)
    findings = [_finding(flaw, occurrences[flaw]) for flaw in _FLAWS if flaw in occurrences]
    held = (call for connection in connections for call in connection.calls if was_held_back(call))
    if call := next(held, None):
        findings.append(unflushed(call))
    return findings


def stdout_summary(connections: Sequence[Connection]) -> str:
    frames = (frame for connection in connections for frame in connection.transport.frames)
    goodbye = " until it was told to stop" if any(frame.message is None for frame in frames) else ""
    received = sum(connection.transport.bytes_received for connection in connections)
    return f"{count(received, 'byte')}, all JSON-RPC{goodbye}"


def was_held_back(call: Call) -> bool:
    """Whether the reply came as stdin closed, after a whole timeout. A shorter wait cannot tell that from slowness."""
    transport = call.connection.transport
    if not isinstance(transport, StdioTransport) or (closed_at := transport.stdin_closed_at) is None:
        return False
    if transport.left_unread or not call.answered or call.waited < call.connection.timeout:
        return False
    if any(sent.raw.count(b"\n") > 1 for sent in call.connection.sent):
        return False  # it may as well have stalled on messages that came in one write
    return closed_at < call.replies[0].frame.at < closed_at + _HELD_BACK


def unflushed(call: Call, what: str = "", until: str = "stdin was closed") -> Finding:
    return UNFLUSHED.finding(
        f"the reply to {what or call.method} appeared only after {until}",
        evidence=quote_bytes(call.replies[0].frame.raw.rstrip()),
        fix=fix_for(UNFLUSHED, call.connection.transport.server, _FIXES[UNFLUSHED]),
    )


def excerpt(raw: bytes, flaw: Flaw) -> str:
    """The part of a message that shows the flaw."""
    at = 0
    if flaw == "not-utf8":
        try:
            raw.decode()
        except UnicodeDecodeError as error:
            at = error.start
    elif flaw == "non-finite":
        tokens = re.finditer(rb'"(?:[^"\\]++|\\.)*+"|(NaN|Infinity)', raw)
        at = next((token.start() for token in tokens if token[1]), 0)
    elif flaw == "multi-line":
        at = raw.find(b"\n")
    elif flaw in ("noise", "shares-line") and raw.startswith(b"{"):
        try:
            json.loads(raw.decode("latin-1"))
        except (ValueError, RecursionError) as error:
            at = getattr(error, "pos", 0)
    elif flaw in ("crlf", "no-newline"):
        at = len(raw)
    return quote_near(raw if flaw in ("crlf", "blank", "content-length") else raw.rstrip(b"\r\n"), at)


def _flaws_in(connection: Connection) -> Iterator[tuple[Flaw, Frame]]:
    transport = connection.transport
    if not isinstance(transport, StdioTransport):
        return
    is_wide = any(_is_wide(frame.raw) for frame in transport.frames if frame.message is None)
    for frame in transport.frames:
        if not frame.flaws or _was_cut_off(transport, frame):
            continue
        flaws = frame.flaws
        if frame.message is None and is_wide and b"\0" in frame.raw:
            flaws = frozenset({"not-utf8"})
        elif flaws >= {"bom", "blank"}:
            flaws -= {"blank"}
        elif frame.message is None:
            flaws -= {"not-utf8", "non-finite", "multi-line"}
        for flaw in flaws:
            yield flaw, frame


def _terminated_at(connection: Connection, sigterm_sent_at: Mapping[Connection, float]) -> float:
    """From when on we were ending the process by force. What it prints then is a goodbye that no client reads."""
    transport = connection.transport
    was_forced = isinstance(transport, StdioTransport) and transport.stopped_by_us
    return sigterm_sent_at.get(connection) or (_left_at(connection) if was_forced else math.inf)


def _left_at(connection: Connection) -> float:
    """When we closed the stdin of a process that had answered us."""
    closed_at = connection.transport.stdin_closed_at if isinstance(connection.transport, StdioTransport) else None
    replies = (call.replies[0].frame for call in connection.calls if call.answered)
    return closed_at if closed_at and any(reply.at < closed_at for reply in replies) else math.inf


def _is_after_session(occurrence: _Occurrence) -> bool:
    return occurrence.frame.message is None and occurrence.frame.at > _left_at(occurrence.connection)


def _was_cut_off(transport: StdioTransport, frame: Frame) -> bool:
    """Whether the frame is half a message from a process that crashed or was ended, and so no fault of its own."""
    unfinished = frame is transport.frames[-1] and frame.raw.startswith(b"{") and not frame.raw.endswith(b"\n")
    return unfinished and frame.message is None and (transport.stopped_by_us or bool(transport.exit_code()))


def _is_wide(raw: bytes) -> bool:
    """Whether the bytes are UTF-16, as PowerShell and .NET's Encoding.Unicode write it."""
    return raw[:200].count(0) * 3 >= max(len(raw[:200]), 12)


def _finding(flaw: Flaw, occurrences: list[_Occurrence]) -> Finding:
    rule, problem = _FLAWS[flaw]
    connection, frame = occurrences[0]
    server = connection.transport.server
    fix = fix_for(rule, server, _FIXES.get(rule, {}))
    lines = [excerpt(frame.raw, flaw)]
    if flaw in ("noise", "not-json-rpc"):
        lines = _distinct_lines(occurrences, flaw)
        if "copy" in frame.flaws:
            problem = "holds a copy of each message that the server reads"
        elif re.fullmatch(rb"(\0|[\\/]n|\\r\\n)\s*", frame.raw):
            problem, fix = f"ends its messages with {lines[0]} rather than a plain newline", NO_NEWLINE.fix
        elif b"\x1b[" in frame.raw:
            problem = "holds coloured log text"
        elif re.match(rb"\s*\{\W*(jsonrpc|id|result)\b", frame.raw):
            problem = "holds a message that is not valid JSON"
            fix = "Build each message with a JSON library, and write it whole, from one writer at a time."
        elif re.match(rb"> \S+@\S* \S", frame.raw):
            problem, fix = "holds the banner of a package script", "Start the server directly, or pass --silent."
    elif flaw == "not-utf8" and frame.message is None:
        problem = "is written in UTF-16"
    moment = "" if flaw in ("crlf", "content-length") else f", {_moment(connection, frame)}"
    found = rule.finding(f"stdout {problem}{moment}", evidence="\n".join(lines), fix=fix)
    if not _is_after_session(occurrences[0]):
        return found
    # A goodbye harms no client. But a print during the session looks the same, if it sat in a buffer until the end.
    message = f"{found.message}: harmless as a goodbye, but not if it was printed earlier and waited in a buffer"
    return replace(found, message=message, severity=Severity.WARNING)


def _distinct_lines(occurrences: list[_Occurrence], flaw: Flaw) -> list[str]:
    """The lines to quote, without repeats: each process prints the same banner, and log lines differ in time."""
    distinct: dict[bytes, _Occurrence] = {}
    for occurrence in occurrences:
        distinct.setdefault(re.sub(rb"\d+", b"", occurrence.frame.raw[:200]), occurrence)
    shown = list(distinct.values())[:_QUOTED_LINES]
    first = _moment(*shown[0])
    lines = [
        excerpt(frame.raw, flaw) + ("" if (moment := _moment(connection, frame)) == first else f"  ({moment})")
        for connection, frame in shown
    ]
    more = len(distinct) - len(shown)
    return lines + ([f"and {count(more, 'more line')}"] if more else [])


def _moment(connection: Connection, frame: Frame) -> str:
    """When the frame came, as in "during tools/list", for a finding's message."""
    transport = connection.transport
    assert isinstance(transport, StdioTransport)
    earlier = [call for call in connection.calls if call.sent_at <= frame.at]
    if not any(call.answered and call.replies[0].frame.at < frame.at for call in earlier):
        return "at start-up"
    if transport.stdin_closed_at is not None and frame.at > transport.stdin_closed_at:
        return "on the way out"
    running = [call for call in earlier if call.answered and call.replies[0].frame.at >= frame.at]
    call = running[0] if running else earlier[-1]
    params = call.message.get("params")
    tool = params.get("name") if call.method == "tools/call" and isinstance(params, dict) else None
    return (
        f"{'during' if running else 'after'} {f'a call to {visible(shorten(str(tool), 80))}' if tool else call.method}"
    )
