"""What the formats for people have in common: the same groups, labels and closing lines."""

from __future__ import annotations

from collections.abc import Iterable
from typing import NamedTuple

from seatrial._findings import Finding, Report, Severity
from seatrial._json import one_line
from seatrial._report.words import Piece, text_change
from seatrial._text import count, listing, shorten

_FOLD_FROM = 3


class Group(NamedTuple):
    """One finding, or the same one in many tools."""

    findings: list[Finding]
    words: list[Piece]

    @property
    def first(self) -> Finding:
        return self.findings[0]

    @property
    def subject(self) -> str:
        return self.first.name if len(self.findings) == 1 else count(len(self.findings), self.first.kind)

    @property
    def members(self) -> str:
        return listing((found.name for found in self.findings), most=6) if len(self.findings) > 1 else ""

    @property
    def id(self) -> str:
        """For a fold, a pattern that `baseline accept` and `ignore` take."""
        first = self.first
        return first.id if len(self.findings) == 1 else first.id.replace(f":{first.name}", ":*", 1)


def grouped(findings: Iterable[Finding]) -> list[Group]:
    """A library upgrade changes many tools in one way, and reads better once."""
    alike: dict[object, list[tuple[int, Finding, list[Piece]]]] = {}
    for index, found in enumerate(findings):
        words = text_change(found)
        edits = tuple(piece for piece in words if piece.change != "same")
        # Each tool that comes or goes is a change of its own.
        is_own = not found.name or (found.family in ("tool", "prompt") and found.rule.endswith(("added", "removed")))
        key = (found.target, found.rule, found.severity, found.advisory, found.kind, found.path, found.message, edits)
        alike.setdefault(index if is_own else key, []).append((index, found, words))
    placed = []
    for entries in alike.values():
        if len(entries) >= _FOLD_FROM:
            placed.append((entries[0][0], Group([found for _, found, _ in entries], entries[0][2])))
        else:
            placed += [(index, Group([found], words)) for index, found, words in entries]
    return [group for _, group in sorted(placed, key=lambda entry: entry[0])]


def witness_line(found: Finding) -> tuple[str, str] | None:
    """A label, and the value that proves the finding."""
    if found.witness is None and "witness" not in found._nulls:
        return None
    labels = {"input": "worked before", "contract": "refused now", "output": "possible now", "response": "seen now"}
    label = labels.get(found.family, "example") if found.severity is Severity.BREAKING else "example"
    return label, shorten(one_line(found.witness), 600)


def server_line(report: Report) -> str:
    server = report.server
    name = shorten(" ".join(server[key] for key in ("name", "version") if server.get(key)), 120)
    return ", ".join(filter(None, (name, server.get("protocol") and f"protocol {server['protocol']}")))


def tally(report: Report) -> str:
    """As in "1 breaking, 2 warnings"; empty when there is nothing to count."""
    counted = [found.severity for found in report.findings if not found.advisory]
    breaking, warnings, infos = (counted.count(severity) for severity in reversed(Severity))
    advisory = len(report.findings) - len(counted)
    parts = (
        (breaking, count(breaking, "failure") if report._command == "vet" else f"{breaking:,} breaking"),
        (warnings, count(warnings, "warning") + (", fatal under --strict" if report._strict else "")),
        (infos, f"{infos:,} info"),
        (advisory, count(advisory, "health note") + " that only --strict counts"),
        (len(report._hidden), f"{len(report._hidden):,} below --min-severity"),
    )
    return ", ".join(text for number, text in parts if number)


def bump_line(report: Report) -> str:
    bump = report.details.get("bump", "none")
    return "" if bump == "none" else f"These changes call for a {bump} version bump."


def findings_of(report: Report, check_id: str) -> list[Finding]:
    """Those that a check sums up: a family's or, over several servers, one server's."""
    by_server = report._command == "servers"
    return [found for found in report.findings if (found.target if by_server else found.family) == check_id]
