"""A report's `details` as lines and tables, for the formats that people read."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from seatrial._findings import Report
from seatrial._json import JsonObject
from seatrial._text import listing, shorten


class Figure(NamedTuple):
    title: str
    lines: tuple[str, ...] = ()
    rows: tuple[tuple[str, ...], ...] = ()  # the first is the header


def figures_for(report: Report, check_id: str) -> Iterator[Figure]:
    """The figures that belong under a check."""
    details = report.details
    if check_id == "catalog" and (lines := (*_context(details.get("context")), *_score(details.get("documentation")))):
        yield Figure("Catalog", lines)
    if check_id == "client" and details.get("clients"):
        yield Figure("Clients", rows=(("client", "catalog", "at fault"), *_client_rows(details["clients"])))


def _context(cost: JsonObject | None) -> Iterator[str]:
    if cost and cost["tools"]:
        heaviest = ", ".join(f"{shorten(tool['name'], 60)} {tool['tokens']:,}" for tool in cost["heaviest"][:3])
        yield f"context: about {cost['tokens']:,} tokens" + (f"; heaviest: {heaviest}" if cost["tools"] > 1 else "")


def _score(score: JsonObject | None) -> Iterator[str]:
    if score and score["score"] is not None:
        reasons = "; ".join(score["reasons"][:3])
        yield f"documentation: {score['score']}/100 ({score['grade']})" + (f": {reasons}" if reasons else "")


def _client_rows(table: list[JsonObject]) -> Iterator[tuple[str, ...]]:
    """Clients that load the catalog as it is share one row."""
    for row in table:
        if row["outcome"] != "loads":
            places = [
                f"{fault.get('tool', '')} {fault.get('path', '')}".strip() or fault["rule"]
                for fault in row["faults"]
                if "doubt" not in fault
            ]
            yield row["name"], row["outcome"], shorten(listing(dict.fromkeys(places), most=2), 160)
    if loading := [row["name"] for row in table if row["outcome"] == "loads"]:
        yield "all others" if len(loading) < len(table) else "all", "loads", f"({', '.join(loading)})"
