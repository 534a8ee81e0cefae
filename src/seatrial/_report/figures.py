"""A report's `details` as lines, tables and a latency plot, for the formats that people read."""

from __future__ import annotations

import math
from collections.abc import Iterator
from typing import NamedTuple

from seatrial._core.json_values import JsonObject
from seatrial._core.report import RunReport
from seatrial._core.text import count, listing, shorten

_LATENCY_VERDICTS = {"same": "no slower", "undecided": "low confidence", "unjudged": "not compared"}
_SHORTEST_MS = 0.01  # samples are rounded to this
_MOST_DOTS = 60
_MOST_TICKS = 6
_MARGIN = 7  # percent, for the outer labels


class Figure(NamedTuple):
    title: str
    lines: tuple[str, ...] = ()
    rows: tuple[tuple[str, ...], ...] = ()  # the first is the header
    numeric: tuple[int, ...] = ()  # the columns to align right


def figures_for(report: RunReport, check_id: str) -> Iterator[Figure]:
    """The figures that belong under a check."""
    details = report.details
    if check_id == "catalog" and (lines := catalog_lines(report)):
        yield Figure("Catalog", lines)
    if check_id == "client" and any(row["outcome"] != "loads" for row in details.get("clients", ())):
        yield _clients(details["clients"])
    if check_id == "response" and (coverage := details.get("coverage")) and coverage["total"]:
        yield Figure(
            "Coverage", (f"coverage: reached {len(coverage['reached']):,} of {count(coverage['total'], 'tool')}",)
        )
    if check_id == "latency" and has_latency(report):
        yield _latency(details["latency"])


def catalog_lines(report: RunReport) -> tuple[str, ...]:
    return (*_context(report.details.get("context")), *_score(report.details.get("documentation")))


def has_latency(report: RunReport) -> bool:
    latency = report.details.get("latency")
    return bool(latency and (latency["tools"] or latency["not_timed"]))


def not_timed(latency: JsonObject) -> tuple[str, ...]:
    """One line for each reason why tools were not timed."""
    names: dict[str, list[str]] = {}
    for entry in latency["not_timed"]:
        names.setdefault(entry["reason"], []).append(shorten(entry["name"], 80))
    return tuple(
        f"not timed: {listing(group, most=40)} ({'each' if group[1:] else 'it'} {reason})"
        for reason, group in names.items()
    )


def milliseconds(value: float) -> str:
    return f"{value:,.{2 if value < 1 else 1 if value < 100 else 0}f} ms"


def latency_verdict(tool: JsonObject) -> str:
    return str(_LATENCY_VERDICTS.get(tool["verdict"], tool["verdict"]))


def latency_change(tool: JsonObject) -> str:
    """The change in p50 as a percentage; empty when there is nothing to compare with."""
    was = tool.get("baseline_p50_ms")
    return f"{round(100 * (tool['p50_ms'] / was - 1)):+,}%" if was else ""


def _context(cost: JsonObject | None) -> Iterator[str]:
    if cost and cost["tools"]:
        heaviest = ", ".join(f"{shorten(tool['name'], 60)} {tool['tokens']:,}" for tool in cost["heaviest"][:3])
        yield f"context: about {cost['tokens']:,} tokens" + (f"; heaviest: {heaviest}" if cost["tools"] > 1 else "")


def _score(score: JsonObject | None) -> Iterator[str]:
    if score and score["score"] is not None:
        reasons = "; ".join(score["reasons"][:3])
        yield f"documentation: {score['score']}/100 ({score['grade']})" + (f": {reasons}" if reasons else "")


def _clients(table: list[JsonObject]) -> Figure:
    """The table of clients. Those that load the catalog unchanged share one line."""
    rows = [(row["name"], row["outcome"], _at_fault(row["faults"])) for row in table if row["outcome"] != "loads"]
    loading = [row["name"] for row in table if row["outcome"] == "loads"]
    lines = (f"loads unchanged in: {', '.join(loading)}",) if loading else ()
    return Figure("Clients", lines, (("client", "catalog", "at fault"), *rows))


def _at_fault(faults: list[JsonObject]) -> str:
    """The place of a client's only fault, or else the tools at fault."""
    sure = [fault for fault in faults if "doubt" not in fault]
    if len(sure) == 1 and "tool" in sure[0]:
        return shorten(f"{sure[0]['tool']} {sure[0].get('path', '')}".strip(), 160)
    return listing(dict.fromkeys(shorten(fault.get("tool") or fault["rule"], 60) for fault in sure), most=3)


def _latency(latency: JsonObject) -> Figure:
    is_compared = any("baseline_p50_ms" in tool for tool in latency["tools"])
    old = "old" if latency["against"] == "server" else "baseline"
    rows = [("tool", "p50", "p95", *((f"{old} p50", f"{old} p95", "change", "verdict") if is_compared else ()))]
    for tool in latency["tools"]:
        times = [
            milliseconds(tool[key]) if key in tool else ""
            for key in ("p50_ms", "p95_ms", "baseline_p50_ms", "baseline_p95_ms")
        ]
        rows.append((shorten(tool["name"], 60), *times, latency_change(tool), latency_verdict(tool))[: len(rows[0])])
    return Figure("Latency", not_timed(latency), tuple(rows) if rows[1:] else (), numeric=(1, 2, 3, 4, 5))


class Strip(NamedTuple):
    """One series of one tool."""

    series: str  # "now" or "old"
    dots: list[float]
    p50: float
    p95: float


class Axis:
    """A logarithmic time axis. Positions are in percent of its width."""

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
                [self._at(ms) for ms in _quantiles(tool[f"{prefix}samples_ms"])],
                self._at(tool[f"{prefix}p50_ms"]),
                self._at(tool[f"{prefix}p95_ms"]),
            )
            for series, prefix in (("old", "baseline_"), ("now", ""))
            if tool.get(f"{prefix}samples_ms")
        ]

    def _at(self, ms: float) -> float:
        share = math.log(max(ms, self._low) / self._low) / math.log(self._high / self._low)
        return round(_MARGIN + share * (100 - 2 * _MARGIN), 2)


def _quantiles(samples: list[float]) -> list[float]:
    """Evenly spaced quantiles, which keep the distribution's shape and both extremes."""
    ordered = sorted(samples)
    if len(ordered) <= _MOST_DOTS:
        return ordered
    return [ordered[index * (len(ordered) - 1) // (_MOST_DOTS - 1)] for index in range(_MOST_DOTS)]
