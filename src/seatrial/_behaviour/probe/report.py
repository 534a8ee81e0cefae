"""The `response` part of a report, from a probe that has made its calls."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Iterator
from dataclasses import replace
from itertools import islice

from seatrial._behaviour.probe import changes, refusals
from seatrial._behaviour.probe.coverage import telling_failure
from seatrial._behaviour.probe.notes import (
    notes_on_answers,
    notes_on_search,
    notes_on_settings,
    notes_on_uncalled,
    summary_of,
)
from seatrial._behaviour.probe.prober import Probe
from seatrial._behaviour.probe.run import twin_of
from seatrial._behaviour.probe.versions import Versions
from seatrial._calls.answers import payload_of
from seatrial._core.findings import Finding, Severity, verdict_for, worst_first, worst_of
from seatrial._core.json_values import Json
from seatrial._core.report import Check, Report
from seatrial._core.rules import judge
from seatrial._core.text import shorten
from seatrial._snapshot.model import FullSnapshot


def judged(
    probe: Probe, before: FullSnapshot | None = None, old: Probe | None = None, *, strict: bool = False
) -> tuple[FullSnapshot, Report]:
    """The snapshot with its answers' shapes, and the `response` part of a report. No call may follow."""
    probe.finish()
    before = old.recorded() if old else before
    after, reach = probe.recorded(), probe.reach()
    drift = changes.answer_changes(before, after) if before else []
    observations = list(probe.observations.values())
    # That a tool has stopped answering says it all.
    stopped = {found.name for found in drift if found.rule == changes.NOW_FAILS.id} - set(reach.reached)
    faults = (found for seen in observations for found in probe.faults(seen))
    findings = [
        _weighed(found, {one.id for one in drift}, old)
        for found in once_for_the_server(faults)
        if found.name not in stopped or found.rule not in (refusals.always_fails.id, refusals.internal_error.id)
    ]
    findings += (_weighed(found, set(), None) for found in judge(reach))
    for seen in observations if old else ():
        if twin := twin_of(seen, old):
            differences = Versions(twin, probe.replies(seen), probe.values.pool.texts).differences()
            findings += (rule.reporting(one) for rule, one in differences if seen.is_repeated(one.calls[-1]))
    if before:
        is_live = old is not None
        kept = (one for one in drift if not is_live or one.rule in changes.CHANGE_RULES)
        findings += (_with_proof(found, probe, before, after) for found in kept)
    findings += probe.changes_from_traffic(before)
    if strict:
        findings = [
            replace(found, advisory=False) if found.rule != changes.FIELD_ADDED.id else found for found in findings
        ]
    called, skipped = [seen for seen in observations if seen.results], probe.uncalled()
    status = verdict_for(worst_of(f for f in findings if f.family == "response" or f.severity is Severity.BREAKING))
    has_worked = any(seen.is_reached for seen in called)
    summary = summary_of(called, skipped, before, after)
    check = Check(id="response", status=status if has_worked or status != "pass" else "skipped", summary=summary)
    notes = (
        *notes_on_uncalled(skipped),
        *(note for note in reach.notes(without={found.name for found in findings})),
        *notes_on_search(observations, probe.runner.dispatcher.pace),
        *notes_on_settings(probe.settings, probe.snapshot, [seen.subject for seen in observations]),
        *notes_on_answers(probe.tools, before, after, is_live=old is not None),
    )
    details = {"probe": probe.log.entries(called, after.shapes, skipped), "coverage": reach.to_dict()}
    return after, Report(findings=worst_first(findings), checks=(check,), notes=notes, details=details)


def once_for_the_server(findings: Iterable[Finding]) -> Iterator[Finding]:
    """The findings, with only the first of a fault that lies in the code that all tools share."""
    is_reported = False
    for found in findings:
        if found.rule != refusals.arguments_required.id or not is_reported:
            is_reported |= found.rule == refusals.arguments_required.id
            yield found


def _weighed(found: Finding, new_ids: Collection[str], old: Probe | None) -> Finding:
    """The finding, made advisory if it is a lesser fault that is not known to be new."""
    if found.family != "response" or found.severity is Severity.BREAKING:
        return found
    is_new = found.id in new_ids
    if old and (twin := old.observations.get((found.kind, found.name))):
        is_new = bool(twin.results) and found.id not in {known.id for known in old.faults(twin)}
    return replace(found, advisory=found.advisory or not is_new)


def _with_proof(found: Finding, probe: Probe, before: FullSnapshot, after: FullSnapshot) -> Finding:
    seen = probe.tools[found.name]
    if found.rule == changes.NOW_FAILS.id:
        labels = changes.failing_labels(before.shapes[found.name], after.shapes[found.name])
        failed = next((one for one in seen.valid if one.failed and one.case.label in labels), telling_failure(seen))
        assert failed is not None
        replies = probe.replies(seen)
        return replace(found, evidence="\n".join((replies.exchange(failed), *replies.stderr(failed))))
    if found.rule == changes.CUT_SHORT.id and seen.control:
        return replace(found, evidence=probe.replies(seen).exchange(seen.control))
    answers = [one for one in seen.answers if one.has_data] or seen.answers + seen.working
    if not answers or found.rule not in changes.CHANGE_RULES:
        return found
    fullest = max(answers, key=lambda answer: len(answer.call.replies[0].frame.raw))
    if found.rule == changes.FORMAT.id:
        return replace(found, evidence=probe.replies(seen).exchange(fullest))
    return replace(found, witness=_excerpt(payload_of(fullest.reply)))


def _excerpt(value: Json) -> Json:
    """Enough of an answer to show its shape."""
    if isinstance(value, dict):
        entries: Iterator[tuple[str, Json]] = islice(value.items(), 30)
        return {key: _excerpt(child) for key, child in entries}
    if isinstance(value, list):
        return [_excerpt(child) for child in value[:2]]
    return shorten(value, 80) if isinstance(value, str) else value
