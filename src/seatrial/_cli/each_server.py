"""Running a command whose result is no report for one server, or for each of a list."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

from seatrial._cli import console
from seatrial._config.targets import Target
from seatrial._core.errors import SeatrialError, UsageError
from seatrial._core.json_values import JsonObject
from seatrial._core.text import listing
from seatrial._report.escaping import json_text
from seatrial._runs.exit_codes import EXIT_ERROR


class Done(NamedTuple):
    """What a command did for one server."""

    show: Callable[[], None]  # prints it for people
    data: JsonObject
    code: int = 0


def each_server(targets: Sequence[Target], format: str, act: Callable[[Target], Done], *, as_list: bool = False) -> int:
    """Act on each server, print the results, and give the exit code. Of several, one that breaks stops no other.

    `as_list` keeps the JSON of several servers when only one of them has anything to act on.
    """
    is_lone = len(targets) == 1 and not as_list
    rows, codes = [], []
    for target in targets:
        try:
            done = act(target)
        except SeatrialError as error:
            if is_lone:
                raise
            console.error(f"{target.name}: {error.message}", error.hint)
            failure = {"message": console.masked(error.message), "hint": console.masked(error.hint)}
            done = Done(lambda: None, {"error": failure}, EXIT_ERROR)
        if format != "json":
            done.show()
        rows.append(done.data if is_lone else {"target": target.name, **done.data})
        codes.append(done.code)
    if format == "json":
        console.write(json_text(rows[0] if is_lone else {"servers": rows}), exact=True)
    return max(codes)


def own_path(targets: Sequence[Target], target: Target, given: Path | None) -> Path | None:
    """The path that a flag names, with the server's name in it if the run is about several."""
    return target.own(given) if given and len(targets) > 1 else given


def require_one(targets: Sequence[Target], why: str) -> None:
    if len(targets) > 1:
        names = listing((target.name for target in targets), most=10, last="or")
        raise UsageError(why, hint=f"Pick one with --server: {names}.")
