"""Running steps on one server process, and finding the step that is to blame for a failure."""

from __future__ import annotations

import itertools
import time
from collections.abc import Iterable
from dataclasses import replace
from typing import TYPE_CHECKING, NamedTuple, cast

from seatrial._core.findings import Finding, Severity, explained_by
from seatrial._core.text import duration
from seatrial._health.evidence import OutputSince, is_internal_error, join_lines, reply_evidence
from seatrial._health.stdout import UNFLUSHED, unflushed
from seatrial._health.trials.server_pool import Era, ServerPool, SessionSpec, TrialsStoppedError
from seatrial._health.trials.steps import IDS_ECHOED, Failure, FailureKind, Step, trace_in
from seatrial._health.trials.waiting import await_replies, await_reply, wait_for, wait_for_exit
from seatrial._protocol.connection import Call, Connection, Received
from seatrial._protocol.failures import got_nothing, what_happened
from seatrial._protocol.session import Session
from seatrial._transport.logs import describe_exit

if TYPE_CHECKING:
    from seatrial._transport.http import HttpTransport

_REPLY_WINDOW = 0.25  # for a step's replies, before the next request follows
_CRASH_DELAY = 0.3  # a crash may come a moment after its cause
_LONG_CRASH_DELAY = 1.0
_BUSY = (429, 502, 503, 504)

REPEATED = "repeated"  # the key of a crash that needs no special input, only enough requests
_NO_STEP = Step("unexplained", "requests that it had answered", lambda session: [])


class _Attempt(NamedTuple):
    step: Step
    calls: list[Call]
    sent: list[bytes]
    output: OutputSince
    logged: str = ""  # what the server wrote meanwhile, if a call got no reply or an internal error
    failure: Failure | None = None
    seems_held: bool = False  # its replies came just as the next request went out


