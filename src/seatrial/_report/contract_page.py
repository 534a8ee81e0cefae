"""CONTRACT.md: a server's contract as a page for its users. It holds nothing that varies from run to run."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from typing import TypeAlias

from seatrial._core.json_values import Json, JsonObject, one_line
from seatrial._core.text import shorten
from seatrial._report.catalog import contents_line, traits_of
from seatrial._report.escaping import block, code, escaped, table
from seatrial._schema.fields import Field, fields
from seatrial._snapshot.model import Snapshot

Blocks: TypeAlias = Iterator[list[str]]

# It counts nothing, since two branches that add and remove different tools would conflict over the number.
_INTRODUCTION = "This is what the MCP server offers. `seatrial docs` writes this page."
_OUTCOMES = {"answer": "answered", "error": "refused", "crash": "crashed the server", "hang": "got no answer"}


def contract_page(snapshot: Snapshot, observed: Mapping[str, str]) -> str:
    """The generated part of CONTRACT.md.

    `observed` holds each probed tool's section, as `observed_sections` or `kept_sections` gives it.
    """
    return _text(_page(snapshot, observed))


def is_same_page(page: str, stored: str | None, snapshot: Snapshot) -> bool:
    """Whether a stored page says the same. Version 0.1 opened it with a count of the items."""
    counting = f"This MCP server offers {contents_line(snapshot)}. `seatrial docs` writes this page."
    return stored in (page, page.replace(_INTRODUCTION, counting, 1))


def is_from_first_release(stored: str | None) -> bool:
    return stored is not None and _INTRODUCTION not in stored


def _text(blocks: Blocks) -> str:
    return "\n\n".join("\n".join(lines) for lines in blocks if lines)


def _page(snapshot: Snapshot, observed: Mapping[str, str]) -> Blocks:
    yield [f"# {escaped(snapshot.server_name or 'MCP server')}"]
    yield [_INTRODUCTION]
    yield _quoted(snapshot.instructions)
    if snapshot.tools:
        tools = sorted(snapshot.tools.items())
        yield ["## Tools"]
        rows = [(code(name), _first_sentence(tool), ", ".join(traits_of(tool))) for name, tool in tools]
        yield table(("Tool", "Purpose", "Annotations"), rows)
        for name, tool in tools:
            yield from _tool(name, tool)
            if name in observed:
                yield [_opening(name), "", observed[name], "", _CLOSING]
    if snapshot.prompts:
        yield ["## Prompts"]
        for name, prompt in sorted(snapshot.prompts.items()):
            yield from _prompt(name, prompt)
    for heading, items in (("Resources", snapshot.resources), ("Resource templates", snapshot.resource_templates)):
        if items:
            cells = ("name", "mimeType", "description")
            yield [f"## {heading}"]
            yield table(
                ("URI", "Name", "Type", "Description"),
                [(code(uri), *(_cell(item.get(key)) for key in cells)) for uri, item in sorted(items.items())],
            )


def _tool(name: str, tool: JsonObject) -> Blocks:
    yield [f"### {code(name)}"]
    facts = "; ".join(filter(None, (_cell(tool.get("title")), ", ".join(traits_of(tool)))))
    yield [f"{facts[0].upper()}{facts[1:]}."] if facts else []
    yield _quoted(tool.get("description"))
    yield _field_table("Parameter", tool.get("inputSchema")) or ["It declares no parameters."]
    yield _field_table("Result field", tool.get("outputSchema"))


def _prompt(name: str, prompt: JsonObject) -> Blocks:
    yield [f"### {code(name)}"]
    yield _quoted(prompt.get("description"))
    arguments = prompt["arguments"] if isinstance(prompt.get("arguments"), list) else []
    rows = [
        (
            code(str(argument.get("name"))),
            "yes" if argument.get("required") else "no",
            _cell(argument.get("description")),
        )
        for argument in arguments
        if isinstance(argument, dict)
    ]
    yield table(("Argument", "Required", "Description"), rows) if rows else []


def _field_table(title: str, schema: Json) -> list[str]:
    rows = [_field_row(field) for field in _in_order(fields(schema or {}))]
    header = (title, "Type", "Required", "Default", "Limits", "Description")
    used = [index for index in range(len(header)) if any(row[index] for row in rows)]
    return table([header[index] for index in used], ([row[index] for index in used] for row in rows)) if rows else []


def _in_order(listed: list[Field]) -> list[Field]:
    """The fields in a stable order: required ones first, then by name, each above its own fields."""
    places: dict[str, list[tuple[bool, str]]] = {}
    above: list[tuple[bool, str]] = []
    for field in listed:
        above = places[field.path] = [*above[: field.depth], (not field.required, field.path)]
    return sorted(listed, key=lambda field: places[field.path])


def _field_row(field: Field) -> tuple[str, ...]:
    return (
        code(field.path),
        code(field.type),
        "yes" if field.required else "no",
        code(shorten(one_line(field.default))) if field.has_default else "",
        code(field.limits),
        _cell(field.description),
    )


def _cell(text: Json) -> str:
    return escaped(" ".join(text.split())) if isinstance(text, str) else ""


def _first_sentence(tool: JsonObject) -> str:
    text = tool["description"].strip() if isinstance(tool.get("description"), str) else ""
    return _cell(shorten(re.split(r"(?<=[.!?])\s|\n", text, maxsplit=1)[0], 160))


def _quoted(text: Json) -> list[str]:
    """A server's prose as a block quote, line for line."""
    if not isinstance(text, str):
        return []
    paragraphs = [
        "\\\n".join(f"> {_cell(line)}" for line in paragraph.strip().split("\n"))
        for paragraph in re.split(r"\n\s*\n", text.strip())
        if paragraph
    ]
    return ["\n>\n".join(paragraphs)] if paragraphs else []


