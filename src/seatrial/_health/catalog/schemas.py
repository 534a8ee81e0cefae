"""Lints for whether a tool's schemas can be used at all."""

from __future__ import annotations

from collections.abc import Iterator

from seatrial._core.findings import Finding, Severity
from seatrial._core.json_values import Json, JsonObject, one_line
from seatrial._core.rules import register
from seatrial._core.text import shorten
from seatrial._health.catalog.entry import SCHEMA_FIELDS, Entry, place
from seatrial._health.catalog.header_marks import header_findings
from seatrial._health.catalog.sense import sense_findings
from seatrial._protocol.revisions import MODERN, is_modern
from seatrial._schema.keywords import ASSERTIONS
from seatrial._schema.validation import Problem, schema_problems
from seatrial._schema.walk import Document, dialect_of, subschemas

ROOT_TYPE = register(
    "catalog.root-type",
    Severity.BREAKING,
    why='Every official client loses the whole tool list when an input schema lacks "type": "object" at its root. '
    "Before 2026-07-28 the same holds for an output schema.",
    fix='Put "type": "object" at the root. Wrap a list or a single value in an object with one property.',
    spec="2025-11-25/schema#tool",
)
SCHEMA_LOST = register(
    "catalog.schema-lost",
    Severity.BREAKING,
    why="The server lists an empty shell, or the insides of a zod object, in place of a JSON Schema. Clients lose the "
    "tool list, or the model cannot see the parameters. The usual cause is zod 4 under a converter made for zod 3.",
    fix="Convert with z.toJSONSchema() under zod 4, or cap zod below 4 where zod-to-json-schema is used.",
    spec="2025-11-25/server/tools#tool",
)
SCHEMA_INVALID = register(
    "catalog.schema-invalid",
    Severity.BREAKING,
    why="Model APIs refuse every prompt while a tool with an invalid input schema is loaded, and the official clients "
    "lose the list or the call over an invalid output schema.",
    fix="Make the schema valid in the dialect that its $schema names, or in 2020-12 if it names none.",
    spec="2025-11-25/basic#json-schema-usage",
)
SCHEMA_DIALECT = register(
    "catalog.schema-dialect",
    Severity.WARNING,
    why="Clients need support only 2020-12. Over an output schema in draft-04 or an unknown dialect, the TypeScript "
    "client 2 fails every call, which is breaking.",
    fix="Write the schema in 2020-12 and leave $schema out.",
    spec="2025-11-25/basic#schema-dialect",
)
REF_DANGLING = register(
    "catalog.ref-dangling",
    Severity.BREAKING,
    why="A schema cannot be compiled while a $ref leads to no schema: clients lose the tool list or the call. In a "
    "definition that nothing uses, this is a warning.",
    fix="Put the definition in this schema's own $defs, or write it out in place. Each tool's schema stands alone.",
    spec="2026-07-28/basic#ref-resolution",
)
REF_REMOTE = register(
    "catalog.ref-remote",
    Severity.WARNING,
    why="Clients fetch no $ref, so the model never sees what it describes. In an output schema it loses the tool list "
    "or the call, which is breaking.",
    fix="Copy the definition into the schema's $defs.",
    spec="2026-07-28/basic#ref-resolution",
)
PATTERN = register(
    "catalog.pattern",
    Severity.WARNING,
    why="Patterns are ECMA-262, and JavaScript validators compile them with the u flag. One that they refuse in an "
    "output schema loses the tool list, which is breaking.",
    fix="Write (?<name>...) for (?P<name>...), ^ and $ for \\A and \\Z, and no inline flags; escape only characters "
    "that have a meaning. Try it with new RegExp(pattern, 'u').",
    spec="2025-11-25/basic#json-schema-usage",
)
OUTPUT_UNCOMPILABLE = register(
    "catalog.output-uncompilable",
    Severity.BREAKING,
    why="The TypeScript clients compile each output schema with Ajv, which refuses a few things that JSON Schema "
    "allows. Clients on the SDK 1 then lose the whole tool list.",
    fix='Write {"type": ["string", "null"]} or an anyOf in place of nullable, $id in place of id, and no empty enum.',
)
SCHEMA_TOO_LARGE = register(
    "catalog.schema-too-large",
    Severity.WARNING,
    why="The schema is past seatrial's limits, so it was not fully checked. Clients have limits of their own.",
    fix="Flatten the schema, or refer to each definition from fewer places.",
    spec="2026-07-28/basic#composition-keyword-resource-use",
)

