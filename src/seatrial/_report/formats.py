"""The report formats by name."""

import importlib
from collections.abc import Callable

from seatrial._core.report import Report, RunReport
from seatrial._report.escaping import json_text
from seatrial._report.outline import Context as Context

FORMATS = ("terminal", "markdown", "json", "junit", "sarif", "github", "compact", "mcpdiff", "html")


def format_json(report: Report) -> str:
    """The report as JSON, in the format `seatrial-report/1`."""
    return json_text(report.to_dict())


def renderer(name: str) -> Callable[[RunReport, Context], str]:
    """The function that writes a format: `render` in the module of its name, which is loaded on demand."""
    if name == "json":
        return lambda report, _: format_json(report)
    function: Callable[[RunReport, Context], str] = importlib.import_module(f"seatrial._report.{name}").render
    return function


def render(name: str, report: Report, context: Context) -> str:
    return renderer(name)(RunReport.of(report), context)
