"""Rules for the plain fields of an item: its name, description, annotations, icons and URI."""

from __future__ import annotations

import re
from collections.abc import Iterator

from seatrial._core.findings import Severity
from seatrial._core.json_values import JsonObject, one_line, pointer
from seatrial._core.rules import Evidence, rule
from seatrial._core.text import listing, shorten
from seatrial._health.catalog.entry import Entry
from seatrial._snapshot.apps import POLICY_FIELDS, link_of, ui_of
from seatrial._snapshot.model import PROMPTS, RESOURCES, TEMPLATES, TOOLS

_LONGEST_NAME = 128
_HINTS = ("readOnlyHint", "destructiveHint", "idempotentHint", "openWorldHint")
_HINT_SPELLINGS = {spelling: hint for hint in _HINTS for spelling in (hint.lower(), hint.lower().removesuffix("hint"))}
_FIELD_SPELLINGS = {field.lower(): field for field in ("description", "title", "annotations", "mimeType")}
_TOOL_SPELLINGS = {**_FIELD_SPELLINGS, "outputschema": "outputSchema"}
_SCHEME = r"[A-Za-z][A-Za-z0-9+.-]*:"
# RFC 6570, plus the hyphen in names that every SDK's matcher takes.
_VARIABLE = r"[\w%.-]+(?:\*|:[1-9]\d{0,3})?"


@rule(
    "catalog.field-ignored",
    Severity.WARNING,
    on=Entry,
    why="Clients drop a field that is misspelled or in the wrong place without a word, so a hint or schema that the "
    "author wrote has no effect.",
    fix="Use the specification's camelCase names, with hints inside `annotations`. With pydantic, dump by_alias=True.",
    spec="2025-11-25/schema#tool",
)
def field_ignored(entry: Entry) -> Iterator[Evidence]:
    for path, meant in _ignored_fields(entry):
        yield entry.evidence(path, f"clients ignore {shorten(path[1:])}: the field is {meant}")


def _annotations(entry: Entry) -> JsonObject:
    annotations = entry.item.get("annotations")
    return annotations if isinstance(annotations, dict) else {}


def _ignored_fields(entry: Entry) -> Iterator[tuple[str, str]]:
    """The path of each misspelled or misplaced field, and the absent field that it was meant to be."""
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


@rule(
    "catalog.description-missing",
    Severity.WARNING,
    on=Entry,
    why="A model chooses a tool by its description, and has only the name to go on without one. For a prompt, which "
    "people choose, this is info.",
    fix="Say in a sentence or two what it does and when to use it.",
    spec="2025-11-25/server/tools#tool",
)
def description_missing(entry: Entry) -> Iterator[Evidence]:
    description = entry.item.get("description", "")
    is_blank = entry.section in (TOOLS, PROMPTS) and isinstance(description, str) and not description.strip()
    if is_blank and all(meant != "description" for _, meant in _ignored_fields(entry)):
        message = "its description is empty" if "description" in entry.item else "has no description"
        yield entry.evidence("/description", message, None if entry.section is TOOLS else Severity.INFO)


@rule(
    "catalog.icon-source",
    Severity.INFO,
    on=Entry,
    why="Clients load icons only from https: and data: URIs, so this one is never shown.",
    fix="Serve the icon over HTTPS, or embed it as a data: URI.",
    spec="2025-11-25/basic#icons",
)
def icon_source(entry: Entry) -> Iterator[Evidence]:
    icons = entry.item.get("icons")
    for index, icon in enumerate(icons if isinstance(icons, list) else ()):
        source = icon.get("src") if isinstance(icon, dict) else None
        if isinstance(source, str) and not source[:6].lower().startswith(("https:", "data:")):
            yield entry.evidence(f"/icons/{index}/src", "an icon is neither an https: nor a data: URI")


