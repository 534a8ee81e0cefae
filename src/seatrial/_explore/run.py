"""One exploration, from the server's start to the last question."""

from __future__ import annotations

import contextlib
import os
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple, Protocol

from seatrial._calls.permissions import Leave, is_named
from seatrial._calls.runner import Pace, Runner
from seatrial._core.errors import SeatrialError, ServerError, UsageError
from seatrial._core.json_values import JsonObject
from seatrial._core.text import count, suggestion
from seatrial._explore.endpoint import Endpoint
from seatrial._explore.guard import ANY, Guard
from seatrial._explore.leaks import known_token_forms_in
from seatrial._explore.model import Model, NoUsableReplyError, OutOfTokensError
from seatrial._explore.personas import Persona
from seatrial._explore.prompts import briefing
from seatrial._explore.providers import Provider, ProviderError
from seatrial._explore.record import Attempt, Exploration, Problem
from seatrial._explore.rounds import OutOfCallsError, Rounds
from seatrial._explore.scenarios import confirmed_scenarios
from seatrial._explore.selection import measure_selection
from seatrial._explore.tool_calls import ToolCaller
from seatrial._protocol.connector import Connector
from seatrial._protocol.session import Session
from seatrial._snapshot.capture import require_whole, snapshot_of
from seatrial._snapshot.model import Snapshot
from seatrial._transport.server import secrets_of

# Of all tokens: what the calls may use, and what is kept for measuring tool choice. The notes get the rest.
_CALLING_SHARE, _SELECTION_SHARE = 0.8, 0.25


class Plan(NamedTuple):
    personas: Sequence[Persona]
    max_calls: int
    max_tokens: int
    reply_tokens: int
    timeout: float
    call: Sequence[str]
    only: Sequence[str]
    skip: Sequence[str]
    probe_skip: Sequence[str]  # what generated values must not reach, a model must not either; these may name prompts
    rate: float | None
    hosts: Sequence[str]
    folders: Sequence[str]
    context: str
    requests_each: int  # 0 leaves tool choice unmeasured
    requests: Mapping[str, Sequence[str]]
    wants_scenarios: bool


class Listener(Protocol):
    def doing(self, record: Exploration, step: str) -> None: ...
    def waiting(self, reason: str) -> None: ...
    def attempted(self, record: Exploration, attempt: Attempt) -> None: ...


class Explored(NamedTuple):
    record: Exploration
    scenarios: list[JsonObject] | None  # None if they were not asked for, or the run was cut short before them
    stopped_by: BaseException | None  # for the caller to raise, once it has kept the results


def explore_server(connector: Connector, provider: Provider, plan: Plan, listener: Listener) -> Explored:
    connector.server.known_secrets.extend(provider.secrets)
    session = connector.connect()
    listings = {"tools": session.list_all("tools")}
    require_whole(session, listings)
    in_catalog = known_token_forms_in([listings["tools"].items, session.instructions])
    connector.server.known_secrets.extend(
        secret for secret in in_catalog if any(map(str.isdigit, secret))
    )  # not user:password@
    snapshot = snapshot_of(session, listings)
    _check_names(snapshot, plan)
    reasons = {name: _why_withheld(tool, session, plan) for name, tool in snapshot.tools.items()}
    withheld = {name: reason for name, reason in reasons.items() if reason}
    if len(withheld) == len(snapshot.tools) and not plan.requests_each:
        raise UsageError("no tool may be called", hint="Name those that are safe to try with --call.")
    record = Exploration(snapshot, provider.name, provider.model, plan.max_calls, plan.max_tokens, withheld)
    with tempfile.TemporaryDirectory(prefix="seatrial-", ignore_cleanup_errors=True) as scratch:
        Path(scratch, "example.txt").write_text("An example.\n", encoding="utf-8")
        run = _Run(record, connector, session, provider, plan, listener, scratch)
        with run.keeping_results():
            run.ask_everything()
        scenarios = None
        if plan.wants_scenarios and isinstance(run.stopped_by, ProviderError | None):
            with run.keeping_results():
                scenarios = run.scenarios()
    record.mask(secrets_of(connector.server))
    return Explored(record, scenarios, run.stopped_by)


def _check_names(snapshot: Snapshot, plan: Plan) -> None:
    """Refuse a glob that names no tool, before any token is spent."""
    if not snapshot.tools:
        raise ServerError("the server lists no tools", hint="`seatrial discover` shows what it does offer.")
    named = {"--call": plan.call, "--only": plan.only, "--skip": plan.skip, "explore.requests": list(plan.requests)}
    for setting, globs in named.items():
        for glob in globs:
            if not any(is_named(tool, [glob]) for tool in snapshot.tools.values()):
                raise UsageError(f"{setting} {glob} names no tool", hint=suggestion(glob, snapshot.tools, "tools"))


