"""Changes in what a schema says about a field without constraining it: descriptions, defaults, formats, titles."""

from __future__ import annotations

import re
from collections.abc import Iterator
from itertools import zip_longest

from seatrial._core.json_values import ABSENT, Json, pointer_parts, same_json
from seatrial._core.text import shorten
from seatrial._drift.deprecation import announces
from seatrial._drift.schemas.field_pairs import NEW, OLD, Comparison, FieldPair, SchemaChange
from seatrial._drift.schemas.values import kinds_of, shown
from seatrial._schema.fields import annotation
from seatrial._schema.keywords import ASSERTIONS
from seatrial._schema.solver.evaluate import identity
from seatrial._schema.string_formats import format_name, is_library_pattern
from seatrial._schema.variants import Variant
from seatrial._schema.walk import subschemas

# Spelling, or said again by the keywords that constrain.
_IGNORED = {"$schema", "$id", "id", "$anchor", "$dynamicAnchor", "$recursiveAnchor", "$comment", "$defs", "definitions"}
_IGNORED |= {"discriminator", "propertyOrder", "propertyOrdering"}
_NOT_METADATA = {*ASSERTIONS, *_IGNORED, "description", "title", "default", "format"}
# zod 4 gives these as the `format` beside a pattern that says it all. zod 3 wrote the pattern alone.
_PATTERN_LABELS = (
    *("starts_with", "ends_with", "includes", "lowercase", "uppercase", "emoji", "e164", "cidrv4", "cidrv6"),
    *("cuid", "cuid2", "ulid", "nanoid", "xid", "ksuid", "base64", "base64url"),
)


def annotation_changes(field: FieldPair) -> Iterator[SchemaChange]:
    """The changes in a field's annotations.

    What the union's own variants say is compared only where both sides have that variant.
    """
    if field.is_one_sided or not all(field.variants):
        return
    for before, after in _differences(field, "description"):
        yield _annotation_change(field, "description", "description", before, after)
    for before, after in _differences(field, "title"):
        if not all(title is ABSENT or _is_generated(title, field) for title in (before, after)):
            yield _annotation_change(field, "title", "title", before, after)
    written_out = [_written_out_formats(field, side) for side in (OLD, NEW)]
    for name in written_out[OLD]:
        # Only the email pattern takes every common form, whatever options the old schema left unsaid.
        if name != "email" or any(variant.all("pattern") for variant in field.variants[OLD]):
            predicate = f"now has its library's pattern for {name}; check that the server enforced it before"
            yield field.change("metadata", predicate, key="pattern")
    for before, after in _differences(field, "format"):
        if not ((after is ABSENT and before in written_out[OLD]) or (before is ABSENT and after in written_out[NEW])):
            yield _annotation_change(field, "format", "format", before, after)
    before, after = (annotation(variants, "default", ABSENT) for variants in field.variants)
    if before is not after and not same_json(before, after):
        # A default of null says no more than an absent one.
        is_null = all(value is None or value is ABSENT for value in (before, after))
        yield _annotation_change(field, "metadata" if is_null else "default", "default", before, after)
    keywords = (key for variants in field.variants for variant in variants for part in variant.parts for key in part)
    for keyword in dict.fromkeys(key for key in keywords if key not in _NOT_METADATA):
        for before, after in _differences(field, keyword):
            yield _annotation_change(field, "metadata", keyword, before, after)


def _written_out_formats(field: FieldPair, side: int) -> list[str]:
    """The formats that one side only names, and the other gives as a library's pattern."""
    own, other = (
        [source for variant in field.variants[one] for source in variant.all("pattern", str)]
        for one in (side, 1 - side)
    )
    names = dict.fromkeys(format_name(variant, field.variants[side]) for variant in field.variants[side])
    return [name for name in names if is_library_pattern(name, other) and not is_library_pattern(name, own)]


def _differences(field: FieldPair, keyword: str) -> list[tuple[Json, Json]]:
    """Each value that only the old side has, with one that only the new side has. Where it is written is spelling."""
    stated = [[(one, value) for one in variants for value in one.all(keyword)] for variants in field.variants]
    if keyword == "format":
        stated = [[(one, value) for one, value in side if not _labels_a_pattern(one, value)] for side in stated]
    if not any(stated):
        return []
    known = [{identity(value) for _, value in side} for side in stated]
    only: list[list[Json]] = []
    for side in (OLD, NEW):
        unmatched = [
            value
            for variant, value in stated[side]
            if identity(value) not in known[1 - side]
            and (_has_counterpart(variant, field.variants[1 - side]) or _is_outermost(field, side, keyword, value))
        ]
        only.append(list({identity(value): value for value in unmatched}.values()))
    return list(zip_longest(*only, fillvalue=ABSENT)) or _swaps(stated)


