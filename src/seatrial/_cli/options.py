"""The options that commands share. Each decorator adds its options, and passes them on as one argument."""

import functools
import os
import re
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, NamedTuple, get_args

import click

from seatrial._cli import console
from seatrial._cli.bare_words import split_bare
from seatrial._config.file import CONFIG_NAMES, Config, load_config
from seatrial._config.flags import CallFlags, CheckFlags, Parallelism
from seatrial._config.settings import Allowance
from seatrial._config.targets import ServerFlags, Target, credentials_meant_elsewhere, one_target, targets_for
from seatrial._core.errors import FileError, UsageError
from seatrial._core.files import read_bytes, write_atomic
from seatrial._core.json_values import JsonObject, parse_json
from seatrial._core.secrets import secrets_in
from seatrial._protocol.revisions import REVISIONS
from seatrial._transport.server import TRANSPORTS, is_url, split_command

Decorator = Callable[[Callable[..., Any]], Callable[..., Any]]

FILE = click.Path(dir_okay=False, path_type=Path)
_WORDS = "seatrial.words"
_SOURCE = "seatrial.source"


class ServerCommand(click.Command):
    """A command that takes a server's command line: after `--`, or else as bare words or one quoted line."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        words: list[str] = []
        if "--" in args:
            args, words = args[: args.index("--")], args[args.index("--") + 1 :]
            if not words and not ctx.resilient_parsing:
                raise UsageError("there is no command after --", hint="Write it as in `-- node server.js`.")
        elif not any(isinstance(parameter, click.Argument) for parameter in self.params):
            args, words = self._split_bare(ctx, args)
        ctx.meta[_WORDS] = words
        return super().parse_args(ctx, args)

    def _split_bare(self, ctx: click.Context, args: list[str]) -> tuple[list[str], list[str]]:
        options = [option for option in self.get_params(ctx) if isinstance(option, click.Option)]
        takes_value = {name: not option.is_flag for option in options for name in option.opts + option.secondary_opts}
        return split_bare(ctx.command_path.partition(" ")[2], takes_value, args)

    def collect_usage_pieces(self, ctx: click.Context) -> list[str]:
        return [*super().collect_usage_pieces(ctx), "[-- COMMAND [ARGS]...]"]

    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        sections: dict[str, list[tuple[str, str]]] = {"Options": []}
        for parameter in self.get_params(ctx):
            if record := parameter.get_help_record(ctx):
                sections.setdefault(getattr(parameter, "section", "Options"), []).append(record)
        for title, records in sections.items():
            with formatter.section(title):
                formatter.write_dl(records)


def bundle(argument: str, build: Callable[..., Any], section: str, *options: click.Option) -> Decorator:
    """Add `options` to a command, which receives `build(**their_values)` as `argument`.

    The lowest decorator's argument is built first, so that the reports are marked as unfinished before the options
    above them can raise an error.
    """
    for option in options:
        setattr(option, "section", section)  # noqa: B010

    def decorate(function: Callable[..., Any]) -> Callable[..., Any]:
        command = getattr(function, "__wrapped__", function)
        bundles = [*getattr(function, "bundles", ()), (argument, build, options)]

        @functools.wraps(function)
        def wrapper(**values: Any) -> Any:
            for name, builder, own in bundles:
                values[name] = builder(**{option.name: values.pop(option.name) for option in own if option.name})
            return command(**values)

        vars(wrapper).update(__wrapped__=command, bundles=bundles)
        wrapper.__click_params__ = [*getattr(function, "__click_params__", []), *reversed(options)]  # type: ignore[attr-defined]
        return wrapper

    return decorate


class ServerSource(NamedTuple):
    """Where the server and the settings come from."""

    flags: ServerFlags
    config_path: Path | None
    trace: Path | None

    def config(self) -> Config:
        return load_config(self.config_path)

    def target(self, baseline: Path | None = None) -> Target:
        return self._selected([one_target(self.config(), self.flags, baseline)])[0]

    def targets(self, baseline: Path | None = None) -> list[Target]:
        return self._selected(targets_for(self.config(), self.flags, baseline))

    def snapshot_word(self) -> str | None:
        """A lone word that names a snapshot rather than a server."""
        words = self.flags.words
        return words[0] if len(words) == 1 and _names_a_snapshot(words[0]) else None

    def _selected(self, targets: list[Target]) -> list[Target]:
        """Make these the command's servers, whose secrets are masked on stderr and whose traces are saved."""
        console.targets[:] = targets
        for target, path in self._traces():
            if holds_earlier_output(path):  # which a killed run must not leave to be taken for its own
                write_atomic(path, target.transcript.as_json_lines(target.secrets))
        if self.flags.url and (line := credentials_meant_elsewhere(targets[0].config, self.flags.url)):
            console.warn(
                f"the credentials at {targets[0].config.path}:{line} go to --url too, though it is another origin"
            )
        return targets

    def save_traces(self) -> None:
        for target, path in self._traces():
            if target.transcript.entries:
                write_atomic(path, target.transcript.as_json_lines(target.secrets))

    def _traces(self) -> list[tuple[Target, Path]]:
        if self.trace is None:
            return []
        return [(one, one.own(self.trace) if len(console.targets) > 1 else self.trace) for one in console.targets]


