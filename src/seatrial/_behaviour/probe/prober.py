"""The calls that a probe makes to one server, and what it keeps of them."""

from __future__ import annotations

import copy
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace

from seatrial._behaviour.probe.call_log import CallLog
from seatrial._behaviour.probe.coverage import Reach, telling_failure
from seatrial._behaviour.probe.leaks import possible_leaks, secrets_given
from seatrial._behaviour.probe.observation import Observation
from seatrial._behaviour.probe.recorded import case_for, recorded_changes, rows_of
from seatrial._behaviour.probe.records import SEARCH, record_of, search_record
from seatrial._behaviour.probe.replies import Replies
from seatrial._behaviour.probe.verdicts import findings_about, suspicions
from seatrial._behaviour.traffic import RecordedCall
from seatrial._calls.folders import Folders
from seatrial._calls.model import Case, Ending, Purpose, Result, Source, lacks_capability
from seatrial._calls.planner import Skipped, Subject, plan_for
from seatrial._calls.pool import ValuePool
from seatrial._calls.reach import Values
from seatrial._calls.runner import Runner
from seatrial._calls.server_files import ServerFiles
from seatrial._calls.settings import ProbeSettings
from seatrial._core.findings import Finding, Severity
from seatrial._core.json_values import JsonObject, one_line
from seatrial._core.rules import judge
from seatrial._core.text import shorten, visible
from seatrial._snapshot.model import FullSnapshot
from seatrial._transport.server import secrets_of

_FIRST_CALLS = 3  # of the first valid arguments, which shows the fields that come and go
_CONFIRMING_CALLS = 8
_CONFIRMING_ROUNDS = 3


