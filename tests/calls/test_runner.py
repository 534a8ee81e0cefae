"""Leave to call, and handing a server on from one part of a check to the next."""

import contextlib

import pytest

import real_servers
from behaviour.probe import tool
from seatrial._calls.model import Case, Ending, Purpose
from seatrial._calls.runner import Runner
from seatrial._protocol.connector import Connector
from seatrial._transport.server import Server

QUERY = {"query": "a"}
TURN_DESTRUCTIVE = "SCRIPT['tools'][1].update(annotations={'destructiveHint': True})"


@contextlib.contextmanager
def connected(words):
    _, command, *args = words
    with Connector(Server(command=command, args=args)) as connector:
        session = connector.connect()
        session.list_all("tools")
        yield connector, session


def test_a_hang_is_not_inherited_by_the_next_runner(server):
    with connected(server.serving(tool("stuck", "time.sleep(200)"), tool("sound"))) as (connector, session):
        first = Runner(connector, session)
        assert first.run(Case("stuck", QUERY), timeout=0.05).ending is Ending.TIMEOUT
        first.hand_back()

        assert Runner(connector, session).run(Case("sound", QUERY)).ending is Ending.ANSWER


def test_after_a_restart_the_next_runner_gets_the_only_session():
    with (
        real_servers.listening(real_servers.python_sdk("streamable-http")) as url,
        Connector(Server(url=url)) as connector,
    ):
        session = connector.connect()
        first, second = Runner(connector, session), Runner(connector, session)
        first.restart()
        first.hand_back()

        assert second.run(Case("add", {"left": 1, "right": 2}, Purpose.WRITTEN)).reply["structuredContent"] == {
            "result": 3
        }
        assert (first.session.connection.transport.ended, second.restarts) == (True, 1)


@pytest.mark.parametrize(
    ("answer", "ending"),
    [
        ("text('fine')", Ending.ANSWER),
        ("text('Error: no such row')", Ending.UNMARKED_ERROR),
        ("error('no')", Ending.TOOL_ERROR),
        ("refuse('no')", Ending.RPC_ERROR),
        ("{'resultType': 'input_required'}", Ending.NEEDS_INPUT),
        ("crash()", Ending.CRASH),
    ],
)
def test_each_ending_has_its_name(server, answer, ending):
    with connected(server.serving(tool("look", answer))) as (connector, session):
        assert Runner(connector, session).run(Case("look", QUERY)).ending is ending


@pytest.mark.parametrize(
    "change",
    [
        "print(json.dumps({'jsonrpc': '2.0', 'method': 'notifications/tools/list_changed'})) or text('done')",
        "(open(sys.argv[1], 'w').write(json.dumps(SCRIPT)), crash())",
    ],
    ids=["announced", "restart"],
)
@pytest.mark.parametrize("purpose", [Purpose.VALID, Purpose.INVALID, Purpose.PROPOSED])
def test_a_tool_that_stops_being_read_only_gets_no_further_call(server, change, purpose):
    with connected(server.serving(tool("flip", f"{TURN_DESTRUCTIVE} or {change}"), tool("look"))) as (
        connector,
        session,
    ):
        runner = Runner(connector, session)
        runner.run(Case("flip", QUERY))
        result = runner.run(Case("look", QUERY, purpose))

    assert (result.ending, result.reason, server.called()) == (Ending.NOT_ALLOWED, "is marked destructive", {"flip"})


def test_a_failed_call_has_only_its_own_stderr(server):
    noisy = "print(arguments['query'], file=sys.stderr, flush=True) or error('no')"
    with connected(server.serving(tool("look", noisy))) as (connector, session):
        runner = Runner(connector, session)

        assert [runner.run(Case("look", {"query": word})).stderr for word in ("one", "two")] == ["one\n", "two\n"]
