"""A schema as its reader sees it: a choice of variants, each with references and `allOf` merged."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Any

from seatrial._core.json_values import Json, JsonObject, json_type, same_json
from seatrial._schema.keywords import ASSERTIONS, TYPE_NAMES, is_schema
from seatrial._schema.walk import CONDITIONAL, IN_PLACE, Document, children

MISSING: Any = object()
_MOST_VARIANTS = 400
_BRANCHING = frozenset({"$ref", "allOf", "anyOf", "oneOf"})


class Variant:
    """The subschemas (`parts`) that all apply to a value, once one branch (`choices`) of each union is taken."""

    def __init__(
        self,
        document: Document,
        parts: tuple[JsonObject, ...] = (),
        choices: tuple[Json, ...] = (),
        undivided: tuple[Json, ...] = (),
    ) -> None:
        self.document, self.parts, self.choices = document, parts, choices
        self.undivided = undivided  # branches of unions too many to take one by one

    def joined(self, other: Variant) -> Variant:
        known = set(map(id, self.parts))
        parts = self.parts + tuple(part for part in other.parts if id(part) not in known)
        return Variant(self.document, parts, self.choices + other.choices, self.undivided + other.undivided)

    def get(self, keyword: str, default: Json = None) -> Json:
        """The outermost value of a keyword."""
        for part in self.parts:
            if keyword in part:
                return part[keyword]
        return default

    def all(self, keyword: str, of: type | tuple[type, ...] = object) -> list[Json]:
        return [part[keyword] for part in self.parts if keyword in part and isinstance(part[keyword], of)]

    @cached_property
    def content(self) -> tuple[int, ...]:
        """The identity of the constraining parts, which is the same for every reference to one definition."""
        return tuple(id(part) for part in self.parts if not _BRANCHING.issuperset(part.keys() & ASSERTIONS.keys()))

    @cached_property
    def values(self) -> list[Json] | None:
        """The values that `enum` and `const` leave, or None if neither is there."""
        lists = self.all("enum", list) + [[value] for value in self.all("const")]
        if not lists:
            return None
        return [value for value in lists[0] if all(any(same_json(value, v) for v in other) for other in lists[1:])]

    @cached_property
    def types(self) -> tuple[str, ...] | None:
        """The JSON types that are left, or None if any will do. "number" includes "integer"."""
        stated = [[names] if isinstance(names, str) else names for names in self.all("type", (str, list))]
        if self.values is not None:
            stated.append([json_type(value) for value in self.values])
        if not stated:
            return None
        kept = [
            name
            for name in TYPE_NAMES
            if all(name in names or (name == "integer" and "number" in names) for names in stated)
        ]
        return tuple(name for name in kept if name != "integer" or "number" not in kept)

    def allows(self, type_name: str) -> bool:
        return self.types is None or type_name in self.types

    @cached_property
    def properties(self) -> dict[str, list[Json]]:
        return _properties_of(self.parts)

    @cached_property
    def required(self) -> list[str]:
        return list(dict.fromkeys(n for names in self.all("required", list) for n in names if isinstance(n, str)))

    @cached_property
    def conditional(self) -> Variant:
        """The subschemas that apply only to some values of this variant, such as `then`."""
        found: dict[int, JsonObject] = {}
        stack = [*self.undivided]
        for part in self.parts:
            if not CONDITIONAL.isdisjoint(part):
                stack += [child for keyword, _, child in children(part) if keyword in CONDITIONAL]
        for node in stack:
            if isinstance(node, dict) and id(node) not in found:
                found[id(node)] = node
                stack += [child for keyword, _, child in children(node) if keyword in IN_PLACE]
                stack += [self.document.target(node)] if "$ref" in node else []
        return Variant(self.document, tuple(found.values()))

    @cached_property
    def declared(self) -> dict[str, None]:
        """Every key that the variant names, in order."""
        names = [*self.properties, *self.required, *self.conditional.properties, *self.conditional.required]
        for variant in (self, self.conditional):
            for keyword in ("dependentRequired", "dependencies", "dependentSchemas"):
                for table in variant.all(keyword, dict):
                    for name, needs in table.items():
                        names += [name, *(needs if isinstance(needs, list) else ())]
        return dict.fromkeys(name for name in names if isinstance(name, str))

    @cached_property
    def other_values(self) -> list[Json]:
        """The schemas for the values of keys that are not named, where they say anything."""
        found = self.all("additionalProperties", dict) + self.all("unevaluatedProperties", dict)
        return [schema for schema in found if not ASSERTIONS.keys().isdisjoint(schema)]

    @cached_property
    def is_map(self) -> bool:
        """Whether the variant gives a schema to keys that it does not name."""
        return any(v.other_values or any(v.all("patternProperties", dict)) for v in (self, self.conditional))

    @property
    def is_closed(self) -> bool:
        return False in self.all("additionalProperties", bool) + self.all("unevaluatedProperties", bool)

    @cached_property
    def prefix(self) -> list[list[Json]]:
        """The schemas of each position of a tuple."""
        length = max((len(item_schemas(self.document, part)[0]) for part in self.parts), default=0)
        return [self.item(index) for index in range(length)]

    def item(self, index: int | None = None) -> list[Json]:
        """The schemas of an array's item: at an index, or after any tuple."""
        found = []
        for part in self.parts:
            prefix, rest = item_schemas(self.document, part)
            found.append(prefix[index] if index is not None and index < len(prefix) else rest)
        return [schema for schema in found if schema is not None] or self.all("unevaluatedItems", dict)


