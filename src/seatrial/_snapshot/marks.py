"""Applies a baseline's marks, which point at the values that differ between starts."""

from collections.abc import Iterable

from seatrial._core.json_values import ABSENT, Json, JsonObject, pointer_parts
from seatrial._snapshot.document import document_of, members, rebuilt, with_document
from seatrial._snapshot.model import FullSnapshot
from seatrial._snapshot.placeholders import matched_to_placeholder


def steadied(fresh: FullSnapshot, marked: FullSnapshot) -> FullSnapshot:
    """`fresh`, with the placeholders of `marked` in the places that it marks."""
    if not marked.unstable:
        return fresh
    return with_document(fresh, with_marked_values(document_of(fresh), document_of(marked), mark_tree(marked.unstable)))


def mark_tree(marks: Iterable[str]) -> JsonObject:
    """Pointers as nested steps. An empty branch is a mark, and covers all below it."""
    tree: JsonObject = {}
    for *steps, last in sorted(filter(None, map(pointer_parts, marks)), key=len, reverse=True):
        branch = tree
        for step in steps:
            branch = branch.setdefault(step, {})
        branch[last] = {}
    return tree


def with_marked_values(fresh: Json, stored: Json, tree: JsonObject) -> Json:
    if not tree or not isinstance(fresh, dict | list):
        return fresh
    parts, stored_parts = dict(members(fresh)), members(stored)
    prefixes = tuple(step[:-1] for step, below in tree.items() if step.endswith("*") and not below)
    if prefixes:
        parts = {key: part for key, part in parts.items() if key in stored_parts or not key.startswith(prefixes)}
    for step, below in tree.items():
        part, stored_part = parts.get(step, ABSENT), stored_parts.get(step, ABSENT)
        parts[step] = (
            with_marked_values(part, stored_part, below) if below else matched_to_placeholder(step, stored_part, part)
        )
    return rebuilt(fresh, parts)


def describe_mark(mark: str) -> str:
    """A mark for people: `tools > search > description`."""
    return " > ".join(pointer_parts(mark))
