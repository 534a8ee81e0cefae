"""Whether a schema is sound, and whether a value fits it. Nothing is ever fetched, and `format` is an annotation."""

from __future__ import annotations

from collections.abc import Iterator
from functools import cache
from itertools import islice
from typing import TYPE_CHECKING, Literal, NamedTuple

from seatrial._core import limits
from seatrial._core.errors import SeatrialError
from seatrial._core.json_values import Json, JsonObject, is_too_deep, one_line, pointer
from seatrial._core.text import shorten
from seatrial._schema.expansion import can_explain, exceeded_limit
from seatrial._schema.keywords import SHAPES, is_schema
from seatrial._schema.regex_syntax import PatternError, parse_pattern
from seatrial._schema.walk import META_SCHEMAS, Document, dialect_of, subschemas

if TYPE_CHECKING:
    import jsonschema_rs

_BACKTRACKING_STEPS = 200_000
_MOST_PROBLEMS = 50
# Their rules are finer than the table of shapes, so the meta-schema judges them.
_NEED_META_SCHEMA = frozenset({"$id", "$anchor", "$dynamicAnchor", "$recursiveAnchor", "$recursiveRef", "$vocabulary"})

# "pattern-unicode" is a pattern that JavaScript takes only without the `u` flag, which Ajv sets.
# "value" is what `violations` reports; its pointer is into the value.
Kind = Literal["invalid", "dialect", "dangling-ref", "remote-ref", "pattern", "pattern-unicode", "too-large", "value"]


class Problem(NamedTuple):
    kind: Kind
    pointer: str
    message: str


class Failure(NamedTuple):
    """One keyword that a value fails."""

    path: tuple[str, ...]  # into the value; for a key that is missing or not allowed, to that key
    keyword: str
    schema_path: tuple[str, ...]  # to the keyword, wherever a reference has led
    is_about_key: bool = False


class SchemaError(SeatrialError):
    """The schema cannot be used to judge values."""


def schema_problems(schema: Json) -> list[Problem]:
    """All that is wrong with a schema. A plainly sound one is passed without loading the validator."""
    if not is_schema(schema):
        return [Problem("invalid", "", f"a schema must be an object, not {shorten(one_line(schema), 60)}")]
    if is_too_deep(schema):
        return [_TOO_DEEP]
    nodes = list(subschemas(schema))
    if dialect := dialect_of(schema):
        problems = _against_meta_schema(schema, nodes, dialect)
    else:
        problems = [Problem("dialect", "/$schema", f"{shorten(one_line(schema['$schema']))} is not a known dialect")]
    document = Document(schema)
    has_references = False
    for at, node in nodes:
        if "pattern" in node or "patternProperties" in node:
            problems += _pattern_problems(at, node)
        if isinstance(node.get("$ref"), str):
            has_references = True
            if document.target(node) is None:
                problems.append(_reference_problem(document, at, node))
    if has_references:
        problems += expansion_problems(document)
    return problems


def invalid_as(schema: Json, dialect: str) -> list[Problem]:
    """What the meta-schema of a dialect ("draft-07", "2020-12") refuses, whatever `$schema` says."""
    return [_TOO_DEEP] if is_too_deep(schema) else _against_meta_schema(schema, list(subschemas(schema)), dialect)


class _Annotation:
    """Switches off a keyword that draft-07 lets a validator enforce, though clients do not."""

    def __init__(self, parent_schema: JsonObject, value: Json, schema_path: list[str | int]) -> None:
        pass

    def validate(self, instance: Json) -> None:
        pass


class Validator:
    """A schema made ready to judge many values. Raises SchemaError if it cannot."""

    def __init__(self, schema: Json) -> None:
        import jsonschema_rs

        document = self._document = Document(schema)
        for problem in [_TOO_DEEP] if is_too_deep(schema) else expansion_problems(document):
            raise SchemaError(problem.message)
        if not is_schema(schema) or dialect_of(schema) is None:
            raise SchemaError(schema_problems(schema)[0].message)
        if isinstance(schema, dict):
            schema = {**schema, "$schema": META_SCHEMAS[document.dialect]}
        try:
            self._native = jsonschema_rs.validator_for(
                schema,
                offline=True,
                validate_formats=False,
                keywords={"contentEncoding": _Annotation, "contentMediaType": _Annotation},
                pattern_options=jsonschema_rs.FancyRegexOptions(backtrack_limit=_BACKTRACKING_STEPS),
            )
        except (ValueError, jsonschema_rs.ReferencingError) as error:
            causes = [f"{found.message} (at {found.pointer or '/'})" for found in schema_problems(schema)]
            raise SchemaError(causes[0] if causes else shorten(str(error).partition("\n")[0])) from None

    def is_valid(self, value: Json) -> bool:
        return not self.violations(value, most=1)

    def violations(self, value: Json, *, most: int = _MOST_PROBLEMS) -> list[Problem]:
        if is_too_deep(value):
            return [_TOO_DEEP]
        try:
            if self._native.is_valid(value):
                return []
            errors = self._errors(value, most)
        except ValueError as error:  # a lone surrogate, for one
            return [Problem("value", "", f"it cannot be read as JSON: {shorten(str(error))}")]
        return [_problem("value", error) for error in errors] or [Problem("value", "", "it does not fit the schema")]

    def failures(self, value: Json) -> list[Failure]:
        """Like `violations`, as data. The value must be within the limit on nesting, as a parsed one is."""
        try:
            if self._native.is_valid(value):
                return []
            errors = self._errors(value, _MOST_PROBLEMS)
        except ValueError as error:
            raise SchemaError(f"the value cannot be read as JSON: {shorten(str(error))}") from None
        return [failure for error in errors for failure in _failures(error)] or [Failure((), "", ())]

    def _errors(self, value: Json, most: int) -> list[jsonschema_rs.ValidationError]:
        errors = list(islice(self._native.iter_errors(value), most)) if can_explain(self._document, value) else []
        if any(isinstance(error.kind, type(error.kind).BacktrackLimitExceeded) for error in errors):
            raise SchemaError(f"a pattern needs more than the limit of {_BACKTRACKING_STEPS:,} backtracking steps")
        return errors


