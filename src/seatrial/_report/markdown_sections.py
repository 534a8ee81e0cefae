"""A generated part of a Markdown file, between markers of our own. The rest of the file is never touched."""

import json
import re
from pathlib import Path
from typing import NamedTuple

from seatrial._core.errors import FileError
from seatrial._core.files import decode_text, read_bytes, write_atomic

# Python's "utf-16" would write its own byte order, so the mark is kept as a character instead.
_MARK_KEEPING = {b"\xff\xfe": "utf-16-le", b"\xfe\xff": "utf-16-be"}


class _Parts(NamedTuple):
    before: str
    inside: str | None  # None when the file has no markers yet
    after: str
    encoding: str


def markers(name: str) -> tuple[str, str]:
    return f"<!-- seatrial:{name}:begin -->", f"<!-- seatrial:{name}:end -->"


def text_between_markers(path: Path, name: str) -> str | None:
    """The generated part with LF line ends, or None if there is no such file or part."""
    inside = _parts(path, name).inside
    return None if inside is None else inside.replace("\r\n", "\n").strip("\n")


def write_between_markers(path: Path, name: str, body: str) -> bool:
    """Replace the part, or add it at the end, in the file's own encoding and line ends. True if that changed it."""
    before, inside, after, encoding = _parts(path, name)
    newline = "\r\n" if "\r\n" in before + (inside or "") + after else "\n"
    # Quoted text has no markers left, but a probed section that is kept may have been edited by hand.
    body = body.strip("\n")
    for marker in markers(name):
        body = body.replace(marker, marker.replace("<!--", "<!- -"))
    new = f"\n{body}\n".replace("\n", newline)
    if new == inside:
        return False
    if inside is None:
        if before.strip("\ufeff"):
            before += newline * (0 if before.endswith(2 * newline) else 1 if before.endswith("\n") else 2)
        after = newline
    begin, end = markers(name)
    write_atomic(path, f"{before}{begin}{new}{end}{after}".encode(encoding, "backslashreplace"))
    return True


def _parts(path: Path, name: str) -> _Parts:
    data = read_bytes(path) if path.exists() else b""
    encoding: str = json.detect_encoding(data)
    encoding = _MARK_KEEPING[data[:2]] if encoding == "utf-16" else encoding
    try:
        text = data.decode(encoding)
    except UnicodeDecodeError:
        text = decode_text(data, str(path))  # raises, naming the line
    patterns = (rf"(?:^|(?<=\A\ufeff)){re.escape(marker)}(?=[ \t\r]*$)" for marker in markers(name))
    begins, ends = (list(re.finditer(pattern, text, re.MULTILINE)) for pattern in patterns)
    if not begins and not ends:
        return _Parts(text, None, "", encoding)
    if len(begins) != 1 or len(ends) != 1 or ends[0].start() < begins[0].end():
        raise FileError(
            f"{path} has seatrial's markers missing, repeated or out of order",
            hint="Leave one line {} and, below it, one line {}.".format(*markers(name)),
        )
    return _Parts(text[: begins[0].start()], text[begins[0].end() : ends[0].start()], text[ends[0].end() :], encoding)
