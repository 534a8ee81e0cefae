"""From one subject's results to its findings: each confirmed by a repeat, and one for each cause."""

from __future__ import annotations

from collections.abc import Iterator

from seatrial._behaviour.probe import pages, refusals  # noqa: F401 (they register the rules)
from seatrial._behaviour.probe.faults import result_faults
from seatrial._behaviour.probe.replies import Replies
from seatrial._core.findings import Finding, worst_first
from seatrial._core.rules import Evidence, Rule, evidence_about, judge


def suspicions(replies: Replies) -> Iterator[tuple[Rule, Evidence]]:
    """What the rules see, even if only once. A failure is left to the first rule that explains it."""
    explained: set[str] = set()
    reported: set[tuple[str, str]] = set()
    for rule, evidence in evidence_about(replies):
        result = replies.seen.by_call[evidence.calls[-1].key][0] if evidence.calls else None
        words = result.said.without(result.case.arguments) if result and result.failed else None
        if words in explained or (result and (rule.id, evidence.key) in reported):
            continue
        if words is not None:
            explained.add(words)
        reported.add((rule.id, evidence.key))
        yield rule, evidence


def findings_about(replies: Replies) -> list[Finding]:
    """Every finding about one subject, worst first. Only a tool that may write is judged on a single call."""
    seen = replies.seen
    found = [
        rule.reporting(evidence)
        for rule, evidence in suspicions(replies)
        if all(map(seen.is_repeated, evidence.calls)) or not seen.subject.repeatable
    ]
    found += (*result_faults(replies), *(one for walk in seen.walks for one in judge(walk)))
    # Of two findings with one id, the one that can count comes first.
    return list(worst_first(sorted(found, key=lambda finding: finding.advisory)))
