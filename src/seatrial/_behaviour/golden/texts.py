"""A block's text in a form that reviews well, and from which the same characters come back."""

from __future__ import annotations

import json
from typing import Any

from seatrial._calls.answers import parsed
from seatrial._core.json_values import Json, is_too_deep

# How servers write JSON into a text block.
_SPACINGS: dict[str, dict[str, Any]] = {
    "compact": {"separators": (",", ":")},
    "spaced": {},
    "indent-2": {"indent": 2},
    "indent-4": {"indent": 4},
}
_LAYOUTS = {
    name + suffix: {**options, "ensure_ascii": bool(suffix)}
    for suffix in ("", "-ascii")
    for name, options in _SPACINGS.items()
}
LAYOUT_NAMES = tuple(_LAYOUTS)


def unfolded(text: str) -> Json:
    """`{"json", "layout"}` for JSON in a known layout, a list for several lines, and else the text."""
    value = parsed(text)
    if isinstance(value, dict | list) and not is_too_deep([[[[[[value]]]]]]):  # as deep as it lies in the file
        for name, options in _LAYOUTS.items():
            if json.dumps(value, **options) == text:
                return {"layout": name, "json": value}
    return text.split("\n") if "\n" in text else text


def folded(stored: Json) -> str:
    if isinstance(stored, dict):
        return json.dumps(stored["json"], **_LAYOUTS[stored["layout"]])
    return "\n".join(stored) if isinstance(stored, list) else str(stored)
