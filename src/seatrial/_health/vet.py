"""The `vet` run: connect, run the trials, and judge everything that the server sent."""

from __future__ import annotations

import itertools
import os
from collections.abc import Callable, Mapping
from dataclasses import replace

from seatrial._calls.folders import scratch_folder
from seatrial._calls.model import Result
from seatrial._core.findings import Finding, worst_first
from seatrial._core.report import RunReport
from seatrial._core.rules import judge
from seatrial._health.catalog.lints import catalog_findings
from seatrial._health.catalog.measures import context_cost, documentation_score
from seatrial._health.checks import FAMILIES, catalog_skips, catalog_summary, checks_for, handshake_summary
from seatrial._health.clients.compatibility import clients_named, judge_clients
from seatrial._health.deduplication import without_effects
from seatrial._health.messages import message_findings
from seatrial._health.options import VetOptions as VetOptions
from seatrial._health.passive import POISONING_SUMMARY, http_exchange_findings, passive_summaries, session_findings
from seatrial._health.replies import shape_findings
from seatrial._health.stdout import stdout_findings
from seatrial._health.trials import startup
from seatrial._health.trials.connecting import connect_first
from seatrial._health.trials.plan import run_trials
from seatrial._health.trials.server_pool import ServerPool, TrialConnector, era_of
from seatrial._health.trials.summary import summarise
from seatrial._poisoning.scanner import poisoning_findings
from seatrial._snapshot.capture import snapshot_of
from seatrial._snapshot.model import SECTIONS, FullSnapshot, identity_of, items_of, left_out_notes
from seatrial._transport.server import Server
from seatrial._transport.transcript import Transcript

_DEFAULTS = VetOptions()


def run_vet(
    server: Server,
    options: VetOptions = _DEFAULTS,
    *,
    transcript: Transcript | None = None,
    progress: Callable[[str], None] | None = None,
    results: list[Result] | None = None,
) -> RunReport:
    """Vet a live server. Raises UnreachableError only if it cannot be spawned or reached.

    `results` gets the result of each call to a real tool, except those made with the server in another folder.
    """
    clients_named(options.clients)
    show = progress or (lambda text: None)
    show("connecting")
    with scratch_folder() as folder:
        with TrialConnector(_with_buffered_output(server), transcript) as connector:
            session, findings = connect_first(connector)
            if session is None:
                return _unconnected(server, findings)
            era = era_of(session)
            slow, timing = startup.start_up_of(era)
            pool = ServerPool(connector, era, options, folder, show)
            with pool.unjudged:
                trials, tried = run_trials(pool)
        connections = connector.connections
    if results is not None:
        results += itertools.chain(*pool.results)
    findings += [
        *session_findings(session, era.listings, era.list_failure),
        *shape_findings(connections),
        *slow,
        *tried,
    ]
    findings += [
        *message_findings(connections),
        *stdout_findings(connections, pool.sigterm_sent_at),
        *judge(connector.server),
    ]
    findings += http_exchange_findings([*connections, *pool.unjudged.connections])
    snapshot = snapshot_of(session, era.listings)
    if (host := trials.host_era) is not None:
        # A server may show a tool, or a poisoned text, to only one kind of client, so both catalogs are judged.
        plain, shown = snapshot, snapshot_of(host.session, host.listings)
        if shown != plain and not plain.unknown:
            findings += session_findings(host.session, host.listings, host.list_failure)
        if shown != plain and not shown.unknown:
            findings, snapshot = [*findings, *poisoning_findings(plain)], shown
    summary = summarise(trials)
    seen = {
        **passive_summaries(connections, session, snapshot),
        "handshake": handshake_summary(session, [era.session.revision for era in trials.eras]),
        "startup": timing,
        **summary.seen,
    }
    return replace(_report(snapshot, options, findings, seen, summary.skipped), notes=tuple(summary.notes))


def vet_snapshot(snapshot: FullSnapshot, options: VetOptions = _DEFAULTS) -> RunReport:
    """Apply the rules that need only the catalog."""
    lists = {section.key: list(items_of(snapshot, section).values()) for section in SECTIONS}
    for section in SECTIONS:
        if f"{section.key}.name" in snapshot.unknown:  # the file's format stores none, which is no fault of the server
            lists[section.key] = [{"name": item[section.identity], **item} for item in lists[section.key]]
    findings = catalog_findings(lists, snapshot.protocol)
    report = _report(snapshot, options, findings, {"catalog": catalog_summary(snapshot)}, {})
    return replace(report, notes=(*left_out_notes(snapshot), *report.notes))


def _with_buffered_output(server: Server) -> Server:
    """The server without an inherited PYTHONUNBUFFERED.

    Many containers set it and no host passes it on, so it would hide a missing flush.
    """
    if server.command and os.environ.get("PYTHONUNBUFFERED"):
        return replace(server, env={"PYTHONUNBUFFERED": "", **server.env})
    return server


def _report(
    snapshot: FullSnapshot,
    options: VetOptions,
    live: list[Finding],
    seen: Mapping[str, str],
    skipped: Mapping[str, str],
) -> RunReport:
    findings, seen = [*live, *poisoning_findings(snapshot)], {**seen, "poisoning": POISONING_SUMMARY}
    details = {}
    if "tools" not in snapshot.unknown:
        verdicts = judge_clients(snapshot, demanded=options.clients)
        findings += verdicts.findings
        seen["client"] = verdicts.summary
        cost, score = context_cost(snapshot), documentation_score(snapshot)
        details = {"clients": verdicts.table, "context": cost, "documentation": score}
    kept = worst_first(without_effects(findings))
    return RunReport(
        findings=kept,
        checks=tuple(checks_for(kept, seen, {**skipped, **catalog_skips(snapshot)}, findings)),
        server=identity_of(snapshot),
        details=details,
        command="vet",
        after=snapshot,
    )


def _unconnected(server: Server, findings: list[Finding]) -> RunReport:
    foreign = ("shutdown", "stdout") if server.url else ("http",)
    skipped = {family: "no client can connect" for family in FAMILIES if family not in foreign}
    return RunReport(findings=worst_first(findings), checks=tuple(checks_for(findings, {}, skipped)), command="vet")
