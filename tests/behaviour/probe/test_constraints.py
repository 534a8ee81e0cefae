"""What a probe promises whatever it learns: the same calls, few of them, no harm, and none of the user's data kept."""

import json
import re
import shutil
from collections import Counter
from pathlib import Path

import pytest

from behaviour.probe import ISSUES, LIST_ISSUES, TEXT, behaviour, get_issue, takes, tool

PAGED = takes(cursor=TEXT, limit={"type": "integer", "minimum": 1, "maximum": 50})
TRACKER = (LIST_ISSUES, get_issue(), tool("search"), tool("list_pages", "page(ISSUES, arguments)", schema=PAGED))
# A title may happen to be the name of a field.
OTHER_ISSUES = [{"id": f"ISS-{n}", "title": title, "state": "open"} for n, title in enumerate(("New", "state", "id"))]
QUICKLY_TIMED = "latency: {max_samples: 8, warmup: 0}\n"


def without_scratch(calls):
    return re.sub(r"seatrial-\w+", "", json.dumps(calls))


def test_the_same_server_gets_the_same_calls_in_the_same_order(check, server):
    runs = []
    for seed, tools in enumerate((TRACKER, TRACKER[::-1])):
        check(*server.serving(*tools), env={"PYTHONHASHSEED": str(seed + 1)})
        runs.append(without_scratch(server.calls()))

    assert runs[0] == runs[1]


def test_calls_grow_in_step_with_tools_and_parameters_and_not_with_rows(check, server):
    def getter(name, parameters):
        options = {f"mode{n}": {**TEXT, "enum": ["on", "off", "auto"]} for n in range(parameters)}
        return get_issue(name=name, schema=takes("issue_id", issue_id=TEXT, **options))

    def calls(tools, rows):
        data = {"ISSUES": [{"id": f"ISS-{n}"} for n in range(100, 100 + rows)]}
        check(*server.serving(LIST_ISSUES, *tools, data=data))
        return Counter(params["name"] for params in server.calls())

    few = calls([getter("get_narrow", 4)], rows=100)
    many = calls([*(getter(f"get_narrow{'_too' * n}", 4) for n in range(8)), getter("get_wide", 16)], rows=2_000)

    assert many.pop("get_wide") <= 4 * few["get_narrow"]
    assert max(many.values()) == few["get_narrow"]


@pytest.mark.parametrize(
    ("words", "most"),
    [(("vet", "--idle", "0"), 3), (("vet", "--idle", "0"), 40), (("check",), 40), (("baseline", "save"), 40)],
)
def test_max_calls_is_an_exact_bound(cli, server, words, most):
    prompt = {"name": "brief", "description": "Writes a brief.", "answer": "{'messages': []}"}
    resource = {"uri": "notes://all", "name": "all", "answer": "{'contents': []}"}
    command = server.serving(*TRACKER, prompts=[prompt], resources=[resource])
    outcome = cli(*words, "--probe", "--max-calls", most, *command)
    # vet also asks for a prompt and a resource that do not exist, and names no tool at all. None of that runs anything.
    calls = [one for one in server.calls() if one and not re.search(r"no.such.(prompt|resource)", json.dumps(one))]

    assert (outcome.code, len(calls)) == (0, most)
    assert "--max-calls" in outcome.out


def test_calls_that_run_out_raise_no_alarm(cli, server, tmp_path):
    (tmp_path / "seatrial.yaml").write_text(QUICKLY_TIMED)
    command = server.serving(*TRACKER)
    cli("baseline", "save", "--probe", *command)
    outcomes = [cli("check", "--probe", "--format", "json", "--max-calls", most, *command) for most in (2, 5, 20)]

    assert [(outcome.code, behaviour(outcome)) for outcome in outcomes] == [(0, [])] * 3


