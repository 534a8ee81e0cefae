"""Where each timed call stands on one logarithmic axis, in percent of its width."""

from __future__ import annotations

import math
from typing import NamedTuple

from seatrial._core.json_values import JsonObject

_SHORTEST_MS = 0.01  # samples are rounded to this
_MOST_DOTS = 60
_MOST_TICKS = 6
_MARGIN = 7  # percent, for the outer labels


class Strip(NamedTuple):
    """One series of one tool."""

    series: str  # "now" or "old"
    dots: list[float]
    p50: float
    p95: float


class Axis:
    def __init__(self, tools: list[JsonObject]) -> None:
        times = [
            max(ms, _SHORTEST_MS)
            for tool in tools
            for key in ("samples_ms", "baseline_samples_ms")
            for ms in tool.get(key, ())
        ] or [1]
        decades = range(math.floor(math.log10(min(times))) - 1, math.ceil(math.log10(max(times))) + 2)
        for multiples in ((1, 2, 5), (1, 3), (1,)):
            marks = [round(multiple * 10.0**decade, 3) for decade in decades for multiple in multiples]
            self._low = max(mark for mark in marks if mark <= min(times))
            self._high = min(mark for mark in marks if mark > max(times))
            self._marks = [mark for mark in marks if self._low <= mark <= self._high]
            if len(self._marks) <= _MOST_TICKS:
                break

    @property
    def ticks(self) -> list[tuple[float, str]]:
        return [(self._at(ms), f"{ms / 1000:g} s" if ms >= 1000 else f"{ms:g} ms") for ms in self._marks]

    def strips(self, tool: JsonObject) -> list[Strip]:
        return [
            Strip(
                series,
                [self._at(ms) for ms in _thinned(tool[f"{prefix}samples_ms"])],
                self._at(tool[f"{prefix}p50_ms"]),
                self._at(tool[f"{prefix}p95_ms"]),
            )
            for series, prefix in (("old", "baseline_"), ("now", ""))
            if tool.get(f"{prefix}samples_ms")
        ]

    def _at(self, ms: float) -> float:
        share = math.log(max(ms, self._low) / self._low) / math.log(self._high / self._low)
        return round(_MARGIN + share * (100 - 2 * _MARGIN), 2)


def _thinned(samples: list[float]) -> list[float]:
    """Even quantiles, which keep the shape and both extremes."""
    ordered = sorted(samples)
    if len(ordered) <= _MOST_DOTS:
        return ordered
    return [ordered[index * (len(ordered) - 1) // (_MOST_DOTS - 1)] for index in range(_MOST_DOTS)]
