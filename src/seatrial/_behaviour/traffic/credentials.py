"""Masking a recording: the server's own secrets, and the credentials that pass through its tools."""

from __future__ import annotations

import functools
import re
from collections.abc import Iterator

from seatrial._calls.answers import parsed
from seatrial._core.json_values import Json
from seatrial._core.secret_heuristics import TOKEN_PREFIXES, NameKind, has_token_prefix, kind_of_name, words_of
from seatrial._core.secrets import Secrets
from seatrial._transport.server import ResolvedServer, secrets_of

# Nearly every line lacks all of these, which spares it the walk.
_TELLING_WORDS = ("token", "secret", "pass", "pwd", "key", "cred", "authorization", "bearer", "jwt")
_POSITION_WORDS = frozenset({"continuation", "cursor", "next", "page", "pagination", "progress", "resume", "sync"})
_TOKEN = re.compile(rf"(?<![\w-])(?:{'|'.join(TOKEN_PREFIXES)})[\w+/=~-]+(?:\.[\w-]{{8,}})*", re.ASCII)
_URL_PASSWORD = re.compile(r"://[^\s:/@\"]*+:([^\s/@\"]++)@")
_SHORTEST = 8  # of a value that is no password, or that is looked for in later exchanges
_LONGEST = 10_000
_MOST_REMEMBERED = 32


class Masker:
    """Knows a run's secrets, and learns more from the values that it is shown."""

    def __init__(self, server: ResolvedServer) -> None:
        self._server = server
        self._issued = len(server.known_secrets)
        self._learned: list[str] = []
        self.secrets = secrets_of(server)

    def secrets_for(self, value: Json, text: str) -> Secrets | None:
        """The secrets to mask in a value, whose JSON is `text`. None if it holds none."""
        lowered = text.lower()
        may_hold = any(map(lowered.__contains__, _TELLING_WORDS)) or any(map(text.__contains__, (*TOKEN_PREFIXES, "@")))
        found = set(_credentials_in(value)) - self.secrets.values if may_hold else set()
        if (lasting := [one for one in found if len(one) >= _SHORTEST]) or self._issued != len(
            self._server.known_secrets
        ):
            self._issued, self._learned = (
                len(self._server.known_secrets),
                [*self._learned, *lasting][-_MOST_REMEMBERED:],
            )
            earlier, self.secrets = self.secrets, Secrets([*secrets_of(self._server).values, *self._learned])
            found |= earlier.values
        if found:
            return Secrets([*self.secrets.values, *found])
        return self.secrets if self.secrets.mask(text) != text else None


def without_credentials(value: Json) -> Json:
    """A value from traffic that others wrote, masked as a recording's would have been."""
    return Secrets(_credentials_in(value)).mask_json(value)


def _credentials_in(value: Json, name: str = "") -> Iterator[str]:
    if isinstance(value, dict):
        for key, child in value.items():
            yield from _credentials_in(child, key)
    elif isinstance(value, list):
        for item in value:
            yield from _credentials_in(item, name)
    elif isinstance(value, str):
        if _shortest_secret(name[:80]) <= len(value) <= _LONGEST:
            yield value
        elif value.startswith(("{", "[")) and not isinstance(inner := parsed(value), str):
            yield from _credentials_in(inner)
        else:
            if any(map(value.__contains__, TOKEN_PREFIXES)):
                yield from (word for word in _TOKEN.findall(value) if len(word) <= _LONGEST and has_token_prefix(word))
            if "@" in value:
                yield from (word for word in _URL_PASSWORD.findall(value) if len(word) <= _LONGEST)


@functools.lru_cache(1_024)
def _shortest_secret(name: str) -> float:
    """The length from which a value of this name is a secret. A short `token` is more often a symbol or a word."""
    if kind_of_name(name) is not NameKind.SECRET or not _POSITION_WORDS.isdisjoint(words_of(name)):
        return float("inf")
    return 1 if re.search("passw|pwd", name, re.IGNORECASE) else _SHORTEST
