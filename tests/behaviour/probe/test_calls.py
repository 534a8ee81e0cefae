"""What gets called, and with what."""

import json
import os
import shlex
from itertools import pairwise

import jsonschema
import pytest

from behaviour.probe import UNTIMED, Scripted, behaviour, tool
from seatrial._calls.folders import Folders
from seatrial._calls.planner import plan_for
from seatrial._calls.settings import ProbeSettings
from seatrial._explore.guard import Guard
from seatrial._snapshot.model import create_snapshot
from support import shared

MIXED = (
    tool("look"),
    tool("get_plain", annotations=None),
    tool("wipe", annotations={"destructiveHint": True}),
    tool("store", annotations={"readOnlyHint": False}),
    tool("both", annotations={"readOnlyHint": True, "destructiveHint": True}),
)


def planned(settings=None, **lists):
    return plan_for(create_snapshot(**lists), settings or ProbeSettings(), Folders("/scratch"))


def test_a_destructive_or_unannotated_tool_gets_no_call_at_all(check, save, config, server):
    config("")
    command = server.serving(*MIXED)
    save(*command)
    outcome = check(*command)

    assert (outcome.code, server.called()) == (0, {"look"})
    assert [(entry["name"], entry["reason"]) for entry in outcome.json["probe"]["not_called"]] == [
        ("both", "is marked destructive"),
        ("get_plain", "is not marked read-only"),
        ("store", "is marked as writing"),
        ("wipe", "is marked destructive"),
    ]
    assert [note.startswith("Not called: ") for note in outcome.json["notes"] if "--call" in note] == [True]


def test_a_named_tool_is_called_and_one_that_writes_is_called_last_and_never_twice(check, config, server):
    config("probe: {call: ['get_*', lokk], skip: [look]}")
    outcome = check("--call", "wipe", *server.serving(*MIXED))

    sent = [request["params"] for request in server.requests("tools/call")]
    wipes = [json.dumps(params) for params in sent if params["name"] == "wipe"]
    assert server.called() == {"get_plain", "wipe"}
    assert len(wipes) == len(set(wipes))
    assert [row["name"] for row in outcome.json["latency"]["tools"]] == ["get_plain"]
    assert outcome.json["latency"]["not_timed"] == [
        {"name": "wipe", "reason": "may write, and is not in latency.repeat"}
    ]
    assert "No tool to call is named 'lokk'. Did you mean 'look'?" in outcome.json["notes"]
    subjects, _ = planned(ProbeSettings(call=("*",)), tools=MIXED)
    assert [subject.name for subject in subjects] == ["get_plain", "look", "both", "store", "wipe"]


def test_against_a_server_a_tool_is_called_only_if_both_allow_it(cli, config, server, tmp_path):
    old = Scripted(tmp_path, "old")
    old.serving(tool("one", annotations=None), tool("two"), tool("three"))
    new = server.serving(tool("one"), tool("two", annotations=None), tool("three"), tool("four"))
    cli("check", "--against-server", shlex.join(old.command), *new)

    assert (old.called(), server.called()) == ({"three"}, {"three", "four"})


def test_no_probe_is_not_overruled_by_a_flag_that_calls_tools(cli, server):
    outcome = cli("check", "--no-probe", "--call", "one", *server.serving(tool("one")))

    assert (outcome.code, "--no-probe rules out" in outcome.err, server.called()) == (4, True, set())


def test_a_failure_of_the_old_server_says_which_server_it_is(cli, server):
    outcome = cli("check", "--against-server", "false", *server.serving(tool("one")))

    assert (outcome.code, "with --against-server, the server exited" in outcome.err) == (4, True), outcome


def test_values_and_arguments_come_from_the_config(check, config, server):
    config(UNTIMED + "probe: {values: {'qu*': cats}, tools: {two: {arguments: [{query: x}, {query: y, limit: 3}]}}}")
    outcome = check(*server.serving(tool("one"), tool("two")))

    assert [
        [(one["label"], one["arguments"]) for one in entry["examples"]] for entry in outcome.json["probe"]["called"]
    ] == [
        [
            ("minimal", {"query": "cats"}),
            ("full", {"limit": 1, "query": "cats"}),
            ("boundary", {"limit": 50, "query": "cats"}),
        ],
        [("given", {"query": "x"}), ("given-2", {"query": "y", "limit": 3})],
    ]


