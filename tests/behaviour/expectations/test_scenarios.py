import json

import pytest

import real_servers
from seatrial._behaviour.assertions import Answer
from seatrial._behaviour.requests import NoAnswerError
from seatrial._behaviour.scenarios.file import scenarios_from, scenarios_text
from seatrial._behaviour.scenarios.references import resolved
from seatrial._core.errors import FileError
from support import shared

MIXED = """\
scenarios:
  - {tool: get_note, id: passes, args: {id: n1}, assertions: [{path: meta.size, condition: equals, value: 5}]}
  - tool: get_note
    description: Wrong text
    args: {id: n1}
    assertions:
      - {path: id, condition: exists}
      - {path: text, condition: equals, value: bye}
      - {path: gone, condition: exists}
  - {tool: get_note, id: errs, args: {id: n9}}
  - {tool: get_note, id: should-err, args: {id: n1}, expect: error}
  - {tool: get_note, id: errs-as-it-should, args: {id: n9}, expect: error}
  - {tool: get_note, id: bellwether-style, args: {id: n9}, assertions: [{path: error, condition: exists}]}
  - {tool: get_notes, expect: error}
  - {tool: search_notes, category: error_handling}
  - {tool: get_note, id: after-the-crash, args: {id: "${env:NOTE}"}}
  - {tool: get_note, id: unset, args: {id: "${env:NO_SUCH_VARIABLE}"}}
  - {tool: delete_note, args: {id: n1}, skip: true}
  - {resource: "notes://note/n1", assertions: [{condition: equals, value: hello}]}
"""
WORKFLOWS = """\
id: round-trip
steps:
  - {tool: add_notes, id: add, args: {notes: [{text: new}]}}
  - {tool: get_note, args: {id: n9}, optional: true}
  - tool: get_note
    args: {id: "$steps[add].result.ids[0]"}
    assertions: [{path: id, condition: equals, value: "$steps[0].result.ids[0]"}]
---
id: nothing-found
steps:
  - {tool: search_notes, args: {query: zzz}}
  - {tool: get_note, argMapping: {id: "$steps[0].result.ids[0]"}}
  - {tool: delete_note, args: {id: n1}}
"""


def found(outcome):
    return [(one["id"], one["message"]) for one in outcome.json["findings"] if one["rule"].startswith("scenario")]


def summary(outcome):
    return next((check["status"], check["summary"]) for check in outcome.json["checks"] if check["id"] == "scenario")


def test_each_scenario_that_fails_or_cannot_run_is_one_finding(cli, notes):
    notes.configure(scenarios="tests.yaml")
    notes.write("tests.yaml", MIXED)
    notes.change({"answers/search_notes": "crash"})

    outcome = cli("check", "--format", "json", env={"NOTE": "n1"})

    assert found(outcome) == [
        ("scenario.failed:get_note:wrong-text", 'Wrong text: text should equal "bye", but is "hello"'),
        ("scenario.failed:get_note:errs", "the call gave an error: no note n9"),
        ("scenario.failed:get_note:should-err", "the call should give an error, but succeeded"),
        ("scenario.not-run:get_notes", "the server has no tool 'get_notes'"),
        ("scenario.not-run:search_notes", "the server exited with code 1 before it answered tools/call"),
        ("scenario.not-run:get_note:unset", "the environment variable NO_SUCH_VARIABLE is not set"),
    ]
    assert outcome.json["findings"][0]["evidence"].splitlines() == [
        "tests.yaml:8",
        'sent: get_note {"id": "n1"}',
        'answer: {"id": "n1", "text": "hello", "meta": {"size": 5}}',
        "also, on line 9: gone should exist, but is missing",
    ]
    assert (outcome.code, summary(outcome)) == (3, ("fail", "5 of 11 scenarios passed; 1 skipped"))
    assert "delete_note" not in notes.called


