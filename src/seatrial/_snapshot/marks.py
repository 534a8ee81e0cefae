"""A baseline's marks, which point at the values that differ between starts, and the placeholders stored there.

Prose keeps its stable words, a shuffled list keeps its members, and anything else is left out.
"""

import re
from collections.abc import Iterable

from seatrial._core.json_values import ABSENT, Json, JsonObject, pointer_parts, same_json
from seatrial._snapshot.document import document_of, members, rebuilt, with_document
from seatrial._snapshot.model import FullSnapshot
from seatrial._snapshot.order import SET_KEYWORDS, sorted_values

VARIES = "<varies>"

_PROSE = ("description", "title", "instructions")
# Two captures are seconds apart, so they agree on parts of a date that will differ tomorrow.
_CALENDAR = (
    r"(?:Mon|Tues?|Wed(?:nes)?|Thu(?:rs)?|Fri|Sat(?:ur)?|Sun)(?:day)?|Jan(?:uary)?|Feb(?:ruary)?|Mar(?:ch)?|Apr(?:il)?"
    r"|May|June?|July?|Aug(?:ust)?|Sep(?:t|tember)?|Oct(?:ober)?|(?:Nov|Dec)(?:ember)?|[AP]M|[A-Z]{1,3}[DS]?T|UTC"
)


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
