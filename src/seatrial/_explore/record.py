"""All that an exploration did and saw. It grows as the run goes, so a run that stops early keeps its results."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Literal, NamedTuple, TypeVar

from seatrial._core.json_values import JsonObject, one_line
from seatrial._core.secrets import Secrets
from seatrial._schema.fields import fields
from seatrial._snapshot.model import Snapshot, identity_of

FORMAT = "seatrial-exploration/1"

_EXAMPLES, _ERRORS = 3, 4  # for each tool
_VARYING_PARTS = r"\d+|'[^']*'|\"[^\"]*\""  # two messages that differ only in these are one error

# A "tool-error" is a result with isError. A "blocked" call was never sent.
CallStatus = Literal["ok", "tool-error", "protocol-error", "no-answer", "blocked"]
Status = Literal["complete", "out-of-budget", "interrupted", "failed"]
_Record = TypeVar("_Record", bound=NamedTuple)


class Attempt(NamedTuple):
    """A call that the model proposed."""

    persona: str
    tool: str
    arguments: JsonObject
    why: str  # the model's words
    outcome: CallStatus
    answer: str  # the start of what the server said, or else our reason
    size: int = 0  # of the whole answer, in characters
    fits_schema: bool | None = None  # None if it could not be judged
    seconds: float | None = None
    error_code: int | None = None


class Interpretation(NamedTuple):
    """The model's notes on one tool."""

    purpose: str
    limits: list[str]
    gotchas: list[str]


class Pick(NamedTuple):
    """The tool that the model chose for a request that was written for `tool`."""

    tool: str
    request: str
    author: Literal["model", "user"]
    chosen: str | None


class Problem(StrEnum):
    """Why a model's reply was of no use."""

    TRUNCATED = "was cut off at the token limit"
    REFUSED = "was a refusal"
    MALFORMED = "was not the JSON asked for"
    UNSENT = "did not fit the model's context"


class Turn(NamedTuple):
    """One request to the provider."""

    question: str
    system: str
    prompt: str
    reply: str
    problem: Problem | None
    input_tokens: int
    output_tokens: int
    estimated: bool  # the provider did not count the tokens


