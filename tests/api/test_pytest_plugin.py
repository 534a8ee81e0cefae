import subprocess
import sys

from support import clean_env, tool

SUITE = """
import sys

def test_nothing_loads_until_it_is_used():
    assert {name for name in sys.modules if name.startswith("seatrial")} == {
        "seatrial", "seatrial._version", "seatrial.pytest_plugin"
    }

def test_client(seatrial_client):
    assert [tool["name"] for tool in seatrial_client.list_tools()] == ["search"]

def test_health(seatrial):
    seatrial.assert_healthy()

def test_contract(seatrial):
    seatrial.assert_matches_baseline()
"""


def run_pytest(folder, *args):
    command = [
        sys.executable,
        "-m",
        "pytest",
        "-q",
        "-p",
        "no:hypothesispytest",
        "-p",
        "no:xdist",
        "-p",
        "no:anyio",
        *args,
    ]
    return subprocess.run(command, cwd=folder, env=clean_env(), capture_output=True, text=True).stdout


def test_a_suite_passes_and_fails_readably(cli, scripted, tmp_path):
    (tmp_path / "test_server.py").write_text(SUITE)
    cli("init", "--", *scripted())
    cli("baseline", "save")
    scripted(tools=[tool("search", required=["query"], query={"type": "string"})])
    output = run_pytest(tmp_path)

    assert "1 failed, 3 passed" in output
    assert "breaking  search" in output
    assert "worked before: {}" in output
    assert "pytest_plugin.py" not in output


def test_the_server_can_be_named_in_code_and_errors_come_plain(tmp_path):
    (tmp_path / "test_server.py").write_text(
        "import pytest\n@pytest.fixture\ndef seatrial_server(): return ['no-such-command']\n" + SUITE
    )
    output = run_pytest(tmp_path, "-k", "client or health")

    assert "1 failed, 2 deselected, 1 error" in output
    assert "cannot start no-such-command: command not found" in output
    assert ".py:" not in output.partition("short test summary")[0]


IN_PROCESS = """
import pytest
from mcp.server import MCPServer

server, RATE = MCPServer("shop", version="1"), 1

@server.tool()
def rate() -> int:
    "Today's exchange rate."
    return RATE

@pytest.fixture
def seatrial_server():
    return server

def test_client(seatrial_client, monkeypatch):
    monkeypatch.setitem(globals(), "RATE", 7)
    assert seatrial_client.call_tool("rate")["structuredContent"] == {"result": 7}

def test_contract(seatrial):
    from seatrial import capture, save_snapshot

    save_snapshot(capture(server), "seatrial-baseline.json")
    checks = seatrial.assert_matches_baseline().checks
    assert [check.id for check in checks if "needs a real process" in check.summary] == ["stdout"]
"""


def test_a_server_object_runs_in_the_tests_process(tmp_path):
    (tmp_path / "test_server.py").write_text(IN_PROCESS)

    assert "2 passed" in (output := run_pytest(tmp_path)), output
