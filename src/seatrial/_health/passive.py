"""The health rules that need no traffic of their own, so that every `check` can apply them."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from seatrial._core.findings import Finding, worst_first
from seatrial._core.report import Check
from seatrial._health.catalog.lints import catalog_findings
from seatrial._health.checks import catalog_skips, catalog_summary, checks_for, handshake_summary, process_skips
from seatrial._health.deduplication import without_effects
from seatrial._health.listings import declared_findings, strict_finding
from seatrial._health.replies import shape_findings
from seatrial._health.stdout import stdout_findings, stdout_summary
from seatrial._protocol.connection import Call, Connection
from seatrial._protocol.session import Listing, Session
from seatrial._snapshot.model import FullSnapshot

POISONING_SUMMARY = "no sign of an attack in what a model reads"
_FAMILIES = ("handshake", "catalog", "http", "poisoning", "stdout")


def passive_health(
    connections: Sequence[Connection],
    session: Session,
    listings: Mapping[str, Listing],
    snapshot: FullSnapshot,
    refusal: Call | None = None,
) -> tuple[list[Finding], list[Check]]:
    """The findings and checks of a plain capture. `refusal` is a request that failed for its client's capabilities.

    This closes the connections, so that their last bytes count. The catalog is judged while the server exits.
    """
    from seatrial._poisoning.scanner import poisoning_findings  # loading it costs nothing during that wait

    findings, poisoning = session_findings(session, listings), poisoning_findings(snapshot)
    if refusal is not None:
        findings.append(strict_finding(refusal))
    for connection in connections:
        connection.close()
    findings += [*shape_findings(connections), *stdout_findings(connections)]
    findings += [*poisoning, *http_exchange_findings(connections)]
    findings = [found for found in findings if found.family in _FAMILIES]
    kept = list(worst_first(without_effects(findings)))
    skips = catalog_skips(snapshot) | process_skips(session.connection.transport.server)
    skipped = {family: why for family, why in skips.items() if family in _FAMILIES}
    seen = {**passive_summaries(connections, session, snapshot), "poisoning": POISONING_SUMMARY}
    return kept, checks_for(kept, seen, skipped, findings)


def session_findings(session: Session, listings: Mapping[str, Listing], list_failure: str = "") -> list[Finding]:
    """What one session's handshake and lists show."""
    lists = {key: listed.items for key, listed in listings.items()}
    return [*declared_findings(session, listings, list_failure), *catalog_findings(lists, session.revision)]


def http_exchange_findings(connections: Sequence[Connection]) -> list[Finding]:
    """The faults in how replies came over HTTP, since our reader recovers some that clients would lose."""
    if all(connection.transport.name == "stdio" for connection in connections):
        return []
    from seatrial._health.http.passive import exchange_findings

    return exchange_findings(connections)


def passive_summaries(connections: Sequence[Connection], session: Session, snapshot: FullSnapshot) -> dict[str, str]:
    seen = {"handshake": handshake_summary(session, [session.revision]), "catalog": catalog_summary(snapshot)}
    if session.connection.transport.name == "stdio":
        seen["stdout"] = stdout_summary(connections)
    else:
        seen["http"] = session.connection.transport.name
    return seen
