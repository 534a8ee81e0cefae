"""Wording helpers, and the one way that untrusted text is made safe to show."""

import re
from collections.abc import Iterable

# Characters that a terminal obeys or a reader cannot see are all outside printable ASCII.
_BEYOND_PLAIN = re.compile(r"[^\x20-\x7e]")
_BLANK_GLYPHS = frozenset("\u034f\u115f\u1160\u17b4\u17b5\u180b\u180c\u180d\u180f\u2800\u3164\uffa0")
_SHORT_ESCAPES = {"\n": "\\n", "\r": "\\r", "\t": "\\t"}


def is_invisible(char: str) -> bool:
    """Controls, format characters, lone surrogates, odd spaces, fillers and variation selectors."""
    if not char.isprintable() or char in _BLANK_GLYPHS:
        return True
    return "\ufe00" <= char <= "\ufe0d" or "\U000e0100" <= char <= "\U000e01ef"


def visible(text: str, *, keep: str = "") -> str:
    """Spell out each invisible character, but for those in `keep`."""

    def spell(match: re.Match[str]) -> str:
        char = match[0]
        if char in keep or not is_invisible(char):
            return char
        if char in _SHORT_ESCAPES:
            return _SHORT_ESCAPES[char]
        return f"\\x{ord(char):02x}" if char < "\xa0" else f"<U+{ord(char):04X}>"

    return _BEYOND_PLAIN.sub(spell, text)


def shorten(text: str, limit: int = 200) -> str:
    """Cut to about `limit` characters. A cut inside a long word drops the word, which may be half of a secret."""
    if len(text) <= limit:
        return text
    head = text[:limit]
    return re.sub(r"[\w%+/=.~-]{1,120}\Z", "", head[-120:]).join((head[:-120], "..."))


def quote_bytes(data: bytes, limit: int = 200) -> str:
    """Raw bytes as one readable line; those that are not UTF-8 appear as escapes."""
    return visible(shorten(data[: 4 * limit + 4].decode("utf-8", "backslashreplace"), limit))


def count(number: int, noun: str, plural: str = "") -> str:
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"


def listing(words: Iterable[str], *, most: int = 5, last: str = "and") -> str:
    """`a, b and c`, or `a, b and 7 more`."""
    items = list(words)
    if len(items) > most + 1:
        items = [*items[:most], f"{len(items) - most:,} more"]
    return f"{', '.join(items[:-1])} {last} {items[-1]}" if len(items) > 1 else "".join(items)


def duration(seconds: float) -> str:
    return f"{seconds * 1000:.0f} ms" if seconds < 1 else f"{round(seconds, 1):g} s"


def suggestion(word: str, known: Iterable[str], what: str) -> str:
    """A hint for a mistyped name: the nearest one, or else the choices. `what` is plural, as in "tools"."""
    import difflib

    names = list(known)
    if close := difflib.get_close_matches(word, names, n=1):
        return f"Did you mean {close[0]!r}?"
    return f"The {what} are: {listing(names, most=15)}." if names else f"There are no {what}."
