"""Whether a value meets a term."""

from __future__ import annotations

from collections.abc import Callable, Hashable
from fractions import Fraction

from seatrial._core.json_values import Json
from seatrial._schema.solver.patterns import pattern_matches
from seatrial._schema.solver.terms import Term, Terms, UndecidedError, kind_of


def exact(number: float) -> Fraction:
    """The number as it was written in JSON: 0.1 is one tenth."""
    return Fraction(number) if isinstance(number, int) else Fraction(repr(number))


def identity(value: Json) -> Hashable:
    """A key that is equal for values that JSON holds equal."""
    if isinstance(value, dict):
        return frozenset((name, identity(item)) for name, item in value.items())
    return tuple(map(identity, value)) if isinstance(value, list) else (kind_of(value), value)


def meets(terms: Terms, term: Term, value: Json, spend: Callable[[], None]) -> bool:
    """Whether a value meets a term.

    Raises UndecidedError if the answer hangs on an opaque term. `spend` is called for each compound term.
    """

    def check(term: Term, value: Json) -> bool:
        kind = kind_of(value)
        if term.sure & kind or not term.may & kind:
            return bool(term.sure & kind)
        args = term.args
        match term.op:
            case "member":
                return args[0] not in value or check(args[1], value[args[0]])
            case "has":
                return args[0] in value
            case "among":
                return (kind, value) in args[0]
            case "all" | "any":
                spend()
                return decide(args, value, term.op == "any")
            case "fails" if not args[1] or terms.unfold(term) is term:
                return not check(args[0], value)
            case "fails" | "lenient" | "reference":
                return check(terms.unfold(term), value)
            case "size":
                return bool(len(value) >= args[1])
            case "above":
                return bool(value > args[0] or (args[1] and value == args[0]))
            case "below":
                return bool(value < args[0] or (args[1] and value == args[0]))
            case "multiple":
                return exact(value) % exact(args[0]) == 0
            case "pattern":
                return pattern_matches(args[0], value)
            case "each-member":
                return all(check(args[1], item) for name, item in value.items() if check(args[0], name))
            case "some-member":
                return any(check(args[1], item) for name, item in value.items() if check(args[0], name))
            case "item":
                return len(value) <= args[0] or check(args[1], value[args[0]])
            case "each-item":
                return all(check(args[1], item) for item in value[args[0] :])
            case "some-items":
                return bool(sum(check(args[1], item) for item in value[args[0] :]) >= args[2])
            case "unique":
                return len(set(map(identity, value))) == len(value)
        raise UndecidedError(args[0])

    def decide(members: tuple[Term, ...], value: Json, deciding: bool) -> bool:
        """One member with the deciding answer settles it, even if another cannot be judged."""
        doubt = None
        for member in members:
            try:
                if check(member, value) is deciding:
                    return deciding
            except UndecidedError as error:
                doubt = error
        if doubt:
            raise doubt
        return not deciding

    return check(term, value)
