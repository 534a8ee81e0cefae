"""How long a full `vet` of a healthy server takes, against its limit: one start of the server, and the quiet spell.

    python benchmarks/vet_time.py [ROUNDS]

A start is floor.py's whole run: start, shake hands, list and close. The two are timed in turn, as whole processes, and
the ratio is the median of the pairs. A further run, with a trace, shows where the time goes.
The real servers are those that `make servers` installs.
"""

import json
import os
import statistics
import sys
import tempfile
from itertools import groupby, pairwise
from pathlib import Path

from common import HERE, ROOT, describe_machine, memory_server, seconds

from seatrial._health.options import VetOptions

BIN = Path(sys.executable).parent
QUIET_SPELL = VetOptions().idle
SHORTEST_WAIT = 0.1


def timed(command, folder):
    """The seconds on the clock, and on the processors, of a process and all that it started."""
    before = os.times()
    clock = seconds(command, folder)
    after = os.times()
    return clock, after.children_user + after.children_system - before.children_user - before.children_system


def show_processes(trace):
    """For each start: when it began, how long it booted, was left waiting, worked and took to exit, and its end."""
    entries = sorted(map(json.loads, trace.read_text("utf-8").splitlines()[1:]), key=lambda entry: entry["connection"])
    print("  " + "".join(f"{title:>9}" for title in ("process", "began", "boot", "waits", "work", "exit", "ended")))
    for number, group in groupby(entries, key=lambda entry: entry["connection"]):
        own = [(entry["ms"] / 1000, entry["channel"]) for entry in group]
        began, ended = own[0][0], own[-1][0]
        ready = next(at for at, channel in own if channel == "stdout")
        left = next(at for at, channel in own if channel == "event" and at > ready)
        gaps = [later - at for (at, _), (later, _) in pairwise(own) if ready <= at < left]
        waits = sum(gap for gap in gaps if gap > SHORTEST_WAIT)
        times = (began, ready - began, waits, left - ready - waits, ended - left, ended)
        print(f"  {number:>9}" + "".join(f"{time:>7.2f} s" for time in times))


def main(rounds):
    describe_machine()
    servers = {
        "bare Python": [sys.executable, ROOT / "tests/health/faulty_server"],  # with no fault switched on
        "server-memory": memory_server(),
        "mcp-server-time": [BIN / "mcp-server-time", "--local-timezone", "UTC"],
    }
    with tempfile.TemporaryDirectory() as folder:
        for name, server in servers.items():
            commands = [sys.executable, HERE / "floor.py", *server], [BIN / "seatrial", "vet", "--", *server]
            # The first round fills the caches.
            _, *pairs = ([timed(command, folder) for command in commands] for _ in range(rounds + 1))
            ratio = statistics.median(vet[0] / (start[0] + QUIET_SPELL) for start, vet in pairs)
            print(f"\n{name}: {ratio:.2f} times the limit")
            for title, runs in zip(("one start", "vet"), zip(*pairs, strict=True), strict=True):
                clock, busy = map(statistics.median, zip(*runs, strict=True))
                print(f"  {title:>9}{clock:>7.2f} s, and {busy:.2f} processor seconds")
            trace = Path(folder, "trace.jsonl")
            seconds([BIN / "seatrial", "vet", "--trace", trace, "--", *server], folder)
            show_processes(trace)


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 5)
