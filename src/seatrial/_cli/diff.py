"""seatrial diff"""

from __future__ import annotations

from pathlib import Path

import click

from seatrial._cli.notify import Notifier, webhook_options
from seatrial._cli.options import Judging, config_option, judging_options
from seatrial._cli.output import Output, report_options
from seatrial._config.file import load_config
from seatrial._runs.diff import compare
from seatrial._runs.exit_codes import exit_code
from seatrial._snapshot.storage import load_snapshot


@click.command()
@click.argument("old")
@click.argument("new")
@config_option
@judging_options
@report_options
@webhook_options
def diff(old: str, new: str, config_path: Path | None, judging: Judging, output: Output, notifier: Notifier) -> int:
    """Compare two snapshots, and start nothing.

    Each may be seatrial's, mcpdiff's or Bellwether's, a raw tools/list reply, or REF:PATH in git.

    \b
      seatrial diff old.json new.json
      seatrial diff v1.0:seatrial-baseline.json seatrial-baseline.json --format markdown

    Exit codes are those of `check`.
    """
    with output.reporting_errors():
        config = load_config(config_path)
        settings = judging.settings(config)
        report = compare(load_snapshot(old), load_snapshot(new), config, settings)
    output.emit(report, fail_on=settings.fail_on, baseline=Path(new if Path(new).is_file() else old))
    notifier.send(report, config, baseline=old)
    return exit_code(report, settings)
