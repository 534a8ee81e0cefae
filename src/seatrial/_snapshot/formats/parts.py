"""Taking the parts out of a document that may be damaged."""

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
