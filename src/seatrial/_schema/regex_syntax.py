"""ECMA-262 regular expressions, parsed as JavaScript does: Python's `re` and the validator's engine both differ."""

from __future__ import annotations

import re
from functools import lru_cache
from typing import Any, NamedTuple, TypeAlias

from seatrial._schema import unicode_sets
from seatrial._schema.unicode_sets import LAST_CHARACTER, Ranges, complement, merged

# ("set", ranges), ("seq", nodes), ("alt", nodes), ("repeat", node, least, most), ("ahead", node, wanted),
# ("behind", ranges, wanted), ("start",), ("end",) or ("boundary", wanted)
Node: TypeAlias = tuple[Any, ...]

ANY: Ranges = ((0, LAST_CHARACTER),)
WORD: Ranges = ((48, 57), (65, 90), (95, 95), (97, 122))
_DIGIT: Ranges = ((48, 57),)
_LINE_ENDS: Ranges = ((10, 10), (13, 13), (0x2028, 0x2029))
_SPACE: Ranges = (
    *((9, 13), (32, 32), (0xA0, 0xA0), (0x1680, 0x1680), (0x2000, 0x200A), (0x2028, 0x2029)),
    *((0x202F, 0x202F), (0x205F, 0x205F), (0x3000, 0x3000), (0xFEFF, 0xFEFF)),
)
_CLASSES = {"d": _DIGIT, "w": WORD, "s": _SPACE}
_CONTROLS = {"t": 9, "n": 10, "v": 11, "f": 12, "r": 13}
# The first and last character of each range. They are ASCII, as in Go, Rust and PCRE.
_POSIX_CLASSES = {
    "alpha": "AZaz",
    "digit": "09",
    "alnum": "09AZaz",
    "upper": "AZ",
    "lower": "az",
    "xdigit": "09AFaf",
    "word": "09AZ__az",
    "space": "\t\r  ",
    "blank": "\t\t  ",
    "punct": "!/:@[`{~",
    "graph": "!~",
    "print": " ~",
    "cntrl": "\0\x1f\x7f\x7f",
    "ascii": "\0\x7f",
}
POSIX_CLASS = rf"\[:(\^?)({'|'.join(_POSIX_CLASSES)}):\](?=.*\])"
_BRACED_CODE = r"\{0*((?:10|[0-9A-Fa-f])?[0-9A-Fa-f]{1,4})\}"
_NOTHING: Node = ("seq", ())
_DEEPEST_GROUP = 60


class PatternError(ValueError):
    """The pattern cannot be read."""


class Pattern(NamedTuple):
    tree: Node
    inexact: str  # a feature that the tree only approximates, if any
    legacy: str  # why JavaScript refuses it under the `u` flag, if it does
    foreign: str  # another language's syntax, which can be read though JavaScript refuses it
    is_ambiguous: bool = False  # whether engines give the `inexact` feature different meanings


@lru_cache(maxsize=512)
def parse_pattern(source: str, *, for_matching: bool = False) -> Pattern:
    """Parse a pattern, or raise PatternError.

    The tree follows Unicode's tables only `for_matching`, since they take a while to build.
    """
    parser = _Parser(source, for_matching)
    tree = parser.alternatives(0)
    if parser.at < len(source):
        raise PatternError("a ) has no matching (")
    if re.fullmatch(r"/\^.*/[a-z]*|/.*\$/[a-z]*", source):
        parser.note_ambiguous("slashes around it")
    for reference in parser.references:
        if reference not in parser.groups:
            parser.legacy = f"it refers to a group {reference} that does not exist"
    return Pattern(tree, parser.inexact, parser.legacy, parser.foreign, parser.is_ambiguous)


def _as_ranges(member: int | Ranges) -> Ranges:
    return ((member, member),) if isinstance(member, int) else member


