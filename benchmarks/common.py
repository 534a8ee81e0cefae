"""What the benchmarks share."""

import json
import os
import platform
import subprocess
import sys
import time
from itertools import pairwise
from pathlib import Path

HERE = Path(__file__).resolve().parent
ROOT = HERE.parent
DATA = Path(os.environ.get("SEATRIAL_TEST_DATA", ROOT.parent / "shared"))
# As on a developer's machine: bytecode is cached, and this is not CI.
ENV = {name: value for name, value in os.environ.items() if name not in ("PYTHONDONTWRITEBYTECODE", "CI")}


def corpus(name):
    if not (folder := DATA / "corpus" / name).is_dir():
        sys.exit(f"No test data at {DATA}: set SEATRIAL_TEST_DATA.")
    return folder


def release_pairs():
    """The tool lists of each two consecutive recorded releases."""
    for folder in sorted(corpus("releases").glob("*/")):
        releases = [json.loads(path.read_text("utf-8")) for path in folder.glob("*.json")]
        yield from pairwise(release["tools"] for release in sorted(releases, key=lambda one: one["sequence"]))


def kept_tools(old, new):
    later = {tool["name"]: tool for tool in new}
    return [(tool, later[tool["name"]]) for tool in old if tool["name"] in later]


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
