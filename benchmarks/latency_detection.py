"""How often `check` catches a tool slowed from 20 ms to 30 ms, and how often it flags an unchanged one.

Usage: python benchmarks/latency_detection.py [--slowed 20] [--unchanged 100] [--busy 0]

Each run is the installed command. One server has a tool that waits and a tool that computes; both are compared with
timings that are saved afresh every ten runs, and with the old server. --busy keeps that many cores busy during the
checks, but not while timings are saved.
"""

import argparse
import contextlib
import hashlib
import json
import os
import shlex
import shutil
import subprocess
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

SEATRIAL = shutil.which("seatrial", path=Path(sys.executable).parent) or "seatrial"
TOOLS = ("waits", "computes")
RUNS_PER_BASELINE = 10

SERVER = """
import hashlib, json, sys, time

milliseconds, rounds_per_ms = map(float, sys.argv[1:])
work = {
    "waits": lambda: time.sleep(milliseconds / 1000),
    "computes": lambda: hashlib.pbkdf2_hmac("sha256", b"", b"", int(milliseconds * rounds_per_ms)),
}
tool = {"description": "Takes a while.", "inputSchema": {"type": "object"}, "annotations": {"readOnlyHint": True}}
info = {"name": "timed", "version": "1"}
results = {
    "initialize": {"protocolVersion": "2025-11-25", "capabilities": {"tools": {}}, "serverInfo": info},
    "ping": {},
    "tools/list": {"tools": [{"name": name, **tool} for name in work]},
    "tools/call": {"content": [{"type": "text", "text": "done"}]},
}
for request in map(json.loads, sys.stdin):
    if request["method"] == "tools/call":
        work[request["params"]["name"]]()
    if "id" in request:
        result = results.get(request["method"])
        reply = {"error": {"code": -32601, "message": "Method not found"}} if result is None else {"result": result}
        print(json.dumps({"jsonrpc": "2.0", "id": request["id"], **reply}), flush=True)
"""


def rounds_per_ms():
    def once():
        start = time.thread_time()
        hashlib.pbkdf2_hmac("sha256", b"", b"", 100_000)
        return time.thread_time() - start

    return 100 / min(once() for _ in range(5))


@contextlib.contextmanager
def busy(cores):
    hogs = [subprocess.Popen([sys.executable, "-c", "while True: pass"]) for _ in range(cores)]
    try:
        yield
    finally:
        for hog in hogs:
            hog.kill()
            hog.wait()


def seatrial(folder, *words):
    process = subprocess.run([SEATRIAL, *words], cwd=folder, capture_output=True, text=True, check=False)
    if process.returncode not in (0, 2):
        sys.exit(f"seatrial exited {process.returncode}\n{process.stdout}{process.stderr}")
    return process.stdout


def verdicts(folder, server, against, milliseconds, runs, cores):
    seen = {tool: Counter() for tool in TOOLS}
    for run in range(runs):
        if against == "timings" and run % RUNS_PER_BASELINE == 0:
            seatrial(folder, "baseline", "save", "--probe", "--", *server(20))
        mode = ["--probe"] if against == "timings" else ["--against-server", shlex.join(server(20))]
        with busy(cores):
            report = json.loads(seatrial(folder, "check", *mode, "--format", "json", "--", *server(milliseconds)))
        for row in report["latency"]["tools"]:
            seen[row["name"]][row["verdict"]] += 1
    return seen


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--slowed", type=int, default=20, help="runs with the tools at 30 ms")
    parser.add_argument("--unchanged", type=int, default=100, help="runs with the tools at 20 ms")
    parser.add_argument("--busy", type=int, default=0, help="cores to keep busy")
    options = parser.parse_args()
    pace = rounds_per_ms()
    print("| Against | Tool | Time | Reported slower | Low confidence | Load |\n|---|---|---|---|---|---|")
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "server.py").write_text(SERVER)

        def server(milliseconds):
            return [sys.executable, "server.py", str(milliseconds), str(pace)]

        for against in ("timings", "server"):
            for milliseconds, runs in ((30, options.slowed), (20, options.unchanged)):
                seen = verdicts(folder, server, against, milliseconds, runs, options.busy)
                load = f"{os.getloadavg()[0]:.1f}" if hasattr(os, "getloadavg") else "unknown"
                for tool, counts in seen.items():
                    cells = (
                        against,
                        tool,
                        f"{milliseconds} ms",
                        f"{counts['slower']} of {runs}",
                        counts["undecided"],
                        load,
                    )
                    print(f"| {' | '.join(map(str, cells))} |", flush=True)


if __name__ == "__main__":
    main()
