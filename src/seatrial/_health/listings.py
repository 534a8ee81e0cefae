"""Rules for what the handshake declares: a real revision, and lists that can be had whole."""

from __future__ import annotations

from collections.abc import Iterator, Mapping

from seatrial._core.findings import Finding, Severity
from seatrial._core.json_values import Json
from seatrial._core.rules import register
from seatrial._core.text import count, listing, shorten, visible
from seatrial._health.clients.limits import HTTP_REPLY_BYTES, PAGES, STDIO_MESSAGE_BYTES, exceeded
from seatrial._health.deduplication import causes_of
from seatrial._health.evidence import exchange_evidence, failure_evidence, reply_evidence
from seatrial._health.stdout import was_held_back
from seatrial._protocol.connection import Call
from seatrial._protocol.failures import what_happened
from seatrial._protocol.revisions import LEGACY, is_modern
from seatrial._protocol.session import LISTS, Listing, Session

_LIST_FAILURE_CAUSES = (
    *(f"http.{name}" for name in ("body", "content-type", "event-framing", "no-reply", "server-error")),
    *("http.session-lost", "http.shared-transport", "wire.child-shares-stdin", "wire.limit"),
    "handshake.unknown-version",
)

STRICT = register(
    "handshake.client-refused",
    Severity.BREAKING,
    why="Each client release declares more. A server that refuses what it does not know breaks when clients update.",
    fix="Ignore unknown fields in capabilities and clientInfo. In the Java SDK, upgrade past 0.17.0.",
    spec="2025-11-25/basic/lifecycle#capability-negotiation",
)
UNKNOWN_VERSION = register(
    "handshake.unknown-version",
    Severity.BREAKING,
    why="A client disconnects when initialize names a protocol version that it cannot speak in that session.",
    fix=f"Answer initialize with one of {listing(LEGACY, last='or')}.",
    spec="2025-11-25/basic/lifecycle#version-negotiation",
)
UNMET = register(
    "handshake.capability-unmet",
    Severity.WARNING,
    why="Clients call the methods that a declared capability implies, and some give up when one is missing.",
    fix="Implement the method, or stop declaring the capability.",
    spec="2025-11-25/basic/lifecycle#capability-negotiation",
)
UNDECLARED = register(
    "handshake.capability-undeclared",
    Severity.BREAKING,
    why="Clients ask only for the lists that the capabilities declare, so they never see these items.",
    fix='Declare the capability in the handshake, as in "capabilities": {"tools": {}}.',
    spec="2025-11-25/basic/lifecycle#capability-negotiation",
)
LIST_FAILED = register(
    "catalog.list-failed",
    Severity.BREAKING,
    why="A client that cannot get a list shows the server as connected but empty, or drops it.",
    fix="Answer every page of each declared list, with an empty list if there is nothing.",
    spec="2025-11-25/server/tools#listing-tools",
)
ENDLESS = register(
    "catalog.endless",
    Severity.BREAKING,
    why="Clients follow nextCursor until it is absent. They loop for ever, or drop the list at a limit.",
    fix='Leave nextCursor out of the last page: "" is a cursor like any other.',
    spec="2025-11-25/server/utilities/pagination",
)
TOO_LARGE = register(
    "catalog.too-large",
    Severity.BREAKING,
    why="Clients cap the pages of a list and the size of a message, and lose the whole list past either.",
    fix="List fewer items, in pages of a moderate size.",
    spec="2025-11-25/server/utilities/pagination",
)
CACHE_SCOPE = register(
    "catalog.cache-scope",
    Severity.WARNING,
    why="A shared cache would hand one user's pages of a private list to another.",
    fix="Give every page of a list the same cacheScope.",
    spec="2026-07-28/server/utilities/caching#interaction-with-pagination",
)


def declared_findings(session: Session, listings: Mapping[str, Listing], evidence: str = "") -> Iterator[Finding]:
    """The faults of the handshake and the lists. `evidence` is for a list that failed, if the caller has some."""
    if not is_modern(session.revision):
        yield from version_findings(session.handshake)
    for key, listed in listings.items():
        yield from _list_findings(session, key, listed, evidence)


