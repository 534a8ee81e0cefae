"""The OAuth flows, which the official SDK runs. It takes a second to import, so load this only to sign in."""

from __future__ import annotations

import logging
import re
from collections.abc import Awaitable, Callable
from functools import partial
from typing import TypeVar

import anyio
import httpx2
from mcp.client import oauth as sdk

from seatrial._auth.logins import Login, OAuthSettings, load_login, remove_login, save_login
from seatrial._core.errors import SeatrialError, UnreachableError, UsageError
from seatrial._core.secrets import Secrets
from seatrial._core.text import shorten, visible
from seatrial._transport.addresses import is_local, origin_of, without_secrets
from seatrial._transport.server import Server
from seatrial._transport.web import add_client_certificate

T = TypeVar("T")

_BROWSER_WAIT = 300

# Its failures reach the user as errors, and need not be logged to stderr as well.
logging.getLogger("mcp.client.oauth").addHandler(logging.NullHandler())


class Client:
    """seatrial as the OAuth client of one server. Every token that it sees is added to `secrets`."""

    def __init__(self, url: str, settings: OAuthSettings, secrets: list[str], server: Server | None = None) -> None:
        self._url = url
        self._server = server
        self._settings = settings
        self._secrets = secrets
        self._store = sdk.InMemoryOAuthStore() if settings.needs_no_user else _Store(url, self._save)

    def access_token(self, refused: str | None = None) -> str:
        return self._run(lambda auth: auth.get_access_token(rejected_token=refused))

    def log_in(self, show: Callable[[str], None], *, steps_up: bool = False) -> None:
        """Sign in through a browser. `show` gets the address at which the user signs in.

        With `steps_up`, the scopes that the server has missed in the stored login are asked for, beside those it has.
        """
        if steps_up and (scopes := _stepped_up_scopes(self._url)):
            given = (self._settings.scope or "").split()
            self._settings = self._settings._replace(scope=" ".join(dict.fromkeys((*given, *scopes))))

        async def open_url(url: str) -> None:
            show(url)

        self._store = _Store(self._url, self._save, starts_empty=True)
        self._run(partial(sdk.authorize_in_browser, open_url=open_url, timeout=_BROWSER_WAIT))

    def log_out(self) -> bool:
        """Delete the tokens, and say whether the authorization server revoked them too."""
        return self._run(lambda auth: auth.delete_tokens())

    def _run(self, step: Callable[[sdk.UserAuth], Awaitable[T]]) -> T:
        async def run() -> T:
            if self._settings.client_id and not self._settings.issuer:
                self._settings = self._settings._replace(issuer=await self._discover_issuer())
            auth = self._auth(self._server_settings())
            result = await step(auth)
            self._keep_secret(await auth.get_tokens())
            return result

        try:
            return anyio.run(run)
        except sdk.OAuthError as error:
            raise self._explained(error) from None

    def _auth(self, settings: sdk.ServerSettings) -> sdk.UserAuth:
        app = sdk.OAuthApp(
            "seatrial",
            store=self._store,
            server_settings={self._url: settings},
            http_client_factory=partial(_http_client, self._server),
        )
        return app.auth(self._url, user_id="local")

    async def _discover_issuer(self) -> str:
        issuer = (await self._auth(sdk.ServerSettings()).discover()).authorization_server.issuer
        is_near = origin_of(issuer) == origin_of(self._url) or (is_local(issuer) and is_local(self._url))
        # Or a hostile server could name an authorization server of its own, and collect the secret.
        if self._settings.client_secret and not is_near:
            shown = visible(shorten(issuer))
            raise UsageError(
                f"{without_secrets(self._url)} wants the client secret sent to {shown}",
                hint=f"If that is where the client is registered, add `issuer: {shown}` under `oauth`.",
            )
        return issuer

    def _server_settings(self) -> sdk.ServerSettings:
        settings, client = self._settings, None
        try:
            if settings.client_id and settings.issuer:
                client = sdk.RegisteredClient(
                    issuer=settings.issuer, client_id=settings.client_id, client_secret=settings.client_secret or None
                )
            return sdk.ServerSettings(
                client=client,
                issuer=settings.issuer or None,
                grant=sdk.client_credentials if settings.needs_no_user else None,
                scopes=(settings.scope or "").split() if settings.scope or settings.needs_no_user else None,
                redirect_uri=settings.redirect_uri or None,
                allow_fixed_redirect_uri=bool(settings.redirect_uri),
            )
        except ValueError as error:
            raise UsageError(f"the OAuth settings are not valid: {error}", hint="Check them for typos.") from None

    def _save(self, record: str) -> None:
        tokens = sdk.StoredTokens.model_validate_json(record).tokens
        self._keep_secret(tokens)
        is_renewal = isinstance(self._store, _Store) and not self._store.starts_empty
        earlier = load_login(self._url) if is_renewal else None
        login = Login(self._url, self._settings, record, wanted=earlier.wanted if earlier else ())
        save_login(login._replace(access_token=tokens.access_token, expires_at=tokens.expires_at) if tokens else login)

    def _keep_secret(self, tokens: sdk.Tokens | None) -> None:
        if tokens is not None:
            values = (tokens.access_token, tokens.refresh_token, tokens.client and tokens.client.client_secret)
            self._secrets += [value for value in values if value and value not in self._secrets]

    def _explained(self, error: sdk.OAuthError) -> SeatrialError:
        if isinstance(error.__cause__, SeatrialError):  # the keyring
            return error.__cause__
        where = without_secrets(self._url)
        # What follows the SDK's first sentence is advice about its own Python arguments.
        cause = re.split(r"\. (?=[A-Z])", str(error))[0] + (f" ({error.description})" if error.description else "")
        cause = visible(shorten(Secrets(self._secrets).mask(cause), 300))
        return UnreachableError(f"cannot sign in to {where}: {cause}", hint=self._next_step(error))

    def _next_step(self, error: sdk.OAuthError) -> str:
        if isinstance(error, sdk.PreRegistrationRequiredError):
            return (
                f"Register a client at {visible(shorten(error.issuer))} with a redirect URI such as "
                "http://127.0.0.1:8765/callback, and pass both with --client-id and --redirect-uri."
            )
        if isinstance(error, sdk.OAuthUnavailableError):
            return "Check that the server and its authorization server are up, and try again."
        if error.reason == "insecure_server_url":
            return "Use its https:// address."
        if error.reason == "metadata_not_found":
            return "Check the URL. If the server takes an API key instead, pass it with -H."
        if self._settings.needs_no_user:
            return "Check client_id, client_secret and scope under `oauth`."
        return f"Sign in again with `seatrial auth login {without_secrets(self._url)}`."


