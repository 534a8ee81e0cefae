import json

import pytest

import real_servers

N1 = ("--tool", "get_note", "--args", '{"id": "n1"}')
N1_FILE = "seatrial-goldens/get_note-0e7f77fa.json"
TOKEN = "sk-live-4f9a8b7c6d5e"


def said(text):
    return {"content": [{"type": "text", "text": text}]}


def test_a_changed_answer_fails_with_a_diff_until_it_is_taken(cli, notes, tmp_path):
    notes.change({"answers/get_note": said("one\ntwo\nthree")})
    assert (
        cli("golden", "save", *N1, "--description", "Lines").out == f"Saved a golden of get_note (exact): {N1_FILE}\n"
    )
    notes.change({"answers/get_note": said("one\n2\nthree")})

    outcome = cli("golden", "compare", "--format", "json")

    assert (outcome.code, outcome.rules) == (3, [("golden.mismatch", "breaking")])
    assert outcome.json["findings"][0]["evidence"].splitlines() == [
        f'{N1_FILE} (exact), called with {{"id": "n1"}}',
        "--- golden",
        "+++ now",
        "  content[0].text:",
        "    one",
        "-   two",
        "+   2",
        "    three",
        '  content[0].type: "text"',
    ]
    assert cli("golden", "compare", "--update").code == 0
    assert json.loads((tmp_path / N1_FILE).read_text()) == {
        "format": "seatrial-golden/1",
        "tool": "get_note",
        "args": {"id": "n1"},
        "description": "Lines",
        "capabilities": ["apps", "elicitation", "roots", "sampling", "tasks"],
        "mode": "exact",
        "mask_timestamps": True,
        "mask_uuids": True,
        "result": {"isError": False, "content": [{"type": "text", "text": ["one", "2", "three"]}]},
    }


def test_goldens_do_not_see_each_others_writes_and_fail_when_they_cannot_run(cli, notes):
    cli("golden", "save", *N1)
    cli("golden", "save", "--tool", "delete_note", "--args", '{"id": "n1"}')
    cli("golden", "save", "--tool", "add_notes", "--args", '{"notes": [{"text": "a"}]}')
    cli("golden", "save", "--tool", "search_notes", "--args", '{"query": ""}')
    assert cli("golden", "compare").code == 0
    notes.change({"answers/get_note": "crash", "answers/add_notes": "refuse", "tools/delete_note": None})
    notes.configure(rules={"golden.not-run": "warning"})

    outcome = cli("golden", "compare", "--update", "--format", "json")

    assert [(found["rule"], found["message"]) for found in outcome.json["findings"]] == [
        ("golden.not-run", "the server exited with code 1 before it answered tools/call"),
        ("golden.not-run", "the server refused the call with error -32602: not today"),
        ("golden.not-run", "the server has no tool 'delete_note'"),
    ]
    assert (outcome.code, outcome.json["checks"][0]["summary"]) == (2, "1 of 4 goldens matched")


def test_saving_again_keeps_the_options_and_deleting_leaves_nothing_to_compare(cli, notes):
    first = cli("golden", "save", *N1, "--mode", "semantic", "--allowed-drift", "$.meta['size','x'],typo")
    cli("golden", "save", *N1, "--no-mask-uuids")

    (listed,) = cli("golden", "list", "--format", "json").json["goldens"]

    assert first.err == "warning: --allow typo finds nothing in this answer\n"
    assert (listed["mode"], listed["allow"], listed["mask_uuids"]) == (
        "semantic",
        ["$.meta['size','x']", "typo"],
        False,
    )
    assert cli("golden", "delete", "--tool", "get_note", "--args", "{}").code == 4
    assert cli("golden", "delete", *N1).out == f"Deleted {N1_FILE}.\n"
    outcome = cli("golden", "compare")
    assert (outcome.code, outcome.err.splitlines()[0]) == (4, "error: there are no goldens in seatrial-goldens")


def test_no_secret_reaches_a_golden(cli, notes, tmp_path):
    notes.configure(server={"env": {"API_TOKEN": "${API_TOKEN}"}})
    save = ("golden", "save", "--tool", "get_note", "--args")

    refused = cli(*save, json.dumps({"id": TOKEN}), env={"API_TOKEN": TOKEN})
    saved = cli(*save, '{"id": "${env:API_TOKEN}"}', env={"API_TOKEN": TOKEN})

    assert (refused.code, saved.code) == (4, 0)
    (path,) = (tmp_path / "seatrial-goldens").iterdir()
    assert json.loads(path.read_text())["result"] == {"isError": True, **said("no note ${env:API_TOKEN}")}
    assert TOKEN not in refused.text + saved.text
    assert cli("golden", "compare", env={"API_TOKEN": "sk-another-9z8y7x6w"}).code == 0


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("save", "--tool", "get_notes"), "the server has no tool 'get_notes'\nDid you mean 'get_note'?"),
        (("save", "--tool", "get_note", "--args", "[]"), "--args must be a JSON object"),
        (("save", "--tool", "get_note", "--args", '{"password": "hunter2"}'), "the argument password holds a secret"),
        (("delete",), "say which goldens to delete"),
    ],
)
def test_bad_input_is_an_error_and_writes_nothing(cli, notes, tmp_path, arguments, message):
    outcome = cli("golden", *arguments)

    assert (outcome.code, outcome.err.startswith(f"error: {message}")) == (4, True), outcome
    assert not (tmp_path / "seatrial-goldens").exists()


def test_a_golden_of_the_filesystem_server_holds_in_another_folder(cli, tmp_path):
    def on(name, text, *arguments):
        folder = tmp_path.resolve() / name
        folder.mkdir()
        (folder / "a.txt").write_text(text)
        return cli("golden", *arguments, "--", *real_servers.filesystem(folder), env={"DATA": str(folder)})

    assert on("one", "abc", "save", "--tool", "get_file_info", "--args", '{"path": "${env:DATA}/a.txt"}').code == 0
    assert on("two", "xyz", "compare").code == 0
    longer = on("three", "abcd", "compare")
    assert (longer.code, "-   size: 3\n" in longer.out, "+   size: 4\n" in longer.out) == (3, True, True)


def test_a_check_replays_goldens_first_and_gives_scenarios_a_start_that_none_wrote_to(cli, notes):
    cli("golden", "save", "--tool", "add_notes", "--args", '{"notes": [{"text": "new"}]}', "--mode", "structural")
    cli("golden", "save", "--tool", "get_note", "--args", '{"id": "n1"}')
    notes.configure(scenarios="tests.yaml", check={"goldens": True})
    notes.write("tests.yaml", "tool: get_note\nargs: {id: n2}\nexpect: error")

    checked = cli("check", "--format", "json")

    summaries = {check["id"]: check["summary"] for check in checked.json["checks"]}
    assert (checked.code, summaries["golden"], summaries["scenario"]) == (
        0,
        "2 of 2 goldens matched",
        "1 of 1 scenario passed",
    )
    assert notes.called[2:] == ["get_note", "add_notes", "get_note"]
