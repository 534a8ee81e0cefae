"""The official SDKs, and the hosts known to be built on them. The tests run the SDKs as proof."""

from __future__ import annotations

import re
import warnings
from collections.abc import Callable, Iterator

from seatrial._core.findings import Finding, Severity
from seatrial._core.json_values import Json, pointer, pointer_parts
from seatrial._core.rules import Rule
from seatrial._health.catalog import conformance, schemas
from seatrial._health.catalog.entry import SCHEMA_FIELDS, value_at
from seatrial._health.clients import rules
from seatrial._health.clients.quirk import Check, Effect, Hit, Quirk, Tool, each_tool, properties_of
from seatrial._schema.keywords import ASSERTIONS, is_number
from seatrial._schema.walk import subschemas

_RUN = "a run of the TypeScript SDK 1.32.3, the TypeScript client 2.6.0 and the Python SDK 2.4.1"
_SDK_1, _SDK_2, _PYTHON = "typescript-sdk-1", "typescript-sdk-2", "python-sdk"
_HOSTS = ("claude-code", "claude-desktop", "gemini-cli")  # on one of the two TypeScript SDKs
_TYPESCRIPT_LIST: dict[str, Effect] = {_SDK_1: "list", _SDK_2: "list"}
_MALFORMED = (conformance.item_shape, conformance.name_missing, conformance.root_type, conformance.schema_lost)
_FLAG_SPELLINGS = ("true", "false", "yes", "no", "0", "1")
# Between them, these give each assertion a sound value of every JSON type that it takes.
_SAMPLES: tuple[Json, ...] = (1, "a", True, {}, [], [{}])


def _linted(*causes: Rule, only: Callable[[Finding, Json], bool] = lambda found, value: True) -> Check:
    """A check for the breaking findings of some catalog rules. `only` is given each, and the value at its path."""
    wanted = {rule.id for rule in causes}

    def check(tool: Tool) -> Iterator[Hit]:
        for found in tool.lints:
            is_wanted = found.rule in wanted and found.severity is Severity.BREAKING
            if is_wanted and only(found, value_at(tool.item, found.path)):
                yield Hit(found.path, found.message)

    return each_tool(check)


def _in_output(found: Finding, value: Json) -> bool:
    return found.path.startswith("/outputSchema")


def _stops_ajv(found: Finding, value: Json) -> bool:
    """Whether Ajv cannot compile an invalid output schema.

    It does not validate the schema, but fails on an unknown type and on an assertion of the wrong JSON type.
    """
    keyword = found.path.rpartition("/")[2]
    samples = [sample for sample in _SAMPLES if type(sample) is type(1 if is_number(value) else value)]
    is_mistyped = keyword in ASSERTIONS and not any(map(ASSERTIONS[keyword], samples))
    return _in_output(found, value) and (keyword == "type" or is_mistyped)


def _stops_draft_07_ajv(found: Finding, value: Json) -> bool:
    return _stops_ajv(found, value) and not found.path.endswith("/items")  # there, a list is a tuple


def _is_empty_name(found: Finding, value: Json) -> bool:
    """Whether the defect is an empty name, which the SDKs take and the model APIs do not."""
    return found.rule == conformance.name_missing.id and isinstance(value, str)


def _sdk_1_refuses(found: Finding, value: Json) -> bool:
    return not _is_empty_name(found, value) and not found.path.endswith("/$schema")


def _sdk_2_refuses(found: Finding, value: Json) -> bool:
    """Whether SDK 2 refuses a catalog with this defect.

    It validates a tool's top-level fields, but not the members of `properties`.
    """
    return _sdk_1_refuses(found, value) and "Schema/properties/" not in found.path


def _python_refuses(found: Finding, value: Json) -> bool:
    """Whether the Python SDK refuses a catalog with this defect.

    It reads null in an optional field as absent, and a hint in any usual spelling.
    """
    match pointer_parts(found.path):
        case ["annotations", hint] if hint.endswith("Hint") and str(value).lower() in _FLAG_SPELLINGS:
            return False
        case ["name" | "inputSchema"] | [_, "type"] | [_, "properties" | "required", _]:
            return not _is_empty_name(found, value)
        case ["icons", _] | ["icons", _, "src"] | ["icons", _, "sizes", _]:
            return True
    return value is not None


