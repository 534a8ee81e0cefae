"""Where a report goes: stdout in one format, any number of files in others, and webhooks."""

from __future__ import annotations

import contextlib
import functools
import os
import shlex
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import click

from seatrial._cli import console
from seatrial._cli.options import FILE, Decorator, bundle, holds_earlier_output, refuse_to_replace, server_words
from seatrial._config.file import Config
from seatrial._config.integrations import SECRET_VARIABLE
from seatrial._core.errors import SeatrialError, UsageError
from seatrial._core.files import write_atomic
from seatrial._core.secrets import Secrets
from seatrial._core.text import suggestion
from seatrial._report.formats import FORMATS, Context, render, renderer
from seatrial._report.outline import by_server
from seatrial._report.repeats import with_repeats
from seatrial._runs.exit_codes import EXIT_ERROR, Outcome
from seatrial._runs.masking import mask_error
from seatrial._runs.rules import all_rules
from seatrial._transport.server import check_url

if TYPE_CHECKING:
    from seatrial._core.report import RunReport

_HUMAN_FORMATS = ("terminal", "compact")
_OTHER_NAMES = {"text": "terminal", "md": "markdown"}


def _format_named(word: str) -> str:
    return _OTHER_NAMES.get(word.lower(), word.lower())


class _Formats(click.Choice[str]):
    def normalize_choice(self, choice: object, ctx: click.Context | None) -> str:
        return _format_named(str(choice))


class Output(NamedTuple):
    format: str
    files: tuple[tuple[str, Path], ...]
    to_stdout: bool = True
    verbose: bool = False

    def prepare(self) -> None:
        """Load what `emit` needs, for a caller that has time to spare now."""
        renderer(self.format)

    def emit(self, outcome: Outcome, *, baseline: Path | Mapping[str, Path] | None = None) -> None:
        """Print the report, and write its files.

        `baseline` is the file that findings point to, or one for each server by name, if not the server's own.
        """
        report, targets = with_repeats(outcome.report, functools.cache(server_words)), console.targets
        names = [target.name if report.command == "servers" else "" for target in targets]
        named = dict(zip(names, targets, strict=True))
        files = {
            name: baseline[target.name] if isinstance(baseline, Mapping) else target.baseline_path
            for name, target in named.items()
        }
        context = Context(
            fail_on=outcome.fail_on,
            exit_code=outcome.code,
            verbose=self.verbose,
            accept_command=_accept_command,
            rules=all_rules,
            baselines={"": baseline} if isinstance(baseline, Path) else files,
            transcripts=lambda: {name: target.transcript.records(target.secrets) for name, target in named.items()},
        )
        if self.to_stdout:
            page = console.page_for()
            text = render(self.format, report, context._replace(color=page.color, width=page.width))
            console.write(text, exact=self.format not in _HUMAN_FORMATS)
        for name, path in self.files:
            write_atomic(path, render(name, report, context))
        if self.format == "github" and (summary := os.environ.get("GITHUB_STEP_SUMMARY")):
            from seatrial._report.github import step_summary

            _append_summary(Path(summary), step_summary(report, context))

    def mark_unfinished(self) -> None:
        """Replace the reports of an earlier run with a failing one, which stays if this run is killed."""
        if earlier := tuple((name, path) for name, path in self.files if holds_earlier_output(path)):
            from seatrial._runs.many_servers import unfinished_report

            for name, path in earlier:
                with contextlib.suppress(SeatrialError):  # it is reported when the real report cannot be written
                    write_atomic(path, render(name, unfinished_report(), Context()))

    @contextlib.contextmanager
    def reporting_errors(self) -> Iterator[None]:
        """Emit a report of the error that the block raises, so that programs still get something that parses."""
        try:
            yield
        except SeatrialError as error:
            self.emit_error(error)
            raise

    def emit_error(self, error: SeatrialError) -> None:
        from seatrial._runs.many_servers import error_report

        for target in console.targets:  # it may come from outside a run, as from reading the settings
            mask_error(error, target.secrets)
        with contextlib.suppress(SeatrialError):
            quiet = self._replace(to_stdout=self.to_stdout and self.format not in _HUMAN_FORMATS)
            quiet.emit(Outcome(error_report(error, Secrets()), EXIT_ERROR))


