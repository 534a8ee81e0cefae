"""Trials of the handshake as other clients make it: older, newer, more capable, or opening with a probe."""

from __future__ import annotations

from collections.abc import Iterator

from seatrial._core.findings import Finding, Severity
from seatrial._core.rules import register
from seatrial._core.text import listing, visible
from seatrial._health.clients.limits import PROBE_SECONDS
from seatrial._health.deduplication import causes_of
from seatrial._health.evidence import OutputSince, exchange_evidence, failure_evidence, reply_evidence
from seatrial._health.listings import STRICT, UNKNOWN_VERSION, strict_finding, version_findings
from seatrial._health.trials.server_pool import FULL_CAPABILITIES, FULL_INFO, FUTURE, Era, ServerPool, SessionSpec
from seatrial._health.trials.step_runner import StepRunner, crash_after
from seatrial._health.trials.steps import UNKNOWN_METHOD, Failure, Step
from seatrial._health.trials.waiting import await_reply, pause, wait_for
from seatrial._protocol.connection import Call
from seatrial._protocol.failures import what_happened
from seatrial._protocol.handshake import send_discover, send_initialize, versions_offered
from seatrial._protocol.revisions import LEGACY, NEWEST, NEWEST_LEGACY, UNSUPPORTED_VERSION
from seatrial._protocol.session import Session
from seatrial._transport.stdio import StdioTransport

_NEGOTIATION = "2025-11-25/basic/lifecycle#version-negotiation"
_COMPATIBILITY = "2026-07-28/basic/versioning#backward-compatibility-with-initialization-based-versions"

VERSION_REFUSED = register(
    "handshake.version-refused",
    Severity.WARNING,
    why="A client whose revision gets an error cannot connect, although it may speak the server's as well.",
    fix="Answer initialize with the newest revision that you speak, and let the client decide.",
    spec=_NEGOTIATION,
)
VERSION_ECHOED = register(
    "handshake.version-echoed",
    Severity.WARNING,
    why="A server that agrees to any revision promises future clients things that it does not do.",
    fix="Echo the client's revision only if you speak it; otherwise answer with your newest.",
    spec=_NEGOTIATION,
)
NO_LEGACY = register(
    "handshake.no-legacy",
    Severity.WARNING,
    why="A client that opens with initialize has no way to move on to 2026-07-28, and many still do.",
    fix="Answer initialize as well; the official SDKs serve both eras.",
    spec=_COMPATIBILITY,
)
PROBE = register(
    "handshake.probe",
    Severity.BREAKING,
    why="Current clients open with server/discover, and fall back to initialize on the same pipe. Silence costs "
    f"{PROBE_SECONDS[0].client} {PROBE_SECONDS[0].value} s, and an exit costs the connection.",
    fix="Answer a method that you do not know with an error, before initialize too, and keep reading.",
    spec="2026-07-28/basic/transports/stdio#backward-compatibility",
)
VERSION_UNCHECKED = register(
    "handshake.version-unchecked",
    Severity.WARNING,
    why="A newer client learns from error -32022 that it must fall back, and which revisions it may use.",
    fix="Answer a request in an unknown revision with error -32022, and list the revisions in data.supported.",
    spec="2026-07-28/basic/versioning#protocol-version-negotiation",
)
STATEFUL = register(
    "handshake.discovery-demanded",
    Severity.BREAKING,
    why="In 2026-07-28 each request stands alone, and a client that knows the server skips server/discover.",
    fix="Serve each request from its own _meta, whatever came before it.",
    spec="2026-07-28/basic#statelessness",
)
ERAS_DIFFER = register(
    "catalog.eras-differ",
    Severity.WARNING,
    why="Which tools a user gets then depends on the age of their client.",
    fix="Register the same tools for both eras.",
    spec=_COMPATIBILITY,
)

_PROBE_STEP = Step("", "server/discover as the first message", lambda session: [], PROBE, group=UNKNOWN_METHOD)


def start_as_current_client(pool: ServerPool, spec: SessionSpec) -> tuple[Session | Call, list[Finding]]:
    """Start a session with all that a current client declares. If that is refused, start a plain one, and say so."""
    outcome = pool.start(spec._replace(full=True))
    if isinstance(outcome, Session):
        return outcome, []
    plain = pool.start(spec)
    if isinstance(plain, Call):
        return plain, []
    return plain, [strict_finding(outcome)]