def version_findings(initialize: Call) -> Iterator[Finding]:
    agreed = initialize.result.get("protocolVersion")
    if isinstance(agreed, str) and agreed not in LEGACY:
        what = "which has no initialize" if is_modern(agreed) and agreed[:4].isdigit() else "which is no MCP revision"
        message = f"initialize answers with the protocol version {visible(shorten(agreed, 40))!r}, {what}"
        yield UNKNOWN_VERSION.finding(message, evidence=reply_evidence(initialize, "/result/protocolVersion"))


def _list_findings(session: Session, key: str, listed: Listing, evidence: str) -> Iterator[Finding]:
    method, capability = LISTS[key]
    last = listed.pages[-1]
    if not session.declares(capability):
        yield from undeclared_findings(session, key, listed.items)
    elif listed.failure is None:
        yield from _size_findings(method, listed)
        yield from _scope_findings(method, listed)
    elif _has_other_cause(last, key):
        return
    elif listed.unsupported:
        yield unmet(capability, last, Severity.WARNING if key == "resourceTemplates" else Severity.BREAKING)
    elif listed.endless:
        yield ENDLESS.finding(listed.failure.summary, key=method, evidence=reply_evidence(last, "/result/nextCursor"))
    else:
        page = f" (page {len(listed.pages)})" if len(listed.pages) > 1 else ""
        yield list_failed(last, listed.failure.summary + page, evidence)


def list_failed(call: Call, message: str, evidence: str = "") -> Finding:
    causes = (*_LIST_FAILURE_CAUSES, *causes_of(call))
    return LIST_FAILED.finding(message, key=call.method, evidence=evidence or failure_evidence(call), causes=causes)


def undeclared_findings(session: Session, key: str, items: list[Json]) -> Iterator[Finding]:
    # Where the capabilities are missing altogether, that is the finding.
    if items and isinstance(session.handshake.result.get("capabilities"), dict):
        method, capability = LISTS[key]
        yield UNDECLARED.finding(
            f"{method} holds {count(len(items), 'item')}, but the {capability} capability is not declared",
            key=capability,
            evidence=reply_evidence(session.handshake, "/result/capabilities"),
            severity=None if key == "tools" else Severity.WARNING,
        )


def unmet(capability: str, call: Call, severity: Severity | None = None) -> Finding:
    return UNMET.finding(
        f"the server declares {capability}, but refuses {call.method}",
        key=call.method,
        evidence=reply_evidence(call),
        severity=severity,
        causes=(f"{UNMET.id}:resources/list",) if call.method == "resources/templates/list" else (),
    )


def _size_findings(method: str, listed: Listing) -> Iterator[Finding]:
    largest = max(listed.pages, key=lambda page: len(page.replies[0].frame.raw))
    size = len(largest.replies[0].frame.raw)
    cap = STDIO_MESSAGE_BYTES if listed.pages[0].connection.transport.name == "stdio" else HTTP_REPLY_BYTES
    if passed := exceeded(PAGES, len(listed.pages)):
        message = f"{method} takes {len(listed.pages):,} pages, and {passed[0].client} stops at {passed[0].value}"
        yield TOO_LARGE.finding(message, key=method, evidence=reply_evidence(listed.pages[-1]))
    elif size > cap.value:
        message = f"a page of {method} has {size:,} bytes, and {cap.client} takes {cap.value:,}"
        yield TOO_LARGE.finding(message, key=method, evidence=reply_evidence(largest))


def _scope_findings(method: str, listed: Listing) -> Iterator[Finding]:
    pages = {str(page.result.get("cacheScope")): page for page in listed.pages if is_modern(page.revision)}
    if {"public", "private"} <= pages.keys():
        evidence = reply_evidence(pages["public"], "/result/cacheScope")
        yield CACHE_SCOPE.finding(f"some pages of {method} are public, and some private", key=method, evidence=evidence)


def _has_other_cause(call: Call, key: str) -> bool:
    """Whether a shape rule or a stdout rule already names why this list was lost."""
    misshapen = call.outcome == "result" and not (
        isinstance(call.result, dict) and isinstance(call.result.get(key), list)
    )
    return misshapen or was_held_back(call)


def strict_finding(refused: Call) -> Finding:
    message = f"for a client with current capabilities, {what_happened(refused)}"
    evidence = exchange_evidence(refused, sent="/params/capabilities")
    return STRICT.finding(message, evidence=evidence, causes=causes_of(refused))
