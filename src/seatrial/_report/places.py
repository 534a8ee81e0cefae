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
from seatrial._report.formats import Context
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


class Place(NamedTuple):
    file: str  # from the repository's root, with forward slashes; absolute if it lies outside
    line: int


class _Spot(NamedTuple):
    path: tuple[Step, ...]
    value: Json

    def child(self, key: str) -> _Spot | None:
        """A list's items are also found by their names."""
        if isinstance(self.value, dict):
            return _Spot((*self.path, key), self.value[key]) if key in self.value else None
        for index, item in enumerate(self.value if isinstance(self.value, list) else ()):
            names = [item.get(field) for field in ("name", "uri", "uriTemplate")] if isinstance(item, dict) else []
            if key in names or key == str(index):
                return _Spot((*self.path, index), item)
        return None

    def toward(self, keys: Sequence[str]) -> _Spot:
        """As far along as there is a way."""
        spot = self
        for key in keys:
            if (child := spot.child(key)) is None:
                break
            spot = child
        return spot


class Places:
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

    def of(self, found: Finding) -> Place | None:
        """None when the run has no baseline's path; line 1 when that file cannot be read."""
        if found.target not in self._files:
            return None
        source = self._source(found.target)
        alias = self._aliases.get((found.target, found.kind, found.name))
        line = source.line_of(_spot(_Spot((), source.value), found, alias).path) if source else 1
        return Place(self._files[found.target], line)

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


def _spot(root: _Spot, found: Finding, alias: str | None) -> _Spot:
    steps = pointer_parts(found.path)
    field = _FIELDS.get(found.rule, (found.rule.partition(".")[2],))
    if found.kind not in _SECTIONS:
        if found.rule.startswith("server.capability"):
            return root.toward(("capabilities", *steps))
        is_detail = found.family == "server" and found.rule not in _FIELDS
        return root.toward(("server", *(steps or field)) if is_detail else steps or field)
    section, item = _item(root, found, alias)
    if item is None:
        return section
    if found.family == "response":
        shapes = root.child("shapes")
        return (shapes and shapes.child(found.name)) or item
    if found.family in ("input", "output") and (schema := item.child(f"{found.family}Schema")):
        return _in_schema(schema, steps, found)
    if found.family == "contract":
        return item.toward(("input", *steps) if found.rule == "contract.input" else ())
    if found.rule.endswith(".annotations") and isinstance(found.after, dict):
        return item.toward(("annotations", *found.after))
    return item.toward((*steps, *field))


def _item(root: _Spot, found: Finding, alias: str | None) -> tuple[_Spot, _Spot | None]:
    """The list that the item belongs in, and the item if it is there."""
    parents = [root.child(wrapper) if wrapper else root for wrapper in _WRAPPERS]
    lists = [root] if isinstance(root.value, list) else []
    lists += [spot for parent in parents for key in _SECTIONS[found.kind] if parent and (spot := parent.child(key))]
    for name in (found.name, alias):
        for section in lists:
            if name is not None and (item := section.child(name)):
                return section, item
    return lists[0] if lists else root, None


def _in_schema(schema: _Spot, steps: list[str], found: Finding) -> _Spot:
    spot = schema
    for step in steps:
        branches = list(_branches(schema, spot))
        if (field := next(_fields(branches, step), None)) is None:
            return next((known for branch in branches if (known := branch.child("properties"))), spot)
        spot = field
    keywords = [
        keyword
        for branch in _branches(schema, spot)
        for key in (branch.value if isinstance(branch.value, dict) else ())
        if (keyword := branch.child(key))
    ]
    what = found.rule.partition(".")[2]
    if what in _ANNOTATIONS:
        return next((keyword for keyword in keywords if keyword.path[-1] == what), spot)
    # A finding names no keyword, but it holds the keyword's old and new values.
    for value in (found.before, found.after) if what in ("narrowed", "widened") else ():
        same = [one for one in keywords if one.path[-1] in ASSERTIONS and same_json(one.value, value)]
        if value is not None and len(same) == 1:
            return same[0]
    return spot


def _fields(branches: list[_Spot], step: str) -> Iterator[_Spot]:
    """`*` stands for an array's items or a map's values."""
    ways = [("properties", step), ("prefixItems", step), ("items", step)] if step.isdigit() else [("properties", step)]
    for way in [*ways, *([("items",), ("additionalProperties",)] if step == "*" else [])]:
        for branch in branches:
            if len((field := branch.toward(way)).path) == len(branch.path) + len(way):
                yield field


def _branches(schema: _Spot, start: _Spot) -> Iterator[_Spot]:
    """The schema at `start`, and those that it refers to or combines."""
    spots = [start]
    for spot in spots:
        yield spot
        if isinstance(spot.value, dict) and len(spots) < _MOST_BRANCHES:
            reference, more = spot.value.get("$ref"), []
            if isinstance(reference, str) and reference.startswith("#"):
                more.append(schema.toward(pointer_parts(unquote(reference[1:]))))
            for key in ("allOf", "anyOf", "oneOf"):
                if isinstance(options := spot.value.get(key), list):
                    more += [_Spot((*spot.path, key, index), option) for index, option in enumerate(options)]
            seen = {known.path for known in spots}
            spots += [other for other in more if other.path not in seen]
