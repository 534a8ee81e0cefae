"""Sending cases. Every call that seatrial makes up or replays passes through here.

A `Dispatcher` decides whether a case may be sent, keeps the pace, and sends it. A `Runner` adds the server's life: it
starts the server again after a crash or a hang, and finds the call that is to blame.

A trial of `vet` mixes calls with other messages on sessions of its own, and does not wait for each reply. So it uses a
Dispatcher directly: `refusal` before a step, `send` within it, and `result` once the call is over.
"""

from __future__ import annotations

import time
from dataclasses import dataclass
from typing import NamedTuple
from weakref import WeakKeyDictionary

from seatrial._calls.model import Case, Ending, Purpose, Result
from seatrial._calls.permissions import Leave, Refusal, is_repeatable
from seatrial._core import limits
from seatrial._core.errors import ServerError, UsageError
from seatrial._core.json_values import JsonObject
from seatrial._protocol.connection import Call, Headers
from seatrial._protocol.connector import Connector
from seatrial._protocol.failures import stderr_tail
from seatrial._protocol.revisions import is_modern
from seatrial._protocol.session import Session
from seatrial._protocol.tasks import runs_only_as_task
from seatrial._transport.logs import describe_exit

_BACKOFF_SECONDS = (0.5, 1.0, 2.0, 4.0)
_CONTROL_WAIT = 2.0
_EXIT_WAIT = 0.05  # for a server that the last call has doomed to exit


class Pace:
    """Spaces out and counts calls. `rate` is in calls a second; servers that may share a service share one Pace."""

    def __init__(self, rate: float | None = None, most_calls: int | None = None) -> None:
        if rate is not None and not rate > 0:
            raise UsageError("the rate must be above 0", hint="Give it in calls a second, as in 5 or 0.5.")
        self._pause = 1 / rate if rate else 0.0
        self._next_at = 0.0
        self.most_calls, self.calls = most_calls, 0

    @property
    def is_spent(self) -> bool:
        return self.most_calls is not None and self.calls >= self.most_calls

    def wait(self) -> None:
        if (early := self._next_at - time.monotonic()) > 0:
            time.sleep(early)
        self._next_at = time.monotonic() + self._pause


@dataclass
class _Catalog:
    """The tools as one connection last listed them."""

    tools: list[JsonObject]
    messages_read: int  # of the server's own, among which a notice of change may be


