"""The only place that prints: results to stdout, and all else to stderr."""

from __future__ import annotations

import contextlib
import errno
import os
import sys
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, TextIO

from seatrial._core.errors import FileError
from seatrial._report.page import Style, TerminalText
from seatrial._runs.masking import mask_text

if TYPE_CHECKING:
    from seatrial._config.file import Config
    from seatrial._config.targets import Target

# The servers of the running command. Their secrets are masked in every message and progress line.
targets: list[Target] = []
_written: set[TextIO] = set()


def _is_terminal(stream: TextIO | None) -> bool:
    return stream is not None and stream.isatty() and os.environ.get("TERM") != "dumb"


def page_for(stream: TextIO | None = None) -> TerminalText:
    """A page for the stream, coloured and wrapped on a terminal. NO_COLOR and FORCE_COLOR override the colour."""
    stream = stream or sys.stdout
    is_terminal, width = _is_terminal(stream), None
    if is_terminal:
        with contextlib.suppress(OSError):
            width = os.get_terminal_size(stream.fileno()).columns or None
    is_forced = os.environ.get("FORCE_COLOR", "") not in ("", "0")
    return TerminalText(color=not os.environ.get("NO_COLOR") and (is_terminal or is_forced), width=width)


def write(text: str, *, exact: bool = False, stream: TextIO | None = None) -> None:
    """Write text as it is. `exact` is for formats that programs read, which are UTF-8 whatever the locale."""
    stream = stream or sys.stdout
    if stream is None:
        return
    _written.add(stream)
    try:
        if not exact and "\x1b" in text and os.name == "nt":
            os.system("")  # switches on escape sequences in the older Windows console
        stream.buffer.write(text.encode("utf-8" if exact else stream.encoding, "backslashreplace"))
        stream.buffer.flush()
    except OSError as error:
        # A reader that has closed the pipe has seen enough, and the exit code should still be the verdict.
        is_closed = isinstance(error, BrokenPipeError) or (os.name == "nt" and error.errno == errno.EINVAL)
        if not is_closed and stream is not sys.stderr:
            raise FileError(f"cannot write the output: {error.strerror}", hint="Check the free space.") from None


def has_printed() -> bool:
    return sys.stdout in _written


def say(*lines: str) -> None:
    """Print plain lines as a command's result. They may hold a server's text."""
    page = page_for()
    for line in lines:
        page.add(masked(line), hang=2)
    write(page.text() + "\n")


def log(message: str) -> None:
    _to_stderr("", "", message)


def warn(message: str) -> None:
    _to_stderr("warning: ", "yellow", message)


def warn_of_unknown_rules(config: Config) -> None:
    if config.has("rules") or config.has("ignore") or config.own_nodes:
        from seatrial._runs.grading import unknown_rules

        for unknown in unknown_rules(config):
            warn(str(unknown))


def error(message: str, hint: str = "") -> None:
    _to_stderr("error: ", "red", f"{message}\n{hint}" if hint else message)


def _to_stderr(label: str, style: Style, message: str) -> None:
    page = page_for(sys.stderr)
    first, *rest = masked(message).split("\n")
    page.add((label, style), first)
    for line in rest:
        page.add(line)
    write(page.text() + "\n", stream=sys.stderr)


def masked(text: str) -> str:
    return mask_text(text, targets)


@contextlib.contextmanager
def progress() -> Iterator[Callable[[str], None]]:
    """Give a function that shows a step on one line of stderr, over the last. Off a terminal it is silent."""
    if not _is_terminal(sys.stderr):
        yield lambda step: None
        return
    from seatrial._core.text import visible

    width = (page_for(sys.stderr).width or 80) - 1
    try:
        yield lambda step: write(f"\r\x1b[K{visible(masked(step))[:width]}", stream=sys.stderr)
    finally:
        write("\r\x1b[K", stream=sys.stderr)
