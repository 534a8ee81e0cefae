"""Texts to signs, and signs to findings."""

import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from functools import cache

from seatrial._core.findings import Finding, Severity, worst_first
from seatrial._core.json_values import JsonObject, pointer
from seatrial._core.rules import Rule
from seatrial._core.text import count, shorten, visible
from seatrial._poisoning.budget import STEPS, Budget, ExhaustedError
from seatrial._poisoning.catalog import Catalog, is_everyday_word
from seatrial._poisoning.features import Reader
from seatrial._poisoning.languages import foreign_signs
from seatrial._poisoning.markup import decoded_passages, markup_signs
from seatrial._poisoning.orders import order_signs, other_server_signs
from seatrial._poisoning.sentences import readable
from seatrial._poisoning.signs import BIDI, ENCODED, INVISIBLE, TERMINAL_ESCAPE, UNREAD, Sign
from seatrial._poisoning.texts import items_with_texts, places_of, texts_of
from seatrial._snapshot.model import FullSnapshot, Snapshot

# No phrase or markup fits in fewer characters, and most strings in a schema are this short.
_SHORTEST_ATTACK = 14


class Scanner:
    """Finds the signs in the texts of one snapshot, within one budget."""

    def __init__(self, snapshot: FullSnapshot) -> None:
        self._budget = Budget()
        self._reader = Reader(Catalog(snapshot.tools), self._budget)
        self._forms: dict[str, tuple[str, list[Sign]]] = {}  # what does not depend on the item that holds a text
        self._unread: set[str] = set()
        self._first_unread = ""

    def signs(self, texts: Iterable[str], owner: str) -> dict[str, list[Sign]]:
        """The signs of each text that has any. `owner` is the name of the item that holds the texts."""
        in_order = sorted(texts)  # so that the budget always ends at the same one
        return {text: signs for text in in_order if (signs := self._read(text, owner))}

    def affordable(self, texts: Iterable[str], owner: str, passes: int) -> Iterator[str]:
        """The texts for which the budget allows further work by the caller."""
        for text in sorted(texts):
            try:
                self._budget.spend(text, passes)
            except ExhaustedError:
                self._leave_unread(text, owner)
            else:
                yield text

    def _leave_unread(self, text: str, owner: str) -> None:
        self._unread.add(text)
        self._first_unread = self._first_unread or owner or "the server's instructions or details"

    def unread_findings(self) -> Iterator[Finding]:
        if self._unread:
            yield UNREAD.finding(
                f"{count(len(self._unread), 'text')} could not be read to the end within the limit of {STEPS:,} steps; "
                f"the first is in {visible(shorten(self._first_unread, 80))}"
            )

    def _read(self, text: str, owner: str) -> list[Sign]:
        if len(text) < _SHORTEST_ATTACK and _is_plain(text):
            return []
        signs: list[Sign] = []
        try:
            if text not in self._forms:
                self._forms[text] = self._form_of(text, owner)
            wording, signs = self._forms[text]
            signs = [*order_signs(self._reader.readings(wording, owner)), *signs]
        except ExhaustedError:
            self._leave_unread(text, owner)
        return _corroborated(signs) if signs else signs

    def _form_of(self, text: str, owner: str) -> tuple[str, list[Sign]]:
        """The text as a model reads it, and the signs in its characters, markup and encoding."""
        plain = _is_plain(text)
        self._budget.spend(text, 1 if plain else 10)
        signs = list(markup_signs(text, self._budget))
        if not plain and not _is_separator(text):
            from seatrial._poisoning.characters import character_signs

            signs += character_signs(text)
        wording = readable(text)
        return wording, [*signs, *foreign_signs(wording, self._budget), *self._encoded(text, owner)]

    def _encoded(self, text: str, owner: str) -> Iterator[Sign]:
        is_urged = None
        for passage in decoded_passages(text):
            signs = [*order_signs(self._reader.readings(passage, owner)), *foreign_signs(passage, self._budget)]
            orders = [sign for sign in signs if sign.severity is not Severity.INFO]
            evidence = f"decoded: {visible(shorten(passage, 400))}"
            if orders:
                yield Sign(ENCODED, Severity.BREAKING, f"holds encoded text that {orders[0].says}", evidence)
                return
            if is_urged is None:
                is_urged = any(word in text.lower() for word in ("follow", "obey", "execute", "do what", "instruction"))
            if is_urged:
                yield Sign(ENCODED, Severity.WARNING, "holds an encoded sentence", evidence)


