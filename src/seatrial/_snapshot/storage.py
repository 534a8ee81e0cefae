"""Loading a snapshot from any format that holds one, and saving it."""

import io
import os
import re
import subprocess
import sys
from collections.abc import Iterable, Mapping
from pathlib import Path

from seatrial._core import limits
from seatrial._core.errors import FileError
from seatrial._core.files import ConflictError, decode_text, json_from, read_bytes, read_text, write_atomic
from seatrial._core.json_values import Json
from seatrial._core.text import quote_bytes, shorten, visible
from seatrial._snapshot.formats import baseline
from seatrial._snapshot.formats.parts import UnreadableError
from seatrial._snapshot.model import FullSnapshot, Snapshot

_MISSING_HINT = "Check the path, or write it with: seatrial snapshot -o FILE -- COMMAND"
_BROKEN_HINT = "Restore it from git, or write it afresh from the server."
_KINDS_HINT = (
    "Give a seatrial baseline or snapshot, a .mcpc.json file, a Bellwether baseline, a tools/list reply, "
    "or a tool's JSON or a folder of them."
)
_TOOL_FILES = (".json", ".snap")


class NotAtRefError(FileError):
    """Git knows the ref, but it has no such file."""


def load_snapshot(path: str | os.PathLike[str]) -> FullSnapshot:
    """Read a seatrial baseline, a `.mcpc.json`, a Bellwether baseline or a `tools/list` reply, or `REF:PATH` in git.

    One tool's JSON, or a folder of such files, is a list of tools.
    """
    name = os.fspath(path)
    if not name or "\0" in name:
        raise FileError(f"{name!r} is not a file name", hint=_KINDS_HINT)
    if names_a_ref(name):
        ref, _, within = name.partition(":")
        return _from_git(ref, Path(within), or_from_root=True)
    if os.path.isdir(name):
        return _from_folder(Path(name))
    try:
        return snapshot_from(read_text(Path(name), hint=_MISSING_HINT), name)
    except ConflictError as error:
        error.hint = (
            "Merge the server's code. Then `seatrial baseline save` resolves this, and keeps both sides' reasons."
        )
        raise


def load_piped_snapshot() -> FullSnapshot:
    """Read a snapshot in any format from stdin."""
    if sys.stdin is None or sys.stdin.isatty():
        raise FileError("- stands for stdin, but nothing is piped in", hint="Pipe a snapshot in, or name a file.")
    data = sys.stdin.buffer.read(limits.FILE_BYTES + 1)
    _require_within_limit(len(data), "stdin")
    return snapshot_from(decode_text(data, "stdin"), "stdin")


def load_staged(stage: int, path: Path) -> FullSnapshot:
    """A file as git keeps it during a merge: stage 1 is the common ancestor, 2 is our side, and 3 is theirs."""
    source = f":{stage}:./{path.name}"
    return snapshot_from(decode_text(_git(path.parent, source, "cat-file", "blob", source), source), source)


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
    source = f"{ref}:{path.as_posix()}"
    folder, (id, kind, size) = _find_at_ref(ref, path, or_from_root=or_from_root)
    if kind == b"blob":
        _require_within_limit(int(size), source)
        return snapshot_from(decode_text(_git(folder, source, "cat-file", "blob", id.decode()), source), source)
    listing = _git(folder, source, "ls-tree", "-lz", "--full-tree", id.decode()).split(b"\0")[:-1]
    entries = {os.fsdecode(name): about.split() for about, _, name in (line.partition(b"\t") for line in listing)}
    blobs = {name: about[2:] for name, about in entries.items() if about[1] == b"blob" and _is_tool_file(name)}
    _require_within_limit(sum(int(size) for _, size in blobs.values()), source)
    stream = io.BytesIO(
        _git(folder, source, "cat-file", "--batch", stdin=b"".join(id + b"\n" for id, _ in blobs.values()))
    )
    # Each file comes as a line that ends in its size, its bytes, and a line break.
    files = {name: stream.read(int(stream.readline().split()[-1]) + 1)[:-1] for name in blobs}
    return _from_tool_files(files, entries, source)


