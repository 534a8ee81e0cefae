"""Putting an access token on each request, and getting a new one when it is refused."""

from __future__ import annotations

import contextlib
import functools
import threading
from collections.abc import Generator
from dataclasses import replace
from typing import TYPE_CHECKING

import httpx2

from seatrial._auth.logins import Login, OAuthSettings, load_login, want_scopes
from seatrial._core.errors import SeatrialError, UsageError
from seatrial._core.keyring import KeyringError
from seatrial._transport.addresses import origin_of
from seatrial._transport.refusals import challenge_parameter
from seatrial._transport.server import Server

if TYPE_CHECKING:
    from seatrial._auth.flows import Client


class Bearer(httpx2.Auth):
    """Signs requests with an access token. A run's connections share one, so that a refresh token is spent once."""

    def __init__(self, server: Server, settings: OAuthSettings | None, secrets: list[str]) -> None:
        self.settings = settings
        self._server, self._url = server, server.url
        self._secrets = secrets
        self._lock = threading.Lock()
        self._client: Client | None = None
        self._token = ""
        self._was_accepted = False
        self._failure: SeatrialError | None = None

    def at(self, url: str) -> Bearer:
        """The same way of signing in, for a server that has been started on a port of its own."""
        return Bearer(replace(self._server, url=url), self.settings, self._secrets)

    @property
    def in_use(self) -> bool:
        return bool(self._token)

    @property
    def needs_no_user(self) -> bool:
        return self.settings is not None and self.settings.needs_no_user

    def sync_auth_flow(self, request: httpx2.Request) -> Generator[httpx2.Request, httpx2.Response, None]:
        if origin_of(str(request.url)) != origin_of(str(httpx2.URL(self._url))):
            yield request
            return
        token = self._token or (self._replacement_for("") if self.settings else "")
        response = yield _with_token(request, token)
        for _ in range(1 if token else 2):  # a stored token may be refused in its turn
            if response.status_code != 401 or (fresh := self._replacement_for(token)) in ("", token):
                break
            _discard_body(response)
            token = fresh
            response = yield _with_token(request, token)
        self._was_accepted |= bool(token) and response.status_code != 401
        if token and not self.needs_no_user and challenge_parameter(response, "error") == "insufficient_scope":
            # Only the user can grant more, and a run must not wait for a browser.
            with self._lock, contextlib.suppress(SeatrialError):
                want_scopes(self._url, challenge_parameter(response, "scope"))

    def _replacement_for(self, refused: str) -> str:
        """The token to use in place of a refused one; empty when there is nothing to sign in with."""
        with self._lock:
            if self._token != refused:
                return self._token  # another thread has replaced it
            if self._failure is None:
                try:
                    self._token = self._next_token(refused)
                except SeatrialError as error:
                    self._failure = error
            # After a success, the 401 may be about something else, such as a session id, and must be seen as it is.
            if self._failure and not self._was_accepted:
                raise self._failure
            return self._token

    def _next_token(self, refused: str) -> str:
        if self._client is None:
            if self.settings and self.needs_no_user:
                self._client = oauth_client(self._url, self.settings, self._secrets, self._server)
            elif self._login is None:
                return ""
            elif self._login.is_live and not refused:
                self._secrets.append(self._login.access_token)
                return self._login.access_token
            else:
                self._client = client_of(self._login, self.settings, self._secrets, self._server)
        return self._client.access_token(refused or None)

    @functools.cached_property
    def _login(self) -> Login | None:
        try:
            return load_login(self._url)
        except KeyringError:
            return None


def client_of(login: Login, settings: OAuthSettings | None, secrets: list[str], server: Server | None = None) -> Client:
    """The client that made this login. Of `settings` it needs only the secret, which is never stored."""
    secret = settings.client_secret if settings and settings.client_id == login.settings.client_id else None
    return oauth_client(login.url, login.settings._replace(client_secret=secret), secrets, server)


def oauth_client(url: str, settings: OAuthSettings, secrets: list[str], server: Server | None = None) -> Client:
    """The OAuth client for a URL. `server` is needed only for its client certificate."""
    try:
        from seatrial._auth.flows import Client
    except ImportError:
        raise UsageError(
            "signing in needs the official MCP SDK, version 2.4 or later",
            hint="Install seatrial with its oauth extra, or run: pip install 'mcp>=2.4,<3'",
        ) from None
    return Client(url, settings, secrets, server)


def _with_token(request: httpx2.Request, token: str) -> httpx2.Request:
    if token:
        request.headers["authorization"] = f"Bearer {token}"
    return request


def _discard_body(response: httpx2.Response) -> None:
    """Drop a response's body, which httpx2 would read before a second attempt, although it may never end."""
    if isinstance(response.stream, httpx2.SyncByteStream):
        response.stream.close()
    response.stream = httpx2.ByteStream(b"")
