"""Replaying the calls that agents really made, and comparing the answers with those that they got."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace

from seatrial._behaviour.probe.changes import FIELD_ADDED, NOW_FAILS, form_changes
from seatrial._behaviour.probe.records import answers_in, shapes_of
from seatrial._behaviour.probe.replies import Replies
from seatrial._behaviour.traffic import RecordedCall
from seatrial._calls.model import CERTAIN, Case, Origin, Purpose, Source
from seatrial._calls.parameters import Role
from seatrial._calls.planner import Subject
from seatrial._calls.pool import may_send
from seatrial._calls.rows import Row
from seatrial._core.findings import Finding
from seatrial._core.json_values import ABSENT, JsonObject, strings_in
from seatrial._core.secrets import MASK, Secrets


def case_for(subject: Subject, call: RecordedCall) -> Case | None:
    """The recorded call as a case. None if it is no longer valid, or holds a masked secret or an address."""
    signature, arguments = subject.signature, call.arguments
    values = {one: value for one in signature.parameters if (value := one.value_in(arguments)) is not ABSENT}
    is_safe = not any(MASK in text or "://" in text for _, text in strings_in(arguments)) and all(
        one.role not in (Role.ADDRESS, Role.CURSOR) and (one.role is not Role.NAME or may_send(one, value, CERTAIN))
        for one, value in values.items()
    )
    if not (is_safe and subject.takes_learned_values and signature.accepts(arguments)):
        return None
    origins = {one.path: Origin(value, Source.RECORDED, CERTAIN - 1) for one, value in values.items()}
    return Case(subject.name, arguments, Purpose.FOLLOW_UP, "recorded", origins=origins)


def rows_of(subject: Subject, calls: Sequence[RecordedCall]) -> Iterator[Row]:
    """The arguments that worked, for other calls to use."""
    return (Row(call.arguments, subject.signature.entity) for call in calls if call.succeeded)


def recorded_changes(
    replies: Replies, calls: Sequence[RecordedCall], old_tool: JsonObject, secrets: Secrets
) -> Iterator[Finding]:
    """How the replayed calls differ from the recorded ones, in ways that other data cannot explain."""
    seen, subject = replies.seen, replies.seen.subject
    steady = {result.case.key: result for result in seen.steady}
    cases = ((call, case_for(subject, call)) for call in calls if call.succeeded)
    pairs = [(call, steady[case.key]) for call, case in cases if case and case.key in steady]
    for call, result in pairs:
        is_its_fault = result.failed and (
            result.said.is_defect or not (result.said.is_circumstantial or result.said.is_unknown)
        )
        if is_its_fault and seen.is_repeated(result.case):
            message = f"fails the call that worked at {call.place}, saying {replies.quoted(result)}"
            yield NOW_FAILS.reporting(replies.proven(message, result))
            break
    answered = [(call, result) for call, result in pairs if call.result is not None and result.has_data]
    if answered and not subject.signature.having(Role.PATH, Role.FOLDER, Role.CODE):
        was = shapes_of(subject, [(call.arguments, call.result) for call, _ in answered], secrets)
        now = shapes_of(subject, answers_in(result for _, result in answered), secrets)
        for found in form_changes(old_tool, subject.item, was, now):
            if found.rule != FIELD_ADDED.id:
                call, result = answered[0]
                yield replace(found, evidence=f"recorded at {call.place}\n{replies.exchange(result)}")
