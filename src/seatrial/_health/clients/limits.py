"""How long clients wait and how much they take, as of December 2026, for the rules that measure a server."""

from typing import Literal, NamedTuple

from seatrial._core.limits import MIB

Confidence = Literal["high", "medium", "low"]

CLAUDE_CODE_DOCS = "https://code.claude.com/docs/en/mcp"
_CLAUDE_CODE_CHANGES = (
    "https://github.com/anthropics/claude-code/blob/5cfc0a1905ce0c0a9bd81d8a90fe6b62ff614357/CHANGELOG.md"
)
_CODEX_CLIENT = "https://github.com/openai/codex/blob/e3adc722e98843e8af8413a119055b6a53ca883e/codex-rs/codex-mcp/src/rmcp_client.rs"
CODEX_PAGING = "https://github.com/openai/codex/blob/main/codex-rs/codex-mcp/src/pagination.rs"
GEMINI_CLI = (
    "https://github.com/google-gemini/gemini-cli/blob/5411f113cafae26161b4969b0237b8e1e024e2c2/packages/core/src"
)
_TYPESCRIPT = (
    "https://github.com/modelcontextprotocol/typescript-sdk/tree/3924de99df834302d89f5997a1b64ca268282284/packages"
)
_PYTHON = (
    "https://github.com/modelcontextprotocol/python-sdk/tree/57394b0548d1e2dc2dce8d67d84985769df3b8bb/src/mcp/client"
)


class Limit(NamedTuple):
    client: str  # as people write it
    value: int
    source: str
    confidence: Confidence = "high"


# Each tuple has the tightest limit first.
STARTUP_SECONDS = (
    Limit("Codex before March 2026", 10, "https://github.com/openai/codex/pull/16080"),
    Limit("Claude Code", 30, _CLAUDE_CODE_CHANGES),
    Limit("Codex", 30, _CODEX_CLIENT),
    Limit("the TypeScript SDK", 60, _TYPESCRIPT),
)
PROBE_SECONDS = (Limit("the Python SDK", 10, _PYTHON),)  # for an answer to server/discover
EXIT_SECONDS = (Limit("the Python SDK", 2, _PYTHON),)  # from closing stdin to SIGTERM, and again to SIGKILL
PAGES = (Limit("the TypeScript client 2", 64, _TYPESCRIPT), Limit("Codex", 100, CODEX_PAGING, "medium"))
STDIO_MESSAGE_BYTES = Limit("the TypeScript SDK", 10 * MIB, _TYPESCRIPT)
HTTP_REPLY_BYTES = Limit("Claude Code", 16 * MIB, CLAUDE_CODE_DOCS)

GEMINI_RESULT_CHARACTERS = Limit("Gemini CLI", 40_000, f"{GEMINI_CLI}/config/config.ts", "medium")
CLAUDE_RESULT_CHARACTERS = Limit("Claude Code", 50_000, CLAUDE_CODE_DOCS)
# A tool may raise Claude Code's limit under this key of its `_meta`, up to the ceiling.
CLAUDE_RESULT_KEY = "anthropic/maxResultSizeChars"
CLAUDE_RESULT_CEILING = 500_000


def exceeded(limits: tuple[Limit, ...], value: float) -> list[Limit]:
    """The limits that a measured value is past, leaving out those of low confidence."""
    return [limit for limit in limits if value > limit.value and limit.confidence != "low"]