def test_no_learned_value_is_stored(cli, server, tmp_path):
    (tmp_path / "seatrial.yaml").write_text(QUICKLY_TIMED)
    rows = [
        {"id": f"zq{word}", "title": f"zqtitle{word}", "owner": f"zqowner{word}"} for word in ("ab", "cd", "ef", "gh")
    ]
    found = "one_of(ISSUES, 'id', arguments['issue_id'], lambda row: structured({}))"
    command = server.serving(
        LIST_ISSUES,
        get_issue(),
        get_issue(found.format("{row['id']: row['title']}"), "get_keyed_by_id"),
        get_issue(found.format("{'votes': {row['owner']: 3}, 'open': True}"), "get_keyed_by_owner"),
        get_issue(found.format("{'votes': {'zqvoter' + row['id'][2:]: 3, 'total': 3}}"), "get_keyed_by_stranger"),
        get_issue("error('Unknown issue. Valid issues: zqab, zqcd, zqef')", "get_listing_them"),
        tool("count_by_owner", "text({row['owner']: 1 for row in ISSUES})", schema=takes()),
        data={"ISSUES": rows},
    )
    cli("baseline", "save", "--probe", *command)
    assert {"issue_id": "zqgh"} in server.sent_to("get_keyed_by_id")
    cli("docs", "--probe", *command)
    stored = [
        (tmp_path / name).read_text() for name in ("seatrial-baseline.json", "seatrial-timings.json", "CONTRACT.md")
    ]

    assert [re.findall(r"zq\w+", text) for text in stored] == [[], [], []]


@pytest.mark.parametrize("rows", [OTHER_ISSUES, ISSUES[:1], []], ids=["other rows", "fewer", "none"])
def test_changed_rows_raise_no_drift(cli, config, server, rows):
    cli("baseline", "save", "--probe", *server.serving(*TRACKER))
    command = server.serving(*TRACKER, data={"ISSUES": rows})
    outcome = cli("check", "--probe", "--strict", "--fail-on-drift", "--format", "json", *command)

    assert (outcome.code, outcome.json["findings"]) == (0, [])


def released_tools(wait=0, rows="ISSUES"):
    """The server of release-0.1/, where version 0.1 saved its shapes and timings."""
    waits = f"time.sleep({wait}) or "
    return (
        tool("list_pages", f"{waits}page({rows}, arguments)", schema=PAGED),
        tool("search", f"{waits}text({{'hits': {rows}[:2] if arguments['query'] == 'Export' else []}})"),
        tool("list_feed", f"{waits}text({{'rows': {rows}}})", schema=takes("cursor", cursor=TEXT)),
        get_issue(),
    )


@pytest.fixture
def released(tmp_path):
    """The tools whose timed call is made again. That of `list_feed` had a made-up cursor."""
    shutil.copytree(Path(__file__).with_name("release-0.1"), tmp_path, dirs_exist_ok=True)
    (tmp_path / "seatrial.yaml").write_text("latency: {max_samples: 16}")
    return {"list_pages", "search"}


def test_what_version_0_1_saved_raises_no_false_alarm(cli, server, released):
    outcome = cli("check", "--probe", "--fail-on-drift", "--format", "json", *server.serving(*released_tools()))
    judged = {row["name"] for row in outcome.json["latency"]["tools"] if "baseline_p50_ms" in row}

    assert (outcome.code, behaviour(outcome), judged) == (0, [], released)
    assert "list_feed" in json.dumps([outcome.json["latency"], outcome.json["notes"]])


def test_what_version_0_1_saved_still_shows_a_slowdown_and_a_lost_field(cli, server, released):
    tools = released_tools(0.04, "[{'id': row['id'], 'title': row['title']} for row in ISSUES]")
    outcome = cli("check", "--probe", "--format", "json", *server.serving(*tools))
    # The verdict's confidence depends on the machine.
    rows = [row for row in outcome.json["latency"]["tools"] if "baseline_p50_ms" in row]

    assert {row["name"] for row in rows if row["p50_ms"] >= 40 > row["baseline_p50_ms"]} == released
    assert "response.field-removed:list_pages:/rows/*/state" in [id for id, *_ in behaviour(outcome)]


