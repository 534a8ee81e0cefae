"""The shortest array that meets plain conditions."""

from __future__ import annotations

from collections import deque
from collections.abc import Iterator, Sequence
from itertools import combinations, product
from typing import Any, NamedTuple

from seatrial._core.json_values import Json
from seatrial._schema.solver.context import SearchContext, arguments, size_range
from seatrial._schema.solver.places import Place, item_place
from seatrial._schema.solver.terms import Term
from seatrial._schema.variants import MISSING, Variant

LONGEST_ARRAY = 20_000


class _Counter(NamedTuple):
    """Counts the items from `start` that meet `term`; it must reach `goal`, or must stay short of it."""

    start: int
    term: Term
    goal: int
    must_reach: bool


class ArraySearch:
    """Finds an array: first a plan, which is a term for each item, and then values for the plan."""

    def __init__(self, search: SearchContext, plain: Sequence[Term], variant: Variant, place: Place) -> None:
        self.search, self.terms, self.variant, self.name = search, search.terms, variant, place.name
        self.items, self.rules = arguments(plain, "item"), arguments(plain, "each-item")
        self.counters = [
            _Counter(start, term, goal, must_reach)
            for must_reach in (True, False)
            for start, term, goal in arguments(plain, "some-items", negated=not must_reach)
        ]
        self.least, self.most = size_range(plain)
        self.is_unique = bool(arguments(plain, "unique"))
        self.has_repeat = bool(arguments(plain, "unique", negated=True))
        starts = [index + 1 for index, _ in self.items] + [rule[0] for rule in (*self.rules, *self.counters)]
        self.tail = max([len(variant.prefix), *starts])  # from here on, all positions are alike
        self._places: dict[int, Place] = {}

    def find(self) -> Json:
        if self.least > self.most:
            return MISSING
        if self.has_repeat:
            return self.find_with_repeat()
        plan = self.plan(self.least, {})
        if plan is None:
            return MISSING
        if not self.is_unique:
            return [self.value(index, term) for index, term in enumerate(plan)]
        if (values := self.distinct_values(plan)) is None and not self.lacks_values(len(plan)):
            self.search.doubt = self.search.doubt or "uniqueItems is combined with conditions on single items"
        return MISSING if values is None else values

    def value(self, index: int, *goal: Term) -> Json:
        index = min(index, self.tail)
        if index not in self._places:
            self._places[index] = item_place(self.variant, index, self.name)
        return self.search.find(goal, self._places[index])

    def rules_at(self, index: int) -> Term:
        own = [term for position, term in self.items if position == index]
        return self.terms.all([*own, *(term for start, term in self.rules if start <= index)])

    def plan(self, least: int, pinned: dict[int, Term]) -> list[Term] | None:
        """A shortest plan, by breadth-first search over the position and the counts so far."""
        last_position = max(least, self.tail)
        first = (0, (0,) * len(self.counters))
        came_from: dict[tuple[int, tuple[int, ...]], Any] = {first: None}
        queue, moves = deque([(first, 0)]), {}
        while queue:
            here, length = queue.popleft()
            counts = here[1]
            if length >= least and all(
                (n >= c.goal) == c.must_reach for n, c in zip(counts, self.counters, strict=True)
            ):
                plan = []
                while came_from[here]:
                    here, term = came_from[here]
                    plan.append(term)
                return plan[::-1]
            if length >= LONGEST_ARRAY:
                self.search.doubt = f"an array would need more than {LONGEST_ARRAY:,} items"
            if length >= min(self.most, LONGEST_ARRAY):
                continue
            move_key = (min(length, self.tail), pinned.get(length))
            if move_key not in moves:
                moves[move_key] = list(self.moves(*move_key))
            self.search.spend(len(moves[move_key]))
            for gains, term in moves[move_key]:
                after = tuple(min(n + gain, c.goal) for n, gain, c in zip(counts, gains, self.counters, strict=True))
                following = (min(length + 1, last_position), after)
                if following not in came_from and all(
                    c.must_reach or n < c.goal for n, c in zip(after, self.counters, strict=True)
                ):
                    came_from[following] = (here, term)
                    queue.append((following, length + 1))
        return None

    def moves(self, index: int, pinned: Term | None) -> Iterator[tuple[tuple[int, ...], Term]]:
        """What an item at this index can add to each counter, and the term that makes it so."""
        for gains in product(*((0, 1) if counter.start <= index else (0,) for counter in self.counters)):
            self.search.spend()
            goal = [self.rules_at(index), *([pinned] if pinned else [])]
            for gain, counter in zip(gains, self.counters, strict=True):
                if counter.start <= index and bool(gain) == counter.must_reach:
                    goal.append(counter.term if gain else self.terms.fails(counter.term))
            if self.value(index, term := self.terms.all(goal)) is not MISSING:
                yield gains, term

    def distinct_values(self, plan: list[Term]) -> list[Json] | None:
        """Different values for a plan, chosen greedily.

        When a position runs out, it starts again with that one first.
        """
        order = list(range(len(plan)))
        for _ in range(len(set(plan)) + 1):
            values: dict[int, Json] = {}
            for index in order:
                value = self.value(index, plan[index], self.terms.fails(self.terms.equal_to_any(values.values())))
                if value is MISSING:
                    stuck = [other for other in order if plan[other] is plan[index]]
                    order = list(dict.fromkeys(stuck + order))
                    break
                values[index] = value
            else:
                return [values[index] for index in range(len(plan))]
        return None

    def lacks_values(self, length: int) -> bool:
        """Whether too few different values exist, for the items or for a count that must be reached."""
        demands = [(length, self.terms.all([]))] + [(c.goal, c.term) for c in self.counters if c.must_reach]
        for needed, term in demands:
            values: list[Json] = []
            for index in range(self.tail + 1):
                while len(values) < needed:
                    unused = self.terms.fails(self.terms.equal_to_any(values))
                    if (value := self.value(index, self.rules_at(index), term, unused)) is MISSING:
                        break
                    values.append(value)
            if len(values) < needed:
                return True
        return False

    def find_with_repeat(self) -> Json:
        """An array with two equal items. It tries each pair of positions, and each way in which they may count."""
        for left, right in combinations(range(self.tail + 2), 2):
            if right >= self.most:
                continue
            for sides in product(*((c.term, self.terms.fails(c.term)) for c in self.counters)):
                self.search.spend()
                twin = self.value(left, self.rules_at(left), self.rules_at(right), *sides)
                if twin is MISSING:
                    continue
                pinned = dict.fromkeys((left, right), self.terms.equal_to_any([twin]))
                if plan := self.plan(max(self.least, right + 1), pinned):
                    return [self.value(index, term) for index, term in enumerate(plan)]
        return MISSING
