"""One run over several servers, side by side, where one that breaks does not stop the others."""

import os
import threading
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import replace

from seatrial._config.file import Config
from seatrial._config.flags import Parallelism
from seatrial._config.targets import Target
from seatrial._core.errors import SeatrialError, UsageError, unexpected_error
from seatrial._core.findings import Finding, Severity
from seatrial._core.report import Check, RunReport, Status
from seatrial._core.secrets import Secrets
from seatrial._core.text import count, listing
from seatrial._report.outline import ERROR_RULE, old_version, standing_of
from seatrial._runs.exit_codes import EXIT_ERROR, WORST_FIRST, Outcome
from seatrial._runs.masking import mask_error

Progress = Callable[[str], None]
# How a command judges a server's report again. The set has the ids of the findings that were added to it.
Rejudge = Callable[[Target, RunReport, set[str]], Outcome]


def error_report(error: SeatrialError, secrets: Secrets) -> RunReport:
    """The report of a run that could not finish, for the formats that programs read."""
    first, _, rest = mask_error(error, secrets).message.partition("\n")
    found = Finding(
        id=ERROR_RULE,
        rule=ERROR_RULE,
        severity=Severity.BREAKING,
        message=first,
        evidence="\n".join(line.strip() for line in rest.splitlines()),
        fix=error.hint,
    )
    return RunReport(findings=(found,), details={"error": {"message": found.message, "hint": found.fix}})


def unfinished_report() -> RunReport:
    """What a report file holds while a run is going on, and so after one that was killed."""
    return error_report(SeatrialError("the run did not finish", hint="Run it again."), Secrets())


def run_targets(
    targets: Sequence[Target],
    run: Callable[[Target], Outcome],
    parallelism: Parallelism | None,
    progress: Progress | None,
    *,
    code_for: Callable[[SeatrialError], int] = lambda _: EXIT_ERROR,
    worst_first: Sequence[int] = WORST_FIRST,
    rejudge: Rejudge | None = None,
) -> Outcome:
    """Run one server, and pass on its outcome or error; or run several, and give one report of them all.

    With `rejudge`, the servers' texts are also read for orders about each other's tools.
    """
    jobs, shard = parallelism or Parallelism()
    if len(targets) == 1 and shard is None:
        outcome = _with_entry(run(targets[0]), targets[0])
    else:
        outcome = run_all(
            shard_of(targets, shard),
            run,
            code_for=code_for,
            worst_first=worst_first,
            jobs=jobs,
            progress=progress,
            rejudge=rejudge,
        )
    notes = targets[0].list_notes
    for target in targets:
        target.list_notes = ()
    return _with_notes(outcome, notes)


def _with_entry(outcome: Outcome, target: Target) -> Outcome:
    """Add what there is to say about the server's entry in its list."""
    if not target.name:
        return outcome
    from seatrial._runs.server_lists import package_findings, with_advice

    report = with_advice(outcome.report, package_findings(target), target.config, target.name)
    return _with_notes(outcome._replace(report=report), target.take_notes())


def _with_totals(report: RunReport, outcomes: dict[str, Outcome], config: Config) -> RunReport:
    from seatrial._runs.server_lists import limit_findings, totals_of, with_advice

    snapshots = {name: own.report.after for name, own in sorted(outcomes.items()) if own.report.after is not None}
    report = replace(report, details={**report.details, "totals": totals_of(snapshots)})
    return with_advice(report, limit_findings(snapshots), config)


def _with_notes(outcome: Outcome, notes: Sequence[str]) -> Outcome:
    return outcome._replace(report=replace(outcome.report, notes=(*outcome.report.notes, *notes)))


def shard_of(targets: Sequence[Target], shard: str | None) -> list[Target]:
    """The servers of the shard `I/N`: every Nth by name, so that the shards cover a list exactly once."""
    if shard is None:
        return list(targets)
    index, _, total = shard.partition("/")
    if not (index.isdecimal() and total.isdecimal() and 1 <= int(index) <= int(total)):
        raise UsageError(f"{shard!r} is no shard", hint="Write it as I/N, from 1/N to N/N.")
    return sorted(targets, key=lambda target: target.name)[int(index) - 1 :: int(total)]


