"""What we say of the official clients, against those clients run on a server with each defect."""

import pytest

from health.catalog.building import DRAFT_04, DRAFT_07, LEGACY, MODERN, giving, taking, tool
from sdk_clients import CLIENTS, LIST, Visit, call, canned, run_clients
from seatrial._core.findings import Severity, worst_of
from seatrial._health.catalog.lints import catalog_findings
from seatrial._health.clients.compatibility import judge_clients
from seatrial._health.results import result_findings
from seatrial._snapshot.model import create_snapshot

ROWS = dict(zip(CLIENTS, ("typescript-sdk-1", "typescript-sdk-2", "python-sdk"), strict=True))
TEXT = [{"type": "text", "text": "done"}]
GOOD = {"content": TEXT, "structuredContent": {"a": "a_"}}

CATALOGS = {
    "sound": giving({"type": "string"}),
    "null description": tool(description=None),
    "numeric description": tool(description=7),
    "lone surrogate": tool(description="Cut \ud83d"),
    "no input schema": tool(inputSchema=...),
    "list as properties": tool(inputSchema={"type": "object", "properties": []}),
    "boolean property": taking(True),
    "type name as a property": taking("string"),
    "hint as text": tool(annotations={"readOnlyHint": "true"}),
    "numeric dialect": taking({}, **{"$schema": 7}),
    "no root type": tool(inputSchema={"properties": {}}),
    "lost schema": tool(inputSchema={"$schema": DRAFT_07}),
    "output with no root type": tool(outputSchema={"properties": {}}),
    "output in draft-07": giving({}, **{"$schema": DRAFT_07}),
    "output in draft-04": giving({}, **{"$schema": DRAFT_04}),
    "output in an unknown dialect": giving({}, **{"$schema": "urn:notes:dialect"}),
    "output with a dangling reference": giving({"$ref": "#/$defs/gone"}),
    "output with an unused dangling reference": giving({}, **{"$defs": {"b": {"$ref": "#/$defs/gone"}}}),
    "output with a remote reference": giving({"$ref": "urn:notes:a"}),
    "output with a circle of references": giving({"$ref": "#/$defs/b"}, **{"$defs": {"b": {"$ref": "#/$defs/b"}}}),
    "output with an unknown type": giving({"type": "str"}),
    "output with a flag as required": giving({"type": "string", "required": True}),
    "output with a tuple": giving({"items": [{}]}),
    "output with a flag as a bound": giving({"minimum": 0, "exclusiveMinimum": True}),
    "output with a negative length": giving({"minLength": -1}),
    "output with a null description": giving({"description": None}),
    "output with a Python pattern": giving({"pattern": "(?P<n>a)"}),
    "output with a needless escape": giving({"pattern": "a\\_"}),
    "output with a Unicode property": giving({"pattern": "\\p{L}"}),
    "output with a lone nullable": giving({"nullable": True}),
    "output with a typed nullable": giving({"type": "string", "nullable": True}),
    "output with id": giving({"id": "a"}),
    "output with an empty enum": giving({}, additionalProperties={"enum": []}),
    "input with a Python pattern": taking({"pattern": "(?P<n>a)"}),
    "modern boolean property": taking(True),
    "modern output with no root type": tool(outputSchema={"properties": {}}),
    "modern header": taking({"type": "string", "x-mcp-header": "Region"}),
    "modern header with a space": taking({"type": "string", "x-mcp-header": "A B"}),
    "modern header on an item": taking({"type": "array", "items": {"type": "string", "x-mcp-header": "A"}}),
}


def structured(value, **more):
    return {"content": TEXT, "structuredContent": {"a": value}, **more}


def image(data):
    return {"content": [{"type": "image", "data": data, "mimeType": "image/png"}]}


