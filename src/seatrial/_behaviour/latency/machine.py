"""The machine that the times are taken on: what it is, and how fast it is just now."""

from __future__ import annotations

import contextlib
import hashlib
import os
import platform
import re
import time
from collections.abc import Callable
from pathlib import Path

from seatrial._transport.server import ServerObject
from seatrial._transport.stdio import StdioTransport
from seatrial._transport.transport import Transport

# Timings on file are compared with this, so it must never change. It outlasts a scheduler's time slice, so that
# competing for a core shows, and it runs in C, so that the version of Python does not.
_PACE_ROUNDS = 30_000
_RUNS_ELSEWHERE = ("docker", "podman", "nerdctl", "kubectl", "ssh", "wsl", "container")


def machine_name() -> str:
    """The kind of machine, with nothing that tells one of that kind from another."""
    processor = ""
    with contextlib.suppress(OSError):
        match = re.search(r"model name\s*: (.+)", Path("/proc/cpuinfo").read_text(errors="replace"))
        processor = match[1] if match else ""
    kind = f"{platform.system()} {platform.machine()}, {os.cpu_count()} cores"
    return ", ".join(filter(None, (kind, processor or platform.processor())))


def pace_ms(clock: Callable[[], float] = time.perf_counter) -> float:
    start = clock()
    hashlib.pbkdf2_hmac("sha256", b"", b"", _PACE_ROUNDS)
    return (clock() - start) * 1000


def cpu_seconds(transport: Transport) -> float | None:
    """How long the server and its children have computed so far, or None if that cannot be seen from here."""
    if not isinstance(transport, StdioTransport) or Path(transport.server.command).stem in _RUNS_ELSEWHERE:
        return None
    if isinstance(transport.server, ServerObject):  # its time cannot be told from ours
        return None
    import psutil

    try:
        times = [psutil.Process(pid).cpu_times() for pid in (transport.tree.process.pid, *transport.tree.descendants())]
    except psutil.Error:
        return None
    return sum(one.user + one.system + one.children_user + one.children_system for one in times)
