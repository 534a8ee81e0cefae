"""Which trials share a process, and which run side by side."""

from __future__ import annotations

import os
import threading
import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from functools import partial

from seatrial._calls.model import Case
from seatrial._core.findings import Finding, Severity
from seatrial._core.rules import Rule, judge, register
from seatrial._core.text import duration, visible
from seatrial._health.evidence import OutputSince, failure_evidence
from seatrial._health.http.statuses import SHARED_TRANSPORT
from seatrial._health.http.trials import http_findings
from seatrial._health.listings import list_failed
from seatrial._health.passive import session_findings
from seatrial._health.trials import shutdown, startup, versions
from seatrial._health.trials.apps import app_steps
from seatrial._health.trials.environment import environment_findings
from seatrial._health.trials.malformed import malformed_steps
from seatrial._health.trials.methods import method_steps, notification_steps
from seatrial._health.trials.outages import died_when_quiet, dies_of_get, outage_findings
from seatrial._health.trials.processes import processor_seconds
from seatrial._health.trials.request_forms import form_steps, pipe_steps
from seatrial._health.trials.server_pool import Era, ServerPool, SessionSpec, TrialsStoppedError, cannot_restart, era_of
from seatrial._health.trials.startup import cause_of
from seatrial._health.trials.step_runner import REPEATED, StepRunner, crash_after
from seatrial._health.trials.steps import Failure, Step, failure_findings
from seatrial._health.trials.tools import ToolTrials
from seatrial._health.trials.waiting import in_background, pause, stdio_of, wait_for_exit
from seatrial._protocol.connection import Call
from seatrial._protocol.failures import what_happened
from seatrial._protocol.revisions import NEWEST_LEGACY, is_modern
from seatrial._transport.server import Server, ServerObject
from seatrial._transport.start_values import has_placeholder

_SECOND_COPY_DELAY = 0.8  # a second copy may fail a moment after its handshake; this passes within the quiet spell
_TAKEOVER_DELAY = 0.3  # for the first copy to notice a second, and give way to it

IDLE = register(
    "wire.idle",
    Severity.BREAKING,
    why="A client may say nothing for hours, and expects the server to be there afterwards.",
    fix="Block on stdin until it really ends: a pause or an empty read is not its end. Look for a timer that fails.",
    spec="2025-11-25/basic/lifecycle#shutdown",
)


@dataclass
class JobLog:
    """What one job found. Each has its own, so that the order of findings does not depend on timing."""

    findings: list[Finding] = field(default_factory=list)
    runners: list[StepRunner] = field(default_factory=list)
    failures: list[Failure] = field(default_factory=list)
    stop_reason: str = ""  # why it could not finish