# A probed section stands between comments of its own, so that a run which does not probe can keep it.
_CLOSING = "<!-- /observed -->"


def _opening(name: str) -> str:
    key = re.sub(r"[^A-Za-z0-9_.]", lambda match: f"%{ord(match[0]):X};", name)
    return f"<!-- observed {key} -->"


def kept_sections(page: str, snapshot: Snapshot) -> dict[str, str]:
    """The probed sections of an earlier page, for the tools that are still there."""
    found = dict(re.findall(rf"^(<!-- observed \S* -->)\n(.*?)\n{_CLOSING}$", page, re.DOTALL | re.MULTILINE))
    found = {opening: text for opening, text in found.items() if not re.search("(?m)^[<=>]{7}", text)}  # from a merge
    return {name: found[_opening(name)].strip("\n") for name in snapshot.tools if found and _opening(name) in found}


def observed_sections(probe: JsonObject, shapes: Mapping[str, JsonObject]) -> dict[str, str]:
    """Each probed tool's section, from a report's `details["probe"]`.

    `shapes` replace the probe's own for the same tools.
    """
    sections = {
        entry["name"]: _text(_observed(entry, shapes.get(entry["name"], entry.get("shape", {}))))
        for entry in probe["called"]
        if entry["kind"] == "tool"
    }
    for entry in probe["not_called"]:
        if entry["kind"] == "tool":
            sections[entry["name"]] = f"Not probed: it {escaped(entry['reason'])}."
    return {name: text for name, text in sections.items() if text}


def _observed(entry: JsonObject, shape: JsonObject) -> Blocks:
    if examples := entry.get("examples"):
        yield ["Calls that were made:"]
        yield [f"- {_arguments(example)}: {_OUTCOMES[example['outcome']]}" for example in examples]
    for key, title in (("structured", "Observed field"), ("text", "Observed field in the text")):
        if rows := [(code(field.path), code(field.type)) for field in _in_order(fields(shape.get(key) or {}))]:
            yield table((title, "Type"), rows)
    if blocks := shape.get("blocks"):
        yield [f"Answers hold content of type {escaped(', '.join(blocks))}."]
    for error in entry.get("errors", ()):
        yield [f"The error for {_arguments(error)}:"]
        yield [line.replace("<!--", "<!- -") for line in block(error["message"], "text")]


def _arguments(call: JsonObject) -> str:
    return code(shorten(one_line(call["arguments"]), 300))
