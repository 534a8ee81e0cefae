"""The HTTP client, against servers on loopback."""

import base64
import contextlib
import json
import socket
import threading
import time
import tracemalloc
import zlib

import pytest

from http_servers.faulty import TOKEN, TOOL, Faulty
from http_servers.plumbing import serving
from seatrial._core import limits
from seatrial._core.errors import UnreachableError
from seatrial._protocol.connector import Connector
from seatrial._protocol.headers import mirrored_headers
from seatrial._transport.server import Server, secrets_of


@contextlib.contextmanager
def connected(behaviour, **settings):
    with serving(behaviour) as listener, Connector(Server(url=listener.url, **settings)) as connector:
        yield connector.connect(), listener


def on_list(action, dialect="json"):
    """A sound server, but for what it does with tools/list."""
    sound = Faulty(dialect)
    return lambda request: (action if (request.message or {}).get("method") == "tools/list" else sound)(request)


def empty_list(request):
    return {"jsonrpc": "2.0", "id": request.message["id"], "result": {"tools": []}}


@pytest.mark.parametrize(
    ("dialect", "faults", "transport", "revision"),
    [
        ("json", [], "streamable-http", "2025-11-25"),
        ("events", [], "streamable-http", "2025-11-25"),
        ("stateless", [], "streamable-http", "2025-11-25"),
        ("modern", [], "streamable-http", "2026-07-28"),
        ("sse", [], "sse", "2025-11-25"),
        ("json", ["made-up-id"], "streamable-http", "2025-11-25"),
        ("json", ["redirect-307"], "streamable-http", "2025-11-25"),
        ("sse", ["redirect-307"], "sse", "2025-11-25"),
    ],
)
def test_it_finds_the_transport_and_the_era(dialect, faults, transport, revision):
    with connected(Faulty(dialect, *faults)) as (session, _):
        tools = session.list_all("tools").items

    assert (session.connection.transport.name, session.revision, tools) == (transport, revision, [TOOL])


def test_a_session_is_named_on_each_request_and_deleted_at_the_end():
    faulty = Faulty()
    with connected(faulty) as (session, listener):
        session.list_all("tools")
        [name] = faulty.sessions

    told = ("mcp-session-id", "mcp-protocol-version")
    assert [(seen.method or seen.verb, *map(seen.headers.get, told)) for seen in listener.log] == [
        ("server/discover", None, "2026-07-28"),
        ("initialize", None, None),
        ("notifications/initialized", name, "2025-11-25"),
        ("GET", name, "2025-11-25"),
        ("tools/list", name, "2025-11-25"),
        ("DELETE", name, "2025-11-25"),
    ]


def test_a_modern_call_is_mirrored_in_headers():
    place = {"type": "object", "properties": {"zone": {"type": "integer", "x-mcp-header": "Zone"}}}
    properties = {name: {"x-mcp-header": name.title()} for name in ("text", "dry", "unset", "absent")}
    tool = {"name": "écho", "inputSchema": {"type": "object", "properties": {**properties, "place": place}}}
    with connected(Faulty("modern", tool=tool)) as (session, listener):
        session.list_all("tools")
        call = session.call_tool("écho", {"text": "Hello, 世界", "dry": True, "unset": None, "place": {"zone": 42.0}})

    assert call.outcome == "result"
    assert {name: value for name, value in listener.log[-1].headers.items() if name.startswith("mcp-")} == {
        "mcp-protocol-version": "2026-07-28",
        "mcp-method": "tools/call",
        "mcp-name": "=?base64?w6ljaG8=?=",
        "mcp-param-text": "=?base64?SGVsbG8sIOS4lueVjA==?=",
        "mcp-param-dry": "true",
        "mcp-param-zone": "42",
    }


@pytest.mark.parametrize("uri", [" padded ", "line1\nline2", "=?base64?literal?=", "a\r\nX-Injected: 1"])
def test_a_name_that_a_header_cannot_hold_goes_in_base64(uri):
    expected = f"=?base64?{base64.b64encode(uri.encode()).decode()}?="

    assert mirrored_headers("resources/read", {"uri": uri}) == {"mcp-method": "resources/read", "mcp-name": expected}