@dataclass
class Exploration:
    snapshot: Snapshot
    provider: str
    model: str
    max_calls: int
    max_tokens: int
    withheld: dict[str, str]  # by tool, why it may not be called, as in "is marked destructive"
    attempts: list[Attempt] = field(default_factory=list)
    interpretations: dict[str, Interpretation] = field(default_factory=dict)
    picks: list[Pick] = field(default_factory=list)
    turns: list[Turn] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    status: Status = "complete"
    reason: str = ""  # why it is not complete

    @property
    def calls(self) -> list[Attempt]:
        """The attempts that reached the server."""
        return [attempt for attempt in self.attempts if attempt.outcome != "blocked"]

    def calls_to(self, tool: str) -> list[Attempt]:
        return [call for call in self.calls if call.tool == tool]

    def examples(self, tool: str) -> list[Attempt]:
        """A few calls that worked and that fit the schema, with different parameters or answers first."""
        worked = [call for call in self.calls_to(tool) if call.outcome == "ok" and call.fits_schema is not False]
        worked = [call for call in worked if not self.undeclared(call)]
        varied = _firsts(worked, lambda call: (*sorted(call.arguments),)) + _firsts(worked, lambda call: call.answer)
        return _firsts(varied, lambda call: one_line(call.arguments))[:_EXAMPLES]

    def undeclared(self, call: Attempt) -> list[str]:
        """The parameters that the model made up. Most schemas tolerate them, but they make a misleading example."""
        schema = self.snapshot.tools[call.tool].get("inputSchema")
        if not isinstance(schema, dict) or schema.get("additionalProperties") or schema.get("patternProperties"):
            return []
        names = {field.path for field in fields(schema) if field.depth == 0}
        return sorted(set(call.arguments) - names) if "*" not in names and (names or "properties" in schema) else []

    def errors(self, tool: str) -> list[Attempt]:
        """One call for each different error. Those that the schema gave no warning of come first."""
        failed = [call for call in self.calls_to(tool) if call.outcome in ("tool-error", "protocol-error")]
        distinct = _firsts(failed, lambda call: re.sub(_VARYING_PARTS, "", call.answer))
        return sorted(distinct, key=lambda call: not call.fits_schema)[:_ERRORS]

    @property
    def tokens(self) -> int:
        return sum(turn.input_tokens + turn.output_tokens for turn in self.turns)

    @property
    def has_results(self) -> bool:
        return bool(self.attempts or self.picks)

    def note(self, text: str) -> None:
        if text not in self.notes:
            self.notes.append(text)

    def stop(self, status: Status, reason: str) -> None:
        """Record why the run is incomplete. A failure or an interruption replaces a spent budget as the reason."""
        if status != "out-of-budget" or self.status == "complete":
            self.status, self.reason = status, reason

    def score(self, tool: str | None = None) -> tuple[int, int]:
        """How many requests got the tool that they were written for, and of how many."""
        picks = [pick for pick in self.picks if tool in (None, pick.tool)]
        return sum(pick.chosen == pick.tool for pick in picks), len(picks)

    def confusions(self) -> list[tuple[str, str | None, list[str]]]:
        """The tool that was meant, the one that was chosen and the requests, most frequent first."""
        pairs = Counter((pick.tool, pick.chosen) for pick in self.picks if pick.chosen != pick.tool)
        return [
            (meant, chosen, [pick.request for pick in self.picks if (pick.tool, pick.chosen) == (meant, chosen)])
            for (meant, chosen), _ in pairs.most_common()
        ]

    def mask(self, secrets: Secrets) -> None:
        """Mask the whole record again, since a value may prove to be a secret only after it was first seen."""

        def masked(record: _Record, *names: str) -> _Record:
            return record._replace(**{name: secrets.mask_json(getattr(record, name)) for name in names})

        self.attempts = [masked(attempt, "arguments", "why", "answer") for attempt in self.attempts]
        self.interpretations = {
            name: masked(interpretation, *Interpretation._fields)
            for name, interpretation in self.interpretations.items()
        }
        self.picks = [masked(pick, "request") for pick in self.picks]
        self.turns = [masked(turn, "system", "prompt", "reply") for turn in self.turns]
        self.notes, self.reason = secrets.mask_json([self.notes, self.reason])

    def to_dict(self) -> JsonObject:
        right, asked = self.score()
        confusions = [
            {"tool": meant, "chosen": chosen, "requests": texts} for meant, chosen, texts in self.confusions()
        ]
        return {
            "format": FORMAT,
            "status": self.status,
            **({"reason": self.reason} if self.reason else {}),
            "server": identity_of(self.snapshot),
            "provider": self.provider,
            "model": self.model,
            "usage": {
                "calls": len(self.calls),
                "max_calls": self.max_calls,
                "requests": len(self.turns),
                "input_tokens": sum(turn.input_tokens for turn in self.turns),
                "output_tokens": sum(turn.output_tokens for turn in self.turns),
                "max_tokens": self.max_tokens,
                "estimated": any(turn.estimated for turn in self.turns),
            },
            "tools": [self._tool_dict(name) for name in self.snapshot.tools],
            "calls": [_without_nulls(attempt) for attempt in self.attempts],
            "selection": {
                "right": right,
                "asked": asked,
                "confusions": confusions,
                "picks": [pick._asdict() for pick in self.picks],
            },
            "notes": self.notes,
            "turns": [_without_nulls(turn) for turn in self.turns],
        }

    def _tool_dict(self, name: str) -> JsonObject:
        entry: JsonObject = {"name": name, "calls": len(self.calls_to(name))}
        if name in self.withheld:
            entry["withheld"] = self.withheld[name]
        if name in self.interpretations:
            entry["interpretation"] = self.interpretations[name]._asdict()
        if (score := self.score(name))[1]:
            entry["selection"] = {"right": score[0], "asked": score[1]}
        return entry


def _without_nulls(record: NamedTuple) -> JsonObject:
    return {key: value for key, value in record._asdict().items() if value is not None}


def _firsts(calls: list[Attempt], key: Callable[[Attempt], Hashable]) -> list[Attempt]:
    firsts: dict[Hashable, Attempt] = {}
    for call in calls:
        firsts.setdefault(key(call), call)
    return list(firsts.values())
