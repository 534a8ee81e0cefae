"""Checking 20 servers from one config, against checking them one by one.

python benchmarks/many_servers.py [ROUNDS]
"""

import json
import statistics
import sys
import tempfile
from pathlib import Path

from common import describe_machine, memory_server, seconds

SERVERS = 20


def main():
    rounds = int(sys.argv[1]) if sys.argv[1:] else 3
    describe_machine()
    program, script = memory_server()
    entries = {f"memory-{number}": {"command": program, "args": [str(script)]} for number in range(SERVERS)}
    with tempfile.TemporaryDirectory() as project:
        Path(project, "mcp.json").write_text(json.dumps({"mcpServers": entries}))

        def run(*words):
            return seconds([sys.executable, "-m", "seatrial", *words, "--mcp-config", "mcp.json"], project)

        run("baseline", "save")
        timings = [
            (run("check"), sum(run("check", "--server", name) for name in entries), run("check", "--jobs", "1"))
            for _ in range(rounds)
        ]
    print(f"{SERVERS} copies of server-memory together: {statistics.median(row[0] for row in timings):.1f} s")
    for column, label in ((1, "one command for each"), (2, "one command with --jobs 1")):
        print(f"  {statistics.median(row[0] / row[column] for row in timings):.0%} of the time of {label}")


if __name__ == "__main__":
    main()
