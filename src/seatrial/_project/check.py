"""The check run. This module stays light, so that the server is starting while the rest loads."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, NamedTuple

from seatrial._project.settings import CheckSettings
from seatrial._project.targets import Target
from seatrial._protocol.dialer import Dialer
from seatrial._wire.server import Server

if TYPE_CHECKING:
    from seatrial._findings import Report


class CheckOptions(NamedTuple):
    settings: CheckSettings = CheckSettings()
    against: str | None = None  # a git ref or a snapshot, in place of the baseline
    old_server: Server | None = None  # a live server, in place of the baseline
    call: tuple[str, ...] = ()  # tools that may be called although they are not marked read-only
    rate: float | None = None  # calls a second
    write_docs: bool = True


def run_check(target: Target, options: CheckOptions, meanwhile: Callable[[], None] = lambda: None) -> Report:
    """Raises SeatrialError when there is nothing whole to judge. Secrets are masked in the report.

    `meanwhile` runs while the server starts.
    """
    with Dialer(target.server, target.transcript) as dialer:
        if options.old_server is None and target.baseline_path.exists():
            dialer.start_early()
        from seatrial._project.check_steps import check_with

        meanwhile()
        return check_with(dialer, target, options)
