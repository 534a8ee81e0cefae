"""Finding the secrets in a server's settings, and masking them in all that is written."""

from __future__ import annotations

import functools
import json
import os
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from seatrial._core.json_values import Json, map_strings

if TYPE_CHECKING:
    from seatrial._core.findings import Finding
    from seatrial._core.report import AnyReport

MASK = "***"

# Kept for `explore`; a server under test inherits them only when the user passes them on.
PROVIDER_KEYS = ("OPENAI_API_KEY", "ANTHROPIC_API_KEY")

_SECRET_ENDINGS = ("token", "secret", "password", "passwd", "passphrase", "apikey", "credential", "credentials")
_SECRET_WORDS = frozenset(
    {"auth", "authorization", "bearer", "cookie", "dsn", "jwt", "key", "pass", "pat", "pw", "sig", "signature"}
)
# A name that ends in one of these tells where a secret is, or what kind, rather than holding it.
_HARMLESS_LAST_WORDS = frozenset(
    {"dir", "enabled", "endpoint", "env", "file", "host", "limit", "method", "mode", "name", "path", "port", "provider"}
    | {"scheme", "scope", "scopes", "sock", "type", "uri", "url", "user", "username"}
)
_TOKEN_PREFIXES = ("sk-", "sk_", "pk_", "ghp_", "gho_", "ghs_", "github_pat_", "glpat-", "xox", "AKIA", "AIza", "eyJ")
_PUBLIC_HEADERS = frozenset(
    {"accept", "accept-encoding", "accept-language", "content-type", "host", "mcp-protocol-version", "origin"}
    | {"referer", "user-agent"}
)
_SHORTEST = 4


