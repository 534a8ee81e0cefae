"""The rule for the life of a task, as the requests that followed it show it."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from seatrial._core.findings import Finding, Severity
from seatrial._core.rules import register
from seatrial._health.evidence import exchange_evidence, reply_evidence
from seatrial._health.replies import describe_mismatches
from seatrial._protocol.connection import Call, Connection
from seatrial._protocol.revisions import META, is_modern
from seatrial._protocol.shapes import result_problems
from seatrial._protocol.tasks import task_started_by

TASK = register(
    "wire.task",
    Severity.WARNING,
    why="A client follows a task by its id, from the reply that starts it to the one that holds its result.",
    fix="Store a task before answering with it, send each of its fields in tasks/get, and name it in the result of "
    f"tasks/result under _meta, as {META}related-task.",
    spec="2025-11-25/basic/utilities/tasks#behavior-requirements",
)


def task_findings(connections: Iterable[Connection]) -> Iterator[Finding]:
    for connection in connections:
        unasked: set[str] = set()  # the tasks that no request has named since they began
        for call in connection.calls:
            if task := task_started_by(call):
                unasked.add(task["taskId"])
            elif call.method in ("tasks/get", "tasks/result") and not call.aside:
                id = call.message["params"]["taskId"]
                yield from _reply_findings(call, is_first=id in unasked)
                unasked.discard(id)


def _reply_findings(call: Call, *, is_first: bool) -> Iterator[Finding]:
    if call.method == "tasks/get" and call.error and is_first:
        message = "tasks/get fails for a task that the server has just started"
        yield TASK.finding(message, key="lost", evidence=exchange_evidence(call))
    elif is_modern(call.revision) or call.outcome != "result" or not isinstance(call.result, dict):
        return
    elif call.method == "tasks/get":
        if problems := result_problems(call.method, call.result, str(call.revision)):
            message = f"the result of tasks/get is not valid: {describe_mismatches(problems)}"
            yield TASK.finding(message, key="shape", evidence=reply_evidence(call, f"/result{problems[0].pointer}"))
    elif not (isinstance(meta := call.result.get("_meta"), dict) and f"{META}related-task" in meta):
        message = "the result of tasks/result does not name its task"
        yield TASK.finding(message, key="related", evidence=reply_evidence(call, "/result/_meta"))
