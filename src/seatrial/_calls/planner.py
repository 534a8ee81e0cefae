"""What gets called, with which arguments, and why the rest does not."""

from __future__ import annotations

import json
import os
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase
from typing import NamedTuple
from urllib.parse import unquote

from seatrial._calls.folders import Folders
from seatrial._calls.model import Case, Kind, Origin, Purpose, Result, Source, template_variables
from seatrial._calls.names import subject_entity
from seatrial._calls.parameters import NAMING_ROLES, Parameter, Role, Signature, is_a_wait, is_source_path, stands_for
from seatrial._calls.permissions import Refusal, is_named, is_read_only, is_repeatable
from seatrial._calls.settings import ProbeSettings, ToolSettings
from seatrial._core.json_values import ABSENT, Json, JsonObject, same_json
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
_MADE_UP = Origin(None, Source.MADE_UP)


@dataclass(frozen=True, eq=False)
class Subject:
    """A tool, prompt, resource or template, its parameters, and the fixed calls to make to it."""

    kind: Kind
    name: str
    item: JsonObject
    signature: Signature
    valid: tuple[Case, ...]
    invalid: tuple[Case, ...] = ()
    spare: tuple[Case, ...] = ()  # valid too, and tried only until some call is answered
    maps: tuple[str, ...] = ()
    takes_learned_values: bool = True

    @property
    def repeatable(self) -> bool:
        return self.kind != "tool" or is_repeatable(self.item)

    def place_of(self, case: Case) -> int:
        """Where a fixed call stands among the others."""
        return [one.label for one in (*self.valid, *self.spare)].index(case.label)

    def given(self, parameter: Parameter) -> Origin | None:
        """The user's own value for a parameter."""
        origins = (case.origins.get(parameter.path) for case in self.valid)
        return next((origin for origin in origins if origin and origin.source is Source.GIVEN), None)

    def made_up(self, case: Case) -> list[Parameter]:
        """The parameters whose values are our guesses, so that a refusal of them proves nothing."""
        holders = {one.path[:1] for one in self.signature.parameters if len(one.path) > 1}
        return [
            one
            for one in self.signature.parameters
            if (value := one.value_in(case.arguments)) is not ABSENT
            and (one.path not in holders or not value)
            and one.role is not Role.CHOICE
            and not same_json(value, one.default)
            and case.origins.get(one.path, _MADE_UP).is_guess
        ]

    def is_reached_by(self, result: Result) -> bool:
        """Whether a call succeeded, and not with word that the thing it names does not exist."""
        if not (result.tells_of_absence and result.said.is_denial):
            return result.succeeded
        said, arguments = result.said, result.case.arguments
        return not any(
            said.echoes(one.item_in(arguments)) or said.denies(one.entity) for one in self._names_in(result.case)
        )

    def fits(self, parameter: Parameter, value: Json) -> bool:
        return self.signature.fits(parameter, parameter.converted(value))

    def with_values(
        self, base: Case, values: Mapping[Parameter, Origin], purpose: Purpose, *, whole: bool = False
    ) -> Case | None:
        """`base` with other values, or None if the schema refuses. Unless `whole`, a list gets its value as an item."""
        arguments, origins = base.arguments, dict(base.origins)
        for parameter, origin in values.items():
            value = origin.value if whole or origin.value is ABSENT else parameter.converted(origin.value)
            arguments = self.signature.changed(arguments, parameter, value)
            origins = {path: one for path, one in origins.items() if path[: len(parameter.path)] != parameter.path}
            origins |= {} if value is ABSENT else {parameter.path: origin}
        case = Case(self.name, arguments, purpose, "learned", self.kind, origins=origins)
        return case if self.signature.accepts(arguments) else None

    def _names_in(self, case: Case) -> list[Parameter]:
        return [one for one in self.signature.having(*NAMING_ROLES) if one.item_in(case.arguments) is not ABSENT]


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
        return self._planned(tool)[1]

    def _planned(self, tool: JsonObject) -> tuple[Signature, tuple[Case, ...]]:
        name, schema = tool["name"], input_schema(tool)
        signature, cases = self._made_up("tool", name, schema, tool, self._values(schema))
        if given := self.settings.tools.get(name, ToolSettings()).arguments:
            cases = [_with_origins(Case(name, one, label="given"), signature, None) for one in given]
        return signature, _numbered(cases)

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
        signature, valid = self._planned(tool)
        if not valid:
            return Skipped("tool", name, "takes no arguments that are safe to make up; give some in probe.tools")
        # Only a tool that says that it reads is let near a folder that is not ours.
        moved = self.folders.elsewhere(valid[0].arguments) if is_read_only(tool) else ()
        spare = tuple(Case(name, other, label=label) for label, other in moved if _fits(input_schema(tool), other))
        maps = self.settings.tools.get(name, ToolSettings()).maps
        learns = self.settings.leave.gives_learned_values(tool)
        return Subject("tool", name, tool, signature, valid, self.invalid_cases(tool), spare, maps, learns)

    def prompt(self, name: str, prompt: JsonObject) -> Subject | Skipped:
        if reason := self._is_skipped(name):
            return Skipped("prompt", name, reason)
        listed = prompt["arguments"] if isinstance(prompt.get("arguments"), list) else []
        arguments = {one["name"]: one for one in listed if isinstance(one, dict) and isinstance(one.get("name"), str)}
        required = [key for key, argument in arguments.items() if argument.get("required") is True]
        signature, cases = self._texts("prompt", name, prompt, dict(sorted(arguments.items())), sorted(required))
        valid = _numbered(cases)
        if not valid:
            return Skipped("prompt", name, "takes no arguments that are safe to make up; give some in probe.values")
        invalid = Case(name, {}, Purpose.INVALID, "missing-required", "prompt", min(required, default=""))
        return Subject("prompt", name, prompt, signature, valid, (invalid,) if required else ())

    def resource(self, uri: str, resource: JsonObject) -> Subject | Skipped:
        if reason := self._why_not_readable(uri):
            return Skipped("resource", uri, reason)
        if self.reads_left <= 0:
            most = count(self.settings.max_resources, "resource")
            return Skipped("resource", uri, f"is past the first {most} (probe.max_resources)")
        self.reads_left -= 1
        return Subject(
            "resource", uri, resource, Signature({}, (), "", {}), (Case(uri, {}, label="minimal", kind="resource"),)
        )

    def template(self, uri: str, template: JsonObject) -> Subject | Skipped:
        if reason := self._why_not_readable(uri):
            return Skipped("template", uri, reason)
        names = template_variables(uri)
        signature, cases = self._texts("template", uri, template, {name: {} for name in names}, names)
        if not cases:
            return Skipped("template", uri, "takes no values that are safe to make up; give some in probe.values")
        return Subject("template", uri, template, signature, (cases[0],))

    def _is_skipped(self, name: str) -> str:
        return Refusal.SKIPPED if is_named({"name": name}, self.settings.skip) else ""

    def _why_not_readable(self, uri: str) -> str:
        if re.search(_REMOTE, unquote(uri)):
            return "could make the server fetch a remote URL"
        return self._is_skipped(uri) or ("has a secret in its URI" if MASK in uri else "")

    def _texts(
        self, kind: Kind, subject: str, item: JsonObject, arguments: Mapping[str, JsonObject], required: list[str]
    ) -> tuple[Signature, list[Case]]:
        """Cases for a prompt or template. These take only text, so a number from the settings is spelled out."""
        described = {
            name: {"type": "string", "description": str(one.get("description") or "")}
            for name, one in arguments.items()
        }
        schema = {"type": "object", "properties": described, "required": required}
        values = {name: v if isinstance(v, str) else json.dumps(v) for name, v in self._values(schema).items()}
        return self._made_up(kind, subject, schema, item, values)

    def _made_up(
        self, kind: Kind, name: str, schema: JsonObject, item: JsonObject, values: Mapping[str, Json]
    ) -> tuple[Signature, list[Case]]:
        examples = valid_arguments(schema, values=values, folder=self.folder)
        sample = next((one.value for one in examples if one.label == "full"), examples[0].value if examples else {})
        signature = Signature(schema, subject_entity(name), str(item.get("description") or ""), sample)
        given = self._given(schema)
        cases: list[Case] = []
        for example in examples:
            arguments = example.value
            if example.label == "boundary" and cases:  # the longest wait that a tool allows would pass for a hang
                arguments = arguments | {key: v for key, v in cases[-1].arguments.items() if _is_a_wait(key, v)}
            sent = _without_cursors(arguments, signature, given)
            if sent is not None and not any(same_json(sent, case.arguments) for case in cases):
                cases.append(_with_origins(Case(name, sent, label=example.label, kind=kind), signature, given))
        return signature, cases

    def _given(self, schema: JsonObject) -> Mapping[str, Json]:
        """The user's values for the parameters of one schema. A name wins over a pattern."""
        given, names = self.settings.values, {name for table in _tables_in(schema) for name in table}
        return {
            **{name: given[glob] for glob in reversed(list(given)) for name in names if fnmatchcase(name, glob)},
            **given,
        }

    def _values(self, schema: JsonObject) -> Mapping[str, Json]:
        """The user's values, and harmless ones for the parameters that need them."""
        return {**dict(self._unnamed_places(schema, _tables_in(schema))), **self._given(schema)}

    def _unnamed_places(self, schema: JsonObject, tables: list[JsonObject]) -> Iterator[tuple[str, Json]]:
        """For a host or path that only its description or its neighbour gives away, a plain word is not harmless."""
        if obstacle(schema):
            return
        document = Document(schema)
        for table in tables:
            for name, member in table.items():
                variants = variants_of(document, [member])
                kind = "path" if is_source_path(name, table) else stands_for(name, variants)
                if kind in ("host", "path") and not string_kind(name, variants):
                    place = "localhost" if kind == "host" else os.path.join(self.folder, "example.txt")
                    if any(variant.allows("string") for variant in variants):
                        yield name, place
                    elif any(variant.allows("array") for variant in variants):
                        yield name, [place]