def test_a_setting_that_has_no_effect_is_named(check, config, server):
    config(UNTIMED + "probe: {skip: [lokk, 'gre*'], values: {'qu*': cats, limit: '7', qury: a, topic: 3}}")
    prompt = {"name": "ask", "arguments": [{"name": "topic"}], "answer": "{'messages': []}"}
    outcome = check(*server.serving(tool("look"), tool("greet"), prompts=[prompt]))

    assert outcome.json["notes"][-2:] == [
        "probe.skip names 'lokk', which matches nothing. Did you mean 'look'?",
        "No call used limit or qury from probe.values. "
        "A value needs a parameter of its name, and must fit that parameter's schema.",
    ]


def test_a_secret_among_the_given_arguments_is_sent_and_never_shown(check, config, server):
    config(UNTIMED + "probe: {values: {password: open-sesame}}")
    schema = {"type": "object", "properties": {"password": {"type": "string"}}, "required": ["password"]}
    outcome = check(*server.serving(tool("look", "text(f'Error: {arguments}')", schema=schema)))

    assert server.requests("tools/call")[0]["params"]["arguments"] == {"password": "open-sesame"}
    assert "sesame" not in outcome.text


def test_the_rate_limit_spaces_out_the_calls(check, server):
    check("--rate", "20", *server.serving(tool("look")))

    listed, *calls = [request["at"] for request in server.requests("tools/list", "tools/call")]
    assert len(calls) > 5
    assert calls[-1] - listed >= (len(calls) - 1) / 20
    assert all(earlier < later for earlier, later in pairwise(calls))


def test_the_rate_in_the_settings_spaces_out_scenarios_too(cli, config, server, tmp_path):
    config("probe: {rate: 20}\nscenarios: calls.yaml")
    (tmp_path / "calls.yaml").write_text("- {tool: look, args: {query: a}}\n" * 4)
    cli("check", *server.serving(tool("look")))

    listed, calls = ([request["at"] for request in server.requests(method)] for method in ("tools/list", "tools/call"))
    assert (len(calls), calls[-1] - listed[-1] >= 3 / 20) == (4, True)


def test_a_request_to_slow_down_is_heeded(check, server):
    outcome = check(*server.serving(tool("look", "error('429 Too Many Requests') if turn == 1 else text('fine')")))

    assert outcome.json["probe"]["called"][0]["examples"][0]["outcome"] == "answer"


def test_prompts_and_local_resources_are_read_and_remote_ones_are_not(check, server):
    contents = "{'contents': [{'uri': 'notes://a', 'text': 'hello'}]}"
    command = server.serving(
        prompts=[
            {"name": "greet", "answer": "{'messages': []}"},
            {"name": "odd", "answer": "{'messages': [{'role': 'user', 'content': 'bare text'}]}"},
        ],
        resources=[
            {"name": "a", "uri": "notes://a", "answer": contents},
            {"name": "b", "uri": "notes://b", "answer": "refuse('no such note')"},
            {"name": "c", "uri": "https://docs.invalid/c", "answer": contents},
        ],
        resourceTemplates=[
            {"name": "d", "uriTemplate": "notes://by-id/{id}{?full}"},
            {"name": "e", "uriTemplate": "https://docs.invalid/{page}"},
        ],
    )
    outcome = check(*command)

    read = [request["params"]["uri"] for request in server.requests("resources/read")]
    assert read[:3] == ["notes://a", "notes://b", "notes://by-id/a"]
    assert all(uri.startswith("notes://") for uri in read)
    assert {entry["reason"] for entry in outcome.json["probe"]["not_called"]} == {
        "could make the server fetch a remote URL"
    }
    assert behaviour(outcome) == [
        ("response.malformed:odd", "breaking", "counts"),
        ("response.unreadable:notes://b", "warning", "advisory"),
    ]


@pytest.mark.parametrize(
    "uri",
    [
        "HTTP://docs.invalid/a",
        "git+https://docs.invalid/a",
        "proxy://get?url=https%3A%2F%2Fdocs.invalid",
        "file://share.invalid/a",
        "ftp://docs.invalid/a",
    ],
)
def test_no_spelling_of_a_remote_url_is_planned(uri):
    subjects, skipped = planned(resources=[{"uri": uri, "name": "a"}])

    assert (subjects, [entry.reason for entry in skipped]) == ([], ["could make the server fetch a remote URL"])


