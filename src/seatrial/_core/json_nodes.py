"""A JSON file as nodes that know their lines. The YAML parser could do it, but is slow and reads escapes otherwise."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator
from pathlib import Path

from seatrial._core.files import json_from, read_text
from seatrial._core.yaml_nodes import Node

_Tokens = Iterator[tuple[str, int]]


def read_json_nodes(path: Path) -> Node:
    text = read_text(path)
    json_from(text, str(path))  # from here on, the syntax and the depth are known to be sound
    tokens = _tokens(text)
    return _node(*next(tokens), tokens, str(path), "the file")


def _tokens(text: str) -> _Tokens:
    for number, line in enumerate(text.split("\n"), 1):
        for token in re.findall(r'"[^"\\]*(?:\\.[^"\\]*)*"|[\[\]{}]|[\w.+-]+', line):
            yield token, number


def _node(token: str, line: int, tokens: _Tokens, source: str, name: str) -> Node:
    is_text = token.startswith('"')
    node = Node(json.loads(token) if is_text else token, source, line, plain=not is_text)
    node.name = name
    if token == "[":
        node.content = items = []
        while (item := next(tokens))[0] != "]":
            items.append(_node(*item, tokens, source, f"an item of {name}"))
    elif token == "{":
        entries: dict[str, Node] = {}
        node.content = entries
        while (item := next(tokens))[0] != "}":
            key = json.loads(item[0])
            child = _node(next(tokens)[0], item[1], tokens, source, key)
            if key in entries:
                raise child.error(f"{key!r} is set twice", hint=f"It is also on line {entries[key].line}: keep one.")
            entries[key] = child
    return node
