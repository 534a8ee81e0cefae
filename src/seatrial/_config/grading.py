"""The `rules` and `ignore` sections of seatrial.yaml."""

import re
from typing import Literal, NamedTuple, Self

from seatrial._core.errors import UsageError
from seatrial._core.findings import Finding
from seatrial._core.yaml_nodes import Node

_Grade = Literal["info", "safe", "warning", "breaking", "off"]


def matches(pattern: str, text: str) -> bool:
    """Whether a text matches a pattern in which `*` stands for any text.

    As a step of an id's path, as in `:/tags/*`, it means an array's items instead.
    """
    if "*" not in pattern:
        return pattern == text
    head, *path = re.split(r"(?=:/[^/])", pattern, maxsplit=1)
    pieces = head.split("*")
    if path:
        first, *rest = re.split(r"(?<!/)\*", path[0])
        pieces = [*pieces[:-1], pieces[-1] + first, *rest]
    return re.fullmatch(".*".join(map(re.escape, pieces)), text, re.DOTALL) is not None


def covers(pattern: str, rule: str) -> bool:
    """Whether a rule id, family or pattern names this rule."""
    return matches(pattern, rule) or pattern == rule.partition(".")[0]


class Grades(dict[str, str]):
    """The severities that the user has set, by rule id, family or pattern."""

    @classmethod
    def from_node(cls, node: Node) -> Self:
        return cls({pattern: grade.read(_Grade) for pattern, grade in node.mapping().items()})

    def of(self, rule: str) -> str | None:
        """The grade of the most specific entry that covers the rule."""
        patterns = [pattern for pattern in self if covers(pattern, rule)]
        return self[max(patterns, key=lambda pattern: (pattern == rule, len(pattern)))] if patterns else None


class Ignore(NamedTuple):
    reason: str
    rule: str | None = None
    name: str | None = None
    id: str | None = None
    server: str | None = None

    def validate(self) -> None:
        if not (self.rule or self.name or self.id):
            raise UsageError("this entry would ignore everything", hint="Add a `rule`, a `name` or an `id`.")

    def applies_to(self, found: Finding, server: str) -> bool:
        wanted = ((self.name, found.name), (self.id, found.id), (self.server, server))
        in_place = all(pattern is None or matches(pattern, text) for pattern, text in wanted)
        return in_place and (self.rule is None or covers(self.rule, found.rule))


class Ignores(list[Ignore]):
    @classmethod
    def from_node(cls, node: Node) -> Self:
        return cls(node.read(tuple[Ignore, ...]))
