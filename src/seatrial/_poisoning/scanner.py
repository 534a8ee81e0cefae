"""Texts to signs, and signs to findings."""

from collections.abc import Iterable, Iterator

from seatrial._core.findings import Finding, Severity, worst_first
from seatrial._core.json_values import JsonObject, pointer
from seatrial._core.rules import Rule
from seatrial._core.text import count, shorten, visible
from seatrial._poisoning.budget import STEPS, Budget, ExhaustedError
from seatrial._poisoning.markup import decoded_passages, markup_signs
from seatrial._poisoning.signs import BIDI, ENCODED, INVISIBLE, TERMINAL_ESCAPE, UNREAD, Sign
from seatrial._poisoning.texts import places_of, server_texts, texts_of
from seatrial._poisoning.wording import wording_signs
from seatrial._snapshot.model import SECTIONS, FullSnapshot, items_of

# No phrase or markup fits in fewer characters, and most strings in a schema are this short.
_SHORTEST_ATTACK = 14


class Scanner:
    """Reads each text of one snapshot once, however many items repeat it."""

    def __init__(self, snapshot: FullSnapshot) -> None:
        self._own_tools = {name.lower() for name in snapshot.tools}
        self._seen: dict[str, list[Sign]] = {}
        self._budget = Budget()
        self._unread: set[str] = set()
        self._first_unread = ""

    def signs(self, texts: Iterable[str], owner: str) -> dict[str, list[Sign]]:
        """For each text that has any."""
        found = {}
        for text in sorted(texts):  # so that the budget always ends at the same one
            if text not in self._seen:
                self._seen[text] = self._read(text, owner)
            if self._seen[text]:
                found[text] = self._seen[text]
        return found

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
        plain = _is_plain(text)
        if plain and len(text) < _SHORTEST_ATTACK:
            return []
        signs: list[Sign] = []
        try:
            for sign in self._signs_in(text, plain):
                signs.append(sign)
        except ExhaustedError:
            self._leave_unread(text, owner)
        return _corroborated(signs) if signs else signs

    def _signs_in(self, text: str, plain: bool) -> Iterator[Sign]:
        self._budget.spend(text, 1 if plain else 10)
        yield from markup_signs(text, self._budget)
        yield from wording_signs(text, self._own_tools, self._budget)
        yield from self._encoded(text)
        if not plain and not _is_separator(text):
            from seatrial._poisoning.characters import character_signs

            yield from character_signs(text)

    def _encoded(self, text: str) -> Iterator[Sign]:
        is_urged = None
        for passage in decoded_passages(text):
            self._budget.spend(passage)
            signs = wording_signs(passage, self._own_tools, self._budget)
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
    items = [("server", "", server_texts(snapshot))]
    items += [(section.kind, name, item) for section in SECTIONS for name, item in items_of(snapshot, section).items()]
    found = [
        finding
        for kind, name, item in items
        for finding in findings_in(item, scanner.signs(texts_of(item), name), kind=kind, name=name)
    ]
    return list(worst_first([*found, *scanner.unread_findings()]))
