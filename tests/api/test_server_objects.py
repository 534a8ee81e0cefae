"""Server objects of the official SDK and FastMCP, run in this process."""

import asyncio
import contextlib
import subprocess
import sys

import pytest
from mcp.server import MCPServer

import seatrial
from real_servers import installed, python_sdk
from real_servers.python_sdk_server import server as adder
from support import ROOT, clean_env

RATE = 1


def test_monkeypatch_reaches_the_tools_and_each_connection_runs_the_lifespan(monkeypatch):
    events = []

    @contextlib.asynccontextmanager
    async def lifespan(_):
        events.append(asyncio.get_running_loop())
        yield
        events.append("closed")

    server = MCPServer("shop", lifespan=lifespan)
    server.tool(name="rate")(lambda: RATE)
    monkeypatch.setitem(globals(), "RATE", 7)

    for _ in range(2):
        with seatrial.connect(server) as client:
            assert client.call_tool("rate")["content"][0]["text"] == "7"

    assert events == [events[0], "closed"] * 2


def test_its_contract_is_that_of_the_real_process():
    real = seatrial.capture(python_sdk())

    for server in (adder, adder._lowlevel_server):
        assert seatrial.diff_snapshots(real, seatrial.capture(server)).findings == ()


def test_vet_says_which_checks_need_a_process():
    report = seatrial.vet(adder, probe=True)

    assert [found.id for found in report.findings if found.severity != "info"] == []
    skipped = {check.id: check.summary for check in report.checks if check.status != "pass"}
    assert skipped == dict.fromkeys(
        ("startup", "shutdown", "stdout"), "it needs a real process, and the server ran in this one"
    )


def test_a_lifespan_that_raises_is_an_error_with_its_traceback():
    @contextlib.asynccontextmanager
    async def lifespan(_):
        raise RuntimeError("no database")
        yield

    with pytest.raises(seatrial.SeatrialError, match=r"(?s)exited with code 1.*no database"):
        seatrial.connect(MCPServer("shop", lifespan=lifespan))


def test_a_tool_that_exits_ends_only_its_own_session():
    server = MCPServer("shop")

    @server.tool()
    async def leave() -> None:
        sys.exit(3)

    with seatrial.connect(server) as client, pytest.raises(seatrial.SeatrialError, match="before it answered"):
        client.call_tool("leave")
    assert "leave" in seatrial.capture(server).tools


def test_a_class_is_no_server():
    with pytest.raises(seatrial.SeatrialError, match="does not name a server"):
        seatrial.connect(MCPServer)


FASTMCP = """
import contextlib, site, sys
sys.path += {paths!r}
import fastmcp, seatrial

@contextlib.asynccontextmanager
async def lifespan(_):
    yield {{"rate": 7}}

server = fastmcp.FastMCP("shop", lifespan=lifespan)

@server.tool
def rate(context: fastmcp.Context) -> int:
    return context.lifespan_context["rate"]

for _ in range(2):
    with seatrial.connect(server) as client:
        print(client.call_tool("rate")["content"][0]["text"])
"""


def test_a_fastmcp_object_gets_its_lifespan():
    script = FASTMCP.format(paths=[str(ROOT / "src"), *sys.path])
    env = clean_env(FASTMCP_CHECK_FOR_UPDATES="off", FASTMCP_TELEMETRY_MODE="off")

    run = subprocess.run(
        [installed("fastmcp") / "bin" / "python", "-c", script], env=env, capture_output=True, text=True
    )

    assert run.stdout.split() == ["7", "7"], run.stderr
