"""`seatrial mock`, as clients meet it."""

import contextlib
import http.client
import json
import socket
import subprocess

import pytest

import seatrial
from mock.releases import problems_of, save_release
from sdk_clients import Visit, call, run_clients
from support import SEATRIAL, clean_env, shared, tool

META = {"io.modelcontextprotocol/protocolVersion": "2026-07-28", "io.modelcontextprotocol/clientCapabilities": {}}
TIDE = {"type": "object", "properties": {"port": {"type": "string"}, "at": {"type": "string", "format": "date-time"}}}
SNAPSHOT = seatrial.create_snapshot(
    server_name="tides",
    server_version="1.0",
    protocol="2025-11-25",
    capabilities={"tools": {"listChanged": True}, "tasks": {"list": {}, "requests": {"tools": {"call": {}}}}},
    tools=[
        {**tool("get_tide", required=["port"], port={"type": "string"}), "outputSchema": TIDE},
        tool("note", text={"type": "string"}, size={"type": "number"}),
    ],
    prompts=[{"name": "plan", "arguments": [{"name": "port", "required": True}]}],
    resources=[{"uri": "tides://ports", "name": "ports"}, {"uriTemplate": "tides://port/{name}/map", "name": "map"}],
)


@pytest.fixture
def saved(tmp_path):
    seatrial.save_snapshot(SNAPSHOT, tmp_path / "tides.json")
    return tmp_path / "tides.json"


@contextlib.contextmanager
def listening(saved):
    command = [SEATRIAL, "mock", saved, "--port", "0"]
    with subprocess.Popen(command, env=clean_env(), stdout=subprocess.PIPE, text=True) as process:
        try:
            yield process.stdout.readline().strip()
        finally:
            process.terminate()


def request(method, id=1, **params):
    return {"jsonrpc": "2.0", "id": id, "method": method, "params": params}


def calling(name, **arguments):
    return request("tools/call", name=name, arguments=arguments)


def text(words, **more):
    return {"content": [{"type": "text", "text": words}], **more}


@pytest.fixture
def ask(cli, saved):
    """Send messages to a mock on stdio. Gives each reply's result, or its error's code."""

    def ask(*messages, options=()):
        lines = [one if isinstance(one, str) else json.dumps(one) for one in messages]
        outcome = cli("mock", saved, *options, stdin="".join(f"{line}\n" for line in lines))
        assert outcome.code == 0, outcome
        replies = map(json.loads, outcome.out.splitlines())
        return [reply["error"]["code"] if "error" in reply else reply.get("result", reply) for reply in replies]

    return ask


@pytest.fixture
def traffic(tmp_path):
    def write(*exchanges):
        pairs = ((asked, {"jsonrpc": "2.0", "id": 1, **reply}) for asked, reply in exchanges)
        (tmp_path / "calls.jsonl").write_text("".join(f"{json.dumps(one)}\n" for pair in pairs for one in pair))
        return ["--traffic", "calls.jsonl"]

    return write


@pytest.mark.parametrize(("server", "over_http"), [("server-everything", False), ("server-filesystem", True)])
def test_a_recorded_release_is_mocked_without_a_fault(server, over_http, tmp_path):
    saved = save_release(json.loads(shared("corpus", "releases", server, "2026.8.31.json").read_bytes()), tmp_path)

    with listening(saved) if over_http else contextlib.nullcontext([SEATRIAL, "mock", str(saved)]) as mock:
        assert problems_of(saved, mock) == []


def test_the_official_clients_take_its_answers_in_both_eras(saved):
    steps = [
        ("tools/list", {}),
        call("get_tide", {"port": "Brest"}),
        ("prompts/get", {"name": "plan", "arguments": {"port": "Brest"}}),
        ("resources/read", {"uri": "tides://port/Brest/map"}),
    ]
    with listening(saved) as url:
        runs = run_clients({era: Visit(url, steps, probe=era == "modern") for era in ("legacy", "modern")})

    outcomes = [outcome for clients in runs.values() for outcome in clients.values()]
    assert [(one.error, one.steps[2].result["structuredContent"]["port"]) for one in outcomes] == [(None, "Brest")] * 6


def test_wrong_requests_are_refused_and_it_carries_on(ask):
    invalid, *others = ask(
        calling("get_tide", port=7),
        calling("get_tides"),
        request("prompts/get", name="plan"),
        request("resources/read", uri="tides://port/Brest"),
        request("resources/read", uri="tides://nothing", _meta=META),
        request("tools/list", _meta={**META, "io.modelcontextprotocol/protocolVersion": "2099-01-01"}),
        request("logging/setLevel", level="info"),
        '{"jsonrpc": "2.0", "id": 1, "meth',
        "[" * 100_000,
        "7",
        {"jsonrpc": "2.0", "method": "notifications/initialized"},
        request("ping"),
    )

    assert invalid == text('Invalid arguments for get_tide: /port: 7 is not of type "string"', isError=True)
    assert others == [-32602, -32602, -32002, -32602, -32022, -32601, -32700, -32700, -32600, {}]


