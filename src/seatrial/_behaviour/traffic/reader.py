"""Reading traffic files line by line, so that their size does not matter."""

from __future__ import annotations

import io
import json
import re
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

from seatrial._behaviour.traffic.formats import KINDS, LineParser, parse_message
from seatrial._behaviour.traffic.model import LINE_START, LONGEST_LINE, RecordedCall, RecordedExchange
from seatrial._core import limits
from seatrial._core.errors import FileError
from seatrial._core.files import ends_early
from seatrial._core.json_values import Json
from seatrial._core.text import listing

_PROGRESS_STEP = 2 * limits.MIB
_MOST_REMEMBERED = 100_000  # calls in transcripts, to tell their copies
_MOST_NAMED = 5  # of the lines that are cut off
_UNDECODED = re.compile("[\udc80-\udcff]")


class TrafficReader:
    """The traffic in some files, and in the .jsonl files under some folders. It can be read again and again.

    Reading raises FileError for a file that is missing or empty, and for a bad line. `on_progress` is given the share
    of the bytes that has been read.
    """

    def __init__(self, paths: Iterable[Path], on_progress: Callable[[float], None] | None = None) -> None:
        self.files = {path: _files_in(path) for path in paths}  # by the path that was given
        self._on_progress = on_progress
        self._cut: list[str] = []
        self._cut_count = 0

    def exchanges(self) -> Iterator[RecordedExchange]:
        """The requests of every method, each once its reply is known."""
        self._cut, self._cut_count = [], 0
        # A file that is named twice, or also through its folder, still counts once.
        files = {file.resolve(): file for group in self.files.values() for file in group}.values()
        seen_uses: dict[int, Path] = {}
        try:
            sizes = [file.stat().st_size for file in files]
            done, total = 0, sum(sizes) or 1
            for file, size in zip(files, sizes, strict=True):
                parser = LineParser(file, seen_uses)
                for number, value in self._values(file, done, total):
                    yield from parser.read(value, number)
                    if len(seen_uses) > _MOST_REMEMBERED:
                        seen_uses.clear()
                yield from parser.finish()
                done += size
        except OSError as error:
            hint = "Check the path and its permissions."
            raise FileError(f"cannot read {error.filename or 'the traffic'}: {error.strerror}", hint=hint) from None

    def calls(self) -> Iterator[RecordedCall]:
        """The tool calls, to whichever server. One whose arguments are no object could never work, and is left out."""
        for exchange in self.exchanges():
            if exchange.method == "tools/call":
                tool, arguments = exchange.params.get("name"), exchange.params.get("arguments")
                if isinstance(tool, str) and (arguments is None or isinstance(arguments, dict)):
                    yield RecordedCall(tool, arguments or {}, *exchange[2:])

    def notes(self) -> list[str]:
        """What the last reading left out."""
        if not self._cut:
            return []
        others = self._cut_count - len(self._cut)
        places = listing([*self._cut, *([f"{others:,} more"] if others else [])])
        return [f"A line that is cut off, as when its writer was killed, was left out: {places}."]

    def _values(self, path: Path, done: int, total: int) -> Iterator[tuple[int, Json]]:
        """Each line's number and value."""
        with path.open("rb") as raw:
            encoding = json.detect_encoding(raw.peek(4)[:4])
            text = io.TextIOWrapper(raw, encoding, errors="surrogateescape" if "8" in encoding else "replace")
            number, unshown, is_empty = 0, 0, True
            while line := text.readline(LONGEST_LINE + 1):
                number += 1
                if len(line) > LONGEST_LINE:
                    limit = f"the limit of {LONGEST_LINE // limits.MIB} MiB"
                    raise FileError(f"{path}:{number}: the line is longer than {limit}", hint=f"Give {KINDS}.")
                if self._on_progress and (unshown := unshown + len(line)) > _PROGRESS_STEP:
                    unshown = 0
                    self._on_progress(min(1.0, (done + raw.tell()) / total))
                # Joined files have a byte order mark in the middle, and old DOS tools end one with Ctrl-Z.
                if content := line.strip("\ufeff\x1a \t\n"):
                    is_empty = False
                    if (value := self._parsed(content, path, number, is_last=not line.endswith("\n"))) is not None:
                        yield number, value
        if is_empty and path in self.files:
            raise FileError(f"{path} is empty", hint="Record some calls with `seatrial record`, or name another file.")

    def _parsed(self, line: str, path: Path, number: int, *, is_last: bool) -> Json:
        """The line's value, or None if it is cut off."""
        try:
            value = parse_message(line)
        except json.JSONDecodeError as error:
            # Another recorder may have gone on writing where this one stopped.
            glued = line.rfind(LINE_START, 1)
            was_appended = line.startswith(LINE_START[: max(3, len(line))]) or (is_last and line[0] == "{")
            if glued < 0 and not (was_appended and ends_early(line, error)):
                message = f"{path}:{number}:{error.colno}: not valid JSON ({error.msg})"
                raise FileError(message, hint=f"Fix the line, or delete it. The file must be {KINDS}.") from None
            self._cut_count += 1
            if len(self._cut) < _MOST_NAMED:
                self._cut.append(f"{path}:{number}")
            return self._parsed(line[glued:], path, number, is_last=is_last) if glued > 0 else None
        except ValueError as error:
            raise FileError(f"{path}:{number}: cannot read the line: {error}", hint="Delete the line.") from None
        if not line.isascii() and (bad := _UNDECODED.search(line)):
            message = f"{path}:{number}: byte 0x{ord(bad[0]) & 0xFF:02x} is not valid UTF-8"
            raise FileError(message, hint="Save the file as UTF-8.")
        return line if value is None else value  # a null is refused like any other value that is no traffic


def _files_in(path: Path) -> list[Path]:
    try:
        if path.is_file():
            return [path]
        if not path.exists():
            raise FileError(f"{path} does not exist", hint="Check the path.")
        if not path.is_dir():
            raise FileError(f"{path} is not a regular file", hint="Traffic may be read twice, so save it to a file.")
        files = sorted(file for file in path.rglob("*.jsonl") if file.is_file())
    except OSError as error:
        raise FileError(f"cannot read {path}: {error.strerror}", hint="Check the path and its permissions.") from None
    if not files:
        raise FileError(f"{path} holds no .jsonl file", hint="Name the file itself.")
    return files
