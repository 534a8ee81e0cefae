"""Telling signs in a reply's text: a failure in disguise, an empty answer, a stack trace, a request to slow down."""

from __future__ import annotations

import re
from collections.abc import Collection

from seatrial._calls.answers import parsed, payload_of, texts_of
from seatrial._core.json_values import Json, strings_in

_LONGEST_SEARCH = 200_000
_FAILURE_OPENING = (
    r"(?i:\W{0,4}(?:(?:\w+ ){0,2}(?:error|exception)(?: -?\d+)?\]?\**:|\[error\]"
    r"|error (?:(?!handl|logg|report|track|monitor)\w+ing|while|in|occurred)\b"
    r"|(?:\w+ ){0,2}(?:error|exception) (?:has )?occurred|failed to \w|unable to \w|traceback \(most recent"
    r"|(?:internal (?:server )?)?error(?:[.!](?!\S)| [-\u2013\u2014] |\s*$)|something went wrong"
    r"|(?:request|search|query|operation|connection|authentication|lookup) failed\b|connection (?:refused|timed out)"
    r"|(?:could not|couldn't|cannot) (?:connect|reach|fetch|load|open|read|retrieve)\b"
    r"|(?:you )?must (?:provide|specify) (?:either|an?|at least|one)\b"
    r"|(?:(?:sorry|oops)\W+)?(?:could not|couldn't) (?!find|locate)[\w ]{1,60}: |failed: [a-z][^\n]*$"
    r"|(?:[\w,#-]+ ){1,5}could not be (?:loaded|fetched|retrieved|read)\b[^\n]*$"
    r"|invalid (?:input|arguments?|parameters?|params)(?::| for )))"
    r"|[\w.]*[a-z](?:Error|Exception): "
)
_NO_FAILURE_OPENING = r"(?i)\W{0,4}(?:no|last|standard|std|mean|relative|absolute|max|min)\b|[^\n:]*:\s*(?:none|null|0)"
_REASON_KEYS = frozenset({"message", "reason", "detail", "details"})
_FAILURE_KEYS = _REASON_KEYS | {"error", "errors", "code", "status", "stack", "traceback", "ok", "success", "isError"}
_TRACES = (
    r'Traceback \(most recent call last\):\s+(?:\| +)?File "[^"\n]+", line \d+',
    r'File "[^"\n]{1,300}", line \d+, in \S+',
    r"\n[ \t]+at [^\n]{1,300}[A-Za-z>]:\d+:\d+\)?",  # JavaScript and Rust
    r"\n[ \t]+at [\w.$/<>]{1,300}\(\w+\.(?:java|kt|scala):\d+\)",
    r"\n[ \t]+at [^\n]{1,300}\.cs:line \d+",
    r"goroutine \d+ \[running\]",
    r"\.rb:\d+:in [`']",
    r"\n#\d+ [^\n]{1,300}\.php\(\d+\)",
)
_NOTHING_FOUND = (
    r"(?i)\W{0,4}(?:(?:null|none|undefined|empty)?\W*$|(?:there (?:are|is|were) |found |you have )?(?:no|0|nothing)\s"
    r"|(?:\S+ ){0,4}(?:not found|is empty|has no|returned no)\b|(?:could not|couldn't|did not|didn't) find\b)"
)
_THROTTLED = r"(?i)rate.?limit(?:ed| exceeded| reached| hit)|too many requests|(?:HTTP|status|code|error)\W{1,3}429\b"


def reads_as_failure(result: Json, sent: Collection[Json] = ()) -> bool:
    """Whether a result that claims success only says that something went wrong, and repeats values that were `sent`."""
    payload, texts = payload_of(result), list(texts_of(result))
    if isinstance(payload, dict) and list(payload) in (["result"], ["content"]):  # as the SDKs wrap a plain value
        (inner,) = payload.values()
        payload = parsed(inner) if isinstance(inner, str) else inner
    if isinstance(payload, str):
        opening = payload[:200].lstrip()
        return (
            len(texts) <= 1 and bool(re.match(_FAILURE_OPENING, opening)) and not re.match(_NO_FAILURE_OPENING, opening)
        )
    if not isinstance(payload, dict):
        return False
    error = payload.get("error")
    has_error = isinstance(error, str | dict | bool) and bool(error) and error not in ("none", "None", "null")
    flags = (payload.get("ok") is False, payload.get("success") is False, payload.get("status") == "error")
    is_flagged = any(flags) or payload.get("isError") is True
    # Beside a status, an error is that of the job which was asked about.
    echoes = [] if "status" in payload else [value for value in sent if type(value) is not bool]
    has_data = any(value not in (None, [], {}, *echoes) for key, value in payload.items() if key not in _FAILURE_KEYS)
    if has_error:
        return is_flagged or not has_data
    return is_flagged and not has_data and not _REASON_KEYS.isdisjoint(payload)


def says_nothing_was_found(text: str) -> bool:
    """Many tools that answer in JSON put an empty list or a null into words."""
    text = text.strip()
    return len(text) <= 200 and not text.startswith(("{", "[")) and bool(re.match(_NOTHING_FOUND, text))


def stack_trace_in(reply: Json) -> str:
    """The first lines of a stack trace anywhere in a reply, also inside text that is JSON."""
    for _, outer in strings_in(reply):
        for _, text in strings_in(parsed(outer) if outer[:1] in "{[" else outer):
            if len(text) > 20 and (match := re.search("|".join(_TRACES), text[:_LONGEST_SEARCH])):
                start = text.rfind("\n", 0, match.start()) + 1
                return "\n".join(text[start : start + 2_000].splitlines()[:4])
    return ""


def asks_to_slow_down(text: str) -> bool:
    return bool(re.search(_THROTTLED, text[:2_000]))
