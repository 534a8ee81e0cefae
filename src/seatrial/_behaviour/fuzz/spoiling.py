"""Ways to make a working call fail, with one value that a server tends to check late."""

from __future__ import annotations

from collections.abc import Iterator

from seatrial._behaviour.fuzz.episode import Episode
from seatrial._behaviour.fuzz.values import is_fresh
from seatrial._calls.model import LIKELY, Case, Source
from seatrial._calls.names import word_set
from seatrial._calls.parameters import NAMING_ROLES, Parameter, Role
from seatrial._calls.planner import Subject
from seatrial._core.json_values import Json, strings_in

_NO_SUCH_UUID, _NO_SUCH_NUMBER = "00000000-0000-4000-8000-000000000000", 987_654
_AMOUNTS = word_set("quantity qty amount delta unit point change")  # any other number may be work to do


def spoilers(episode: Episode, subject: Subject, case: Case) -> Iterator[tuple[Parameter, Json]]:
    """Each parameter with a whole value that the schema allows and the server should refuse. `case` works."""
    signature = subject.signature
    for parameter in (one for one in signature.parameters if len(one.path) == 1 or one.is_always_required):
        usual = parameter.value_in(case.arguments)
        for value in _bad_values(episode, subject, case, parameter):
            # The good item comes first, so that there is something to undo.
            if parameter.is_list:
                yield parameter, [*usual, value] if isinstance(usual, list) else [value]
            elif holder := next((one for one in signature.parameters if (*one.path, 0) == parameter.path[:-1]), None):
                spoiled = holder.value_in(signature.changed(case.arguments, parameter, value))
                yield holder, [*holder.value_in(case.arguments), *spoiled[:1]]
            else:
                yield parameter, value


def _bad_values(episode: Episode, subject: Subject, case: Case, parameter: Parameter) -> Iterator[Json]:
    role = parameter.role
    if role is Role.ADDRESS and {"mail", "email"}.intersection(parameter.words):
        yield "no address"
    elif parameter.may_be_address:
        return
    elif role in NAMING_ROLES and is_fresh(case, parameter):  # a new name, which is taken
        yield from _others_known(episode, subject, case, parameter, LIKELY)[:1]
    elif role is Role.NAME:
        unknown = _NO_SUCH_UUID if parameter.keyword("format") else "nosuchthing"
        yield unknown if parameter.allows("string") else _NO_SUCH_NUMBER
        if "to" in parameter.words:  # a place that exists may be full or closed
            yield from _others_known(episode, subject, case, parameter, LIKELY + 10)[:3]
    elif role is Role.TEXT:
        yield " " if parameter.keyword("minLength") else ""
    elif role is Role.FORMATTED:
        yield "not that form"
    elif role is Role.NUMBER and not _AMOUNTS.isdisjoint(parameter.words):  # more than there is, and less than nothing
        least, most = parameter.bounds
        yield int(min(most or _NO_SUCH_NUMBER, _NO_SUCH_NUMBER))
        yield from [int(max(least or -_NO_SUCH_NUMBER, -_NO_SUCH_NUMBER))] * (least is None or least < 0)
    elif role is Role.CHOICE:  # as from one place to the same
        alike = (
            one for one in subject.signature.having(Role.CHOICE) if one is not parameter and one.is_always_required
        )
        yield from (one.item_in(case.arguments) for one in alike if one.members == parameter.members != [True, False])


def _others_known(episode: Episode, subject: Subject, case: Case, parameter: Parameter, least_fit: int) -> list[Json]:
    """Learned values that the call does not have, those from answers first."""
    sent = {text for _, text in strings_in(case.arguments)}
    known = (one for one in episode.values.offered(subject, parameter) if one.is_learned and one.fit >= least_fit)
    usable = (one for one in known if one.value not in sent and episode.values.permits(subject, parameter, one))
    return list(dict.fromkeys(one.value for one in sorted(usable, key=lambda one: one.source is not Source.ANSWER)))
