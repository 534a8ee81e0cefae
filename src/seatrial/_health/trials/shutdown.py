"""The three ways in which a client leaves: it closes stdin, it sends SIGTERM, or it dies."""

from __future__ import annotations

import os
import time
from collections.abc import Iterator

from seatrial._core.findings import Finding, Severity
from seatrial._core.rules import register
from seatrial._core.text import count, duration, quote_bytes
from seatrial._health.clients.limits import EXIT_SECONDS
from seatrial._health.evidence import OutputSince
from seatrial._health.language import Fixes, fix_for
from seatrial._health.trials.processes import commands_of, observe_roles, processor_seconds, silent_readers
from seatrial._health.trials.step_runner import StepRunner
from seatrial._health.trials.waiting import await_reply, pause, stdio_of, wait_fairly
from seatrial._protocol.connection import Connection
from seatrial._transport.logs import describe_exit, stderr_excerpt

_SPEC = "2025-11-25/basic/lifecycle#shutdown"
_GRACE = EXIT_SECONDS[0]
_LINGERING = 5.0
_SAMPLE = 0.2
_CHILD_READ_TRIES = 8

LINGERS = register(
    "shutdown.lingers",
    Severity.BREAKING,
    why="Closing stdin is the only portable way to stop a server. Those that stay pile up, one for each session.",
    fix="Exit when stdin reaches its end.",
    spec=_SPEC,
)
SLOW = register(
    "shutdown.slow",
    Severity.WARNING,
    why=f"{_GRACE.client.capitalize()} sends SIGTERM {_GRACE.value} s after it closes stdin, cutting clean-up short.",
    fix="Cancel timers and pending work at the end of stdin, rather than waiting for them.",
    spec=_SPEC,
)
CRASH = register(
    "shutdown.crash",
    Severity.WARNING,
    why="Hosts log an ordinary end as a failure, and clean-up may have been skipped.",
    fix="Treat the end of stdin as the normal way out, and exit with code 0.",
    spec=_SPEC,
)
CHILDREN = register(
    "shutdown.children",
    Severity.WARNING,
    why="A browser or worker that outlives the server holds memory, ports and locks for good.",
    fix="End every child process before exiting.",
    spec=_SPEC,
)
SIGTERM = register(
    "shutdown.ignores-sigterm",
    Severity.WARNING,
    why="A host that stops a server with SIGTERM must then kill it, or leaves it running.",
    fix="Exit at the end of the SIGTERM handler, or install none.",
    spec=_SPEC,
)
BROKEN_PIPE = register(
    "shutdown.broken-pipe",
    Severity.WARNING,
    why="When a client dies in mid-request, a server that swallows the write error stays behind, often at full CPU.",
    fix="Exit when a write to stdout fails.",
    spec=_SPEC,
)
SHARED_STDIN = register(
    "wire.child-shares-stdin",
    Severity.WARNING,
    why="A child process that inherits stdin can swallow requests, and on Windows may hang until one comes.",
    fix="Give child processes a null stdin, and capture their stdout.",
    spec="2025-11-25/basic/transports#stdio",
)

_EXIT_FIXES: Fixes = {
    "JavaScript": 'add process.stdin.on("end", () => process.exit(0)), or unref() timers and sockets',
    "Python": 'leave the loop when readline() returns "", and start threads with daemon=True',
    "Go": "return from main on io.EOF",
    "Java": "call System.exit when readLine() returns null",
    ".NET": "stop the host when ReadLine returns null",
}
_CHILD_FIXES: Fixes = {
    "Python": "pass stdin=subprocess.DEVNULL",
    "JavaScript": 'pass stdio: ["ignore", "pipe", "pipe"]',
    "Rust": "call .stdin(Stdio::null())",
}


