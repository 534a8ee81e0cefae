"""Honouring the unstable marks of a baseline."""

from collections.abc import Iterable

from seatrial._core.json_values import ABSENT, Json, JsonObject, pointer_parts
from seatrial._snapshot.document import document_of, members, rebuilt, with_document
from seatrial._snapshot.model import FullSnapshot


def steadied(fresh: FullSnapshot, marked: FullSnapshot) -> FullSnapshot:
    """`fresh`, with the stand-ins of `marked` in the places that it marks."""
    if not marked.unstable:
        return fresh
    return with_document(fresh, steadied_value(document_of(fresh), document_of(marked), mark_tree(marked.unstable)))


def mark_tree(marks: Iterable[str]) -> JsonObject:
    """Pointers as nested steps. An empty branch is a mark, and covers all below it."""
    tree: JsonObject = {}
    for *steps, last in sorted(filter(None, map(pointer_parts, marks)), key=len, reverse=True):
        branch = tree
        for step in steps:
            branch = branch.setdefault(step, {})
        branch[last] = {}
    return tree


def steadied_value(fresh: Json, stored: Json, tree: JsonObject) -> Json:
    if not tree or not isinstance(fresh, dict | list):
        return fresh
    from seatrial._snapshot.placeholders import restated

    parts, stored_parts = dict(members(fresh)), members(stored)
    prefixes = tuple(step[:-1] for step, below in tree.items() if step.endswith("*") and not below)
    if prefixes:
        parts = {key: part for key, part in parts.items() if key in stored_parts or not key.startswith(prefixes)}
    for step, below in tree.items():
        part, stored_part = parts.get(step, ABSENT), stored_parts.get(step, ABSENT)
        parts[step] = steadied_value(part, stored_part, below) if below else restated(step, stored_part, part)
    return rebuilt(fresh, parts)


def describe_mark(mark: str) -> str:
    """A mark for people: `tools > search > description`."""
    return " > ".join(pointer_parts(mark))
