"""Parsing a server's settings for their secret parts: URLs, connection strings, JSON, lists and command lines.

Each part comes as a string. One that is not surely secret has the type `Likely` or `Possible`, so that this stays
known wherever the values are passed on.
"""

from __future__ import annotations

import base64
import contextlib
import re
from collections.abc import Iterator, Sequence
from urllib.parse import unquote, unquote_plus

from seatrial._core.json_values import Json, parse_json
from seatrial._core.secret_heuristics import (
    NameKind,
    has_token_prefix,
    is_identifier,
    is_path,
    is_random,
    kind_of_name,
    looks_like_token,
    may_be_token,
)

_PUBLIC_HEADERS = frozenset({"accept", "accept-encoding", "host", "origin", "referer", "user-agent"})
_SCHEMES = ("bearer", "basic", "token", "apikey", "key", "bot")
_DEEPEST = 4  # values inside values
_LONG = 8  # from this length on, a part of a secret counts by itself


class Likely(str):
    """A value that looks generated, but is not named as a secret."""


class Possible(str):
    """A value that may be secret, but may as well be a word of the catalog."""


def secrets_in_setting(name: str, value: str) -> Iterator[str]:
    """The secret parts of a variable, a query parameter or a flag's value."""
    return _in_value(name, value, kind_of_name(name), _DEEPEST)


def secrets_in_header(name: str, value: str) -> Iterator[str]:
    """The secret parts of a header. One whose name says nothing may be a private scheme of signing in."""
    if name.lower() in ("cookie", "set-cookie"):
        for key, _, text in (part.strip().partition("=") for part in value.split(";")):
            kind = NameKind.SECRET if kind_of_name(key) is NameKind.SECRET else NameKind.UNCLEAR
            for spelling in (text.strip('"'), unquote(text.strip('"'))):
                yield from _in_value(key, spelling, kind, 1)
    elif name.lower() not in _PUBLIC_HEADERS:
        yield from secrets_in_setting(name, value)
        if kind_of_name(name) is NameKind.BLAND and len(value) >= _LONG:
            yield Possible(value.strip())


def secrets_in_words(words: Sequence[str], depth: int = _DEEPEST) -> Iterator[str]:
    """The secrets on a command line, or in a URL."""
    for previous, word in zip(("", *words), words, strict=False):
        name, value = previous if previous.startswith("-") and "=" not in previous else "", word
        if word.startswith("-"):
            if "=" not in word and kind_of_name(name) is NameKind.SECRET and not re.fullmatch(r"[a-z-]+", word):
                yield word  # a password may begin with a dash
            name, _, value = word.partition("=")
        yield from _in_value(name, value, kind_of_name(name), depth)
        if re.fullmatch(r"-u|--(?:proxy-)?user", name) and re.fullmatch(r"[^:]+:.*\D.*", value):
            yield from _whole(value.partition(":")[2], NameKind.UNCLEAR)


def _in_value(name: str, value: str, kind: NameKind, depth: int) -> Iterator[str]:
    value = value.strip()
    if len(value) > 1 and value[0] == value[-1] and value[0] in "\"'":
        value = value[1:-1]
    if not value or depth < 0 or value.lower() in _SCHEMES:
        return
    if value[0] in "{[":
        with contextlib.suppress(ValueError):
            yield from _in_json(name, parse_json(value), kind, depth - 1)
            return
    scheme, _, token = value.partition(" ")
    if token and scheme.lower() in _SCHEMES and (_is_named(kind) or scheme.lower() in ("bearer", "basic")):
        yield from _credential(scheme, token.strip())
        return
    is_url = bool(re.match(r"[\w+:.-]+://", value))
    if not is_url:
        yield from _whole(value, kind)
        yield from _in_list(name, value, kind)
    elif _is_named(kind):
        yield value if kind is NameKind.SECRET else Possible(value)
    yield from _in_urls(value)
    yield from _in_pairs(value, depth - 1)
    is_connection_string = re.search(r"=.*;.*=", value) and " -" not in value
    if not (_is_named(kind) or is_connection_string) and len(words := value.split()) > 1:  # a script, or options
        quoted = re.findall(r"""(?:"[^"]*"|'[^']*'|\S)+""", value)
        yield from secrets_in_words(quoted if len(quoted) > 1 else words, depth - 1)


