"""seatrial call"""

from __future__ import annotations

import click

from seatrial._cli import console, options
from seatrial._cli.options import ServerCommand, ServerSource
from seatrial._cli.output import format_option
from seatrial._core.errors import UsageError
from seatrial._report.answer import format_answer, format_error
from seatrial._report.escaping import json_text
from seatrial._runs.call import run_call

EXIT_TOOL_FAILED = 2


@click.command(cls=ServerCommand)
@click.argument("tool")
@click.option(
    "--args", default="{}", metavar="JSON", help="The arguments, as a JSON object. They are sent as they are."
)
@click.option("--arg", multiple=True, metavar="NAME=VALUE", help="One argument, typed by the schema. Repeatable.")
@format_option()
@options.server_options
def call(source: ServerSource, tool: str, args: str, arg: tuple[str, ...], format: str) -> int:
    """Call one tool, read-only or not, and print its answer.

    \b
      seatrial call search --arg query=rope --arg limit=5 -- node server.js
      seatrial call search --arg filter.tags=work --arg filter.tags=home
      seatrial call search --args '{"query": "rope"}' --format json

    Exits 0 if the tool answered, 2 if it reported a failure, and 4 on any other error.
    """
    pairs = [text.partition("=") for text in arg]
    if not all(name and equals for name, equals, _ in pairs):
        raise UsageError("--arg needs a name and a value", hint="Write it as --arg NAME=VALUE.")
    arguments = options.tool_arguments(args)
    answer = run_call(source.target(), tool, arguments, [(name, value) for name, _, value in pairs], console.warn)
    if format == "json":
        console.write(json_text(answer.result if answer.error is None else {"error": answer.error}) + "\n", exact=True)
    elif text := format_answer(answer.result or {}) if answer.error is None else format_error(answer.error):
        console.write(text)
    else:
        console.log("The answer is empty.")
    if answer.failed:
        console.error(f"{tool} reported a failure")
    return EXIT_TOOL_FAILED if answer.failed else 0