FORMATS = {
    "date-time": ("2025-01-12 15:00:58.1+0100", "2025-01-12T15:00:58"),
    "date": ("2025-01-12", "12/01/2025"),
    "time": ("15:00:58Z", "15:00:58"),
    "duration": ("P1DT2H", "90s"),
    "email": ("a+b@notes.invalid", ""),
    "uri": ("urn:a:b", "notes/1"),
    "uuid": ("123e4567-E89B-12d3-a456-426614174000", "123e4567e89b12d3a456426614174000"),
    "ipv4": ("127.0.0.1", "::1"),
}
COUNT = giving({"type": "integer"})
RESULTS = {
    "fitting": (COUNT, structured(1)),
    "missing": (COUNT, {"content": TEXT}),
    "missing in an error": (COUNT, {"content": TEXT, "isError": True}),
    "mismatch": (COUNT, structured("1")),
    "mismatch in an error": (COUNT, structured("1", isError=True)),
    "unpadded base64": (tool(), image("aG\nk")),
    "data URI": (tool(), image("data:image/png;base64,aGk=")),
    "URL-safe base64": (tool(), image("_9j-")),
    "long": (tool(), {"content": [{"type": "text", "text": "a " * 50_000}]}),
    **{
        f"{name} {value}": (giving({"type": "string", "format": name}), structured(value))
        for name, values in FORMATS.items()
        for value in values
    },
}
ALONE = {
    "lone surrogate in a result": (tool(), {"content": [{"type": "text", "text": "Cut \ud83d"}]}),
    "past the buffer": (tool(), image("A" * (11 * 1024 * 1024))),
}


def revision_of(case):
    return MODERN if case.startswith("modern") else LEGACY


def visit(path, case, tools, results):
    """List the tools, and call each."""
    modern = {"resultType": "complete", "ttlMs": 0, "cacheScope": "private"} if revision_of(case) == MODERN else {}
    answers = {"tools/list": {"tools": tools, **modern}}
    answers |= {f"tools/call {listed['name']}": result | modern for listed, result in zip(tools, results, strict=True)}
    steps = [LIST, *(call(listed["name"]) for listed in tools)]
    return Visit(canned(path, answers, revision_of(case)), steps, probe=bool(modern))


@pytest.fixture(scope="module")
def outcomes(tmp_path_factory):
    folder = tmp_path_factory.mktemp("defects")
    plans = {case: ([listed], [GOOD]) for case, listed in CATALOGS.items()}
    plans |= {case: ([listed], [result]) for case, (listed, result) in ALONE.items()}
    numbered = [listed | {"name": f"tool-{index}"} for index, (listed, _) in enumerate(RESULTS.values())]
    plans["results"] = (numbered, [result for _, result in RESULTS.values()])
    visits = {case: visit(folder / f"{index}.json", case, *plan) for index, (case, plan) in enumerate(plans.items())}
    return run_clients(visits)


def what_happened(outcome):
    assert outcome.failed != "connect", outcome.error
    if outcome.failed == "tools/list":
        return "fails"
    return "loses tools" if outcome.failed or not outcome.tools else "loads"


@pytest.mark.parametrize("case", CATALOGS)
def test_the_table_says_what_each_client_does(outcomes, case):
    snapshot = create_snapshot(tools=[CATALOGS[case]], protocol=revision_of(case))
    said = {row["id"]: row["outcome"] for row in judge_clients(snapshot).table}
    # The SDK 1 does not speak the newest revision, and the client 2 minds headers only over HTTP.
    clients = CLIENTS if revision_of(case) == LEGACY else CLIENTS[2:] if "header" in case else CLIENTS[1:]

    assert {client: said[ROWS[client]] for client in clients} == {
        client: what_happened(outcomes[case][client]) for client in clients
    }


@pytest.mark.parametrize("case", CATALOGS)
def test_a_catalog_finding_is_breaking_exactly_when_a_client_loses_something(outcomes, case):
    clients = CLIENTS if revision_of(case) == LEGACY else CLIENTS[1:]
    is_lost = any(what_happened(outcomes[case][client]) != "loads" for client in clients)
    is_breaking = worst_of(catalog_findings({"tools": [CATALOGS[case]]}, revision_of(case))) is Severity.BREAKING

    # That pattern is valid, so its loss is the Python SDK's own and a client finding.
    assert is_breaking == (is_lost and case != "output with a Unicode property")


@pytest.mark.parametrize("case", [*RESULTS, *ALONE])
def test_a_result_finding_is_breaking_exactly_when_a_client_loses_the_call(outcomes, case):
    runs, index = (outcomes[case], 0) if case in ALONE else (outcomes["results"], list(RESULTS).index(case))
    is_lost = any(run.steps[2 + index].error for run in runs.values())

    assert (worst_of(result_findings(*(RESULTS | ALONE)[case], LEGACY)) is Severity.BREAKING) == is_lost
