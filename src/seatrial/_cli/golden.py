"""seatrial golden"""

from __future__ import annotations

import re
from collections.abc import Mapping
from pathlib import Path
from typing import get_args

import click

from seatrial._behaviour.golden.file import settings_of
from seatrial._behaviour.golden.model import Golden
from seatrial._behaviour.golden.modes import Mode
from seatrial._behaviour.paths import AnswerPath, split_paths
from seatrial._cli import console, options
from seatrial._cli.each_server import own_path, require_one
from seatrial._cli.options import ServerCommand, ServerSource
from seatrial._cli.output import Output, format_option, report_options
from seatrial._config.behaviour import GOLDENS_FOLDER
from seatrial._config.flags import CheckFlags, Parallelism
from seatrial._config.targets import Target
from seatrial._core.errors import UsageError
from seatrial._core.escapes import indented
from seatrial._core.json_values import one_line
from seatrial._core.text import count, listing, shorten
from seatrial._runs import golden as store
from seatrial._runs.baseline import targets_with_tool
from seatrial._runs.expectations import run_golden_compare, run_golden_save

_folder_option = click.option(
    "--dir", "folder", type=click.Path(path_type=Path), help=f"The folder of goldens. [default: {GOLDENS_FOLDER}]"
)
_tool_filter = click.option("--tool", metavar="NAME", help="Only this tool's goldens.")


@click.group()
def golden() -> None:
    """Saved answers of tools. Commit them."""


@golden.command(cls=ServerCommand, short_help="Call a tool, and save its answer.")
@click.option("--tool", required=True, metavar="NAME", help="The tool. It is called, read-only or not.")
@click.option("--args", default="{}", metavar="JSON", help="Its arguments, as a JSON object.")
@click.option("--mode", type=click.Choice(get_args(Mode)), help="What must stay the same. [default: exact]")
@click.option("--allow", "--allowed-drift", multiple=True, metavar="PATH", help="A JSONPath that may vary. Repeatable.")
@click.option("--mask", multiple=True, metavar="REGEX", help="Text that may vary. Repeatable.")
@click.option("--mask-timestamps/--no-mask-timestamps", default=None, help="Let date-times vary. [default: on]")
@click.option("--mask-uuids/--no-mask-uuids", default=None, help="Let UUIDs vary. [default: on]")
@click.option("--no-normalize-timestamps", is_flag=True, hidden=True)  # Bellwether's spellings
@click.option("--no-normalize-uuids", is_flag=True, hidden=True)
@click.option("--description", metavar="TEXT", help="What the golden is for.")
@_folder_option
@format_option()
@options.server_options
def save(
    source: ServerSource,
    tool: str,
    args: str,
    allow: tuple[str, ...],
    mask: tuple[str, ...],
    no_normalize_timestamps: bool,
    no_normalize_uuids: bool,
    folder: Path | None,
    format: str,
    **flags: object,
) -> None:
    """Call a tool, and save its whole answer. Saving the same call again replaces the answer, and keeps the options.

    \b
      seatrial golden save --tool get_note --args '{"id": "n1"}'
      seatrial golden save --tool search --args '{"query": "a"}' --allow '$.took_ms'
      seatrial golden save --tool get_stats --mode structural

    exact compares every character, semantic every value, and structural only keys and types.
    """
    flags["allow"] = tuple(AnswerPath(text) for entry in allow for text in split_paths(entry)) if allow else None
    flags["mask"] = tuple(_pattern(text) for text in mask if text) if mask else None
    flags |= {"mask_timestamps": False} if no_normalize_timestamps else {}
    flags |= {"mask_uuids": False} if no_normalize_uuids else {}
    choices = {name: value for name, value in flags.items() if value is not None}
    listed = source.targets()
    targets = (len(listed) > 1 and targets_with_tool(listed, tool)) or listed
    require_one(targets, f"the baselines do not show which server's {tool} is meant")
    target = targets[0]
    saved = run_golden_save(target, store.goldens_folder(target, folder), tool, options.tool_arguments(args), choices)
    for warning in saved.warnings:
        console.warn(warning)
    if format == "json":
        _print_json({saved.path: saved.golden})
    else:
        done = "Replaced the golden" if saved.replaced else "Saved a golden"
        console.say(f"{done} of {tool} ({saved.golden.mode}): {saved.path}")


