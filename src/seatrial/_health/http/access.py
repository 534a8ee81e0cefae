"""Trials of who is let in: web pages, clients without credentials, and those who spell the URL otherwise."""

from collections.abc import Iterator
from urllib.parse import urlsplit

from seatrial._core.findings import Finding, Severity
from seatrial._core.rules import register
from seatrial._core.secrets import secrets_in_header
from seatrial._health.http.challenge import NO_CHALLENGE, challenge_findings, takes_api_key
from seatrial._health.http.evidence import LEGACY_SPEC, outcome_of, proof, succeeded
from seatrial._health.http.raw_client import RawHttpClient
from seatrial._health.http.redirects import other_spelling, unfollowed_redirect
from seatrial._transport.addresses import is_local
from seatrial._transport.refusals import signs_in

ORIGIN_UNCHECKED = register(
    "http.origin-unchecked",
    Severity.WARNING,
    why="Any web page that the user opens can reach a local server's tools, by DNS rebinding if need be.",
    fix="Compare the Origin and Host headers with a list of whole names, and answer 403 to any other.",
    spec=f"{LEGACY_SPEC}#security-warning",
)

_FOREIGN_HOST = "seatrial.invalid"


def origin_trial(visitor: RawHttpClient) -> Iterator[Finding]:
    url = visitor.server.url
    local, port = is_local(url), urlsplit(url).port
    rebound = f"{_FOREIGN_HOST}:{port}" if port else _FOREIGN_HOST
    attempts = [({"origin": f"http://{_FOREIGN_HOST}"}, "a foreign Origin")]
    if local:  # behind a shared proxy, another Host would reach someone else's server
        attempts += [
            ({"origin": f"http://localhost.{rebound}"}, "a foreign Origin that only begins with localhost"),
            ({"origin": f"http://127.0.0.1.{rebound}"}, "a foreign Origin that only begins with 127.0.0.1"),
            ({"origin": f"http://{rebound}", "host": rebound}, "a foreign Origin when the Host matches it"),
        ]
    for headers, what in attempts:
        exchange = visitor.knock(headers)
        if not visitor.decides(exchange, "the Origin check"):
            return
        if succeeded(exchange):
            # A page has no credentials to send, and a public server is as open to it as to anyone.
            exposed = local and succeeded(visitor.knock(headers, anonymous=True))
            yield ORIGIN_UNCHECKED.finding(
                f"the server accepts {what}",
                evidence=proof(exchange, "origin", "host"),
                severity=None if exposed else Severity.INFO,
            )
            return


def anonymous_trial(visitor: RawHttpClient) -> Iterator[Finding]:
    server = visitor.server
    in_headers = any(any(secrets_in_header(name, value)) for name, value in server.headers.items())
    if not (signs_in(server) or in_headers):
        return
    exchange = visitor.knock({"mcp-session-id": None}, anonymous=True)
    if not visitor.decides(exchange, "a request without credentials"):
        return
    if exchange.status == 401:
        yield from challenge_findings(visitor.transport, exchange, visitor.wait)
    elif exchange.status == 403 or exchange.status >= 500 or 300 <= exchange.status < 400:
        yield NO_CHALLENGE.finding(
            f"a request without credentials gets {outcome_of(exchange)}, not 401",
            evidence=proof(exchange),
            severity=Severity.INFO if takes_api_key(visitor.transport) else None,
        )


def spelling_trial(visitor: RawHttpClient) -> Iterator[Finding]:
    if url := other_spelling(visitor.server.url):
        yield from unfollowed_redirect(visitor.knock(url=url), given=False)
