import subprocess
import sys
from dataclasses import replace

import pytest

from seatrial._core.errors import UsageError
from seatrial._drift.diff import diff_snapshots
from seatrial._snapshot.model import create_snapshot

OBJECT = {"type": "object"}


def outcome(before, after, **options):
    return [f"{found.severity} {found.id}" for found in diff_snapshots(before, after, **options).findings]


def tool(name="t", description="", *parameters, **fields):
    schema = {**OBJECT, "properties": {parameter: {"type": "string"} for parameter in parameters}}
    return {"name": name, "description": description, "inputSchema": schema, **fields}


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        ({"description": "a"}, {"description": "b"}, ["warning tool.description:t"]),
        ({"description": None}, {"description": ""}, []),
        ({}, {"title": "T"}, ["info tool.title:t"]),
        ({"annotations": {"title": "T"}}, {"title": "T"}, []),
        (
            {"title": "T", "annotations": {"title": "T"}},
            {"title": "U", "annotations": {"title": "U"}},
            ["info tool.title:t"],
        ),
        ({"title": "T"}, {"title": "T", "annotations": {"title": "U"}}, ["info tool.title:t"]),
        ({"title": "T"}, {"title": "T", "annotations": {"title": "T"}}, []),
        ({}, {"icons": [{"src": "https://a.example/i.png"}]}, ["info tool.icons:t"]),
        ({}, {"annotations": {"readOnlyHint": False, "destructiveHint": True, "openWorldHint": True}}, []),
        ({"annotations": {"readOnlyHint": True}}, {}, ["warning tool.annotations:t"]),
        (
            {"annotations": {"readOnlyHint": True}},
            {"annotations": {"readOnlyHint": True, "destructiveHint": False}},
            [],
        ),
        ({}, {"annotations": {"destructiveHint": False, "idempotentHint": True}}, ["warning tool.annotations:t"]),
        ({}, {"execution": {"taskSupport": "forbidden"}}, []),
        ({}, {"execution": {"taskSupport": "required"}}, ["warning tool.task-support:t"]),
        ({}, {"outputSchema": OBJECT}, ["info output.schema-added:t"]),
        ({"outputSchema": OBJECT}, {}, ["breaking output.schema-removed:t"]),
        ({"cost": 1}, {"cost": True}, ["info tool.field:t:/cost"]),
        ({}, {"annotations": {"costHint": 1}}, ["info tool.field:t:/annotations/costHint"]),
        ({"_meta": {"build": 1}}, {"_meta": {"build": 2}}, []),
        ({"_meta": {"ui": {"resourceUri": "ui://a"}}}, {}, ["info tool.field:t:/_meta/ui"]),
        (
            {"inputSchema": {**OBJECT, "properties": {"n": {"maximum": 9}}}},
            {"inputSchema": {**OBJECT, "properties": {"n": {"maximum": 5}}}},
            ["breaking input.narrowed:t:/n"],
        ),
    ],
)
def test_tool_fields_are_compared_by_meaning(old, new, expected):
    assert outcome(create_snapshot(tools=[tool() | old]), create_snapshot(tools=[tool() | new])) == expected


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        ([], [{"name": "a"}], ["info prompt.argument-added:p:/arguments/a"]),
        ([], [{"name": "a", "required": True}], ["breaking prompt.argument-required:p:/arguments/a"]),
        ([{"name": "a"}], [{"name": "a", "required": True}], ["breaking prompt.argument-required:p:/arguments/a"]),
        ([{"name": "a", "required": True}], [{"name": "a"}], ["info prompt.argument-optional:p:/arguments/a"]),
        ([{"name": "a"}], None, ["warning prompt.argument-removed:p:/arguments/a"]),
        ([{"name": "a"}], [{"name": "a", "description": "A"}], ["warning prompt.description:p:/arguments/a"]),
        ([{"name": "a_b"}], [{"name": "aB"}], ["breaking prompt.argument-renamed:p:/arguments/a_b"]),
        ([{"name": "a"}, {"name": "b"}], [{"name": "b", "required": False}, {"name": "a"}], []),
    ],
)
def test_prompt_arguments(old, new, expected):
    before, after = (create_snapshot(prompts=[{"name": "p", "arguments": side}]) for side in (old, new))

    assert outcome(before, after) == expected


