"""The release that a set of changes calls for, and the one that two version numbers make."""

import re
from collections.abc import Iterable
from typing import Literal, NamedTuple

from seatrial._core.findings import Finding, Severity

Bump = Literal["major", "minor", "patch", "none"]

BUMPS: tuple[Bump, ...] = ("none", "patch", "minor", "major")
DRIFT_FAMILIES = frozenset({"server", "tool", "input", "output", "prompt", "resource"})
_WORDING = frozenset({"description", "title", "icons", "instructions", "name", "metadata"})
# Semantic versions, and the spellings of Python's packages: 1.2, 2.0.0rc1, 2.0.0.dev3.
_VERSION = r"[vV]?(\d{1,18})(?:\.(\d{1,18}))?(?:\.(\d{1,18}))?(-[\w.-]+|\.?(?:a|b|rc|dev)\d[\w.]*)?(?:\+[\w.-]+)?"


def semver_bump(findings: Iterable[Finding]) -> Bump:
    """The highest bump that any of the findings calls for. Only drift counts."""
    bumps = [bump_for(found) for found in findings if found.family in DRIFT_FAMILIES]
    return max(bumps, key=BUMPS.index) if bumps else "none"


def bump_for(found: Finding) -> Bump:
    """Major for a break, patch for wording, and minor for the rest, a deprecation included."""
    if found.severity is Severity.BREAKING:
        return "major"
    return "patch" if found.rule.partition(".")[2] in _WORDING and not found._deprecates else "minor"


class _Version(NamedTuple):
    numbers: tuple[int, ...]
    is_final: bool
    label: tuple[tuple[bool, int, str], ...]  # of a pre-release, in the order of precedence


def _parsed(text: str) -> _Version | None:
    if not (match := re.fullmatch(_VERSION, text.strip(), re.ASCII)):
        return None
    words = re.findall(r"\d{1,18}|[A-Za-z]+", match[4] or "")
    label = tuple((False, int(word), "") if word.isdigit() else (True, 0, word) for word in words)
    return _Version(tuple(int(number or 0) for number in match.groups()[:3]), not match[4], label)


def _breaking_place(numbers: tuple[int, ...]) -> int:
    """Which number a break must raise: the first that is not 0, as npm and Cargo read 0.x."""
    return next((place for place, number in enumerate(numbers) if number), 2)


def bump_between(old: str, new: str) -> Bump | None:
    """How far a version rose. None if either is no semantic version."""
    before, after = _parsed(old), _parsed(new)
    if before is None or after is None:
        return None
    if after <= before:
        return "none"
    places = [place for place in range(3) if before.numbers[place] != after.numbers[place]][:1]
    if not before.is_final:  # what leads up to 2.0.0 may still change as far as 2.0.0 may
        places.append(max((place for place in range(3) if before.numbers[place]), default=0))
    steps_below_a_break = max(min(places) - _breaking_place(before.numbers), 0)
    return BUMPS[3 - steps_below_a_break]


def next_version(old: str, bump: Bump) -> str | None:
    """The lowest release after `old` that rises so far. None if `old` is no semantic version."""
    if (before := _parsed(old)) is None or bump == "none":
        return None
    numbers = before.numbers
    candidates = [numbers, *((*numbers[:place], numbers[place] + 1, 0, 0)[:3] for place in (2, 1, 0))]
    texts = (".".join(map(str, candidate)) for candidate in candidates)
    return next(text for text in texts if BUMPS.index(bump_between(old, text) or "none") >= BUMPS.index(bump))
