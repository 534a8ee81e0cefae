"""Changes in the types and the listed values of one field."""

from __future__ import annotations

from collections.abc import Iterator

from seatrial._core.json_values import Json, one_line
from seatrial._core.text import listing, shorten
from seatrial._drift.schemas.field_pairs import BY_EXAMPLE, NEW, OLD, FieldPair, SchemaChange, narrowed_or_widened
from seatrial._schema.fields import ANY_TYPE, type_text
from seatrial._schema.solver.evaluate import identity
from seatrial._schema.solver.search import Answer
from seatrial._schema.solver.terms import (
    ARRAY,
    BOOLEAN,
    FRACTION,
    INTEGER,
    KINDS,
    NULL,
    NUMBER,
    OBJECT,
    STRING,
    kind_of,
)
from seatrial._schema.variants import Variant

# Each kind in the plural and the singular: an input "accepts strings", and an output "may be a string".
_NOUNS = {
    STRING: ("strings", "a string"),
    NUMBER: ("numbers", "a number"),
    INTEGER: ("integers", "an integer"),
    FRACTION: ("fractions", "a fraction"),
    BOOLEAN: ("booleans", "a boolean"),
    OBJECT: ("objects", "an object"),
    ARRAY: ("arrays", "an array"),
    NULL: ("null", "null"),
}
_VERBS = {"input": ("no longer accepts", "now also accepts"), "output": ("can no longer be", "may now be")}


def verb(field: FieldPair, sender: int) -> str:
    """The words for a value that only `sender` allows."""
    return _VERBS[field.comparison.direction][sender]


def shown(values: list[Json]) -> str:
    texts = (one_line(shorten(v, 60)) if isinstance(v, str) else shorten(one_line(v), 60) for v in values)
    return listing(texts, last="or")


def by_example(field: FieldPair, sender: int, answer: Answer) -> SchemaChange:
    """A change that no bound or list explains, worded with an example."""
    predicate = f"now allows {('fewer', 'more')[sender]} values" if answer.found else "has changed"
    if answer.found and field.steps:
        predicate = f"{verb(field, sender)} some values, such as {shown([answer.value])}"
    return field.change(narrowed_or_widened(sender), predicate, key=BY_EXAMPLE)


def kinds_of(variants: list[Variant]) -> int:
    kinds = 0
    for variant in variants:
        if variant.values is not None:
            for value in variant.values:
                kinds |= kind_of(value)
        else:
            for name in KINDS if variant.types is None else variant.types:
                kinds |= KINDS[name]
    return kinds


def value_changes(field: FieldPair) -> Iterator[SchemaChange]:
    listed = [[variant for variant in field.variants[side] if variant.values is not None] for side in (OLD, NEW)]
    unlisted = [kinds_of([one for one in field.variants[side] if one.values is None]) for side in (OLD, NEW)]
    kinds = [unlisted[side] | kinds_of(listed[side]) for side in (OLD, NEW)]
    only = [kinds[side] & ~kinds[1 - side] for side in (OLD, NEW)]
    texts = {"before": type_text(field.variants[OLD]), "after": type_text(field.variants[NEW])}
    terms, breaking = field.comparison.terms, field.comparison.sender

    if ANY_TYPE in texts.values() or (only[OLD] & ~NULL and only[NEW] & ~NULL) or FRACTION in only:
        is_limited = texts["before"] == ANY_TYPE and bool(listed[NEW]) and not unlisted[NEW]
        predicate = f"{'is now limited to' if is_limited else 'now has type'} {texts['after']} (was {texts['before']})"
        for sender in (breaking, 1 - breaking):
            change = field.change(narrowed_or_widened(sender), predicate, key="type", **texts)
            if only[sender] and (found := field.proved(sender, [terms.kind(only[sender])], change)):
                yield from found
                if ANY_TYPE in texts.values():
                    return
                break
    else:
        for sender in (OLD, NEW):
            if whole := only[sender] & (unlisted[sender] | NULL):
                change = field.change(
                    narrowed_or_widened(sender), f"{verb(field, sender)} {_nouns(field, whole)}", key="type", **texts
                )
                yield from field.proved(sender, [terms.kind(whole)], change)
        only = [only[side] & (unlisted[side] | NULL) for side in (OLD, NEW)]

    for sender in (OLD, NEW):
        yield from _listed_values(field, sender, listed, ~only[sender])
        # The sender has a whole kind of value, of which the receiver lists a few.
        if few := unlisted[sender] & kinds[1 - sender] & ~unlisted[1 - sender]:
            predicate = f"is now limited to {texts['after']}" if sender == OLD else f"may now be any {texts['after']}"
            change = field.change(
                narrowed_or_widened(sender), f"{predicate} (was {texts['before']})", key="enum", **texts
            )
            yield from field.proved(sender, [terms.kind(few)], change)


def _listed_values(field: FieldPair, sender: int, listed: list[list[Variant]], kinds: int) -> list[SchemaChange]:
    values = [list({identity(v): v for one in listed[side] for v in one.values or ()}.values()) for side in (OLD, NEW)]
    refused = [
        v
        for v in values[sender]
        if kind_of(v) & kinds and _meets(field, sender, v) and not _meets(field, 1 - sender, v)
    ]
    if not refused:
        return []
    sides = {name: values[side] for name, side in (("before", OLD), ("after", NEW)) if values[side]}
    change = field.change(narrowed_or_widened(sender), f"{verb(field, sender)} {shown(refused)}", key="enum", **sides)
    return field.proved(sender, [field.comparison.terms.equal_to_any(refused)], change)


def _meets(field: FieldPair, side: int, value: Json) -> bool:
    return field.comparison.sides[side].meets(field.terms[side], value) is not False


def _nouns(field: FieldPair, kinds: int) -> str:
    nouns = []
    for kind, forms in _NOUNS.items():
        if kinds & kind == kind:
            nouns.append(forms[field.comparison.direction == "output"])
            kinds &= ~kind
    return listing(nouns, last="or")
