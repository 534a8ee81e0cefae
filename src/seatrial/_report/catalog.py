"""A snapshot as a catalog to read in a terminal."""

from __future__ import annotations

from seatrial._core.escapes import indented
from seatrial._core.json_values import Json, JsonObject, one_line
from seatrial._core.text import count, listing, shorten
from seatrial._report.page import TerminalText
from seatrial._schema.fields import fields
from seatrial._snapshot.model import SECTIONS, FullSnapshot, Snapshot, items_of
from seatrial._snapshot.unstable import describe_mark

_HEADINGS = {
    "tools": "Tools",
    "prompts": "Prompts",
    "resources": "Resources",
    "resourceTemplates": "Resource templates",
}
_TRAITS = {
    ("readOnlyHint", True): "read-only",
    ("readOnlyHint", False): "writes",
    ("destructiveHint", True): "destructive",
    ("idempotentHint", True): "idempotent",
    ("openWorldHint", True): "open world",
}


def contents_line(snapshot: Snapshot) -> str:
    """What a snapshot lists, as in "9 tools and 1 resource"."""
    sizes = [(len(items_of(snapshot, section)), section.kind) for section in SECTIONS]
    return listing(count(size, kind) for size, kind in sizes if size) or "no tools, prompts or resources"


def traits_of(tool: JsonObject) -> list[str]:
    """A tool's annotations in words."""
    annotations = tool["annotations"] if isinstance(tool.get("annotations"), dict) else {}
    return [words for (hint, value), words in _TRAITS.items() if annotations.get(hint) is value]


def format_catalog(snapshot: FullSnapshot, page: TerminalText) -> str:
    title = f"{snapshot.server_name} {snapshot.server_version}".strip() or "An unnamed server"
    page.add((title, "bold"), f", protocol {snapshot.protocol}" if snapshot.protocol else "")
    page.add(contents_line(snapshot))
    if snapshot.capabilities:
        page.add(("capabilities: ", "dim"), ", ".join(sorted(snapshot.capabilities)))
    if snapshot.instructions:
        page.add(("instructions: ", "dim"), _one_line_summary(snapshot.instructions), hang=2)
    for section in SECTIONS:
        if items := items_of(snapshot, section):
            page.gap()
            page.add((_HEADINGS[section.key], "bold"))
            for name, item in items.items():
                _add_item(page, name, item, brief=True)
    for heading, lines in (
        ("Unstable, so never drift", list(map(describe_mark, snapshot.unstable))),
        ("Accepted changes", [f"{id}: {reason}" for id, reason in snapshot.reasons.items()]),
    ):
        if lines:
            page.gap()
            page.add((heading, "bold"))
            for line in lines:
                page.add(line, indent=2, hang=4)
    return page.text()


def format_tool(name: str, tool: JsonObject, page: TerminalText) -> str:
    """One tool in full: its description, its fields and its schemas."""
    _add_item(page, name, tool, brief=False)
    for heading, key in (("Input schema", "inputSchema"), ("Output schema", "outputSchema")):
        if key in tool:
            page.gap()
            page.add((heading, "bold"))
            for line in indented(tool[key]).split("\n"):
                page.add(line, wrap=False)
    return page.text()


def _add_item(page: TerminalText, name: str, item: JsonObject, *, brief: bool) -> None:
    indent = 2 if brief else 0
    tags = traits_of(item) + ([item["mimeType"]] if isinstance(item.get("mimeType"), str) else [])
    page.add((name, "cyan"), (f"  ({', '.join(tags)})" if tags else "", "dim"), indent=indent)
    description = item["description"] if isinstance(item.get("description"), str) else ""
    for line in filter(str.strip, [_one_line_summary(description)] if brief else description.split("\n")):
        page.add(line, indent=indent + 2)
    rows = parameter_rows(item, brief=brief)
    width = min(32, max((len(path) for path, _, _ in rows), default=0))
    for path, facts, text in rows:
        summary = _one_line_summary(text, 100) if brief else " ".join(text.split())
        page.add(f"{path:<{width}}  ", (facts, "dim"), f"  {summary}", indent=indent + 4, hang=indent + 6 + width)


def parameter_rows(item: JsonObject, *, brief: bool) -> list[tuple[str, str, str]]:
    """The name, the facts and the description of each parameter of a tool, or argument of a prompt."""
    if isinstance(arguments := item.get("arguments"), list):
        return [
            (str(argument.get("name")), "required" if argument.get("required") else "optional", _description(argument))
            for argument in arguments
            if isinstance(argument, dict)
        ]
    rows = []
    for field in fields(item.get("inputSchema", {})):
        if not (brief and field.depth):
            default = f"default {shorten(one_line(field.default), 40)}" if field.has_default else ""
            facts = (
                shorten(field.type, 80),
                "required" if field.required else "",
                "" if brief else field.limits,
                default,
            )
            rows.append((field.path, ", ".join(filter(None, facts)), field.description))
    return rows


def _description(argument: JsonObject) -> str:
    description: Json = argument.get("description")
    return description if isinstance(description, str) else ""


def _one_line_summary(text: str, limit: int = 240) -> str:
    return shorten(" ".join(text.split()), limit)
