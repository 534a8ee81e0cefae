"""The rules that every check applies."""

import subprocess
import sys

import pytest

from health import faulty
from seatrial._health.passive import passive_health
from seatrial._protocol.connector import Connector
from seatrial._snapshot.capture import list_everything, snapshot_of


@pytest.mark.parametrize(
    ("switches", "expected"),
    [
        ("dual", []),
        ("farewell", ["stdout.noise"]),
        ("sigterm-goodbye lingers", []),
        ("sigterm-goodbye lingers banner", ["stdout.noise"]),
        ("bom no-server-info", ["handshake.malformed:initialize", "stdout.bom"]),
        ("null-cursor", ["catalog.list-shape:tools/list"]),
        ("infinity", ["stdout.non-finite"]),
        ("crash-on-tool no-ping crash-at-exit", []),
    ],
)
def test_a_plain_capture_shows_what_needs_no_trial(switches, expected):
    with Connector(faulty(switches)) as connector:
        session = connector.connect()
        listings = list_everything(session)

    findings, checks = passive_health(connector.connections, session, listings, snapshot_of(session, listings))

    assert [found.id for found in findings] == expected
    assert [check.id for check in checks] == ["handshake", "catalog", "poisoning", "stdout"]


def test_it_loads_no_trial():
    code = "import sys, seatrial._health.passive; print([m for m in sys.modules if 'trials' in m or m == 'psutil'])"

    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout == "[]\n"
