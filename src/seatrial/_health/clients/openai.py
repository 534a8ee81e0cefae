"""The OpenAI API, its strict mode, and Codex."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator

from seatrial._core.json_values import Json, pointer_parts
from seatrial._health.clients import checks, rules
from seatrial._health.clients.limits import CODEX_PAGING
from seatrial._health.clients.quirk import Check, Effect, Hit, Quirk, Tool, each_tool, properties_of
from seatrial._schema.walk import Document

_API: dict[str, Effect] = {"openai-api": "request", "openai-strict": "request"}
_CODEX_SOURCE = "https://github.com/openai/codex/blob/339e981ba71b131eae3e2086a22b143f455a8cb8/codex-rs/tools/src"
_CODEX_KEEPS = ("type", "description", "enum", "required", "$ref", "minItems")
_TELLS_CODEX_THE_TYPE = frozenset(
    {"type", "$ref", "anyOf", "oneOf", "allOf", "enum", "const", "format", "items", "prefixItems", "properties"}
    | {"required", "additionalProperties", "minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "multipleOf"}
)
_CODEX_BYTES = 5_000
_NOT_STRICT = ("allOf", "not", "if", "then", "else", "dependentRequired", "dependentSchemas", "dependencies")


@each_tool
def _no_properties(tool: Tool) -> Iterator[Hit]:
    if tool.input.get("type") == "object" and "properties" not in tool.input:
        yield Hit("/inputSchema", "its inputSchema has no properties")


def _patterns_with(what: str, *starts: str) -> Check:
    def check(tool: Tool) -> Iterator[Hit]:
        for at, node in tool.nodes:
            if isinstance(pattern := node.get("pattern"), str):
                pieces = re.findall(r"\\[pP]\{|\\.|\[|\]|\(\?<?[=!]", pattern, re.DOTALL)
                in_class = False
                for piece in pieces:
                    in_class = piece == "[" or (in_class and piece != "]")
                    if piece.startswith(starts) and not (in_class and piece[0] == "("):
                        yield Hit(f"{at}/pattern", f"a pattern in its inputSchema has {what}")
                        break

    return each_tool(check)


@each_tool
def _outside_strict_subset(tool: Tool) -> Iterator[Hit]:
    names: list[str] = []
    values: list[Json] = []
    for at, node in tool.nodes:
        properties = properties_of(node)
        names += properties
        values += node["enum"] if isinstance(node.get("enum"), list) else []
        yield from (Hit(f"{at}/{word}", f"its inputSchema uses {word}") for word in _NOT_STRICT if word in node)
        if node.get("type") == "object" or "properties" in node:
            required = node["required"] if isinstance(node.get("required"), list) else []
            if properties.keys() - {name for name in required if isinstance(name, str)}:
                yield Hit(f"{at}/required", "an object in its inputSchema has optional properties")
            if node.get("additionalProperties") is not False:
                yield Hit(f"{at}/additionalProperties", "an object in its inputSchema is open to other keys")
            if pointer_parts(at).count("properties") == 10:
                yield Hit(at, "its inputSchema nests more than 10 objects")
    if len(names) > 5_000 or len(values) > 1_000 or sum(len(str(text)) for text in names + values) > 120_000:
        yield Hit("/inputSchema", "its inputSchema has too many properties, enum values or characters in them")


def _loses_description_in_codex(schema: Json) -> bool:
    """Whether a schema is described, and Codex empties it because nothing in it tells the type."""
    return isinstance(schema, dict) and bool(schema.get("description")) and _TELLS_CODEX_THE_TYPE.isdisjoint(schema)


def _as_codex_keeps(schema: Json) -> Json:
    if isinstance(schema, list):
        return [_as_codex_keeps(branch) for branch in schema]
    if not isinstance(schema, dict):
        return schema
    if _TELLS_CODEX_THE_TYPE.isdisjoint(schema):
        return {}
    kept = {word: schema[word] for word in _CODEX_KEEPS if word in schema}
    for word in ("items", "additionalProperties", "anyOf", "oneOf", "allOf"):
        if word in schema:
            kept[word] = _as_codex_keeps(schema[word])
    if "const" in schema:
        kept["enum"] = [schema["const"]]
    if "properties" in schema:
        kept["properties"] = {name: _as_codex_keeps(child) for name, child in properties_of(schema).items()}
    return kept


@each_tool
def _too_large_for_codex(tool: Tool) -> Iterator[Hit]:
    """An input schema past Codex's limit, counting only the keywords that it keeps and the definitions in use."""
    used = Document(tool.input).reached_from(tool.input)
    parts = [tool.input, *(target for ref, target in used.items() if ref.count("/") == 2 and "def" in ref)]
    text = "".join(json.dumps(_as_codex_keeps(part), ensure_ascii=False, separators=(",", ":")) for part in parts)
    if len(text.encode("utf-8", "replace")) > _CODEX_BYTES:
        yield Hit("/inputSchema", f"its inputSchema is over {_CODEX_BYTES:,} bytes")


