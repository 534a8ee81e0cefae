"""What a baseline keeps of one tool's answers. docs/probing.md describes it; every later release must read it."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Sequence

from seatrial._behaviour.probe.faults import REMEMBERED
from seatrial._behaviour.probe.observation import Observation
from seatrial._behaviour.probe.shapes import DataKeys, Declared, shape_of
from seatrial._calls.answers import parsed, text_of, texts_of
from seatrial._calls.heuristics import says_nothing_was_found
from seatrial._calls.model import CERTAIN, Purpose, Result
from seatrial._calls.parameters import Role
from seatrial._calls.planner import Subject
from seatrial._calls.rows import main_list
from seatrial._core.errors import FileError
from seatrial._core.findings import Finding, Severity
from seatrial._core.json_values import Json, JsonObject, one_line, strings_in
from seatrial._core.secrets import Secrets
from seatrial._core.text import shorten, visible

SEARCH = "search"  # the part of a record that comes from the calls with learned values
MIRRORED = "structured"  # in place of the text's shape, when that is the structured content's

_FEWEST_ANSWERS = 3  # that differ, to tell the fields of a thing from the data in one
_BLOCKS = ("audio", "image", "resource", "resource_link", "text")
_TYPES = ("array", "boolean", "null", "number", "object", "string")


Answer = tuple[JsonObject, Json]  # the arguments, and the result


def record_of(seen: Observation, faults: Iterable[Finding], secrets: Secrets, data: Collection[str] = ()) -> JsonObject:
    parts = {
        "calls": _outcomes(seen),
        "faults": sorted({found.rule for found in faults if found.rule in REMEMBERED and not found.advisory}),
        **shapes_of(seen.subject, answers_in(seen.answers), secrets, data),
    }
    return {key: part for key, part in parts.items() if part or key == "calls"}


def search_record(seen: Observation, faults: Iterable[Finding], secrets: Secrets, data: Collection[str]) -> JsonObject:
    """What the calls with learned values showed. It holds none of those values, which `data` has."""
    control, subject = seen.control, seen.subject
    if not subject.takes_learned_values:
        return {}
    if control is None or not control.has_data:
        return {"call": "error"} if not seen.is_reached and any(map(_was_surely_right, seen.failures)) else {}
    plain = [one for one in seen.working if one.has_data and one.case.arguments.keys() == control.case.arguments.keys()]
    learned = {one_line(one.reply): one for one in plain if one.case.purpose is Purpose.FOLLOW_UP}
    # What a tool reads from a file, or selects with a query, has the shape of the user's data.
    has_shape = len(learned) >= _FEWEST_ANSWERS and not subject.signature.having(Role.PATH, Role.FOLDER, Role.CODE)
    longest = max(len(text_of(one.reply)) for one in plain)
    parts = {
        "call": "answer",
        "faults": sorted(fault_key(found) for found in faults if _is_remembered(found)),
        "rows": max(len(main_list(one.rows)) for one in plain),
        "characters": int(str(longest)[0].ljust(len(str(longest)), "0")),  # rounded down, so that it seldom changes
        **(shapes_of(subject, answers_in(learned.values()), secrets, data, are_rows=True) if has_shape else {}),
    }
    return {key: part for key, part in parts.items() if part}


def answers_in(results: Iterable[Result]) -> list[Answer]:
    return [(result.case.arguments, result.reply) for result in results]


def known_faults(record: JsonObject) -> set[str]:
    return {*record.get("faults", ()), *record.get(SEARCH, {}).get("faults", ())}


def fault_key(found: Finding) -> str:
    """A finding's id without the tool's name."""
    return found.rule + found.id.removeprefix(f"{found.rule}:{found.name}")


def _is_remembered(found: Finding) -> bool:
    return found.family == "response" and found.severity is Severity.WARNING and not found.advisory


def _was_surely_right(result: Result) -> bool:
    """Whether a failed call had learned values that leave no doubt, and failed for a reason of the tool's own."""
    fits = [origin.fit for origin in result.case.origins.values() if origin.is_learned]
    return bool(fits) and min(fits) >= CERTAIN and not (result.said.is_unknown or result.said.is_outage)


def _outcomes(seen: Observation) -> dict[str, str]:
    outcomes: dict[str, str] = {}
    for result in seen.valid:
        if result.succeeded or result.failed:
            outcome, label = "answer" if result.succeeded else "error", result.case.label
            outcomes[label] = outcome if outcomes.get(label, outcome) == outcome else "either"
    return outcomes


def shapes_of(
    subject: Subject, answers: Sequence[Answer], secrets: Secrets, data: Collection[str] = (), *, are_rows: bool = False
) -> JsonObject:
    """The parts of a record that describe some answers.

    `data` are the texts that are known to be the user's. With `are_rows`, each answer is about another of their things.
    """
    results = [secrets.mask_contract(reply) for _, reply in answers if isinstance(reply, dict)]
    results = [result for result in results if not _is_empty(result)]
    blocks = [block for result in results if isinstance(result.get("content"), list) for block in result["content"]]
    kinds = [block.get("type") for block in blocks if isinstance(block, dict)]
    structured = [result["structuredContent"] for result in results if result.get("structuredContent") is not None]
    texts = [text_value(text) for result in results for text in texts_of(result)]
    # A key that only repeats an argument is data, unless the schema lists that word, as it does for `fields: [id]`.
    listed = {text for _, text in strings_in(subject.item.get("inputSchema"))}
    sent = {text for arguments, _ in answers for _, text in strings_in(arguments) if len(text) > 1}
    keys = DataKeys(subject.maps, sent.union(data if are_rows else ()) - listed, set(data) - listed, are_rows)
    declared, is_mirrored = Declared.by(subject.item), bool(texts) and texts == structured
    shapes: JsonObject = {
        "blocks": [kind for kind in _BLOCKS if kind in kinds],
        "structured": shape_of(structured, declared, keys),
        "text": MIRRORED if is_mirrored else shape_of(texts, _declared_for_text(declared, structured), keys),
    }
    return {key: part for key, part in shapes.items() if part}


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
    """The JSON in a text, if it is an object or an array: prose may spell a number today and a word tomorrow."""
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
    if not (_is_record(record) and _is_record(record.get(SEARCH, {}))):
        raise FileError(
            f"the baseline is damaged: shapes.{visible(shorten(name, 100))} is no record of a tool's answers",
            hint="Restore it from git, or write it afresh with `seatrial baseline save --probe`.",
        )
    sound: JsonObject = record
    return sound


def _is_record(record: Json) -> bool:
    return (
        isinstance(record, dict)
        and isinstance(record.get("calls", {}), dict)
        and all(_is_words(record.get(key, [])) for key in ("blocks", "faults"))
        and all(type(record.get(key, 0)) is int for key in ("rows", "characters"))
        and _is_shape(record.get("structured", {}))
        and _is_shape(text_shape(record))
    )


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
