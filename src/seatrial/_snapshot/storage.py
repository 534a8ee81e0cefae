"""Loading a snapshot from any format that holds one, and saving it."""

import os
import re
from pathlib import Path

from seatrial._core.errors import FileError
from seatrial._core.files import decode_text, json_from, read_text, write_atomic
from seatrial._core.json_values import Json
from seatrial._core.text import shorten, visible
from seatrial._snapshot.formats import baseline
from seatrial._snapshot.formats.parts import UnreadableError
from seatrial._snapshot.model import FullSnapshot, Snapshot

_MISSING_HINT = "Check the path, or write it with: seatrial snapshot -o FILE -- COMMAND"
_BROKEN_HINT = "Restore it from git, or write it afresh from the server."
_KINDS_HINT = "Give a seatrial baseline or snapshot, a .mcpc.json file, a Bellwether baseline or a tools/list reply."


def load_snapshot(path: str | os.PathLike[str]) -> FullSnapshot:
    """Read a seatrial baseline, a `.mcpc.json`, a Bellwether baseline or a `tools/list` reply, or `REF:PATH` in git."""
    name = os.fspath(path)
    if not name or "\0" in name:
        raise FileError(f"{name!r} is not a file name", hint=_KINDS_HINT)
    if names_a_ref(name):
        ref, _, within = name.partition(":")
        return _from_git(ref, Path(within), or_from_root=True)
    return _parsed(read_text(Path(name), hint=_MISSING_HINT), name)


def load_at_ref(ref: str, path: str | os.PathLike[str]) -> FullSnapshot:
    """The snapshot that was committed at `ref` where the working tree has `path`."""
    return _from_git(ref, Path(path), or_from_root=False)


def names_a_ref(name: str) -> bool:
    """Whether `name` is REF:PATH, and neither a file, a path with a drive letter nor a URL."""
    ref, _, within = name.partition(":")
    if not ref or not within or os.path.lexists(name) or os.path.splitdrive(name)[0]:
        return False
    return not re.match(r"[./\\~]|[A-Za-z]:[\\/]|\w+://", name)


def snapshot_text(snapshot: FullSnapshot) -> str:
    """A snapshot in the baseline format."""
    return baseline.text_of(snapshot)


def save_snapshot(snapshot: Snapshot, path: str | os.PathLike[str]) -> None:
    """Write the baseline format or, to `X.mcpc.json`, mcpdiff's. The old file stays whole if the write fails."""
    from seatrial._snapshot.formats import mcpdiff

    target, full = Path(path), FullSnapshot.of(snapshot)
    is_mcpdiff = target.name.lower().endswith(mcpdiff.SUFFIX)
    write_atomic(target, mcpdiff.text_of(full) if is_mcpdiff else snapshot_text(full))


def _from_git(ref: str, path: Path, *, or_from_root: bool) -> FullSnapshot:
    from seatrial._snapshot.git import read_at_ref

    source = f"{ref}:{path.as_posix()}"
    return _parsed(decode_text(read_at_ref(ref, path, or_from_root=or_from_root), source), source)


def _parsed(text: str, source: str) -> FullSnapshot:
    if text.lstrip().startswith(("event:", "data:", "id:")):
        # A reply as curl saves it from streamable HTTP: the last event holds it.
        events = (re.findall(r"(?m)^data:(.*)", event) for event in reversed(text.split("\n\n")))
        text = "\n".join(next(filter(None, events), [text]))
    try:
        return _read(json_from(text, source, hint=_BROKEN_HINT))
    except UnreadableError as error:
        raise FileError(f"{source} {visible(error.reason)}", hint=error.hint) from None


def _read(document: Json) -> FullSnapshot:
    if isinstance(document, list) and document and isinstance(document[0], dict) and "inputSchema" in document[0]:
        document = {"tools": document}
    if not isinstance(document, dict):
        raise UnreadableError("is not a snapshot", _KINDS_HINT)
    declared = document.get("format")
    if isinstance(declared, str) and declared.startswith(baseline.FAMILY):
        return baseline.read(document)
    if isinstance(declared, str) and declared.startswith("seatrial-"):
        kind = shorten(declared.removeprefix("seatrial-").partition("/")[0], 40)
        raise UnreadableError(f"is a seatrial {kind} file, not a snapshot", _KINDS_HINT)

    from seatrial._snapshot.formats import bellwether, mcpdiff, reply

    if "snapshotVersion" in document:
        return mcpdiff.read(document)
    if {"version", "server", "capabilities"} <= document.keys():
        return bellwether.read(document)
    if isinstance(document.get("tools"), list) or not document.keys().isdisjoint(("jsonrpc", "result", "error")):
        return reply.read(document)
    if isinstance(document.get("tools"), dict):
        raise UnreadableError("is damaged: it does not say which format it has", _BROKEN_HINT)
    is_report = not document.keys().isdisjoint(("changes", "behaviorChanges", "toolProfiles", "report"))
    raise UnreadableError("is a report, not a snapshot" if is_report else "is not a snapshot", _KINDS_HINT)
