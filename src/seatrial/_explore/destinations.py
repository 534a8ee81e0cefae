"""Finding every host, mail domain and path that a text could lead a server to, however it is spelled.

Nobody knows which parser the server uses, so a text is read in every way that one might, and doubt counts against it.
"""

from __future__ import annotations

import contextlib
import html
import ipaddress
import re
import unicodedata
from collections.abc import Iterator
from typing import Literal, NamedTuple
from urllib.parse import unquote

from seatrial._core.text import is_invisible


class Destination(NamedTuple):
    kind: Literal["host", "mail", "path"]
    value: str


_DECODINGS = 4
_FILE_ENDINGS = """
    avi bak bat bin cfg cjs conf cpp cs css csv dat db dll doc docx env exe gif go gz hpp htm html ico ini ipynb jar
    jpeg jpg js json jsonl jsx kt lock log lua mjs ods odt parquet pdf pem php png ppt pptx rb rst rtf scss sql sqlite
    svg swift tar tex tgz tiff tmp toml ts tsv tsx txt vue wasm wav webp xls xlsx xml yaml yml
"""
_FILE_ENDINGS_AND_DOMAINS = ("cc", "java", "md", "mov", "pl", "py", "rs", "sh", "so", "tf", "zip")
_STOP = r"\s\"'`<>|,;(){}"  # what ends a path inside a longer text
_NUMBER = r"(?:0x[0-9a-f]+|\d+)"
_PORT_OR_PATH = r"(?=:\d|[/\\])"

# Browsers and Node need no slashes after the web's schemes, and take a backslash for one.
_URL = re.compile(
    r"(?:(?P<scheme>(?<![a-z])[a-z][a-z0-9+]{0,30}):[/\\]{2,}|(?<![a-z])(?:https?|wss?|ftp):(?=\S)[/\\]?"
    r"|(?<![\w:/\\.])[/\\]{2,}(?=[\w\[]))(?P<authority>[^/?#\s\"'`<>]*(?:(?:[?#][^/\s=]*|\s+)@[^/\s]*)?)",
    re.I,
)
# A lax parser takes all up to the last @ for a login, spaces and quotes included.
_AFTER_LOGIN = re.compile(r"\s*[a-z][\w+]*://[^/]*@([^/?#\s]*)", re.I)
_LOCAL_URL = re.compile(
    rf"(?<![a-z])(?:file|[a-z+]{{0,12}}unix|npipe|sqlite\d?):(?://(?:localhost)?(?=/))?([^{_STOP}]+)", re.I
)
_HOST_AND_PORT = re.compile(r"(?:[\w-]+(?::[\w-]*)?@)?(\[[0-9a-f:.]+\]|[^:@\\]+)(?::\d*)?", re.I)
_MAIL = re.compile(r"(?<=[^\s@(\[{/,])@(\[[^\]]*\]|[\w-]+(?:\.[\w-]+)*)")
_VERSION = re.compile(r"latest|next|main|master|head|sha256|v?\d{1,4}(?:\.[\dx]+){0,2}(?:-[\w.]+)?", re.I)
_DOTTED_NAME = re.compile(r"(?<![\w-])(?<![\w-]\.)(?:[\w-]+\.)+(?P<ending>[^\W\d_]{2,}|xn--[\w-]+)(?![\w-]|\.\w)", re.I)
_IPV4 = re.compile(
    rf"(?<![\w.])(?:{_NUMBER}(?:\.{_NUMBER}){{3}}(?!\.?\w)|0x[0-9a-f]+(?:\.{_NUMBER}){{1,2}}|0x[0-9a-f]{{7,8}}\b"
    rf"|(?:\d{{8,12}}|\d+\.\d{{5,}}|\d+\.\d+\.\d+){_PORT_OR_PATH})",
    re.I,
)
_IPV6 = re.compile(r"(?<![\w:])[0-9a-f]{0,4}(?::[0-9a-f]{0,4}){2,7}(?:\.\d+){0,3}(?![\w:])", re.I)
_NAME_AND_PORT = re.compile(r"(?:^|(?<=\s))([a-z][\w-]*):\d{2,5}(?=/)|^([a-z][\w-]*):\d{2,5}$", re.I)
_SETTING = re.compile(r"\b(?:host(?:name|addr)?|server|proxy|data source)\s*=\s*['\"]?(?:tcp:)?([\w.\[\]-]+)", re.I)
_ROOTED_PATH = re.compile(
    rf"(?:^|(?<=[\s\"'`=,;|(\[{{>@:])|(?<=<)(?!/[\w:-]+>))"
    rf"(?:/(?=[\w.*~$%])|~[\w-]*[/\\]|[a-z]:[/\\](?![/\\]\w+[.:])|\$\{{?\w+\}}?[/\\]|%\w+%[/\\])[^{_STOP}]*",
    re.I,
)
_CLIMBING_PATH = re.compile(rf"(?<![^{_STOP}=])[^{_STOP}=]*?(?:(?<![\w.])\.\.[/\\]|[/\\]\.\.(?![\w.]))[^{_STOP}]*")
_WHOLE_PATH = re.compile(r"[/\\]+|~[\w-]*|\.\.|\.[a-z][\w.-]*(?:[/\\].*)?|\.[/\\].*|\\\w{2,}\\.*|\$\{?HOME\}?", re.I)