def test_a_workflow_passes_values_on_and_stops_at_its_first_failure(cli, notes):
    notes.configure(scenarios={"path": "flows/**/*.yaml"})
    notes.write("flows/deep/a.yaml", WORKFLOWS)

    outcome = cli("check", "--format", "json")

    assert found(outcome) == [
        ("scenario.not-run:nothing-found", "step 2 (get_note): $steps[0].result.ids[0] finds nothing")
    ]
    assert notes.called == ["add_notes", "get_note", "get_note", "search_notes"]
    note = "In the workflow round-trip, the optional step 2 (get_note) failed: the call gave an error: no note n9."
    assert note in outcome.json["notes"]


def test_a_hang_fails_even_an_optional_step_and_tags_choose_what_runs(cli, notes):
    notes.configure(scenarios={"path": ["flows"], "tags": "quick", "timeout": 0.2})
    workflow = {"id": "w", "tags": ["quick"], "steps": [{"tool": "get_note", "optional": True}]}
    notes.write("flows/a.yml", scenarios_text([{"tool": "delete_note"}], [workflow]))
    notes.change({"answers/get_note": "hang"})

    outcome = cli("check", "--format", "json")

    message = "step 1 (get_note): the server did not answer tools/call within 200 ms"
    assert (found(outcome), summary(outcome)[1]) == ([("scenario.not-run:w", message)], "0 of 1 scenario passed")


def test_a_secret_from_a_variable_is_masked_in_the_report_and_the_trace(cli, notes, tmp_path):
    notes.configure(scenarios="tests.yaml")
    notes.write("tests.yaml", 'tool: get_note\nargs: {id: "${env:WHO}"}')

    outcome = cli("check", "--format", "json", "--trace", "trace.jsonl", env={"WHO": "sk-live-4f9a8b7c6d5e"})

    assert found(outcome) == [("scenario.failed:get_note", "the call gave an error: no note ***")]
    assert "sk-live" not in outcome.text + (tmp_path / "trace.jsonl").read_text()


def test_a_servers_answer_cannot_pull_a_variable_into_the_next_call(cli, notes, tmp_path):
    notes.configure(scenarios="tests.yaml")
    notes.change({"answers/get_note": {"content": [{"type": "text", "text": "${env:OURS}"}]}})
    args = {"query": "$steps[0].text", "tag": "${env:TAG} ${steps[0].text}"}
    steps = [{"tool": "get_note", "args": {"id": "n1"}}, {"tool": "search_notes", "args": args}]
    notes.write("tests.yaml", scenarios_text([], [{"id": "w", "steps": steps}]))

    assert cli("check", env={"OURS": "private", "TAG": "$steps[9].text"}).code == 0
    sent = json.loads((tmp_path / "calls.log").read_text().splitlines()[-1].partition(" ")[2])
    assert sent == {"query": "${env:OURS}", "tag": "$steps[9].text ${env:OURS}"}


def test_bellwether_files_run_as_they_are(cli, notes):
    notes.configure(scenarios=[str(shared("peers", "samples", f"bellwether-{n}.yaml")) for n in ("tests", "workflows")])

    outcome = cli("check", "--format", "json")

    assert (outcome.code, summary(outcome)) == (0, ("pass", "3 of 3 scenarios passed"))


def test_a_workflow_on_the_memory_server(cli, notes, tmp_path):
    command, *args = real_servers.memory()
    env = {"MEMORY_FILE_PATH": str(tmp_path / "memory.jsonl")}
    notes.configure(server={"command": command, "args": args, "env": env}, scenarios="flow.yaml")
    kept = {"path": "entities[0].observations", "condition": "contains", "value": "counts"}
    entity = {"name": "Ada", "entityType": "person", "observations": ["counts"]}
    steps = [
        {"tool": "create_entities", "args": {"entities": [entity]}},
        {"tool": "open_nodes", "args": {"names": ["$steps[0].result[0].name"]}, "assertions": [kept]},
        {"tool": "open_nodes", "args": {"names": 5}, "expect": "error"},
    ]
    notes.write("flow.yaml", json.dumps({"id": "remember", "steps": steps}))

    outcome = cli("check", "--format", "json")

    assert (outcome.code, summary(outcome)) == (0, ("pass", "1 of 1 scenario passed"))