def run_all(
    targets: Sequence[Target],
    run: Callable[[Target], Outcome],
    *,
    code_for: Callable[[SeatrialError], int],
    worst_first: Sequence[int],
    jobs: int | None = None,
    progress: Progress | None = None,
    rejudge: Rejudge | None = None,
) -> Outcome:
    """Run the servers side by side. In the one report, each finding names its `target`, and each server has a row."""
    outcomes: dict[str, Outcome] = {}
    waiting = iter(targets)

    def work() -> None:
        for target in waiting:
            if progress:
                progress(f"{len(outcomes)} of {len(targets)} servers done; starting {target.name}")
            try:
                outcome = run(target)
            except Exception as error:
                failure = (
                    error
                    if isinstance(error, SeatrialError)
                    else unexpected_error(error, debug_with="--server and SEATRIAL_DEBUG=1")
                )
                outcome = Outcome(error_report(failure, target.secrets), code_for(failure))
            outcomes[target.name] = _with_entry(outcome, target)

    # Daemon threads, not a pool, which would make Ctrl-C wait for every server.
    threads = [threading.Thread(target=work, daemon=True) for _ in range(min(jobs or _default_jobs(), len(targets)))]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    if rejudge:
        from seatrial._runs.cross_server import with_cross_server_orders

        outcomes = with_cross_server_orders(targets, outcomes, rejudge)
    codes = {outcome.code for outcome in outcomes.values()}
    report = _combined({target.name: outcomes[target.name] for target in targets})
    if targets:
        report = _with_totals(report, outcomes, targets[0].config.shared)
    finished = (outcome.fail_on for outcome in outcomes.values() if "error" not in outcome.report.details)
    return Outcome(report, next((code for code in worst_first if code in codes), 0), next(finished, "breaking"))


def _default_jobs() -> int:
    # Starting a server mixes work and waiting, so twice the cores keeps them busy without starving any.
    return min(16, 2 * (os.cpu_count() or 2))


def _combined(outcomes: dict[str, Outcome]) -> RunReport:
    reports = {name: outcome.report for name, outcome in outcomes.items()}
    findings = [replace(found, target=name) for name, report in reports.items() for found in report.findings]
    levels = {name: outcome.fail_on for name, outcome in outcomes.items() if "error" not in outcome.report.details}
    rows = [
        {"target": name, "exit_code": outcome.code}
        | ({"fail_on": levels[name]} if name in levels and len(set(levels.values())) > 1 else {})
        | ({"old_version": old} if (old := old_version(outcome.report)) else {})
        | {key: value for key, value in outcome.report.to_dict().items() if key not in ("format", "findings")}
        for name, outcome in outcomes.items()
    ]
    return RunReport(
        findings=tuple(findings),
        checks=tuple(
            Check(id=name, status=_status(report), summary=_summary(report)) for name, report in reports.items()
        ),
        notes=_notes(reports) if reports else ("No server falls in this shard, so nothing was run.",),
        details={"servers": rows},
        command="servers",
        is_pinned=any(report.is_pinned for report in reports.values()),
        strict=_is_strict(list(reports.values())),
        hidden=tuple(replace(found, target=name) for name, report in reports.items() for found in report.hidden),
    )


def _notes(reports: dict[str, RunReport]) -> tuple[str, ...]:
    """Each note once, after the names of its servers unless all of them share it."""
    names: dict[str, list[str]] = {}
    for name, report in reports.items():
        for note in report.notes:
            names.setdefault(note, []).append(name)
    return tuple(
        note if 1 < len(own) == len(reports) else f"{listing(own, most=len(own))}: {note}"
        for note, own in names.items()
    )


def _is_strict(reports: Sequence[RunReport]) -> bool:
    """Whether warnings fail the whole. Servers may differ on that, so those that have warnings decide."""
    return any(report.strict for report in [one for one in reports if one.worst is Severity.WARNING] or reports)


def _status(report: RunReport) -> Status:
    is_skipped = report.command in ("golden", "contract") and report.checks[0].status == "skipped"
    return "skipped" if is_skipped else report.verdict


def _summary(report: RunReport) -> str:
    if "error" in report.details:
        return str(report.details["error"]["message"])
    if report.command in ("save", "golden", "contract"):
        return report.checks[0].summary
    counted = [found for found in report.findings if not found.advisory]
    tally = [(sum(found.severity is severity for found in counted), severity) for severity in Severity]
    parts = [count(n, "warning") if level is Severity.WARNING else f"{n} {level}" for n, level in tally[::-1] if n]
    standings = Counter(filter(None, map(standing_of, report.findings)))
    parts += [f"{number} {standing}" for standing, number in standings.items()]
    skipped = [check.summary for check in report.checks if check.id == "drift" and check.status == "skipped"]
    return ", ".join(parts + skipped) or "nothing found"
