"""Findings as people read them: one change that many tools share is one entry."""

import re
from collections.abc import Iterable, Iterator
from itertools import takewhile
from typing import NamedTuple

from seatrial._core.excerpts import excerpt, line_excerpts
from seatrial._core.findings import Finding, Severity
from seatrial._core.json_values import Json, one_line, pointer_parts
from seatrial._core.text import count, shorten
from seatrial._drift.bump import DRIFT_FAMILIES
from seatrial._report.definitions import Definition, definition_of
from seatrial._report.word_diff import Piece, marked, text_change

_FOLD_FROM = 3
_FOLD_FIELDS_FROM = 5
# A field that comes or goes is a change of its own; these are what a new schema library does to all at once.
_FOLDED_ACROSS_FIELDS = ("narrowed", "widened", "default", "format", "safe-bounds", "required-with-default")
_OF_CALLS = ("response", "state", "effects")  # their messages read on from the name of one tool
_NAMES_ROOM = 2000  # characters for the names of tools in a fold
_URIS_ROOM = 300  # resources may be live data
_MOST_EVIDENCE_LINES = 40
_WITNESS_LABELS = {
    "input": "worked before",
    "tool": "worked before",
    "output": "possible now",
    "response": "seen now",
    "contract.input": "refused now",
    "contract.output": "possible now",
}


class Group(NamedTuple):
    """One finding, or a fold: the same finding in many tools, shown with the proof of the first."""

    findings: list[Finding]
    id: str  # for a fold, a pattern that `baseline accept` and `ignore` take, or else the ids' form, with NAME
    texts: list[tuple[str, list[Piece]]]  # word diffs: one that all share and has no name, or each one's own
    spans_fields: bool = False  # the change is the same, but in fields of different names

    @property
    def first(self) -> Finding:
        return self.findings[0]

    @property
    def is_fold(self) -> bool:
        return len(self.findings) > 1

    @property
    def subject(self) -> str:
        if self.spans_fields:
            return count(len(self.findings), "parameter" if self.first.family == "input" else "output field")
        if not self.is_fold:
            return shorten(self.first.name, 200)
        each = "each of " * (self.first.family in _OF_CALLS)
        return each + count(len(self.findings), self.first.kind)

    @property
    def message(self) -> str:
        return f"each {self.first._change}" if self.spans_fields else self.first.message

    @property
    def headline(self) -> str:
        return ": ".join(filter(None, (self.subject, self.message)))

    @property
    def all_members(self) -> list[str]:
        """The names in a fold; none where its texts name them."""
        if not self.is_fold or len(self.texts) > 1:
            return []
        fields: dict[str, list[str]] = {}
        for found in self.findings:
            fields.setdefault(shorten(found.name, 200), []).append(shorten(found._field, 200))
        return [f"{name} ({', '.join(own)})" if self.spans_fields else name for name, own in fields.items()]

    @property
    def members(self) -> list[str]:
        """As many of the names in a fold as there is room for."""
        names, room = [], _NAMES_ROOM if self.first.kind in ("tool", "prompt") else _URIS_ROOM
        for name in self.all_members:
            names.append(name)
            if (room := room - len(name)) < 0:
                break
        return names

    @property
    def more_members(self) -> str:
        rest = len(self.all_members) - len(self.members)
        return f" and {rest:,} more" if rest else ""

    @property
    def witness(self) -> tuple[str, str] | None:
        """A label, and the value that proves the finding, unless its evidence shows the same call."""
        found = self.first
        if "witness" not in found.to_dict():
            return None
        if found.family in _OF_CALLS and one_line(found.witness) in found.evidence:
            return None
        label = _WITNESS_LABELS.get(found.rule) or _WITNESS_LABELS.get(found.family)
        return label if label and found.severity is Severity.BREAKING else "example", _witness_text(found)

    @property
    def evidence(self) -> list[str]:
        return line_excerpts(self.first.evidence.split("\n"), _MOST_EVIDENCE_LINES, 500) if self.first.evidence else []

    @property
    def proof_from(self) -> str:
        """The name of the tool whose witness and evidence a fold shows."""
        return shorten(self.first.name, 80) if self.is_fold else ""

    @property
    def fix(self) -> str:
        """The fix to show; none for a harmless or an allowed change."""
        found = self.first
        is_harmless = found.severity is Severity.INFO and found.family in DRIFT_FAMILIES
        return "" if is_harmless or found.allowed else found.fix

    @property
    def definition(self) -> Definition | None:
        """What an added tool or prompt is, since nobody can approve a name."""
        return None if self.first._item is None else definition_of(self.first._item)

    @property
    def rewording(self) -> list[Piece]:
        """The word diff without line breaks, if that is all there is to show. Otherwise empty."""
        found = self.first
        has_more = self.is_fold or found.risk or found.allowed or found.evidence or found.family not in DRIFT_FAMILIES
        pieces = [] if has_more or not self.texts else self.texts[0][1]
        return [
            piece._replace(text=re.sub(r"[ \n]*\n[ \n]*", " ", piece.text))
            if piece.text.strip() or piece.change == "same"
            else piece
            for piece in pieces
        ]

    def plain_lines(self) -> Iterator[str]:
        """The lines below the headline, unescaped, for formats without styles."""
        source = f" ({self.proof_from})" if self.is_fold else ""
        if self.members:
            yield f"in: {', '.join(self.members)}{self.more_members}"
        yield from (f"risk: {reason}" for reason in self.first.risk_reasons)
        if definition := self.definition:
            yield from (f"| {line}" for line in definition.description)
            yield from (f"{label}: {text}" for label, text in definition.facts)
            yield from (f"parameter: {'  '.join(filter(None, row))}" for row in definition.parameters)
        for name, pieces in self.texts:
            yield f"{name or 'text'}: {''.join(map(marked, pieces))}"
        if witness := self.witness:
            yield f"{witness[0]}{source}: {witness[1]}"
        if self.evidence and source:
            yield f"evidence{source}:"
        yield from (f"| {line}" for line in self.evidence)
        if self.first.repeat:
            yield f"repeat: {self.first.repeat}"
        if self.first.allowed:
            yield f"{self.first.allowed}: {self.first.reason}"
        if self.fix:
            yield f"fix: {self.fix}"
        yield f"id: {self.id}"


