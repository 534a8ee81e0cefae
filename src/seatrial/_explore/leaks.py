"""Finding secrets that are in no setting in a server's output, so that no provider sees them."""

from __future__ import annotations

import re
from collections.abc import Iterator

from seatrial._calls.answers import parsed
from seatrial._core.json_values import Json, strings_in
from seatrial._core.secrets import is_secret_name, looks_like_token

_KNOWN_FORMS = re.compile(
    r"(?<![\w-])((?:sk-|[sr]k_(?:live|test)_|gh[pousr]_|github_pat_|glpat-|xox[a-z]-|AIza|hf_|npm_)(?=[\w-]*\d)[\w-]{16,}"
    r"|A[KS]IA[A-Z0-9]{16}|eyJ[\w-]{8,}\.[\w-]{8,}\.[\w-]*)"
    r"|PRIVATE KEY-----\s*([A-Za-z0-9+/=\s]{40,})"
    r"|://[^\s/:@]*:([^\s/@]{4,})@"
    r"|\b(?:Bearer|Basic) ((?=[\w+/.~-]*[\d=])[\w+/=.~-]{12,})"
)
_ASSIGNMENT = re.compile(r"""(?<![\w-])([\w-]{2,60})["']?[ \t]*[=:][ \t]*["']?""")
_VALUE = re.compile(r"""[^\s"',;&]{0,4000}""")
# Names that sound secret, but whose values an agent needs for its next call.
_NOT_SECRET = re.compile(
    r"^keys?$|page|next|cursor|continu|sync|progress|public|idempot|(?:sort|primary|issue).?key", re.I
)


def known_token_forms_in(value: Json) -> Iterator[str]:
    """The secrets that their form gives away. Names do not count: in a catalog, "token: user_token" is no secret."""
    for _, text in strings_in(value):
        for match in _KNOWN_FORMS.finditer(text):
            yield from next(group for group in match.groups() if group).split()


def leaks_in(value: Json) -> Iterator[str]:
    """The secrets in an answer, known by their form or by the name that they have."""
    yield from known_token_forms_in(value)
    for at, text in strings_in(value):
        name = next((step for step in reversed(at) if isinstance(step, str)), "")
        if _is_secret(name, text):
            yield text
        if text.lstrip().startswith(("{", "[")) and not isinstance(inner := parsed(text), str):
            yield from leaks_in(inner)
        else:
            yield from _assigned_in(text)


def _assigned_in(text: str) -> Iterator[str]:
    for match in _ASSIGNMENT.finditer(text):
        value = is_secret_name(match[1]) and _VALUE.match(text, match.end())
        if value and _is_secret(match[1], value[0]):
            yield value[0]


def _is_secret(name: str, value: str) -> bool:
    if not 6 <= len(value) <= 4_000 or not is_secret_name(name) or _NOT_SECRET.search(name):
        return False
    # As in "password: required", or a count of tokens.
    is_word = re.fullmatch(r"[A-Z]?[a-z]+\.?", value) or (value.isdigit() and "token" in name.lower())
    return looks_like_token(value) or (not is_word and bool(re.search(r"passw|secret|token$|api.?key", name, re.I)))