def _accept_command(server: str) -> str:
    """The command that takes a server's changes into its baseline; empty if this run compared with something else."""
    context = click.get_current_context(silent=True)
    given = context.params if context else {}
    if (
        not (context and context.command.name in ("check", "compare", "watch"))
        or given.get("against")
        or given.get("against_server")
    ):
        return ""
    # It takes what this run captured, so it needs only the flags that say which baseline that is.
    name = server or next(iter(given.get("name") or ()), "")
    flags = {"--config": given.get("config"), "--mcp-config": given.get("mcp_config"), "--server": name}
    flags["--baseline"] = given.get("baseline")
    words = (word for flag, value in flags.items() if value for word in (flag, str(value)))
    return shlex.join(["seatrial", "baseline", "accept", *words])


def _append_summary(path: Path, text: str) -> None:
    try:
        with path.open("a", encoding="utf-8", errors="backslashreplace") as file:
            file.write(text)
    except OSError as error:
        console.warn(f"cannot write the step summary: {error.strerror}")


def _output(format: str, json: Path | None, report: Sequence[str], output: Path | None, verbose: bool) -> Output:
    files = [*([("json", json)] if json else []), *map(_report_file, report)]
    to_stdout = output is None or str(output) == "-"
    files += [(format, output)] if output and not to_stdout else []
    formats: dict[str, str] = {}
    for name, path in files:
        require_output_path(path)
        if (first := formats.setdefault(os.path.abspath(path), name)) != name:
            raise UsageError(f"{path} is named for both {first} and {name}", hint="Give each format its own file.")
    chosen = Output(format, tuple(files), to_stdout, verbose)
    chosen.mark_unfinished()
    return chosen


def require_output_path(path: Path) -> None:
    """Raise UsageError unless an output may be written to the path."""
    if str(path) == "-":
        raise UsageError("a report file cannot be -", hint="To print a format, name it with --format.")
    refuse_to_replace(path)


def _report_file(entry: str) -> tuple[str, Path]:
    word, _, path = entry.partition(":")
    if not path:
        raise UsageError(f"--report {entry} names no file", hint="Write it as FORMAT:FILE, as in junit:report.xml.")
    if (name := _format_named(word)) not in FORMATS:
        raise UsageError(f"there is no report format {word!r}", hint=suggestion(name, FORMATS, "formats"))
    # A shell leaves a ~ alone in the middle of a word.
    return name, Path(os.path.expanduser(path))


report_options = bundle(
    "output",
    _output,
    "Output",
    click.Option(
        ["--format"],
        type=_Formats(FORMATS),
        default="terminal",
        metavar="FORMAT",
        help=f"One of: {', '.join(FORMATS)}.",
    ),
    click.Option(["-o", "--output"], type=FILE, help="Write the report there, not to stdout."),
    click.Option(["--json"], type=FILE, help="Also write the report as JSON."),
    click.Option(["--report"], multiple=True, metavar="FORMAT:FILE", help="Also write it in this format. Repeatable."),
    click.Option(["--verbose"], is_flag=True, help="Also show the info that does not decide the exit code."),
)


def format_option(*others: str) -> Decorator:
    """The --format option of a command whose result is not a report."""
    choices = _Formats(("terminal", "json", *others))
    return click.option("--format", type=choices, default="terminal", help="How to print the result.")


class Notifier(NamedTuple):
    urls: tuple[str, ...]

    def send(self, report: RunReport, config: Config, *, baseline: str | None = None, watching: bool = False) -> None:
        """Post the report to the webhooks. A failed delivery only warns, so the exit code stays the verdict."""
        posts = [(report, self.urls, config, console.targets)]
        if report.command == "servers":
            # The shared webhook hears of them all, and a server's own hears of that server.
            posts = [(report, self.urls, config.shared, console.targets)]
            reports = by_server(report)
            posts += [
                (reports[one.name], (), one.config, [one])
                for one in console.targets
                if one.name in reports and one.config.is_set_for(one.name, "webhook", "url") and not self.urls
            ]
        for own_report, urls, own_config, targets in posts:
            if urls or own_config.has("webhook"):
                from seatrial._runs.notify import post_report

                for failure in post_report(own_report, urls, own_config, targets, baseline=baseline, watching=watching):
                    console.warn(failure)


def _notifier(webhook: tuple[str, ...]) -> Notifier:
    urls = tuple(filter(None, webhook))  # an empty one is a CI secret that is not set
    for url in urls:
        check_url(url, "the webhook's")
    return Notifier(urls)


webhook_options = bundle(
    "notifier",
    _notifier,
    "Output",
    click.Option(
        ["--webhook"],
        multiple=True,
        metavar="URL",
        help=f"Post the report there, signed if {SECRET_VARIABLE} is set. Repeatable.",
    ),
)
