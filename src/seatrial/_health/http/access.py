"""Trials of who gets access: web pages, clients without credentials, and another spelling of the URL."""

from __future__ import annotations

import time
from collections.abc import Iterator
from typing import TYPE_CHECKING
from urllib.parse import urlsplit

from seatrial._core.findings import Finding, Severity
from seatrial._core.json_values import JsonObject, parse_json
from seatrial._core.rules import register
from seatrial._core.secrets import secrets_in_header
from seatrial._core.text import shorten, visible
from seatrial._health.http.evidence import LEGACY_SPEC, crash_causes, outcome_of, quote_exchange, reply_in, succeeded
from seatrial._health.http.raw_client import RawHttpClient
from seatrial._health.http.redirects import other_spelling, unfollowed_redirect
from seatrial._protocol.revisions import NEWEST_LEGACY
from seatrial._transport.addresses import is_local, origin_of, resolved, within_origin, without_secrets
from seatrial._transport.refusals import challenge_parameter, signs_in
from seatrial._transport.server import ResolvedServer

if TYPE_CHECKING:
    from seatrial._transport.http import Exchange, HttpTransport

ORIGIN_UNCHECKED = register(
    "http.origin-unchecked",
    Severity.WARNING,
    why="Any web page that the user opens can reach a local server's tools, by DNS rebinding if need be.",
    fix="Compare the Origin and Host headers with a list of whole names, and answer 403 to any other.",
    spec=f"{LEGACY_SPEC}#security-warning",
)
ORIGIN_STATUS = register(
    "http.origin-not-403",
    Severity.WARNING,
    why="Only a 403 says that the Origin is at fault. On another status a client signs in again, or tries an older "
    "transport.",
    fix="Answer a request from a foreign Origin with 403 Forbidden. A CORS layer that throws gives 500.",
    spec=f"{LEGACY_SPEC}#security-warning",
)
TOKEN_UNCHECKED = register(
    "http.token-unchecked",
    Severity.WARNING,
    why="A server that takes any bearer token is open to everyone, although it seems to demand a login.",
    fix="Verify the token's signature, expiry and audience before serving any request.",
    spec="2026-07-28/basic/authorization#token-handling",
)
TOKEN_STATUS = register(
    "http.token-not-401",
    Severity.WARNING,
    why="Clients refresh an expired token, or sign in again, only on a 401. On any other status they just fail.",
    fix='Answer an invalid or expired token with 401 and WWW-Authenticate: Bearer error="invalid_token".',
    spec="2026-07-28/basic/authorization#token-handling",
)

_MADE_UP_TOKEN = "Bearer seatrial-made-this-token-up"
_FOREIGN_HOST = "seatrial.invalid"


def origin_trial(client: RawHttpClient) -> Iterator[Finding]:
    url = client.server.url
    local, port = is_local(url), urlsplit(url).port
    rebound = f"{_FOREIGN_HOST}:{port}" if port else _FOREIGN_HOST
    attempts = [({"origin": f"http://{_FOREIGN_HOST}"}, "a foreign Origin")]
    if local:  # behind a shared proxy, another Host would reach someone else's server
        attempts += [
            ({"origin": f"http://localhost.{rebound}"}, "a foreign Origin that only begins with localhost"),
            ({"origin": f"http://127.0.0.1.{rebound}"}, "a foreign Origin that only begins with 127.0.0.1"),
            ({"origin": f"http://{rebound}", "host": rebound}, "a foreign Origin when the Host matches it"),
        ]
    refusals = []
    for headers, what in attempts:
        exchange = client.try_access(headers)
        if not client.is_conclusive(exchange, "the Origin check"):
            return
        if succeeded(exchange):
            # A page has no credentials to send, and a public server is as open to it as to anyone.
            exposed = local and succeeded(client.try_access(headers, anonymous=True))
            yield ORIGIN_UNCHECKED.finding(
                f"the server accepts {what}",
                evidence=quote_exchange(exchange, "origin", "host"),
                severity=None if exposed else Severity.INFO,
            )
            return
        # Earlier revisions name no status, and none names one for a foreign Host.
        is_bound = client.streamable and "host" not in headers and str(client.connection.revision) >= NEWEST_LEGACY
        if is_bound and exchange.status != 403:
            message = f"{what} gets {outcome_of(exchange)}, not 403"
            refusals.append(
                ORIGIN_STATUS.finding(
                    message, evidence=quote_exchange(exchange, "origin"), causes=crash_causes(exchange)
                )
            )
    yield from refusals[:1]


def anonymous_trial(client: RawHttpClient) -> Iterator[Finding]:
    server = client.server
    in_headers = any(any(secrets_in_header(name, value)) for name, value in server.headers.items())
    if not (signs_in(server) or in_headers):
        return
    exchange = client.try_access({"mcp-session-id": None}, anonymous=True)
    if not client.is_conclusive(exchange, "a request without credentials"):
        return
    if exchange.status == 401:
        yield from challenge_findings(client.transport, exchange, client.wait)
    elif _hides_challenge(exchange):
        yield NO_CHALLENGE.finding(
            f"a request without credentials gets {outcome_of(exchange)}, not 401",
            evidence=quote_exchange(exchange),
            severity=Severity.INFO if takes_api_key(client.transport) else None,
        )


