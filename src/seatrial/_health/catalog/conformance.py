"""Rules for what the specification demands of every listed item."""

from __future__ import annotations

from collections.abc import Iterator

from seatrial._core.findings import Severity
from seatrial._core.json_values import JsonObject, one_line, pointer_parts
from seatrial._core.rules import Evidence, rule
from seatrial._core.text import shorten
from seatrial._health.catalog.entry import SCHEMA_FIELDS, Entry, ToolSchema, place, quoted_at
from seatrial._health.catalog.surrogates import lone_surrogates
from seatrial._protocol.revisions import MODERN, NEWEST, is_modern
from seatrial._protocol.shapes import Mismatch, item_problems
from seatrial._schema.keywords import ASSERTIONS
from seatrial._snapshot.model import PROMPTS, TOOLS

_ZOD_INTERNALS = frozenset({"_def", "_zod", "~standard"})


@rule(
    "catalog.lone-surrogate",
    Severity.BREAKING,
    on=Entry,
    why="Half of a UTF-16 pair is no character. The Python SDK loses the whole list over it, and model APIs refuse "
    "every prompt that carries it.",
    fix="Cut strings on code points: in JavaScript, Array.from(text).slice(0, n).join(''), or text.toWellFormed().",
    spec="2025-11-25/basic/transports",
)
def lone_surrogate(entry: Entry) -> Iterator[Evidence]:
    for half in lone_surrogates(entry.item):
        message = f"{place(half.pointer)} holds a lone surrogate, half of a character"
        yield entry.evidence(half.pointer, message, quote=half.excerpt)


@rule(
    "catalog.name-missing",
    Severity.BREAKING,
    on=Entry,
    why="An item with no name cannot be asked for, and clients or model APIs refuse the whole list over it.",
    fix="Give every item a name that is not empty.",
    spec="2025-11-25/server/tools#tool",
)
def name_missing(entry: Entry) -> Iterator[Evidence]:
    for field in dict.fromkeys((entry.section.identity, "name")):
        value = entry.item.get(field)
        if value is None:
            yield entry.evidence(f"/{field}", f"has no {field}")
        elif isinstance(value, str) and not value.strip():
            severity = None if entry.section is TOOLS else Severity.WARNING
            yield entry.evidence(f"/{field}", f"its {field} is empty", severity)
    for path, name in _argument_names(entry):
        if not name.strip():
            yield entry.evidence(path, "an argument's name is empty", Severity.WARNING)


def _argument_names(entry: Entry) -> Iterator[tuple[str, str]]:
    """The path and name of each of a prompt's arguments."""
    arguments = entry.item.get("arguments") if entry.section is PROMPTS else None
    for index, argument in enumerate(arguments if isinstance(arguments, list) else ()):
        if isinstance(argument, dict) and isinstance(name := argument.get("name"), str):
            yield f"/arguments/{index}/name", name


@rule(
    "catalog.schema-lost",
    Severity.BREAKING,
    on=Entry,
    why="The server lists an empty shell, or the insides of a zod object, in place of a JSON Schema. Clients lose the "
    "tool list, or the model cannot see the parameters. The usual cause is zod 4 under a converter made for zod 3.",
    fix="Convert with z.toJSONSchema() under zod 4, or cap zod below 4 where zod-to-json-schema is used.",
    spec="2025-11-25/server/tools#tool",
)
def schema_lost(entry: Entry) -> Iterator[Evidence]:
    for schema in entry.schemas:
        for at, node in schema.nodes:
            if _is_zod(node) and node is schema.root:
                yield entry.evidence(at, f"its {schema.field} is a zod object, not a JSON Schema")
            elif _is_zod(node):
                yield entry.evidence(at, f"{place(at)} is a zod object, not a JSON Schema", Severity.WARNING)
        if list(schema.root) == ["$schema"] and _needs_object_root(schema):
            yield entry.evidence(f"/{schema.field}", f"its {schema.field} holds nothing but $schema")


def _is_zod(node: JsonObject) -> bool:
    return not _ZOD_INTERNALS.isdisjoint(node) or (isinstance(node.get("def"), dict) and "type" in node["def"])


def _needs_object_root(schema: ToolSchema) -> bool:
    return not schema.is_output or (schema.revision is not None and not is_modern(schema.revision))


