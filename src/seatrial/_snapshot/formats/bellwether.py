"""Bellwether's baseline, of which only the declared interface is read."""

from seatrial._core.json_values import JsonObject
from seatrial._snapshot.formats.parts import listed, major_version, optional, required, strings, too_new
from seatrial._snapshot.model import (
    PROMPTS,
    RESOURCES,
    SECTIONS,
    TEMPLATES,
    TOOLS,
    FullSnapshot,
    Section,
    only,
    with_items,
)

_STORED = {
    TOOLS: ("name", "title", "description", "inputSchema", "outputSchema", "annotations", "execution"),
    PROMPTS: ("name", "title", "description", "arguments"),
    RESOURCES: ("uri", "name", "title", "description", "mimeType", "annotations", "size"),
    TEMPLATES: ("uriTemplate", "name", "title", "description", "mimeType"),
}
_NOT_STORED = frozenset(
    {"server", "capabilities.flags", "resourceTemplates.annotations", "prompts.arguments.title"}
    | {f"{section.key}.{field}" for section in SECTIONS for field in ("icons", "_meta", "other")}
)


def read(document: JsonObject) -> FullSnapshot:
    version = required(document, "version", str)
    major = major_version(version, "version")
    if major > 2:
        raise too_new(f"Bellwether {version}")
    server = required(document, "server", dict)
    lists = required(document, "capabilities", dict)
    required(lists, "tools", list, "capabilities")
    items = {section: _declared(lists, section) for section in SECTIONS}
    instructions = optional(server, "instructions", str, "server")
    unknown = set(_NOT_STORED)
    if major < 2 or version.startswith("2.0."):
        # What these releases stored is not documented, so only what the file shows counts as known.
        unknown |= _absent_everywhere(items) | ({"instructions"} if instructions is None else set())
    snapshot = FullSnapshot(
        server_name=optional(server, "name", str, "server") or "",
        server_version=optional(server, "version", str, "server") or "",
        protocol=optional(server, "protocolVersion", str, "server"),
        capabilities={name: {} for name in strings(server, "capabilities", "server")},
        instructions=instructions,
        unknown=frozenset(unknown),
    )
    return with_items(snapshot, items)


def _declared(lists: JsonObject, section: Section) -> dict[str, JsonObject]:
    items = listed(section, optional(lists, section.key, list, "capabilities") or ())
    return {name: only(item, _STORED[section]) for name, item in items.items()}


def _absent_everywhere(items: dict[Section, dict[str, JsonObject]]) -> set[str]:
    return {section.key for section, found in items.items() if not found and section is not TOOLS} | {
        f"{section.key}.{field}"
        for section, found in items.items()
        for field in _STORED[section]
        if found and not any(field in item for item in found.values())
    }
