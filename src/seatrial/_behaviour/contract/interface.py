"""Whether a server's lists provide what a contract relies on. Nothing else about them matters."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping

from seatrial._behaviour.contract.file import release_of
from seatrial._behaviour.contract.model import Contract, PromptUse, ResourceUse, ToolUse
from seatrial._behaviour.contract.parameters import sent_schema
from seatrial._behaviour.paths import path_text
from seatrial._core.findings import Finding, Severity
from seatrial._core.json_values import ABSENT, JsonObject, pointer, pointer_parts
from seatrial._core.rules import Rule, register
from seatrial._drift.renames import renamed_arguments, renamed_items
from seatrial._drift.schemas.findings import schema_findings
from seatrial._schema.compatibility import obstacle
from seatrial._snapshot.model import PROMPTS, Snapshot, keyed

_UPDATE = "Restore it on the server, or change the consumer and then its contract."
_IGNORED = "is not listed, so its value is ignored"

MISSING = register(
    "contract.missing",
    Severity.BREAKING,
    why="The consumer uses a tool, prompt or resource that the server does not offer under that name.",
    fix=_UPDATE,
)
INPUT = register(
    "contract.input",
    Severity.BREAKING,
    why="The server refuses, or ignores, arguments that the consumer sends.",
    fix="Accept them on the server, or change the consumer and then its contract.",
)
OUTPUT = register(
    "contract.output",
    Severity.BREAKING,
    why="The server's output schema allows a result that the consumer cannot read.",
    fix=_UPDATE,
)
VERSION = register(
    "contract.version",
    Severity.BREAKING,
    why="The server is older than the contract's minVersion, or has no version to compare with it.",
    fix="Upgrade the server, or lower minVersion.",
)
CHANGED = register(
    "contract.changed",
    Severity.WARNING,
    why="Every call is still valid, but a format, a MIME type or an optional part that the consumer uses has changed.",
    fix="Check that the consumer copes, and update its contract.",
)
UNDECIDED = register(
    "contract.undecided",
    Severity.WARNING,
    why="It could be neither proved nor refuted that the server's schema fits the consumer's.",
    fix="Compare the two schemas yourself, or simplify the one in the contract.",
)
UNLISTED = register(
    "contract.unlisted",
    Severity.BREAKING,
    why="Under --policy strict, the contract lists all the tools and prompts that the server may offer.",
    fix="Review it, and add it to the contract.",
)


def interface_findings(contract: Contract, snapshot: Snapshot) -> Iterator[Finding]:
    yield from _version(contract.min_version, snapshot.server_version)
    described = {name: _as_listed(use) for name, use in contract.tools.items()}
    renamed = renamed_items(described, snapshot.tools)
    for name, tool_use in contract.tools.items():
        if name in snapshot.tools:
            yield from _input(name, tool_use, snapshot.tools[name])
            yield from _output(name, tool_use, snapshot.tools[name])
        elif tool_use.required:
            yield _missing("tool", name, renamed)
    renamed = renamed_items({name: {} for name in contract.prompts}, snapshot.prompts)
    for name, prompt_use in contract.prompts.items():
        if name in snapshot.prompts:
            yield from _arguments(name, prompt_use, snapshot.prompts[name])
        elif prompt_use.required:
            yield _missing("prompt", name, renamed)
    for uri, resource_use in contract.resources.items():
        if (listed := resource_for(uri, snapshot)) is not None:
            yield from _mime_type(uri, resource_use, listed)
        elif resource_use.required:
            yield _missing("resource", uri, {})


def unlisted_findings(contract: Contract, snapshot: Snapshot) -> Iterator[Finding]:
    for kind, used, offered in (
        ("tool", contract.tools, snapshot.tools),
        ("prompt", contract.prompts, snapshot.prompts),
    ):
        for name in offered:
            if name not in used:
                yield UNLISTED.finding(f"the {kind} is not in the contract", kind=kind, name=name, key=_key(kind))


def resource_for(uri: str, snapshot: Snapshot) -> JsonObject | None:
    """The resource or template with this URI, or a template that gives it. A variable's name is only spelling."""
    if uri in snapshot.resources or uri in snapshot.resource_templates:
        return snapshot.resources.get(uri) or snapshot.resource_templates[uri]
    for template, listed in snapshot.resource_templates.items():
        if _without_variable_names(template) == _without_variable_names(uri) or (
            "{" not in re.sub(r"\$\{env:\w+\}", "", uri) and _template_matches(template, uri)
        ):
            return listed
    return None


def _without_variable_names(template: str) -> str:
    return re.sub(r"\{([+#./]?)\w+\}", r"{\1}", template)


def _template_matches(template: str, uri: str) -> bool:
    ends = {0}  # each place in the URI that the template so far can reach; a regex could backtrack for ever
    for part in re.split(r"(\{[^{}]*\})", template):
        if not part.startswith("{"):
            ends = {end + len(part) for end in ends if uri.startswith(part, end)}
        elif part[1:2] in "+#/?&" and ends:
            ends = set(range(min(ends), len(uri) + 1))
        else:
            ends = {stop for end in ends for stop in range(end + 1, f"{uri}/".index("/", end) + 1)}
    return len(uri) in ends