class _Store(sdk.InMemoryOAuthStore):
    """A store that keeps a user's tokens in the keyring, and all else in memory."""

    def __init__(self, url: str, save: Callable[[str], None], *, starts_empty: bool = False) -> None:
        super().__init__()
        self.starts_empty = starts_empty  # a new login owes nothing to the old one, which stays until it succeeds
        self._url = url
        self._save = save

    async def get(self, key: sdk.StoreKey) -> str | None:
        if key.kind != "tokens" or self.starts_empty:
            return await super().get(key)
        # Read each time, since another process may have spent the refresh token.
        login = load_login(self._url)
        return login.tokens if login else None

    async def compare_and_set(
        self, key: sdk.StoreKey, expected: str | None, value: str | None, ttl: int | None
    ) -> bool:
        if key.kind != "tokens":
            return await super().compare_and_set(key, expected, value, ttl)
        if await self.get(key) != expected:
            return False
        if self.starts_empty and not (value and sdk.StoredTokens.model_validate_json(value).tokens):
            return await super().compare_and_set(key, expected, value, ttl)
        if value is None:
            remove_login(self._url)
        else:
            self._save(value)
        self.starts_empty = False
        return True


def _stepped_up_scopes(url: str) -> tuple[str, ...]:
    """The scopes of the stored login, and those that the server has asked for since. Empty if it has asked for none."""
    try:
        login = load_login(url)
    except UsageError:  # a login that cannot be read is replaced
        return ()
    if login is None or not login.wanted:
        return ()
    tokens = sdk.StoredTokens.model_validate_json(login.tokens).tokens
    return (*((*tokens.requested_scopes, *tokens.scopes) if tokens else ()), *login.wanted)


def _http_client(server: Server | None) -> httpx2.AsyncClient:
    """An HTTP client that uses the environment's proxy, except for this machine."""
    context = httpx2.create_ssl_context()
    if server is not None:
        add_client_certificate(context, server)
    direct = {f"all://{host}": None for host in ("127.0.0.1", "localhost", "[::1]")}
    return httpx2.AsyncClient(mounts=direct, verify=context)
