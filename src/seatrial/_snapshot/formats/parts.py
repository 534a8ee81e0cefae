"""Taking the parts out of a document that may be damaged."""

import json
import re
from collections.abc import Iterable

from seatrial._core.json_values import Json, JsonObject, json_type
from seatrial._core.text import shorten
from seatrial._snapshot.model import Section

_KINDS: dict[type, str] = {dict: "an object", list: "a list", str: "a string"}


class UnreadableError(Exception):
    """Why a document is no snapshot, in words that follow the file's name."""

    def __init__(self, reason: str, hint: str) -> None:
        super().__init__(reason)
        self.reason = reason
        self.hint = hint


def damaged(what: str) -> UnreadableError:
    return UnreadableError(f"is damaged: {what}", "Restore it from git, or write it afresh from the server.")


def too_new(what: str) -> UnreadableError:
    return UnreadableError(f"is in a newer format ({shorten(what, 60)}) than this seatrial reads", "Upgrade seatrial.")


def expect(value: Json, kind: type, where: str) -> Json:
    if not isinstance(value, kind):
        raise damaged(f"{shorten(where, 100)} should be {_KINDS[kind]}, not {json_type(value)}")
    return value


def required(parent: JsonObject, key: str, kind: type, within: str = "") -> Json:
    where = f"{within}.{key}" if within else key
    if key not in parent:
        raise damaged(f"{shorten(where, 100)} is missing")
    return expect(parent[key], kind, where)


def optional(parent: JsonObject, key: str, kind: type, within: str = "") -> Json:
    return None if parent.get(key) is None else required(parent, key, kind, within)


def strings(parent: JsonObject, key: str, within: str = "") -> list[str]:
    return [expect(item, str, f"each entry of {key}") for item in optional(parent, key, list, within) or ()]


def objects(parent: JsonObject, key: str) -> dict[str, JsonObject]:
    return {name: expect(item, dict, f"{key}.{name}") for name, item in required(parent, key, dict).items()}


def listed(section: Section, items: Iterable[Json]) -> dict[str, JsonObject]:
    """The items of a list, by identity."""
    found: dict[str, JsonObject] = {}
    for index, item in enumerate(items):
        where = f"{section.key}[{index}]"
        identity = required(expect(item, dict, where), section.identity, str, where)
        if identity in found:
            raise UnreadableError(f"lists the {section.kind} {shorten(identity, 100)!r} twice", "Keep one of the two.")
        found[identity] = item
    return found


def major_version(version: str, where: str) -> int:
    major = version.partition(".")[0]
    if not (major.isascii() and major.isdigit() and len(major) < 10):
        raise damaged(f"{where} is not a version number")
    return int(major)


# A fixed list, not the Unicode database, so that every Python writes the same bytes.
_INVISIBLE = (
    r"[\x7f-\xa0\xad\u034f\u061c\u115f\u1160\u180e\u200b-\u200f\u2028-\u202f\u2060-\u206f\u3164\ud800-\udfff\ufe00-\ufe0d\ufeff"
    r"\uffa0\ufff9-\ufffb\U000e0000-\U000e01ef]"
)


def reviewable(document: Json, *, sort_keys: bool) -> str:
    """Indented JSON in which invisible characters are escapes, so that a diff of the file shows them."""
    text = json.dumps(document, ensure_ascii=False, indent=2, sort_keys=sort_keys) + "\n"
    if not text.isascii() or "\x7f" in text:
        text = re.sub(_INVISIBLE, _escaped, text)
    # A number too large for a float parses as infinity, which Python writes as a word that JSON lacks.
    if "Infinity" in text or "NaN" in text:
        text = re.sub(r"(?m)(Infinity|NaN)(?=,?$)", lambda word: "null" if word[0] == "NaN" else "1e999", text)
    return text


def _escaped(char: re.Match[str]) -> str:
    units = char[0].encode("utf-16-be", "surrogatepass").hex(" ", 2).split()
    return "".join(f"\\u{unit}" for unit in units)
