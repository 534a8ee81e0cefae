"""Null, booleans, numbers and strings that meet plain conditions."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from fractions import Fraction
from itertools import count, islice
from typing import TypeAlias

from seatrial._core.json_values import Json
from seatrial._schema.keywords import is_number
from seatrial._schema.solver.context import SearchContext, arguments, size_range
from seatrial._schema.solver.evaluate import exact
from seatrial._schema.solver.patterns import find_text
from seatrial._schema.solver.terms import BOOLEAN, INTEGER, NULL, STRING, Term, UndecidedError, kind_of
from seatrial._schema.string_formats import DECIMAL, format_patterns, is_library_pattern, longest_string
from seatrial._schema.string_kinds import sample_strings, string_kind
from seatrial._schema.variants import Variant

LONGEST_STRING = 1_100_000
_NUMBERS_TO_TRY = 2_000
_NUMBERS_TO_COMPARE = 40
_CLEARANCE = Fraction(11, 10)
_Bound: TypeAlias = tuple[Fraction, bool] | None  # and whether it is itself left out


def find_scalar(search: SearchContext, plain: Sequence[Term], kind: int) -> Iterator[Json]:
    """The scalars of a kind that meet the conditions: at least the best, if there is any.

    Raises UndecidedError if it cannot tell.
    """
    lists = [values for (values,) in arguments(plain, "among")]
    if lists or kind in (NULL, BOOLEAN):
        for value in min(lists, key=len).values() if lists else (None, False, True):
            if kind_of(value) == kind and all(search.may_meet(term, value) for term in plain):
                yield value
        return
    excluded = {
        value: None for (values,) in arguments(plain, "among", negated=True) for of, value in values if of == kind
    }
    search.spend(len(excluded) // 20)
    value = _find_string(search, plain, excluded) if kind == STRING else _find_number(search, plain, kind, excluded)
    if value is not None:
        yield value


def find_formatted(search: SearchContext, plain: Sequence[Term], variant: Variant, name: str) -> Iterator[Json]:
    """The strings that meet the conditions and have the format `name`, which `variant` states."""
    own, avoided = variant.all("pattern", str), [source for (source,) in arguments(plain, "pattern", negated=True)]
    is_written_out = is_library_pattern(name, own)
    if not is_written_out and is_library_pattern(name, avoided):
        return  # the receiver only spells out the check that the sender makes
    for sample in sample_strings(string_kind("", [variant]))[:1]:
        if all(search.may_meet(term, sample, if_unknown=False) for term in plain):
            yield sample
    # A schema's own pattern may vouch for the rare forms of a format.
    patterns = format_patterns(name, rare=bool(own))
    longest = longest_string(name)
    limit = [search.terms.fails(search.terms.size_at_least(STRING, longest + 1))] if longest else []
    for pattern in patterns:
        yield from find_scalar(search, [*plain, *limit, search.terms.matches(pattern)], STRING)
    # A library's pattern is the very check that the server makes. A format that the rest rules out is only a label.
    least = max(filter(is_number, variant.all("minLength")), default=0)
    most = min(filter(is_number, variant.all("maxLength")), default=math.inf)
    if is_written_out or all(find_text((pattern, *own), (), (), least, most) is None for pattern in patterns):
        yield from find_scalar(search, plain, STRING)


def drops_decimal_pattern(plain: Sequence[Term]) -> bool:
    """Whether a string has no pattern, and must fail pydantic's for decimals. It may be a decimal all the same."""
    avoided = [source for (source,) in arguments(plain, "pattern", negated=True)]
    return is_library_pattern(DECIMAL, avoided) and not arguments(plain, "pattern") and not arguments(plain, "among")


def _find_string(search: SearchContext, plain: Sequence[Term], excluded: dict[Json, None]) -> str | None:
    least, most = size_range(plain)
    if least > most:
        return None
    if least > LONGEST_STRING:
        raise UndecidedError(f"a string would need more than {LONGEST_STRING:,} characters")
    matching, avoiding = (tuple(p for (p,) in arguments(plain, "pattern", negated=side)) for side in (False, True))
    if matching or avoiding:
        search.spend(100)
        try:
            # Most excluded strings never come up, and each would enlarge the automaton.
            text = find_text(matching, avoiding, (), least, most)
            return find_text(matching, avoiding, tuple(excluded), least, most) if text in excluded else text
        except UndecidedError:
            search.spend(40_000)
            raise
    if most == 0:
        return None if "" in excluded else ""
    return next(text for text in _plain_strings(max(least, 1), most) if text not in excluded)


