"""What gets called, with which arguments, and why the rest does not."""

from __future__ import annotations

import json
import os
import re
from collections.abc import Iterator, Mapping
from dataclasses import replace
from fnmatch import fnmatchcase
from typing import NamedTuple
from urllib.parse import unquote

from seatrial._calls.folders import Folders
from seatrial._calls.model import Case, Kind, Purpose, template_variables
from seatrial._calls.parameter_kinds import is_source_path, stands_for
from seatrial._calls.permissions import Refusal, is_named, is_read_only, is_repeatable
from seatrial._calls.settings import ProbeSettings, ToolSettings
from seatrial._core.json_values import Json, JsonObject, same_json
from seatrial._core.secrets import MASK
from seatrial._core.text import count
from seatrial._schema.compatibility import obstacle
from seatrial._schema.examples import invalid_arguments, valid_arguments
from seatrial._schema.string_kinds import string_kind
from seatrial._schema.validation import SchemaError, is_valid
from seatrial._schema.variants import variants_of
from seatrial._schema.walk import Document, subschemas
from seatrial._snapshot.model import Snapshot
from seatrial._snapshot.order import ordered_schema

_REMOTE = r"(?i)(?:^|[^a-z])(?:https?|s?ftps?|wss?|ssh|smb)://|^git://|^file://(?!/|localhost/|\{)|^\{"
_WAITS = r"(?i)timeout|duration|delay|sleep|wait|interval|seconds|(?:^|_)(?:ms|secs?)$"


class Subject(NamedTuple):
    """A tool, prompt, resource or template, and the calls to make to it."""

    kind: Kind
    name: str
    item: JsonObject
    valid: tuple[Case, ...]
    invalid: tuple[Case, ...] = ()
    spare: tuple[Case, ...] = ()  # valid too, and tried only until some call is answered
    maps: tuple[str, ...] = ()

    @property
    def repeatable(self) -> bool:
        return self.kind != "tool" or is_repeatable(self.item)


class Skipped(NamedTuple):
    kind: str
    name: str
    reason: str  # it follows the name, as in "is marked destructive"


def plan_for(
    snapshot: Snapshot, settings: ProbeSettings, folders: Folders, other: Snapshot | None = None
) -> tuple[list[Subject], list[Skipped]]:
    """`other` is a second server that must allow each call too. Tools that write come last, after all reading."""
    planner = Planner(settings, folders)
    entries = [planner.tool(name, tool, other) for name, tool in sorted(snapshot.tools.items())]
    entries += [planner.prompt(name, prompt) for name, prompt in sorted(snapshot.prompts.items())]
    entries += [planner.resource(uri, resource) for uri, resource in sorted(snapshot.resources.items())]
    entries += [planner.template(uri, template) for uri, template in sorted(snapshot.resource_templates.items())]
    subjects = sorted((entry for entry in entries if isinstance(entry, Subject)), key=lambda one: not one.repeatable)
    return subjects, [entry for entry in entries if isinstance(entry, Skipped)]