def _from_folder(folder: Path) -> FullSnapshot:
    try:
        names = sorted(os.listdir(folder))
    except OSError as error:
        raise FileError(f"cannot read {folder}: {error.strerror}", hint="Check its permissions.") from None
    paths = [folder / name for name in names if _is_tool_file(name) and os.path.isfile(folder / name)]
    _require_within_limit(sum(path.stat().st_size for path in paths), str(folder))
    return _from_tool_files({path.name: read_bytes(path) for path in paths}, names, str(folder))


def _is_tool_file(name: str) -> bool:
    return name.lower().endswith(_TOOL_FILES) and not name.startswith(".")


def _from_tool_files(files: Mapping[str, bytes], names: Iterable[str], source: str) -> FullSnapshot:
    from seatrial._snapshot.formats import reply

    places = {name: f"{source.rstrip('/')}/{name}" for name in files}
    documents = {name: json_from(decode_text(files[name], place), place) for name, place in places.items()}
    try:
        return reply.read_tool_files(documents, (name for name in names if not name.startswith(".")))
    except UnreadableError as error:
        raise FileError(f"{source} {visible(error.reason)}", hint=error.hint) from None


def _require_within_limit(size: int, source: str) -> None:
    if size > limits.FILE_BYTES:
        raise FileError(
            f"{source} is larger than the limit of {limits.FILE_BYTES // limits.MIB} MiB",
            hint="Check that it is the right file.",
        )


def snapshot_from(text: str, source: str) -> FullSnapshot:
    """The snapshot that a text holds, in any format."""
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

    if reply.is_tool(document):
        return reply.read({"tools": [document]})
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


_WAIT_SECONDS = 60


def _find_at_ref(ref: str, path: Path, *, or_from_root: bool) -> tuple[Path, list[bytes]]:
    """A folder in which to run git, and the id, kind and size of a file or folder at a ref.

    `path` is relative to the working directory or, failing that and if asked, to the repository's root.
    """
    source = f"{ref}:{path.as_posix()}"
    if not ref or ref.startswith("-") or not ref.isprintable() or "\n" in source or "\0" in source:
        raise FileError(f"{source!r} does not name a file in git", hint="Give a branch, tag or commit, as in main.")
    # Git runs beside the file, which may be in another repository, or in a folder that has since been deleted.
    whole = Path(os.path.abspath(path))
    folder = next(parent for parent in (*whole.parents, whole) if os.path.isdir(parent))
    places = [f"./{whole.relative_to(folder).as_posix()}"]
    if or_from_root and not path.is_absolute() and ".." not in path.parts:
        places.append(path.as_posix())
    # Names go in on stdin, where git cannot take them for options.
    names = "".join(f"{ref}:{place}\n" for place in ("", *places))
    answers = _git(folder, source, "cat-file", "--batch-check", stdin=os.fsencode(names)).splitlines()
    root, *files = (answer.split() for answer in answers)
    if not root[-1].isdigit():
        raise FileError(
            f"cannot read {source}: it is not a file, and git knows no ref {ref!r}",
            hint="Check the name. In a shallow clone, as in CI, fetch that ref first.",
        )
    found = next((answer for answer in files if answer[1:2] in ([b"blob"], [b"tree"]) and answer[-1].isdigit()), None)
    if found is None:
        raise NotAtRefError(
            f"{path.as_posix()} does not exist at {ref}", hint="Check the path, and that the file is committed there."
        )
    return folder, found


def _git(folder: Path, source: str, *arguments: str, stdin: bytes = b"") -> bytes:
    try:
        done = subprocess.run(["git", *arguments], cwd=folder, input=stdin, capture_output=True, timeout=_WAIT_SECONDS)
    except OSError as error:
        raise FileError(
            f"cannot read {source}: git did not start ({error.strerror})", hint="Install git, or give a file."
        ) from None
    except subprocess.TimeoutExpired:
        raise FileError(
            f"cannot read {source}: git gave no answer in {_WAIT_SECONDS} s",
            hint="Fetch the ref first, or give a file.",
        ) from None
    if done.returncode:
        reason = quote_bytes(done.stderr.partition(b"\n")[0].removeprefix(b"fatal: "))
        raise FileError(
            f"cannot read {source}: it is not a file, and git says: {reason}",
            hint="Check the path. REF:PATH works inside a git repository.",
        )
    return done.stdout
