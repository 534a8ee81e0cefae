"""Seeded random schemas, edits and values, over a small vocabulary so that keywords collide often."""

import copy
import re

import jsonschema

from seatrial._schema.walk import subschemas

KEYS = ["a", "b", "c", "xa"]
STRINGS = ["", "a", "b", "ab", "abc", "1", "a1", "A", "xa", "aaaa", "b-1"]
NUMBERS = [-1, 0, 1, 2, 3, 4, 6, 10, 0.5, 1.5, 2.5]
SCALARS = [None, True, False, *STRINGS, *NUMBERS]
PATTERNS = ["^a", "^[a-c]+$", "[0-9]", "^.{2,3}$", "^x", "b$", "^(?!ab)", "^(a|b)*$", "^[a-z][0-9]?$"]
TYPES = ["string", "integer", "number", "boolean", "null", "array", "object"]


def confirms(schema, value):
    """python-jsonschema's opinion."""
    return jsonschema.validators.validator_for(schema, default=jsonschema.Draft202012Validator)(schema).is_valid(value)


def value(rng, depth=2):
    roll = rng.random()
    if depth == 0 or roll < 0.45:
        return rng.choice(SCALARS)
    if roll < 0.65:
        return [value(rng, depth - 1) for _ in range(rng.randrange(4))]
    return {key: value(rng, depth - 1) for key in rng.sample(KEYS, rng.randrange(4))}


def keywords(rng, depth, family=None):
    """One keyword, or a few that belong together."""

    def sub():
        return schema(rng, depth - 1)

    def held():
        return {"$ref": "#/$defs/node"} if rng.random() < 0.12 else sub()

    def some(make):
        return [make() for _ in range(rng.randint(1, 3))]

    def names():
        return rng.sample(KEYS, rng.randint(1, 2))

    options = {
        "string": [
            lambda: {rng.choice(["minLength", "maxLength"]): rng.randrange(4)},
            lambda: {"pattern": rng.choice(PATTERNS)},
        ],
        "number": [
            lambda: {rng.choice(["minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum"]): rng.choice(NUMBERS)},
            lambda: {"multipleOf": rng.choice([0.5, 1, 2, 3])},
        ],
        "array": [
            lambda: {"items": held()},
            lambda: {"items": held()},
            lambda: {"prefixItems": some(held)},
            lambda: {rng.choice(["minItems", "maxItems"]): rng.randrange(4)},
            lambda: {"uniqueItems": True},
            lambda: {"contains": sub(), **rng.choice([{}, {"minContains": 2}, {"maxContains": 1}])},
            lambda: {"unevaluatedItems": sub()},
        ],
        "object": [
            lambda: {"properties": {name: held() for name in names()}},
            lambda: {"properties": {name: held() for name in names()}, "required": names()},
            lambda: {"required": names()},
            lambda: {rng.choice(["additionalProperties", "unevaluatedProperties"]): rng.choice([False, held()])},
            lambda: {"patternProperties": {rng.choice(PATTERNS): sub()}},
            lambda: {"propertyNames": keywords(rng, 0, "string")},
            lambda: {rng.choice(["minProperties", "maxProperties"]): rng.randrange(3)},
            lambda: {"dependentRequired": {rng.choice(KEYS): names()}},
            lambda: {"dependentSchemas": {rng.choice(KEYS): sub()}},
        ],
        "any": [
            lambda: {"type": rng.sample(TYPES, rng.randint(1, 3))},
            lambda: {"enum": rng.sample(SCALARS, rng.randint(1, 4))},
            lambda: {"const": value(rng, 1)},
        ],
        "logic": [
            lambda: {rng.choice(["anyOf", "oneOf", "allOf"]): some(sub)},
            lambda: {rng.choice(["anyOf", "oneOf"]): some(lambda: schema(rng, depth, "object"))},
            lambda: {"not": sub()},
            lambda: {"if": sub(), **{key: sub() for key in rng.sample(["then", "else"], rng.randint(1, 2))}},
        ],
    }
    family = family or rng.choice(list(options) if depth > 0 else ["string", "number", "any"])
    return rng.choice(options[family])()