@golden.command(cls=ServerCommand, short_help="Repeat the goldens' calls, and compare the answers.")
@_tool_filter
@click.option("--update", is_flag=True, help="Save each answer that differs, and do not fail on it.")
@click.option("--fail-on-drift", is_flag=True, hidden=True)  # a mismatch fails without it
@_folder_option
@options.judging_options
@options.server_options
@options.parallelism_options
@report_options
def compare(
    source: ServerSource,
    judging: CheckFlags,
    parallelism: Parallelism,
    output: Output,
    tool: str | None,
    update: bool,
    folder: Path | None,
    fail_on_drift: bool,
) -> int:
    """Repeat the goldens' calls, and compare the answers with the saved ones.

    \b
      seatrial golden compare
      seatrial golden compare --tool search --update

    Exits 0 if all match, 3 if one differs or could not be run, and 4 on an error, as when there are no goldens.
    """
    with output.reporting_errors():
        outcome = run_golden_compare(_folders(source, folder), judging, tool, update=update, parallelism=parallelism)
    output.emit(outcome)
    return outcome.code


@golden.command("list", cls=ServerCommand, short_help="List the goldens.")
@_tool_filter
@_folder_option
@format_option()
@options.server_options
def list_goldens(source: ServerSource, tool: str | None, folder: Path | None, format: str) -> None:
    """List the goldens, and start nothing.

    \b
      seatrial golden list
      seatrial golden list --tool search --format json
    """
    folders = list(_folders(source, folder).values())
    goldens = store.load_goldens(*folders) if tool is None else store.chosen_goldens(folders, tool)
    if format == "json":
        _print_json(goldens)
        return
    page = console.page_for()
    for path, one in goldens.items():
        page.add((one.tool, "bold"), f" {shorten(one_line(one.args), 200)}", hang=2)
        varying = [f"{', '.join(allowed.text for allowed in one.allow)} may vary"] if one.allow else []
        page.add(("; ".join([str(path), one.mode, *varying]), "dim"), indent=2)
        if one.description:
            page.add(one.description, indent=2)
    page.gap()
    page.add(
        f"{count(len(goldens), 'golden')}."
        if goldens
        else f"There are no goldens in {listing(map(str, folders), last='or')}."
    )
    console.write(page.text() + "\n")


@golden.command(cls=ServerCommand, short_help="Delete goldens.")
@_tool_filter
@click.option("--args", metavar="JSON", help="Only the golden with these arguments.")
@click.option("--all", "everything", is_flag=True, help="Every golden; with --tool, every one of that tool.")
@_folder_option
@format_option()
@options.server_options
def delete(
    source: ServerSource, tool: str | None, args: str | None, everything: bool, folder: Path | None, format: str
) -> None:
    """Delete one golden, a tool's goldens, or all of them.

    \b
      seatrial golden delete --tool get_note --args '{"id": "n1"}'
      seatrial golden delete --tool get_note
      seatrial golden delete --all
    """
    if tool is None and (not everything or args is not None):
        raise UsageError("say which goldens to delete", hint="Give --tool NAME, with or without --args, or --all.")
    folders = list(_folders(source, folder).values())
    goldens = store.chosen_goldens(folders, tool, None if args is None else options.tool_arguments(args))
    store.delete_goldens(goldens)
    if format == "json":
        _print_json(goldens)
    else:
        console.say(*(f"Deleted {path}." for path in goldens))


def _folders(source: ServerSource, given: Path | None) -> dict[Target, Path]:
    targets = source.targets()
    return {target: store.goldens_folder(target, own_path(targets, target, given)) for target in targets}


def _print_json(goldens: Mapping[Path, Golden]) -> None:
    rows = [{"file": str(path), **settings_of(one)} for path, one in goldens.items()]
    console.write(indented({"goldens": rows}), exact=True)


def _pattern(text: str) -> str:
    try:
        return re.compile(text).pattern
    except (re.error, OverflowError, RecursionError) as error:
        raise UsageError(f"--mask {text} is not a regular expression ({error})", hint="Check its brackets.") from None
