"""The official SDKs, and the hosts known to be built on them. The tests run the SDKs as proof."""

from __future__ import annotations

import re
import warnings
from collections.abc import Callable, Iterator

from seatrial._core.findings import Finding, Severity
from seatrial._core.json_values import pointer
from seatrial._core.rules import Rule
from seatrial._health.catalog import lints, schemas
from seatrial._health.catalog.header_marks import HEADER_ANNOTATION
from seatrial._health.clients import rules
from seatrial._health.clients.quirk import Check, Effect, Hit, Quirk, Tool, each_tool, properties_of
from seatrial._schema.keywords import ASSERTIONS
from seatrial._schema.walk import subschemas

_RUN = "a run of the TypeScript SDK 1.32.3, the TypeScript client 2.6.0 and the Python SDK 2.4.1"
_OLD, _NEW, _PYTHON = "typescript-sdk-1", "typescript-sdk-2", "python-sdk"
_HOSTS = ("claude-code", "claude-desktop", "gemini-cli")  # on one of the two TypeScript SDKs
_TYPESCRIPT_LIST: dict[str, Effect] = {_OLD: "list", _NEW: "list"}
_MALFORMED = (lints.ITEM_SHAPE, lints.NAME_MISSING, schemas.ROOT_TYPE, schemas.SCHEMA_LOST)


def _linted(*causes: Rule, only: Callable[[Finding], bool] = lambda found: True) -> Check:
    """Check for what the catalog lints already found breaking."""
    wanted = {rule.id for rule in causes}

    def check(tool: Tool) -> Iterator[Hit]:
        for found in tool.lints:
            if found.rule in wanted and found.severity is Severity.BREAKING and only(found):
                yield Hit(found.path, found.message)

    return each_tool(check)


def _in_output(found: Finding) -> bool:
    return found.path.startswith("/outputSchema")


def _stops_ajv(found: Finding) -> bool:
    """It does not validate a schema, but trips over an unknown type and over an assertion of the wrong JSON type."""
    keyword = found.path.rpartition("/")[2]
    return _in_output(found) and (keyword == "type" or (keyword in ASSERTIONS and "is not of type" in found.message))


def _stops_draft_07_ajv(found: Finding) -> bool:
    return _stops_ajv(found) and not found.path.endswith("/items")  # there, a list is a tuple


def _troubles_any(found: Finding) -> bool:
    return found.message != "its name is empty"  # the SDKs take that; the model APIs do not


def _troubles_old(found: Finding) -> bool:
    return _troubles_any(found) and not found.path.endswith("/$schema")


def _troubles_new(found: Finding) -> bool:
    """It does not look at the members of `properties`."""
    return _troubles_old(found) and "Schema/properties/" not in found.path


def _troubles_python(found: Finding) -> bool:
    """It reads null as absent, and a flag in any usual spelling."""
    is_flag = re.search(r'Hint is "?(?i:true|false|yes|no|0|1)"?, but', found.message)
    return _troubles_any(found) and not is_flag and not found.message.endswith("or left out")


@each_tool
def _boolean_properties(tool: Tool) -> Iterator[Hit]:
    for field in ("inputSchema", "outputSchema"):
        for key, schema in properties_of(tool.schema(field)).items():
            if isinstance(schema, bool):
                yield Hit(pointer([field, "properties", key]), f"a property of its {field} is true or false")


@each_tool
def _output_not_object(tool: Tool) -> Iterator[Hit]:
    """With a known revision, this is either allowed or a catalog finding."""
    schema = tool.item.get("outputSchema")
    if tool.server.protocol is None and isinstance(schema, dict) and schema.get("type") != "object":
        doubt = "only if the server speaks a revision before 2026-07-28"
        yield Hit("/outputSchema/type", 'its outputSchema has no "type": "object" at its root', doubt=doubt)


@each_tool
def _beyond_python_patterns(tool: Tool) -> Iterator[Hit]:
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


def _measured(name: str, effects: dict[str, Effect], check: Check, rule: Rule = rules.UNREADABLE) -> Quirk:
    return Quirk(name, rule, effects, check, _RUN, "2026-12", "high")


def _inherited(quirk: Quirk) -> Quirk:
    """What both TypeScript SDKs do, their hosts do too. The newer one is never the harsher."""
    effects = dict.fromkeys(_HOSTS, quirk.effects[_NEW])
    return quirk._replace(effects=effects, source="a run of the SDKs that it is built on", confidence="medium")


_UNRESOLVED = _linted(schemas.REF_DANGLING, schemas.REF_REMOTE, only=_in_output)
_UNCOMPILED = _linted(schemas.PATTERN, schemas.OUTPUT_UNCOMPILABLE, only=_in_output)

_MEASURED = (
    _measured("sdk-item-shape", _TYPESCRIPT_LIST, _linted(*_MALFORMED, only=_troubles_new)),
    _measured(
        "sdk-item-shape",
        {_OLD: "list"},
        _linted(*_MALFORMED, only=lambda found: _troubles_old(found) and not _troubles_new(found)),
    ),
    _measured("sdk-item-shape", {_PYTHON: "list"}, _linted(*_MALFORMED, only=_troubles_python)),
    _measured("sdk-boolean-schema", {_OLD: "list"}, _boolean_properties),
    Quirk(
        "sdk-boolean-schema",
        rules.UNREADABLE,
        {"claude-code": "list"},
        _boolean_properties,
        "https://github.com/anthropics/claude-code/issues/92900",
        "2026-09",
        "medium",
    ),
    _measured("sdk-output-root", {**_TYPESCRIPT_LIST, _PYTHON: "list"}, _output_not_object),
    _measured("sdk-output-reference", {_OLD: "list", _NEW: "call", _PYTHON: "call"}, _UNRESOLVED),
    _measured("sdk-output-compile", {_OLD: "list", _NEW: "call"}, _UNCOMPILED),
    _measured("sdk-output-invalid", {_PYTHON: "call"}, _linted(schemas.SCHEMA_INVALID, only=_in_output)),
    _measured("sdk-output-invalid", {_OLD: "list"}, _linted(schemas.SCHEMA_INVALID, only=_stops_draft_07_ajv)),
    _measured("sdk-output-invalid", {_NEW: "call"}, _linted(schemas.SCHEMA_INVALID, only=_stops_ajv)),
    _measured("sdk-output-dialect", {_NEW: "call"}, _linted(schemas.SCHEMA_DIALECT)),
    _measured("sdk-output-pattern", {_PYTHON: "call"}, _beyond_python_patterns, rules.PATTERN),
    _measured("sdk-lone-surrogate", {_PYTHON: "list"}, _linted(lints.LONE_SURROGATE)),
    Quirk(
        "sdk-header-annotation",
        rules.UNREADABLE,
        {_NEW: "tool", _PYTHON: "tool"},
        _linted(HEADER_ANNOTATION),
        "https://modelcontextprotocol.io/specification/2026-07-28/server/tools",
        "2026-07",
        "high",
        note="the TypeScript client only over HTTP",
    ),
)
QUIRKS = (*_MEASURED, *(_inherited(quirk) for quirk in _MEASURED if {_OLD, _NEW} <= quirk.effects.keys()))
