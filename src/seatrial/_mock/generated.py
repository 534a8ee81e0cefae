"""A made-up answer that meets a schema, and agrees with the call's arguments and with itself.

The same schema and arguments always give the same answer. Each list has one page.
"""

from __future__ import annotations

import re
from collections.abc import Iterator

from seatrial._core.json_values import Json, JsonObject, one_line
from seatrial._schema.compatibility import Side, obstacle
from seatrial._schema.examples import ValueBuilder
from seatrial._schema.keywords import is_number
from seatrial._schema.solver.places import Place
from seatrial._schema.solver.terms import NULL, OBJECT, TRUE, Terms
from seatrial._schema.string_formats import format_name, format_patterns
from seatrial._schema.string_kinds import string_kind
from seatrial._schema.variants import MISSING, Variant

# These match names as `_plain` writes them.
_ERROR = r"errors?|error(?:message|code)"
_OTHER_PAGE = r"(?:next|prev|previous|continuation|end)(?:page|cursor|token|offset|url|link)*|cursor|pagetoken"
_CURSOR = r"(?:start|page|next)?cursor|(?:next)?pagetoken|(?:next|continuation)token"
_OFFSET = r"offset|skip|startat"
_LIMIT = r"limit|count|first|top|pagesize|perpage|max(?:results|count|items)"
_COUNT = r"count|returned|(?:results?|items?)count|num(?:results|items)"
_TOTAL = r"total(?:count|results|items|size)?"
_TRUE = r"ok|success|successful|found|exists|valid|islast(?:page)?"
_ID = r"(?:^|[_-])(?:id|ID)s?$|[a-z]I[dD]s?$"
_LONGEST_ECHO = 500


class Generator(ValueBuilder):
    """The answers of one tool."""

    def __init__(self, schema: Json) -> None:
        super().__init__(Side(Terms(), schema, "output"))
        self._full: Json = MISSING
        if not obstacle(schema):
            place = self.side.place
            preferences = (self.terms.kind(OBJECT), self.terms.fails(self.terms.kind(NULL)), TRUE)
            found = (self.find(place, wanted) for wanted in preferences)
            self._full = self.filled(next((one for one in found if one is not MISSING), MISSING), place, 0)

    def answer(self, arguments: JsonObject, first_page: int = 1) -> Json:
        """A value for a call with these arguments, or MISSING if none that meets the schema is found."""
        if self._full is MISSING:
            return MISSING
        adjusted = self._adjusted(self._full, self.side.place, _Call(arguments, first_page), in_list=False)
        return next((value for value in (adjusted, self._full) if self.judge(value)), MISSING)

    def _adjusted(self, value: Json, place: Place, call: _Call, *, in_list: bool) -> Json:
        if not isinstance(value, dict | list):
            return value
        if isinstance(value, list) and not in_list and call.wants_no_rows and self.fits([], *place.schemas):
            return []
        variant, full = self.variant_of(value, place), value
        in_list = in_list or isinstance(value, list)
        # Lists come first, since the counts beside them must agree with what is left of them.
        steps = sorted(value, key=lambda key: not isinstance(full[key], list)) if isinstance(value, dict) else None
        for step in range(len(value)) if steps is None else steps:
            inner = self.inner_place(variant, step, place)
            choices = [*self._choices(value, full, step, inner, call, in_list=in_list)]
            for choice in (*choices, self._adjusted(full[step], inner, call, in_list=in_list)):
                changed = _with(value, step, choice)
                if self.fits(changed, *place.schemas) and _keeps_format(choice, self.search.variants(inner)):
                    value = changed
                    break
        return value

    def _choices(
        self, parent: Json, full: Json, step: str | int, place: Place, call: _Call, *, in_list: bool
    ) -> Iterator[Json]:
        """Better values for a part than the one that it has, the best first. MISSING leaves it out."""
        part, name = full[step], _plain(place.name)
        if isinstance(step, str):
            if re.fullmatch(_ERROR, name) or (re.fullmatch(_OTHER_PAGE, name) and not in_list):
                yield from (MISSING, None, False, [], "")
            lists = [key for key in parent if isinstance(full[key], list) and not re.fullmatch(_ERROR, _plain(key))]
            if lists and is_number(part) and re.fullmatch(f"{_COUNT}|{_TOTAL}", name):
                yield len((parent if re.fullmatch(_COUNT, name) else full)[lists[0]] or ())
            if not (isinstance(part, list) and call.wants_no_rows):
                yield from call.echoes(step, in_list=in_list)
        if isinstance(part, bool):
            yield bool(re.fullmatch(_TRUE, name))
        elif is_number(part):
            yield 0 if re.fullmatch(_OFFSET, name) else 1
        elif isinstance(part, str) and not string_kind(place.name, self.search.variants(place)):
            yield "example-1" if re.search(_ID, place.name) else f"example {place.name or 'text'}"


class _Call:
    """What a call's arguments ask of its answer."""

    def __init__(self, arguments: JsonObject, first_page: int) -> None:
        self._given = {
            name: value
            for name, value in arguments.items()
            if value not in (None, "") and len(one_line(value)) <= _LONGEST_ECHO
        }
        self.wants_no_rows = any(_skips_rows(_plain(name), value, first_page) for name, value in arguments.items())

    def echoes(self, field: str, *, in_list: bool) -> Iterator[Json]:
        """The arguments that a field should repeat: the one of its name, or for `id` the only id that was asked for."""
        yield from (value for name, value in self._given.items() if _plain(name) == _plain(field))
        ids = [value for name, value in self._given.items() if re.search(_ID, name)]
        if _plain(field) == "id" and len(ids) == 1 and not in_list:
            yield ids[0]


def _with(value: Json, step: Json, part: Json) -> Json:
    if isinstance(value, list):
        return [*value[:step], part, *value[step + 1 :]]
    return {key: one for key, one in {**value, step: part}.items() if one is not MISSING}


def _skips_rows(name: str, value: Json, first_page: int) -> bool:
    if not is_number(value):
        return bool(value and re.fullmatch(_CURSOR, name))
    if name in ("page", "pagenumber"):
        return bool(value > first_page)
    return bool(re.fullmatch(_OFFSET, name) if value > 0 else value == 0 and re.fullmatch(_LIMIT, name))


def _keeps_format(value: Json, variants: list[Variant]) -> bool:
    """The TypeScript clients enforce `format`, which the validator takes for an annotation."""
    names = {format_name(variant, variants) for variant in variants} - {""}
    patterns = [pattern for name in names for pattern in format_patterns(name, rare=False)]
    return not isinstance(value, str) or not patterns or any(re.fullmatch(one, value, re.ASCII) for one in patterns)


def _plain(name: str) -> str:
    return re.sub(r"[_\s-]", "", name).lower()
