"""Rules for whether a tool's schemas can be used at all."""

from __future__ import annotations

from collections.abc import Iterator

from seatrial._core.findings import Severity
from seatrial._core.json_values import Json, JsonObject
from seatrial._core.rules import Evidence, rule
from seatrial._health.catalog.entry import ToolSchema, value_at
from seatrial._health.catalog.surrogates import lone_surrogates
from seatrial._protocol.revisions import is_modern
from seatrial._schema.header_marks import invalid_marks
from seatrial._schema.walk import dialect_of

_FIXES_BY_KEYWORD = {
    "items": "In 2020-12, a tuple is written with prefixItems, and items takes one schema.",
    "exclusiveMinimum": "Give the bound itself, as in exclusiveMinimum: 0, and drop minimum.",
    "exclusiveMaximum": "Give the bound itself, as in exclusiveMaximum: 10, and drop maximum.",
    "required": "List each required name once, in the `required` array of the object that holds the properties.",
    "type": "The types are string, number, integer, boolean, object, array and null. For any value, leave type out.",
}


@rule(
    "catalog.schema-invalid",
    Severity.BREAKING,
    on=ToolSchema,
    why="Model APIs refuse every prompt while a tool with an invalid input schema is loaded, and the official clients "
    "lose the list or the call over an invalid output schema.",
    fix="Make the schema valid in the dialect that its $schema names, or in 2020-12 if it names none.",
    spec="2025-11-25/basic#json-schema-usage",
)
def schema_invalid(schema: ToolSchema) -> Iterator[Evidence]:
    for path, problem in schema.problems("invalid"):
        # The validator refuses the whole schema over a lone surrogate, which has a rule of its own.
        if problem.pointer or not lone_surrogates(schema.root):
            message = f"its {schema.field} is not valid as {dialect_of(schema.root)}: {problem.message}"
            yield schema.evidence(path, message, fix=_FIXES_BY_KEYWORD.get(path.rpartition("/")[2], ""))


@rule(
    "catalog.schema-dialect",
    Severity.WARNING,
    on=ToolSchema,
    why="Clients need support only 2020-12. Over an output schema in draft-04 or an unknown dialect, the TypeScript "
    "client 2 fails every call, which is breaking.",
    fix="Write the schema in 2020-12 and leave $schema out.",
    spec="2025-11-25/basic#schema-dialect",
)
def schema_dialect(schema: ToolSchema) -> Iterator[Evidence]:
    for path, problem in schema.problems("dialect"):
        severity = Severity.BREAKING if schema.is_output else None
        yield schema.evidence(path, f"in its {schema.field}, {problem.message}", severity)
    if schema.is_output and dialect_of(schema.root) == "draft-04":
        message = "its outputSchema is in draft-04, which the TypeScript client 2 refuses"
        yield schema.evidence("/outputSchema/$schema", message, Severity.BREAKING)


@rule(
    "catalog.pattern",
    Severity.WARNING,
    on=ToolSchema,
    why="Patterns are ECMA-262, and JavaScript validators compile them with the u flag. One that they refuse in an "
    "output schema loses the tool list, which is breaking.",
    fix="Write (?<name>...) for (?P<name>...), ^ and $ for \\A and \\Z, and no inline flags; escape only characters "
    "that have a meaning. Try it with new RegExp(pattern, 'u').",
    spec="2025-11-25/basic#json-schema-usage",
)
def pattern(schema: ToolSchema) -> Iterator[Evidence]:
    for path, problem in schema.problems("pattern", "pattern-unicode"):
        lesser = Severity.WARNING if problem.kind == "pattern" else Severity.INFO
        severity = Severity.BREAKING if schema.is_compiled(path) else lesser
        yield schema.evidence(path, f"in its {schema.field}, {problem.message}", severity)


@rule(
    "catalog.ref-dangling",
    Severity.BREAKING,
    on=ToolSchema,
    why="A schema cannot be compiled while a $ref leads to no schema: clients lose the tool list or the call. In a "
    "definition that nothing uses, this is a warning.",
    fix="Put the definition in this schema's own $defs, or write it out in place. Each tool's schema stands alone.",
    spec="2026-07-28/basic#ref-resolution",
)
def ref_dangling(schema: ToolSchema) -> Iterator[Evidence]:
    for path, problem in schema.problems("dangling-ref"):
        severity = None if schema.is_used(path) else Severity.WARNING
        yield schema.evidence(path, f"in its {schema.field}, {problem.message}", severity)
    for at in _reference_cycles(schema):
        yield schema.evidence(f"{at}/$ref", "its $refs lead in a circle and never to a schema")


