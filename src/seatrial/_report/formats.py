"""The report formats by name. Each module loads when its format is asked for."""

from __future__ import annotations

import importlib
import re
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from seatrial._core.json_values import Json, JsonObject
from seatrial._core.report import Report, RunReport
from seatrial._report.page import COMMAND_OPENING
from seatrial._snapshot.formats.writing import reviewable

if TYPE_CHECKING:
    from seatrial._core.rules import Rule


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
    return json_text(report.to_dict())


def json_text(value: Json) -> str:
    """JSON that is safe to print: what a terminal or a CI runner would obey is written as an escape."""
    return re.sub(COMMAND_OPENING, r"#\\u0023", reviewable(value, sort_keys=False))


FORMATS = ("terminal", "markdown", "json", "junit", "sarif", "github", "compact", "mcpdiff", "html")


def renderer(name: str) -> Callable[[RunReport, Context], str]:
    """Each format but JSON is the module of its name, which has `render(report, context)`."""
    if name == "json":
        return lambda report, _: format_json(report)
    function: Callable[[RunReport, Context], str] = importlib.import_module(f"seatrial._report.{name}").render
    return function


def render(name: str, report: Report, context: Context) -> str:
    return renderer(name)(RunReport.of(report), context)
