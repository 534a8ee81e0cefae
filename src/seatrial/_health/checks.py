"""How each family of rules came out."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence

from seatrial._core.findings import Finding, Severity, verdict_for, worst_of
from seatrial._core.report import Check
from seatrial._core.text import count, listing, shorten, visible
from seatrial._protocol.session import Session
from seatrial._snapshot.model import SECTIONS, FullSnapshot, Snapshot, items_of
from seatrial._transport.server import Server, ServerObject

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
_NEEDS_PROCESS = "it needs a real process, and the server ran in this one"


def checks_for(
    findings: Sequence[Finding], seen: Mapping[str, str], skipped: Mapping[str, str], raised: Sequence[Finding] = ()
) -> list[Check]:
    """One check for each family that applies. `seen` has what each saw work, and `skipped` why another saw nothing.

    `raised` are the findings before deduplication: a family whose faults another one explains has not passed.
    """
    checks = []
    for family in FAMILIES:
        own = [found for found in findings if found.family == family]
        if problems := [found for found in own if found.severity is not Severity.INFO]:
            checks.append(Check(id=family, status=verdict_for(worst_of(own)), summary=count(len(problems), "problem")))
        elif any(found.family == family and found.severity is not Severity.INFO for found in raised):
            checks.append(Check(id=family, status="skipped", summary="it cannot pass until another failure is fixed"))
        elif family in skipped:
            checks.append(Check(id=family, status="skipped", summary=skipped[family]))
        elif family in seen or own:
            checks.append(Check(id=family, status="pass", summary=seen.get(family) or count(len(own), "note")))
    return checks


def catalog_skips(snapshot: FullSnapshot) -> dict[str, str]:
    """Why a check that reads the catalog had too little to read, by family."""
    if "tools" in snapshot.unknown:
        return dict.fromkeys(("catalog", "client", "poisoning"), "the tools could not be listed")
    skipped = {} if snapshot.tools else {"client": "no tool is listed"}
    if not any(items_of(snapshot, section) for section in SECTIONS):
        skipped |= dict.fromkeys(
            ("catalog",) if snapshot.instructions else ("catalog", "poisoning"), "nothing is listed"
        )
    return skipped


def process_skips(server: Server) -> dict[str, str]:
    """The checks that a server object cannot have, by family."""
    return dict.fromkeys(("startup", "shutdown", "stdout"), _NEEDS_PROCESS) if isinstance(server, ServerObject) else {}


def handshake_summary(session: Session, revisions: Iterable[str]) -> str:
    who = " ".join(str(session.server_info[key]) for key in ("name", "version") if session.server_info.get(key))
    return f"{visible(shorten(who, 80)) or 'the server'} speaks {listing(revisions)}"


def catalog_summary(snapshot: Snapshot) -> str:
    sizes = [(len(items_of(snapshot, section)), section.kind) for section in SECTIONS]
    return listing(count(size, kind) for size, kind in sizes if size)
