"""The Gemini API, its older OpenAPI field, and Gemini CLI."""

from __future__ import annotations

import re
from collections.abc import Iterator

from seatrial._core.json_values import Json, JsonObject, pointer
from seatrial._core.text import shorten
from seatrial._health.clients import checks, rules
from seatrial._health.clients.limits import GEMINI_CLI
from seatrial._health.clients.quirk import Effect, Hit, Quirk, Tool, each_tool, first_node
from seatrial._schema.walk import DEFINITIONS, Document, children
from seatrial._snapshot.model import Snapshot

_TYPES = (
    "https://github.com/googleapis/python-genai/blob/66807187f2123c6676175ac991f4e34eb09200d1/google/genai/types.py"
)
_API: dict[str, Effect] = {"gemini-api": "request", "gemini-openapi": "request"}
_OPENAPI: dict[str, Effect] = {"gemini-openapi": "request"}
_OPENAPI_KEYWORDS = frozenset(
    {"type", "format", "title", "description", "nullable", "default", "example", "enum", "anyOf", "items", "pattern"}
    | {"properties", "required", "additionalProperties", "propertyOrdering", "minProperties", "maxProperties"}
    | {"minimum", "maximum", "minLength", "maxLength", "minItems", "maxItems"}
)
_ALLOWED = "A-Za-z0-9_.:-"
_CLI_NAME = 63


@each_tool
def _odd_start(tool: Tool) -> Iterator[Hit]:
    if re.match("[0-9.:-]", tool.name):
        yield Hit("/name", "its name does not start with a letter or _")


def _name_in_cli(server: Snapshot, name: str) -> str:
    full = re.sub(f"[^{_ALLOWED}]", "_", f"mcp_{checks.alias_of(server)}_{name}")
    return full if len(full) <= _CLI_NAME else f"{full[:30]}...{full[-30:]}"


@each_tool
def _recursion(tool: Tool) -> Iterator[Hit]:
    """The first reference, of those in use, that leads back to a schema around it."""
    places = {id(node): at for at, node in tool.nodes if isinstance(node.get("$ref"), str)}
    document = Document(tool.input)
    entered: set[int] = set()
    left: set[int] = set()
    stack = [(tool.input, "", False)] if places else []
    while stack:
        node, reference, is_leaving = stack.pop()
        if is_leaving:
            left.add(id(node))
        elif id(node) not in entered:
            entered.add(id(node))
            inner = [(child, reference) for keyword, _, child in children(node) if keyword not in DEFINITIONS]
            inner += [(document.target(node), places[id(node)])] if id(node) in places else []
            stack += [(node, "", True), *((child, via, False) for child, via in inner if isinstance(child, dict))]
        elif id(node) not in left:
            yield Hit(f"{reference}/$ref", "its inputSchema refers to itself")
            return


@each_tool
def _unknown_keywords(tool: Tool) -> Iterator[Hit]:
    first = {word: at for at, node in reversed(tool.nodes) for word in node if word not in _OPENAPI_KEYWORDS}
    for word in sorted(first):
        yield Hit(first[word] + pointer([word]), f"its inputSchema uses {shorten(word, 60)}")


def _is_untyped(schema: Json) -> bool:
    return schema is True or (isinstance(schema, dict) and "type" not in schema)


def _odd_enum(node: JsonObject) -> tuple[str, str] | None:
    values = node.get("enum")
    if isinstance(values, list) and not all(isinstance(value, str) and value for value in values):
        return "enum", "an enum in its inputSchema has a member that is empty or no string"
    return None


def _odd_format(node: JsonObject) -> tuple[str, str] | None:
    if node.get("type") == "string" and node.get("format", "enum") not in ("enum", "date-time"):
        return "format", "a string in its inputSchema has a format other than date-time"
    return None


_NAME = Quirk(rules.NAME_CHARACTERS, _API, checks.name_outside(_ALLOWED), _TYPES, "2026-08", "high")
_CLI = Quirk(
    rules.NAME_CHARACTERS,
    {"gemini-cli": "altered"},
    _NAME.check,
    f"{GEMINI_CLI}/tools/mcp-tool.ts",
    "2026-08",
    "high",
    weight="minor",
)

QUIRKS = (
    _NAME,
    _NAME._replace(check=_odd_start),
    _NAME._replace(rule=rules.NAME_LENGTH, check=checks.name_over(128), note="at most 128"),
    Quirk(rules.TOOL_COUNT, _API, checks.more_tools_than(512), _TYPES, "2026-08", "high", "at most 512"),
    Quirk(rules.PROPERTY_KEY, _OPENAPI, checks.keys_unlike("[A-Za-z_][A-Za-z0-9_]{0,63}"), _TYPES, "2026-08", "medium"),
    Quirk(
        rules.TYPE_LIST,
        _OPENAPI,
        checks.type_lists,
        "https://github.com/rikkahub/rikkahub/issues/1435",
        "2026-07",
        "medium",
    ),
    Quirk(
        rules.GEMINI_OPENAPI,
        _OPENAPI,
        first_node(_odd_enum),
        "https://github.com/kensho-technologies/kfinance/pull/128",
        "2026-05",
        "medium",
    ),
    Quirk(rules.GEMINI_OPENAPI, _OPENAPI, _unknown_keywords, _TYPES, "2026-08", "high"),
    Quirk(
        rules.GEMINI_OPENAPI,
        _OPENAPI,
        first_node(_odd_format),
        "https://github.com/hideya/langchain-mcp-tools-ts/issues/36",
        "2025-06",
        "low",
    ),
    Quirk(
        rules.UNTYPED,
        _OPENAPI,
        checks.parameters_where("a parameter has no type", _is_untyped),
        "https://github.com/google-gemini/gemini-cli/issues/4400",
        "2025-07",
        "low",
        note="on Vertex",
    ),
    _CLI,
    _CLI._replace(
        rule=rules.NAME_LENGTH,
        check=checks.name_over(_CLI_NAME - len("mcp__"), with_server=True),
        note="shortened past 58 with the server's name",
    ),
    _CLI._replace(
        rule=rules.NAME_COLLISION,
        effects={"gemini-cli": "tool"},
        check=checks.names_collide(_name_in_cli),
        weight="full",
    ),
    Quirk(
        rules.RECURSIVE_REF,
        {"gemini-cli": "request"},
        _recursion,
        f"{GEMINI_CLI}/core/geminiChat.ts",
        "2026-08",
        "medium",
    ),
)