def _witness_text(found: Finding) -> str:
    """The witness on one line. A long one keeps the field that the finding is about."""
    text = one_line(found.witness)
    shown = excerpt(text, 600, _offset_of(found.witness, pointer_parts(found.path)))
    return text if shown == text else f"{shown} (the JSON report has all of it)"


def _offset_of(value: Json, steps: list[str]) -> int:
    """About where, in `one_line(value)`, the last key of the path stands. In an array, that is in the first item."""
    if steps and isinstance(value, list) and value:
        return _offset_of(value[0], steps[1:]) + 1
    if not steps or not isinstance(value, dict) or steps[0] not in value:
        return 0
    earlier = dict(takewhile(lambda member: member[0] != steps[0], value.items()))
    return len(one_line(earlier)) + len(one_line(steps[0])) + _offset_of(value[steps[0]], steps[1:])


def ungrouped(found: Finding) -> Group:
    words = text_change(found)
    return Group([found], found.id, [("", words)] if words else [])


def grouped(findings: Iterable[Finding]) -> list[Group]:
    """The findings, with those that are alike in many tools folded into one group each."""
    singles = [ungrouped(found) for found in findings]
    alike: dict[object, list[int]] = {}
    field_folds = _field_folds(singles)
    folded = {index for indexes in field_folds for index in indexes}
    for index, single in enumerate(singles):
        if index not in folded:
            alike.setdefault(_fold_key(single) or index, []).append(index)
    ids: dict[tuple[str, str], list[str]] = {}
    for found in (single.first for single in singles):
        ids.setdefault((found.target, found.rule), []).append(found.id)
    placed: dict[int, Group] = {}
    for indexes in field_folds:
        findings_of_fold = [singles[index].first for index in indexes]
        placed[indexes[0]] = Group(findings_of_fold, f"{findings_of_fold[0].rule}:NAME:PATH", [], spans_fields=True)
    for indexes in alike.values():
        if len(indexes) >= _FOLD_FROM:
            first = singles[indexes[0]].first
            placed[indexes[0]] = _fold([singles[index] for index in indexes], ids[first.target, first.rule])
        else:
            placed.update((index, singles[index]) for index in indexes)
    return [placed[index] for index in sorted(placed)]


def _field_folds(singles: list[Group]) -> list[list[int]]:
    """The indexes of findings that say one thing about many different fields of many tools."""
    alike: dict[object, dict[int, Finding]] = {}
    for index, found in enumerate(single.first for single in singles):
        stands_out = found.risk or _breaks_recorded_calls(found)
        if found._field and not stands_out and found.rule.partition(".")[2] in _FOLDED_ACROSS_FIELDS:
            key = (found.target, found.rule, found.severity, found.advisory, found.reason, found._change)
            alike.setdefault(key, {})[index] = found
    return [
        list(fold)
        for fold in alike.values()
        if len({found.name for found in fold.values()}) >= _FOLD_FROM
        and len({found.path for found in fold.values()}) >= _FOLD_FIELDS_FROM
    ]


def _fold_key(single: Group) -> tuple[object, ...] | None:
    found = single.first
    # Each tool that comes or goes is a change of its own.
    if not found.name or found.rule in ("tool.added", "tool.removed", "prompt.added", "prompt.removed"):
        return None
    if _breaks_recorded_calls(found):
        return None
    # Titles mostly change all at once, each in its own way, and are short enough to list.
    edits = None if found.rule.endswith(".title") else _edits(single)
    place = (found.target, found.kind, found.path, found.id.partition(f":{found.name}")[2])
    standing = (found.severity, found.advisory, found.reason, *found.risk_reasons)
    return (found.rule, standing, found.message, found.fix, place, edits)


def _breaks_recorded_calls(found: Finding) -> bool:
    """Whether the finding has a count and a witness of its own, which a fold would hide."""
    return bool(found.traffic and found.traffic["broken"])


def _edits(single: Group) -> tuple[Piece, ...]:
    return tuple(piece for _, pieces in single.texts for piece in pieces if piece.change != "same")


def _fold(singles: list[Group], ids_of_rule: list[str]) -> Group:
    findings = [single.first for single in singles]
    head, _, tail = findings[0].id.partition(f":{findings[0].name}")
    # A pattern that also took findings outside the fold would accept changes that nobody has read.
    ending = tail.rpartition("*")[2]
    is_exact = sum(id.endswith(ending) and tail.partition("*")[0] in id for id in ids_of_rule) == len(findings)
    texts = singles[0].texts
    if len(set(map(_edits, singles))) > 1:
        texts = [(single.subject, pieces) for single in singles for _, pieces in single.texts]
    return Group(findings, f"{head}:{'*' if is_exact else 'NAME'}{tail}", texts)
