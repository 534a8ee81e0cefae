"""Poisoning in one snapshot."""

from seatrial._findings import Finding, worst_first
from seatrial._snapshot.model import SECTIONS, Snapshot, items_of
from seatrial._snapshot.poisoning.scanner import Scanner, findings_in
from seatrial._snapshot.poisoning.texts import server_texts, texts_of


def poisoning_findings(snapshot: Snapshot) -> list[Finding]:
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
