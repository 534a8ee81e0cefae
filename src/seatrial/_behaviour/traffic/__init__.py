"""Real traffic: recording it, reading it, and judging a change by it."""

from seatrial._behaviour.traffic.model import RecordedCall, RecordedExchange
from seatrial._behaviour.traffic.reader import TrafficReader
from seatrial._behaviour.traffic.selection import ServerCalls, sample_calls

__all__ = ["RecordedCall", "RecordedExchange", "ServerCalls", "TrafficReader", "sample_calls"]