def decodings_of(text: str) -> list[str]:
    """The text as it is, and after each round of undoing escapes, look-alike characters and invisible ones."""
    found = [text]
    for _ in range(_DECODINGS):
        text = re.sub(r"\\u([0-9a-fA-F]{4})|\\x([0-9a-fA-F]{2})", lambda m: chr(int(m[1] or m[2], 16)), text)
        text = unicodedata.normalize("NFKC", html.unescape(unquote(text.replace("\\/", "/"))))
        text = re.sub(r"\u3002(?=[A-Za-z0-9])", ".", text)  # a dot to IDNA, but elsewhere the end of a sentence
        # URL parsers drop tabs and line breaks anywhere, and IDNA drops the other invisible characters.
        found += [text, "".join(char for char in text if not is_invisible(char))]
    return list(dict.fromkeys(found))


def destinations_in(text: str, *, is_path: bool = False) -> Iterator[Destination]:
    """The destinations in one decoding of a text. If the text is a path, a name such as `notes.md` is a file."""
    for match in _LOCAL_URL.finditer(text):
        yield Destination("path", match[1])
    text = _LOCAL_URL.sub(" ", text)
    for match in _URL.finditer(text):
        yield Destination("host", host_in(match["authority"]))
    if login := _AFTER_LOGIN.match(text):
        yield Destination("host", host_in(login[1]))
    # What follows a URL's host may hold another address, but its own path is none on this machine.
    rest = _URL.sub(" _", text)
    yield from (Destination("mail", domain) for domain in _MAIL.findall(rest) if not _VERSION.fullmatch(domain))
    rest = _MAIL.sub(" ", re.sub(r"(?<![\w.+%!-])[\w.+-]+(?=@[\w\[])", "_", rest))
    yield from (Destination("host", host) for host in _bare_hosts(rest, is_path))
    if _WHOLE_PATH.fullmatch(text.strip()):
        yield Destination("path", text.strip())
    for pattern in (_ROOTED_PATH, _CLIMBING_PATH):
        yield from (Destination("path", path) for path in pattern.findall(rest))


def host_in(authority: str) -> str:
    """The host of `user@host:port`. Where parsers would disagree on it, the whole text, which no rule allows."""
    head, *tail = re.split(r"[?#]", authority, maxsplit=1)
    if any(re.match(r"[^=]*@", part) for part in tail):
        return authority
    match = _HOST_AND_PORT.fullmatch(head.rstrip(".,;)}"))
    return match[1] if match else authority


def _bare_hosts(text: str, is_path: bool) -> Iterator[str]:
    for match in _DOTTED_NAME.finditer(text):
        if not _names_a_file(match, is_path):
            yield match[0]
    yield from _IPV4.findall(text)
    for candidate in _IPV6.findall(text):
        with contextlib.suppress(ValueError):
            if candidate != "::" and ipaddress.IPv6Address(candidate):
                yield candidate
    yield from (with_path or alone for with_path, alone in _NAME_AND_PORT.findall(text.strip()))
    yield from _SETTING.findall(text)


def _names_a_file(match: re.Match[str], is_path: bool) -> bool:
    ending, before = match["ending"].lower(), match.string[max(match.start() - 2, 0) : match.start()]
    if ending in _FILE_ENDINGS.split():
        return not re.match(r":\d", match.string[match.end() :])
    return ending in _FILE_ENDINGS_AND_DOMAINS and (is_path or bool(re.fullmatch(r"\w/", before)))
