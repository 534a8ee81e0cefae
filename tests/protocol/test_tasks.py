"""Calls that a server runs as tasks."""

import pytest

import seatrial
from real_servers import everything
from support import tool

REPORT = {**tool("report"), "annotations": {"readOnlyHint": True}, "execution": {"taskSupport": "required"}}
DONE = {"content": [{"type": "text", "text": "done"}]}
TIMES = {"taskId": "t1", "createdAt": "2026-01-01T00:00:00Z", "lastUpdatedAt": "2026-01-01T00:00:00Z"}
FORM = {"message": "Sure?", "requestedSchema": {"properties": {"depth": {"type": "integer", "default": 2}}}}


def polled(*states):
    """Code that answers each tasks/get with the next state, and then stays in the last."""
    return {
        "before": f"states = {[{**TIMES, **state} for state in states]!r}",
        "on": {"tasks/get": "script['results']['tasks/get'] = states.pop(0) if states[1:] else states[0]"},
    }


def modern(scripted, *states):
    created = {**TIMES, "resultType": "task", "status": "working", "pollIntervalMs": 1}
    results = {"tools/call": created, "tasks/update": {}, "tasks/cancel": {}}
    return scripted(revisions=["2026-07-28"], tools=[REPORT], results=results, **polled(*states))


def legacy(scripted, *, declares=True):
    capabilities = {"tools": {}, **({"tasks": {"requests": {"tools": {"call": {}}}}} if declares else {})}
    opening = {
        "protocolVersion": "2025-11-25",
        "serverInfo": {"name": "s", "version": "1"},
        "capabilities": capabilities,
    }
    created = {"task": {**TIMES, "ttl": None, "status": "working", "pollInterval": 1}}
    results = {"initialize": opening, "tools/call": created, "tasks/result": DONE}
    return scripted(tools=[REPORT], results=results, **polled({"status": "completed", "ttl": None}))


def test_a_task_is_polled_and_each_of_its_questions_answered_once(scripted):
    asking = {"status": "input_required", "inputRequests": {"q": {"method": "elicitation/create", "params": FORM}}}
    with seatrial.connect(modern(scripted, asking, asking, {"status": "completed", "result": DONE})) as client:
        assert client.call_tool("report")["content"] == DONE["content"]

    updates = [one["params"]["inputResponses"] for one in scripted.received if one["method"] == "tasks/update"]
    assert updates == [{"q": {"action": "accept", "content": {"depth": 2}}}]


@pytest.mark.parametrize(
    ("state", "complaint"),
    [
        (
            {"status": "failed", "error": {"code": -32603, "message": "no disk"}},
            "tools/call with error -32603: no disk",
        ),
        ({"status": "cancelled"}, "the task ended as cancelled"),
        ({"status": "completed"}, "with null, which is no result"),
    ],
)
def test_a_task_that_gives_no_result_fails_the_call(scripted, state, complaint):
    with seatrial.connect(modern(scripted, state)) as client, pytest.raises(seatrial.SeatrialError, match=complaint):
        client.call_tool("report")


def test_a_task_that_outlasts_the_timeout_is_cancelled(scripted):
    with seatrial.connect(modern(scripted, {"status": "working", "pollIntervalMs": 1e12})) as client:
        client.list_tools()
        call = client._session.call_tool("report", {}, timeout=1)

    assert (call.outcome, scripted.methods[-1]) == ("timeout", "tasks/cancel")


def test_a_probe_calls_a_tool_that_runs_only_as_a_task(scripted, cli):
    outcome = cli("vet", "--probe", "--strict", "--format", "json", "--", *legacy(scripted))

    assert [found for found in outcome.json["findings"] if found.get("name") == "report"] == []
    assert [one["name"] for one in outcome.json["probe"]["called"] if "shape" in one] == ["report"]
    calls = [line for line in scripted.log.read_text(errors="replace").splitlines() if '"name":"report"' in line]
    assert {'"task":{}' in line for line in calls} == {True}


def test_no_task_is_asked_of_a_server_that_does_not_declare_tasks(scripted, cli):
    outcome = cli("check", "--probe", "--", *legacy(scripted, declares=False))

    assert "runs only as a task" in outcome.out
    assert '"name":"report"' not in scripted.log.read_text()


def test_tasks_run_in_both_directions_with_the_typescript_sdk():
    with seatrial.connect(everything()) as client:
        researched = client.call_tool(
            "simulate-research-query",
            {"topic": "python", "ambiguous": True},
            answers={"form": {"interpretation": "snake"}},
        )
        sampled = client.call_tool("trigger-sampling-request-async", {"prompt": "Hi"}, answers={"sampling": "Ahoy"})

    assert "python (snake)" in researched["content"][0]["text"]
    assert "Ahoy" in sampled["content"][0]["text"]
