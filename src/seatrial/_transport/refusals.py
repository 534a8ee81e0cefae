"""Why an HTTP server could not be reached, or would not let us in, with the next step."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING

from seatrial._core.errors import SeatrialError, UnreachableError
from seatrial._core.secrets import is_secret_name, secrets_in_words
from seatrial._core.text import shorten, visible
from seatrial._transport.addresses import resolved, without_secrets
from seatrial._transport.frames import Exchange
from seatrial._transport.server import ResolvedServer, label_of

if TYPE_CHECKING:
    import httpx2

_CERTIFICATE_HINT = "Give one that it trusts with --client-cert and --client-key."
_NETWORK_CAUSES = (
    (("refused",), "connection refused", "Start the server, or check the URL's host and port."),
    (("not known", "name resolution", "getaddrinfo"), "the host name is unknown", "Check the URL's spelling."),
    (("alert_certificate_required",), "it wants a client certificate", _CERTIFICATE_HINT),
    (
        ("alert_unknown_ca", "alert_bad_cert", "alert_certificate"),
        "it refuses the client certificate",
        _CERTIFICATE_HINT,
    ),
    (("certificate",), "", "To trust a private authority, point SSL_CERT_FILE at its certificate."),
    (("proxyerror",), "", "Check the proxy in HTTPS_PROXY, or list this host in NO_PROXY."),
    (("ssl",), "", "If the server speaks plain HTTP, begin the URL with http://."),
    (("timeout", "timed out"), "the connection timed out", "Check the URL and the network, or raise --timeout."),
)


class RefusedError(UnreachableError):
    """An HTTP server could not be reached or refused us. `vet` reads the exchange to say why."""

    def __init__(self, message: str, *, hint: str, exchange: Exchange, endpoint: str = "") -> None:
        super().__init__(message, hint=hint)
        self.exchange = exchange
        self.endpoint = endpoint  # where an HTTP+SSE server wanted its messages, if that was the trouble


def refusal_of(server: ResolvedServer, exchange: Exchange) -> SeatrialError | None:
    """The error for a failure that comes before MCP: the network, credentials or the address."""
    if isinstance(exchange.error, SeatrialError):
        return exchange.error
    where = label_of(server)
    if exchange.error is not None and not exchange.status:
        cause, hint = network_cause(exchange.error)
        return RefusedError(f"cannot reach {where}: {visible(shorten(cause))}", hint=hint, exchange=exchange)
    if advice := _advice(server, exchange):
        message = f"{where} answered {exchange.status_line}"
        message += f": {lack}" if (lack := lacking_scope(exchange)) else ""
        return RefusedError(message, hint=visible(advice), exchange=exchange)
    return None


def network_cause(error: Exception) -> tuple[str, str]:
    text = f"{type(error).__name__} {error}".lower()
    for keywords, cause, hint in _NETWORK_CAUSES:
        if any(keyword in text for keyword in keywords):
            return cause or str(error), hint
    return str(error) or type(error).__name__, "Check that the server is running, and that this is its MCP endpoint."


def signs_in(server: ResolvedServer) -> bool:
    """Whether requests carry a token of ours. A stored login is looked for only after a 401."""
    return server.auth is not None and getattr(server.auth, "in_use", True)


def refuses_host(exchange: Exchange) -> bool:
    """Whether the server refuses the Host header.

    The Python SDK says so with 421; the TypeScript SDK, Django, Rails and Vite only in the body.
    """
    words = rb"(?i)(invalid|blocked|disallowed|forbidden|untrusted) (http_)?host|host\b.{0,80}not allowed"
    return exchange.status == 421 or (exchange.status in (400, 403) and bool(re.search(words, exchange.body[:4096])))


def redirect_target(exchange: Exchange) -> str:
    """Where a redirect that was not followed leads, without the parts that may be secret."""
    last_url = exchange.redirects[-1] if exchange.redirects else exchange.url
    return without_secrets(resolved(last_url, exchange.headers.get("location", "")))


def challenge_parameter(exchange: Exchange | httpx2.Response, name: str) -> str:
    found = re.search(rf'(?i)\b{name}\s*=\s*(?:"([^"]*)"|([^\s,]+))', exchange.headers.get("www-authenticate", ""))
    return (found[1] or found[2] or "") if found else ""


def _advice(server: ResolvedServer, exchange: Exchange) -> str:
    status = exchange.status
    if refuses_host(exchange):
        return "It refuses this Host header. Add the public host name to the server's allowed hosts."
    if status in (401, 403):
        return _credentials_advice(server, exchange)
    if status in (404, 405):
        return _address_advice(server, exchange)
    if 300 <= status < 400:
        if len(set(exchange.redirects)) < len(exchange.redirects):
            return "Its redirects go round in a loop. Make the server answer at one of those addresses."
        target = shorten(redirect_target(exchange)) or "nowhere"
        return f"It redirects to {target}, which is not followed. If that is the server, give that URL."
    if status in (407, 429, 502, 503, 504):
        return "The server is busy, or a proxy could not reach it. Try again when it is up."
    return ""


def misses_endpoint(server: ResolvedServer, exchange: Exchange) -> bool:
    """Whether an HTTP+SSE server takes no post at the address that it named itself."""
    return exchange.status in (404, 405) and exchange.url != server.url


def _address_advice(server: ResolvedServer, exchange: Exchange) -> str:
    if misses_endpoint(server, exchange):
        return f"That was at {shorten(without_secrets(exchange.url))}, which its endpoint event names. Serve it."
    path = "the URL's path: MCP endpoints often end in /mcp or /sse."
    if server.transport is None:
        return f"Check {path}"
    other = "streamable-http" if server.transport == "sse" else "sse"
    return f"It may speak {other}: pass --transport {other}, or name no transport. Otherwise check {path}"


def lacking_scope(exchange: Exchange | None) -> str:
    """A clause that names the scope for want of which a request was refused. Empty for any other response."""
    if exchange is None or challenge_parameter(exchange, "error") != "insufficient_scope":
        return ""
    scope = visible(shorten(challenge_parameter(exchange, "scope")))
    return f"it needs a token with the scope {scope}" if scope else "the token lacks a scope"


def scope_advice(server: ResolvedServer, exchange: Exchange) -> str:
    if not signs_in(server):
        return "Get a token that has it."
    if server.auth.needs_no_user:
        return "Add it to `scope` under `oauth`, and allow it for this client at the authorization server."
    if not challenge_parameter(exchange, "scope"):
        return f"Ask for more with `seatrial auth login {label_of(server)} --scope 'A B'`."
    return f"Run `seatrial auth login {label_of(server)}`, which asks for it beside the scopes that you have."


def _credentials_advice(server: ResolvedServer, exchange: Exchange) -> str:
    if lacking_scope(exchange):
        return scope_advice(server, exchange)
    if signs_in(server) or any(map(is_secret_name, server.headers)) or any(secrets_in_words([server.url])):
        return "It refused the credentials. Check that they are current, and meant for this server."
    by_header = "with -H 'Authorization: Bearer TOKEN'."
    if challenge_parameter(exchange, "resource_metadata"):
        return f"It offers OAuth: run `seatrial auth login {label_of(server)}`, or pass a token {by_header}"
    return f"It wants credentials. Pass them {by_header}"
