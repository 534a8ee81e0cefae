"""Marking what differs between two starts of one server."""

import os
import re
from collections.abc import Iterable, Set
from dataclasses import replace

from seatrial._core.json_values import ABSENT, Json, JsonObject, pointer, pointer_parts, same_json
from seatrial._snapshot.apps import ordered_policy
from seatrial._snapshot.model import (
    RESOURCES,
    SECTIONS,
    FullSnapshot,
    document_of,
    items_of,
    members,
    rebuilt,
    with_document,
    with_items,
)
from seatrial._snapshot.order import SET_KEYWORDS, ordered_item, sorted_values

# Facts about a resource's present content. Some servers put the content itself in the list.
LIVE_RESOURCE_FIELDS = frozenset({"size", "text", "blob"})


def mark_unstable(first: FullSnapshot, second: FullSnapshot) -> FullSnapshot:
    """What two captures agree on, with a mark in `unstable` for each place where they do not."""
    marks: list[str] = []
    agreed = _common_value(document_of(normalized(first)), document_of(normalized(second)), (), marks)
    unstable = tuple(sorted({*first.unstable, *marks}))
    return replace(with_document(first, agreed), unstable=unstable, unknown=first.unknown | second.unknown)


def normalized(snapshot: FullSnapshot) -> FullSnapshot:
    """The snapshot without what changes a baseline's bytes but not the catalog: set order, sizes and dates."""
    items = {
        section: {name: ordered_item(item) for name, item in items_of(snapshot, section).items()}
        for section in SECTIONS
    }
    items[RESOURCES] = {uri: _without_live_fields(item) for uri, item in items[RESOURCES].items()}
    return replace(with_items(snapshot, items), apps={uri: ordered_policy(one) for uri, one in snapshot.apps.items()})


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


VARIES = "<varies>"

_PROSE = ("description", "title", "instructions")
# Two captures are seconds apart, so they agree on parts of a date that will differ tomorrow.
_CALENDAR = (
    r"(?:Mon|Tues?|Wed(?:nes)?|Thu(?:rs)?|Fri|Sat(?:ur)?|Sun)(?:day)?|Jan(?:uary)?|Feb(?:ruary)?|Mar(?:ch)?|Apr(?:il)?"
    r"|May|June?|July?|Aug(?:ust)?|Sep(?:t|tember)?|Oct(?:ober)?|(?:Nov|Dec)(?:ember)?|[AP]M|[A-Z]{1,3}[DS]?T|UTC"
)


def with_placeholders(fresh: FullSnapshot, marked: FullSnapshot) -> FullSnapshot:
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


def placeholder_for(key: str, first: Json, second: Json) -> Json:
    """What to store for two differing values of `key`, or ABSENT. It is the same for any two starts of a server."""
    if (ordered := _in_order(first)) is not ABSENT and same_json(ordered, _in_order(second)):
        return ordered
    if key in _PROSE and isinstance(first, str) and isinstance(second, str):
        return _template(first, second)
    return ABSENT


def matched_to_placeholder(key: str, stored: Json, fresh: Json) -> Json:
    """`stored` if `fresh` differs from it only as one start does from another, or else `fresh`'s placeholder."""
    if isinstance(stored, str) and VARIES in stored:
        return _matched_to_template(stored, fresh) if isinstance(fresh, str) else fresh
    if key not in SET_KEYWORDS and stored is not ABSENT and same_json(stored, _in_order(stored)):
        return fresh if (ordered := _in_order(fresh)) is ABSENT else ordered
    return stored


def _in_order(value: Json) -> Json:
    """A list, or words joined by commas, sorted."""
    if isinstance(value, list) and len(value) > 1:
        return sorted_values(value)
    if isinstance(value, str) and "," in value:
        comma = ", " if ", " in value else ","
        words = value.split(comma)
        if not any(" " in word for word in words):
            return comma.join(sorted(words))
    return ABSENT


def _template(first: str, second: str) -> Json:
    left, right = first.split(), second.split()
    if len(left) != len(right) or sorted(re.findall(r"[\w:.-]+", first)) == sorted(re.findall(r"[\w:.-]+", second)):
        return ABSENT  # in a shuffle, a word keeps its place only by chance
    differing = {index for index, pair in enumerate(zip(left, right, strict=True)) if pair[0] != pair[1]}
    if not differing or not all(_looks_generated(left[at]) or _looks_generated(right[at]) for at in differing):
        return ABSENT
    return _with_varying_words(first, differing)


def _matched_to_template(template: str, text: str) -> str:
    expected, words = template.split(), text.split()
    if len(expected) == len(words) and all(old in (VARIES, new) for old, new in zip(expected, words, strict=True)):
        return template
    return _with_varying_words(text, set())


def _with_varying_words(text: str, positions: set[int]) -> str:
    indexes = iter(range(len(text)))
    return re.sub(
        r"\S+", lambda word: VARIES if next(indexes) in positions or _looks_generated(word[0]) else word[0], text
    )


def _looks_generated(word: str) -> bool:
    return bool(re.search(r"\d|[/\\].*[/\\]", word[:200]) or re.fullmatch(_CALENDAR, word.strip("(),.;")))
