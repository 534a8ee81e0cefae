"""Probing one server, alone or in turns with an older one, and judging what it answered."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import islice

from seatrial._behaviour.probe import changes
from seatrial._behaviour.probe.call_log import CallLog
from seatrial._behaviour.probe.faults import REMEMBERED, Replies, faults_in
from seatrial._behaviour.probe.leaks import possible_leaks, secrets_given
from seatrial._behaviour.probe.notes import notes_on_answers, notes_on_settings, notes_on_uncalled, summary_of
from seatrial._behaviour.probe.observation import Observation
from seatrial._behaviour.probe.records import record_of
from seatrial._calls.answers import payload_of
from seatrial._calls.folders import Folders
from seatrial._calls.model import Case, Ending, Result
from seatrial._calls.planner import Skipped, Subject, plan_for
from seatrial._calls.runner import Runner
from seatrial._calls.settings import ProbeSettings
from seatrial._core.findings import Finding, Severity, verdict_for, worst_first, worst_of
from seatrial._core.json_values import Json, JsonObject
from seatrial._core.report import Check, Report
from seatrial._core.text import shorten
from seatrial._snapshot.model import FullSnapshot
from seatrial._transport.server import secrets_of

_FIRST_CALLS = 3  # of the first valid arguments, which shows the fields that come and go
_CONFIRMING_CALLS = 8


class Probe:
    """The calls to one server, and what came of them. `other` is a second server that must allow each call too."""

    def __init__(
        self,
        runner: Runner,
        snapshot: FullSnapshot,
        settings: ProbeSettings,
        folder: str,
        other: FullSnapshot | None = None,
    ) -> None:
        self.runner, self.snapshot, self.settings = runner, snapshot, settings
        server = runner.session.connection.transport.server
        self.folders, self._leaks = Folders.of(server, folder), possible_leaks(server)
        self.subjects, self.skipped = plan_for(snapshot, settings, self.folders, other)
        self.observations: dict[tuple[str, str], Observation] = {}
        server.known_secrets.extend(secrets_given(settings))
        self._secrets = secrets_of(server)
        self.log = CallLog(self._secrets, self.folders)
        self._faults: dict[tuple[Observation, int, int], list[Finding]] = {}

    @property
    def tools(self) -> dict[str, Observation]:
        """The tools that were called."""
        return {name: seen for (kind, name), seen in self.observations.items() if kind == "tool" and seen.results}

    def leave_out_reported(self, reported: Sequence[Finding]) -> None:
        """Drop the calls that must not, or need not, follow `vet`'s trials, given what those reported.

        A tool that may write has had its one call. One that lost a call would only cost another timeout.
        """
        lost = {
            (one.kind, one.name) for one in reported if one.family == "errors" and one.severity is Severity.BREAKING
        }
        lenient = {one.name for one in reported if one.rule == "errors.invalid-accepted"}
        self.subjects = [
            subject._replace(invalid=()) if subject.name in lenient else subject
            for subject in self.subjects
            if subject.repeatable and (subject.kind, subject.name) not in lost
        ]

    def observe(self, subject: Subject) -> Observation:
        """Make the planned calls to one subject."""
        seen = self.observations[subject.kind, subject.name] = Observation(subject)
        for case in subject.valid:
            self._call(seen, case)
        for case in subject.spare:
            if not seen.answers:
                self._call(seen, case)
        if subject.kind == "tool" and subject.repeatable:
            for answer in seen.answers[:1] * (_FIRST_CALLS - 1):
                self._call(seen, answer.case)
        for case in subject.invalid:
            self._call(seen, case)
        return seen

    def confirm(self, seen: Observation) -> None:
        """Repeat the valid calls, so that what only comes and goes is not taken for a change."""
        cases = [result.case for result in seen.firsts]
        if cases and seen.subject.repeatable:
            for case in cases * max(2, _CONFIRMING_CALLS // len(cases)):
                self._call(seen, case)

    def seconds_for(self, seen: Observation, case: Case) -> float | None:
        """How long one more call takes, or None if it fails. A failure is kept as evidence."""
        result = self.runner.run(case)
        if not result.succeeded:
            self._keep(seen, result)
        return result.call.seconds if result.succeeded else None

    def finish(self) -> None:
        """Wait for what the last call may yet do to the server."""
        self.runner.await_late_crash()
        self._note_late_crashes()

    def replies(self, seen: Observation) -> Replies:
        return Replies(seen, self.folders, self._leaks)

    def faults(self, seen: Observation) -> list[Finding]:
        state = (seen, len(seen.results), len(seen.late_crashes))
        if state not in self._faults:
            self._faults[state] = faults_in(self.replies(seen))
        return self._faults[state]

    def record(self, seen: Observation) -> JsonObject:
        return record_of(seen, self.faults(seen), self._secrets)

    def recorded(self) -> FullSnapshot:
        """The snapshot, with the shapes of what has been answered so far."""
        return replace(self.snapshot, shapes={name: self.record(seen) for name, seen in self.tools.items()})

    def _call(self, seen: Observation, case: Case) -> None:
        # Each hang costs the whole timeout, and each crash a start, so a subject gets few of either.
        lost = [result for result in seen.results if result.is_lost]
        is_enough = any(result.ending is Ending.TIMEOUT or result.case.purpose is case.purpose for result in lost)
        if not (is_enough or seen.late_crashes):
            self._keep(seen, self.runner.run(case))

    def _keep(self, seen: Observation, result: Result) -> None:
        if result.sent is not None:
            seen.results.append(result)
        else:
            seen.not_sent = f"was not reached: {self.runner.gone.message}" if self.runner.gone else result.reason
        self._note_late_crashes()

    def _note_late_crashes(self) -> None:
        while self.runner.late_crashes:
            crash = self.runner.late_crashes.pop(0)
            self.observations[crash.after.kind, crash.after.name].late_crashes.append(crash)


def make_calls(probe: Probe, before: FullSnapshot | None = None, old: Probe | None = None) -> None:
    """Call every subject, and repeat the calls of a tool whose answers differ from those in `before`.

    With `old`, the two servers take turns, so that both see the same outside world.
    """
    old_subjects = {(subject.kind, subject.name): subject for subject in old.subjects} if old else {}
    for subject in probe.subjects:
        twin = old_subjects.get((subject.kind, subject.name))
        old_seen = old.observe(twin) if old and twin else None
        seen = probe.observe(subject)
        if old and old_seen and old_seen.results:
            before = replace(old.snapshot, shapes={subject.name: old.record(old_seen)})
        if subject.kind == "tool" and before and changes.tool_changes(before, subject.item, probe.record(seen)):
            probe.confirm(seen)
            if old and old_seen:
                old.confirm(old_seen)


def judged(
    probe: Probe, before: FullSnapshot | None = None, old: Probe | None = None, *, strict: bool = False
) -> tuple[FullSnapshot, Report]:
    """The snapshot with its answers' shapes, and the `response` part of a report. No call may follow."""
    probe.finish()
    before = old.recorded() if old else before
    after = probe.recorded()
    observations = list(probe.observations.values())
    findings = [_weighed(found, before, old) for seen in observations for found in probe.faults(seen)]
    if before:
        findings += (_with_proof(found, probe, before, after) for found in changes.answer_changes(before, after))
    if strict:
        findings = [
            replace(found, advisory=False) if found.rule != changes.FIELD_ADDED.id else found for found in findings
        ]
    called = [seen for seen in observations if seen.results]
    skipped = probe.skipped + [
        Skipped(s.subject.kind, s.subject.name, s.not_sent) for s in observations if not s.results
    ]
    status = verdict_for(worst_of(f for f in findings if f.family == "response" or f.severity is Severity.BREAKING))
    check = Check(
        id="response", status=status if called else "skipped", summary=summary_of(called, skipped, before, after)
    )
    notes = (
        *notes_on_uncalled(skipped),
        *notes_on_settings(probe.settings, probe.snapshot, probe.subjects),
        *notes_on_answers(probe.tools, probe.log, before, after, is_live=old is not None),
    )
    details = {"probe": probe.log.entries(called, after.shapes, skipped)}
    return after, Report(findings=worst_first(findings), checks=(check,), notes=notes, details=details)


def _weighed(found: Finding, before: FullSnapshot | None, old: Probe | None) -> Finding:
    """The finding, made advisory if it is a lesser fault that is not known to be new."""
    if found.family != "response" or found.severity is Severity.BREAKING:
        return found
    if old and (twin := old.observations.get((found.kind, found.name))):
        is_new = bool(twin.results) and found.id not in {known.id for known in old.faults(twin)}
    else:
        record = before.shapes.get(found.name) if before and found.kind == "tool" else None
        is_new = record is not None and found.rule in REMEMBERED and found.rule not in record.get("faults", ())
    return replace(found, advisory=found.advisory or not is_new)


def _with_proof(found: Finding, probe: Probe, before: FullSnapshot, after: FullSnapshot) -> Finding:
    seen = probe.tools[found.name]
    if found.rule == changes.NOW_FAILS.id:
        labels = changes.failing_labels(before.shapes[found.name], after.shapes[found.name])
        failed = next(result for result in seen.valid if result.failed and result.case.label in labels)
        return replace(found, evidence=probe.replies(seen).exchange(failed))
    if not seen.answers:
        return found
    fullest = max(seen.answers, key=lambda answer: len(answer.call.replies[0].frame.raw))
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
