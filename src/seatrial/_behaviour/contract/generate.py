"""A first contract from what a server offers, for its consumer to cut down."""

from __future__ import annotations

import copy
from collections.abc import Sequence
from typing import NamedTuple

from seatrial._behaviour.contract.model import CONTRACT_VERSION
from seatrial._calls.permissions import is_named
from seatrial._core.errors import UsageError
from seatrial._core.escapes import yaml_text
from seatrial._core.json_values import Json, JsonObject
from seatrial._core.text import suggestion
from seatrial._schema.keywords import ASSERTIONS
from seatrial._schema.validation import schema_problems
from seatrial._schema.walk import DEFINITIONS, subschemas
from seatrial._snapshot.model import PROMPTS, FullSnapshot, Snapshot, keyed

_HEAD = """\
# What a consumer of this server relies on. `seatrial contract validate` checks it.
# Delete each tool, parameter and field that you do not use: a change to it then passes.
"""
_KEPT = frozenset({*ASSERTIONS, *DEFINITIONS, "$schema", "$id", "$anchor", "$dynamicAnchor", "format"})
_LONGEST_DESCRIPTION = 200


class Draft(NamedTuple):
    text: str
    notes: list[str]


def draft_contract(snapshot: Snapshot, globs: Sequence[str] = ()) -> Draft:
    """A contract for all that the snapshot lists or, with `globs`, for the tools that they name."""
    for glob in globs:
        if not any(is_named(tool, [glob]) for tool in snapshot.tools.values()):
            raise UsageError(f"the server has no tool {glob!r}", hint=suggestion(glob, snapshot.tools, "tools"))
    notes: list[str] = []
    tools = {name: tool for name, tool in sorted(snapshot.tools.items()) if not globs or is_named(tool, globs)}
    resources = {**snapshot.resources, **snapshot.resource_templates}
    sections: JsonObject = {
        "tools": {name: _tool(name, tool, notes) for name, tool in tools.items()},
        "prompts": {name: _prompt(prompt) for name, prompt in sorted(snapshot.prompts.items()) if not globs},
        "resources": {uri: _resource(resource) for uri, resource in sorted(resources.items()) if not globs},
    }
    if not any(sections.values()):
        raise UsageError("the server offers no tools, prompts or resources", hint="`seatrial vet` looks for the cause.")
    server = {"server": {"name": snapshot.server_name}} if snapshot.server_name else {}
    sections = {"capabilities": list(FullSnapshot.of(snapshot).client_capabilities or ()), **sections}
    document = {"version": CONTRACT_VERSION, **server, **{key: part for key, part in sections.items() if part}}
    return Draft(_HEAD + yaml_text(document), notes)


def _tool(name: str, tool: JsonObject, notes: list[str]) -> JsonObject:
    description = tool.get("description")
    # It is kept as a clue to a rename, which a shortened one would not be.
    is_short = isinstance(description, str) and 0 < len(description) <= _LONGEST_DESCRIPTION and "\n" not in description
    use: JsonObject = {"description": description} if is_short else {}
    for key, direction in (("sends", "input"), ("reads", "output")):
        if (schema := tool.get(f"{direction}Schema")) is None:
            continue
        problems = [problem.message for problem in schema_problems(schema) if problem.kind != "pattern-unicode"]
        bare = None if problems or not isinstance(schema, dict) else _constraints_only(schema)
        if bare is None or any(problem.kind == "dangling-ref" for problem in schema_problems(bare)):
            notes.append(f"The {direction} schema of {name} is left out: {''.join(problems[:1]) or 'it is unusual'}.")
        else:
            use[key] = bare
    return use


def _constraints_only(schema: JsonObject) -> Json:
    """A schema without its annotations, and open at the top: a consumer skips the fields that it does not know."""
    bare = copy.deepcopy(schema)
    for _, node in list(subschemas(bare)):
        for keyword in node.keys() - _KEPT:
            del node[keyword]
        if node.get("required") == []:
            del node["required"]
    if bare.get("additionalProperties") is False and bare.get("properties"):
        del bare["additionalProperties"]
    return bare


def _prompt(prompt: JsonObject) -> JsonObject:
    listed = prompt.get("arguments")
    arguments = keyed(PROMPTS, listed if isinstance(listed, list) else ())
    return {"arguments": {name: {"required": bool(item.get("required"))} for name, item in arguments.items()}}


def _resource(resource: JsonObject) -> JsonObject:
    return {"mimeType": resource["mimeType"]} if isinstance(resource.get("mimeType"), str) else {}
