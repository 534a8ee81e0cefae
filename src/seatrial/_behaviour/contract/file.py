"""Reading a contract file. Bellwether's contracts are a subset of the format."""

from __future__ import annotations

import math
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Literal

from seatrial._behaviour.assertions import Assertion, TypeName, expected_value
from seatrial._behaviour.contract.model import (
    CONTRACT_VERSION,
    Contract,
    Example,
    Parameter,
    PromptUse,
    ResourceUse,
    ToolUse,
)
from seatrial._behaviour.entries import Entries, check_version
from seatrial._behaviour.paths import AnswerPath
from seatrial._behaviour.requests import Expect, Kind, Request, capabilities_in, implied_outcome
from seatrial._calls.forms import Answers
from seatrial._core.files import read_text
from seatrial._core.json_values import Json, pointer_parts
from seatrial._core.text import suggestion
from seatrial._core.yaml_nodes import Node, yaml_documents
from seatrial._schema.keywords import ASSERTIONS
from seatrial._schema.validation import schema_problems
from seatrial._schema.walk import subschemas

_ContentType = Literal["json", "text", "markdown"]
_CONDITIONS = {"type": "type", "pattern": "matches", "value": "equals"}
_ANNOTATIONS = frozenset(
    {"contentEncoding", "contentMediaType", "contentSchema", "default", "definitions", "deprecated", "description"}
    | {"examples", "format", "id", "readOnly", "title", "writeOnly"}
)


def load_contract(path: Path) -> Contract:
    hint = "Write one with `seatrial contract generate`, or name it with --contract."
    return contract_from(read_text(path, hint=hint), str(path))


def contract_from(text: str, source: str) -> Contract:
    root, *others = yaml_documents(text, source)
    if others:
        raise others[0].error("a contract is one YAML document", hint="Give each contract a file of its own.")
    check_version(root, "contracts", CONTRACT_VERSION)
    entries = Entries(root, ("version", "description", "server", "capabilities", "tools", "prompts", "resources"))
    server = entries.inner("server", ("name", "minVersion"))
    if server.text("minVersion") and not release_of(server.text("minVersion")):
        raise server["minVersion"].error("minVersion is not a version", hint="Write it as in 1.4.0.")
    contract = Contract(
        source=source,
        server_name=server.text("name"),
        min_version=server.text("minVersion"),
        tools={name: _tool(name, node) for name, node in entries.mapping("tools").items()},
        prompts={name: _prompt(name, node) for name, node in entries.mapping("prompts").items()},
        resources={uri: _resource(uri, node) for uri, node in entries.mapping("resources").items()},
        document=root.value,
        capabilities=capabilities_in(entries["capabilities"]) if "capabilities" in entries else (),
    )
    if not (contract.tools or contract.prompts or contract.resources):
        raise root.error("the contract relies on nothing", hint="List what is used under `tools:`.")
    return contract


def release_of(version: str) -> tuple[int, ...]:
    """The numbers that a version begins with, padded so that 1.2 is 1.2.0. Empty if there are none."""
    match = re.match(r"[vV]?([0-9]{1,20}(?:\.[0-9]{1,20}){0,3})", version)
    return tuple([*map(int, match[1].split(".")), 0, 0, 0][:4]) if match else ()


def _tool(name: str, node: Node) -> ToolUse:
    entries = Entries(node, ("required", "description", "sends", "input", "reads", "calls", "output"))
    if "sends" in entries and "input" in entries:
        raise entries["input"].error(f"{name} has both `sends` and `input`", hint="Keep one of the two.")
    examples = [_example("tool", name, item) for item in entries.items_of("calls")]
    parameters = {key: _parameter(item) for key, item in entries.mapping("input").items()}
    return ToolUse(
        required=entries.switch("required", default=True),
        description=entries.text("description"),
        sends=_schema(entries["sends"]) if "sends" in entries else None,
        parameters=parameters if "input" in entries else None,
        reads=_schema(entries["reads"]) if "reads" in entries else None,
        examples=(*examples, *(_output(name, entries["output"]) if "output" in entries else ())),
    )


def _schema(node: Node) -> Json:
    node.mapping()
    schema = {"type": "object", **(node.value or {})}
    for problem in schema_problems(schema):
        if problem.kind != "pattern-unicode":
            message = f"`{node.name}` is not a usable JSON Schema: {problem.message}"
            raise _at(node, problem.pointer).error(message, hint="Fix the schema there.")
    # A validator skips a keyword that it does not know, so a typing mistake would silently promise less.
    for at, part in subschemas(schema):
        for keyword in part.keys() - ASSERTIONS.keys() - _ANNOTATIONS:
            if not keyword.startswith(("x-", "$")):
                hint = f"{suggestion(keyword, ASSERTIONS, 'keywords')} Begin a keyword of your own with x-."
                raise _at(node, f"{at}/{keyword}").error(f"{keyword!r} is not a JSON Schema keyword", hint=hint)
    return schema


