"""The parser of server-sent events."""

import itertools

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from seatrial._core import limits
from seatrial._transport.events import Event, EventReader
from seatrial._transport.frames import LimitError

seeded = settings(derandomize=True, database=None, deadline=None, max_examples=150)

PIECES = [b"data:", b"data", b"event: ", b"id: ", b"retry: ", b":", b" ", b"\n", b"\r", b"\r\n", b"\n\n", b"7", b"\0"]
streams = st.lists(st.sampled_from([*PIECES, b"\xef\xbb\xbf", "é".encode()]) | st.binary(max_size=3)).map(b"".join)


def read(chunks):
    reader = EventReader()
    events = [event for chunk in chunks for event in reader.feed(chunk)]
    return events, reader.finish(), reader.last_id, reader.retry_seconds, bytes(reader.ignored)


@pytest.mark.parametrize(
    ("stream", "events"),
    [
        (b"data: a\n\ndata:b\r\n\r\ndata:  c\r\r", [("message", b"a"), ("message", b"b"), ("message", b" c")]),
        (b"event: endpoint\ndata: /m\n\ndata: x\n\n", [("endpoint", b"/m"), ("message", b"x")]),
        (b"data: one\ndata\ndata: two\n\n", [("message", b"one\n\ntwo")]),
        (b"\xef\xbb\xbfdata: a\n\n\xef\xbb\xbfdata: b\n\n", [("message", b"a")]),
        (b": keep-alive\n\nevent: empty\n\nid: 1\ndata:\n\n", [("message", b"")]),
        (b"data: \xff\xe2\x80\xa8\n\n", [("message", b"\xff\xe2\x80\xa8")]),
    ],
)
def test_events_are_read_as_the_standard_says(stream, events):
    assert read([stream])[0] == events


def test_an_unfinished_event_is_told_apart_and_leaves_the_last_id_alone():
    stream = b"id: 1\nretry: 250\ndata: a\n\nstray\nid: 2\ndata: b\n"

    assert read([stream]) == ([Event("message", b"a")], Event("message", b"b"), "1", 0.25, b"stray\n")


@seeded
@given(streams, st.lists(st.integers(0, 60)))
def test_the_way_that_the_bytes_are_split_changes_nothing(stream, cuts):
    edges = [0, *sorted(cuts), len(stream) + 60]

    assert read([stream[start:end] for start, end in itertools.pairwise(edges)]) == read([stream])
    assert read([bytes([byte]) for byte in stream]) == read([stream])


@seeded
@given(st.lists(st.binary().map(lambda data: data.replace(b"\r", b""))), st.sampled_from([b"\n", b"\r", b"\r\n"]))
def test_any_data_comes_back_whatever_ends_the_lines(payloads, ending):
    events = [b"".join(b"data: " + line + ending for line in data.split(b"\n")) + ending for data in payloads]

    assert read(events)[0] == [Event("message", data) for data in payloads]


@pytest.mark.parametrize("piece", [b"x" * 100, b"data: " + b"x" * 100 + b"\n", b"x" * 100 + b"\n"])
def test_what_never_ends_stops_at_the_limit(piece, monkeypatch):
    monkeypatch.setattr(limits, "MESSAGE_BYTES", 1000)

    with pytest.raises(LimitError):
        read([piece] * 20)
