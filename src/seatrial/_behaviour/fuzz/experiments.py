"""The chains of calls that put one tool to the test. Each gives the effects that the rules then read."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from random import Random

from seatrial._behaviour.fuzz.actions import (
    Action,
    action_of,
    copies,
    names_needed,
    renamed_by,
    replaces,
    target_of,
    thing_of,
)
from seatrial._behaviour.fuzz.effect import Effect
from seatrial._behaviour.fuzz.episode import Chosen, Episode
from seatrial._behaviour.fuzz.spoiling import spoilers
from seatrial._behaviour.fuzz.values import awkward_text, is_fresh, long_text
from seatrial._calls.model import CERTAIN, Case, Origin, Purpose, Result, Source
from seatrial._calls.names import IDENTIFIERS, word_set
from seatrial._calls.parameters import FIXED_ROLES, NAMING_ROLES, Parameter, Role
from seatrial._calls.permissions import hints_of
from seatrial._calls.planner import Subject
from seatrial._calls.rows import Row
from seatrial._calls.variations import changes_for
from seatrial._core.json_values import ABSENT

_MOST_FIELDS = 8
_FIELD_ROLES = (Role.TEXT, Role.CHOICE, Role.NUMBER, Role.FORMATTED)
_LONGEST_NAME = 200
_CONTENTS = word_set("code value data html snippet memo bio")
_USING = (Action.CREATE, Action.OTHER, Action.UPDATE)
_GO_AHEAD = {"confirm": True, "force": True, "dry": False}


class Experiments:
    """The experiments on one tool that writes, and that has a recipe."""

    def __init__(self, episode: Episode, subject: Subject) -> None:
        self._episode, self._subject = episode, subject
        self._setup: list[Result] = []

    def all(self, *, makes_own_things: bool = True) -> Iterator[Effect]:
        """Each effect is judged before the next call is planned."""
        action = action_of(self._subject)
        self._setup = []
        named = self._own_things() if makes_own_things else {}
        if action is Action.DELETE:
            yield from self._delete(named)
            yield from self._delete_in_use(self._own_things())
            return
        # A crash holds back the calls of the same purpose, and plain ones may still work.
        rich = named | self._texts(awkward_text)
        first = self._observe(rich, purpose=Purpose.BOUNDARY) or self._observe(named)
        if first is None:
            return
        yield first
        if not first.result.succeeded and (first := self._observe(named)):
            yield first
        if first is None or not first.result.succeeded:
            # What was taken for the name of our own thing may be none, and the recipe's names have worked.
            yield from self.all(makes_own_things=False) if named else ()
            return
        if renamed_by(self._subject):  # the thing no longer has the name
            named = self._own_things() if named else named
        else:
            yield from self._repeats(first, named)
        if (texts := self._texts(long_text)) and (long := self._observe(named | texts, purpose=Purpose.BOUNDARY)):
            yield long
            if action is Action.UPDATE or hints_of(self._subject.item).get("idempotentHint") is True:
                yield from self._shorter(long)
        if action is Action.UPDATE:
            yield from self._updates(named)
        if action is Action.CREATE and (least := self._least(named)):
            yield least
        if replaces(self._subject):
            yield from self._new_target(named)
        # The first call may have used its things up, and then every later one fails before it gets far.
        yield from self._failures(self._own_things() if action is Action.OTHER and named else named)
        if old_name := renamed_by(self._subject) or (copies(self._subject) and next(iter(named), None)):
            yield from self._onto_another(old_name)

    def _observe(self, chosen: Chosen, *earlier: Result, purpose: Purpose = Purpose.FOLLOW_UP) -> Effect | None:
        case = self._episode.case_for(self._subject, chosen, purpose)
        return self._episode.observe(case, (*self._setup, *earlier)) if case else None

    def _own_things(self) -> dict[Parameter, Origin]:
        """Values for the names that the tool needs, from things made just now, so that a proof can be repeated."""
        episode, recipe = self._episode, self._episode.recipes[self._subject.name]
        needed = [one for one in names_needed(self._subject) if not is_fresh(recipe, one)]
        chosen: dict[Parameter, Origin] = {}
        self._setup = []
        for parameter in sorted(needed, key=lambda one: one is not target_of(self._subject)):
            if parameter not in chosen and (maker := self._maker_of(parameter)) and (made := self._make(maker)):
                self._setup.append(made)
                chosen = episode.bound(self._subject, needed, episode.facts(made.case, made)) | chosen
        return chosen

    def _maker_of(self, parameter: Parameter) -> Subject | None:
        """The tool that makes what a parameter names."""
        recipes = self._episode.recipes
        thing = thing_of(self._subject) if parameter is target_of(self._subject) else "".join(parameter.entity[-1:])
        makers = [
            one
            for one in (seen.subject for seen in self._episode.planned.values())
            if action_of(one) is Action.CREATE and one.name in recipes and one is not self._subject
            if not _needs_its_thing(one, recipes[one.name])
        ]
        # `task_comment(id)` names a task, and `set_stock(sku)` what is made with a `sku`.
        fitting = itertools.chain(
            (one for one in makers if thing_of(one) == thing),
            (one for one in makers if thing_of(one) in parameter.entity),
            (one for one in makers if _is_made_with(recipes[one.name], one, parameter)),
        )
        return next(fitting, None)

    def _make(self, maker: Subject) -> Result | None:
        case = self._episode.case_for(maker, Experiments(self._episode, maker)._texts())
        made = self._episode.call(case) if case else None
        return made if made and made.succeeded else self._episode.reach(maker)

    def _texts(self, form: Callable[[str, Parameter], str] = lambda token, _: token) -> dict[Parameter, Origin]:
        """A token in each text, so that it can be followed."""
        texts = [one for one in self._subject.signature.parameters if _holds_text(one)][:_MOST_FIELDS]
        return {one: Origin(form(self._token_for(one), one), Source.FRESH) for one in texts}

    def _token_for(self, parameter: Parameter) -> str:
        return self._episode.tokens.stand_in_for(self._subject, parameter)

    def _repeats(self, first: Effect, named: Chosen) -> Iterator[Effect]:
        """The same call again, and then calls that could replace what the first one wrote."""
        episode, hints, case = self._episode, hints_of(self._subject.item), first.result.case
        earlier = (*self._setup, first.result)
        if hints.get("idempotentHint") is True:
            yield replace(episode.observe(case, earlier), repeats=first.result)
            optional = (one for one in self._subject.signature.having(Role.NUMBER) if not one.is_always_required)
            numbers = {one: Origin(2, Source.MADE_UP) for one in optional}
            if numbers and (once := self._observe({**named, **numbers})) and once.result.succeeded:
                yield replace(episode.observe(once.result.case, (*self._setup, once.result)), repeats=once.result)
        if hints.get("destructiveHint") is not False:
            return
        texts = self._texts()
        if again := self._observe({**named, **texts}, first.result):
            yield again
        # With the same name or title, and another content.
        fresh = [one for one in self._subject.signature.parameters if is_fresh(case, one)]
        kept = [one for one in fresh if one.role in NAMING_ROLES or one.last_word in ("title", "subject")]
        # With no text, the other names stand in for one.
        for group in ([one] for one in kept[:3]) if len(kept) == len(fresh) else [kept] * bool(kept):
            others = texts or self._names(but=group[0])
            was = first if texts else others and self._observe({**named, **others})
            same = {one: Origin(one.item_in(was.result.case.arguments), Source.FRESH) for one in group} if was else {}
            if was and (again := self._observe({**named, **others, **same}, was.result)):
                yield again

    def _names(self, but: Parameter | None) -> dict[Parameter, Origin]:
        """A token in each `name`, which is mostly a thing's own and need not exist."""
        names = (one for one in self._subject.signature.having(Role.NAME) if one.words == ("name",) and one is not but)
        return {one: Origin(self._token_for(one), Source.FRESH) for one in names if _is_plain_field(one)}

    def _least(self, named: Chosen) -> Effect | None:
        """Make a thing with no optional field, if the recipe has any."""
        arguments = self._episode.recipes[self._subject.name].arguments
        sent = (one for one in self._subject.signature.parameters if one.value_in(arguments) is not ABSENT)
        optional = [one for one in sent if not (one.is_required or one.may_be_address or self._subject.given(one))]
        left_out = dict.fromkeys(optional, Origin(ABSENT, Source.CATALOG))
        return self._observe({**named, **left_out}) if optional else None

    def _shorter(self, long: Effect) -> Iterator[Effect]:
        """Write a short text over a long one, in the same thing."""
        arguments, parameters = long.result.case.arguments, names_needed(self._subject)
        same = {one: Origin(one.item_in(arguments), Source.ANSWER) for one in parameters}
        if long.result.succeeded and (effect := self._observe(same | self._texts(), long.result)):
            yield effect

    def _updates(self, named: Chosen) -> Iterator[Effect]:
        """Change one field at a time."""
        fields = self._fields(named)
        alone = {one: Origin(ABSENT, Source.CATALOG) for one in fields if not one.is_required}
        changes = [(parameter, origin) for parameter in fields for origin in self._values_for(parameter)]
        shown_in: dict[Parameter, frozenset[str]] = {}
        # A text is emptied last, so that it is there to be lost when another field changes.
        for parameter, origin in sorted(changes, key=lambda change: change[1].value == ""):
            if effect := self._observe({**named, **alone, parameter: origin}):
                yield replace(effect, changed=parameter, shown_in=shown_in.get(parameter, frozenset()))
                shown_in[parameter] = frozenset(view.subject.name for view in effect.changed_views())

    def _fields(self, named: Chosen) -> list[Parameter]:
        """The parameters that hold a thing's data, and do not say which thing."""
        recipe, needed = self._episode.recipes[self._subject.name], names_needed(self._subject)
        plain = (one for one in self._subject.signature.parameters if _is_plain_field(one) and one not in named)
        is_data = (
            (one, one.role is Role.NAME and one not in needed and one.last_word not in IDENTIFIERS) for one in plain
        )
        found = [one for one, is_word in is_data if is_word or one.role in _FIELD_ROLES or is_fresh(recipe, one)]
        return [one for one in found if not (renamed_by(self._subject) and one in needed)][:_MOST_FIELDS]

    def _values_for(self, parameter: Parameter) -> list[Origin]:
        token, subject, values = self._token_for(parameter), self._subject, self._episode.values
        if parameter.role is Role.NAME and not is_fresh(self._episode.recipes[subject.name], parameter):
            # It may have to name something, or to have the form of the others.
            known = (one for one in values.offered(subject, parameter) if one.is_learned and one.fit >= CERTAIN)
            if usable := {one.value: one for one in known if values.permits(subject, parameter, one)}:
                return list(usable.values())[:2]
        plain = {
            Role.CHOICE: parameter.members[:4],
            Role.NUMBER: [2, 3, 0],
            Role.TEXT: [token, ""],
            Role.FORMATTED: [parameter.item_in(subject.signature.sample)],
        }
        return [Origin(value, Source.FRESH) for value in plain.get(parameter.role, [token]) if value is not ABSENT]

    def _failures(self, named: Chosen) -> Iterator[Effect]:
        """Calls that have something to write, and are right but for one value."""
        subject, episode = self._subject, self._episode
        others = self._names(but=target_of(subject)) | self._texts() | dict(named)
        if (case := episode.case_for(subject, others)) is None:
            return
        for parameter, value in itertools.islice(spoilers(episode, subject, case), 2 * _MOST_FIELDS):
            if value not in ("", " ") or len(others) > len(named) + 1:
                case = episode.case_for(subject, others)
                bad = {parameter: Origin(value, Source.MADE_UP)}
                if spoiled := case and subject.with_values(case, bad, Purpose.BOUNDARY, whole=True):
                    yield episode.observe(spoiled, self._setup)

    def _onto_another(self, old_name: Parameter) -> Iterator[Effect]:
        """Give a thing the name that another has."""
        recipe, other = self._episode.recipes[self._subject.name], self._own_things()
        earlier, named = self._setup, self._own_things()
        self._setup = earlier + self._setup
        new = (one for one in names_needed(self._subject) if is_fresh(recipe, one))
        if old_name in other and (effect := self._observe(named | dict.fromkeys(new, other[old_name]))):
            yield effect

    def _new_target(self, named: Chosen) -> Iterator[Effect]:
        """A tool that replaces a thing also makes one that is not there."""
        subject, values = self._subject, self._episode.values
        own = [one for one in names_needed(subject) if one is target_of(subject) or len(one.path) > 1]
        chosen = {one: origin for one in own if (origin := values.fresh(subject, one))}
        if chosen and (effect := self._observe({**named, **self._texts(), **chosen})):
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


def _needs_its_thing(subject: Subject, recipe: Case) -> bool:
    """Whether it only adds to a thing that is there, as `append_to_page` does."""
    origin = (target := target_of(subject)) and recipe.origins.get(target.path)
    return bool(origin and origin.is_learned) and not any(is_fresh(recipe, one) for one in names_needed(subject))


def _is_made_with(recipe: Case, maker: Subject, parameter: Parameter) -> bool:
    return any(one.words == parameter.words and is_fresh(recipe, one) for one in names_needed(maker))


def _holds_text(parameter: Parameter) -> bool:
    """Whether it takes any text. By its name alone, `code` or `value` could as well name something."""
    is_free = parameter.allows("string") and not parameter.keyword("pattern") and parameter.role is Role.NAME
    is_long = (parameter.keyword("maxLength") or _LONGEST_NAME + 1) > _LONGEST_NAME
    is_content = is_free and is_long and len(parameter.words) == 1 and parameter.words[0] in _CONTENTS
    return (parameter.role is Role.TEXT or is_content) and _is_plain_field(parameter)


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
