"""The line on which a value stands in a JSON or YAML file."""

from __future__ import annotations

import bisect
import json
import re
from collections.abc import Sequence
from typing import Protocol

from seatrial._core.files import json_from
from seatrial._core.json_values import Json

Step = str | int


class Source(Protocol):
    value: Json

    def line_of(self, path: Sequence[Step]) -> int:
        """The line of a path that exists in `value`."""


def source_of(text: str) -> Source:
    """The text as JSON or YAML. Raises FileError if it is neither."""
    return _JsonSource(text) if text.lstrip().startswith(("{", "[")) else _YamlSource(text)


class _JsonSource:
    """A JSON text, of which only the containers on a requested path are scanned, each once."""

    def __init__(self, text: str) -> None:
        self.value = json_from(text, "the baseline")
        self._text = text
        self._line_ends = [match.start() for match in re.finditer("\n", text)]
        self._members: dict[int, dict[Step, tuple[int, int]]] = {}
        self._decode = json.JSONDecoder().raw_decode
        self._between = re.compile(r"[\s,:]*").match

    def line_of(self, path: Sequence[Step]) -> int:
        start = value = self._next(0)
        for step in path:
            if value not in self._members:
                self._members[value] = self._scan(value)
            start, value = self._members[value][step]
        return bisect.bisect_left(self._line_ends, start) + 1

    def _scan(self, container: int) -> dict[Step, tuple[int, int]]:
        """By key or index, where each member starts and where its value does."""
        members: dict[Step, tuple[int, int]] = {}
        start = self._next(container + 1)
        while self._text[start] not in "}]":
            key, end = self._decode(self._text, start) if self._text[container] == "{" else (len(members), start)
            members[key] = start, self._next(end)
            start = self._next(self._decode(self._text, self._next(end))[1])
        return members

    def _next(self, offset: int) -> int:
        match = self._between(self._text, offset)
        return match.end() if match else offset


class _YamlSource:
    def __init__(self, text: str) -> None:
        from seatrial._core.yaml_nodes import yaml_documents

        self._documents = yaml_documents(text, "the contract")
        self.value = self._documents[0].value if self._documents else None

    def line_of(self, path: Sequence[Step]) -> int:
        if not path:
            return 1
        node = self._documents[0]
        for step in path:
            node = node.items()[step] if isinstance(step, int) else node.mapping()[step]
        return node.line