def _plain_strings(length: int, most: float) -> Iterator[str]:
    for letter in "abcdefghijklmnopqrstuvwxyz":
        yield "a" * (length - 1) + letter
    for number in count(1):
        text = str(number).rjust(length, "a")
        yield text if len(text) <= most else "a" * (length - 1) + chr(0x4E00 + number)


def _find_number(search: SearchContext, plain: Sequence[Term], kind: int, excluded: dict[Json, None]) -> float | None:
    def limits(op: str, opposite: str) -> list[tuple[Fraction, bool]]:
        """Each limit on one side, and whether it is itself left out."""
        stated = [(exact(limit), not or_equal) for limit, or_equal in arguments(plain, op)]
        return stated + [(exact(limit), or_equal) for limit, or_equal in arguments(plain, opposite, negated=True)]

    low = max(limits("above", "below"), default=None)
    high = min(limits("below", "above"), default=None, key=lambda limit: (limit[0], not limit[1]))
    steps = [exact(step) for (step,) in arguments(plain, "multiple")] + [Fraction(1)] * (kind == INTEGER)
    off_steps = [exact(step) for (step,) in arguments(plain, "multiple", negated=True)]
    off_steps += [Fraction(1)] * (kind != INTEGER)
    if steps:
        grids = [Fraction(math.lcm(*(s.numerator for s in steps)), math.gcd(*(s.denominator for s in steps)))]
    elif low and high and low[0] >= high[0]:
        grids = [abs(low[0]) or Fraction(1)]
    else:
        grids = [Fraction(1, 2), *(Fraction(1, 10**digits) for digits in range(1, 25))]
    is_proof = len(grids) == 1
    if steps and not off_steps and not excluded:
        low, high = _clear_of_rounding(low, high, grids[0])
    for grid in grids:
        if any(grid % step == 0 for step in off_steps):
            continue
        fallback = None
        for tried, number in enumerate(islice(_outwards(grid, low, high), _NUMBERS_TO_TRY + len(excluded) + 1)):
            search.spend(tried % 4 == 0)
            is_proof &= tried < _NUMBERS_TO_TRY + len(excluded)
            if fallback is not None and tried > _NUMBERS_TO_COMPARE:
                break
            if any(number % step == 0 for step in off_steps):
                continue
            value = int(number) if kind == INTEGER else float(number) if abs(number) < 2**53 else 0.0
            if exact(value) != number:
                is_proof = False
            elif value not in excluded:
                if _floats_agree(value, steps + off_steps):
                    return value
                fallback = value if fallback is None else fallback
        if fallback is not None:
            return fallback
    if not is_proof:
        raise UndecidedError("no number that a float can hold tells the schemas apart")
    return None


def _clear_of_rounding(low: _Bound, high: _Bound, grid: Fraction) -> tuple[_Bound, _Bound]:
    """The bounds, moved well away from a very large limit where there is room. JavaScript reads 2**63 + 1 as 2**63."""
    if low and 2**53 < low[0] < 1e308 and (not high or high[0] > low[0] * _CLEARANCE + grid):
        return (low[0] * _CLEARANCE, False), high
    if high and -1e308 < high[0] < -(2**53) and (not low or low[0] < high[0] * _CLEARANCE - grid):
        return low, (high[0] * _CLEARANCE, False)
    return low, high


def _outwards(grid: Fraction, low: _Bound, high: _Bound) -> Iterator[Fraction]:
    """The multiples of `grid` within the limits, those nearest to 1 first."""
    first = -math.inf if low is None else math.floor(low[0] / grid) + 1 if low[1] else math.ceil(low[0] / grid)
    last = math.inf if high is None else math.ceil(high[0] / grid) - 1 if high[1] else math.floor(high[0] / grid)
    if first > last:
        return
    middle = int(min(max(math.ceil(1 / grid), first), last))
    yield middle * grid
    for distance in count(1):
        if middle + distance > last and middle - distance < first:
            return
        yield from (index * grid for index in (middle + distance, middle - distance) if first <= index <= last)


def _floats_agree(value: float, steps: list[Fraction]) -> bool:
    """Whether float division gives the exact answer for each step.

    Many validators test multipleOf by dividing floats, and so refuse 0.07 as a multiple of 0.01.
    """
    if abs(value) > 2**53:
        return True
    return all((value / float(step)).is_integer() == (exact(value) % step == 0) for step in steps if step < 2**53)
