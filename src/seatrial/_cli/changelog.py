"""seatrial changelog"""

from __future__ import annotations

from pathlib import Path

import click

from seatrial._cli import console, options
from seatrial._cli.options import FILE, ServerCommand, ServerSource
from seatrial._cli.output import format_option, require_output_path
from seatrial._core.files import write_atomic
from seatrial._report.changelog import changelog_text
from seatrial._report.escaping import json_text
from seatrial._runs.changelog import run_changelog


@click.command(cls=ServerCommand)
@click.argument("old")
@click.argument("new", required=False)
@click.option("-o", "--output", type=FILE, help="Write the notes there, not to stdout.")
@options.baseline_option
@format_option("markdown")
@options.server_options
def changelog(
    source: ServerSource, old: str, new: str | None, output: Path | None, baseline: Path | None, format: str
) -> None:
    """Write release notes in Markdown: what is breaking, deprecated, added and changed, and why. It starts nothing.

    OLD and NEW are each a git ref, whose baseline is read, or any snapshot. NEW is the baseline by default.

    \b
      seatrial changelog v1.4.0
      seatrial changelog v1.4.0 v2.0.0 -o notes.md
    """
    output = None if str(output) == "-" else output
    if output:
        require_output_path(output)
    releases = run_changelog(source.targets(baseline), old, new)
    for release in releases:
        for note in release.notes:
            console.log(f"note: {f'{release.target}: ' * bool(release.target)}{note}")
    text = json_text({"servers": [one.to_dict() for one in releases]}) if format == "json" else changelog_text(releases)
    if output:
        write_atomic(output, text)
    else:
        console.write(text, exact=True)
