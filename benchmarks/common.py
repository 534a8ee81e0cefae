"""What the timing benchmarks share."""

import os
import platform
import subprocess
import sys
import time
from pathlib import Path

HERE = Path(__file__).resolve().parent
ROOT = HERE.parent
DATA = Path(os.environ.get("SEATRIAL_TEST_DATA", ROOT.parent / "shared"))
# As on a developer's machine: bytecode is cached, and this is not CI.
ENV = {name: value for name, value in os.environ.items() if name not in ("PYTHONDONTWRITEBYTECODE", "CI")}


def memory_server():
    script = ROOT / ".cache/node/node_modules/@modelcontextprotocol/server-memory/dist/index.js"
    if not script.exists():
        sys.exit("server-memory is not installed: run `make servers`")
    return ["node", script]


def seconds(command, cwd):
    """How long a whole process takes. It must succeed."""
    began = time.perf_counter()
    subprocess.run(command, cwd=cwd, env=ENV, check=True, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    return time.perf_counter() - began


def describe_machine():
    print(f"{platform.system()} {platform.machine()}, {os.cpu_count()} cores, Python {platform.python_version()}")
