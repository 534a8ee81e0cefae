"""seatrial docs"""

from __future__ import annotations

from pathlib import Path

import click

from seatrial._cli import console, options
from seatrial._cli.each_server import Done, each_server, own_path, require_one
from seatrial._cli.options import FILE, ServerCommand, ServerSource
from seatrial._cli.output import format_option
from seatrial._config.flags import CallFlags
from seatrial._config.targets import Target
from seatrial._core.text import count, shorten
from seatrial._runs.docs import DocsPage, run_docs

_MOST_LINES = 20


@click.command(cls=ServerCommand)
@click.option("-o", "--output", type=FILE, help="The page. [default: CONTRACT.md]")
@click.option("--check", is_flag=True, help="Write nothing, and exit 1 if the page is stale.")
@click.option("--probe", is_flag=True, help="Call read-only tools, and add real calls, answer shapes and errors.")
@options.call_options(gates=False)
@click.option("--snapshot", metavar="FILE", help="Read a saved snapshot, and start nothing.")
@format_option("markdown")
@options.server_options
def docs(
    source: ServerSource,
    output: Path | None,
    check: bool,
    probe: bool,
    calls: CallFlags,
    snapshot: str | None,
    format: str,
) -> int:
    """Write CONTRACT.md: the tools with their parameters, the prompts and the resources.

    Only the part between seatrial's markers changes. With --format markdown or -o -, that part is printed instead.

    \b
      seatrial docs --probe
      seatrial docs --check     # in CI
    """
    if str(output) == "-":
        output, format = None, "markdown"
    saved = snapshot or source.snapshot_word()
    targets = source.targets()
    if saved is not None:
        require_one(targets, "a snapshot is of one server")

    def act(target: Target) -> Done:
        path = own_path(targets, target, output)
        page = run_docs(target, path, saved=saved, probe=probe or calls.asks_for_probe, calls=calls)
        if not check and format != "markdown":
            page.write()
        data = {"path": str(page.path), "stale": page.is_stale, "written": page.is_stale and not check}
        return Done(lambda: _show(page, format, check=check, probe=probe), data, int(check and page.is_stale))

    return each_server(targets, format, act)


def _show(page: DocsPage, format: str, *, check: bool, probe: bool) -> None:
    if format == "markdown":
        console.write(page.text + "\n", exact=True)
    elif not page.is_stale:
        console.say(f"{page.path} is current.", *(() if check else page.notes))
    elif check:
        console.say(*_why_stale(page), f"Run `seatrial docs{' --probe' * probe}`, and commit it.")
    else:
        console.say(f"Wrote {page.path}.", *page.notes)


def _why_stale(page: DocsPage) -> list[str]:
    if page.on_disk is None:
        return [f"{page.path} is stale: {'seatrial has not written to it' if page.path.exists() else 'it is missing'}."]
    lines = page.changed_lines()
    more = [f"... and {count(len(lines) - _MOST_LINES, 'more line')}"] if len(lines) > _MOST_LINES else []
    return [f"{page.path} is stale:", *(shorten(line, 200) for line in lines[:_MOST_LINES]), *more]
