"""Where a fault is a failure because of what an official client does, that client is run."""

from health import faulty_command
from health.test_faults import FAULTS
from sdk_clients import LIST, Visit, run_clients

ALL, TYPESCRIPT = ["python", "typescript-1", "typescript-2"], ["typescript-1", "typescript-2"]

# The clients that lose the connection, a tool or a request. The first rows end in a timeout.
TIMING_OUT = {
    "bom": ALL,
    "indented": ALL,
    "no-newline": ALL,
    "framed-input": ALL,
    "unflushed": ALL,
    "no-jsonrpc": ALL,
    "id-always-zero": ALL,
}
TIMING_OUT_IN_TYPESCRIPT = {"infinity": TYPESCRIPT, "null-error": TYPESCRIPT, "id-zero-ignored": TYPESCRIPT}
TIMING_OUT_IN_PYTHON = {"id-to-float": ["python"]}
PROMPT = {
    "": [],
    "crlf": [],
    "echoes-version": [],
    "made-up-version": ALL,
    "no-server-info": ALL,
    "only-2024": ALL,
    "null-cursor": TYPESCRIPT,
    "ping-not-empty": TYPESCRIPT,
    "tools-undeclared": ["typescript-2"],
    "surrogate": ["python"],
}
PROBING = {"probe-kills": ["python"], "dual modern-missing-fields": ["python", "typescript-2"]}


def test_a_fault_is_a_failure_exactly_where_an_official_client_loses_something():
    steps = [LIST, ("ping", {})]
    visits = {switches: Visit(faulty_command(switches), steps, timeout=2) for switches in TIMING_OUT}
    # Where another client must succeed, the wait has to be long enough for a busy machine.
    visits |= {
        switches: Visit(faulty_command(switches), steps, timeout=10)
        for switches in TIMING_OUT_IN_TYPESCRIPT | TIMING_OUT_IN_PYTHON | PROMPT
    }
    visits |= {switches: Visit(faulty_command(switches), timeout=10, probe=True) for switches in PROBING}

    losers = {
        switches: sorted(client for client, outcome in outcomes.items() if outcome.failed or not outcome.tools)
        for switches, outcomes in run_clients(visits).items()
    }

    assert losers == TIMING_OUT | TIMING_OUT_IN_TYPESCRIPT | TIMING_OUT_IN_PYTHON | PROMPT | PROBING
    assert {switches: any("breaking" in found for found in FAULTS[switches]) for switches in losers} == {
        switches: bool(clients) for switches, clients in losers.items()
    }
