"""The Snapshot: all that a server promises its clients."""

import json
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, fields, replace
from typing import NamedTuple, Self, TypeVar

from seatrial._core.errors import UsageError
from seatrial._core.json_values import ABSENT, Json, JsonObject
from seatrial._core.text import listing, shorten


class Section(NamedTuple):
    """One of the four lists."""

    key: str  # in a list result, in a baseline, and at the head of pointers into a snapshot
    attribute: str
    identity: str  # the field that tells its items apart
    kind: str  # in findings


TOOLS = Section("tools", "tools", "name", "tool")
PROMPTS = Section("prompts", "prompts", "name", "prompt")
RESOURCES = Section("resources", "resources", "uri", "resource")
TEMPLATES = Section("resourceTemplates", "resource_templates", "uriTemplate", "template")
SECTIONS = (TOOLS, PROMPTS, RESOURCES, TEMPLATES)


class Acceptance(NamedTuple):
    """The reason that was given for one change, with digests that tell that change from others with its id."""

    kind: str  # of the item, as in findings
    name: str  # empty for the server itself
    id: str
    reason: str
    change: str
    before: str  # the whole item, as the baseline had it and as the acceptance left it
    after: str


@dataclass(frozen=True, kw_only=True)
class Snapshot:
    """A server's catalog. Each item is as the server listed it, under its name, URI or URI template."""

    server_name: str = ""
    server_version: str = ""
    protocol: str | None = None  # None when it is not known, as for `capabilities`
    capabilities: JsonObject | None = None
    instructions: str | None = None
    tools: Mapping[str, JsonObject] = field(default_factory=dict)
    prompts: Mapping[str, JsonObject] = field(default_factory=dict)
    resources: Mapping[str, JsonObject] = field(default_factory=dict)
    resource_templates: Mapping[str, JsonObject] = field(default_factory=dict)


@dataclass(frozen=True, kw_only=True, eq=False)
class FullSnapshot(Snapshot):
    """A snapshot with the rest of what a capture or a baseline knows. Every snapshot that seatrial makes is one."""

    # The rest of serverInfo: title, description, icons and websiteUrl.
    server_details: JsonObject = field(default_factory=dict, repr=False)
    # By URI, the CSP and permissions of each MCP App that a tool names and that could be read.
    apps: Mapping[str, JsonObject] = field(default_factory=dict, repr=False)
    # What the source does not record, and so is unknown rather than absent: a whole section ("prompts"), a field of
    # its items ("tools.title"), their fields outside the specification ("tools.other"), "instructions", "server" (the
    # details above), "capabilities.flags" (some names alone are known) or "protocol" (the one given is only an offer).
    # "gated" stands for what only a client with capabilities is shown.
    unknown: frozenset[str] = field(default=frozenset(), repr=False)
    # Pointers to values that differ from one start to the next: "/tools/search/inputSchema/properties/q/default",
    # "/instructions", or a whole section, as in "/resources". They raise no drift.
    unstable: tuple[str, ...] = field(default=(), repr=False)
    # By tool name, the shapes of the answers that probing saw.
    shapes: Mapping[str, Json] = field(default_factory=dict, repr=False)
    # The reasons given to `baseline accept`.
    acceptances: tuple[Acceptance, ...] = field(default=(), repr=False)
    # Those that version 0.1 was given, which it kept by finding id alone.
    accepted: Mapping[str, str] = field(default_factory=dict, repr=False)
    # The names of the client capabilities that the capture declared. None if the source does not say, as version 0.1
    # did not, which declared none.
    client_capabilities: tuple[str, ...] | None = field(default=None, repr=False, compare=False)
    # What a client without capabilities was shown, if that was captured too and differs.
    plain: "FullSnapshot | None" = field(default=None, repr=False, compare=False)
    # How and when it was captured, for the formats that store it: "transport" and "capturedAt".
    origin: Mapping[str, str] = field(default_factory=dict, repr=False, compare=False)
    # What its source holds beside the contract, and was not read: keys of a file, or files of a folder.
    left_out: tuple[str, ...] = field(default=(), repr=False, compare=False)

    @classmethod
    def of(cls, snapshot: Snapshot) -> Self:
        return snapshot if isinstance(snapshot, cls) else cls(**vars(snapshot))

    @property
    def reasons(self) -> dict[str, str]:
        """By finding id, the latest reason."""
        return {**self.accepted, **{one.id: one.reason for one in self.acceptances}}

    def __eq__(self, other: object) -> bool:
        """Compare by content, so that a full snapshot with nothing extra equals a plain one."""
        names = [one.name for one in fields(self) if one.compare]
        return isinstance(other, Snapshot) and all(getattr(self, n) == getattr(self.of(other), n) for n in names)


AnySnapshot = TypeVar("AnySnapshot", bound=Snapshot)


