"""One plain HTTP request, to a service that is no MCP server. Redirects are not followed."""

import ssl
import time
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

import httpx2

from seatrial._core.errors import SeatrialError, UsageError
from seatrial._core.files import read_bytes
from seatrial._core.text import duration
from seatrial._transport.addresses import is_local
from seatrial._transport.lines import LimitError, check_message_size
from seatrial._transport.refusals import network_cause
from seatrial._transport.server import Server

_CONNECT_WAIT = 10.0


class WebError(SeatrialError):
    """A request that got no response. The message is the cause alone, without the URL."""


class WebResponse(NamedTuple):
    status: int
    headers: Mapping[str, str]
    body: bytes


def client_for(url: str, timeout: httpx2.Timeout, server: Server | None = None) -> httpx2.Client:
    """An HTTP client that uses the environment's proxy, except for this machine, and the certificate for `server`."""
    local = is_local(url)
    never_tls = local and url.lower().startswith("http:")
    # Loading the system's certificates takes longer than a local server's whole handshake.
    trusted = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT) if never_tls else httpx2.create_ssl_context()
    if server is not None:
        add_client_certificate(trusted, server)
    return httpx2.Client(
        timeout=timeout, limits=httpx2.Limits(max_connections=None), trust_env=not local, verify=trusted
    )


def add_client_certificate(context: ssl.SSLContext, server: Server) -> None:
    """Load the certificate that the server's settings name, if they name one."""
    if not server.client_cert:
        return
    certificate, key = server.client_cert, server.client_key or server.client_cert
    for path in (certificate, key):
        read_bytes(Path(path), hint="Check the paths of the client certificate and its key.")

    def refuse_passphrase() -> str:  # OpenSSL would ask on the terminal, for each connection
        hint = "Write a copy without one, as in `openssl pkey -in KEY -out plain.key`, and keep it private."
        raise UsageError(f"the key in {key} has a passphrase", hint=hint)

    try:
        context.load_cert_chain(certificate, key, refuse_passphrase)
    except ssl.SSLError as error:
        if error.reason in ("KEY_VALUES_MISMATCH", "NO_CERTIFICATE_ASSIGNED"):
            hint = "Give the key that the certificate was issued for."
            raise UsageError(f"the key in {key} does not belong to {certificate}", hint=hint) from None
        what = f"{certificate} and {key} are not" if server.client_key else f"{certificate} does not hold"
        hint = "Give --client-cert and --client-key. Convert a .p12 file with `openssl pkcs12 -in FILE -noenc`."
        raise UsageError(f"{what} a certificate and its key in PEM form", hint=hint) from None


def fetch(
    method: str, url: str, *, headers: Mapping[str, str], content: bytes | None = None, timeout: float
) -> WebResponse:
    deadline, connect_wait = time.perf_counter() + timeout, min(timeout, _CONNECT_WAIT)
    try:
        with (
            client_for(url, httpx2.Timeout(timeout, connect=connect_wait)) as client,
            client.stream(method, url, headers={"Accept-Encoding": "identity", **headers}, content=content) as response,
        ):
            body = bytearray()
            for chunk in response.iter_bytes():
                body += chunk
                check_message_size(len(body))
                if time.perf_counter() > deadline:
                    raise httpx2.ReadTimeout("")
            return WebResponse(response.status_code, dict(response.headers.items()), bytes(body))
    except httpx2.TimeoutException as error:
        waited = connect_wait if isinstance(error, httpx2.ConnectTimeout) else timeout
        raise WebError(f"no answer within {duration(waited)}") from None
    except LimitError as error:
        raise WebError(f"it sent {error}") from None
    except (httpx2.HTTPError, httpx2.InvalidURL, OSError, ValueError, ImportError) as error:
        raise WebError(network_cause(error)[0]) from None
