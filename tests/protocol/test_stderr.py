import sys

import pytest

from seatrial import Server
from seatrial._protocol.connector import Connector
from seatrial._transport.logs import stderr_excerpt

LOGS_EACH_REQUEST = """
import json, sys
for line in sys.stdin:
    request = json.loads(line)
    print("got", request["id"], file=sys.stderr, flush=True)
    print(json.dumps({"jsonrpc": "2.0", "id": request["id"], "result": {}}), flush=True)
"""
CHATTER = [f"log line {number}" for number in range(30)]
PYTHON = ["Traceback (most recent call last):", '  File "s.py", line 3, in tide', "    ports[name]", "KeyError: 'a'"]
NODE = ["TypeError: x is undefined", *(f"    at f{number} (s.js:{number}:1)" for number in range(20))]
GO = ["panic: index out of range", "goroutine 1 [running]:", "main.tide()", "  s.go:3", *CHATTER]


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux says whether a pipe has been drained")
def test_each_request_gets_the_stderr_that_was_written_during_it():
    with Connector(Server(command=sys.executable, args=["-c", LOGS_EACH_REQUEST])) as connector:
        connection = connector.open()
        for _ in range(50):
            mark = connection.transport.stderr_mark()
            call = connection.request("ping")

            assert connection.transport.stderr_since(mark) == f"got {call.id}\n"


@pytest.mark.parametrize(
    ("log", "expected"),
    [
        (CHATTER, CHATTER[-4:]),
        (CHATTER + PYTHON + CHATTER, PYTHON),
        (CHATTER + NODE + CHATTER, NODE[:3] + CHATTER[:1]),
        (CHATTER + GO, GO[:4]),
        ([], []),
    ],
)
def test_an_excerpt_keeps_the_line_that_names_the_error(log, expected):
    assert stderr_excerpt("\n".join(log), 4).splitlines() == expected
