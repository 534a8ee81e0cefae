"""The rounds of calls: for each tool, a persona proposes calls, sees the real answers and follows up."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from seatrial._calls.permissions import is_read_only
from seatrial._core.json_values import JsonObject
from seatrial._explore.model import Model
from seatrial._explore.personas import Persona
from seatrial._explore.prompts import calls_question, interpretation_question
from seatrial._explore.record import Attempt, Exploration
from seatrial._explore.replies import read_interpretation, read_proposals
from seatrial._explore.tool_calls import ToolCaller
from seatrial._schema.fields import fields

_TURNS = 3
_FEWEST_CALLS, _MOST_CALLS = 2, 6  # to one tool in one round, while the budget lasts
_EARLIER_CALLS = 4  # earlier calls to this tool, and again to the others
_CALLS_READ = 12


class OutOfCallsError(Exception):
    """A tool has not been tried yet, and no call is left."""


def in_calling_order(tools: Sequence[JsonObject]) -> list[JsonObject]:
    """The tools in the order to call them: readers with no input, writers, other readers, then destructive ones.

    The first yield ids, and the writers give the later readers something to read.
    """

    def rank(tool: JsonObject) -> int:
        if not is_read_only(tool):
            hints = tool.get("annotations")
            return 3 if isinstance(hints, dict) and hints.get("destructiveHint") is True else 1
        return 2 if any(field.required and field.depth == 0 for field in fields(tool.get("inputSchema"))) else 0

    return sorted(tools, key=rank)


class Rounds:
    def __init__(
        self,
        record: Exploration,
        model: Model,
        caller: ToolCaller,
        tools: Sequence[JsonObject],
        briefing_text: str,
        doing: Callable[[str], None],
    ) -> None:
        self._record, self._model, self._caller, self._briefed, self._doing = (
            record,
            model,
            caller,
            briefing_text,
            doing,
        )
        self._tools = in_calling_order(tools)

    def make_round(self, persona: Persona, rounds_after: int) -> None:
        """Let one persona try each tool, with a share of the calls that lets even a small budget reach them all."""
        for index, tool in enumerate(self._tools):
            left, tools_left = self._caller.calls_left, len(self._tools) - index
            if left <= 0:
                raise OutOfCallsError
            fair = left // (tools_left + rounds_after * len(self._tools))
            self._try_tool(persona, tool, max(1, min(max(fair, _FEWEST_CALLS), _MOST_CALLS, left // tools_left)))

    def _try_tool(self, persona: Persona, tool: JsonObject, allowance: int) -> None:
        others = [other for other in self._tools if other is not tool]
        earlier = self._earlier_calls(tool["name"])
        own: list[Attempt] = []
        for _ in range(_TURNS):
            self._doing(f"{persona.name} tries {tool['name']}")
            # One call is held back at first, so that there is always room to follow up.
            most = allowance if own else max(1, allowance - 1)
            question = calls_question(persona, self._briefed, tool, others, earlier=earlier, own=own, most=most)
            known = len(own)
            for proposal in self._model.ask(question, read_proposals) or ():
                if attempt := self._caller.attempt(persona.name, proposal):
                    own.append(attempt)
                    allowance -= attempt.outcome != "blocked"
                if allowance == 0:
                    return
            if len(own) == known:
                return

    def _earlier_calls(self, name: str) -> list[Attempt]:
        """The latest answer of a few other tools, for the ids in them, and what was tried on this one."""
        latest = {call.tool: call for call in self._record.calls if call.tool != name and call.outcome == "ok"}
        return _first_and_last(list(latest.values()), _EARLIER_CALLS) + self._record.calls_to(name)[-_EARLIER_CALLS:]

    def interpret(self) -> None:
        """Ask the model for notes on each tool that was really called."""
        for tool in self._tools:
            if calls := self._record.calls_to(tool["name"]):
                self._doing(f"writing notes on {tool['name']}")
                distinct = list({(call.outcome, call.answer): call for call in calls}.values())
                shown = _first_and_last(distinct, _CALLS_READ) if len(calls) > _CALLS_READ else calls
                if interpretation := self._model.ask(interpretation_question(tool, shown), read_interpretation):
                    self._record.interpretations[tool["name"]] = interpretation


def _first_and_last(calls: list[Attempt], most: int) -> list[Attempt]:
    return calls if len(calls) <= most else calls[: most // 2] + calls[-(most // 2) :]
