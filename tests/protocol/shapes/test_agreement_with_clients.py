"""A mismatch is fatal exactly when one of the official clients, run for real, loses the result."""

import pytest

from protocol.shapes.samples import LEFT_OUT, MODERN, mutations, results
from sdk_clients import CLIENTS, Visit, canned, run_clients
from seatrial._protocol.shapes import result_problems

LEGACY = "2025-11-25"
# Each spoiled greeting costs a process, so these are the ones where clients are known to differ from the schema.
GREETINGS = {
    LEGACY: ("/serverInfo/version", "/instructions", "/capabilities/logging"),
    MODERN: ("/ttlMs", "/_meta/io.modelcontextprotocol~1serverInfo/version", "/capabilities/tasks"),
}


def step(method, key):
    if method == "completion/complete":
        return method, {"ref": {"type": "ref/prompt", "name": key}, "argument": {"name": "topic", "value": ""}}
    return method, {{"tools/call": "name", "prompts/get": "name", "resources/read": "uri"}.get(method, "cursor"): key}


def visits(folder, revision):
    """Each visit, with the method, place and result behind each of its steps."""
    sound = results(revision)
    greeting = "server/discover" if revision == MODERN else "initialize"
    asked = ("tools/call", *(method for method in sound if method.endswith(("/list", "/read", "/get", "/complete"))))
    cases = [
        (method, f"{place} {wrong}", result)
        for method in asked
        for place, wrong, result in mutations(sound[method], (LEFT_OUT, None, []))
        if place != "/_meta"  # the TypeScript clients would wait out their timeout
    ]
    answers = {f"{method} case:{index}": result for index, (method, _, result) in enumerate(cases)}
    answers["tools/list"] = {key: value for key, value in sound["tools/list"].items() if key != "nextCursor"}
    steps = [step(method, f"case:{index}") for index, (method, _, _) in enumerate(cases)]
    if revision == LEGACY:
        answers["ping"] = {"pong": True}
        cases.append(("ping", "not empty", answers["ping"]))
        steps.append(("ping", {}))
    yield Visit(canned(folder / revision, answers, revision), steps, probe=revision == MODERN), cases
    for index, (place, wrong, result) in enumerate(mutations(sound[greeting], (LEFT_OUT, None))):
        if place in GREETINGS[revision]:
            server = canned(folder / f"{revision}-{index}", {greeting: result}, revision)
            yield Visit(server, [], probe=revision == MODERN), [(greeting, f"{place} {wrong}", result)]


@pytest.fixture(scope="module")
def verdicts(tmp_path_factory):
    folder = tmp_path_factory.mktemp("shapes")
    planned = [(revision, *visit) for revision in (LEGACY, MODERN) for visit in visits(folder, revision)]
    outcomes = run_clients({index: visit for index, (_, visit, _) in enumerate(planned)})
    found = {}
    for index, (revision, _, cases) in enumerate(planned):
        clients = CLIENTS if revision == LEGACY else CLIENTS[1:]
        runs = [outcomes[index][client].steps[-len(cases) :] for client in clients]
        for (method, change, result), *steps in zip(cases, *runs, strict=True):
            is_fatal = any(mismatch.fatal for mismatch in result_problems(method, result, revision))
            found[revision, method, change] = (is_fatal, any(step.error for step in steps))
    return found


def test_fatal_means_that_a_client_loses_the_result(verdicts):
    assert [case for case, (ours, theirs) in verdicts.items() if ours != theirs] == []
    assert sum(ours for ours, _ in verdicts.values()) > 500
    assert sum(not ours for ours, _ in verdicts.values()) > 200
