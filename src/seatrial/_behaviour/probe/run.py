"""Probing one server, alone or in turns with an older one, and judging what it answered."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from itertools import islice

from seatrial._behaviour.probe import changes
from seatrial._behaviour.probe.call_log import Account
from seatrial._behaviour.probe.faults import STANDING, Judge
from seatrial._behaviour.probe.leaks import secrets_given
from seatrial._behaviour.probe.notes import notes_on_answers, notes_on_settings, notes_on_uncalled, summary_of
from seatrial._behaviour.probe.prober import Prober
from seatrial._behaviour.probe.records import record_of
from seatrial._behaviour.probe.replies import Observation
from seatrial._calls.answers import payload_of
from seatrial._calls.folders import Folders
from seatrial._calls.planner import Skipped, plan_for
from seatrial._calls.runner import Caller
from seatrial._calls.settings import ProbeSettings
from seatrial._core.findings import Finding, Severity, verdict_for, worst_first, worst_of
from seatrial._core.json_values import Json, JsonObject
from seatrial._core.report import Check, Report
from seatrial._core.text import shorten
from seatrial._snapshot.model import FullSnapshot


class Probe:
    """One server's side of a run."""

    def __init__(
        self,
        caller: Caller,
        snapshot: FullSnapshot,
        settings: ProbeSettings,
        folder: str,
        other: FullSnapshot | None = None,
    ) -> None:
        self.snapshot, self.settings = snapshot, settings
        self.prober = Prober(caller)
        server = caller.session.connection.transport.server
        folders = Folders.of(server, folder)
        self.subjects, self.skipped = plan_for(snapshot, settings, folders, other)
        self.judge = Judge(server, folders, secrets_given(settings))
        self.account = Account(self.judge.secrets, folders)

    @property
    def tools(self) -> dict[str, Observation]:
        """The tools that were called."""
        return {
            name: seen for (kind, name), seen in self.prober.observations.items() if kind == "tool" and seen.replies
        }

    def record(self, seen: Observation) -> JsonObject:
        return record_of(seen, self.judge.faults(seen), self.judge.secrets)

    def recorded(self) -> FullSnapshot:
        """The snapshot, with the shapes of what has been answered so far."""
        return replace(self.snapshot, shapes={name: self.record(seen) for name, seen in self.tools.items()})


def make_calls(probe: Probe, before: FullSnapshot | None = None, old: Probe | None = None) -> None:
    """With `old`, the servers take turns, so that both see the same outside world. Else `before` holds the shapes."""
    old_subjects = {(subject.kind, subject.name): subject for subject in old.subjects} if old else {}
    for subject in probe.subjects:
        twin = old_subjects.get((subject.kind, subject.name))
        old_seen = old.prober.probe(twin) if old and twin else None
        seen = probe.prober.probe(subject)
        if old and old_seen and old_seen.replies:
            before = replace(old.snapshot, shapes={subject.name: old.record(old_seen)})
        if subject.kind == "tool" and before and changes.tool_changes(before, subject.item, probe.record(seen)):
            probe.prober.confirm(seen)
            if old and old_seen:
                old.prober.confirm(old_seen)


def judged(
    probe: Probe, before: FullSnapshot | None = None, old: Probe | None = None, *, strict: bool = False
) -> tuple[FullSnapshot, Report]:
    """Call it after the last call, timed ones included."""
    probe.prober.finish()
    before = old.recorded() if old else before
    after = probe.recorded()
    findings: list[Finding] = []
    for seen in probe.prober.observations.values():
        findings += (_weighed(found, before, old, strict) for found in probe.judge.faults(seen))
    if before:
        findings += (_with_proof(found, probe, before, after) for found in changes.answer_changes(before, after))
    unreached = [
        Skipped(kind, name, f"was not reached: {probe.prober.gone}")
        for (kind, name), seen in probe.prober.observations.items()
        if not seen.replies
    ]
    account = probe.account.of(probe.prober.observations.values(), after.shapes, [*probe.skipped, *unreached])
    status = verdict_for(worst_of(f for f in findings if f.family == "response" or f.severity is Severity.BREAKING))
    check = Check(id="response", status=status if account["called"] else "skipped", summary=summary_of(account, before))
    notes = (
        *notes_on_uncalled(account, probe.snapshot),
        *notes_on_settings(probe.settings, probe.snapshot, probe.subjects),
        *notes_on_answers(account, before, is_live=old is not None),
    )
    return after, Report(findings=worst_first(findings), checks=(check,), notes=notes, details={"probe": account})


def _weighed(found: Finding, before: FullSnapshot | None, old: Probe | None, strict: bool) -> Finding:
    """A lesser fault counts only under --strict, or where it is known to be new."""
    if found.family != "response" or found.severity is Severity.BREAKING:
        return found
    if strict:
        return replace(found, advisory=False)
    if old and (twin := old.prober.observations.get((found.kind, found.name))):
        is_new = bool(twin.replies) and found.id not in {known.id for known in old.judge.faults(twin)}
    else:
        record = before.shapes.get(found.name) if before and found.kind == "tool" else None
        is_new = record is not None and found.rule in STANDING and found.rule not in record.get("faults", ())
    return replace(found, advisory=found.advisory or not is_new)


def _with_proof(found: Finding, probe: Probe, before: FullSnapshot, after: FullSnapshot) -> Finding:
    seen = probe.tools[found.name]
    if found.rule == changes.NOW_FAILS.id:
        labels = changes.failing_labels(before.shapes[found.name], after.shapes[found.name])
        failed = next(reply for reply in seen.valid("error", "disguised") if reply.trial.label in labels)
        return replace(found, evidence=probe.judge.evidence(failed))
    if not (answers := seen.valid("answer")):
        return found
    fullest = max(answers, key=lambda reply: len(reply.call.replies[0].frame.raw))
    if found.rule == changes.FORMAT.id:
        return replace(found, evidence=probe.judge.evidence(fullest))
    return replace(found, witness=_excerpt(probe.judge.secrets.mask_json(payload_of(fullest.call.result))))


def _excerpt(value: Json) -> Json:
    """Enough of an answer to show its shape."""
    if isinstance(value, dict):
        entries: Iterator[tuple[str, Json]] = islice(value.items(), 30)
        return {key: _excerpt(child) for key, child in entries}
    if isinstance(value, list):
        return [_excerpt(child) for child in value[:2]]
    return shorten(value, 80) if isinstance(value, str) else value
