"""YAML whose every value knows its line, so that each mistake in a file can be pointed at."""

from __future__ import annotations

import contextlib
import math
import re
import types
import typing
from collections.abc import Callable, Collection, Mapping
from enum import Enum
from pathlib import Path
from typing import Any, Literal, TypeVar

from seatrial._core import limits
from seatrial._core.errors import FileError, SeatrialError
from seatrial._core.files import read_text
from seatrial._core.json_values import Json
from seatrial._core.text import listing, shorten, suggestion

T = TypeVar("T")

_WORDS = {"": None, "~": None, "null": None, "true": True, "false": False}


class Node:
    """A mapping, a list or a scalar. A scalar keeps its text, so `2025-06-18` and `1.10` stay as they were typed."""

    __slots__ = ("content", "line", "name", "plain", "source")

    def __init__(self, content: dict[str, Node] | list[Node] | str, source: str, line: int, plain: bool) -> None:
        self.content = content
        self.source = source
        self.line = line
        self.plain = plain  # unquoted, so it may be a number, a boolean or null
        self.name = "the file"  # in messages

    def error(self, message: str, *, hint: str = "") -> FileError:
        return FileError(f"{self.source}:{self.line}: {message}", hint=hint)

    @property
    def is_null(self) -> bool:
        return isinstance(self.content, str) and self.value is None

    @property
    def value(self) -> Json:
        """The node as JSON, by YAML 1.2's core schema."""
        content = self.content
        if isinstance(content, dict):
            return {key: node.value for key, node in content.items()}
        if isinstance(content, list):
            return [node.value for node in content]
        if not self.plain:
            return content
        if content in (content.lower(), content.upper(), content.title()) and content.lower() in _WORDS:
            return _WORDS[content.lower()]
        if content[0] in "0123456789+-." and len(content) < 400:
            if re.fullmatch(r"[-+]?[0-9]+", content):
                return int(content)
            if re.fullmatch(r"[-+]?(\.[0-9]+|[0-9]+\.?[0-9]*)([eE][-+]?[0-9]+)?", content):
                return number if math.isfinite(number := float(content)) else content
        return content

    def mapping(self, known: Collection[str] | None = None) -> dict[str, Node]:
        """The entries, which must all be among `known` if that is given. An empty value is an empty mapping."""
        if self.is_null:
            return {}
        if not isinstance(self.content, dict):
            raise self._wrong_type("a mapping", "Write it as indented `key: value` lines.")
        for key, node in self.content.items():
            if known is not None and key not in known:
                raise node.error(f"unknown setting {key!r}", hint=suggestion(key, known, "settings here"))
        return self.content

    def items(self) -> list[Node]:
        if self.is_null:
            return []
        if not isinstance(self.content, list):
            raise self._wrong_type("a list", "Write it as [a, b], or as lines that begin with a dash.")
        return self.content

    def text(self, *, lenient: bool = False) -> str:
        """The node as text. `lenient` takes a number or a boolean as it was typed."""
        if isinstance(self.content, str) and (lenient or isinstance(self.value, str)):
            return self.content
        raise self._wrong_type(
            "text", "Put it in quotes." if isinstance(self.content, str) else "Write it as one line of text."
        )

    def read(self, kind: type[T] | Any) -> T:
        """The node as `kind`.

        That is str, int, float, bool, a Literal, an Enum, Json, Node, `X | None`, `tuple[X, ...]`, `Mapping[str, X]`,
        a class with a `from_node` class method, or a NamedTuple of any of these. If a NamedTuple has a `validate`
        method, the SeatrialError that it raises is reported with the line.
        """
        return typing.cast(T, self._read(kind))

    def _read(self, kind: Any, *, lenient: bool = False) -> Any:
        origin, arguments = typing.get_origin(kind), typing.get_args(kind)
        if kind is Any or kind is Node:
            return self if kind is Node else self.value
        if origin in (types.UnionType, typing.Union):
            return None if self.is_null else self._read(arguments[0], lenient=lenient)
        if origin is tuple:
            return tuple(node._read(arguments[0], lenient=True) for node in self.items())
        if origin in (dict, Mapping):
            return {key: node._read(arguments[1], lenient=True) for key, node in self.mapping().items()}
        if origin is Literal:
            return self._choice({str(choice): choice for choice in arguments})
        if kind is str:
            return self.text(lenient=lenient)
        if kind in (int, float, bool):
            return self._number_or_switch(kind)
        if hasattr(kind, "from_node"):
            return kind.from_node(self)
        if issubclass(kind, Enum):
            with contextlib.suppress(ValueError):
                return kind(self.value)
            return self._choice({member.value: member for member in kind})
        return self._record(kind)

    def _number_or_switch(self, kind: type) -> Any:
        value = self.value
        if type(value) is kind or (kind is float and type(value) is int):
            return value
        wanted = {int: "a whole number", float: "a number", bool: "true or false"}[kind]
        raise self._wrong_type(wanted, f"Write {wanted}, with no quotes{'' if kind is bool else ' and no unit'}.")

    def _choice(self, choices: Mapping[str, T]) -> T:
        if (text := self.text(lenient=True)) not in choices:
            raise self.error(f"{self.name} cannot be {shorten(text, 40)!r}", hint=f"Use {listing(choices, last='or')}.")
        return choices[text]

    def _record(self, kind: Any) -> Any:
        entries = self.mapping(kind._fields)
        for name in kind._fields:
            if name not in entries and name not in kind._field_defaults:
                raise self.error(f"{self.name} has no {name!r}", hint=f"Add `{name}:` to it.")
        hints = typing.get_type_hints(kind)
        record = kind(**{name: node._read(hints[name]) for name, node in entries.items()})
        if hasattr(record, "validate"):
            try:
                record.validate()
            except FileError:
                raise
            except SeatrialError as error:
                named = [
                    node for name, node in entries.items() if re.search(rf"\b{name}\b", error.message, re.IGNORECASE)
                ]
                raise [self, *named][-1].error(error.message, hint=error.hint) from None
        return record

    def map_scalars(self, change: Callable[[Node], str]) -> Node:
        """A copy in which each scalar's text is what `change` makes of it."""
        content: dict[str, Node] | list[Node] | str
        if isinstance(self.content, dict):
            content = {key: node.map_scalars(change) for key, node in self.content.items()}
        elif isinstance(self.content, list):
            content = [node.map_scalars(change) for node in self.content]
        else:
            content = change(self)
        return self.holding(content)

    def holding(self, content: dict[str, Node] | list[Node] | str) -> Node:
        """A node in the same place, with other content."""
        copy = Node(content, self.source, self.line, self.plain)
        copy.name = self.name
        return copy

    def _wrong_type(self, wanted: str, hint: str) -> FileError:
        # The value itself is not quoted: it may be a secret.
        kinds = {dict: "a mapping", list: "a list", str: "text", bool: "true or false", type(None): "empty"}
        return self.error(f"{self.name} must be {wanted}, but is {kinds.get(type(self.value), 'a number')}", hint=hint)


