"""A run's secrets, and masking them: generously in logs and evidence, and exactly in a catalog."""

from __future__ import annotations

import functools
import json
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace

from seatrial._core.findings import Finding
from seatrial._core.json_values import Json
from seatrial._core.report import AnyReport
from seatrial._core.secret_heuristics import NameKind, is_secret_name, kind_of_name, looks_like_token
from seatrial._core.secret_parts import Likely, Possible, secrets_in_header, secrets_in_setting, secrets_in_words
from seatrial._core.spellings import MASK, Spellings, spellings_of

__all__ = [
    "MASK",
    "PROVIDER_KEYS",
    "Secrets",
    "is_secret_name",
    "looks_like_token",
    "secrets_in",
    "secrets_in_header",
    "secrets_in_setting",
    "secrets_in_words",
]

# Kept for `explore`; a server under test inherits them only when the user passes them on.
PROVIDER_KEYS = ("OPENAI_API_KEY", "ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN")

_SHORTEST = 4
_SHORTEST_INSIDE_WORDS = 8  # in a contract, a shorter secret is masked only where it stands alone
_SHORTEST_INHERITED = 8


class Secrets:
    """A set of values to hide, in every spelling that a server might echo them in.

    `values` has them all, and `certain` those that are surely secret: an answer that holds one of these leaks it.
    """

    def __init__(self, values: Iterable[str] = ()) -> None:
        kept = [value for value in values if len(value) >= _SHORTEST and value.lower() not in ("true", "false", "none")]
        # Of equal values a set keeps the first, which must be the surest.
        self.values = frozenset(sorted(kept, key=lambda value: (type(value) is Possible, type(value) is Likely)))
        longest_first = sorted(self.values, key=lambda value: (-len(value), value))
        in_contract = [value for value in longest_first if type(value) is not Possible and not _is_plain_word(value)]
        self.certain = frozenset(value for value in in_contract if type(value) is not Likely)
        self._in_logs = [spellings_of(value, whole_word=_is_plain_word(value)) for value in longest_first]
        self._in_contract = [
            spellings_of(value, whole_word=len(value) < _SHORTEST_INSIDE_WORDS) for value in in_contract
        ]
        self._numbers = {float(value) for value in in_contract if re.fullmatch(r"-?[0-9]{1,300}(\.[0-9]+)?", value)}

    def __bool__(self) -> bool:
        return bool(self.values)

    def mask(self, text: str) -> str:
        """Mask a log or a piece of evidence, also where a "..." has cut a secret."""
        return _masked(text, self._in_logs, at_cuts=True)

    def mask_json(self, value: Json) -> Json:
        """Mask every string, key and number of a value as evidence."""
        return self._map(value, self.mask) if self else value

    def mask_contract(self, value: Json) -> Json:
        """Mask a value that is compared or stored. A doubtful secret, or a plain word such as "postgres", stays."""
        if not self._in_contract:
            return value
        text = json.dumps(value)
        present = [secret for secret in self._in_contract if secret.plain_part in text]
        return self._map(value, lambda text: _masked(text, present)) if present or self._numbers else value

    def mask_report(self, report: AnyReport) -> AnyReport:
        if not self:
            return report
        return replace(
            report,
            findings=tuple(map(self._mask_finding, report.findings)),
            checks=tuple(replace(check, summary=self.mask(check.summary)) for check in report.checks),
            server=self.mask_contract(dict(report.server)),
            notes=tuple(map(self.mask, report.notes)),
            details=self._map(dict(report.details), self._mask_detail),
        )

    def _mask_finding(self, found: Finding) -> Finding:
        names = ("id", "name", "path", "fix", "reason", "before", "after", "witness", "risk_reasons", "_item", "_field")
        parts = {name: self._map(getattr(found, name), self._mask_name) for name in names}
        # A word that the finding's id shows anyway would only make its message unreadable.
        unshown = [secret for secret in self._in_logs if secret.value not in parts["id"]]
        message = _masked(found.message, unshown, at_cuts=True)
        parts["_change"] = _masked(found._change, unshown, at_cuts=True)
        return replace(found, message=message, evidence=self.mask(found.evidence), **parts)

    def _mask_name(self, text: str) -> str:
        return _masked(text, self._in_contract, at_cuts=True)

    def _mask_detail(self, text: str) -> str:
        """A report's details hold both names from the catalog and sentences that the server wrote."""
        return self.mask(text) if " " in text else self._mask_name(text)

    def _map(self, value: Json, mask: Callable[[str], str]) -> Json:
        if isinstance(value, str):
            return mask(value)
        if isinstance(value, dict):
            return {mask(key): self._map(child, mask) for key, child in value.items()}
        if isinstance(value, list | tuple):
            return [self._map(child, mask) for child in value]
        # Compared as floats, since JavaScript rounds a long number.
        is_secret = (
            self._numbers and type(value) in (int, float) and abs(value) < 1e301 and float(value) in self._numbers
        )
        return MASK if is_secret else value


def _masked(text: str, secrets: Sequence[Spellings], *, at_cuts: bool = False) -> str:
    for secret in secrets:
        text = secret.mask(text)
        if at_cuts:
            text = secret.mask_at_cuts(text)
    return text


def _is_prose(value: str) -> bool:
    return len(value) < 16 and value.isalpha() and value.islower() and not looks_like_token(value)


def _is_plain_word(value: str) -> bool:
    """Whether a value is as common as the password "test", which should leave "latest" alone."""
    short_word = len(value) <= 10 and _is_prose(value)
    return value.isascii() and (short_word or (len(value) <= 5 and value.isdigit()))


def secrets_in(
    *,
    words: Sequence[str],
    env: Mapping[str, str],
    headers: Mapping[str, str],
    inherited: Mapping[str, str],
    known: Iterable[str],
) -> Secrets:
    """The secrets in all of a server's settings."""
    found = [*known, *secrets_in_words(words)]
    for name, value in env.items():
        found += secrets_in_setting(name, value)
    for name, value in headers.items():
        found += secrets_in_header(name, value)
    for name, value in inherited.items():
        found += _inherited_secrets(name, value)
    return Secrets(found)


@functools.lru_cache(maxsize=1024)
def _inherited_secrets(name: str, value: str) -> tuple[str, ...]:
    """The secrets in a variable that the user did not choose for the server, where only clear ones count."""
    if len(value) < _SHORTEST_INHERITED or value.startswith("/"):
        return ()
    is_named = kind_of_name(name) in (NameKind.SECRET, NameKind.UNCLEAR)
    if not is_named and not re.search(r"(?i)@|pass|pwd|key|token|secret|auth|sig=", value):
        return ()
    return tuple(
        secret
        for secret in secrets_in_setting(name, value)
        if len(secret) >= _SHORTEST_INHERITED and not _is_prose(secret) and (is_named or type(secret) is str)
    )