class Trials:
    """One run of all trials: side by side, or `alone`, with one process or client at a time."""

    def __init__(self, pool: ServerPool, *, alone: bool, skip: Iterable[str] = ()) -> None:
        self.pool, self._alone = pool, alone
        self.eras = [pool.first_era]
        self.host_era: Era | None = None  # what a client with all capabilities was shown
        self.tools = ToolTrials(pool, pool.first_era, named=True, skip=skip)
        pool.results.append(self.tools.results)
        self.logs: list[JobLog] = []
        self.exit = ""  # how it shut down
        self.http_tried = False
        self._idle_failure: Failure | None = None
        self._second_copy_tested = threading.Event()
        self._first_calls_made = threading.Event()

    def run(self) -> None:
        pool, era = self.pool, self.pool.first_era
        jobs: list[Callable[[JobLog], None]] = [self._first_client, self._current_client]
        if pool.server.protocol is None:
            jobs.append(self._other_revisions)
            probed = era.session.connection.calls[0].method == "server/discover"
            if pool.is_stdio and not probed:
                jobs.append(lambda log: log.failures.extend(versions.probe_failures(pool)))
        if not pool.is_stdio:
            jobs.append(self._faulty_client)
        elif not pool.is_in_process:
            jobs.append(self._host_environment)
        self.logs = [JobLog() for _ in jobs]
        # Over HTTP all clients share one process, so a crash could not be blamed on one of several.
        if self._alone or not pool.is_stdio:
            for job, log in zip(jobs, self.logs, strict=True):
                self._run_job(job, log)
        else:
            for running in [in_background(partial(self._run_job, *pair)) for pair in zip(jobs, self.logs, strict=True)]:
                running.result()

    @property
    def findings(self) -> list[Finding]:
        sources: list[StepRunner | JobLog] = [*(runner for log in self.logs for runner in log.runners), *self.logs]
        failures = [failure for source in sources for failure in source.failures]
        if end := self._idle_failure or next((failure for failure in failures if failure.step.key == REPEATED), None):
            # A server that ends by itself does so in the middle of other steps too.
            failures = [
                end,
                *(failure for failure in failures if (failure.kind, failure.exit_code) != (end.kind, end.exit_code)),
            ]
        found = [found for source in sources for found in source.findings]
        return [*failure_findings(failures), *found]

    @property
    def ends_by_itself(self) -> bool:
        return self._idle_failure is not None

    def ended_by_other_copy(self) -> Failure | None:
        """The first process's end during the quiet spell, if it was caused by the others rather than by the quiet."""
        if self._idle_failure is None or self._alone or not self.pool.is_stdio:
            return None
        runner = StepRunner(self.pool, self.pool.first_era)
        try:
            return None if self._idle(runner, self.pool.options.idle + 1) else self._idle_failure
        except TrialsStoppedError:
            return None
        finally:
            runner.discard()

    def _run_job(self, job: Callable[[JobLog], None], log: JobLog) -> None:
        try:
            job(log)
        except TrialsStoppedError as error:
            log.stop_reason = str(error)
        finally:
            if job == self._first_client:
                self._first_calls_made.set()
            if job == self._current_client:
                self._second_copy_tested.set()
            for runner in log.runners:
                if self.pool.is_stdio or runner is not self.logs[0].runners[0]:
                    runner.discard()

    def _add_runner(self, log: JobLog, runner: StepRunner) -> StepRunner:
        log.runners.append(runner)
        return runner

    def _first_client(self, log: JobLog) -> None:
        """Leave the first process idle while the others start, then send it requests, and close its stdin."""
        pool, era = self.pool, self.pool.first_era
        is_gone = era.session.connection.transport.ended
        runner = self._add_runner(log, StepRunner(pool, era, session=None if is_gone else era.session))
        pool.progress("staying quiet")
        if pool.is_stdio:
            self._idle_failure = self._idle(runner, pool.options.idle, await_second_start=not self._alone)
        else:
            self._http_trials(log, era, runner)
        runner.require_answers()
        runner.run_all(method_steps(era), self.tools.steps())
        self._first_calls_made.set()
        if pool.is_stdio and not pool.is_in_process:
            # A second copy that fails late can be told from a crash only while the first still runs.
            if not (self._alone or self._second_copy_tested.is_set()):
                self._second_copy_tested.wait()
                runner.require_answers()
            self.exit = self._close_stdin(log, runner)
        log.findings += judge(era.session.connection.transport)

    def _idle(self, runner: StepRunner, seconds: float, *, await_second_start: bool = False) -> Failure | None:
        connection = runner.session.connection
        output = OutputSince(connection)
        pause(connection, seconds)
        if await_second_start and not self.pool.second_start_tried.is_set():
            self.pool.second_start_tried.wait(self.pool.server.timeout)
            wait_for_exit(connection, min(seconds, _TAKEOVER_DELAY))
        liveness = runner.check_liveness(self.pool.reply_timeout)
        if liveness.outcome == "result":
            return None
        evidence = output.failure_evidence(liveness) or failure_evidence(liveness)
        runner.discard()
        runner.require_answers()
        step = Step("", f"a quiet spell of {duration(self.pool.options.idle)}", lambda session: [], IDLE)
        if liveness.outcome == "ended":
            return crash_after(step, [] if self.pool.is_stdio else [liveness.raw], liveness, output)
        return Failure(step, "hang", f"after {step.what}, {what_happened(liveness)}", [], evidence)

    def _http_trials(self, log: JobLog, era: Era, quiet: StepRunner | None = None) -> None:
        began = time.perf_counter()
        self.pool.progress("trying its HTTP")
        findings, tried = http_findings(self.pool.unjudged, era.session, era.liveness_method)
        log.findings += findings
        self.http_tried |= tried
        if any(found.rule == SHARED_TRANSPORT.id for found in log.findings):
            self.pool.halt_reason = "the server cannot serve two clients"
        elif dies_of_get(self.pool):  # which clients send unasked, so each later step would be blamed in turn
            self.pool.halt_reason = "a GET brings the server down"
        if self.pool.halt_reason:
            raise TrialsStoppedError(self.pool.halt_reason)
        if quiet is not None:
            connection = quiet.session.connection
            failure = self._idle(quiet, began + self.pool.options.idle - time.perf_counter())
            # Over streamable HTTP, a lost session has its own rule.
            if self.pool.connector.transport_name == "sse" or died_when_quiet(self.pool, connection):
                self._idle_failure = failure

    def _close_stdin(self, log: JobLog, runner: StepRunner) -> str:
        self.pool.progress("closing its stdin")
        findings, seen = shutdown.close_stdin(runner)
        log.findings += findings
        return seen

    def _current_client(self, log: JobLog) -> None:
        """Act as a client with all capabilities: send messages in every form, and over stdio then broken ones."""
        pool, era = self.pool, self.pool.first_era
        session, refusals = versions.start_as_current_client(pool, era.spec)
        log.findings += refusals
        if isinstance(session, Call):
            raise cannot_restart(session)
        log.findings += versions.early_request_findings(session)
        runner = self._add_runner(log, StepRunner(pool, era, era.spec._replace(full=not refusals), session))
        if not runner.is_answering() and not refusals:
            runner.discard()
            log.findings += versions.working_only_when_plain(runner)
        runner.require_answers()
        if runner.spec.full:
            self.host_era = era_of(runner.session)
            if not all(listed.pages[-1].answered for listed in self.host_era.listings.values()):
                runner.discard()  # or the next step would be blamed for what the list did
        crash_delay = min(pool.options.idle, _SECOND_COPY_DELAY)
        last = (*pipe_steps(era), *malformed_steps(era, calls=not pool.options.no_calls)) if pool.is_stdio else ()
        apps = app_steps(self.host_era or era)  # a server may name its apps only to a client that can show them
        runner.run_all(apps, notification_steps(era), form_steps(runner), last, crash_delay=crash_delay)
        self._second_copy_tested.set()
        if pool.is_stdio and not pool.is_in_process:
            pool.progress("sending SIGTERM")
            log.findings += shutdown.send_sigterm(runner)

    def _host_environment(self, log: JobLog) -> None:
        pool, starts = self.pool, len(self.logs) - 1
        if not self._alone and starts > (os.cpu_count() or 1):
            # This job is the shortest, so its start leaves the processors to the others for as long as they need them.
            pool.second_start_tried.wait(processor_seconds(stdio_of(pool.first_era.session.connection)))
        log.findings.extend(environment_findings(pool, self._working_calls))

    def _working_calls(self) -> list[Case]:
        """The valid calls that worked in the first process, once it has had them all."""
        self._first_calls_made.wait()
        return [result.case for result in self.tools.valid if result.succeeded]

    def _faulty_client(self, log: JobLog) -> None:
        """Send malformed messages over HTTP. This comes last, since nobody restarts a server that it brings down."""
        runner = self._add_runner(log, StepRunner(self.pool, self.pool.first_era))
        runner.require_answers()
        runner.run_all(malformed_steps(self.pool.first_era, calls=not self.pool.options.no_calls))

    def _other_revisions(self, log: JobLog) -> None:
        pool, era = self.pool, self.pool.first_era
        if is_modern(era.session.revision):
            pool.progress(f"speaking {NEWEST_LEGACY}")
            session = pool.start(SessionSpec(NEWEST_LEGACY, modern=False))
            if isinstance(session, Call):
                log.findings.append(versions.no_legacy_finding(pool, session))
                return
            era = era_of(session)
            self.eras.append(era)
            runner = self._add_runner(log, StepRunner(pool, era, session=session))
            log.findings += [
                *session_findings(session, era.listings, era.list_failure),
                *versions.era_differences(pool.first_era, era),
            ]
            if not pool.is_stdio:
                self._http_trials(log, era)
            runner.require_answers()
            runner.run_all(notification_steps(era), form_steps(runner), crash_delay=0)
            tools = ToolTrials(pool, era)
            pool.results.append(tools.results)
            runner.require_answers()
            runner.run_all(method_steps(era), tools.steps())
            is_process = pool.is_stdio and not pool.is_in_process
            negotiates = is_process and versions.negotiates_again(runner)
            if is_process:
                self._close_stdin(log, runner)
            runner.discard()
            if negotiates:
                return
        log.findings += versions.negotiation_findings(pool, era)