def test_a_servers_request_on_a_stream_is_answered_by_post():
    sound, answered = Faulty(), threading.Event()

    def behaviour(request):
        message = request.message or {}
        if message.get("method") == "tools/list":
            request.begin()
            request.event({"jsonrpc": "2.0", "id": message["id"], "method": "roots/list"})
            answered.wait(30)
            return request.event(empty_list(request))
        sound(request)
        return answered.set() if "result" in message else None

    with connected(behaviour) as (session, listener):
        call = session.call("tools/list")

    assert call.result == {"tools": []}
    assert {"jsonrpc": "2.0", "id": call.id, "result": {"roots": []}} in [seen.message for seen in listener.log]


def test_a_stream_that_closes_early_is_resumed_from_its_last_event():
    sound, owed = Faulty(), []

    def behaviour(request):
        if request.headers.get("last-event-id"):
            request.begin()
            request.event(owed.pop())
        elif (request.message or {}).get("method") == "tools/list":
            owed.append(empty_list(request))
            request.begin()
            request.wfile.write(b"id: first\nretry: 10\ndata:\n\n")
        else:
            sound(request)

    with connected(behaviour) as (session, listener):
        assert session.call("tools/list").result == {"tools": []}

    assert [seen.headers["last-event-id"] for seen in listener.log if "last-event-id" in seen.headers] == ["first"]


@pytest.mark.parametrize(("method", "outcome", "times"), [("tools/list", "result", 2), ("tools/call", "http", 1)])
def test_a_kept_connection_that_closes_is_replaced_unless_a_tool_may_have_run(method, outcome, times):
    sound, doomed = Faulty("modern"), []

    def behaviour(request):
        if request.message["method"] == method and request in doomed:
            request.close_connection = True
        else:
            doomed.append(request)  # one object serves a whole connection
            sound(request)

    with connected(behaviour) as (session, listener):
        session.handshake.exchange.done.wait(30)
        call = session.call(method)

    assert (call.outcome, [seen.method for seen in listener.log].count(method)) == (outcome, times)


@pytest.mark.parametrize("status", [301, 302, 303, 307, 308])
def test_nothing_follows_a_redirect_to_another_origin(status):
    with serving(Faulty()) as elsewhere:
        moved = lambda request: request.respond(status, location=f"{elsewhere.url}?key=hidden")  # noqa: E731
        for transport in (None, "sse"):
            with (
                pytest.raises(UnreachableError) as failure,
                connected(moved, headers={"Authorization": TOKEN}, transport=transport),
            ):
                pass
            assert f"It redirects to {elsewhere.url}, which is not followed." in failure.value.hint

    assert elsewhere.log == []


def test_nothing_is_posted_to_an_endpoint_in_another_origin():
    with serving(Faulty()) as elsewhere:

        def behaviour(request):
            request.begin()
            request.wfile.write(f"event: endpoint\ndata: {elsewhere.url}\n\n".encode())

        with pytest.raises(UnreachableError, match="another origin"), connected(behaviour, transport="sse"):
            pass

    assert elsewhere.log == []


def test_a_password_in_the_url_is_sent_after_a_redirect_too():
    sound = Faulty()

    def behaviour(request):
        return request.respond(307, location=f"{request.server.url}/") if request.path == "/mcp" else sound(request)

    with (
        serving(behaviour) as listener,
        Connector(Server(url=listener.url.replace("//", "//ann:pw-1234@"))) as connector,
    ):
        connector.connect()

    assert {seen.headers["authorization"] for seen in listener.log} == {"Basic YW5uOnB3LTEyMzQ="}


def test_a_refused_connection_names_the_cause():
    with socket.socket() as unheard:
        unheard.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{unheard.getsockname()[1]}/mcp"
        with pytest.raises(UnreachableError) as failure, Connector(Server(url=url)) as connector:
            connector.connect()

    assert failure.value.message == f"cannot reach {url}: connection refused"


