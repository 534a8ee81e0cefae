"""What seatrial says when a server asks for something: a form, a model's reply, or the user's folders."""

from __future__ import annotations

import contextlib
import os
import time
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from seatrial._core.json_values import Json, JsonObject
from seatrial._protocol.revisions import META, METHOD_NOT_FOUND

ELICITATION, SAMPLING, ROOTS = "elicitation/create", "sampling/createMessage", "roots/list"
DECLINED: JsonObject = {"action": "decline"}
SAMPLED_TEXT = "This is a fixed reply from seatrial, which runs no model."

_TASK_METHODS = ("tasks/get", "tasks/result", "tasks/cancel")


class Responses(NamedTuple):
    """How to respond during one request of ours."""

    form: Callable[[JsonObject], JsonObject] = lambda schema: DECLINED  # from a form's schema to the result
    sampling: str | None = None
    roots: Sequence[str] | None = None  # in place of the server's settings


class Responder:
    """Answers the requests of one server, and keeps what was asked."""

    def __init__(self, roots: Sequence[str]) -> None:
        self.asked: list[JsonObject] = []  # each with its `method`, its `params`, and our `result` or `error`
        self._roots = roots
        self._running: list[Responses] = []
        self._tasks: dict[str, tuple[JsonObject, JsonObject]] = {}  # by id, our own finished tasks and their results

    @contextlib.contextmanager
    def using(self, responses: Responses) -> Iterator[None]:
        self._running.append(responses)
        try:
            yield
        finally:
            self._running.remove(responses)

    def reply_to(self, request: JsonObject, declared: JsonObject) -> JsonObject:
        """The reply to a request that the server sent, as it may up to 2025-11-25."""
        method, params = str(request.get("method")), _object(request.get("params"))
        if method == "ping":
            outcome: JsonObject = {"result": {}}
        elif "tasks" in declared and method in ("tasks/list", *_TASK_METHODS):
            outcome = self._about_task(method, str(params.get("taskId")))
        elif method not in (ELICITATION, SAMPLING, ROOTS):
            outcome = _error(METHOD_NOT_FOUND, "Method not found")
        else:
            # Such a request does not say which call it belongs to, so calls that overlap get no form accepted.
            running = list(self._running)
            outcome = self._outcome(method, params, declared, running[0] if len(running) == 1 else Responses())
            if "tasks" in declared and "task" in params and "result" in outcome and method != ROOTS:
                outcome = {"result": {"task": self._new_task(outcome["result"])}}
            elif "result" in outcome and (task := _object(params.get("_meta")).get(f"{META}related-task")):
                outcome = {"result": {**outcome["result"], "_meta": {f"{META}related-task": task}}}
        return {"jsonrpc": "2.0", "id": request["id"], **outcome}

    def input_responses(self, requests: JsonObject, declared: JsonObject, responses: Responses) -> JsonObject:
        """The answers to the `inputRequests` of a result or a task, as in 2026-07-28."""

        def response(request: JsonObject) -> Json:
            method = str(request.get("method"))
            if method not in (ELICITATION, SAMPLING, ROOTS):
                return {}
            # An input request cannot be answered with an error, so sampling that is refused gets an empty turn.
            return self._outcome(method, _object(request.get("params")), declared, responses).get("result", _turn(""))

        return {key: response(_object(request)) for key, request in requests.items()}

    def _outcome(self, method: str, params: JsonObject, declared: JsonObject, responses: Responses) -> JsonObject:
        """A client that did not declare a capability gives as little as it may."""
        if method == ROOTS:
            roots = self._roots if responses.roots is None else responses.roots
            outcome: JsonObject = {"result": {"roots": [_root(root) for root in roots if "roots" in declared]}}
        elif method == ELICITATION:
            is_form = "elicitation" in declared and params.get("mode") in (None, "form")  # a URL is never opened
            outcome = {"result": responses.form(_object(params.get("requestedSchema"))) if is_form else DECLINED}
        elif "sampling" in declared:
            outcome = {"result": _turn(SAMPLED_TEXT if responses.sampling is None else responses.sampling)}
        else:
            outcome = _error(-1, "The user declined the sampling request")
        self.asked.append({"method": method, "params": params, **outcome})
        return outcome

    def _new_task(self, result: JsonObject) -> JsonObject:
        """A task of ours. It must begin as working, and is complete when the server first asks."""
        id, now = f"seatrial-{len(self._tasks) + 1}", time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime())
        task = {"taskId": id, "createdAt": now, "lastUpdatedAt": now, "ttl": None, "pollInterval": 50}
        self._tasks[id] = {**task, "status": "completed"}, {**result, "_meta": {f"{META}related-task": {"taskId": id}}}
        return {**task, "status": "working"}

    def _about_task(self, method: str, id: str) -> JsonObject:
        if method == "tasks/list":
            return {"result": {"tasks": [task for task, _ in self._tasks.values()]}}
        if id not in self._tasks or method == "tasks/cancel":
            return _error(-32602, "The task has already ended" if id in self._tasks else "Task not found")
        task, result = self._tasks[id]
        return {"result": task if method == "tasks/get" else result}


def _turn(text: str) -> JsonObject:
    return {"role": "assistant", "content": {"type": "text", "text": text}, "model": "none", "stopReason": "endTurn"}


def _root(folder: str) -> JsonObject:
    if folder.startswith("file://"):
        return {"uri": folder}
    path = Path(os.path.abspath(os.path.expanduser(folder)))
    return {"uri": path.as_uri(), "name": path.name}


def _error(code: int, message: str) -> JsonObject:
    return {"error": {"code": code, "message": message}}


def _object(value: Json) -> JsonObject:
    return value if isinstance(value, dict) else {}