def is_secret_name(name: str) -> bool:
    """Whether a variable, flag, header or query parameter of this name holds a secret."""
    words = [word.lower() for word in re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+", name)]
    if not words or words[-1] in _HARMLESS_LAST_WORDS or words[0] == "no":
        return False
    return any(word in _SECRET_WORDS or word.endswith(_SECRET_ENDINGS) for word in words)


def looks_like_token(text: str) -> bool:
    """Whether a value with no telling name is better treated as a secret. Paths and package names are not."""
    if len(text) < 9 or not re.fullmatch(r"[\w+][\w+/=.~-]*", text, re.ASCII) or os.path.exists(text):
        return False
    if text.startswith(_TOKEN_PREFIXES):
        return True
    if "==" in text.rstrip("=") or re.search(r"\.[a-z]{1,4}$", text):
        return False
    if re.search(r"s[e3]cr[e3]t|passw", text, re.IGNORECASE) and "/" not in text:
        return True
    runs = re.findall(r"[A-Za-z0-9]+", text)
    mixed = [run for run in runs if not run.isalpha() and not run.isdigit()]
    if any(len(run) >= 12 for run in mixed) or any(len(run) >= 24 for run in runs):
        return True
    return len(text) >= 16 and sum(len(re.findall(r"\d+", run)) for run in mixed) >= 4


def _may_be_token(text: str) -> bool:
    """In a server's settings a doubtful value is masked too, which in a tool's data would hide ordinary ids."""
    if looks_like_token(text):
        return True
    if not re.fullmatch(r"(?=.*[A-Za-z]{2})\w[\w-]{8,}", text, re.ASCII) or os.path.exists(text):
        return False
    return sum(map(str.isdigit, text)) >= (1 if "tok" in text.lower() else 4)


def secrets_in_setting(name: str, value: str) -> Iterator[str]:
    """The secret parts of a variable, a query parameter or a flag's value."""
    pair = re.fullmatch(r"([\w.-]+)(?:=|: ?)([^=].*)", value, re.DOTALL)
    if "://" in value:
        yield from _in_url(value)
        if is_secret_name(name):
            yield value
    elif is_secret_name(name) or (not pair and _may_be_token(value)):
        yield from _credential(value)
    elif value.startswith("{"):
        for key, inner in re.findall(r'"([^"]+)"\s*:\s*"([^"]+)"', value):
            yield from secrets_in_setting(key, inner)
    elif pair:
        for part in value.split(";") if ";" in value else ():
            yield from secrets_in_setting("", part.strip())
        yield from secrets_in_setting(pair[1], pair[2])
    elif value.lower().startswith(("bearer ", "basic ")):
        yield from _credential(value)


def secrets_in_header(name: str, value: str) -> Iterator[str]:
    if name.lower() in ("cookie", "set-cookie"):
        yield from (part.partition("=")[2].strip() for part in value.split(";"))
    elif is_secret_name(name) or (name.lower() not in _PUBLIC_HEADERS and len(value) >= 8):
        yield from _credential(value.strip())


def secrets_in_words(words: Sequence[str]) -> Iterator[str]:
    """The secrets on a command line, or in a URL."""
    for previous, word in zip(("", *words), words, strict=False):
        if word.startswith("-"):
            flag, _, value = word.partition("=")
            yield from secrets_in_setting(flag, value)
        else:
            is_flag_value = previous.startswith("-") and "=" not in previous and not os.path.exists(word)
            yield from secrets_in_setting(previous if is_flag_value else "", word)
            if " " in word:  # a script for a shell
                yield from secrets_in_words([part.strip("'\"") for part in word.split()])


def _credential(value: str) -> Iterator[str]:
    scheme, _, token = value.partition(" ")
    if not token or scheme.lower() not in ("bearer", "basic", "token", "apikey", "key"):
        yield from (value, *(line for line in value.splitlines() if len(line) >= 16))
        return
    yield token.strip()
    if scheme.lower() == "basic":
        import base64
        import contextlib

        with contextlib.suppress(ValueError):
            yield base64.b64decode(token).decode().partition(":")[2]


def _in_url(url: str) -> Iterator[str]:
    from urllib.parse import unquote, unquote_plus

    address, *query = re.split(r"[?#&]", url.partition("://")[2])
    authority, *segments = address.split("/")
    user, has_password, password = authority.rpartition("@")[0].partition(":")
    found = [password if has_password else user, *filter(_may_be_token, [user, *segments])]
    for name, _, value in (pair.partition("=") for pair in query):
        if len(value) >= 8 or any(secrets_in_setting(name, unquote_plus(value or name))):
            found.append(value or name)
    for secret in found:
        yield from (secret, unquote(secret), unquote_plus(secret))
    if user or password:
        import base64

        yield base64.b64encode(f"{unquote(user)}:{unquote(password)}".encode(errors="replace")).decode()


class Secrets:
    """A set of values to hide, in every spelling that a server might echo them in."""

    def __init__(self, values: Iterable[str] = ()) -> None:
        self.values = frozenset(
            value for value in values if len(value) >= _SHORTEST and value.lower() not in ("true", "false", "none")
        )
        # Each with its longest plain stretch, which every spelling holds: most texts need no pattern at all.
        self._longest_first = [
            (value, max(re.findall(r"[A-Za-z0-9]*", value), key=len))
            for value in sorted(self.values, key=lambda value: (-len(value), value))
        ]

    def __bool__(self) -> bool:
        return bool(self.values)

    def mask(self, text: str) -> str:
        for value, stretch in self._longest_first:
            if stretch in text:
                text = re.sub(_pattern(value), MASK, text)
        return text

    def mask_json(self, value: Json) -> Json:
        return map_strings(value, self.mask) if self else value

    def mask_contract(self, value: Json) -> Json:
        """As `mask_json`, but a password such as "postgres" stays where it is only a word of the contract."""
        strong = Secrets(secret for secret in self.values if not _is_plain_word(secret))
        if not strong:
            return value
        text = json.dumps(value)
        return strong.mask_json(value) if strong.mask(text) != text else value

    def mask_report(self, report: AnyReport) -> AnyReport:
        if not self:
            return report
        return replace(
            report,
            findings=tuple(map(self._mask_finding, report.findings)),
            checks=tuple(replace(check, summary=self.mask(check.summary)) for check in report.checks),
            server=self.mask_contract(dict(report.server)),
            notes=tuple(map(self.mask, report.notes)),
            details=self.mask_contract(dict(report.details)),
        )

    def _mask_finding(self, found: Finding) -> Finding:
        names = ("id", "name", "path", "fix", "before", "after", "witness")
        masked = self.mask_contract([getattr(found, name) for name in names])
        parts = dict(zip(names, masked, strict=True))
        return replace(found, message=self.mask(found.message), evidence=self.mask(found.evidence), **parts)


def _is_prose(value: str) -> bool:
    return len(value) < 16 and value.isalpha() and value.islower() and not looks_like_token(value)


def _is_plain_word(value: str) -> bool:
    short_word = len(value) <= 10 and _is_prose(value)
    return value.isascii() and (short_word or (len(value) <= 5 and value.isdigit()))


@functools.lru_cache(maxsize=256)
def _pattern(value: str) -> str:
    if _is_plain_word(value):  # as in PASSWORD=test, which should leave "latest" alone
        return rf"(?<![A-Za-z0-9_]){value}(?![A-Za-z0-9_])"
    return "".join(char if char.isascii() and char.isalnum() else _spellings(char) for char in value)


def _spellings(char: str) -> str:
    """A character as it is, in a URL, or in JSON that is itself inside JSON."""
    units = char.encode("utf-16-be", "surrogatepass").hex(" ", 2).split()
    escapes = [
        "".join(f"%(?:25)?{byte:02x}" for byte in char.encode("utf-8", "surrogatepass")),
        "".join(rf"\\{{1,8}}u{unit}" for unit in units),
    ]
    if char in '"\\/\n\r\t':
        escapes.append(r"\\{1,7}" + re.escape(json.dumps(char)[-2]))
    return f"(?:(?i:{'|'.join(escapes)})|{'[ +]' if char == ' ' else re.escape(char)})"


def secrets_in(
    *,
    words: Sequence[str],
    env: Mapping[str, str],
    headers: Mapping[str, str],
    inherited: Mapping[str, str],
    known: Iterable[str],
) -> Secrets:
    found = [*known, *secrets_in_words(words)]
    for name, value in env.items():
        found += secrets_in_setting(name, value)
    for name, value in headers.items():
        found += secrets_in_header(name, value)
    # The user did not choose these for the server, so only the unmistakable ones count.
    for name, value in inherited.items():
        has_login = "://" in value and "@" in value
        if len(value) >= 8 and not value.startswith("/") and (has_login or is_secret_name(name)):
            found += (
                secret for secret in secrets_in_setting(name, value) if len(secret) >= 8 and not _is_prose(secret)
            )
    return Secrets(found)
