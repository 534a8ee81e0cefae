"""The subjects of the catalog rules: one listed item, and one of a tool's schemas."""

from collections.abc import Iterator
from functools import cached_property

from seatrial._core.findings import Severity
from seatrial._core.json_values import ABSENT, Json, JsonObject, one_line, pointer_parts
from seatrial._core.rules import Evidence
from seatrial._core.text import shorten
from seatrial._protocol.revisions import NEWEST_LEGACY
from seatrial._protocol.shapes import Mismatch, item_problems
from seatrial._schema.validation import Problem, schema_problems
from seatrial._schema.walk import Document, subschemas
from seatrial._snapshot.model import PROMPTS, TOOLS, Section

SCHEMA_FIELDS = ("inputSchema", "outputSchema")
# A bare NaN or Infinity is read as null, so a complaint about a null may be about one that the server never sent.
NULL_CAUSES = ("stdout.non-finite", "wire.invalid-json")


class Entry:
    """One item of a list. Its `label` is its name or URI, or without one its place in the list."""

    def __init__(self, section: Section, label: str, item: JsonObject, revision: str | None, copies: int) -> None:
        self.section, self.label, self.item, self.revision = section, label, item, revision
        self.copies = copies  # how many items of the list have this label
        self.identity = identity_in(section, item)
        self.mismatches: list[Mismatch] = item_problems(section.key, item, revision or NEWEST_LEGACY)
        fields = SCHEMA_FIELDS if section is TOOLS else ()
        self.schemas = [
            ToolSchema(field, item[field], revision, label) for field in fields if isinstance(item.get(field), dict)
        ]

    def evidence(
        self, path: str, message: str, severity: Severity | None = None, *, fix: str = "", quote: str = ""
    ) -> Evidence:
        """A fault at `path`, which points into the item."""
        found = evidence_at(self.item, path, message, severity, name=self.label, fix=fix, quote=quote)
        key = "prompt" if self.section is PROMPTS else ""  # a tool may have the same name
        return found._replace(kind=self.section.kind, key=key)


class ToolSchema:
    """A tool's input or output schema. All its paths are pointers from the tool."""

    def __init__(self, field: str, root: JsonObject, revision: str | None, tool: str) -> None:
        self.field, self.root, self.revision, self.tool = field, root, revision, tool
        self.is_output = field == "outputSchema"
        self.nodes = [(f"/{field}{at}", node) for at, node in subschemas(root)]
        self._problems = schema_problems(root)

    def evidence(self, path: str, message: str, severity: Severity | None = None, *, fix: str = "") -> Evidence:
        return evidence_at({self.field: self.root}, path, message, severity, name=self.tool, fix=fix)

    def problems(self, *kinds: str) -> Iterator[tuple[str, Problem]]:
        """The schema's problems of these kinds, each with its path."""
        return ((f"/{self.field}{found.pointer}", found) for found in self._problems if found.kind in kinds)

    def is_used(self, path: str) -> bool:
        """Whether a place lies outside the definitions that nothing refers to, which validators skip."""
        head, parts = "", path.split("/")[1:]
        if len(parts) < 3 or parts[1] not in ("$defs", "definitions"):
            return True
        return any((head := f"{head}/{part}") in self._referred_to for part in parts)

    def is_compiled(self, path: str) -> bool:
        """Whether the official clients compile this place, as they do what an output schema uses."""
        return self.is_output and self.is_used(path)

    @cached_property
    def document(self) -> Document:
        return Document(self.root)

    @cached_property
    def _referred_to(self) -> set[str]:
        targets = {id(target) for target in self.document.reached_from(self.root).values()}
        return {at for at, node in self.nodes if id(node) in targets}


def identity_in(section: Section, item: Json) -> str:
    """An item's name or URI; empty if it has none that can be used."""
    identity = item.get(section.identity) if isinstance(item, dict) else None
    return identity if isinstance(identity, str) and identity.strip() else ""


def evidence_at(
    value: Json, path: str, message: str, severity: Severity | None, *, name: str, fix: str = "", quote: str = ""
) -> Evidence:
    """A fault of the tool `name`, which quotes what stands at `path` in `value`."""
    wrong = value_at(value, path)
    return Evidence(
        escaped(message),
        kind="tool",
        name=escaped(name),
        path=escaped(path),
        evidence=quote or quoted_at(value, path),
        fix=fix,
        severity=severity,
        causes=NULL_CAUSES if wrong is None or (isinstance(wrong, list) and None in wrong) else (),
    )


def value_at(value: Json, path: str) -> Json:
    """The JSON at a pointer, or ABSENT."""
    _, found, is_there = _follow(value, path)
    return found if is_there else ABSENT


def quoted_at(value: Json, path: str) -> str:
    """The JSON at a pointer, under its key; if nothing is there, the JSON that lacks it."""
    key, value, _ = _follow(value, path)
    text = one_line(_preview(value, 4) if key is None else {key: _preview(value, 4)})
    return escaped(shorten(text if key is None else text[1:-1]))


def _follow(value: Json, path: str) -> tuple[str | None, Json, bool]:
    """The last key and value that a pointer reaches, and whether that is its end."""
    key = None
    for part in pointer_parts(path):
        if isinstance(value, dict) and part in value:
            key, value = part, value[part]
        elif isinstance(value, list) and part.isdecimal() and int(part) < len(value):
            key, value = None, value[int(part)]
        else:
            return key, value, False
    return key, value, True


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
    """The text with each lone surrogate as its JSON escape."""
    return text.encode("utf-8", "backslashreplace").decode("utf-8")


def place(path: str) -> str:
    """A pointer as the subject of a sentence."""
    return shorten(path[1:]) or "the item"
