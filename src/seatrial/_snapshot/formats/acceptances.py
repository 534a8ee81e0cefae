"""Where a baseline keeps its acceptances: each inside the item that it is about, so that branches merge.

One list for the whole file would have every branch add lines at the same place, which git takes for a conflict.
"""

from collections.abc import Iterable, Iterator

from seatrial._core.json_values import Json, JsonObject
from seatrial._snapshot.formats.parts import damaged, expect, objects, required
from seatrial._snapshot.model import SECTIONS, Acceptance

_ACCEPTED = "$accepted"
_REMOVED = "$removed"  # the only key of an item that is gone, which keeps its place for the sake of its acceptances
_SERVER = "server"


def with_acceptances(document: JsonObject, acceptances: Iterable[Acceptance]) -> JsonObject:
    """A copy of a stored baseline with the acceptances in it."""
    document = document | {_SERVER: _escaped(document[_SERVER])}
    keys = {section.kind: section.key for section in SECTIONS}
    for key in keys.values():
        document[key] = {name: _escaped(item) for name, item in document[key].items()}
    for one in acceptances:
        holder = document[keys[one.kind]].setdefault(one.name, {_REMOVED: {}}) if one.name else document[_SERVER]
        by_id = holder[_REMOVED] if _REMOVED in holder else holder.setdefault(_ACCEPTED, {})
        by_id.setdefault(one.id, []).append({"covers": f"{one.change} {one.before} {one.after}", "reason": one.reason})
    return document


def without_acceptances(document: JsonObject) -> tuple[JsonObject, tuple[Acceptance, ...]]:
    """The reverse of `with_acceptances`."""
    server = required(document, _SERVER, dict)
    found = list(_read(server, _SERVER, ""))
    document = document | {_SERVER: _unescaped(server)}
    for section in SECTIONS:
        items = objects(document, section.key)
        found += (one for name, item in items.items() for one in _read(item, section.kind, name))
        document[section.key] = {name: _unescaped(item) for name, item in items.items() if item.keys() != {_REMOVED}}
    return document, tuple(found)


def _escaped(item: JsonObject) -> JsonObject:
    """Double a leading $ in the server's own keys, so that no server can list an acceptance of its own."""
    return {f"${key}" if key.startswith("$") else key: value for key, value in item.items()}


def _unescaped(item: JsonObject) -> JsonObject:
    return {key.removeprefix("$"): value for key, value in item.items() if key not in (_ACCEPTED, _REMOVED)}


def _read(item: JsonObject, kind: str, name: str) -> Iterator[Acceptance]:
    for key in (_ACCEPTED, _REMOVED):
        for id, entries in expect(item.get(key, {}), dict, f"{key} of {name or kind}").items():
            for entry in expect(entries, list, f"the acceptances of {id}"):
                yield _acceptance(entry, kind, name, id)


def _acceptance(entry: Json, kind: str, name: str, id: str) -> Acceptance:
    reason = required(expect(entry, dict, f"each acceptance of {id}"), "reason", str, id)
    digests = required(entry, "covers", str, id).split()
    if len(digests) != 3:
        raise damaged("covers should hold three digests")
    return Acceptance(kind, name, id, reason, *digests)