@pytest.mark.parametrize(
    ("change", "expected"),
    [
        ({"mimeType": "text/html"}, ["warning resource.mime-type:n://a"]),
        ({"mimeType": "Text/Plain"}, []),
        ({"uri": "n://b"}, ["warning resource.moved:n://a"]),
        ({"uri": "n://b", "name": "b"}, ["breaking resource.removed:n://a", "info resource.added:n://b"]),
        ({"name": "b"}, ["info resource.name:n://a"]),
        ({"size": 5, "annotations": {"lastModified": "2026-01-01T00:00:00Z"}}, []),
        ({"annotations": {"audience": ["user"]}}, ["warning resource.annotations:n://a"]),
    ],
)
def test_resources(change, expected):
    resource = {"uri": "n://a", "name": "a", "mimeType": "text/plain"}

    assert outcome(create_snapshot(resources=[resource]), create_snapshot(resources=[resource | change])) == expected


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        ({"server_version": "1"}, {"server_version": "2"}, []),
        ({"server_name": "a"}, {"server_name": "b"}, ["info server.name"]),
        ({}, {"instructions": "Hi"}, ["info server.instructions"]),
        ({"protocol": "2025-06-18"}, {"protocol": "2025-11-25"}, ["info server.protocol"]),
        ({"resources": [{"uriTemplate": "n://{a}"}]}, {}, ["breaking resource.removed:n://{a}"]),
        ({"capabilities": {"logging": {}}}, {}, []),
        (
            {"capabilities": {"tasks": {"list": {}}}},
            {"capabilities": {}},
            ["breaking server.capability-removed:/tasks"],
        ),
        ({"capabilities": {"experimental": {}, "tools": {"listChanged": False}}}, {"capabilities": {"tools": {}}}, []),
        (
            {"capabilities": {}},
            {"capabilities": {"extensions": {"x": {}}}},
            ["info server.capability-added:/extensions/x"],
        ),
        (
            {"capabilities": {"resources": {"subscribe": True, "listChanged": True}}},
            {"capabilities": {"resources": {}}},
            [
                "breaking server.capability-removed:/resources/subscribe",
                "warning server.capability-changed:/resources/listChanged",
            ],
        ),
        (
            {"capabilities": {"prompts": {}}, "prompts": [{"name": "p"}]},
            {"capabilities": {}},
            ["breaking prompt.removed:p"],
        ),
    ],
)
def test_server(old, new, expected):
    assert outcome(create_snapshot(**old), create_snapshot(**new)) == expected


def test_what_a_revision_lacks_is_noted_and_not_reported():
    rich = create_snapshot(protocol="2025-11-25", capabilities={"tasks": {}}, tools=[tool(outputSchema=OBJECT)])
    plain = create_snapshot(protocol="2025-03-26", capabilities={}, tools=[tool()])

    assert outcome(rich, plain) == ["info server.protocol"]
    assert diff_snapshots(rich, plain).notes == (
        "Not compared, since one side's protocol revision lacks them: capability tasks and tool outputSchema.",
    )
    assert outcome(replace(rich, protocol="2025-03-26", capabilities={}), plain) == ["breaking output.schema-removed:t"]


def test_what_a_format_lacks_is_noted_and_not_reported():
    full = create_snapshot(tools=[tool(title="T")], prompts=[{"name": "p"}], instructions="See https://a.example")
    partial = replace(create_snapshot(tools=[tool()]), unknown=frozenset({"prompts", "instructions", "tools.title"}))

    for report in (diff_snapshots(full, partial), diff_snapshots(partial, full)):
        assert report.findings == ()
        assert report.notes == (
            "Not compared, since one side does not record them: prompts, server instructions and tool title.",
        )


