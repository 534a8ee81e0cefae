"""Handing a server on from one part of a check to the next."""

import real_servers
from behaviour.probe import tool
from seatrial._calls.runner import Caller
from seatrial._protocol.connector import Connector
from seatrial._transport.server import Server


def test_a_hang_is_not_inherited_by_the_next_caller(server):
    _, command, *args = server.serving(tool("stuck", "time.sleep(200)"), tool("sound"))
    with Connector(Server(command=command, args=args)) as connector:
        session = connector.connect()
        first = Caller(connector, session)
        assert first.call_tool("stuck", {"query": "a"}, timeout=0.05).outcome == "timeout"
        first.leave()

        assert Caller(connector, session).call_tool("sound", {"query": "a"}).outcome == "result"


def test_after_a_restart_the_next_caller_gets_the_only_session():
    with (
        real_servers.listening(real_servers.python_sdk("streamable-http")) as url,
        Connector(Server(url=url)) as connector,
    ):
        session = connector.connect()
        first, second = Caller(connector, session), Caller(connector, session)
        first.restart()
        first.leave()

        assert second.call_tool("add", {"left": 1, "right": 2}).result["structuredContent"] == {"result": 3}
        assert (first.session.connection.transport.ended, second.restarts) == (True, 1)
