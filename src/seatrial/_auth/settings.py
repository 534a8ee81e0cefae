"""Signing in to a remote server: the `oauth` settings, and attaching them to a server."""

from dataclasses import replace
from typing import Literal, NamedTuple

from seatrial._core.errors import UsageError
from seatrial._transport.server import ResolvedServer, Server, is_url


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

    return replace(server, auth=Bearer(server.url, settings, secrets), known_secrets=secrets)