def violations(schema: Json, value: Json) -> list[Problem]:
    """Where and why a value breaks a schema. Raises SchemaError if the schema cannot be used."""
    return Validator(schema).violations(value)


def is_valid(schema: Json, value: Json) -> bool:
    """Raises SchemaError if the schema cannot be used."""
    return Validator(schema).is_valid(value)


_TOO_DEEP = Problem("too-large", "", f"it is nested deeper than the limit of {limits.NESTING} levels")


def _against_meta_schema(schema: Json, nodes: list[tuple[str, JsonObject]], dialect: str) -> list[Problem]:
    if dialect != "draft-04" and is_schema(schema) and all(_is_plainly_sound(node) for _, node in nodes):
        return []
    try:
        errors = list(islice(_meta_validator(dialect).iter_errors(schema), _MOST_PROBLEMS))
    except ValueError as error:
        return [Problem("invalid", "", f"it cannot be read as JSON: {shorten(str(error))}")]
    problems = [_problem("invalid", error) for error in errors]
    return list({problem.pointer: problem for problem in reversed(problems)}.values())[::-1]


def _is_plainly_sound(node: JsonObject) -> bool:
    for keyword, value in node.items():
        if (has_shape := SHAPES.get(keyword)) and not has_shape(value):
            return False
    return _NEED_META_SCHEMA.isdisjoint(node) and ("enum" not in node or _are_distinct_scalars(node["enum"]))


def _are_distinct_scalars(values: list[Json]) -> bool:
    return not any(isinstance(value, dict | list) for value in values) and 0 < len(set(values)) == len(values)


@cache
def _meta_validator(dialect: str) -> jsonschema_rs.Validator:
    import jsonschema_rs

    # The library's own meta.is_valid would fetch an unknown $schema.
    uri = META_SCHEMAS[dialect]
    return jsonschema_rs.validator_for({"$schema": uri, "$ref": uri}, offline=True, validate_formats=False)


def _problem(kind: Kind, error: jsonschema_rs.ValidationError) -> Problem:
    """A validator's error as a Problem.

    Of a union's complaints, keep that of the branch that got furthest, if one did.
    """
    while error.kind.name in ("anyOf", "oneOf"):
        branches = [branch[0] for branch in error.kind.as_dict().get("context", ()) if branch]
        fitting = [
            found for found in branches if found.kind.name != "type" or found.instance_path != error.instance_path
        ]
        if len(fitting) != 1 and not (kind == "invalid" and branches):
            break
        error = (fitting or branches)[0]
    message = error.message
    if len(message) > 240:  # the value comes first, and the reason last
        message = f"{shorten(message, 100)} {message[-120:].partition(' ')[2]}"
    return Problem(kind, pointer(error.instance_path), message)


def _failures(error: jsonschema_rs.ValidationError) -> list[Failure]:
    """A validator's error as failures. Those of a union are the ones of the branch that the value was meant for."""
    keyword, details = error.kind.name, error.kind.as_dict()
    path, schema_path = (tuple(map(str, steps)) for steps in (error.instance_path, error.schema_path))
    if keyword in ("anyOf", "oneOf") and (context := details.get("context")) and all(context):

        def distance(branch: list[Failure]) -> tuple[bool, bool, int]:
            is_other_type = any(one.keyword == "type" and one.path == path for one in branch)
            has_other_tag = any(one.keyword == "const" and one.path[:-1] == path for one in branch)
            return is_other_type, has_other_tag, len(branch)

        return min(([one for inner in branch for one in _failures(inner)] for branch in context), key=distance)
    keys = [details["property"]] if keyword == "required" else details.get("unexpected")
    if keys and keyword in ("required", "additionalProperties", "unevaluatedProperties"):
        return [Failure((*path, key), keyword, schema_path, is_about_key=True) for key in keys]
    return [Failure(path, keyword, schema_path)]


def _pattern_problems(at: str, node: JsonObject) -> Iterator[Problem]:
    sources = {f"{at}/pattern": node["pattern"]} if isinstance(node.get("pattern"), str) else {}
    if isinstance(node.get("patternProperties"), dict):
        sources |= {at + pointer(("patternProperties", source)): source for source in node["patternProperties"]}
    for place, source in sources.items():
        shown = shorten(one_line(source), 80)
        try:
            _, _, legacy, refusal, _ = parse_pattern(source)
        except PatternError as error:
            legacy, refusal = "", str(error)
        if refusal:
            yield Problem("pattern", place, f"{shown} is not an ECMA-262 regular expression: {refusal}")
        elif legacy:
            yield Problem("pattern-unicode", place, f"JavaScript refuses {shown} under the u flag: {legacy}")


def _reference_problem(document: Document, at: str, node: JsonObject) -> Problem:
    shown = shorten(one_line(node["$ref"]))
    if document.is_remote(node):
        return Problem("remote-ref", f"{at}/$ref", f"$ref {shown} points outside the schema, and is not fetched")
    return Problem("dangling-ref", f"{at}/$ref", f"$ref {shown} points at nothing")


def expansion_problems(document: Document) -> list[Problem]:
    return [Problem("too-large", "", excess)] if (excess := exceeded_limit(document)) else []
