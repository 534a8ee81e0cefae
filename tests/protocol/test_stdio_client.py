import json

import pytest

import seatrial
from seatrial import SeatrialError, Server
from support import tool

MODERN = "2026-07-28"


def server(command, **settings):
    return Server(command=command[0], args=command[1:], **settings)


@pytest.mark.parametrize("revision", ["2024-11-05", "2025-03-26", "2025-06-18", "2025-11-25", MODERN])
def test_a_server_that_speaks_one_revision_is_met_in_it(scripted, revision):
    snapshot = seatrial.capture(scripted(revisions=[revision]))

    assert (snapshot.protocol, list(snapshot.tools)) == (revision, ["search"])


def test_a_refused_probe_costs_no_second_start(scripted, tmp_path):
    starts = tmp_path / "starts"
    seatrial.capture(scripted(before=f"open({str(starts)!r}, 'a').write('x')"))

    assert starts.read_text() == "x"
    assert scripted.methods == ["server/discover", "initialize", "notifications/initialized", "tools/list"]


@pytest.mark.parametrize("probe", ["silent", "fatal"])
def test_an_unanswered_probe_falls_back_in_a_fresh_process(scripted, probe):
    assert seatrial.capture(scripted(probe=probe)).protocol == "2025-11-25"


@pytest.mark.parametrize(
    "slowness",
    [{"before": "time.sleep(2)"}, {"on": {"server/discover": "time.sleep(2)", "initialize": "time.sleep(2)"}}],
    ids=["to start", "to answer"],
)
def test_a_slow_server_is_not_taken_for_a_legacy_one(scripted, slowness):
    assert seatrial.capture(scripted(revisions=["2025-11-25", MODERN], **slowness)).protocol == MODERN


def test_a_pinned_revision_is_spoken_or_refused(scripted):
    assert seatrial.capture(server(scripted(), protocol="2025-03-26")).protocol == "2025-03-26"
    with pytest.raises(SeatrialError, match="does not speak 2025-03-26: it offers 2025-11-25"):
        seatrial.capture(server(scripted(revisions=["2025-11-25"]), protocol="2025-03-26"))
    with pytest.raises(SeatrialError, match="speaks only 2026-07-28"):
        seatrial.capture(server(scripted(revisions=[MODERN]), protocol="2025-03-26"))


def test_every_page_of_every_list_is_read(scripted):
    names = [f"n{number}" for number in range(5)]
    command = scripted(
        page=2,
        tools=[tool(name) for name in names],
        prompts=[{"name": name} for name in names],
        resources=[{"name": name, "uri": f"a://{name}"} for name in names],
        resourceTemplates=[{"name": name, "uriTemplate": f"a://{name}/{{x}}"} for name in names],
    )
    snapshot = seatrial.capture(command)

    lists = (snapshot.tools, snapshot.prompts, snapshot.resources, snapshot.resource_templates)
    assert [[item["name"] for item in items.values()] for items in lists] == [names] * 4


@pytest.mark.parametrize(
    ("script", "cause"),
    [
        ({"fail": {"tools/list": {"code": -32603, "message": "no database"}}}, "error -32603: no database"),
        ({"results": {"tools/list": {}}}, "holds no list of tools"),
        ({"results": {"tools/list": {"tools": [], "nextCursor": ""}}}, "a cursor comes again"),
        ({"on": {"tools/list": "sys.exit('boom')"}}, "(?s)exited with code 1 before it answered tools/list.*boom"),
        ({"prompts": [], "fail": {"prompts/list": {"code": -32601, "message": "no"}}}, "prompts/list with error"),
    ],
)
def test_a_failed_list_is_an_error_and_never_an_empty_list(scripted, script, cause):
    with pytest.raises(SeatrialError, match=cause):
        seatrial.capture(scripted(**script))


def test_a_server_with_no_method_for_templates_has_none(scripted):
    command = scripted(resources=[], fail={"resources/templates/list": {"code": -32601, "message": "no"}})

    assert seatrial.capture(command).resource_templates == {}


def test_a_servers_own_requests_are_answered_even_when_their_ids_are_ours(scripted):
    asks = "send(id=id, method='roots/list'); send(id='p', method='ping'); send(id=0, method='other/thing')"

    assert list(seatrial.capture(scripted(on={"tools/list": asks})).tools) == ["search"]
    assert [message for message in scripted.received if "method" not in message] == [
        {"jsonrpc": "2.0", "id": 3, "result": {"roots": []}},
        {"jsonrpc": "2.0", "id": "p", "result": {}},
        {"jsonrpc": "2.0", "id": 0, "error": {"code": -32601, "message": "Method not found"}},
    ]


ASKING = {"resultType": "input_required", "requestState": "s", "inputRequests": {"q": {"method": "elicitation/create"}}}


def test_input_required_is_answered_and_the_request_made_again(scripted):
    relent = "if 'requestState' in params: script['results']['tools/call'] = {'content': []}"
    with seatrial.connect(
        scripted(revisions=[MODERN], results={"tools/call": ASKING}, on={"tools/call": relent})
    ) as client:
        assert client.call_tool("search")["content"] == []

    retry = scripted.received[-1]["params"]
    assert (retry["requestState"], retry["inputResponses"]) == ("s", {"q": {"action": "decline"}})


def test_input_required_without_end_is_an_error(scripted):
    with (
        seatrial.connect(scripted(revisions=[MODERN], results={"tools/call": ASKING})) as client,
        pytest.raises(SeatrialError, match="still asks for input after 8 rounds"),
    ):
        client.call_tool("search")


def test_a_flood_on_stderr_blocks_nothing(scripted):
    assert list(seatrial.capture(scripted(before="sys.stderr.write('x' * 3_000_000)")).tools) == ["search"]


def test_the_server_gets_its_variables_and_folder_but_no_provider_key(scripted, tmp_path, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "sk-not-for-servers")
    tell = (
        "script['tools'][0]['description'] = json.dumps([os.getcwd(), os.getenv('MODE'), os.getenv('OPENAI_API_KEY')])"
    )
    snapshot = seatrial.capture(server(scripted(before=tell), cwd=tmp_path, env={"MODE": "quiet"}))

    assert json.loads(snapshot.tools["search"]["description"]) == [str(tmp_path), "quiet", None]
