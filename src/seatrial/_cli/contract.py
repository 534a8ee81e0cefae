"""seatrial contract"""

from __future__ import annotations

from pathlib import Path

import click

from seatrial._behaviour.contract.file import load_contract
from seatrial._cli import console, options
from seatrial._cli.each_server import Done, each_server, own_path, require_one
from seatrial._cli.options import FILE, ServerCommand, ServerSource
from seatrial._cli.output import Output, format_option, report_options
from seatrial._config.behaviour import CONTRACT_NAME
from seatrial._config.flags import CheckFlags, Parallelism
from seatrial._config.targets import Target
from seatrial._report.consumer_contract import add_contract
from seatrial._runs import contract as runs
from seatrial._runs.expectations import run_contract_generate, run_contract_validate

_WHERE = f"[default: {CONTRACT_NAME}]"
_contract_option = click.option("--contract", "path", type=FILE, help=f"The contract file. {_WHERE}")


@click.group()
def contract() -> None:
    """What one consumer relies on: its tools, parameters, fields, prompts and resources."""


@contract.command(cls=ServerCommand, short_help="Write a contract from what the server offers.")
@click.option("-o", "--output", "--contract", "path", type=FILE, help=f"The file to write, or - to print it. {_WHERE}")
@click.option("--tool", multiple=True, metavar="GLOB", help="Only these tools, and nothing else. Repeatable.")
@click.option("-f", "--force", is_flag=True, help="Replace the file if there is one.")
@format_option()
@options.server_options
def generate(source: ServerSource, path: Path | None, tool: tuple[str, ...], force: bool, format: str) -> int:
    """Write a contract from what the server offers. Then delete from it what you do not use.

    \b
      seatrial contract generate -- node server.js
      seatrial contract generate --tool search --tool 'get_*'
    """
    targets = source.targets()
    if str(path) == "-":
        require_one(targets, "only one server's contract can be printed")
        text, notes = run_contract_generate(targets[0], None, tool, force=force)
        console.write(text, exact=True)
        for note in notes:
            console.log(note)
        return 0

    def act(target: Target) -> Done:
        own = runs.contract_path(target, own_path(targets, target, path))
        _, notes = run_contract_generate(target, own, tool, force=force)
        lines = [f"Wrote {own}.", *notes]
        if target is targets[-1]:
            lines.append("Delete what you do not use; `seatrial contract validate` checks the rest.")
        return Done(lambda: console.say(*lines), {"contract": str(own), "notes": notes})

    return each_server(targets, format, act)


@contract.command(cls=ServerCommand, short_help="Check that the server provides what the contract relies on.")
@_contract_option
@click.option(
    "--mode",
    type=click.Choice(tuple(runs.FAIL_ON)),
    help="Fail on any violation, only on breaking ones, or never. [default: strict]",
)
@click.option("--fail-on-violation", is_flag=True, hidden=True)  # a violation fails without it
@options.call_option
@options.judging_options
@options.server_options
@options.parallelism_options
@report_options
def validate(
    source: ServerSource,
    judging: CheckFlags,
    parallelism: Parallelism,
    output: Output,
    path: Path | None,
    mode: str | None,
    call: tuple[str, ...],
    fail_on_violation: bool,
) -> int:
    """Check that the server provides what the contract relies on, and make the contract's calls.

    \b
      seatrial contract validate
      seatrial contract validate --contract consumers/web.yaml --mode lenient -- node server.js

    Exits 0 if the contract holds; else 2 or 3 as the worst violation is a warning or breaking; and 4 on an error.
    """
    with output.reporting_errors():
        targets = source.targets()
        paths = {target: runs.contract_path(target, own_path(targets, target, path)) for target in targets}
        outcome = run_contract_validate(paths, judging, mode=mode, call=call, parallelism=parallelism)
    output.emit(outcome, baseline={target.name: own for target, own in paths.items()})
    return outcome.code


@contract.command(cls=ServerCommand, short_help="Print what the contract relies on.")
@click.argument("file", type=FILE, required=False)
@_contract_option
@format_option()
@click.option("--json", "as_json", is_flag=True, hidden=True)  # Bellwether's spelling
@options.server_options
def show(source: ServerSource, file: Path | None, path: Path | None, format: str, as_json: bool) -> int:
    """Print what the contract relies on, and start nothing.

    \b
      seatrial contract show
      seatrial contract show consumers/web.yaml --format json
    """
    targets = source.targets()
    given = file or path
    if given and given.exists():
        targets = targets[:1]  # the file is the same for each
    having = [target for target in targets if runs.contract_path(target, own_path(targets, target, given)).exists()]

    def act(target: Target) -> Done:
        loaded = load_contract(runs.contract_path(target, own_path(targets, target, given)))
        page = console.page_for()
        add_contract(page, loaded)
        return Done(lambda: console.write(page.text() + "\n"), loaded.document)

    return each_server(having or targets[:1], "json" if as_json else format, act, as_list=len(targets) > 1)
