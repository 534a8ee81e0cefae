"""Run the client scenarios of the official conformance suite. Usage: run.py [SCENARIO...]

These are the scenarios that the suite requires for each revision. They run one at a time, since some measure waits.
"""

import shlex
import shutil
import subprocess
import sys
from pathlib import Path

from ruamel.yaml import YAML

SUITE, VERSION = "@modelcontextprotocol/conformance", "0.2.0-alpha.12"
REVISIONS = ("2025-11-25", "2026-07-28")
NODE = 22

HERE = Path(__file__).resolve().parent
CACHE = HERE.parent.parent / ".cache"


def node():
    """A Node that is new enough for the suite: the system's, or else conda-forge's."""
    own = CACHE / f"node-{NODE}"
    for found in filter(None, (shutil.which("node"), shutil.which("node", path=own / "bin"))):
        if int(subprocess.check_output([found, "--version"], text=True).lstrip("v").split(".")[0]) >= NODE:
            return found
    if shutil.which("micromamba") is None:
        sys.exit(f"The suite needs Node {NODE} or newer. Install it, or micromamba, which will fetch it.")
    options = ["--yes", "--quiet", "--prefix", own, "--channel", "conda-forge"]
    subprocess.run(["micromamba", "create", *options, f"nodejs={NODE}"], check=True)
    return own / "bin" / "node"


def suite():
    folder = CACHE / f"conformance-{VERSION}"
    package = folder / "node_modules" / SUITE
    if not package.exists():
        options = ["--no-audit", "--no-fund", "--no-package-lock", "--ignore-scripts", "--loglevel=error"]
        subprocess.run(
            [shutil.which("npm") or "npm", "install", *options, "--prefix", folder, f"{SUITE}@{VERSION}"], check=True
        )
    return package


def main(chosen):
    package = suite()
    driver = shlex.join([sys.executable, str(HERE / "driver.py")])
    command = [node(), package / "dist" / "index.js", "client", "--command", driver, "--timeout", "90000"]
    scores = {}
    for revision in REVISIONS:
        required = YAML(typ="safe").load(package / "requirements" / f"{revision}.yaml")["client"]
        for scenario in (name for name in required if name in chosen or not chosen):
            options = ["--spec-version", revision, "--scenario", scenario]
            done = subprocess.run([*command, *options], stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
            # A scenario that the suite skips exits with 0 too.
            passed = done.returncode == 0 and "OVERALL: PASSED" in done.stdout
            scores.setdefault(revision, []).append(passed)
            print(f"{revision} {scenario}: {'passed' if passed else 'FAILED'}", flush=True)
            if not passed:
                print(done.stdout)
    for revision, results in scores.items():
        print(f"{revision}: {sum(results)} of {len(results)} scenarios passed")
    return 0 if scores and all(map(all, scores.values())) else 1


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
