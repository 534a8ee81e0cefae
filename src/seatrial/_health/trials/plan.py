"""Which trials share a process, and which run side by side."""

from __future__ import annotations

import time
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import partial

from seatrial._core.findings import Finding, Severity
from seatrial._core.rules import Rule, register
from seatrial._core.text import duration, visible
from seatrial._health.passive import session_findings
from seatrial._health.promises import LIST_FAILED, failure_evidence
from seatrial._health.trials import shutdown, startup, versions
from seatrial._health.trials.entry import cause_of
from seatrial._health.trials.environment import calls_lost_elsewhere, elsewhere_findings
from seatrial._health.trials.malformed import malformed_steps
from seatrial._health.trials.methods import method_steps, notification_steps
from seatrial._health.trials.reading import form_steps, pipe_steps
from seatrial._health.trials.server_pool import Era, Opening, ServerPool, StuckError, cannot_restart, era_of
from seatrial._health.trials.step_runner import WORN_OUT, Bench, crash_after
from seatrial._health.trials.steps import CRASH, HANG, SOUND_IDS, Loss, Step, loss_findings
from seatrial._health.trials.tools import ToolTrials
from seatrial._health.trials.waiting import in_background, pause
from seatrial._protocol.connection import Call
from seatrial._protocol.failures import what_happened
from seatrial._protocol.revisions import NEWEST_LEGACY, is_modern

_SECOND_LIFE = 0.8  # a second copy may fail a moment after its handshake; this passes within the quiet spell

IDLE = register(
    "wire.idle",
    Severity.BREAKING,
    why="A client may say nothing for hours, and expects the server to be there afterwards.",
    fix="Block on stdin until it really ends: a pause or an empty read is not its end. Look for a timer that fails.",
    spec="2025-11-25/basic/lifecycle#shutdown",
)


@dataclass
class Lane:
    """What one line of trials found. Each has its own, so that the order of findings does not hang on timing."""

    findings: list[Finding] = field(default_factory=list)
    benches: list[Bench] = field(default_factory=list)
    losses: list[Loss] = field(default_factory=list)
    stuck: str = ""  # why it could not finish


