"""Where in the sender's schema a value goes. That gives it a name, and says which keys it may use."""

from __future__ import annotations

from typing import NamedTuple

from seatrial._core.json_values import Json, JsonObject
from seatrial._schema.solver.patterns import pattern_matches
from seatrial._schema.solver.terms import UndecidedError
from seatrial._schema.variants import Variant, item_schemas


class Place(NamedTuple):
    schemas: tuple[Json, ...] = ()  # these apply to the value
    possible: tuple[Json, ...] = ()  # these may
    name: str = ""  # the nearest key above it
    is_arguments: bool = False  # the root of a tool's input, where no `properties` means no parameters

    @property
    def key(self) -> tuple[object, ...]:
        return (tuple(map(id, self.schemas)), tuple(map(id, self.possible)), self.name, self.is_arguments)


def member_place(variant: Variant, name: str) -> Place:
    schemas = [schema for part in variant.parts for schema in _member_schemas(part, name)]
    possible = [schema for part in variant.conditional.parts for schema in _member_schemas(part, name)]
    return Place(tuple(schemas), tuple(possible + variant.all("unevaluatedProperties", dict)), name)


def item_place(variant: Variant, index: int, name: str) -> Place:
    def schemas_in(source: Variant) -> list[Json]:
        shapes = (item_schemas(source.document, part) for part in source.parts)
        found = (prefix[index] if index < len(prefix) else rest for prefix, rest in shapes)
        return [schema for schema in found if schema is not None]

    possible = schemas_in(variant.conditional) + variant.all("contains", dict) + variant.all("unevaluatedItems", dict)
    return Place(tuple(schemas_in(variant)), tuple(possible), name)


def _member_schemas(part: JsonObject, name: str) -> list[Json]:
    named, patterns = part.get("properties"), part.get("patternProperties")
    found = [named[name]] if isinstance(named, dict) and name in named else []
    if isinstance(patterns, dict):
        try:
            found += [schema for source, schema in patterns.items() if pattern_matches(source, name)]
        except UndecidedError:
            return found
    return found or ([part["additionalProperties"]] if isinstance(part.get("additionalProperties"), dict) else [])


def uses_declared_keys_only(variant: Variant, place: Place) -> bool:
    """Whether a value here keeps to the keys that its schema lists, as real callers and servers do."""
    if variant.is_map or variant.values is not None:
        return False
    if any(least > len(variant.declared) for least in variant.all("minProperties", int)):
        return False
    if variant.properties:
        return True
    if variant.all("additionalProperties") or variant.all("propertyNames"):
        return False
    return place.is_arguments or bool(variant.all("properties", dict))
