"""A quirk: one dated fact about what some clients refuse or alter, together with its check."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import cached_property
from typing import Literal, NamedTuple

from seatrial._core.findings import Finding
from seatrial._core.json_values import JsonObject
from seatrial._core.rules import Rule
from seatrial._health.catalog.lints import catalog_findings
from seatrial._health.clients.limits import Confidence
from seatrial._schema.walk import subschemas
from seatrial._snapshot.model import Snapshot

# Every prompt fails; all tools are lost; that tool is lost; calls to it fail; it is silently changed.
Effect = Literal["request", "list", "tool", "call", "altered"]


class Tool:
    """One tool, with what many checks need worked out once."""

    def __init__(self, name: str, item: JsonObject, server: Snapshot, *, is_stand_in: bool = False) -> None:
        self.name, self.item, self.server = name, item, server
        self.is_stand_in = is_stand_in  # it counts only in the checks of the whole list
        self.input = self.schema("inputSchema")
        self.description = item["description"] if isinstance(item.get("description"), str) else ""

    def schema(self, field: str) -> JsonObject:
        return self.item[field] if isinstance(self.item.get(field), dict) else {}

    @cached_property
    def nodes(self) -> list[tuple[str, JsonObject]]:
        """The input schema's subschemas, with pointers from the tool."""
        return [(f"/inputSchema{at}", node) for at, node in subschemas(self.input)]

    @cached_property
    def lints(self) -> list[Finding]:
        return catalog_findings({"tools": [self.item]}, self.server.protocol)

    @cached_property
    def lints_by_path(self) -> dict[str, Finding]:
        """The worst catalog finding at each place."""
        return {found.path: found for found in reversed(self.lints)}


class Hit(NamedTuple):
    """One place where a quirk applies."""

    path: str  # into the tool
    what: str  # names no tool, so that reports can fold equal findings
    tool: str = ""  # given only by checks of the whole catalog
    doubt: str = ""  # why this one case may not hold, though the quirk does


Check = Callable[[Snapshot, list[Tool]], Iterable[Hit]]


class Quirk(NamedTuple):
    rule: Rule
    effects: Mapping[str, Effect]  # by client id
    check: Check
    source: str
    date: str  # of the source, to the month; empty when it has none
    confidence: Confidence  # high: the vendor's documents or code, or a run; medium: separate reports; low: one or old
    note: str = ""  # follows the clients' names in a message
    lifted: str = ""  # why it probably holds no longer, or only rarely
    # "minor" is info. "routine" applies to most healthy servers, and is a finding only for a client that is demanded.
    weight: Literal["full", "minor", "routine"] = "full"


def each_tool(check: Callable[[Tool], Iterable[Hit]]) -> Check:
    def check_all(server: Snapshot, tools: list[Tool]) -> Iterator[Hit]:
        return (hit._replace(tool=tool.name) for tool in tools if not tool.is_stand_in for hit in check(tool))

    return check_all


def first_node(what: Callable[[JsonObject], tuple[str, str] | None]) -> Check:
    """A check for the first subschema of each input about which `what` gives a keyword and a complaint."""

    def check(tool: Tool) -> Iterator[Hit]:
        for at, node in tool.nodes:
            if found := what(node):
                yield Hit(f"{at}/{found[0]}", found[1])
                return

    return each_tool(check)


def properties_of(node: JsonObject) -> JsonObject:
    return node["properties"] if isinstance(node.get("properties"), dict) else {}
