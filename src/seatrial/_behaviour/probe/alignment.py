"""Two observed shapes, cut down to what both sides saw enough of to compare.

A sample is not a schema: an empty list, a null or a field that comes and goes proves nothing.
"""

from __future__ import annotations

import re

from seatrial._behaviour.probe.shapes import Declared, merged, typed, types_of
from seatrial._core.json_values import JsonObject, pointer

_Pair = tuple[JsonObject, JsonObject]

# Such a field is there only while the data runs to another page.
_PAGING = r"(?i)(?:next|prev|previous|continuation)(?:[_-]?(?:page|cursor|token|offset|url|link))+"


class Alignment:
    """`old` and `new` differ only where the answers have changed.

    What an outputSchema declares is left out: it says what is optional, and both its own changes and answers that
    break it are reported elsewhere.
    """

    def __init__(self, old: JsonObject, new: JsonObject, declared: Declared, added: Declared) -> None:
        self.mixed: set[str] = set()  # places that still have an old type beside a new one
        self.old, self.new = self._pair(old, new, declared, added, ())

    def _pair(
        self, old: JsonObject, new: JsonObject, declared: Declared, added: Declared, at: tuple[str, ...]
    ) -> _Pair:
        was, now = types_of(old) - {"null"}, types_of(new) - {"null"}
        both = was & now
        if not both:
            return (typed(was), typed(now)) if was and now and not declared.has_type else ({}, {})
        if now - was and not declared.has_type:
            self.mixed.add(pointer(at))
            left, right = typed(both), typed(now)
        else:
            left, right = typed(both), typed(both)
        if "items" in old and "items" in new:
            inner = self._pair(old["items"], new["items"], declared.items(), added.items(), (*at, "*"))
            left["items"], right["items"] = inner
        if "object" in both and not (at and (_is_empty(old) or _is_empty(new))):
            members = self._members(*_as_alike(old, new), declared, added, at)
            left, right = left | members[0], right | members[1]
        return left, right

    def _members(
        self, old: JsonObject, new: JsonObject, declared: Declared, added: Declared, at: tuple[str, ...]
    ) -> _Pair:
        was, now = old.get("properties", {}), new.get("properties", {})
        left, right = {}, {}
        for key in was.keys() & now.keys():
            left[key], right[key] = self._pair(was[key], now[key], declared.member(key), added.member(key), (*at, key))
        # A field is taken for a map's entry once its name is among the user's data, or only one answer has it.
        entries = types_of(new.get("additionalProperties", {})) if "additionalProperties" not in old else set()
        left |= {
            key: shape
            for key, shape in _always(old).items()
            if key not in now and not declared.names(key) and not types_of(shape) <= entries
        }
        right |= {
            key: shape
            for key, shape in _always(new).items()
            if key not in was and not declared.names(key) and not added.names(key)
        }
        pair: _Pair = (
            {"properties": dict(sorted(left.items())), "required": sorted(left)},
            {"properties": dict(sorted(right.items())), "required": sorted(right)},
        )
        if "additionalProperties" in old and "additionalProperties" in new:
            values = old["additionalProperties"], new["additionalProperties"]
            inner = self._pair(*values, declared.others(), added.others(), (*at, "*"))
            pair[0]["additionalProperties"], pair[1]["additionalProperties"] = inner
        return pair


def _always(shape: JsonObject) -> dict[str, JsonObject]:
    """The types of the fields that every answer had, and not only as null, but for those that page."""
    properties = shape.get("properties", {})
    types = {key: types_of(properties[key]) - {"null"} for key in shape.get("required", ()) if key in properties}
    return {key: typed(names) for key, names in types.items() if names and not re.fullmatch(_PAGING, key)}


def _is_empty(shape: JsonObject) -> bool:
    return "properties" not in shape and "additionalProperties" not in shape


def _as_alike(old: JsonObject, new: JsonObject) -> _Pair:
    """A map of one entry passes for a record. So where one side is a map, the other's fields are its entries."""

    def as_map(shape: JsonObject, other: JsonObject) -> JsonObject:
        fields = list(shape.get("properties", {}).values())
        entries = other.get("additionalProperties")
        if entries is None or "properties" in other or not fields:
            return shape
        if any(types_of(field) - types_of(entries) - {"null"} for field in fields):
            return shape
        own = [shape["additionalProperties"]] if "additionalProperties" in shape else []
        return {"additionalProperties": merged(fields + own)}

    return as_map(old, new), as_map(new, old)