class Dispatcher:
    """Sends the cases that the server's current catalog and the user's leave allow. `listed` has listed its tools."""

    def __init__(self, listed: Session, leave: Leave, pace: Pace | None = None) -> None:
        self.leave, self.pace = leave, pace or Pace()
        first = _Catalog(list(listed.connection.tools.values()), 0)
        self._catalogs = WeakKeyDictionary({listed.connection: first})
        self._stderr_marks: WeakKeyDictionary[Call, int] = WeakKeyDictionary()

    def refusal(self, session: Session, case: Case) -> Refusal | None:
        """Why the case may not be sent now. This lists the tools if the session is new, or says that they changed."""
        if self.pace.is_spent:
            return Refusal.NO_CALLS_LEFT
        if case.kind != "tool" or case.purpose in (Purpose.WRITTEN, Purpose.UNKNOWN):
            return None
        # Of several tools with one name, any may be the one that runs.
        namesakes = [tool for tool in self._current_tools(session) if tool.get("name") == case.name]
        refusals = [self.leave.refusal(tool, invalid=case.purpose is Purpose.INVALID) for tool in namesakes]
        refusals += [Refusal.TASK_ONLY for tool in namesakes if runs_only_as_task(tool) and not session.runs_tasks]
        if case.purpose in (Purpose.FOLLOW_UP, Purpose.BOUNDARY):
            refusals += [Refusal.MAY_WRITE for tool in namesakes if not self.leave.gives_learned_values(tool)]
        refusals += [Refusal.MAY_WRITE] if case.purpose is Purpose.CANARY and not self.leave.every_tool else []
        return next(filter(None, refusals), None) if namesakes else Refusal.UNLISTED

    def send(
        self, session: Session, case: Case, meta: JsonObject | None = None, headers: Headers | None = None
    ) -> Call | None:
        """Send a case without waiting for its reply. None if it may not be sent."""
        if self.refusal(session, case):
            return None
        self.pace.wait()
        self.pace.calls += 1
        method, params = case.request()
        mark = session.connection.transport.stderr_mark()
        call = session.connection.send(method, params | ({"_meta": meta} if meta else {}), headers=headers)
        self._stderr_marks[call] = mark
        return call

    def call(self, session: Session, case: Case, timeout: float | None = None) -> Result:
        """Send a case, answer what the server asks, and wait for the end."""
        if refusal := self.refusal(session, case):
            return Result(case, Ending.NOT_ALLOWED, reason=refusal)
        self.pace.wait()
        self.pace.calls += 1
        mark = session.connection.transport.stderr_mark()
        tool = session.connection.tools.get(case.name, {}) if case.kind == "tool" else None
        responses = self.leave.responses(tool, case.answers, is_made_up=case.purpose is not Purpose.WRITTEN)
        call = session.call(*case.request(), timeout=timeout, responses=responses)
        self._stderr_marks[call] = mark
        return self.result(case, call)

    def result(self, case: Case, call: Call) -> Result:
        """How a call that this dispatcher sent has ended."""
        result, transport = Result.of(case, call), call.connection.transport
        if result.succeeded or not transport.has_process:
            return result
        return Result(case, result.ending, call, transport.stderr_since(self._stderr_marks[call]))

    def _current_tools(self, session: Session) -> list[JsonObject]:
        connection = session.connection
        known, read = self._catalogs.get(connection), len(connection.incoming)
        notices = (one.message["method"] for one in connection.incoming[known.messages_read if known else 0 : read])
        if known is None or "notifications/tools/list_changed" in notices:
            listing = session.list_all("tools")
            known = _Catalog([tool for tool in listing.items if isinstance(tool, dict)], read)
            if listing.failure is not None:  # so ask again before the next call
                self._catalogs.pop(connection, None)
                return known.tools
            self._catalogs[connection] = known
        known.messages_read = read
        return known.tools


class LateCrash(NamedTuple):
    """The end of a server that had answered its last call."""

    after: Case
    exit: str  # as in "exited with code 7"
    stderr: str


