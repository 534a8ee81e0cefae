"""seatrial watch"""

from __future__ import annotations

import json
import os
import subprocess
import sys
import time
from collections.abc import Sequence
from pathlib import Path

import click

from seatrial._cli import console, options
from seatrial._cli.notify import Notifier, webhook_options
from seatrial._cli.options import Judging, ServerCommand, Source
from seatrial._cli.output import Output, report_options
from seatrial._config.settings import overridden
from seatrial._config.targets import Target
from seatrial._core.errors import SeatrialError
from seatrial._core.report import RunReport
from seatrial._core.text import listing
from seatrial._integrations.watch import modified_within, watch_cycles
from seatrial._integrations.watch_config import (
    DEFAULT_WATCH_IGNORE_PATTERNS,
    WatchDiffEvent,
    WatchSettings,
    create_watch_config,
)
from seatrial._runs.check import CheckOptions, run_check
from seatrial._runs.docs import docs_path
from seatrial._runs.exit_codes import exit_code
from seatrial._runs.many_servers import error_report
from seatrial._transport.server import split_command


@click.command(cls=ServerCommand)
@click.option(
    "--path", "--watch-paths", "paths", multiple=True, metavar="PATH", help="What to watch. Repeatable. [default: .]"
)
@click.option("--ignore", multiple=True, metavar="GLOB", help="Also ignore these paths. Repeatable.")
@click.option(
    "--debounce", type=click.IntRange(min=0), metavar="MS", help="How long the files must rest. [default: 500]"
)
@click.option("--on-drift", metavar="'COMMAND'", help="Run this, with no shell, after each check that fails.")
@click.option("--probe/--no-probe", default=None, help="Also call read-only tools.")
@options.baseline_option
@options.judging_options
@options.server_options
@report_options
@webhook_options
def watch(
    source: Source,
    judging: Judging,
    output: Output,
    notifier: Notifier,
    baseline: Path | None,
    paths: tuple[str, ...],
    ignore: tuple[str, ...],
    debounce: int | None,
    on_drift: str | None,
    probe: bool | None,
) -> None:
    """Check now, and again after each change to the files, until Ctrl-C. It never changes the baseline.

    With --format json, each cycle is one line.

    \b
      seatrial watch
      seatrial watch --path src --on-drift 'notify-send drift' -- python src/server.py
    """
    target = source.target(baseline)
    _ = target.server  # a server that is not named at all will not mend with an edit
    settings = overridden(target.config.section("watch", WatchSettings), debounce_ms=debounce, on_drift=on_drift)
    config = create_watch_config(
        debounce_ms=settings.debounce_ms,
        watch_paths=paths or [str(target.config.resolve(path)) for path in settings.paths],
        ignore_patterns=(*DEFAULT_WATCH_IGNORE_PATTERNS, *settings.ignore, *ignore),
    )

    def check() -> RunReport:
        nonlocal target
        target = source.target(baseline)  # the settings may be what changed
        return run_check(target, CheckOptions(judging.settings(target.config, probe=probe)))

    hook = _Hook(settings.on_drift) if settings.on_drift else None
    for event in watch_cycles(config, check, _outputs(source, output, target), _say_ignored):
        source.save_traces()
        judged = judging.settings(target.config)
        _announce(event, output)
        report = RunReport.of(event.report or error_report(SeatrialError(event.error or ""), target.secrets))
        is_printed = event.report is not None and output.format != "json"
        output._replace(to_stdout=output.to_stdout and is_printed).emit(report, [target], fail_on=judged.fail_on)
        if event.report is not None:
            notifier.send(report, target.config, [target], watching=True)
            if hook and (code := exit_code(report, judged)):
                hook.run(report, code, event.trigger_paths)
        console.log(f"Watching {listing(config.watch_paths)} for changes. Ctrl-C stops.")


def _outputs(source: Source, output: Output, target: Target) -> list[Path]:
    paths = [path for _, path in output.files] + ([source.trace] if source.trace else [])
    if target.config.has("docs"):
        paths.append(docs_path(target))
    return paths


def _say_ignored(paths: list[str]) -> None:
    console.log(f"Each check changes {listing(paths)}, so that starts no further one. --ignore says so from the start.")


def _announce(event: WatchDiffEvent, output: Output) -> None:
    cause = f" after changes to {listing(event.trigger_paths, most=3)}" if event.trigger_paths else ""
    console.log(f"[{time.strftime('%H:%M:%S')}] check {event.cycle}{cause}")
    if event.error is not None:
        console.error(event.error)
    if output.format == "json" and output.to_stdout:
        outcome = {"report": event.report.to_dict()} if event.report else {"error": console.masked(event.error or "")}
        facts = {name: getattr(event, name) for name in ("cycle", "timestamp", "trigger_paths", "duration_ms")}
        console.write(json.dumps(facts | outcome) + "\n", exact=True)


class _Hook:
    """The --on-drift command. A file that it writes starts a check, but does not run it again for the same drift."""

    def __init__(self, command: str) -> None:
        self._command = command
        self._last_findings: list[str] = []
        self._last_run = (0.0, 0.0)

    def run(self, report: RunReport, code: int, changed: Sequence[str]) -> None:
        findings = [found.id for found in report.findings]
        if changed and findings == self._last_findings and all(self._wrote(path) for path in changed):
            return
        began = time.time()
        self._start(code)
        self._last_findings, self._last_run = findings, (began, time.time())

    def _wrote(self, path: str) -> bool:
        return os.path.exists(path) and modified_within(path, *self._last_run)

    def _start(self, code: int) -> None:
        env = {**os.environ, "SEATRIAL_EXIT_CODE": str(code)}
        try:
            ran = subprocess.run(split_command(self._command), env=env, stdin=subprocess.DEVNULL, stdout=sys.stderr)
        except (OSError, IndexError, SeatrialError) as error:
            console.warn(f"cannot run the --on-drift command: {getattr(error, 'strerror', error)}")
        else:
            if ran.returncode:
                console.warn(f"the --on-drift command exited with code {ran.returncode}")
