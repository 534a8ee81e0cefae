"""How an answer differs from its golden, in each mode."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from seatrial._behaviour.golden.model import Golden, blocks_of
from seatrial._behaviour.golden.view import ComparableResult
from seatrial._behaviour.paths import Steps, path_text
from seatrial._behaviour.volatile import EPOCH
from seatrial._core.excerpts import common_prefix_length, excerpt, line_excerpts
from seatrial._core.json_values import Json, JsonObject, json_type, one_line, same_json
from seatrial._core.text import count, listing

_EXCERPT = 60
_MOST_DIFF_LINES = 200
_MOST_LINES_ALIGNED = 2_000  # difflib is quadratic


class Mismatch(NamedTuple):
    differences: list[str]
    diff: str


def mismatch(golden: Golden, result: JsonObject) -> Mismatch | None:
    kept = golden.normalized(golden.result), golden.normalized(result)
    old, new = (ComparableResult(side, golden.allow) for side in kept)
    if (key := old.repeating_key()) is not None and key == new.repeating_key():
        for side in (old, new):
            side.data["structuredContent"][key] = "<the text>"  # so that a difference is told once
    elif old.is_mirrored() and new.is_mirrored():
        for side in (old, new):
            side.data["content"] = []
    if old.data.get("isError") != new.data.get("isError"):
        differences = ["the answer is now an error" if new.data.get("isError") else "the answer is no longer an error"]
    elif golden.mode != "structural":
        differences = list(_value_differences(old.data, new.data, (), spacing=golden.mode == "exact"))
    elif differences := list(dict.fromkeys(_structure_differences(old, new))):
        return Mismatch(differences, _diff(*(sorted(set(_shape_lines(side.shaped))) for side in (old, new))))
    else:
        differences = list(_prose_differences(old, new))
    if differences:
        return Mismatch(list(dict.fromkeys(differences)), _diff(list(_lines(old.data)), list(_lines(new.data))))
    if golden.mode == "exact" and not old.loosened and not new.loosened and not same_json(*kept):
        before, after = (_raw_lines(side) for side in kept)
        return Mismatch(["the text holds the same JSON, in another layout or key order"], _diff(before, after))
    return None


def _subject(at: Steps) -> str:
    """A field's name in a message: the same in structuredContent and in the text, so that it is reported once."""
    if at[:1] == ("structuredContent",) and len(at) > 1:
        return path_text(at[1:])
    if at[:3] in (("content", 0, "text"), ("content", "*", "text")):
        return path_text(at[3:]) if at[3:] else "the text"
    return path_text(at)


def _value_differences(old: Json, new: Json, at: Steps, *, spacing: bool) -> Iterator[str]:
    if isinstance(old, dict) and isinstance(new, dict):
        for key in {**old, **new}:
            if key in old and key in new:
                yield from _value_differences(old[key], new[key], (*at, key), spacing=spacing)
            else:
                yield f"{_subject((*at, key))} is {'missing' if key in old else 'new'}"
    elif isinstance(old, list) and isinstance(new, list):
        if len(old) != len(new):
            yield f"{_subject(at)} now has {count(len(new), 'item')} (was {len(old):,})"
        else:
            for index, pair in enumerate(zip(old, new, strict=True)):
                yield from _value_differences(*pair, (*at, index), spacing=spacing)
    elif old != new and _is_binary(at):
        yield f"{_subject(at)} has other bytes"
    elif not same_json(old, new) and (spacing or not _same_words(old, new)):
        before, after = _excerpts(old, new)
        yield f"{_subject(at)} is now {after} (was {before})"


def _is_binary(at: Steps) -> bool:
    return at[:1] == ("content",) and at[2:] in (("data",), ("resource", "blob"))


def _same_words(old: Json, new: Json) -> bool:
    return isinstance(old, str) and isinstance(new, str) and old.split() == new.split()


def _excerpts(old: Json, new: Json) -> list[str]:
    """Both values as short texts. Long ones keep their first difference."""
    texts = [one_line(old), one_line(new)]
    shared = common_prefix_length(*texts)
    start = texts[0].rfind(" ", 0, shared - 20) + 1 if shared > _EXCERPT - 10 else 0
    return [("..." if start else "") + excerpt(text[start:], _EXCERPT + 20, shared - start) for text in texts]


