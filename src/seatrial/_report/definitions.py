"""An added tool or prompt, as much of it as a person needs to approve it."""

from __future__ import annotations

from typing import NamedTuple

from seatrial._core.excerpts import excerpt, line_excerpts
from seatrial._core.json_values import JsonObject, one_line
from seatrial._core.text import shorten

_MOST_LINES = 60
_MOST_PARAMETERS = 40


class Definition(NamedTuple):
    description: list[str]  # its lines
    facts: list[tuple[str, str]]  # a label and a text each
    parameters: list[tuple[str, str, str]]  # a name, its type and limits, and its description


def definition_of(item: JsonObject) -> Definition:
    from seatrial._report.catalog import parameter_rows  # it loads the schema code, which an unchanged server spares

    text = item["description"] if isinstance(item.get("description"), str) else ""
    lines = line_excerpts([line.rstrip() for line in text.split("\n") if line.strip()], _MOST_LINES, 2000)
    rows = parameter_rows(item, brief=False)
    facts = [] if lines else [("description", "none")]
    if "inputSchema" in item:
        annotations = item["annotations"] if isinstance(item.get("annotations"), dict) else {}
        hints = ", ".join(f"{key} {one_line(value)}" for key, value in annotations.items() if key != "title")
        facts.append(("hints", shorten(hints, 300) or "none"))
    if not rows or rows[_MOST_PARAMETERS:]:
        facts.append(("parameters", f"the first {_MOST_PARAMETERS} of {len(rows):,}" if rows else "none"))
    shown = [
        (shorten(name), kind, excerpt(" ".join(said.split()), 600)) for name, kind, said in rows[:_MOST_PARAMETERS]
    ]
    return Definition(lines, facts, shown)