def item_schemas(document: Document, part: JsonObject) -> tuple[list[Json], Json]:
    """The schemas of a tuple's positions and of the items after them (None if unstated), in any dialect."""
    prefix, rest = part.get("prefixItems") if document.dialect == "2020-12" else None, part.get("items")
    if isinstance(rest, list):
        prefix, rest = rest, part.get("additionalItems")
    return prefix if isinstance(prefix, list) else [], rest if is_schema(rest) else None


def _properties_of(parts: Sequence[JsonObject]) -> dict[str, list[Json]]:
    found: dict[str, list[Json]] = {}
    for part in parts:
        if isinstance(part.get("properties"), dict):
            for name, schema in part["properties"].items():
                found.setdefault(name, []).append(schema)
    return found


def variants_of(document: Document, schemas: Sequence[Json]) -> list[Variant]:
    """The variants of a value to which all of `schemas` apply."""
    if all(isinstance(schema, dict) and _BRANCHING.isdisjoint(schema) for schema in schemas):
        return [Variant(document, tuple(schemas))]
    return _Expansion(document).of_all(schemas)


class _Expansion:
    def __init__(self, document: Document) -> None:
        self.document = document
        self.known: dict[int, list[Variant]] = {}

    def of_all(self, schemas: Sequence[Json]) -> list[Variant]:
        found = [Variant(self.document)]
        for schema in schemas:
            found = self.combined(found, self.of(schema), [schema])
        return found

    def of(self, schema: Json) -> list[Variant]:
        if not isinstance(schema, dict):
            return [] if schema is False else [Variant(self.document)]
        if id(schema) not in self.known:
            self.known[id(schema)] = [Variant(self.document)]  # what a reference back to this schema adds
            self.known[id(schema)] = self.expanded(schema)
        return self.known[id(schema)]

    def expanded(self, schema: JsonObject) -> list[Variant]:
        if "$ref" in schema and self.document.is_legacy:
            notes = {keyword: value for keyword, value in schema.items() if keyword not in ASSERTIONS}
            target = self.document.target(schema)
            own = (self.document.notes.setdefault(id(schema), notes),) if notes else ()
            return self.combined([Variant(self.document, own)], self.of(target), [target])
        found = [Variant(self.document, (schema,))]
        for member in self.members(schema):
            found = self.combined(found, self.of(member), [member])
        for keyword in ("anyOf", "oneOf"):
            if isinstance(branches := schema.get(keyword), list):
                options = [Variant(self.document, (), (b,)).joined(inner) for b in branches for inner in self.of(b)]
                found = self.combined(found, options, branches)
        return found

    def members(self, schema: JsonObject) -> Iterator[Json]:
        if "$ref" in schema:
            yield self.document.target(schema)
        if isinstance(schema.get("allOf"), list):
            yield from schema["allOf"]

    def combined(self, found: list[Variant], options: list[Variant], sources: list[Json]) -> list[Variant]:
        if len(options) > 1 and len(found) * len(options) > _MOST_VARIANTS:
            options = [Variant(self.document, undivided=tuple(sources))]
        return [variant.joined(option) for variant in found for option in options]
