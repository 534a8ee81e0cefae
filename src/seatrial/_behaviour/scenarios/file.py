"""Scenario files. Bellwether's scenario and workflow files are a subset of them."""

from __future__ import annotations

import os
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Literal, NamedTuple

from seatrial._behaviour.assertions import Assertion
from seatrial._behaviour.entries import Entries, check_version
from seatrial._behaviour.requests import Expect, Kind, Request, capabilities_in, implied_outcome
from seatrial._behaviour.scenarios.references import check_references, is_reference
from seatrial._calls.forms import Answers
from seatrial._core.errors import FileError
from seatrial._core.escapes import yaml_text
from seatrial._core.files import read_text
from seatrial._core.json_values import JsonObject
from seatrial._core.yaml_nodes import Node, yaml_documents
from seatrial._protocol.capabilities import HOST

SCENARIOS_VERSION = 1

_Category = Literal["happy_path", "edge_case", "error_handling", "boundary", "security"]
Promise = Literal["inputSchema", "readOnlyHint", "idempotentHint", "destructiveHint"]
_KINDS: tuple[Kind, ...] = ("tool", "prompt", "resource")
_CALL_KEYS = (*_KINDS, "id", "description", "args", "answers", "expect", "assertions")
_SCENARIO_KEYS = (*_CALL_KEYS, "name", "category", "skip", "tags")
_STEP_KEYS = (*_CALL_KEYS, "argMapping", "optional", "free_of", "untouched", "promised_by")
_WORKFLOW_KEYS = ("id", "name", "description", "expectedOutcome", "steps", "skip", "tags", "unique", "plant")
_LISTS = ("scenarios", "prompts", "workflows")


class Step(NamedTuple):
    request: Request  # its args may refer to earlier steps
    expect: Expect
    assertions: tuple[Assertion, ...]
    id: str
    optional: bool
    line: int
    free_of: str = ""  # a rule that must find nothing in the calls so far
    untouched: tuple[str, ...] = ()  # files that the call must not make, change or remove
    promised_by: Promise | None = None  # once the tool no longer promises this, the workflow passes


class Link(NamedTuple):
    link: str  # a symlink's target


class Scenario(NamedTuple):
    """One call, or a workflow of several."""

    steps: tuple[Step, ...]
    is_workflow: bool
    id: str
    title: str
    tags: tuple[str, ...]
    skip: bool
    source: str
    server: str = ""  # of several in the config, the one that it is for
    capabilities: tuple[str, ...] | None = None  # that the client declares, if the file says
    unique: str = ""  # a text that each run replaces with a new one
    plant: Mapping[str, str | Link] = {}  # files that exist while it runs


def load_scenarios(path: Path) -> list[Scenario]:
    """The scenarios in a file. Raises FileError if there are none."""
    text = read_text(path, hint="Write it, or take it out of `scenarios` in the settings.")
    return scenarios_from(text, str(path))


def scenarios_from(text: str, source: str) -> list[Scenario]:
    scenarios = [scenario for document in yaml_documents(text, source) for scenario in _in_document(document)]
    if not scenarios:
        raise FileError(
            f"{source}:1: the file holds no scenarios", hint="List some under `scenarios:` or `workflows:`."
        )
    return scenarios


def scenarios_text(
    scenarios: Sequence[JsonObject],
    workflows: Sequence[JsonObject] = (),
    *,
    description: str = "",
    capabilities: Sequence[str] = HOST,
) -> str:
    """A file with these entries. Raises FileError if it would not load."""
    parts = {
        "description": description,
        "capabilities": list(capabilities),
        "scenarios": list(scenarios),
        "workflows": list(workflows),
    }
    text = yaml_text({"version": SCENARIOS_VERSION, **{key: part for key, part in parts.items() if part}})
    scenarios_from(text, "the new scenario file")
    return text


