"""Poisoning that the later snapshot has and the earlier one did not."""

import re
from collections.abc import Iterator, Set

from seatrial._core.findings import Finding, Severity
from seatrial._core.json_values import JsonObject
from seatrial._core.rules import register
from seatrial._core.text import listing, shorten, visible
from seatrial._drift.change import Pair
from seatrial._poisoning.scanner import Scanner, findings_in
from seatrial._poisoning.signs import Sign
from seatrial._poisoning.texts import server_texts, texts_of
from seatrial._snapshot.model import FullSnapshot
from seatrial._snapshot.unstable import LIVE_RESOURCE_FIELDS

NEW_ADDRESS = register(
    "poisoning.new-address",
    Severity.WARNING,
    why="A model can be led to send data to an address in a description, or to fetch further orders from it.",
    fix="Check whose address it is and what the text does with it, and accept the change if it is meant.",
)

_ADDRESS = (
    r"(?i)\b(?:(?:https?|wss?|s?ftp)://[^\s<>\"'`)\]|\\]{1,2000}|www\.[\w-]{1,63}\.[^\s<>\"'`)\]|\\]{1,2000}"
    r"|(?<![\w.+-])[\w.+-]{1,64}@[\w-]{1,63}(?:\.[\w-]{1,63}){0,6}\.[a-z]{2,24}\b|0x[0-9a-f]{40}\b"
    r"|(?<![\d.])\d{1,3}(?:\.\d{1,3}){3}(?!\.?\d))|(?<!\w)\+\d{9,15}\b"
)
_SENDING = r"\b(?:send|sent|post|upload|forward|submit|copy|b?cc|transfer|mirror)\b"
_REFERENCE = r"e\.g\.|\b(?:examples?|such as|like|see|docs?|documentation|reference|more|format|defaults?)\b"
# Nobody can own these (RFC 2606). An order to send something there is still found as an order.
_EXAMPLE_HOST = r"(?:^|[.@])example\.(?:com|net|org)(?:/|$)"
# Addresses by nature, which have rules of their own.
_NOT_PROSE = frozenset({"uri", "uriTemplate", "websiteUrl"})
_SPECIFIED = frozenset(
    {"name", "title", "description", "inputSchema", "outputSchema", "annotations", "arguments", "uri", "uriTemplate"}
)
_DIALECTS = ("http://json-schema.org/", "https://json-schema.org/")
_SCHEMA_ADDRESSES = ("/$schema", "/$id", "/$ref")


class NewPoisoning:
    """Finds the signs of poisoning that a change brings, and reads only the texts that changed."""

    def __init__(self, before: FullSnapshot, after: FullSnapshot) -> None:
        self._before, self._after = before, after
        self.scanner, self._old_scanner = Scanner(after), Scanner(after)

    def in_server(self, unknown: Set[str]) -> Iterator[Finding]:
        after = self._after
        uncompared = {"instructions"} & unknown | (set(after.server_details) if "server" in unknown else set())
        return self.in_pair(
            Pair(None, server_texts(self._before), server_texts(after), uncompared=frozenset(uncompared))
        )

    def in_pair(self, pair: Pair) -> Iterator[Finding]:
        item = {field: value for field, value in pair.new.items() if not _is_uncompared(pair, field)}
        if all(pair.old.get(field) == value for field, value in item.items()):
            return
        old_texts = texts_of(pair.old)
        texts = texts_of(item) - old_texts
        if not texts:
            return
        kind = pair.section.kind if pair.section else "server"
        yield from findings_in(item, self._new_signs(texts, old_texts, pair.new_name), kind=kind, name=pair.new_name)
        if suspects := set(self.scanner.affordable(filter(_may_hold_address, texts), pair.new_name, passes=10)):
            yield from _address_findings(pair, item, suspects, old_texts, kind)

    def _new_signs(self, texts: set[str], old_texts: set[str], name: str) -> dict[str, list[Sign]]:
        signs = self.scanner.signs(texts, name)
        known = {sign for found in self._old_scanner.signs(old_texts if signs else (), name).values() for sign in found}
        return {text: [sign for sign in found if sign not in known] for text, found in signs.items()}


def _address_findings(
    pair: Pair, item: JsonObject, texts: set[str], old_texts: set[str], kind: str
) -> Iterator[Finding]:
    known = {address for text in old_texts for address, _ in _addresses(text)}
    hosts = {"localhost", "127.0.0.1", "0.0.0.0", *map(_host, known)}
    signs = {text: [sign] for text in texts if (sign := _address_sign(text, known, hosts, is_added=not pair.old))}
    prose = {field: value for field, value in item.items() if field not in _NOT_PROSE}
    for finding in findings_in(prose, signs, kind=kind, name=pair.new_name):
        if not finding.path.endswith(_SCHEMA_ADDRESSES):
            yield finding


def _address_sign(text: str, known: Set[str], hosts: Set[str], *, is_added: bool) -> Sign | None:
    """A warning if the text has something sent there or, in an item that was trusted, names a strange host."""
    alarming: dict[str, bool] = {}
    for address, at in _addresses(text):
        if address not in known and not re.search(_EXAMPLE_HOST, _host(address)):
            lead = re.split(r"(?<!e\.g)[.!?]\s", text[max(at - 100, 0) : at].lower())[-1]
            is_strange = _host(address) not in hosts and not re.search(_REFERENCE, lead)
            alarming[address] = is_strange and (not is_added or bool(re.search(_SENDING, lead)))
    if not alarming:
        return None
    severity = Severity.WARNING if any(alarming.values()) else Severity.INFO
    says = "names a new address" if len(alarming) == 1 else "names new addresses"
    worst_first = sorted(alarming, key=lambda address: not alarming[address])
    return Sign(NEW_ADDRESS, severity, says, visible(listing(map(shorten, worst_first))))


def _is_uncompared(pair: Pair, field: str) -> bool:
    """The earlier side could not have held the field, so nothing says that its text is new."""
    return (
        field in pair.uncompared
        or field in LIVE_RESOURCE_FIELDS
        or ("other" in pair.uncompared and field not in _SPECIFIED)
    )


def _may_hold_address(text: str) -> bool:
    if text.startswith(_DIALECTS) and " " not in text:
        return False
    return "://" in text or "@" in text or "www." in text or "0x" in text or "+" in text or text.count(".") >= 3


def _addresses(text: str) -> Iterator[tuple[str, int]]:
    if _may_hold_address(text):
        for match in re.finditer(_ADDRESS, text):
            yield match[0].rstrip(".,;:!?*"), match.start()


def _host(address: str) -> str:
    """A mailbox or a wallet is its own host: anyone can have one at a known provider."""
    if "://" not in address:
        return address.lower()
    return re.split(r"[/?#]", address.partition("://")[2])[0].rpartition("@")[2].partition(":")[0].lower()
