"""The top of the command tree, and the one place where errors become messages and exit codes."""

from __future__ import annotations

import importlib
import itertools
import os
import warnings
from collections.abc import Sequence

import click

from seatrial._cli import console
from seatrial._core.errors import SeatrialError, UnreachableError, UsageError, unexpected_error
from seatrial._core.text import suggestion
from seatrial._version import __version__

# Each command's summary, by the job that it is for.
JOBS = {
    "Ship a server": {
        "vet": "Find the faults that break real clients.",
        "init": "Write seatrial.yaml for a server.",
        "baseline": "Save a server's catalog, or accept changes to it.",
        "check": "Compare a server with its baseline.",
        "watch": "Check again whenever a file changes.",
        "docs": "Describe the catalog in CONTRACT.md.",
        "changelog": "Write release notes.",
    },
    "Test its behaviour": {
        "fuzz": "Search for what the tools do wrong.",
        "call": "Call one tool, and print its answer.",
        "golden": "Save an answer, and compare later ones with it.",
        "record": "Record the calls that a host makes.",
        "explore": "Let a language model try the tools.",
    },
    "Use other people's servers": {
        "registry": "Search the MCP Registry.",
        "discover": "Show what a server offers.",
        "snapshot": "Save a copy of a server's catalog.",
        "diff": "Compare two snapshots.",
        "contract": "Test only the part of a server that you rely on.",
        "mock": "Serve a snapshot in place of the real server.",
    },
    "Set up and look up": {
        "auth": "Sign in to a server, or keep a model provider's key.",
        "validate-config": "Check seatrial.yaml and the files that it names.",
        "rules": "List the rules, or explain one.",
    },
}
_COMMANDS = [name for commands in JOBS.values() for name in commands]
# A command's module loads only when it runs, and has the command's name unless it is listed here.
_MODULES = dict.fromkeys(("init", "validate-config"), "config") | dict.fromkeys(
    ("snapshot", "diff", "discover"), "snapshots"
)
_OWN_OPTIONS = ("--help", "-h", "--version")


class _Root(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return _COMMANDS

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in _COMMANDS:
            if ctx.resilient_parsing:
                return None
            hint = suggestion(cmd_name, _COMMANDS, "commands")
            if not hint.startswith("Did") or _is_program(cmd_name):
                hint = "To vet a server, put its command after --, as in `seatrial -- node server.js`."
            raise UsageError(f"there is no command {cmd_name.split(' ')[0]!r}", hint=hint)
        module = importlib.import_module(f"seatrial._cli.{_MODULES.get(cmd_name, cmd_name)}")
        command: click.Command = getattr(module, cmd_name.replace("-", "_"))
        return command

    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        """Write the commands by job. The two options get one line after them, so that the help fits on a screen."""
        for job, commands in JOBS.items():
            with formatter.section(job):
                formatter.write_dl([(name.ljust(15), summary) for name, summary in commands.items()])
        formatter.write_paragraph()
        formatter.write_text("`seatrial COMMAND --help` has examples. --version prints the version.")


def _is_program(word: str) -> bool:
    import shutil

    return shutil.which(word) is not None


@click.group(cls=_Root, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100})
@click.version_option(__version__, message="seatrial %(version)s")
def seatrial() -> None:
    """\b
    Find out whether an MCP server will break its clients, before they do.
    To begin: seatrial vet -- node server.js
    """


def run(arguments: Sequence[str]) -> int:
    """Run a command line, and return its exit code. A command returns its own, or None for 0."""
    console.targets.clear()
    warnings.showwarning = lambda message, *_, **__: console.warn(str(message))
    args = list(arguments) or ["--help"]
    own = args[: args.index("--")] if "--" in args else args
    if args[0].startswith("-") and args[0] not in _OWN_OPTIONS:
        if len(own) > 2 and own[0] == "--format" and own[2] in _COMMANDS:  # as if it were a global option
            args = [*own[2:], *own[:2], *args[len(own) :]]
        else:
            args.insert(0, "vet")
    wants_json = "--format=json" in own or ("--format", "json") in itertools.pairwise(own)
    is_vet = args[0] in ("vet", "fuzz")
    try:
        code = seatrial.main(args, prog_name="seatrial", standalone_mode=False, windows_expand_args=False) or 0
        if console.targets:
            console.warn_of_unknown_rules(console.targets[0].config.shared)
        return code
    except click.exceptions.NoArgsIsHelpError as error:
        console.write(error.format_message() + "\n")
        return 0
    except click.ClickException as error:
        context = getattr(error, "ctx", None)
        failure = SeatrialError(error.format_message(), hint=f"See `{context.command_path} --help`." if context else "")
    except click.Abort as error:
        raise error.__cause__ if isinstance(error.__cause__, KeyboardInterrupt) else KeyboardInterrupt from None
    except SeatrialError as error:
        failure = error
    except Exception as error:
        if os.environ.get("SEATRIAL_DEBUG"):
            raise
        failure = unexpected_error(error)
    console.error(failure.message, failure.hint)
    if wants_json and not console.has_printed():
        from seatrial._cli.output import Output

        Output("json", ()).emit_error(failure)
    return 4 if not is_vet else 3 if isinstance(failure, UnreachableError) else 1
