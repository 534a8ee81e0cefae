import inspect
import sys
import traceback
import typing
from pathlib import Path

import pytest

import seatrial
from seatrial import SeatrialError, Server, Severity
from support import tool


def test_severities_order_from_least_to_worst():
    assert sorted(Severity, reverse=True) == ["breaking", "warning", "info"]
    assert [severity >= "warning" for severity in Severity] == [False, True, True]


@pytest.mark.parametrize(
    ("mistake", "advice"),
    [
        (lambda: seatrial.capture({"command": "node"}), "Server(**settings)"),
        (lambda: Server(command=["node", "server.js"]), "its arguments in `args`"),
        (lambda: Server(command="node", env={"PORT": 80}), "numbers in quotes"),
        (lambda: seatrial.create_snapshot(tools=[{"name": "a", "input_schema": {}}]), "by_alias=True"),
        (lambda: seatrial.create_snapshot(tools=[{"name": "a", "inputSchema": {"enum": {1}}}]), "as the server lists"),
        (lambda: seatrial.compute_content_hash({"tools": {}}), "load_snapshot"),
        (lambda: seatrial.create_webhook_payload(seatrial.Report(), "ci"), "WebhookSource("),
    ],
)
def test_a_mistake_in_a_call_says_what_to_do(mistake, advice):
    with pytest.raises(SeatrialError) as raised:
        mistake()

    assert advice in raised.value.hint


def test_a_snapshot_holds_its_items_as_a_client_would_receive_them():
    from mcp.types import Tool

    def schema(choices):
        return {"type": "object", "properties": {"size": {"enum": choices}}}

    plain = seatrial.create_snapshot(tools=[{"name": "a", "inputSchema": schema([1, 2])}])

    assert seatrial.create_snapshot(tools=[{"name": "a", "inputSchema": schema((1, 2))}], prompts=None) == plain
    assert seatrial.create_snapshot(tools=[Tool(name="a", input_schema=schema([1, 2]))]) == plain


def test_a_webhooks_source_may_be_written_as_the_payload_has_it():
    source = {"trigger": "ci", "baselinePath": "base.json"}

    assert seatrial.create_webhook_payload(seatrial.Report(), source)["source"] == source
    assert seatrial.WebhookSource("ci").trigger is seatrial.WebhookTrigger.CI


def test_a_server_takes_paths_and_shows_no_secret():
    assert (
        repr(Server(command=Path("node"), args=[Path("a.js"), "--token", "abc123"])) == "<Server node a.js --token ***>"
    )


def test_the_client_reads_every_kind_of_thing_and_raises_on_an_error(scripted):
    results = {"prompts/get": {"messages": []}, "resources/read": {"contents": []}}
    lists = {"prompts": [{"name": "p"}], "resources": [{"uri": "a://b", "name": "b"}]}
    with seatrial.connect(scripted(results=results, **lists)) as client:
        assert [client.list_prompts(), client.list_resources(), client.list_resource_templates()] == [
            *lists.values(),
            [],
        ]
        assert [client.get_prompt("p"), client.read_resource("a://b")] == list(results.values())
        with pytest.raises(SeatrialError, match="answered tools/call with error -32602"):
            client.call_tool("search")


@pytest.mark.parametrize("run", [seatrial.capture, seatrial.connect])
def test_an_error_and_its_traceback_hold_no_secret(run):
    code = "import os, sys; sys.exit('cannot use ' + os.environ['API_KEY'])"
    server = Server(command=sys.executable, args=["-c", code], env={"API_KEY": "Fake-" + "word-1"})
    with pytest.raises(SeatrialError, match=r"cannot use \*\*\*") as raised:
        run(server)

    assert "Fake-word-1" not in "".join(traceback.format_exception(raised.value)) + repr(raised.value)


@pytest.mark.parametrize("probe", [False, True])
def test_the_library_and_the_command_vet_alike(cli, scripted, probe):
    reader = {**tool("search"), "annotations": {"readOnlyHint": True}}
    leak = {"tools/call": {"content": [{"type": "text", "text": "The key is @API_KEY@"}]}}
    command, *args = scripted(tools=[reader, {**tool("count"), "description": ""}], results=leak)
    env = {"API_KEY": "Fake-word-1234"}

    ours = seatrial.vet(Server(command=command, args=args, env=env), probe=probe).to_dict()
    printed = cli(
        "vet", "--format", "json", *["--probe"] * probe, "--env", "API_KEY=Fake-word-1234", "--", command, *args
    )

    def judged(report):
        checks = [(check["id"], check["status"]) for check in report["checks"]]
        return report["verdict"], checks, [(found["id"], found["severity"]) for found in report["findings"]]

    assert judged(ours) == judged(printed.json)
    assert ("response.secret" in [found["rule"] for found in ours["findings"]]) is probe
    assert "Fake-word-1234" not in str(ours)


def test_the_public_functions_are_annotated_with_public_types():
    def classes_in(hint):
        return [hint] if isinstance(hint, type) else [one for part in typing.get_args(hint) for one in classes_in(part)]

    functions = [value for name in seatrial.__all__ if inspect.isfunction(value := getattr(seatrial, name))]
    private = {
        (function.__name__, named.__name__)
        for function in functions
        for hint in typing.get_type_hints(function).values()
        for named in classes_in(hint)
        if named.__module__.startswith("seatrial") and named.__name__ not in seatrial.__all__
    }

    # Runnable is a protocol, which a server object meets without naming it.
    assert {one for one in private if one[1] != "Runnable"} <= {("create_snapshot", "FullSnapshot")}
