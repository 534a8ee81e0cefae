"""A golden, and a result as a golden keeps it."""

from __future__ import annotations

import hashlib
import json
import re
from collections.abc import Callable
from typing import Any, Literal, NamedTuple

from seatrial._behaviour.golden.modes import Mode
from seatrial._behaviour.paths import AnswerPath
from seatrial._behaviour.volatile import mask_volatile
from seatrial._calls.answers import is_error, parsed
from seatrial._core.json_values import Json, JsonObject, is_too_deep, map_strings

# "first-text" is for a converted golden, whose source kept no more.
Scope = Literal["result", "first-text"]

MASKED = "<masked>"
_LONGEST_BINARY = 200  # in base64 characters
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


class Golden(NamedTuple):
    tool: str
    args: JsonObject
    result: JsonObject
    mode: Mode = "exact"
    allow: tuple[AnswerPath, ...] = ()
    mask_timestamps: bool = True
    mask_uuids: bool = True
    mask: tuple[str, ...] = ()  # regular expressions
    description: str = ""
    scope: Scope = "result"
    capabilities: tuple[str, ...] = ()  # that the client declared when it was recorded

    @property
    def call_id(self) -> str:
        """A digest of the tool and its arguments, whatever the order of their keys."""
        return hashlib.sha256(json.dumps([self.tool, self.args], sort_keys=True).encode()).hexdigest()[:8]

    def normalized(self, result: JsonObject) -> JsonObject:
        """The parts of a result that count, masked. A result that was kept comes out unchanged."""
        content = result.get("content", [])
        if self.scope == "first-text":
            texts = [block.get("text") for block in blocks_of(result) if block.get("type") == "text"][:1]
            parts: JsonObject = {"content": [{"type": "text", "text": str(text)} for text in texts if text]}
        else:
            structured = result.get("structuredContent")
            parts = {
                "isError": is_error(result),
                "content": [_without_binary(block) for block in content] if isinstance(content, list) else content,
                **({} if structured is None else {"structuredContent": structured}),
            }
        # JSON in a text is masked as JSON, so that it is masked as structuredContent is.
        masked = mask_volatile(with_texts(parts, stored_text), timestamps=self.mask_timestamps, uuids=self.mask_uuids)
        kept = with_texts(masked, original_text, kinds=(dict, list))
        for pattern in self.mask:
            kept = _with_pattern_masked(kept, pattern)
        return kept


def _with_pattern_masked(result: JsonObject, pattern: str) -> JsonObject:
    def mask(text: str) -> str:
        parts = (re.sub(pattern, lambda match: MASKED * bool(match[0]), part) for part in text.split(MASKED))
        return MASKED.join(parts)

    result = with_texts(result, mask)
    return {key: map_strings(part, mask) if key == "structuredContent" else part for key, part in result.items()}


def blocks_of(result: JsonObject) -> list[JsonObject]:
    content = result.get("content")
    return [block for block in content if isinstance(block, dict)] if isinstance(content, list) else []


def with_texts(result: JsonObject, change: Callable[[Json], Json], kinds: tuple[type, ...] = (str,)) -> JsonObject:
    """A copy with `change` applied to the text of each block and embedded resource."""

    def changed(holder: Json) -> Json:
        if not isinstance(holder, dict):
            return holder
        return {
            key: change(part)
            if key == "text" and isinstance(part, kinds)
            else changed(part)
            if key == "resource"
            else part
            for key, part in holder.items()
        }

    content = result.get("content")
    return {**result, "content": list(map(changed, content))} if isinstance(content, list) else result


def _without_binary(holder: Json) -> Json:
    """A block with long binary data replaced by its digest, and with a text that is no string made one."""
    if not isinstance(holder, dict):
        return holder
    kept = dict(holder)
    for key, part in holder.items():
        if key in ("data", "blob") and isinstance(part, str) and len(part) > _LONGEST_BINARY:
            kept[key] = f"sha256:{hashlib.sha256(part.encode(errors='replace')).hexdigest()}"
        elif key == "text" and not isinstance(part, str):
            kept[key] = f"<not a string: {json.dumps(part)}>"
        elif key == "resource":
            kept[key] = _without_binary(part)
    return kept


def stored_text(text: str) -> Json:
    """A block's text as the file stores it: `{layout, json}` for JSON in a known layout, or a list of its lines."""
    value = parsed(text)
    if isinstance(value, dict | list) and not is_too_deep([[[[[[value]]]]]]):  # as deep as it lies in the file
        for name, options in _LAYOUTS.items():
            if json.dumps(value, **options) == text:
                return {"layout": name, "json": value}
    return text.split("\n") if "\n" in text else text


def original_text(stored: Json) -> str:
    if isinstance(stored, dict):
        return json.dumps(stored["json"], **_LAYOUTS[stored["layout"]])
    return "\n".join(stored) if isinstance(stored, list) else str(stored)