def early_request_findings(session: Session) -> Iterator[Finding]:
    """Judge the replies to what a current client sent before server/discover."""
    if session.connection.calls[0] is session.handshake:
        return
    future, undiscovered = session.connection.calls[:2]
    if (future.error or {}).get("code") != UNSUPPORTED_VERSION:
        what = "a result" if future.outcome == "result" else "no error -32022"
        yield VERSION_UNCHECKED.finding(f"a client of {FUTURE} gets {what}", evidence=exchange_evidence(future))
    elif not versions_offered(future):
        message = f"a client of {FUTURE} gets error -32022, but no revisions in data.supported"
        yield VERSION_UNCHECKED.finding(message, evidence=exchange_evidence(future))
    if undiscovered.outcome == "error" and session.call(undiscovered.method).outcome == "result":
        message = f"{undiscovered.method} works only after server/discover"
        yield STATEFUL.finding(message, evidence=exchange_evidence(undiscovered))


def working_only_when_plain(runner: StepRunner) -> Iterator[Finding]:
    """Report a server that takes the handshake but fails on a capability. The runner goes on without them."""
    liveness = runner.check_liveness(runner.pool.reply_timeout)
    if liveness.outcome != "result":
        runner.discard()
        runner.spec = runner.spec._replace(full=False)
        runner.require_answers()
        message = f"for a client with current capabilities, {what_happened(liveness)}"
        yield STRICT.finding(message, evidence=failure_evidence(liveness), causes=causes_of(liveness))


def negotiation_findings(pool: ServerPool, era: Era) -> Iterator[Finding]:
    """Offer a made-up revision, and each real one."""
    outcome, findings = start_as_current_client(pool, SessionSpec(FUTURE, modern=False))
    yield from findings
    first = outcome.handshake if isinstance(outcome, Session) else outcome
    offers = {FUTURE: first}
    others = [revision for revision in (*LEGACY, NEWEST) if revision != era.session.revision]
    pool.stop_judging(first.connection)
    if isinstance(outcome, Session) and pool.is_stdio:
        others = [revision for revision in others if not _agrees_again(pool, outcome, revision)]
    first.connection.close()
    for revision in others:
        pool.progress(f"offering {revision}")
        outcome = pool.start(SessionSpec(revision, modern=False, judged=False))
        offers[revision] = outcome.handshake if isinstance(outcome, Session) else outcome
        offers[revision].connection.close()
    yield from _judge_offers(offers)


def negotiates_again(runner: StepRunner) -> bool:
    """Whether a running process answers every offer soundly, which spares `negotiation_findings` its starts.

    Only a server that agrees to each older revision in turn shows that it weighs an offer anew. Any other answer may
    come from its being asked twice, so it proves nothing and is reported nowhere.
    """
    connection, agreed = runner.session.connection, runner.session.revision
    plain = connection.capabilities, connection.client_info
    for revision in (*(older for older in LEGACY if older != agreed), NEWEST, FUTURE, agreed):
        connection.capabilities, connection.client_info = (
            (FULL_CAPABILITIES, FULL_INFO) if revision == FUTURE else plain
        )
        call = send_initialize(connection, revision)
        call.aside = True
        result = await_reply(call, runner.pool.short_timeout).result
        connection.revision, (connection.capabilities, connection.client_info) = agreed, plain
        if not call.answered:
            runner.discard()
        if not isinstance(result, dict) or result.get("protocolVersion") not in (
            [revision] if revision in LEGACY else LEGACY
        ):
            return False
    connection.notify("notifications/initialized")
    return True


def no_legacy_finding(pool: ServerPool, refused: Call) -> Finding:
    claimed = [version for version in versions_offered(pool.first_era.session.handshake) if version in LEGACY]
    claim = f", although it claims {listing(claimed)}" if claimed else ""
    return NO_LEGACY.finding(
        f"clients older than {NEWEST} cannot connect{claim}: {what_happened(refused)}",
        evidence=failure_evidence(refused),
        causes=causes_of(refused),
        severity=Severity.BREAKING if claimed or refused.outcome == "ended" else None,
    )


