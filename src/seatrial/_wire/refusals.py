"""Why an HTTP server could not be reached, or would not let us in, with the next step."""

from __future__ import annotations

from typing import TYPE_CHECKING

from seatrial._errors import SeatrialError, UnreachableError
from seatrial._wire.server import Server, label_of, secrets_of

if TYPE_CHECKING:
    from seatrial._wire.http import Exchange

_NETWORK_CAUSES = (
    (("refused",), "connection refused", "Start the server, or check the URL's host and port."),
    (("not known", "name resolution", "getaddrinfo"), "the host name is unknown", "Check the URL's spelling."),
    (("certificate",), "", "To trust a private authority, point SSL_CERT_FILE at its certificate."),
    (("ssl",), "", "If the server speaks plain HTTP, begin the URL with http://."),
    (("timeout", "timed out"), "the connection timed out", "Check the URL and the network, or raise --timeout."),
)


class RefusedError(UnreachableError):
    """The exchange that failed comes along, since `vet` can often say more about it."""

    def __init__(self, message: str, *, hint: str, exchange: Exchange) -> None:
        super().__init__(message, hint=hint)
        self.exchange = exchange


def refusal_of(server: Server, exchange: Exchange) -> SeatrialError | None:
    """The error for a failure that comes before MCP: the network, credentials or the address."""
    if isinstance(exchange.error, SeatrialError):
        return exchange.error
    where, mask = label_of(server), secrets_of(server).mask
    if exchange.error is not None and not exchange.status:
        cause, hint = _network_cause(exchange.error)
        return RefusedError(mask(f"cannot reach {where}: {cause}"), hint=hint, exchange=exchange)
    if advice := _advice(server, exchange):
        return RefusedError(f"{where} answered {exchange.status_line}", hint=mask(advice), exchange=exchange)
    return None


def _network_cause(error: Exception) -> tuple[str, str]:
    text = f"{type(error).__name__} {error}".lower()
    for signs, cause, hint in _NETWORK_CAUSES:
        if any(sign in text for sign in signs):
            return cause or str(error), hint
    return str(error) or type(error).__name__, "Check that the server is running, and that this is its MCP endpoint."


def _advice(server: Server, exchange: Exchange) -> str:
    status = exchange.status
    if status in (401, 403):
        from seatrial._safety.secrets import is_secret_name

        if server._auth or any(map(is_secret_name, server.headers)):
            return "It refused the credentials. Check that they are current, and meant for this server."
        return "It wants credentials. Pass them with -H 'Authorization: Bearer TOKEN'."
    if status in (404, 405):
        return "Check the URL's path: MCP endpoints often end in /mcp or /sse."
    if 300 <= status < 400:
        target = exchange.headers.get("location", "").partition("?")[0] or "nowhere"
        return f"It redirects to {target}, which is not followed. If that is the server, give that URL."
    if status == 421:
        return "It refuses this Host header. Add the public host name to the server's allowed hosts."
    if status in (407, 429, 502, 503, 504):
        return "The server is busy, or a proxy could not reach it. Try again when it is up."
    return ""
