"""Each fault fires exactly its rule. The runs mostly wait, so they share a pool of threads."""

import re
from concurrent.futures import ThreadPoolExecutor

import pytest

from health import faulty, outcomes
from seatrial._health.vet import VetOptions, run_vet

# The first test waits for the whole table, which a busy machine triples.
pytestmark = [pytest.mark.long, pytest.mark.timeout(600)]

# Switches of the faulty server, and the findings that they must give. "+probe" runs vet with valid calls.
FAULTS = {
    # Sound servers, some of them odd
    "": [],
    "+probe declares-resources slow-tool": [],
    "+probe dual": [],
    "slow-replies": [],
    "slow-list": [],
    "one-initialize": [],
    "asks-roots": [],
    "pings-mid-request": [],
    "accents": [],
    "sigterm-goodbye": [],
    "slow-first-start=1 lock=LOCK": [],
    "slow-first-start=0 takes-frames lock=LOCK": [],
    "+probe dual declares-resources declares-logging logs sets-level": [],
    "dual notifies declares-tasks app": [],
    "declares-resources empty-contents": [],
    # stdout
    "banner": ["breaking stdout.noise"],
    "ansi": ["breaking stdout.noise"],
    "farewell": ["warning stdout.noise"],
    "farewell banner": ["breaking stdout.noise"],
    "+probe print-in-call": ["breaking stdout.noise"],
    "repr": ["breaking stdout.noise"],
    "logs-requests": ["breaking stdout.noise"],
    "logs-replies": ["breaking stdout.noise"],
    "backslash-n": ["breaking stdout.noise"],
    "nul-ended": ["breaking stdout.noise"],
    "json-log": ["breaking stdout.not-json-rpc"],
    "blank-lines": ["breaking stdout.blank-line"],
    "bom": ["breaking stdout.bom"],
    "indented": ["breaking stdout.multi-line"],
    "no-newline": ["breaking stdout.no-newline"],
    "framed-output": ["breaking stdout.content-length"],
    "framed-input": ["breaking stdout.content-length"],
    "unflushed": ["breaking stdout.unflushed"],
    "modern unflushed": ["breaking stdout.unflushed"],
    "errors-unflushed": ["breaking stdout.unflushed"],
    "results-unflushed": ["breaking stdout.unflushed"],
    "replies-on-stderr": ["breaking stdout.wrong-stream"],
    "accents cp1252-output": ["breaking stdout.not-utf8"],
    "utf-16": ["breaking stdout.not-utf8"],
    "infinity": ["breaking stdout.non-finite"],
    "crlf": ["info stdout.crlf"],
    # startup
    "dies-at-import": ["breaking startup.crash"],
    "needs-variable": ["breaking startup.crash"],
    "never-serves": ["breaking startup.crash"],
    "slow-start": ["warning startup.slow"],
    "writes-cwd={cwd}": ["warning startup.working-directory"],
    "reads-cwd={cwd}": ["warning startup.working-directory"],
    "+probe call-reads-cwd={cwd}": ["warning startup.working-directory"],
    "stderr-flood": ["info startup.stderr-flood"],
    "exclusive lock=LOCK": ["breaking startup.second-instance"],
    "exclusive fails-later lock=LOCK": ["breaking startup.second-instance"],
    "exclusive fails-to-list lock=LOCK": ["breaking startup.second-instance"],
    "queues lock=LOCK": ["breaking startup.second-instance"],
    "takes-over lock=LOCK": ["breaking startup.second-instance"],
    "stale-lock lock=LOCK": ["breaking startup.restart"],
    # handshake
    "+brief never-answers": ["breaking handshake.no-answer"],
    "refuses-all": ["breaking handshake.refused"],
    "no-server-info": ["breaking handshake.malformed:initialize"],
    "made-up-version": ["breaking handshake.unknown-version"],
    "agrees-to-modern": ["warning handshake.unknown-version"],
    "echoes-version": ["warning handshake.version-echoed"],
    "refuses-future": ["warning handshake.version-refused"],
    "only-2024": ["breaking handshake.version-refused"],
    "crash-on-2024": ["breaking handshake.version-refused"],
    "strict-capabilities": ["breaking handshake.client-refused"],
    "dual strict-capabilities": ["breaking handshake.client-refused"],
    "capable-crash": ["breaking handshake.client-refused"],
    "asks-roots crash-on-reply": ["breaking handshake.client-refused"],
    "dual one-initialize": [],
    "dual echoes-version": ["warning handshake.version-echoed"],
    "dual refuses-future": ["warning handshake.version-refused"],
    "dual agrees-to-modern": ["warning handshake.unknown-version"],
    "dual crash-on-2024": ["breaking handshake.version-refused"],
    "probe-kills": ["breaking handshake.probe"],
    "probe-poisons": ["breaking handshake.probe"],
    "probe-ignored": ["warning handshake.probe"],
    "modern": ["warning handshake.no-legacy"],
    "modern claims-legacy": ["breaking handshake.no-legacy"],
    "dual demands-discovery": ["breaking handshake.discovery-demanded"],
    "dual any-version": ["warning handshake.version-unchecked"],
    "declares-logging": ["warning handshake.capability-unmet:logging/setLevel"],
    "declares-prompts": ["breaking handshake.capability-unmet:prompts/list"],
    "declares-resources no-templates": ["warning handshake.capability-unmet:resources/templates/list"],
    "declares-resources no-read": ["warning handshake.capability-unmet:resources/read"],
    "declares-resources no-resources": ["breaking handshake.capability-unmet:resources/list"],
    "declares-resources declares-subscribe": ["warning handshake.capability-unmet:resources/subscribe"],
    "dual no-listen": ["breaking handshake.capability-unmet:subscriptions/listen"],
    "tools-undeclared": ["breaking handshake.capability-undeclared:tools"],
    # catalog and clients
    "logs-errors list-error": ["breaking catalog.list-failed:tools/list"],
    "+brief list-ignored": ["breaking catalog.list-failed:tools/list"],
    "second-list-fails": ["breaking catalog.list-failed:tools/list"],
    "list-crash": ["breaking catalog.list-failed:tools/list"],
    "empty-cursor": ["breaking catalog.endless:tools/list"],
    "lists-once": ["warning catalog.unannounced-change"],
    "many-pages": ["breaking catalog.too-large:tools/list"],
    "null-cursor": ["breaking catalog.list-shape:tools/list"],
    "declares-resources null-list": ["breaking catalog.list-shape:resources/list"],
    "dual modern-missing-fields": ["breaking catalog.list-shape:tools/list"],
    "dual eras-differ": ["warning catalog.eras-differ"],
    "dangling-ref": ["breaking catalog.ref-dangling:echo:/inputSchema/additionalProperties/$ref"],
    "dotted-name": ["warning client.name-characters:notes.echo:/name"],
    "dual two-pages": ["warning catalog.cache-scope:tools/list"],
    "app=https://notes.invalid/list": ["warning catalog.app-link:echo:/_meta/ui/resourceUri"],
    "app app-missing": ["warning catalog.app-missing:ui://notes/list.html"],
    "dual app app-html": ["warning catalog.app-type:ui://notes/list.html"],
    "app app-snake-case": ["warning catalog.app-policy:ui://notes/list.html:csp"],
    "app app-blocked": ["warning catalog.app-policy:ui://notes/list.html:blocked"],
    "app app-permission-true": ["warning catalog.app-policy:ui://notes/list.html:permissions"],
    # errors
    "dual declares-resources old-not-found": ["warning errors.unknown-resource"],
    "dual declares-resources empty-contents": ["warning errors.unknown-resource"],
    "declares-tasks task-internal-error": ["warning errors.unknown-task"],
    "dual declares-tasks tasks-ungated": ["warning errors.unknown-task"],
    "declares-tasks no-tasks": ["warning handshake.capability-unmet:tasks/get"],
    "dual meta-unchecked": ["warning errors.meta-unchecked"],
    "dual meta-internal-error": ["warning errors.meta-unchecked"],
    "dual modern-ping": ["info errors.unknown-method-accepted:removed"],
    "crash-on-unknown": ["breaking errors.crash:unknown-method"],
    "late-crash": ["breaking errors.crash:unknown-method"],
    "hang-on-unknown": ["breaking errors.hang:unknown-method"],
    "ignores-unknown": ["breaking errors.no-reply:unknown-method"],
    "accepts-unknown": ["warning errors.unknown-method-accepted"],
    "crash-on-cursor": ["warning errors.malformed-input:params"],
    "logs-errors crash-on-tool": ["breaking errors.crash:unknown-tool"],
    "needs-arguments": ["breaking errors.crash:no-arguments"],
    "tool-ignored": ["breaking errors.no-reply:unknown-tool"],
    "tool-accepted": ["warning errors.unknown-tool-accepted"],
    "crash-on-arguments": ["breaking errors.crash:echo:wrong-type"],
    "arguments-accepted": ["warning errors.invalid-accepted:echo"],
    "+probe crash-on-call": ["breaking errors.crash:echo:call"],
    "crash-on-garbage": ["warning errors.malformed-input:json"],
    "hang-on-garbage": ["warning errors.malformed-input:json"],
    "crash-on-batch": ["warning errors.malformed-input:message"],
    "crash-on-null": ["warning errors.malformed-input:message"],
    "wears-out": ["breaking errors.crash:repeated"],
    "crash-on-params": ["warning errors.malformed-input:params"],
    # wire
    "answers-notifications": ["breaking wire.unasked-reply"],
    "acknowledges-notifications": ["breaking wire.unasked-reply"],
    "answers-cancel": ["breaking wire.unasked-reply"],
    "asks-roots answers-replies": ["breaking wire.unasked-reply"],
    "confirms-cancel": ["breaking wire.second-reply"],
    "double-reply": ["breaking wire.second-reply"],
    "id-last id-to-string": ["breaking wire.id-changed"],
    "id-always-zero": ["breaking wire.id-changed"],
    "id-counted": ["breaking wire.id-changed"],
    "id-to-float": ["breaking wire.id-changed"],
    "id-or-one": ["breaking wire.request-id:zero"],
    "error-without-id": ["breaking wire.id-changed"],
    "id-last id-to-number": ["breaking wire.request-id:string"],
    "crash-on-string-id": ["breaking wire.request-id:string"],
    "id-zero-ignored": ["breaking wire.request-id:zero"],
    "id-32-bit": ["breaking wire.request-id:large"],
    "no-jsonrpc": ["breaking wire.envelope:/jsonrpc"],
    "null-error": ["breaking wire.envelope:/error"],
    "string-error": ["breaking wire.envelope:/error"],
    "no-ping": ["warning wire.ping"],
    "ping-ignored": ["breaking wire.ping"],
    "ping-not-empty": ["breaking wire.result-shape:ping"],
    "+probe declares-resources bad-contents": ["breaking wire.result-shape:resources/read"],
    "strict-params": ["breaking wire.request-meta:meta"],
    "crash-on-cancel": ["breaking wire.notification:cancelled"],
    "crash-on-roots": ["breaking wire.notification:roots"],
    "latin-1-input": ["breaking wire.encoding:utf-8"],
    "locale-input": ["info wire.locale-encoding"],
    "locale-output accents": ["warning wire.locale-encoding"],
    "locale-output": ["warning wire.locale-encoding"],
    "one-line-per-read": ["breaking wire.joined-requests"],
    "stalls-on-joined": ["breaking wire.joined-requests"],
    "+short lags-on-joined": ["breaking wire.joined-requests"],
    "forgets-partial-line": ["breaking wire.split-request"],
    "decodes-each-read": ["breaking wire.split-request"],
    "parses-each-read": ["breaking wire.split-request"],
    "short-lines": ["breaking wire.large-request"],
    "drops-when-busy": ["breaking wire.overlap"],
    "crash-on-crlf": ["warning wire.crlf-request"],
    "exits-when-idle": ["breaking wire.idle"],
    "endless-line": ["breaking wire.limit"],
    "surrogate": ["breaking wire.lone-surrogate"],
    "line-separator": ["warning wire.line-separator"],
    "bad-log": ["warning wire.own-message:notifications/message"],
    "asks-undeclared": ["warning wire.undeclared-request:roots/list"],
    "token-changed": ["warning wire.progress:token"],
    "dual listen-without-id": ["breaking wire.subscription-id"],
    "dual notifies-early": ["warning wire.subscription-order"],
    "dual ignores-filter": ["warning wire.unsubscribed"],
    "dual change-without-id": ["warning wire.subscription-id:notification"],
    "dual logs-always": ["warning wire.unasked-log"],
    "+probe dual declares-logging sets-level logs-any-level": ["warning wire.unasked-log"],
    "late-progress": ["warning wire.progress:late"],
    "dual needs-client-info": ["warning wire.request-meta:client-info"],
    "dual vague-capability": ["warning wire.error-code:-32021"],
    "+probe dual form=name form-for-all": ["warning wire.undeclared-request:elicitation/create"],
    "child-shares-stdin": ["warning wire.child-shares-stdin"],
    "child-reads-stdin": ["breaking wire.child-shares-stdin"],
    "+probe child-eats-stdin": ["breaking errors.hang:echo:call"],
    # results
    "+probe structured-missing": ["breaking results.structured-missing:echo"],
    "+probe structured-mismatch": ["breaking results.structured-mismatch:echo:/structuredContent/text"],
    "+probe oversized": ["warning results.oversized:echo"],
    # shutdown
    "lingers": ["breaking shutdown.lingers"],
    "lingers-after-call": ["breaking shutdown.lingers"],
    "slow-exit": ["warning shutdown.slow"],
    "crash-at-exit": ["warning shutdown.crash"],
    "leaves-child": ["warning shutdown.children"],
    "ignores-sigterm": ["warning shutdown.ignores-sigterm"],
    "outlives-client": ["warning shutdown.broken-pipe"],
    # One fault hides no other
    "banner crash-on-unknown crash-on-tool crash-on-cancel no-ping lingers": [
        "breaking errors.crash:unknown-method",
        "breaking errors.crash:unknown-tool",
        "breaking wire.notification:cancelled",
        "breaking shutdown.lingers",
        "breaking stdout.noise",
    ],
    "exclusive lock=LOCK crash-on-tool": ["breaking startup.second-instance", "breaking errors.crash:unknown-tool"],
}


