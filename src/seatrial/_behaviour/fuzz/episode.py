"""The calls on one state of the server: finding arguments that work, and looking at what a call did."""

from __future__ import annotations

import itertools
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace

from seatrial._behaviour.fuzz.actions import (
    Action,
    action_of,
    names_needed,
    records_of_use,
    replaces,
    target_of,
    thing_of,
)
from seatrial._behaviour.fuzz.effect import Effect, View
from seatrial._behaviour.fuzz.runner import ResettingRunner
from seatrial._behaviour.fuzz.values import FreshValues, Tokens, is_fresh, with_text
from seatrial._behaviour.probe.observation import Observation
from seatrial._behaviour.probe.prober import Probe
from seatrial._behaviour.probe.search import Search
from seatrial._calls.model import LIKELY, Case, Origin, Purpose, Result, Source
from seatrial._calls.names import NAMING, words_of
from seatrial._calls.paging import size_of
from seatrial._calls.parameters import NAMING_ROLES, Parameter, Role
from seatrial._calls.permissions import is_read_only, surely_reads
from seatrial._calls.planner import Subject
from seatrial._calls.pool import names_in
from seatrial._calls.reach import is_blamed
from seatrial._calls.rows import Row

Chosen = Mapping[Parameter, Origin]

_LEARNED = Origin(None, Source.ANSWER)
_FRUITLESS_CALLS, _LATER_TRIES = 15, 4
_MOST_VIEWS = 10
_LARGEST_PAGE = 100
_RELATED = 68  # the least fit at which a value is taken to name the same thing


class NotSentError(Exception):
    """A call was held back, so the experiment that needs it ends."""


