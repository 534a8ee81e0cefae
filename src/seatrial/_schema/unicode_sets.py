"""The characters that a pattern means by a Unicode category, or by ignoring case. The tables are built on first use."""

from __future__ import annotations

import unicodedata
from bisect import bisect_right
from functools import cache
from itertools import chain, groupby
from typing import TypeAlias

Ranges: TypeAlias = tuple[tuple[int, int], ...]

LAST_CHARACTER = 0x10FFFF
_SHORT_NAMES = dict(
    pair.split("=")
    for pair in (
        *("Letter=L", "Uppercase_Letter=Lu", "Lowercase_Letter=Ll", "Titlecase_Letter=Lt", "Modifier_Letter=Lm"),
        *("Other_Letter=Lo", "Mark=M", "Nonspacing_Mark=Mn", "Spacing_Mark=Mc", "Number=N", "Decimal_Number=Nd"),
        *("Punctuation=P", "Dash_Punctuation=Pd", "Symbol=S", "Currency_Symbol=Sc", "Math_Symbol=Sm", "Separator=Z"),
        *("Space_Separator=Zs", "Other=C", "Control=Cc", "Format=Cf"),
    )
)
# Beyond these, a plane is all unassigned or all private use.
_MIXED_PLANES = (range(0x40000), range(0xE0000, 0xE1000))
_OTHER_PLANES = {"Cn": ((0x40000, 0xDFFFF), (0xE1000, 0xEFFFF)), "Co": ((0xF0000, LAST_CHARACTER),)}
_LAST_CASED = 0x1E943


def contains(ranges: Ranges, code: int) -> bool:
    index = bisect_right(ranges, (code, LAST_CHARACTER))
    return index > 0 and code <= ranges[index - 1][1]


def complement(ranges: Ranges) -> Ranges:
    gaps, start = [], 0
    for low, high in sorted(ranges):
        if low > start:
            gaps.append((start, low - 1))
        start = max(start, high + 1)
    return (*gaps, (start, LAST_CHARACTER)) if start <= LAST_CHARACTER else tuple(gaps)


def merged(ranges: Ranges) -> Ranges:
    return complement(complement(ranges))


@cache
def category_members(name: str) -> Ranges:
    """The characters of a general category. Empty for a script, a binary property or an unknown name."""
    short = _SHORT_NAMES.get(name, name)
    chosen = (ranges for category, ranges in _categories().items() if short in (category, category[0]))
    return merged(tuple(chain.from_iterable(chosen)))


@cache
def _categories() -> dict[str, list[tuple[int, int]]]:
    table = {category: list(ranges) for category, ranges in _OTHER_PLANES.items()}
    for codes in _MIXED_PLANES:
        start = codes.start
        for category, run in groupby(map(unicodedata.category, map(chr, codes))):
            end = start + len(list(run))
            table.setdefault(category, []).append((start, end - 1))
            start = end
    return table


def latin_members(name: str) -> Ranges:
    """A guess at the Latin-1 characters with a property: enough to propose strings, which are then tried."""
    category = {"Uppercase": "Lu", "Lowercase": "Ll"}.get(name, "L")
    return tuple((code, code) for code in range(256) if unicodedata.category(chr(code)).startswith(category))


def in_any_case(ranges: Ranges) -> Ranges:
    ranges = merged(ranges)
    last = 0x7F if not ranges or ranges[-1][1] <= 0x7F else _LAST_CASED
    return merged((*ranges, *((other, other) for code, other in _case_pairs(last) if contains(ranges, code))))


@cache
def _case_pairs(last: int) -> list[tuple[int, int]]:
    """The pairs of characters that differ only in case.

    Engines disagree on whether the Kelvin sign is a k, so no letter beyond ASCII pairs with one within it.
    """
    families: dict[str, list[int]] = {}
    for char in map(chr, range(last + 1)):
        if char.swapcase() != char:
            upper = char.upper()
            families.setdefault(upper if len(upper) == 1 and upper.isascii() == char.isascii() else char, []).append(
                ord(char)
            )
    return [(code, other) for family in families.values() for code in family for other in family if other != code]
