"""Claude's API, Claude Code and Claude Desktop; and Amazon Bedrock, which shares the API's schema rules."""

from __future__ import annotations

from collections.abc import Iterator

from seatrial._health.clients import checks, rules
from seatrial._health.clients.limits import CLAUDE_CODE_DOCS
from seatrial._health.clients.quirk import Effect, Hit, Quirk, Tool, each_tool
from seatrial._schema.walk import dialect_of
from seatrial._snapshot.model import Snapshot

_LONGEST_TEXT = 4_096
_DESKTOP_REPORT = "https://github.com/hostinger/api-mcp-server/issues/49"
_TOOL_TYPE = (
    "https://github.com/anthropics/anthropic-sdk-python/blob/052d9dd9271d6ddf3f6640b105e410f1c2e2690e"
    "/src/anthropic/types/tool_param.py"
)
_BOTOCORE = "the bedrock-runtime service model in botocore 1.45.8"
_API: dict[str, Effect] = {"claude-api": "request"}
_DESKTOP: dict[str, Effect] = {"claude-desktop": "request"}
_BEDROCK: dict[str, Effect] = {"bedrock": "request"}
_REFUSED_SCHEMA: dict[str, Effect] = {**_API, "claude-code": "tool"}


def _long_instructions(server: Snapshot, tools: list[Tool]) -> Iterator[Hit]:
    if len(server.instructions or "") > _LONGEST_TEXT:
        yield Hit("/instructions", "its instructions are too long")


@each_tool
def _draft_07_output(tool: Tool) -> Iterator[Hit]:
    if dialect_of(tool.schema("outputSchema")) == "draft-07":
        yield Hit("/outputSchema/$schema", "its outputSchema declares draft-07")


@each_tool
def _empty_description(tool: Tool) -> Iterator[Hit]:
    if tool.item.get("description") == "":
        yield Hit("/description", "its description is empty")


_ROOT = Quirk(rules.ROOT_KEYWORDS, _API, checks.at_root("oneOf", "anyOf", "allOf"), CLAUDE_CODE_DOCS, "2026-08", "high")
_SCHEMA_QUIRKS = (
    Quirk(
        rules.PROPERTY_KEY,
        _REFUSED_SCHEMA,
        checks.keys_unlike("[A-Za-z0-9_.-]{1,64}"),
        CLAUDE_CODE_DOCS,
        "2026-09",
        "high",
    ),
    _ROOT,
    Quirk(rules.INPUT_DIALECT, _REFUSED_SCHEMA, checks.invalid_in("2020-12"), CLAUDE_CODE_DOCS, "2026-08", "high"),
)
_NAME = Quirk(
    rules.NAME_CHARACTERS,
    _API,
    checks.name_outside(checks.PLAIN),
    "https://github.com/github/copilot-cli/issues/1879",
    "2026-03",
    "high",
)
_DESKTOP_NAME = Quirk(rules.NAME_CHARACTERS, _DESKTOP, _NAME.check, _DESKTOP_REPORT, "2026-07", "medium")
_BEDROCK_NAME = Quirk(rules.NAME_CHARACTERS, _BEDROCK, _NAME.check, _BOTOCORE, "2026-12", "high")
_DESCRIPTION = Quirk(
    rules.DESCRIPTION_LENGTH,
    {"claude-code": "altered"},
    checks.description_over(_LONGEST_TEXT),
    CLAUDE_CODE_DOCS,
    "",
    "high",
    note="cut at 4,096 characters",
)

QUIRKS = (
    _NAME,
    _NAME._replace(rule=rules.NAME_LENGTH, check=checks.name_over(128), note="at most 128", source=CLAUDE_CODE_DOCS),
    _DESKTOP_NAME,
    _DESKTOP_NAME._replace(rule=rules.NAME_LENGTH, check=checks.name_over(64), note="at most 64"),
    Quirk(
        rules.NAME_LENGTH,
        {"claude-code": "tool"},
        checks.name_over(128 - len("mcp____"), with_server=True),
        CLAUDE_CODE_DOCS,
        "",
        "high",
        note="at most 121 with the server's name",
    ),
    *_SCHEMA_QUIRKS,
    _ROOT._replace(effects={"claude-code": "altered"}, note="it is flattened, or else the tool is skipped"),
    Quirk(rules.ROOT_KEYWORDS, _API, checks.root_not_object, _TOOL_TYPE, "", "high"),
    Quirk(
        rules.OUTPUT_DIALECT,
        {"claude-code": "tool", "claude-desktop": "tool"},
        _draft_07_output,
        "https://github.com/anthropics/claude-code/issues/86142",
        "2026-09",
        "medium",
        lifted="their SDK takes it since July 2026, but reports went on in September",
        weight="minor",
    ),
    _DESCRIPTION,
    _DESCRIPTION._replace(check=_long_instructions),
    _BEDROCK_NAME,
    _BEDROCK_NAME._replace(rule=rules.NAME_LENGTH, check=checks.name_over(64), note="at most 64"),
    Quirk(rules.DESCRIPTION_EMPTY, _BEDROCK, _empty_description, _BOTOCORE, "2026-12", "high"),
    Quirk(rules.ROOT_KEYWORDS, _BEDROCK, checks.root_not_object, _BOTOCORE, "2026-12", "high"),
    *(
        quirk._replace(
            effects=_BEDROCK,
            source="https://github.com/vantage-sh/vantage-mcp-server/issues/43",
            date="",
            confidence="medium",
            note="with a Claude model",
        )
        for quirk in _SCHEMA_QUIRKS
    ),
)
