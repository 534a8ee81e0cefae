"""The one model that everything reports through."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from operator import attrgetter
from typing import TYPE_CHECKING, Literal, NamedTuple

from seatrial._json import ABSENT, Json, JsonObject
from seatrial._severity import Severity as Severity

if TYPE_CHECKING:
    from seatrial._snapshot.model import Snapshot

REPORT_FORMAT = "seatrial-report/1"

Status = Literal["pass", "warn", "fail", "skipped"]
Verdict = Literal["pass", "warn", "fail"]


@dataclass(frozen=True, kw_only=True)
class Finding:
    """One cause of trouble. `id` is the same from run to run; a value that does not apply is None."""

    id: str
    rule: str
    severity: Severity
    message: str
    fix: str = ""
    kind: str = "server"
    name: str = ""
    path: str = ""
    before: Json = None
    after: Json = None
    witness: Json = None
    evidence: str = ""
    target: str = ""  # in a run over several servers, the configured name of the one at fault
    advisory: bool = False  # shown, but with no say in the verdict or the exit code
    _nulls: tuple[str, ...] = field(default=(), repr=False)  # which of the None values stand for JSON's null

    @property
    def family(self) -> str:
        return self.rule.partition(".")[0]

    def to_dict(self) -> JsonObject:
        texts = {"kind": self.kind, "name": self.name, "path": self.path, "message": self.message, "fix": self.fix}
        values = {"before": self.before, "after": self.after, "witness": self.witness}
        return {
            "id": self.id,
            "rule": self.rule,
            "severity": self.severity.value,
            **{key: text for key, text in texts.items() if text},
            **{key: value for key, value in values.items() if value is not None or key in self._nulls},
            **({"evidence": self.evidence} if self.evidence else {}),
            **({"target": self.target} if self.target else {}),
            **({"advisory": True} if self.advisory else {}),
        }


class Rule(NamedTuple):
    """What a kind of finding means. Declare each at module level, beside its logic: `seatrial rules` finds it there."""

    id: str
    severity: Severity
    why: str
    fix: str
    spec: str = ""  # a page of the specification, as in "2025-11-25/basic/transports#stdio"

    def finding(
        self,
        message: str,
        *,
        kind: str = "server",
        name: str = "",
        path: str = "",
        key: str = "",
        before: Json = ABSENT,
        after: Json = ABSENT,
        witness: Json = ABSENT,
        evidence: str = "",
        fix: str = "",
        severity: Severity | None = None,
    ) -> Finding:
        """Reports print `name` before `message`. `key` tells apart two findings of this rule in one place."""
        values = {"before": before, "after": after, "witness": witness}
        return Finding(
            id=":".join(part for part in (self.id, name, path, key) if part),
            rule=self.id,
            severity=severity or self.severity,
            message=message,
            fix=fix or self.fix,
            kind=kind,
            name=name,
            path=path,
            evidence=evidence,
            _nulls=tuple(field for field, value in values.items() if value is None),
            **{field: value for field, value in values.items() if value is not ABSENT},
        )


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
    _command: str = "diff"  # "vet" reports are laid out by check, all others by finding
    _strict: bool = False  # a warning fails the verdict
    _hidden: tuple[Finding, ...] = field(default=(), repr=False)  # below min_severity: not shown, but they count
    _before: Snapshot | None = field(default=None, repr=False, compare=False)
    _after: Snapshot | None = field(default=None, repr=False, compare=False)

    @property
    def worst(self) -> Severity | None:
        """The highest severity that counts, findings hidden by `min_severity` included."""
        return worst_of(found for found in (*self.findings, *self._hidden) if not found.advisory)

    @property
    def verdict(self) -> Verdict:
        verdict = verdict_for(self.worst)
        return "fail" if self._strict and verdict == "warn" else verdict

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


def worst_of(findings: Iterable[Finding]) -> Severity | None:
    return max((found.severity for found in findings), key=attrgetter("rank"), default=None)


def verdict_for(worst: Severity | None) -> Verdict:
    return "fail" if worst is Severity.BREAKING else "warn" if worst is Severity.WARNING else "pass"


def worst_first(findings: Iterable[Finding]) -> tuple[Finding, ...]:
    """One finding for each id, by severity and otherwise in the order given."""
    unique: dict[str, Finding] = {}
    for found in sorted(findings, key=lambda found: -found.severity.rank):
        unique.setdefault(found.id, found)
    return tuple(unique.values())


def showing_from(report: Report, min_severity: Severity) -> Report:
    """Hide lesser findings without changing the verdict."""
    shown = tuple(found for found in report.findings if found.severity.rank >= min_severity.rank)
    hidden = tuple(found for found in report.findings if found.severity.rank < min_severity.rank)
    return replace(report, findings=shown, _hidden=report._hidden + hidden)


def joined(first: Report, *others: Report) -> Report:
    """One report from the parts of one server's run. Where two parts have the same check, the first wins."""
    parts = (first, *others)
    checks = {check.id: check for part in reversed(parts) for check in part.checks}
    return replace(
        first,
        findings=worst_first(found for part in parts for found in part.findings),
        checks=tuple(checks[id] for id in dict.fromkeys(check.id for part in parts for check in part.checks)),
        notes=tuple(dict.fromkeys(note for part in parts for note in part.notes)),
        details={key: value for part in parts for key, value in part.details.items()},
    )