def test_a_recorded_answer_is_given_where_one_matches(ask, traffic):
    options = traffic(
        (calling("note", text="a", size=1), {"result": text("first")}),
        (calling("note", text="a", size=1), {"result": text("latest", resultType="complete")}),
        (calling("note", text="a", size=1), {"result": text("a passing failure", isError=True)}),
        (calling("note", text="b"), {"error": {"code": -32000, "message": "Full"}}),
        (calling("note", text="key ***"), {"result": text("masked")}),
        (calling("get_tide", port="Brest"), {"result": text('{"port": "BREST"}')}),
        (request("resources/read", uri="tides://ports"), {"result": {"contents": []}}),
    )

    assert ask(
        calling("note", size=1.0, text="a"),
        calling("note", text="b"),
        calling("note", text="key Fake-word"),
        calling("get_tide", port="Brest"),
        request("resources/read", uri="tides://ports"),
        calling("note", text="c"),
        options=options,
    ) == [
        text("latest"),
        -32000,
        text("masked"),
        text('{"port": "BREST"}', structuredContent={"port": "BREST"}),
        {"contents": []},
        text("A made-up answer to note."),
    ]


def test_recorded_only_fails_any_other_call(ask, traffic):
    options = [*traffic((calling("note"), {"result": text("kept")})), "--recorded-only"]

    assert ask(
        calling("note"), calling("note", text="c"), request("resources/read", uri="tides://ports"), options=options
    ) == [
        text("kept"),
        text('No answer was recorded for note with {"text": "c"}.', isError=True),
        -32002,
    ]


def test_a_probed_baseline_gives_answers_of_the_recorded_shape(ask, saved):
    shape = {"type": "object", "properties": {"saved": {"type": "number"}}, "required": ["saved"]}
    saved.write_text(json.dumps({**json.loads(saved.read_text()), "shapes": {"note": {"calls": {}, "text": shape}}}))

    assert ask(calling("note")) == [text('{"saved": 1}')]


def test_a_format_that_stores_no_resource_names_is_no_fault(cli, tmp_path):
    seatrial.save_snapshot(SNAPSHOT, tmp_path / "tides.mcpc.json")

    listed = cli("mock", "tides.mcpc.json", stdin=json.dumps(request("resources/list"))).json["result"]

    assert listed == {"resources": [{"name": "tides://ports", "uri": "tides://ports"}]}
    assert cli("vet", "tides.mcpc.json").code == 0


def test_a_call_gets_the_same_answer_with_a_default_as_without(ask, saved):
    at_brest = {**tool("get_tide", port={"type": "string", "default": "Brest"}), "outputSchema": TIDE}
    seatrial.save_snapshot(seatrial.create_snapshot(tools=[at_brest]), saved)

    without, given = ask(calling("get_tide"), calling("get_tide", port="Brest"))

    assert (without, without["structuredContent"]["port"]) == (given, "Brest")


def test_a_task_is_finished_at_once(ask):
    made, result = ask(request("tools/call", name="note", task={}), request("tasks/result", taskId="task-1"))

    assert (made["task"]["status"], result["content"]) == ("completed", text("A made-up answer to note.")["content"])


@pytest.mark.parametrize(
    ("revision", "expected"), [("2025-03-26", ["2025-03-26", -32601]), ("2026-07-28", [-32022, "2026-07-28"])]
)
def test_protocol_keeps_it_to_one_revision(ask, revision, expected):
    openings = request("initialize", protocolVersion="2025-11-25"), request("server/discover", _meta=META)

    replies = ask(*openings, options=["--protocol", revision])

    agreed = [
        one if isinstance(one, int) else one.get("protocolVersion") or one["supportedVersions"][0] for one in replies
    ]
    assert agreed == expected


def test_http_serves_only_its_own_path_to_localhost(saved):
    def status(url, method="POST", path="/mcp", chunked=False, **headers):
        body = json.dumps(request("ping")).encode()
        with contextlib.closing(http.client.HTTPConnection(url.split("/")[2])) as connection:
            sent = iter([body[:9], body[9:]]) if chunked else body
            connection.request(method, path, sent, {"Content-Type": "application/json", **headers})
            return connection.getresponse().status

    with listening(saved) as url:
        assert url.startswith("http://127.0.0.1:")
        assert [status(url), status(url, chunked=True), status(url, Origin="http://localhost:6274")] == [200] * 3
        assert [status(url, Origin="http://site.invalid"), status(url, Host="site.invalid")] == [403] * 2
        assert [status(url, path="/sse"), status(url, "GET")] == [404, 405]


def test_bad_input_names_the_cause(cli, saved, traffic):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        in_use = cli("mock", saved, "--port", taken.getsockname()[1])
    outcomes = {
        "cannot listen on 127.0.0.1": in_use,
        "missing.json": cli("mock", "missing.json"),
        "Add --traffic FILE": cli("mock", saved, "--recorded-only"),
        "no call to a tool of 'tides'": cli("mock", saved, *traffic((calling("other"), {"result": text("")}))),
        "none of their answers": cli("mock", saved, *traffic((calling("note"), {"result": {}}))),
    }

    assert [(one.code, one.out, cause in one.err) for cause, one in outcomes.items()] == [(4, "", True)] * 5