def run_trials(pool: ServerPool) -> tuple[Trials, list[Finding]]:
    """Run the trials side by side, and again one at a time if the server cannot run twice at once."""
    trials = Trials(pool, alone=_shares_state(pool.server))
    unusable = _halt_if_child_reads_stdin(pool) or _halt_if_nothing_works(pool)
    trials.run()
    if pool.halt_reason and pool.is_stdio:
        return trials, unusable
    failed_start = pool.failed_start
    ended_by_copy = None if failed_start else trials.ended_by_other_copy()
    if not pool.is_stdio:
        failures = [failure for log in trials.logs for runner in log.runners for failure in runner.failures]
        return trials, [*trials.findings, *outage_findings(pool, failures)]
    if not (failed_start or ended_by_copy):
        return trials, trials.findings
    pool.reset()
    written = trials.tools.written  # their calls are not made again, so their findings stand
    alone = Trials(pool, alone=True, skip=written)
    alone.run()
    findings = [*alone.findings, *(found for found in trials.findings if found.name in written)]
    if alone.ends_by_itself and (failed_start is None or failed_start.method != "initialize"):
        return alone, findings
    if failed_start is None:
        assert ended_by_copy is not None
        found = startup.SECOND_INSTANCE.finding("a second copy ends the first", evidence=ended_by_copy.output)
    elif pool.failed_start is None:
        found = _failed_start_finding(startup.SECOND_INSTANCE, "beside a running copy", failed_start)
    else:
        found = _failed_start_finding(startup.RESTART, "started again", pool.failed_start)
    return alone, [found, *findings]


