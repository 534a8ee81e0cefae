"""Faults in the answers themselves."""

import json
import re

import pytest

from behaviour.probe import behaviour, finding, tool
from seatrial._behaviour.probe.leaks import leak_in, possible_leaks
from seatrial._calls.heuristics import reads_as_failure, stack_trace_in
from seatrial._transport.server import Server

SECRET = "correct-horse-7-battery"
LESSER = (
    tool("lenient", lenient=True),
    tool("hiding", "text('Error: no such row')"),
    tool("tracing", "error(trace())"),
)
LESSER_IDS = ("response.error-as-success:hiding", "response.invalid-accepted:lenient", "response.stack-trace:tracing")


def test_each_crash_is_pinned_on_its_own_call_and_hides_no_other(check, server):
    command = server.serving(
        tool("a_at_limit", "crash() if arguments.get('limit') == 50 else text('fine')"),
        tool("b_sound"),
        tool("c_afterwards", "{**text('fine'), '_meta': {'then': 'crash'}}", schema={"type": "object"}),
        tool("d_sound"),
        tool("e_on_bad_input", "error('No such row') if 'query' in arguments else crash()", lenient=True),
        tool(
            "f_off_schema",
            "structured({'n': 'one'})",
            outputSchema={"type": "object", "properties": {"n": {"type": "number"}}},
        ),
    )
    outcome = check(*command)

    assert outcome.code == 3
    assert behaviour(outcome) == [
        ("response.crash:a_at_limit", "breaking", "counts"),
        ("response.crash:c_afterwards", "breaking", "counts"),
        ("response.crash:e_on_bad_input", "breaking", "counts"),
        ("results.structured-mismatch:f_off_schema:/structuredContent/n", "breaking", "counts"),
    ]
    assert finding(outcome, "response.crash:a_at_limit")["evidence"] == (
        'sent: {"query": "a", "limit": 50}\nstderr: the handler fell over'
    )
    assert [finding(outcome, f"response.crash:{name}")["message"] for name in ("c_afterwards", "e_on_bad_input")] == [
        "the server exited with code 7 after it answered a valid call",
        "on a call with no query, the server exited with code 7 before it answered tools/call",
    ]


def test_a_tool_that_hangs_costs_one_timeout(check, server):
    outcome = check("--timeout", "3", *server.serving(tool("silent", "None"), tool("sound")))

    assert (outcome.code, behaviour(outcome)) == (3, [("response.hang:silent", "breaking", "counts")])
    assert [request["params"]["name"] for request in server.requests("tools/call")][:2] == ["silent", "sound"]


def test_what_comes_after_a_server_that_will_not_start_again_is_said(check, server):
    outcome = check(*server.serving(tool("fatal", "os.remove(sys.argv[1]) or crash()"), tool("later")))

    assert (outcome.code, behaviour(outcome)) == (3, [("response.crash:fatal", "breaking", "counts")])
    assert outcome.json["probe"]["not_called"][0]["reason"].startswith(
        "was not reached: the server could not be started"
    )


def test_lesser_faults_count_only_when_new_or_under_strict(check, save, server):
    def weights(*words):
        outcome = check(*words)
        return outcome.code, [entry for entry in behaviour(outcome) if entry[0] in LESSER_IDS]

    advisory, counting = ([(id, "warning", weight) for id in LESSER_IDS] for weight in ("advisory", "counts"))
    faulty = server.serving(*LESSER)
    assert weights(*faulty) == (0, advisory)
    save(*faulty)
    assert weights(*faulty) == (0, advisory)
    assert weights("--strict", *faulty) == (2, counting)
    save(*server.serving(tool("lenient"), tool("hiding", "error('no')"), tool("tracing", "error('no')")))
    assert weights(*server.serving(*LESSER)) == (2, counting)


def test_a_leaked_secret_fails_the_run_and_reaches_no_output(cli, check, save, server, tmp_path):
    command = server.serving(
        tool("in_error", "error('x' * 500 + ' GET /v1?key=' + os.environ['API_KEY'] + ' not found')"),
        tool("as_key", "structured({os.environ['API_KEY']: 1})"),
    )
    words = ("--env", f"API_KEY={SECRET}", *command)
    saved, outcome = save(*words), check(*words)

    assert behaviour(outcome) == [(f"response.secret:{name}", "breaking", "counts") for name in ("as_key", "in_error")]
    leak = finding(outcome, "response.secret:in_error")
    assert leak["message"] == "its reply to a valid call holds the secret from the variable API_KEY"
    assert "GET /v1?key=*** not found" in leak["evidence"]
    written = "".join(path.read_text() for path in tmp_path.rglob("*.json"))
    assert "horse" not in saved.text + outcome.text + written


