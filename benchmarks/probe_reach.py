"""How many read-only tools `vet --probe` reaches on real local servers with no settings, and what it costs.

    python benchmarks/probe_reach.py [--rounds N] [--checks N] [--findings] [SERVER...]

The cost is the time of `vet --probe` over that of `vet`, run in turns as whole processes. Each is taken without the
time in which a tool, prompt or resource was at work, as its trace shows. The median of the rounds is given.
`--checks 20` also saves a baseline with --probe, and counts the runs of `check --probe` that exit 0. What fails a check
with no probe too, such as a banner on stdout, is ignored in them.
"""

import argparse
import json
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from common import ENV, describe_machine
from local_servers import SERVERS

SEATRIAL = Path(sys.executable).with_name("seatrial")
CALLS = ("tools/call", "prompts/get", "resources/read")


def seatrial(project, server, *words):
    line = [SEATRIAL, *words, *server.flags()]
    return subprocess.run(line, cwd=project, env=ENV, capture_output=True, encoding="utf-8")


def messages(trace):
    for entry in map(json.loads, trace.read_text("utf-8").splitlines()[1:]):
        for line in entry["data"].splitlines() if entry["channel"] in ("stdin", "stdout") else ():
            try:
                message = json.loads(line)
            except ValueError:  # vet sends some on purpose
                continue
            if isinstance(message, dict) and "id" in message:
                yield entry["ms"] / 1000, (entry["connection"], repr(message["id"])), message.get("method")


def calls_in(trace):
    """How many calls were answered, and for how long at least one was waiting for its answer."""
    sent, spans = {}, []
    for at, key, method in messages(trace):
        if method in CALLS:
            sent[key] = at
        elif method is None and key in sent:
            spans.append((sent.pop(key), at))
    busy = covered = 0.0
    for start, end in sorted(spans):
        busy, covered = busy + max(0.0, end - max(start, covered)), max(covered, end)
    return len(spans), busy


def vet(project, server, *words):
    """The report, the number of calls, and the seconds that the calls do not account for."""
    trace, began = project / "trace.jsonl", time.perf_counter()
    run = seatrial(project, server, "vet", *words, "--format", "json", "--trace", trace)
    seconds = time.perf_counter() - began
    if run.returncode not in (0, 2):
        sys.exit(run.stderr or run.stdout)
    calls, busy = calls_in(trace)
    return json.loads(run.stdout), calls, seconds - busy


def read_only_tools(project, server):
    seatrial(project, server, "baseline", "save").check_returncode()
    tools = json.loads((project / "seatrial-baseline.json").read_text("utf-8"))["tools"]
    return {name for name, tool in tools.items() if tool.get("annotations", {}).get("readOnlyHint") is True}


def clean_checks(project, server, runs):
    seatrial(project, server, "baseline", "save", "--probe").check_returncode()
    plain = json.loads(seatrial(project, server, "check", "--format", "json").stdout)["findings"]
    known = [{"id": one["id"], "reason": "It needs no probe."} for one in plain if one["severity"] == "breaking"]
    (project / "seatrial.yaml").write_text(json.dumps({"ignore": known}))
    checks = [seatrial(project, server, "check", "--probe") for _ in range(runs)]
    print("".join(run.stdout for run in checks if run.returncode), end="", file=sys.stderr)
    return f"{sum(run.returncode == 0 for run in checks)} of {runs}"


def measure(name, options):
    """Print a server's row. Returns how many tools were reached, how many read, and the lines to show afterwards."""
    with SERVERS[name]() as server, tempfile.TemporaryDirectory() as folder:
        project = Path(folder)
        readers = read_only_tools(project, server)
        pairs = [(vet(project, server), vet(project, server, "--probe")) for _ in range(options.rounds)]
        checks = [clean_checks(project, server, options.checks)] if options.checks else []
    ratio = statistics.median(probed[2] / plain[2] for plain, probed in pairs)
    report, calls, _ = pairs[0][1]
    reached = len(readers.intersection(report["coverage"]["reached"]))
    findings = [found for found in report["findings"] if found["rule"].startswith(("response.", "results."))]
    print(row(name, f"{reached} of {len(readers)}", calls, len(findings), f"{ratio:.1f}", *checks), flush=True)
    missed = [one for one in report["coverage"]["unreached"] if one["name"] in readers]
    lines = [f"{name}: {one['name']} was not reached: {one['reason']}" for one in missed]
    for found in findings if options.findings else ():
        lines.append(f"\n{name}: {found['id']} ({found['severity']}) {found['message']}\n{found.get('evidence', '')}")
    return reached, len(readers), lines


def row(*cells):
    return f"| {' | '.join(map(str, cells))} |"


def main():
    parser = argparse.ArgumentParser(description="Print the table of the read-only tools that a probe reaches.")
    parser.add_argument("servers", nargs="*", metavar="SERVER", help=f"of {', '.join(SERVERS)}; all by default")
    parser.add_argument("--rounds", type=int, default=3, metavar="N", help="pairs of runs to time")
    parser.add_argument("--checks", type=int, default=0, metavar="N", help="runs of check --probe on each server")
    parser.add_argument("--findings", action="store_true", help="print each finding about the answers")
    options = parser.parse_args()
    if options.rounds < 1 or not set(options.servers) <= set(SERVERS):
        parser.error(f"give at least one round, and only these servers: {', '.join(SERVERS)}")
    describe_machine()
    titles = ["Server", "Read-only tools reached", "Calls", "Findings", "Time over `vet`'s"]
    titles += ["Checks that exit 0"] * bool(options.checks)
    print(row(*titles), "|---" * len(titles) + "|", sep="\n")
    reached, readers, lines = zip(*(measure(name, options) for name in options.servers or SERVERS), strict=True)
    print(f"\nReached {sum(reached)} of {sum(readers)} ({sum(reached) / sum(readers):.0%}).")
    print(*(line for own in lines for line in own), sep="\n")


if __name__ == "__main__":
    main()
