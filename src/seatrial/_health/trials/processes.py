"""Which process of a tree is the server, since a launcher such as npx or a shell hands its streams on."""

from __future__ import annotations

import contextlib
import os
import re
from collections.abc import Callable, Iterable
from typing import NamedTuple

import psutil

from seatrial._core.text import shorten, visible
from seatrial._transport.stdio import StdioTransport

_SMALLEST_MESSAGE = 30  # bytes; an event loop's own wake-ups are smaller


class ProcessRoles(NamedTuple):
    servers: frozenset[int] = frozenset()  # they read the request and wrote the reply
    stdin_sharers: tuple[str, ...] = ()  # the speakers' children whose stdin is the protocol's


def observe_roles(transport: StdioTransport, make_request: Callable[[], object]) -> ProcessRoles:
    """Watch who does the work of one request. Only Linux can tell."""
    descendants = transport.tree.descendants()
    if not descendants:
        return ProcessRoles()
    before = {pid: _traffic(pid) for pid in (transport.tree.process.pid, *descendants)}
    make_request()
    servers = frozenset(
        pid
        for pid, counts in before.items()
        if counts
        and all(now - then >= _SMALLEST_MESSAGE for now, then in zip(_traffic(pid) or counts, counts, strict=True))
    )
    launchers = {ancestor for pid in servers for ancestor in _ancestors(pid)}
    children = [pid for pid in descendants if pid not in servers | launchers and servers & set(_ancestors(pid))]
    return ProcessRoles(servers, tuple(commands_of(pid for pid in children if _shares_stdin(transport, pid))))


def silent_readers(transport: StdioTransport) -> dict[int, int]:
    """How much each child that shares stdin has read. The server behind a launcher is none: it has written replies."""
    replies = sum(len(frame.raw) for frame in transport.frames if frame.message is not None)
    traffic = {pid: _traffic(pid) for pid in transport.tree.descendants() if _shares_stdin(transport, pid)}
    return {pid: counts[0] for pid, counts in traffic.items() if counts and counts[1] < replies}


def commands_of(pids: Iterable[int]) -> list[str]:
    commands = []
    for pid in pids:
        with contextlib.suppress(psutil.Error):
            command = " ".join(psutil.Process(pid).cmdline())
            # Python's own helper reads no input, and ends with its parent.
            if command and "multiprocessing.resource_tracker" not in command:
                commands.append(visible(shorten(command)))
    return commands


def processor_seconds(transport: StdioTransport) -> float:
    """How long the living processes of the tree have run."""
    seconds = 0.0
    for pid in (transport.tree.process.pid, *transport.tree.descendants()):
        with contextlib.suppress(psutil.Error):
            seconds += sum(psutil.Process(pid).cpu_times()[:2])
    return seconds


def _traffic(pid: int) -> list[int]:
    try:
        with open(f"/proc/{pid}/io", "rb") as file:
            return [int(number) for number in re.findall(rb"[rw]char: (\d+)", file.read())]
    except OSError:
        return []


def _ancestors(pid: int) -> list[int]:
    try:
        return [parent.pid for parent in psutil.Process(pid).parents()]
    except psutil.Error:
        return []


def _shares_stdin(transport: StdioTransport, pid: int) -> bool:
    assert transport.tree.process.stdin
    try:
        return os.path.samestat(os.stat(f"/proc/{pid}/fd/0"), os.fstat(transport.tree.process.stdin.fileno()))
    except (OSError, ValueError):
        return False
