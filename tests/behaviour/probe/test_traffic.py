"""`--traffic` with `--probe`: recorded calls are replayed, within the usual leave."""

import json

import pytest

from behaviour.probe import ISSUES, TEXT, behaviour, finding, get_issue, takes, tool
from behaviour.traffic.lines import recorded, tool_result, tool_use, write

FIRST = {"issue_id": ISSUES[3]["id"]}


def call(name, arguments, answer=None, **more):
    result = {"result": {"content": [{"type": "text", "text": json.dumps(answer)}]}} if answer else {}
    return recorded(name, arguments, server="scripted", **result, **more)


@pytest.fixture
def replay(cli, check, server, tmp_path):
    def run(tools, *calls, words=()):
        command = server.serving(*tools)
        cli("baseline", "save", *command)
        return check("--traffic", write(tmp_path / "calls.jsonl", *calls), *words, *command)

    return run


def test_a_recorded_call_reaches_its_tool_and_its_values_reach_others(replay, server):
    outcome = replay([get_issue(), get_issue(name="show_history")], call("get_issue", FIRST, ISSUES[3]))

    assert (outcome.code, behaviour(outcome)) == (0, [])
    assert outcome.json["coverage"]["reached"] == ["get_issue", "show_history"]


def test_a_recorded_call_that_fails_now_is_shown_with_its_line(replay):
    choking = tool("search", "error('That went badly.') if ' OR ' in arguments['query'] else text('fine')")
    outcome = replay([choking], call("search", {"query": "rope"}), call("search", {"query": "rope OR chain"}))
    found = finding(outcome, "response.now-fails:search")

    assert (outcome.code, behaviour(outcome)) == (3, [("response.now-fails:search", "breaking", "counts")])
    assert found["witness"] == {"query": "rope OR chain"}
    assert "calls.jsonl:2" in found["message"]


def test_a_row_that_has_gone_and_a_call_that_failed_before_are_no_finding(replay):
    choking = tool("search", "error('That went badly.') if ' OR ' in arguments['query'] else text('fine')")
    calls = call("get_issue", {"issue_id": "ISS-1"}), call("search", {"query": "a OR b"}, outcome="tool-error")
    outcome = replay([get_issue(), choking], *calls)

    assert (outcome.code, behaviour(outcome)) == (0, [])


def test_the_shape_of_the_recorded_answer_is_compared(replay):
    calls = [call("get_issue", {"issue_id": row["id"]}, row | {"owner": "ann"}) for row in ISSUES[:3]]
    outcome = replay([get_issue()], *calls)

    assert (outcome.code, behaviour(outcome)) == (
        3,
        [("response.field-removed:get_issue:/owner", "breaking", "counts")],
    )


def test_a_recorded_call_to_a_tool_that_may_write_is_not_replayed_even_if_the_tool_is_named(replay, server):
    tools = [get_issue(name="delete_issue", annotations=None), get_issue(name="close_issue", annotations=None)]
    replay(tools, call("delete_issue", FIRST), call("close_issue", FIRST), words=("--call", "delete_*"))

    assert server.called() == {"delete_issue"}
    assert "ISS-" not in json.dumps(server.calls())


def test_a_recorded_address_cursor_or_masked_secret_is_not_sent(replay, server):
    """The server only logs what it gets."""
    options = {"type": "object"}
    names = {"url": TEXT, "host": TEXT, "cursor": TEXT, "query": TEXT, "source": TEXT, "options": options}
    unsafe = [
        {"url": "https://zq.invalid/"},
        {"host": "zqhost"},
        {"cursor": "zqcursor"},
        {"query": "zq ***"},
        {"source": "zq.invalid"},
        {"options": {"host": "zq.invalid"}},
        {"options": {"via": "192.0.2.77:80", "tag": "zq"}},
    ]
    tools = [tool(f"look_{at}", schema=takes(**names)) for at in range(len(unsafe))]
    replay(tools, *(call(f"look_{at}", arguments) for at, arguments in enumerate(unsafe)))

    assert [params for params in server.calls() if "zq" in json.dumps(params)] == []


def test_a_secret_in_a_recorded_call_reaches_no_report(replay):
    schema = takes("query", query=TEXT, api_key=TEXT)
    choking = tool(
        "search", "error('That went badly.') if arguments['query'] == 'rope' else text('fine')", schema=schema
    )
    outcome = replay([choking], call("search", {"query": "rope", "api_key": "correct-horse-7-battery"}))

    assert "correct-horse" not in outcome.text


def test_an_answer_that_a_host_cut_short_is_no_change_of_format(replay):
    cut = json.dumps(ISSUES[3])[:30] + "... [truncated]"
    outcome = replay([get_issue()], tool_use("1", "mcp__scripted__get_issue", FIRST), tool_result("1", cut))

    assert (outcome.code, behaviour(outcome), outcome.json["coverage"]["reached"]) == (0, [], ["get_issue"])
