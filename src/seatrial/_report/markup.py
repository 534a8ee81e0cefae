"""Untrusted text in Markdown, where it must stay text: no markup, link, mention or image."""

import re
from collections.abc import Collection, Iterable, Sequence

from seatrial._core.text import visible

# Hosts link bare addresses, mentions and issue numbers however they are escaped, but never inside code.
_LINKED = r"//|www\.|[^\W_]\.[^\W\d_]{2}|@\S|[#!]\d|\bGH-\d|:[\w+-]{1,40}:"
_LINKABLE = rf"(?i)(?<!\S)((?=\S*?(?:{_LINKED}))\S*[^\s.,;])"


def escaped(text: str) -> str:
    """One line of prose."""
    parts = re.split(_LINKABLE, visible(text))
    line = "".join(code(part) if index % 2 else _escape(part) for index, part in enumerate(parts))
    line = re.sub(r"^(\s*\d*)([-+=.):])(?!\d)", r"\1\\\2", line)
    return f"&#32;{line[1:]}" if line.startswith("    ") else line  # an indent would begin a code block


def _escape(text: str) -> str:
    # An underscore inside a word is never emphasis, and most names have one.
    marked = re.sub(r"[\\`*\[\]|~#$]|(?<![^\W_])_|_(?![^\W_])", r"\\\g<0>", text)
    return marked.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")


def code(text: str) -> str:
    text = visible(text)
    fence = "`" * (max(map(len, re.findall("`+", text)), default=0) + 1)
    padding = " " if "`" in text or (text.strip() and text[0] == text[-1] == " ") else ""
    return f"{fence}{padding}{text}{padding}{fence}" if text else ""


def block(text: str, language: str = "") -> list[str]:
    """The lines of a fenced block."""
    fence = "`" * max(3, max(map(len, re.findall("`+", text)), default=0) + 1)
    return [fence + language, *visible(text, keep="\n").split("\n"), fence]


def table(header: Sequence[str], rows: Iterable[Sequence[str]], numeric: Collection[int] = ()) -> list[str]:
    """Cells are Markdown already. A pipe ends a cell even inside code, so each is escaped here."""

    def line(cells: Sequence[str]) -> str:
        return "| " + " | ".join(re.sub(r"(\\*)\|", _escaped_pipe, cell) for cell in cells) + " |"

    rule = "|" + "".join("--:|" if column in numeric else "---|" for column in range(len(header)))
    return [line(header), rule, *map(line, rows)]


def _escaped_pipe(match: re.Match[str]) -> str:
    return match[0] if len(match[1]) % 2 else f"{match[1]}\\|"
