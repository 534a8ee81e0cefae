import os
import subprocess

from seatrial._drift.accept import accept_changes
from seatrial._drift.acceptances import with_reason
from seatrial._drift.diff import diff_snapshots
from seatrial._snapshot.model import create_snapshot
from support import clean_env

GIT_ENV = {
    "GIT_CONFIG_GLOBAL": os.devnull,
    "GIT_CONFIG_NOSYSTEM": "1",
    **{f"GIT_{who}_{what}": "tests" for who in ("AUTHOR", "COMMITTER") for what in ("NAME", "EMAIL")},
}


def git(folder, *words, check=True):
    return subprocess.run(["git", *words], cwd=folder, env=clean_env(**GIT_ENV), capture_output=True, check=check)


def server(*tools, version="1.0.0", **rest):
    return create_snapshot(server_name="s", server_version=version, tools=tools, **rest)


def accepted(baseline, current, reason, *ids):
    chosen = [found for found in diff_snapshots(baseline, current).findings if not ids or found.id in ids]
    return with_reason(baseline, accept_changes(baseline, current, chosen), chosen, reason)
