"""How a report ends for a person: one verdict that agrees with the exit code, what was folded, and the next step."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

from seatrial._core.findings import Finding, Severity, Verdict
from seatrial._core.report import Check, RunReport, Status
from seatrial._core.rules import kind_of
from seatrial._core.text import count, listing, shorten
from seatrial._report.outline import (
    Context,
    by_server,
    fail_on_of,
    fails,
    is_comparison,
    is_error,
    skipped_checks,
    tally,
)


class NextStep(NamedTuple):
    """A sentence, which may have a command in it."""

    before: str
    command: str = ""
    after: str = ""

    def __str__(self) -> str:
        return f"Next: {self.before}{f'`{self.command}`' if self.command else ''}{self.after}"


class Conclusion(NamedTuple):
    verdict: Verdict
    counts: str
    lines: list[str]  # what follows the verdict
    checks: tuple[Check, ...]  # each with the status that it has in this run
    next_step: NextStep | None = None  # after a run that failed

    @property
    def all_lines(self) -> list[str]:
        return [*self.lines, *([str(self.next_step)] if self.next_step else [])]

    @property
    def verdict_line(self) -> str:
        return f"Verdict: {self.verdict}{f' ({self.counts})' if self.counts else ''}"


def conclusion(report: RunReport, context: Context | None) -> Conclusion:
    """The end of a report. Without a context no run is known, and the verdict follows the worst finding."""
    bump = report.details.get("bump", "none")
    lines = [f"These changes call for a {bump} version bump."] if bump != "none" and not report.is_pinned else []
    if context is None:
        return Conclusion(report.verdict, tally(report), lines, report.checks)
    parts = {name: (own, fail_on_of(own, context.fail_on)) for name, own in by_server(report).items()}
    failing = [
        (one, level) for own, level in parts.values() for one in (*own.findings, *own.hidden) if fails(one, level)
    ]
    causes = [found for found, _ in failing]
    verdict = _as_run(report.verdict, is_failed=bool(failing or context.exit_code))
    if failing and report.verdict != "fail":
        lines.insert(0, f"The run fails, since --fail-on is {failing[0][1]}.")
    elif verdict != "fail" and report.verdict == "fail":
        level = next((level for own, level in parts.values() if own.verdict == "fail"), context.fail_on)
        lines.insert(0, f"The run passes, since --fail-on is {level}.")
    if verdict == "pass" and report.checks and len(skipped_checks(report)) == len(report.checks):
        lines.append("Every check was skipped, so this proves nothing.")
    step = _next_step(report, causes, context) if verdict == "fail" else None
    failed = {one.target if report.command == "servers" else _check_of(one) for one in causes}
    checks = tuple(replace(check, status=_status(check, failed, verdict)) for check in report.checks)
    return Conclusion(verdict, tally(report), lines, checks, step)


def _as_run(verdict: Verdict, *, is_failed: bool) -> Verdict:
    return "fail" if is_failed else "warn" if verdict == "fail" else verdict


def _status(check: Check, failed: set[str], verdict: Verdict) -> Status:
    if check.status == "skipped":
        return check.status
    return _as_run(check.status, is_failed=check.id in failed or check.status == verdict == "fail")


def _check_of(found: Finding) -> str:
    return "drift" if kind_of(found.family) == "drift" else found.family


def _next_step(report: RunReport, causes: list[Finding], context: Context) -> NextStep:
    if not causes:
        return NextStep("see what could not be judged above, and run again.")
    if any(map(is_error, causes)):
        return NextStep("fix the error above, and run again.")
    servers = by_server(report)
    changes = [
        one
        for one in causes
        if kind_of(one.family) == "drift"
        or (one.family == "poisoning" and is_comparison(servers.get(one.target, report)))
    ]
    if not changes:
        first = max(causes, key=lambda found: found.severity.rank)
        if first.family == "golden":
            return NextStep(
                "fix the server or, if the new answer is right, take it with ", "seatrial golden compare --update", "."
            )
        act = "tell the server's maintainers" if report.is_pinned else "apply the fixes above, and run again"
        return NextStep(f"{act}. ", f"seatrial rules {first.rule}", " says why it matters.")
    names = {found.target for found in changes}
    accept = context.accept_command(names.pop() if len(names) == 1 else "NAME")
    if report.is_pinned:
        return NextStep(f"stay on the old version, or approve the new one{' with ' * bool(accept)}", accept, ".")
    if accept:
        return NextStep("undo the changes that are not meant, and accept the rest with ", accept, ".")
    return NextStep("undo the changes that are not meant. --fail-on and --allow can let the rest through.")


def without_minor_info(report: RunReport, context: Context | None) -> tuple[RunReport, str]:
    """The report without the info that is no change and has no say in the exit code, and one line in its place."""
    if context is None or context.verbose:
        return report, ""
    minor = [
        found
        for own in by_server(report).values()
        for found in own.findings
        if found.severity is Severity.INFO
        and not fails(found, fail_on_of(own, context.fail_on))
        and not _is_a_change(found, own)
        and not (found.family == "latency" and context.exit_code)  # that it could not be judged may be the cause
    ]
    if not minor:
        return report, ""
    folded = set(map(id, minor))
    rules = Counter(found.rule for found in minor).most_common()
    names = listing((f"{rule} ({number:,})" if number > 1 else rule for rule, number in rules), most=3)
    line = f"{count(len(minor), 'finding')} folded: {names}; --verbose shows {'them' if minor[1:] else 'it'}"
    return replace(report, findings=tuple(found for found in report.findings if id(found) not in folded)), line


def _is_a_change(found: Finding, report: RunReport) -> bool:
    kind = kind_of(found.family)
    is_new = is_comparison(report) and (
        not found.advisory if found.family in ("poisoning", "latency") else kind == "behaviour"
    )
    return kind == "drift" or is_new or found.family in ("golden", "contract")


def totals_lines(report: RunReport) -> Iterator[str]:
    """What several servers come to together."""
    totals = report.details.get("totals")
    if not totals or not totals["servers"]:
        return
    missing = len(report.checks) - totals["servers"]
    sums = f"{count(totals['servers'], 'server')}, {count(totals['tools'], 'tool')}, about {totals['tokens']:,} tokens"
    yield f"Totals: {sums}" + (f"; {missing:,} more could not be listed" if missing > 0 else "")
    names: dict[str, list[str]] = {}
    for collision in totals["collisions"]:
        names.setdefault(listing(collision["servers"]), []).append(shorten(collision["name"], 60))
    for servers, own in list(names.items())[:5]:
        yield f"Same tool {'names' if own[1:] else 'name'} in {servers}: {listing(own)}"
    if len(names) > 5:
        yield f"More names collide, {len(totals['collisions']):,} in all; --format json lists them"
