"""The action's first step: install seatrial in an environment of its own, and output that environment's Python."""

import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path


def requirement(version: str, extras: str) -> str:
    """seatrial is not on PyPI, so it comes from the action's own files or from its repository."""
    if not re.fullmatch(r"[\w, -]*", extras):
        sys.exit("::error::extras should be names with commas between them, such as oauth")
    name = f"seatrial[{extras}]" if extras else "seatrial"
    if not version:
        return f"{name} @ {Path(__file__).resolve().parent.parent.as_uri()}"
    if not re.fullmatch(r"\w[\w./+-]*", version):
        sys.exit("::error::version should be a tag, branch or commit of seatrial, such as v0.1.0")
    if not (repository := os.environ.get("ACTION_REPOSITORY")):
        sys.exit("::error::version needs the action to be used from its repository, not from a path: leave it out")
    return f"{name} @ git+{os.environ['GITHUB_SERVER_URL']}/{repository}@{version}"


def main() -> None:
    wanted = requirement(*(os.environ.get(f"INPUT_{name}", "").strip() for name in ("VERSION", "EXTRAS")))
    folder = Path(tempfile.mkdtemp(prefix="seatrial-venv-", dir=os.environ.get("RUNNER_TEMP")))
    python = folder / ("Scripts/python.exe" if os.name == "nt" else "bin/python")
    for command in (
        [sys.executable, "-I", "-m", "venv", str(folder)],
        [str(python), "-I", "-m", "pip", "install", "--quiet", "--disable-pip-version-check", wanted],
    ):
        if subprocess.run(command).returncode:
            sys.exit(f"::error::cannot install {wanted}: the lines above say why")
    with open(os.environ["GITHUB_OUTPUT"], "a", encoding="utf-8") as outputs:
        outputs.write(f"python={python}\n")


if __name__ == "__main__":
    main()
