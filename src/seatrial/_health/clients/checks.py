"""The checks that quirks of several vendors share, each made from that vendor's limit."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator

from seatrial._core.json_values import Json, JsonObject, one_line, pointer, pointer_parts
from seatrial._core.text import listing, shorten
from seatrial._health.clients.quirk import Check, Hit, Tool, each_tool, first_node, properties_of
from seatrial._schema.validation import invalid_as
from seatrial._schema.walk import HOLDS_MAP
from seatrial._snapshot.model import Snapshot

PLAIN = "A-Za-z0-9_-"
_LIKELY_ALIAS = 20  # users choose the name under which a host knows a server, and seldom a longer one


def name_outside(allowed: str) -> Check:
    """A check for names with characters outside `allowed`, the inside of a character class."""

    def check(tool: Tool) -> Iterator[Hit]:
        if odd := re.findall(f"[^{allowed}]", tool.name):
            yield Hit("/name", f"its name holds {listing(map(one_line, dict.fromkeys(odd)))}")
        elif not tool.name:
            yield Hit("/name", "its name is empty")

    return each_tool(check)


def alias_of(server: Snapshot) -> str:
    """A guess at the name that users give the server in a host."""
    return server.server_name.rpartition("/")[2]


def name_over(most: int, *, with_server: bool = False) -> Check:
    def check(tool: Tool) -> Iterator[Hit]:
        alias = alias_of(tool.server) if with_server else ""
        if len(alias) + len(tool.name) > most:
            is_likely = len(alias[:_LIKELY_ALIAS]) + len(tool.name) > most
            yield Hit("/name", "its name is too long", doubt="" if is_likely else "only under the server's full name")

    return each_tool(check)


def names_collide(rewrite: Callable[[Snapshot, str], str]) -> Check:
    def check(server: Snapshot, tools: list[Tool]) -> Iterator[Hit]:
        owners: dict[str, str] = {}
        for tool in tools:
            if (owner := owners.setdefault(rewrite(server, tool.name), tool.name)) != tool.name:
                yield Hit("/name", f"once rewritten, its name is the same as that of {shorten(owner)}", tool.name)

    return check


def more_tools_than(most: int) -> Check:
    return lambda server, tools: [Hit("", f"it lists {len(tools):,} tools")] if len(tools) > most else []


def description_over(most: int) -> Check:
    hit = Hit("/description", "its description is too long")
    return each_tool(lambda tool: [hit] if len(tool.description) > most else [])


def keys_unlike(pattern: str) -> Check:
    def check(tool: Tool) -> Iterator[Hit]:
        for key in properties_of(tool.input):
            if not re.fullmatch(pattern, key):
                path = pointer(["inputSchema", "properties", key])
                yield Hit(path, f"a parameter is named {shorten(one_line(key), 90)}")

    return each_tool(check)


def at_root(*keywords: str) -> Check:
    def check(tool: Tool) -> Iterator[Hit]:
        for keyword in keywords:
            if keyword in tool.input:
                yield Hit(f"/inputSchema/{keyword}", f"its inputSchema has {keyword} at the root")

    return each_tool(check)


@each_tool
def root_not_object(tool: Tool) -> Iterator[Hit]:
    if tool.input.get("type") != "object":
        yield Hit("/inputSchema/type", 'its inputSchema has no "type": "object" at its root')


def invalid_in(dialect: str) -> Check:
    def check(tool: Tool) -> Iterator[Hit]:
        for problem in invalid_as(tool.input, dialect):
            if problem.kind == "invalid":
                yield Hit(f"/inputSchema{problem.pointer}", f"its inputSchema is not valid as {dialect}")

    return each_tool(check)


def arrays_without_items(*, in_type_lists: bool, except_under: frozenset[str] = frozenset()) -> Check:
    """A check for arrays with no `items`, leaving out those below the keywords that a client does not enter."""

    def check(tool: Tool) -> Iterator[Hit]:
        for at, node in tool.nodes:
            kind = node.get("type")
            is_array = kind == "array" or (in_type_lists and type(kind) is list and "array" in kind)
            if is_array and "items" not in node and except_under.isdisjoint(_keywords_in(at)):
                yield Hit(at, "an array in its inputSchema has no items")

    return each_tool(check)


def _keywords_in(path: str) -> Iterator[str]:
    """The parts of a subschema's path without the names of properties and definitions."""
    parts = iter(pointer_parts(path))
    for part in parts:
        yield part
        if part in HOLDS_MAP:
            next(parts, None)


def any_keyword(*keywords: str) -> Check:
    wanted = frozenset(keywords)

    def complaint(node: JsonObject) -> tuple[str, str] | None:
        if wanted.isdisjoint(node):
            return None
        return next(key for key in node if key in wanted), "its inputSchema has bounds, patterns, formats or defaults"

    return first_node(complaint)


LIMITING_KEYWORDS = (
    *("minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "multipleOf", "minLength", "maxLength"),
    *("minItems", "maxItems", "pattern", "format", "default"),
)

type_lists = first_node(
    lambda node: ("type", "its inputSchema has a list as a type") if isinstance(node.get("type"), list) else None
)


def parameters_where(what: str, applies: Callable[[Json], bool]) -> Check:
    """A check for the parameters, at any depth, to whose schema something applies."""

    def check(tool: Tool) -> Iterator[Hit]:
        for at, node in tool.nodes:
            for key, schema in properties_of(node).items():
                if applies(schema):
                    yield Hit(at + pointer(["properties", key]), what)

    return each_tool(check)
