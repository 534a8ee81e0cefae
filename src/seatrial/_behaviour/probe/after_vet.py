"""Probing as the last part of `vet`, which has already made a few calls and reported on them."""

from __future__ import annotations

from dataclasses import replace

from seatrial._behaviour.probe.faults import CRASH, ERROR_AS_SUCCESS, HANG, INVALID_ACCEPTED, MALFORMED
from seatrial._behaviour.probe.run import Probe, judged, make_calls
from seatrial._calls.folders import scratch_folder
from seatrial._calls.runner import Caller
from seatrial._calls.settings import ProbeSettings
from seatrial._core.errors import ServerError
from seatrial._core.findings import Finding, Severity, verdict_for, worst_of
from seatrial._core.report import Check, RunReport, joined
from seatrial._core.text import count
from seatrial._protocol.connector import Connector
from seatrial._snapshot.capture import capture_session
from seatrial._transport.server import Server
from seatrial._transport.transcript import Transcript

_OF_SESSIONS = ("errors", "handshake", "http", "stdout", "wire")  # the families whose failures can lose any reply


def probe_after_vet(
    server: Server,
    vetted: RunReport,
    settings: ProbeSettings,
    transcript: Transcript | None = None,
    *,
    resources: bool = True,
) -> RunReport:
    """Vet's report, with the `response` part added. Raises ServerError if the server is lost and no finding says so."""
    if vetted.after is None:
        return _without_answers(vetted, "no client can connect")
    with Connector(server, transcript) as connector, scratch_folder() as folder:
        try:
            session = connector.connect(prefer=vetted.after.protocol)
            snapshot = capture_session(session, resources=resources)
        except ServerError as error:
            report, gone = _without_answers(vetted, error.message), error.message
        else:
            probe = Probe(Caller(connector, session, rate=settings.rate), snapshot, settings, folder)
            report, gone = _with_answers(vetted, probe), probe.prober.gone
    if gone and report.worst is not Severity.BREAKING:
        raise ServerError(gone, hint="Run the server's command by hand to see why.")
    return report


def _with_answers(vetted: RunReport, probe: Probe) -> RunReport:
    """A tool that may write has had its one call, and one that lost a call would only cost another timeout."""
    failures = [f for f in vetted.findings if f.severity is Severity.BREAKING and f.family in _OF_SESSIONS]
    lost = {(found.kind, found.name) for found in failures if found.family == "errors"}
    probe.subjects = [one for one in probe.subjects if one.repeatable and (one.kind, one.name) not in lost]
    make_calls(probe)
    # In vet, a warning counts only under --strict anyway.
    _, probed = judged(probe, strict=True)
    is_shaky = any(not found.name for found in failures)
    fresh = [found for found in probed.findings if not _is_told(found, vetted, is_shaky)]
    notes = tuple(note for note in vetted.notes if not note.startswith("Not called: "))
    whole = joined(replace(vetted, notes=notes), replace(probed, findings=tuple(fresh)))
    changed = {"response", *(found.family for found in fresh)}
    return replace(whole, checks=tuple(_recounted(one, whole) if one.id in changed else one for one in whole.checks))


def _without_answers(vetted: RunReport, reason: str) -> RunReport:
    return joined(vetted, RunReport(checks=(Check(id="response", status="skipped", summary=reason),)))


def _is_told(found: Finding, vetted: RunReport, is_shaky: bool) -> bool:
    if found.rule in (CRASH.id, HANG.id):
        return is_shaky
    if found.rule == MALFORMED.id:
        method = "prompts/get" if found.kind == "prompt" else "resources/read"
        return any(told.id == f"wire.result-shape:{method}" for told in vetted.findings)
    same_cause = (found.rule, "errors.invalid-accepted") if _is_over_invalid_call(found) else (found.rule,)
    return any(told.rule in same_cause and told.name == found.name for told in vetted.findings)


def _is_over_invalid_call(found: Finding) -> bool:
    return found.rule == INVALID_ACCEPTED.id or (
        found.rule == ERROR_AS_SUCCESS.id and not found.message.endswith("on a valid call")
    )


def _recounted(check: Check, report: RunReport) -> Check:
    problems = [f for f in report.findings if f.family == check.id and f.severity is not Severity.INFO]
    if problems:
        return replace(check, status=verdict_for(worst_of(problems)), summary=count(len(problems), "problem"))
    return check if check.status == "skipped" else replace(check, status="pass")
