"""Making the calls to one server, and pinning each crash on the call that caused it."""

from __future__ import annotations

import time

from seatrial._behaviour.probe.replies import LOST, Observation, Reply, reply_of
from seatrial._calls.planner import Subject, Trial
from seatrial._calls.runner import Caller
from seatrial._core import limits
from seatrial._core.errors import ServerError
from seatrial._protocol.failures import stderr_tail
from seatrial._protocol.revisions import is_modern
from seatrial._transport.stdio import StdioTransport, describe_exit
from seatrial._transport.transport import Transport

_FIRST_CALLS = 3  # of the first valid arguments, which shows the fields that come and go
_CONFIRMING_CALLS = 8
_BACKOFF_SECONDS = (0.5, 1.0, 2.0, 4.0)
_CONTROL_WAIT = 2.0
_LAST_BREATH = 0.05  # for a server that the last call has doomed to exit


class Prober:
    def __init__(self, caller: Caller) -> None:
        self.caller = caller
        self.observations: dict[tuple[str, str], Observation] = {}
        self.gone = ""  # why the server takes no more calls
        self._is_patient = self._answers_control = True
        self._last: tuple[Observation, Trial, Transport] | None = None  # the last call that got a reply

    def probe(self, subject: Subject) -> Observation:
        seen = self.observations[subject.kind, subject.name] = Observation(subject)
        for trial in subject.valid:
            self._record(seen, trial)
        for trial in subject.spare:
            if not seen.valid("answer"):
                self._record(seen, trial)
        if subject.kind == "tool" and subject.repeatable:
            for reply in seen.valid("answer")[:1] * (_FIRST_CALLS - 1):
                self._record(seen, reply.trial)
        for trial in subject.invalid:
            self._record(seen, trial)
        return seen

    def confirm(self, seen: Observation) -> None:
        """Repeat the valid calls, so that what only comes and goes is not taken for a change."""
        trials = [reply.trial for reply in seen.firsts()]
        if trials and seen.subject.repeatable:
            for trial in trials * max(2, _CONFIRMING_CALLS // len(trials)):
                self._record(seen, trial)

    def seconds_for(self, seen: Observation, trial: Trial) -> float | None:
        """How long one more call takes, or None if it fails. A failure is kept as evidence."""
        reply = self._ask(seen, trial)
        if reply and reply.outcome == "answer":
            return reply.call.seconds
        seen.replies += [reply] if reply else []
        return None

    def control_seconds(self) -> float | None:
        """How long a request takes that makes the server do no work. A server that ignores it is asked only once."""
        if self.gone or not self._answers_control:
            return None
        restarts = self.caller.restarts
        method = "server/discover" if is_modern(self.caller.session.revision) else "ping"
        try:
            call = self.caller.call(method, timeout=_CONTROL_WAIT)
        except ServerError as error:
            self.gone = error.message
            return None
        if self.caller.restarts != restarts:
            self._notice_death()
        if not call.answered:
            self._answers_control, self._last = False, None
        return call.seconds if call.answered else None

    def restart(self) -> None:
        self.finish()
        try:
            self.caller.restart()
        except ServerError as error:
            self.gone = error.message

    def finish(self) -> None:
        if self._last:
            self.caller.session.connection.wait_until(lambda: False, _LAST_BREATH)
            self._notice_death()
            self._last = None

    def _record(self, seen: Observation, trial: Trial) -> None:
        # Each hang costs the whole timeout, and each crash a start, so a subject gets few of either.
        losses = [reply for reply in seen.replies if reply.outcome in LOST]
        alike = [reply for reply in losses if (reply.trial.wrong is None) == (trial.wrong is None)]
        if alike or seen.deaths or any(reply.outcome == "hang" for reply in losses):
            return
        if reply := self._ask(seen, trial):
            seen.replies.append(reply)

    def _ask(self, seen: Observation, trial: Trial) -> Reply | None:
        # Our own repeated calls must not take a sound server past the limit of one connection.
        if not self.gone and self.caller.session.connection.transport.bytes_received > limits.OUTPUT_BYTES / 2:
            self.restart()
        restarts = self.caller.restarts
        reply = self._send(seen.subject, trial)
        if self.caller.restarts != restarts or self.gone:
            self._notice_death()
        if reply and reply.outcome == "crash" and self._last and seen.subject.repeatable:
            # Only a second try, on a fresh start, tells this call's doing from an earlier one's.
            again = self._send(seen.subject, trial) or reply
            if again.outcome != "crash":
                self._notice_death()
            reply = again
        for pause in _BACKOFF_SECONDS:
            if reply and reply.outcome == "throttled" and self._is_patient:
                time.sleep(pause)
                reply = self._send(seen.subject, trial)
        if reply:
            self._is_patient &= reply.outcome != "throttled"
            self._last = (seen, trial, reply.call.connection.transport) if reply.call.answered else None
        return reply

    def _send(self, subject: Subject, trial: Trial) -> Reply | None:
        if self.gone:
            return None
        try:
            return reply_of(subject, trial, self.caller.call(*subject.request(trial)))
        except ServerError as error:
            self.gone = error.message
            return None

    def _notice_death(self) -> None:
        if self._last is None:
            return
        seen, trial, transport = self._last
        if isinstance(transport, StdioTransport) and transport.ended and not transport.limit:
            code = transport.exit_code(1.0)
            seen.deaths.append(
                (trial, describe_exit(None if transport.stopped_by_us else code), stderr_tail(transport))
            )
            self._last = None