def _at(node: Node, pointer: str) -> Node:
    """The node at a pointer, or the nearest one above it."""
    for part in pointer_parts(pointer):
        content = node.content
        children = {str(index): item for index, item in enumerate(content)} if isinstance(content, list) else content
        if isinstance(children, str) or part not in children:
            break
        node = children[part]
    return node


def _parameter(node: Node) -> Parameter:
    entries = Entries(node, ("required", "type", "enum", "min", "max", "format", "pattern", "description"))
    keywords: dict[str, Json] = {key: entries.text(key) for key in ("format", "pattern") if key in entries}
    keywords |= {f"{key}imum": entries[key].read(float) for key in ("min", "max") if key in entries}
    if "enum" in entries:
        keywords["enum"] = [item.value for item in entries["enum"].items()]
    if "type" in entries:
        stated = entries["type"]
        # Bellwether writes a list of types with commas.
        types = [*map(stated.holding, stated.content.split(","))] if isinstance(stated.content, str) else stated.items()
        keywords["type"] = list(dict.fromkeys("null" if item.is_null else item.read(TypeName) for item in types))
    for problem in schema_problems(keywords):
        if problem.kind != "pattern-unicode":
            raise _at(node, problem.pointer).error(problem.message, hint="Fix it, or leave it out.")
    if keywords.get("enum") == [] or keywords.get("minimum", -math.inf) > keywords.get("maximum", math.inf):
        raise node.error(f"no value fits {node.name}", hint="List a value in `enum`, and keep `min` below `max`.")
    return Parameter(entries.switch("required", default=True), keywords)


def _example(kind: Kind, name: str, node: Node) -> Example:
    entries = Entries(node, ("description", "args", "answers", "expect", "assertions"))
    assertions = tuple(map(Assertion.from_node, entries.items_of("assertions")))
    expect = entries["expect"].read(Expect) if "expect" in entries else implied_outcome(assertions)
    answers = entries["answers"].read(Answers) if "answers" in entries else None
    return Example(Request(kind, name, entries.values_of("args"), answers), expect, assertions, node.line)


def _output(name: str, node: Node) -> Iterator[Example]:
    entries = Entries(node, ("args", "content_type", "must_contain", "must_not_contain"))
    assertions = [
        assertion
        for key in ("must_contain", "must_not_contain")
        for item in entries.items_of(key)
        for assertion in _fields(item, "not_" if key == "must_not_contain" else "")
    ]
    if "content_type" in entries:
        condition = "is_json" if entries["content_type"].read(_ContentType) == "json" else "not_json"
        line = entries["content_type"].line
        assertions.insert(0, Assertion(AnswerPath("$response.content[0].text"), condition, line=line))
    if assertions or "args" in entries:
        request = Request("tool", name, entries.values_of("args"))
        yield Example(request, "success", tuple(assertions), node.line, is_named="args" in entries)


def _fields(node: Node, negation: str) -> list[Assertion]:
    entries = Entries(node, ("path", "description", *_CONDITIONS))
    if "path" not in entries:
        raise node.error("this entry has no path", hint="Add one, as in `path: items[0].id`.")
    path = AnswerPath.from_node(entries["path"])
    stated = [
        Assertion(path, negation + condition, expected_value(condition, entries[key]), line=node.line)
        for key, condition in _CONDITIONS.items()
        if key in entries
    ]
    return stated or [Assertion(path, f"{negation}exists", line=node.line)]


def _prompt(name: str, node: Node) -> PromptUse:
    entries = Entries(node, ("required", "description", "arguments", "calls"))
    arguments = {
        key: Entries(item, ("required", "description")).switch("required", default=True)
        for key, item in entries.mapping("arguments").items()
    }
    examples = tuple(_example("prompt", name, item) for item in entries.items_of("calls"))
    return PromptUse(entries.switch("required", default=True), arguments if "arguments" in entries else None, examples)


def _resource(uri: str, node: Node) -> ResourceUse:
    entries = Entries(node, ("required", "description", "mimeType", "assertions"))
    assertions = tuple(map(Assertion.from_node, entries.items_of("assertions")))
    if assertions and re.search(r"(?<!\$)\{", uri):
        raise node.error("a URI template cannot be read", hint="Put the assertions under a URI that fits it.")
    examples = (Example(Request("resource", uri, {}), "success", assertions, node.line),) if assertions else ()
    return ResourceUse(entries.switch("required", default=True), entries.text("mimeType"), examples)