def era_differences(modern: Era, legacy: Era) -> Iterator[Finding]:
    if any("tools" in era.listings and era.listings["tools"].failure for era in (modern, legacy)):
        return
    names = {era.session.revision: {str(tool.get("name")) for tool in era.items("tools")} for era in (modern, legacy)}
    common = set.intersection(*names.values())
    parts = [
        f"only {revision} lists {listing(sorted(own - common))}" for revision, own in names.items() if own - common
    ]
    if parts:
        lists = (f"{revision}: {listing(sorted(own), most=20) or 'no tools'}" for revision, own in names.items())
        yield ERAS_DIFFER.finding(visible("; ".join(parts)), evidence="\n".join(map(visible, lists)))


def probe_failures(pool: ServerPool) -> Iterator[Failure]:
    """Try server/discover as the first message, on a legacy server whose first process did not survive it."""
    if (failure := _probe_failure(pool)) and (failure.kind == "silence" or (failure := _probe_failure(pool))):
        yield failure


def _probe_failure(pool: ServerPool) -> Failure | None:
    connection = pool.open(pool.first_era.spec)
    transport = connection.transport
    assert isinstance(transport, StdioTransport)
    try:
        output = OutputSince(connection)
        probe = send_discover(connection, NEWEST)
        probe.aside = True
        wait_for(connection, lambda: not transport.has_unread_input(), connection.timeout)
        pause(connection, 0.0 if probe.answered else 0.25)
        initialize = send_initialize(connection, min(pool.first_era.session.revision, NEWEST_LEGACY))
        pool.wait_for_first_reply(initialize)
        if initialize.outcome != "result":
            pool.check_plain_start()
        if initialize.outcome == "ended":
            return crash_after(_PROBE_STEP, [probe.raw], initialize, output)
        if initialize.outcome != "result":
            message = f"after {_PROBE_STEP.what}, {what_happened(initialize)}"
            return Failure(_PROBE_STEP, "hang", message, [probe.raw], failure_evidence(initialize))
        if not connection.strays and not await_reply(probe, pool.reply_timeout).answered:
            step = _PROBE_STEP._replace(severity=Severity.WARNING)
            return Failure(step, "silence", f"{_PROBE_STEP.what} gets no reply", [probe.raw])
        return None
    finally:
        connection.close()


def _agrees_again(pool: ServerPool, session: Session, revision: str) -> bool:
    """Whether a second initialize agrees on a revision, which saves a start. A failure here proves nothing."""
    if session.connection.transport.ended or any(call.outcome == "timeout" for call in session.connection.calls):
        return False
    call = await_reply(
        send_initialize(session.connection, revision), pool.short_timeout + 2 * session.handshake.seconds
    )
    return isinstance(call.result, dict) and call.result.get("protocolVersion") in LEGACY


def _judge_offers(offers: dict[str, Call]) -> Iterator[Finding]:
    refused = {revision: call for revision, call in offers.items() if not isinstance(call.result, dict)}
    refused.pop(NEWEST, None)  # it has no initialize, so an error is fair
    if refused:
        call = next(iter(refused.values()))
        # An error at least tells the user why; a crash or a hang on a real revision does not.
        fatal = any(call.outcome in ("ended", "timeout") for revision, call in refused.items() if revision in LEGACY)
        yield VERSION_REFUSED.finding(
            f"offered {listing(refused, last='or')}, {what_happened(call)}",
            evidence=failure_evidence(call),
            severity=Severity.BREAKING if fatal else None,
            causes=causes_of(call),
        )
    agreed = {revision: call for revision, call in offers.items() if isinstance(call.result, dict)}
    if FUTURE in agreed and agreed[FUTURE].result.get("protocolVersion") == FUTURE:
        message = f"initialize agrees to the made-up revision {FUTURE}"
        yield VERSION_ECHOED.finding(message, evidence=reply_evidence(agreed[FUTURE], "/result/protocolVersion"))
        return
    for revision, call in agreed.items():
        for found in version_findings(call):
            severity = None if revision in LEGACY else Severity.WARNING
            yield UNKNOWN_VERSION.finding(
                f"offered {revision}, {found.message}", evidence=found.evidence, severity=severity
            )
