"""One page that needs no network and no script. The templates lay it out, and escape all that they are given."""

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
from seatrial._report import figures, outline
from seatrial._report.excerpts import excerpts
from seatrial._report.formats import Context
from seatrial._report.groups import grouped
from seatrial._report.latency_plot import Axis
from seatrial._report.page import COMMAND_OPENING
from seatrial._report.words import split_space
from seatrial._version import __version__

_TRANSCRIPT_ROOM = 600_000  # characters, for all servers together


def render(report: RunReport, context: Context) -> str:
    style = (files(__package__) / "templates" / "page.css").read_text(encoding="utf-8")
    transcripts = {name: records for name, records in context.transcripts().items() if records}
    room = _TRANSCRIPT_ROOM // max(len(transcripts), 1)
    page = _environment().get_template("page.html.jinja")
    text = page.render(
        report=report,
        closing=list(outline.closing_lines(report, context.fail_on)),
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
        finalize=_seen,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.globals.update(
        Axis=Axis, count=count, figures=figures, grouped=grouped, outline=outline, split_space=split_space
    )
    environment.filters.update(shorten=shorten, lines=_lines)
    return environment


def _seen(value: object) -> object:
    """Escaping alone would leave bidi controls at work, and hidden characters hidden."""
    return visible(value) if isinstance(value, str) and not isinstance(value, Markup) else value


def _lines(text: str) -> Markup:
    """For text whose line breaks are meant."""
    return Markup("<br>").join(map(visible, text.split("\n")))