def _names_a_snapshot(word: str) -> bool:
    """Whether a word is a snapshot file, and not a quoted command line that ends in a JSON file."""
    return word.lower().endswith(".json") and (" " not in word or os.path.isfile(word))


def refuse_to_replace(path: Path | None) -> None:
    """Refuse an output path that holds a baseline or the settings, as when `--json FILE` is taken for an input."""
    if path is None or not path.is_file():
        return
    if what := "the settings" if path.name in CONFIG_NAMES else "a baseline" if _holds_snapshot(path) else "":
        raise UsageError(f"{path} holds {what}, which this output would replace", hint="Name another file.")


def holds_earlier_output(path: Path) -> bool:
    """Whether an output path is a file with something in it, and not a stream such as /dev/stdout."""
    return os.path.isfile(path) and os.path.getsize(path) > 0 and not os.path.abspath(path).startswith("/dev/")


def _holds_snapshot(path: Path) -> bool:
    from seatrial._snapshot.storage import load_snapshot

    try:
        # Our own is known even in the middle of a merge, when it does not load.
        return bool(re.search(rb'(?m)^  "format": "seatrial-baseline/', read_bytes(path)) or load_snapshot(path))
    except FileError:
        return False


def _pairs(texts: Sequence[str], separator: str, flag: str, form: str) -> dict[str, str]:
    pairs = [text.partition(separator) for text in texts]
    if not all(name.strip() and found for name, found, _ in pairs):
        raise UsageError(f"{flag} needs a name and a value", hint=f"Write it as {flag} {form}.")
    return {name.strip(): value.strip() if separator == ":" else value for name, _, value in pairs}


def _source(
    config: Path | None, trace: Path | None, header: Sequence[str], env: Sequence[str], **rest: Any
) -> ServerSource:
    refuse_to_replace(trace)
    words = click.get_current_context().meta.get(_WORDS, [])
    if len(words) == 1 and is_url(words[0]) and not rest["url"]:
        rest["url"], words = words[0], []
    elif len(words) == 1 and not _names_a_snapshot(words[0]):
        words = split_command(words[0]) or words
    if len(set(rest["name"])) > 1:
        raise UsageError("--server is given more than once", hint="Name one server, or none to cover them all.")
    rest["name"] = next(iter(rest["name"]), None)
    if rest["transport"] == "http":  # as hosts call it
        rest["transport"] = "streamable-http"
    flags = ServerFlags(
        words=tuple(words),
        headers=_pairs(header, ":", "-H", "'Name: value'"),
        env=_pairs(env, "=", "--env", "NAME=VALUE"),
        **rest,
    )
    source = click.get_current_context().meta[_SOURCE] = ServerSource(flags, config, trace)
    click.get_current_context().call_on_close(source.save_traces)
    click.get_current_context().call_on_close(_log_remaining_notes)
    return source


def server_words(name: str) -> list[str]:
    """The words that give another command the running one's server, with secrets masked. `name` picks from a list."""
    context = click.get_current_context(silent=True)
    if context is None or _SOURCE not in context.meta:
        return []
    flags, config_path, _ = context.meta[_SOURCE]
    given = [
        ("--config", config_path),
        ("--mcp-config", flags.mcp_config),
        ("--server", name or flags.name),
        *((f"--{option}", getattr(flags, option)) for option in ("url", "transport", "cwd", "protocol")),
        ("--client-cert", flags.client_cert),
        ("--client-key", flags.client_key),
        *(("-H", f"{header}: {value}") for header, value in flags.headers.items()),
        *(("--env", f"{variable}={value}") for variable, value in flags.env.items()),
    ]
    words = [word for option, value in given if value for word in (option, str(value))]
    words += ["--sandbox"] if flags.sandbox else []
    words += [word for folder in flags.writable for word in ("--writable", folder)]
    # A command that starts no server has not gathered its secrets.
    own = secrets_in(
        words=(*flags.words, flags.url or ""), env=flags.env, headers=flags.headers, inherited={}, known=()
    )
    return [own.mask(console.masked(word)) for word in (*words, *(("--", *flags.words) if flags.words else ()))]


def _log_remaining_notes() -> None:
    """Show the notes about a host's config that no report took: the command has none, or it ended in an error."""
    notes = (note for target in console.targets for note in (*target.take_notes(), *target.list_notes))
    for note in dict.fromkeys(notes):
        console.log(f"note: {note}")


def _config_option() -> click.Option:
    return click.Option(["-c", "--config"], type=FILE, help="The settings file. [default: seatrial.yaml]")


config_option = bundle("config_path", lambda config: config, "Options", _config_option())

