"""Rules for schemas that are valid, but contradict themselves. None of them needs a validator."""

from __future__ import annotations

from collections.abc import Iterator

from seatrial._core.findings import Severity
from seatrial._core.json_values import Json, JsonObject, json_type, one_line, same_json
from seatrial._core.rules import Evidence, rule
from seatrial._core.spellings import MASK
from seatrial._core.text import listing, shorten
from seatrial._health.catalog.entry import ToolSchema, place
from seatrial._schema.keywords import ASSERTIONS, is_number
from seatrial._schema.walk import children

_BOUNDS = (("minimum", "maximum"), ("minLength", "maxLength"), ("minItems", "maxItems"))
# Schemas under these describe the same value as their parent, so one may declare what another requires.
_IN_PLACE = frozenset({"allOf", "anyOf", "oneOf", "not", "if", "then", "else", "dependentSchemas", "dependencies"})
_DECLARES_MORE = _IN_PLACE | {"$ref", "$dynamicRef", "patternProperties"}


@rule(
    "catalog.required-undeclared",
    Severity.WARNING,
    on=ToolSchema,
    why="A model cannot supply a required value that the schema does not describe, and in a closed object no value "
    "is valid at all. It is usually what a rename left behind.",
    fix="Add the property, or take its name out of `required`.",
)
def required_undeclared(schema: ToolSchema) -> Iterator[Evidence]:
    partial: set[int] = set()
    for at, node in schema.nodes:
        if not _IN_PLACE.isdisjoint(node):
            partial.update(id(child) for keyword, _, child in children(node) if keyword in _IN_PLACE)
        if "required" in node and id(node) not in partial and (names := _undeclared(node)):
            shown = listing(shorten(one_line(name), 60) for name in names)
            message = f"{place(at)} requires {shown}, but has no such property"
            yield schema.evidence(f"{at}/required", message)


def _undeclared(node: JsonObject) -> list[str]:
    required, properties = node["required"], node.get("properties", {})
    if not isinstance(required, list) or not isinstance(properties, dict) or not _DECLARES_MORE.isdisjoint(node):
        return []
    if isinstance(node.get("additionalProperties"), dict):  # a map, of which some keys must be present
        return []
    return [name for name in required if isinstance(name, str) and name not in properties]


@rule(
    "catalog.unsatisfiable",
    Severity.WARNING,
    on=ToolSchema,
    why="No value fits this part of the schema, so every call that uses it fails validation.",
    fix="Correct the bounds, or make `type` agree with the values in `enum`.",
)
def unsatisfiable(schema: ToolSchema) -> Iterator[Evidence]:
    for at, node in schema.nodes:
        if reason := _why_impossible(node):
            yield schema.evidence(at, f"no value fits {place(at)}: {reason}")


@rule(
    "catalog.default-invalid",
    Severity.INFO,
    on=ToolSchema,
    why="Models and forms send a default back as the argument, and the schema then refuses it. A null default, the "
    "usual way to write `none`, is not reported.",
    fix="Give a default that fits the schema, or none.",
)
def default_invalid(schema: ToolSchema) -> Iterator[Evidence]:
    for at, node in schema.nodes:
        default = node.get("default")
        if default not in (None, MASK) and (reason := _why_refused(node, default)) and not _why_impossible(node):
            yield schema.evidence(f"{at}/default", f"the default of {place(at)} {reason}")


def _has_type(node: JsonObject, value: Json) -> bool:
    declared = node.get("type")
    if declared is None or not ASSERTIONS["type"](declared):
        return True
    types = declared if isinstance(declared, list) else [declared]
    actual = json_type(value)
    return actual in types or (actual == "integer" and "number" in types)


def _why_impossible(node: JsonObject) -> str:
    for low, high in _BOUNDS:
        if low in node and is_number(node[low]) and is_number(node.get(high)) and node[low] > node[high]:
            return f"its {low} is above its {high}"
    values = node.get("enum")
    if not isinstance(values, list) or any(_has_type(node, value) for value in values):
        return ""
    if node.get("nullable") is True and None in values:
        return ""
    return "no value in its enum has its type" if values else "its enum is empty"


def _why_refused(node: JsonObject, value: Json) -> str:
    if not _has_type(node, value):
        return f"is not of type {one_line(node['type'])}"
    if isinstance(node.get("enum"), list) and not any(same_json(value, allowed) for allowed in node["enum"]):
        return "is not in its enum"
    if is_number(value):
        if is_number(node.get("minimum")) and value < node["minimum"]:
            return "is below its minimum"
        if is_number(node.get("maximum")) and value > node["maximum"]:
            return "is above its maximum"
    return ""
