"""Running steps on one process: it checks after each that the server still answers, and confirms before it blames."""

from __future__ import annotations

import itertools
import time
from collections.abc import Iterable
from typing import NamedTuple

from seatrial._core.findings import Finding, Severity
from seatrial._core.text import duration
from seatrial._health.promises import reply_evidence
from seatrial._health.stdout import UNFLUSHED, unflushed
from seatrial._health.trials.server_pool import Era, Opening, ServerPool, StuckError, settle, settle_all
from seatrial._health.trials.steps import SOUND_IDS, How, Loss, Step, trace_in
from seatrial._health.trials.waiting import pause
from seatrial._protocol.connection import Call, Connection, Received
from seatrial._protocol.failures import got_nothing, what_happened
from seatrial._protocol.session import Session
from seatrial._transport.stdio import StdioTransport, describe_exit

_HEAD_START = 0.25  # for a step's replies, before the next request follows
_AFTERMATH = 0.3  # a crash may come a moment after its cause
_LONG_AFTERMATH = 1.0
_BUSY = (429, 502, 503, 504)

WORN_OUT = "repeated"  # the key of a crash that needs no special input, only enough requests
_NOTHING = Step("unexplained", "requests that it had answered", lambda session: [])


class _Attempt(NamedTuple):
    step: Step
    calls: list[Call]
    sent: list[bytes]
    loss: Loss | None = None
    seems_held: bool = False  # its replies came just as the next request went out


