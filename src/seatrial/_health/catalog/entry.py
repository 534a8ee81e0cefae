"""One listed item, as the lints see it."""

from typing import NamedTuple

from seatrial._core.findings import Finding, Severity
from seatrial._core.json_values import Json, JsonObject, one_line, pointer_parts
from seatrial._core.rules import Rule
from seatrial._core.text import shorten
from seatrial._snapshot.model import PROMPTS, Section

SCHEMA_FIELDS = ("inputSchema", "outputSchema")


class Entry(NamedTuple):
    section: Section
    label: str  # its name or URI; without one, its place in the list
    item: JsonObject
    revision: str | None

    def finding(
        self,
        rule: Rule,
        path: str,
        message: str,
        *,
        severity: Severity | None = None,
        fix: str = "",
        evidence: str = "",
    ) -> Finding:
        """`path` points into the item, and what stands there is the evidence."""
        return rule.finding(
            escaped(message),
            kind=self.section.kind,
            name=self.label,
            path=escaped(path),
            key="prompt" if self.section is PROMPTS else "",  # a tool may have the same name
            evidence=evidence or quoted_at(self.item, path),
            severity=severity,
            fix=fix,
        )


def quoted_at(value: Json, path: str) -> str:
    """The JSON at a pointer, under its key; if nothing is there, the JSON that lacks it."""
    key = None
    for part in pointer_parts(path):
        if isinstance(value, dict) and part in value:
            key, value = part, value[part]
        elif isinstance(value, list) and part.isdecimal() and int(part) < len(value):
            key, value = None, value[int(part)]
        else:
            break
    text = one_line(_preview(value, 4) if key is None else {key: _preview(value, 4)})
    return escaped(shorten(text if key is None else text[1:-1]))


def _preview(value: Json, depth: int) -> Json:
    """Enough of a value to fill a line, so that quoting a huge one many times stays cheap."""
    if isinstance(value, dict):
        pairs = zip(range(12), value.items(), strict=False)
        return {key[:400]: _preview(child, depth - 1) for _, (key, child) in pairs} if depth or not value else "..."
    if isinstance(value, list):
        return [_preview(child, depth - 1) for child in value[:20]] if depth or not value else "..."
    if isinstance(value, str) and len(value) > 100 and " " not in value[:100]:
        return f"<{len(value):,} characters>"
    return value[:400] if isinstance(value, str) else value


def escaped(text: str) -> str:
    """With each lone surrogate as its JSON escape."""
    return text.encode("utf-8", "backslashreplace").decode("utf-8")


def place(path: str) -> str:
    """A pointer as the subject of a sentence."""
    return shorten(path[1:]) or "the item"
