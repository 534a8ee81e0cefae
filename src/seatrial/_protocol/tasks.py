"""Following a call that the server runs as a task, to the result that the call stands for."""

from __future__ import annotations

import copy
import time

from seatrial._core.json_values import Json, JsonObject
from seatrial._protocol.answers import Responses
from seatrial._protocol.connection import Call, Received
from seatrial._protocol.revisions import is_modern

_POLL_SECONDS = 0.25  # for a server that names no interval
_SHORTEST_POLL = 0.02
_LAST_WAIT = 1.0  # for the poll at the deadline, and for the cancellation after it
_CANCELLED = -32800


def runs_only_as_task(tool: JsonObject) -> bool:
    return bool(_at(tool, "execution", "taskSupport") == "required")


def takes_tasks(server_capabilities: JsonObject) -> bool:
    """Whether a server of 2025-11-25 lets a client ask for a tool call to run as a task."""
    return _at(server_capabilities, "tasks", "requests", "tools", "call") is not None


def task_started_by(call: Call) -> JsonObject | None:
    """The task that a call was answered with, in place of its result."""
    if is_modern(call.revision):
        task = call.result if _at(call.result, "resultType") == "task" else None
    else:
        task = _at(call.result, "task") if "task" in call.message.get("params", {}) else None
    return task if isinstance(_at(task, "taskId"), str) else None


def finished(call: Call, task: JsonObject, responses: Responses) -> Call:
    """A copy of the call with the task's end for its reply. The call's own deadline holds for the whole task."""
    connection, modern, deadline = call.connection, is_modern(call.revision), call.sent_at + call.waited
    id, last, answered = task["taskId"], call, set[str]()

    def ask(method: str, **params: Json) -> Call:
        return connection.request(
            method, {"taskId": id, **params}, timeout=max(_LAST_WAIT, deadline - time.perf_counter())
        )

    # Up to 2025-11-25, what a task asks arrives while tasks/result is open. Later, only tasks/get has the details.
    while (status := task.get("status")) == "working" or (modern and (status == "input_required" or last is call)):
        if time.perf_counter() >= deadline:
            return _given_up(call, id)
        requests = task.get("inputRequests") if status == "input_required" else None
        if isinstance(requests, dict) and (new := {key: requests[key] for key in requests if key not in answered}):
            answered.update(new)
            given = connection.responder.input_responses(new, connection.capabilities, responses)
            if (last := ask("tasks/update", inputResponses=given)).outcome != "result":
                break
        elif status == "working" or last is not call:
            connection.wait_until(lambda: False, min(_interval(task), deadline - time.perf_counter()))
        if (last := ask("tasks/get")).outcome != "result" or not isinstance(last.result, dict):
            break
        task = last.result
    if not modern and last.answered:
        last = ask("tasks/result")
    if last.outcome == "timeout":
        return _given_up(call, id)
    return _ended_as(call, last, _outcome_in(task) if modern and last.outcome == "result" else None)


def _interval(task: JsonObject) -> float:
    asked = task.get("pollIntervalMs", task.get("pollInterval"))
    return max(_SHORTEST_POLL, min(asked, 1e9) / 1000) if isinstance(asked, int | float) else _POLL_SECONDS


def _outcome_in(task: JsonObject) -> JsonObject:
    """The result or error that an ended task of 2026-07-28 holds."""
    if task.get("status") == "completed":
        result = task.get("result")
        return {"result": {"resultType": "complete", **result} if isinstance(result, dict) else result}
    message = task.get("statusMessage") or f"the task ended as {task.get('status')}"
    return {"error": task.get("error") or {"code": _CANCELLED, "message": message}}


def _ended_as(call: Call, last: Call, outcome: JsonObject | None) -> Call:
    """The call with the reply or the failure of the task's last request, or with the outcome inside that reply."""
    whole = copy.copy(call)
    whole.outcome, whole.replies, whole.exchange = last.outcome, last.replies, last.exchange
    if outcome is not None:
        whole.outcome = "error" if "error" in outcome else "result"
        whole.replies = [Received({"jsonrpc": "2.0", "id": call.id, **outcome}, last.replies[0].frame)]
    return whole


def _given_up(call: Call, id: str) -> Call:
    cancellation = call.connection.send("tasks/cancel", {"taskId": id})
    cancellation.aside = True
    call.connection.wait(cancellation, _LAST_WAIT)
    whole = copy.copy(call)
    whole.outcome, whole.replies = "timeout", []
    return whole


def _at(value: Json, *keys: str) -> Json:
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value