def input_schema(tool: JsonObject) -> JsonObject:
    """The tool's schema in one order, so that the calls do not depend on the order in which it lists parameters."""
    schema = tool["inputSchema"] if isinstance(tool.get("inputSchema"), dict) else {"type": "object"}
    ordered: JsonObject = json.loads(json.dumps(ordered_schema(schema), sort_keys=True))
    return ordered


def signature_of(tool: JsonObject) -> Signature:
    """A tool's parameters, for judging calls that we did not make up."""
    return Signature(input_schema(tool), subject_entity(str(tool.get("name"))), str(tool.get("description") or ""), {})


def _tables_in(schema: JsonObject) -> list[JsonObject]:
    return [part["properties"] for _, part in subschemas(schema) if isinstance(part.get("properties"), dict)]


def _without_cursors(arguments: JsonObject, signature: Signature, given: Mapping[str, Json]) -> JsonObject | None:
    """A cursor is never made up. One that is required is null or empty, or else there is no call."""
    for cursor in signature.having(Role.CURSOR):
        if cursor.value_in(arguments) is not ABSENT and cursor.name not in given:
            blanks = (signature.changed(arguments, cursor, blank) for blank in (ABSENT, None, ""))
            if (blank := next(filter(signature.accepts, blanks), None)) is None:
                return None
            arguments = blank
    return arguments


def _with_origins(case: Case, signature: Signature, given: Mapping[str, Json] | None) -> Case:
    """The case, with the values that the user gave marked as such. With None the user gave them all."""
    origins = {}
    for parameter in signature.parameters:
        value = parameter.value_in(case.arguments)
        wanted = value if given is None else given.get(parameter.name, ABSENT)
        if value is not ABSENT and wanted is not ABSENT and value in (wanted, parameter.converted(wanted), [wanted]):
            origins[parameter.path] = Origin(value, Source.GIVEN, 200, rank=200)
    return replace(case, origins=origins)


def _fits(schema: JsonObject, arguments: Json) -> bool:
    try:
        return is_valid(schema, arguments)
    except SchemaError:
        return False


def _is_a_wait(name: str, value: Json) -> bool:
    return type(value) in (int, float) and is_a_wait(name)


def _numbered(cases: list[Case]) -> tuple[Case, ...]:
    """Labels that tell the calls apart: boundary, boundary-2."""
    numbers = ([case.label for case in cases[: index + 1]].count(one.label) for index, one in enumerate(cases))
    return tuple(
        case if number == 1 else replace(case, label=f"{case.label}-{number}")
        for case, number in zip(cases, numbers, strict=True)
    )