def _reference_cycles(schema: ToolSchema) -> Iterator[str]:
    """One place in each cycle that consists of references alone."""
    places = {id(node): at for at, node in schema.nodes if isinstance(node.get("$ref"), str)}
    reached_from: dict[int, str] = {}
    for at, start in schema.nodes if places else ():
        node: Json = start
        while id(node) in places and id(node) not in reached_from:
            reached_from[id(node)] = at
            node = schema.document.target(node)
        if reached_from.get(id(node)) == at and schema.is_used(places[id(node)]):
            yield places[id(node)]


@rule(
    "catalog.ref-remote",
    Severity.WARNING,
    on=ToolSchema,
    why="Clients fetch no $ref, so the model never sees what it describes. In an output schema it loses the tool list "
    "or the call, which is breaking.",
    fix="Copy the definition into the schema's $defs.",
    spec="2026-07-28/basic#ref-resolution",
)
def ref_remote(schema: ToolSchema) -> Iterator[Evidence]:
    for path, problem in schema.problems("remote-ref"):
        is_bundled = "://json-schema.org/" in value_at(schema.root, problem.pointer)  # validators carry meta-schemas
        severity = Severity.BREAKING if schema.is_compiled(path) and not is_bundled else None
        yield schema.evidence(path, f"in its {schema.field}, {problem.message}", severity)


@rule(
    "catalog.schema-too-large",
    Severity.WARNING,
    on=ToolSchema,
    why="The schema is past seatrial's limits, so it was not fully checked. Clients have limits of their own.",
    fix="Flatten the schema, or refer to each definition from fewer places.",
    spec="2026-07-28/basic#composition-keyword-resource-use",
)
def schema_too_large(schema: ToolSchema) -> Iterator[Evidence]:
    for path, problem in schema.problems("too-large"):
        yield schema.evidence(path, f"its {schema.field} was not fully checked: {problem.message}")


@rule(
    "catalog.output-uncompilable",
    Severity.BREAKING,
    on=ToolSchema,
    why="The TypeScript clients compile each output schema with Ajv, which refuses a few things that JSON Schema "
    "allows. Clients on the SDK 1 then lose the whole tool list.",
    fix='Write {"type": ["string", "null"]} or an anyOf in place of nullable, $id in place of id, and no empty enum.',
)
def output_uncompilable(schema: ToolSchema) -> Iterator[Evidence]:
    for at, node in schema.nodes if schema.is_output and dialect_of(schema.root) != "draft-04" else ():
        if (refused := _refused_by_ajv(node)) and schema.is_used(at):
            keyword, what = refused
            yield schema.evidence(f"{at}/{keyword}", f"its outputSchema has {what}")


def _refused_by_ajv(node: JsonObject) -> tuple[str, str] | None:
    if "nullable" in node:
        types = node.get("type")
        if not types:
            return "nullable", "nullable without a type beside it"
        if not isinstance(node["nullable"], bool):
            return "nullable", "a nullable that is neither true nor false"
        if node["nullable"] is False and "null" in (types if isinstance(types, list) else [types]):
            return "nullable", "nullable: false on a type that allows null"
    if "id" in node:
        return "id", "the draft-04 keyword id"
    return ("enum", "an empty enum") if node.get("enum") == [] else None


@rule(
    "catalog.header-annotation",
    Severity.BREAKING,
    on=ToolSchema,
    why="From 2026-07-28 on, clients drop a tool with an invalid x-mcp-header from the list without telling the user. "
    "On an older revision this is a warning.",
    fix="Use a header name once, of letters, digits and -, on a string, integer or boolean that is reached through "
    "`properties` alone.",
    spec="2026-07-28/server/tools#x-mcp-header",
)
def header_annotation(schema: ToolSchema) -> Iterator[Evidence]:
    severity = None if is_modern(schema.revision) else Severity.WARNING
    for at, message in () if schema.is_output else invalid_marks(schema.root):
        yield schema.evidence(f"/inputSchema{at}", message, severity)
