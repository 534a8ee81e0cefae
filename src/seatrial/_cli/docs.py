"""seatrial docs"""

from __future__ import annotations

from pathlib import Path

import click

from seatrial._cli import console, options
from seatrial._cli.options import FILE, ServerCommand, Source
from seatrial._cli.output import format_option
from seatrial._json import indented
from seatrial._project.contract_doc import page_for_target


@click.command(cls=ServerCommand)
@click.option("-o", "--output", type=FILE, help="The page. [default: CONTRACT.md]")
@click.option("--check", is_flag=True, help="Write nothing, and exit 1 if the page is stale.")
@click.option("--probe", is_flag=True, help="Call read-only tools, and add real calls, answer shapes and errors.")
@options.call_option
@options.rate_option
@click.option("--snapshot", metavar="FILE", help="Read a saved snapshot, and start nothing.")
@format_option("markdown")
@options.server_options
def docs(
    source: Source,
    output: Path | None,
    check: bool,
    probe: bool,
    call: tuple[str, ...],
    rate: float | None,
    snapshot: str | None,
    format: str,
) -> int:
    """Write CONTRACT.md: the tools with their parameters, the prompts and the resources.

    Only the part between seatrial's markers changes. With --format markdown, that part is printed instead.

    \b
      seatrial docs --probe
      seatrial docs --check     # in CI
    """
    saved = snapshot or source.snapshot_word()
    page = page_for_target(source.target(), output, saved=saved, probe=probe or bool(call), call=call, rate=rate)
    if not check and format != "markdown":
        page.write()
    if format == "markdown":
        console.write(page.text + "\n", exact=True)
    elif format == "json":
        console.write(
            indented({"path": str(page.path), "stale": page.is_stale, "written": page.is_stale and not check}),
            exact=True,
        )
    elif not page.is_stale:
        console.say(f"{page.path} is current.")
    else:
        again = f"seatrial docs{' --probe' if probe else ''}"
        console.say(f"{page.path} is stale. Run `{again}`, and commit it." if check else f"Wrote {page.path}.")
    return 1 if check and page.is_stale else 0
