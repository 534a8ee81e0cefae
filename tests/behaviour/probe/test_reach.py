"""Where the values come from that make a tool answer, and how a run says what it reached."""

import json

import pytest

from behaviour.probe import (
    ISSUES,
    LIST_ISSUES,
    TEXT,
    UNTIMED,
    Scripted,
    behaviour,
    get_issue,
    ids,
    probe_in,
    takes,
    tool,
)

GET_INVOICE = tool("get_invoice", "error('No such invoice.')", schema=takes("invoice_id", invoice_id=TEXT))
WIPE = tool("wipe", annotations={"destructiveHint": True})


def needing(name, parameter, value, refusal="It was not found.", **keywords):
    """A tool that answers to one value only."""
    answer = f"text({{'size': 3}}) if arguments[{parameter!r}] == {value!r} else error({refusal!r})"
    return tool(name, answer, schema=takes(parameter, **{parameter: {**TEXT, **keywords}}))


def giving(name, answer):
    return tool(name, answer, schema=takes())


SOURCES = {
    "structured content": [
        giving("list_ships", "{'content': [], 'structuredContent': {'ships': [{'id': 'SH-71', 'name': 'Tern'}]}}"),
        needing("get_ship", "ship_id", "SH-71"),
    ],
    "JSON in text": [giving("listPorts", "text([{'code': 'OSL'}])"), needing("getPort", "portCode", "OSL")],
    "a list in text": [
        giving("list_branches", "text('Branches:\\n- trunk\\n- fix/tides')"),
        needing("show_branch", "branch", "fix/tides"),
    ],
    "a table in text": [
        giving("list_cranes", "text('| id | name |\\n|---|---|\\n| CR-9 | Tall |\\n| CR-12 | Short |')"),
        needing("get_crane", "crane_id", "CR-9"),
    ],
    "names between commas": [giving("list_docks", "text('north,south')"), needing("get_dock", "dock_name", "south")],
    "an error in JSON": [
        needing("get_buoy", "buoy", "kelp", json.dumps({f"key{n}": "text" for n in range(40)} | {"try": ["kelp"]}))
    ],
    "a statement in SQL": [needing("select_rows", "query", "SELECT 1", "Not allowed.", description="The SQL to run.")],
    "a sum": [needing("calculate", "expression", "1 + 2")],
    "a number": [
        giving("list_berths", "text({'berths': [{'id': 4711}]})"),
        needing("get_berth", "id", 4711, type="integer"),
    ],
    "an example": [needing("get_tide", "station", "NO-77", description="The station, such as NO-77.")],
    "an error's list": [needing("get_flag", "nation", "norway", "Unknown nation. Valid nations: norway, chile")],
    "a resource's URI": [needing("get_chart", "chart", "skagerrak")],
    "a completion": [needing("get_pilot", "pilot", "Ingrid")],
    "a chain of three": [
        giving("z_list_fleets", "text({'fleets': [{'fleet_id': 'FL-2'}]})"),
        tool(
            "m_list_crews",
            "text({'crews': [{'crew_id': 'CW-8'}]}) if arguments['fleet_id'] == 'FL-2' else error('No such fleet.')",
            schema=takes("fleet_id", fleet_id=TEXT),
        ),
        needing("a_get_crew", "crew_id", "CW-8"),
    ],
    "one row": [
        giving("list_repos", "text([{'owner': f'team{n}', 'repo': f'code{n * 7 % 30}'} for n in range(1, 30)])"),
        tool(
            "get_readme",
            "text('Hello') if (arguments['owner'], arguments['repo']) in "
            "[(f'team{n}', f'code{n * 7 % 30}') for n in range(1, 30)] else error('It was not found.')",
            schema=takes("owner", "repo", owner=TEXT, repo=TEXT),
        ),
    ],
}


@pytest.fixture(scope="module")
def harbour(tmp_path_factory):
    server = Scripted(folder := tmp_path_factory.mktemp("harbour"))
    read = "{'contents': [{'uri': params['uri'], 'text': 'fine'}]}"
    argued = {"answer": "{'messages': []}", "description": "Writes a brief."}
    command = server.serving(
        *(one for tools in SOURCES.values() for one in tools),
        prompts=[
            {"name": "greet", "arguments": [{"name": "pilot", "required": True}], **argued},
            {"name": "brief", "arguments": [{"name": "ship_id", "required": True}], **argued},
        ],
        resources=[{"uri": "charts://skagerrak", "name": "The strait", "answer": read}],
        resourceTemplates=[
            {"uriTemplate": "charts://{chart}", "name": "chart", "answer": read},
            {"uriTemplate": "cranes://{crane_id}", "name": "crane", "answer": read},
        ],
        completions={"pilot": ["Ingrid"]},
    )
    return probe_in(folder, *command), server


@pytest.mark.parametrize("source", SOURCES)
def test_a_value_is_learned_from(harbour, source):
    outcome, _ = harbour

    assert {one["name"] for one in SOURCES[source]} <= set(outcome.json["coverage"]["reached"])


def test_prompts_and_templates_take_learned_values_too(harbour):
    _, server = harbour

    assert {"ship_id": "SH-71"} in server.sent_to("brief")
    assert {"uri": "cranes://CR-12"} in server.calls()


