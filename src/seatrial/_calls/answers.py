"""What a result says, whichever way the server wraps it."""

from __future__ import annotations

import contextlib
import re
from collections.abc import Iterator

from seatrial._core.json_values import Json, parse_json


def payload_of(result: Json) -> Json:
    """`structuredContent`; else the first text block, parsed if it is JSON; else None."""
    if isinstance(result, dict) and result.get("structuredContent") is not None:
        return result["structuredContent"]
    text = next(texts_of(result), None)
    return None if text is None else parsed(text)


def content_of(result: Json) -> Json:
    """All that a result says, as one JSON value or else as prose, without the wrapping that the SDKs add."""
    structured = result.get("structuredContent") if isinstance(result, dict) else None
    if isinstance(structured, dict) and list(structured) in (["result"], ["content"]):
        (structured,) = structured.values()
    if isinstance(structured, dict | list):
        return structured
    texts = [structured] if isinstance(structured, str) else list(texts_of(result))
    values = [parsed(text) for text in texts]
    if values and all(isinstance(value, dict | list) for value in values):
        return values[0] if len(values) == 1 else values
    text = "\n".join(texts)
    # JSON often follows a line that introduces it, or stands in a code fence.
    opening = re.search(r"(?:^|\n|: )(?=[\[{])", text[:300])
    inner = parsed(text[opening.end() :].rstrip().removesuffix("```")) if opening else None
    return inner if isinstance(inner, dict | list) else text


def text_of(result: Json) -> str:
    """All the text of a result, one block after another."""
    return "\n".join(texts_of(result))


def texts_of(result: Json) -> Iterator[str]:
    """The text blocks of a tool's result, a prompt's messages or a resource's contents."""
    for block in _list(result, "content"):
        yield from _text(block, only_if_typed=True)
    for message in _list(result, "messages"):
        yield from _text(message.get("content") if isinstance(message, dict) else None, only_if_typed=True)
    for contents in _list(result, "contents"):
        yield from _text(contents, only_if_typed=False)


def parsed(text: str) -> Json:
    """The JSON value that the text spells, or else the text."""
    with contextlib.suppress(ValueError):
        return parse_json(text)
    return text


def is_error(result: Json) -> bool:
    return isinstance(result, dict) and result.get("isError") is True


def _list(result: Json, key: str) -> list[Json]:
    items = result.get(key) if isinstance(result, dict) else None
    return items if isinstance(items, list) else []


def _text(block: Json, *, only_if_typed: bool) -> Iterator[str]:
    has_text = isinstance(block, dict) and isinstance(block.get("text"), str)
    if has_text and (block.get("type") == "text" or not only_if_typed):
        yield block["text"]
