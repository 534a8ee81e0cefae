"""How many of the bugs that are planted in tests/stateful_servers are found, one at a time and with no settings.

    python benchmarks/planted_bugs.py [probe | fuzz] [NAME_GLOB] [--seeds N]

A bug is found when a warning or worse names its tool, prompt or template, and the healthy server has no such finding.
`probe` runs `check --probe`, against a baseline that knows no answer, and `check --against-server` for the bugs that
only show beside the release before. `fuzz` runs `fuzz --sandbox`. Each run gets a fresh data folder.
`--seeds 20` fuzzes each healthy server with that many seeds.
"""

import argparse
import json
import shlex
import subprocess
import sys
import tempfile
from fnmatch import fnmatchcase
from pathlib import Path

from common import ENV, ROOT

sys.path.insert(0, str(ROOT / "tests"))
from stateful_servers import BUGS, PROGRAMS, command

SEATRIAL = Path(sys.executable).with_name("seatrial")


def warnings(mode, server, bug, project, seed=0):
    """The warnings and worse of one run."""
    # Not in the system's temporary folder, which the sandbox replaces.
    with tempfile.TemporaryDirectory(dir=project) as place:
        data = Path(place, "data")
        subprocess.run(command(server, data), env=ENV, stdin=subprocess.DEVNULL, check=True)  # this fills the folder
        if mode == "fuzz":
            words = ["fuzz", "--sandbox", "--seed", str(seed)]
        elif bug and bug.startswith("release-"):
            words = ["check", "--against-server", shlex.join(command(server, data))]
        else:
            words = ["check", "--probe"]
        line = [SEATRIAL, *words, "--format", "json", "--", *command(server, data, bug)]
        run = subprocess.run(line, cwd=project, env=ENV, capture_output=True, encoding="utf-8")
    if "findings" not in (report := json.loads(run.stdout or "{}")):
        sys.exit(f"{server} {bug or 'healthy'}: {run.stderr or run.stdout}")
    return [found for found in report["findings"] if found["severity"] != "info"]


def try_server(mode, server, bugs, project, seeds):
    """Print a line for each bug. Returns how many were found, and how many findings the healthy server has."""
    (project / "seatrial.yaml").write_text("latency: {enabled: false}\n")
    save = [SEATRIAL, "baseline", "save", "--", *command(server, project / "data")]
    subprocess.run(save, cwd=project, env=ENV, check=True, capture_output=True)
    healthy = {found["id"] for seed in range(seeds) for found in warnings(mode, server, None, project, seed)}
    print(f"{server:8} {'(healthy)':30} {' '.join(sorted(healthy)) or 'no finding'}", flush=True)
    total = 0
    for bug in bugs:
        new = [found for found in warnings(mode, server, bug.name, project) if found["id"] not in healthy]
        own = sorted({found["rule"] for found in new if found.get("name") == bug.at})
        others = [found["id"] for found in new if found.get("name") != bug.at]
        also = f"; elsewhere: {' '.join(others)}" if others else ""
        print(f"{server:8} {bug.name:30} {' '.join(own) or 'MISSED'}{also}", flush=True)
        total += bool(own)
    return total, len(healthy)


def main():
    parser = argparse.ArgumentParser(description="Run each planted bug through the command that should find it.")
    parser.add_argument("mode", nargs="?", choices=("probe", "fuzz"), default="probe")
    parser.add_argument("glob", nargs="?", default="*", metavar="NAME_GLOB")
    parser.add_argument("--seeds", type=int, default=1, metavar="N", help="runs on each healthy server")
    options = parser.parse_args()
    chosen = [bug for bug in BUGS if bug.found_by == options.mode and fnmatchcase(bug.name, options.glob)]
    if not chosen:
        parser.error(f"bugs.tsv has no {options.mode} bug named {options.glob}")
    (parent := (ROOT / ".cache/local-data").resolve()).mkdir(parents=True, exist_ok=True)
    outcomes = []
    for server in PROGRAMS:
        if bugs := [bug for bug in chosen if bug.server == server]:
            with tempfile.TemporaryDirectory(dir=parent) as project:
                outcomes.append(try_server(options.mode, server, bugs, Path(project), options.seeds))
    found, alarms = map(sum, zip(*outcomes, strict=True))
    print(f"\nFound {found} of {len(chosen)} ({found / len(chosen):.0%}). Findings on the healthy servers: {alarms}.")


if __name__ == "__main__":
    main()
