"""Trials of request headers: those that clients spell differently, and those that servers must check."""

from collections.abc import Iterator, Mapping

from seatrial._core.findings import Finding, Severity
from seatrial._core.rules import register
from seatrial._health.http.evidence import MODERN_SPEC, error_code, outcome_of, quote_exchange, reply_in, succeeded
from seatrial._health.http.raw_client import RawHttpClient
from seatrial._health.http.statuses import ACCEPT, HEADER_MISMATCH, STATUS, modern_status_findings, not_acceptable
from seatrial._protocol.revisions import LEGACY, METHOD_NOT_FOUND
from seatrial._transport.frames import Exchange

REQUEST_TYPE = register(
    "http.request-type",
    Severity.WARNING,
    why="Many HTTP libraries add a charset to the Content-Type, and a client built on one cannot post at all.",
    fix="Compare only the part of the Content-Type before the semicolon.",
)
HEADERS_UNCHECKED = register(
    "http.headers-unchecked",
    Severity.WARNING,
    why="Gateways route and authorize by the MCP headers, so a body that says something else slips past them.",
    fix="Answer 400 with error -32020 when Mcp-Method, Mcp-Name, Mcp-Param-* or MCP-Protocol-Version is missing "
    "or differs from the body.",
    spec=f"{MODERN_SPEC}#server-validation",
)
HEADER_ENCODING = register(
    "http.header-encoding",
    Severity.WARNING,
    why="Clients send a name or URI that is not plain ASCII in Base64, and the request is then refused.",
    fix="Decode =?base64?...?= in Mcp-Name and Mcp-Param headers before comparing them with the body.",
    spec=f"{MODERN_SPEC}#value-encoding",
)

_NO_SUCH_PROMPT = "seatrial-no-such-prompt"


def accept_trial(client: RawHttpClient) -> Iterator[Finding]:
    reordered = client.wait_for_reply(client.post({"accept": "text/event-stream,application/json"}))
    if client.is_conclusive(reordered, "the Accept header") and reordered.status in (400, 406):
        yield not_acceptable(reordered)
    elif reordered.media_type == "application/json" and not client.modern:
        # The SDKs demand both types. That is needless only for a legacy server that is set to answer in JSON.
        json_only = client.wait_for_reply(client.post({"accept": "application/json"}))
        if json_only.status == 406:
            yield ACCEPT.finding(
                "a client that accepts only JSON is refused, although the reply is JSON",
                key="json-only",
                evidence=quote_exchange(json_only, "accept"),
                fix="Such a client is at fault, but there are many: accept it.",
                severity=Severity.INFO,
            )


def charset_trial(client: RawHttpClient) -> Iterator[Finding]:
    exchange = client.wait_for_reply(client.post({"content-type": "application/json; charset=utf-8"}))
    if client.is_conclusive(exchange, "a Content-Type with a charset") and exchange.status in (400, 415):
        message = f"a request labelled application/json; charset=utf-8 gets {exchange.status_line}"
        yield REQUEST_TYPE.finding(message, evidence=quote_exchange(exchange))


def version_trial(client: RawHttpClient) -> Iterator[Finding]:
    if "mcp-protocol-version" in map(str.lower, client.server.headers) or client.connection.revision in LEGACY[:2]:
        return
    exchange = client.wait_for_reply(client.post({"mcp-protocol-version": "1999-01-01"}))
    if "result" in reply_in(exchange):
        yield HEADERS_UNCHECKED.finding(
            "a request with an unknown MCP-Protocol-Version is served",
            key="version",
            evidence=quote_exchange(exchange, "mcp-protocol-version"),
            fix="Answer 400 to a revision that the server does not speak, so that newer clients know to fall back.",
            severity=Severity.INFO,
        )


def mcp_headers_trial(client: RawHttpClient) -> Iterator[Finding]:
    attempts: dict[str, dict[str, str | None]] = {
        "an Mcp-Method that differs from the body": {"mcp-method": "prompts/list"},
        "no Mcp-Method": {"mcp-method": None},
        "an Mcp-Method in capitals": {"mcp-method": client.method.upper()},
        "an MCP-Protocol-Version that differs from the body": {"mcp-protocol-version": LEGACY[-1]},
        "an Mcp-Name that differs from the body": {"mcp-name": "another"},
        "no Mcp-Name": {"mcp-name": None},
    }
    for what, headers in attempts.items():
        method, params = ("prompts/get", {"name": _NO_SUCH_PROMPT}) if "mcp-name" in headers else ("", {})
        exchange = client.wait_for_reply(client.post(headers, method=method, params=params))
        if not client.is_conclusive(exchange, "the checks of the MCP headers"):
            return
        yield from modern_status_findings(exchange)
        if found := mismatch_finding(exchange, what, headers):
            yield found
            return


def mismatch_finding(exchange: Exchange, what: str, altered: Mapping[str, str | None], key: str = "") -> Finding | None:
    """A finding unless a request whose `altered` headers contradict its body got the refusal that is due."""
    code, evidence = error_code(exchange), quote_exchange(exchange, *map(str.lower, altered))
    # An error under 200 may still be a refusal, as of a method that the server lacks.
    if succeeded(exchange) and ("result" in reply_in(exchange) or code == -32602):
        return HEADERS_UNCHECKED.finding(f"a request with {what} is served", key=key, evidence=evidence)
    # With an older revision in its header, a request may rightly be refused as that revision would.
    if code not in (None, HEADER_MISMATCH, METHOD_NOT_FOUND) and "mcp-protocol-version" not in altered:
        message = f"a request with {what} gets error {code}, not {HEADER_MISMATCH}"
        return STATUS.finding(message, key="mismatch", evidence=evidence, fix=HEADERS_UNCHECKED.fix)
    return None


def encoding_trial(client: RawHttpClient) -> Iterator[Finding]:
    exchange = client.wait_for_reply(client.post(method="prompts/get", params={"name": f"{_NO_SUCH_PROMPT}-é"}))
    if error_code(exchange) == HEADER_MISMATCH:
        message = f"an Mcp-Name in Base64 gets {outcome_of(exchange)}, as if it differed from the body"
        yield HEADER_ENCODING.finding(message, evidence=quote_exchange(exchange, "mcp-name"))
