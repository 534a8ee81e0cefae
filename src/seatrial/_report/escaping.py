"""Escaping untrusted text for Markdown, JSON and CI logs, so that it cannot become markup, a link or a command."""

import re
from collections.abc import Collection, Iterable, Sequence

from seatrial._core.escapes import escaped_json
from seatrial._core.json_values import Json
from seatrial._core.text import visible
from seatrial._snapshot.formats.parts import reviewable

COMMAND_OPENING = r"##(?=\w{0,12}\[)"  # GitHub's ##[name], Azure's ##vso[name] and TeamCity's ##teamcity[name]
# The comments between which seatrial keeps its parts of a Markdown file, and the probed sections of CONTRACT.md.
_MARKER = r"<!--(?= (?:seatrial:\S+:(?:begin|end)|observed \S*|/observed) -->)"
# Hosts link bare addresses, mentions and issue numbers however they are escaped, but never inside code.
_LINKED = r"//|www\.|[^\W_]\.[^\W\d_]{2}|@\S|[#!]\d|\bGH-\d|:[\w+-]{1,40}:"
_LINKABLE = rf"(?i)(?<!\S)((?=\S*?(?:{_LINKED}))\S*[^\s.,;])"


def inert(line: str) -> str:
    """A log line with its CI commands broken up: `::command::` at its start, and `##[command]` anywhere."""
    if "##" in line:
        line = re.sub(COMMAND_OPENING, "## ", line)
    return line.replace("::", ": :", 1) if line.lstrip().startswith("::") else line


def json_text(value: Json) -> str:
    """JSON that is safe to print: what a terminal or a CI runner would obey is written as an escape."""
    return re.sub(COMMAND_OPENING, r"#\\u0023", escaped_json(reviewable(value, sort_keys=False)))


def escaped(text: str) -> str:
    """Text as one line of Markdown prose."""
    parts = re.split(_LINKABLE, visible(text))
    line = "".join(code(part) if index % 2 else _escape(part) for index, part in enumerate(parts))
    line = re.sub(r"^(\s*\d*)([-+=.):])(?!\d)", r"\1\\\2", line)
    return f"&#32;{line[1:]}" if line.startswith("    ") else line  # an indent would begin a code block


def _escape(text: str) -> str:
    # An underscore inside a word is never emphasis, and most names have one.
    marked = re.sub(r"[\\`*\[\]|~#$]|(?<![^\W_])_|_(?![^\W_])", r"\\\g<0>", text)
    return marked.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")


def without_markers(text: str) -> str:
    """The text with each of our own markers broken up, so that it cannot begin or end a generated part."""
    return re.sub(_MARKER, "<!- -", text)


def code(text: str) -> str:
    text = without_markers(visible(text))
    fence = "`" * (max(map(len, re.findall("`+", text)), default=0) + 1)
    padding = " " if "`" in text or (text.strip() and text[0] == text[-1] == " ") else ""
    return f"{fence}{padding}{text}{padding}{fence}" if text else ""


def block(text: str, language: str = "") -> list[str]:
    """The lines of a fenced block."""
    fence = "`" * max(3, max(map(len, re.findall("`+", text)), default=0) + 1)
    return [fence + language, *without_markers(visible(text, keep="\n")).split("\n"), fence]


def table(header: Sequence[str], rows: Iterable[Sequence[str]], numeric: Collection[int] = ()) -> list[str]:
    """The lines of a table whose cells are Markdown already. Pipes are escaped, since they end a cell even in code."""

    def line(cells: Sequence[str]) -> str:
        return "| " + " | ".join(re.sub(r"(\\*)\|", _escaped_pipe, cell) for cell in cells) + " |"

    rule = "|" + "".join("--:|" if column in numeric else "---|" for column in range(len(header)))
    return [line(header), rule, *map(line, rows)]


def _escaped_pipe(match: re.Match[str]) -> str:
    return match[0] if len(match[1]) % 2 else f"{match[1]}\\|"