@rule(
    "catalog.root-type",
    Severity.BREAKING,
    on=Entry,
    why='Every official client loses the whole tool list when an input schema lacks "type": "object" at its root. '
    "Before 2026-07-28 the same holds for an output schema.",
    fix='Put "type": "object" at the root. Wrap a list or a single value in an object with one property.',
    spec="2025-11-25/schema#tool",
)
def root_type(entry: Entry) -> Iterator[Evidence]:
    for schema in entry.schemas:
        field, root = schema.field, schema.root
        if root.get("type") == "object":
            continue
        if not _needs_object_root(schema):
            if entry.revision is None:
                message = f'its outputSchema needs "type": "object" at its root before {MODERN[0]}'
                yield entry.evidence("/outputSchema/type", message, Severity.WARNING)
        elif "type" in root and not isinstance(root["type"], dict):
            message = f'its {field} has the root type {shorten(one_line(root["type"]), 60)}, not "object"'
            yield entry.evidence(f"/{field}/type", message)
        elif _is_map_of_properties(root):
            fix = 'Wrap them: {"type": "object", "properties": {...}}.'
            yield entry.evidence(f"/{field}", f"its {field} is a bare map of properties", fix=fix)
        else:
            yield entry.evidence(f"/{field}/type", f'its {field} has no "type": "object" at its root')


def _is_map_of_properties(schema: JsonObject) -> bool:
    are_schemas = all(isinstance(value, dict) for value in schema.values())
    return are_schemas and any("type" in value for key, value in schema.items() if key not in ASSERTIONS)


@rule(
    "catalog.item-shape",
    Severity.BREAKING,
    on=Entry,
    why="Clients validate a list as a whole, so one item with a field of the wrong type loses every item in it.",
    fix="Send the type that the specification gives. Leave absent fields out instead of sending null, and write an "
    "empty map as {}, not [].",
    spec="2025-11-25/schema#tool",
)
def item_shape(entry: Entry) -> Iterator[Evidence]:
    for mismatch, is_certain in _mismatches(entry):
        # The schema rules report the uncertain ones, whatever the revision.
        if is_certain and not _is_boolean_schema(entry, mismatch):
            severity = None if mismatch.fatal else Severity.WARNING
            yield entry.evidence(mismatch.pointer, f"{place(mismatch.pointer)} {mismatch.message}", severity)


@rule(
    "catalog.boolean-schema",
    Severity.BREAKING,
    on=Entry,
    why="Before 2026-07-28 each member of a tool schema's `properties` must be an object. Clients on the "
    "TypeScript SDK 1 lose the whole tool list over `true` or `false`.",
    fix="Write {} for true and {\"not\": {}} for false. Generators emit true for Go's `any`, Rust's "
    "`serde_json::Value` and .NET's `object`.",
    spec="2025-11-25/schema#tool",
)
def boolean_schema(entry: Entry) -> Iterator[Evidence]:
    for mismatch, is_certain in _mismatches(entry):
        if _is_boolean_schema(entry, mismatch):
            message = f"{place(mismatch.pointer)} {mismatch.message}{'' if is_certain else f' before {MODERN[0]}'}"
            yield entry.evidence(mismatch.pointer, message, None if is_certain else Severity.WARNING)


def _mismatches(entry: Entry) -> list[tuple[Mismatch, bool]]:
    """Each mismatch, and whether it is certain: with an unknown revision, only if the newest has it too."""
    if entry.revision or not entry.mismatches:
        return [(mismatch, True) for mismatch in entry.mismatches]
    certain = {mismatch.pointer for mismatch in item_problems(entry.section.key, entry.item, NEWEST)}
    return [(mismatch, mismatch.pointer in certain) for mismatch in entry.mismatches]


def _is_boolean_schema(entry: Entry, mismatch: Mismatch) -> bool:
    match pointer_parts(mismatch.pointer):
        case [field, "properties", name] if field in SCHEMA_FIELDS:
            return isinstance(entry.item[field]["properties"][name], bool)
    return False


@rule(
    "catalog.duplicate",
    Severity.BREAKING,
    on=Entry,
    why="A request can reach only one of two items with the same name, and model APIs refuse a tool list that "
    "repeats one. A repeated resource, template or prompt argument is a warning.",
    fix="Rename one of them, or list it once. With paging, check that pages do not overlap.",
    spec="2025-11-25/server/tools#tool-names",
)
def duplicate(entry: Entry) -> Iterator[Evidence]:
    seen: set[str] = set()
    for path, name in _argument_names(entry):
        if name in seen and name.strip():
            yield entry.evidence(path, "two arguments have the same name", Severity.WARNING)
        seen.add(name)
    if entry.copies > 1 and entry.identity:
        field = entry.section.identity
        severity = None if entry.section in (TOOLS, PROMPTS) else Severity.WARNING
        message = f"this {field} is listed {entry.copies:,} times"
        yield entry.evidence("", message, severity, quote=quoted_at({field: entry.label}, ""))
