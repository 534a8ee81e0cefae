"""What agents really send: the values to put, one at a time, into a call that works."""

from __future__ import annotations

import re
from collections.abc import Iterator
from enum import StrEnum

from seatrial._calls.complaints import listed_values, series_in
from seatrial._calls.parameters import FIXED_ROLES, Parameter, Role
from seatrial._core.json_values import ABSENT, Json

_MOST_MEMBERS = 100
_LONG_TEXT = 1_000
PLAIN_TEXT = "e"  # a search for it finds most rows
# Each holds what one kind of careless code trips over: SQL, a search syntax, a format string, an encoding, a pattern.
NAME_TEXTS = ("", "it's", "Zoë 東京 🙂")
FREE_TEXTS = (*NAME_TEXTS, "a-b", "50%", "c++ (draft [1", 'say "hi: a/b \\', "{x} *?", PLAIN_TEXT)


class Change(StrEnum):
    """The one thing in which a call differs from one that worked. It is the call's label."""

    LEFT_OUT = "left-out"
    NO_ARGUMENTS = "no-arguments"
    MEMBER = "member"
    DEFAULT = "default"
    NULL = "null"
    BOUND = "bound"
    TEXT = "text"
    EMPTY = "empty"
    PAGE = "page"


def changes_for(parameter: Parameter) -> Iterator[tuple[Change, Json]]:
    """Whole values for a parameter; ABSENT leaves it out. Those that the schema refuses are dropped later."""
    if parameter.role in FIXED_ROLES:
        return
    if not parameter.is_required:
        yield Change.LEFT_OUT, ABSENT
    if parameter.is_nullable:
        yield Change.NULL, None
    if parameter.default is not ABSENT and parameter.default is not None and parameter.role not in _PLACES:
        yield Change.DEFAULT, parameter.default
    if parameter.is_list:
        yield Change.EMPTY, []
    for change, item in _items_for(parameter):
        yield change, [item] if parameter.is_list else item


_PLACES = (Role.PATH, Role.FOLDER)  # a default there may be any folder of the user's


def _items_for(parameter: Parameter) -> Iterator[tuple[Change, Json]]:
    if parameter.members:
        yield from ((Change.MEMBER, member) for member in parameter.members[:_MOST_MEMBERS])
    elif parameter.role is Role.CURSOR:
        yield from [] if parameter.is_last_id else [(Change.EMPTY, "")]
    elif not parameter.allows("string"):
        yield from ((Change.BOUND, number) for number in _numbers_for(parameter))
    elif parameter.role in (Role.TEXT, Role.NAME) and not parameter.may_be_address:
        yield from ((Change.MEMBER, member) for member in described_members(parameter))
        texts = FREE_TEXTS if parameter.role is Role.TEXT else NAME_TEXTS
        yield from ((Change.TEXT, text) for text in texts if not parameter.keyword("format"))
        if parameter.role is Role.TEXT:
            yield Change.TEXT, long_text(parameter)


def filter_texts(parameter: Parameter) -> Iterator[tuple[Change, Json]]:
    """The further texts for a name that has turned out to take any text, and so to be a filter."""
    for text in (*FREE_TEXTS[len(NAME_TEXTS) :], long_text(parameter)):
        yield Change.TEXT, [text] if parameter.is_list else text


def described_members(parameter: Parameter) -> list[str]:
    """The words that a description lists in place of an enum, as in "One of: open, closed"."""
    text = parameter.description
    is_closed = parameter.role is Role.NAME and not re.search(r"(?i)e\.g|example|such as|\blike\b|\betc\b", text)
    values = listed_values(text) or (series_in(re.sub(r"['\"`]", "", text)) if is_closed else [])
    return [value for value in values if re.fullmatch(r"\w[\w-]*", value)]


def _numbers_for(parameter: Parameter) -> Iterator[Json]:
    """The stated bounds, and zero. No greatest number is made up, since the work may grow with it."""
    least, greatest = parameter.bounds
    if parameter.role is not Role.STRUCTURE:
        yield from (bound for bound in (least, greatest) if bound is not None)
        yield 0
    if parameter.role is Role.SIZE:
        yield from (1, 2)


def long_text(parameter: Parameter) -> str:
    longest = parameter.keyword("maxLength")
    length = min(longest, _LONG_TEXT) if type(longest) is int else _LONG_TEXT
    return ("a long text " * (length // 12 + 1))[: max(length - 1, 0)] + "z"
