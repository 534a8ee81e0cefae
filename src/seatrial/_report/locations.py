"""Where in the baseline each finding belongs: the changed field, or the nearest thing around it that the file has."""

from __future__ import annotations

import os
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple
from urllib.parse import unquote

from seatrial._core.errors import FileError
from seatrial._core.files import read_text
from seatrial._core.findings import Finding
from seatrial._core.json_values import Json, pointer_parts, same_json
from seatrial._core.report import RunReport
from seatrial._report.outline import Context
from seatrial._report.source_lines import Source, Step, source_of
from seatrial._schema.keywords import ASSERTIONS

# mcpdiff's files and contracts keep templates among the resources.
_SECTIONS = {
    "tool": ("tools",),
    "prompt": ("prompts",),
    "resource": ("resources",),
    "template": ("resourceTemplates", "resources"),
}
_WRAPPERS = ("", "result", "capabilities")  # the lists are at the top, in a raw reply, or in Bellwether's place
_RENAMES = ("tool.renamed", "prompt.renamed", "resource.moved")
# The field that a rule is about, for the findings that have no path.
_FIELDS = {
    "tool.task-support": ("execution", "taskSupport"),
    "resource.mime-type": ("mimeType",),
    "server.protocol": ("protocol",),
    "server.instructions": ("instructions",),
}
_ANNOTATIONS = ("description", "title", "default", "format")
_MOST_BRANCHES = 200


class Location(NamedTuple):
    file: str  # from the repository's root, with forward slashes; absolute if it lies outside
    line: int


class _Element(NamedTuple):
    path: tuple[Step, ...]
    value: Json

    def child(self, key: str) -> _Element | None:
        """The member with this key. A list's items are found by index or by name."""
        if isinstance(self.value, dict):
            return _Element((*self.path, key), self.value[key]) if key in self.value else None
        for index, item in enumerate(self.value if isinstance(self.value, list) else ()):
            names = [item.get(field) for field in ("name", "uri", "uriTemplate")] if isinstance(item, dict) else []
            if key in names or key == str(index):
                return _Element((*self.path, index), item)
        return None

    def descend(self, keys: Sequence[str]) -> _Element:
        """The deepest element that exists along `keys`."""
        element = self
        for key in keys:
            if (child := element.child(key)) is None:
                break
            element = child
        return element


class Locator:
    def __init__(self, report: RunReport, context: Context) -> None:
        self._files = {target: _in_repository(path) for target, path in context.baselines.items()}
        self._paths = context.baselines
        self._sources: dict[str, Source | None] = {}
        # What changed in a renamed item is filed under its new name, which the baseline does not have, and vice versa.
        self._aliases: dict[tuple[str, str, str], str] = {}
        for found in report.findings:
            if found.rule in _RENAMES and isinstance(found.after, str):
                self._aliases[found.target, found.kind, found.after] = found.name
                self._aliases[found.target, found.kind, found.name] = found.after

    def of(self, found: Finding) -> Location | None:
        """A finding's file and line: None without a baseline's path, and line 1 if the file cannot be read."""
        if found.target not in self._files:
            return None
        source = self._source(found.target)
        alias = self._aliases.get((found.target, found.kind, found.name))
        line = source.line_of(_element_for(_Element((), source.value), found, alias).path) if source else 1
        return Location(self._files[found.target], line)

    def has_file(self, found: Finding) -> bool:
        return found.target in self._files and self._source(found.target) is not None

    def _source(self, target: str) -> Source | None:
        if target not in self._sources:
            try:
                is_file = os.path.isfile(self._paths[target])  # a pipe has been read already
                self._sources[target] = source_of(read_text(self._paths[target])) if is_file else None
            except FileError:
                self._sources[target] = None
        return self._sources[target]


def _in_repository(path: Path) -> str:
    path, here = Path(os.path.abspath(path)), Path.cwd()
    root = next((folder for folder in (here, *here.parents) if os.path.exists(folder / ".git")), here)
    return (path.relative_to(root) if path.is_relative_to(root) else path).as_posix()


