"""What the searches for each kind of value need from the search that calls them."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from typing import Protocol

from seatrial._core.json_values import Json
from seatrial._schema.solver.places import Place
from seatrial._schema.solver.terms import Term, Terms
from seatrial._schema.variants import Variant


class ValuePolicy(Protocol):
    """Which values to try first at a place, and which never to use there."""

    keeps_to_formats: bool  # whether a string must have the `format` that its own schema states
    is_for_results: bool

    def suggestions(self, name: str, variants: Sequence[Variant]) -> Iterable[Json]: ...

    def permits(self, name: str, variants: Sequence[Variant], text: str) -> bool: ...


class SearchContext(Protocol):
    """The enclosing search, which holds the budget and finds the values of members and items."""

    terms: Terms
    doubt: str
    wanted_undeclared: bool
    any_keys: bool  # whether objects may have keys that their schemas do not declare

    def spend(self, steps: int = 1) -> None: ...

    def may_meet(self, term: Term, value: Json, *, if_unknown: bool = True) -> bool: ...

    def find(self, goal: Sequence[Term], place: Place) -> Json: ...


def arguments(plain: Sequence[Term], op: str, *, negated: bool = False) -> list[tuple[Json, ...]]:
    """The arguments of each condition of one sort."""
    if negated:
        return [term.args[0].args for term in plain if term.op == "fails" and term.args[0].op == op]
    return [term.args for term in plain if term.op == op]


def size_range(plain: Sequence[Term]) -> tuple[int, float]:
    least = max((size for _, size in arguments(plain, "size")), default=0)
    return least, min((size - 1 for _, size in arguments(plain, "size", negated=True)), default=math.inf)
