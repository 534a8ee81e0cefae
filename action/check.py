"""The action's main step: run `seatrial check` once, and turn its report into outputs.

Inputs arrive as INPUT_* variables and leave as single arguments, so no shell ever reads one. This uses only seatrial's
command line and JSON, since the `version` input may install another release than the action's.
"""

import json
import os
import shlex
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

_OPTIONS = {
    "server-url": "--url",
    "mcp-config": "--mcp-config",
    "config-path": "--config",
    "baseline-path": "--baseline",
    "against": "--against",
    "allow": "--allow",
    "fail-on-severity": "--fail-on",
    "min-severity": "--min-severity",
    "policy": "--policy",
    "shard": "--shard",
    "format": "--format",
}
_REPORTS = {
    "json": "seatrial.json",
    "sarif": "seatrial.sarif",
    "junit": "seatrial-junit.xml",
    "markdown": "seatrial.md",
    "html": "seatrial.html",
}
_SEVERITIES = ("breaking", "warning", "info")
_BUMPS = ("major", "minor", "patch")
_EXIT_ERROR = 4


class InputError(Exception):
    pass


def given(name: str) -> str:
    return os.environ.get(f"INPUT_{name.upper().replace('-', '_')}", "").strip()


def switch(name: str) -> bool | None:
    if (value := given(name).lower()) not in ("", "true", "false"):
        raise InputError(f"{name} should be true or false")
    return value == "true" if value else None


def words_of(name: str) -> list[str]:
    """Quotes group words. On Windows a backslash is part of a path."""
    try:
        return shlex.split(given(name).replace("\\", "\\\\") if os.name == "nt" else given(name))
    except ValueError:
        raise InputError(f"{name} has a quote that is not closed") from None


def arguments(reports: dict[str, Path]) -> list[str]:
    words = ["check", "--fail-on-drift", *(f"{flag}={given(name)}" for name, flag in _OPTIONS.items() if given(name))]
    words += [f"--report={format}:{path}" for format, path in reports.items()]
    if (probe := switch("probe")) is not None:
        words.append("--probe" if probe else "--no-probe")
    if switch("sandbox"):
        words.append("--sandbox")
    words += words_of("args")
    if given("server-args") and not given("server-command"):
        raise InputError("server-args needs server-command")
    if given("server-command"):
        words += ["--", *words_of("server-command"), *words_of("server-args")]
    return words


def summary(report: dict[str, Any]) -> dict[str, object]:
    counted = [
        found["severity"] for found in report["findings"] if not found.get("advisory") and found["rule"] != "run.error"
    ]
    bumps = {server.get("bump") for server in report.get("servers", [report])}
    bump = next((bump for bump in _BUMPS if bump in bumps), "none")
    return {
        "severity": next((severity for severity in _SEVERITIES if severity in counted), "none"),
        "drift-detected": "false" if bump == "none" else "true",
        "bump": bump,
        **{f"{severity}-count": counted.count(severity) for severity in _SEVERITIES},
    }


def report_paths(workspace: Path) -> dict[str, Path]:
    temporary = os.environ.get("RUNNER_TEMP")
    folder = workspace / (given("output-dir") or tempfile.mkdtemp(prefix="seatrial-reports-", dir=temporary))
    if len(str(folder).splitlines()) > 1:
        raise InputError("output-dir and working-directory should each be one line")
    paths = {format: folder / name for format, name in _REPORTS.items()}
    for path in paths.values():
        try:
            path.unlink(missing_ok=True)  # or an earlier step's report could pass for this one's
        except OSError as error:
            raise InputError(f"cannot write reports to output-dir: {error.strerror}") from None
    return paths


def run() -> tuple[int, dict[str, object]]:
    workspace = Path(given("working-directory")).absolute()
    if not workspace.is_dir():
        raise InputError("working-directory is not a folder: check the path, and that the repository is checked out")
    reports = report_paths(workspace)
    command = [sys.executable, "-I", "-m", "seatrial", *arguments(reports)]
    # The server inherits the environment, and an input may hold a secret that is not meant for it.
    env = {name: value for name, value in os.environ.items() if not name.startswith("INPUT_")}
    code = subprocess.run(command, cwd=workspace, env=env).returncode
    if not reports["json"].exists():
        return _EXIT_ERROR, {}
    files = {f"{format}-file": path for format, path in reports.items() if path.exists()}
    report = json.loads(reports["json"].read_text(encoding="utf-8"))
    return code, {**summary(report), "output-dir": reports["json"].parent, **files}


def main() -> int:
    try:
        code, outputs = run()
    except InputError as error:
        print(f"::error title=seatrial::{error}")  # noqa: T201
        code, outputs = _EXIT_ERROR, {}
    result = "passed" if code == 0 else "failed" if code in (1, 2, 3, 5) else "error"
    with open(os.environ["GITHUB_OUTPUT"], "a", encoding="utf-8") as file:
        file.writelines(f"{name}={value}\n" for name, value in {"result": result, "exit-code": code, **outputs}.items())
    return code


if __name__ == "__main__":
    sys.exit(main())
