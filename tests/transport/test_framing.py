import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from seatrial._transport.frames import LimitError, Lines, StdoutReader, decode_frame

MESSAGE = {"jsonrpc": "2.0", "id": 1, "result": {"text": "é {"}}
LINE = json.dumps(MESSAGE, ensure_ascii=False).encode()
FRAMED = b"Content-Length: %d\r\n\r\n%s" % (len(LINE), LINE)


def read(*chunks):
    lines, reader = Lines(), StdoutReader()
    complete = [line for chunk in chunks for line in lines.feed(chunk)] + ([lines.take_rest()] if lines.rest else [])
    return [frame for line in complete for frame in reader.read_line(line)] + reader.finish()


def summary(frames):
    return [(frame.message == MESSAGE, *sorted(frame.flaws)) for frame in frames]


@pytest.mark.parametrize(
    ("output", "expected"),
    [
        (LINE + b"\n", [(True,)]),
        (LINE + b"\r\n", [(True, "crlf")]),
        (b"\xef\xbb\xbf" + LINE + b"\n", [(True, "bom")]),
        (b"Ready\n" + LINE + b"\n", [(False, "noise"), (True,)]),
        (b"\n" + LINE + b"\n", [(False, "blank"), (True,)]),
        (b'{"level": "info"}\n', [(False, "not-json-rpc")]),
        (b"Loading {x}..." + LINE + b"\n", [(False, "noise"), (True, "shares-line")]),
        (LINE + LINE + b"\n", [(True, "shares-line"), (True, "shares-line")]),
        (json.dumps(MESSAGE, indent=2).encode() + b"\n", [(True, "multi-line")]),
        (b"{\n" + LINE + b"\n", [(False, "noise"), (True,)]),
        (LINE, [(True, "no-newline")]),
        (FRAMED, [(False, "content-length"), (False, "content-length"), (True, "content-length")]),
    ],
)
def test_a_message_is_recovered_however_it_was_mangled_and_split(output, expected):
    assert summary(read(output)) == expected
    assert summary(read(*(bytes([byte]) for byte in output))) == expected


def test_bad_bytes_and_bare_constants_are_noted():
    frame = decode_frame(b'{"jsonrpc": "2.0", "id": 1, "result": ["\xff", NaN]}')

    assert (frame.message["result"], frame.flaws) == (["\ufffd", None], {"not-utf8", "non-finite"})


def test_deep_nesting_is_refused_by_name():
    with pytest.raises(LimitError, match="nested deeper than the limit of 128"):
        decode_frame(b"[" * 20_000 + b"]" * 20_000)


PIECES = [
    LINE,
    FRAMED,
    b"\n",
    b"\r\n",
    b"{",
    b"}",
    b"[",
    b"]",
    b'"',
    b"\\",
    b"\xef\xbb\xbf",
    b"\xff",
    b'"jsonrpc":',
    b" ",
]


@settings(derandomize=True, deadline=None, max_examples=300)
@given(st.lists(st.sampled_from(PIECES) | st.binary(max_size=4), max_size=12).map(b"".join), st.data())
def test_no_output_is_lost_and_a_sound_line_always_gets_through(junk, data):
    output = junk + b"\n" + LINE + b"\n"
    cut = data.draw(st.integers(0, len(output)))
    frames = read(output[:cut], output[cut:])

    assert summary(frames) == summary(read(output))
    assert frames[-1].message == MESSAGE
    assert b"".join(b"".join(frame.raw for frame in frames).split()) == b"".join(output.split())
