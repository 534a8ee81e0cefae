"""Finding a value in a text that may have escaped it or cut it short."""

from __future__ import annotations

import functools
import re

MASK = "***"

_CUT = re.compile(r"(\.{3,}|…)")
_SHORTEST_PART = 4  # of a value, beside a cut
_SHORT_ESCAPES = {"\n": "n", "\r": "r", "\t": "t", "\b": "b", "\f": "f"}
_POINTER_ESCAPES = {"~": "~0", "/": "~1"}
_ENTITIES = {"&": "amp", "<": "lt", ">": "gt", '"': "quot", "'": "apos"}
# A cut may fall inside the escape of any character that is not plain.
_CUT_ESCAPE_START = r"(?:[\\%~<&][\\%\w+#]{0,24})?\Z"
_CUT_ESCAPE_END = r"\A[\\%\w+#>;]{0,24}?"


class Spellings:
    """One value in all the ways it may be written. With `whole_word`, it is not looked for inside a longer word."""

    def __init__(self, value: str, *, whole_word: bool) -> None:
        self.value = value
        self._whole_word = whole_word
        # Every spelling holds this, so most texts need no pattern at all.
        self.plain_part = max(re.findall(r"[A-Za-z0-9]*", value), key=len)

    def mask(self, text: str) -> str:
        return self._whole.sub(MASK, text) if self.plain_part in text else text

    def mask_at_cuts(self, text: str) -> str:
        """Mask the value's start just before a "...", its end just after one, and its middle between two."""
        if self._whole_word or ("..." not in text and "…" not in text):
            return text
        pieces = _CUT.split(text)
        for index in range(0, len(pieces), 2):
            piece, after_cut, before_cut = pieces[index], index > 0, index < len(pieces) - 1
            if after_cut and before_cut and len(piece) >= 2 * _SHORTEST_PART and piece in self.value:
                piece = MASK
            if after_cut and self._last_characters.search(piece):
                piece = self._end.sub(MASK, piece, count=1)
            if before_cut and self._first_characters.search(piece):
                piece = self._start.sub(MASK, piece, count=1)
            pieces[index] = piece
        return "".join(pieces)

    @functools.cached_property
    def _units(self) -> list[str]:
        return [_unit(run) for run in re.findall(r"\s+|\\+|.", self.value, re.DOTALL)]

    @functools.cached_property
    def _whole(self) -> re.Pattern[str]:
        pattern = "".join(self._units)
        if self._whole_word:  # in raw JSON a word may follow an escape, as in "\nword"
            pattern = rf"(?:(?<![A-Za-z0-9_])|(?<=\\[nrt])|(?<=%[0-9A-F]{{2}})){pattern}(?![A-Za-z0-9_])"
        return re.compile(pattern)

    @functools.cached_property
    def _first_characters(self) -> re.Pattern[str]:
        return re.compile("".join(self._units[:_SHORTEST_PART]))

    @functools.cached_property
    def _last_characters(self) -> re.Pattern[str]:
        return re.compile("".join(self._units[-_SHORTEST_PART:]))

    @functools.cached_property
    def _start(self) -> re.Pattern[str]:
        rest = "".join(_either(unit, r"\Z", _CUT_ESCAPE_START) for unit in self._units[_SHORTEST_PART:])
        return re.compile(rf"{self._first_characters.pattern}{rest}\Z")

    @functools.cached_property
    def _end(self) -> re.Pattern[str]:
        missing = "".join(_either(unit, r"\A", _CUT_ESCAPE_END) for unit in self._units[:-_SHORTEST_PART])
        return re.compile(rf"\A{missing}{self._last_characters.pattern}")


@functools.lru_cache(maxsize=4096)
def spellings_of(value: str, *, whole_word: bool) -> Spellings:
    return Spellings(value, whole_word=whole_word)


def _either(unit: str, cut: str, cut_escape: str) -> str:
    return f"(?:{unit}|{cut if len(unit) == 1 else cut_escape})"


def _unit(run: str) -> str:
    """The pattern for one character, or for a run of white space or backslashes, whose length an echo may change."""
    if run.isascii() and run.isalnum():
        return run
    if run[0] == "\\":
        return rf"(?:\\|(?i:%(?:25)?5c)){{1,{8 * len(run)}}}"
    if run.isspace():
        return rf"(?:{'|'.join(map(_escapes, sorted({*run, ' '})))}|[\s+]){{1,{len(run)}}}"
    return f"(?:{_escapes(run)}|{re.escape(run)})"


def _escapes(char: str) -> str:
    """A character as URLs, JSON, JSON pointers, HTML, `repr` and `visible` escape it, also one inside another."""
    code, data, slashes = ord(char), char.encode("utf-8", "surrogatepass"), r"\\{1,8}"
    escapes = [
        "".join(f"%(?:25)?{byte:02x}" for byte in data),
        "".join(f"{slashes}x{byte:02x}" for byte in data),
        "".join(f"{slashes}u{unit}" for unit in char.encode("utf-16-be", "surrogatepass").hex(" ", 2).split()),
        slashes + re.escape(_SHORT_ESCAPES.get(char, char)),
    ]
    if code > 0x7F:
        escapes += [f"{slashes}(?:x{code:02x}|U{code:08x})", rf"<U\+{code:04x}>"]
    if char in _POINTER_ESCAPES:
        escapes.append(_POINTER_ESCAPES[char])
    if char in _ENTITIES:
        escapes += [f"&{_ENTITIES[char]};", f"&#(?:0?{code}|x{code:x});"]
    return f"(?i:{'|'.join(escapes)})"
