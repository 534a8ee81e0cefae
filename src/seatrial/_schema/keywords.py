"""What the value of each keyword must look like, in the dialects since draft-06."""

from collections.abc import Callable

from seatrial._core.json_values import Json

SAFE_INTEGER = 2**53 - 1  # zod bounds every integer by it
TYPE_NAMES = ("string", "integer", "number", "boolean", "object", "array", "null")


def is_number(value: Json) -> bool:
    return type(value) is int or (type(value) is float and value - value == 0)


def is_schema(value: Json) -> bool:
    return isinstance(value, (dict, bool))


def _is_text(value: Json) -> bool:
    return isinstance(value, str)


def _is_flag(value: Json) -> bool:
    return isinstance(value, bool)


def _is_count(value: Json) -> bool:
    return is_number(value) and value >= 0 and value == int(value)


def _is_names(value: Json) -> bool:
    return isinstance(value, list) and all(map(_is_text, value)) and len(set(value)) == len(value)


def _is_type(value: Json) -> bool:
    return value in TYPE_NAMES or (bool(value) and _is_names(value) and all(name in TYPE_NAMES for name in value))


def _is_schemas(value: Json) -> bool:
    return isinstance(value, list) and bool(value) and all(map(is_schema, value))


def _is_map_of(test: Callable[[Json], bool]) -> Callable[[Json], bool]:
    return lambda value: isinstance(value, dict) and all(map(test, value.values()))


# The keywords that decide which values are valid.
ASSERTIONS: dict[str, Callable[[Json], bool]] = {
    "type": _is_type,
    "enum": lambda value: isinstance(value, list),
    "const": lambda value: True,
    "multipleOf": lambda value: is_number(value) and value > 0,
    "uniqueItems": _is_flag,
    "required": _is_names,
    "dependentRequired": _is_map_of(_is_names),
    "dependencies": _is_map_of(lambda value: is_schema(value) or _is_names(value)),
    **dict.fromkeys(("pattern", "$ref", "$dynamicRef", "$recursiveRef"), _is_text),
    **dict.fromkeys(("minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum"), is_number),
    **dict.fromkeys(("minLength", "maxLength", "minItems", "maxItems", "minContains", "maxContains"), _is_count),
    **dict.fromkeys(("minProperties", "maxProperties"), _is_count),
    **dict.fromkeys(("allOf", "anyOf", "oneOf", "prefixItems"), _is_schemas),
    **dict.fromkeys(("properties", "patternProperties", "dependentSchemas"), _is_map_of(is_schema)),
    **dict.fromkeys(("not", "if", "then", "else", "items", "additionalItems", "contains"), is_schema),
    **dict.fromkeys(("additionalProperties", "propertyNames", "unevaluatedItems", "unevaluatedProperties"), is_schema),
}

SHAPES: dict[str, Callable[[Json], bool]] = {
    **ASSERTIONS,
    **dict.fromkeys(("$schema", "$comment", "title", "description", "format"), _is_text),
    **dict.fromkeys(("contentEncoding", "contentMediaType"), _is_text),
    **dict.fromkeys(("deprecated", "readOnly", "writeOnly"), _is_flag),
    **dict.fromkeys(("$defs", "definitions"), _is_map_of(is_schema)),
    "contentSchema": is_schema,
    "examples": lambda value: isinstance(value, list),
}