def test_only_so_many_resources_are_read():
    subjects, skipped = planned(ProbeSettings(max_resources=1), resources=[{"uri": f"a://{n}"} for n in (2, 1)])

    assert [subject.name for subject in subjects] == ["a://1"]
    assert skipped == [("resource", "a://2", "is past the first 1 resource (probe.max_resources)")]


def test_a_wait_is_never_set_to_its_longest():
    schema = {"properties": {"waitMs": {"type": "integer", "minimum": 1, "maximum": 600_000}}}
    (subject,), _ = planned(tools=[tool("poll", schema=schema)])

    sent = [trial.arguments for trial in (*subject.valid, *subject.invalid)]
    assert sent == [{}, {"waitMs": 1}, {"waitMs": {"wrong": ["type"]}}]


def test_the_account_is_the_same_from_run_to_run(check, server):
    schema = {"type": "object", "properties": {"path": {"type": "string"}}, "required": ["path"]}
    complaint = (
        'error(f\'{arguments["path"]} is locked by pid {os.getpid() + 1000} since '
        '{time.strftime("%Y-%m-%dT%H:%M:%SZ")}, request {os.urandom(8).hex()}a1, see /var/log/{os.getpid()}.log\')'
    )
    command = server.serving(tool("read", complaint, schema=schema), tool("now", "structured({'at': time.time()})"))
    first, second = check(*command).json["probe"], check(*command).json["probe"]

    assert first == second
    assert first["called"][0]["shape"] == {
        "blocks": ["text"],
        "structured": {"type": "object", "properties": {"at": {"type": "number"}}, "required": ["at"]},
    }
    assert first["called"][1]["errors"][0] == {
        "label": "minimal",
        "arguments": {"path": "<tmp>/example.txt"},
        "message": "<tmp>/example.txt is locked by pid <number> since <timestamp>, request <id>, see <path>",
    }


@pytest.mark.parametrize(
    ("setting", "message"),
    [
        ("probe:\n  rate: 0", "seatrial.yaml:2: rate must be above 0"),
        ("probe:\n  tools:\n    a:\n      arguments: text", "seatrial.yaml:4: arguments must be a mapping"),
        ("probe: true", "Write `probe: true` under `check:`."),
        ("probe:\n  enabled: false", "seatrial.yaml:2: the `probe` section says how to probe"),
        ("latency:\n  threshold: 5", "seatrial.yaml:2: unknown setting 'threshold'"),
    ],
)
def test_a_wrong_setting_is_an_error_with_its_line(cli, config, setting, message):
    config(setting)
    outcome = cli("validate-config")

    assert (outcome.code, message in outcome.text) == (4, True), outcome


def test_nearly_every_real_tool_gets_calls_that_another_validator_and_explores_guard_agree_with():
    releases = shared("corpus", "releases").glob("*/*.json")
    tools = [one for path in releases for one in json.loads(path.read_text())["tools"] or ()]
    distinct = {json.dumps(one["inputSchema"], sort_keys=True): one["inputSchema"] for one in tools}
    served = set()
    for key, schema in distinct.items():
        for subject in planned(tools=[tool("any", schema=schema)])[0]:
            validator = jsonschema.validators.validator_for(schema)(schema)
            assert all(validator.is_valid(trial.arguments) for trial in (*subject.valid, *subject.spare)), key
            assert not any(validator.is_valid(trial.arguments) for trial in subject.invalid), key
            guard = Guard({"any": subject.item}, {}, folders=["/scratch"])
            assert not any(guard.objection("any", trial.arguments) for trial in subject.valid), key
            served.add(key)

    covered = sum(json.dumps(one["inputSchema"], sort_keys=True) in served for one in tools)
    print(f"{covered} of {len(tools)} tools")
    assert covered >= 0.99 * len(tools) > 0


def test_a_host_or_path_that_its_name_does_not_give_away_is_harmless_too():
    properties = {
        "target": {"type": "string", "description": "Hostname to look at."},
        "inputs": {"type": "array", "items": {"type": "string"}, "minItems": 1, "description": "Paths to read."},
        "source": {"type": "string"},
        "destination": {"type": "string"},
    }
    [subject], _ = planned(tools=[tool("any", schema={"properties": properties, "required": list(properties)})])
    file = os.path.join("/scratch", "example.txt")

    assert subject.valid[0].arguments == {"target": "localhost", "inputs": [file], "source": file, "destination": file}
