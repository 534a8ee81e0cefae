"""A report's `details` as lines and tables, for the formats that people read."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from seatrial._findings import Report


class Figure(NamedTuple):
    title: str
    lines: tuple[str, ...] = ()
    rows: tuple[tuple[str, ...], ...] = ()  # the first is the header


def figures_for(report: Report, check_id: str) -> Iterator[Figure]:
    """The figures that belong under a check."""
    yield from ()
