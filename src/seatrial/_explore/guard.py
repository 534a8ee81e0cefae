"""Deciding whether a model's proposed call may be sent. Only the user's settings widen what is allowed."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator, Mapping, Sequence
from fnmatch import fnmatchcase
from pathlib import Path

from seatrial._calls.answers import parsed
from seatrial._calls.parameters import is_source_path, stands_for
from seatrial._core.files import is_on_other_share
from seatrial._core.json_values import Json, JsonObject, is_too_deep, one_line, pointer
from seatrial._core.text import shorten
from seatrial._explore.destinations import Destination, decodings_of, destinations_in, host_in
from seatrial._schema.solver.places import item_place, member_place
from seatrial._schema.string_kinds import string_kind
from seatrial._schema.validation import expansion_problems
from seatrial._schema.variants import Variant, variants_of
from seatrial._schema.walk import Document
from seatrial._transport.addresses import is_loopback

ANY = "*"

_LONGEST_ARGUMENTS = 20_000  # characters; it also bounds the time that reading them takes
_LONGEST_PATH = 1_000
_MOST_LAYERS = 8  # of JSON inside strings
_ADDRESS_KINDS = ("url", "host", "ipv4", "ipv6")
_PATH_KINDS = ("path", "folder")
# An address may be one number, but `server_port` and `max_links` hold none.
_NAMES_A_HOST = r"(?:^|[_-]|(?=[A-Z]))(?i:ip|ipv4|host|hostname|ip_?addr(?:ess)?)s?$"
_PLAIN_PATH = r"(?:[A-Za-z]:(?=[/\\]))?[\w ./\\-]+"
_Place = tuple[str | int, ...]


class Guard:
    """Refuses calls whose arguments name a host or a path that the user has not allowed.

    `hosts` are globs that are allowed beside loopback, and `folders` are where paths may lie. `*` lifts either.
    A relative path is taken to start at `cwd`, the server's working directory.
    """

    def __init__(
        self,
        tools: Mapping[str, JsonObject],
        withheld: Mapping[str, str],
        *,
        hosts: Sequence[str] = (),
        folders: Sequence[str] = (),
        cwd: str = ".",
    ) -> None:
        self._tools, self._withheld, self._cwd = tools, withheld, cwd
        self._hosts = [host.lower().strip("[]") for host in hosts]
        self._any_path = ANY in folders
        self._folders = [Path(os.path.realpath(folder)) for folder in folders if folder != ANY]

    def objection(self, name: str, arguments: JsonObject) -> str | None:
        """Why this call may not be made, or None."""
        if name not in self._tools:
            return "the server has no such tool"
        if name in self._withheld:
            return f"the tool {self._withheld[name]}"
        if len(one_line(arguments)) > _LONGEST_ARGUMENTS:
            return f"its arguments are longer than {_LONGEST_ARGUMENTS:,} characters"
        schema = self._tools[name].get("inputSchema")
        if not isinstance(schema, dict) or is_too_deep(schema) or expansion_problems(Document(schema)):
            schema = {}
        for at, destination in _ArgumentWalker(self, Document(schema)).destinations(arguments, [schema], (), ""):
            if not self.allows(destination):
                return _refusal_text(at, destination)
        return None

    def allows(self, destination: Destination) -> bool:
        kind, value = destination
        if kind == "path":
            return self._any_path or self.is_inside(value)
        host = value.lower().strip("[]").rstrip(".")
        if ANY in self._hosts:
            return True
        if not re.fullmatch(r"[a-z0-9_.:-]+", host):
            return False
        is_harmless = is_loopback(host) if kind == "host" else host.endswith(".invalid")
        return is_harmless or any(fnmatchcase(host, glob) for glob in self._hosts)

    def is_inside(self, path: str) -> bool:
        """Whether a path, with links followed, is in an allowed folder and means the same to every shell and system."""
        is_foreign = os.name != "nt" and ("\\" in path or re.match(r"[A-Za-z]:", path))
        if (
            len(path) > _LONGEST_PATH
            or is_foreign
            or re.search(r"^~|[$%\0]|(?<![^/\\])\.\.(?![^/\\])|\.[*?\[{]", path.replace("*.*", "*"))
        ):
            return False
        try:
            if is_on_other_share(whole := os.path.join(self._cwd, path), self._folders):
                return False
            real = Path(os.path.realpath(whole))
        except (OSError, ValueError):
            return False
        return any(real.is_relative_to(folder) for folder in self._folders)

    def without_folders(self, text: str) -> str:
        """The text without the allowed paths in it, whose dots and slashes are no address."""
        rooted = r"(?<![\w.:/\\-])(?:/|[A-Za-z]:\\)[\w./\\-]+"
        return re.sub(rooted, lambda match: "_" if self.is_inside(match[0]) else match[0], text)


class _ArgumentWalker:
    """Walks the arguments beside their schema, which tells what a plain word such as `db` stands for."""

    def __init__(self, guard: Guard, document: Document) -> None:
        self._guard, self._document = guard, document

    def destinations(
        self, value: Json, schemas: Sequence[Json], at: _Place, name: str, layers: int = 0
    ) -> Iterator[tuple[_Place, Destination]]:
        variants = variants_of(self._document, schemas) or [Variant(self._document)]
        if isinstance(value, dict):
            for key, child in value.items():
                if not any(key in variant.properties for variant in variants):
                    yield from ((at, found) for found in self._in_text(key, ""))
                # In {"host": {"name": "db"}}, the outer key says what the value is.
                inner = name if key in ("name", "value") and string_kind(name, ()) in _ADDRESS_KINDS else key
                if is_source_path(key, value):
                    inner = "path"
                yield from self.destinations(child, _member(variants, key), (*at, key), inner, layers)
            yield from self._in_defaults(value, variants, at, layers)
        elif isinstance(value, list):
            item_name = name if string_kind(name, ()) else stands_for(name, variants) or name
            for index, child in enumerate(value):
                places = [item_place(variant, index, name) for variant in variants]
                yield from self.destinations(child, _either(places), (*at, index), item_name, layers)
        elif isinstance(value, str):
            yield from self._in_string(value, variants, at, name, layers)
        elif type(value) in (int, float) and re.search(_NAMES_A_HOST, name):
            yield at, Destination("host", str(value))

    def _in_string(
        self, text: str, variants: list[Variant], at: _Place, name: str, layers: int
    ) -> Iterator[tuple[_Place, Destination]]:
        if (
            text.lstrip().startswith(("{", "["))
            and layers < _MOST_LAYERS
            and not isinstance(inner := parsed(text), str)
        ):
            yield from self.destinations(inner, (), at, name, layers + 1)
        kind = stands_for(name, variants)
        is_listed = any(text in (variant.values or ()) for variant in variants)
        # A listed word is a choice among the server's own, as "order.created" or "eu" is.
        if is_listed and re.fullmatch(r"[\w-]+" if kind else r"[a-zA-Z][\w.-]*", text):
            return
        if kind != "json-pointer" or not re.fullmatch(r"(?:/[\w-]+)*", text):
            yield from ((at, found) for found in self._in_text(text, kind))

    def _in_text(self, text: str, kind: str) -> Iterator[Destination]:
        for decoded in decodings_of(text):
            whole = decoded.strip()
            if kind in _PATH_KINDS and whole and self._guard.is_inside(whole) and re.fullmatch(_PLAIN_PATH, whole):
                yield from destinations_in(whole) if " /" in whole or whole.startswith("//") else ()
                continue
            found = list(destinations_in(self._guard.without_folders(decoded), is_path=kind in _PATH_KINDS))
            yield from found
            if not whole:
                continue
            if kind in _PATH_KINDS and not re.match(r"[a-z]{2,}:/", whole, re.I):
                yield Destination("path", whole)
            elif kind in _ADDRESS_KINDS:
                yield from _as_addresses(whole, self._guard)
            elif kind == "email":
                yield from (Destination("mail", word) for word in re.split(r"\s*[,;]\s*", whole) if "@" not in word)

    def _in_defaults(
        self, given: JsonObject, variants: list[Variant], at: _Place, layers: int
    ) -> Iterator[tuple[_Place, Destination]]:
        """The destinations in the defaults of omitted parameters, since the server will use those."""
        omitted = dict.fromkeys(key for variant in variants for key in variant.properties if key not in given)
        for key in omitted:
            options = variants_of(self._document, _member(variants, key))
            is_address = stands_for(key, options) in (*_ADDRESS_KINDS, "email")
            for default in (value for variant in options for value in variant.all("default")):
                if is_address or "://" in one_line(default):
                    found = self.destinations(default, (), (*at, key), key, layers)
                    yield from ((place, where) for place, where in found if where.kind != "path")


def _as_addresses(text: str, guard: Guard) -> Iterator[Destination]:
    """Each word of an address parameter as a host, even one with no dot in it."""
    for word in re.split(r"[\s,;]+", text):
        if re.match(r"file:", word, re.I) or (word.startswith("/") and guard.is_inside(word)):
            continue
        authority = re.sub(r"^[a-z][a-z0-9+]*://", "", word, flags=re.I).partition("/")[0]
        yield Destination("host", word if word == "::1" else host_in(authority) or word)


def _member(variants: Sequence[Variant], key: str) -> list[Json]:
    return _either([member_place(variant, key) for variant in variants])


def _either(places: Sequence[tuple[Sequence[Json], Sequence[Json], str, bool]]) -> list[Json]:
    """One union of all the schemas that might apply to a value."""
    schemas = {id(schema): schema for certain, possible, *_ in places for schema in (*certain, *possible)}
    return [{"anyOf": list(schemas.values())}] if len(schemas) > 1 else list(schemas.values())


def _refusal_text(at: _Place, destination: Destination) -> str:
    where, value = pointer(at) or "a key", repr(shorten(destination.value, 80))
    if destination.kind == "path":
        return f"{where} names the path {value}, outside the allowed folders"
    if destination.kind == "mail":
        return f"{where} names a recipient at {value}, which does not end in .invalid"
    return f"{where} names the host {value}, which is not loopback"
