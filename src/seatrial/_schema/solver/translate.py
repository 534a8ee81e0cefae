"""From a JSON Schema of any dialect to a term."""

from __future__ import annotations

import json
from collections.abc import Iterator, Sequence
from itertools import combinations

from seatrial._core.json_values import Json, JsonObject, one_line
from seatrial._core.text import shorten
from seatrial._schema.keywords import ASSERTIONS, SAFE_INTEGER, is_number
from seatrial._schema.solver.terms import (
    ARRAY,
    CLOSED_OBJECTS,
    DEFAULTED_KEYS,
    FALSE,
    KINDS,
    OBJECT,
    SAFE_BOUNDS,
    STRING,
    TRUE,
    Term,
    Terms,
)
from seatrial._schema.variants import item_schemas, variants_of
from seatrial._schema.walk import IN_PLACE, Document, children

_MOST_CONDITIONS = 8  # unevaluated* is written out for each subset of the branches that may apply
_MOST_OVERLAPS = 5_000
_SIZES = {"Length": STRING, "Items": ARRAY, "Properties": OBJECT}
_SINCE_2019 = {"dependentRequired", "dependentSchemas", "minContains", "maxContains"}
_SINCE_2019 |= {"unevaluatedItems", "unevaluatedProperties", "$recursiveRef"}
_SINCE_2020 = {"prefixItems", "$dynamicRef"}
_UNKNOWN_TO = {
    "draft-04": _SINCE_2019 | _SINCE_2020 | {"if", "const", "contains", "propertyNames"},
    "draft-06": _SINCE_2019 | _SINCE_2020 | {"if"},
    "draft-07": _SINCE_2019 | _SINCE_2020,
    "2019-09": _SINCE_2020,
    "2020-12": {"$recursiveRef"},
}
_READ_WITH_ANOTHER = {"then", "else", "minContains", "maxContains", "additionalItems"}


