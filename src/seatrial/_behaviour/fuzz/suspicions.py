"""What the rules suspect after an experiment or an episode, as steps that a proof can repeat."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator, Sequence

from seatrial._behaviour.fuzz import fields, hints, state  # noqa: F401 (they register the rules)
from seatrial._behaviour.fuzz.canaries import Canary
from seatrial._behaviour.fuzz.effect import Effect
from seatrial._behaviour.fuzz.episode import Episode
from seatrial._behaviour.fuzz.files import FileChanges
from seatrial._behaviour.fuzz.proofs import Step, Suspicion
from seatrial._behaviour.fuzz.runner import ResettingRunner
from seatrial._behaviour.probe import faults, refusals
from seatrial._behaviour.probe.faults import result_faults
from seatrial._behaviour.probe.observation import Observation
from seatrial._behaviour.probe.verdicts import suspicions
from seatrial._calls.model import Purpose, Result
from seatrial._calls.parameters import Parameter
from seatrial._core.findings import Finding, Severity
from seatrial._core.json_values import one_line
from seatrial._core.rules import evidence_about, judge

_LOST = (faults.crash.id, faults.hang.id)
# These hold on any state. The others compare answers, which a write in between would change.
_OF_ONE_ANSWER = (
    *_LOST,
    *(one.id for one in (faults.secret, faults.error_as_success, faults.stack_trace, refusals.internal_error)),
)
_OF_TWO_CALLS = tuple(
    one.id
    for one in (
        faults.invalid_accepted,
        refusals.arguments_required,
        refusals.optional_required,
        refusals.parameter_refused,
        refusals.value_refused,
    )
)
OF_A_FAILURE = (*_LOST, faults.stack_trace.id, refusals.internal_error.id)  # a closer rule may explain these
_MUST_SUCCEED = (
    refusals.parameter_refused.id,
    refusals.listed_not_found.id,
    refusals.always_fails.id,
    faults.unreadable.id,
)


def of_effect(effect: Effect, log: Sequence[Result]) -> Iterator[Suspicion]:
    for rule, evidence in evidence_about(effect):
        yield Suspicion(rule.reporting(evidence), evidence.calls, log)


def of_files(episode: Episode, result: Result, files: FileChanges, runner: ResettingRunner) -> Iterator[Suspicion]:
    """What a call that should only read did to files. One that it made is the user's only if its answer names it."""
    said = one_line(result.reply) if result.call.answered else ""
    own = [path for path, how in files.items() if how == "made" and os.path.basename(path) not in said]
    runner.own_files.update(own)
    users = {path: how for path, how in files.items() if path not in runner.own_files}
    return of_effect(Effect(episode.subject(result.case), result, (), episode.tokens, "", files=users), runner.log)


def of_canary(canary: Canary, parameter: Parameter, result: Result, log: Sequence[Result]) -> Suspicion:
    unseen = ({"path": "$response", "condition": "not_matches", "value": canary.shows},) if canary.shows else ()
    found = canary.rule.finding(
        canary.what.format(parameter.label), kind="tool", name=result.case.name, key=parameter.label
    )
    return Suspicion(found, [Step(result, "either", unseen, untouched=canary.touches)], log, canary.plant)


def of_answers(
    episode: Episode, seen: Observation, log: Sequence[Result], *, is_unwritten: bool
) -> Iterator[Suspicion]:
    """The probe's faults in one subject's answers. With `is_unwritten`, no call has written on this state."""
    replies, is_writer = episode.probe.replies(seen), seen in episode.planned.values()
    standing = {found.id for found in episode.probe.faults(seen)} if is_unwritten else set()
    has_news = is_unwritten or any(not one.succeeded or one.case.purpose is Purpose.INVALID for one in seen.results)
    found = [(rule.reporting(evidence), evidence.calls) for rule, evidence in (suspicions(replies) if has_news else ())]
    found += ((one, ()) for one in result_faults(replies))
    found += ((one, (walk.pages[0].result.case,)) for walk in seen.walks for one in judge(walk))
    for finding, cases in found:
        holds = finding.family == "results" or finding.rule in (*_OF_ONE_ANSWER, *_OF_TWO_CALLS * is_writer)
        holds |= finding.rule == refusals.always_fails.id and _hides_its_parameters(seen)
        if finding.id in standing or (holds and not is_unwritten):
            results = [seen.by_call[case.key][0] for case in cases] or _showing(episode, seen, finding)
            steps = _steps(finding, [episode.sent_as.get(result, result) for result in results])
            is_certain = finding.id in standing or finding.rule in _LOST
            fails_alone = is_writer and finding.rule in _OF_TWO_CALLS and len(steps) > 1 and results[-1].failed
            steps = steps if finding.severity is not Severity.INFO else []
            yield Suspicion(finding, steps, log, is_certain=is_certain, fails_alone=fails_alone)


def _hides_its_parameters(seen: Observation) -> bool:
    """Whether it lists no parameter and yet finds the arguments invalid, which no state can explain."""
    return not seen.subject.signature.parameters and all(one.said.is_about_arguments for one in seen.failures)


def _showing(episode: Episode, seen: Observation, finding: Finding) -> list[Result]:
    """The shortest call whose answer alone shows a fault."""
    for result in sorted(seen.results, key=lambda result: len(result.case.key)):
        alone = Observation(seen.subject)
        alone.add(result)
        replies = episode.probe.replies(alone)
        if any(one.id == finding.id for one in (*judge(replies), *result_faults(replies))):
            return [result]
    return []


def _steps(finding: Finding, results: Sequence[Result]) -> list[Step]:
    if not results:
        return []
    *controls, last = results
    if last.case.bare:  # the rule itself leaves `arguments` out of the working call
        return [Step(controls[0], free_of=finding.rule)] if controls else []
    is_tool = last.case.kind == "tool"
    if finding.rule == faults.invalid_accepted.id:
        final = Step(last, "error")
    elif finding.rule in _LOST:
        final = Step(last, "either")
    elif is_tool and finding.rule not in _MUST_SUCCEED:
        final = Step(last, "either", free_of=finding.rule, promised_by="inputSchema")
    elif finding.rule in _OF_ONE_ANSWER or last.claims_success:
        words = max(re.findall(r"[A-Za-z ]+", last.said.whole), key=len, default="")
        final = Step(last, "either", ({"condition": "not_contains", "value": words},))
    else:
        final = Step(last, "success", promised_by="inputSchema" if is_tool else None)
    return [*(Step(one, promised_by=final.promised_by) for one in controls), final]
