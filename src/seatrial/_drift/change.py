"""A pair of items, and a change between them."""

from typing import Literal, NamedTuple

from seatrial._core.findings import Finding
from seatrial._core.json_values import ABSENT, Json, JsonObject, pointer
from seatrial._core.rules import Rule
from seatrial._snapshot.model import Section

Path = tuple[str, ...]
Direction = Literal["input", "output"]


class Pair(NamedTuple):
    """One item on both sides, or the server itself. An item that one side lacks is empty there."""

    section: Section | None
    old: JsonObject
    new: JsonObject
    old_name: str = ""
    new_name: str = ""
    uncompared: frozenset[str] = frozenset()  # the fields that one side cannot have

    def values(self, field: str) -> tuple[Json, Json]:
        return (None, None) if field in self.uncompared else (self.old.get(field), self.new.get(field))

    def change(
        self,
        rule: Rule,
        message: str,
        *places: Path,
        path: Path = (),
        before: Json = None,
        after: Json = None,
    ) -> "Change":
        finding = rule.finding(
            message,
            kind=self.section.kind if self.section else "server",
            name=self.new_name if self.new else self.old_name,
            path=pointer(path),
            before=ABSENT if before is None else before,
            after=ABSENT if after is None else after,
        )
        return Change(finding, self, places)


class Change(NamedTuple):
    """A finding, and what to copy into a baseline to accept it."""

    finding: Finding
    pair: Pair
    places: tuple[Path, ...] = ()  # within the item; the empty path is all of it
    direction: Direction | None = None  # for a part of a schema, which only `take_changes` can copy


def as_object(value: Json) -> JsonObject:
    return value if isinstance(value, dict) else {}


def how_changed(old: Json, new: Json) -> str:
    return "added" if old in (None, "", []) else "removed" if new in (None, "", []) else "changed"
