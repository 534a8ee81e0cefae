"""One call, with what the reading tools showed before and after it. The `state` and `effects` rules read this."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

from seatrial._behaviour.fuzz.actions import Action, action_of, gets_one, target_of, thing_of
from seatrial._behaviour.fuzz.proofs import Step
from seatrial._behaviour.fuzz.values import Tokens
from seatrial._behaviour.scenarios.file import Promise
from seatrial._behaviour.volatile import lasting_data
from seatrial._calls.model import Result
from seatrial._calls.parameters import NAMING_ROLES, Parameter
from seatrial._calls.planner import Subject
from seatrial._calls.rows import Row, main_list
from seatrial._core.json_values import ABSENT, JsonObject
from seatrial._core.rules import Evidence


@dataclass(frozen=True)
class View:
    """A reading call that was made after the call in question, and before it where that was possible."""

    subject: Subject
    before: Result | None
    after: Result
    is_of_the_thing: bool  # it asks for the very thing that the call made or named
    records_use: bool  # it tells of what was done, which every call may add to

    @cached_property
    def has_changed(self) -> bool:
        return (
            self.before is not None
            and self.before.reply != self.after.reply
            and lasting_data(self.before.reply) != lasting_data(self.after.reply)
        )

    @property
    def is_a_list(self) -> bool:
        has_answers = self.before is not None and self.before.succeeded and self.after.succeeded
        return has_answers and not gets_one(self.subject) and not self.records_use


@dataclass(frozen=True)
class Effect:
    subject: Subject
    result: Result
    views: Sequence[View]
    tokens: Tokens
    thing: str  # what the call made, changed or deleted, in one word
    is_creation: bool = False
    changed: Parameter | None = None  # the field that an update was to change
    shown_in: frozenset[str] = frozenset()  # the tools whose answer changed with an earlier value of that field
    earlier: Sequence[Result] = ()  # the calls that set it up, such as the one that made the thing
    repeats: Result | None = None  # the same call, just before
    follows_delete: Result | None = None
    other_calls: Sequence[Result] = ()  # to the same reading tool, between the same two looks
    files: Mapping[str, str] = field(default_factory=dict)  # what it did to each of the user's files

    def fault(self, message: str, *steps: Step, key: str = "") -> Evidence:
        """`steps` come after those that set the call up."""
        own = {step.result for step in steps}
        earlier = (Step(result, is_needed=False) for result in self.earlier if result not in own)
        return Evidence(message, "tool", self.subject.name, key=key, calls=(*earlier, *steps))

    @cached_property
    def getters(self) -> list[View]:
        """The views that read the very thing."""
        getters = (view for view in self.views if view.is_of_the_thing and gets_one(view.subject))
        return list(filter(self.is_in_scope, getters))

    @cached_property
    def lists(self) -> list[View]:
        """The views that list things of the same kind."""
        return [view for view in self.views if view.is_a_list and thing_of(view.subject) == self.thing]

    @cached_property
    def _target(self) -> Parameter | None:
        return target_of(self.subject)

    def is_in_scope(self, view: View) -> bool:
        """Whether a view looks where the call worked, which an optional name such as `namespace` may decide."""
        asked = view if action_of(self.subject) is not Action.DELETE else self  # a delete has no other use for one
        optional = (one for one in asked.subject.signature.having(*NAMING_ROLES) if not one.is_required)
        sent = ((one.value_in(self.result.case.arguments), one) for one in optional)
        return all(value in (ABSENT, one.default, one.value_in(view.after.case.arguments)) for value, one in sent)

    def rows_of_target(self, result: Result) -> list[Row]:
        """The rows of a list that tell of the thing which the call named."""
        return [row for row in main_list(result.rows) if self.name_in(row)]

    def name_in(self, row: Row) -> JsonObject:
        """The field in which a row has the name that the call gave for its thing, if it has."""
        if (target := self._target) is None:
            return {}
        name, keys = str(target.item_in(self.result.case.arguments)), (*row.identifiers()[:2], target.name)
        return next(({key: row.fields[key]} for key in keys if key in row.fields and str(row.fields[key]) == name), {})

    def changed_views(self) -> Iterator[View]:
        return (view for view in self.views if view.has_changed and not view.records_use)

    def shown_by(self, view: View, *calls: Step) -> tuple[Step, ...]:
        """Steps that fail if `calls` change the view. It is read twice first, to show that it holds still."""
        assert view.before is not None
        same = {"path": "$response", "condition": "same_data", "value": view.before}
        return Step(view.before), Step(view.before, None, (same,)), *calls, Step(view.after, "either", (same,))

    def promising(self, promise: Promise) -> Step:
        return Step(self.result, promised_by=promise)
