"""The .seatrial folder, which holds the last capture and report and keeps itself out of git."""

from __future__ import annotations

import contextlib
import json
import os
from pathlib import Path

from seatrial._config.targets import Target
from seatrial._core.errors import FileError
from seatrial._core.files import write_atomic
from seatrial._core.json_values import indented
from seatrial._core.report import RunReport
from seatrial._snapshot.formats.baseline import stored_form
from seatrial._snapshot.model import FullSnapshot
from seatrial._snapshot.storage import load_snapshot

_CAPTURE, _REPORT = "capture.json", "report.json"
_SUPERSEDED = "superseded"  # present when the baseline was saved after the capture


def _path(target: Target, name: str) -> Path:
    return target.own(target.state_folder / name)


def forget_run(target: Target) -> None:
    """Remove the last run's files, so that a run that fails or is killed leaves none to be taken for its own."""
    for name in (_CAPTURE, _REPORT, _SUPERSEDED):
        with contextlib.suppress(OSError):
            os.unlink(_path(target, name))


def remember_run(target: Target, report: RunReport) -> None:
    """Keep a check's capture and report, unless the folder is read-only."""
    assert report.after is not None
    with contextlib.suppress(FileError):
        keep_file(target, _CAPTURE, json.dumps(stored_form(report.after)))  # on one line, which is many times quicker
        keep_file(target, _REPORT, indented(report.to_dict()))


def keep_file(target: Target, name: str, text: str) -> Path:
    if not (target.state_folder / ".gitignore").exists():
        write_atomic(target.state_folder / ".gitignore", "*\n", durable=False)
    write_atomic(_path(target, name), text, durable=False)
    return _path(target, name)


def holds(target: Target, name: str, text: str) -> bool:
    try:
        return _path(target, name).read_bytes() == text.encode()
    except OSError:
        return False


def mark_superseded(target: Target) -> None:
    if _path(target, _CAPTURE).exists():
        with contextlib.suppress(FileError):
            keep_file(target, _SUPERSEDED, "")


def is_superseded(target: Target) -> bool:
    return _path(target, _SUPERSEDED).exists()


def last_capture(target: Target) -> FullSnapshot:
    if not _path(target, _CAPTURE).exists():
        raise FileError("there is no capture from an earlier check", hint="Run `seatrial check` first.")
    return load_snapshot(_path(target, _CAPTURE))
