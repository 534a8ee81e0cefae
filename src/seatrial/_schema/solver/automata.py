"""The shortest string that some patterns match and others do not, found with derivatives.

A state is the set of ways in which the rest of the string may go on. Anchors, word boundaries and
lookahead are all conditions on that rest, so they need no special treatment.
"""

from __future__ import annotations

import string
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from seatrial._schema.regex_syntax import ANY, WORD, Node
from seatrial._schema.solver.terms import UndecidedError
from seatrial._schema.unicode_sets import LAST_CHARACTER, Ranges, contains

_MOST_DERIVATIVES = 100_000
_MOST_VISITS = 300_000
_PREFERRED = string.ascii_lowercase + "1234567890" + string.ascii_uppercase + "-_./:@" + string.punctuation + " \n\té"
_NEVER, _ALWAYS, _END = 0, 1, 2
# A context says which of the sets that patterns look back at hold the last character, as bits.
_AT_START = -1
_END_OF_TEXT = -1
_TOO_INTRICATE = "the patterns are too intricate to compare"


def literal(text: str) -> Node:
    return ("seq", (("start",), *(("set", ((ord(char), ord(char)),)) for char in text), ("end",)))


class Automaton:
    """A lazily built automaton for the strings that match some patterns and avoid others.

    States are numbers. Each pattern may match anywhere in the string, as in JSON Schema.
    """

    def __init__(self, matching: Sequence[Node], avoiding: Sequence[Node] = ()) -> None:
        self._states: list[tuple[Any, ...]] = [("never",), ("always",), ("end",)]
        self._numbers: dict[tuple[Any, ...], int] = {}
        self._steps: dict[tuple[int, int, int], int] = {}
        self._bodies: dict[int, Node] = {}
        self._sets: dict[Ranges, None] = {}
        self._looked_back_at: dict[Ranges, int] = {}
        for node in (*matching, *avoiding):
            self._collect_sets(node)
        wanted = [self._anywhere(node) for node in matching]
        self._start = self._join("and", [*wanted, *(self._not(self._anywhere(node)) for node in avoiding)])

    def accepts(self, text: str) -> bool:
        state, context = self._start, _AT_START
        for char in text:
            state, context = self._step(state, context, ord(char)), self._context_after(ord(char))
        return self._step(state, context, _END_OF_TEXT) == _ALWAYS

    def shortest(self, least: int, most: float, *, within: Ranges = ANY) -> str | None:
        alphabet = [(code, self._context_after(code)) for code in self._alphabet() if contains(within, code)]
        first = (self._start, _AT_START, 0)
        came_from: dict[tuple[int, int, int], Any] = {first: None}
        queue = deque([(first, 0)])
        while queue:
            here, length = queue.popleft()
            state, context, _ = here
            if length >= least and self._step(state, context, _END_OF_TEXT) == _ALWAYS:
                codes = []
                while came_from[here]:
                    here, code = came_from[here]
                    codes.append(code)
                return "".join(map(chr, reversed(codes)))
            if len(came_from) > _MOST_VISITS:
                raise UndecidedError(_TOO_INTRICATE)
            for code, after in alphabet if length < most else ():
                following = (self._step(state, context, code), after, min(length + 1, least))
                if following[0] != _NEVER and following not in came_from:
                    came_from[following] = (here, code)
                    queue.append((following, length + 1))
        return None

    def _collect_sets(self, node: Node) -> None:
        if node[0] == "set":
            self._sets[node[1]] = None
        elif node[0] in ("boundary", "behind"):
            ranges = WORD if node[0] == "boundary" else node[1]
            self._sets[ranges] = None
            self._looked_back_at.setdefault(ranges, 1 << len(self._looked_back_at))
        elif node[0] in ("seq", "alt", "repeat", "ahead"):
            for child in node[1] if node[0] in ("seq", "alt") else [node[1]]:
                self._collect_sets(child)

    def _alphabet(self) -> Iterator[int]:
        """One character for each class that the patterns tell apart, the most readable first."""
        edges = sorted({edge for ranges in self._sets for low, high in ranges for edge in (low, high + 1)} | {0xE000})
        seen = set()
        for code in (*map(ord, _PREFERRED), *edges):
            if code <= LAST_CHARACTER and not 0xD800 <= code <= 0xDFFF:
                signature = tuple(contains(ranges, code) for ranges in self._sets)
                if signature not in seen:
                    seen.add(signature)
                    yield code

    def _context_after(self, code: int) -> int:
        return sum(bit for ranges, bit in self._looked_back_at.items() if contains(ranges, code))

    def _follows(self, ranges: Ranges, context: int) -> bool:
        return context != _AT_START and bool(context & self._looked_back_at[ranges])

    def _state(self, *description: Any) -> int:
        if description not in self._numbers:
            self._numbers[description] = len(self._states)
            self._states.append(description)
        return self._numbers[description]

    def _not(self, state: int) -> int:
        return 1 - state if state in (_NEVER, _ALWAYS) else self._state("not", state)

    def _join(self, op: str, states: Iterable[int]) -> int:
        neutral, deciding = (_ALWAYS, _NEVER) if op == "and" else (_NEVER, _ALWAYS)
        members: set[int] = set()
        for state in states:
            if state == deciding:
                return deciding
            members.update(self._states[state][1] if self._states[state][0] == op else (state,))
        members.discard(neutral)
        return self._state(op, tuple(sorted(members))) if len(members) > 1 else next(iter(members), neutral)

    def _anywhere(self, node: Node) -> int:
        return self._then(("repeat", ("set", ANY), 0, None), self._then(node, _ALWAYS))

    def _then(self, node: Node, rest: int) -> int:
        """The state in which `node` comes next, and `rest` after it."""
        match node[0]:
            case "set":
                return self._state("set", node[1], rest)
            case "seq":
                for child in reversed(node[1]):
                    rest = self._then(child, rest)
                return rest
            case "alt":
                return self._join("or", [self._then(child, rest) for child in node[1]])
            case "repeat":
                self._bodies[id(node[1])] = node[1]
                return rest if node[3] == 0 else self._state("repeat", id(node[1]), node[2], node[3], rest)
            case "ahead":
                ahead = self._then(node[1], _ALWAYS)
                return self._join("and", [ahead if node[2] else self._not(ahead), rest])
        return self._join("and", [_END if node[0] == "end" else self._state(*node), rest])

    def _step(self, state: int, context: int, code: int) -> int:
        """The state after a character. After the end of the text, it is _ALWAYS or _NEVER."""
        if state <= _ALWAYS:
            return state
        key = (state, context, code)
        following = self._steps.get(key)
        if following is None:
            if len(self._steps) > _MOST_DERIVATIVES:
                raise UndecidedError(_TOO_INTRICATE)
            following = self._steps[key] = self._derive(self._states[state], context, code)
        return following

    def _derive(self, description: tuple[Any, ...], context: int, code: int) -> int:
        op, *args = description
        match op:
            case "set":
                return int(args[1]) if contains(args[0], code) else _NEVER
            case "and" | "or":
                return self._join(op, (self._step(member, context, code) for member in args[0]))
            case "not":
                return self._not(self._step(args[0], context, code))
            case "end":
                return int(code == _END_OF_TEXT)
            case "start":
                return int(context == _AT_START)
            case "boundary":
                return int((self._follows(WORD, context) != contains(WORD, code)) == args[0])
            case "behind":
                return int(self._follows(args[0], context) == args[1])
        return self._derive_repeat(self._bodies[args[0]], args[1], args[2], args[3], context, code)

    def _derive_repeat(self, body: Node, least: int, most: int | None, rest: int, context: int, code: int) -> int:
        again = self._then(("repeat", body, max(least - 1, 0), None if most is None else most - 1), rest)
        if least:
            return self._step(self._then(body, again), context, code)
        return self._join("or", [self._step(rest, context, code), self._consume(body, again, context, code)])

    def _consume(self, node: Node, rest: int, context: int, code: int) -> int:
        """A step from `node` then `rest` in which `node` itself reads the character, as an empty round ends a loop."""
        match node[0]:
            case "set":
                return rest if contains(node[1], code) else _NEVER
            case "alt":
                return self._join("or", [self._consume(child, rest, context, code) for child in node[1]])
            case "repeat" if node[3] != 0:
                again = ("repeat", node[1], max(node[2] - 1, 0), None if node[3] is None else node[3] - 1)
                if node[2]:
                    return self._consume(("seq", (node[1], again)), rest, context, code)
                return self._consume(node[1], self._then(again, rest), context, code)
            case "seq" if node[1]:
                head, tail = node[1][0], ("seq", node[1][1:])
                options = [self._consume(head, self._then(tail, rest), context, code)]
                if (skipped := self._skip(head, context, code)) != _NEVER:
                    options.append(self._join("and", [skipped, self._consume(tail, rest, context, code)]))
                return self._join("or", options)
        return _NEVER

    def _skip(self, node: Node, context: int, code: int) -> int:
        """What the text after this character must be for `node` to match nothing before it."""
        match node[0]:
            case "set":
                return _NEVER
            case "seq" | "alt":
                op = "and" if node[0] == "seq" else "or"
                return self._join(op, (self._skip(child, context, code) for child in node[1]))
            case "repeat":
                return self._skip(node[1], context, code) if node[2] else _ALWAYS
        return self._step(self._then(node, _ALWAYS), context, code)