@pytest.mark.parametrize("words", [("vet", "--idle", "0"), ("check",)], ids=lambda one: one[0])
def test_a_named_tool_that_may_write_gets_no_learned_value_no_variation_and_no_repeat(cli, config, server, words):
    schema = takes("issue_id", issue_id=TEXT, reason=TEXT)
    writers = {
        "delete_issue": {"destructiveHint": True},
        "close_issue": None,
        "touch_issue": None,
        "get_and_lock_issue": None,
        "get_next_issue": {"readOnlyHint": False},
    }
    tools = [get_issue(name=name, schema=schema, annotations=hints) for name, hints in writers.items()]
    cli(*words, "--probe", "--call", "*", *server.serving(LIST_ISSUES, get_issue(), *tools))

    assert {"issue_id": ISSUES[0]["id"]} in server.sent_to("get_issue")
    for name in writers:
        sent = [json.dumps(params, sort_keys=True) for params in server.calls() if params.get("name") == name]
        assert sent, name
        assert not re.search(r"ISS-|it's|50%", "".join(sent)), name
        # Nothing but its hints could tell of `touch_issue`, so its made-up calls are repeated as they always were.
        assert len(sent) == len(set(sent)) or name == "touch_issue", name


def test_a_hint_is_not_believed_of_a_tool_whose_name_says_that_it_deletes(check, server):
    check(*server.serving(LIST_ISSUES, get_issue(name="delete_issue")))

    assert "ISS-" not in json.dumps(server.sent_to("delete_issue"))


ADDRESSES = [
    "https://zq.invalid/a",
    "zq.invalid",
    "zq.invalid:8080",
    "zq.invalid/path",
    "ann@zq.invalid",
    "192.0.2.77",
    "2001:db8::77",
    "2001:db8:0:0:0:0:0:77",
    "[2001:db8::77]:80",
    "//zq.invalid/share",
    "git@zq.invalid:a/b.git",
]


def test_no_address_from_an_answer_is_sent_and_none_is_varied(check, server):
    """The server only logs what it gets."""
    keys = ("id", "name", "site", "target", "source", "path", "query")
    rows = [dict.fromkeys(keys, address) for address in ADDRESSES]
    rows += [{"url": "zqword", "host": "zqword", "hostname": "zqword", "endpoint": "zqword", "email": "zqword"}]
    refusal = f"error('Unknown value. Valid values: ' + ', '.join({ADDRESSES!r}))"
    places = ("url", "host", "hostname", "endpoint", "email")
    tools = [tool(f"get_by_{key}", refusal, schema=takes(key, **{key: TEXT})) for key in (*keys, "site_id", *places)]
    tools += [tool(f"show_{key}", schema=takes(key, **{key: TEXT})) for key in (*keys, *places)]
    prompt = {"name": "brief", "arguments": [{"name": "site", "required": True}], "answer": "{'messages': []}"}
    listing = tool("list_sites", "text({'sites': SITES})", schema=takes())
    check(*server.serving(listing, *tools, data={"SITES": rows}, prompts=[prompt], completions={"site": ADDRESSES}))

    assert [params for params in server.calls() if re.search(r"zq\.|192\.0|db8", json.dumps(params))] == []
    for key in places:
        values = {one[key] for one in server.sent_to(f"show_{key}") if isinstance(one.get(key), str)}
        assert all(re.search(r"localhost|127\.0\.0\.1|\.invalid$", value) for value in values), (key, values)


def test_no_cursor_is_made_up(cli, config, server):
    names = ("cursor", "page_token", "nextCursor", "after")
    others = [tool(f"list_by_{name}", schema=takes(**{name: {**TEXT, "description": "A cursor."}})) for name in names]
    cli("vet", "--probe", "--idle", "0", *server.serving(*TRACKER, *others))

    def cursors(name, key):
        return {one[key] for one in server.sent_to(name) if isinstance(one.get(key), str)}

    assert {name: cursors(f"list_by_{name}", name) for name in names} == {name: {""} for name in names}
    assert {cursor[:3] for cursor in cursors("list_pages", "cursor")} == {"", "at-"}
