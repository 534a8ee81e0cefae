"""The time and memory of `diff --traffic` as the calls grow a hundredfold. Not for Windows.

Usage: traffic_scale.py [MOST_CALLS]
"""

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

from common import ENV, describe_machine

SEATRIAL = Path(sys.executable).with_name("seatrial")


def write_snapshot(path, most):
    properties = {"query": {"type": "string"}, "limit": {"type": "integer", "maximum": most}}
    schema = {"type": "object", "properties": properties, "required": ["query"]}
    path.write_text(json.dumps({"tools": [{"name": "search", "description": "Finds.", "inputSchema": schema}]}))


def write_calls(path, calls):
    """No two are alike, and one in forty is broken."""
    with path.open("w") as file:
        for number in range(calls):
            arguments = {"query": f"note {number}", "limit": 10 if number % 40 else 80}
            record = {
                "format": "seatrial-traffic/1",
                "server": {"name": "notes", "version": "1.0.0"},
                "method": "tools/call",
                "params": {"name": "search", "arguments": arguments},
                "outcome": "success",
                "result": {"content": [{"type": "text", "text": "Buy rope"}]},
            }
            file.write(json.dumps(record) + "\n")


def measure(folder, calls):
    write_calls(folder / "calls.jsonl", calls)
    command = [SEATRIAL, "diff", "old.json", "new.json", "--traffic", "calls.jsonl", "--format", "json"]
    process = subprocess.Popen(command, cwd=folder, env=ENV, stdout=subprocess.PIPE)
    report = json.load(process.stdout)
    usage = os.wait4(process.pid, 0)[2]
    assert report["findings"][0]["traffic"] == {"calls": calls, "broken": len(range(0, calls, 40))}, report
    seconds, peak = usage.ru_utime + usage.ru_stime, usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)
    print(f"{calls:>9,} calls: {seconds:5.1f} s of processor, {seconds / calls * 1e6:3.0f} µs a call, {peak:.0f} MiB")


def main():
    describe_machine()
    most = int(sys.argv[1]) if sys.argv[1:] else 1_000_000
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        write_snapshot(folder / "old.json", 100)
        write_snapshot(folder / "new.json", 50)
        for calls in (most // 100, most // 10, most):
            measure(folder, calls)


if __name__ == "__main__":
    main()