class StepRunner:
    """Sends steps, and checks after each that the server still answers.

    A failure is reproduced on a new process before a step is blamed for it.
    """

    def __init__(
        self, pool: ServerPool, era: Era, spec: SessionSpec | None = None, session: Session | None = None
    ) -> None:
        self.pool, self.era = pool, era
        self.spec = spec or era.spec
        self.findings: list[Finding] = []
        self.failures: list[Failure] = []
        self.failed: set[str] = set()  # the keys, groups and rule ids of the steps that failed
        self._session = session
        self._history: list[Step] = []  # what the present process has taken
        self._unanswered: list[_Attempt] = []
        self._reply_timeout = pool.reply_timeout
        if not era.session.handshake.has_own_id(era.session.handshake.replies[0].message):
            self.failed.add(IDS_ECHOED)

    @property
    def session(self) -> Session:
        """The present session, or a new one if that was lost."""
        if self._session is None:
            self._session = self.pool.restart(self.spec)
            self._history = []
        return self._session

    def discard(self) -> None:
        if self._session is not None:
            self._session.connection.close()
            self._session = None

    def is_answering(self) -> bool:
        return self.check_liveness(self._reply_timeout).outcome == "result"

    def check_liveness(self, reply_timeout: float) -> Call:
        """Send the request that shows whether the server still answers, and wait for its reply."""
        connection = self.session.connection
        liveness = await_reply(connection.send(self.era.liveness_method), reply_timeout)
        # Our answer to a request of the server's may have come behind the liveness request, and may do harm too.
        if liveness.outcome == "result" and connection.answers and connection.answers[-1].at > liveness.sent_at:
            liveness = await_reply(connection.send(self.era.liveness_method), reply_timeout)
        _stop_if_busy(liveness)
        return liveness

    def require_answers(self) -> None:
        """Stop the trials unless the server answers before any step, in this process or else in a new one."""
        if not self.is_answering():
            self.discard()
            if (liveness := self.check_liveness(self._reply_timeout)).outcome != "result":
                self.discard()
                self.pool.check_plain_start()
                raise TrialsStoppedError(what_happened(liveness))

    def run_all(self, *groups: Iterable[Step], crash_delay: float = _CRASH_DELAY) -> None:
        """Run each step whose needs are met, and then wait `crash_delay` for a late crash."""
        for step in itertools.chain(*groups):
            in_doubt = {name for late in self._unanswered for name in (late.step.key, late.step.group)}
            if self.failed.isdisjoint((step.group, *step.needs)) and in_doubt.isdisjoint(step.needs):
                self.pool.progress(f"sending {step.what}")
                self._run(step)
        if crash_delay and self.pool.can_restart:  # otherwise the next client would notice
            self._run(_NO_STEP, crash_delay)
        self._judge_unanswered()

    def _run(self, step: Step, crash_delay: float = 0.0) -> None:
        attempt = self._attempt(step, self.pool.short_timeout if step.repeatable else self._reply_timeout, crash_delay)
        if attempt.failure is None:
            self._accept(attempt)
            if attempt.seems_held and step.repeatable and self.pool.is_stdio and UNFLUSHED.id not in self.failed:
                self._confirm_held(step)
            return
        history = self._history
        was_down = self._discard_after(attempt.failure)
        if was_down and attempt.failure.kind == "crash":
            self.pool.check_plain_start(_LONG_CRASH_DELAY + _CRASH_DELAY)  # it may die whatever it is sent
        if not step.repeatable or (step.tool and attempt.failure.kind == "silence"):
            self._blame(attempt.failure)
            return
        try:
            again = self._attempt(step, self._reply_timeout, _CRASH_DELAY) if step.is_allowed(self.session) else attempt
        except TrialsStoppedError:
            if not self.pool.can_restart:  # nobody restarts it, so this is all the proof there will be
                self._blame(attempt.failure)
            raise
        if again.failure is not None:
            # Over HTTP, a failed exchange or a lost session has rules of its own.
            if (
                self._discard_after(again.failure)
                or again.failure.kind != "crash"
                or self.pool.connector.transport_name == "sse"
            ):
                self._blame(again.failure)
            return
        self._accept(again)
        if was_down:
            self._bisect([*history, step], attempt.failure)

    def _discard_after(self, failure: Failure) -> bool:
        """Discard the session in which a step failed. True if the next one gets a new process."""
        transport = self.session.connection.transport
        if self.pool.is_stdio or not self.pool.can_restart:
            self.discard()
            return self.pool.is_stdio
        process = cast("HttpTransport", transport).process
        is_lost = failure.kind != "crash" or bool(process and process.is_down)
        self.discard()
        if is_lost:
            self.pool.explained_ends.add(process)
            self.pool.connector.stop_server()
        return is_lost

    def _attempt(self, step: Step, reply_timeout: float, crash_delay: float = 0.0) -> _Attempt:
        """Send one step if it is still allowed, and then a liveness request."""
        if not step.is_allowed(self.session):
            return _Attempt(step, [], [], OutputSince(self.session.connection))
        attempt = self._send(step, reply_timeout, crash_delay)
        step.record(attempt.calls)
        return attempt

    def _send(self, step: Step, reply_timeout: float, crash_delay: float) -> _Attempt:
        connection = self.session.connection
        sent, notified, began = len(connection.sent), len(connection.notified), time.perf_counter()
        output = OutputSince(connection)
        calls = step.send(self.session)
        attempt = _Attempt(step, calls, [message.raw for message in connection.sent[sent:]], output)
        connection.wait_until(lambda: all(map(connection.is_over, calls)), _REPLY_WINDOW)
        if (
            IDS_ECHOED in self.failed
        ):  # only their order pairs its replies, so a slow one must not meet the next request
            wait_for(connection, lambda: all(map(connection.is_over, calls)), self.pool.short_timeout)
        running = [call for call in calls if not connection.is_over(call)]
        if (
            calls
            and not crash_delay
            and all(call.method == self.era.liveness_method and call.outcome == "result" for call in calls)
        ):
            return attempt  # its replies show what a liveness request would
        for call in running:
            call.aside = IDS_ECHOED in self.failed  # or the liveness reply could be taken for its own
        liveness = None
        if step.tool and running:
            liveness = connection.send(self.era.liveness_method)  # a tool's child that shares stdin swallows this one
            for call in await_replies(running, connection.timeout):
                call.aside = False
            if any(call.outcome == "timeout" for call in running):
                attempt = attempt._replace(logged=output.evidence())
                return attempt._replace(failure=self._failure(attempt, "silence", running[0]))
        wait_for_exit(connection, crash_delay)
        liveness = await_reply(liveness, reply_timeout) if liveness else self.check_liveness(reply_timeout)
        for call in calls:
            _stop_if_busy(call)
        if liveness.outcome != "result":
            kind: FailureKind = "crash" if liveness.outcome in ("ended", "http") else "hang"
            return attempt._replace(failure=self._failure(attempt, kind, liveness))
        if len(connection.notified) == notified:
            for call, stray in zip([c for c in calls if not c.answered], _unpaired(connection, began), strict=False):
                connection.adopt(stray, call)
        if any(not call.answered or is_internal_error(call) for call in calls):
            attempt = attempt._replace(logged=output.evidence())
        return attempt._replace(seems_held=any(_came_with(liveness, call) for call in running))

    def _confirm_held(self, step: Step) -> None:
        """Report a reply that comes only with the next request, however late that is. A slow one keeps its time."""
        for seconds in (_LONG_CRASH_DELAY, self.pool.short_timeout):
            calls = step.send(self.session) if step.is_allowed(self.session) else []
            waiting = [call for call in calls[-1:] if await_reply(call, seconds).outcome == "timeout"]
            liveness = self.check_liveness(self._reply_timeout)
            await_replies(calls, self._reply_timeout)
            if not any(_came_with(liveness, call) for call in waiting):
                return
        if step.rule and any(call.method == self.era.liveness_method for call in calls):
            # This reply is flushed whenever the request comes plainly, so it is the reading that stalls.
            message = f"the server stalls on {step.what}, and answers only once a further request comes"
            self._blame(Failure(step, "silence", message, [call.raw for call in calls]))
        else:
            self.findings.append(unflushed(waiting[0], step.what, "a further request"))
            self.failed.add(UNFLUSHED.id)

    def _accept(self, attempt: _Attempt) -> None:
        if attempt.step.repeatable:
            self._history.append(attempt.step)
        if all(call.answered for call in attempt.calls):
            self._judge(attempt)
        else:
            for call in attempt.calls:
                call.aside = True
            self._unanswered.append(attempt)

    def _judge(self, attempt: _Attempt) -> None:
        for call in attempt.calls:
            call.aside = False
        findings = [explained_by(found, *attempt.step.causes) for found in attempt.step.judge(attempt.calls)]
        if findings and attempt.logged and any(map(is_internal_error, attempt.calls)):
            findings[0] = replace(findings[0], evidence=join_lines(findings[0].evidence, attempt.logged))
        self.findings += findings
        if findings:
            self.failed.update(filter(None, (attempt.step.key, *(found.rule for found in findings))))

    def _judge_unanswered(self) -> None:
        """Judge the requests that got no reply in their step. They have had the later steps' time as well."""
        while self._unanswered:
            attempt = self._unanswered.pop(0)
            connection, sent_at = attempt.calls[0].connection, attempt.calls[0].sent_at
            if connection.transport.ended and not all(call.answered for call in attempt.calls):
                attempt = self._attempt(attempt.step, self._reply_timeout)
                if attempt.failure is not None:
                    self._discard_after(attempt.failure)
                    self._blame(attempt.failure)
                    continue
                sent_at = attempt.calls[0].sent_at
            for call in await_replies(attempt.calls, max(0.1, sent_at + self._reply_timeout - time.perf_counter())):
                call.waited = self._reply_timeout
            silent = [call for call in attempt.calls if call.outcome == "timeout" or got_nothing(call)]
            if silent:
                self._blame(self._failure(attempt._replace(sent=[call.raw for call in silent]), "silence", silent[0]))
            elif all(call.answered for call in attempt.calls):
                self._judge(attempt)

    def _bisect(self, history: list[Step], failure: Failure) -> None:
        """Blame the last step of the shortest start of `history` that fails, as the last step alone does not."""
        found = self._replay(history)
        if found is None:
            if failure.kind == "crash":
                step = _NO_STEP._replace(severity=Severity.WARNING)
                self.failures.append(failure._replace(step=step, message=f"{failure.message}, but not on a second try"))
            return
        if found.kind == "crash" and (
            repeated := self._replay([_plain_requests(self.era.liveness_method, 2 * len(history) + 4)])
        ):
            self._blame(repeated)
            return
        harmless, harmful = 0, len(history)
        while harmful - harmless > 1:
            middle = (harmless + harmful) // 2
            if (shorter := self._replay(history[:middle])) is None:
                harmless = middle
            else:
                harmful, found = middle, shorter
        self._blame(found)

    def _replay(self, steps: list[Step]) -> Failure | None:
        self.discard()
        self.pool.connector.stop_server()
        try:
            for index, step in enumerate(steps, 1):
                crash_delay = _LONG_CRASH_DELAY if index == len(steps) else 0.0
                if failure := self._attempt(step, self._reply_timeout, crash_delay).failure:
                    self._discard_after(failure)
                    return failure
            return None
        finally:
            self.discard()

    def _blame(self, failure: Failure) -> None:
        self.failures.append(failure)
        self.failed.update(filter(None, (failure.step.key, failure.step.group)))
        if failure.kind == "hang":
            self._reply_timeout = self.pool.short_timeout  # it has shown that it is not merely slow

    def _failure(self, attempt: _Attempt, kind: FailureKind, call: Call) -> Failure:
        step, what = attempt.step, attempt.step.what
        if kind == "crash":
            return crash_after(step, attempt.sent, call, attempt.output)
        if kind == "silence":
            lost = f"{len(attempt.sent)} of {what}" if len(attempt.sent) < len(attempt.calls) else what
            message = f"no reply to {lost} came within {duration(call.waited)}"
            if call.exchange and got_nothing(call):
                message = f"{lost} got {call.exchange.status_line} and no reply"
            return Failure(step, kind, message, attempt.sent, attempt.logged)
        if call.outcome != "timeout":
            message = f"after {what}, {what_happened(call)}"
        elif step.tool and all(sent.answered for sent in attempt.calls):
            message = f"a request that followed {what} was lost"
        else:
            message = f"the server stopped answering after {what}"
        return Failure(step, kind, message, attempt.sent, attempt.output.failure_evidence(call))


