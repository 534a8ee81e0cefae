"""A shortcut for the plainest YAML, which is what most settings files hold.

Loading the real parser takes as long as the rest of a quick check's start. This reads only forms with one obvious
meaning, and leaves every other file, and every error, to that parser. The tests hold the two to the same result.
"""

import re
from typing import NamedTuple

_SCALAR = r"""[A-Za-z0-9_/.][A-Za-z0-9_/.@+=-]*+|"[^"\\]*+"|'[^']*+'"""
_LINE = rf"( *+)(?:([A-Za-z_][A-Za-z0-9_.-]{{0,99}}):|(-))(?: ++({_SCALAR}|\[[^\[\]#]*+\]))?+(?: ++#.*| *+)"


class Mark(NamedTuple):
    line: int  # from 0


class Composed(NamedTuple):
    """The parts of a ruamel.yaml node that are read."""

    id: str
    value: object
    start_mark: Mark
    style: str | None = None


class _NotPlainError(Exception):
    pass


def compose_plain(text: str) -> Composed | None:
    """Nested mappings of scalars, and lists of scalars. None for anything else."""
    if not text.isascii() or not text.replace("\n", "").isprintable():
        return None
    rows = []
    for number, line in enumerate(text.split("\n")):
        if line.lstrip(" ")[:1] not in ("", "#"):
            if (match := re.fullmatch(_LINE, line)) is None:
                return None
            rows.append((len(match[1]), match[2], match[4], Mark(number)))
    rows.reverse()
    try:
        root = _block(rows) if rows and rows[-1][0] == 0 and max(row[0] for row in rows) < 40 else None
    except _NotPlainError:
        return None
    return None if rows else root


def _block(rows: list[tuple[int, str | None, str | None, Mark]]) -> Composed:
    """Take the rows of one mapping or list off the end of `rows`."""
    indent, first_key, _, start = rows[-1]
    members: list[object] = []
    while rows and rows[-1][0] >= indent:
        depth, key, value, mark = rows.pop()
        if depth != indent or (key is None) != (first_key is None) or (key is None and value is None):
            raise _NotPlainError
        has_block = value is None and bool(rows) and rows[-1][0] > indent
        node = _block(rows) if has_block else _value(value or "", mark)
        members.append(node if key is None else (_value(key, mark), node))
    return Composed("sequence" if first_key is None else "mapping", members, start)


def _value(text: str, mark: Mark) -> Composed:
    if text.startswith(("'", '"')):
        return Composed("scalar", text[1:-1], mark, text[0])
    if not text.startswith("["):
        return Composed("scalar", text, mark)
    items = re.findall(_SCALAR, text)
    if text != f"[{', '.join(items)}]":
        raise _NotPlainError
    return Composed("sequence", [_value(item, mark) for item in items], mark)
