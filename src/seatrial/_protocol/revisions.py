"""The revisions of MCP. They are dates, so they compare as strings."""

from seatrial._core.errors import UsageError
from seatrial._core.text import listing

LEGACY = ("2024-11-05", "2025-03-26", "2025-06-18", "2025-11-25")  # these open with `initialize`
MODERN = ("2026-07-28",)  # stateless: `server/discover`, and `_meta` on each request
REVISIONS = LEGACY + MODERN
NEWEST_LEGACY = LEGACY[-1]
NEWEST = MODERN[-1]

META = "io.modelcontextprotocol/"  # the prefix of the protocol's own `_meta` keys

METHOD_NOT_FOUND = -32601
MISSING_CAPABILITY = -32021
UNSUPPORTED_VERSION = -32022


def is_modern(revision: str | None) -> bool:
    return revision is not None and revision >= MODERN[0]


def check_revision(revision: str) -> None:
    if revision not in REVISIONS:
        raise UsageError(f"unknown protocol revision {revision!r}", hint=f"Use {listing(REVISIONS, last='or')}.")
