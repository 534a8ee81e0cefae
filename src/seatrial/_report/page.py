"""Lines for a terminal. All text passes through here, so none of it can act as an escape or a CI command."""

from __future__ import annotations

import re
from typing import Literal, TypeAlias

from seatrial._core.text import visible
from seatrial._report.escaping import inert

Style = Literal["", "bold", "dim", "red", "yellow", "green", "cyan", "removed", "added"]
Span: TypeAlias = str | tuple[str, Style]

_CODES = {
    "bold": "1",
    "dim": "2",
    "red": "1;31",
    "yellow": "33",
    "green": "32",
    "cyan": "36",
    "removed": "31",
    "added": "32",
}
_NARROWEST_COLUMN = 24


class TerminalText:
    """Styled lines of text. With a `width`, long lines wrap under their own indent."""

    def __init__(self, *, color: bool = False, width: int | None = None) -> None:
        self.color = color
        self.width = width
        self._lines: list[str] = []

    def add(self, *spans: Span, indent: int = 0, hang: int | None = None, wrap: bool = True) -> None:
        """Add one line. `hang` is the column at which it continues when it wraps."""
        styled: list[tuple[str, Style]] = [(span, "") if isinstance(span, str) else span for span in spans]
        row: list[tuple[str, str]] = [(" " * indent, ""), *((visible(text), style) for text, style in styled)]
        rows = self._wrapped(row, indent if hang is None else hang) if wrap else [row]
        for parts in rows:
            while parts and not parts[-1][0].strip():
                parts.pop()
            parts[-1:] = [(text.rstrip(), style) for text, style in parts[-1:]]
            plain = "".join(text for text, _ in parts)
            # A line that would be a command goes without colour, which a log may strip.
            line = safe if (safe := inert(plain)) != plain else "".join(self._colored(*part) for part in parts)
            self._lines.append(line)

    def gap(self) -> None:
        if self._lines and self._lines[-1]:
            self._lines.append("")

    def text(self) -> str:
        return "\n".join(self._lines).rstrip("\n")

    def _colored(self, text: str, style: str) -> str:
        return f"\x1b[{_CODES[style]}m{text}\x1b[0m" if self.color and style and text.strip() else text

    def _wrapped(self, row: list[tuple[str, str]], hang: int) -> list[list[tuple[str, str]]]:
        if self.width is None or sum(len(text) for text, _ in row) <= self.width:
            return [row]
        hang = hang if self.width - hang >= _NARROWEST_COLUMN else 2
        rows: list[list[tuple[str, str]]] = [[]]
        column = 0
        for text, style in row:
            for word in re.findall(r"\S+ *| +", text):
                if column > hang and column + len(word.rstrip()) > self.width:
                    rows.append([(" " * hang, "")])
                    column = hang
                rows[-1].append((word, style))
                column += len(word)
        return rows
