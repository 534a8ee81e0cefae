"""Conditions on a JSON value. Equal conditions are one object, so that what two schemas share cancels at once."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterable
from typing import Any

from seatrial._core.json_values import Json

# Kinds of value, as bits. A number is an INTEGER or a FRACTION.
NULL, BOOLEAN, INTEGER, FRACTION, STRING, ARRAY, OBJECT = (1 << bit for bit in range(7))
NUMBER = INTEGER | FRACTION
SCALAR = NULL | BOOLEAN | NUMBER | STRING
ANY_KIND = SCALAR | ARRAY | OBJECT
KINDS = {
    "string": STRING,
    "integer": INTEGER,
    "number": NUMBER,
    "boolean": BOOLEAN,
    "object": OBJECT,
    "array": ARRAY,
    "null": NULL,
}
_KIND_OF_TYPE = {type(None): NULL, bool: BOOLEAN, int: INTEGER, str: STRING, list: ARRAY, dict: OBJECT}

# Conditions whose breach a comparison may choose to overlook, as bits.
SAFE_BOUNDS, CLOSED_OBJECTS, DEFAULTED_KEYS = 1, 2, 4
ALL_LENIENCIES = SAFE_BOUNDS | CLOSED_OBJECTS | DEFAULTED_KEYS


class UndecidedError(Exception):
    """A question cannot be answered; the message says why."""


def kind_of(value: Json) -> int:
    return _KIND_OF_TYPE.get(type(value)) or (INTEGER if value.is_integer() else FRACTION)


class Term:
    """One condition on a JSON value.

    `op` and `args` are as the methods of `Terms` describe. Compare terms by identity.
    """

    __slots__ = ("args", "leniencies", "may", "op", "sure", "unfolded")

    def __init__(self, op: str, args: tuple[Any, ...], may: int, sure: int, leniencies: int) -> None:
        self.op, self.args = op, args
        self.may = may  # the kinds of which some value may meet it
        self.sure = sure  # the kinds of which every value meets it
        self.leniencies = leniencies  # those that occur within
        self.unfolded: Term | None = None


TRUE = Term("kind", (), ANY_KIND, ANY_KIND, 0)
FALSE = Term("kind", (), 0, 0, 0)


class Terms:
    """Makes terms. One that speaks of a kind of value, such as `has`, is met by all values of other kinds."""

    def __init__(self) -> None:
        self._made: dict[Hashable, Term] = {}

    def _make(self, key: Hashable, op: str, args: tuple[Any, ...], may: int, sure: int, leniencies: int = 0) -> Term:
        if sure == ANY_KIND or not may:
            return TRUE if may else FALSE
        term = self._made.get(key)
        if term is None:
            term = self._made[key] = Term(op, args, may, sure, leniencies)
        return term

    def _about(self, kind: int, op: str, *args: Any, leniencies: int = 0) -> Term:
        return self._make((op, *args), op, args, ANY_KIND, ANY_KIND & ~kind, leniencies)

    def kind(self, kinds: int) -> Term:
        return self._make(kinds, "kind", (), kinds, kinds)

    def among(self, scalars: Iterable[Json]) -> Term:
        """The value is one of these scalars.

        Its one argument maps (kind, value) to each value, since in Python True == 1.
        """
        values = {(kind_of(value), value): value for value in scalars}
        may = 0
        for kind, _ in values:
            may |= kind
        sure = may & NULL | (BOOLEAN if (BOOLEAN, True) in values and (BOOLEAN, False) in values else 0)
        return self._make(("among", frozenset(values)), "among", (values,), may, sure)

    def equal_to_any(self, values: Iterable[Json]) -> Term:
        scalars, structures = [], []
        for value in values:
            if isinstance(value, dict):
                parts = [self.at(name, self.equal_to_any([item])) for name, item in value.items()]
                structures.append(self.all([self.kind(OBJECT), *parts, self.size_at_most(OBJECT, len(value))]))
            elif isinstance(value, list):
                parts = [self.at(index, self.equal_to_any([item])) for index, item in enumerate(value)]
                structures.append(self.all([self.kind(ARRAY), *parts, self.size_at_most(ARRAY, len(value))]))
            else:
                scalars.append(value)
        return self.any([self.among(scalars), *structures])

    def all(self, terms: Iterable[Term]) -> Term:
        members = dict.fromkeys(terms)
        members.pop(TRUE, None)
        may = sure = ANY_KIND
        leniencies = 0
        for term in members:
            may, sure, leniencies = may & term.may, sure & term.sure, leniencies | term.leniencies
        if len(members) == 1:
            return next(iter(members))
        if len(members) == 2 and {term.op for term in members} == {"kind", "among"}:
            values = next(term.args[0] for term in members if term.op == "among")
            return self.among(value for (kind, _), value in values.items() if kind & may)
        return self._make(("all", frozenset(members)), "all", tuple(members), may, sure, leniencies)

    def any(self, terms: Iterable[Term]) -> Term:
        members = dict.fromkeys(terms)
        members.pop(FALSE, None)
        if len(lists := [term for term in members if term.op == "among"]) > 1:
            merged = self.among(value for term in lists for value in term.args[0].values())
            members = dict.fromkeys([merged, *(term for term in members if term.op != "among")])
        if len(members) == 1:
            return next(iter(members))
        may = sure = leniencies = 0
        for term in members:
            may, sure, leniencies = may | term.may, sure | term.sure, leniencies | term.leniencies
        if may == sure:
            return self.kind(may)
        return self._make(("any", frozenset(members)), "any", tuple(members), may, sure, leniencies)

    def fails(self, term: Term, overlooking: int = 0) -> Term:
        """Negation. With `overlooking`, the value must fail for a reason other than those leniencies."""
        if term.op == "kind":
            return self.kind(ANY_KIND & ~term.may)
        if term.op == "fails" and not term.args[1]:
            inner: Term = term.args[0]
            return inner
        args = (term, overlooking & term.leniencies)
        return self._make(("fails", *args), "fails", args, ANY_KIND & ~term.sure, ANY_KIND & ~term.may)

    def lenient(self, leniency: int, term: Term) -> Term:
        return self._make(("lenient", leniency, term), "lenient", (leniency, term), ANY_KIND, term.sure, leniency)

    def reference(self, identity: Hashable, target: Callable[[], Term]) -> Term:
        return self._make(("reference", identity), "reference", (target,), ANY_KIND, 0, ALL_LENIENCIES)

    def opaque(self, identity: Hashable, reason: str, kinds: int = ANY_KIND) -> Term:
        """A condition on values of `kinds` that is known only to equal itself."""
        return self._make(("opaque", identity), "opaque", (reason,), ANY_KIND, ANY_KIND & ~kinds)

    def above(self, limit: float, *, or_equal: bool) -> Term:
        return self._about(NUMBER, "above", limit, or_equal)

    def below(self, limit: float, *, or_equal: bool) -> Term:
        return self._about(NUMBER, "below", limit, or_equal)

    def multiple_of(self, step: float) -> Term:
        return self._about(NUMBER, "multiple", step)

    def matches(self, pattern: str) -> Term:
        return self._about(STRING, "pattern", pattern)

    def size_at_least(self, kind: int, size: int) -> Term:
        return self._about(kind, "size", kind, size) if size > 0 else TRUE

    def size_at_most(self, kind: int, size: int) -> Term:
        return self.unless(kind, self.size_at_least(kind, size + 1))

    def unless(self, kind: int, term: Term) -> Term:
        """A value of this kind does not meet `term`."""
        return self.any([self.kind(ANY_KIND & ~kind), self.fails(term)])

    def has(self, name: str) -> Term:
        return self._about(OBJECT, "has", name)

    def member(self, name: str, term: Term) -> Term:
        """The value under a key, if there is one, meets `term`."""
        return TRUE if term is TRUE else self._about(OBJECT, "member", name, term, leniencies=term.leniencies)

    def each_member(self, keys: Term, term: Term) -> Term:
        if term is TRUE or not keys.may & STRING:
            return TRUE
        return self._about(OBJECT, "each-member", keys, term, leniencies=term.leniencies)

    def some_member(self, keys: Term, term: Term) -> Term:
        return self._about(OBJECT, "some-member", keys, term)

    def item(self, index: int, term: Term) -> Term:
        """The item at an index, if there is one, meets `term`."""
        return TRUE if term is TRUE else self._about(ARRAY, "item", index, term, leniencies=term.leniencies)

    def each_item(self, start: int, term: Term) -> Term:
        return TRUE if term is TRUE else self._about(ARRAY, "each-item", start, term, leniencies=term.leniencies)

    def some_items(self, start: int, term: Term, least: int = 1) -> Term:
        return self._about(ARRAY, "some-items", start, term, least) if least > 0 else TRUE

    def unique(self) -> Term:
        return self._about(ARRAY, "unique")

    def at(self, step: str | int, term: Term) -> Term:
        """An object with this key, or an array with this index, whose value there meets `term`."""
        if isinstance(step, str):
            return self.all([self.kind(OBJECT), self.has(step), self.member(step, term)])
        return self.all([self.kind(ARRAY), self.size_at_least(ARRAY, step + 1), self.item(step, term)])

    def unfold(self, term: Term) -> Term:
        """The same condition with a reference, leniency or negation moved one level in; or else the term itself."""
        if term.unfolded is None:
            if term.op == "fails":
                term.unfolded = self._negation(*term.args) or term
            else:
                term.unfolded = (
                    term.args[0]() if term.op == "reference" else term.args[1] if term.op == "lenient" else term
                )
        return term.unfolded

    def _negation(self, term: Term, overlooking: int) -> Term | None:
        args = term.args
        match term.op:
            case "all":
                return self.any([self.fails(member, overlooking) for member in args])
            case "any":
                return self.all([self.fails(member, overlooking) for member in args])
            case "lenient" if args[0] & overlooking:
                return FALSE
            case "lenient" | "reference" | "fails":
                return self.fails(self.unfold(term), overlooking)
            case "member" | "item":
                return self.at(args[0], self.fails(args[1], overlooking))
            case "has":
                return self.all([self.kind(OBJECT), self.member(args[0], FALSE)])
            case "each-member":
                return self.all([self.kind(OBJECT), self.some_member(args[0], self.fails(args[1], overlooking))])
            case "some-member":
                return self.all([self.kind(OBJECT), self.each_member(args[0], self.fails(args[1]))])
            case "each-item":
                return self.all([self.kind(ARRAY), self.some_items(args[0], self.fails(args[1], overlooking))])
            case "some-items" if args[2] == 1:
                return self.all([self.kind(ARRAY), self.each_item(args[0], self.fails(args[1]))])
        return None
