"""The shape of some JSON values, as a small JSON Schema that holds none of their data."""

from __future__ import annotations

import re
from collections.abc import Collection, Sequence
from typing import NamedTuple

from seatrial._core.json_values import Json, JsonObject, json_type, pointer
from seatrial._schema.variants import Variant, variants_of
from seatrial._schema.walk import Document

_DEEPEST = 16
_MOST_VALUES = 5_000  # at one place
_MOST_FIELDS = 50  # of one type; an object with more is a table
_FIELD_NAME = r"[$@#]?_{0,2}[^\W\d_](?:[^\W\d]|-|\d{1,3}(?!\d))*"
_LONGEST_NAME = 48
_AN_ID = r"[-_]\d+$|^(?=.*\d)[0-9a-f]{6,}$|\d[A-Za-z]+\d"
_NAMES_A_MAP = r"(?i)(?:^|_)(?:by|per)_|(?:^|_)(?:map|mapping|labels|tags|headers|env|environment|dependencies)$"


class Declared:
    """What an outputSchema says about one place in an answer."""

    def __init__(self, variants: Sequence[Variant] = ()) -> None:
        self._variants = variants

    @classmethod
    def by(cls, tool: JsonObject) -> Declared:
        from seatrial._schema.compatibility import obstacle

        schema = tool.get("outputSchema")
        return cls(variants_of(Document(schema), [schema]) if isinstance(schema, dict) and not obstacle(schema) else ())

    @property
    def has_type(self) -> bool:
        return bool(self._variants) and all(variant.types is not None for variant in self._variants)

    @property
    def is_map(self) -> bool:
        return any(variant.is_map for variant in self._variants)

    def names(self, key: str) -> bool:
        return any(key in variant.declared for variant in self._variants)

    def member(self, key: str) -> Declared:
        return self._within([variant.properties.get(key, []) for variant in self._variants])

    def others(self) -> Declared:
        return self._within([variant.other_values for variant in self._variants])

    def items(self) -> Declared:
        return self._within([variant.item() for variant in self._variants])

    def _within(self, schemas: list[list[Json]]) -> Declared:
        pairs = zip(self._variants, schemas, strict=True)
        return Declared([inner for outer, own in pairs if own for inner in variants_of(outer.document, own)][:50])


def types_of(shape: JsonObject) -> set[str]:
    stated = shape.get("type", [])
    return {stated} if isinstance(stated, str) else set(stated)


def typed(types: Collection[str]) -> JsonObject:
    return {"type": next(iter(types)) if len(types) == 1 else sorted(types)} if types else {}


class DataKeys(NamedTuple):
    """What tells the keys that are data from fields, beside their look."""

    maps: Collection[str] = ()  # point at objects whose keys are all data
    sent: Collection[str] = ()  # texts that no field is named after, such as those among the arguments
    learned: Collection[str] = ()  # values from answers; an object that has mostly these as keys is a map
    has_rare: bool = False  # a key that only one of several objects has is data


def shape_of(values: Sequence[Json], declared: Declared | None = None, keys: DataKeys | None = None) -> JsonObject:
    return _Inference(keys or DataKeys()).shape(values, declared or Declared(), ())


def merged(shapes: Sequence[JsonObject]) -> JsonObject:
    """The shape of all the values that each of `shapes` came from."""
    whole = typed({name for shape in shapes for name in types_of(shape)})
    for keyword in ("items", "additionalProperties"):
        if inner := [shape[keyword] for shape in shapes if keyword in shape]:
            whole[keyword] = merged(inner)
    if objects := [shape for shape in shapes if "properties" in shape]:
        tables = [shape["properties"] for shape in objects]
        keys = sorted({key for table in tables for key in table})
        whole["properties"] = {key: merged([table[key] for table in tables if key in table]) for key in keys}
        whole["required"] = [key for key in keys if all(key in shape.get("required", ()) for shape in objects)]
    return whole


class _Inference:
    def __init__(self, keys: DataKeys) -> None:
        self.maps, self.keys = {place.rstrip("/") for place in keys.maps}, keys

    def shape(self, values: Sequence[Json], declared: Declared, at: tuple[str, ...]) -> JsonObject:
        values = values[:_MOST_VALUES]
        # Whether a number happens to be whole says nothing about the next one.
        shape = typed({json_type(value).replace("integer", "number") for value in values})
        if len(at) >= _DEEPEST:
            return shape
        if items := [item for value in values if isinstance(value, list) for item in value]:
            shape["items"] = self.shape(items, declared.items(), (*at, "*"))
        if objects := [value for value in values if isinstance(value, dict)]:
            shape |= self._members(objects, declared, at)
        return shape

    def _members(self, objects: list[JsonObject], declared: Declared, at: tuple[str, ...]) -> JsonObject:
        columns: dict[str, list[Json]] = {}
        for one in objects:
            for key, value in one.items():
                columns.setdefault(key, []).append(value)
        unnamed = {key: values for key, values in columns.items() if not declared.names(key)}
        data = self._data_keys(unnamed, objects, declared, at)
        if self.keys.has_rare and len(objects) > 1:
            data |= {key for key, values in unnamed.items() if len(values) == 1}
        shape: JsonObject = {}
        if fields := sorted(columns.keys() - data):
            shape["properties"] = {key: self.shape(columns[key], declared.member(key), (*at, key)) for key in fields}
            if required := [key for key in fields if len(columns[key]) == len(objects)]:
                shape["required"] = required
        if data:
            values = [value for key in sorted(data) for value in columns[key]]
            shape["additionalProperties"] = self.shape(values, declared.others(), (*at, "*"))
        return shape

    def _data_keys(
        self, columns: dict[str, list[Json]], objects: list[JsonObject], declared: Declared, at: tuple[str, ...]
    ) -> set[str]:
        """The keys that are data, such as ids and names, rather than fields that the server's code spells out."""
        name = re.sub(r"(?<=[a-z])(?=[A-Z])", "_", at[-1]) if at else ""
        if declared.is_map or pointer(at) in self.maps or re.search(_NAMES_A_MAP, name):
            return set(columns)
        odd = {key for key in columns if key in self.keys.sent or not _is_field_name(key)}
        values = [value for column in columns.values() for value in column if value is not None]
        kinds = {json_type(value).replace("integer", "number") for value in values}
        if len(kinds) != 1:
            return odd
        key_sets = {frozenset(one) for one in objects if one}
        is_table = (
            odd
            or len(columns) > _MOST_FIELDS
            or 2 * sum(key in self.keys.learned for key in columns) > max(len(columns), 2)
            or (len(columns) > 1 and all(key.isupper() for key in columns))
            or (len(key_sets) > 2 and sum(map(len, key_sets)) == len(columns))  # no key comes twice
            or (len(columns) > 1 and kinds == {"object"} and _are_rows(values))
        )
        return set(columns) if is_table else set()


def _is_field_name(key: str) -> bool:
    return len(key) <= _LONGEST_NAME and bool(re.fullmatch(_FIELD_NAME, key)) and not re.search(_AN_ID, key)


def _are_rows(objects: list[JsonObject]) -> bool:
    """Whether they share most of their keys."""
    shared = set(objects[0]).intersection(*objects)
    return 2 * len(shared) > max(map(len, objects))
