"""Masking the values that differ from one call to the next: timestamps and UUIDs."""

from __future__ import annotations

import re
from functools import lru_cache

from seatrial._calls.answers import content_of
from seatrial._calls.names import words_of
from seatrial._core.json_values import Json, JsonObject

TIMESTAMP = "<timestamp>"
EPOCH = "<epoch>"  # a timestamp that was a number
UUID = "<uuid>"

UUID_PATTERN = r"(?<![0-9A-Fa-f])[0-9A-Fa-f]{8}(?:-[0-9A-Fa-f]{4}){3}-[0-9A-Fa-f]{12}(?![0-9A-Fa-f])"
_DAY = "(?:Mon|Tue|Wed|Thu|Fri|Sat|Sun)"
_MONTH = "(?:Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec)"
_CLOCK = r"\d\d:\d\d:\d\d"
_DATE_TIMES = "|".join(
    (
        r"(?<!\d)\d{4}-\d\d-\d\d[Tt ]\d\d:\d\d(?::\d\d(?:[.,]\d+)?)?(?:[Zz]\b| ?[+-]\d\d:?\d\d|[+-]\d\d\b| UTC\b)?",
        rf"{_DAY}, \d\d? {_MONTH} \d{{4}} {_CLOCK}(?: (?:GMT|UTC|[+-]\d{{4}}))?",  # HTTP and mail
        rf"{_DAY} {_MONTH} \d\d \d{{4}} {_CLOCK} GMT[+-]\d{{4}}(?: \([\w +:-]{{1,60}}\))?",  # JavaScript's Date
        rf"{_DAY} {_MONTH} [ \d]\d {_CLOCK}(?: [A-Z]{{3,4}})? \d{{4}}",  # ctime and `date`
    )
)
# Seconds since 1970, from 2001 to 2065, or the same in milli-, micro- or nanoseconds.
_EPOCH = r"[12]\d{9}(?:\d{3}){0,3}(?:\.\d+)?"
# An id or a size may have ten digits too, so a number is a time only under a name that says so.
_TIME_WORDS = frozenset(
    {"at", "atime", "created", "ctime", "date", "datetime", "epoch", "expires", "expiry", "modified", "mtime", "now"}
    | {"time", "timestamp", "ts", "unix", "updated"}
)
_has_digit = re.compile(r"\d").search
_BOOKKEEPING = (
    r"\b(?:access(?:ed)?|atime|viewed|view|hit|visit|uptime|elapsed|took|latency|etag|cursor|cached?|audit|log|trace"
    r"|metric|usage|telemetry)\b|^last (?:read|seen|used|opened)|^(?:read|request|call) (?:count|id)$"
    r"|^(?:version|revision)$"
)


def mask_volatile(value: Json, *, timestamps: bool = True, uuids: bool = True) -> Json:
    """A copy with a placeholder for each date-time and UUID, also inside text and keys. A bare date stays."""

    def masked(item: Json, name: str) -> Json:
        if isinstance(item, dict):
            return _with_distinct_keys([(masked(key, ""), masked(child, key)) for key, child in item.items()])
        if isinstance(item, list):
            return [masked(child, name) for child in item]
        if not _has_digit(str(item)):  # most values, and no pattern below could match
            return item
        if timestamps and re.fullmatch(_EPOCH, str(item)) and _names_a_time(name):
            return TIMESTAMP if isinstance(item, str) else EPOCH
        if not isinstance(item, str):
            return item
        text = re.sub(UUID_PATTERN, UUID, item) if uuids else item
        return _without_timestamps(text) if timestamps else text

    return masked(value, "")


def lasting_data(value: Json) -> Json:
    """An answer or any JSON without what only records that it was used: times, counters of reads, and cursors."""
    if isinstance(value, dict) and isinstance(value.get("content"), list):
        value = [value.get("isError") is True, content_of(value)]
    return mask_volatile(_without_bookkeeping(value), uuids=False)


@lru_cache(maxsize=4_096)
def is_bookkeeping(name: str) -> bool:
    """Whether a field, column or table of this name records use, and holds none of the user's data."""
    return bool(re.search(_BOOKKEEPING, " ".join(words_of(name))))


def _without_bookkeeping(value: Json) -> Json:
    if isinstance(value, dict):
        return {key: _without_bookkeeping(inner) for key, inner in value.items() if not is_bookkeeping(key)}
    if isinstance(value, list):
        return [_without_bookkeeping(item) for item in value]
    if not isinstance(value, str):
        return value
    text = re.sub(
        r"(?m)^[\s*-]*([A-Za-z][\w *]{0,30}): .*", lambda line: "" if is_bookkeeping(line[1]) else line[0], value
    )
    return re.sub(r"\b\d+(?:\.\d+)? ?(?:ms|s|secs?|seconds?|minutes?)\b|\b\d\d:\d\d:\d\d\b", "<time>", text)


def _without_timestamps(text: str) -> str:
    def named_number(match: re.Match[str]) -> str:
        name, between = match[1], match[2]
        if not _names_a_time(name):
            return match[0]
        if between.endswith('"'):
            return f"{name}{between}{TIMESTAMP}"
        return f'{name}{between}"{EPOCH}"' if between.startswith('"') else f"{name}{between}{EPOCH}"  # JSON stays JSON

    text = re.sub(_DATE_TIMES, TIMESTAMP, text)
    return re.sub(rf"""\b([A-Za-z]\w{{1,40}})(["']?[:= ] ?["']?){_EPOCH}\b""", named_number, text)


def _names_a_time(name: str) -> bool:
    words = [word.lower() for word in re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+", name)]
    return not _TIME_WORDS.isdisjoint(words) and words[-1] not in ("id", "by")


def _with_distinct_keys(entries: list[tuple[str, Json]]) -> JsonObject:
    """The entries as an object, with repeated keys numbered so that no value is lost."""
    seen: dict[str, int] = {}
    distinct = {}
    for key, child in entries:
        seen[key] = seen.get(key, 0) + 1
        distinct[key if seen[key] == 1 else f"{key}#{seen[key]}"] = child
    return distinct
