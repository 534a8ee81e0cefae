"""Apply the catalog rules to the items of the four lists."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping

from seatrial._core.findings import Finding, Severity, worst_first
from seatrial._core.json_values import Json
from seatrial._core.rules import judge
from seatrial._health.catalog import conformance, fields, schemas, semantics  # noqa: F401 (they register the rules)
from seatrial._health.catalog.entry import Entry, escaped, evidence_at, identity_in
from seatrial._protocol.revisions import NEWEST
from seatrial._protocol.shapes import item_problems
from seatrial._snapshot.model import SECTIONS, Section


def catalog_findings(lists: Mapping[str, list[Json]], revision: str | None) -> list[Finding]:
    """The faults of the raw items under "tools", "prompts", "resources" and "resourceTemplates", worst first.

    With no `revision`, what only some revisions forbid is at most a warning.
    """
    return list(
        worst_first(
            found for section in SECTIONS for found in _list_findings(section, lists.get(section.key) or [], revision)
        )
    )


def _list_findings(section: Section, items: list[Json], revision: str | None) -> Iterator[Finding]:
    labels = [escaped(identity_in(section, item)) or f"{section.key}[{index}]" for index, item in enumerate(items)]
    copies = Counter(labels)
    for label, item in zip(labels, items, strict=True):
        if isinstance(item, dict):
            entry = Entry(section, label, item, revision, copies[label])
            yield from _one_for_each_place(found for subject in (entry, *entry.schemas) for found in judge(subject))
        else:
            message = f"the item {item_problems(section.key, item, NEWEST)[0].message}"
            evidence = evidence_at(item, "", message, None, name=label)._replace(kind=section.kind)
            yield conformance.item_shape.reporting(evidence)


def _one_for_each_place(findings: Iterable[Finding]) -> Iterator[Finding]:
    """The findings without those at or inside a place where an earlier one is breaking.

    Rules run in the order of their modules' names and then of their definitions, which puts causes first.
    """
    broken: set[str] = set()
    for found in findings:
        path = found.path
        while path and path not in broken:
            path = path.rpartition("/")[0]
        if not path:
            if found.severity is Severity.BREAKING:
                broken.add(found.path)
            yield found
