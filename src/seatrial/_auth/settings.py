"""Attaching the `oauth` settings, or a stored login, to a server."""

from dataclasses import replace

from seatrial._auth.logins import OAuthSettings as OAuthSettings
from seatrial._transport.server import ResolvedServer, Server


def with_credentials(given: Server, settings: OAuthSettings | None = None) -> ResolvedServer:
    """The server, signing in as `settings` say or with a stored login. An Authorization of the user's own wins.

    Nothing is read or sent yet, and without settings the keyring is asked only after a 401.
    """
    server = ResolvedServer.of(given)
    if not server.url:
        return server
    secrets = [*server.known_secrets, *filter(None, [settings and settings.client_secret])]
    has_login_in_url = "@" in server.url.partition("//")[2].partition("/")[0]
    if has_login_in_url or any(name.lower() == "authorization" for name in server.headers):
        return replace(server, known_secrets=secrets)
    from seatrial._auth.bearer import Bearer

    return replace(server, auth=Bearer(server, settings, secrets), known_secrets=secrets)
