"""seatrial baseline"""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path
from typing import Any

import click

from seatrial._cli import console, options
from seatrial._cli.each_server import Done, each_server
from seatrial._cli.options import ServerCommand, ServerSource
from seatrial._cli.output import Output, format_option, report_options
from seatrial._cli.snapshots import show_snapshot, tool_option
from seatrial._config.flags import CheckFlags, Parallelism
from seatrial._config.targets import Target
from seatrial._core.errors import UsageError
from seatrial._core.json_values import parse_json
from seatrial._core.report import RunReport
from seatrial._core.text import count, suggestion
from seatrial._report.terminal import add_findings
from seatrial._runs.baseline import load_baseline, targets_with_tool
from seatrial._runs.baseline_changes import pending_changes, run_accept, run_compare, run_save
from seatrial._snapshot.storage import snapshot_text


@click.group()
def baseline() -> None:
    """The saved catalog that `check` compares with. Commit it."""


@baseline.command(cls=ServerCommand, short_help="Capture the server afresh, and write the baseline.")
@options.baseline_option
@click.option("--probe/--no-probe", default=None, help="Also record the shapes and latency of read-only tools.")
@options.call_options(gates=False)
@click.option("--missing", is_flag=True, help="Save only the servers that have no baseline, and start no other.")
@click.option("-f", "--force", is_flag=True, help="Replace a file that cannot be read as a baseline.")
@format_option()
@options.server_options
@options.parallelism_options
def save(source: ServerSource, parallelism: Parallelism, baseline: Path | None, format: str, **flags: Any) -> int:
    """Capture the server afresh, and write the baseline.

    It starts the server twice, and marks values that differ between the two as unstable. Replacing a baseline
    approves every change since.

    \b
      seatrial baseline save
      seatrial baseline save --probe -- node server.js
    """
    output = Output(format, ())
    source, baseline = _with_file_word(source, baseline)
    with output.reporting_errors(), console.progress() as progress:
        outcome = run_save(source.targets(baseline), parallelism=parallelism, progress=progress, **flags)
    if format == "terminal" and outcome.report.command == "save":
        summary = outcome.report.checks[0].summary
        console.say(f"{summary[0].upper()}{summary[1:]}.", *outcome.report.notes)
        if outcome.report.findings:
            page = console.page_for()
            add_findings(page, outcome.report.findings)
            console.write(console.masked(page.text()) + "\n")
    else:
        output.emit(outcome)
    return outcome.code


@baseline.command(cls=ServerCommand, short_help="Compare the last check's snapshot with the baseline.")
@options.baseline_option
@click.option("--fail-on-drift", is_flag=True, hidden=True)  # as for `check`; here a baseline is always needed
@options.allow_option
@options.judging_options
@options.server_options
@report_options
def compare(
    source: ServerSource, judging: CheckFlags, output: Output, baseline: Path | None, fail_on_drift: bool, **flags: Any
) -> int:
    """Compare the last check's snapshot with the baseline, and start nothing.

    \b
      seatrial baseline compare --format markdown

    Exit codes are those of `check`.
    """
    with output.reporting_errors():
        source, baseline = _with_file_word(source, baseline)
        outcome = run_compare(source.targets(baseline), judging._replace(**flags))
    output.emit(outcome)
    return outcome.code


@baseline.command(cls=ServerCommand, short_help="Take the last check's changes into the baseline.")
@click.argument("ids", nargs=-1, metavar="[ID]...")
@click.option("--reason", default="", help="Why the changes are wanted. It is kept in the baseline.")
@click.option("--against", metavar="REF", help="Give the reason for changes since REF that the baseline has already.")
@click.option("--dry-run", is_flag=True, help="Show what would be accepted, and write nothing.")
@options.baseline_option
@format_option()
@options.server_options
def accept(
    source: ServerSource,
    ids: tuple[str, ...],
    reason: str,
    against: str | None,
    dry_run: bool,
    baseline: Path | None,
    format: str,
) -> int:
    """Take the last check's changes into the baseline: all of them, or only those named.

    An ID is as `check` prints it, and may hold * for any text. The server is captured afresh if flags name
    or change it, or if that check was made on another branch or with other settings.

    \b
      seatrial baseline accept --reason "Release 2.0"
      seatrial baseline accept tool.added:export --reason "New tool"
    """
    targets = source.targets(baseline)
    pending = pending_changes(targets, ids, against)

    def act(target: Target) -> Done:
        report = run_accept(target, pending[target], ids, reason=reason, dry_run=dry_run)
        return Done(lambda: _show_accepted(target, report, dry_run), report.to_dict())

    return each_server(targets, format, act)


def _show_accepted(target: Target, report: RunReport, dry_run: bool) -> None:
    page = console.page_for()
    add_findings(page, report.findings)
    page.gap()
    for note in report.notes:
        page.add(note, hang=2)
    taken, left = count(len(report.findings), "change"), report.details["remaining"]
    done = f"{'Would accept' if dry_run else 'Accepted'} {taken} into {target.baseline_path}"
    page.add(
        f"{done}{f', and leave {left:,}' if left and dry_run else f'; {left:,} left' if left else ''}."
        if report.findings
        else f"There is nothing to accept{f' for {target.name}' * bool(target.name)}."
    )
    console.write(page.text() + "\n")


@baseline.command(cls=ServerCommand, short_help="Print the baseline.")
@options.baseline_option
@tool_option
@format_option()
@options.server_options
def show(source: ServerSource, baseline: Path | None, tool: str | None, format: str) -> int:
    """Print the baseline as a catalog, or as JSON.

    \b
      seatrial baseline show
      seatrial baseline show --tool search
    """
    source, baseline = _with_file_word(source, baseline)
    listed = source.targets(baseline)
    targets = (tool and len(listed) > 1 and targets_with_tool(listed, tool)) or listed

    def act(target: Target) -> Done:
        stored = load_baseline(target)
        # Programs read the reasons under `accepted`, and take each entry of `tools` for a tool.
        stored = replace(stored, accepted=stored.reasons, acceptances=())
        if tool is not None and tool not in stored.tools:
            raise UsageError(f"there is no tool {tool!r}", hint=suggestion(tool, stored.tools, "tools"))

        def show() -> None:
            if len(listed) > 1:
                console.say(*[""] * (target is not targets[0]), f"{target.name}:")
            show_snapshot(stored, tool, format)

        return Done(show, parse_json(snapshot_text(stored)) if tool is None else stored.tools[tool])

    if len(listed) == 1:
        act(listed[0]).show()  # whose JSON is the file's, byte for byte
        return 0
    return each_server(targets, format, act, as_list=True)


def _with_file_word(source: ServerSource, baseline: Path | None) -> tuple[ServerSource, Path | None]:
    """Take a lone JSON file, as in `baseline save other.json`, for the baseline and not for a server."""
    if (word := source.snapshot_word()) is None:
        return source, baseline
    return source._replace(flags=source.flags._replace(words=())), Path(word)
