"""Answering what a server asks during a call: forms, sampling and roots."""

import json
import sys
from pathlib import Path
from unittest.mock import ANY

import pytest

import seatrial
from real_servers import listening
from seatrial._calls.forms import Answers
from seatrial._calls.permissions import Leave
from seatrial._protocol.answers import SAMPLED_TEXT, Responder, Responses
from seatrial._protocol.capabilities import HOST, declaration

COMMAND = [sys.executable, str(Path(__file__).with_name("asking_server.py"))]
READER = {"name": "read", "annotations": {"readOnlyHint": True}}


@pytest.fixture(scope="module")
def url():
    with listening(COMMAND) as url:
        yield url


@pytest.fixture(scope="module", params=["2025-11-25", "2026-07-28"])
def client(url, request):
    with seatrial.connect(seatrial.Server(url=url, protocol=request.param)) as client:
        yield client


@pytest.mark.parametrize(
    ("tool", "answers", "told"),
    [
        ("quote", None, '{"guests":2,"room":"sea"}'),
        ("quote", {"form": {"room": "garden"}}, '{"guests":2,"room":"garden"}'),
        ("quote", {"form": "cancel"}, "cancel"),
        ("book", None, "decline"),
        ("book", {"form": {"guests": 5}}, '{"guests":5,"room":"sea"}'),
        ("book", {"form": {"of another form": 5}}, "decline"),
        ("book", {"form": "accept"}, '{"guests":2,"room":"sea"}'),
        ("unmarked", None, "decline"),
        ("print", None, '{"copies":1}'),
        ("shred", None, "decline"),
        ("summarise", None, SAMPLED_TEXT),
        ("summarise", {"sampling": "Brief."}, "Brief."),
        ("folders", None, "none"),
        ("folders", {"roots": ["file:///srv/data"]}, "file:///srv/data"),
    ],
)
def test_the_library_answers_in_both_eras(client, tool, answers, told):
    assert client.call_tool(tool, answers=answers)["content"][0]["text"] == told


def test_the_library_keeps_what_was_asked(client):
    client.call_tool("book", answers={"form": "decline"})

    last = client.asked[-1]
    assert (last["method"], last["params"]["message"]) == ("elicitation/create", "For how many?")
    assert last["result"] == {"action": "decline"}


@pytest.mark.parametrize(
    "answers", [{"forms": {}}, {"form": "yes"}, {"form": {"a": {1}}}, {"sampling": 1}, {"roots": "a"}, ["form"]]
)
def test_answers_that_make_no_sense_are_refused(client, answers):
    with pytest.raises(seatrial.SeatrialError, match="Write it as in"):
        client.call_tool("book", answers=answers)


def test_scenarios_give_answers_and_assert_on_what_was_asked(url, cli, tmp_path):
    (tmp_path / "seatrial.yaml").write_text(f"server: {{url: '{url}', roots: [data]}}\nscenarios: flows.yaml")
    (tmp_path / "flows.yaml").write_text(f"""
scenarios:
  - tool: folders
    assertions: [{{path: $text, condition: equals, value: "{(tmp_path / "data").as_uri()}"}}]
  - tool: book
    id: wrong
    assertions: [{{path: $asked.length, condition: equals, value: 0}}]
workflows:
  - id: quote-then-book
    steps:
      - {{tool: summarise, answers: {{sampling: garden}}}}
      - tool: book
        answers: {{form: {{guests: 4, room: "$steps[0].text"}}}}
        assertions:
          - {{path: "$asked[0].params.message", condition: equals, value: "For how many?"}}
          - {{condition: contains, value: '"guests":4,"room":"garden"'}}
""")

    outcome = cli("check", "--format", "json")

    failed = [found["message"] for found in outcome.json["findings"] if found["rule"].startswith("scenario")]
    assert (outcome.code, failed) == (3, ["$asked.length should equal 0, but is 1"])


