"""Lints for the plain fields of an item: its name, description, annotations, icons and URI."""

from __future__ import annotations

import re
from collections.abc import Iterator

from seatrial._core.findings import Finding, Severity
from seatrial._core.json_values import JsonObject, one_line, pointer
from seatrial._core.rules import register
from seatrial._core.text import listing, shorten
from seatrial._health.catalog.entry import Entry
from seatrial._snapshot.model import PROMPTS, RESOURCES, TEMPLATES, TOOLS

NAME_FORMAT = register(
    "catalog.name-format",
    Severity.WARNING,
    why="The specification advises tool names of at most 128 ASCII letters, digits, `_`, `-` and `.`. Hosts rewrite "
    "or refuse others.",
    fix="Use letters, digits, _ and -, and put the readable form in `title`.",
    spec="2025-11-25/server/tools#tool-names",
)
DESCRIPTION_MISSING = register(
    "catalog.description-missing",
    Severity.WARNING,
    why="A model chooses a tool by its description, and has only the name to go on without one. For a prompt, which "
    "people choose, this is info.",
    fix="Say in a sentence or two what it does and when to use it.",
    spec="2025-11-25/server/tools#tool",
)
FIELD_IGNORED = register(
    "catalog.field-ignored",
    Severity.WARNING,
    why="Clients drop a field that is misspelled or in the wrong place without a word, so a hint or schema that the "
    "author wrote has no effect.",
    fix="Use the specification's camelCase names, with hints inside `annotations`. With pydantic, dump by_alias=True.",
    spec="2025-11-25/schema#tool",
)
HINTS_CONFLICT = register(
    "catalog.hints-conflict",
    Severity.INFO,
    why="Hosts run a read-only tool without asking. One that also claims to be destructive is treated differently "
    "from host to host, and seatrial calls it only when you name it.",
    fix="Set readOnlyHint: true only on a tool that changes nothing, and then set destructiveHint: false or omit it.",
    spec="2025-11-25/schema#toolannotations",
)
ICON_SOURCE = register(
    "catalog.icon-source",
    Severity.INFO,
    why="Clients load icons only from https: and data: URIs, so this one is never shown.",
    fix="Serve the icon over HTTPS, or embed it as a data: URI.",
    spec="2025-11-25/basic#icons",
)
URI_INVALID = register(
    "catalog.uri-invalid",
    Severity.WARNING,
    why="Clients that parse a resource's URI lose the resource or the list when it has no scheme, and send back "
    "another spelling when it holds characters that need encoding.",
    fix="Use an absolute, percent-encoded URI such as notes://2025/first%20draft. List a URI with {variables} as a "
    "resource template.",
    spec="2025-11-25/server/resources#common-uri-schemes",
)
TEMPLATE_INVALID = register(
    "catalog.template-invalid",
    Severity.WARNING,
    why="A client cannot fill in a template that is not RFC 6570, so its resources cannot be read.",
    fix="Write variables as {name}, with letters, digits and _ in the name. Use {+path} for one that holds slashes.",
    spec="2025-11-25/server/resources#resource-templates",
)

_LONGEST_NAME = 128
_HINTS = ("readOnlyHint", "destructiveHint", "idempotentHint", "openWorldHint")
_HINT_SPELLINGS = {spelling: hint for hint in _HINTS for spelling in (hint.lower(), hint.lower().removesuffix("hint"))}
_FIELD_SPELLINGS = {field.lower(): field for field in ("description", "title", "annotations", "mimeType")}
_TOOL_SPELLINGS = {**_FIELD_SPELLINGS, "outputschema": "outputSchema"}
_SCHEME = r"[A-Za-z][A-Za-z0-9+.-]*:"
# RFC 6570, plus the hyphen in names that every SDK's matcher takes.
_VARIABLE = r"[\w%.-]+(?:\*|:[1-9]\d{0,3})?"


def field_findings(entry: Entry) -> Iterator[Finding]:
    ignored = list(_ignored_fields(entry))
    for path, meant in ignored:
        yield entry.finding(FIELD_IGNORED, path, f"clients ignore {shorten(path[1:])}: the field is {meant}")
    if all(meant != "description" for _, meant in ignored):
        yield from _description_findings(entry)
    yield from _icon_findings(entry)
    identity = entry.item.get(entry.section.identity)
    if not isinstance(identity, str) or not identity.strip():
        return
    if entry.section is TOOLS:
        yield from _tool_findings(entry, identity)
    elif entry.section is RESOURCES:
        yield from _uri_findings(entry, identity)
    elif entry.section is TEMPLATES:
        yield from _template_findings(entry, identity)


