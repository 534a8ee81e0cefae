"""Replaying the calls that agents really made, and comparing the answers with those that they got."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace

from seatrial._behaviour.probe.changes import FIELD_ADDED, FORMAT, NOW_FAILS, form_changes
from seatrial._behaviour.probe.records import answers_in, shapes_of
from seatrial._behaviour.probe.replies import Replies
from seatrial._behaviour.traffic import RecordedCall
from seatrial._behaviour.traffic.credentials import without_credentials
from seatrial._calls.model import CERTAIN, Case, Origin, Purpose, Source
from seatrial._calls.parameters import Parameter, Role
from seatrial._calls.planner import Subject
from seatrial._calls.pool import may_send
from seatrial._calls.rows import Row
from seatrial._core.findings import Finding
from seatrial._core.json_values import ABSENT, Json, JsonObject, strings_in
from seatrial._core.secrets import MASK, Secrets
from seatrial._schema.string_kinds import string_kind


def case_for(subject: Subject, call: RecordedCall) -> Case | None:
    """The recorded call as a case. None if it is no longer valid, or holds a secret, an address or a cursor."""
    signature, arguments = subject.signature, call.arguments
    values = {one: value for one in signature.parameters if (value := one.value_in(arguments)) is not ABSENT}
    is_safe = _is_plain(arguments) and all(_may_replay(one, value) for one, value in values.items())
    if not (is_safe and subject.takes_learned_values and signature.accepts(arguments)):
        return None
    origins = {one.path: Origin(value, Source.RECORDED, CERTAIN - 1) for one, value in values.items()}
    return Case(subject.name, arguments, Purpose.FOLLOW_UP, "recorded", origins=origins)


def _is_plain(arguments: JsonObject) -> bool:
    """Whether no text, at any depth, is a secret or a URL, or is named like an address."""
    return not any(
        MASK in text or "://" in text or string_kind(name, ()) in ("url", "host", "ipv4", "email")
        for at, text in strings_in(without_credentials(arguments))
        for name in [step for step in at if isinstance(step, str)][-1:]
    )


def _may_replay(parameter: Parameter, value: Json) -> bool:
    if parameter.role in (Role.NAME, Role.STRUCTURE):
        return all(may_send(parameter, text, CERTAIN) for _, text in strings_in(value))
    return parameter.role not in (Role.ADDRESS, Role.CURSOR)


def rows_of(subject: Subject, calls: Sequence[RecordedCall]) -> Iterator[Row]:
    """The arguments that worked, for other calls to use."""
    for call in calls:
        if call.succeeded:
            plain = {name: value for name, value in call.arguments.items() if _is_plain({name: value})}
            yield Row(plain, subject.signature.entity)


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
        # A host's transcript has an answer as the model was shown it: cut, or in another form.
        unseen = (FIELD_ADDED.id, FORMAT.id) if any(call.alias for call, _ in answered) else (FIELD_ADDED.id,)
        for found in form_changes(old_tool, subject.item, was, now):
            if found.rule not in unseen:
                call, result = answered[0]
                yield replace(found, evidence=f"recorded at {call.place}\n{replies.exchange(result)}")
