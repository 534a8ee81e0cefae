"""The `probe` section of seatrial.yaml."""

from collections.abc import Mapping
from typing import NamedTuple, Self

from seatrial._calls.forms import Answers
from seatrial._calls.permissions import Leave
from seatrial._core.errors import UsageError
from seatrial._core.json_values import Json, JsonObject
from seatrial._core.yaml_nodes import Node


class GivenArguments(tuple[JsonObject, ...]):
    """One set of arguments, or a list of them."""

    @classmethod
    def from_node(cls, node: Node) -> Self:
        nodes = node.items() if isinstance(node.content, list) else [node]
        return cls(one.read(Mapping[str, Json]) for one in nodes)


class ToolSettings(NamedTuple):
    arguments: GivenArguments = GivenArguments()  # in place of made-up valid ones
    maps: tuple[str, ...] = ()  # the objects in its answers whose keys are data, as in /users/*/scores
    answers: Answers = Answers()  # to what it asks during a call

    def validate(self) -> None:
        for place in self.maps:
            if not place.startswith("/"):
                raise UsageError(f"{place!r} in maps is no JSON pointer", hint=f"Write it as /{place}.")


class _ProbeKeys(NamedTuple):
    call: tuple[str, ...] = ()
    skip: tuple[str, ...] = ()
    values: Mapping[str, Json] = {}
    tools: Mapping[str, ToolSettings] = {}
    rate: float | None = None
    max_resources: int = 25
    max_calls: int | None = None
    min_coverage: float | None = None  # a percentage of the tools that may be called

    def validate(self) -> None:
        if self.rate is not None and self.rate <= 0:
            raise UsageError("rate must be above 0", hint="Give it in calls a second, as in 5 or 0.5.")
        if self.max_calls is not None and self.max_calls < 1:
            raise UsageError("max_calls must be at least 1", hint="Leave it out for no limit of your own.")
        if self.min_coverage is not None and not 0 <= self.min_coverage <= 100:
            raise UsageError("min_coverage must be from 0 to 100", hint="Give it in percent, as in 80.")
        if self.max_resources < 0:
            raise UsageError("max_resources cannot be negative", hint="Write 0 to read none.")


class ProbeSettings(_ProbeKeys):
    @property
    def leave(self) -> Leave:
        answers = {name: tool.answers for name, tool in self.tools.items()}
        return Leave(self.call, self.skip, answers=answers, values=self.values)

    @classmethod
    def from_node(cls, node: Node) -> Self:
        switch = node.content.get("enabled") if isinstance(node.content, dict) else node
        if switch is not None and isinstance(switch.value, bool):
            hint = f"Write `probe: {str(switch.value).lower()}` under `check:`."
            raise switch.error("the `probe` section says how to probe, and does not switch it on or off", hint=hint)
        return cls(*node.read(_ProbeKeys))


class ThrowawaySettings(ProbeSettings):
    """The same, for a server whose state may be destroyed."""

    @property
    def leave(self) -> Leave:
        return super().leave._replace(every_tool=True)