class Trials:
    """One run of all trials: side by side, or `alone`, with one process or client at a time."""

    def __init__(self, site: ServerPool, folder: str, *, alone: bool) -> None:
        self.site, self._folder, self._alone = site, folder, alone
        self.eras = [site.home]
        self.tools = ToolTrials(site.home, site.options, folder)
        self._tools_elsewhere = ToolTrials(site.home, site.options, folder)
        self.lanes: list[Lane] = []
        self.exit = ""  # how it shut down
        self._idle_loss: Loss | None = None

    def run(self) -> None:
        site, home = self.site, self.site.home
        jobs: list[Callable[[Lane], None]] = [self._first_client, self._current_client]
        if site.server.protocol is None:
            jobs.append(self._other_revisions)
            probed = home.session.connection.calls[0].method == "server/discover"
            if site.is_stdio and not probed:
                jobs.append(lambda lane: lane.losses.extend(versions.probe_losses(site)))
        if site.is_stdio:
            jobs.append(lambda lane: lane.findings.extend(elsewhere_findings(site, self._tools_elsewhere)))
        else:
            jobs.append(self._faulty_client)
        self.lanes = [Lane() for _ in jobs]
        # Over HTTP all clients share one process, so a crash could not be blamed on one of several.
        if self._alone or not site.is_stdio:
            for job, lane in zip(jobs, self.lanes, strict=True):
                self._run_lane(job, lane)
        else:
            for running in [
                in_background(partial(self._run_lane, *pair)) for pair in zip(jobs, self.lanes, strict=True)
            ]:
                running.result()

    @property
    def findings(self) -> list[Finding]:
        sources: list[Bench | Lane] = [*(bench for lane in self.lanes for bench in lane.benches), *self.lanes]
        losses = [loss for source in sources for loss in source.losses]
        if end := self._idle_loss or next((loss for loss in losses if loss.step.key == WORN_OUT), None):
            # A server that ends by itself does so in the middle of other steps too.
            losses = [end, *(loss for loss in losses if (loss.how, loss.exit_code) != (end.how, end.exit_code))]
        found = [found for source in sources for found in source.findings]
        return [*loss_findings(losses), *found, *calls_lost_elsewhere(self.tools, self._tools_elsewhere)]

    @property
    def ends_by_itself(self) -> bool:
        return self._idle_loss is not None

    def was_pushed_out(self) -> Loss | None:
        """The first process's end during the quiet spell, if it was caused by the others rather than by the quiet."""
        if self._idle_loss is None or self._alone or not self.site.is_stdio:
            return None
        bench = Bench(self.site, self.site.home)
        try:
            return None if self._stay_quiet(bench, self.site.options.idle + 1) else self._idle_loss
        except StuckError:
            return None
        finally:
            bench.discard()

    def _run_lane(self, job: Callable[[Lane], None], lane: Lane) -> None:
        try:
            job(lane)
        except StuckError as error:
            lane.stuck = str(error)
        finally:
            for bench in lane.benches:
                if self.site.is_stdio or bench is not self.lanes[0].benches[0]:
                    bench.discard()

    def _bench(self, lane: Lane, bench: Bench) -> Bench:
        lane.benches.append(bench)
        handshake = bench.era.session.handshake
        if not handshake.has_own_id(handshake.replies[0].message):
            bench.failed.add(SOUND_IDS)
        return bench

    def _first_client(self, lane: Lane) -> None:
        """The first process stays quiet while the others start. Then it works, and is asked to leave."""
        site, home = self.site, self.site.home
        is_gone = home.session.connection.transport.ended
        bench = self._bench(lane, Bench(site, home, session=None if is_gone else home.session))
        site.progress("staying quiet")
        if site.is_stdio:
            self._idle_loss = self._stay_quiet(bench, site.options.idle)
            if not self._alone:
                site.second_start_tried.wait(site.server.timeout)
        else:
            self._http_trials(lane, home, bench)
        self.exit = self._work(lane, bench, self.tools, writing=True)
        lane.findings += startup.stderr_findings(home)

    def _stay_quiet(self, bench: Bench, seconds: float) -> Loss | None:
        pause(bench.session.connection, seconds)
        marker = bench.send_marker(self.site.patience)
        if marker.outcome == "result":
            return None
        bench.discard()
        bench.require_answers()
        step = Step("", f"a quiet spell of {duration(self.site.options.idle)}", lambda session: [], IDLE)
        if marker.outcome == "ended":
            return crash_after(step, [] if self.site.is_stdio else [marker.raw], marker)
        return Loss(step, "hang", f"after {step.what}, {what_happened(marker)}", [], failure_evidence(marker))

    def _http_trials(self, lane: Lane, era: Era, quiet: Bench | None = None) -> None:
        from seatrial._health.http.statuses import SHARED_TRANSPORT
        from seatrial._health.http.trials import http_findings

        began = time.monotonic()
        self.site.progress("trying its HTTP")
        lane.findings += http_findings(self.site.aside, era.session, era.marker)
        if any(found.rule == SHARED_TRANSPORT.id for found in lane.findings):
            self.site.halted = "the server cannot serve two clients"
            raise StuckError(self.site.halted)
        if quiet is not None:
            loss = self._stay_quiet(quiet, began + self.site.options.idle - time.monotonic())
            self._idle_loss = (
                loss if self.site.connector.transport_name == "sse" else None
            )  # a lost session has its rule

    def _work(self, lane: Lane, bench: Bench, tools: ToolTrials, *, writing: bool) -> str:
        bench.require_answers()
        bench.run_all(method_steps(bench.era), tools.steps(writing=writing))
        if not self.site.is_stdio:
            return ""
        self.site.progress("closing its stdin")
        findings, seen = shutdown.close_stdin(bench)
        lane.findings += findings
        return seen

    def _current_client(self, lane: Lane) -> None:
        """A client with all capabilities, which sends messages in every form, and over stdio at last broken ones."""
        site, home = self.site, self.site.home
        session, refusals = versions.start_as_current_client(site, home.opening)
        lane.findings += refusals
        if isinstance(session, Call):
            raise cannot_restart(session)
        lane.findings += versions.early_request_findings(session)
        bench = self._bench(lane, Bench(site, home, home.opening._replace(full=not refusals), session))
        if not bench.is_answering() and not refusals:
            bench.discard()
            lane.findings += versions.working_only_when_plain(bench)
        bench.require_answers()
        aftermath = min(site.options.idle, _SECOND_LIFE)
        last = (*pipe_steps(home), *malformed_steps(home, calls=not site.options.no_calls)) if site.is_stdio else ()
        bench.run_all(notification_steps(home), form_steps(home), last, aftermath=aftermath)
        if site.is_stdio:
            site.progress("sending SIGTERM")
            lane.findings += shutdown.send_sigterm(bench)

    def _faulty_client(self, lane: Lane) -> None:
        """Nobody restarts an HTTP server, so what is likeliest to bring it down comes after all else."""
        bench = self._bench(lane, Bench(self.site, self.site.home))
        bench.require_answers()
        bench.run_all(malformed_steps(self.site.home, calls=not self.site.options.no_calls))

    def _other_revisions(self, lane: Lane) -> None:
        site, era = self.site, self.site.home
        if is_modern(era.session.revision):
            site.progress(f"speaking {NEWEST_LEGACY}")
            session = site.start(Opening(NEWEST_LEGACY, modern=False))
            if isinstance(session, Call):
                lane.findings.append(versions.no_legacy_finding(site, session))
                return
            era = era_of(session)
            self.eras.append(era)
            bench = self._bench(lane, Bench(site, era, session=session))
            lane.findings += [*session_findings(session, era.listings), *versions.era_differences(site.home, era)]
            if not site.is_stdio:
                self._http_trials(lane, era)
            bench.require_answers()
            bench.run_all(notification_steps(era), form_steps(era), aftermath=0)
            self._work(lane, bench, ToolTrials(era, site.options, self._folder), writing=False)
            bench.discard()
        lane.findings += versions.negotiation_findings(site, era)


