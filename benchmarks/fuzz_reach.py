"""How many tools `fuzz --sandbox` reaches on real local servers with no settings, and what it costs.

    python benchmarks/fuzz_reach.py [--findings] [--speed] [--memory] [SERVER...]

`--speed` gives the calls a second of the whole run, and of a bare client that makes the same starts and the same
calls. The bare client has no sandbox, so it leaves the canaries out. `--memory` gives seatrial's peak, and the peak
of a run with ten times the calls. Name git-2025.7.1 or filesystem-0.6.2 to try a release with a published fault.
"""

import argparse
import json
import os
import re
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from contextlib import suppress
from pathlib import Path

from common import ENV, describe_machine
from local_servers import OLD_SERVERS, SERVERS
from probe_reach import CALLS, SEATRIAL, row

ALL = SERVERS | OLD_SERVERS


def contents(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}


def fuzz(project, server, *words):
    """The report, the seconds that the run took, and its own peak in MB."""
    report, peak, began = project / "report.json", 0, time.perf_counter()
    line = [SEATRIAL, "fuzz", "--sandbox", "--format", "json", "--output", report, *map(str, words), *server.flags()]
    with subprocess.Popen(line, cwd=project, env=ENV) as run:
        while run.poll() is None:
            # The system's own figure for a child counts the server's memory too.
            with suppress(OSError, TypeError):
                peak = int(re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{run.pid}/status").read_text())[1])
            time.sleep(0.1)
    if run.returncode not in (0, 2):
        sys.exit(f"fuzz exited with {run.returncode}")
    return json.loads(report.read_text("utf-8")), time.perf_counter() - began, peak / 1024


def lines_by_start(trace):
    starts = defaultdict(list)
    for entry in map(json.loads, trace.read_text("utf-8").splitlines()[1:]):
        if entry["channel"] == "stdin":
            starts[entry["connection"]] += (line for line in entry["data"].splitlines() if "seatrial-" not in line)
    return starts.values()


def bare_rate(name, trace, traced_place):
    """The calls a second of a client that only sends the traced lines, and reads up to each reply."""
    calls = seconds = 0
    for lines in lines_by_start(trace):
        with ALL[name]() as server:
            own = [line.replace(str(traced_place), str(server.cwd.parent)) for line in lines]
            requests = [(f"{line}\n".encode(), one) for line in own if "method" in (one := json.loads(line))]
            pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
            began = time.perf_counter()
            with subprocess.Popen(server.words, cwd=server.cwd, env=ENV | server.env, **pipes) as process:
                for line, request in requests:
                    os.write(process.stdin.fileno(), line)
                    while "id" in request and json.loads(process.stdout.readline()).get("id") != request["id"]:
                        pass
                    calls += request["method"] in CALLS
                seconds += time.perf_counter() - began
                process.terminate()
    return calls / seconds


def measure(name, options):
    """Print a server's row. Returns how many tools were reached, how many it has, and the lines to show afterwards."""
    with ALL[name]() as server, tempfile.TemporaryDirectory() as folder:
        project, place = Path(folder), server.cwd.parent
        before = contents(place)
        report, seconds, peak = fuzz(project, server)
        coverage, calls = report["coverage"], report["calls"]
        findings = [found for found in report["findings"] if found["severity"] != "info"]
        cells = [f"{len(coverage['reached'])} of {coverage['total']}", f"{calls:,}", len(findings)]
        cells.append("yes" if contents(place) == before else "NO")
        if options.speed:
            fuzz(project, server, "--trace", trace := project / "trace.jsonl")
            bare = bare_rate(name, trace, place)
            cells += (f"{calls / seconds:.0f}", f"{bare:.0f}", f"{calls / seconds / bare:.2f}")
        if options.memory:
            cells += (f"{peak:.0f} MB", f"{fuzz(project, server, '--max-calls', 10 * calls)[2]:.0f} MB")
    print(row(name, *cells), flush=True)
    lines = [f"{name}: {one['name']} was not reached: {one['reason']}" for one in coverage["unreached"]]
    for found in findings if options.findings else ():
        lines.append(f"\n{name}: {found['id']} ({found['severity']}) {found['message']}\n{found.get('evidence', '')}")
    return len(coverage["reached"]), coverage["total"], lines


def main():
    parser = argparse.ArgumentParser(description="Print the table of the tools that fuzz reaches.")
    parser.add_argument(
        "servers", nargs="*", metavar="SERVER", help=f"of {', '.join(ALL)}; by default the current ones"
    )
    parser.add_argument("--findings", action="store_true", help="print each warning and failure")
    parser.add_argument("--speed", action="store_true", help="compare the calls a second with a bare client's")
    parser.add_argument("--memory", action="store_true", help="also make a run with ten times the calls")
    options = parser.parse_args()
    if not set(options.servers) <= set(ALL):
        parser.error(f"give only these servers: {', '.join(ALL)}")
    describe_machine()
    titles = ["Server", "Tools reached", "Calls", "Findings", "Folder unchanged"]
    titles += ["Calls a second", "A bare client's", "Ratio"] * options.speed
    titles += ["Memory", "At ten times the calls"] * options.memory
    print(row(*titles), "|---" * len(titles) + "|", sep="\n")
    reached, tools, lines = zip(*(measure(name, options) for name in options.servers or SERVERS), strict=True)
    print(f"\nReached {sum(reached)} of {sum(tools)} ({sum(reached) / sum(tools):.0%}).")
    print(*(line for own in lines for line in own), sep="\n")


if __name__ == "__main__":
    main()
