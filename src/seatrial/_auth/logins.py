"""How to sign in to a server, and the browser logins that are kept in the keyring.

There is one entry for each server, and one that lists them, since a keyring cannot.
"""

import json
import re
import time
from typing import Literal, NamedTuple

from seatrial._core.errors import UsageError
from seatrial._core.json_values import Json
from seatrial._core.keyring import read_secret, remove_secret, store_secret
from seatrial._transport.server import is_url

LOGIN_FORMAT = "seatrial-login/1"

_INDEX = "logins"
_SCOPE = r"[!#-\[\]-~]{1,200}"  # RFC 6749's scope-token
_MOST_WANTED = 50
_MARGIN = 60  # seconds that a token must still last


class OAuthSettings(NamedTuple):
    client_id: str | None = None  # without one, a browser login registers itself
    client_secret: str | None = None
    scope: str | None = None  # several are separated by spaces
    issuer: str | None = None  # the authorization server, if the MCP server is not to choose it
    grant: Literal["client_credentials", "authorization_code"] | None = None
    redirect_uri: str | None = None

    @property
    def needs_no_user(self) -> bool:
        return self.grant == "client_credentials" or (self.grant is None and bool(self.client_secret))

    def validate(self) -> None:
        if self.client_secret and not self.client_id:
            raise UsageError("oauth has a client_secret but no client_id", hint="Add the client's id.")
        if self.grant == "client_credentials" and not self.client_secret:
            raise UsageError("client credentials need a client_secret", hint="Add `client_secret: ${NAME}`.")
        for name, url in (("issuer", self.issuer), ("redirect_uri", self.redirect_uri)):
            if url and not is_url(url):
                raise UsageError(f"the OAuth {name} is not a URL", hint="Begin it with https:// or http://.")


class Login(NamedTuple):
    url: str  # as it was spelled at the login, which the SDK binds the tokens to
    settings: OAuthSettings  # without the client's secret
    tokens: str  # the SDK's own record, which it versions
    # A copy from that record, so that a run with a live token need not load the SDK.
    access_token: str = ""
    expires_at: float | None = None
    wanted: tuple[str, ...] = ()  # scopes that the server has since asked for, and that the next login adds

    @property
    def is_live(self) -> bool:
        return bool(self.access_token) and (self.expires_at is None or time.time() + _MARGIN < self.expires_at)


def load_login(url: str) -> Login | None:
    record = _parsed(read_secret(_entry_for(url)))
    if not isinstance(record, dict):
        return None
    if record.get("format") != LOGIN_FORMAT:
        hint = "Upgrade seatrial, or sign in again with `seatrial auth login`."
        raise UsageError("the stored login was written by a newer seatrial", hint=hint)
    settings = OAuthSettings(**record["settings"])
    wanted = tuple(record.get("wanted", ()))
    return Login(record["url"], settings, record["tokens"], record["access_token"], record["expires_at"], wanted)


def want_scopes(url: str, scopes: str) -> None:
    """Have the next login to a server ask for these scopes too. They are separated by spaces."""
    named = [scope for scope in scopes.split() if re.fullmatch(_SCOPE, scope)]
    if (login := load_login(url)) and not set(named) <= set(login.wanted):
        save_login(login._replace(wanted=tuple(dict.fromkeys((*login.wanted, *named)))[-_MOST_WANTED:]))


def save_login(login: Login) -> None:
    settings = {name: value for name, value in login.settings._asdict().items() if value and name != "client_secret"}
    record = {"format": LOGIN_FORMAT, **login._asdict(), "settings": settings}
    if (key := _key(login.url)) not in (urls := login_urls()):
        store_secret(_INDEX, json.dumps([*urls, key]))
    store_secret(_entry_for(login.url), json.dumps(record))


def remove_login(url: str) -> bool:
    """Remove a login, and say whether there was one."""
    removed = remove_secret(_entry_for(url))
    if others := [other for other in login_urls() if other != _key(url)]:
        store_secret(_INDEX, json.dumps(others))
    else:
        remove_secret(_INDEX)
    return removed


def login_urls() -> list[str]:
    urls = _parsed(read_secret(_INDEX))
    return urls if isinstance(urls, list) else []


def _key(url: str) -> str:
    return url.rstrip("/")


def _entry_for(url: str) -> str:
    import hashlib

    # An entry's name is not secret, and a URL may be.
    return "login-" + hashlib.sha256(_key(url).encode()).hexdigest()[:32]


def _parsed(text: str | None) -> Json:
    try:
        return json.loads(text or "")
    except ValueError:
        return None