@pytest.mark.parametrize(
    ("settings", "sent", "received", "expected"),
    [
        ({"env": {"DB_URL": f"postgres://me:{SECRET}@localhost/db"}}, "", SECRET, ("the variable DB_URL", True)),
        ({"args": ("--token", SECRET)}, "", SECRET, ("the flag --token", True)),
        ({"env": {"TENANT": "a1b2c3d4e5f6a7b8c9"}}, "", "a1b2c3d4e5f6a7b8c9", ("the variable TENANT", False)),
        ({"env": {"API_KEY": SECRET}}, SECRET, SECRET, None),
        ({"env": {"PROJECT_KEY": "PLATFORM"}}, "", "PLATFORM-12", None),
        ({"env": {"PASSWORD": "postgres"}}, "", "a postgres error", None),
    ],
)
def test_only_a_real_secret_is_a_leak(settings, sent, received, expected):
    leak = leak_in(received, sent, possible_leaks(Server(command="server", **settings)))

    assert (leak and leak[:2]) == expected


def as_text(value):
    return {"content": [{"type": "text", "text": value if isinstance(value, str) else json.dumps(value)}]}


FAILURES = [
    "Error: no such table",
    "Database error: no such table",
    "Error executing query",
    "❌ Failed to fetch the page",
    "ValueError: bad id",
    "An unexpected error occurred",
    "MCP error -32602: bad id",
    {"error": "not found"},
    {"error": {"code": 404}, "status": 404},
    {"ok": False, "error": "invalid_auth", "needed": "chat:write"},
    {"status": "error", "message": "gone"},
    {"result": "Error: no such table"},
    "ERROR - the database is down",
    "Something went wrong",
    "Internal server error",
    "Database error occurred",
    "Request failed with status code 500",
    "Could not connect to the database",
    "Invalid input: query must be a string",
    {"error": "timeout", "rows": [], "data": None},
    {"isError": True, "message": "gone"},
    {"success": False, "reason": "gone"},
]
ANSWERS = [
    "Errors are values",
    "Error handling in Go",
    "Error rate is 0.1%",
    "No error: all is well",
    "Last error: none",
    "Standard error: 0.3",
    "Error.log has 3 lines",
    "No error occurred",
    "Build failed: 3 tests",
    "Invalid JSON at line 3",
    "Could not find a note",
    {"error": None, "rows": []},
    {"errors": []},
    {"ok": False},
    {"job": 7, "error": "out of memory"},
    {"job": 7, "status": "error", "message": "out of memory"},
    {"title": "Error: page not found"},
]


def test_a_failure_in_disguise_is_told_from_an_answer_about_errors():
    assert [value for value in (*FAILURES, *ANSWERS) if reads_as_failure(as_text(value))] == FAILURES


@pytest.mark.parametrize(
    ("text", "is_trace"),
    [
        ('Traceback (most recent call last):\n  File "app.py", line 3, in run\nKeyError: 1', True),
        ("TypeError: x is undefined\n    at run (/app/index.js:10:5)", True),
        (json.dumps({"stack": "Error: no\n    at async file:///app/index.js:10:5"}), True),
        ("java.io.IOException\n\tat com.app.Main.run(Main.java:12)", True),
        ("panic: nil map\n\ngoroutine 1 [running]:\nmain.main()", True),
        ("System.Exception: no\n   at App.Run() in /src/App.cs:line 9", True),
        ("The meeting starts\n  at 10:30:00", False),
        ("The meeting starts\n  at noon today, 12:00:00", False),
        ("Read the Traceback (most recent call last) from its end", False),
    ],
)
def test_a_stack_trace_is_known_in_each_language(text, is_trace):
    assert bool(stack_trace_in(as_text(text))) == is_trace


def test_saving_names_the_lesser_faults_that_it_lets_stand(save, server):
    said = save(*server.serving(*LESSER)).text

    assert re.findall(r"Only `check --strict` will count this in (\w+) \((\S+)\)", said) == [
        ("hiding", "response.error-as-success"),
        ("lenient", "response.invalid-accepted"),
        ("tracing", "response.stack-trace"),
    ]