@rule(
    "catalog.name-format",
    Severity.WARNING,
    on=Entry,
    why="The specification advises tool names of at most 128 ASCII letters, digits, `_`, `-` and `.`. Hosts rewrite "
    "or refuse others.",
    fix="Use letters, digits, _ and -, and put the readable form in `title`.",
    spec="2025-11-25/server/tools#tool-names",
)
def name_format(entry: Entry) -> Iterator[Evidence]:
    name = entry.identity if entry.section is TOOLS else ""
    if odd := re.findall(r"[^A-Za-z0-9_.-]", name):
        yield entry.evidence("/name", f"its name holds {listing(map(one_line, dict.fromkeys(odd)))}")
    elif len(name) > _LONGEST_NAME:
        yield entry.evidence("/name", f"its name is longer than {_LONGEST_NAME} characters")


@rule(
    "catalog.hints-conflict",
    Severity.INFO,
    on=Entry,
    why="Hosts run a read-only tool without asking. One that also claims to be destructive is treated differently "
    "from host to host, and seatrial calls it only when you name it.",
    fix="Set readOnlyHint: true only on a tool that changes nothing, and then set destructiveHint: false or omit it.",
    spec="2025-11-25/schema#toolannotations",
)
def hints_conflict(entry: Entry) -> Iterator[Evidence]:
    hints = _annotations(entry) if entry.section is TOOLS and entry.identity else {}
    if hints.get("readOnlyHint") is True and hints.get("destructiveHint") is True:
        yield entry.evidence("/annotations", "is marked both read-only and destructive")


@rule(
    "catalog.uri-invalid",
    Severity.WARNING,
    on=Entry,
    why="Clients that parse a resource's URI lose the resource or the list when it has no scheme, and send back "
    "another spelling when it holds characters that need encoding.",
    fix="Use an absolute, percent-encoded URI such as notes://2025/first%20draft. List a URI with {variables} as a "
    "resource template.",
    spec="2025-11-25/server/resources#common-uri-schemes",
)
def uri_invalid(entry: Entry) -> Iterator[Evidence]:
    if entry.section is not RESOURCES or not (uri := entry.identity):
        return
    if not re.match(_SCHEME, uri):
        yield entry.evidence("/uri", "its URI has no scheme")
    elif re.match(r"[A-Za-z]:\\", uri):
        yield entry.evidence("/uri", "its URI is a Windows path")
    elif re.search(r"\{\w+\}", uri):
        yield entry.evidence("/uri", "its URI is a template")
    elif re.search(r'[\x00-\x20"<>\\{}\x7f]', uri):
        yield entry.evidence("/uri", "its URI holds characters that need encoding", Severity.INFO)


@rule(
    "catalog.template-invalid",
    Severity.WARNING,
    on=Entry,
    why="A client cannot fill in a template that is not RFC 6570, so its resources cannot be read.",
    fix="Write variables as {name}, with letters, digits and _ in the name. Use {+path} for one that holds slashes.",
    spec="2025-11-25/server/resources#resource-templates",
)
def template_invalid(entry: Entry) -> Iterator[Evidence]:
    if entry.section is not TEMPLATES or not (template := entry.identity):
        return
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
    yield entry.evidence("/uriTemplate", message)


@rule(
    "catalog.app-link",
    Severity.WARNING,
    on=Entry,
    why="A host finds a tool's app, and who may call the tool, in its _meta.ui. It passes over what it cannot read.",
    fix='Write "ui": {"resourceUri": "ui://NAME", "visibility": ["model", "app"]}. The csp and permissions belong in '
    "the _meta.ui of the resource's contents.",
)
def app_link(entry: Entry) -> Iterator[Evidence]:
    if entry.section is not TOOLS:
        return
    ui, link = ui_of(entry.item), link_of(entry.item)
    if link is not None and not (isinstance(link, str) and link.startswith("ui://")):
        path = "/_meta/ui/resourceUri" if "resourceUri" in ui else "/_meta/ui~1resourceUri"
        yield entry.evidence(path, "the URI of its app does not begin with ui://")
    audience = ui.get("visibility")
    if audience is not None and not (isinstance(audience, list) and all(one in ("model", "app") for one in audience)):
        yield entry.evidence("/_meta/ui/visibility", 'its visibility is not a list of "model" and "app"')
    for field in POLICY_FIELDS:
        if ui.get(field):
            yield entry.evidence(f"/_meta/ui/{field}", f"it has {field} in its _meta.ui, where hosts do not look")
