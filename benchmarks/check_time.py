"""Whole-process time of `seatrial check` and of mcp-contract, as ratios to floor.py.

    python benchmarks/check_time.py [ROUNDS]

Each tool is installed in a clean virtual environment. Every timed run follows a run of the floor, and the figure is
the median of those pairs' ratios. Memory is the checker's own peak, without the server's, and needs Linux.
"""

import contextlib
import re
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from common import ENV, HERE, ROOT, describe_machine, memory_server, seconds

PEER = "mcp-contract==0.6.0"


def installed(folder, requirement):
    subprocess.run([sys.executable, "-m", "venv", folder], env=ENV, check=True)
    seconds([folder / "bin/pip", "install", requirement], folder)
    return folder / "bin"


def peak_megabytes(command, cwd):
    peak = 0
    with subprocess.Popen(command, cwd=cwd, env=ENV, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        while process.poll() is None:
            with contextlib.suppress(OSError, TypeError):
                peak = int(re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{process.pid}/status").read_text())[1])
            time.sleep(0.001)
    return peak / 1024


def compare(name, server, ours, theirs, rounds):
    with tempfile.TemporaryDirectory() as project:
        seconds([ours / "seatrial", "init", "--", *server], project)
        seconds([ours / "seatrial", "baseline", "save"], project)
        seconds([theirs / "mcp-contract", "snapshot", "--", *server], project)
        floor = [ours / "python", HERE / "floor.py", *server]
        tools = {
            "seatrial": [ours / "seatrial", "check"],
            "mcp-contract": [theirs / "mcp-contract", "check", "--", *server],
        }
        for tool, command in tools.items():
            seconds(command, project)
            pairs = [(seconds(floor, project), seconds(command, project)) for _ in range(rounds)]
            low, ratio, high = statistics.quantiles(taken / least for least, taken in pairs)
            least, taken = (statistics.median(times) * 1000 for times in zip(*pairs, strict=True))
            print(
                f"{name:<15}{tool:<14}{ratio:5.2f} x floor (quartiles {low:.2f} to {high:.2f}); "
                f"{taken:.0f} ms against {least:.0f} ms; {peak_megabytes(command, project):.0f} MB"
            )


def main():
    rounds = int(sys.argv[1]) if sys.argv[1:] else 60
    describe_machine()
    with tempfile.TemporaryDirectory() as folder:
        ours, theirs = installed(Path(folder, "ours"), ROOT), installed(Path(folder, "theirs"), PEER)
        compare("instant server", [ours / "python", HERE / "instant_server.py"], ours, theirs, rounds)
        compare("server-memory", memory_server(), ours, theirs, rounds)


if __name__ == "__main__":
    main()
