"""From measurements to a report. A slowdown is measured twice before it is reported."""

from __future__ import annotations

import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import NamedTuple

from seatrial._behaviour.latency.sampling import Measurement
from seatrial._behaviour.latency.settings import LatencySettings
from seatrial._behaviour.latency.verdict import LatencyVerdict, Samples, median, quantile
from seatrial._core.findings import Severity
from seatrial._core.json_values import JsonObject
from seatrial._core.report import Check, Report, Status
from seatrial._core.rules import Evidence, judge, rule
from seatrial._core.text import count, listing

_PAUSE = 0.25  # before measuring again, for a burst of other work to pass


class Timed(NamedTuple):
    name: str
    measure: Callable[[], Measurement]
    unjudged: str = ""  # why there is nothing to compare it with


class _TimedTool(NamedTuple):
    row: JsonObject  # as the JSON report has it
    demanded: bool


def measure_all(tools: Sequence[Timed], start_afresh: Callable[[], None]) -> dict[str, Measurement]:
    """Measure each tool, and those that seem slower again in a new process, since one process can be slow for life."""
    measured = {tool.name: tool.measure() for tool in tools}
    suspects = [tool for tool in tools if _answer(measured[tool.name]) == "slower"]
    if suspects:
        start_afresh()
        time.sleep(_PAUSE)
    for tool in suspects:
        first, second = measured[tool.name], tool.measure()
        if not second.now.calls:
            second = first._replace(
                verdict=LatencyVerdict("undecided", None, "it seemed slower, and could not be timed again")
            )
        measured[tool.name] = second
    return measured


def latency_report(
    tools: Sequence[Timed],
    measured: Mapping[str, Measurement],
    not_timed: Mapping[str, str],
    settings: LatencySettings,
    *,
    against: str | None,
    demanded: bool,
    same_machine: bool = True,
) -> Report:
    """The latency part of a report. With `demanded`, having nothing to compare with is low confidence too."""
    not_timed = {**not_timed, **{name: "failed while it was timed" for name, m in measured.items() if not m.now.calls}}
    rows = [_row(tool, measured[tool.name], same_machine) for tool in tools if tool.name not in not_timed]
    findings = [found for row in rows for found in judge(_TimedTool(row, demanded))]
    if demanded and not rows:
        findings.append(low_confidence.finding("no tool could be timed", advisory=True))
    details = {
        "against": against,
        "threshold_percent": settings.threshold_percent,
        "floor_ms": settings.floor_ms,
        "tools": rows,
        "not_timed": [{"name": name, "reason": reason} for name, reason in sorted(not_timed.items())],
    }
    return Report(findings=tuple(findings), checks=(_check(rows),), details={"latency": details})


def _answer(measurement: Measurement) -> str:
    return measurement.verdict.answer if measurement.verdict else "unjudged"


def _figures(samples: Samples, prefix: str = "") -> JsonObject:
    return {
        f"{prefix}p50_ms": round(median(samples.calls), 2),
        f"{prefix}p95_ms": round(quantile(samples.calls, 0.95), 2),
        f"{prefix}samples_ms": [round(ms, 2) for ms in samples.calls],
    }


def _row(tool: Timed, measurement: Measurement, same_machine: bool) -> JsonObject:
    now, reference, verdict = measurement
    reason = verdict.reason if verdict else tool.unjudged
    row = {
        "name": tool.name,
        "verdict": _answer(measurement),
        "confidence": "low" if reason else "high" if same_machine else "medium",
        "count": len(now.calls),
        **_figures(now),
    }
    if reference and reference.calls:
        row |= _figures(reference, "baseline_")
    if verdict and verdict.interval:
        row["interval_ms"] = [round(ms, 2) for ms in verdict.interval]
    return row | ({"reason": reason} if reason else {})


def _ms(value: float) -> str:
    return f"{value:,.1f} ms" if value < 100 else f"{value:,.0f} ms"


def _times(row: JsonObject) -> str:
    was = row.get("baseline_p50_ms")
    return f"p50 is {_ms(row['p50_ms'])}" + (f" (was {_ms(was)})" if was is not None else "")


@rule(
    "latency.slower",
    Severity.WARNING,
    on=_TimedTool,
    why="The tool's median time has grown past the threshold, clear of the noise, in two separate measurements. An "
    "agent waits for every call.",
    fix="Profile the tool. If the new time is right, record it with `seatrial baseline save --probe`.",
)
def slower(tool: _TimedTool) -> Iterator[Evidence]:
    row = tool.row
    if row["verdict"] == "slower":
        p50, was, (low, high) = row["p50_ms"], row["baseline_p50_ms"], row["interval_ms"]
        evidence = (
            f"p95 is {_ms(row['p95_ms'])} (was {_ms(row['baseline_p95_ms'])})\n"
            f"p50 rose by {_ms(low)} to {_ms(high)}, judging by {count(row['count'], 'call')}"
        )
        growth = f"{p50 / was - 1:.0%} slower" if was and p50 < 3 * was else "much slower"
        yield Evidence(f"is {growth}: {_times(row)}", "tool", row["name"], before=was, after=p50, evidence=evidence)


@rule(
    "latency.low-confidence",
    Severity.INFO,
    on=_TimedTool,
    why="A slowdown could be neither shown nor ruled out. This fails a check only under --fail-on-low-confidence.",
    fix="Raise latency.budget_seconds. Against saved timings, --against-server also helps: it times both versions.",
)
def low_confidence(tool: _TimedTool) -> Iterator[Evidence]:
    row = tool.row
    if row["verdict"] == "undecided" or (row["verdict"] == "unjudged" and tool.demanded):
        message = f"low confidence in its latency: {row['reason']}; {_times(row)}"
        yield Evidence(message, "tool", row["name"], advisory=True)


def _check(rows: list[JsonObject]) -> Check:
    verdicts = [row["verdict"] for row in rows]
    if not rows:
        return Check(id="latency", status="skipped", summary="no tool could be timed")
    timed = f"{count(len(rows), 'tool')} timed"
    if set(verdicts) == {"unjudged"}:
        return Check(id="latency", status="skipped", summary=f"{timed}, but not compared: {rows[0]['reason']}")
    words = {"slower": "slower", "undecided": "with low confidence", "unjudged": "not compared", "faster": "faster"}
    parts = [f"{verdicts.count(verdict)} {word}" for verdict, word in words.items() if verdict in verdicts]
    is_judged = bool({"same", "faster"} & set(verdicts))
    status: Status = "warn" if "slower" in verdicts else "pass" if is_judged else "skipped"
    return Check(id="latency", status=status, summary=f"{timed}: {listing(parts) or 'none is slower'}")