def token_trial(client: RawHttpClient) -> Iterator[Finding]:
    """Send a made-up bearer token in place of the user's own."""
    if not _sends_bearer(client.server):
        return
    exchange = client.try_access({"authorization": _MADE_UP_TOKEN}, anonymous=True)
    if not client.is_conclusive(exchange, "a made-up token") or exchange.status == 401:
        return
    without = client.try_access(anonymous=True)
    if not client.is_conclusive(without, "a made-up token"):
        return
    evidence = quote_exchange(exchange, "authorization")
    if not succeeded(exchange):
        if without.status != exchange.status or not _hides_challenge(without):
            message = f"a made-up bearer token gets {outcome_of(exchange)}, not 401"
            yield TOKEN_STATUS.finding(message, evidence=evidence, causes=crash_causes(exchange))
    elif not succeeded(without):  # a request that needs no token shows nothing about how one is checked
        if "error" in reply_in(exchange):
            yield TOKEN_STATUS.finding("a made-up bearer token gets a JSON-RPC error, not HTTP 401", evidence=evidence)
        else:
            yield TOKEN_UNCHECKED.finding("the server accepts a made-up bearer token", evidence=evidence)


def _hides_challenge(exchange: Exchange) -> bool:
    return exchange.status == 403 or exchange.status >= 500 or 300 <= exchange.status < 400


def _sends_bearer(server: ResolvedServer) -> bool:
    given = (value for name, value in server.headers.items() if name.lower() == "authorization")
    return signs_in(server) or any(value.lower().startswith("bearer ") for value in given)


def trailing_slash_trial(client: RawHttpClient) -> Iterator[Finding]:
    if url := other_spelling(client.server.url):
        yield from unfollowed_redirect(client.try_access(url=url), given=False)


_SPEC = "2025-11-25/basic/authorization#protected-resource-metadata-discovery-requirements"

NO_CHALLENGE = register(
    "http.401-no-challenge",
    Severity.WARNING,
    why="Clients start to sign in on a 401 that leads them to the server's OAuth metadata. Without it they only fail.",
    fix='Answer 401 with WWW-Authenticate: Bearer resource_metadata="URL", and serve that document. '
    "A server that takes only API keys can ignore this.",
    spec=_SPEC,
)
METADATA = register(
    "http.oauth-metadata",
    Severity.WARNING,
    why="Clients find the authorization server in this document, and refuse one that is about another resource.",
    fix="Serve JSON, without credentials, with the server's public URL as `resource` and its `authorization_servers`.",
    spec=_SPEC,
)

_WELL_KNOWN = "/.well-known/oauth-protected-resource"


def challenge_findings(transport: HttpTransport, refusal: Exchange, wait: float) -> Iterator[Finding]:
    """Judge whether a 401 leads a client to sign in. Only the server's origin is asked, without credentials."""
    url = without_secrets(transport.server.url)
    evidence = quote_exchange(refusal, "www-authenticate")
    if named := challenge_parameter(refusal, "resource_metadata"):
        shown = visible(shorten(without_secrets(named)))
        if not named.lower().startswith(("http://", "https://")):
            yield METADATA.finding(f"resource_metadata is {shown}, which is no absolute URL", evidence=evidence)
        elif not within_origin(url, named):
            message = f"the OAuth metadata is at another origin, {shown}, so it was not checked"
            fix = "If that is an internal address, name the public one."
            yield METADATA.finding(message, key="elsewhere", evidence=evidence, fix=fix, severity=Severity.INFO)
        else:
            yield from _document_findings(url, _fetch(transport, [named], wait)[0])
        return
    # Before 2025-06-18, the server was its own authorization server.
    paths = (_WELL_KNOWN + urlsplit(url).path.rstrip("/"), _WELL_KNOWN, "/.well-known/oauth-authorization-server")
    fetched = _fetch(transport, [resolved(url, path) for path in paths], wait)
    if described := [exchange for exchange in fetched[:2] if "resource" in _document(exchange)]:
        yield from _document_findings(url, described[0])
    elif "token_endpoint" not in _document(fetched[2]):
        has_header = "www-authenticate" in refusal.headers
        lacks = "names no OAuth metadata" if has_header else "has no WWW-Authenticate header"
        yield NO_CHALLENGE.finding(
            f"the 401 {lacks}, and there is none at {_WELL_KNOWN}",
            evidence=evidence,
            severity=Severity.INFO if has_header or takes_api_key(transport) else None,
        )


def takes_api_key(transport: HttpTransport) -> bool:
    """Whether the user's credentials are of a kind that OAuth does not issue."""
    server = transport.server
    return not _sends_bearer(server) and (bool(server.headers) or without_secrets(server.url) != server.url)


def _fetch(transport: HttpTransport, urls: list[str], wait: float) -> list[Exchange]:
    headers = {"accept": "application/json", "mcp-session-id": None}
    exchanges = [transport.request("GET", url=url, headers=headers, aside=True, anonymous=True) for url in urls]
    deadline = time.perf_counter() + wait
    for exchange in exchanges:
        exchange.done.wait(deadline - time.perf_counter())
    return exchanges


def _document(exchange: Exchange) -> JsonObject:
    try:
        value = parse_json(exchange.body.decode("utf-8")) if succeeded(exchange) else None
    except ValueError:
        return {}
    return value if isinstance(value, dict) else {}


def _document_findings(url: str, exchange: Exchange) -> Iterator[Finding]:
    document, evidence = _document(exchange), quote_exchange(exchange)
    resource, servers = document.get("resource"), document.get("authorization_servers")
    if not document:
        yield METADATA.finding("the OAuth metadata that the 401 names cannot be read", evidence=evidence)
    elif not (isinstance(servers, list) and servers):
        yield METADATA.finding("the OAuth metadata lists no authorization server", evidence=evidence)
    elif not (isinstance(resource, str) and _covers(resource, url)):
        message = f"the OAuth metadata is about {visible(shorten(str(resource)))}, not {visible(url)}"
        yield METADATA.finding(message, evidence=evidence)


def _covers(resource: str, url: str) -> bool:
    if origin_of(resource) != origin_of(url):
        return False
    return f"{urlsplit(url).path.rstrip('/')}/".startswith(f"{urlsplit(resource).path.rstrip('/')}/")