def _structure_differences(old: ComparableResult, new: ComparableResult) -> Iterator[str]:
    kinds = [sorted({str(block.get("type")) for block in blocks_of(side.data)}) for side in (old, new)]
    # A list that is returned as one block for each item may be empty.
    if kinds[0] != kinds[1] and (all(kinds) or not old.has_own_structure):
        yield f"the content is now {listing(kinds[1]) or 'empty'} (was {listing(kinds[0]) or 'empty'})"
    else:
        yield from _shape_differences([old.shaped], [new.shaped], ())


def _prose_differences(old: ComparableResult, new: ComparableResult) -> Iterator[str]:
    """The differences in an answer that is only prose, where comparing structure would let every answer pass."""
    before, after = ([text for _, text in side.texts()] for side in (old, new))
    if not old.has_own_structure and all(isinstance(text, str) for text in (*before, *after)):
        yield from _value_differences("\n".join(before), "\n".join(after), ("content", 0, "text"), spacing=False)


def _shape_differences(old: Sequence[Json], new: Sequence[Json], at: Steps) -> Iterator[str]:
    """The differences in keys and types. Each side is all the values at one place, such as a list's items."""
    if not old or not new:
        return
    before, after = ({_type(value) for value in side} for side in (old, new))
    if not after <= before:
        yield f"{_subject(at)} is now {' or '.join(sorted(after))} (was {' or '.join(sorted(before))})"
        return
    olds, news = ([_by_key(value) for value in side if isinstance(value, dict)] for side in (old, new))
    for key in dict.fromkeys(key for value in (*olds, *news) for key in value) if news else ():
        had, has = ([value[key] for value in side if key in value] for side in (olds, news))
        if not had:
            yield f"{_subject((*at, key))} is new"
        elif len(had) == len(olds) and len(has) < len(news):
            yield f"{_subject((*at, key))} is missing"
        yield from _shape_differences(had, has, (*at, key))
    had, has = ([item for value in side if isinstance(value, list) for item in value] for side in (old, new))
    yield from _shape_differences(had, has, (*at, "*"))


def _by_key(value: JsonObject) -> JsonObject:
    """The object with its numbered placeholder keys merged, since a map by UUID or time is in effect a list."""
    return {re.sub(r"(?<=>)#\d+$", "", key): item for key, item in value.items()}


def _type(value: Json) -> str:
    name = "number" if value == EPOCH else json_type(value).replace("integer", "number")
    return name if name == "null" else f"an {name}" if name[0] in "ao" else f"a {name}"


def _lines(value: Json, at: Steps = ()) -> Iterator[str]:
    """One line for each value, with its path, so that a line of the diff can be read alone."""
    if isinstance(value, dict) and value:
        for key in sorted(value):
            yield from _lines(value[key], (*at, key))
    elif isinstance(value, list) and value:
        for index, item in enumerate(value):
            yield from _lines(item, (*at, index))
    elif isinstance(value, str) and "\n" in value:
        yield f"{path_text(at)}:"
        yield from (f"  {line}" for line in value.split("\n"))
    else:
        yield f"{path_text(at)}: {one_line(value)}"


def _shape_lines(value: Json, at: Steps = ()) -> Iterator[str]:
    if isinstance(value, dict | list) and value:
        for step, item in _by_key(value).items() if isinstance(value, dict) else (("*", item) for item in value):
            yield from _shape_lines(item, (*at, step))
    else:
        yield f"{path_text(at)}: {_type(value)}"


def _raw_lines(kept: JsonObject) -> list[str]:
    texts = "\n".join(str(block["text"]) for block in blocks_of(kept) if "text" in block)
    return [*texts.split("\n"), *_lines({key: part for key, part in kept.items() if key != "content"})]


def _diff(old: list[str], new: list[str]) -> str:
    import difflib

    start = max(0, common_prefix_length(old, new) - 2)
    before, after = (side[start : start + _MOST_LINES_ALIGNED] for side in (old, new))
    changed = list(difflib.unified_diff(before, after, n=2, lineterm=""))[3:]
    lines = ["..." if line.startswith("@@") else f"{line[0]} {line[1:]}" for line in changed]
    return "\n".join(["--- golden", "+++ now", *line_excerpts(lines, _MOST_DIFF_LINES, 2_000)])
