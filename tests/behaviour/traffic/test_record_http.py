"""`seatrial record` in front of an HTTP server."""

import json

from behaviour.traffic.lines import reply, request, text_of
from real_servers import free_port, listening, python_sdk
from support import SEATRIAL, wait_for, web_server

JSON = {"Content-Type": "application/json"}
EVENTS = {"Content-Type": "text/event-stream"}
OPENING = [
    {"jsonrpc": "2.0", "id": 0, "method": "initialize", "params": {"protocolVersion": "2025-11-25"}},
    {"jsonrpc": "2.0", "method": "notifications/initialized"},
]


def through(cli, url, *messages, options=()):
    result = cli(
        "record", "-o", "calls.jsonl", "--url", url, *options, stdin="".join(f"{json.dumps(m)}\n" for m in messages)
    )
    assert result.code == 0, result
    return result


def test_an_ended_session_is_renewed_and_a_closed_stream_resumed(cli, tmp_path):
    sessions = iter(("first", "second"))
    answer = '{"jsonrpc": "2.0",  "id": 1, "result": {"content": [], "n": 1.0e0, "echo": "tide-7731-x"}}'

    def respond(asked):
        message = json.loads(asked.body or "{}")
        if message.get("method") == "initialize":
            opened = {"jsonrpc": "2.0", "id": message["id"], "result": {"protocolVersion": "2025-11-25"}}
            return 200, json.dumps(opened, indent=1).encode(), JSON | {"Mcp-Session-Id": next(sessions)}
        if asked.headers["Last-Event-ID"] == "7":
            return 200, f"data: {answer}\n\n".encode(), EVENTS
        if "id" not in message:
            return (202 if message else 405), b""
        return (
            (404, b"") if asked.headers["Mcp-Session-Id"] == "first" else (200, b"id: 7\nretry: 1\ndata:\n\n", EVENTS)
        )

    with web_server(respond) as server:
        result = through(cli, server.url, *OPENING, request(1, "a", {}), options=["-H", "X-Api-Key: tide-7731-x"])

    assert [json.loads(line)["id"] for line in result.out.splitlines()] == [0, 1]
    assert result.out.splitlines()[1] == answer
    assert [
        (asked.body, asked.headers["Mcp-Session-Id"], asked.headers["Mcp-Protocol-Version"], asked.headers["X-Api-Key"])
        for asked in server.requests
        if b"tools/call" in asked.body
    ] == [(json.dumps(request(1, "a", {})).encode(), id, "2025-11-25", "tide-7731-x") for id in ("first", "second")]
    assert "tide-7731-x" not in (tmp_path / "calls.jsonl").read_text()


def test_what_belongs_to_no_request_comes_from_the_standing_stream(cli):
    notice = {"jsonrpc": "2.0", "method": "notifications/tools/list_changed"}

    def respond(asked):
        if asked.command == "GET":
            return 200, f"retry: 1\ndata: {text_of(notice)}\n".encode(), EVENTS
        message = json.loads(asked.body)
        # The stream is opened again only after its notice has been passed on.
        wait_for(lambda: message.get("id") != 1 or sum(one.command == "GET" for one in server.requests) > 1)
        return (200, reply(message["id"]), JSON) if "id" in message else (202, b"")

    with web_server(respond) as server:
        result = through(cli, server.url, *OPENING, request(1, "a", {}))

    assert notice in map(json.loads, result.out.splitlines())


def test_a_request_that_fails_gets_an_error_under_its_own_id(cli):
    own = {"jsonrpc": "2.0", "id": None, "error": {"code": -32600, "message": "Bad session"}}
    responses = {1: (400, own, JSON), 2: (502, b"<html>"), 3: (401, b""), 4: (202, b""), 5: (200, reply(5), JSON)}

    with web_server(lambda asked: responses[json.loads(asked.body)["id"]]) as server:
        result = through(cli, server.url, *(request(id, "a", {}) for id in responses))
    unreachable = through(cli, f"http://127.0.0.1:{free_port()}", request(1, "a", {}))

    replies = {message["id"]: message for message in map(json.loads, result.out.splitlines())}
    assert (replies[1], replies[5]) == (own | {"id": 1}, reply(5))
    assert [f"HTTP {responses[id][0]}" in replies[id]["error"]["message"] for id in (2, 3, 4)] == [True] * 3
    assert "connection refused" in unreachable.json["error"]["message"]


def test_a_server_on_the_older_sse_transport_is_found(cli):
    with listening(python_sdk("sse"), "/sse") as url:
        proxy = [SEATRIAL, "record", "-o", "calls.jsonl", "--url", url]
        result = cli("call", "add", "--arg", "left=2", "--arg", "right=3", "--", *proxy)

    assert (result.code, result.out) == (0, "5\n")
