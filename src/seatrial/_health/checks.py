"""How each family of rules came out."""

from __future__ import annotations

from collections.abc import Iterable, Mapping

from seatrial._core.findings import Finding, verdict_for, worst_of
from seatrial._core.report import Check
from seatrial._core.text import count, listing, shorten, visible
from seatrial._protocol.session import Session
from seatrial._snapshot.model import SECTIONS, Snapshot, items_of

# Stdout is judged last, on every byte that the other checks drew out.
FAMILIES = (
    "handshake",
    "catalog",
    "errors",
    "wire",
    "results",
    "startup",
    "shutdown",
    "http",
    "client",
    "poisoning",
    "stdout",
)


def checks_for(findings: Iterable[Finding], seen: Mapping[str, str], skipped: Mapping[str, str]) -> list[Check]:
    """One check for each family that applies. `seen` has what each saw work, and `skipped` why another saw nothing."""
    findings = list(findings)
    checks = []
    for family in FAMILIES:
        own = [found for found in findings if found.family == family]
        status = verdict_for(worst_of(own))
        if status != "pass":
            problems = [found for found in own if verdict_for(found.severity) != "pass"]
            checks.append(Check(id=family, status=status, summary=count(len(problems), "problem")))
        elif family in seen or own:
            checks.append(Check(id=family, status="pass", summary=seen.get(family) or count(len(own), "note")))
        elif family in skipped:
            checks.append(Check(id=family, status="skipped", summary=skipped[family]))
    return checks


def handshake_summary(session: Session, revisions: Iterable[str]) -> str:
    who = " ".join(str(session.server_info[key]) for key in ("name", "version") if session.server_info.get(key))
    return f"{visible(shorten(who, 80)) or 'the server'} speaks {listing(revisions)}"


def catalog_summary(snapshot: Snapshot) -> str:
    sizes = [(len(items_of(snapshot, section)), section.kind) for section in SECTIONS]
    return listing(count(size, kind) for size, kind in sizes if size) or "nothing is listed"
