"""What gets called, with which arguments, and why the rest does not."""

from __future__ import annotations

import json
import os
import re
from collections.abc import Iterator, Mapping
from fnmatch import fnmatchcase
from typing import NamedTuple
from urllib.parse import quote, unquote

from seatrial._calls.folders import Folders
from seatrial._calls.parameter_kinds import is_source_path, stands_for
from seatrial._calls.permissions import is_named, is_read_only, plainly_reads, why_not_callable
from seatrial._calls.settings import ProbeSettings, ToolSettings
from seatrial._core.json_values import Json, JsonObject, same_json
from seatrial._core.secrets import MASK
from seatrial._core.text import count
from seatrial._schema.compatibility import obstacle
from seatrial._schema.examples import invalid_arguments, valid_arguments
from seatrial._schema.natural import sort_of
from seatrial._schema.validation import SchemaError, is_valid
from seatrial._schema.variants import variants_of
from seatrial._schema.walk import Document, subschemas
from seatrial._snapshot.model import Snapshot
from seatrial._snapshot.order import ordered_schema

_REMOTE = r"(?i)(?:^|[^a-z])(?:https?|s?ftps?|wss?|ssh|smb)://|^git://|^file://(?!/|localhost/|\{)|^\{"
_WAITS = r"(?i)timeout|duration|delay|sleep|wait|interval|seconds|(?:^|_)(?:ms|secs?)$"
_OPTIONAL = ("?", "&", "#", ";")  # the operators whose part of a URI may be left out
_TEMPLATE_PART = r"\{([+#./;?&]?)([^{}]*)\}"


class Trial(NamedTuple):
    label: str
    arguments: JsonObject
    wrong: str | None = None  # in an invalid call, the parameter that is wrong or missing


class Subject(NamedTuple):
    """A tool, prompt, resource or template, and the calls to make to it."""

    kind: str
    name: str
    item: JsonObject
    valid: tuple[Trial, ...]
    invalid: tuple[Trial, ...] = ()
    spare: tuple[Trial, ...] = ()  # valid too, and tried only until some call is answered
    maps: tuple[str, ...] = ()

    @property
    def repeatable(self) -> bool:
        return self.kind != "tool" or is_repeatable(self.item)

    def request(self, trial: Trial) -> tuple[str, JsonObject]:
        if self.kind in ("tool", "prompt"):
            method = "tools/call" if self.kind == "tool" else "prompts/get"
            return method, {"name": self.name, "arguments": trial.arguments}
        return "resources/read", {
            "uri": _expanded(self.name, trial.arguments) if self.kind == "template" else self.name
        }


class Skipped(NamedTuple):
    kind: str
    name: str
    reason: str  # it follows the name, as in "is marked destructive"


def is_repeatable(tool: JsonObject) -> bool:
    """Whether a tool that may be called may also be called again and again: nothing about it says that it writes."""
    return is_read_only(tool) or plainly_reads({**tool, "name": f"get_{tool.get('name')}"})


def plan_for(
    snapshot: Snapshot, settings: ProbeSettings, folders: Folders, other: Snapshot | None = None
) -> tuple[list[Subject], list[Skipped]]:
    """`other` is a second server that must allow each call too. Tools that write come last, after all reading."""
    planner = _Planner(settings, folders)
    entries = [planner.tool(name, tool, other) for name, tool in sorted(snapshot.tools.items())]
    entries += [planner.prompt(name, prompt) for name, prompt in sorted(snapshot.prompts.items())]
    entries += [planner.resource(uri, resource) for uri, resource in sorted(snapshot.resources.items())]
    entries += [planner.template(uri, template) for uri, template in sorted(snapshot.resource_templates.items())]
    subjects = sorted((entry for entry in entries if isinstance(entry, Subject)), key=lambda one: not one.repeatable)
    return subjects, [entry for entry in entries if isinstance(entry, Skipped)]