@pytest.mark.parametrize(
    ("old", "new", "is_rename"),
    [
        (tool("getNote", "Gets one."), tool("get-note", "Something else."), True),
        (tool("search", "Search notes by text.", "q"), tool("find_text", "Search notes by text.", "q"), True),
        (tool("get_note", "Get a note by id.", "id"), tool("fetch_note", "Fetch one note by its id.", "id"), True),
        (tool("list_notes", "", "tag"), tool("notes_list", "", "tag"), True),
        (tool("get_user", "Get a user by id.", "id"), tool("delete_user", "Delete a user by id.", "id"), False),
        (tool("get_user", "Get a user by id.", "id", "x"), tool("get_order", "Get an order by id.", "id", "x"), False),
        (tool("start_job", "Start a job.", "id", "x"), tool("stop_job", "Stop a job.", "id", "x"), False),
        (tool("delete_note", "Delete a note by id.", "id"), tool("archive_note", "Archive a note by id.", "id"), False),
        (tool("delete_note", "Delete a note by id.", "id"), tool("remove_note", "Remove a note by id.", "id"), True),
        (tool("ping"), tool("status"), False),
    ],
)
def test_a_rename_needs_evidence(old, new, is_rename):
    rules = {
        found.rule for found in diff_snapshots(create_snapshot(tools=[old]), create_snapshot(tools=[new])).findings
    }

    assert rules - {"tool.description"} == ({"tool.renamed"} if is_rename else {"tool.removed", "tool.added"})


def test_a_renamed_tool_is_compared_further():
    before = create_snapshot(tools=[tool("a_b", "Old.")])
    after = create_snapshot(tools=[tool("aB", "New.")])

    found = diff_snapshots(before, after).findings

    assert [(each.id, each.message, each.before, each.after) for each in found] == [
        ("tool.renamed:a_b", "renamed to aB", "a_b", "aB"),
        ("tool.description:aB", "description changed", "Old.", "New."),
    ]


def test_a_new_prefix_on_many_tools_is_so_many_renames():
    before, after = (
        create_snapshot(tools=[tool(f"{prefix}get_n{n}", "Gets it.", "id") for n in range(300)])
        for prefix in ("", "x_")
    )

    assert {(found.before, found.after) for found in diff_snapshots(before, after).findings} == {
        (f"get_n{n}", f"x_get_n{n}") for n in range(300)
    }


def test_strict_policy_makes_added_tools_and_prompts_breaking():
    after = create_snapshot(tools=[tool()], prompts=[{"name": "p"}], resources=[{"uri": "n://a"}])

    assert outcome(create_snapshot(), after, policy="strict") == [
        "breaking tool.added:t",
        "breaking prompt.added:p",
        "info resource.added:n://a",
    ]


@pytest.mark.parametrize(
    ("tools", "bump", "verdict"),
    [([tool()], "none", "pass"), ([tool("t", "New.")], "patch", "warn"), ([tool(), tool("u")], "minor", "pass")],
)
def test_hidden_findings_still_decide_bump_and_verdict(tools, bump, verdict):
    report = diff_snapshots(create_snapshot(tools=[tool()]), create_snapshot(tools=tools), min_severity="breaking")

    assert (report.findings, report.details, report.verdict) == ((), {"bump": bump}, verdict)


@pytest.mark.parametrize("options", [{"policy": "lax"}, {"min_severity": "high"}, {"after": {}}])
def test_bad_options_are_refused(options):
    with pytest.raises(UsageError):
        diff_snapshots(**{"before": create_snapshot(), "after": create_snapshot(), **options})


def test_unchanged_snapshots_load_nothing_that_compares_items_or_reads_texts():
    script = """
import sys, seatrial
tools = ([{"name": "t", "inputSchema": {"required": list(names)}}] for names in ("ab", "ba"))
seatrial.diff_snapshots(*(seatrial.create_snapshot(tools=side, instructions="Hello") for side in tools))
print(*sorted(name.removeprefix("seatrial.") for name in sys.modules if "._drift." in name or "poisoning" in name))
"""

    loaded = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout

    assert loaded.split() == [f"_drift.{name}" for name in ("advice", "bump", "change", "diff", "lists", "scope")]