class Translator:
    """Translates the subschemas of one document."""

    def __init__(self, terms: Terms, document: Document) -> None:
        self.terms, self.document = terms, document
        self._keywords = ASSERTIONS.keys() - _UNKNOWN_TO[document.dialect] - _READ_WITH_ANOTHER
        self._terms: dict[int, Term] = {}
        self._conditions: dict[int, dict[str, Term]] = {}

    def term(self, schema: Json) -> Term:
        if not isinstance(schema, dict):
            return TRUE if schema is True else FALSE if schema is False else self._malformed("a subschema", schema)
        if id(schema) not in self._terms:
            self._terms[id(schema)] = self.terms.all(self.conditions(schema).values())
        return self._terms[id(schema)]

    def all(self, schemas: Sequence[Json]) -> Term:
        return self.terms.all([self.term(schema) for schema in schemas])

    def conditions(self, schema: JsonObject) -> dict[str, Term]:
        """What each keyword of a subschema demands."""
        if id(schema) not in self._conditions:
            keywords = ["$ref"] if "$ref" in schema and self.document.is_legacy else schema
            found = {keyword: self._condition(schema, keyword) for keyword in keywords if keyword in self._keywords}
            self._conditions[id(schema)] = found
        return self._conditions[id(schema)]

    def required(self, schema: JsonObject, name: str) -> Term:
        properties = schema.get("properties")
        own = properties.get(name) if isinstance(properties, dict) else None
        if isinstance(own, dict) and any(variant.all("default") for variant in variants_of(self.document, [own])):
            return self.terms.lenient(DEFAULTED_KEYS, self.terms.has(name))
        return self.terms.has(name)

    def _malformed(self, what: str, value: Json) -> Term:
        text = json.dumps(value, sort_keys=True)
        return self.terms.opaque((what, text), f"{what} is {shorten(text, 40)}, which is not valid JSON Schema")

    def _condition(self, schema: JsonObject, keyword: str) -> Term:
        terms, value = self.terms, schema[keyword]
        if keyword in ("items", "prefixItems") and isinstance(value, dict | list | bool):
            prefix, rest = item_schemas(self.document, schema)
            positions = [terms.item(index, self.term(item)) for index, item in enumerate(prefix)]
            return terms.all([*positions, TRUE if rest is None else terms.each_item(len(prefix), self.term(rest))])
        if keyword == "properties" and isinstance(value, dict):
            return terms.all([terms.member(name, self.term(child)) for name, child in value.items()])
        if keyword == "required" and isinstance(value, list):
            return terms.all([self.required(schema, name) for name in value if isinstance(name, str)])
        if not ASSERTIONS[keyword](value):
            # Some serialisers write null or [] for what is absent, and older drafts have flags in these keywords.
            is_flag = isinstance(value, bool) and keyword in ("required", "exclusiveMinimum", "exclusiveMaximum")
            return TRUE if is_flag or value is None or value == [] else self._malformed(keyword, value)
        match keyword:
            case "type":
                kinds = 0
                for name in [value] if isinstance(value, str) else value:
                    kinds |= KINDS[name]
                return terms.kind(kinds)
            case "enum" | "const":
                return terms.equal_to_any(value if keyword == "enum" else [value])
            case "minimum" | "exclusiveMinimum" | "maximum" | "exclusiveMaximum":
                return self._bound(schema, keyword)
            case "minLength" | "minItems" | "minProperties":
                return terms.size_at_least(_SIZES[keyword[3:]], int(value))
            case "maxLength" | "maxItems" | "maxProperties":
                return terms.size_at_most(_SIZES[keyword[3:]], int(value))
            case "multipleOf":
                return terms.multiple_of(value)
            case "pattern":
                return terms.matches(value)
            case "uniqueItems":
                return terms.unique() if value else TRUE
            case "contains":
                return self._contains(schema)
            case "patternProperties":
                return terms.all([terms.each_member(terms.matches(key), self.term(one)) for key, one in value.items()])
            case "additionalProperties":
                return self._other_members([self._named_keys(schema)], schema, keyword)
            case "propertyNames":
                return terms.each_member(terms.fails(self.term(value)), FALSE)
            case "dependencies" | "dependentRequired" | "dependentSchemas":
                return terms.all([self._dependency(name, needs) for name, needs in value.items()])
            case "unevaluatedItems" | "unevaluatedProperties":
                return self._unevaluated(schema, keyword)
        return self._applicator(schema, keyword)

    def _applicator(self, schema: JsonObject, keyword: str) -> Term:
        terms, value = self.terms, schema[keyword]
        match keyword:
            case "$ref":
                return self._reference(schema)
            case "allOf":
                return self.all(value)
            case "anyOf":
                return terms.any([self.term(branch) for branch in value])
            case "oneOf":
                return self._exactly_one([self.term(branch) for branch in value])
            case "not":
                return terms.fails(self.term(value))
            case "if":
                test, then, otherwise = (self.term(schema.get(key, True)) for key in ("if", "then", "else"))
                return terms.all([terms.any([terms.fails(test), then]), terms.any([test, otherwise])])
        # Where a dynamic reference leads depends on the whole document.
        return terms.opaque((value, json.dumps(self.document.root, sort_keys=True)), f"{keyword} is not followed")

    def _bound(self, schema: JsonObject, keyword: str) -> Term:
        limit, is_lower = schema[keyword], keyword.endswith("inimum")
        or_equal = keyword[0] == "m" and schema.get("exclusiveM" + keyword[1:]) is not True
        term = (self.terms.above if is_lower else self.terms.below)(limit, or_equal=or_equal)
        return self.terms.lenient(SAFE_BOUNDS, term) if limit == (-SAFE_INTEGER if is_lower else SAFE_INTEGER) else term

    def _contains(self, schema: JsonObject) -> Term:
        terms, wanted = self.terms, self.term(schema["contains"])
        counts = {} if self.document.is_legacy else {key: int(n) for key, n in schema.items() if is_number(n)}
        enough = terms.some_items(0, wanted, counts.get("minContains", 1))
        if "maxContains" not in counts:
            return enough
        return terms.all([enough, terms.unless(ARRAY, terms.some_items(0, wanted, counts["maxContains"] + 1))])

    def _named_keys(self, schema: JsonObject) -> Term:
        names, patterns = (_keys(schema.get(keyword)) for keyword in ("properties", "patternProperties"))
        return self.terms.any([self.terms.among(names), *map(self.terms.matches, patterns)])

    def _other_members(self, named: list[Term], schema: JsonObject, keyword: str) -> Term:
        term = self.terms.each_member(self.terms.fails(self.terms.any(named)), self.term(schema[keyword]))
        if schema[keyword] is False and not schema.get("patternProperties"):
            return self.terms.lenient(CLOSED_OBJECTS, term)
        return term

    def _dependency(self, name: str, needs: Json) -> Term:
        terms = self.terms
        consequence = terms.all(map(terms.has, needs)) if isinstance(needs, list) else self.term(needs)
        return terms.any([terms.member(name, FALSE), consequence])

    def _exactly_one(self, branches: list[Term]) -> Term:
        terms = self.terms
        if all(branch.op == "among" for branch in branches):
            keys = [key for branch in branches for key in branch.args[0]]
            if len(set(keys)) == len(keys):
                return terms.any(branches)
        if len(branches) ** 2 > 40 * _MOST_OVERLAPS:
            return terms.opaque(tuple(branches), f"a oneOf has {len(branches):,} branches")
        overlaps = [terms.all([branches[left], branches[right]]) for left, right in overlapping(branches)]
        if len(overlaps) > _MOST_OVERLAPS:
            return terms.opaque(tuple(branches), f"a oneOf has {len(branches):,} branches that may overlap")
        return terms.all([terms.any(branches), *map(terms.fails, overlaps)])

    def _reference(self, schema: JsonObject) -> Term:
        document, target = self.document, self.document.target(schema)
        shown = shorten(one_line(schema["$ref"]), 80)
        if target is None:
            trouble = (
                "is outside the schema, and is never fetched" if document.is_remote(schema) else "points at nothing"
            )
            return self.terms.opaque(schema["$ref"], f"$ref {shown} {trouble}")
        reached = document.reached_from(target)
        if not any(other is target for other in reached.values()):
            return self.term(target)
        fingerprint = (document.dialect, schema["$ref"], document.fingerprint(target))
        if self._loops_in_place(target):
            return self.terms.opaque(fingerprint, f"$ref {shown} leads only back to itself")
        return self.terms.reference(fingerprint, lambda: self.term(target))

    def _loops_in_place(self, start: Json) -> bool:
        stack, seen = [start], set()
        for node in stack:
            if isinstance(node, dict) and id(node) not in seen:
                seen.add(id(node))
                following = [child for keyword, _, child in children(node) if keyword in IN_PLACE or keyword == "not"]
                stack += [*following, self.document.target(node) if "$ref" in node else None]
        return any(node is start for node in stack[1:])

    def _unevaluated(self, schema: JsonObject, keyword: str) -> Term:
        """The term for `unevaluatedProperties` or `unevaluatedItems`.

        What is left over depends on which branches hold. More of them leave less, so any subset will do.
        """
        terms = self.terms
        groups: dict[Term, list[JsonObject]] = {TRUE: []}
        is_dynamic = False
        for condition, part in self._applying(schema, TRUE, frozenset()):
            is_dynamic |= "$dynamicRef" in part or "$recursiveRef" in part
            if self._evaluates(part, schema, keyword):
                groups.setdefault(condition, []).append(part)
        certain = groups.pop(TRUE)
        if is_dynamic or len(groups) > _MOST_CONDITIONS:
            cause = "a dynamic reference" if is_dynamic else "too many branches"
            return terms.opaque(self.document.fingerprint(schema), f"{keyword} depends on {cause}")
        options = []
        for size in range(len(groups) + 1):
            for subset in combinations(groups, size):
                parts = certain + [part for condition in subset for part in groups[condition]]
                options.append(terms.all([*subset, self._left_over(parts, schema, keyword)]))
        return terms.any(options)

    def _evaluates(self, part: JsonObject, schema: JsonObject, keyword: str) -> bool:
        if keyword in part and part is not schema:
            return True
        if keyword == "unevaluatedItems":
            return any(key in part for key in ("items", "prefixItems", "contains"))
        return any(key in part for key in ("properties", "patternProperties", "additionalProperties"))

    def _left_over(self, parts: list[JsonObject], schema: JsonObject, keyword: str) -> Term:
        if any(keyword in part and part is not schema for part in parts):
            return TRUE
        if keyword == "unevaluatedProperties":
            if any("additionalProperties" in part for part in parts):
                return TRUE
            return self._other_members([self._named_keys(part) for part in parts], schema, keyword)
        shapes = [item_schemas(self.document, part) for part in parts]
        if any(rest is not None for _, rest in shapes):
            return TRUE
        contained = [part["contains"] for part in parts if "contains" in part and self.document.dialect == "2020-12"]
        allowed = self.terms.any([self.term(one) for one in (schema[keyword], *contained)])
        return self.terms.each_item(max((len(prefix) for prefix, _ in shapes), default=0), allowed)

    def _applying(self, schema: Json, condition: Term, above: frozenset[int]) -> Iterator[tuple[Term, JsonObject]]:
        """The subschemas that apply to the same value, each with the condition under which it counts."""
        if not isinstance(schema, dict) or id(schema) in above:
            return
        terms, above = self.terms, above | {id(schema)}
        yield condition, schema
        if "$ref" in schema:
            yield from self._applying(self.document.target(schema), condition, above)
        for keyword, key, child in children(schema):
            if keyword in ("anyOf", "oneOf", "if"):
                also = self.term(child)
            elif keyword in ("then", "else") and "if" in schema:
                also = self.term(schema["if"]) if keyword == "then" else terms.fails(self.term(schema["if"]))
            elif keyword == "dependentSchemas":
                also = terms.at(str(key), TRUE)
            elif keyword == "allOf":
                also = TRUE
            else:
                continue
            yield from self._applying(child, terms.all([condition, also]), above)


def _keys(table: Json) -> list[str]:
    return list(table) if isinstance(table, dict) else []


def overlapping(branches: Sequence[Term]) -> list[tuple[int, int]]:
    """The pairs of branches that neither their types nor a tag such as {"kind": "cat"} keep apart."""
    facts = [_tags(branch) for branch in branches]
    pairs = []
    for left, right in combinations(range(len(branches)), 2):
        shared = branches[left].may & branches[right].may
        (left_keys, left_tags), (right_keys, right_tags) = facts[left], facts[right]
        is_tagged = shared == OBJECT and any(
            name in right_tags and (name in left_keys or name in right_keys) and values.isdisjoint(right_tags[name])
            for name, values in left_tags.items()
        )
        if shared and not is_tagged:
            pairs.append((left, right))
    return pairs


def _tags(term: Term) -> tuple[set[str], dict[str, frozenset[Json]]]:
    """The keys that an object must have, and the few values that some keys may have."""
    keys, tags, stack = set(), {}, [term]
    for part in stack:
        if part.op == "all":
            stack += part.args
        elif part.op == "has":
            keys.add(part.args[0])
        elif part.op == "member" and part.args[1].op == "among":
            tags[part.args[0]] = frozenset(part.args[1].args[0])
    return keys, tags
