"""The chains of calls that put one tool to the test. Each gives the effects that the rules then read."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from random import Random

from seatrial._behaviour.fuzz.actions import Action, action_of, names_needed, target_of, thing_of
from seatrial._behaviour.fuzz.effect import Effect
from seatrial._behaviour.fuzz.episode import Chosen, Episode
from seatrial._behaviour.fuzz.values import awkward_text
from seatrial._calls.model import Case, Origin, Purpose, Result, Source
from seatrial._calls.parameters import FIXED_ROLES, NAMING_ROLES, Parameter, Role
from seatrial._calls.permissions import hints_of
from seatrial._calls.planner import Subject
from seatrial._calls.rows import Row
from seatrial._calls.variations import changes_for
from seatrial._core.json_values import ABSENT

_MOST_FIELDS = 8
_FIELD_ROLES = (Role.TEXT, Role.CHOICE, Role.NUMBER)
_NO_SUCH_UUID, _NO_SUCH_NUMBER = "00000000-0000-4000-8000-000000000000", 987_654
_USING = (Action.CREATE, Action.OTHER, Action.UPDATE)
_GO_AHEAD = {"confirm": True, "force": True, "dry": False}


class Experiments:
    """The experiments on one tool that writes, and that has a recipe."""

    def __init__(self, episode: Episode, subject: Subject) -> None:
        self._episode, self._subject = episode, subject
        self._setup: list[Result] = []

    def all(self) -> Iterator[Effect]:
        """Each effect is judged before the next call is planned."""
        action = action_of(self._subject)
        named = self._own_things()
        if action is Action.DELETE:
            yield from self._delete(named)
            yield from self._delete_in_use(self._own_things())
            return
        # A crash holds back the calls of the same purpose, and plain ones may still work.
        rich = named | self._texts(awkward=True)
        first = self._observe(rich, purpose=Purpose.BOUNDARY) or self._observe(named)
        if first is None:
            return
        yield first
        if not first.result.succeeded and (first := self._observe(named)):
            yield first
        if first is None or not first.result.succeeded:
            return
        yield from self._repeats(first, named)
        if action is Action.UPDATE:
            yield from self._updates(named)
        # The first call may have used its things up, and then every later one fails before it gets far.
        yield from self._failures(self._own_things() if action is Action.OTHER else named)

    def _observe(self, chosen: Chosen, *earlier: Result, purpose: Purpose = Purpose.FOLLOW_UP) -> Effect | None:
        case = self._episode.case_for(self._subject, chosen, purpose)
        return self._episode.observe(case, (*self._setup, *earlier)) if case else None

    def _own_things(self) -> dict[Parameter, Origin]:
        """Values for the names that the tool needs, from things made just now, so that a proof can be repeated."""
        episode, recipe = self._episode, self._episode.recipes[self._subject.name]
        needed = [one for one in names_needed(self._subject) if not _is_fresh(recipe, one)]
        chosen: dict[Parameter, Origin] = {}
        self._setup = []
        for parameter in sorted(needed, key=lambda one: one is not target_of(self._subject)):
            makers = [seen.subject for seen in episode.planned.values() if seen.subject.name in episode.recipes]
            thing = thing_of(self._subject) if parameter is target_of(self._subject) else "".join(parameter.entity[-1:])
            maker = next((one for one in makers if action_of(one) is Action.CREATE and thing_of(one) == thing), None)
            if parameter not in chosen and maker and maker is not self._subject and (made := self._make(maker)):
                self._setup.append(made)
                chosen = episode.bound(self._subject, needed, episode.facts(made.case, made)) | chosen
        return chosen

    def _make(self, maker: Subject) -> Result | None:
        case = self._episode.case_for(maker, Experiments(self._episode, maker)._texts(awkward=False))
        made = self._episode.call(case) if case else None
        return made if made and made.succeeded else self._episode.reach(maker)

    def _texts(self, *, awkward: bool) -> dict[Parameter, Origin]:
        """A token in each text, so that it can be followed."""
        texts = [one for one in self._subject.signature.having(Role.TEXT) if _is_plain_field(one)][:_MOST_FIELDS]
        tokens = {one: self._episode.tokens.stand_in_for(self._subject, one) for one in texts}
        return {
            one: Origin(awkward_text(token, one) if awkward else token, Source.FRESH) for one, token in tokens.items()
        }

    def _repeats(self, first: Effect, named: Chosen) -> Iterator[Effect]:
        """The same call again, and then calls that could replace what the first one wrote."""
        episode, hints, case = self._episode, hints_of(self._subject.item), first.result.case
        earlier = (*self._setup, first.result)
        if hints.get("idempotentHint") is True:
            yield replace(episode.observe(case, earlier), repeats=first.result)
        if hints.get("destructiveHint") is not False:
            return
        texts = self._texts(awkward=False)
        if again := self._observe({**named, **texts}, first.result):
            yield again
        # With the same name or title, and another content.
        fresh = [one for one in self._subject.signature.parameters if _is_fresh(case, one)]
        kept = [one for one in fresh if one.role in NAMING_ROLES or one.words[-1] in ("title", "subject")]
        same = {one: Origin(one.item_in(case.arguments), Source.FRESH) for one in kept}
        if same and len(same) < len(fresh) and (again := self._observe({**named, **texts, **same}, first.result)):
            yield again

    def _updates(self, named: Chosen) -> Iterator[Effect]:
        """Change one field at a time."""
        signature, recipe = self._subject.signature, self._episode.recipes[self._subject.name]
        fields = [one for one in signature.parameters if _is_plain_field(one) and one not in named]
        for parameter in [one for one in fields if one.role in _FIELD_ROLES or _is_fresh(recipe, one)][:_MOST_FIELDS]:
            token = self._episode.tokens.stand_in_for(self._subject, parameter)
            values = {Role.CHOICE: parameter.members[:4], Role.NUMBER: [2, 3], Role.TEXT: [token, ""]}
            for value in values.get(parameter.role, [token]):
                if effect := self._observe({**named, parameter: Origin(value, Source.FRESH)}):
                    yield replace(effect, changed=parameter)

    def _failures(self, named: Chosen) -> Iterator[Effect]:
        """Calls that are right but for one name or text, which is checked late if at all."""
        recipe, others = self._episode.recipes[self._subject.name], self._texts(awkward=False)
        names = [one for one in self._subject.signature.having(*NAMING_ROLES) if _is_plain_field(one)]
        for parameter in [one for one in names if not _is_fresh(recipe, one) and one.role is Role.NAME][:_MOST_FIELDS]:
            unknown = _NO_SUCH_UUID if parameter.keyword("format") else "nosuchthing"
            value = Origin(unknown if parameter.allows("string") else _NO_SUCH_NUMBER, Source.MADE_UP)
            if effect := self._observe({**named, **others, parameter: value}):
                yield effect
        for parameter in others if len(others) > 1 else ():
            if effect := self._observe({**named, **others, parameter: Origin("", Source.MADE_UP)}):
                yield effect

    def _delete(self, named: Chosen) -> Iterator[Effect]:
        """Delete a thing, then again, and then use it in every tool that takes it."""
        episode = self._episode
        if (first := self._observe({**named, **self._go_ahead()}) or self._observe(named)) is None:
            return
        yield first
        if not first.result.succeeded:
            return
        delete, earlier = first.result, tuple(self._setup)
        yield replace(episode.observe(delete.case, earlier), repeats=delete, follows_delete=delete)
        for case in episode.users_of(episode.facts(delete.case), first.thing):
            if case.name != delete.case.name:
                result = episode.call(case)
                yield Effect(
                    episode.subject(case),
                    result,
                    (),
                    episode.tokens,
                    first.thing,
                    earlier=earlier,
                    follows_delete=delete,
                )

    def _delete_in_use(self, named: Chosen) -> Iterator[Effect]:
        """Delete a thing that others refer to, and then read those."""
        episode, thing = self._episode, thing_of(self._subject)
        case = episode.case_for(self._subject, {**named, **self._go_ahead()})
        if case is None or not named or not (uses := self._uses(episode.facts(case), thing)):
            return
        facts = [row for use in uses for row in episode.facts(use.case, use)]
        views = [view for view, _ in episode.views(facts, thing) if (was := episode.look(view)) and was.succeeded]
        if not (delete := episode.call(case)).succeeded:  # what uses it may have to end first, as a loan does
            made = (row for row in facts if row.identifiers() and row.entity[-1:] != (thing,))
            uses += [use for row in made for use in self._uses([row], "".join(row.entity[-1:]))]
            delete = episode.call(case)
        for result in filter(None, map(episode.look, views if delete.succeeded else ())):
            subject, earlier = episode.subject(result.case), (*self._setup, *uses)
            yield Effect(subject, result, (), episode.tokens, thing, earlier=earlier, follows_delete=delete)

    def _uses(self, facts: Sequence[Row], thing: str) -> list[Result]:
        """The calls that succeed in doing something with a thing, short of deleting it."""
        episode = self._episode
        cases = [case for case in episode.users_of(facts, thing) if action_of(episode.subject(case)) in _USING]
        return [result for result in map(episode.call, cases[:_MOST_FIELDS]) if result.succeeded]

    def _go_ahead(self) -> dict[Parameter, Origin]:
        """The switches that make a delete happen."""
        switches = (one for one in self._subject.signature.having(Role.CHOICE) if "".join(one.words[:1]) in _GO_AHEAD)
        return {one: Origin(_GO_AHEAD[one.words[0]], Source.CATALOG) for one in switches}


def _is_fresh(case: Case, parameter: Parameter) -> bool:
    origin = case.origins.get(parameter.path)
    return origin is not None and origin.source is Source.FRESH


def _is_plain_field(parameter: Parameter) -> bool:
    """Whether it can be set without adding an optional object around it, and is no address."""
    return (len(parameter.path) == 1 or parameter.is_always_required) and not parameter.may_be_address


def random_case(episode: Episode, subject: Subject, base: Case, random: Random) -> Case:
    """A working case with a few values changed, to any that the schema allows or the pool has."""
    parameters = [one for one in subject.signature.parameters if one.role not in FIXED_ROLES and not subject.given(one)]
    case = base
    for parameter in random.sample(parameters, min(len(parameters), random.randint(1, 3))):
        offered = [one for one in episode.values.offered(subject, parameter) if one.fit >= 60]
        offered = [one for one in offered if episode.values.permits(subject, parameter, one)]
        odd = [value for _, value in changes_for(parameter)]
        if offered and (not odd or random.random() < (0.9 if parameter.role in NAMING_ROLES else 0.4)):
            changed = episode.values.with_value(subject, case, parameter, random.choice(offered))
        else:
            value = random.choice(odd or [parameter.value_in(case.arguments)])
            origin = Origin(value, Source.CATALOG if value is ABSENT or value in parameter.members else Source.MADE_UP)
            changed = subject.with_values(case, {parameter: origin}, Purpose.FOLLOW_UP, whole=True)
        case = changed or case
    return case