def _in_document(root: Node) -> Iterator[Scenario]:
    if isinstance(root.content, list):
        yield from map(_entry, root.items())
        return
    check_version(root, "scenario files", SCENARIOS_VERSION)
    if not root.mapping().keys().isdisjoint(("steps", "id", *_KINDS)):
        yield _entry(root.holding({key: node for key, node in root.mapping().items() if key != "version"}))
        return
    entries = Entries(root, ("version", "description", "tags", "server", "capabilities", *_LISTS))
    tags, server = _tags(entries), entries.text("server")
    capabilities = capabilities_in(entries["capabilities"]) if "capabilities" in entries else None
    for key in entries:
        for node in entries[key].items() if key in _LISTS else ():
            scenario = _workflow(node) if key == "workflows" else _entry(node)
            yield scenario._replace(tags=(*tags, *scenario.tags), server=server, capabilities=capabilities)


def _entry(node: Node) -> Scenario:
    if "steps" in node.mapping():
        return _workflow(node)
    entries = Entries(node, _SCENARIO_KEYS)
    step = _step(node, entries, earlier=[])
    title = entries.text("name") or entries.text("description")
    return Scenario((step,), False, step.id, title, _tags(entries), entries.switch("skip"), node.source)


def _workflow(node: Node) -> Scenario:
    entries = Entries(node, _WORKFLOW_KEYS)
    id, name = entries.text("id"), entries.text("name")
    if not id and not name:
        raise node.error("this workflow has no id", hint="Add `id:` with a short name for it.")
    steps: list[Step] = []
    for item in entries.items_of("steps"):
        step = _step(item, Entries(item, _STEP_KEYS), [earlier.id for earlier in steps])
        if step.id and any(step.id == earlier.id for earlier in steps):
            raise item.error(f"two steps have the id {step.id!r}", hint="Rename one.")
        steps.append(step)
    if not steps:
        raise node.error("this workflow has no steps", hint="List its calls under `steps:`.")
    workflow = Scenario(tuple(steps), True, id or name, name, _tags(entries), entries.switch("skip"), node.source)
    plant = {path: _planted(path, what) for path, what in entries.mapping("plant").items()}
    return workflow._replace(unique=entries.text("unique"), plant=plant)


def _planted(path: str, node: Node) -> str | Link:
    if "seatrial" not in os.path.basename(path):
        raise node.error(
            f"{path} cannot be planted", hint="Put `seatrial` in its name, so that it is no file of yours."
        )
    return node.read(Link) if isinstance(node.content, dict) else node.text(lenient=True)


def _step(node: Node, entries: Entries, earlier: list[str]) -> Step:
    kinds = [kind for kind in _KINDS if entries.text(kind)]
    if len(kinds) != 1:
        raise node.error("this entry must name one tool, prompt or resource", hint="Write it as in `tool: search`.")
    given = {key: entries.mapping(key) for key in ("args", "argMapping")}
    if kinds == ["resource"] and any(given.values()):
        raise node.error("a resource takes no arguments", hint="Put the values in its URI.")
    for name, mapped in given["argMapping"].items():
        if not is_reference(mapped.text()):
            raise mapped.error(f"{name} does not refer to a step", hint='Write it as in "$steps[0].result.id".')
    args = given["args"] | given["argMapping"]
    listed = entries.items_of("assertions")
    assertions = tuple(map(Assertion.from_node, listed))
    values = [item.mapping()["value"] for item in listed if "value" in item.mapping()]
    answers = entries["answers"].read(Answers) if "answers" in entries else None
    forms = [node for key, node in entries.mapping("answers").items() if key == "form"]
    for value in (entries[kinds[0]], *args.values(), *values, *forms):
        check_references(value, earlier)
    request = Request(kinds[0], entries.text(kinds[0]), {name: value.value for name, value in args.items()}, answers)
    expect = _expectation(entries, assertions)
    untouched = tuple(path.text() for path in entries.items_of("untouched"))
    promise = entries["promised_by"].read(Promise) if "promised_by" in entries else None
    step = Step(request, expect, assertions, entries.text("id"), entries.switch("optional"), node.line)
    return step._replace(free_of=entries.text("free_of"), untouched=untouched, promised_by=promise)


def _expectation(entries: Entries, assertions: Sequence[Assertion]) -> Expect:
    category = entries["category"].read(_Category) if "category" in entries else None
    if "expect" in entries:
        return entries["expect"].read(Expect)
    return "either" if category == "error_handling" else implied_outcome(assertions)


def _tags(entries: Entries) -> tuple[str, ...]:
    return tuple(tag.text(lenient=True) for tag in entries.items_of("tags"))
