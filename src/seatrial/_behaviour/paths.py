"""Paths into an answer: JSONPath, or plain dots and brackets."""

from __future__ import annotations

import json
import re
from typing import Literal, NamedTuple, Self, cast

from seatrial._core.errors import UsageError
from seatrial._core.json_values import Json
from seatrial._core.text import shorten
from seatrial._core.yaml_nodes import Node

Steps = tuple[str | int, ...]
# What a path starts from: a result's data, the whole result, its text, its rows, or the server's questions.
Root = Literal["payload", "response", "text", "rows", "asked"]

_PLAIN_STEP = r"\.([^.\[\]|]+)|\[(-?\d+|\*)\]"


class Match(NamedTuple):
    steps: Steps
    value: Json


class AnswerPath:
    """A parsed path. Raises UsageError for text that is no path."""

    def __init__(self, text: str) -> None:
        import jsonpath

        self.text = text
        self.root: Root = "payload"
        rest = text.strip()
        if named := re.match(r"\$(response|text|rows|asked)(?=$|[.\[])", rest):
            self.root, rest = cast("Root", named[1]), rest[named.end() :]
        elif re.match(r"\$(?=$|[.\[])", rest):
            rest = rest[1:]
        elif not rest.startswith(("[", ".")):
            rest = f".{rest}"
        self.is_whole = not rest
        # The part of a tool's result that the path seems to start at, as the lines of a golden's diff do.
        part = re.match(r"\.(structuredContent(?=$|[.\[])|isError$|content(?=\[))", rest)
        self.result_part = part[1] if part else ""
        try:
            self._query = jsonpath.compile(_bracketed(rest))
        except (jsonpath.JSONPathError, ValueError, re.error, RecursionError) as error:
            reason = getattr(error, "message", "it cannot be parsed")
            hint = "Write it as in items[0].id, or in JSONPath as in $.items[*].id."
            raise UsageError(f"{shorten(text, 80)!r} is not a path ({reason})", hint=hint) from None
        is_count = rest.endswith(".length") and not rest.endswith("..length")
        self._parent = AnswerPath("$" + rest.removesuffix(".length")) if is_count else None
        self.is_single = not re.search(r"\.\.|[*?:,|]", re.sub(r"'[^']*'|\"[^\"]*\"|\.[^.\[*]+", ".k", rest))

    @classmethod
    def from_node(cls, node: Node) -> Self:
        try:
            return cls(node.text(lenient=True))
        except UsageError as error:
            raise node.error(error.message, hint=error.hint) from None

    def places_in(self, value: Json) -> list[Match]:
        if self.is_whole:
            return [Match((), value)]
        # The library would parse a string as JSON.
        found = self._query.finditer(value) if isinstance(value, dict | list) else ()
        return [Match(tuple(match.parts), match.obj) for match in found]

    def matches_in(self, value: Json) -> list[Match]:
        """The matches of `places_in`, or else the size of a list or string for a final `.length`."""
        if (found := self.places_in(value)) or self._parent is None:
            return found
        parents = self._parent.places_in(value)
        return [Match((*steps, "length"), len(item)) for steps, item in parents if isinstance(item, list | str)]


def _bracketed(rest: str) -> str:
    """The path as JSONPath. Plain steps get brackets, since they may be like `@id`, `first name` or `items.0`."""

    def step(match: re.Match[str]) -> str:
        name = match[1]
        if name is None or name == "*":
            return match[0]
        return f"[{json.dumps(name)},{name}]" if re.fullmatch("0|[1-9][0-9]{0,8}", name) else f"[{json.dumps(name)}]"

    is_plain = re.fullmatch(f"(?:{_PLAIN_STEP})*", rest)
    return "$" + (re.sub(_PLAIN_STEP, step, rest) if is_plain else rest)


def path_text(steps: Steps) -> str:
    """Steps as a path that a user could type."""
    parts = (
        f"[{step}]"
        if isinstance(step, int) or step == "*"
        else f".{step}"
        if re.fullmatch(r"[\w-]+", step)
        else f"[{step!r}]"
        for step in steps
    )
    return "".join(parts).removeprefix(".") or "$"


def split_paths(text: str) -> list[str]:
    """Several paths with commas between them. A comma inside brackets belongs to its path."""
    paths, depth = [""], 0
    for token in re.findall(r"""'[^']*'|"[^"]*"|.""", text):
        depth += (token == "[") - (token == "]")
        if token == "," and not depth:
            paths.append("")
        else:
            paths[-1] += token
    return [path.strip() for path in paths if path.strip()]