def _shares_state(server: Server) -> bool:
    """Whether starts side by side would be in each other's way through no fault of the server's."""
    steps = (server.setup, server.teardown)
    return isinstance(server, ServerObject) or (any(steps) and not has_placeholder(*steps, *server.env.values()))


def _halt_if_child_reads_stdin(pool: ServerPool) -> list[Finding]:
    """Halt if a child takes requests from stdin, since each trial would be blamed for that in turn."""
    era = pool.first_era
    if pool.is_stdio and (found := shutdown.request_read_by_child(era.session.connection, era.liveness_method)):
        pool.halt_reason = "a child process takes requests"
        era.session.connection.close()
        return [found]
    return []


def _halt_if_nothing_works(pool: ServerPool) -> list[Finding]:
    """Halt if the liveness request fails before any step, since each trial would be blamed for that."""
    era = pool.first_era
    answered = all(listed.pages[-1].answered for listed in era.listings.values())
    if answered and not (pool.is_stdio and era.liveness_method.endswith("/list")):
        return []
    runner = StepRunner(pool, era, session=era.session)
    try:
        if not answered:
            runner.discard()
        output = OutputSince(runner.session.connection)
        if (liveness := runner.check_liveness(pool.reply_timeout)).outcome == "result":
            return []
        pool.halt_reason = what_happened(liveness)
        return (
            [list_failed(liveness, f"asked again, {pool.halt_reason}", output.failure_evidence(liveness))]
            if answered
            else []
        )
    except TrialsStoppedError as error:
        pool.halt_reason = str(error)
        return []
    finally:
        if pool.halt_reason or not answered:
            runner.discard()
        pool.second_start_tried.clear()


def _failed_start_finding(rule: Rule, when: str, call: Call) -> Finding:
    found = rule.finding(f"{when}, {what_happened(call)}", evidence=failure_evidence(call))
    cause = cause_of(call)
    return (
        replace(found, message=f"{found.message}: {visible(cause.text)}")
        if cause and call.outcome == "ended"
        else found
    )
