"""An input schema reduced to what every constrained decoder can compile: types, keys and listed values.

Ranges and patterns are left out on purpose. They break grammar compilers, and a model must be free to test them.
"""

from __future__ import annotations

from seatrial._core.json_values import Json, JsonObject, is_too_deep
from seatrial._schema.validation import expansion_problems
from seatrial._schema.variants import Variant, variants_of
from seatrial._schema.walk import Document

_DEEPEST = 5
_MOST_NODES = 200
_MOST_CHOICES = 50
_MOST_ITEMS = 5  # a small model would fill a list until its tokens run out


def simplified_schema(schema: Json) -> JsonObject:
    document = Document(schema)
    if not isinstance(schema, dict) or is_too_deep(schema) or expansion_problems(document):
        return {"type": "object"}
    simplifier = _Simplifier(document)
    options = [simplifier.shape(variant, "object", 0) for variant in variants_of(document, [schema])[:5]]
    return _any_of(options) or {"type": "object"}


class _Simplifier:
    def __init__(self, document: Document) -> None:
        self._document = document
        self._room = _MOST_NODES

    def of(self, schemas: list[Json], depth: int) -> JsonObject:
        self._room -= 1
        if depth > _DEEPEST or self._room < 0:
            return {}
        options: list[JsonObject] = []
        for variant in variants_of(self._document, schemas)[:_MOST_CHOICES]:
            if variant.values and len(variant.values) <= _MOST_CHOICES:
                options.append({"enum": variant.values})
            elif types := variant.types or (("object",) if variant.properties else ()):
                options += [self.shape(variant, name, depth) for name in types]
            else:
                return {}
        return _any_of(options)

    def shape(self, variant: Variant, kind: str, depth: int) -> JsonObject:
        if kind == "array":
            least = max(variant.all("minItems", int), default=0)
            items = {} if variant.prefix else self.of(variant.item(), depth + 1)
            return {"type": "array", "items": items, **({"maxItems": _MOST_ITEMS} if least <= _MOST_ITEMS else {})}
        takes_nothing = depth == 0 and not variant.is_map and not variant.required
        if kind != "object" or not (variant.properties or takes_nothing):
            return {"type": kind}
        return {
            "type": "object",
            "properties": {name: self.of(schemas, depth + 1) for name, schemas in variant.properties.items()},
            "required": [name for name in variant.required if name in variant.properties],
            "additionalProperties": variant.is_map,
        }


def _any_of(options: list[JsonObject]) -> JsonObject:
    distinct = [option for index, option in enumerate(options) if option not in options[:index]]
    return {"anyOf": distinct} if len(distinct) > 1 else next(iter(distinct), {})
