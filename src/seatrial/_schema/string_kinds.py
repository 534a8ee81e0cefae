"""What a string parameter stands for, by its format and name, and samples of each kind. None points beyond loopback."""

from __future__ import annotations

import re
from collections.abc import Sequence

from seatrial._schema.variants import Variant

LOOPBACK = "127.0.0.1"
_URLS = (f"http://{LOOPBACK}:9/", f"https://{LOOPBACK}:9/", "http://localhost:9/", "https://localhost:9/")
_SAMPLES: dict[str, tuple[str, ...]] = {
    "url": _URLS,
    "host": ("localhost", LOOPBACK),
    "ipv4": (LOOPBACK,),
    "ipv6": ("::1",),
    "email": ("user@example.invalid",),
    "date-time": ("2025-01-01T00:00:00Z",),
    "date": ("2025-01-01",),
    "time": ("12:00:00Z", "12:00:00", "12:00"),
    "clock": ("12:00", "12:00:00"),
    "duration": ("PT1S",),
    "uuid": ("00000000-0000-4000-8000-000000000000",),
    "timezone": ("UTC",),
    "json": ("{}",),
    "json-pointer": ("/a",),
    "base64": ("YQ==",),
}
_KIND_OF_FORMAT = {
    **{name: name for name in _SAMPLES},
    **dict.fromkeys(("uri", "iri", "uri-reference", "iri-reference", "uri-template", "multi-host-uri"), "url"),
    **dict.fromkeys(("hostname", "idn-hostname"), "host"),
    **dict.fromkeys(("idn-email", "name-email"), "email"),
    **dict.fromkeys(("ip", "ipvanyaddress"), "ipv4"),
    **dict.fromkeys(("uuid4", "guid"), "uuid"),
    **dict.fromkeys(("byte", "base64url"), "base64"),
    **dict.fromkeys(("path", "file-path"), "path"),
    "directory-path": "folder",
}
# The first row with a word of the name decides.
_NAME_WORDS = {
    "url": "url uri href link endpoint webhook website site proxy callback origin dsn",
    "email": "email mail recipient cc bcc",
    "ipv4": "ip ipv4 cidr",
    "host": "host hostname domain server address addr fqdn",
    "folder": "dir directory folder cwd workdir root",
    "path": "path filepath file filename destination dest",
    "timezone": "timezone tz",
    "date-time": "datetime timestamp rfc3339 since until",
    "date": "date",
    "uuid": "uuid guid",
}
_KIND_OF_WORDS = {kind: words.split() for kind, words in _NAME_WORDS.items()}
_NAMES_AN_ID = frozenset({"id", "uid", "key", "type", "kind", "format", "text", "title", "label", "content", "json"})


def words_of(name: str) -> list[str]:
    """The words of a name in any casing, in lower case."""
    return [word.lower() for word in re.findall(r"[A-Z]+s?(?![a-z])[0-9]*|[A-Z]?[a-z]+[0-9]*", name)]


def string_kind(name: str, variants: Sequence[Variant]) -> str:
    """What a string at this place stands for ("url", "path", "date" and so on), or "" if nothing says."""
    for variant in variants:
        for stated in variant.all("format", str) + variant.all("contentEncoding", str):
            if stated in _KIND_OF_FORMAT:
                return _KIND_OF_FORMAT[stated]
    words = words_of(name)
    if words[-2:] == ["time", "zone"]:
        return "timezone"
    if words[-1:] == ["time"]:
        return "clock" if len(words) == 1 else "date-time"
    if words[-2:] in (["repo", "path"], ["project", "path"]):
        return "folder"
    if not words or words[-1].removesuffix("s") in _NAMES_AN_ID or words[0] == "json":
        return ""
    stems = {*words, *(word.removesuffix("s") for word in words), *(word.removesuffix("es") for word in words)}
    stems |= {ending for ending in ("url", "uri", "host", "path") if words[-1].removesuffix("s").endswith(ending)}
    for kind, kind_words in _KIND_OF_WORDS.items():
        if not stems.isdisjoint(kind_words):
            return kind
    openings = (text[:28] for variant in variants for text in variant.all("description", str))
    return "url" if any(re.search(r"\bUR[LI]s?\b", opening) for opening in openings) else ""


def sample_strings(kind: str) -> tuple[str, ...]:
    return _SAMPLES.get(kind, ())
