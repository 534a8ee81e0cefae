"""Adding to each server's outcome the orders that it gives about another server's tools."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace

from seatrial._config.targets import Target
from seatrial._core.findings import Finding
from seatrial._core.report import RunReport, joined
from seatrial._health.checks import checks_for
from seatrial._poisoning.scanner import cross_server_findings
from seatrial._runs.exit_codes import Outcome
from seatrial._runs.grading import graded


def with_cross_server_orders(
    targets: Sequence[Target],
    outcomes: Mapping[str, Outcome],
    rejudge: Callable[[Target, RunReport, set[str]], Outcome],
) -> dict[str, Outcome]:
    snapshots = {name: own.report.after for name, own in outcomes.items() if own.report.after is not None}
    findings = cross_server_findings(snapshots)
    updated = dict(outcomes)
    for target in targets:
        report = outcomes[target.name].report
        own = [replace(found, target="") for found in findings if found.target == target.name]
        if added := _unreported(own, report, target):
            updated[target.name] = rejudge(target, _with(report, added), {found.id for found in added.findings})
    return updated


def _unreported(findings: Sequence[Finding], report: RunReport, target: Target) -> RunReport | None:
    """The findings that the server's own scan did not make, under its settings."""
    known = {found.id for found in (*report.findings, *report.hidden)}
    known |= {entry["id"] for entry in report.details.get("ignored", ())}
    masked = target.secrets.mask_report(RunReport(findings=tuple(findings)))
    new = tuple(found for found in masked.findings if found.id not in known)
    return graded(RunReport(findings=new), target.config, target.name) if new else None


def _with(report: RunReport, added: RunReport) -> RunReport:
    ignored = [*report.details.get("ignored", ()), *added.details.get("ignored", ())]
    both = joined(report, replace(added, details={"ignored": ignored} if ignored else {}))
    restated = {check.id: check for check in checks_for(both.findings, {}, {}) if check.id == "poisoning"}
    return replace(both, checks=tuple(restated.get(check.id, check) for check in both.checks))
