"""Which of the user's files a call changed. Caches, logs, locks and records of access are not the user's."""

from __future__ import annotations

import contextlib
import json
import os
import re
import sqlite3
from collections.abc import Sequence
from typing import TYPE_CHECKING, Literal

from seatrial._behaviour.volatile import is_bookkeeping
from seatrial._core.json_values import Json

if TYPE_CHECKING:
    from seatrial._transport.overlay import Change, Overlay

FileChanges = dict[str, Literal["made", "changed", "removed"]]

_LARGEST = 4_000_000  # a larger file is compared by its digest
_NOT_THE_USERS = (
    r"(?i)(?:^|/)\.|cache|(?<![a-z])(?:logs?|te?mp|locks?|pid|index|idx|stats|usage|metrics|telemetry|history|audit"
    r"|access(?:ed)?|session|state|recent|thumbnails?|seatrial|backups?)(?![a-z])|-(?:wal|shm|journal)$|\.pyc$|~$"
)


class FileWatch:
    """Follows an overlay from call to call, in the folders that hold the user's files."""

    def __init__(self, overlay: Overlay, folders: Sequence[str]) -> None:
        self._overlay, self._folders = overlay, list(dict.fromkeys(filter(None, folders)))
        self._changes: dict[str, Change] = {}
        self._stamps: set[tuple[str, int, int]] = set()
        self._contents: dict[str, bytes | None] = {}

    def forget(self) -> None:
        """Start again, after the overlay was reset."""
        self._changes, self._contents, self._stamps = {}, {}, set()

    def changes(self) -> FileChanges:
        """What has happened to the user's data since the last time that this was asked."""
        stamps = {one for folder in self._folders for one in self._overlay.stamps(folder) if self._is_users(one[0])}
        if stamps == self._stamps:
            return {}
        self._stamps = stamps
        known, self._changes = self._changes, self._overlay.changes()
        found: FileChanges = {}
        for path in sorted(known.keys() | self._changes.keys()):
            change = self._changes.get(path) or known[path]
            if known.get(path) != self._changes.get(path) and change.form == "file" and self._is_users(path):
                before = self._contents[path] if path in self._contents else _real_content(path)
                after = self._contents[path] = self._content(path)
                if before is None or after is None:
                    found[path] = "made" if before is None else "removed"
                elif _data_in(before) != _data_in(after):
                    found[path] = "changed"
        return found

    def _is_users(self, path: str) -> bool:
        inner = [path[len(folder) + 1 :] for folder in self._folders if path.startswith(folder + os.sep)]
        return bool(inner) and not re.search(_NOT_THE_USERS, min(inner, key=len))

    def _content(self, path: str) -> bytes | None:
        try:
            return self._overlay.read(path)[:_LARGEST]
        except OSError:
            return None


def _real_content(path: str) -> bytes | None:
    try:
        with open(path, "rb") as file:
            return file.read(_LARGEST)
    except OSError:
        return None


def _data_in(content: bytes) -> Json:
    """A file's content without its records of use, where its format is one that shows them."""
    if content.startswith(b"SQLite format 3"):
        return _tables_in(content)
    with contextlib.suppress(ValueError, RecursionError):
        return _without_records(json.loads(content))
    lines = content.split(b"\n")
    keys = (re.match(rb"\W{0,8}(\w[\w -]{0,30})\"?[:=]", line) for line in lines)
    return [line for line, key in zip(lines, keys, strict=True) if not (key and is_bookkeeping(key[1].decode()))]


def _without_records(value: Json) -> Json:
    if isinstance(value, dict):
        return {key: _without_records(inner) for key, inner in value.items() if not is_bookkeeping(key)}
    return list(map(_without_records, value)) if isinstance(value, list) else value


def _tables_in(content: bytes) -> Json:
    """The rows of a SQLite database. One that cannot be read alone, as with a write-ahead log, shows none."""
    tables = {}
    with contextlib.closing(sqlite3.connect(":memory:")) as database, contextlib.suppress(sqlite3.Error, OverflowError):
        database.deserialize(content)
        for (name,) in database.execute("SELECT name FROM sqlite_master WHERE type = 'table'").fetchall():
            if not re.search(_NOT_THE_USERS, name) and not name.startswith("sqlite_"):
                rows = database.execute('SELECT * FROM "{}"'.format(name.replace('"', '""')))
                kept = [at for at, column in enumerate(rows.description) if not is_bookkeeping(column[0])]
                tables[name] = [[row[at] for at in kept] for row in rows]
    return {name: rows for name, rows in tables.items() if rows}