_ZOD_INSIDES = frozenset({"_def", "_zod", "~standard"})
_OLD_SPELLINGS = {
    "items": "In 2020-12, a tuple is written with prefixItems, and items takes one schema.",
    "exclusiveMinimum": "Give the bound itself, as in exclusiveMinimum: 0, and drop minimum.",
    "exclusiveMaximum": "Give the bound itself, as in exclusiveMaximum: 10, and drop maximum.",
    "required": "List each required name once, in the `required` array of the object that holds the properties.",
    "type": "The types are string, number, integer, boolean, object, array and null. For any value, leave type out.",
}


def root_findings(entry: Entry) -> Iterator[Finding]:
    """Schemas that are not the object schemas they must be, by cause."""
    for field in SCHEMA_FIELDS:
        schema = entry.item.get(field)
        if not isinstance(schema, dict):
            continue
        if _is_zod(schema):
            yield entry.finding(SCHEMA_LOST, f"/{field}", f"its {field} is a zod object, not a JSON Schema")
        elif schema.get("type") == "object" or (field == "outputSchema" and is_modern(entry.revision)):
            continue
        elif field == "outputSchema" and entry.revision is None:
            message = f'its outputSchema needs "type": "object" at its root before {MODERN[0]}'
            yield entry.finding(ROOT_TYPE, "/outputSchema/type", message, severity=Severity.WARNING)
        elif list(schema) == ["$schema"]:
            yield entry.finding(SCHEMA_LOST, f"/{field}", f"its {field} holds nothing but $schema")
        elif "type" in schema and not isinstance(schema["type"], dict):
            message = f'its {field} has the root type {shorten(one_line(schema["type"]), 60)}, not "object"'
            yield entry.finding(ROOT_TYPE, f"/{field}/type", message)
        elif _is_map_of_properties(schema):
            fix = 'Wrap them: {"type": "object", "properties": {...}}.'
            yield entry.finding(ROOT_TYPE, f"/{field}", f"its {field} is a bare map of properties", fix=fix)
        else:
            yield entry.finding(ROOT_TYPE, f"/{field}/type", f'its {field} has no "type": "object" at its root')


def _is_zod(node: JsonObject) -> bool:
    return not _ZOD_INSIDES.isdisjoint(node) or (isinstance(node.get("def"), dict) and "type" in node["def"])


def _is_map_of_properties(schema: JsonObject) -> bool:
    are_schemas = all(isinstance(value, dict) for value in schema.values())
    return are_schemas and any("type" in value for key, value in schema.items() if key not in ASSERTIONS)


def schema_findings(entry: Entry) -> Iterator[Finding]:
    for field in SCHEMA_FIELDS:
        schema = entry.item.get(field)
        if not isinstance(schema, dict):
            continue
        problems = schema_problems(schema)
        nodes = [(f"/{field}{at}", node) for at, node in subschemas(schema)]
        for at, node in nodes:
            if _is_zod(node):
                message = f"{place(at)} is a zod object, not a JSON Schema"
                yield entry.finding(SCHEMA_LOST, at, message, severity=Severity.WARNING)
        references = _References(schema, nodes)
        yield from (_graded(entry, field, problem, references) for problem in problems if not _is_echo(problem))
        for at in references.loops():
            yield entry.finding(REF_DANGLING, f"{at}/$ref", "its $refs lead in a circle and never to a schema")
        if field == "inputSchema":
            yield from header_findings(entry, nodes)
        else:
            yield from _compiler_findings(entry, nodes, references)
        yield from sense_findings(entry, nodes)


