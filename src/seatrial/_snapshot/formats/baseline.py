"""seatrial's own format. docs/formats.md describes it; every later release must read what this writes."""

from seatrial._core.errors import UsageError
from seatrial._core.json_values import JsonObject
from seatrial._core.text import shorten
from seatrial._protocol.capabilities import checked_names
from seatrial._snapshot.formats.acceptances import with_acceptances, without_acceptances
from seatrial._snapshot.formats.parts import (
    UnreadableError,
    damaged,
    expect,
    major_version,
    objects,
    optional,
    required,
    reviewable,
    strings,
    too_new,
)
from seatrial._snapshot.model import SECTIONS, FullSnapshot, Section, document_of, items_of, with_document

FAMILY = "seatrial-baseline"
# Version 2 is version 1 with acceptances inside the items. A file that has none stays readable to every release.
_PLAIN, _WITH_ACCEPTANCES = f"{FAMILY}/1", f"{FAMILY}/2"
VERSION = 2
_CLIENT, _PLAIN_VIEW = "clientCapabilities", "withoutCapabilities"


def text_of(snapshot: FullSnapshot) -> str:
    document = stored_form(snapshot)
    if snapshot.acceptances:
        document = with_acceptances(document, snapshot.acceptances) | {"format": _WITH_ACCEPTANCES}
    return reviewable(document, sort_keys=True)


def stored_form(snapshot: FullSnapshot) -> JsonObject:
    marks = {
        "accepted": dict(snapshot.accepted),
        "shapes": dict(snapshot.shapes),
        "unknown": sorted(snapshot.unknown),
        "unstable": sorted(set(snapshot.unstable)),
    }
    return {
        "format": _PLAIN,
        **document_of(snapshot),
        **client_entry(snapshot),
        **{key: value for key, value in marks.items() if value},
        **{section.key: _without_identities(snapshot, section) for section in SECTIONS},
    }


def _without_identities(snapshot: FullSnapshot, section: Section) -> JsonObject:
    return {
        name: {key: value for key, value in item.items() if key != section.identity}
        for name, item in items_of(snapshot, section).items()
    }


def read(document: JsonObject) -> FullSnapshot:
    version = major_version(document["format"].partition("/")[2], "the end of format")
    if version > VERSION:
        raise too_new(document["format"])
    if document["format"] not in (_PLAIN, _WITH_ACCEPTANCES):
        raise damaged(f"format should be {_PLAIN} or {_WITH_ACCEPTANCES}")
    document, acceptances = (document, ()) if document["format"] == _PLAIN else without_acceptances(document)
    server = required(document, "server", dict)
    for key in ("name", "version"):
        optional(server, key, str, "server")
    for key, kind in (("protocol", str), ("capabilities", dict), ("instructions", str)):
        optional(document, key, kind)
    if optional(document, "apps", dict):
        objects(document, "apps")
    accepted = optional(document, "accepted", dict) or {}
    marks = FullSnapshot(
        unknown=frozenset(strings(document, "unknown")),
        unstable=unstable_marks(document),
        shapes=optional(document, "shapes", dict) or {},
        acceptances=acceptances,
        client_capabilities=client_capabilities(document),
        plain=plain_view(document),
        accepted={key: expect(reason, str, f"accepted.{key}") for key, reason in accepted.items()},
    )
    return with_document(marks, document | {section.key: _with_identities(document, section) for section in SECTIONS})


def client_entry(snapshot: FullSnapshot) -> JsonObject:
    """The keys that say which client was shown the snapshot, and what a client without capabilities was."""
    entry: JsonObject = {} if snapshot.client_capabilities is None else {_CLIENT: list(snapshot.client_capabilities)}
    return entry | ({_PLAIN_VIEW: stored_form(snapshot.plain)} if snapshot.plain else {})


def plain_view(parent: JsonObject) -> FullSnapshot | None:
    if (stored := optional(parent, _PLAIN_VIEW, dict)) is None:
        return None
    return read({key: value for key, value in stored.items() if key != _PLAIN_VIEW} | {"format": _PLAIN})


def client_capabilities(parent: JsonObject) -> tuple[str, ...] | None:
    try:
        return checked_names(strings(parent, _CLIENT)) if _CLIENT in parent else None
    except UsageError as error:
        raise UnreadableError(f"cannot be read: {error.message}", f"{error.hint} Or upgrade seatrial.") from None


def unstable_marks(parent: JsonObject) -> tuple[str, ...]:
    marks = strings(parent, "unstable")
    if not all(mark.startswith("/") for mark in marks):
        raise damaged("each entry of unstable should be a JSON pointer, which begins with /")
    return tuple(marks)


def _with_identities(document: JsonObject, section: Section) -> dict[str, JsonObject]:
    items = objects(document, section.key)
    for name, item in items.items():
        if item.get(section.identity, name) != name:
            raise damaged(f"{section.key}.{shorten(name, 100)} holds another {section.identity} than its key")
    return {name: {section.identity: name, **item} for name, item in items.items()}
