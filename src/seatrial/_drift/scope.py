"""What two snapshots can be compared on, given their file formats and protocol revisions."""

from collections.abc import Iterator, Mapping

from seatrial._core.json_values import Json, JsonObject, same_json
from seatrial._core.text import count, listing
from seatrial._drift.change import Pair
from seatrial._snapshot.model import SECTIONS, FullSnapshot, Section, items_of, left_out_notes

# The first and last revision to have each field, for the fields that some revision lacks.
Spans = Mapping[str, tuple[str, str]]
_OPEN_ENDED = "9999"
_ITEM_SPANS: Spans = {
    "title": ("2025-06-18", _OPEN_ENDED),
    "_meta": ("2025-06-18", _OPEN_ENDED),
    "icons": ("2025-11-25", _OPEN_ENDED),
}
_TOOL_SPANS: Spans = {
    **_ITEM_SPANS,
    "annotations": ("2025-03-26", _OPEN_ENDED),
    "outputSchema": ("2025-06-18", _OPEN_ENDED),
    "execution": ("2025-11-25", "2025-11-25"),
}
SERVER_SPANS: Spans = {
    "title": ("2025-06-18", _OPEN_ENDED),
    **dict.fromkeys(("description", "icons", "websiteUrl"), ("2025-11-25", _OPEN_ENDED)),
}
CAPABILITY_SPANS: Spans = {
    "completions": ("2025-03-26", _OPEN_ENDED),
    "tasks": ("2025-11-25", "2025-11-25"),
    "extensions": ("2026-07-28", _OPEN_ENDED),
}
_PLURALS = {"tool": "tools", "prompt": "prompts", "resource": "resources", "template": "resource templates"}


def _server_fields(side: FullSnapshot) -> list[Json]:
    return [side.server_name, side.protocol, side.capabilities, side.instructions, side.server_details]


class Scope:
    """Two snapshots under comparison, with a record of what was left out and of which items differ."""

    def __init__(self, before: FullSnapshot, after: FullSnapshot) -> None:
        self.before, self.after = before, after
        self.unknown = before.unknown | after.unknown
        # A server may send what its revision lacks, and then two captures at that revision can be compared on it.
        self._revisions_differ = before.protocol != after.protocol or "protocol" in self.unknown
        self.server_differs = not same_json(_server_fields(before), _server_fields(after))
        self._not_in_format: set[str] = set()
        self._not_in_revision: set[str] = set()
        self.changed_meta: list[str] = []
        self.unread_apps: set[str] = set()  # whose policy only one side has
        self.changed_pairs: list[Pair] = []  # added items too

    def uncompared_in_item(self, section: Section, old: JsonObject, new: JsonObject) -> frozenset[str]:
        head = f"{section.key}."
        unstored = {field.removeprefix(head) for field in self.unknown if field.startswith(head)}
        label = f"{section.kind} "
        self._not_in_format.update(label + field for field in unstored if old.get(field) or new.get(field))
        spans = _TOOL_SPANS if section.kind == "tool" else _ITEM_SPANS
        return frozenset(unstored) | self.uncompared_by_revision(spans, old, new, label)

    def uncompared_by_revision(self, spans: Spans, old: JsonObject, new: JsonObject, label: str) -> frozenset[str]:
        if not self._revisions_differ:
            return frozenset()
        uncompared = frozenset(
            field
            for field, (first, last) in spans.items()
            for revision, item in ((self.before.protocol, old), (self.after.protocol, new))
            if revision and item.get(field) is None and not first <= revision <= last
        )
        self._not_in_revision.update(label + field for field in uncompared if field in old or field in new)
        return uncompared

    def notes(self) -> Iterator[str]:
        yield from left_out_notes(self.before, self.after)
        if missing := [*self._unknown_parts(), *sorted(self._not_in_format)]:
            yield f"Not compared, since one side does not record them: {listing(missing, most=12)}."
        if fields := sorted(self._not_in_revision - self._not_in_format):
            yield f"Not compared, since one side's protocol revision lacks them: {listing(fields, most=12)}."
        ours, theirs = (side.client_capabilities or () for side in (self.before, self.after))
        if ours != theirs and any(
            items_of(self.before, section).keys() != items_of(self.after, section).keys() for section in SECTIONS
        ):
            yield "The two sides were captured with different client capabilities, which may be why their lists differ."
        if marks := {*self.before.unstable, *self.after.unstable}:
            yield f"Left aside as unstable between starts: {count(len(marks), 'value')}."
        if apps := sorted(self.unread_apps):
            yield f"Not compared, since only one side read them: the CSP and permissions of {listing(apps, most=3)}."
        if self.changed_meta:
            yield f"_meta changed, which is not counted as drift, in {listing(self.changed_meta, most=3)}."

    def _unknown_parts(self) -> Iterator[str]:
        """The parts that one side has and the other does not record. Unknown tools are always named."""
        sides = ((self.before, self.after), (self.after, self.before))
        for section in SECTIONS:
            if any(
                section.key in side.unknown and (items_of(other, section) or section.kind == "tool")
                for side, other in sides
            ):
                yield _PLURALS[section.kind]
        if "gated" in self.unknown:
            yield "what only a client with capabilities is shown"
        if any("instructions" in side.unknown and other.instructions for side, other in sides):
            yield "server instructions"
        if any("server" in side.unknown and other.server_details for side, other in sides):
            yield "server details"
        if any(side.capabilities is None and other.capabilities for side, other in sides):
            yield "capabilities"
        elif any("capabilities.flags" in side.unknown - other.unknown for side, other in sides):
            yield "capability flags"
