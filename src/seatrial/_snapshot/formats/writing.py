"""JSON text for a file that people review."""

import re

from seatrial._core.json_values import Json, indented

# A fixed list, not the Unicode database, so that every Python writes the same bytes.
_INVISIBLE = (
    r"[\x7f-\xa0\xad\u034f\u061c\u115f\u1160\u180e\u200b-\u200f\u2028-\u202f\u2060-\u206f\u3164\ufe00-\ufe0d\ufeff"
    r"\uffa0\ufff9-\ufffb\U000e0000-\U000e01ef]"
)


def reviewable(document: Json, *, sort_keys: bool) -> str:
    """Indented JSON in which invisible characters are escapes, so that a diff of the file shows them."""
    text = indented(document, sort_keys=sort_keys)
    if not text.isascii() or "\x7f" in text:
        text = re.sub(_INVISIBLE, _escaped, text)
    # A number too large for a float parses as infinity, which Python writes as a word that JSON lacks.
    if "Infinity" in text or "NaN" in text:
        text = re.sub(r"(?m)(Infinity|NaN)(?=,?$)", lambda word: "null" if word[0] == "NaN" else "1e999", text)
    return text


def _escaped(char: re.Match[str]) -> str:
    units = char[0].encode("utf-16-be").hex(" ", 2).split()
    return "".join(f"\\u{unit}" for unit in units)
