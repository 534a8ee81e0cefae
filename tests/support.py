"""What the tests share: the real command, the research data and the installed servers."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
BIN = Path(sys.executable).parent
SEATRIAL = shutil.which("seatrial", path=BIN) or "seatrial"
IN_CI = os.environ.get("CI", "").lower() not in ("", "0", "false")


def unavailable(reason):
    """Skip on a developer's machine; in CI, nothing may be missing."""
    if IN_CI:
        pytest.fail(reason)
    pytest.skip(reason)


def shared(*parts):
    """A path in the research data, which is not part of this repository."""
    folder = Path(os.environ.get("SEATRIAL_TEST_DATA", ROOT.parent / "shared"))
    if not folder.is_dir():
        unavailable(f"no test data at {folder}: set SEATRIAL_TEST_DATA")
    return folder.joinpath(*parts)


def clean_env(**extra):
    """The environment without the variables that change what seatrial, or a Python server, does."""
    dropped = ("CI", "GITHUB_ACTIONS", "GITHUB_STEP_SUMMARY", "NO_COLOR", "FORCE_COLOR", "COLUMNS", "PYTHONUNBUFFERED")
    env = {name: value for name, value in os.environ.items() if name not in dropped}
    # Without cached bytecode, each of the suite's many processes would compile seatrial anew.
    env.pop("PYTHONDONTWRITEBYTECODE", None)
    return {**env, **extra}


class Outcome:
    def __init__(self, process):
        self.code, self.out, self.err = process.returncode, process.stdout, process.stderr
        self.text = self.out + self.err

    @property
    def json(self):
        return json.loads(self.out)

    @property
    def rules(self):
        """The rule and severity of each finding in a JSON report."""
        return [(found["rule"], found["severity"]) for found in self.json["findings"]]

    def __repr__(self):
        return f"exit {self.code}\n{self.text}"


def run_seatrial(*args, cwd, env=None, stdin=""):
    process = subprocess.run(
        [SEATRIAL, *map(str, args)],
        cwd=cwd,
        env=clean_env(**(env or {})),
        input=stdin,
        capture_output=True,
        encoding="utf-8",
        timeout=200,
    )
    outcome = Outcome(process)
    assert "internal error" not in outcome.err, outcome
    assert not outcome.err.startswith("Traceback"), outcome
    return outcome
