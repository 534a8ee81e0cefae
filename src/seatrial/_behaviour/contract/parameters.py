"""The schema of what a consumer sends, from the short form that names only some limits."""

from __future__ import annotations

import copy
from collections.abc import Mapping

from seatrial._behaviour.contract.model import Parameter
from seatrial._core.json_values import Json, JsonObject
from seatrial._schema.keywords import is_number
from seatrial._schema.variants import Variant, variants_of
from seatrial._schema.walk import Document, subschemas

_SERVER = "#/$defs/server"
_EXPANDED = ("$ref", "allOf", "anyOf", "oneOf", "$id", "$anchor")  # a variant has these worked in already
# For each keyword that the consumer states, those of the server that it overrules.
_OVERRULES = {
    "type": ("type",),
    "format": ("format",),
    "pattern": ("pattern", "enum", "const"),
    "minimum": ("minimum", "exclusiveMinimum", "enum", "const"),
    "maximum": ("maximum", "exclusiveMaximum", "enum", "const"),
}


def sent_schema(parameters: Mapping[str, Parameter], accepted: Json) -> JsonObject:
    """The schema of what the consumer sends. Limits that the contract does not state come from `accepted`."""
    server = copy.deepcopy(accepted) if isinstance(accepted, dict) else {}
    dialect = {"$schema": server.pop("$schema")} if "$schema" in server else {}
    server.pop("$id", None)
    for _, node in subschemas(server):
        if isinstance(ref := node.get("$ref"), str) and (ref == "#" or ref.startswith("#/")):
            node["$ref"] = _SERVER + ref[1:]
    schema: JsonObject = {**dialect, "type": "object", "$defs": {"server": server}}
    document = Document(schema)
    objects = variants_of(document, [server])
    properties = {}
    for name, parameter in parameters.items():
        listed = next((variant.properties[name] for variant in objects if name in variant.properties), None)
        properties[name] = parameter.keywords if listed is None else _overlaid(parameter.keywords, listed, document)
    required = [name for name, parameter in parameters.items() if parameter.always_sent]
    return {**schema, "properties": copy.deepcopy(properties), "required": required}


def _overlaid(stated: JsonObject, listed: list[Json], document: Document) -> Json:
    if not stated:
        return {"allOf": listed}
    if "enum" in stated:
        return stated
    options: list[Json] = []
    for name in stated.get("type", [None]):
        own = {**stated, "type": name} if name else stated
        fitting = [variant for variant in variants_of(document, listed) if _may_be(variant, name)]
        options += [{"allOf": [own, *_inherited(variant, own)]} for variant in fitting] or [own]
    return options[0] if len(options) == 1 else {"anyOf": options}


def _may_be(variant: Variant, name: str | None) -> bool:
    return name is None or variant.allows(name) or (name == "integer" and variant.allows("number"))


def _inherited(variant: Variant, stated: JsonObject) -> list[JsonObject]:
    dropped = {*_EXPANDED, *(keyword for key in stated for keyword in _OVERRULES[key])}
    return [
        {key: value for key, value in part.items() if key not in dropped and not _contradicts(key, value, stated)}
        for part in variant.parts
    ]


def _contradicts(keyword: str, bound: Json, stated: JsonObject) -> bool:
    """Whether a server's bound leaves the consumer no value to send, which would make any server pass."""
    if not is_number(bound):
        return False
    if keyword.lower().endswith("maximum") and "minimum" in stated:
        return bool(bound < stated["minimum"] or (bound == stated["minimum"] and keyword != "maximum"))
    if keyword.lower().endswith("minimum") and "maximum" in stated:
        return bool(bound > stated["maximum"] or (bound == stated["maximum"] and keyword != "minimum"))
    return False
