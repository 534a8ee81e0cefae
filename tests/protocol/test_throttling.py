import json
import time
from email.utils import formatdate

import pytest

import seatrial
from seatrial import Server
from support import tool, web_server

JSON = {"Content-Type": "application/json"}
RESULTS = {
    "initialize": {
        "protocolVersion": "2025-11-25",
        "capabilities": {"tools": {}},
        "serverInfo": {"name": "tides", "version": "1"},
    },
    "tools/list": {"tools": [tool("search")]},
}


def throttling(method, refusals):
    """A legacy server that gives each of `refusals` to `method` before it answers, and when it was asked."""
    left, asked = list(refusals), []

    def respond(request):
        message = json.loads(request.body)
        if message["method"] == method:
            asked.append(time.monotonic())
            if left:
                return left.pop(0)
        if "id" not in message:
            return 202, b""
        result = RESULTS.get(message["method"])
        outcome = {"result": result} if result else {"error": {"code": -32601, "message": "Method not found"}}
        return 200, {"jsonrpc": "2.0", "id": message["id"], **outcome}, JSON

    return web_server(respond), asked


@pytest.mark.parametrize("method", ["server/discover", "initialize", "notifications/initialized", "tools/list"])
def test_check_asks_again_after_a_rate_limit_and_finds_no_fault(cli, method):
    in_json = {"jsonrpc": "2.0", "id": None, "error": {"code": -32000, "message": "Slow down"}}
    server, asked = throttling(
        method,
        [(429, in_json, {**JSON, "Retry-After": "0"}), (503, b"busy", {"Retry-After": formatdate(0, usegmt=True)})],
    )
    with server as running:
        result = cli("check", "--format", "json", "--url", running.url)

    assert (result.code, json.loads(result.out)["findings"], len(asked)) == (0, [], 3)


def test_the_wait_that_is_asked_for_is_kept():
    server, asked = throttling("tools/list", [(429, b"", {"Retry-After": "1"})])
    with server as running:
        assert list(seatrial.capture(running.url).tools) == ["search"]

    assert asked[1] - asked[0] >= 1


@pytest.mark.parametrize(
    ("refusal", "attempts"),
    [((429, b"", {"Retry-After": "0"}), 4), ((429, b"", {"Retry-After": "20"}), 1), ((503, b""), 1)],
)
def test_retries_end_at_the_limit_and_the_timeout(refusal, attempts):
    server, asked = throttling("tools/list", [refusal] * 10)
    with server as running, pytest.raises(seatrial.SeatrialError, match=f"HTTP {refusal[0]}"):
        seatrial.capture(Server(url=running.url, timeout=10))

    assert len(asked) == attempts
