"""Requests that are under way together share one wait."""

import pytest

from seatrial._health.trials import waiting
from seatrial._protocol.connector import Connector
from seatrial._transport.server import as_server


@pytest.fixture
def waits_in_vain(monkeypatch):
    """The length of each wait that ran out."""
    lengths, wait_for = [], waiting.wait_for

    def recording(connection, condition, seconds):
        if not (held := wait_for(connection, condition, seconds)):
            lengths.append(seconds)
        return held

    monkeypatch.setattr(waiting, "wait_for", recording)
    return lengths


def test_many_lost_requests_cost_one_wait(scripted, waits_in_vain):
    with Connector(as_server(scripted(on={"resources/list": "time.sleep(300)"}))) as connector:
        connection = connector.connect().connection
        answered = connection.request("tools/list")
        calls = waiting.await_replies([answered, *(connection.send("resources/list") for _ in range(20))], 0.5)

    assert [(call.outcome, call.waited) for call in calls] == [("result", 0.5)] + [("timeout", 0.5)] * 20
    assert sum(waits_in_vain) == 0.5
