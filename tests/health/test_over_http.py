"""The trials that are the same on every transport."""

import pytest

from health import faulty_command, outcomes
from real_servers import listening
from seatrial._health.vet import VetOptions, run_vet
from seatrial._transport.server import Server


@pytest.mark.parametrize(
    ("switches", "expected"),
    [
        ("", []),
        ("crash-on-tool", ["breaking errors.crash:unknown-tool"]),
        ("crash-on-cancel", ["breaking wire.notification:cancelled"]),
        ("arguments-accepted", ["warning errors.invalid-accepted:echo"]),
        ("id-to-number", ["breaking wire.request-id:string"]),
        ("infinity", ["breaking wire.invalid-json:non-finite"]),
        ("no-ping echoes-version", ["warning wire.ping", "warning handshake.version-echoed"]),
    ],
)
def test_a_fault_fires_the_same_rule_over_http(switches, expected):
    with listening(faulty_command(f"{switches} http")) as url:
        report = run_vet(Server(url=url), VetOptions(idle=0))

    assert [outcome for outcome in outcomes(report) if not outcome.startswith("info")] == expected


def test_a_server_that_dies_in_the_http_trials_is_told_of_what():
    with listening(faulty_command("crash-on-get http")) as url:
        report = run_vet(Server(url=url), VetOptions(idle=0))

    assert [(found.rule, found.message) for found in report.findings if found.severity == "breaking"] == [
        ("errors.crash", "the server went down, and the first request that it left unanswered was GET")
    ]
