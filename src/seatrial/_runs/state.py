"""The .seatrial folder, which holds the last capture and report and keeps itself out of git."""

from __future__ import annotations

import contextlib
import json
import os
import subprocess
import zlib
from pathlib import Path
from typing import NamedTuple

from seatrial._config.targets import Target
from seatrial._core.errors import FileError
from seatrial._core.escapes import indented
from seatrial._core.files import write_atomic
from seatrial._core.report import RunReport
from seatrial._snapshot.formats.baseline import stored_form
from seatrial._snapshot.model import FullSnapshot
from seatrial._snapshot.storage import load_snapshot

_CAPTURE, _REPORT, _ORIGIN = "capture.json", "report.json", "origin.json"
_SUPERSEDED = "superseded"  # present when the baseline was saved after the capture
_GIT_SECONDS = 10


class Origin(NamedTuple):
    """What a check's capture belongs to."""

    settings: int  # a checksum of those that say which server it is, and what is captured
    baseline: str
    branch: str  # empty outside git, as `commit` is, and on a detached HEAD
    commit: str
    is_overridden: bool  # flags named or changed the server, so the settings alone cannot capture it again

    def same_revision(self, other: Origin) -> bool:
        return (self.branch, self.commit) == (other.branch, other.commit)

    def same_work(self, other: Origin) -> bool:
        """Whether at most a commit on the branch, or a new branch at the commit, lies between the two."""
        return self.commit == other.commit or (bool(self.branch) and self.branch == other.branch)


def current_origin(target: Target) -> Origin:
    # Variables stay unexpanded, since `baseline accept` need not have them set.
    settings = json.dumps([target.definition, target.settings.resources], sort_keys=True, default=str)
    commit, branch = _git_head(target.config.folder)
    baseline = os.path.realpath(target.baseline_path).removeprefix(os.path.realpath(target.config.folder))
    return Origin(zlib.crc32(settings.encode()), baseline, branch, commit, target.is_overridden)


def _git_head(folder: Path) -> tuple[str, str]:
    """The commit and the branch that a folder has checked out, each empty if there is none."""
    folder = folder.resolve()
    if any(os.path.exists(place / ".git") for place in (folder, *folder.parents)):
        with contextlib.suppress(OSError, ValueError, subprocess.SubprocessError):
            command = ["git", "rev-parse", "HEAD", "--symbolic-full-name", "HEAD"]
            done = subprocess.run(command, cwd=folder, input=b"", capture_output=True, check=True, timeout=_GIT_SECONDS)
            commit, branch = os.fsdecode(done.stdout).split()
            return commit, "" if branch == "HEAD" else branch
    return "", ""


def last_origin(target: Target) -> Origin | None:
    """The origin of the last check's capture, or None if it has none that can be read."""
    try:
        return Origin(**json.loads(_path(target, _ORIGIN).read_bytes()))
    except (OSError, ValueError, TypeError):
        return None


def _path(target: Target, name: str) -> Path:
    return target.own(target.state_folder / name)


def forget_run(target: Target) -> None:
    """Remove the last run's files, so that a run that fails or is killed leaves none to be taken for its own."""
    for name in (_CAPTURE, _REPORT, _ORIGIN, _SUPERSEDED):
        with contextlib.suppress(OSError):
            os.unlink(_path(target, name))


def remember_run(target: Target, report: RunReport, origin: Origin) -> None:
    """Keep a check's capture and report, unless the folder is read-only."""
    assert report.after is not None
    with contextlib.suppress(FileError):
        keep_file(target, _ORIGIN, json.dumps(origin._asdict()))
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
        raise FileError("there is no snapshot from an earlier check", hint="Run `seatrial check` first.")
    return load_snapshot(_path(target, _CAPTURE))
