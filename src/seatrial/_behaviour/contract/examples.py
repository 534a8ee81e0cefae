"""Making the calls in a contract, and judging their answers."""

from __future__ import annotations

from collections.abc import Sequence

from seatrial._behaviour.contract.interface import resource_for
from seatrial._behaviour.contract.model import Contract, Example
from seatrial._behaviour.requests import NoAnswerError, Replayer, failure_evidence, failures
from seatrial._calls.permissions import Leave
from seatrial._core.findings import Finding, Severity
from seatrial._core.rules import register
from seatrial._core.text import listing
from seatrial._snapshot.model import Snapshot


def examples_for(contract: Contract, snapshot: Snapshot) -> list[tuple[str, Example]]:
    """Each with the key of its finding. What the server lacks is reported once, as missing, and is not called."""
    groups = [
        *(use.examples for name, use in contract.tools.items() if name in snapshot.tools),
        *(use.examples for name, use in contract.prompts.items() if name in snapshot.prompts),
        *(use.examples for uri, use in contract.resources.items() if resource_for(uri, snapshot) is not None),
    ]
    return [
        (f"{'call' if example.request.kind == 'tool' else example.request.kind}-{number}", example)
        for examples in groups
        for number, example in enumerate(examples, 1)
    ]


def example_finding(
    key: str, example: Example, source: str, replayer: Replayer, snapshot: Snapshot, named: Sequence[str]
) -> Finding | None:
    request = example.request
    kind, name, place = request.kind, request.name, f"{source}:{example.line}"
    if not example.is_named and (obstacle := _why_not_called(name, snapshot, named)):
        message, fix = f"the assertions under `output` were not run: the tool {obstacle}", "Give `args` under `output`."
        return NOT_RUN.finding(
            message, kind=kind, name=name, key=key, evidence=place, fix=fix, severity=Severity.WARNING
        )
    try:
        assertions = [
            assertion._replace(value=replayer.with_variables(assertion.value)) for assertion in example.assertions
        ]
        answer = replayer.ask(request)
    except NoAnswerError as error:
        evidence = f"{place}\n{error.evidence}".rstrip()
        return NOT_RUN.finding(error.message, kind=kind, name=name, key=key, evidence=evidence, fix=error.hint)
    if not (failed := failures(answer, example.expect, assertions)):
        return None
    (reason, line), *others = failed
    evidence = f"{source}:{line or example.line}\n{failure_evidence(request, answer, others)}"
    return ASSERTION.finding(reason, kind=kind, name=name, key=key, evidence=evidence)


def _why_not_called(name: str, snapshot: Snapshot, named: Sequence[str]) -> str | None:
    """Bellwether never ran `output`, so its presence in a file is no leave to call a tool that writes."""
    schema = snapshot.tools[name].get("inputSchema")
    required = schema.get("required") if isinstance(schema, dict) else None
    if isinstance(required, list) and required:
        return f"needs {listing(map(str, required))}"
    return Leave(tuple(named)).refusal(snapshot.tools[name])


ASSERTION = register(
    "contract.assertion",
    Severity.BREAKING,
    why="A call in the contract gave an error, or an answer that its assertions rule out.",
    fix="Restore it on the server, or change the consumer and then its contract.",
)
NOT_RUN = register(
    "contract.not-run",
    Severity.BREAKING,
    why="A call in the contract could not be made or got no answer, so its assertions prove nothing.",
    fix="Fix the cause, or take the call out of the contract.",
)
