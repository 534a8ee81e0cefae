"""Arguments to call a tool with, valid and invalid. The same schema always gives the same ones."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from functools import partial
from itertools import islice
from typing import Literal, NamedTuple

from seatrial._core.json_values import Json, JsonObject, same_json
from seatrial._schema.compatibility import Side, obstacle
from seatrial._schema.keywords import SAFE_INTEGER, is_number
from seatrial._schema.policies import SafeCallPolicy
from seatrial._schema.solver.places import Place, item_place, member_place
from seatrial._schema.solver.terms import (
    ARRAY,
    NULL,
    NUMBER,
    OBJECT,
    STRING,
    TRUE,
    Term,
    Terms,
    UndecidedError,
    kind_of,
)
from seatrial._schema.string_kinds import string_kind
from seatrial._schema.variants import MISSING, Variant

Label = Literal["minimal", "full", "boundary", "wrong-type", "missing-required", "out-of-range", "not-in-enum"]

_DEEPEST_OPTIONAL = 4
_MOST_OPTIONAL = 300
_MOST_PLACES = 5_000
_LONGEST_STRING = 2_000
_LONGEST_ARRAY = 50
_EACH_FAULT = 3
# A lenient server reads "1" as 1 and 1 as "1", but makes nothing of a structure.
_WRONG_TYPES: tuple[Json, ...] = ({"wrong": ["type"]}, [["wrong type"]], 12345.5, "wrong type")
_RANGES = {
    NUMBER: ("maximum", "exclusiveMaximum", "minimum", "exclusiveMinimum"),
    STRING: ("maxLength", "minLength"),
    ARRAY: ("maxItems", "minItems"),
}


class Example(NamedTuple):
    label: Label
    value: JsonObject
    parameter: str = ""  # in an invalid example, the one that is wrong or missing


def valid_arguments(schema: Json, *, values: Mapping[str, Json] | None = None, folder: str) -> list[Example]:
    """The minimal arguments, then, where they differ, full ones and those at the lower and upper boundaries.

    `values` are the user's, by parameter name at any depth. Empty if nothing valid and safe is found.
    """
    if obstacle(schema):
        return []
    builder = _ExampleBuilder(schema, values or {}, folder)
    if (minimal := builder.minimal()) is MISSING:
        return []
    full = builder.filled(minimal, builder.side.place, 0)
    candidates = [Example("minimal", minimal), Example("full", full)]
    candidates += [Example("boundary", builder.at_boundary(full, builder.side.place, upper)) for upper in (False, True)]
    examples: list[Example] = []
    for example in candidates:
        if builder.judge(example.value) is True and not any(same_json(example.value, old.value) for old in examples):
            examples.append(example)
    return examples


def invalid_arguments(schema: Json, *, values: Mapping[str, Json] | None = None, folder: str) -> list[Example]:
    """Arguments with one fault each, the plainest faults first. Empty if the schema constrains no parameter."""
    if obstacle(schema):
        return []
    builder = _ExampleBuilder(schema, values or {}, folder)
    base = {} if (minimal := builder.minimal()) is MISSING else minimal
    variant = builder.variant_of(base, builder.side.place)
    names = list(dict.fromkeys([*variant.required, *variant.properties]))
    missing = (Example("missing-required", {k: v for k, v in base.items() if k != name}, name) for name in base)
    faults = [builder.faulty(base, variant, names, label) for label in ("wrong-type", "out-of-range", "not-in-enum")]
    is_safe = partial(builder.side.meets, builder.outside_defaults_given(builder.side.place))
    return [
        example
        for examples in (faults[0], missing, *faults[1:])
        for example in islice(
            (one for one in examples if is_safe(one.value) and builder.judge(one.value) is False), _EACH_FAULT
        )
    ]


class ValueBuilder:
    """Builds values for one schema, a part at a time, and keeps them valid."""

    def __init__(self, side: Side) -> None:
        self.side, self.terms = side, side.terms
        self.search, self.translator = side.search, side.translator
        self.optional_left = _MOST_OPTIONAL

    def judge(self, arguments: Json) -> bool | None:
        try:
            return self.side.accepts(arguments)
        except UndecidedError:
            return None

    def find(self, place: Place, *also: Term) -> Json:
        return self.search.ask([self.translator.all(place.schemas), *also], place).value

    def fits(self, value: Json, *schemas: Json) -> bool:
        return self.side.meets(self.translator.all(schemas), value) is True

    def variant_of(self, value: Json, place: Place) -> Variant:
        fitting = (variant for variant in self.search.variants(place) if self.fits(value, *variant.choices))
        return next(fitting, Variant(self.side.document))

    def filled(self, value: Json, place: Place, depth: int) -> Json:
        """The value with each optional field that can be added, and an item in each array."""
        if not isinstance(value, dict | list) or depth > _DEEPEST_OPTIONAL or self.is_given(value, place):
            return value
        variant = self.variant_of(value, place)
        steps: list[Json] = [*variant.properties] if isinstance(value, dict) else [*range(max(len(value), 1))]
        for step in steps:
            inner = self.inner_place(variant, step, place)
            if step in value if isinstance(value, dict) else value:
                part = value[step]
            elif self.optional_left > 0:
                self.optional_left -= 1
                part = self.find(inner, self.terms.fails(self.terms.kind(NULL)))
            else:
                break
            if part is not MISSING:
                value = self.with_part(value, step, self.filled(part, inner, depth + 1), place)
        return value

    def is_given(self, value: Json, place: Place) -> bool:
        """Whether the value is the user's, and must stay as it is."""
        return False

    def inner_place(self, variant: Variant, step: str | int, place: Place) -> Place:
        return member_place(variant, step) if isinstance(step, str) else item_place(variant, step, place.name)

    def with_part(self, value: Json, step: Json, part: Json, place: Place) -> Json:
        changed = {**value, step: part} if isinstance(value, dict) else [*value[:step], part, *value[step + 1 :]]
        return changed if changed == value or self.fits(changed, *place.schemas) else value