class _Planner:
    def __init__(self, settings: ProbeSettings, folders: Folders) -> None:
        self.settings, self.folders, self.folder = settings, folders, folders.scratch
        self.reads_left = settings.max_resources

    def tool(self, name: str, tool: JsonObject, other: Snapshot | None) -> Subject | Skipped:
        if reason := self._is_skipped(name) or why_not_callable(tool, self.settings.call):
            return Skipped("tool", name, reason)
        if other and name in other.tools and (reason := why_not_callable(other.tools[name], self.settings.call)):
            return Skipped("tool", name, f"{reason} on the other server")
        if isinstance(execution := tool.get("execution"), dict) and execution.get("taskSupport") == "required":
            return Skipped("tool", name, "runs only as a task")
        own = self.settings.tools.get(name, ToolSettings())
        schema = tool["inputSchema"] if isinstance(tool.get("inputSchema"), dict) else {"type": "object"}
        # The same calls whatever order the server lists its parameters in.
        schema = json.loads(json.dumps(ordered_schema(schema), sort_keys=True))
        valid = _numbered([Trial("given", arguments) for arguments in own.arguments] or self._valid(schema))
        if not valid:
            return Skipped("tool", name, "takes no arguments that are safe to make up; give some in probe.tools")
        # Only a tool that says that it reads is let near a folder that is not ours.
        moved = self.folders.elsewhere(valid[0].arguments) if is_read_only(tool) else ()
        spare = tuple(Trial(label, arguments) for label, arguments in moved if _fits(schema, arguments))
        return Subject("tool", name, tool, valid, self._invalid(schema), spare, own.maps)

    def prompt(self, name: str, prompt: JsonObject) -> Subject | Skipped:
        if reason := self._is_skipped(name):
            return Skipped("prompt", name, reason)
        listed = prompt["arguments"] if isinstance(prompt.get("arguments"), list) else []
        arguments = {one["name"]: one for one in listed if isinstance(one, dict) and isinstance(one.get("name"), str)}
        required = [key for key, argument in arguments.items() if argument.get("required") is True]
        valid = _numbered(self._texts(sorted(arguments), sorted(required)))
        if not valid:
            return Skipped("prompt", name, "takes no arguments that are safe to make up; give some in probe.values")
        return Subject(
            "prompt", name, prompt, valid, (Trial("missing-required", {}, min(required)),) if required else ()
        )

    def resource(self, uri: str, resource: JsonObject) -> Subject | Skipped:
        if reason := self._why_not_readable(uri):
            return Skipped("resource", uri, reason)
        if self.reads_left <= 0:
            most = count(self.settings.max_resources, "resource")
            return Skipped("resource", uri, f"is past the first {most} (probe.max_resources)")
        self.reads_left -= 1
        return Subject("resource", uri, resource, (Trial("minimal", {}),))

    def template(self, uri: str, template: JsonObject) -> Subject | Skipped:
        if reason := self._why_not_readable(uri):
            return Skipped("template", uri, reason)
        parts = re.findall(_TEMPLATE_PART, uri)
        names = sorted({name for operator, text in parts if operator not in _OPTIONAL for name in _variables(text)})
        if not (trials := self._texts(names, names)):
            return Skipped("template", uri, "takes no values that are safe to make up; give some in probe.values")
        return Subject("template", uri, template, (trials[0],))

    def _is_skipped(self, name: str) -> str:
        return "is in probe.skip" if is_named({"name": name}, self.settings.skip) else ""

    def _why_not_readable(self, uri: str) -> str:
        if re.search(_REMOTE, unquote(uri)):
            return "could make the server fetch a remote URL"
        return self._is_skipped(uri) or ("has a secret in its URI" if MASK in uri else "")

    def _texts(self, names: list[str], required: list[str]) -> list[Trial]:
        """Prompts and templates take only text, so a number from the config is spelled out."""
        schema = {"type": "object", "properties": {name: {"type": "string"} for name in names}, "required": required}
        values = {name: v if isinstance(v, str) else json.dumps(v) for name, v in self._values(schema).items()}
        return [Trial(one.label, one.value) for one in valid_arguments(schema, values=values, folder=self.folder)]

    def _valid(self, schema: JsonObject) -> list[Trial]:
        trials: list[Trial] = []
        for example in valid_arguments(schema, values=self._values(schema), folder=self.folder):
            arguments = example.value
            if example.label == "boundary":  # the longest wait that a tool allows would pass for a hang
                arguments = arguments | {key: v for key, v in trials[-1].arguments.items() if _is_a_wait(key, v)}
            if not any(same_json(arguments, trial.arguments) for trial in trials):
                trials.append(Trial(example.label, arguments))
        return trials

    def _invalid(self, schema: JsonObject) -> tuple[Trial, ...]:
        """A server rightly fills in a default, whatever `required` says; and one that takes a long wait would hang."""
        properties = schema["properties"] if isinstance(schema.get("properties"), dict) else {}
        defaulted = {name for name, member in properties.items() if isinstance(member, dict) and "default" in member}
        return tuple(
            Trial(label, value, name)
            for label, value, name in invalid_arguments(schema, values=self._values(schema), folder=self.folder)
            if not (label == "missing-required" and name in defaulted)
            and not (label == "out-of-range" and _is_a_wait(name, value[name]))
        )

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
                if sort in ("host", "path") and not sort_of(name, variants):
                    place = "localhost" if sort == "host" else os.path.join(self.folder, "example.txt")
                    if any(variant.allows("string") for variant in variants):
                        yield name, place
                    elif any(variant.allows("array") for variant in variants):
                        yield name, [place]


def _fits(schema: JsonObject, arguments: Json) -> bool:
    try:
        return is_valid(schema, arguments)
    except SchemaError:
        return False


def _is_a_wait(name: str, value: Json) -> bool:
    return type(value) in (int, float) and bool(re.search(_WAITS, re.sub(r"(?<=[a-z])(?=[A-Z])", "_", name)))


def _numbered(trials: list[Trial]) -> tuple[Trial, ...]:
    """Labels that tell the calls apart: boundary, boundary-2."""
    numbers = ([trial.label for trial in trials[: index + 1]].count(one.label) for index, one in enumerate(trials))
    return tuple(
        trial if number == 1 else trial._replace(label=f"{trial.label}-{number}")
        for trial, number in zip(trials, numbers, strict=True)
    )


def _variables(text: str) -> list[str]:
    return [name.strip().rstrip("*").partition(":")[0] for name in text.split(",")]


def _expanded(template: str, values: JsonObject) -> str:
    """An RFC 6570 template, with its query and fragment left out."""

    def part(match: re.Match[str]) -> str:
        operator, text = match.groups()
        if operator in _OPTIONAL:
            return ""
        safe = "/:" if operator == "+" or text.endswith("*") else ""
        words = [quote(str(values[name]), safe=safe, errors="replace") for name in _variables(text)]
        return "".join(operator + word for word in words) if operator in ("/", ".") else ",".join(words)

    return re.sub(_TEMPLATE_PART, part, template)