@each_tool
def _boolean_properties(tool: Tool) -> Iterator[Hit]:
    for field in SCHEMA_FIELDS:
        for key, schema in properties_of(tool.schema(field)).items():
            if isinstance(schema, bool):
                yield Hit(pointer([field, "properties", key]), f"a property of its {field} is true or false")


@each_tool
def _output_not_object(tool: Tool) -> Iterator[Hit]:
    """An output schema with no object at its root, in an unknown revision. In a known one, the catalog rules judge."""
    schema = tool.item.get("outputSchema")
    if tool.server.protocol is None and isinstance(schema, dict) and schema.get("type") != "object":
        doubt = "only if the server speaks a revision before 2026-07-28"
        yield Hit("/outputSchema/type", 'its outputSchema has no "type": "object" at its root', doubt=doubt)


@each_tool
def _patterns_python_refuses(tool: Tool) -> Iterator[Hit]:
    for at, node in subschemas(tool.schema("outputSchema")):
        if isinstance(pattern := node.get("pattern"), str) and not _python_compiles(pattern):
            yield Hit(f"/outputSchema{at}/pattern", "Python cannot compile a pattern in its outputSchema")


def _python_compiles(pattern: str) -> bool:
    with warnings.catch_warnings(action="ignore"):
        try:
            re.compile(pattern)
        except (re.error, OverflowError, RecursionError):
            return False
    return True


def _measured(effects: dict[str, Effect], check: Check, rule: Rule = rules.UNREADABLE) -> Quirk:
    return Quirk(rule, effects, check, _RUN, "2026-12", "high")


def _inherited(quirk: Quirk) -> Quirk:
    """A quirk of both TypeScript SDKs as one of their hosts, with the effect in SDK 2, which is never the harsher."""
    effects = dict.fromkeys(_HOSTS, quirk.effects[_SDK_2])
    return quirk._replace(effects=effects, source="a run of the SDKs that it is built on", confidence="medium")


_UNRESOLVED = _linted(schemas.ref_dangling, schemas.ref_remote, only=_in_output)
_UNCOMPILED = _linted(schemas.pattern, schemas.output_uncompilable, only=_in_output)

_MEASURED = (
    _measured(_TYPESCRIPT_LIST, _linted(*_MALFORMED, only=_sdk_2_refuses)),
    _measured(
        {_SDK_1: "list"},
        _linted(*_MALFORMED, only=lambda *defect: _sdk_1_refuses(*defect) and not _sdk_2_refuses(*defect)),
    ),
    _measured({_PYTHON: "list"}, _linted(*_MALFORMED, only=_python_refuses)),
    _measured({_SDK_1: "list"}, _boolean_properties),
    Quirk(
        rules.UNREADABLE,
        {"claude-code": "list"},
        _boolean_properties,
        "https://github.com/anthropics/claude-code/issues/92900",
        "2026-09",
        "medium",
    ),
    _measured({**_TYPESCRIPT_LIST, _PYTHON: "list"}, _output_not_object),
    _measured({_SDK_1: "list", _SDK_2: "call", _PYTHON: "call"}, _UNRESOLVED),
    _measured({_SDK_1: "list", _SDK_2: "call"}, _UNCOMPILED),
    _measured({_PYTHON: "call"}, _linted(schemas.schema_invalid, only=_in_output)),
    _measured({_SDK_1: "list"}, _linted(schemas.schema_invalid, only=_stops_draft_07_ajv)),
    _measured({_SDK_2: "call"}, _linted(schemas.schema_invalid, only=_stops_ajv)),
    _measured({_SDK_2: "call"}, _linted(schemas.schema_dialect)),
    _measured({_PYTHON: "call"}, _patterns_python_refuses, rules.PATTERN),
    _measured({_PYTHON: "list"}, _linted(conformance.lone_surrogate)),
    Quirk(
        rules.UNREADABLE,
        {_SDK_2: "tool", _PYTHON: "tool"},
        _linted(schemas.header_annotation),
        "https://modelcontextprotocol.io/specification/2026-07-28/server/tools",
        "2026-07",
        "high",
        note="the TypeScript client only over HTTP",
    ),
)
QUIRKS = (*_MEASURED, *(_inherited(quirk) for quirk in _MEASURED if {_SDK_1, _SDK_2} <= quirk.effects.keys()))