def test_a_path_comes_from_the_folder_that_the_server_was_given(check, server, tmp_path):
    (folder := tmp_path / "papers" / "2025").mkdir(parents=True)
    (folder / "tides.csv").write_text("day,m\n")
    (tmp_path / "beside.csv").write_text("day,m\n")
    reading = "text(open(arguments['path']).read()) if os.path.isfile(arguments['path']) else error('No such file.')"
    command = server.serving(tool("read_table", reading, schema=takes("path", path=TEXT)))
    outcome = check(*command, tmp_path / "papers")

    assert outcome.json["coverage"]["reached"] == ["read_table"]
    assert not [sent for sent in server.sent_to("read_table") if "beside" in str(sent)]


def test_an_error_that_asks_for_a_relative_path_gets_one_next(check, server, tmp_path):
    (folder := tmp_path / "papers").mkdir()
    for name in ("a.csv", "b.txt", "c.md"):
        (folder / name).write_text("day,m\n")
    reading = "error('The path must be relative.') if os.path.isabs(arguments['path']) else text('day,m')"
    check(*server.serving(tool("read_table", reading, schema=takes("path", path=TEXT))), folder)

    assert server.sent_to("read_table")[1] == {"path": "a.csv"}


@pytest.mark.parametrize(("said", "reached"), [("Issue not found", []), ("No comments on this issue", ["get_issue"])])
def test_word_that_the_named_thing_does_not_exist_reaches_nothing(check, server, said, reached):
    assert check(*server.serving(get_issue(f"text({said!r})"))).json["coverage"]["reached"] == reached


def test_a_working_call_is_varied_in_one_thing_at_a_time(check, server):
    schema = takes(
        "issue_id",
        issue_id=TEXT,
        view={**TEXT, "enum": ["short", "long", "raw"]},
        query={"type": ["string", "null"]},
        depth={"type": "integer", "minimum": 2, "maximum": 9},
    )
    check(*server.serving(LIST_ISSUES, get_issue(schema=schema)))
    sent = server.sent_to("get_issue")
    first = {"issue_id": ISSUES[0]["id"]}
    changes = [
        *({"view": member} for member in ("short", "long", "raw")),
        *({"query": text} for text in (None, "", "it's", "a-b", "50%")),
        *({"depth": bound} for bound in (2, 9)),
        *({"issue_id": row["id"]} for row in ISSUES),
    ]
    texts = [one["query"] for one in sent if isinstance(one.get("query"), str)]

    assert [change for change in changes if first | change not in sent] == []
    assert any(len(text) > 500 for text in texts)
    assert not all(text.isascii() for text in texts)
    assert {"name": "list_issues"} in server.calls()


def test_coverage_gives_the_servers_words_and_the_setting_that_would_help(check, config, server):
    command = server.serving(LIST_ISSUES, get_issue(), GET_INVOICE, WIPE)
    coverage = check(*command).json["coverage"]
    invoice, wipe = coverage.pop("unreached")

    assert coverage == {"total": 4, "reached": ["get_issue", "list_issues"]}
    assert wipe == {"name": "wipe", "reason": "it may write"}
    assert invoice["name"] == "get_invoice"
    assert all(words in invoice["reason"] for words in ("No such invoice.", "invoice_id", "probe.values"))


@pytest.mark.parametrize(
    ("words", "settings", "code"),
    [
        (["--min-coverage", "66"], "", 0),
        (["--min-coverage", "67"], "", 3),
        ([], "probe: {min_coverage: 67}", 3),
        (["--min-coverage", "100"], "probe: {skip: [get_invoice]}", 0),
        (["--min-coverage", "1"], "probe: {skip: ['*']}", 3),
    ],
)
def test_min_coverage_counts_the_tools_that_may_be_called(check, config, server, words, settings, code):
    config(UNTIMED + settings)
    outcome = check(*words, *server.serving(LIST_ISSUES, get_issue(), GET_INVOICE, WIPE))

    assert (outcome.code, behaviour(outcome)) == (code, [("response.low-coverage", "breaking", "counts")] * bool(code))


def test_min_coverage_fails_a_vet_and_is_never_passed_without_a_probe(cli, server):
    command = server.serving(GET_INVOICE)
    outcome = cli("vet", "--probe", "--min-coverage", "50", "--idle", "0", "--format", "json", *command)

    assert (outcome.code, ids(outcome)) == (2, ["response.low-coverage"])
    assert cli("vet", "--min-coverage", "50", "--idle", "0", *command).code != 0
    assert cli("check", "--min-coverage", "50", *command).code != 0


def test_one_note_names_all_that_is_not_called(check, server):
    unmarked, writing = tool("sync", annotations=None), tool("add", annotations={"readOnlyHint": False})
    command = server.serving(LIST_ISSUES, get_issue(), WIPE, unmarked, writing)
    (note,) = (one for one in check(*command).json["notes"] if "wipe" in one)

    assert all(word in note for word in ("add", "sync", "wipe", "--call"))


def test_saving_and_writing_docs_say_what_was_reached(cli, save, server):
    command = server.serving(LIST_ISSUES, get_issue(), GET_INVOICE, WIPE)

    assert "Reached 2 of 4 tools" in save(*command).out
    assert "Reached 1 of 4 tools" in cli("docs", "--probe", *command).out
