"""A report's `details` as lines and tables, for the formats that people read."""

from collections.abc import Iterator
from typing import NamedTuple

from seatrial._core.json_values import JsonObject
from seatrial._core.report import RunReport
from seatrial._core.text import listing, shorten

_LATENCY_VERDICTS = {"same": "no slower", "undecided": "low confidence", "unjudged": "not compared"}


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
    if check_id == "response" and (lines := not_called(report)):
        yield Figure("Calls", lines)
    if check_id == "latency" and has_latency(report):
        yield _latency(details["latency"])


def notes_beside_figures(report: RunReport) -> list[str]:
    """The notes, less those that a figure says in full."""
    is_listed = not_called(report) and any(check.id == "response" for check in report.checks)
    return [note for note in report.notes if not (is_listed and note.startswith("Not called: "))]


def catalog_lines(report: RunReport) -> tuple[str, ...]:
    return (*_context(report.details.get("context")), *_score(report.details.get("documentation")))


def has_latency(report: RunReport) -> bool:
    latency = report.details.get("latency")
    return bool(latency and (latency["tools"] or latency["not_timed"]))


def not_called(report: RunReport) -> tuple[str, ...]:
    return _by_reason("not called", report.details.get("probe", {}).get("not_called", []))


def not_timed(latency: JsonObject) -> tuple[str, ...]:
    return _by_reason("not timed", latency["not_timed"])


def milliseconds(value: float) -> str:
    return f"{value:,.{2 if value < 1 else 1 if value < 100 else 0}f} ms"


def latency_verdict(tool: JsonObject) -> str:
    return str(_LATENCY_VERDICTS.get(tool["verdict"], tool["verdict"]))


def latency_change(tool: JsonObject) -> str:
    """In p50; empty when there is nothing to compare with."""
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
    """Clients that load the catalog as it is share one line."""
    rows = [(row["name"], row["outcome"], _at_fault(row["faults"])) for row in table if row["outcome"] != "loads"]
    loading = [row["name"] for row in table if row["outcome"] == "loads"]
    lines = (f"loads unchanged in: {', '.join(loading)}",) if loading else ()
    return Figure("Clients", lines, (("client", "catalog", "at fault"), *rows))


def _at_fault(faults: list[JsonObject]) -> str:
    """The one place, or else the tools."""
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


def _by_reason(label: str, entries: list[JsonObject]) -> tuple[str, ...]:
    names: dict[str, list[str]] = {}
    for entry in entries:
        names.setdefault(entry["reason"], []).append(shorten(entry["name"], 80))
    return tuple(
        f"{label}: {listing(group, most=40)} ({'each' if group[1:] else 'it'} {reason})"
        for reason, group in names.items()
    )
