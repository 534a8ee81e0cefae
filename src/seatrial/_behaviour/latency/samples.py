"""Measured times, and what can be said of them without assuming any distribution."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import NamedTuple

_MISS = 0.01  # how often an interval may fail to hold the median


class Samples(NamedTuple):
    """One tool's calls, and what the machine was like meanwhile. All in milliseconds."""

    calls: Sequence[float] = ()
    control: Sequence[float] = ()  # a request that makes the server do no work
    pace: Sequence[float] = ()  # a fixed piece of work in our own process
    cpu_share: float = 1.0  # how much of a call the server spends computing; all of it, if that is not known


def quantile(values: Sequence[float], share: float) -> float:
    ordered = sorted(values)
    position = share * (len(ordered) - 1)
    below, above = ordered[math.floor(position)], ordered[math.ceil(position)]
    return below + (above - below) * (position % 1)


def median(values: Sequence[float]) -> float:
    return quantile(values, 0.5)


def median_interval(values: Sequence[float]) -> tuple[float, float] | None:
    """The 99% interval from the sign test, or None when there are too few values for one."""
    size, outside, ways = len(values), 0, 1
    while 2 * ways / 2**size <= _MISS:
        outside += 1
        ways += math.comb(size, outside)
    ordered = sorted(values)
    return (ordered[outside - 1], ordered[-outside]) if outside else None