def _is_named(kind: NameKind) -> bool:
    return kind in (NameKind.SECRET, NameKind.UNCLEAR)


def _whole(value: str, kind: NameKind) -> Iterator[str]:
    """The value itself, as far as its name and its look make it a secret."""
    if has_token_prefix(value):
        yield value
    elif _is_named(kind):
        is_ordinary = all(map(is_identifier, re.split(r", ?", value))) or (value.isdigit() and len(value) < 10)
        yield Possible(value) if is_path(value) or (kind is NameKind.UNCLEAR and is_ordinary) else value
    elif re.fullmatch(r"[\w.-]+=[^=].*", value) and not (len(value) >= 32 and value.endswith("=")):
        return  # a pair, which is judged by its own name
    elif is_random(value):
        yield Possible(value) if kind is NameKind.ORDINARY else Likely(value)
    elif kind is NameKind.DATA_KEY:
        yield from () if is_identifier(value) else [Possible(value)]
    elif kind is NameKind.BLAND and (may_be_token(value) or looks_like_token(value)):
        yield Possible(value)


def _in_list(name: str, value: str, kind: NameKind) -> Iterator[str]:
    """The items of a list of secrets, the lines of a private key, and the password of `user:password`."""
    is_plural = bool(re.search(r"(?i)[^s]s$|list$", name))
    if _is_named(kind) and re.match(r"[\w .-]+=[^=].*;", value):
        return  # a connection string
    items = re.split(r"[,;|\s]+|\\n" if is_plural else r"[,;|\r\n]+|\\n", value)
    for item in (item.strip(" \"'[]") for item in items):
        parts = [item] if len(items) > 1 else []
        if _is_named(kind) and (labelled := re.fullmatch(r"([^:=]+)[:=]([^=].*)", item)):
            parts.append(labelled[2])
            yield from _whole(labelled[1], NameKind.BLAND)
        for part in parts:
            if (len(part) >= _LONG or is_plural) and not part.startswith("-----"):
                yield from _whole(part, kind)


def _credential(scheme: str, token: str) -> Iterator[str]:
    yield token
    if scheme.lower() == "basic":
        with contextlib.suppress(ValueError):
            user, _, password = base64.b64decode(token).decode().partition(":")
            yield password or user


def _in_json(name: str, value: Json, kind: NameKind, depth: int) -> Iterator[str]:
    if isinstance(value, dict):
        for key, child in value.items():
            label = str(value.get("name", value.get("key", key))) if key == "value" else key
            own = kind_of_name(label)
            if _is_named(kind):  # a map of secrets, by user or the other way round
                own = NameKind.UNCLEAR if own is NameKind.BLAND else own
            if len(key) >= _LONG and not is_identifier(key) and own is not NameKind.SECRET:
                yield from _whole(key, NameKind.UNCLEAR if _is_named(kind) else NameKind.BLAND)
            yield from _in_json(label, child, own, depth)
    elif isinstance(value, list):
        for child in value:
            yield from _in_json(name, child, kind, depth)
        yield from secrets_in_words([child for child in value if isinstance(child, str)], depth)
    elif value is not None and not isinstance(value, bool):
        yield from _in_value(name, str(value), kind, depth)