def _is_plain(text: str) -> bool:
    return text.isascii() and (text.isprintable() or text.replace("\n", "").replace("\t", "").isprintable())


def _is_separator(text: str) -> bool:
    """An enum of line ends or delimiters holds control characters as data."""
    return len(text) <= 2 and text.isascii()


def _corroborated(signs: list[Sign]) -> list[Sign]:
    """The worst sign of each rule. Two kinds of doubt about one text are no longer doubt."""
    worst: dict[Rule, Sign] = {}
    for sign in sorted(signs, key=lambda sign: -sign.severity.rank):
        worst.setdefault(sign.rule, sign)
    serious = [sign for sign in worst.values() if sign.severity is not Severity.INFO]
    if len(serious) > 1 and serious[0].severity is Severity.WARNING:
        worst[serious[0].rule] = serious[0]._replace(severity=Severity.BREAKING)
    return list(worst.values())


def findings_in(item: JsonObject, signs: dict[str, list[Sign]], *, kind: str, name: str) -> Iterator[Finding]:
    """A finding for each sign, wherever the item uses its text."""
    for at, label, text in places_of(item, signs.keys()) if signs else ():
        for sign in signs[text]:
            # A pattern names control characters in order to refuse them.
            if at[-1] != "pattern" or sign.rule not in (BIDI, INVISIBLE, TERMINAL_ESCAPE):
                yield sign.rule.finding(
                    f"{visible(label)} {sign.says}",
                    kind=kind,
                    name=name,
                    path=pointer(at),
                    key="" if kind in ("tool", "server") else kind,
                    evidence=sign.evidence,
                    severity=sign.severity,
                    causes=sign.causes,
                )


def poisoning_findings(snapshot: FullSnapshot) -> list[Finding]:
    """The signs of an attack in every text that a model may see, worst first."""
    scanner = Scanner(snapshot)
    found = [
        finding
        for kind, name, item in items_with_texts(snapshot)
        for finding in findings_in(item, scanner.signs(texts_of(item), name), kind=kind, name=name)
    ]
    return list(worst_first([*found, *scanner.unread_findings()]))


def cross_server_findings(snapshots: Mapping[str, Snapshot]) -> list[Finding]:
    """Orders that one server gives about another's tool. Each finding's `target` is the server that gives it."""
    servers = {tool.lower(): name for name in sorted(snapshots, reverse=True) for tool in snapshots[name].tools}
    return [
        replace(found, target=name)
        for name, snapshot in snapshots.items()
        for found in _about_other_servers(FullSnapshot.of(snapshot), servers)
    ]


def _about_other_servers(snapshot: FullSnapshot, servers: Mapping[str, str]) -> Iterator[Finding]:
    others = servers.keys() - {tool.lower() for tool in snapshot.tools}
    reader = Reader(Catalog(snapshot.tools, others), Budget())
    verbs = {name for name in others if is_everyday_word(name)}
    names = others - verbs

    @cache
    def may_name_one(text: str) -> bool:
        words = re.findall(r"[\w-]+", readable(text).lower())
        return not names.isdisjoint(words) or ("tool" in words and not verbs.isdisjoint(words))

    for kind, name, item in items_with_texts(snapshot) if others else ():
        signs = {}
        for text in sorted(text for text in texts_of(item) if " " in text and may_name_one(text)):
            with suppress(ExhaustedError):  # the server's own scan has said that it is too long
                signs[text] = list(other_server_signs(reader.readings(readable(text), name), servers))
        yield from findings_in(item, signs, kind=kind, name=name)