_NAME = Quirk(
    rules.NAME_CHARACTERS,
    _API,
    checks.name_outside(checks.PLAIN),
    "FunctionDefinition in the Python package openai 3.76.1",
    "2026-12",
    "high",
)
_ROOT = Quirk(
    rules.ROOT_KEYWORDS,
    _API,
    checks.at_root("oneOf", "anyOf", "allOf", "enum", "not"),
    "https://github.com/langchain-ai/langchainjs/issues/9804",
    "",
    "medium",
)
_SUBSET = Quirk(
    rules.KEYWORDS_DROPPED,
    {"codex": "altered"},
    checks.any_keyword(*(word for word in checks.LIMITING_KEYWORDS if word not in _CODEX_KEEPS)),
    f"{_CODEX_SOURCE}/json_schema.rs",
    "2026-09",
    "high",
    note="the model does not see them",
    weight="routine",
)

QUIRKS = (
    _NAME,
    _NAME._replace(rule=rules.NAME_LENGTH, check=checks.name_over(64), note="at most 64"),
    _ROOT,
    _ROOT._replace(check=checks.root_not_object),
    Quirk(
        rules.ARRAY_ITEMS,
        _API,
        checks.arrays_without_items(in_type_lists=True),
        "https://github.com/garrytan/gbrain/pull/1028",
        "2026-05",
        "medium",
    ),
    Quirk(
        rules.ROOT_PROPERTIES,
        _API,
        _no_properties,
        "https://github.com/bnb-chain/bnbchain-mcp/issues/68",
        "2026-03",
        "low",
        weight="routine",
    ),
    Quirk(
        rules.PATTERN,
        _API,
        _patterns_with("lookahead or lookbehind", "(?"),
        "https://github.com/cline/cline/pull/14019",
        "2026-09",
        "medium",
    ),
    Quirk(
        rules.PATTERN,
        _API,
        _patterns_with("a Unicode property", "\\p{", "\\P{"),
        "https://github.com/langfuse/langfuse/pull/14785",
        "2026-07",
        "low",
    ),
    Quirk(
        rules.TOOL_COUNT,
        _API,
        checks.more_tools_than(128),
        "https://github.com/musistudio/claude-code-router/issues/686",
        "2025-08",
        "medium",
        note="at most 128",
    ),
    Quirk(
        rules.DESCRIPTION_LENGTH,
        _API,
        checks.description_over(1_024),
        "https://github.com/getsentry/sentry-mcp/issues/106",
        "2025-04",
        "low",
        note="at most 1,024 characters",
        lifted="not reported since April 2025",
        weight="routine",
    ),
    Quirk(
        rules.OPENAI_STRICT,
        {"openai-strict": "request"},
        _outside_strict_subset,
        "https://jsonschemaprofiles.unitvectorylabs.com/schemas/openai",
        "2026-02",
        "medium",
    ),
    Quirk(
        rules.SCHEMA_SIZE,
        {"codex": "altered"},
        _too_large_for_codex,
        f"{_CODEX_SOURCE}/json_schema/compaction.rs",
        "2026-09",
        "high",
        note="every parameter loses its description",
    ),
    _SUBSET,
    _SUBSET._replace(
        rule=rules.UNTYPED,
        check=checks.parameters_where("a parameter has no type", _loses_description_in_codex),
        note="it loses its description",
        weight="minor",
    ),
    _SUBSET._replace(
        rule=rules.UNTYPED,
        check=checks.parameters_where("a parameter has no type", lambda schema: schema is True),
        note="it becomes a string",
        weight="minor",
    ),
    Quirk(
        rules.TOOL_COUNT,
        {"codex": "list"},
        checks.more_tools_than(2_048),
        CODEX_PAGING,
        "",
        "medium",
        note="at most 2,048",
    ),
)
