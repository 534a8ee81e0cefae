"""Arguments from `NAME=VALUE` words, with the types that a tool's schema gives them."""

from __future__ import annotations

import contextlib
from collections.abc import Sequence

from seatrial._core.errors import UsageError
from seatrial._core.json_values import Json, JsonObject, json_type, parse_json, same_json
from seatrial._core.text import shorten, suggestion
from seatrial._schema.fields import type_text
from seatrial._schema.validation import expansion_problems
from seatrial._schema.variants import Variant, variants_of
from seatrial._schema.walk import Document

_NO_FIT: Json = object()


def with_typed(arguments: JsonObject, pairs: Sequence[tuple[str, str]], schema: Json) -> JsonObject:
    """The arguments with each pair laid over them. A name may be dotted, and one that is repeated gives an array."""
    document = Document(schema)
    if expansion_problems(document):
        document = Document({})
    texts: dict[str, list[str]] = {}
    for name, text in pairs:
        texts.setdefault(name, []).append(text)
    for name, given in texts.items():
        arguments = _with_member(arguments, variants_of(document, [document.root]), name, given, whole=name)
    return arguments


def _with_member(parent: Json, variants: list[Variant], name: str, texts: list[str], whole: str) -> JsonObject:
    members = parent if isinstance(parent, dict) else {}
    objects = [variant for variant in variants if variant.allows("object")]
    known = {key: None for variant in objects for key in variant.declared}
    head, dot, rest = name.partition(".")
    key = head if dot and name not in known else name
    if key not in known and (known or all(one.is_closed for one in objects)) and not any(one.is_map for one in objects):
        hint = f"{suggestion(key, known, 'parameters')} To send it anyway, use --args."
        raise UsageError(f"there is no parameter {whole[: len(whole) - len(name) + len(key)]!r}", hint=hint)
    holders = [one for one in objects if key in one.properties] or objects
    own = [found for one in holders for found in variants_of(one.document, one.properties.get(key, one.other_values))]
    value = _value(own, texts, whole) if key == name else _with_member(members.get(key), own, rest, texts, whole)
    return members | {key: value}


def _value(variants: list[Variant], texts: list[str], name: str) -> Json:
    if len(texts) == 1 and (value := _fitting(variants, texts[0])) is not _NO_FIT:
        return value
    arrays = [variant for variant in variants if variant.allows("array")]
    if arrays and not texts[0].startswith("["):
        items = [found for one in arrays for found in variants_of(one.document, one.item())]
        values = [_fitting(items, text) for text in texts]
        if all(value is not _NO_FIT for value in values):
            return values
    if len(texts) > 1 and not arrays:
        raise UsageError(f"--arg {name} is given twice, and it is no array", hint="Leave one of them out.")
    message = f"{name} takes {type_text(variants)}, not {', '.join(repr(shorten(text, 60)) for text in texts)}"
    raise UsageError(message, hint="Write an array or an object as JSON. To send any value as it is, use --args.")


def _fitting(variants: list[Variant], text: str) -> Json:
    """The JSON value that the text spells if the field takes its type, or else the text if it takes strings."""
    readings: list[Json] = [text]
    with contextlib.suppress(ValueError):
        value = parse_json(text.lower() if text in ("True", "False") else text)
        if not isinstance(value, str) and value not in (float("inf"), float("-inf")):
            readings.insert(0, value)
    listed = [one for one in readings for variant in variants if any(same_json(one, v) for v in variant.values or ())]
    typed = [one for one in readings for variant in variants if _takes(variant, json_type(one))]
    return next(iter((*listed, *typed)), _NO_FIT)


def _takes(variant: Variant, type_name: str) -> bool:
    return variant.allows(type_name) or (type_name == "integer" and variant.allows("number"))
