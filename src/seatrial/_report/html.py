"""A report as one HTML page that needs no network and no script. The templates escape all that they are given."""

from __future__ import annotations

import base64
import functools
import hashlib
import re
from importlib.resources import files

import jinja2
from markupsafe import Markup

from seatrial._core.report import RunReport
from seatrial._core.text import count, shorten, visible
from seatrial._report import figures, outline, review
from seatrial._report.conclusion import conclusion, totals_lines
from seatrial._report.escaping import COMMAND_OPENING
from seatrial._report.figures import Axis
from seatrial._report.groups import grouped
from seatrial._report.outline import Context
from seatrial._report.transcript import excerpts
from seatrial._report.word_diff import split_space
from seatrial._version import __version__

_TRANSCRIPT_ROOM = 600_000  # characters, for all servers together


def render(report: RunReport, context: Context) -> str:
    style = (files(__package__) / "templates" / "page.css").read_text(encoding="utf-8")
    transcripts = {name: records for name, records in context.transcripts().items() if records}
    room = _TRANSCRIPT_ROOM // max(len(transcripts), 1)
    page = _environment().get_template("page.html.jinja")
    text = page.render(
        report=report,
        end=conclusion(report, context),
        totals=list(totals_lines(report)),
        checks_of=lambda own: conclusion(own, context._replace(exit_code=0)).checks,
        rules=context.rules() if report.findings else {},
        transcripts={name: excerpts(records, room) for name, records in transcripts.items()},
        style=Markup(style),
        style_hash=base64.b64encode(hashlib.sha256(style.encode()).digest()).decode(),
        version=__version__,
    )
    # The page may be printed to a CI log.
    return re.sub(r"(?m)^( *)::", r"\1&#58;:", re.sub(COMMAND_OPENING, "#&#35;", text)) + "\n"


@functools.cache
def _environment() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__),
        autoescape=True,
        finalize=_visible_value,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.globals.update(
        Axis=Axis,
        count=count,
        figures=figures,
        grouped=grouped,
        outline=outline,
        review=review,
        split_space=split_space,
    )
    environment.filters.update(shorten=shorten, lines=_lines)
    return environment


def _visible_value(value: object) -> object:
    """A template's value with invisible characters spelled out, which HTML escaping does not do."""
    return visible(value) if isinstance(value, str) and not isinstance(value, Markup) else value


def _lines(text: str) -> Markup:
    """Text as HTML that keeps its line breaks."""
    return Markup("<br>").join(map(visible, text.split("\n")))
