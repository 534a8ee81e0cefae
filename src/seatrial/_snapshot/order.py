"""One order for the lists whose order means nothing."""

import json

from seatrial._core.json_values import Json, JsonObject
from seatrial._schema.walk import HOLDS_LIST, HOLDS_MAP, HOLDS_ONE

SET_KEYWORDS = frozenset({"required", "enum", "type"})
SCHEMA_FIELDS = ("inputSchema", "outputSchema")
_OF_INTEREST = SET_KEYWORDS | HOLDS_LIST | HOLDS_MAP | HOLDS_ONE | {"dependentRequired"}


def sorted_values(values: list[Json]) -> list[Json]:
    return sorted(values) if all(type(value) is str for value in values) else sorted(values, key=_rank)


def _rank(value: Json) -> tuple[int, Json]:
    if isinstance(value, str):
        return 0, value
    return (1, value) if type(value) in (int, float) else (2, json.dumps(value, sort_keys=True))


def ordered_schema(schema: Json) -> Json:
    """A copy with `required`, `enum` and `type` sorted in every subschema."""
    if not isinstance(schema, dict):
        return schema
    copy = dict(schema)
    for keyword in _OF_INTEREST.intersection(schema):
        value = schema[keyword]
        if isinstance(value, list):
            if keyword in SET_KEYWORDS:
                copy[keyword] = sorted_values(value)
            elif keyword in HOLDS_LIST:
                copy[keyword] = [ordered_schema(child) for child in value]
        elif keyword in HOLDS_ONE:
            copy[keyword] = ordered_schema(value)
        elif isinstance(value, dict) and keyword not in SET_KEYWORDS:
            copy[keyword] = {
                name: sorted_values(child) if isinstance(child, list) else ordered_schema(child)
                for name, child in value.items()
            }
    return copy


def ordered_item(item: JsonObject) -> JsonObject:
    """A tool, prompt or resource with its sets sorted."""
    copy = item | {field: ordered_schema(item[field]) for field in SCHEMA_FIELDS if field in item}
    if isinstance(item.get("arguments"), list):
        copy["arguments"] = sorted(item["arguments"], key=_name)
    annotations = item.get("annotations")
    if isinstance(annotations, dict) and isinstance(annotations.get("audience"), list):
        copy["annotations"] = {**annotations, "audience": sorted_values(annotations["audience"])}
    return copy


def _name(argument: Json) -> str:
    return str(argument.get("name")) if isinstance(argument, dict) else ""
