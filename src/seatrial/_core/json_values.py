"""JSON values: guarded parsing, JSON's own equality, and pointers."""

import json
import re
from collections.abc import Callable, Iterable, Iterator
from typing import Any, TypeAlias

from seatrial._core import limits

# What a server sends can have any shape, so a recursive alias would only add casts.
Json: TypeAlias = Any
JsonObject: TypeAlias = dict[str, Any]

# Marks a value that does not apply, where None would mean JSON's null.
ABSENT: Any = object()


class JsonLimitError(ValueError):
    """Well-formed or not, the text is past one of seatrial's limits."""


def parse_json(text: str, *, on_constant: Callable[[str], Json] | None = None) -> Json:
    """Parse within the limits, or raise ValueError. `on_constant` gives the value of a bare NaN or Infinity."""
    containers = text.count("{") + text.count("[")
    if containers + text.count(",") > limits.JSON_VALUES:
        raise JsonLimitError(f"it holds more than the limit of {limits.JSON_VALUES:,} JSON values")
    too_deep = JsonLimitError(f"it is nested deeper than the limit of {limits.NESTING} levels")
    try:
        value = json.loads(text, parse_constant=on_constant or _refuse_constant)
    except RecursionError:
        raise too_deep from None
    if containers > limits.NESTING and is_too_deep(value):
        raise too_deep
    return value


def _refuse_constant(name: str) -> Json:
    raise ValueError(f"{name} is not a JSON value")


def without_comments(text: str) -> str:
    """JSON with comments and trailing commas as plain JSON, with everything still on its line and column."""

    def blanked(match: re.Match[str]) -> str:
        return match[0] if match[0].startswith('"') else re.sub(r"[^\n]", " ", match[0])

    string = r'"(?:[^"\\\n]++|\\.)*+"?'
    text = re.sub(rf"{string}|//.*|/\*[\s\S]*?(?:\*/|\Z)", blanked, text)
    return re.sub(rf"{string}|,(?=\s*+[\]}}])", blanked, text)


def is_too_deep(value: Json) -> bool:
    level = [value] if isinstance(value, dict | list) else []
    for _ in range(limits.NESTING):
        level = [
            child
            for parent in level
            for child in (parent.values() if isinstance(parent, dict) else parent)
            if isinstance(child, (dict, list))
        ]
        if not level:
            return False
    return True


def same_json(left: Json, right: Json) -> bool:
    """Equality as JSON has it: 1 is 1.0, but not true."""
    if left is right:
        return True
    return bool(left == right) and _same_booleans(left, right)


def _same_booleans(left: Json, right: Json) -> bool:
    if isinstance(left, dict):
        return all(_same_booleans(item, right[key]) for key, item in left.items() if type(item) is not str)
    if isinstance(left, list):
        return all(map(_same_booleans, left, right))
    return isinstance(left, bool) is isinstance(right, bool)


def json_type(value: Json) -> str:
    """The JSON Schema name of a value's type; whole numbers are "integer"."""
    if isinstance(value, float):
        return "integer" if value.is_integer() else "number"
    names = {type(None): "null", bool: "boolean", int: "integer", str: "string", list: "array"}
    return names.get(type(value), "object")


def one_line(value: Json, *, sort_keys: bool = False) -> str:
    return json.dumps(value, ensure_ascii=False, sort_keys=sort_keys)


def pointer(parts: Iterable[str | int]) -> str:
    return "".join("/" + str(part).replace("~", "~0").replace("/", "~1") for part in parts)


def pointer_parts(text: str) -> list[str]:
    return [part.replace("~1", "/").replace("~0", "~") for part in text.split("/")[1:]]


def strings_in(value: Json, at: tuple[str | int, ...] = ()) -> Iterator[tuple[tuple[str | int, ...], str]]:
    """Every string value, with its place."""
    if isinstance(value, str):
        yield at, value
    elif isinstance(value, dict | list):
        for key, child in value.items() if isinstance(value, dict) else enumerate(value):
            yield from strings_in(child, (*at, key))


def map_strings(value: Json, change: Callable[[str], str]) -> Json:
    """A copy with `change` applied to every string, keys included."""
    if isinstance(value, str):
        return change(value)
    if isinstance(value, dict):
        return {change(key): map_strings(child, change) for key, child in value.items()}
    if isinstance(value, list | tuple):
        return [map_strings(child, change) for child in value]
    return value