class Runner:
    """Makes calls to one server, so that no fault hides the next. `session` has listed its tools."""

    def __init__(self, connector: Connector, session: Session, leave: Leave | None = None, pace: Pace | None = None):
        self.session = session  # of the last call
        self.dispatcher = Dispatcher(session, leave or Leave(), pace)
        self.restarts = 0
        self.late_crashes: list[LateCrash] = []
        self.gone: ServerError | None = None  # why the server takes no more calls
        self.connector = connector
        self._is_stuck = False
        self._backs_off = self._answers_control = True
        self._last_answered: Result | None = None

    def run(self, case: Case, timeout: float | None = None) -> Result:
        """Make one call. After a crash or a hang it goes to a fresh start of the server, in the same revision."""
        may_repeat = self._may_repeat(case)
        # Our own repeated calls must not take a sound server past the limits of one connection.
        transport = self.session.connection.transport
        if may_repeat and (
            transport.bytes_received > limits.OUTPUT_BYTES / 2 or len(transport.frames) > limits.MESSAGES / 2
        ):
            self.restart()
        result = self._attempt(case, timeout)
        if result.ending is Ending.CRASH and self._last_answered and may_repeat:
            # Only a second try, on a fresh start, tells this call's doing from an earlier one's.
            earlier, self._last_answered = self._last_answered, None
            if (again := self._attempt(case, timeout)).sent is not None:
                result = again
                if again.ending is not Ending.CRASH:
                    self._blame_if_ended(earlier)
        if case.purpose not in (Purpose.WRITTEN, Purpose.PROPOSED):
            for pause in _BACKOFF_SECONDS:
                if result.is_throttled and self._backs_off:
                    time.sleep(pause)
                    result = self._attempt(case, timeout)
            self._backs_off &= not result.is_throttled
        if result.sent is not None:
            self._last_answered = result if result.call.answered else None
        return result

    def control_seconds(self) -> float | None:
        """How long a request takes that makes the server do no work. A server that ignores it is asked only once."""
        if not self._answers_control or not self._has_session():
            return None
        self.dispatcher.pace.wait()
        call = self.session.call(
            "server/discover" if is_modern(self.session.revision) else "ping", timeout=_CONTROL_WAIT
        )
        if not call.answered:
            self._is_stuck, self._answers_control, self._last_answered = _spoils_session(call), False, None
        return call.seconds if call.answered else None

    def completions(self, case: Case, name: str, context: JsonObject) -> list[str]:
        """The values that the server suggests for one argument of a prompt or template, given the earlier ones."""
        if not self._has_session() or not self.session.declares("completions") or self.dispatcher.pace.is_spent:
            return []
        self.dispatcher.pace.wait()
        ref = (
            {"type": "ref/prompt", "name": case.name}
            if case.kind == "prompt"
            else {"type": "ref/resource", "uri": case.name}
        )
        params = {"ref": ref, "argument": {"name": name, "value": ""}}
        call = self.session.call(
            "completion/complete", params | ({"context": {"arguments": context}} if context else {})
        )
        if not call.answered:
            self._is_stuck, self._last_answered = _spoils_session(call), None
        completion = call.result.get("completion") if isinstance(call.result, dict) else None
        values = completion.get("values") if isinstance(completion, dict) else None
        return [value for value in values if isinstance(value, str)][:100] if isinstance(values, list) else []

    def restart(self, capabilities: JsonObject | None = None) -> None:
        """Start a new process or HTTP session, with other capabilities if given. If that fails, `gone` says why."""
        self.await_late_crash()
        old = self.session
        old.connection.close()
        self.connector.stop_server()
        if self.gone:
            return
        try:
            declared = old.connection.capabilities if capabilities is None else capabilities
            self.session = self.connector.connect_as(old.revision, capabilities=declared)
        except ServerError as error:
            self.gone = ServerError(f"the server could not be started again: {error.message}", hint=error.hint)
            return
        self.session.connection.tools = old.connection.tools
        self._is_stuck = False
        self.restarts += 1

    def await_late_crash(self) -> None:
        """Give the last call a moment to bring the server down."""
        if (last := self._last_answered) is not None:
            last.call.connection.wait_until(lambda: False, _EXIT_WAIT)
            self._last_answered = None
            self._blame_if_ended(last)

    def hand_back(self) -> None:
        """End the session unless it is the first and sound, since whoever calls next has only the first."""
        if self._is_stuck or self.restarts:
            self.session.connection.close()

    def _may_repeat(self, case: Case) -> bool:
        if case.purpose in (Purpose.WRITTEN, Purpose.PROPOSED):
            return False
        return case.kind != "tool" or is_repeatable(self.session.connection.tools.get(case.name, {}))

    def _has_session(self) -> bool:
        if not self.gone and (self._is_stuck or self.session.connection.transport.ended):
            self.restart()
        return self.gone is None

    def _attempt(self, case: Case, timeout: float | None) -> Result:
        if not self._has_session():
            return Result(case, Ending.NO_SERVER)
        result = self.dispatcher.call(self.session, case, timeout)
        if result.sent is not None:
            self._is_stuck = _spoils_session(result.call)
        return result

    def _blame_if_ended(self, last: Result) -> None:
        transport = last.call.connection.transport
        has_exited = transport.name == "stdio" or transport.exit_code() is not None  # a stream can end by itself
        if transport.ended and has_exited and not transport.limit:
            exit = describe_exit(None) if transport.stopped_by_us else transport.describe_end()
            self.late_crashes.append(LateCrash(last.case, exit, stderr_tail(transport)))


def _spoils_session(call: Call) -> bool:
    """Whether the next call needs a new session. An HTTP error ends only one exchange, unless it is a 404."""
    if call.exchange is not None and call.outcome == "http":
        return call.exchange.error is not None or call.exchange.status == 404
    return not call.answered