class Episode:
    """`recipes` outlast it: by tool, a case that has worked, with the stand-in for its tokens.

    So does `fruitless`: by tool that reads, the number of tries since it last gave data.
    """

    def __init__(
        self,
        probe: Probe,
        runner: ResettingRunner,
        values: FreshValues,
        tokens: Tokens,
        recipes: dict[str, Case],
        fruitless: Counter[str],
    ) -> None:
        self.probe, self.values, self.tokens, self.recipes = probe, values, tokens, recipes
        self._fruitless, probe.values = fruitless, values
        self.readers = [seen for seen in probe.observations.values() if action_of(seen.subject) is Action.READ]
        # A writer's cases are kept as they were planned, so that two which differ only in their tokens are the same.
        self.planned = {
            seen.subject.name: Observation(seen.subject)
            for seen in probe.observations.values()
            if seen not in self.readers
        }
        self.is_outdated = False  # the server has started again since, or may have been spoiled
        self.sent_as: dict[Result, Result] = {}
        self._current = runner.views
        self._records = records_of_use(probe.snapshot.tools)
        self._written: set[str] = set()  # the tokens in the writes that have succeeded

    def reach_readers(self) -> None:
        """Try for data from each tool that reads. One that has long given none gets only the likeliest tries."""
        tries = Counter[str]()

        def send(seen: Observation, case: Case, again: bool) -> Result | None:
            name = seen.subject.name
            if self._fruitless[name] >= _FRUITLESS_CALLS and tries[name] >= _LATER_TRIES:
                return None
            result = self.probe.send(seen, case, again)
            tries[name] += 1
            self._fruitless[name] = 0 if result and result.has_data else self._fruitless[name] + 1
            return result

        Search(self.readers, self.values, send).reach()

    def send(self, seen: Observation, case: Case, again: bool = True) -> Result | None:
        """As `Probe.send`, for a planned case of a tool that writes. It gets new tokens."""
        if not again and case.key in seen.by_call:
            return seen.by_call[case.key][0]
        token = self.tokens.next()
        try:
            sent = self.call(with_text(case, self.tokens.stand_in, token))
        except NotSentError:
            seen.not_sent = self.probe.observations["tool", case.name].not_sent
            return None
        planned = replace(sent, case=case, stand_in=(token, self.tokens.stand_in))
        self.sent_as[planned] = sent
        seen.add(planned)
        return planned

    def call(self, case: Case) -> Result:
        """Send a case as it is. Raises NotSentError."""
        seen = self.probe.observations[case.kind, case.name]
        earlier = seen.by_call.get(case.key, [])[-1:]
        if (result := self.probe.send(seen, case)) is None:
            raise NotSentError
        if result.succeeded and case.name in self.planned:
            self._written |= self.tokens.found_in(case.key)
        if earlier and earlier[0].reply != result.reply:  # the probe learns only from the first answer
            self.values.pool.learn(result, seen.subject.signature)
        return result

    def reach(self, subject: Subject) -> Result | None:
        """A call to a tool that writes, which succeeds: by its recipe, or else with other values."""
        seen = self.planned[subject.name]
        tried: list[Result] = []
        case = self.recipes.get(subject.name)
        for _ in range(4 + 2 * len(subject.signature.parameters[:6])):
            fits = (LIKELY, 0)
            case = case or next(filter(None, (self.values.next_try(subject, tried, fit) for fit in fits)), None)
            case = case or (subject.valid[0] if not tried else None)
            case = case and self._with_fresh_mail(subject, case)
            if case is None or (result := self.send(seen, case)) is None:
                return None
            if subject.is_reached_by(result) and not result.tells_of_absence:
                self.recipes[subject.name] = case
                return self.sent_as[result]
            tried.append(result)
            case = self._without_conflict(subject, result)
        return None

    def _without_conflict(self, subject: Subject, result: Result) -> Case | None:
        """A call that was refused because something exists, with a fresh value in place of that."""
        if not (result.failed and result.said.is_conflict) or action_of(subject) is not Action.CREATE:
            return None
        names = (one for one in subject.signature.parameters if not is_fresh(result.case, one))
        blamed = [one for one in names if is_blamed(subject, one, result)]
        fresh = {one: origin for one in blamed if (origin := self.values.fresh(subject, one))}
        return subject.with_values(result.case, fresh, Purpose.FOLLOW_UP) if fresh else None

    def _with_fresh_mail(self, subject: Subject, case: Case) -> Case:
        """A mail address must often be unique, and the made-up one is always the same."""
        sent = (one for one in subject.signature.having(Role.ADDRESS) if not subject.given(one))
        mails = [one for one in sent if str(one.item_in(case.arguments)).endswith("@example.invalid")]
        tokens = {one: self.tokens.stand_in_for(subject, one) for one in mails}
        fresh = {one: Origin(f"{token}@example.invalid", Source.FRESH) for one, token in tokens.items()}
        is_due = fresh and action_of(subject) is Action.CREATE
        return (is_due and subject.with_values(case, fresh, case.purpose)) or case

    def case_for(self, subject: Subject, chosen: Chosen, purpose: Purpose = Purpose.FOLLOW_UP) -> Case | None:
        """The tool's recipe with some values changed, and with new tokens."""
        case = subject.with_values(self.recipes[subject.name], chosen, purpose)
        return case and with_text(case, self.tokens.stand_in, self.tokens.next())

    def subject(self, case: Case) -> Subject:
        return self.probe.observations[case.kind, case.name].subject

    def facts(self, case: Case, result: Result | None = None) -> list[Row]:
        """What a call names, and what its answer tells of, as rows to take values from."""
        signature = self.subject(case).signature
        names = names_in(case, signature)
        rows = [row for row in (result.rows[:3] if result else ()) if row.identifiers() or "path" in row.fields]
        told = [replace(row, entity=self._entity_of(row), parents=names | row.parents) for row in rows]
        return [*told, Row({}, signature.entity, parents=names)]

    def _entity_of(self, row: Row) -> tuple[str, ...]:
        """What a row is, by the listed rows that have the same fields, since `lend_book` answers with a loan."""
        listed = (
            other for seen in self.readers if (control := seen.control) for other in control.rows[:3] if other.table
        )
        alike = (other for other in listed if len(other.fields) > 2 and other.fields.keys() == row.fields.keys())
        return next(alike, row).entity

    def bound(self, subject: Subject, parameters: Iterable[Parameter], facts: Sequence[Row]) -> dict[Parameter, Origin]:
        """The values that the facts have for some parameters. Of two that fit equally, the earlier row's wins."""
        chosen = {}
        for parameter in parameters:
            found = (self.values.pool.beside(Origin(None, Source.ANSWER, row=row), parameter) for row in facts)
            fitting = (
                one for one in found if one and one.fit >= _RELATED and self.values.permits(subject, parameter, one)
            )
            if best := max(fitting, key=lambda one: one.fit // 10, default=None):
                chosen[parameter] = best
        return chosen

    def views(self, facts: Sequence[Row], thing: str) -> list[tuple[Case, bool]]:
        """The reading calls that may show what the facts tell of, each with whether it asks for that very thing."""
        tokens = sorted(self.tokens.found_in(str([[row.fields, row.parents] for row in facts])))
        found = []
        for seen in (one for one in self.readers if one.subject.kind == "tool" and not _says_it_writes(one.subject)):
            subject, control = seen.subject, seen.control
            needed = names_needed(subject)
            chosen = self.bound(subject, needed, facts)
            target = target_of(subject)
            is_of_thing = target is not None and target in chosen and thing in (thing_of(subject), *target.words[-1:])
            if len(chosen) < len(needed) and (control is None or (target in needed and target not in chosen)):
                continue
            is_related = bool(chosen) or not needed
            if size := size_of(subject):
                chosen[size] = Origin(int(min(size.bounds[1] or _LARGEST_PAGE, _LARGEST_PAGE)), Source.PAGING)
            for text in (one for one in subject.signature.having(Role.TEXT) if one.is_required and tokens):
                chosen[text] = Origin(tokens[0], Source.FRESH)
            if case := subject.with_values(control.case if control else subject.valid[0], chosen, Purpose.FOLLOW_UP):
                found.append((not is_of_thing, thing_of(subject) != thing, not is_related, case, is_of_thing))
        found.sort(key=lambda entry: entry[:3])
        return [(case, is_of_thing) for *_, case, is_of_thing in found[:_MOST_VIEWS]]

    def all_views(self) -> list[Case]:
        """A few working calls to each tool that reads."""
        cases = []
        for seen in (one for one in self.readers if one.subject.kind == "tool" and (one.control)):
            plain = [one.case for one in seen.working if one.has_data and one.case.purpose is not Purpose.BOUNDARY]
            cases.append([seen.control.case, *plain[-1:]] if seen.control else [])
        ranked = (case for rank in itertools.zip_longest(*cases) for case in rank if case)
        return list({(case.name, case.key): case for case in ranked}.values())[: 2 * _MOST_VIEWS]

    def look(self, case: Case) -> Result | None:
        """A view's answer, from a new call only if something may have been written since the last."""
        key = (case.name, case.key)
        if key not in self._current:
            seen = self.probe.observations[case.kind, case.name]
            if any(result.is_lost for result in seen.results):
                return None
            self._current[key] = self.call(case)
        return self._current[key]

    def view(self, before: Result | None, after: Result, is_of_the_thing: bool = False) -> View:
        return View(self.subject(after.case), before, after, is_of_the_thing, after.case.name in self._records)

    def forget_views(self) -> None:
        self._current.clear()

    def observe(self, case: Case, earlier: Sequence[Result] = ()) -> Effect:
        """Make a call between two looks at all that it may change. `earlier` are the calls that set it up."""
        subject = self.subject(case)
        thing = thing_of(subject)
        known = [*self.facts(case), *(row for one in earlier for row in self.facts(one.case, one))]
        # A bare `id` may name another thing than the tool is about, and the row that it came from tells which.
        known += (one.row for one in case.origins.values() if one.row and one.field in one.row.identifiers())
        planned = self.views(known, thing)
        before = {(view.name, view.key): self.look(view) for view, _ in planned}
        seen_before = set(self.values.pool.texts) if action_of(subject) is not Action.DELETE else set()
        written = set(self._written)
        result = self.call(case)
        facts = self.facts(case, result)
        made = next((row for row in facts[:-1] if self._is_new(row, case, seen_before)), None)
        # With no parameter that plainly names the thing, any new name may be its own, such as a product's code.
        target = target_of(subject)
        own_names = [one for one in names_needed(subject) if target in (one, None) or len(one.path) > 1]
        is_named = (action_of(subject) is Action.CREATE or replaces(subject)) and any(
            self.tokens.found_in(str(one.item_in(case.arguments))) - written for one in own_names
        )
        is_creation = result.succeeded and not result.tells_of_absence and bool(made or is_named)
        thing = "".join(made.entity[-1:]) if made else thing
        views = {}
        for view, is_of_thing in (*planned, *(self.views([*facts, *known], thing) if result.succeeded else ())):
            if after := self.look(view):
                is_of_thing = is_of_thing and (not is_creation or (view.name, view.key) not in before or bool(is_named))
                views[view.name, view.key] = self.view(before.get((view.name, view.key)), after, is_of_thing)
        return Effect(subject, result, list(views.values()), self.tokens, thing, is_creation, earlier=earlier)

    def _is_new(self, row: Row, case: Case, known: set[str]) -> bool:
        """Whether a row of an answer tells of a thing that the call has made."""
        subject = self.subject(case)
        ids = [row.fields[key] for key in row.identifiers()[:1]]
        sent = names_in(case, subject.signature)
        is_about_given = any(
            one.entity[-1:] == row.entity[-1:] and one.item_in(case.arguments) in ids
            for one in subject.signature.having(*NAMING_ROLES)
        )
        if not ids or is_about_given or (ids[0] in sent.values() and action_of(subject) is not Action.CREATE):
            return False
        if action_of(subject) is Action.CREATE:
            return (
                row.entity[-1:] == subject.signature.entity[-1:]
                and row.table not in ("line*",)
                and (row.at is not None or "id" in map(str.lower, row.fields))
            )
        return (
            action_of(subject) is Action.OTHER and row.entity != subject.signature.entity and str(ids[0]) not in known
        )

    def users_of(self, facts: Sequence[Row], thing: str) -> Iterator[Case]:
        """A call to each tool that takes the name of this thing."""
        keys = {key for row in facts for key in row.parents if NAMING.isdisjoint(words_of(key))}  # such as `sku`
        for seen in self.probe.observations.values():
            subject = seen.subject
            base = seen.control.case if seen in self.readers and seen.control else self.recipes.get(subject.name)
            names = subject.signature.having(*NAMING_ROLES)
            own = [one for one in names if thing in one.entity or one.name in keys]
            named = self.bound(subject, own, facts) if base and subject.kind == "tool" else {}
            is_made_anew = any(base and base.origins.get(one.path, named[one]).source is Source.FRESH for one in named)
            if base and named and not is_made_anew:
                chosen = (
                    self.bound(
                        subject,
                        (one for one in names_needed(subject) if base.origins.get(one.path, _LEARNED).is_learned),
                        facts,
                    )
                    | named
                )
                if case := subject.with_values(base, chosen, Purpose.FOLLOW_UP):
                    yield with_text(case, self.tokens.stand_in, self.tokens.next())


def _says_it_writes(subject: Subject) -> bool:
    """Whether its name belies its read-only hint, so that to look with it may change things."""
    return is_read_only(subject.item) and not surely_reads(subject.item)
