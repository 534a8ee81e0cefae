"""The runs of `auth login` and `auth logout`."""

from __future__ import annotations

from collections.abc import Callable

from seatrial._auth.logins import load_login, login_urls, remove_login
from seatrial._auth.settings import OAuthSettings
from seatrial._config.settings import overridden
from seatrial._config.targets import Target
from seatrial._core import keyring
from seatrial._core.errors import SeatrialError, UsageError
from seatrial._runs.masking import masked
from seatrial._transport.server import ResolvedServer, Server, label_of


@masked
def run_login(target: Target, /, show_url: Callable[[str], None], **flags: str | None) -> str:
    """Sign in through a browser, and store the login. Returns a line that says so."""
    from seatrial._auth.bearer import oauth_client

    server = _remote_server(target)
    if server.auth is None:
        hint = "Remove it, since it would be sent instead of the login."
        raise UsageError("this server already has an Authorization header, or a password in its URL", hint=hint)
    settings = overridden(server.auth.settings or OAuthSettings(), **flags)
    settings.validate()
    if settings.needs_no_user:
        hint = "For a browser login with this client, add `grant: authorization_code` under `oauth`."
        raise UsageError("this server is reached with client credentials, which need no login", hint=hint)
    keyring.require_keyring()
    client = oauth_client(server.url, settings._replace(grant="authorization_code"), server.known_secrets, server)
    client.log_in(show_url, steps_up=not flags.get("scope"))
    return f"Signed in to {label_of(server)}."


@masked
def run_logout(target: Target) -> str:
    server = _remote_server(target)
    return log_out(server.url, server.auth and server.auth.settings, server)


def _remote_server(target: Target) -> ResolvedServer:
    server = target.server
    if not server.url:
        raise UsageError("only a remote server has a login", hint="Give its URL, beginning with https://.")
    return server


def log_out(url: str, settings: OAuthSettings | None = None, server: Server | None = None) -> str:
    """Revoke and forget the login to a URL. Returns a line that says what was done."""
    from seatrial._auth.bearer import client_of

    where, was_stored = label_of(Server(url=url)), url.rstrip("/") in login_urls()
    try:
        stored = load_login(url)
        revoked = stored is not None and client_of(stored, settings, [], server).log_out()
    except SeatrialError:  # the login must go even if the server or the SDK has gone
        revoked = False
    if not (remove_login(url) or was_stored):
        return f"There is no login to {where}."
    return f"Signed out of {where}." + ("" if revoked else " Its tokens were not revoked, and last until they expire.")