class _Parser:
    def __init__(self, source: str, for_matching: bool) -> None:
        self.source, self.at, self.for_matching = source, 0, for_matching
        self.flags: frozenset[str] = frozenset()
        self.inexact = self.legacy = self.foreign = ""
        self.groups: set[str] = set()
        self.captures = 0
        self.is_ambiguous = False
        self.may_be_in_class = False  # whether another engine may not have closed the last [...]
        self.references: list[str] = []

    def note_ambiguous(self, syntax: str) -> None:
        self.inexact, self.is_ambiguous = f"{syntax}, which regex engines read differently", True

    def take(self, text: str) -> bool:
        found = self.source.startswith(text, self.at)
        self.at += len(text) * found
        return found

    def take_match(self, expression: str) -> re.Match[str] | None:
        if match := re.compile(expression).match(self.source, self.at):
            self.at = match.end()
        return match

    def next(self, unfinished: str) -> str:
        if self.at >= len(self.source):
            raise PatternError(unfinished)
        self.at += 1
        return self.source[self.at - 1]

    def alternatives(self, depth: int) -> Node:
        if depth > _DEEPEST_GROUP:
            raise PatternError(f"its groups are nested deeper than the limit of {_DEEPEST_GROUP}")
        options: list[list[Node]] = [[]]
        while self.at < len(self.source) and self.source[self.at] != ")":
            if self.take("|"):
                options.append([])
            else:
                options[-1].append(self.term(depth))
        return ("alt", tuple(("seq", tuple(option)) for option in options))

    def term(self, depth: int) -> Node:
        if self.quantifier():
            raise PatternError("a quantifier has nothing to repeat (JavaScript has no possessive quantifiers)")
        is_lookbehind = self.source.startswith(("(?<=", "(?<!"), self.at)
        node = self.atom(depth)
        if is_lookbehind or node[0] in ("start", "end", "boundary") or not (counts := self.quantifier()):
            return node
        if node[0] == "ahead":
            self.legacy = "a lookahead is repeated"
        self.take("?")
        return ("repeat", node, *counts)

    def quantifier(self) -> tuple[int, int | None] | None:
        for sign, counts in (("*", (0, None)), ("+", (1, None)), ("?", (0, 1))):
            if self.take(sign):
                return counts
        if not self.source.startswith("{", self.at) or not (match := self.take_match(r"\{([0-9]+)(,?)([0-9]*)\}")):
            return None
        least = int(match[1][:18])
        most = int(match[3][:18]) if match[3] else None if match[2] else least
        if most is not None and most < least:
            raise PatternError(f"the numbers in {match[0]} are out of order")
        return least, most

    def atom(self, depth: int) -> Node:
        char = self.next("")
        if char == "(":
            return self.group(depth)
        if char == "[":
            return ("set", self.character_class())
        if char == "\\":
            return self.escaped_atom()
        if char in "^$":
            return ("start",) if char == "^" else ("end",)
        if char == "]" and self.may_be_in_class:
            self.note_ambiguous("a bracket inside [...]")
        if char == "{" and re.match(r",[0-9]*\}|\s*[0-9]+\s*(?:,\s*[0-9]*\s*)?\}", self.source[self.at : self.at + 40]):
            self.note_ambiguous("a count such as {,3}")
        if char in "{}]":
            self.legacy = f"a lone {char} is not escaped"
        if char == ".":
            return ("set", ANY if "s" in self.flags else complement(_LINE_ENDS))
        return ("set", self.cased(_as_ranges(ord(char))))

    def cased(self, ranges: Ranges) -> Ranges:
        return unicode_sets.in_any_case(ranges) if "i" in self.flags and self.for_matching else ranges

    def set_flags(self, written: str) -> None:
        on, _, off = written.partition("-")
        self.flags = self.flags.union(on).difference(off)
        if self.flags - {"i", "s"} or "u" in off:
            self.inexact = "flags other than i and s"

    def group(self, depth: int) -> Node:
        outer_flags = self.flags
        opening = self.group_opening()
        body = self.alternatives(depth + 1)
        if not self.take(")"):
            raise PatternError("a ( is never closed")
        if opening != "?":  # flags that stand alone last to the end of the enclosing group
            self.flags = outer_flags
        if opening in ("?<=", "?<!"):
            options = [option[1] for option in body[1]]
            if all(len(option) == 1 and option[0][0] == "set" for option in options):
                members = tuple(member for option in options for member in option[0][1])
                return ("behind", merged(members), opening == "?<=")
            self.inexact = "a lookbehind of more than one character"
            return _NOTHING
        return ("ahead", body, opening == "?=") if opening in ("?=", "?!") else body

    def group_opening(self) -> str:
        for opening in ("?:", "?=", "?!", "?<=", "?<!"):
            if self.take(opening):
                return opening
        if self.source.startswith("?", self.at):
            if flags := self.take_match(r"\?([ims]+(?:-[ims]*)?|-[ims]+):"):
                self.set_flags(flags[1])
                return "?:"
            if flags := self.take_match(r"\?[a-zA-Z-]+(?=\))"):
                self.set_flags(flags[0][1:])
                self.foreign = f"JavaScript has no inline flags such as ({flags[0]})"
                return "?"
            if self.source.startswith("?P", self.at):
                self.foreign = "(?P...) is Python's syntax; JavaScript names a group with (?<name>...)"
            if not (named := self.take_match(r"\?P?<((?![0-9])[\w$]+)>")):
                raise PatternError(f"JavaScript has no group that starts with ({self.source[self.at : self.at + 2]}")
            self.groups.add(named[1])
        self.captures += 1
        self.groups.add(str(self.captures))
        return ""

    def escaped_atom(self) -> Node:
        if self.take("b") or self.take("B"):
            return ("boundary", self.source[self.at - 1] == "b")
        if anchor := self.take_match("[AZz]"):
            self.foreign = f"\\{anchor[0]} is no anchor in JavaScript, which has only ^ and $"
            return ("start",) if anchor[0] == "A" else ("end",)
        if reference := self.take_match(r"([1-9][0-9]*)|k<([\w$]+)>"):
            self.references.append(reference[1] or reference[2])
            self.inexact = "a backreference"
            return ("repeat", ("set", ANY), 0, None)
        return ("set", self.cased(_as_ranges(self.escape())))

    def escape(self) -> int | Ranges:
        char = self.next("it ends in a lone backslash")
        if char in "dwsDWS":
            return _CLASSES[char] if char.islower() else complement(_CLASSES[char.lower()])
        if char in _CONTROLS:
            return _CONTROLS[char]
        if char in "pP" and (name := self.take_match(r"\{(?:gc=|General_Category=)?((?:\w+=)?\w+)\}")):
            members = self.property_members(name[1])
            return members if char == "p" else complement(members)
        if char in "pP" and (letter := self.take_match("[CLMNPSZ]")):
            self.legacy = f"\\{char} is not a known escape"
            members = self.property_members(letter[0])
            return members if char == "p" else complement(members)
        if char == "x" and (digits := self.take_match(_BRACED_CODE)):
            self.legacy = "\\x is not a known escape"
            return int(digits[1], 16)
        if char == "c" and (letter := self.take_match("[A-Za-z]")):
            return ord(letter[0]) % 32
        if char == "x" and (digits := self.take_match("[0-9A-Fa-f]{2}")):
            return int(digits[0], 16)
        if char == "u" and (code := self.code_point()) is not None:
            return code
        if char in "01234567":
            octal = self.take_match("[0-7]{1,2}" if char < "4" else "[0-7]")
            if octal or char != "0" or self.source.startswith(("8", "9"), self.at):
                self.legacy = "it has an octal escape"
            return int(char + (octal[0] if octal else ""), 8)
        if char not in "^$\\.*+?()[]{}|/":
            self.legacy = f"\\{char} is not a known escape"
        if char.isascii() and char.isalpha():
            self.note_ambiguous(f"\\{char}")
        return ord(char)

    def property_members(self, name: str) -> Ranges:
        if self.for_matching and (members := unicode_sets.category_members(name)):
            return members
        self.inexact = "a Unicode property that is no general category"
        return unicode_sets.latin_members(name)

    def code_point(self) -> int | None:
        if pair := self.take_match(r"(?i:(d[89ab][0-9a-f]{2}))\\u(?i:(d[c-f][0-9a-f]{2}))"):
            return 0x10000 + (int(pair[1], 16) - 0xD800) * 0x400 + int(pair[2], 16) - 0xDC00
        digits = self.take_match("([0-9A-Fa-f]{4})|" + _BRACED_CODE)
        return int(digits[1] or digits[2], 16) if digits else None

    def character_class(self) -> Ranges:
        negated = self.take("^")
        ranges: list[tuple[int, int]] = []
        self.may_be_in_class |= self.source.startswith("]", self.at)
        while not self.take("]"):
            if ranges and self.source.startswith(("&&", "--\\", "--["), self.at):
                self.note_ambiguous("a set operation inside [...]")
            low = self.class_member()
            if self.source.startswith("-]", self.at) or not self.take("-"):
                ranges += _as_ranges(low)
                continue
            high = self.class_member()
            if not isinstance(low, int) or not isinstance(high, int):
                self.legacy = "a range in [...] starts or ends with a class such as \\w"
                ranges += (*_as_ranges(low), (45, 45), *_as_ranges(high))
            elif low > high:
                raise PatternError(f"the range {chr(low)}-{chr(high)} is out of order")
            else:
                ranges.append((low, high))
        outside = complement(self.cased(tuple(ranges)))
        return outside if negated else complement(outside)

    def class_member(self) -> int | Ranges:
        if posix := self.take_match(POSIX_CLASS):
            self.legacy = f"{posix[0]} is a POSIX class, which JavaScript lacks"
            bounds = _POSIX_CLASSES[posix[2]].encode()
            members = tuple(zip(bounds[::2], bounds[1::2], strict=True))
            return complement(members) if posix[1] else members
        char = self.next("a [ is never closed")
        self.may_be_in_class |= char == "["
        if char != "\\":
            return ord(char)
        return 8 if self.take("b") else 45 if self.take("-") else self.escape()
