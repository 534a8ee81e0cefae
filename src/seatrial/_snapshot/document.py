"""A snapshot as one JSON value, so that a pointer can name any part of it."""

from collections.abc import Sequence
from dataclasses import replace

from seatrial._core.json_values import ABSENT, Json, JsonObject
from seatrial._snapshot.model import SECTIONS, FullSnapshot, items_of, with_items


def document_of(snapshot: FullSnapshot) -> JsonObject:
    known = {
        "protocol": snapshot.protocol,
        "capabilities": snapshot.capabilities,
        "instructions": snapshot.instructions,
    }
    return {
        "server": {**snapshot.server_details, "name": snapshot.server_name, "version": snapshot.server_version},
        **{key: value for key, value in known.items() if value is not None},
        **{section.key: dict(items_of(snapshot, section)) for section in SECTIONS},
    }


def with_document(snapshot: FullSnapshot, document: JsonObject) -> FullSnapshot:
    """The contract in `document`, with the marks, shapes and reasons of `snapshot`."""
    server = document.get("server", {})
    changed = replace(
        snapshot,
        server_name=server.get("name") or "",
        server_version=server.get("version") or "",
        protocol=document.get("protocol"),
        capabilities=document.get("capabilities"),
        instructions=document.get("instructions"),
        server_details={key: value for key, value in server.items() if key not in ("name", "version")},
    )
    return with_items(changed, {section: document.get(section.key, {}) for section in SECTIONS})


def members(value: Json) -> JsonObject:
    """The parts of a value by pointer step. Prompt arguments go by name, so that adding one moves no other."""
    if isinstance(value, dict):
        return value
    if not isinstance(value, list):
        return {}
    named = {item["name"]: item for item in value if isinstance(item, dict) and isinstance(item.get("name"), str)}
    return named if len(named) == len(value) else {str(index): item for index, item in enumerate(value)}


def rebuilt(like: Json, parts: JsonObject) -> Json:
    """The reverse of `members`."""
    kept = {key: part for key, part in parts.items() if part is not ABSENT}
    return list(kept.values()) if isinstance(like, list) else kept


def copied_at(target: Json, source: Json, path: Sequence[str]) -> Json:
    """A copy of `target` that has what `source` has at `path`, or nothing there if `source` has nothing."""
    if not path:
        return source
    parts = members(target)
    part = copied_at(parts.get(path[0], ABSENT), members(source).get(path[0], ABSENT), path[1:])
    if part is ABSENT and path[0] not in parts:
        return target
    return rebuilt(target if isinstance(target, dict | list) else source, {**parts, path[0]: part})
