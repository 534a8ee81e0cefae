"""A schema's subschemas, its local references and its dialect."""

from __future__ import annotations

import json
from collections.abc import Iterator
from functools import cached_property
from urllib.parse import unquote, urljoin

from seatrial._core.json_values import Json, JsonObject, pointer_parts

HOLDS_ONE = frozenset(
    {"additionalItems", "additionalProperties", "contains", "contentSchema", "else", "if", "items", "not"}
    | {"propertyNames", "then", "unevaluatedItems", "unevaluatedProperties"}
)
HOLDS_LIST = frozenset({"allOf", "anyOf", "items", "oneOf", "prefixItems"})
HOLDS_MAP = frozenset({"$defs", "definitions", "dependencies", "dependentSchemas", "patternProperties", "properties"})
DEFINITIONS = frozenset({"$defs", "definitions"})
CONDITIONAL = frozenset({"if", "then", "else", "dependentSchemas", "dependencies"})
IN_PLACE = CONDITIONAL | {"allOf", "anyOf", "oneOf"}  # they describe the same value as their parent
_HOLDERS = HOLDS_ONE | HOLDS_LIST | HOLDS_MAP

DEFAULT_DIALECT = "2020-12"
META_SCHEMAS = {
    "draft-04": "http://json-schema.org/draft-04/schema",
    "draft-06": "http://json-schema.org/draft-06/schema",
    "draft-07": "http://json-schema.org/draft-07/schema",
    "2019-09": "https://json-schema.org/draft/2019-09/schema",
    "2020-12": "https://json-schema.org/draft/2020-12/schema",
}
_DIALECTS = {uri.partition("://")[2]: name for name, uri in META_SCHEMAS.items()}


def dialect_of(schema: Json) -> str | None:
    """The dialect that a schema declares, the default if it declares none, or None for an unknown one."""
    if not isinstance(schema, dict) or "$schema" not in schema:
        return DEFAULT_DIALECT
    return _DIALECTS.get(str(schema["$schema"]).partition("://")[2].removesuffix("#"))


def children(schema: JsonObject) -> Iterator[tuple[str, str | int | None, Json]]:
    """The direct subschemas, each with its keyword and, in a list or map, its index or name."""
    for keyword, value in schema.items():
        if keyword not in _HOLDERS:
            continue
        if isinstance(value, list):
            if keyword in HOLDS_LIST:
                for index, child in enumerate(value):
                    yield keyword, index, child
        elif keyword in HOLDS_ONE:
            yield keyword, None, value
        elif keyword in HOLDS_MAP and isinstance(value, dict):
            for name, child in value.items():
                yield keyword, name, child


def subschemas(schema: Json) -> Iterator[tuple[str, JsonObject]]:
    """The schema and each object-valued subschema in document order, with its pointer. References are not followed."""
    stack = [("", schema)] if isinstance(schema, dict) else []
    while stack:
        at, node = stack.pop()
        yield at, node
        if not _HOLDERS.isdisjoint(node):
            stack += [
                (f"{at}/{keyword}" if key is None else f"{at}/{keyword}/{_escaped(key)}", child)
                for keyword, key, child in children(node)
                if isinstance(child, dict)
            ][::-1]


def _escaped(key: str | int) -> str:
    return str(key).replace("~", "~0").replace("/", "~1")


class Document:
    """A whole schema, in which references can be looked up. Nothing is ever fetched."""

    def __init__(self, root: Json) -> None:
        self.root = root
        self.dialect = dialect_of(root) or DEFAULT_DIALECT
        # Up to draft-07, the keywords beside a $ref do not count.
        self.is_legacy = self.dialect.startswith("draft")
        self.notes: dict[int, JsonObject] = {}  # for such a subschema, its annotations alone
        self._targets: dict[int, Json] = {}
        self._fingerprints: dict[int, str] = {}
        self._reached: dict[int, dict[str, Json]] = {}

    def target(self, node: JsonObject) -> Json:
        """What the `$ref` of a subschema points at, or None if that is no schema in this document."""
        if id(node) not in self._targets:
            resource, fragment = self._locate(node)
            found = None if resource is None else self._within(resource, fragment)
            self._targets[id(node)] = found if isinstance(found, dict | bool) else None
        return self._targets[id(node)]

    def is_remote(self, node: JsonObject) -> bool:
        """Whether the `$ref` of a subschema names another document."""
        return self._locate(node)[0] is None

    def reached_from(self, schema: Json) -> dict[str, Json]:
        """Each reference that can be reached from a subschema, with its target."""
        if id(schema) not in self._reached:
            reached: dict[str, Json] = {}
            stack, seen = [schema], set()
            while stack:
                node = stack.pop()
                if not isinstance(node, dict) or id(node) in seen:
                    continue
                seen.add(id(node))
                if isinstance(node.get("$ref"), str):
                    reached[self._bases.get(id(node), "") + node["$ref"]] = self.target(node)
                    stack.append(self.target(node))
                if not _HOLDERS.isdisjoint(node):
                    stack += [child for keyword, _, child in children(node) if keyword not in DEFINITIONS]
            self._reached[id(schema)] = reached
        return self._reached[id(schema)]

    def fingerprint(self, schema: Json) -> str:
        """A text that is equal for subschemas that are written alike, as is all that they refer to."""
        if id(schema) not in self._fingerprints:
            self._fingerprints[id(schema)] = json.dumps([schema, self.reached_from(schema)], sort_keys=True)
        return self._fingerprints[id(schema)]

    def _locate(self, node: JsonObject) -> tuple[Json, str]:
        address, _, fragment = str(node.get("$ref")).partition("#")
        base = self._bases.get(id(node), "")
        if "%" in fragment:
            fragment = unquote(fragment)
        if not address and not base:
            return self.root, fragment
        return self._resources.get(_joined(base, address)), fragment

    def _within(self, resource: Json, fragment: str) -> Json:
        if fragment and not fragment.startswith("/"):
            for _, node in subschemas(resource):
                names = (node.get("$anchor"), node.get("$dynamicAnchor"), str(node.get("$id")).partition("#")[2])
                if fragment in names and self._bases.get(id(node)) == self._bases.get(id(resource)):
                    return node
            return None
        for part in pointer_parts(fragment):
            if isinstance(resource, list):
                resource = {str(index): item for index, item in enumerate(resource)}
            resource = resource.get(part) if isinstance(resource, dict) else None
        return resource

    @cached_property
    def _bases(self) -> dict[int, str]:
        """The base URI of each subschema that lies under an `$id`."""
        bases: dict[int, str] = {}
        stack = [(self.root, "")] if isinstance(self.root, dict) else []
        while stack:
            node, base = stack.pop()
            if isinstance(node.get("$id"), str) and not (self.is_legacy and "$ref" in node and node is not self.root):
                base = _joined(base, node["$id"].partition("#")[0])
            if base:
                bases[id(node)] = base
            if not _HOLDERS.isdisjoint(node):
                stack += [(child, base) for _, _, child in children(node) if isinstance(child, dict)]
        return bases

    @cached_property
    def _resources(self) -> dict[str, Json]:
        resources: dict[str, Json] = {}
        for _, node in subschemas(self.root):
            resources.setdefault(self._bases.get(id(node), ""), node)
        return resources


def _joined(base: str, address: str) -> str:
    if not base or not address:
        return address or base
    try:
        return urljoin(base, address)
    except ValueError:
        return address