def read_yaml(path: Path, *, hint: str = "") -> Node:
    """The file's one document. `hint` is the next step if the file is missing."""
    first, *others = yaml_documents(read_text(path, hint=hint), str(path))
    if others:
        raise others[0].error("the file holds more than one YAML document", hint="Remove the `---` line above.")
    return first


def yaml_documents(text: str, source: str) -> list[Node]:
    """A node for each document. There is at least one, which is null for an empty file."""
    builder = _Builder(source)
    nodes = [builder.build(document, "the file", 0) for document in _compose(text, source)]
    return [node for node in nodes if not node.is_null] or [Node("", source, 1, True)]


def _compose(text: str, source: str) -> list[Any]:
    from ruamel.yaml import YAML
    from ruamel.yaml.error import YAMLError

    try:
        return list(YAML(typ="base", pure=True).compose_all(text.rstrip("\x1a")))
    except YAMLError as error:
        raise _syntax_error(error, text, source) from None
    except RecursionError:
        raise _too_deep(source) from None
    except (AssertionError, ValueError, OverflowError):  # as for a %YAML directive or an escape that is out of range
        raise FileError(f"{source} is not valid YAML", hint="Check its directives and backslash escapes.") from None


def _syntax_error(error: Exception, text: str, source: str) -> FileError:
    mark, problem = (
        getattr(error, "problem_mark", None),
        getattr(error, "problem", None) or getattr(error, "reason", ""),
    )
    line = mark.line + 1 if mark else text.count("\n", 0, getattr(error, "position", 0)) + 1
    shown = "".join(text.split("\n")[line - 1 : line])
    hint = "Check the indentation, quotes and brackets there and just above."
    if "\xa0" in "".join(text.split("\n")[max(0, line - 2) : line]):
        hint = "There is a no-break space there or just above, as in text pasted from a page: retype the spaces."
    elif "\t" in shown:
        hint = "YAML is indented with spaces, not tabs."
    elif "${" in shown:
        hint = 'Inside [...] or {...}, put a variable in quotes: "${NAME}".'
    elif "\\" in shown:
        hint = "Put a value that holds backslashes in single quotes."
    return FileError(f"{source}:{line}: not valid YAML ({problem})", hint=hint)


def _too_deep(source: str) -> FileError:
    return FileError(f"{source} is nested deeper than the limit of {limits.NESTING} levels", hint="Flatten it.")


class _Builder:
    def __init__(self, source: str) -> None:
        self._source = source
        self._room = limits.YAML_NODES

    def build(self, composed: Any, name: str, depth: int) -> Node:
        self._room -= 1
        if depth > limits.NESTING:
            raise _too_deep(self._source)
        if self._room < 0:
            message = f"{self._source} expands to more than the limit of {limits.YAML_NODES:,} values"
            raise FileError(message, hint="Use fewer aliases, or split the file.")
        plain = composed.id == "scalar" and not composed.style
        node = Node(composed.value, self._source, composed.start_mark.line + 1, plain)
        node.name = name
        if composed.id == "sequence":
            node.content = [self.build(item, f"an item of {name}", depth + 1) for item in composed.value]
        elif composed.id == "mapping":
            node.content = self._entries(composed.value, depth + 1)
        return node

    def _entries(self, pairs: list[tuple[Any, Any]], depth: int) -> dict[str, Node]:
        merged: dict[str, Node] = {}
        entries: dict[str, Node] = {}
        for composed_key, composed_value in pairs:
            key = self.build(composed_key, "a key", depth)
            name = key.text(lenient=True)
            node = self.build(composed_value, name, depth)
            node.line = key.line
            if name == "<<" and key.plain:
                for parent in reversed(node.content) if isinstance(node.content, list) else [node]:
                    merged |= parent.mapping()
            elif name in entries:
                raise key.error(f"{name!r} is set twice", hint=f"It is also on line {entries[name].line}: keep one.")
            else:
                entries[name] = node
        return merged | entries
