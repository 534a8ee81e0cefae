"""The report formats by name. Each module loads when its format is asked for."""

from __future__ import annotations

import importlib
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import NamedTuple

from seatrial._findings import Report, Rule
from seatrial._json import JsonObject, indented


class Context(NamedTuple):
    """What some formats show beside the report. Mappings are by target name, which is empty for a lone server."""

    color: bool = False
    width: int | None = None
    fail_on: str = "breaking"  # the least severity that fails this run, or "never"
    baselines: Mapping[str, Path] = {}
    transcripts: Callable[[], Mapping[str, list[JsonObject]]] = dict  # with secrets masked
    rules: Callable[[], Mapping[str, Rule]] = dict  # by id


def format_json(report: Report) -> str:
    """The report as JSON, in the format `seatrial-report/1`."""
    return indented(report.to_dict())


# Each of these modules has `render(report, context) -> str`.
_MODULES = {
    "junit": "junit",
    "sarif": "sarif",
    "github": "github",
    "compact": "compact",
    "mcpdiff": "mcpdiff",
    "html": "html",
}
FORMATS = ("terminal", "markdown", "json", *_MODULES)


def render(name: str, report: Report, context: Context) -> str:
    if name == "json":
        return format_json(report)
    if name == "terminal":
        from seatrial._report.terminal import format_terminal

        return format_terminal(report, color=context.color, width=context.width) + "\n"
    if name == "markdown":
        from seatrial._report.markdown import format_markdown

        return format_markdown(report)
    text: str = importlib.import_module(f"seatrial._report.{_MODULES[name]}").render(report, context)
    return text