def _is_echo(problem: Problem) -> bool:
    """The validator's complaint about a lone surrogate, which has a rule of its own."""
    return problem.kind == "invalid" and not problem.pointer and "surrogate" in problem.message


class _References:
    """Where the references of one schema lead."""

    def __init__(self, schema: JsonObject, nodes: list[tuple[str, JsonObject]]) -> None:
        self._document = Document(schema)
        self._nodes = nodes
        self._used: set[str] | None = None

    def is_used(self, path: str) -> bool:
        """Whether a place lies outside the definitions that nothing refers to. Validators compile only those."""
        if self._used is None:
            targets = {id(target) for target in self._document.reached_from(self._document.root).values()}
            self._used = {at for at, node in self._nodes if id(node) in targets}
        head, parts = "", path.split("/")[1:]
        if len(parts) < 3 or parts[1] not in ("$defs", "definitions"):
            return True
        return any((head := f"{head}/{part}") in self._used for part in parts)

    def loops(self) -> Iterator[str]:
        """One place in each circle of nothing but references."""
        places = {id(node): at for at, node in self._nodes if isinstance(node.get("$ref"), str)}
        reached_from: dict[int, str] = {}
        for at, start in self._nodes if places else ():
            node: Json = start
            while id(node) in places and id(node) not in reached_from:
                reached_from[id(node)] = at
                node = self._document.target(node)
            if reached_from.get(id(node)) == at and self.is_used(places[id(node)]):
                yield places[id(node)]


def _graded(entry: Entry, field: str, problem: Problem, references: _References) -> Finding:
    path = f"/{field}{problem.pointer}"
    message = f"in its {field}, {problem.message}"
    is_used = references.is_used(path)
    is_compiled = field == "outputSchema" and is_used
    match problem.kind:
        case "dangling-ref":
            return entry.finding(REF_DANGLING, path, message, severity=None if is_used else Severity.WARNING)
        case "remote-ref":
            is_bundled = "://json-schema.org/" in problem.message  # validators carry their own meta-schema
            severity = Severity.BREAKING if is_compiled and not is_bundled else None
            return entry.finding(REF_REMOTE, path, message, severity=severity)
        case "pattern" | "pattern-unicode":
            lesser = Severity.WARNING if problem.kind == "pattern" else Severity.INFO
            return entry.finding(PATTERN, path, message, severity=Severity.BREAKING if is_compiled else lesser)
        case "dialect":
            return entry.finding(SCHEMA_DIALECT, path, message, severity=Severity.BREAKING if is_compiled else None)
        case "too-large":
            return entry.finding(SCHEMA_TOO_LARGE, path, f"its {field} was not fully checked: {problem.message}")
    dialect = dialect_of(entry.item[field])
    message = f"its {field} is not valid as {dialect}: {problem.message}"
    return entry.finding(SCHEMA_INVALID, path, message, fix=_OLD_SPELLINGS.get(path.rpartition("/")[2], ""))


def _compiler_findings(entry: Entry, nodes: list[tuple[str, JsonObject]], references: _References) -> Iterator[Finding]:
    if dialect_of(entry.item["outputSchema"]) == "draft-04":
        message = "its outputSchema is in draft-04, which the TypeScript client 2 refuses"
        yield entry.finding(SCHEMA_DIALECT, "/outputSchema/$schema", message, severity=Severity.BREAKING)
        return
    for at, node in nodes:
        if (refused := _refused_by_ajv(node)) and references.is_used(at):
            keyword, what = refused
            yield entry.finding(OUTPUT_UNCOMPILABLE, f"{at}/{keyword}", f"its outputSchema has {what}")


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