def as_shown_to(snapshot: FullSnapshot, other: FullSnapshot) -> FullSnapshot:
    """The snapshot as the client that captured `other` would have seen it, where that is known."""
    if other.client_capabilities or snapshot.plain is None:
        return snapshot
    seen = with_document(snapshot, document_of(snapshot.plain))
    return replace(seen, client_capabilities=(), plain=None, unknown=snapshot.unknown | {"gated"})


def items_of(snapshot: Snapshot, section: Section) -> Mapping[str, JsonObject]:
    items: Mapping[str, JsonObject] = getattr(snapshot, section.attribute)
    return items


def with_items(snapshot: AnySnapshot, items: Mapping[Section, Mapping[str, JsonObject]]) -> AnySnapshot:
    changes: JsonObject = {section.attribute: found for section, found in items.items()}
    return replace(snapshot, **changes)


def identity_of(snapshot: Snapshot) -> dict[str, str]:
    """The `server` of a report."""
    known = {"name": snapshot.server_name, "version": snapshot.server_version, "protocol": snapshot.protocol}
    return {key: value for key, value in known.items() if value}


def left_out_notes(*snapshots: FullSnapshot) -> tuple[str, ...]:
    parts = dict.fromkeys(shorten(part, 80) for snapshot in snapshots for part in snapshot.left_out)
    return (f"Not read from the snapshot: {listing(parts, most=8)}.",) if parts else ()


def keyed(section: Section, items: Iterable[Json]) -> dict[str, JsonObject]:
    """Items by identity. The first of a name wins, and nameless ones drop out: the catalog rules report both."""
    found: dict[str, JsonObject] = {}
    for item in items:
        if isinstance(item, dict) and isinstance(item.get(section.identity), str):
            found.setdefault(item[section.identity], item)
    return found


def only(item: JsonObject, keys: Iterable[str]) -> JsonObject:
    """The item with just these keys, where they are not null."""
    return {key: item[key] for key in keys if item.get(key) is not None}


def create_snapshot(
    *,
    server_name: str = "",
    server_version: str = "",
    tools: Iterable[JsonObject] = (),
    resources: Iterable[JsonObject] = (),
    prompts: Iterable[JsonObject] = (),
    resource_templates: Iterable[JsonObject] = (),
    protocol: str | None = None,
    capabilities: JsonObject | None = None,
    instructions: str | None = None,
) -> FullSnapshot:
    """A snapshot from lists of plain dicts, as MCP's list results hold them, or of the Python SDK's objects."""
    listed = list(resources or ())
    return FullSnapshot(
        server_name=server_name,
        server_version=server_version,
        protocol=protocol,
        capabilities=_as_sent(capabilities, "capabilities"),
        instructions=instructions,
        tools=_checked(TOOLS, tools),
        prompts=_checked(PROMPTS, prompts),
        resources=_checked(RESOURCES, (item for item in listed if not _is_template(item))),
        resource_templates=_checked(TEMPLATES, [*(resource_templates or ()), *filter(_is_template, listed)]),
    )


def _is_template(item: Json) -> bool:
    return isinstance(item, dict) and "uriTemplate" in item and "uri" not in item


def _checked(section: Section, items: Iterable[Json]) -> dict[str, JsonObject]:
    found: dict[str, JsonObject] = {}
    for index, given in enumerate(items or ()):
        item = _as_sent(given, f"{section.attribute}[{index}]")
        identity = item.get(section.identity) if isinstance(item, dict) else None
        if not isinstance(identity, str):
            raise UsageError(
                f"{section.attribute}[{index}] has no {section.identity!r}",
                hint=f"Give each {section.kind} as a dict, in the form that the server lists it.",
            )
        if spelt := {"input_schema", "output_schema", "mime_type"} & item.keys():
            hint = "Use the protocol's own keys: with the Python SDK, model_dump(by_alias=True, exclude_none=True)."
            raise UsageError(f"{section.attribute}[{index}] has the key {min(spelt)!r}", hint=hint)
        if identity in found:
            raise UsageError(f"{section.attribute} holds {identity!r} twice", hint="Keep one of the two.")
        found[identity] = item
    return found


def _as_sent(value: object, what: str) -> Json:
    """A copy as a client would receive it, so that a tuple is the same as a list."""
    if callable(dump := getattr(value, "model_dump", None)):  # the Python SDK's own types
        value = dump(mode="json", by_alias=True, exclude_none=True)
    try:
        return json.loads(json.dumps(value))
    except (TypeError, ValueError, RecursionError) as error:
        raise UsageError(f"{what} is not JSON: {error}", hint="Give it as the server lists it.") from None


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
        **({"apps": dict(snapshot.apps)} if snapshot.apps else {}),
    }


def with_document(snapshot: FullSnapshot, document: JsonObject) -> FullSnapshot:
    """The catalog in `document`, with the marks, shapes and reasons of `snapshot`."""
    server = document.get("server", {})
    changed = replace(
        snapshot,
        server_name=server.get("name") or "",
        server_version=server.get("version") or "",
        protocol=document.get("protocol"),
        capabilities=document.get("capabilities"),
        instructions=document.get("instructions"),
        apps=document.get("apps") or {},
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
