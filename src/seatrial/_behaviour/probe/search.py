"""The calls that depend on the answers: reaching each subject with learned values, and then varying what works."""

from __future__ import annotations

import itertools
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace

from seatrial._behaviour.probe.observation import Observation
from seatrial._calls.model import LIKELY, PROVEN, Case, Origin, Purpose, Result, Source
from seatrial._calls.names import word_set
from seatrial._calls.paging import Stride, position_of, size_of, walk_pages
from seatrial._calls.parameters import FIXED_ROLES, NAMING_ROLES, Parameter, Role
from seatrial._calls.reach import Values
from seatrial._calls.rows import main_list
from seatrial._calls.variations import Change, changes_for, filter_texts
from seatrial._core.json_values import ABSENT, Json
from seatrial._core.rules import judge

_ROUNDS = 3  # of tries at one subject, for each least fit
_IDS, _LATER_IDS, _FILES, _FILTERS = 30, 20, 4, 2  # further values for one parameter
_TRIES_FOR_OPTIONAL = 4
_OTHER_CONTROLS = 4
_SWITCHED_ROWS = 3
_WALKS = 8
_ORDERING = word_set("sort order orderby direction dir")

# Makes a call unless it is held back. With False it takes the earlier result of the same call, if there is one.
Send = Callable[[Observation, Case, bool], Result | None]


