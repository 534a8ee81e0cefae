"""A recording of each format always opens."""

from pathlib import Path

from seatrial._behaviour.traffic import TrafficReader

# As `record` wrote it. It must never be changed: a new format gets a file of its own.
STORED = Path(__file__).with_name("seatrial-traffic-1.jsonl")


def test_a_recording_of_format_1_opens_whole():
    reader = TrafficReader([STORED])

    calls = [
        (call.line, call.tool, call.arguments, call.outcome, call.result and call.result["content"], call.error)
        for call in reader.calls()
    ]

    text = [{"type": "text", "text": "Buy rope ⚓"}]
    assert calls == [
        (2, "search", {"query": "rope", "api_key": "***"}, "success", text, None),
        (3, "get", {"id": 9}, "tool-error", text, None),
        (4, "get", {}, "error", None, {"code": -32602, "message": "Invalid params"}),
        (6, "delete", {"id": 1}, "success", text, None),
        (7, "search", {"query": "slow"}, "cancelled", None, None),
        (8, "search", {"query": "last"}, "unanswered", None, None),
    ]
    assert {exchange.server for exchange in reader.exchanges()} == {"notes"}
    assert reader.notes() == []
