"""How long a full `vet` of a healthy server takes, against its budget of 3 s plus four start-ups.

    python benchmarks/vet_time.py [ROUNDS]

A start-up is floor.py's whole run: start, shake hands, list and close. The two are timed in turn, as whole processes.
The real servers are those that `make servers` installs.
"""

import statistics
import sys
import tempfile
from pathlib import Path

from common import HERE, ROOT, describe_machine, memory_server, seconds

BIN = Path(sys.executable).parent


def main(rounds):
    describe_machine()
    servers = {
        "bare Python": [sys.executable, ROOT / "tests/health/faulty_server"],  # with no fault switched on
        "server-memory": memory_server(),
        "mcp-server-time": [BIN / "mcp-server-time", "--local-timezone", "UTC"],
    }
    print(f"{'':18}{'start-up':>10}{'vet':>8}{'budget':>8}{'used':>7}")
    with tempfile.TemporaryDirectory() as folder:
        for name, server in servers.items():
            commands = [sys.executable, HERE / "floor.py", *server], [BIN / "seatrial", "vet", "--", *server]
            # The first round fills the caches.
            _, *pairs = ([seconds(command, folder) for command in commands] for _ in range(rounds + 1))
            start_up, vet = (statistics.median(times) for times in zip(*pairs, strict=True))
            used = statistics.median(vet / (3 + 4 * start_up) for start_up, vet in pairs)
            print(f"{name:18}{start_up:>8.2f} s{vet:>6.2f} s{3 + 4 * start_up:>6.2f} s{used:>7.0%}")


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 5)