def _element_for(root: _Element, found: Finding, alias: str | None) -> _Element:
    steps = pointer_parts(found.path)
    field = _FIELDS.get(found.rule, (found.rule.partition(".")[2],))
    if found.kind not in _SECTIONS:
        if found.rule.startswith("server.capability"):
            return root.descend(("capabilities", *steps))
        is_detail = found.family == "server" and found.rule not in _FIELDS
        return root.descend(("server", *(steps or field)) if is_detail else steps or field)
    section, item = _item(root, found, alias)
    if item is None:
        return section
    if found.family == "response":
        shapes = root.child("shapes")
        return (shapes and shapes.child(found.name)) or item
    if found.family in ("input", "output") and (schema := item.child(f"{found.family}Schema")):
        return _in_schema(schema, steps, found)
    if found.family == "contract":
        return item.descend(("input", *steps) if found.rule == "contract.input" else ())
    if found.rule.endswith(".annotations") and isinstance(found.after, dict):
        return item.descend(("annotations", *found.after))
    return item.descend((*steps, *field))


def _item(root: _Element, found: Finding, alias: str | None) -> tuple[_Element, _Element | None]:
    """The list that the item belongs in, and the item if it is there."""
    parents = [root.child(wrapper) if wrapper else root for wrapper in _WRAPPERS]
    lists = [root] if isinstance(root.value, list) else []
    lists += [
        element for parent in parents for key in _SECTIONS[found.kind] if parent and (element := parent.child(key))
    ]
    for name in (found.name, alias):
        for section in lists:
            if name is not None and (item := section.child(name)):
                return section, item
    return lists[0] if lists else root, None


def _in_schema(schema: _Element, steps: list[str], found: Finding) -> _Element:
    element = schema
    for step in steps:
        branches = list(_branches(schema, element))
        if (field := next(_fields(branches, step), None)) is None:
            return next((known for branch in branches if (known := branch.child("properties"))), element)
        element = field
    keywords = [
        keyword
        for branch in _branches(schema, element)
        for key in (branch.value if isinstance(branch.value, dict) else ())
        if (keyword := branch.child(key))
    ]
    what = found.rule.partition(".")[2]
    if what in _ANNOTATIONS:
        return next((keyword for keyword in keywords if keyword.path[-1] == what), element)
    # A finding names no keyword, but it holds the keyword's old and new values.
    for value in (found.before, found.after) if what in ("narrowed", "widened") else ():
        same = [one for one in keywords if one.path[-1] in ASSERTIONS and same_json(one.value, value)]
        if value is not None and len(same) == 1:
            return same[0]
    return element


def _fields(branches: list[_Element], step: str) -> Iterator[_Element]:
    """The schemas of one field in each branch. `*` stands for an array's items or a map's values."""
    paths = [("properties", step), ("prefixItems", step), ("items", step)] if step.isdigit() else [("properties", step)]
    for keys in [*paths, *([("items",), ("additionalProperties",)] if step == "*" else [])]:
        for branch in branches:
            if len((field := branch.descend(keys)).path) == len(branch.path) + len(keys):
                yield field


def _branches(schema: _Element, start: _Element) -> Iterator[_Element]:
    """The schema at `start`, and those that it refers to or combines."""
    elements = [start]
    for element in elements:
        yield element
        if isinstance(element.value, dict) and len(elements) < _MOST_BRANCHES:
            reference, more = element.value.get("$ref"), []
            if isinstance(reference, str) and reference.startswith("#"):
                more.append(schema.descend(pointer_parts(unquote(reference[1:]))))
            for key in ("allOf", "anyOf", "oneOf"):
                if isinstance(options := element.value.get(key), list):
                    more += [_Element((*element.path, key, index), option) for index, option in enumerate(options)]
            seen = {known.path for known in elements}
            elements += [other for other in more if other.path not in seen]
