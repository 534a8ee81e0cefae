"""seatrial baseline"""

from __future__ import annotations

from pathlib import Path

import click

from seatrial._cli import console, options
from seatrial._cli.discover import show_snapshot, tool_option
from seatrial._cli.options import Fleet, Judging, ServerCommand, Source
from seatrial._cli.output import Output, format_option, report_options, run_targets
from seatrial._config.settings import CheckSettings
from seatrial._config.targets import Target
from seatrial._core.errors import UsageError
from seatrial._core.report import RunReport, joined
from seatrial._core.text import count
from seatrial._drift.diff import diff_snapshots
from seatrial._report.formats import format_json
from seatrial._report.terminal import add_findings
from seatrial._runs import diff, state
from seatrial._runs.baseline import accept_into_baseline, capture_target, load_baseline, save_baseline
from seatrial._runs.exit_codes import EXIT_ERROR, Outcome, exit_code
from seatrial._snapshot.model import FullSnapshot

_CHECK_AGAIN = "Run `seatrial check` again first."


@click.group()
def baseline() -> None:
    """The contract that `check` compares with. Commit it."""


@baseline.command(cls=ServerCommand, short_help="Capture the server afresh, and write the baseline.")
@options.baseline_option
@click.option("--probe/--no-probe", default=None, help="Also record the shapes and latency of read-only tools.")
@options.call_option
@options.rate_option
@click.option("-f", "--force", is_flag=True, help="Replace a file that cannot be read as a baseline.")
@format_option()
@options.server_options
@options.fleet_options
def save(
    source: Source,
    fleet: Fleet,
    baseline: Path | None,
    probe: bool | None,
    call: tuple[str, ...],
    rate: float | None,
    force: bool,
    format: str,
) -> int:
    """Capture the server afresh, and write the baseline.

    It starts the server twice, and marks values that differ between the two as unstable.

    \b
      seatrial baseline save
      seatrial baseline save --probe -- node server.js
    """
    output = Output(format, ())
    with output.reporting_errors():
        source, baseline = _with_file_word(source, baseline)
        targets = source.targets(baseline)
        probes = targets[0].config.section("check", CheckSettings).probe if probe is None else probe

        def run(target: Target) -> Outcome:
            return Outcome(save_baseline(target, probe=probes, call=call, rate=rate, force=force), 0)

        report, code = run_targets(targets, fleet, run, code_for=lambda _: EXIT_ERROR, worst_first=[EXIT_ERROR])
    if format == "terminal" and report.command == "save":
        console.say(f"{report.checks[0].summary[0].upper()}{report.checks[0].summary[1:]}.", *report.notes)
    else:
        output.emit(report)
    return code


@baseline.command(cls=ServerCommand, short_help="Compare the last check's capture with the baseline.")
@options.baseline_option
@click.option("--fail-on-drift", is_flag=True, hidden=True)  # as for `check`; here a baseline is always needed
@options.judging_options
@options.server_options
@report_options
def compare(source: Source, judging: Judging, output: Output, baseline: Path | None, fail_on_drift: bool) -> int:
    """Compare the last check's capture with the baseline, and start nothing.

    \b
      seatrial baseline compare --format markdown

    Exit codes are those of `check`.
    """
    with output.reporting_errors():
        source, baseline = _with_file_word(source, baseline)
        target = source.target(baseline)
        settings = judging.settings(target.config)
        report = diff.compare(load_baseline(target), state.last_capture(target), target.config, settings, target.name)
        if state.is_superseded(target) and report.findings:
            report = joined(report, RunReport(notes=(f"The last check is older than the baseline. {_CHECK_AGAIN}",)))
    output.emit(report, [target], fail_on=settings.fail_on)
    return exit_code(report, settings)


@baseline.command(cls=ServerCommand, short_help="Take the last check's changes into the baseline.")
@click.argument("ids", nargs=-1, metavar="[ID]...")
@click.option("--reason", default="", help="Why the changes are wanted. It is kept in the baseline.")
@click.option("--dry-run", is_flag=True, help="Show what would be accepted, and write nothing.")
@options.baseline_option
@format_option()
@options.server_options
def accept(
    source: Source, ids: tuple[str, ...], reason: str, dry_run: bool, baseline: Path | None, format: str
) -> None:
    """Take the last check's changes into the baseline: all of them, or only those named.

    An ID is as `check` prints it, and may hold * for any text. A server on the command line is captured afresh.

    \b
      seatrial baseline accept --reason "Release 2.0"
      seatrial baseline accept tool.added:export --reason "New tool"
    """
    target = source.target(baseline)
    report = accept_into_baseline(target, _current(source, target), ids, reason=reason, dry_run=dry_run)
    if format == "json":
        console.write(format_json(report), exact=True)
        return
    page = console.page_for()
    add_findings(page, report.findings)
    page.gap()
    taken, left = count(len(report.findings), "change"), report.details["remaining"]
    done = f"{'Would accept' if dry_run else 'Accepted'} {taken} into {target.baseline_path}"
    page.add(
        f"{done}{f', and leave {left:,}' if left and dry_run else f'; {left:,} left' if left else ''}."
        if report.findings
        else "There is nothing to accept."
    )
    console.write(page.text() + "\n")


def _current(source: Source, target: Target) -> FullSnapshot:
    baseline = load_baseline(target)
    if source.flags.words or source.flags.url:
        return capture_target(target, prefer=baseline.protocol)
    current = state.last_capture(target)
    if state.is_superseded(target) and diff_snapshots(baseline, current).findings:
        raise UsageError("the last check is older than the baseline", hint=_CHECK_AGAIN)
    return current


@baseline.command(cls=ServerCommand, short_help="Print the baseline.")
@options.baseline_option
@tool_option
@format_option()
@options.server_options
def show(source: Source, baseline: Path | None, tool: str | None, format: str) -> None:
    """Print the baseline as a catalog, or as JSON.

    \b
      seatrial baseline show
      seatrial baseline show --tool search
    """
    source, baseline = _with_file_word(source, baseline)
    show_snapshot(load_baseline(source.target(baseline)), tool, format)


def _with_file_word(source: Source, baseline: Path | None) -> tuple[Source, Path | None]:
    """`baseline save other.json` names the baseline, not a server."""
    if (word := source.snapshot_word()) is None:
        return source, baseline
    return source._replace(flags=source.flags._replace(words=())), Path(word)