class Search:
    """Plans and sends the calls that depend on earlier answers.

    Their number grows linearly with subjects and parameters, and they are the same whenever the answers are.
    """

    def __init__(self, observations: Iterable[Observation], values: Values, send: Send) -> None:
        learners = (seen for seen in observations if seen.subject.takes_learned_values)
        # What needs no name comes first, since its answers hold the names that the rest need.
        self._observations = sorted(learners, key=lambda seen: len(_names_needed(seen)))
        self._values, self._send = values, send
        self._tries: Counter[tuple[Observation, int]] = Counter()
        self._varied: set[Observation] = set()

    def reach(self) -> None:
        """Go round until nothing new is reached. Likely values are used up before any guess."""
        while any(self._round(least_fit) for least_fit in (LIKELY, 0)):
            pass

    def vary(self) -> None:
        """Vary each working call, and go on with whatever its new answers reach."""
        while pending := [seen for seen in self._observations if seen not in self._varied and _is_worth_varying(seen)]:
            for seen in pending:
                self._varied.add(seen)
                self._simplify(seen)
                self._other_names(seen, _IDS)
                self.vary_arguments(seen)
                self._switch_other_rows(seen)
                self._several_names(seen)
                self._walk(seen)
            self.reach()
        for seen in filter(self._varied.__contains__, self._observations):
            self._other_names(seen, _LATER_IDS)

    def _call(self, seen: Observation, case: Case | None) -> Result | None:
        return None if case is None else self._send(seen, case, False)

    def _round(self, least_fit: int) -> bool:
        return sum(self._try_to_reach(seen, least_fit) for seen in self._observations) > 0

    def _try_to_reach(self, seen: Observation, least_fit: int) -> bool:
        """Whether the subject gives data now, and gave none before."""
        if any(result.has_data for result in seen.steady):
            return False
        at_once = 3 + 2 * len(seen.subject.signature.parameters[:6])
        for _ in range(min(at_once, _ROUNDS * at_once - self._tries[seen, least_fit])):
            if _is_hopeless(seen):
                break
            result = self._call(seen, self._values.next_try(seen.subject, seen.steady, least_fit))
            if result is None:
                break
            self._tries[seen, least_fit] += 1
            if result.has_data:
                return True
        return False

    def _simplify(self, seen: Observation) -> None:
        """Drop what the control does not need. A filter that came along would hide rows from every variation."""
        for parameter in seen.subject.signature.parameters:
            control = seen.control
            is_optional = not parameter.is_required and not seen.subject.given(parameter)
            if control and is_optional and parameter.value_in(control.case.arguments) is not ABSENT:
                left_out = {parameter: Origin(ABSENT, Source.CATALOG)}
                self._call(seen, seen.subject.with_values(control.case, left_out, Purpose.FOLLOW_UP))

    def _other_names(self, seen: Observation, most: int) -> None:
        """Send further ids and files in place of the control's."""
        if (control := seen.control) is None:
            return
        for parameter in seen.subject.signature.having(*NAMING_ROLES):
            is_sent = parameter.is_always_required or parameter.value_in(control.case.arguments) is not ABSENT
            if is_sent and not seen.subject.given(parameter):
                origins = self._values.other_values(seen.subject, parameter, seen.steady)
                for origin in itertools.islice(origins, most if parameter.role is Role.NAME else min(most, _FILES)):
                    self._call(seen, self._values.with_value(seen.subject, control.case, parameter, origin))

    def vary_arguments(self, seen: Observation) -> None:
        """Change one thing at a time in a call that works."""
        if (control := seen.control) is None:
            return
        base, subject = control.case, seen.subject
        if subject.kind == "tool" and not base.arguments:
            self._call(seen, replace(base, purpose=Purpose.BOUNDARY, label=Change.NO_ARGUMENTS, bare=True))
        refused = []
        for parameter in subject.signature.parameters:
            is_pinned = subject.given(parameter) and parameter.role in NAMING_ROLES
            if parameter.role not in FIXED_ROLES and not is_pinned:
                self._fill(seen, base, parameter)
                takes_any_text = False
                for case in _changed(seen, base, parameter, changes_for(parameter)):
                    if not (result := self._call(seen, case)):
                        continue
                    if result.failed and case.label in (Change.MEMBER, Change.DEFAULT, Change.NULL):
                        refused.append((case, parameter))
                    if result.failed and case.label == Change.LEFT_OUT:
                        self._try_in_its_place(seen, case, parameter)
                    is_text = case.label == Change.TEXT and bool(parameter.item_in(case.arguments))
                    takes_any_text |= is_text and subject.is_reached_by(result)
                if takes_any_text and parameter.role is Role.NAME:
                    for case in _changed(seen, base, parameter, filter_texts(parameter)):
                        self._call(seen, case)
        for case, parameter in refused:
            self._try_elsewhere(seen, case, parameter)

    def _try_in_its_place(self, seen: Observation, without: Case, parameter: Parameter) -> None:
        """A tool may need any one of several optional names, such as an id or a handle."""
        others = (one for one in seen.subject.signature.having(*NAMING_ROLES, Role.TEXT) if one is not parameter)
        absent = [one for one in others if one.value_in(without.arguments) is ABSENT]
        for other in absent[:_OTHER_CONTROLS]:
            for origin in self._values.options(seen.subject, other, ())[:1]:
                self._call(seen, seen.subject.with_values(without, {other: origin}, Purpose.FOLLOW_UP))

    def _several_names(self, seen: Observation) -> None:
        """Give a list of ids more than one, each of which has worked alone."""
        for parameter in seen.subject.signature.having(*NAMING_ROLES):
            plain = (one.case for one in seen.working if one.has_data and one.case.purpose is Purpose.FOLLOW_UP)
            cases = [case for case in plain if parameter.is_list and parameter.item_in(case.arguments) is not ABSENT]
            alike = [case for case in cases if seen.without(case, parameter) == seen.without(cases[0], parameter)]
            if len(alike) > 1 and not seen.subject.given(parameter):
                items = Origin([parameter.item_in(case.arguments) for case in alike[:3]], Source.ANSWER, PROVEN)
                case = seen.subject.with_values(alike[0], {parameter: items}, Purpose.BOUNDARY, whole=True)
                self._call(seen, case and replace(case, parameter=parameter.label))

    def _switch_other_rows(self, seen: Observation) -> None:
        """Turn each switch on for a few more ids, since what it adds, such as comments, differs from row to row."""
        names = {one.label for one in seen.subject.signature.having(Role.NAME) if one.is_always_required}
        rows = [one.case for one in seen.working if one.case.purpose is Purpose.FOLLOW_UP]
        rows = [case for case in rows if case.parameter in names][:_SWITCHED_ROWS]
        for parameter in seen.subject.signature.having(Role.CHOICE):
            if parameter.members == [True, False] and parameter.default is not True:
                for row in rows:
                    for case in _changed(seen, row, parameter, [(Change.MEMBER, True)]):
                        self._call(seen, case)

    def _fill(self, seen: Observation, base: Case, parameter: Parameter) -> None:
        """Give a parameter the values that suit it: learned ones, and then what its errors ask for."""
        subject = seen.subject
        if parameter.role in (Role.CURSOR, Role.CHOICE):
            return
        if parameter.is_always_required and parameter.role is not Role.TEXT:
            return
        wanted = _FILTERS + (parameter.role is Role.TEXT) if parameter.role in (Role.NAME, Role.TEXT) else 1
        tried = {str(parameter.item_in(base.arguments))}
        keys: set[str] = set()  # one of these may have been made before, as a fixed call that names no parameter
        for _ in range(wanted + _TRIES_FOR_OPTIONAL - 1):
            alone = [one for one in seen.steady if one.case.parameter == parameter.label or one.case.key in keys]
            options = (one for one in self._values.options(subject, parameter, alone) if str(one.value) not in tried)
            origin = next((one for one in options if one.fit >= 50 or one.source is Source.MADE_UP), None)
            if origin is None or wanted == 0:
                return
            tried.add(str(origin.value))
            if result := self._call(seen, self._values.with_value(subject, base, parameter, origin)):
                keys.add(result.case.key)
                wanted -= result.succeeded

    def _try_elsewhere(self, seen: Observation, refused: Case, parameter: Parameter) -> None:
        """A listed value may suit only some data or some other arguments, so give it more working calls."""
        value = Origin(parameter.value_in(refused.arguments), Source.CATALOG)
        others = [one.case for one in seen.working if one.case.purpose is not Purpose.BOUNDARY]
        fullest = sorted(others, key=lambda case: -len(case.arguments))[:1]
        members = [one.case for one in seen.working if one.case.label == Change.MEMBER]
        cases = (
            seen.subject.with_values(one, {parameter: value}, Purpose.BOUNDARY, whole=True)
            for one in (*fullest, *others[:2], *members, *others[2:])
        )
        untried = (case for case in cases if case and case.key not in seen.by_call)
        for case in itertools.islice(untried, _OTHER_CONTROLS):
            result = self._call(seen, replace(case, label=refused.label, parameter=refused.parameter))
            if result and result.succeeded:
                return

    def _walk(self, seen: Observation) -> None:
        """Walk the pages of the longest lists, in each order. A walk that shows a fault is made again."""
        starts = _starts(seen) if position_of(seen.subject) else ()
        others = itertools.product(starts[1:], (Stride.SMALL, Stride.ALL_BUT_ONE))
        for start, stride in (*itertools.product(starts[:1], Stride), *others):
            walk = walk_pages(seen.subject, start, lambda case: self._call(seen, case), stride)
            if walk and (faults := {found.id for found in judge(walk)}):
                again = walk_pages(seen.subject, start, lambda case: self._send(seen, case, True), stride)
                if again and again.has_same_data(walk) and faults == {found.id for found in judge(again)}:
                    seen.walks.append(again)
                    return


