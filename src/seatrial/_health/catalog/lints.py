"""Judge the items of the four lists."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Mapping

from seatrial._core.findings import Finding, Severity, worst_first
from seatrial._core.json_values import Json, pointer_parts
from seatrial._core.rules import register
from seatrial._health.catalog.entry import SCHEMA_FIELDS, Entry, escaped, place, quoted_at
from seatrial._health.catalog.fields import field_findings
from seatrial._health.catalog.schemas import root_findings, schema_findings
from seatrial._health.catalog.surrogates import lone_surrogates
from seatrial._protocol.revisions import MODERN, NEWEST, NEWEST_LEGACY
from seatrial._protocol.shapes import Mismatch, item_problems
from seatrial._snapshot.model import PROMPTS, SECTIONS, TOOLS, Section

ITEM_SHAPE = register(
    "catalog.item-shape",
    Severity.BREAKING,
    why="Clients validate a list as a whole, so one item with a field of the wrong type loses every item in it.",
    fix="Send the type that the specification gives. Leave absent fields out instead of sending null, and write an "
    "empty map as {}, not [].",
    spec="2025-11-25/schema#tool",
)
NAME_MISSING = register(
    "catalog.name-missing",
    Severity.BREAKING,
    why="An item with no name cannot be asked for, and clients or model APIs refuse the whole list over it.",
    fix="Give every item a name that is not empty.",
    spec="2025-11-25/server/tools#tool",
)
DUPLICATE = register(
    "catalog.duplicate",
    Severity.BREAKING,
    why="A request can reach only one of two items with the same name, and model APIs refuse a tool list that "
    "repeats one. A repeated resource, template or prompt argument is a warning.",
    fix="Rename one of them, or list it once. With paging, check that pages do not overlap.",
    spec="2025-11-25/server/tools#tool-names",
)
BOOLEAN_SCHEMA = register(
    "catalog.boolean-schema",
    Severity.BREAKING,
    why="Before 2026-07-28 each member of a tool schema's `properties` must be an object. Clients on the "
    "TypeScript SDK 1 lose the whole tool list over `true` or `false`.",
    fix="Write {} for true and {\"not\": {}} for false. Generators emit true for Go's `any`, Rust's "
    "`serde_json::Value` and .NET's `object`.",
    spec="2025-11-25/schema#tool",
)
LONE_SURROGATE = register(
    "catalog.lone-surrogate",
    Severity.BREAKING,
    why="Half of a UTF-16 pair is no character. The Python SDK loses the whole list over it, and model APIs refuse "
    "every prompt that carries it.",
    fix="Cut strings on code points: in JavaScript, Array.from(text).slice(0, n).join(''), or text.toWellFormed().",
    spec="2025-11-25/basic/transports",
)


def catalog_findings(lists: Mapping[str, list[Json]], revision: str | None) -> list[Finding]:
    """The faults of the raw items under "tools", "prompts", "resources" and "resourceTemplates", worst first.

    With no `revision`, what only some revisions forbid is at most a warning.
    """
    return list(
        worst_first(
            found for section in SECTIONS for found in _list_findings(section, lists.get(section.key) or [], revision)
        )
    )


def _list_findings(section: Section, items: list[Json], revision: str | None) -> Iterator[Finding]:
    listed: Counter[str] = Counter()
    for index, item in enumerate(items):
        identity = item.get(section.identity) if isinstance(item, dict) else None
        if isinstance(identity, str) and identity.strip():
            label = escaped(identity)
            listed[label] += 1
        else:
            label = f"{section.key}[{index}]"
        if isinstance(item, dict):
            yield from _one_for_each_place(_item_findings(Entry(section, label, item, revision)))
        else:
            message = escaped(f"the item {item_problems(section.key, item, NEWEST)[0].message}")
            yield ITEM_SHAPE.finding(message, kind=section.kind, name=label, evidence=quoted_at(item, ""))
    for label, times in listed.items():
        if times > 1:
            severity = None if section in (TOOLS, PROMPTS) else Severity.WARNING
            entry = Entry(section, label, {section.identity: label}, revision)
            yield entry.finding(DUPLICATE, "", f"this {section.identity} is listed {times:,} times", severity=severity)


def _one_for_each_place(findings: Iterator[Finding]) -> Iterator[Finding]:
    """What is broken needs no second opinion, nor any on its parts. Causes come before their symptoms."""
    broken: set[str] = set()
    for found in findings:
        path = found.path
        while path and path not in broken:
            path = path.rpartition("/")[0]
        if not path:
            if found.severity is Severity.BREAKING:
                broken.add(found.path)
            yield found


def _item_findings(entry: Entry) -> Iterator[Finding]:
    for half in lone_surrogates(entry.item):
        message = f"{place(half.pointer)} holds a lone surrogate, half of a character"
        yield entry.finding(LONE_SURROGATE, half.pointer, message, evidence=half.excerpt)
    yield from _name_findings(entry)
    if entry.section is TOOLS:
        yield from root_findings(entry)
    yield from _shape_findings(entry)
    yield from field_findings(entry)
    if entry.section is TOOLS:
        yield from schema_findings(entry)
    elif entry.section is PROMPTS:
        yield from _argument_findings(entry)


def _name_findings(entry: Entry) -> Iterator[Finding]:
    for field in dict.fromkeys((entry.section.identity, "name")):
        value = entry.item.get(field)
        if value is None:
            yield entry.finding(NAME_MISSING, f"/{field}", f"has no {field}")
        elif isinstance(value, str) and not value.strip():
            severity = None if entry.section is TOOLS else Severity.WARNING
            yield entry.finding(NAME_MISSING, f"/{field}", f"its {field} is empty", severity=severity)


def _shape_findings(entry: Entry) -> Iterator[Finding]:
    mismatches = item_problems(entry.section.key, entry.item, entry.revision or NEWEST_LEGACY)
    certain = mismatches if entry.revision or not mismatches else item_problems(entry.section.key, entry.item, NEWEST)
    places = {mismatch.pointer for mismatch in certain}
    for mismatch in mismatches:
        rule = BOOLEAN_SCHEMA if _is_boolean_schema(entry, mismatch) else ITEM_SHAPE
        message = f"{place(mismatch.pointer)} {mismatch.message}"
        if mismatch.pointer in places:
            yield entry.finding(rule, mismatch.pointer, message, severity=None if mismatch.fatal else Severity.WARNING)
        elif rule is BOOLEAN_SCHEMA:  # the schema lints speak for the rest, whatever the revision
            yield entry.finding(rule, mismatch.pointer, f"{message} before {MODERN[0]}", severity=Severity.WARNING)


def _is_boolean_schema(entry: Entry, mismatch: Mismatch) -> bool:
    match pointer_parts(mismatch.pointer):
        case [field, "properties", name] if field in SCHEMA_FIELDS:
            return isinstance(entry.item[field]["properties"][name], bool)
    return False


def _argument_findings(entry: Entry) -> Iterator[Finding]:
    arguments = entry.item.get("arguments")
    seen: set[str] = set()
    for index, argument in enumerate(arguments if isinstance(arguments, list) else ()):
        if isinstance(argument, dict) and isinstance(name := argument.get("name"), str):
            path = f"/arguments/{index}/name"
            if not name.strip():
                yield entry.finding(NAME_MISSING, path, "an argument's name is empty", severity=Severity.WARNING)
            elif name in seen:
                yield entry.finding(DUPLICATE, path, "two arguments have the same name", severity=Severity.WARNING)
            seen.add(name)
