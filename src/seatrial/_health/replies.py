"""Rules for the shape that its revision demands of each result."""

from __future__ import annotations

import re
from collections.abc import Sequence

from seatrial._core.findings import Finding, Severity
from seatrial._core.rules import register
from seatrial._core.text import listing, visible
from seatrial._health.evidence import reply_evidence
from seatrial._protocol.connection import Call, Connection
from seatrial._protocol.handshake import versions_offered
from seatrial._protocol.revisions import NEWEST, NEWEST_LEGACY, is_modern
from seatrial._protocol.session import LISTS
from seatrial._protocol.shapes import Mismatch, result_problems

_FIX = "Leave out a field that has no value, write an empty object as {}, and send each required field."
_MODERN_FIELDS = ("/resultType", "/ttlMs", "/cacheScope")

HANDSHAKE_SHAPE = register(
    "handshake.malformed",
    Severity.BREAKING,
    why="Clients validate the result of initialize or server/discover, and do not connect if it fails.",
    fix=_FIX,
    spec="2025-11-25/basic/lifecycle#initialization",
)
LIST_SHAPE = register(
    "catalog.list-shape",
    Severity.BREAKING,
    why="Clients validate a list result as a whole, so one wrong field loses every item.",
    fix=_FIX,
    spec="2025-11-25/server/tools#listing-tools",
)
RESULT_SHAPE = register(
    "wire.result-shape",
    Severity.BREAKING,
    why="Clients validate each result, and fail the request if it has the wrong shape.",
    fix=_FIX,
    spec="2025-11-25/schema",
)
_RULES = {
    "initialize": HANDSHAKE_SHAPE,
    "server/discover": HANDSHAKE_SHAPE,
    **{method: LIST_SHAPE for method, _ in LISTS.values()},
}


def shape_findings(connections: Sequence[Connection]) -> list[Finding]:
    """One finding for each method, without the mismatches that an earlier method has shown."""
    findings: list[Finding] = []
    seen: set[tuple[str, str]] = set()
    judged = [(call, _problems(call)) for connection in connections for call in connection.calls]
    # Clients forgive in one method what they refuse in another, and then the refusal is the one to report.
    fatal = {_kind(problem) for _, problems in judged for problem in problems if problem.fatal}
    for call, problems in judged:
        worst = [problem for problem in problems if problem.fatal or _kind(problem) not in fatal]
        if fresh := [problem for problem in worst if _kind(problem) not in seen]:
            seen.update(map(_kind, fresh))
            findings.append(_finding(call, fresh))
    return findings


def revision_of(call: Call) -> str:
    """The revision that a reply is judged by. A refused probe and the legacy session after it share a connection."""
    if call.method == "server/discover" and call.revision:
        return min(call.revision, NEWEST)
    return call.connection.revision or NEWEST_LEGACY


def describe_mismatches(problems: Sequence[Mismatch]) -> str:
    return visible(listing((f"{problem.pointer or 'it'} {problem.message}" for problem in problems), most=3))


def severity_of(problems: Sequence[Mismatch]) -> Severity:
    return Severity.BREAKING if any(problem.fatal for problem in problems) else Severity.WARNING


def _problems(call: Call) -> list[Mismatch]:
    # The envelope rules report a missing result, and the result rules judge what a real tool returns.
    if call.outcome != "result" or call.aside or "result" not in call.replies[0].message or calls_real_tool(call):
        return []
    if call.method == "server/discover" and not (versions_offered(call) or _looks_like_discovery(call)):
        return []  # a legacy server that answers every method
    return result_problems(call.method, call.result, revision_of(call), items=False)


def calls_real_tool(call: Call) -> bool:
    params = call.message.get("params")
    return call.method == "tools/call" and isinstance(params, dict) and str(params.get("name")) in call.connection.tools


def _looks_like_discovery(call: Call) -> bool:
    return isinstance(call.result, dict) and "capabilities" in call.result


def _kind(problem: Mismatch) -> tuple[str, str]:
    return re.sub(r"/\d+", "/", problem.pointer), problem.message


def _finding(call: Call, problems: list[Mismatch]) -> Finding:
    revision = revision_of(call)
    unfinished = is_modern(revision) and any(problem.pointer in _MODERN_FIELDS for problem in problems)
    return _RULES.get(call.method, RESULT_SHAPE).finding(
        f"the result of {call.method} is not valid in {revision}: {describe_mismatches(problems)}",
        key=call.method,
        evidence=reply_evidence(call, f"/result{problems[0].pointer}"),
        severity=severity_of(problems),
        fix=f"Send every field that {revision} requires, or stop claiming that revision." if unfinished else "",
    )