def vet_with(switches, folder):
    timeout = 8 if "+brief" in switches else 6 if "+short" in switches else 30
    server = faulty(switches.replace("LOCK", str(folder / "lock")), timeout=timeout)
    return run_vet(server, VetOptions(probe="+probe" in switches))


@pytest.fixture(scope="module")
def reports(tmp_path_factory):
    longest_first = sorted(FAULTS, key=lambda switches: not re.search("slow|brief|poisons|queues|hang", switches))
    # These servers react to the pace of our reads and writes, which a crowd of threads would distort.
    paced = [switches for switches in FAULTS if re.search("when-idle|stalls-on|endless-line", switches)]
    runs = {}
    for workers, group in ((16, [one for one in longest_first if one not in paced]), (1, paced)):
        with ThreadPoolExecutor(workers) as pool:
            runs |= {switches: pool.submit(vet_with, switches, tmp_path_factory.mktemp("vet")) for switches in group}
    return {switches: run.result() for switches, run in runs.items()}


def test_each_fault_fires_exactly_its_rule(reports):
    assert {switches: outcomes(report) for switches, report in reports.items()} == FAULTS


@pytest.mark.parametrize(
    ("switches", "message"),
    [
        ("logs-requests", "stdout holds a copy of each message that the server reads, at start-up"),
        ("errors-unflushed", "the reply to an unknown method appeared only after a further request"),
        ("asks-roots answers-replies", "the server answers the client's reply to its own roots/list"),
        ("id-or-one", "the reply to a request with the id 0 has the id 1"),
        ("locale-input", "with Windows' code page 1252, text beyond ASCII comes back garbled"),
    ],
)
def test_a_finding_names_its_cause(reports, switches, message):
    assert [found.message for found in reports[switches].findings] == [message]


