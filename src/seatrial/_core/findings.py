"""A finding, its severity, and what can be said of a set of findings."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from enum import StrEnum
from operator import attrgetter
from typing import Literal

from seatrial._core.errors import UsageError
from seatrial._core.json_values import Json, JsonObject

Verdict = Literal["pass", "warn", "fail"]
# A hint that claims less danger, a caution that went, or a new way to write, run commands or reach outside.
Risk = Literal["", "hint", "caution", "reach"]


class Severity(StrEnum):
    """How much a finding matters. A member equals its name in lower case, and orders by how bad it is."""

    INFO = "info"
    WARNING = "warning"
    BREAKING = "breaking"

    @property
    def rank(self) -> int:
        """1, 2 or 3: also the exit code of `check`."""
        return _RANKS[self]

    def __lt__(self, other: str) -> bool:
        return self.rank < Severity(other).rank

    def __le__(self, other: str) -> bool:
        return self.rank <= Severity(other).rank

    def __gt__(self, other: str) -> bool:
        return self.rank > Severity(other).rank

    def __ge__(self, other: str) -> bool:
        return self.rank >= Severity(other).rank

    @classmethod
    def _missing_(cls, value: object) -> Severity | None:
        return cls.INFO if value == "safe" else None


_RANKS = {Severity.INFO: 1, Severity.WARNING: 2, Severity.BREAKING: 3}


def severity_named(name: str) -> Severity:
    try:
        return Severity(name)
    except ValueError:
        raise UsageError(f"{name!r} is not a severity", hint="Use info, warning or breaking.") from None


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
    allowed: str = ""  # the word of --allow that made it advisory
    reason: str = ""  # why that applies, as in the reason that it was accepted with
    traffic: JsonObject | None = None  # under --traffic, how many recorded `calls` its tool had, and are `broken`
    repeat: str = field(default="", repr=False, compare=False)  # a command line that repeats the witness
    risk: Risk = field(default="", compare=False)  # why a review must not miss this change, whatever its severity
    risk_reasons: Sequence[str] = field(default=(), repr=False, compare=False)
    _risk_weight: int = field(default=0, repr=False, compare=False)  # orders the findings that have the same risk
    _item: JsonObject | None = field(default=None, repr=False, compare=False)  # the tool or prompt that was added
    # For a schema change, the field's name and what became of it, so that reports can fold one change to many fields.
    _field: str = field(default="", repr=False, compare=False)
    _change: str = field(default="", repr=False, compare=False)
    _never_counts: bool = field(default=False, repr=False, compare=False)  # it is advisory even under --strict
    _deprecates: bool = field(default=False, repr=False, compare=False)  # it marks its subject as deprecated
    _nulls: tuple[str, ...] = field(default=(), repr=False)  # which of the None values stand for JSON's null
    _explained_by: tuple[str, ...] = field(default=(), repr=False, compare=False)  # see `one_per_cause`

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
            **({"traffic": self.traffic} if self.traffic else {}),
            **({"risk": self.risk, "risk_reasons": list(self.risk_reasons)} if self.risk else {}),
            **({"target": self.target} if self.target else {}),
            **({"advisory": True} if self.advisory else {}),
            **({"allowed": self.allowed, "reason": self.reason} if self.allowed else {}),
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


def explained_by(found: Finding, *causes: str) -> Finding:
    """The finding, marked as a mere effect of any breaking finding whose id starts with one of `causes`."""
    return replace(found, _explained_by=(*found._explained_by, *causes))


def one_per_cause(findings: Iterable[Finding]) -> list[Finding]:
    """The findings without those that another one explains."""
    found = list(findings)
    breaking = [one.id for one in found if one.severity is Severity.BREAKING]
    return [one for one in found if not any(id.startswith(one._explained_by) for id in breaking if id != one.id)]
