"""seatrial explore"""

from __future__ import annotations

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from seatrial._cli import console, options
from seatrial._cli.options import FILE, ServerCommand, ServerSource
from seatrial._cli.output import format_option, require_output_path
from seatrial._core.escapes import indented
from seatrial._core.json_values import one_line
from seatrial._core.text import shorten
from seatrial._explore.providers import PROVIDERS
from seatrial._report.agents import agents_markdown, format_exploration
from seatrial._runs.explore import Outputs, explore_settings, run_exploration
from seatrial._runs.explored_scenarios import default_scenario_file

if TYPE_CHECKING:
    from seatrial._explore.record import Attempt, Exploration

_SAVE = "--save-scenarios"
_AT_LEAST_ONE = click.IntRange(min=1)


class _ExploreCommand(ServerCommand):
    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        """Bind --save-scenarios to its optional file, so that a server's first word is not taken for one."""
        ours = args[: args.index("--")] if "--" in args else args
        if _SAVE in ours:
            at = ours.index(_SAVE)
            word = "".join(ours[at + 1 : at + 2])
            is_file = word.endswith((".yaml", ".yml")) or ("--" in args and word[:1] not in ("", "-"))
            args = [*args[:at], f"{_SAVE}={word if is_file else ''}", *args[at + 1 + is_file :]]
        return super().parse_args(ctx, args)


@click.command(cls=_ExploreCommand)
@click.option("--provider", type=click.Choice(tuple(PROVIDERS), case_sensitive=False), help="Who runs the model.")
@click.option("--model", metavar="NAME", help="The model. [default: a small one of the provider's]")
@click.option("--model-timeout", type=float, metavar="SECONDS", help="For each of its replies. [default: 300]")
@click.option(
    "--persona", "personas", multiple=True, metavar="NAME", help="Who it plays, or 'NAME: PROMPT'. Repeatable."
)
@click.option("--max-calls", type=_AT_LEAST_ONE, metavar="N", help="The most tool calls. [default: 100]")
@click.option("--max-tokens", type=_AT_LEAST_ONE, metavar="N", help="The most tokens in all. [default: 300000]")
@options.call_option
@click.option("--only", multiple=True, metavar="GLOB", help="Explore only these tools. Repeatable.")
@click.option("--skip", multiple=True, metavar="GLOB", help="Never call these tools. Repeatable.")
@options.rate_option
@click.option("--allow-host", "allow_hosts", multiple=True, metavar="GLOB", help="Let arguments name these hosts.")
@click.option("--allow-path", "allow_paths", multiple=True, metavar="DIR", help="Let arguments name paths in DIR.")
@click.option("--selection/--no-selection", default=None, help="Measure whether it picks the right tool. [default: on]")
@click.option(_SAVE, metavar="[FILE]", help="Add the useful calls to a scenario file, for `check` to replay.")
@click.option("-o", "--output", type=FILE, help="The Markdown file to write a part of. [default: AGENTS.md]")
@click.option("--json", type=FILE, help="Also write the whole run as JSON there.")
@format_option("markdown")
@options.server_options
def explore(
    source: ServerSource,
    save_scenarios: str | None,
    output: Path | None,
    json: Path | None,
    format: str,
    **flags: Any,
) -> None:
    """Let a language model use the server's tools, and write AGENTS.md from what really happened.

    \b
      seatrial explore --provider ollama -- node server.js
      seatrial explore --provider anthropic --call 'create_*' --save-scenarios

    Only read-only tools and those named with --call are called, and their arguments may name only loopback hosts and
    a temporary folder. The personas are technical-writer, qa-engineer, security-reviewer and novice.
    """
    target = source.target()
    config = target.config
    settings = explore_settings(config, flags)
    scenarios = None if save_scenarios is None else Path(save_scenarios or default_scenario_file(config))
    outputs = Outputs(output or config.resolve(settings.path), json, scenarios)
    for path in filter(None, outputs):
        require_output_path(path)
    with console.progress() as show:
        record, lines, stopped_by = run_exploration(target, settings, outputs, _Progress(show))
    if format == "terminal":
        console.write(format_exploration(record, lines, console.page_for()) + "\n")
    else:
        console.write(indented(record.to_dict()) if format == "json" else agents_markdown(record), exact=True)
        console.log("\n".join(lines))
    if stopped_by:
        raise stopped_by


class _Progress:
    """Logs a line for each call. On a terminal, a last line also says what is being waited for."""

    def __init__(self, show: Callable[[str], None]) -> None:
        self._show = show

    def doing(self, record: Exploration, step: str) -> None:
        self._show(f"{_spent(record)} {step}")

    def waiting(self, reason: str) -> None:
        self._show("")
        console.log(reason)

    def attempted(self, record: Exploration, attempt: Attempt) -> None:
        self._show("")
        arguments = shorten(console.masked(one_line(attempt.arguments)), 80)
        outcome = f"blocked: {attempt.answer}" if attempt.outcome == "blocked" else attempt.outcome.replace("-", " ")
        console.log(f"{_spent(record)} {attempt.persona}: {one_line(attempt.tool)[1:-1]} {arguments} -> {outcome}")


def _spent(record: Exploration) -> str:
    return f"[{len(record.calls)}/{record.max_calls} calls, {record.tokens:,} tokens]"