server_options = bundle(
    "source",
    _source,
    "Server (or a command after --, or seatrial.yaml)",
    click.Option(["--url"], metavar="URL", help="A server's HTTP endpoint. With a command too, seatrial starts it."),
    click.Option(
        ["--transport"],
        type=click.Choice((*TRANSPORTS, "http")),
        metavar="NAME",
        help="streamable-http or sse. [default: detected]",
    ),
    click.Option(["-H", "--header"], multiple=True, metavar="'NAME: VALUE'", help="An HTTP header. Repeatable."),
    click.Option(["--client-cert"], type=FILE, help="A PEM certificate, for a server that demands one."),
    click.Option(["--client-key"], type=FILE, help="Its key, unless that file holds it."),
    click.Option(["--mcp-config"], type=FILE, help="A host config, such as .mcp.json."),
    click.Option(["--server", "name"], multiple=True, metavar="NAME", help="One server of a list of several."),
    click.Option(["--env"], multiple=True, metavar="NAME=VALUE", help="A variable for the server. Repeatable."),
    click.Option(["--cwd"], metavar="DIR", help="The server's working directory."),
    click.Option(["--sandbox"], is_flag=True, help="Let it change no real file, and give it no network. Linux only."),
    click.Option(
        ["--writable"], multiple=True, metavar="DIR", help="A folder that the sandbox lets it change. Repeatable."
    ),
    click.Option(["--timeout"], type=float, metavar="SECONDS", help="For each wait. [default: 30]"),
    click.Option(
        ["--protocol"],
        type=click.Choice(REVISIONS),
        metavar="REVISION",
        help="Speak only this revision, such as 2025-11-25.",
    ),
    click.Option(["--trace"], type=FILE, help="Save every byte that was sent and received, with secrets masked."),
    _config_option(),
)


parallelism_options = bundle(
    "parallelism",
    Parallelism,
    "Several servers",
    click.Option(["--jobs"], type=click.IntRange(min=1), metavar="N", help="How many to run at once."),
    click.Option(["--shard"], metavar="I/N", help="Run only this share of them."),
)

baseline_option = click.option("--baseline", type=FILE, help="The baseline file. [default: seatrial-baseline.json]")
_CALL: dict[str, Any] = {
    "multiple": True,
    "metavar": "GLOB",
    "help": "Also call these tools, read-only or not. Repeatable.",
}
_RATE: dict[str, Any] = {
    "type": click.FloatRange(min=0, min_open=True),
    "metavar": "N",
    "help": "At most N calls a second.",
}
call_option = click.option("--call", **_CALL)
rate_option = click.option("--rate", **_RATE)


def call_options(*, gates: bool = True) -> Decorator:
    """The options of a command that probes. With `gates`, it can fail on coverage."""
    most = click.Option(["--max-calls"], type=click.IntRange(min=1), metavar="N", help="At most N calls in all.")
    help = "Fail unless this share of the tools that may be called answers."
    least = click.Option(["--min-coverage"], type=click.FloatRange(0, 100), metavar="PERCENT", help=help)
    options = [click.Option(["--call"], **_CALL), click.Option(["--rate"], **_RATE), most]
    return bundle("calls", CallFlags, "Calls", *options, *([least] if gates else []))


def _allowances(ctx: click.Context, parameter: click.Parameter, values: Sequence[str]) -> tuple[str, ...]:
    words = (word for value in values for word in value.replace(",", " ").split())
    return tuple(click.Choice(get_args(Allowance)).convert(word, parameter, ctx) for word in words)


allow_option = click.option(
    "--allow",
    multiple=True,
    metavar="WHAT",
    callback=_allowances,
    help=f"Show these changes, and do not fail on them: {', '.join(get_args(Allowance))}. Repeatable.",
)

traffic_option = click.option(
    "--traffic",
    multiple=True,
    metavar="FILE",
    help="Count the recorded calls in this file or folder that each change breaks. Repeatable.",
)


def tool_arguments(text: str) -> JsonObject:
    """The value of --args."""
    hint = """Write them as in --args '{"id": "n1"}', with double quotes inside the single ones."""
    try:
        args = parse_json(text)
    except ValueError as error:
        raise UsageError(f"--args is not valid JSON ({error})", hint=hint) from None
    if not isinstance(args, dict):
        raise UsageError("--args must be a JSON object", hint=hint)
    return args


_SEVERITIES = ("info", "safe", "warning", "breaking")

judging_options = bundle(
    "judging",
    CheckFlags,
    "Judging",
    click.Option(
        ["--fail-on", "--fail-on-severity", "fail_on"],
        type=click.Choice((*_SEVERITIES, "never"), case_sensitive=False),
        metavar="LEVEL",
        help="The least severity that fails: info, warning, breaking or never. [default: info]",
    ),
    click.Option(
        ["--min-severity"],
        type=click.Choice(_SEVERITIES, case_sensitive=False),
        metavar="LEVEL",
        help="Hide lesser findings. They still count.",
    ),
    click.Option(
        ["--policy"], type=click.Choice(("default", "strict")), help="strict makes an added tool or prompt breaking."
    ),
)