def _labels_a_pattern(variant: Variant, name: Json) -> bool:
    return name in _PATTERN_LABELS and bool(variant.all("pattern"))


def _swaps(stated: list[list[tuple[Variant, Json]]]) -> list[tuple[Json, Json]]:
    """The texts that have moved between the options of an enum."""
    old, new = ({identity(one.values): value for one, value in side if one.values and one.choices} for side in stated)
    return [(old[key], new[key]) for key in old if key in new and not same_json(old[key], new[key])]


def _is_outermost(field: FieldPair, side: int, keyword: str, value: Json) -> bool:
    """Whether an annotation is on the field itself, and so outlives a change of type. A format goes with its type."""
    schemas = [schema for schema in field.places[side].schemas if isinstance(schema, dict)]
    return keyword != "format" and any(schema.get(keyword) is value for schema in schemas)


def _has_counterpart(variant: Variant, others: list[Variant]) -> bool:
    for other in others:
        if not kinds_of([variant]) & kinds_of([other]):
            continue
        if not variant.choices or not other.choices:
            return True
        if variant.values is not None and other.values is not None:
            if not set(map(identity, variant.values)).isdisjoint(map(identity, other.values)):
                return True
        elif variant.values is other.values and _mostly_shared(set(variant.properties), set(other.properties)):
            return True
    return False


def _mostly_shared(left: set[str], right: set[str]) -> bool:
    return 2 * len(left & right) > len(left | right) or left == right


def _is_generated(title: Json, field: FieldPair) -> bool:
    """Whether a library derived the title from the name of the field, a class or a function."""
    if not isinstance(title, str):
        return False
    if _letters(title) == _letters(field.places[NEW].name):
        return True
    variants = [*field.variants[OLD], *field.variants[NEW]]
    names_a_class = not field.steps or any(one.all("$ref") or one.properties or one.values for one in variants)
    return names_a_class and bool(re.fullmatch(r"[\w.\[\]-]+", title))


def _letters(text: str) -> str:
    return re.sub(r"[\W_]", "", text).lower()


def _annotation_change(field: FieldPair, what: str, keyword: str, before: Json, after: Json) -> SchemaChange:
    if keyword == "description" and announces(before, after):
        predicate = "is now deprecated, as its description says"
    elif keyword == "description":
        predicate = "has lost its description" if after is ABSENT else "has a new description"
        predicate = "now has a description" if before is ABSENT else predicate
    elif keyword == "deprecated" and True in (before, after):
        predicate = "is now deprecated" if after is True else "is no longer deprecated"
    elif after is ABSENT:
        predicate = (
            f"no longer has {'a default' if keyword == 'default' else shorten(keyword, 60)} (was {shown([before])})"
        )
    elif keyword == "default" and _words(before) == _words(after) != []:
        predicate = "has a default with the same words in another order"
    else:
        predicate = "now defaults to" if keyword == "default" else f"now has {shorten(keyword, 60)}"
        predicate += f" {shown([after])}" + ("" if before is ABSENT else f" (was {shown([before])})")
    return field.change(what, predicate, key=keyword if what == "metadata" else "", before=before, after=after)


def _words(value: Json) -> list[str]:
    return sorted(value.split(",")) if isinstance(value, str) else []


def unattached_descriptions(comparison: Comparison, changes: list[SchemaChange]) -> Iterator[SchemaChange]:
    """The changed descriptions that belong to no field, as under `not` or in an unused definition.

    A model reads these too.
    """
    reported = {change.after for change in changes if change.what == "description" and isinstance(change.after, str)}
    nodes = [dict(subschemas(side.schema)) for side in comparison.sides]
    texts = [
        {at: node["description"] for at, node in side.items() if isinstance(node.get("description"), str)}
        for side in nodes
    ]
    accounted = reported | set(texts[OLD].values())
    renamed = {change.after for change in changes if change.what == "renamed"}
    for at, text in texts[NEW].items():
        parts = pointer_parts(at)
        # In a list, the same index may now hold another variant.
        is_same_place = at in nodes[OLD] and same_json(_without_text(nodes[OLD][at]), _without_text(nodes[NEW][at]))
        if (
            text not in accounted
            and (is_same_place or (at in nodes[OLD] and not any(map(str.isdigit, parts))))
            and renamed.isdisjoint(parts)
        ):
            accounted.add(text)
            said = f"the {comparison.direction} schema", f"has a new description at {shorten(at, 80)}"
            yield SchemaChange("description", (), *said, key=at, before=texts[OLD].get(at, ABSENT), after=text)


def _without_text(node: dict[str, Json]) -> Json:
    return {
        keyword: value for keyword, value in node.items() if not isinstance(value, dict) and keyword != "description"
    }
