"""VS Code with Copilot, and Cursor."""

from __future__ import annotations

import re
from collections.abc import Iterator

from seatrial._health.catalog.semantics import required_undeclared
from seatrial._health.clients import checks, rules
from seatrial._health.clients.quirk import Effect, Hit, Quirk, Tool, each_tool, first_node
from seatrial._schema.walk import DEFINITIONS
from seatrial._snapshot.model import Snapshot

_COPILOT = (
    "https://github.com/microsoft/vscode-copilot-chat/blob/31acd00a86424e2ee6e980e54919cf31fbf88030/src/extension"
)
_NORMALIZER = f"{_COPILOT}/tools/common/toolSchemaNormalizer.ts"
_MCP_SERVER = (
    "https://github.com/microsoft/vscode/blob/0052d689f910e056718b44fdecc7a5e1ad2c3b66"
    "/src/vs/workbench/contrib/mcp/common/mcpServer.ts"
)
_ALTERED: dict[str, Effect] = {"vscode": "altered"}
# The keywords whose subschemas VS Code's normalizer does not visit.
_NOT_ENTERED = DEFINITIONS | {
    *("prefixItems", "additionalItems", "propertyNames", "dependentSchemas"),
    *("unevaluatedItems", "unevaluatedProperties", "contentSchema"),
}
_SAFE_NAME = 46  # of 64, after the longest prefix


def _name_in_vscode(server: Snapshot, name: str) -> str:
    prefix = len(f"mcp_{checks.alias_of(server)}_") if server.server_name else 64
    return re.sub(f"[^{checks.PLAIN}]", "_", name)[: max(_SAFE_NAME, 64 - prefix)]


@each_tool
def _no_description(tool: Tool) -> Iterator[Hit]:
    if not tool.description:
        yield Hit("/description", "its description is empty")


@each_tool
def _required_without_property(tool: Tool) -> Iterator[Hit]:
    for found in tool.lints:
        if found.rule == required_undeclared.id and found.path.startswith("/inputSchema"):
            yield Hit(found.path, "its inputSchema requires a name that has no property")


_NAME = Quirk(rules.NAME_CHARACTERS, _ALTERED, checks.name_outside(checks.PLAIN), _MCP_SERVER, "", "high")._replace(
    weight="minor"
)
_ROOT = Quirk(
    rules.ROOT_KEYWORDS,
    _ALTERED,
    checks.at_root("oneOf", "anyOf", "allOf", "not", "if", "then", "else"),
    _NORMALIZER,
    "2026-03",
    "high",
    note="it is deleted",
)
_DESCRIPTION = Quirk(
    rules.DESCRIPTION_EMPTY,
    _ALTERED,
    _no_description,
    _MCP_SERVER,
    "2026-03",
    "high",
    note="it gets a placeholder",
    weight="routine",
)
_GPT_4 = _DESCRIPTION._replace(source=_NORMALIZER, note="", lifted="only with GPT-4 models")

QUIRKS = (
    Quirk(
        rules.ARRAY_ITEMS,
        {"vscode": "request"},
        checks.arrays_without_items(in_type_lists=False, except_under=_NOT_ENTERED),
        _NORMALIZER,
        "2026-03",
        "high",
    ),
    Quirk(rules.INPUT_DIALECT, {"vscode": "tool"}, checks.invalid_in("draft-07"), _MCP_SERVER, "", "high"),
    _NAME,
    _NAME._replace(rule=rules.NAME_LENGTH, check=checks.name_over(_SAFE_NAME), note="may be cut past 46"),
    _NAME._replace(
        rule=rules.NAME_COLLISION,
        effects={"vscode": "tool"},
        check=checks.names_collide(_name_in_vscode),
        weight="full",
    ),
    _ROOT,
    _ROOT._replace(rule=rules.KEYWORDS_DROPPED, check=_required_without_property, weight="routine"),
    _DESCRIPTION,
    _GPT_4._replace(rule=rules.KEYWORDS_DROPPED, check=checks.any_keyword(*checks.LIMITING_KEYWORDS)),
    _GPT_4._replace(
        rule=rules.DESCRIPTION_LENGTH,
        check=first_node(
            lambda node: (
                ("description", "a parameter's description is too long")
                if isinstance(node.get("description"), str) and len(node["description"]) > 1_024
                else None
            )
        ),
        note="cut at 1,024 characters",
    ),
    Quirk(
        rules.TOOL_COUNT,
        {"vscode": "request"},
        checks.more_tools_than(128),
        f"{_COPILOT}/conversation/vscode-node/languageModelAccess.ts",
        "2026-03",
        "high",
        note="at most 128, unless it groups them",
    ),
    Quirk(
        rules.KEYWORDS_DROPPED,
        {"vscode": "altered", "claude-desktop": "altered"},
        first_node(
            lambda node: ("$ref", "its inputSchema relies on $defs") if "$defs" in str(node.get("$ref")) else None
        ),
        "https://github.com/PrefectHQ/fastmcp/pull/2861",
        "2026-01",
        "low",
        weight="routine",
    ),
    Quirk(
        rules.NAME_LENGTH,
        {"cursor": "tool"},
        checks.name_over(59, with_server=True),
        "https://github.com/PostHog/posthog/pull/51483",
        "2026-03",
        "medium",
        note="at most 59 with the server's name",
    ),
    Quirk(
        rules.TOOL_COUNT,
        {"cursor": "tool"},
        checks.more_tools_than(80),
        "https://github.com/Snowflake-Labs/mcp/issues/77",
        "2025-09",
        "low",
        note="advises at most 80",
    ),
    Quirk(
        rules.TYPE_LIST,
        {"cursor": "call"},
        checks.type_lists,
        "https://github.com/cursor/cursor/issues/3540",
        "2025-08",
        "low",
        weight="routine",
    ),
)
