"""A mapping in a user's file, of which every key is optional."""

from __future__ import annotations

from collections.abc import Collection

from seatrial._core.json_values import JsonObject
from seatrial._core.text import shorten
from seatrial._core.yaml_nodes import Node


class Entries(dict[str, Node]):
    def __init__(self, node: Node | None, known: Collection[str]) -> None:
        super().__init__({} if node is None else node.mapping(known))

    def inner(self, key: str, known: Collection[str]) -> Entries:
        return Entries(self.get(key), known)

    def text(self, key: str) -> str:
        return self[key].text(lenient=True) if key in self and not self[key].is_null else ""

    def switch(self, key: str, *, default: bool = False) -> bool:
        return self[key].read(bool) if key in self else default

    def mapping(self, key: str) -> dict[str, Node]:
        return self[key].mapping() if key in self else {}

    def values_of(self, key: str) -> JsonObject:
        return {name: node.value for name, node in self.mapping(key).items()}

    def items_of(self, key: str) -> list[Node]:
        return self[key].items() if key in self else []


def check_version(root: Node, what: str, newest: int) -> None:
    """Refuse a file of an unknown version. Call this before reading other keys, which a later version may add."""
    node = root.mapping().get("version")
    if node is None:
        return
    text = node.text(lenient=True)
    major = text.partition(".")[0]
    if major not in map(str, range(1, newest + 1)):
        hint = "Upgrade seatrial." if major.isdecimal() and major.strip("0") else f"Write `version: {newest}`."
        raise node.error(f"this release does not read {what} of version {shorten(text, 20)}", hint=hint)
