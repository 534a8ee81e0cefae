"""What a run found: the public Report, and the RunReport that also says how to judge and show it."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field, fields, replace
from typing import TYPE_CHECKING, Literal, Self, TypeVar

from seatrial._core.findings import Finding, Severity, Verdict, verdict_for, worst_first, worst_of
from seatrial._core.json_values import Json, JsonObject

if TYPE_CHECKING:
    from seatrial._snapshot.model import FullSnapshot

REPORT_FORMAT = "seatrial-report/1"

Status = Literal["pass", "warn", "fail", "skipped"]
# "vet" is laid out by check, "servers" by server, and all others by finding.
Command = Literal["diff", "check", "vet", "golden", "contract", "save", "servers"]


@dataclass(frozen=True, kw_only=True)
class Check:
    """How one family of rules came out; `id` is the family. A skipped check's summary is the reason."""

    id: str
    status: Status
    summary: str


@dataclass(frozen=True, kw_only=True)
class Report:
    """What a run found."""

    findings: tuple[Finding, ...] = ()
    checks: tuple[Check, ...] = ()
    server: Mapping[str, str] = field(default_factory=dict)  # name, version and protocol, where known
    notes: tuple[str, ...] = ()  # what was left out, ignored or could not be done, and why
    details: Mapping[str, Json] = field(default_factory=dict)  # further top-level keys of the JSON form

    @property
    def worst(self) -> Severity | None:
        """The highest severity that counts."""
        return worst_of(found for found in self.findings if not found.advisory)

    @property
    def verdict(self) -> Verdict:
        return verdict_for(self.worst)

    def to_dict(self) -> JsonObject:
        return {
            "format": REPORT_FORMAT,
            "verdict": self.verdict,
            "server": dict(self.server),
            "summary": {
                severity.value: sum(found.severity is severity for found in self.findings)
                for severity in reversed(Severity)
            },
            "checks": [{"id": check.id, "status": check.status, "summary": check.summary} for check in self.checks],
            "findings": [found.to_dict() for found in self.findings],
            "notes": list(self.notes),
            **self.details,
        }


@dataclass(frozen=True, kw_only=True, eq=False)
class RunReport(Report):
    """The report of a whole run. The steps of a run give plain reports, which are `joined` to it."""

    command: Command = "diff"
    strict: bool = False  # a warning fails the verdict
    is_pinned: bool = False  # under the strict policy: the reader uses the server, and cannot edit it
    hidden: tuple[Finding, ...] = field(default=(), repr=False)  # below min_severity: not shown, but they count
    before: FullSnapshot | None = field(default=None, repr=False)
    after: FullSnapshot | None = field(default=None, repr=False)

    @classmethod
    def of(cls, report: Report) -> Self:
        return report if isinstance(report, cls) else cls(**vars(report))

    @property
    def worst(self) -> Severity | None:
        return worst_of(found for found in (*self.findings, *self.hidden) if not found.advisory)

    @property
    def verdict(self) -> Verdict:
        verdict = verdict_for(self.worst)
        return "fail" if self.strict and verdict == "warn" else verdict

    def __eq__(self, other: object) -> bool:
        """By what a caller of the library can see, so that it may equal a plain Report."""
        names = [*(one.name for one in fields(Report)), "verdict"]
        return isinstance(other, Report) and all(getattr(self, name) == getattr(other, name) for name in names)


AnyReport = TypeVar("AnyReport", bound=Report)


def showing_from(report: RunReport, min_severity: Severity) -> RunReport:
    """Hide lesser findings without changing the verdict."""
    shown = tuple(found for found in report.findings if found.severity.rank >= min_severity.rank)
    hidden = tuple(found for found in report.findings if found.severity.rank < min_severity.rank)
    return replace(report, findings=shown, hidden=report.hidden + hidden)


def joined(first: AnyReport, *others: Report) -> AnyReport:
    """One report from the parts of one server's run. Where two parts have the same check, the first wins."""
    parts: tuple[Report, ...] = (first, *others)
    checks = {check.id: check for part in reversed(parts) for check in part.checks}
    return replace(
        first,
        findings=worst_first(found for part in parts for found in part.findings),
        checks=tuple(checks[id] for id in dict.fromkeys(check.id for part in parts for check in part.checks)),
        notes=tuple(dict.fromkeys(note for part in parts for note in part.notes)),
        details={key: value for part in parts for key, value in part.details.items()},
    )