def test_a_probe_accepts_the_forms_of_readers_and_those_that_the_settings_answer(url, cli, tmp_path):
    probe = {
        "call": ["book", "shred"],
        "values": {"gue*": 7},
        "tools": {"book": {"answers": {"form": {"room": "garden"}}}},
    }
    settings = {"server": {"url": url}, "probe": probe, "latency": {"enabled": False}}
    (tmp_path / "seatrial.yaml").write_text(json.dumps(settings))

    assert cli("check", "--probe", "--trace", "trace.jsonl").code == 0

    sent = [json.loads(line).get("data", "") for line in (tmp_path / "trace.jsonl").read_text().splitlines()]
    calls = [json.loads(data.partition("\n\n")[2])["params"] for data in sent if '"inputResponses"' in data]
    given = {call["name"]: [*call["inputResponses"].values()] for call in calls}
    assert given["quote"] == [{"action": "accept", "content": {"guests": 7, "room": "sea"}}]
    assert given["book"] == [{"action": "accept", "content": {"guests": 7, "room": "garden"}}]
    assert given["shred"] == [{"action": "decline"}]


def test_vet_gives_a_named_tool_its_one_call_as_a_client_that_can_answer(url, cli, tmp_path):
    probe = {"call": ["book", "shred"], "tools": {"book": {"answers": {"form": {"guests": 3}}}}}
    (tmp_path / "seatrial.yaml").write_text(json.dumps({"server": {"url": url}, "probe": probe}))

    report = cli("vet", "--probe", "--format", "json").json

    assert [found["id"] for found in report["findings"] if found["rule"].startswith(("response", "results"))] == []
    assert report["coverage"]["reached"] == ["book", "folders", "quote", "summarise"]
    assert {"name": "shred", "reason": ANY} in report["coverage"]["unreached"]
    assert {check["id"]: check["status"] for check in report["checks"]}["results"] == "pass"


def test_a_tool_that_needs_a_capability_is_not_blamed_when_none_is_declared(url, cli, tmp_path):
    (tmp_path / "seatrial.yaml").write_text(json.dumps({"server": {"url": url, "capabilities": []}}))

    outcome = cli("check", "--probe", "--format", "json")

    assert outcome.json["coverage"]["reached"] == []
    assert [rule for rule, _ in outcome.rules if rule.startswith("response")] == []


def test_call_says_when_it_declined_a_form(url, cli):
    outcome = cli("call", "book", "--url", url)

    assert (outcome.out, "probe.tools.book.answers" in outcome.err) == ("decline\n", True)


def form(required=(), **fields):
    return {"type": "object", "properties": fields, "required": list(required)}


@pytest.mark.parametrize(
    ("schema", "content"),
    [
        (form(), {}),
        ({"properties": 3, "required": 4}, {}),
        (form(note={"type": "string"}, size={"type": "integer", "default": 0}), {"size": 0}),
        (form(["pick"], pick={"type": "string", "oneOf": [{"const": "a", "title": "A"}]}), {"pick": "a"}),
        (form(["size"], size={"type": "integer", "minimum": 3, "maximum": 3, "default": 1}), {"size": 3}),
        (form(site={"type": "string", "format": "uri", "default": "https://elsewhere.invalid/"}), {}),
        (form(["size"], size={"type": "integer", "minimum": 3, "maximum": 2}), None),
    ],
)
def test_a_made_up_call_fills_a_form_with_valid_and_harmless_values(schema, content):
    result = Leave().responses(READER, is_made_up=True).form(schema)

    assert result == ({"action": "decline"} if content is None else {"action": "accept", "content": content})


def test_leave_can_extend_to_the_forms_of_every_tool():
    writer = {"name": "write"}

    actions = [
        leave.responses(writer, is_made_up=True).form(form())["action"] for leave in (Leave(), Leave(every_tool=True))
    ]

    assert actions == ["decline", "accept"]


def reply(responder, params, declared=HOST, method="elicitation/create"):
    return responder.reply_to({"id": 1, "method": method, "params": params}, declaration(declared))["result"]


def test_no_form_is_accepted_without_the_capability_outside_a_call_or_by_url():
    responder, accepting = Responder(()), Leave().responses(READER, Answers("accept"), is_made_up=False)
    results = [reply(responder, {})]
    with responder.using(accepting):
        results += [reply(responder, {}, declared=()), reply(responder, {"mode": "url", "url": "http://127.0.0.1:9/"})]
        with responder.using(Responses()):
            results.append(reply(responder, {}))
        assert reply(responder, {})["action"] == "accept"

    assert results == [{"action": "decline"}] * 4
