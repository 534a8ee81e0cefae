import json
import subprocess
import sys
from dataclasses import replace
from itertools import pairwise

import pytest

from health.catalog.building import DRAFT_07, LEGACY, MODERN, giving, graded, holding, taking, tool
from seatrial._health.regressions import new_catalog_faults
from seatrial._snapshot.model import create_snapshot
from support import shared

A = "find:/inputSchema/properties/a"
BARE, LIST = {"type": "array"}, {"type": "array", "items": {}}


def server(*tools, unknown=(), unstable=(), **fields):
    snapshot = create_snapshot(tools=tools, **{"server_name": "notes", "protocol": LEGACY, **fields})
    return replace(snapshot, unknown=frozenset(unknown), unstable=unstable)


def having(name="find", **properties):
    return tool(name, inputSchema={"type": "object", "properties": properties})


def many(number):
    return [tool(f"find_{index}") for index in range(number)]


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        ([taking(LIST)], [taking(BARE)], f"warning client.array-items:{A}"),
        ([having(b=BARE)], [having(a=BARE, b=BARE)], f"warning client.array-items:{A}"),
        ([having(a=LIST, b=BARE)], [having(a=BARE, b=LIST)], f"warning client.array-items:{A}"),
        ([], [taking(BARE)], f"warning client.array-items:{A}"),
        ([taking({})], [taking(True)], f"breaking catalog.boolean-schema:{A}"),
        ([tool()], [tool(description=...)], "warning catalog.description-missing:find:/description"),
        ([tool()], [taking({"type": "string", "default": 1})], f"info catalog.default-invalid:{A}/default"),
        ([taking({"pattern": "a\\_"})], [taking({"pattern": "(?i)a"})], f"warning catalog.pattern:{A}/pattern"),
        ([tool("find_notes")], [tool("find.notes")], "warning client.name-characters:find.notes:/name"),
        (many(128), many(129), "warning client.tool-count"),
        (many(512), many(513), "warning client.tool-count"),
        ([tool("a.b")], [tool("a.b"), tool("a_b")], "warning client.name-collision:a_b:/name"),
    ],
)
def test_a_new_fault_counts_at_its_own_severity(old, new, expected):
    assert graded(new_catalog_faults(server(*old), server(*new))) == [expected]


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ([taking(BARE)], [taking(BARE)]),
        ([taking(BARE)], [taking(LIST)]),
        ([taking(BARE)], [taking(BARE | {"description": "Tags."})]),
        ([having("find_notes", a=BARE)], [having("findNotes", a=BARE)]),
        ([having(a=BARE)], [having(b=BARE)]),
        ([taking(BARE)], [taking({"anyOf": [BARE, {"type": "null"}]})]),
        ([taking(BARE)], [taking({"$ref": "#/$defs/b"}, **{"$defs": {"b": BARE}})]),
        ([having(a={"$ref": "#"}, b={"$ref": "#"})], [having(b={"$ref": "#"}, a={"$ref": "#"}) | {"title": "Find"}]),
        (many(129), many(130)),
        ([], [taking({"type": "string", "default": 1})]),
        ([tool()], [giving({}, **{"$schema": DRAFT_07})]),
    ],
)
def test_an_old_fault_and_info_that_is_no_loss_are_left_out(old, new):
    assert new_catalog_faults(server(*old), server(*new)) == []


def test_the_other_lists_and_the_instructions_are_judged():
    after = server(prompts=[{"name": "draft", "title": None}], instructions="a" * 4_097)

    assert graded(new_catalog_faults(server(), after)) == [
        "breaking catalog.item-shape:draft:/title:prompt",
        "warning client.description-length:/instructions",
    ]


@pytest.mark.parametrize(
    ("marks", "new"),
    [
        ({"unknown": ["tools"]}, server(taking(BARE))),
        ({"unknown": ["tools.outputSchema"]}, server(tool(outputSchema=holding({"nullable": True})))),
        ({"unknown": ["tools.other"]}, server(tool(readOnlyHint=True))),
        ({"unknown": ["instructions"]}, server(tool(), instructions="a" * 4_097)),
        ({"unstable": ("/tools",)}, server(taking(BARE))),
        ({"unstable": ("/tools/find/description",)}, server(tool(description="a" * 4_097))),
        ({"unstable": ("/tools/find/description",)}, server(tool("Find", description="a" * 4_097))),
    ],
)
def test_what_the_baseline_does_not_know_is_not_new(marks, new):
    assert new_catalog_faults(server(tool()), new) != []
    assert new_catalog_faults(server(tool(), **marks), new) == []


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        (MODERN, LEGACY, [f"breaking catalog.boolean-schema:{A}"]),
        (LEGACY, MODERN, []),
        (None, LEGACY, []),
        (LEGACY, None, []),
    ],
)
def test_a_change_of_revision_can_make_a_fault_of_an_unchanged_tool(old, new, expected):
    assert (
        graded(new_catalog_faults(server(taking(True), protocol=old), server(taking(True), protocol=new))) == expected
    )


def test_an_unchanged_catalog_loads_no_client_rules():
    script = (
        "import sys, seatrial; from seatrial._health.regressions import new_catalog_faults as new;"
        f"one = seatrial.create_snapshot(tools=[{taking(BARE)!r}]);"
        "print(new(one, one), 'seatrial._health.clients.compatibility' in sys.modules)"
    )

    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "[] False\n"


def test_of_the_recorded_releases_only_one_brings_new_faults():
    found = {}
    for folder in shared("corpus", "releases").iterdir():
        releases = [json.loads(path.read_text(encoding="utf-8")) for path in folder.glob("*.json")]
        for old, new in pairwise(sorted(releases, key=lambda release: release["sequence"])):
            sides = [server(*one["tools"], protocol=one["initialize"]["protocolVersion"]) for one in (old, new)]
            if faults := new_catalog_faults(*sides):
                found[folder.name, new["version"]] = [fault.rule for fault in faults]

    assert found == {("mcp-grafana", "2.1.1"): ["client.schema-size", "client.array-items"]}
