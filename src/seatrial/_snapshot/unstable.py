"""Marking what differs between two starts of one server."""

import os
import re
from collections.abc import Set
from dataclasses import replace

from seatrial._core.json_values import ABSENT, Json, JsonObject, pointer, same_json
from seatrial._snapshot.document import document_of, members, rebuilt, with_document
from seatrial._snapshot.marks import placeholder_for
from seatrial._snapshot.model import RESOURCES, SECTIONS, FullSnapshot, items_of, with_items
from seatrial._snapshot.order import SET_KEYWORDS, ordered_item

# Facts about a resource's present content. Some servers put the content itself in the list.
LIVE_RESOURCE_FIELDS = frozenset({"size", "text", "blob"})


def mark_unstable(first: FullSnapshot, second: FullSnapshot) -> FullSnapshot:
    """What two captures agree on, with a mark in `unstable` for each place where they do not."""
    marks: list[str] = []
    agreed = _common_value(document_of(settled(first)), document_of(settled(second)), (), marks)
    unstable = tuple(sorted({*first.unstable, *marks}))
    return replace(with_document(first, agreed), unstable=unstable, unknown=first.unknown | second.unknown)


def settled(snapshot: FullSnapshot) -> FullSnapshot:
    """The snapshot without what changes a baseline's bytes but not the contract: set order, sizes and dates."""
    items = {
        section: {name: ordered_item(item) for name, item in items_of(snapshot, section).items()}
        for section in SECTIONS
    }
    items[RESOURCES] = {uri: _without_live_fields(item) for uri, item in items[RESOURCES].items()}
    return with_items(snapshot, items)


def _without_live_fields(resource: JsonObject) -> JsonObject:
    kept = {key: value for key, value in resource.items() if key not in LIVE_RESOURCE_FIELDS}
    if isinstance(kept.get("annotations"), dict):
        kept["annotations"] = {key: value for key, value in kept["annotations"].items() if key != "lastModified"}
    return kept


def _common_value(first: Json, second: Json, at: tuple[str, ...], marks: list[str]) -> Json:
    if same_json(first, second):
        return first
    if isinstance(first, dict) and isinstance(second, dict) and not _is_one_value(at):
        return _common_members(first, second, at, marks)
    substitute = placeholder_for(at[-1], first, second)
    if substitute is ABSENT and _are_parallel(first, second) and not _is_one_value(at):
        return rebuilt(first, _common_members(members(first), members(second), at, marks))
    marks.append(pointer(at))
    return substitute


def _is_one_value(at: tuple[str, ...]) -> bool:
    """Whether the path is to data inside a schema, which would be another value with a part left out."""
    return len(at) > 3 and at[-1] in {"const", "default", "examples", *SET_KEYWORDS} and at[-2] != "properties"


def _are_parallel(first: Json, second: Json) -> bool:
    if not isinstance(first, list) or not isinstance(second, list):
        return False
    by_name = "0" not in members(first) and "0" not in members(second)
    return all(isinstance(item, dict) for item in first + second) and (by_name or len(first) == len(second))


def _common_members(first: JsonObject, second: JsonObject, at: tuple[str, ...], marks: list[str]) -> JsonObject:
    shared = [key for key in first if key in second]
    unshared = first.keys() ^ second.keys()
    if at == (RESOURCES.key,):
        for prefix, uris in _by_prefix(unshared).items():
            marks.append(pointer((*at, f"{prefix}*")))
            shared = [uri for uri in shared if not _is_live_resource(uri, prefix, uris)]
    elif len(shared) < min(len(first), len(second)) and any(map(_has_digit, unshared)):
        marks.append(
            pointer((*at, f"{_stable_prefix(unshared)}*"))
        )  # generated names, which the next start changes too
    else:
        marks += [pointer((*at, key)) for key in unshared]
    return {
        key: value
        for key in shared
        if (value := _common_value(first[key], second[key], (*at, key), marks)) is not ABSENT
    }


def _by_prefix(uris: Set[str]) -> dict[str, set[str]]:
    schemes: dict[str, set[str]] = {}
    for uri in uris:
        scheme, colon, _ = uri.partition(":")
        schemes.setdefault(scheme + colon if colon else "", set()).add(uri)
    return {
        scheme + _stable_prefix({uri.removeprefix(scheme) for uri in group}): group for scheme, group in schemes.items()
    }


def _stable_prefix(names: Set[str]) -> str:
    """The whole words that all the names begin with, up to the first that holds a digit."""
    common = os.path.commonprefix(sorted(names))  # noqa: RUF071 - these are names, not paths
    before_digits = re.split(r"\d", common, maxsplit=1)[0]
    return before_digits[: max((at + 1 for at, char in enumerate(before_digits) if not char.isalnum()), default=0)]


def _is_live_resource(uri: str, prefix: str, unshared: Set[str]) -> bool:
    """Whether a resource in both captures is live data too. Beside `log://17`, `log://index` is not."""
    if not uri.startswith(prefix):
        return False
    return _has_digit(uri.removeprefix(prefix)) or not any(_has_digit(other.removeprefix(prefix)) for other in unshared)


def _has_digit(text: str) -> bool:
    return any(map(str.isdigit, text))