def _annotations(entry: Entry) -> JsonObject:
    annotations = entry.item.get("annotations")
    return annotations if isinstance(annotations, dict) else {}


def _ignored_fields(entry: Entry) -> Iterator[tuple[str, str]]:
    """The place of each field that was surely meant to be another, which is absent."""
    is_tool = entry.section is TOOLS
    hints = _annotations(entry)
    for key, value in entry.item.items():
        spelling = key.replace("_", "").replace("-", "").lower()
        if value is None:
            continue
        if (meant := (_TOOL_SPELLINGS if is_tool else _FIELD_SPELLINGS).get(spelling)) and meant not in entry.item:
            yield pointer([key]), meant
        elif is_tool and spelling.endswith("hint") and (meant := _HINT_SPELLINGS.get(spelling)) and meant not in hints:
            yield pointer([key]), f"annotations/{meant}"
    for key, value in hints.items() if is_tool else ():
        meant = _HINT_SPELLINGS.get(key.replace("_", "").replace("-", "").lower())
        if meant and meant not in hints and value is not None:
            yield pointer(["annotations", key]), f"annotations/{meant}"


def _description_findings(entry: Entry) -> Iterator[Finding]:
    description = entry.item.get("description", "")
    if entry.section in (TOOLS, PROMPTS) and isinstance(description, str) and not description.strip():
        message = "its description is empty" if "description" in entry.item else "has no description"
        severity = None if entry.section is TOOLS else Severity.INFO
        yield entry.finding(DESCRIPTION_MISSING, "/description", message, severity=severity)


def _icon_findings(entry: Entry) -> Iterator[Finding]:
    icons = entry.item.get("icons")
    for index, icon in enumerate(icons if isinstance(icons, list) else ()):
        source = icon.get("src") if isinstance(icon, dict) else None
        if isinstance(source, str) and not source[:6].lower().startswith(("https:", "data:")):
            yield entry.finding(ICON_SOURCE, f"/icons/{index}/src", "an icon is neither an https: nor a data: URI")


def _tool_findings(entry: Entry, name: str) -> Iterator[Finding]:
    if odd := re.findall(r"[^A-Za-z0-9_.-]", name):
        yield entry.finding(NAME_FORMAT, "/name", f"its name holds {listing(map(one_line, dict.fromkeys(odd)))}")
    elif len(name) > _LONGEST_NAME:
        yield entry.finding(NAME_FORMAT, "/name", f"its name is longer than {_LONGEST_NAME} characters")
    hints = _annotations(entry)
    if hints.get("readOnlyHint") is True and hints.get("destructiveHint") is True:
        yield entry.finding(HINTS_CONFLICT, "/annotations", "is marked both read-only and destructive")


def _uri_findings(entry: Entry, uri: str) -> Iterator[Finding]:
    if not re.match(_SCHEME, uri):
        yield entry.finding(URI_INVALID, "/uri", "its URI has no scheme")
    elif re.match(r"[A-Za-z]:\\", uri):
        yield entry.finding(URI_INVALID, "/uri", "its URI is a Windows path")
    elif re.search(r"\{\w+\}", uri):
        yield entry.finding(URI_INVALID, "/uri", "its URI is a template")
    elif re.search(r'[\x00-\x20"<>\\{}\x7f]', uri):
        yield entry.finding(URI_INVALID, "/uri", "its URI holds characters that need encoding", severity=Severity.INFO)


def _template_findings(entry: Entry, template: str) -> Iterator[Finding]:
    literal = re.sub(rf"\{{[+#./;?&]?{_VARIABLE}(?:,{_VARIABLE})*\}}", "", template)
    if wrong := re.search(r"\{[^{}]*\}", literal):
        message = f"{shorten(wrong[0], 60)} is not an RFC 6570 expression"
    elif "{" in literal or "}" in literal:
        message = "its braces do not pair up"
    elif not re.match(rf"(?:{_SCHEME}|[A-Za-z0-9+.-]*\{{)", template):
        message = "its URIs have no scheme"
    elif literal == template and re.search(r"/(?::\w+|<\w+>)", template):
        message = "it has no {variable}; :name and <name> are taken literally"
    else:
        return
    yield entry.finding(TEMPLATE_INVALID, "/uriTemplate", message)