def test_a_request_that_is_lost_without_a_trace_is_quoted(reports):
    [found] = reports["+brief list-ignored"].findings

    assert re.fullmatch(r'sent: {"jsonrpc":"2.0","id":\d,"method":"tools/list"}', found.evidence)


@pytest.mark.parametrize(
    ("switches", "expected"),
    [
        ("logs-errors list-error", ["stderr: OSError: cannot read tools.json"]),
        ("second-list-fails", ["stderr: OSError: cannot read tools.json"]),
        ("logs-errors crash-on-tool", ["stderr: KeyError"]),
    ],
)
def test_a_failure_comes_with_the_stderr_of_its_own_call_alone(reports, switches, expected):
    [found] = reports[switches].findings

    assert found.evidence.splitlines()[1:] == expected


@pytest.mark.parametrize(
    ("switches", "proof"),
    [
        ("id-last id-to-number", '"id": 70001}'),
        ("null-cursor", '"nextCursor": null'),
        ("lists-once", "gone: echo and erase"),
    ],
)
def test_the_evidence_reaches_the_part_that_proves_the_finding(reports, switches, proof):
    assert proof in reports[switches].findings[0].evidence


@pytest.mark.parametrize(
    ("switches", "family"),
    [("unflushed", "wire"), ("infinity", "catalog"), ("child-reads-stdin", "errors"), ("tools-undeclared", "results")],
)
def test_a_check_that_saw_nothing_work_is_not_ok(reports, switches, family):
    assert [check.status for check in reports[switches].checks if check.id == family] == ["skipped"]
