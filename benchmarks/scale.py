"""How diffing, capturing and vet's lints grow from 1,000 real tools to 10,000.

    python benchmarks/scale.py

The tools come from the recorded releases in SEATRIAL_TEST_DATA (default ../shared), repeated under new names. One in
twenty has a schema that really changed between two releases. Time is the best of five runs, and memory is the peak
that tracemalloc sees in a further one.
"""

import json
import sys
import tempfile
import time
import tracemalloc
from itertools import cycle
from pathlib import Path

from common import HERE, describe_machine, kept_tools, release_pairs

from seatrial import capture, create_snapshot, diff_snapshots
from seatrial._health.vet import VetOptions, vet_snapshot

CHANGED_EVERY = 20


def catalogs(size):
    pairs = [pair for old, new in release_pairs() for pair in kept_tools(old, new)]
    changed = [(old, new) for old, new in pairs if old["inputSchema"] != new["inputSchema"]]
    # The same 50 changes at every size, spread over all the servers, so that sizes differ in nothing else.
    changing, steady = cycle(changed[:: len(changed) // 50][:50]), cycle((new, new) for _, new in pairs)
    rows = [next(steady if index % CHANGED_EVERY else changing) for index in range(size)]
    return [[{**row[side], "name": f"{row[side]['name']}_{n}"} for n, row in enumerate(rows)] for side in (0, 1)]


def measure(work):
    timings = []
    for _ in range(5):
        began = time.perf_counter()
        work()
        timings.append(time.perf_counter() - began)
    tracemalloc.start()
    work()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return min(timings) * 1000, peak / 2**20, timings[0] * 1000


def figures(size, folder):
    old, new = catalogs(size)
    before, after = create_snapshot(tools=old), create_snapshot(tools=new)
    listed = Path(folder, "tools.json")
    listed.write_text(json.dumps(new))
    return {
        "diff": measure(lambda: diff_snapshots(before, after)),
        "capture": measure(lambda: capture([sys.executable, HERE / "instant_server.py", listed])),
        "lints": measure(lambda: vet_snapshot(after, VetOptions())),
    }


def main():
    describe_machine()
    with tempfile.TemporaryDirectory() as folder:
        small, large = figures(1_000, folder), figures(10_000, folder)
    for name, (ms, megabytes, first_ms) in small.items():
        more_ms, more_megabytes, _ = large[name]
        print(
            f"{name:<8} 1,000 tools: {ms:.0f} ms ({first_ms:.0f} ms the first time), {megabytes:.1f} MB; "
            f"10,000: {more_ms / ms:.1f} x the time, {more_megabytes / megabytes:.1f} x the memory"
        )


if __name__ == "__main__":
    main()
