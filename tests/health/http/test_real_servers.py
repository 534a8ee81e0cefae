"""Servers on the official SDKs and on FastMCP pass, and the mistakes that people make with them are named."""

from pathlib import Path

import pytest

import http_servers
from real_servers import installed, listening, node_modules, python_sdk
from seatrial._health.vet import VetOptions, run_vet
from seatrial._transport.server import Server

HERE = Path(http_servers.__file__).parent


def vet(url):
    """All that is more than a note, and the notes about HTTP."""
    report = run_vet(Server(url=url), VetOptions(idle=0.05))
    assert [check.id for check in report.checks if check.id == "http" and check.status != "skipped"] == ["http"]
    return [
        (found.id, found.severity) for found in report.findings if found.family == "http" or found.severity != "info"
    ]


@pytest.fixture(scope="module")
def typescript():
    with listening(["node", str(HERE / "typescript_server.cjs")], "", {"NODE_PATH": str(node_modules())}) as origin:
        yield origin


@pytest.mark.parametrize("transport", ["streamable-http", "json", "stateless", "sse"])
def test_the_python_sdk_passes(transport):
    with listening(python_sdk(transport), "/sse" if transport == "sse" else "/mcp") as url:
        assert vet(url) == []


def test_fastmcp_passes():
    with listening([str(installed("fastmcp") / "bin" / "python"), str(HERE / "fastmcp_server.py")]) as url:
        assert vet(url) == []


@pytest.mark.parametrize(
    ("path", "expected"),
    [
        ("/2", []),
        ("/1/sessions", []),
        ("/1/stateless", [("http.accept-406:json-only", "info")]),
        ("/1/sse", [("http.sse-buffered", "info")]),
        ("/1/shared-session", [("http.shared-transport", "breaking")]),
        ("/1/shared-stateless", [("http.shared-transport", "breaking")]),
    ],
)
def test_the_typescript_sdks_pass_unless_a_transport_is_shared(typescript, path, expected):
    assert vet(typescript + path) == expected
