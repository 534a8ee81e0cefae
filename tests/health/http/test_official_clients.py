"""The severities that rest on what the official clients do."""

import contextlib

import pytest

from http_servers.faulty import Faulty
from http_servers.plumbing import serving
from sdk_clients import CLIENTS, LIST, Visit, run_clients

EVERY = set(CLIENTS)
TYPESCRIPT = {"typescript-1", "typescript-2"}

# Who loses the connection or the list. Where someone does, test_faults.py expects a breaking finding.
LOSERS = {
    "text-plain": EVERY,
    "no-content-type": EVERY,
    "events-as-json": EVERY,
    "json-as-events": EVERY,
    "no-blank-line": EVERY,
    "event-name": EVERY,
    "indented-event": EVERY,
    "junk-before": {"python"},
    "bom": {"python"},
    "result-500": EVERY,
    "list-202": EVERY,
    "result-202": EVERY,
    "length-too-long": EVERY,
    "session-withheld": EVERY,
    "notification-hangs": EVERY,
    "redirect-301": EVERY,
    "notification-400": TYPESCRIPT,
    "session-latin": {"python"},
    "forgets": EVERY,
    "done-after": set(),
    "redirect-307": set(),
    "notification-204": set(),
    "notification-202": set(),
    "session-space": set(),
    "get-200": set(),
    "get-404": set(),
    "compressed": set(),
    "made-up-id": set(),
}


@pytest.fixture(scope="module")
def outcomes():
    with contextlib.ExitStack() as stack:
        urls = {fault: stack.enter_context(serving(Faulty("json", fault))).url for fault in LOSERS}
        # A client that has lost a reply notices only when its time is up.
        return run_clients(
            {fault: Visit(url, [LIST], timeout=3 if LOSERS[fault] == EVERY else 60) for fault, url in urls.items()}
        )


def test_the_faults_that_are_breaking_cost_a_client_its_list(outcomes):
    losers = {fault: {client for client in CLIENTS if outcomes[fault][client].failed} for fault in LOSERS}

    assert losers == LOSERS
