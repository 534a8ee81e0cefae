"""What a baseline keeps of one tool's answers. docs/probing.md describes it; every later release must read it."""

from __future__ import annotations

from collections.abc import Iterable

from seatrial._behaviour.probe.faults import REMEMBERED
from seatrial._behaviour.probe.observation import Observation
from seatrial._behaviour.probe.shapes import Declared, shape_of
from seatrial._calls.answers import parsed, texts_of
from seatrial._calls.heuristics import says_nothing_was_found
from seatrial._core.errors import FileError
from seatrial._core.findings import Finding
from seatrial._core.json_values import Json, JsonObject, strings_in
from seatrial._core.secrets import Secrets
from seatrial._core.text import shorten, visible

MIRRORED = "structured"  # in place of the text's shape, when that is the structured content's

_BLOCKS = ("audio", "image", "resource", "resource_link", "text")
_TYPES = ("array", "boolean", "null", "number", "object", "string")


def record_of(seen: Observation, faults: Iterable[Finding], secrets: Secrets) -> JsonObject:
    parts = {
        "calls": _outcomes(seen),
        "faults": sorted({found.rule for found in faults if found.rule in REMEMBERED and not found.advisory}),
        **_shapes(seen, secrets),
    }
    return {key: part for key, part in parts.items() if part or key == "calls"}


def _outcomes(seen: Observation) -> dict[str, str]:
    outcomes: dict[str, str] = {}
    for result in seen.valid:
        if result.succeeded or result.failed:
            outcome, label = "answer" if result.succeeded else "error", result.case.label
            outcomes[label] = outcome if outcomes.get(label, outcome) == outcome else "either"
    return outcomes


def _shapes(seen: Observation, secrets: Secrets) -> JsonObject:
    answers = seen.answers
    results = [secrets.mask_contract(answer.reply) for answer in answers if isinstance(answer.reply, dict)]
    results = [result for result in results if not _is_empty(result)]
    blocks = [block for result in results if isinstance(result.get("content"), list) for block in result["content"]]
    kinds = [block.get("type") for block in blocks if isinstance(block, dict)]
    structured = [result["structuredContent"] for result in results if result.get("structuredContent") is not None]
    texts = [text_value(text) for result in results for text in texts_of(result)]
    # A key that only repeats an argument is data, unless the schema lists that word, as it does for `fields: [id]`.
    listed = {text for _, text in strings_in(seen.subject.item.get("inputSchema"))}
    sent = {text for answer in answers for _, text in strings_in(answer.case.arguments) if len(text) > 1} - listed
    declared, maps = Declared.by(seen.subject.item), seen.subject.maps
    shapes: JsonObject = {
        "blocks": [kind for kind in _BLOCKS if kind in kinds],
        "structured": shape_of(structured, declared, maps=maps, sent=sent),
    }
    if texts and texts == structured:
        return shapes | {"text": MIRRORED}
    return shapes | {"text": shape_of(texts, _declared_for_text(declared, structured), maps=maps, sent=sent)}


def _is_empty(result: JsonObject) -> bool:
    """Such an answer shows no more of a shape than an empty list does."""
    content, texts = result.get("content"), list(texts_of(result))
    is_one_text = isinstance(content, list) and len(content) == len(texts) == 1
    return is_one_text and result.get("structuredContent") is None and says_nothing_was_found(texts[0])


def _declared_for_text(declared: Declared, structured: list[Json]) -> Declared:
    """The Python SDK wraps what is no object in `result`, and writes the value itself, or each item, as text."""
    if not structured or not all(isinstance(one, dict) and list(one) == ["result"] for one in structured):
        return declared
    inner = declared.member("result")
    return inner.items() if isinstance(structured[0]["result"], list) else inner


def text_value(text: str) -> Json:
    """Only an object or an array counts as JSON: prose may spell a number today and a word tomorrow."""
    value = parsed(text)
    return value if isinstance(value, dict | list) else text


def shape_in(record: JsonObject) -> JsonObject:
    """The parts that describe the answers, each once. Empty if no answer showed a shape."""
    return {key: record[key] for key in ("blocks", "structured", "text") if record.get(key, MIRRORED) != MIRRORED}


def text_shape(record: JsonObject) -> JsonObject:
    shape: JsonObject = record.get("structured" if record.get("text") == MIRRORED else "text", {})
    return shape


def checked(name: str, record: Json) -> JsonObject:
    """A record from a file. Keys that a later release may add are let through."""
    is_sound = (
        isinstance(record, dict)
        and isinstance(record.get("calls", {}), dict)
        and all(_is_words(record.get(key, [])) for key in ("blocks", "faults"))
        and _is_shape(record.get("structured", {}))
        and _is_shape(text_shape(record))
    )
    if not is_sound:
        raise FileError(
            f"the baseline is damaged: shapes.{visible(shorten(name, 100))} is no record of a tool's answers",
            hint="Restore it from git, or write it afresh with `seatrial baseline save --probe`.",
        )
    sound: JsonObject = record
    return sound


def _is_words(value: Json) -> bool:
    return isinstance(value, list) and all(isinstance(word, str) for word in value)


def _is_shape(shape: Json) -> bool:
    if not isinstance(shape, dict) or not isinstance(properties := shape.get("properties", {}), dict):
        return False
    types = shape.get("type", [])
    types = [types] if isinstance(types, str) else types
    inner = [*properties.values(), *(shape[key] for key in ("items", "additionalProperties") if key in shape)]
    required = shape.get("required", [])
    return _is_words(types) and set(types) <= set(_TYPES) and _is_words(required) and all(map(_is_shape, inner))
