"""How diffing, capturing and vet's lints grow from 1,000 real tools to 10,000.

    python benchmarks/scale.py

The tools come from the recorded releases in SEATRIAL_TEST_DATA (default ../shared), repeated under new names. One in
twenty has a schema that really changed between two releases. Each large run follows ten small ones, which take about
as long, so that a machine whose speed wanders slows both alike. Times are medians, and memory is the peak that
tracemalloc sees in a further run.
"""

import gc
import json
import statistics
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
ROUNDS = 7


def catalogs(size):
    pairs = [pair for old, new in release_pairs() for pair in kept_tools(old, new)]
    changed = [(old, new) for old, new in pairs if old["inputSchema"] != new["inputSchema"]]
    # The same 50 changes at every size, spread over all the servers, so that sizes differ in nothing else.
    changing, steady = cycle(changed[:: len(changed) // 50][:50]), cycle((new, new) for _, new in pairs)
    rows = [next(steady if index % CHANGED_EVERY else changing) for index in range(size)]
    return [[{**row[side], "name": f"{row[side]['name']}_{n}"} for n, row in enumerate(rows)] for side in (0, 1)]


def milliseconds(work):
    began = time.perf_counter()
    work()
    return (time.perf_counter() - began) * 1000


def megabytes(work):
    tracemalloc.start()
    work()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak / 2**20


def jobs(size, folder):
    old, new = catalogs(size)
    before, after = create_snapshot(tools=old), create_snapshot(tools=new)
    listed = Path(folder, f"{size}.json")
    listed.write_text(json.dumps(new))
    return {
        "diff": lambda: diff_snapshots(before, after),
        "capture": lambda: capture([sys.executable, HERE / "instant_server.py", listed]),
        "lints": lambda: vet_snapshot(after, VetOptions()),
    }


def compare(name, small, large):
    first = milliseconds(small)
    pairs = [(statistics.mean(milliseconds(small) for _ in range(10)), milliseconds(large)) for _ in range(ROUNDS)]
    usual, growth = statistics.median(less for less, _ in pairs), statistics.median(more / less for less, more in pairs)
    memory = megabytes(small)
    print(
        f"{name:<8} 1,000 tools: {usual:.0f} ms ({first:.0f} ms the first time), {memory:.1f} MB; "
        f"10,000: {growth:.1f} x the time, {megabytes(large) / memory:.1f} x the memory"
    )


def main():
    describe_machine()
    with tempfile.TemporaryDirectory() as folder:
        small, large = jobs(1_000, folder), jobs(10_000, folder)
        gc.freeze()  # or the small runs would pay for sweeping the large catalogs
        for name in small:
            compare(name, small[name], large[name])


if __name__ == "__main__":
    main()
