"""Finding a server's own secrets in what it sends."""

from __future__ import annotations

import os
from typing import NamedTuple

from seatrial._calls.settings import ProbeSettings
from seatrial._core.json_values import strings_in
from seatrial._core.secrets import Secrets, is_secret_name
from seatrial._transport.server import Server, secrets_of

_SHORTEST = 8
_LONGEST_WORD = 12  # a value of letters alone, as in PROJECT_KEY=PLATFORM, may be in any answer


class Leak(NamedTuple):
    source: str  # as in "the variable API_KEY"
    is_certain: bool  # or else it only looks like a token, as an id may
    secret: Secrets


def possible_leaks(server: Server) -> list[Leak]:
    """The secrets that no answer holds by chance, the certain ones first."""
    settings = [
        *((f"the variable {name}", name, value) for name, value in server.env.items()),
        *((f"the header {name}", name, value) for name, value in server.headers.items()),
        *((f"the variable {name}", name, value) for name, value in sorted(os.environ.items())),
    ]
    words = (server.command, *server.args, server.url)
    for previous, word in zip(("", *words), words, strict=False):
        flag, _, value = word.partition("=") if word.startswith("-") else (previous, "", word)
        is_flag = flag.startswith("-") and "=" not in flag
        settings.append((f"the flag {flag}" if is_flag else "its command line or URL", flag if is_flag else "", value))
    leaks = []
    for secret in sorted(secrets_of(server).values):
        if len(secret) >= _SHORTEST and not (secret.isalpha() and len(secret) <= _LONGEST_WORD):
            holders = [
                (source, is_secret_name(name) or f":{secret}@" in v) for source, name, v in settings if secret in v
            ]
            source, is_certain = max(holders, key=lambda holder: holder[1], default=("its settings", True))
            leaks.append(Leak(source, is_certain, Secrets([secret])))
    return sorted(leaks, key=lambda leak: not leak.is_certain)


def secrets_given(settings: ProbeSettings) -> list[str]:
    """Those among the user's arguments and answers. A short `issue_key` is none."""
    given = [dict(settings.values), *(one for tool in settings.tools.values() for one in tool.arguments)]
    given += [tool.answers.form for tool in settings.tools.values() if isinstance(tool.answers.form, dict)]
    named = ((str(at[-1]), text) for at, text in strings_in(given))
    return [
        text for name, text in named if is_secret_name(name) and (len(text) > _LONGEST_WORD or "pass" in name.lower())
    ]


def leak_in(received: str, sent: str, leaks: list[Leak]) -> Leak | None:
    """An echo of what was sent is no leak."""
    return next((one for one in leaks if one.secret.mask(received) != received and one.secret.mask(sent) == sent), None)