@pytest.mark.parametrize(
    ("fault", "headers", "hint"),
    [
        ("bare-401", {}, "It wants credentials. Pass them with -H"),
        ("oauth", {}, "It offers OAuth: run `seatrial auth login http://127.0.0.1"),
        ("oauth", {"Authorization": "Bearer expired-1234"}, "It refused the credentials."),
    ],
)
def test_a_401_says_what_to_do(fault, headers, hint):
    with (
        pytest.raises(UnreachableError, match="HTTP 401") as failure,
        connected(Faulty("json", fault), headers=headers),
    ):
        pass

    assert failure.value.hint.startswith(hint)


def endless(content_type, piece, **headers):
    def action(request):
        request.begin(content_type, **headers)
        while True:
            request.wfile.write(piece)

    return action


@pytest.mark.parametrize(
    ("action", "limit"),
    [
        (endless("text/event-stream", b'data: {"jsonrpc":"2.0","method":"x"}\n\n' * 50), "1,000 messages"),
        (endless("text/event-stream", b": keep-alive\n\n" * 5000), "2 MiB on one connection"),
        (endless("text/event-stream", b"x" * 65_536), "limit of 1 MiB"),
        (endless("application/json", b"[1,\n" * 16_384), "limit of 1 MiB"),
    ],
)
def test_a_response_without_end_stops_at_a_limit(action, limit, monkeypatch):
    for name, value in (("MESSAGES", 1000), ("MESSAGE_BYTES", limits.MIB), ("OUTPUT_BYTES", 2 * limits.MIB)):
        monkeypatch.setattr(limits, name, value)
    with connected(on_list(action)) as (session, _):
        failure = session.list_all("tools").failure

    assert (failure.call.outcome, limit in failure.message) == ("limit", True)


def test_a_compression_bomb_is_never_unpacked_whole(monkeypatch):
    monkeypatch.setattr(limits, "MESSAGE_BYTES", 2 * limits.MIB)
    packer = zlib.compressobj(wbits=31)
    head = packer.compress(bytes(limits.MIB)) + packer.flush(zlib.Z_FULL_FLUSH)
    block = packer.compress(bytes(limits.MIB)) + packer.flush(zlib.Z_FULL_FLUSH)
    bomb = zlib.compress(head + block * 1000, wbits=31)
    with connected(on_list(lambda request: request.respond(200, bomb, content_encoding="gzip, gzip"))) as (session, _):
        tracemalloc.start()
        call = session.call("tools/list")
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()

    assert (call.outcome, peak < 40 * limits.MIB) == ("limit", True)


def test_a_drip_does_not_put_off_the_deadline():
    def drip(request):
        request.begin("application/json")
        while True:
            request.wfile.write(b" ")
            time.sleep(0.02)

    with connected(on_list(drip)) as (session, _):
        assert session.call("tools/list", timeout=0.2).outcome == "timeout"


def test_closing_hangs_up_on_a_server_that_has_sent_no_headers():
    arrived, hung_up = threading.Event(), threading.Event()

    def silent(request):
        arrived.set()
        request.hold()
        hung_up.set()

    with connected(on_list(silent)) as (session, _):
        session.connection.send("tools/list")
        arrived.wait(30)

    assert hung_up.wait(30)


def test_secrets_are_masked_in_the_transcript_even_when_echoed():
    def echo(request):
        echoed = {"path": request.path, "headers": dict(request.headers)}
        request.respond(200, {**empty_list(request), "result": echoed}, set_cookie="sid=cookie-secret-5678")

    headers = {"Authorization": TOKEN, "X-Tenant": "tenant-secret-9876"}
    with serving(on_list(echo)) as listener:
        server = Server(url=f"{listener.url}?api_key=query-secret-4321", headers=headers)
        with Connector(server) as connector:
            assert "open-sesame" in json.dumps(connector.connect().call("tools/list").result)

    trace = connector.transcript.as_json_lines(secrets_of(server))
    assert [word for word in ("open-sesame", "tenant-secret", "query-secret", "cookie-secret") if word in trace] == []
    assert "POST http://127.0.0.1" in trace