class Bench:
    def __init__(
        self, site: ServerPool, era: Era, opening: Opening | None = None, session: Session | None = None
    ) -> None:
        self.site, self.era = site, era
        self.opening = opening or era.opening
        self.findings: list[Finding] = []
        self.losses: list[Loss] = []
        self.failed: set[str] = set()  # keys, kins and rules
        self._session = session
        self._history: list[Step] = []  # what the present process has taken
        self._unanswered: list[_Attempt] = []
        self._patience = site.patience

    @property
    def session(self) -> Session:
        """The present session, or a new one if that was lost."""
        if self._session is None:
            self._session = self.site.restart(self.opening)
            self._history = []
        return self._session

    def discard(self) -> None:
        if self._session is not None:
            self._session.connection.close()
            self._session = None

    def is_answering(self) -> bool:
        return self.send_marker(self._patience).outcome == "result"

    def send_marker(self, patience: float) -> Call:
        connection = self.session.connection
        marker = settle(connection.send(self.era.marker), patience)
        # Our answer to a request of the server's may have come behind the marker, and may do harm too.
        if marker.outcome == "result" and connection.answers and connection.answers[-1].at > marker.sent_at:
            marker = settle(connection.send(self.era.marker), patience)
        _stop_if_busy(marker)
        return marker

    def require_answers(self) -> None:
        """No step can be blamed unless the marker works without it, in this process or else in a new one."""
        if not self.is_answering():
            self.discard()
            if (marker := self.send_marker(self._patience)).outcome != "result":
                self.discard()
                self.site.check_plain_start()
                raise StuckError(what_happened(marker))

    def run_all(self, *groups: Iterable[Step], aftermath: float = _AFTERMATH) -> None:
        for step in itertools.chain(*groups):
            in_doubt = {name for late in self._unanswered for name in (late.step.key, late.step.kin)}
            if self.failed.isdisjoint((step.kin, *step.needs)) and in_doubt.isdisjoint(step.needs):
                self.site.progress(f"sending {step.what}")
                self._run(step)
        if aftermath and self.site.is_stdio:  # over HTTP, the next client would notice
            self._run(_NOTHING, aftermath)
        self._judge_unanswered()

    def _run(self, step: Step, aftermath: float = 0.0) -> None:
        attempt = self._attempt(step, self.site.suspicion if step.repeatable else self._patience, aftermath)
        if attempt.loss is None:
            self._accept(attempt)
            if attempt.seems_held and step.repeatable and self.site.is_stdio and UNFLUSHED.id not in self.failed:
                self._confirm_held(step)
            return
        history = self._history
        self.discard()
        if self.site.is_stdio and attempt.loss.how == "crash":
            self.site.check_plain_start(_LONG_AFTERMATH + _AFTERMATH)  # it may die whatever it is sent
        if not step.repeatable or (step.tool and attempt.loss.how == "silence"):
            self._blame(attempt.loss)
            return
        try:
            again = self._attempt(step, self._patience, _AFTERMATH)
        except StuckError:
            if not self.site.is_stdio:  # nobody restarts it, so this is all the proof there will be
                self._blame(attempt.loss)
            raise
        if again.loss is not None:
            self.discard()
            # Over HTTP, a failed exchange or a lost session has rules of its own.
            if self.site.is_stdio or again.loss.how != "crash" or self.site.connector.transport_name == "sse":
                self._blame(again.loss)
            return
        self._accept(again)
        if self.site.is_stdio:
            self._search([*history, step], attempt.loss)

    def _attempt(self, step: Step, patience: float, aftermath: float = 0.0) -> _Attempt:
        connection = self.session.connection
        sent, notified, began = len(connection.sent), len(connection.notified), time.monotonic()
        calls = step.send(self.session)
        attempt = _Attempt(step, calls, [message.raw for message in connection.sent[sent:]])
        connection.wait_until(lambda: all(map(connection.is_over, calls)), _HEAD_START)
        running = [call for call in calls if not connection.is_over(call)]
        if (
            calls
            and not aftermath
            and all(call.method == self.era.marker and call.outcome == "result" for call in calls)
        ):
            return attempt  # its replies show what the marker would
        for call in running:
            call.aside = SOUND_IDS in self.failed  # or the marker's reply could not be told from its own
        marker = None
        if step.tool and running:
            marker = connection.send(self.era.marker)  # a tool's child that shares stdin swallows this one
            for call in settle_all(running, connection.timeout):
                call.aside = False
            if any(call.outcome == "timeout" for call in running):
                return attempt._replace(loss=self._loss(attempt, "silence", running[0]))
        pause(connection, aftermath)
        marker = settle(marker, patience) if marker else self.send_marker(patience)
        for call in calls:
            _stop_if_busy(call)
        if marker.outcome != "result":
            how: How = "crash" if marker.outcome in ("ended", "http") else "hang"
            return attempt._replace(loss=self._loss(attempt, how, marker))
        if len(connection.notified) == notified:
            for call, stray in zip([c for c in calls if not c.answered], _unpaired(connection, began), strict=False):
                connection.adopt(stray, call)
        return attempt._replace(seems_held=any(_came_with(marker, call) for call in running))

    def _confirm_held(self, step: Step) -> None:
        """A slow reply keeps its own time. One in a buffer comes with the next request, however late that is."""
        for seconds in (_LONG_AFTERMATH, self.site.suspicion):
            calls = step.send(self.session)
            waiting = [call for call in calls[-1:] if settle(call, seconds).outcome == "timeout"]
            marker = self.send_marker(self._patience)
            settle_all(calls, self._patience)
            if not any(_came_with(marker, call) for call in waiting):
                return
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
        findings = list(attempt.step.judge(attempt.calls))
        self.findings += findings
        if findings:
            self.failed.update(filter(None, (attempt.step.key, *(found.rule for found in findings))))

    def _judge_unanswered(self) -> None:
        """A request left behind by a server that answers others has had the rest of the steps to come in."""
        while self._unanswered:
            attempt = self._unanswered.pop(0)
            connection, sent_at = attempt.calls[0].connection, attempt.calls[0].sent_at
            if connection.transport.ended and not all(call.answered for call in attempt.calls):
                attempt = self._attempt(attempt.step, self._patience)
                if attempt.loss is not None:
                    self.discard()
                    self._blame(attempt.loss)
                    continue
                sent_at = attempt.calls[0].sent_at
            for call in settle_all(attempt.calls, max(0.1, sent_at + self._patience - time.monotonic())):
                call.waited = self._patience
            silent = [call for call in attempt.calls if call.outcome == "timeout" or got_nothing(call)]
            if silent:
                self._blame(self._loss(attempt._replace(sent=[call.raw for call in silent]), "silence", silent[0]))
            elif all(call.answered for call in attempt.calls):
                self._judge(attempt)

    def _search(self, history: list[Step], loss: Loss) -> None:
        """The last step alone does no harm, so find the shortest start of the history that does."""
        found = self._replay(history)
        if found is None:
            if loss.how == "crash":
                step = _NOTHING._replace(severity=Severity.WARNING)
                self.losses.append(loss._replace(step=step, message=f"{loss.message}, but not on a second try"))
            return
        if found.how == "crash" and (worn := self._replay([_plain_requests(self.era.marker, 2 * len(history) + 4)])):
            self._blame(worn)
            return
        harmless, harmful = 0, len(history)
        while harmful - harmless > 1:
            middle = (harmless + harmful) // 2
            if (shorter := self._replay(history[:middle])) is None:
                harmless = middle
            else:
                harmful, found = middle, shorter
        self._blame(found)

    def _replay(self, steps: list[Step]) -> Loss | None:
        self.discard()
        try:
            for index, step in enumerate(steps, 1):
                aftermath = _LONG_AFTERMATH if index == len(steps) else 0.0
                if loss := self._attempt(step, self._patience, aftermath).loss:
                    return loss
            return None
        finally:
            self.discard()

    def _blame(self, loss: Loss) -> None:
        self.losses.append(loss)
        self.failed.update(filter(None, (loss.step.key, loss.step.kin)))
        if loss.how == "hang":
            self._patience = self.site.suspicion  # it has shown that it is not merely slow

    def _loss(self, attempt: _Attempt, how: How, call: Call) -> Loss:
        what, left_behind = attempt.step.what, reply_evidence(call)
        if how == "silence":
            some = len(attempt.sent) < len(attempt.calls)
            lost = f"{len(attempt.sent)} of {what}" if some else what
            if call.exchange and got_nothing(call):
                return Loss(attempt.step, how, f"{lost} got {call.exchange.status_line} and no reply", attempt.sent)
            return Loss(attempt.step, how, f"no reply to {lost} came within {duration(call.waited)}", attempt.sent)
        if how == "crash":
            return crash_after(attempt.step, attempt.sent, call)
        if call.outcome == "timeout":
            swallowed = attempt.step.tool and all(sent.answered for sent in attempt.calls)
            message = f"a request that followed {what} was lost" if swallowed else ""
            return Loss(
                attempt.step, how, message or f"the server stopped answering after {what}", attempt.sent, left_behind
            )
        return Loss(attempt.step, how, f"after {what}, {what_happened(call)}", attempt.sent, left_behind)