def _plain_requests(method: str, number: int) -> Step:
    def send(session: Session) -> list[Call]:
        for _ in range(number):
            if not session.connection.request(method).answered:
                break
        return []

    return Step(REPEATED, f"a run of plain {method} requests", send)


def _came_with(liveness: Call, call: Call) -> bool:
    return call.answered and 0 < call.replies[0].frame.at - liveness.sent_at < _REPLY_WINDOW


def _unpaired(connection: Connection, since: float) -> list[Received]:
    """Replies with an id that nothing has, or that a request had which was over well before."""
    over = [call for call in connection.calls if call.sent_at < since][:-1]
    surplus = [*connection.strays, *(reply for call in over for reply in call.replies[1:])]
    return [received for received in surplus if received.frame.at > since]


def crash_after(step: Step, sent: list[bytes], lost: Call, output: OutputSince) -> Failure:
    transport = lost.connection.transport
    if not (transport.has_process and (transport.name == "stdio" or transport.exit_code(1.0) is not None)):
        posted = lost.exchange
        unreachable = posted is not None and posted.responded.wait(1.0) and not (posted.status or posted.cancelled)
        message = (
            f"the server went down after {step.what}" if unreachable else f"after {step.what}, {what_happened(lost)}"
        )
        return Failure(step, "crash", message, sent, reply_evidence(lost))
    code = transport.exit_code(1.0)
    message = f"the server {describe_exit(code)} after {step.what}"
    return Failure(step, "crash", message, sent, output.evidence(), code, trace_in(output.stderr()))


def _stop_if_busy(call: Call) -> None:
    if call.connection.transport.limit:
        raise TrialsStoppedError(what_happened(call))
    if call.exchange is not None and call.exchange.status in _BUSY:
        raise TrialsStoppedError(f"the server answered {call.exchange.status_line}")