def run_trials(site: ServerPool, folder: str) -> tuple[Trials, list[Finding]]:
    """Side by side; and again one at a time if the server turns out not to run twice at once."""
    trials = Trials(site, folder, alone=False)
    unusable = _halt_if_requests_are_stolen(site) or _halt_if_nothing_works(site)
    trials.run()
    if site.halted and site.is_stdio:
        return trials, unusable
    blocked = site.blocked
    pushed_out = None if blocked else trials.was_pushed_out()
    if not site.is_stdio:
        return trials, [*trials.findings, *_went_down(trials)]
    if not (blocked or pushed_out):
        return trials, trials.findings
    site.start_afresh()
    alone = Trials(site, folder, alone=True)
    alone.run()
    if alone.ends_by_itself and (blocked is None or blocked.method != "initialize"):
        return alone, alone.findings
    if blocked is None:
        assert pushed_out is not None
        found = startup.SECOND_INSTANCE.finding("a second copy ends the first", evidence=pushed_out.left_behind)
    elif site.blocked is None:
        found = _blocked(startup.SECOND_INSTANCE, "beside a running copy", blocked)
    else:
        found = _blocked(startup.RESTART, "started again", site.blocked)
    return alone, [found, *alone.findings]


def _halt_if_requests_are_stolen(site: ServerPool) -> list[Finding]:
    """Where a child reads stdin too, any request may be lost, and each trial would be blamed in turn."""
    if site.is_stdio and (found := shutdown.stolen_request(site.home.session.connection, site.home.marker)):
        site.halted = "a child process takes requests"
        site.home.session.connection.close()
        return [found]
    return []


def _halt_if_nothing_works(site: ServerPool) -> list[Finding]:
    """Every trial leans on the marker, so it must work without one. Otherwise each would be blamed for it."""
    home = site.home
    answered = all(listed.pages[-1].answered for listed in home.listings.values())
    if answered and not (site.is_stdio and home.marker.endswith("/list")):
        return []
    bench = Bench(site, home, session=home.session)
    try:
        if not answered:
            bench.discard()
        if (marker := bench.send_marker(site.patience)).outcome == "result":
            return []
        site.halted = what_happened(marker)
        again = LIST_FAILED.finding(f"asked again, {site.halted}", key=marker.method, evidence=failure_evidence(marker))
        return [again] if answered else []
    except StuckError as error:
        site.halted = str(error)
        return []
    finally:
        if site.halted or not answered:
            bench.discard()
        site.second_start_tried.clear()


def _went_down(trials: Trials) -> list[Finding]:
    """An HTTP server that is gone although no step was blamed fell in the HTTP trials or a handshake."""
    blocked = trials.site.blocked
    blamed = any(bench.losses for lane in trials.lanes for bench in lane.benches)
    if blocked is None or blamed or (blocked.exchange and blocked.exchange.status):
        return []
    from seatrial._health.http.evidence import last_words

    request, evidence = last_words([*trials.site.connector.connections, *trials.site.aside.connections])
    rule, fate = (HANG, "stopped answering") if blocked.outcome == "timeout" else (CRASH, "went down")
    message = f"the server {fate}, and the first request that it left unanswered was {request}"
    return [rule.finding(message, key="unexplained", evidence=evidence)]


def _blocked(rule: Rule, when: str, call: Call) -> Finding:
    found = rule.finding(f"{when}, {what_happened(call)}", evidence=failure_evidence(call))
    cause = cause_of(call)
    return (
        replace(found, message=f"{found.message}: {visible(cause.text)}")
        if cause and call.outcome == "ended"
        else found
    )
