"""A schema's fields as rows for a parameter table."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import islice
from typing import NamedTuple

from seatrial._core.json_values import Json, is_too_deep, one_line
from seatrial._core.text import shorten
from seatrial._schema.keywords import SAFE_INTEGER
from seatrial._schema.validation import expansion_problems
from seatrial._schema.variants import MISSING, Variant, variants_of
from seatrial._schema.walk import Document

ANY_TYPE = "any"  # the type of a field that states none
NO_TYPE = "never"  # of one that allows no value
_MOST_FIELDS = 2_000
_MOST_VALUES = 12
_LONGEST_TYPE = 100
_LIMITS = {
    "minimum": ">= {}",
    "exclusiveMinimum": "> {}",
    "maximum": "<= {}",
    "exclusiveMaximum": "< {}",
    "multipleOf": "multiple of {}",
    "minLength": "length >= {}",
    "maxLength": "length <= {}",
    "minItems": "items >= {}",
    "maxItems": "items <= {}",
    "pattern": "matches {}",
}


class Field(NamedTuple):
    path: str  # as in filter.tags[].name; a map's values are at *
    depth: int  # 0 for a parameter, 1 for its fields, and so on
    type: str  # as in `string[] | null`
    required: bool  # within its own object, in every variant of that
    description: str
    has_default: bool
    default: Json
    limits: str  # as in `>= 1, <= 100`


def fields(schema: Json) -> list[Field]:
    """Every field, each followed by its own fields. Recursion is listed once; a schema past the limits has none."""
    document = Document(schema)
    if is_too_deep(schema) or expansion_problems(document):
        return []
    return list(islice(_fields(document, variants_of(document, [schema]), "", 0, frozenset()), _MOST_FIELDS))


def _fields(document: Document, variants: list[Variant], at: str, depth: int, above: frozenset[int]) -> Iterator[Field]:
    variants = [variant for variant in variants if not variant.parts or id(variant.parts[-1]) not in above]
    above |= {id(variant.parts[-1]) for variant in variants if variant.parts}
    objects = [variant for variant in variants if variant.allows("object")]
    for name in dict.fromkeys(name for variant in objects for name in variant.properties):
        own = _merged(document, [variant.properties.get(name) for variant in objects])
        path = f"{at}.{name}" if at else name
        default = annotation(own, "default", MISSING)
        description = annotation(own, "description", "")
        yield Field(
            path=path,
            depth=depth,
            type=type_text(own),
            required=all(name in variant.required for variant in objects),
            description=description if isinstance(description, str) else "",
            has_default=default is not MISSING,
            default=None if default is MISSING else default,
            limits=", ".join(dict.fromkeys(text for variant in own for text in _limits(variant))),
        )
        yield from _fields(document, own, path, depth + 1, above)
    if items := _merged(document, [variant.item() for variant in variants if variant.allows("array")]):
        yield from _fields(document, items, f"{at}[]", depth, above)
    if values := _merged(document, [variant.other_values for variant in objects]):
        yield from _fields(document, values, f"{at}.*" if at else "*", depth, above)


def _merged(document: Document, options: Sequence[list[Json] | None]) -> list[Variant]:
    distinct = {tuple(map(id, schemas)): schemas for schemas in options if schemas}
    return [variant for schemas in distinct.values() for variant in variants_of(document, schemas)]


def annotation(variants: Sequence[Variant], keyword: str, default: Json = None) -> Json:
    """The first value that any of the variants gives a keyword."""
    return next((value for variant in variants for value in variant.all(keyword)), default)


def _limits(variant: Variant) -> Iterator[str]:
    for keyword, wording in _LIMITS.items():
        for value in variant.all(keyword, (int, float, str)):
            if not isinstance(value, bool) and value not in (SAFE_INTEGER, -SAFE_INTEGER):
                yield wording.format(shorten(str(value), 80))


def type_text(variants: Sequence[Variant], depth: int = 0) -> str:
    """A short type, as in `"asc" | "desc"`, `string (uuid)` or `integer[] | null`."""
    options = list(dict.fromkeys(text for variant in variants for text in _type_options(variant, depth)))
    options.sort(key=lambda text: text == "null")
    if len(options) > _MOST_VALUES + 1:
        options[_MOST_VALUES:] = [f"{len(options) - _MOST_VALUES} more"]
    return ANY_TYPE if ANY_TYPE in options else " | ".join(options) or NO_TYPE


def _type_options(variant: Variant, depth: int) -> Iterator[str]:
    if variant.values is not None:
        yield from (shorten(one_line(value), 60) for value in variant.values)
        return
    implied = "object" if variant.properties or variant.other_values else "array" if variant.item() else ANY_TYPE
    for name in (implied,) if variant.types is None else variant.types:
        if name in ("array", "object") and depth < 2:
            text = _array_text(variant, depth) if name == "array" else _object_text(variant, depth)
            yield text if len(text) <= _LONGEST_TYPE else name
        elif name == "string" and isinstance(variant.get("format"), str):
            yield f"string ({variant.get('format')})"
        else:
            yield name


def _array_text(variant: Variant, depth: int) -> str:
    if variant.prefix:
        return f"[{', '.join(_inner_text(variant, schemas, depth) for schemas in variant.prefix)}]"
    item = _inner_text(variant, variant.item(), depth)
    return "array" if item == ANY_TYPE else f"({item})[]" if " " in item else f"{item}[]"


def _object_text(variant: Variant, depth: int) -> str:
    if variant.properties or not variant.other_values:
        return "object"
    value = _inner_text(variant, variant.other_values, depth)
    return f"map of ({value})" if " | " in value else f"map of {value}"


def _inner_text(variant: Variant, schemas: list[Json], depth: int) -> str:
    return type_text(variants_of(variant.document, schemas), depth + 1)
