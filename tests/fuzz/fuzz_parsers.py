"""Coverage-guided fuzzing of the parsers that read untrusted bytes. It is not part of `make test`.

    pip install atheris
    python tests/fuzz/fuzz_parsers.py TARGET -max_total_time=120

A target passes if it raises nothing but the errors that seatrial reports, and keeps its own invariant.
"""

import contextlib
import json
import sys
import tempfile
from pathlib import Path

import atheris

with atheris.instrument_imports(include=["seatrial"]):
    from seatrial._core import yaml_nodes
    from seatrial._core.errors import SeatrialError
    from seatrial._core.json_values import without_comments
    from seatrial._drift.diff import diff_snapshots
    from seatrial._snapshot.formats import baseline, bellwether, mcpdiff, reply  # noqa: F401 - instrumented before first use
    from seatrial._snapshot.storage import load_snapshot, snapshot_text
    from seatrial._transport.events import EventReader
    from seatrial._transport.frames import LimitError, Lines, StdoutReader

SCRATCH = tempfile.TemporaryDirectory()
MESSAGE = b'{"jsonrpc": "2.0", "id": 1, "result": {"tools": [{"name": "a", "inputSchema": {"type": "object"}}]}}'
STORED = Path(__file__).parent.parent / "promises" / "release-0.1" / "seatrial-baseline.json"


def framing(data):
    lines, reader = Lines(), StdoutReader()
    with contextlib.suppress(LimitError):
        frames = [frame for line in lines.feed(data + b"\n" + MESSAGE + b"\n") for frame in reader.read_line(line)]
        assert frames[-1].message == json.loads(MESSAGE)


def events(data):
    def read(*chunks):
        reader = EventReader()
        return [event for chunk in chunks for event in reader.feed(chunk)], reader.finish(), reader.last_id

    assert read(data) == read(data[: len(data) // 2], data[len(data) // 2 :])


def comments(data):
    text = data.decode("utf-8", "replace")
    plain = without_comments(text)
    assert (len(plain), plain.count("\n")) == (len(text), text.count("\n"))
    with contextlib.suppress(ValueError, RecursionError):
        json.loads(text)
        assert plain == text


def settings(data):
    text = data.decode("utf-8", "replace")
    with contextlib.suppress(SeatrialError):
        _ = yaml_nodes.yaml_documents(text, "file")[0].value


def snapshots(data):
    path = Path(SCRATCH.name, "snapshot.json")
    path.write_bytes(data)
    try:
        snapshot = load_snapshot(path)
    except SeatrialError:
        return
    path.write_text(snapshot_text(snapshot), encoding="utf-8")
    assert diff_snapshots(snapshot, load_snapshot(path)).findings == ()


SEEDS = {
    framing: [MESSAGE, b"Content-Length: 2\r\n\r\n{}", json.dumps(json.loads(MESSAGE), indent=1).encode()],
    events: [b"id: 1\r\nevent: message\rretry: 5\ndata: a\ndata: b\n\n: note\n"],
    comments: [b'// a\n{"b": [1, "/*",], /* c */}'],
    settings: [b"server:\n  args: [a, 'b']\n  env:\n    A: \"1\" # note\nlist:\n  - 1.5\n"],
    snapshots: [
        MESSAGE,
        STORED.read_bytes(),
        b'{"snapshotVersion": "1.0.0", "contentHash": "sha256:0", "server": {"name": "a"}, "tools": {"a": {}},'
        b' "resources": {"b": {"isTemplate": true}}, "prompts": {"c": {"arguments": []}}}',
        b'{"version": "2.1.3", "metadata": {}, "server": {"name": "a", "capabilities": ["tools"]},'
        b' "capabilities": {"tools": [{"name": "a", "inputSchema": {}}]}, "hash": "0"}',
    ],
}

if __name__ == "__main__":
    program, name, *options = sys.argv
    corpus = Path(SCRATCH.name, "corpus")
    corpus.mkdir()
    for number, seed in enumerate(SEEDS[globals()[name]]):
        (corpus / str(number)).write_bytes(seed)
    atheris.Setup([program, str(corpus), *options], globals()[name])
    atheris.Fuzz()
