"""Getting the snapshots that runs compare: from the baseline, from git, or from the server."""

import contextlib
import os
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from seatrial._config.targets import Target
from seatrial._core.errors import FileError, ServerError, UsageError
from seatrial._core.text import listing
from seatrial._protocol.capabilities import HOST
from seatrial._protocol.connector import Connector
from seatrial._runs.exit_codes import Outcome
from seatrial._runs.masking import masked
from seatrial._snapshot.capture import Settling, capture_server
from seatrial._snapshot.model import SECTIONS, FullSnapshot, items_of
from seatrial._snapshot.storage import NotAtRefError, load_at_ref, load_snapshot, save_snapshot
from seatrial._transport.server import Server


def load_baseline(target: Target) -> FullSnapshot:
    if not target.baseline_path.exists():
        hint = f"Save one with `seatrial baseline save{f' --server {target.name}' * bool(target.name)}`, and commit it."
        if not target.name and any(target.baseline_path.parent.glob(f"{target.baseline_path.stem}.*.json")):
            hint = "The baselines there belong to a list of servers: name one with --mcp-config FILE --server NAME."
        raise FileError(f"there is no baseline at {target.baseline_path}", hint=hint)
    return load_snapshot(target.baseline_path)


def load_against(target: Target, reference: str) -> FullSnapshot:
    """Load a snapshot file, `REF:PATH`, or the baseline as it was at a git ref."""
    # A bare word may be both a branch and a folder, and then the branch is meant.
    is_folder = os.path.isdir(reference) and (reference.startswith((".", "/")) or reference.endswith(("/", os.sep)))
    if is_folder or os.path.isfile(reference) or ":" in reference or reference.endswith(".json"):
        return load_snapshot(reference)
    return load_at_ref(reference, target.baseline_path)


def load_unless_new(target: Target, reference: str) -> FullSnapshot | None:
    """As `load_against`, but None for a server that has joined its list since that ref.

    If no server of the list has a baseline there, the ref or the path is more likely wrong, and the error stands.
    """
    try:
        return load_against(target, reference)
    except NotAtRefError:
        for path in target.other_baselines():
            with contextlib.suppress(FileError):
                load_at_ref(reference, path)
                return None
        raise


def targets_with_tool(targets: Sequence[Target], tool: str) -> list[Target]:
    """The servers that may have a tool: all but those whose baseline lacks it."""
    return [one for one in targets if not one.baseline_path.exists() or tool in load_baseline(one).tools]


def settling_for(target: Target, like: FullSnapshot | None = None, *, always: bool = False) -> Settling:
    """How to wait for the server's lists, which should be as long as those of the snapshot `like`."""
    expected = {"tools": len(like.tools), "prompts": len(like.prompts)} if like else {}
    return Settling(target.settings.settle_seconds, expected, always)


@masked
def capture_target(
    target: Target, server: Server | None = None, *, like: FullSnapshot | None = None, to_store: bool = False
) -> FullSnapshot:
    """Capture the server, with the client capabilities of the snapshot `like`, and in its revision if it still can.

    A capture `to_store` is what later runs are held to, so it gives late tools their full time to appear.
    """
    with Connector(server or target.server, target.transcript) as connector:
        settling = settling_for(target, like, always=to_store)
        return capture_server(connector, like, resources=target.settings.resources, settling=settling).snapshot


def _with_plain_view(target: Target, snapshot: FullSnapshot) -> FullSnapshot:
    """Add what a client without capabilities sees, if the project's baseline is of that, so that the two compare."""
    with contextlib.suppress(FileError, ServerError):
        if snapshot.client_capabilities and not load_baseline(target).client_capabilities:
            plain = capture_target(target, like=replace(snapshot, client_capabilities=()))
            return snapshot if plain == snapshot else replace(snapshot, plain=plain)
    return snapshot


def capability_notes(target: Target, snapshot: FullSnapshot, *, is_baseline: bool) -> tuple[str, ...]:
    """A note if a capture saw less than the settings ask for. `is_baseline` if it only followed an older one."""
    wanted = HOST if target.server.capabilities is None else target.server.capabilities
    if not (lacking := [name for name in wanted if name not in (snapshot.client_capabilities or ())]):
        return ()
    unseen = "Tools that only such a client gets"
    if not is_baseline:
        return (
            f"The server refuses a client that declares capabilities; `seatrial vet` says how. {unseen} are unseen.",
        )
    return (
        f"The baseline was captured without declaring {listing(lacking, last='or')}, and so was the server. "
        f"{unseen} are not compared until the next `seatrial baseline save`.",
    )


def capture_twice(target: Target, like: FullSnapshot | None = None) -> FullSnapshot:
    """Capture two starts, and mark the values that differ between them."""
    from seatrial._snapshot.unstable import mark_unstable

    first = capture_target(target, like=like, to_store=True)
    second = capture_target(target, like=first)
    if _names(first) < _names(second):
        # A first start may be short only because it was cold. Its missing tools must not be marked as unstable.
        third = capture_target(target, like=second)
        if _names(third) == _names(second):
            first, second = second, third
    return mark_unstable(first, second)


def _names(snapshot: FullSnapshot) -> set[tuple[str, str]]:
    return {(section.key, name) for section in SECTIONS for name in items_of(snapshot, section)}


def run_snapshot(target: Target, saved: str | None, output: Path | None) -> FullSnapshot:
    """Capture the server, or load the snapshot `saved`, and write it to `output` if there is one."""
    if output and output.exists() and output.resolve() == target.baseline_path.resolve():
        raise UsageError(f"{output} is the baseline", hint="Write it with `seatrial baseline save`.")
    snapshot = load_snapshot(saved) if saved else _with_plain_view(target, capture_target(target, to_store=True))
    if output:
        save_snapshot(snapshot, output)
    return snapshot


def with_unlisted_baselines(outcome: Outcome, targets: Sequence[Target]) -> Outcome:
    """Add a note for each baseline whose server has left the list, if the run is about the whole list."""
    first = targets[0]
    if not first.name or len(targets) <= len(first.other_names):
        return outcome
    notes = tuple(
        f"{name} has a baseline, but is no longer listed or is disabled. If that is meant, delete {path}."
        for name, path in first.unlisted_baselines().items()
    )
    return outcome._replace(report=replace(outcome.report, notes=(*outcome.report.notes, *notes)))