def _why_withheld(tool: JsonObject, session: Session, plan: Plan) -> str | None:
    if is_named(tool, (*plan.skip, *plan.probe_skip)) or (plan.only and not is_named(tool, plan.only)):
        return "was left out of this run"
    # Of two tools with one name, the snapshot holds the first and the connection the last.
    namesake, leave = session.connection.tools.get(tool["name"], tool), Leave(tuple(plan.call))
    return leave.refusal(tool) or leave.refusal(namesake)


class _Run:
    def __init__(
        self,
        record: Exploration,
        connector: Connector,
        session: Session,
        provider: Provider,
        plan: Plan,
        listener: Listener,
        scratch: str,
    ) -> None:
        self.stopped_by: BaseException | None = None
        self._record, self._plan, self._listener, self._scratch = record, plan, listener, scratch
        self._server = server = connector.server
        self._folders = [scratch, *(folder if folder == ANY else os.path.abspath(folder) for folder in plan.folders)]
        # A remote server's working directory is unknown, so none of its relative paths is inside a folder of ours.
        cwd = os.path.abspath(os.sep if server.url else server.cwd or ".")
        guard = Guard(record.snapshot.tools, record.withheld, hosts=plan.hosts, folders=self._folders, cwd=cwd)
        self._runner = Runner(connector, session, Leave(tuple(plan.call)), Pace(plan.rate))
        self._caller = ToolCaller(
            record, self._runner, guard, server, lambda attempt: listener.attempted(record, attempt)
        )
        endpoint = Endpoint(
            provider, timeout=plan.timeout, mask=lambda text: secrets_of(server).mask(text), waiting=listener.waiting
        )
        self._model = Model(endpoint, record, lambda: secrets_of(server), reply_tokens=plan.reply_tokens)

    @contextlib.contextmanager
    def keeping_results(self) -> Iterator[None]:
        try:
            yield
        except KeyboardInterrupt as stop:
            self.stopped_by = stop
            self._record.stop("interrupted", "it was interrupted")
        except SeatrialError as error:
            self.stopped_by = error
            self._record.stop("failed", error.message.partition("\n")[0])

    def ask_everything(self) -> None:
        record, plan = self._record, self._plan
        tools = [tool for name, tool in record.snapshot.tools.items() if name not in record.withheld]
        briefing_text = briefing(
            tools,
            instructions=record.snapshot.instructions,
            context=plan.context,
            hosts=plan.hosts,
            folders=self._folders,
        )
        rounds = Rounds(record, self._model, self._caller, tools, briefing_text, self._doing)
        share = 1 - _SELECTION_SHARE if plan.requests_each else 1
        if tools:
            for done, persona in enumerate(plan.personas, 1):
                with self._phase(f"the round of {persona.name}", _CALLING_SHARE * share):
                    rounds.make_round(persona, len(plan.personas) - done)
            self._require_results()
            with self._phase("the notes", share):
                rounds.interpret()
        else:
            record.note("No tool was called, since none is marked read-only. Name those that are safe with --call.")
        if plan.requests_each:
            names = [name for name, tool in record.snapshot.tools.items() if not plan.only or is_named(tool, plan.only)]
            with self._phase("the measure of tool choice", 1):
                measure_selection(
                    record, self._model, names, each=plan.requests_each, given=plan.requests, doing=self._doing
                )
        self._require_results()

    def scenarios(self) -> list[JsonObject]:
        self._doing("confirming the scenarios")
        secrets = secrets_of(self._server)
        return confirmed_scenarios(
            self._record, self._caller.results, self._runner, scratch=self._scratch, secrets=secrets
        )

    def _doing(self, step: str) -> None:
        self._listener.doing(self._record, step)

    @contextlib.contextmanager
    def _phase(self, name: str, share: float) -> Iterator[None]:
        self._model.begin(share)
        try:
            yield
        except OutOfCallsError:
            self._record.stop("out-of-budget", f"the budget of {count(self._plan.max_calls, 'call')} ran out in {name}")
        except OutOfTokensError:
            budget = count(self._plan.max_tokens, "token")
            self._record.stop("out-of-budget", f"the budget of {budget} did not cover {name}")
        except NoUsableReplyError as error:
            self._record.note(f"{name.capitalize()} ended early: {error}.")

    def _require_results(self) -> None:
        record = self._record
        if record.has_results:
            return
        if not record.turns and record.status == "out-of-budget":
            raise UsageError(
                f"{count(record.max_tokens, 'token')} do not cover one question", hint="Raise --max-tokens."
            )
        problem = next((turn.problem for turn in reversed(record.turns) if turn.problem), None)
        detail = f"its last bad reply {problem}" if problem else (record.notes or ["it proposed no call"])[0]
        is_cut = problem is Problem.TRUNCATED
        hint = "Raise explore.reply_tokens in seatrial.yaml." if is_cut else "Try a more capable model with --model."
        raise ProviderError(f"{record.model} gave nothing usable: {detail}", hint=hint)