def _version(least: str, version: str) -> Iterator[Finding]:
    if least and release_of(version) < release_of(least):
        message = f"the contract needs version {least} or later, and the server's is {version or 'not given'}"
        yield VERSION.finding(message, before=least, after=version)


def _as_listed(use: ToolUse) -> JsonObject:
    properties = {name: parameter.keywords for name, parameter in (use.parameters or {}).items()}
    return {"description": use.description, "inputSchema": use.sends or {"properties": properties}}


def _key(kind: str) -> str:
    """The end of a finding's id that tells a prompt from a tool of the same name."""
    return "prompt" if kind == "prompt" else ""


def _missing(kind: str, name: str, renamed: Mapping[str, str]) -> Finding:
    message = f"the {kind} is now called {renamed[name]}" if name in renamed else f"the server has no such {kind}"
    return MISSING.finding(message, kind=kind, name=name, key=_key(kind), after=renamed.get(name, ABSENT))


def _input(name: str, use: ToolUse, tool: JsonObject) -> Iterator[Finding]:
    accepted = tool.get("inputSchema") or {"type": "object"}
    if use.sends is None and use.parameters is None:
        return
    if reason := obstacle(accepted):
        yield UNDECIDED.finding(f"its input schema cannot be compared: {reason}", kind="tool", name=name)
        return
    sends = use.sends or sent_schema(use.parameters or {}, accepted)
    # The short form lists optional parameters that may never be sent.
    maybe = {pointer([key]) for key, parameter in (use.parameters or {}).items() if not parameter.always_sent}
    for found in schema_findings(name, "input", sends, accepted):
        if found.rule == "input.unlisted":
            message = f"{path_text(tuple(pointer_parts(found.path)))} {_IGNORED}"
            yield _restated(CHANGED if found.path in maybe else INPUT, found, message)
        elif found.severity is Severity.BREAKING:
            yield _restated(INPUT, found)
        elif found.rule == "input.undecided":
            yield _restated(UNDECIDED, found)
        elif (
            found.rule == "input.required-with-default"
            or (found.rule == "input.format" and found.after is not None)
            or (found.rule == "input.default" and found.before is not None and use.sends is not None)
        ):
            yield _restated(CHANGED, found)


def _output(name: str, use: ToolUse, tool: JsonObject) -> Iterator[Finding]:
    if use.reads is None:
        return
    if tool.get("outputSchema") is None:
        message = "the tool has no output schema, so it promises no structured result"
        yield OUTPUT.finding(message, kind="tool", name=name)
        return
    for found in schema_findings(name, "output", use.reads, tool["outputSchema"]):
        if found.severity is Severity.BREAKING:
            yield _restated(OUTPUT, found)
        elif found.rule == "output.undecided":
            yield _restated(UNDECIDED, found)
        elif found.rule in ("output.restructured", "output.format") and found.before is not None:
            yield _restated(CHANGED, found)


def _restated(rule: Rule, found: Finding, message: str = "") -> Finding:
    """A drift finding under a contract's rule. The drift rule stays in the id, which keeps it unique."""
    values = {key: value for key, value in found.to_dict().items() if key in ("before", "after", "witness")}
    own_key = found.id.removeprefix(":".join(filter(None, (found.rule, found.name, found.path))))
    key = found.rule.removeprefix(rule.id.partition(".")[2] + ".") + own_key
    return rule.finding(message or found.message, kind="tool", name=found.name, path=found.path, key=key, **values)


def _arguments(name: str, use: PromptUse, prompt: JsonObject) -> Iterator[Finding]:
    if use.arguments is None:
        return
    listed = prompt.get("arguments")
    taken = keyed(PROMPTS, listed if isinstance(listed, list) else ())
    gone: dict[str, JsonObject] = {argument: {} for argument in use.arguments if argument not in taken}
    renamed = renamed_arguments(gone, {key: item for key, item in taken.items() if key not in use.arguments})
    faults = {argument: f"is now called {renamed[argument]}" if argument in renamed else _IGNORED for argument in gone}
    for argument, item in taken.items():
        if item.get("required") and not use.arguments.get(argument) and argument not in renamed.values():
            faults[argument] = "is required, and the consumer does not always send it"
    for argument, fault in faults.items():
        path = pointer(("arguments", argument))
        yield INPUT.finding(f"argument {argument} {fault}", kind="prompt", name=name, path=path)


def _mime_type(uri: str, use: ResourceUse, listed: JsonObject) -> Iterator[Finding]:
    before, after = use.mime_type, listed.get("mimeType")
    if before and _media_type(before) != _media_type(str(after)):
        message = f"its MIME type is {after or 'not given'}, not {before}"
        yield CHANGED.finding(message, kind="resource", name=uri, path="/mimeType", before=before, after=after)


def _media_type(mime_type: str) -> str:
    return mime_type.partition(";")[0].strip().lower()
