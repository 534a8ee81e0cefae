"""A consumer's contract."""

from __future__ import annotations

from collections.abc import Mapping
from typing import NamedTuple

from seatrial._behaviour.assertions import Assertion
from seatrial._behaviour.requests import Expect, Request
from seatrial._core.json_values import Json, JsonObject
from seatrial._core.text import count, listing

CONTRACT_VERSION = 1


class Example(NamedTuple):
    """A request that the consumer makes, and what it needs of the answer."""

    request: Request
    expect: Expect
    assertions: tuple[Assertion, ...]
    line: int
    is_named: bool = True  # False where the file gives no arguments, and so does not plainly ask for a call


class Parameter(NamedTuple):
    """The short form of what is sent. What it leaves unsaid is as the server has it."""

    always_sent: bool
    keywords: JsonObject  # of JSON Schema


class ToolUse(NamedTuple):
    required: bool
    description: str
    sends: Json  # a schema, or None
    parameters: Mapping[str, Parameter] | None
    reads: Json  # a schema, or None
    examples: tuple[Example, ...]


class PromptUse(NamedTuple):
    required: bool
    arguments: Mapping[str, bool] | None  # whether each is always sent
    examples: tuple[Example, ...]


class ResourceUse(NamedTuple):
    required: bool
    mime_type: str
    examples: tuple[Example, ...]


class Contract(NamedTuple):
    source: str
    server_name: str
    min_version: str
    tools: Mapping[str, ToolUse]
    prompts: Mapping[str, PromptUse]
    resources: Mapping[str, ResourceUse]  # by URI or URI template
    document: JsonObject  # as it was written
    capabilities: tuple[str, ...] = ()  # that the consumer declares

    @property
    def contents(self) -> str:
        """What the contract relies on, as in "2 tools and 1 prompt"."""
        sizes = {"tool": len(self.tools), "prompt": len(self.prompts), "resource": len(self.resources)}
        return listing(count(size, noun) for noun, size in sizes.items() if size)
