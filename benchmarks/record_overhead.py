"""What `seatrial record` adds to a call's round trip on server-memory, and whether its memory grows.

Usage: record_overhead.py [CALLS_FOR_MEMORY]
"""

import json
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import psutil
from common import ENV, describe_machine, memory_server

SEATRIAL = Path(sys.executable).with_name("seatrial")
ROUNDS, CALLS_IN_A_ROUND = 30, 100
ENTITIES = [{"name": f"boat {n}", "entityType": "boat", "observations": ["floats", "is blue"]} for n in range(20)]


class Client:
    """The least that a client can do, so that its own work does not hide the proxy's."""

    def __init__(self, command, store):
        self.process = subprocess.Popen(
            command,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            env=ENV | {"MEMORY_FILE_PATH": str(store)},
        )
        self.id = 0
        info = {"name": "benchmark", "version": "1"}
        self.request("initialize", {"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": info})
        self.process.stdin.write(b'{"jsonrpc":"2.0","method":"notifications/initialized"}\n')
        self.call("create_entities", {"entities": ENTITIES})

    def request(self, method, params):
        self.id += 1
        line = json.dumps({"jsonrpc": "2.0", "id": self.id, "method": method, "params": params}).encode() + b"\n"
        began = time.perf_counter()
        self.process.stdin.write(line)
        self.process.stdin.flush()
        reply = json.loads(self.process.stdout.readline())
        seconds = time.perf_counter() - began
        assert reply["id"] == self.id, reply
        assert not reply["result"].get("isError"), reply
        return seconds

    def call(self, name, arguments):
        return self.request("tools/call", {"name": name, "arguments": arguments})

    def median_seconds(self, name, arguments):
        return statistics.median(self.call(name, arguments) for _ in range(CALLS_IN_A_ROUND))


def round_trips(direct, proxied, name, arguments):
    pairs = []
    for round in range(-5, ROUNDS):  # the first ones let Node compile
        order = (direct, proxied) if round % 2 else (proxied, direct)
        medians = {client: client.median_seconds(name, arguments) for client in order}
        pairs += [(medians[direct], medians[proxied])] if round >= 0 else []
    alone, through = (statistics.median(side) * 1000 for side in zip(*pairs, strict=True))
    low, ratio, high = statistics.quantiles(second / first for first, second in pairs)
    print(f"{name}: {alone:.3f} ms alone, {through:.3f} ms recorded: x{ratio:.2f} (quartiles {low:.2f} to {high:.2f})")


def memory(proxied, calls):
    for done in range(1, calls + 1):
        proxied.call("search_nodes", {"query": f"boat {done}"})
        if done in (calls // 10, calls // 2, calls):
            print(f"after {done:,} calls: {psutil.Process(proxied.process.pid).memory_info().rss / 2**20:.1f} MiB")


def main():
    describe_machine()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        direct = Client(memory_server(), folder / "direct.jsonl")
        proxy = [SEATRIAL, "record", "-o", folder / "calls.jsonl", "--", *memory_server()]
        proxied = Client(proxy, folder / "proxied.jsonl")
        round_trips(direct, proxied, "search_nodes", {"query": "boat 7"})
        round_trips(direct, proxied, "read_graph", {})
        memory(proxied, int(sys.argv[1]) if sys.argv[1:] else 100_000)
        for client in (direct, proxied):
            client.process.communicate()
        with (folder / "calls.jsonl").open("rb") as file:
            assert sum(1 for _ in file) == proxied.id


if __name__ == "__main__":
    main()