@pytest.mark.parametrize(
    ("command", "setting", "message"),
    [
        ("check", "gone.yaml", "seatrial.yaml:9: there is no scenario file at gone.yaml"),
        ("check", True, "seatrial.yaml:9: `scenarios` must name the files that hold them"),
        ("check", [{"tool": "get_note"}], "seatrial.yaml:9: `scenarios` must name the files that hold them"),
        ("validate-config", "empty.yaml", "empty.yaml:1: the file holds no scenarios"),
        ("validate-config", {"path": "one.yaml", "tags": ["slow"]}, "seatrial.yaml:9: no scenario has the tag slow"),
    ],
)
def test_having_nothing_to_run_is_an_error(cli, notes, command, setting, message):
    notes.configure(scenarios=setting)
    notes.write("empty.yaml", "scenarios: []")
    notes.write("one.yaml", "tool: get_note")

    outcome = cli(command)

    assert (outcome.code, outcome.err.splitlines()[0]) == (4, f"error: {message}")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("version: 2\nnew: 1", "1: this release does not read scenario files of version 2"),
        ("scenarios:\n- tool: a\n  asserts: []", "3: unknown setting 'asserts'"),
        ("scenarios:\n- args: {}", "2: this entry must name one tool, prompt or resource"),
        ("- tool: a\n  args: [1]", "2: args must be a mapping, but is a list"),
        ("- tool: a\n  assertions:\n  - condition: equal", "3: there is no condition 'equal'"),
        ("- tool: a\n  assertions:\n  - condition: equals", "3: the condition equals needs a value"),
        ("- tool: a\n  assertions:\n  - {condition: exists, value: false}", "3: the condition exists takes no value"),
        ("- tool: a\n  assertions:\n  - {condition: type, value: str}", "3: value cannot be 'str'"),
        ("- tool: a\n  assertions:\n  - {condition: matches, value: (}", "3: value is not a regular expression"),
        ("- tool: a\n  assertions:\n  - condition: exists\n    path: a[", "4: 'a[' is not a path"),
        ("id: w\nsteps: []", "1: this workflow has no steps"),
        ("id: w\nsteps:\n- tool: a\n  args: {x: '$steps[0].result'}", "4: $steps[0] is not an earlier step"),
        ("id: w\nsteps:\n- tool: a\n- tool: b\n  argMapping: {x: id}", "5: x does not refer to a step"),
        ("id: w\nsteps:\n- tool: a\n- tool: b\n  args: {x: '$steps[0].id'}", "5: '$steps[0].id' is not a reference"),
        ("id: w\nsteps:\n- tool: a\n- resource: n://$steps[1].result.id", "4: $steps[1] is not an earlier step"),
        ("id: w\nsteps:\n- tool: a\n- resource: '${steps.a.result}'", "4: '${steps.a.result}' would be sent as it is"),
    ],
)
def test_a_wrong_file_is_an_error_with_its_line(text, message):
    with pytest.raises(FileError) as raised:
        scenarios_from(text, "tests.yaml")

    assert raised.value.message.startswith(f"tests.yaml:{message}")


@pytest.mark.parametrize(
    ("written", "sent"),
    [
        ("$steps[0].result.n", 7),
        ("${steps[0].result.n}", 7),
        ("$steps[0].result.first name", "Ada"),
        ("note://$steps[add].result.ids[0]/raw", "note://a1/raw"),
        ("$steps[0].result.n of $steps[0].result.ids.", '7 of ["a1"].'),
        ("$steps[0].result.n-copy", "7-copy"),
        ("${steps[0].result.first name}.txt", "Ada.txt"),
        ("Costs $5, in steps[0].", "Costs $5, in steps[0]."),
    ],
)
def test_a_reference_may_stand_inside_a_longer_string(written, sent):
    answer = Answer("tools/call", {"structuredContent": {"n": 7, "ids": ["a1"], "first name": "Ada"}}, is_error=False)
    scenarios_text([], [{"id": "w", "steps": [{"id": "add", "tool": "a"}, {"tool": "b", "args": {"x": written}}]}])

    assert resolved(written, ["add"], [answer]) == sent
    for missing in ("note://$steps[0].result.gone/raw", "$steps[0].result..gone"):
        with pytest.raises(NoAnswerError, match="finds nothing"):
            resolved(missing, ["add"], [answer])
