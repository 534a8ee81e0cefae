"""seatrial watch"""

from __future__ import annotations

import json
import time
from pathlib import Path

import click

from seatrial._cli import console, options
from seatrial._cli.options import ServerCommand, ServerSource
from seatrial._cli.output import Notifier, Output, report_options, webhook_options
from seatrial._config.flags import CheckFlags
from seatrial._config.integrations import WatchSettings
from seatrial._config.settings import overridden
from seatrial._config.targets import Target
from seatrial._core.errors import SeatrialError
from seatrial._core.report import RunReport
from seatrial._core.text import listing
from seatrial._integrations.watch import DriftHook, watch_cycles
from seatrial._integrations.watch_config import (
    DEFAULT_WATCH_IGNORE_PATTERNS,
    WatchDiffEvent,
    create_watch_config,
)
from seatrial._runs.check import run_check
from seatrial._runs.docs import docs_path
from seatrial._runs.exit_codes import Outcome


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
@webhook_options
@report_options
def watch(
    source: ServerSource,
    judging: CheckFlags,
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
    console.warn_of_unknown_rules(target.config)
    settings = overridden(target.config.section("watch", WatchSettings), debounce_ms=debounce, on_drift=on_drift)
    config = create_watch_config(
        debounce_ms=settings.debounce_ms,
        watch_paths=paths or [str(target.config.resolve(path)) for path in settings.paths],
        ignore_patterns=(*DEFAULT_WATCH_IGNORE_PATTERNS, *settings.ignore, *ignore),
    )

    outcome: Outcome

    def check() -> RunReport:
        nonlocal target, outcome
        output.mark_unfinished()
        target = source.target(baseline)  # the settings may be what changed
        outcome = run_check([target], judging._replace(probe=probe))
        return outcome.report

    hook = DriftHook(settings.on_drift, console.warn) if settings.on_drift else None
    for event in watch_cycles(config, check, _outputs(source, output, target), _say_ignored):
        source.save_traces()
        _announce(event, output)
        if event.error is not None:
            output._replace(to_stdout=False).emit_error(SeatrialError(event.error))
        else:
            output._replace(to_stdout=output.to_stdout and output.format != "json").emit(outcome)
            notifier.send(outcome.report, target.config, watching=True)
            if hook and outcome.code:
                hook.run(outcome.report, outcome.code, event.trigger_paths)
        console.log(f"Watching {listing(config.watch_paths)} for changes. Ctrl-C stops.")


def _outputs(source: ServerSource, output: Output, target: Target) -> list[Path]:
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
