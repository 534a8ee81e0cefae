"""The strings that a `format` allows, as patterns, and the patterns that schema libraries write for a format."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import NamedTuple

from seatrial._schema.variants import Variant

DECIMAL = "decimal"  # not a `format`: pydantic writes a decimal as a union of number and string


class Format(NamedTuple):
    patterns: tuple[str, ...]  # the forms in common use, the most readable first
    rare: tuple[str, ...] = ()  # valid too, but many validators refuse them
    longest: int = 0  # if it has a limit


_DAY = r"(?:(?:0[1-9]|1[0-2])-(?:0[1-9]|1\d|2[0-8])|(?:0[13-9]|1[0-2])-(?:29|30)|(?:0[13578]|1[02])-31)"
_LEAP_YEAR = r"(?:\d\d(?:0[48]|[2468][048]|[13579][26])|(?:[02468][048]|[13579][26])00)"
_DATE = rf"(?!0000)(?:\d{{4}}-{_DAY}|{_LEAP_YEAR}-02-29)"
_HOUR_MINUTE = r"(?:[01]\d|2[0-3]):[0-5]\d"
_TIME = rf"{_HOUR_MINUTE}:[0-5]\d(?:\.\d+)?(?:Z|[+-]{_HOUR_MINUTE})"
_NOON = r"12:00:00(?:\.000)?(?:Z|\+01:00)"
_DAYS = r"(?:\d+Y(?:\d+M(?:\d+D)?)?|\d+M(?:\d+D)?|\d+D)"
_HOURS = r"T(?:\d+H(?:\d+M(?:\d+S)?)?|\d+M(?:\d+S)?|\d+S)"
_LABEL = "[A-Za-z0-9]+(?:-+[A-Za-z0-9]+)*"
_SHORT_LABELS = "(?!.*[^.]{64})"
_DOMAIN = rf"{_SHORT_LABELS}(?:{_LABEL}\.)+[A-Za-z]{{2,}}"
_MAILBOX = r"[\w!#$%&'*+/=?^`{|}~-]+"
_URI_TEXT = r"(?:[\w.~!$&'()*+,;=:@/?-]|%[0-9A-Fa-f]{2})*"
_URI_REST = rf"(?://[A-Za-z0-9.-]*(?::\d+)?(?:[/?]{_URI_TEXT})?|(?!//){_URI_TEXT})(?:#{_URI_TEXT})?"
_URIS = (r"(?:https?|ftp)://example\.invalid/a*", rf"[A-Za-z][A-Za-z0-9+.-]*:(?=.){_URI_REST}")
_OCTET = r"(?:25[0-5]|2[0-4]\d|1\d\d|[1-9]?\d)"
_IPV4 = rf"(?:{_OCTET}\.){{3}}{_OCTET}"
_HEX = "[0-9A-Fa-f]"
_BASE64 = "[A-Za-z0-9+/]"


def _groups(most: int) -> str:
    """Up to so many groups of an IPv6 address."""
    return f"(?:{_HEX}{{1,4}}(?::{_HEX}{{1,4}}){{0,{most - 1}}})?" if most else ""


def _uuid(version: str = _HEX, variant: str = _HEX) -> Format:
    return Format((f"{_HEX}{{8}}-{_HEX}{{4}}-{version}{_HEX}{{3}}-{variant}{_HEX}{{3}}-{_HEX}{{12}}",))


_IPV6 = "|".join([f"{_HEX}{{1,4}}(?::{_HEX}{{1,4}}){{7}}", *(f"{_groups(n)}::{_groups(7 - n)}" for n in range(8))])
_EMAIL = Format(
    (rf"(?=[^@]{{1,64}}@)[\w+-]+(?:[.'][\w+-]+)*@{_DOMAIN}",),
    (rf"(?=[^@]{{1,64}}@){_MAILBOX}(?:\.{_MAILBOX})*@{_DOMAIN}",),
    longest=254,
)
_FORMATS = {
    "date": Format((f"(?=202){_DATE}", _DATE)),
    "time": Format((_NOON, _TIME)),
    "date-time": Format((f"2025-01-01T{_NOON}", f"{_DATE}T{_TIME}"), (f"(?i:{_DATE}T{_TIME})",)),
    "duration": Format((rf"P(?:{_DAYS}(?:{_HOURS})?|{_HOURS}|\d+W)",)),
    **dict.fromkeys(("email", "idn-email"), _EMAIL),
    **dict.fromkeys(("hostname", "idn-hostname"), Format((rf"{_SHORT_LABELS}{_LABEL}(?:\.{_LABEL})*",), longest=253)),
    "ipv4": Format((_IPV4,)),
    "ipv6": Format((_IPV6,), (f"::(?:ffff:)?{_IPV4}",)),
    **dict.fromkeys(("uri", "url", "iri"), Format(_URIS)),
    **dict.fromkeys(("uri-reference", "iri-reference"), Format((*_URIS, f"(?![^/?#]*:){_URI_REST}"))),
    **dict.fromkeys(("uuid", "guid"), _uuid()),
    **{f"uuid{version}": _uuid(version, "[89ABab]") for version in "1345678"},
    "json-pointer": Format(("(?:/(?:[^~]|~[01])*)?",)),
    **dict.fromkeys(("base64", "byte"), Format((f"(?:{_BASE64}{{4}})*(?:{_BASE64}{{2}}==|{_BASE64}{{3}}=)?",))),
    "jwt": Format((r"[\w-]+\.[\w-]+\.[\w-]*",)),
}

# zod 4 and pydantic 2.12 write out checks that earlier releases made without saying. These patterns depend on
# options, such as a time's precision, so they are known by a part of their text.
_LIBRARY_PATTERNS = {
    "date-time": r"\^\(\?:\(\?:\\d\\d\[2468\]\[048\]\|.*\|2\[0-8\]\)\)\)T.*",
    "time": re.escape(r"^(?:[01]\d|2[0-3]):[0-5]\d") + r"(\(\?::|:)\[0-5\]\\d(\(\?:\\\.\\d\+\)\?\)\?|\\\.\\d\{\d\})\$",
    "email": r"\^.*" + re.escape(r"]*") + r"\)?\[A-Za-z0-9_\+-\]@\((\?:)?\[A-Za-z0-9\]\[.*\[A-Za-z\]\{2,\}\$",
    DECIMAL: re.escape(r"^(?!^[-+.]*$)[+-]?0*") + ".*",
}
_LONGEST_LIBRARY_PATTERN = 600


def format_name(variant: Variant, union: Sequence[Variant]) -> str:
    """The known format of a string variant of `union`, or "". Listed values are what they are, whatever the format."""
    if variant.values is not None or not variant.allows("string"):
        return ""
    for name in variant.all("format", str) + variant.all("contentEncoding", str):
        if name in _FORMATS:
            return str(name)
    return DECIMAL if variant.types == ("string",) and any(other.types == ("number",) for other in union) else ""


def format_patterns(name: str, *, rare: bool) -> list[str]:
    """Patterns that together match the strings of a format. Empty if any string may do."""
    known = _FORMATS.get(name, Format(()))
    return [f"^(?:{pattern})$" for pattern in known.patterns + known.rare * rare]


def longest_string(name: str) -> int:
    """The most characters that a format allows, or 0 if it has no limit."""
    return _FORMATS[name].longest if name in _FORMATS else 0


def is_library_pattern(name: str, patterns: Sequence[str]) -> bool:
    """Whether one of the patterns is what zod or pydantic writes for this format."""
    return name in _LIBRARY_PATTERNS and any(
        len(source) <= _LONGEST_LIBRARY_PATTERN and re.fullmatch(_LIBRARY_PATTERNS[name], source) for source in patterns
    )
