"""`--allow`: the changes that are shown, and do not fail."""

from collections.abc import Callable
from dataclasses import replace
from functools import cached_property
from pathlib import Path

from seatrial._config.settings import Allowance, CheckSettings
from seatrial._core.findings import Finding, Severity
from seatrial._core.report import RunReport
from seatrial._core.text import count, shorten
from seatrial._drift.acceptances import Reasons
from seatrial._drift.bump import BUMPS, DRIFT_FAMILIES, Bump, bump_between, bump_for
from seatrial._drift.deprecation import removes_deprecated
from seatrial._health.regressions import new_catalog_faults
from seatrial._snapshot.storage import load_snapshot

# Changes in the form of an answer. The family's other rules are faults, which no version number excuses.
ANSWER_CHANGES = frozenset(
    f"response.{what}" for what in ("field-removed", "field-added", "renamed", "retyped", "format")
)


class _Comparison:
    """The two sides of a report, and the baseline that holds the acceptances."""

    def __init__(self, report: RunReport, baseline: Path | None, strict: bool) -> None:
        assert report.before is not None
        assert report.after is not None
        self.before, self.after = report.before, report.after
        self.unused = frozenset(report.details.get("traffic", {}).get("unused", ()))
        self._baseline, self.strict = baseline, strict

    @cached_property
    def reasons(self) -> Reasons:
        stored = load_snapshot(self._baseline) if self._baseline and self._baseline.exists() else self.after
        return Reasons(self.before, self.after, stored)

    @cached_property
    def new_faults(self) -> set[str]:
        return {found.id for found in new_catalog_faults(self.before, self.after)}

    @cached_property
    def bump(self) -> Bump | None:
        return bump_between(self.before.server_version, self.after.server_version)


def _accepted(sides: _Comparison, found: Finding) -> str:
    if found.family not in ("catalog", "client"):
        return sides.reasons.of(found)
    # A plain check takes a lesser fault that the baseline has as advisory, so one that was accepted must not fail here.
    is_lesser = found.severity is not Severity.BREAKING and not sides.strict and found.id in sides.new_faults
    return sides.reasons.of_item(found) if is_lesser else ""


def _bumped(sides: _Comparison, found: Finding) -> str:
    is_change = found.family in DRIFT_FAMILIES or found.rule in ANSWER_CHANGES
    if is_change and BUMPS.index(sides.bump or "none") >= BUMPS.index(bump_for(found)):
        return f"The version rose from {sides.before.server_version} to {sides.after.server_version}."
    return ""


def _deprecated(sides: _Comparison, found: Finding) -> str:
    if found.family in DRIFT_FAMILIES and removes_deprecated(sides.before, sides.after, found):
        return "It had been marked as deprecated."
    return ""


def _unused(sides: _Comparison, found: Finding) -> str:
    return "No recorded call meets it." if found.id in sides.unused else ""


# Each says why a finding is allowed, or nothing if it is not. The first that does is the one shown.
_ALLOWANCES: dict[Allowance, Callable[[_Comparison, Finding], str]] = {
    "accepted": _accepted,
    "deprecated": _deprecated,
    "bumped": _bumped,
    "unused": _unused,
}


def with_allowed(report: RunReport, settings: CheckSettings, baseline: Path | None) -> RunReport:
    """Make the allowed findings of a comparison advisory, and say in notes what stands in the way of the others."""
    sides = _Comparison(report, baseline, settings.strict)
    chosen = {name: reason_for for name, reason_for in _ALLOWANCES.items() if name in settings.allow}

    def judged(found: Finding) -> Finding:
        for name, reason_for in chosen.items():
            if not found.advisory and (reason := reason_for(sides, found)):
                return replace(found, advisory=True, allowed=name, reason=reason)
        return found

    findings = tuple(map(judged, report.findings))
    left = [found for found in findings if found.family in DRIFT_FAMILIES and not found.advisory]
    notes = [_why_not_bumped(sides)] if left and "bumped" in chosen else []
    if left and "accepted" in chosen:
        notes.append(_why_not_accepted(left))
    return replace(report, findings=findings, notes=(*report.notes, *notes))


def _why_not_bumped(sides: _Comparison) -> str:
    old, new = (shorten(side.server_version, 40) for side in (sides.before, sides.after))
    if sides.bump is None:
        return f"--allow bumped needs two semantic versions, and the server's are {old!r} and {new!r}."
    if sides.bump == "none":
        return f"--allow bumped does not apply: the server's version was {old}, and is {new}."
    return f"--allow bumped does not cover every change: from {old} to {new} is a {sides.bump} bump."


def _why_not_accepted(left: list[Finding]) -> str:
    return (
        f"--allow accepted finds no reason for {count(len(left), 'change')}. Give one with `seatrial baseline accept "
        "--reason TEXT`, adding --against REF if the baseline has the change already."
    )