class Planner:
    """Makes cases from a catalog's schemas and the user's settings. The same input always gives the same cases."""

    def __init__(self, settings: ProbeSettings, folders: Folders) -> None:
        self.settings, self.folders, self.folder = settings, folders, folders.scratch
        self.reads_left = settings.max_resources

    def valid_cases(self, tool: JsonObject) -> tuple[Case, ...]:
        """The user's arguments, or else minimal, full and boundary ones. Empty if none is safe to make up."""
        name, schema = tool["name"], input_schema(tool)
        given = self.settings.tools.get(name, ToolSettings()).arguments
        return _numbered([Case(name, arguments, label="given") for arguments in given] or self._valid(name, schema))

    def invalid_cases(self, tool: JsonObject) -> tuple[Case, ...]:
        """Calls with one fault each.

        A server rightly fills in a default, whatever `required` says, and one that takes a long wait would hang.
        """
        schema = input_schema(tool)
        properties = schema["properties"] if isinstance(schema.get("properties"), dict) else {}
        defaulted = {name for name, member in properties.items() if isinstance(member, dict) and "default" in member}
        return tuple(
            Case(tool["name"], value, Purpose.INVALID, label, parameter=name)
            for label, value, name in invalid_arguments(schema, values=self._values(schema), folder=self.folder)
            if not (label == "missing-required" and name in defaulted)
            and not (label == "out-of-range" and _is_a_wait(name, value[name]))
        )

    def tool(self, name: str, tool: JsonObject, other: Snapshot | None) -> Subject | Skipped:
        if refusal := self.settings.leave.refusal(tool):
            return Skipped("tool", name, refusal)
        if other and name in other.tools and (refusal := self.settings.leave.refusal(other.tools[name])):
            return Skipped("tool", name, f"{refusal} on the other server")
        if not (valid := self.valid_cases(tool)):
            return Skipped("tool", name, "takes no arguments that are safe to make up; give some in probe.tools")
        # Only a tool that says that it reads is let near a folder that is not ours.
        moved = self.folders.elsewhere(valid[0].arguments) if is_read_only(tool) else ()
        spare = tuple(Case(name, other, label=label) for label, other in moved if _fits(input_schema(tool), other))
        maps = self.settings.tools.get(name, ToolSettings()).maps
        return Subject("tool", name, tool, valid, self.invalid_cases(tool), spare, maps)

    def prompt(self, name: str, prompt: JsonObject) -> Subject | Skipped:
        if reason := self._is_skipped(name):
            return Skipped("prompt", name, reason)
        listed = prompt["arguments"] if isinstance(prompt.get("arguments"), list) else []
        arguments = {one["name"]: one for one in listed if isinstance(one, dict) and isinstance(one.get("name"), str)}
        required = [key for key, argument in arguments.items() if argument.get("required") is True]
        valid = _numbered(self._texts("prompt", name, sorted(arguments), sorted(required)))
        if not valid:
            return Skipped("prompt", name, "takes no arguments that are safe to make up; give some in probe.values")
        invalid = Case(name, {}, Purpose.INVALID, "missing-required", "prompt", min(required, default=""))
        return Subject("prompt", name, prompt, valid, (invalid,) if required else ())

    def resource(self, uri: str, resource: JsonObject) -> Subject | Skipped:
        if reason := self._why_not_readable(uri):
            return Skipped("resource", uri, reason)
        if self.reads_left <= 0:
            most = count(self.settings.max_resources, "resource")
            return Skipped("resource", uri, f"is past the first {most} (probe.max_resources)")
        self.reads_left -= 1
        return Subject("resource", uri, resource, (Case(uri, {}, label="minimal", kind="resource"),))

    def template(self, uri: str, template: JsonObject) -> Subject | Skipped:
        if reason := self._why_not_readable(uri):
            return Skipped("template", uri, reason)
        names = template_variables(uri)
        if not (cases := self._texts("template", uri, names, names)):
            return Skipped("template", uri, "takes no values that are safe to make up; give some in probe.values")
        return Subject("template", uri, template, (cases[0],))

    def _is_skipped(self, name: str) -> str:
        return Refusal.SKIPPED if is_named({"name": name}, self.settings.skip) else ""

    def _why_not_readable(self, uri: str) -> str:
        if re.search(_REMOTE, unquote(uri)):
            return "could make the server fetch a remote URL"
        return self._is_skipped(uri) or ("has a secret in its URI" if MASK in uri else "")

    def _texts(self, kind: Kind, subject: str, names: list[str], required: list[str]) -> list[Case]:
        """Cases for a prompt or template. These take only text, so a number from the settings is spelled out."""
        schema = {"type": "object", "properties": {name: {"type": "string"} for name in names}, "required": required}
        values = {name: v if isinstance(v, str) else json.dumps(v) for name, v in self._values(schema).items()}
        examples = valid_arguments(schema, values=values, folder=self.folder)
        return [Case(subject, one.value, label=one.label, kind=kind) for one in examples]

    def _valid(self, name: str, schema: JsonObject) -> list[Case]:
        cases: list[Case] = []
        for example in valid_arguments(schema, values=self._values(schema), folder=self.folder):
            arguments = example.value
            if example.label == "boundary":  # the longest wait that a tool allows would pass for a hang
                arguments = arguments | {key: v for key, v in cases[-1].arguments.items() if _is_a_wait(key, v)}
            if not any(same_json(arguments, case.arguments) for case in cases):
                cases.append(Case(name, arguments, label=example.label))
        return cases

    def _values(self, schema: JsonObject) -> Mapping[str, Json]:
        """The user's values for the parameters of one schema, and harmless ones. A name wins over a pattern."""
        given = self.settings.values
        tables = [part["properties"] for _, part in subschemas(schema) if isinstance(part.get("properties"), dict)]
        names = {name for table in tables for name in table}
        matched = {name: given[glob] for glob in reversed(list(given)) for name in names if fnmatchcase(name, glob)}
        return {**dict(self._unnamed_places(schema, tables)), **matched, **given}

    def _unnamed_places(self, schema: JsonObject, tables: list[JsonObject]) -> Iterator[tuple[str, Json]]:
        """For a host or path that only its description or its neighbour gives away, a plain word is not harmless."""
        if obstacle(schema):
            return
        document = Document(schema)
        for table in tables:
            for name, member in table.items():
                variants = variants_of(document, [member])
                sort = "path" if is_source_path(name, table) else stands_for(name, variants)
                if sort in ("host", "path") and not string_kind(name, variants):
                    place = "localhost" if sort == "host" else os.path.join(self.folder, "example.txt")
                    if any(variant.allows("string") for variant in variants):
                        yield name, place
                    elif any(variant.allows("array") for variant in variants):
                        yield name, [place]


def input_schema(tool: JsonObject) -> JsonObject:
    """The tool's schema in one order, so that the calls do not depend on the order in which it lists parameters."""
    schema = tool["inputSchema"] if isinstance(tool.get("inputSchema"), dict) else {"type": "object"}
    ordered: JsonObject = json.loads(json.dumps(ordered_schema(schema), sort_keys=True))
    return ordered


def _fits(schema: JsonObject, arguments: Json) -> bool:
    try:
        return is_valid(schema, arguments)
    except SchemaError:
        return False


def _is_a_wait(name: str, value: Json) -> bool:
    return type(value) in (int, float) and bool(re.search(_WAITS, re.sub(r"(?<=[a-z])(?=[A-Z])", "_", name)))


def _numbered(cases: list[Case]) -> tuple[Case, ...]:
    """Labels that tell the calls apart: boundary, boundary-2."""
    numbers = ([case.label for case in cases[: index + 1]].count(one.label) for index, one in enumerate(cases))
    return tuple(
        case if number == 1 else replace(case, label=f"{case.label}-{number}")
        for case, number in zip(cases, numbers, strict=True)
    )