def _names_needed(seen: Observation) -> list[Parameter]:
    return [one for one in seen.subject.signature.having(*NAMING_ROLES) if one.is_always_required]


def _is_hopeless(seen: Observation) -> bool:
    """Whether its last calls met missing credentials or a service that is down, which no value will mend."""
    last = seen.steady[-2:]
    return len(last) == 2 and all(result.failed and result.said.is_outage for result in last)


def _is_worth_varying(seen: Observation) -> bool:
    return bool(seen.working) and not seen.is_slow


def _changed(
    seen: Observation, base: Case, parameter: Parameter, changes: Iterable[tuple[Change, Json]]
) -> Iterator[Case]:
    for change, value in changes:
        source = Source.MADE_UP if change in (Change.TEXT, Change.BOUND, Change.EMPTY) else Source.CATALOG
        case = seen.subject.with_values(base, {parameter: Origin(value, source)}, Purpose.BOUNDARY, whole=True)
        if case:
            yield replace(case, label=change, parameter=parameter.label)


def _starts(seen: Observation) -> Sequence[Case]:
    """The calls whose pages to walk: the control, its other orders and texts, and then whatever gave the most rows."""
    subject, control = seen.subject, seen.control
    paging = {one.label for one in (position_of(subject), size_of(subject)) if one}
    telling = {
        one.label
        for one in subject.signature.parameters
        if one.role is Role.TEXT or not _ORDERING.isdisjoint(one.words)
    }
    lists = [one for one in seen.working if one.case.parameter not in paging and len(main_list(one.rows)) > 1]
    lists.sort(key=lambda one: (one is not control, one.case.parameter not in telling, -len(main_list(one.rows))))
    return [result.case for result in lists[:_WALKS]] or [result.case for result in seen.working[:1]]