def _plain_requests(marker: str, number: int) -> Step:
    def send(session: Session) -> list[Call]:
        for _ in range(number):
            if not session.connection.request(marker).answered:
                break
        return []

    return Step(WORN_OUT, f"a run of plain {marker} requests", send)


def _came_with(marker: Call, call: Call) -> bool:
    return call.answered and 0 < call.replies[0].frame.at - marker.sent_at < _HEAD_START


def _unpaired(connection: Connection, since: float) -> list[Received]:
    """Replies with an id that nothing has, or that a request had which was over well before."""
    over = [call for call in connection.calls if call.sent_at < since][:-1]
    surplus = [*connection.strays, *(reply for call in over for reply in call.replies[1:])]
    return [received for received in surplus if received.frame.at > since]


def crash_after(step: Step, sent: list[bytes], lost: Call) -> Loss:
    transport = lost.connection.transport
    if not isinstance(transport, StdioTransport):
        posted = lost.exchange
        unreachable = posted is not None and posted.responded.wait(1.0) and not (posted.status or posted.cancelled)
        message = (
            f"the server went down after {step.what}" if unreachable else f"after {step.what}, {what_happened(lost)}"
        )
        return Loss(step, "crash", message, sent, reply_evidence(lost))
    code = transport.exit_code(1.0)
    message = f"the server {describe_exit(code)} after {step.what}"
    return Loss(step, "crash", message, sent, reply_evidence(lost), code, trace_in(transport.stderr_text()))


def stdio_of(connection: Connection) -> StdioTransport:
    assert isinstance(connection.transport, StdioTransport)
    return connection.transport


def _stop_if_busy(call: Call) -> None:
    if call.connection.transport.limit:
        raise StuckError(what_happened(call))
    if call.exchange is not None and call.exchange.status in _BUSY:
        raise StuckError(f"the server answered {call.exchange.status_line}")
