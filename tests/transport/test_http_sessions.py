"""The life of an HTTP session: its standing stream, its resumed streams, and its end."""

import contextlib
import queue
import time

import pytest

import seatrial
from http_servers.faulty import TOOL, Faulty, error
from http_servers.plumbing import serving

ANSWER = {"content": [{"type": "text", "text": "done"}]}


def method_of(request):
    return request.message.get("method") if isinstance(request.message, dict) else None


def result_for(request, result=ANSWER):
    return {"jsonrpc": "2.0", "id": request.message["id"], "result": result}


@contextlib.contextmanager
def connected(behaviour, **settings):
    with serving(behaviour) as listener, seatrial.connect(seatrial.Server(url=listener.url, **settings)) as client:
        yield client, listener


def pinging(*, hangs_up_first=False):
    """A server that answers a call only once the client has answered a ping on the standing stream."""
    sound, streams, pongs, hang_ups = Faulty(), {}, queue.Queue(), [True] * hangs_up_first

    def behaviour(request):
        stream = streams.setdefault(request.headers.get("mcp-session-id"), queue.Queue())
        if request.command == "GET":
            request.begin()
            if hang_ups and hang_ups.pop():
                return request.wfile.write(b"id: one\nretry: 1\ndata:\n\n")
            stream.put(request)
            return request.hold()
        if method_of(request) == "tools/call":
            stream.put(listening := stream.get(timeout=20))
            listening.event({"jsonrpc": "2.0", "id": "p", "method": "ping"})
            pongs.get(timeout=20)
        elif isinstance(request.message, dict) and request.message.get("id") == "p":
            pongs.put(request.message)
            return request.respond(202)
        return sound(request)

    return behaviour


@pytest.mark.parametrize("capabilities", [None, []])
def test_a_request_on_the_standing_stream_is_answered(capabilities):
    with connected(pinging(), capabilities=capabilities) as (client, listener):
        assert client.call_tool("echo", {"text": "hi"})["content"][0]["text"] == "hi"

    assert [seen.verb for seen in listener.log].count("GET") == 1


def test_a_standing_stream_that_closes_is_opened_again_from_its_last_event():
    with connected(pinging(hangs_up_first=True)) as (client, listener):
        client.call_tool("echo", {"text": "hi"})

    assert [seen.headers.get("last-event-id") for seen in listener.log if seen.verb == "GET"] == [None, "one"]


def test_a_server_that_asks_on_the_standing_stream_passes_vet():
    with serving(pinging()) as listener:
        report = seatrial.vet(listener.url, probe=True)

    assert [found.rule for found in report.findings if found.severity != "info"] == []


def test_the_error_in_a_refusal_of_the_standing_stream_is_no_reply():
    sound = Faulty()

    def behaviour(request):
        return request.respond(405, error(-32000, "No stream")) if request.command == "GET" else sound(request)

    with connected(behaviour) as (client, _):
        assert client.list_tools() == [TOOL]
        assert client._session.connection.strays == []


def test_the_retry_time_counts_from_the_end_of_the_connection_and_holds_for_the_next():
    sound, owed, closed, waits = Faulty(), [], [], []

    def behaviour(request):
        if method_of(request) == "tools/list":
            owed.append(result_for(request, {"tools": []}))
            request.begin()
            request.wfile.write(b"id: one\nretry: 300\ndata:\n\n")
            time.sleep(0.3)
        elif request.headers.get("last-event-id") == "one":
            waits.append(time.monotonic() - closed[-1])
            request.begin()
            if waits[1:]:
                request.event(owed.pop())
        else:
            return sound(request)
        return closed.append(time.monotonic())

    with connected(behaviour) as (client, _):
        assert client.list_tools() == []

    assert [wait >= 0.3 for wait in waits] == [True, True]


def test_a_session_that_the_server_ends_is_replaced_and_the_request_repeated():
    faulty = Faulty()
    with connected(faulty) as (client, listener):
        client.list_tools()
        faulty.sessions.clear()
        listener.log.clear()
        assert client.call_tool("echo", {"text": "hi"})["content"][0]["text"] == "hi"
        [new] = faulty.sessions

    posts = [(seen.method, seen.headers.get("mcp-session-id")) for seen in listener.log if seen.verb == "POST"]
    assert posts[-3:] == [("initialize", None), ("notifications/initialized", new), ("tools/call", new)]


def test_one_expired_session_does_not_fail_a_check(cli):
    faulty, expiries = Faulty(), [True]

    def behaviour(request):
        if method_of(request) == "tools/list" and expiries and expiries.pop():
            faulty.sessions.clear()
        faulty(request)

    with serving(behaviour) as listener:
        outcome = cli("check", "--strict", "--format", "json", "--url", listener.url)

    assert (outcome.code, outcome.rules) == (0, [])


def test_a_tool_whose_own_error_comes_with_404_is_not_called_again():
    sound = Faulty()

    def behaviour(request):
        if method_of(request) == "tools/call":
            return request.respond(404, error(-32002, "No such session of therapy", request.message["id"]))
        return sound(request)

    with connected(behaviour) as (client, listener), pytest.raises(seatrial.SeatrialError, match="therapy"):
        client.call_tool("echo")

    assert [seen.method for seen in listener.log].count("tools/call") == 1


@pytest.mark.parametrize(("dialect", "is_dropped"), [("modern", True), ("json", False)])
def test_a_tool_with_an_invalid_header_mark_is_dropped_where_headers_are_mirrored(dialect, is_dropped, caplog):
    marked = {**TOOL, "inputSchema": {"type": "object", "properties": {"text": {"type": "string", "x-mcp-header": ""}}}}

    with connected(Faulty(dialect, tool=marked)) as (client, listener):
        assert client.list_tools() == ([] if is_dropped else [marked])
        with pytest.raises(seatrial.SeatrialError, match="x-mcp-header") if is_dropped else contextlib.nullcontext():
            client.call_tool("echo", {"text": "hi"})
        assert list(seatrial.capture(listener.url).tools) == ["echo"]

    assert ("clients drop the tool echo" in caplog.text) == is_dropped
