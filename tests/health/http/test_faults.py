"""Each fault gives its own rule and nothing else, through the whole of `vet`."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from http_servers.faulty import TOKEN, Faulty
from http_servers.plumbing import serving
from seatrial._health.http.refusal import refusal_findings
from seatrial._health.vet import VetOptions, run_vet
from seatrial._transport.refusals import RefusedError
from seatrial._transport.server import Server

pytestmark = pytest.mark.long

DIALECTS = ("json", "events", "stateless", "modern", "sse")
BREAKING, WARNING, INFO = "breaking", "warning", "info"

# The dialect, the fault, and the one finding that it gives: rule, severity and words of its message.
FAULTS = [
    ("json", "notification-200", "notification-not-202", BREAKING, "gets HTTP 200 OK, not 202"),
    ("events", "notification-null", "notification-not-202", BREAKING, "gets HTTP 200 OK, not 202"),
    ("json", "notification-204", "notification-not-202", WARNING, "gets HTTP 204"),
    ("json", "notification-202", "notification-not-202", WARNING, "with a body"),
    ("json", "notification-400", "notification-not-202", BREAKING, "notifications/initialized gets HTTP 400"),
    ("json", "notification-hangs", "notification-not-202", BREAKING, "gets no response at all"),
    ("json", "stale-400", "stale-session-not-404", WARNING, "unknown session id gets HTTP 400"),
    ("events", "stale-200", "stale-session-not-404", WARNING, "unknown session id gets HTTP 200"),
    ("sse", "stale-200", "stale-session-not-404", WARNING, "unknown session id gets HTTP 202"),
    ("json", "delete-ignored", "stale-session-not-404", WARNING, "that DELETE has ended"),
    ("json", "delete-404", "delete", WARNING, "DELETE gets HTTP 404"),
    ("json", "delete-hangs", "delete", WARNING, "DELETE gets no response"),
    ("json", "session-withheld", "session-lost", BREAKING, "demands a session id, but issued none"),
    ("json", "forgets", "session-lost", BREAKING, "has just issued"),
    ("json", "two-workers", "session-lost", BREAKING, "has just issued"),
    ("json", "no-session-500", "server-error", WARNING, "without a session id"),
    ("json", "session-counter", "session-id", WARNING, "can be guessed"),
    ("json", "session-space", "session-id", WARNING, "outside visible ASCII"),
    ("json", "session-latin", "session-id", BREAKING, "outside visible ASCII"),
    ("json", "session-fixed delete-ignored", "session-id", WARNING, "the same session id"),
    ("json", "get-200", "get-not-405", WARNING, "200 OK with application/json"),
    ("stateless", "get-404", "get-not-405", WARNING, "GET gets HTTP 404"),
    ("events", "get-ends", "get-not-405", WARNING, "ends at once"),
    ("events", "get-held", "sse-buffered", WARNING, "held back"),
    ("json", "compressed", "sse-buffered", WARNING, "is compressed"),
    ("events", "no-accel-header", "sse-buffered", INFO, "X-Accel-Buffering"),
    ("events", "left-open", "stream-left-open", WARNING, "stays open"),
    ("json", "redirect-307", "redirect", WARNING, "redirects to http://127.0.0.1"),
    ("sse", "redirect-307", "redirect", WARNING, "redirects to http://127.0.0.1"),
    ("json", "slash-leaves-origin", "redirect", WARNING, "another host"),
    ("modern", "slash-leaves-origin", "redirect", WARNING, "another host"),
    ("sse", "slash-leaves-origin", "redirect", WARNING, "another host"),
    ("json", "any-origin", "origin-unchecked", WARNING, "accepts a foreign Origin"),
    ("modern", "any-origin", "origin-unchecked", WARNING, "accepts a foreign Origin"),
    ("sse", "any-origin", "origin-unchecked", WARNING, "accepts a foreign Origin"),
    ("json", "origin-prefix", "origin-unchecked", WARNING, "only begins with localhost"),
    ("json", "origin-like-host", "origin-unchecked", WARNING, "when the Host matches it"),
    ("json", "origin-400", "origin-not-403", WARNING, "a foreign Origin gets HTTP 400"),
    ("modern", "origin-500", "origin-not-403", WARNING, "a foreign Origin gets HTTP 500"),
    ("modern", "mismatch-code", "status", WARNING, "gets error -32600, not -32020"),
    ("modern", "mirrors param-unchecked", "headers-unchecked", WARNING, "Mcp-Param-Text that differs"),
    ("modern", "mirrors param-no-base64", "header-encoding", WARNING, "Mcp-Param-Text in Base64"),
    ("json", "one-client", "shared-transport", BREAKING, "second client"),
    ("json", "latest-client", "shared-transport", BREAKING, "the first one's requests get HTTP 404"),
    ("sse", "latest-client", "shared-transport", BREAKING, "the first one's replies go to the second"),
    ("stateless", "single-use", "shared-transport", BREAKING, "every later one gets HTTP 500"),
    ("modern", "single-use", "shared-transport", BREAKING, ""),
    ("stateless", "ids-collide", "shared-transport", BREAKING, "overlaps"),
    ("json", "accept-lost", "accept-406", BREAKING, "HTTP 406 although"),
    ("modern", "accept-lost", "accept-406", BREAKING, "HTTP 406 although"),
    ("json", "accept-exact", "accept-406", BREAKING, "text/event-stream,application/json"),
    ("json", "accept-both", "accept-406", INFO, "accepts only JSON"),
    ("json", "type-exact", "request-type", WARNING, "charset=utf-8 gets HTTP 415"),
    ("json", "made-up-id", "error-wrong-id", INFO, '"server-error"'),
    ("json", "always-500", "server-error", BREAKING, "initialize gets HTTP 500"),
    ("json", "list-500", "server-error", BREAKING, "tools/list gets HTTP 500"),
    ("modern", "list-drops", "server-error", BREAKING, "tools/list gets a dropped connection"),
    ("json", "result-500", "status", BREAKING, "a result comes with HTTP 500"),
    ("json", "error-404", "status", WARNING, "their session is gone"),
    ("modern", "error-200", "status", WARNING, "demands 404"),
    ("modern", "unchecked", "headers-unchecked", WARNING, "Mcp-Method that differs"),
    ("modern", "name-unchecked", "headers-unchecked", WARNING, "Mcp-Name that differs"),
    ("json", "any-version", "headers-unchecked", INFO, "unknown MCP-Protocol-Version"),
    ("modern", "no-base64", "header-encoding", WARNING, "in Base64"),
    ("json", "web-page", "content-type", BREAKING, "a web page"),
    ("json", "text-plain", "content-type", BREAKING, "labelled text/plain"),
    ("modern", "no-content-type", "content-type", BREAKING, "has no Content-Type"),
    ("json", "events-as-json", "content-type", BREAKING, "a stream of events is labelled application/json"),
    ("json", "json-as-events", "event-framing", BREAKING, 'lacks its "data:"'),
    ("modern", "no-blank-line", "event-framing", BREAKING, "blank line"),
    ("json", "event-name", "event-framing", BREAKING, 'named "response"'),
    ("json", "indented-event", "event-framing", BREAKING, "spans several lines"),
    ("json", "junk-before", "body", BREAKING, "holds working"),
    ("json", "done-after", "body", WARNING, "holds [DONE]"),
    ("json", "bom", "body", BREAKING, "byte order mark"),
    ("json", "warning-in-body", "body", BREAKING, "is not JSON"),
    ("json", "wrapped", "body", BREAKING, "no JSON-RPC message"),
    ("json", "length-in-characters", "body", BREAKING, "cut off"),
    ("json", "false-gzip", "body", BREAKING, "Content-Encoding"),
    ("json", "list-202", "no-reply", BREAKING, "HTTP 202 Accepted and no reply"),
    ("json", "length-too-long", "body", BREAKING, "the response never ends"),
    ("json", "result-202", "no-reply", BREAKING, "whose body clients do not read"),
    ("sse", "reply-in-post", "no-reply", BREAKING, "in the response to the POST"),
    ("modern", "empty-stream", "no-reply", BREAKING, "ends without its reply"),
    # These are vetted with credentials.
    ("json", "bare-401", "401-no-challenge", WARNING, "no WWW-Authenticate"),
    ("modern", "bare-401", "401-no-challenge", WARNING, "no WWW-Authenticate"),
    ("sse", "bare-401", "401-no-challenge", WARNING, "no WWW-Authenticate"),
    ("json", "anonymous-403", "401-no-challenge", WARNING, "gets HTTP 403"),
    ("json", "api-key", "401-no-challenge", INFO, "no WWW-Authenticate"),
    ("json", "metadata-missing", "oauth-metadata", WARNING, "cannot be read"),
    ("json", "metadata-wrong-resource", "oauth-metadata", WARNING, "is about http://backend.invalid/mcp"),
    ("json", "metadata-elsewhere", "oauth-metadata", INFO, "was not checked"),
    ("json", "oauth any-token", "token-unchecked", WARNING, "accepts a made-up bearer token"),
    ("modern", "oauth any-token", "token-unchecked", WARNING, "accepts a made-up bearer token"),
    ("sse", "oauth any-token", "token-unchecked", WARNING, "accepts a made-up bearer token"),
    ("json", "oauth token-500", "token-not-401", WARNING, "gets HTTP 500"),
    ("modern", "oauth token-403", "token-not-401", WARNING, "gets HTTP 403"),
    ("json", "oauth any-origin", "origin-unchecked", INFO, "accepts a foreign Origin"),
]
SOUND = [
    *((dialect, "") for dialect in DIALECTS),
    ("json", "oauth"),
    ("json", "metadata-only"),
    ("modern", "mirrors"),
    ("json", "needs-no-oauth"),
]

# The run ends at the door.
REFUSALS = [
    ("json", "bare-401", "401-no-challenge", WARNING, "no WWW-Authenticate"),
    ("json", "metadata-missing", "oauth-metadata", WARNING, "cannot be read"),
    ("json", "host-421", "host-refused", BREAKING, "refuses the host name"),
    ("modern", "host-403", "host-refused", BREAKING, "refuses the host name"),
    ("json", "redirect-away", "redirect", BREAKING, "another host and port"),
    ("json", "redirect-301", "redirect", BREAKING, "turns a POST into a GET"),
    ("json", "redirect-loop", "redirect", BREAKING, "in a loop"),
    ("sse", "endpoint-elsewhere", "sse-endpoint", BREAKING, "http://backend.invalid:8000/messages"),
    ("sse", "endpoint-unserved", "sse-endpoint", BREAKING, "the address in the endpoint event gets HTTP 404"),
    ("sse", "no-endpoint", "sse-endpoint", BREAKING, "no endpoint event"),
    ("sse", "endpoint-unfinished", "event-framing", BREAKING, "blank line"),
    ("sse", "endpoint-compressed", "sse-buffered", BREAKING, "never comes out"),
]
_SILENT = ("no-endpoint", "endpoint-unfinished", "endpoint-compressed")


def vet(dialect, faults):
    guarded = any(word in faults for word in ("401", "403", "oauth", "metadata"))
    headers = {"X-Api-Key": "key-12345678"} if faults == "api-key" else {"Authorization": TOKEN} if guarded else {}
    with serving(Faulty(dialect, *faults.split())) as listener:
        report = run_vet(Server(url=listener.url, headers=headers), VetOptions(idle=0.05, probe="mirrors" in faults))
    # A server of one era is told so, whatever its HTTP is like.
    findings = [found for found in report.findings if found.family == "http" or found.severity != INFO]
    return [found for found in findings if dialect != "modern" or found.rule != "handshake.no-legacy"]


def knock(dialect, fault):
    with serving(Faulty(dialect, fault)) as listener:
        # The endpoint's absence shows only when the time is up.
        impatient = {"timeout": 1.5, "transport": "sse"} if dialect == "sse" and fault in _SILENT else {}
        server = Server(url=listener.url, **impatient)
        if not any(word in fault for word in ("401", "oauth", "metadata")):
            return run_vet(server).findings
        # Missing credentials are the user's to settle, so they end the run with an error.
        with pytest.raises(RefusedError) as refusal:
            run_vet(server)
        return refusal_findings(server, refusal.value)


def outcomes_of(run, rows):
    """What each row gave, and what it should give. A run mostly waits, so they go side by side."""
    with ThreadPoolExecutor(6) as pool:
        results = list(pool.map(lambda row: run(*row[:2]), rows))
    actual = {}
    for (dialect, fault, _, severity, words), findings in zip(rows, results, strict=True):
        actual[dialect, fault] = [
            (found.rule, found.severity, words if words in found.message and found.evidence else found.message)
            for found in findings
            if (found.rule, severity) != ("http.untested", BREAKING)  # such a fault may stop the other trials
        ]
    return actual, {row[:2]: [(f"http.{row[2]}", *row[3:])] for row in rows}


@pytest.mark.parametrize("part", range(3))
def test_a_fault_gives_exactly_its_rule(part):
    actual, expected = outcomes_of(vet, FAULTS[part::3])

    assert actual == expected


def test_a_sound_server_gives_no_finding():
    with ThreadPoolExecutor(len(SOUND)) as pool:
        assert list(pool.map(lambda row: vet(*row), SOUND)) == [[]] * len(SOUND)


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        ("meta-unchecked", "a request without clientCapabilities gets a result, not error -32602"),
        ("meta-200", "a request without clientCapabilities gets error -32602 with HTTP 200 OK, not 400"),
    ],
)
def test_a_request_without_its_meta_must_get_400(fault, message):
    assert [(found.rule, found.message) for found in vet("modern", fault)] == [("errors.meta-unchecked", message)]


def test_a_refusal_at_the_door_gets_its_cause():
    actual, expected = outcomes_of(knock, REFUSALS)

    assert actual == expected


@pytest.mark.parametrize("traits", ["oauth", "metadata-only"])
def test_a_401_that_leads_to_sign_in_is_no_fault(traits):
    assert knock("json", traits) == []


def test_a_run_keeps_to_the_servers_endpoint_and_ends_its_sessions():
    faulty = Faulty("events")
    with serving(faulty) as listener:
        run_vet(Server(url=listener.url), VetOptions(idle=0.05, no_calls=True))

    assert faulty.sessions == {}
    assert {seen.path for seen in listener.log} == {"/mcp", "/mcp/"}
    assert "tools/call" not in [seen.method for seen in listener.log]


def test_a_rate_limit_is_said_and_is_no_fault():
    sound = Faulty()

    def limited(request):
        return request.respond(429) if "origin" in request.headers else sound(request)

    with serving(limited) as listener:
        report = run_vet(Server(url=listener.url), VetOptions(idle=0.05))

    assert [(found.rule, found.message) for found in report.findings if found.family == "http"] == [
        ("http.untested", "the server was too busy to test the Origin check")
    ]


@pytest.mark.parametrize(
    ("dialect", "named", "meant"), [("sse", "streamable-http", "sse"), ("json", "sse", "streamable-http")]
)
def test_the_wrong_transport_gets_the_right_one_as_advice(cli, dialect, named, meant):
    with serving(Faulty(dialect)) as listener:
        outcome = cli("check", "--url", listener.url, "--transport", named)

    assert (outcome.code, f"pass --transport {meant}," in outcome.err) == (4, True), outcome


def test_a_probe_that_hangs_keeps_no_client_out(cli):
    with serving(Faulty("json", "probe-hangs")) as listener:
        outcome = cli("check", "--url", listener.url, "--timeout", "4", "--format", "json")

    assert outcome.code == 0, outcome
    assert [seen.method for seen in listener.log][:2] == ["server/discover", "initialize"]


def test_a_discovery_without_versions_is_blamed_and_not_the_refusal_that_follows(cli):
    with serving(Faulty("modern", "no-versions")) as listener:
        outcome = cli("check", "--url", listener.url)

    assert (outcome.code, "server/discover lists no supportedVersions" in outcome.err) == (4, True), outcome


def test_check_fails_a_reply_that_only_seatrial_can_read(cli):
    with serving(Faulty("json", "text-plain")) as listener:
        outcome = cli("check", "--url", listener.url, "--format", "json")

    assert (outcome.code, outcome.rules) == (3, [("http.content-type", BREAKING)])
