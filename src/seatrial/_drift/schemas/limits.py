"""Changes in the bounds, patterns and other conditions on one variant of a field."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from seatrial._core.json_values import ABSENT, Json, JsonObject
from seatrial._drift.schemas.field_pairs import NEW, OLD, FieldPair, SchemaChange, VariantPair, narrowed_or_widened
from seatrial._drift.schemas.values import by_example, shown
from seatrial._schema.keywords import SAFE_INTEGER, is_number
from seatrial._schema.solver.terms import ANY_KIND, ARRAY, NUMBER, OBJECT, STRING, Term
from seatrial._schema.variants import Variant


class _Limit(NamedTuple):
    kind: int
    keywords: tuple[str, ...]
    stated: str  # with the new value
    dropped: str
    unit: str = ""


_LIMITS = (
    _Limit(NUMBER, ("minimum", "exclusiveMinimum"), "now starts at {}", "no longer has a minimum"),
    _Limit(NUMBER, ("maximum", "exclusiveMaximum"), "now stops at {}", "no longer has a maximum"),
    _Limit(NUMBER, ("multipleOf",), "now goes in steps of {}", "no longer goes in steps"),
    _Limit(STRING, ("minLength",), "now needs at least {}", "no longer has a minimum length", "character"),
    _Limit(STRING, ("maxLength",), "now stops at {}", "no longer has a maximum length", "character"),
    _Limit(STRING, ("pattern",), "now has to match {}", "no longer has to match a pattern"),
    _Limit(ARRAY, ("minItems",), "now needs at least {}", "no longer has a minimum length", "item"),
    _Limit(ARRAY, ("maxItems",), "now stops at {}", "no longer has a maximum length", "item"),
    _Limit(OBJECT, ("minProperties",), "now needs at least {}", "no longer has a minimum number of keys", "key"),
    _Limit(OBJECT, ("maxProperties",), "now stops at {}", "no longer has a maximum number of keys", "key"),
)
# For keywords whose value is a schema or a table: the kind they speak of, and the wording when lost and when gained.
_RULES: dict[str, tuple[int, str, str]] = {
    "uniqueItems": (ARRAY, "no longer allows repeated items", "now allows repeated items"),
    "contains": (ARRAY, "now has a stricter rule on what it contains", "now has a looser rule on what it contains"),
    "unevaluatedItems": (ARRAY, "now allows fewer extra items", "now allows more extra items"),
    "propertyNames": (OBJECT, "no longer allows some keys", "now allows more keys"),
    "oneOf": (
        ANY_KIND,
        "now refuses a value that fits more than one oneOf branch",
        "now allows a value that fitted more than one oneOf branch",
    ),
}
_LONGEST_PATTERN = 70  # in a message
_DEPENDENCIES = ("dependentRequired", "dependentSchemas", "dependencies")


def limit_changes(field: FieldPair, pair: VariantPair, kind: int) -> Iterator[SchemaChange]:
    """The conditions that only one side has, where the search shows that they make a difference."""
    conditions = [_conditions(field, side, pair.variants[side]) for side in (OLD, NEW)]
    for sender in (OLD, NEW):
        kept = {term for _, _, term in conditions[sender]}
        fresh = [condition for condition in conditions[1 - sender] if condition[2] not in kept]
        for condition, change in _candidate_changes(field, pair, sender, fresh, kind):
            focus = [field.comparison.terms.kind(kind), pair.context[sender], condition]
            yield from field.proved(
                sender, focus, change if change.key == "oneOf" else change._replace(where=pair.where or change.where)
            )
    if kind == NUMBER:
        yield from _safe_bounds(field, pair)


def _conditions(field: FieldPair, side: int, variant: Variant) -> list[tuple[str, JsonObject, Term]]:
    translator = field.comparison.sides[side].translator
    return [(key, part, term) for part in variant.parts for key, term in translator.conditions(part).items()]


def _candidate_changes(
    field: FieldPair, pair: VariantPair, sender: int, fresh: list[tuple[str, JsonObject, Term]], kind: int
) -> Iterator[tuple[Term, SchemaChange]]:
    terms, what = field.comparison.terms, narrowed_or_widened(sender)
    refusal = field.comparison.flows[sender].refusal
    for limit in _LIMITS:
        if limit.kind == kind and (own := [term for keyword, _, term in fresh if keyword in limit.keywords]):
            (before, old_text), (after, new_text) = (_stated(variant, limit) for variant in pair.variants)
            predicate = _wording(limit, old_text, new_text)
            yield (
                refusal(terms.all(own)),
                field.change(what, predicate, key=limit.keywords[0], before=before, after=after),
            )
    for keyword, part, term in fresh:
        if keyword in _DEPENDENCIES and kind == OBJECT:
            yield from _dependencies(field, sender, part[keyword])
        elif keyword == "not":
            condition = terms.all([terms.kind(kind), refusal(term)])
            yield condition, by_example(field, sender, field.example(sender, condition))
        elif keyword in _RULES and _RULES[keyword][0] & kind:
            change = field.change(what, _RULES[keyword][1:][sender], key=keyword)
            condition = refusal(term)
            if keyword == "oneOf" and sender != field.comparison.sender and pair.variants[sender].all("oneOf"):
                continue  # only a side effect of a change in one of the branches
            if keyword == "oneOf" and isinstance(part[keyword], list):
                translator = field.comparison.sides[1 - sender].translator
                condition = terms.all([terms.any(map(translator.term, part[keyword])), condition])
            elif keyword == "propertyNames":
                change = change._replace(
                    predicate=change.predicate + _key_example(field, sender, condition, part[keyword])
                )
            yield condition, change


def _stated(variant: Variant, limit: _Limit) -> tuple[Json, str]:
    """The tightest value that a variant gives a limit, and that in words."""
    if limit.keywords == ("pattern",):
        patterns = variant.all("pattern", str)
        return (patterns[0], " and ".join(patterns)) if patterns else (ABSENT, "")
    sign = -1 if limit.keywords[0].startswith("max") else 1
    stated = [
        (sign * value, keyword.startswith("exclusive") or variant.get(limit.keywords[-1]) is True)
        for keyword in limit.keywords
        for value in variant.all(keyword)
        if is_number(value) and abs(value) != SAFE_INTEGER
    ]
    if not stated:
        return ABSENT, ""
    value, is_exclusive = max(stated)
    value = int(sign * value) if value == int(value) and abs(value) < SAFE_INTEGER else sign * value
    if limit.unit:
        return value, f"{value:,}"
    return value, ("below " if sign < 0 else "above ") * is_exclusive + str(value)


def _wording(limit: _Limit, old: str, new: str) -> str:
    if limit.keywords == ("pattern",) and max(len(old), len(new)) > _LONGEST_PATTERN:
        return "has a new pattern" if old and new else "now has to match a pattern" if new else limit.dropped
    if not new:
        return f"{limit.dropped} (was {old})"
    if limit.unit:
        new += f" {limit.unit}" if new == "1" else f" {limit.unit}s"
    is_exclusive = limit.kind == NUMBER and " " in new
    stated = (limit.stated.replace(" at ", " ") if is_exclusive else limit.stated).format(new)
    return f"{stated} (was {old})" if old else stated


def _safe_bounds(field: FieldPair, pair: VariantPair) -> Iterator[SchemaChange]:
    for keyword, bound in (("maximum", SAFE_INTEGER), ("minimum", -SAFE_INTEGER)):
        old, new = (variant.all(keyword) + variant.all("exclusiveM" + keyword[1:]) for variant in pair.variants)
        if (old, new) in (([], [bound]), ([bound], [])):
            yield field.change(
                "safe-bounds", f"is {'now' if new else 'no longer'} bounded to JavaScript's safe integers"
            )
            return


def _dependencies(field: FieldPair, sender: int, table: Json) -> Iterator[tuple[Term, SchemaChange]]:
    comparison, terms, what = field.comparison, field.comparison.terms, narrowed_or_widened(sender)
    for name, needs in table.items() if isinstance(table, dict) else ():
        given = comparison.name([*field.steps, name])
        if isinstance(needs, list):
            for needed in filter(lambda one: isinstance(one, str), needs):
                steps = (*field.steps, needed)
                said = comparison.subject(steps), f"is {('now', 'no longer')[sender]} required when {given} is given"
                condition = terms.all([terms.has(name), terms.fails(terms.has(needed))])
                yield condition, SchemaChange(what, steps, *said, key=f"with-{name}", where=field.where)
        else:
            condition = comparison.flows[sender].refusal(comparison.sides[1 - sender].translator.term(needs))
            predicate = f"now has {('stricter', 'looser')[sender]} rules when {given} is given"
            yield terms.all([terms.has(name), condition]), field.change(what, predicate, key=f"with-{name}")


def _key_example(field: FieldPair, sender: int, condition: Term, names: Json) -> str:
    example, receiver = field.example(sender, condition).value, field.comparison.sides[1 - sender]
    for key in example if isinstance(example, dict) else ():
        if receiver.meets(receiver.translator.term(names), key) is False:
            return f", such as {shown([key])}"
    return ""