def close_stdin(runner: StepRunner) -> tuple[list[Finding], str]:
    """Close stdin, and return the findings and a summary of how the server exits."""
    connection = runner.session.connection
    transport, server = stdio_of(connection), connection.transport.server
    roles = observe_roles(transport, runner.is_answering)
    findings = []
    if roles.stdin_sharers:
        evidence, fix = "\n".join(roles.stdin_sharers[:3]), fix_for(SHARED_STDIN, server, _CHILD_FIXES)
        findings.append(SHARED_STDIN.finding("a child process shares the server's stdin", evidence=evidence, fix=fix))

    def is_gone(tick: float) -> bool:
        if transport.exit_code(tick) is None:
            return False
        return roles.servers.isdisjoint(transport.tree.descendants()) or _sleep(tick)

    output = OutputSince(connection)
    transport.close_stdin()
    closed_at, lingering = time.perf_counter(), max(min(_LINGERING, server.timeout), _GRACE.value)
    prompt = wait_fairly(connection, is_gone, _GRACE.value)
    if not prompt and not wait_fairly(connection, is_gone, lingering - _GRACE.value):
        message = f"the server is still running {duration(lingering)} after its stdin closed{_cpu_note(connection)}"
        evidence = "\n".join(commands_of([transport.tree.process.pid, *transport.tree.descendants()])[:3])
        findings.append(LINGERS.finding(message, evidence=evidence, fix=fix_for(LINGERS, server, _EXIT_FIXES)))
        return findings, ""
    seconds = duration(time.perf_counter() - closed_at)
    if not prompt:
        findings.append(SLOW.finding(f"the server exits only {seconds} after its stdin closes"))
    if code := transport.exit_code():
        message = f"the server {describe_exit(code)} when its stdin closed"
        findings.append(CRASH.finding(message, evidence=stderr_excerpt(output.stderr())))
    findings += _children_left(connection)
    return findings, f"exits {seconds} after stdin closes"


def request_read_by_child(connection: Connection, method: str) -> Finding | None:
    """A finding if a plain request gets no reply while a child that shares stdin reads just that many bytes."""
    transport = stdio_of(connection)
    for _ in range(_CHILD_READ_TRIES):
        if not (before := silent_readers(transport)):
            break
        if (call := await_reply(connection.send(method), _GRACE.value)).outcome != "timeout":
            continue
        after = silent_readers(transport)
        if readers := [pid for pid, read in after.items() if read - before.get(pid, 0) == len(call.raw) + 1]:
            return SHARED_STDIN.finding(
                "a child process reads the server's stdin, and takes requests that the server never sees",
                evidence="\n".join((f"sent: {quote_bytes(call.raw)}", *commands_of(readers))),
                fix=fix_for(SHARED_STDIN, transport.server, _CHILD_FIXES),
                severity=Severity.BREAKING,
            )
        break
    return None


def send_sigterm(runner: StepRunner) -> Iterator[Finding]:
    """Send SIGTERM to the first process alone, as hosts do. Windows has no such signal."""
    if os.name == "nt":
        return
    connection = runner.session.connection
    transport = stdio_of(connection)
    transport.stopped_by_us = True
    runner.pool.sigterm_sent_at[connection] = time.perf_counter()
    transport.record("event", b"SIGTERM sent")
    transport.tree.process.terminate()
    seconds = _GRACE.value + 1
    if not wait_fairly(connection, transport.tree.exited.wait, seconds):
        message = f"the server is still running {duration(seconds)} after SIGTERM{_cpu_note(connection)}"
        yield SIGTERM.finding(message, evidence="\n".join(commands_of([transport.tree.process.pid])))


def die_in_mid_request(runner: StepRunner) -> Iterator[Finding]:
    """Close both pipes while replies are still to be written, as happens when a client dies."""
    connection = runner.session.connection
    transport = stdio_of(connection)
    transport.reads_stdout = False
    output = OutputSince(connection)
    connection.request(runner.era.liveness_method, timeout=runner.pool.short_timeout)  # its reply closes our end
    for _ in range(2):
        connection.send(runner.era.liveness_method)
    pause(connection, _SAMPLE)
    transport.close_stdin()
    if not wait_fairly(connection, transport.tree.exited.wait, _LINGERING):
        message = f"the server is still running {duration(_LINGERING)} after its client died{_cpu_note(connection)}"
        yield BROKEN_PIPE.finding(message, evidence=stderr_excerpt(output.stderr(), 4), causes=(LINGERS.id,))


def _children_left(connection: Connection) -> Iterator[Finding]:
    tree = stdio_of(connection).tree
    wait_fairly(connection, lambda tick: not tree.descendants() or _sleep(tick), _GRACE.value)
    if commands := commands_of(tree.descendants()):
        message = f"the server exits, but leaves {count(len(commands), 'process', 'processes')} running"
        yield CHILDREN.finding(message, evidence="\n".join(commands[:5]))


def _sleep(seconds: float) -> bool:
    time.sleep(seconds)
    return False


def _cpu_note(connection: Connection) -> str:
    transport = stdio_of(connection)

    def busy() -> float:
        return transport.tree.seconds_starved() + processor_seconds(transport)

    before = busy()
    time.sleep(_SAMPLE)
    return ", and keeps a processor busy" if busy() - before > _SAMPLE / 2 else ""
