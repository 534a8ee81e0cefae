"""Two snapshots to a report."""

from dataclasses import replace

from seatrial._core.errors import UsageError
from seatrial._core.findings import Finding, Severity, severity_named, worst_first
from seatrial._core.report import RunReport, showing_from
from seatrial._drift.advice import for_a_pinned_server
from seatrial._drift.bump import semver_bump
from seatrial._drift.change import Change
from seatrial._drift.lists import PROMPT_ADDED, TOOL_ADDED, list_changes
from seatrial._drift.scope import Scope
from seatrial._snapshot.model import SECTIONS, FullSnapshot, Snapshot, as_shown_to, identity_of
from seatrial._snapshot.unstable import with_placeholders

POLICIES = ("default", "strict")


def diff_snapshots(
    before: Snapshot, after: Snapshot, *, policy: str = "default", min_severity: str = "info"
) -> RunReport:
    """What changed for clients, worst first.

    `policy="strict"` makes an added tool or prompt breaking, and words the fixes for someone who cannot edit the
    server. `min_severity` hides lesser findings, which still count in the verdict.
    """
    if policy not in POLICIES:
        raise UsageError(f"{policy!r} is not a policy", hint="Use default or strict.")
    lowest = severity_named(min_severity)
    for side in (before, after):
        if not isinstance(side, Snapshot):
            raise UsageError(
                f"diff_snapshots compares snapshots, not a {type(side).__name__}",
                hint="Get one from load_snapshot, create_snapshot or capture.",
            )
    before, after = FullSnapshot.of(before), FullSnapshot.of(after)
    before, after = as_shown_to(before, after), as_shown_to(after, before)
    scope = scope_of(before, after)
    drift = [_under_policy(change.finding, policy) for change in changes_in(scope)]
    if drift:
        from seatrial._drift.deprecation import deprecates
        from seatrial._drift.risks import with_risks

        drift = [replace(found, _deprecates=True) if deprecates(before, after, found) else found for found in drift]
        drift = list(with_risks(drift, scope.before, scope.after))
    findings = worst_first([*drift, *new_poisoning(scope)])
    report = RunReport(
        findings=findings,
        server=identity_of(after),
        notes=tuple(scope.notes()),
        details={"bump": semver_bump(findings)},
        before=before,
        after=after,
    )
    return showing_from(for_a_pinned_server(report) if policy == "strict" else report, lowest)


def scope_of(before: FullSnapshot, after: FullSnapshot) -> Scope:
    """The two sides, each with the other's unstable values in place of its own."""
    after = with_placeholders(after, before)
    return Scope(with_placeholders(before, after), after)


def changes_in(scope: Scope) -> list[Change]:
    sections = (section for section in SECTIONS if section.key not in scope.unknown)
    changes = [change for section in sections for change in list_changes(scope, section)]
    if scope.before.apps or scope.after.apps:
        from seatrial._drift.apps import app_changes

        changes += app_changes(scope)
    if scope.server_differs:
        from seatrial._drift.server import server_changes

        changes += server_changes(scope)
    return changes


def new_poisoning(scope: Scope) -> list[Finding]:
    """The poisoning in texts that changed. Call it after `changes_in`, which finds the items to read."""
    if not scope.changed_pairs and not scope.server_differs:
        return []
    from seatrial._drift.poisoning import NewPoisoning

    reader = NewPoisoning(scope.before, scope.after)
    return [
        *reader.in_server(scope.unknown),
        *(found for pair in scope.changed_pairs for found in reader.in_pair(pair)),
        *reader.scanner.unread_findings(),
    ]


def _under_policy(finding: Finding, policy: str) -> Finding:
    if policy == "strict" and finding.rule in (TOOL_ADDED.id, PROMPT_ADDED.id):
        return replace(finding, severity=Severity.BREAKING)
    return finding