def _in_pairs(text: str, depth: int) -> Iterator[str]:
    """The secrets among `name=value` or `name: value` pairs, with any separator: ADO.NET, JDBC, libpq, Redis."""
    for pair in re.finditer(r"""(^|[;&,?#{(\s:])\s*["']?([\w.-]+)["']?\s*(=|:(?!//))\s*""", text):
        separator, name, rest, kind = pair[1], pair[2], text[pair.end() :], kind_of_name(pair[2])
        if pair[3] == ":" and pair[0].endswith(":") and kind is not NameKind.SECRET:
            continue  # a port, or an image's tag
        if quoted := re.match(r""""(?:[^"]|"")*"|'(?:\\.|[^']|'')*'|\{(?:[^}]|\}\})*\}(?=;|$)""", rest):
            inner, mark = quoted[0][1:-1], quoted[0][-1]
            values = [inner, inner.replace(mark * 2, mark), re.sub(r"\\(.)", r"\1", inner)]
        elif pair[3] == ":" and separator == " ":  # in a sentence or a script
            values = re.findall(rf"(?i)\A(?:(?:{'|'.join(_SCHEMES)}) )?[^\s\"']+", rest)
        else:
            values = [re.split(r"[;&,\s]+[\w.-]+(?: \w+)?\s*(?:=|: )|[;}]\s*$", rest, maxsplit=1)[0]]
            if _is_named(kind):
                # A password may hold what looks like the next pair, so each longer reading counts too.
                own = {"?": "&", "#": "&", "{": ",", "(": ")", ":": ";", "": ";"}.get(separator, separator)
                for reading in {rest.partition(own)[0], values[0] if separator else rest} - {values[0]}:
                    yield from () if reading.lower() in _SCHEMES else _whole(reading, kind)
        if "://" in text:
            values += [unquote(values[0]), unquote_plus(values[0])] if values else []
        for value in dict.fromkeys(values):
            yield from _in_value(name, value, kind, depth if quoted or not separator else min(depth, 0))


def _in_urls(text: str) -> Iterator[str]:
    for url in re.split(r"[,;\s]+(?=[\w+:.-]+://)", text):
        scheme, is_url, rest = url.partition("://")
        if not is_url:
            yield from _in_bare_login(url)
            continue
        yield from _in_login(scheme, rest)
        address, *query = re.split(r"[?#&]", rest)
        for segment in re.split(r"[/:;]", unquote(address).partition("/")[2]):
            yield from _whole(segment, NameKind.BLAND)
        for name, _, value in (pair.partition("=") for pair in query):
            yield from _whole(unquote(name), NameKind.BLAND)
            if len(value) >= _LONG and kind_of_name(name) is NameKind.BLAND:
                yield from map(Possible, (value, unquote(value), unquote_plus(value)))


def _in_login(scheme: str, rest: str) -> Iterator[str]:
    """The login of a URL. People leave `/`, `?`, `#`, `&` and `@` unescaped in a password, so no URL parser will do."""
    is_web = scheme.lower().endswith(("http", "https"))
    has_port = re.match(r"[^:/@]*:\d{1,5}[/?#;]" if is_web else r"[^:/@]*:\d{1,5}(?:;|/\w*\?\w+=)", rest)
    readings = (r"([^:/\s\[]*):(.*?)@[\w.%\[\]:,()-]*(?:[/?#;\s]|$)", r"([^:/\s\[]*):(.*)@", r"([^:/?#;\s]+)()@")
    for login in filter(None, [] if has_port else (re.match(reading, rest) for reading in readings)):
        user, password = login[1], login[2]
        yield from (password, unquote(password))
        yield base64.b64encode(f"{unquote(user)}:{unquote(password)}".encode(errors="replace")).decode()
        if password:
            yield from _whole(unquote(user), NameKind.BLAND)
        else:  # on the web a login with no password is a token, and for a database it is a user
            yield from _whole(unquote(user), NameKind.UNCLEAR if is_web else NameKind.BLAND)


def _in_bare_login(text: str) -> Iterator[str]:
    """The password of `user:password@tcp(host)/db` or Oracle's `user/password@host:1521`, but no package's version."""
    if oracle := re.match(r"(?:jdbc:oracle:\w+:)?\w+/(\S+)@(?://|\(|[\w.-]+:\d+[/:])", text):
        yield oracle[1].strip('"')
    elif not text.startswith(("npm:", "jsr:", "github:", "mailto:")) and (
        login := re.match(r"[\w.-]+:(\S+)@(?!sha256:)(?:[\w.-]*[(:/]|[a-z][\w.-]*$)", text)
    ):
        yield from _whole(login[1], NameKind.UNCLEAR)
