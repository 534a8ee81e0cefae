"""Getting the snapshots that runs compare: from the baseline, from git, or from the server."""

import os
from pathlib import Path

from seatrial._config.targets import Target
from seatrial._core.errors import FileError, UsageError
from seatrial._protocol.connector import Connector
from seatrial._runs.masking import masked
from seatrial._snapshot.capture import capture_session
from seatrial._snapshot.model import FullSnapshot
from seatrial._snapshot.storage import load_at_ref, load_snapshot, save_snapshot
from seatrial._transport.server import Server


def load_baseline(target: Target) -> FullSnapshot:
    if not target.baseline_path.exists():
        hint = "Save one with `seatrial baseline save`, and commit it."
        if not target.name and any(target.baseline_path.parent.glob(f"{target.baseline_path.stem}.*.json")):
            hint = "The baselines there belong to a list of servers: name one with --mcp-config FILE --server NAME."
        raise FileError(f"there is no baseline at {target.baseline_path}", hint=hint)
    return load_snapshot(target.baseline_path)


def load_against(target: Target, reference: str) -> FullSnapshot:
    """Load a snapshot file, `REF:PATH`, or the baseline as it was at a git ref."""
    if os.path.isfile(reference) or ":" in reference or reference.endswith(".json"):
        return load_snapshot(reference)
    return load_at_ref(reference, target.baseline_path)


@masked
def capture_target(target: Target, server: Server | None = None, *, prefer: str | None = None) -> FullSnapshot:
    with Connector(server or target.server, target.transcript) as connector:
        return capture_session(connector.connect(prefer=prefer), resources=target.settings.resources)


def capture_twice(target: Target) -> FullSnapshot:
    """Capture two starts, and mark the values that differ between them."""
    from seatrial._snapshot.unstable import mark_unstable

    first = capture_target(target)
    return mark_unstable(first, capture_target(target, prefer=first.protocol))


def run_snapshot(target: Target, saved: str | None, output: Path | None) -> FullSnapshot:
    """Capture the server, or load the snapshot `saved`, and write it to `output` if there is one."""
    if output and output.exists() and output.resolve() == target.baseline_path.resolve():
        raise UsageError(f"{output} is the baseline", hint="Write it with `seatrial baseline save`.")
    snapshot = load_snapshot(saved) if saved else capture_target(target)
    if output:
        save_snapshot(snapshot, output)
    return snapshot