def schema(rng, depth, type_name=None):
    if type_name is None and rng.random() < 0.06:
        return rng.random() < 0.6
    if type_name is None and rng.random() < 0.35:
        return {**keywords(rng, depth), **(keywords(rng, depth) if rng.random() < 0.4 else {})}
    type_name = type_name or rng.choice(TYPES + ["array", "object"] * 2 if depth > 0 else TYPES[:5])
    made = {"type": type_name}
    family = {"integer": "number", "boolean": None, "null": None}.get(type_name, type_name)
    for _ in range(rng.randrange(4) if family else 0):
        made |= keywords(rng, depth, family)
    return made


def tool_schema(rng):
    return {
        "type": "object",
        "properties": {"a": schema(rng, 2), "b": schema(rng, 1)},
        "required": ["a"],
        "$defs": {"node": schema(rng, 1, rng.choice(["object", "array"]))},
    }


def edited(rng, original):
    """A copy with a keyword or two added, replaced or removed."""
    made = copy.deepcopy(original)
    for _ in range(rng.randint(1, 2)):
        node = rng.choice([node for at, node in subschemas(made) if at] or [{}])
        if node and rng.random() < 0.4:
            del node[rng.choice(list(node))]
        else:
            family = node.get("type") if node.get("type") in ("string", "number", "array", "object") else None
            node |= keywords(rng, 1, family if rng.random() < 0.8 else None)
    return made


def respelled(rng, original):
    """A copy that accepts the same values."""
    made = copy.deepcopy(original)
    for number in range(3):
        node = rng.choice([node for at, node in subschemas(made) if at] or [{}])
        content, way = dict(node), rng.randrange(6)
        if way == 0 and isinstance(node.get("type"), list) and "anyOf" not in node:
            node["anyOf"] = [{"type": name} for name in node.pop("type")]
        elif way == 1 and "enum" in node and "anyOf" not in node:
            node["anyOf"] = [{"const": member} for member in node.pop("enum")]
        elif way == 2:
            for keyword in node.keys() & {"enum", "required", "anyOf", "oneOf", "allOf"}:
                node[keyword] = node[keyword][::-1]
        elif way == 3:
            made["$defs"][f"moved{number}"] = content
            node.clear()
            node["$ref"] = f"#/$defs/moved{number}"
        else:
            node.clear()
            node[rng.choice(["allOf", "anyOf", "oneOf"])] = [content]
    return made


def arguments(rng):
    return {"a": value(rng), **({"b": value(rng, 1)} if rng.random() < 0.3 else {})}


def keeps_to_declared_keys(root, instance, schemas=None):
    """A reading of the declared-keys rule that shares no code with the engine. It leaves out `if` and the like."""
    validator = jsonschema.validators.validator_for(root, default=jsonschema.Draft202012Validator)(root)
    applying = [node for node in ([root] if schemas is None else schemas) if isinstance(node, dict)]
    for node in applying:
        branches = [
            one
            for one in node.get("anyOf", []) + node.get("oneOf", [])
            if validator.evolve(schema=one).is_valid(instance)
        ]
        target = [validator._resolver.lookup(node["$ref"]).contents] if "$ref" in node else []
        applying += [one for one in branches + node.get("allOf", []) + target if isinstance(one, dict)]
    if isinstance(instance, list):
        return all(
            keeps_to_declared_keys(root, item, [_item_schema(node, index) for node in applying])
            for index, item in enumerate(instance)
        )
    if not isinstance(instance, dict):
        return True
    is_map = any(node.get("patternProperties") or _constrains(node.get("additionalProperties")) for node in applying)
    names = {name for node in applying for name in node.get("properties", ())}
    if any("properties" in node for node in applying) and not is_map and not names.issuperset(instance):
        return False
    return all(
        keeps_to_declared_keys(root, part, [one for node in applying for one in _member_schemas(node, name)])
        for name, part in instance.items()
    )


def _constrains(node):
    return isinstance(node, dict) and bool(node)


def _item_schema(node, index):
    prefix, rest = node.get("prefixItems", []), node.get("items")
    prefix, rest = (rest, node.get("additionalItems")) if isinstance(rest, list) else (prefix, rest)
    return prefix[index] if index < len(prefix) else rest


def _member_schemas(node, name):
    found = [one for pattern, one in node.get("patternProperties", {}).items() if re.search(pattern, name)]
    found += [node["properties"][name]] if name in node.get("properties", ()) else []
    return found or [node.get("additionalProperties")]
