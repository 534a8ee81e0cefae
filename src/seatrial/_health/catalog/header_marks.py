"""The lint for `x-mcp-header`, which marks a parameter to be mirrored in an HTTP header."""

from __future__ import annotations

from collections.abc import Iterator

from seatrial._core.findings import Finding, Severity
from seatrial._core.json_values import JsonObject, pointer_parts
from seatrial._core.rules import register
from seatrial._health.catalog.entry import Entry
from seatrial._protocol.revisions import is_modern

HEADER_ANNOTATION = register(
    "catalog.header-annotation",
    Severity.BREAKING,
    why="From 2026-07-28 on, clients drop a tool with an invalid x-mcp-header from the list without telling the user. "
    "On an older revision this is a warning.",
    fix="Use a header name once, of letters, digits and -, on a string, integer or boolean that is reached through "
    "`properties` alone.",
    spec="2026-07-28/server/tools#x-mcp-header",
)

_MARK = "x-mcp-header"
_TOKEN_SIGNS = str.maketrans(dict.fromkeys("!#$%&'*+-.^_`|~", "a"))


def header_findings(entry: Entry, nodes: list[tuple[str, JsonObject]]) -> Iterator[Finding]:
    severity = None if is_modern(entry.revision) else Severity.WARNING
    for path, reason in header_faults(nodes):
        yield entry.finding(HEADER_ANNOTATION, path, reason, severity=severity)


def header_faults(nodes: list[tuple[str, JsonObject]]) -> Iterator[tuple[str, str]]:
    """The place of each invalid mark, and what is wrong, given the input's subschemas with pointers from the tool."""
    taken: set[str] = set()
    for at, node in nodes:
        if _MARK not in node:
            continue
        name, keywords = node[_MARK], pointer_parts(at)[1::2]
        if set(keywords) != {"properties"}:
            reason = "is not on a property reached through `properties` alone"
        elif not (isinstance(name, str) and name.isascii() and name.translate(_TOKEN_SIGNS).isalnum()):
            reason = "is not an HTTP header name"
        elif node.get("type") not in ("string", "integer", "boolean"):
            reason = "is on a property whose type is not string, integer or boolean"
        elif name.lower() in taken:
            reason = "names the same header as another"
        else:
            taken.add(name.lower())
            continue
        yield f"{at}/{_MARK}", f"an {_MARK} {reason}"