class _ExampleBuilder(ValueBuilder):
    def __init__(self, schema: Json, values: Mapping[str, Json], folder: str) -> None:
        self.policy, self.places_left = SafeCallPolicy(values, folder), _MOST_PLACES
        super().__init__(Side(Terms(), schema, "input", self.policy))

    def minimal(self) -> Json:
        return self.find(self.side.place, self.terms.kind(OBJECT), self.outside_defaults_given(self.side.place))

    def outside_defaults_given(self, place: Place, depth: int = 0) -> Term:
        """The condition that each field whose default is an outside address is given a value."""
        terms, options = self.terms, []
        for variant in self.search.variants(place):
            demands = []
            for name in variant.properties:
                inner = member_place(variant, name)
                if self.policy.has_outside_default(name, self.search.variants(inner)):
                    demands.append(terms.has(name))
                elif name in variant.required and depth < _DEEPEST_OPTIONAL and self.places_left > 0:
                    self.places_left -= 1
                    demands.append(terms.member(name, self.outside_defaults_given(inner, depth + 1)))
            options.append((variant, terms.all(demands)))
        if all(demand is TRUE for _, demand in options):
            return TRUE
        return terms.any([terms.all([self.translator.all(variant.choices), demand]) for variant, demand in options])

    def at_boundary(self, value: Json, place: Place, upper: bool) -> Json:
        if self.is_given(value, place):
            return value
        variant = self.variant_of(value, place)
        if isinstance(value, dict | list):
            for step in list(value) if isinstance(value, dict) else range(len(value)):
                part = self.at_boundary(value[step], self.inner_place(variant, step, place), upper)
                value = self.with_part(value, step, part, place)
        edge = self.edge(value, variant, place, upper)
        found = MISSING if edge is None else self.find(place, edge)
        return value if found is MISSING else found

    def edge(self, value: Json, variant: Variant, place: Place, upper: bool) -> Term | None:
        """The condition of lying on a limit that the schema states."""
        terms, kind, side = self.terms, kind_of(value), "max" if upper else "min"
        if variant.values:
            return terms.equal_to_any([variant.values[-1 if upper else 0]])
        if kind & NUMBER:
            limit = variant.get(f"{side}imum")
            if not is_number(limit) and is_number(limit := variant.get(f"exclusive{side.title()}imum")):
                limit += -1 if upper else 1
            return terms.among([limit]) if is_number(limit) and abs(limit) < SAFE_INTEGER else None
        size = variant.get(side + ("Length" if kind == STRING else "Items"))
        longest = _LONGEST_ARRAY if kind == ARRAY else 0 if string_kind(place.name, [variant]) else _LONGEST_STRING
        if kind not in (STRING, ARRAY) or type(size) is not int or size > longest:
            return None
        return terms.all([terms.kind(kind), terms.size_at_least(kind, size), terms.size_at_most(kind, size)])

    def is_given(self, value: Json, place: Place) -> bool:
        return place.name in self.policy.values and same_json(self.policy.values[place.name], value)

    def faulty(self, base: JsonObject, variant: Variant, names: list[str], label: Label) -> Iterator[Example]:
        for name in names:
            place = member_place(variant, name)
            for value in self.faults(place, label):
                if value is not MISSING and not self.fits(value, *place.schemas):
                    yield Example(label, {**base, name: value}, name)
                    break

    def faults(self, place: Place, label: Label) -> Iterator[Json]:
        term, variants = self.translator.all(place.schemas), self.search.variants(place)
        if label == "wrong-type":
            yield from (v for v in _WRONG_TYPES if not term.may & (NUMBER if is_number(v) else kind_of(v)))
            return
        for variant in variants:
            if label == "not-in-enum" and variant.values:
                goal = [self.terms.kind(kind_of(variant.values[0])), self.terms.fails(term)]
                yield (
                    "not-a-listed-value" if isinstance(variant.values[0], str) else self.search.ask(goal, Place()).value
                )
            elif label == "out-of-range":
                yield from self.past_limits(variant, place)

    def past_limits(self, variant: Variant, place: Place) -> Iterator[Json]:
        for part in variant.parts:
            conditions = self.translator.conditions(part)
            for kind, keywords in _RANGES.items():
                longest = {NUMBER: SAFE_INTEGER - 1, STRING: _LONGEST_STRING, ARRAY: _LONGEST_ARRAY}[kind]
                for keyword in keywords:
                    if keyword in conditions and is_number(part[keyword]) and abs(part[keyword]) <= longest:
                        others = [term for other, term in conditions.items() if other != keyword]
                        yield self.search.ask([*others, self.terms.fails(conditions[keyword])], place).value
