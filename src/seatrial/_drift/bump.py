"""The release that a set of changes calls for."""

from collections.abc import Iterable
from typing import Literal

from seatrial._core.findings import Finding, Severity

Bump = Literal["major", "minor", "patch", "none"]

DRIFT_FAMILIES = frozenset({"server", "tool", "input", "output", "prompt", "resource"})
_WORDING = frozenset({"description", "title", "icons", "instructions", "name", "metadata"})


def semver_bump(findings: Iterable[Finding]) -> Bump:
    """Major for a break, patch when only wording changed, and minor for the rest. Only drift counts."""
    drift = [found for found in findings if found.family in DRIFT_FAMILIES]
    if not drift:
        return "none"
    if any(found.severity is Severity.BREAKING for found in drift):
        return "major"
    return "patch" if all(found.rule.partition(".")[2] in _WORDING for found in drift) else "minor"