class Probe:
    """The calls to one server, and what came of them. `other` is a second server that must allow each call too."""

    def __init__(
        self,
        runner: Runner,
        snapshot: FullSnapshot,
        settings: ProbeSettings,
        folder: str,
        other: FullSnapshot | None = None,
        progress: Callable[[str], None] | None = None,
    ) -> None:
        self.runner, self.snapshot, self.settings = runner, snapshot, settings
        server = runner.session.connection.transport.server
        self.folders, self._leaks = Folders.of(server, folder), possible_leaks(server)
        subjects, self.skipped = plan_for(snapshot, settings, self.folders, other)
        self.observations: dict[tuple[str, str], Observation] = {
            (subject.kind, subject.name): Observation(subject) for subject in subjects
        }
        server.known_secrets.extend(secrets_given(settings))
        self._secrets = secrets_of(server)
        self.log = CallLog(self._secrets, self.folders)
        self.values = self._first_values()
        self._closed: set[Observation] = set()  # these get no more calls
        self._faults: dict[tuple[Observation, int, int], list[Finding]] = {}
        self._progress = progress
        self.traffic: Mapping[str, Sequence[RecordedCall]] = {}  # by tool, the recorded calls to replay

    def _first_values(self) -> Values:
        values = Values(ValuePool(self._secrets), ServerFiles.of(self.runner.session.connection.transport))
        values.pool.learn_resources(self.snapshot.resources.values(), self.snapshot.resource_templates)
        return values

    def renewed(self) -> Probe:
        """A probe with the same plan that has made no call, for a server that has started again."""
        probe = copy.copy(self)
        probe.observations = {key: Observation(seen.subject) for key, seen in self.observations.items()}
        probe.values, probe._closed, probe._faults = self._first_values(), set(), {}
        return probe

    @property
    def tools(self) -> dict[str, Observation]:
        """The tools that were called."""
        return {name: seen for (kind, name), seen in self.observations.items() if kind == "tool" and seen.results}

    @property
    def open(self) -> list[Observation]:
        """The subjects that may still be called."""
        return [seen for seen in self.observations.values() if seen not in self._closed]

    def follow(self, reported: Sequence[Finding], results: Iterable[Result]) -> None:
        """Drop the calls that must not, or need not, follow `vet`'s trials, given their findings and results.

        A tool that may write gets one call. The trials made it, and it is judged here, unless they could not since they
        declare no capabilities. A tool that lost a call would only cost another timeout.
        """
        lost = {
            (one.kind, one.name) for one in reported if one.family == "errors" and one.severity is Severity.BREAKING
        }
        lenient = {one.name for one in reported if one.rule == "errors.invalid-accepted"}
        tried = {result.case.name: result for result in results if result.case.purpose is Purpose.VALID}
        for key, seen in self.observations.items():
            if seen.subject.name in lenient:
                seen.subject = replace(seen.subject, invalid=())
            if key not in lost and seen.subject.repeatable:
                continue
            result = tried.get(seen.subject.name)
            if result is None and not lost:
                seen.subject = replace(seen.subject, valid=seen.subject.valid[:1], invalid=(), spare=())
                continue
            self._closed.add(seen)
            seen.not_sent = "lost a call in the trials" if key in lost else "had no call in the trials"
            if result is not None and lacks_capability(result):
                seen.not_sent = "asks the client for something; give it answers in probe.tools"
            elif result is not None and not seen.subject.repeatable and not result.is_lost:
                seen.add(result)

    def leave_out(self, keys: Iterable[tuple[str, str]]) -> None:
        self._closed.update(self.observations[key] for key in keys)

    def begin(self, observations: Iterable[Observation]) -> None:
        """Make the plainest call to each subject that reads, ask what its arguments may be, and replay real calls."""
        for seen in observations:
            subject = seen.subject
            if subject.repeatable:
                self.send(seen, subject.valid[0])
            if subject.kind in ("prompt", "template"):
                self._ask_for_completions(subject)
            calls = self.traffic.get(subject.name, ()) if subject.kind == "tool" else ()
            self.values.pool.add(f"recorded {subject.name}", rows_of(subject, calls), Source.RECORDED)
            for case in filter(None, (case_for(subject, call) for call in calls)):
                if (result := self.send(seen, case, again=False)) and result.failed:
                    self.send(seen, case)

    def _ask_for_completions(self, subject: Subject) -> None:
        """Ask in the order in which a user fills the arguments in, since the later may depend on the earlier."""
        spelled = subject.name if subject.kind == "template" else one_line(subject.item.get("arguments"))
        quoted = "{{{}" if subject.kind == "template" else '"{}"'
        context: JsonObject = {}
        for parameter in sorted(subject.signature.parameters, key=lambda one: spelled.find(quoted.format(one.name))):
            suggested = self.runner.completions(subject.valid[0], parameter.name, context)
            if kept := self.values.learn_completions(parameter, suggested, context):
                context = context | {parameter.name: kept[0].value}

    def make_fixed_calls(self, seen: Observation) -> None:
        """Make the calls to one subject that are the same whatever data the server has."""
        subject, made = seen.subject, {result.case.label for result in seen.valid}
        for case in subject.valid:
            if case.label not in made:
                self.send(seen, case)
        for case in subject.spare:
            if not seen.answers:
                self.send(seen, case)
        if subject.kind == "tool" and subject.repeatable:
            for answer in seen.answers[:1] * (_FIRST_CALLS - 1):
                self.send(seen, answer.case)
        for case in subject.invalid:
            self.send(seen, case)

    def confirm_change(self, seen: Observation) -> None:
        """Repeat the valid calls, so that what only comes and goes is not taken for a change."""
        cases = [result.case for result in seen.firsts]
        if cases and seen.subject.repeatable:
            for case in cases * max(2, _CONFIRMING_CALLS // len(cases)):
                self.send(seen, case)

    def confirm_faults(self, seen: Observation) -> None:
        """Repeat the calls that seem to show a fault. The working one comes last, to show that it still works."""
        for _ in range(_CONFIRMING_ROUNDS if seen.subject.repeatable else 0):
            cases = (case for _, evidence in suspicions(self.replies(seen)) for case in reversed(evidence.calls))
            if not [self.send(seen, case) for case in list(cases) if not seen.is_repeated(case)]:
                return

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
        return Replies(seen, self.folders, self._leaks, self.snapshot.tools)

    def faults(self, seen: Observation) -> list[Finding]:
        state = (seen, len(seen.results), len(seen.late_crashes))
        if state not in self._faults:
            self._faults[state] = findings_about(self.replies(seen))
        return self._faults[state]

    def changes_from_traffic(self, before: FullSnapshot | None) -> Iterator[Finding]:
        for name, seen in self.tools.items():
            old_tool = (before or self.snapshot).tools.get(name, seen.subject.item)
            yield from recorded_changes(self.replies(seen), self.traffic.get(name, ()), old_tool, self._secrets)

    def fixed_record(self, seen: Observation) -> JsonObject:
        part = seen.fixed_part()
        return record_of(part, judge(self.replies(part)), self._secrets, self.values.pool.texts)

    def recorded(self) -> FullSnapshot:
        """The snapshot, with what a baseline keeps of the answers so far."""
        shapes = {name: self.fixed_record(seen) for name, seen in self.tools.items()}
        for name, seen in self.tools.items():
            if search := search_record(seen, self.faults(seen), self._secrets, self.values.pool.texts):
                shapes[name][SEARCH] = search
        return replace(self.snapshot, shapes=shapes)

    def reach(self, tools: Mapping[str, Observation] | None = None, reached: Collection[str] = ()) -> Reach:
        """What was reached. A run of several probes gives the tools' last calls, and those that it has `reached`."""
        tools = tools or {name: seen for (kind, name), seen in self.observations.items() if kind == "tool"}
        reached = sorted({*reached, *(name for name, seen in tools.items() if seen.is_reached)})
        failures = {name: telling_failure(seen) for name, seen in tools.items() if name not in reached}
        uncalled = [Skipped("tool", name, tools[name].not_sent) for name in failures if not tools[name].results]
        words = {name: shorten(self.log.message(result), 160) for name, result in failures.items() if result}
        return Reach(
            list(self.snapshot.tools), reached, tools, self.skipped + uncalled, words, self.settings.min_coverage
        )

    def uncalled(self) -> list[Skipped]:
        held_back = (seen for seen in self.observations.values() if not seen.results)
        return self.skipped + [Skipped(seen.subject.kind, seen.subject.name, seen.not_sent) for seen in held_back]

    def send(self, seen: Observation, case: Case, again: bool = True) -> Result | None:
        """Make a call, unless it is held back. Without `again`, an earlier result of the same call will do."""
        if not again and case.key in seen.by_call:
            return seen.by_call[case.key][0]
        # Each hang costs the whole timeout, and each crash a start, so a subject gets few of either.
        lost = [result for result in seen.results if result.is_lost]
        if seen.late_crashes or any(one.ending is Ending.TIMEOUT or one.case.purpose is case.purpose for one in lost):
            return None
        result = self.runner.run(case)
        self._keep(seen, result)
        if self._progress:
            self._progress(
                f"probing {visible(shorten(case.name, 40))}: {self.runner.dispatcher.pace.calls:,} calls so far"
            )
        return result if result.sent is not None else None

    def _keep(self, seen: Observation, result: Result) -> None:
        if result.sent is None:
            seen.not_sent = f"was not reached: {self.runner.gone.message}" if self.runner.gone else result.reason
        else:
            if result.case.purpose is not Purpose.INVALID and result.case.key not in seen.by_call:
                self.values.pool.learn(result, seen.subject.signature)
            seen.add(result)
        self._note_late_crashes()

    def _note_late_crashes(self) -> None:
        while self.runner.late_crashes:
            crash = self.runner.late_crashes.pop(0)
            self.observations[crash.after.kind, crash.after.name].late_crashes.append(crash)
