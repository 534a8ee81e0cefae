from dataclasses import replace

import pytest

from seatrial._core.errors import UsageError
from seatrial._drift.accept import accept_changes
from seatrial._drift.diff import diff_snapshots
from seatrial._snapshot.model import create_snapshot
from seatrial._snapshot.unstable import mark_unstable


def schema(**properties):
    return {"type": "object", "properties": properties}


def old_server(token):
    return create_snapshot(
        server_version="1",
        protocol="2025-03-26",
        capabilities={"tools": {}, "logging": {}, "resources": {}},
        tools=[
            {"name": "a", "description": "Old.", "inputSchema": schema(n={"maximum": 9}, s={"type": "string"})},
            {"name": "get_b", "description": "B.", "inputSchema": schema(id={"default": token})},
            {"name": "gone", "description": "Goes away.", "inputSchema": schema()},
        ],
        resources=[{"uri": "n://a", "name": "a", "mimeType": "text/plain"}],
    )


BASELINE = replace(
    mark_unstable(old_server("x"), old_server("y")),
    shapes={"a": 1, "get_b": 2, "gone": 3},
    accepted={"tool.added:a": "Planned"},
)
CURRENT = create_snapshot(
    server_version="2",
    protocol="2025-11-25",
    capabilities={"tools": {"listChanged": True}, "prompts": {}, "resources": {}},
    instructions="Hello.",
    tools=[
        {
            "name": "a",
            "title": "A",
            "description": "New, at https://new.example",
            "annotations": {"readOnlyHint": True},
            "inputSchema": schema(n={"maximum": 5}, s={"type": "string", "description": "S."}),
        },
        {"name": "getB", "description": "Bee.", "inputSchema": schema(id={"default": "z"})},
    ],
    prompts=[{"name": "p"}, {"name": "q"}],
    resources=[{"uri": "n://b", "name": "a", "mimeType": "text/html"}],
)
FOUND = {found.id: found for found in diff_snapshots(BASELINE, CURRENT).findings}
DRIFT = {key for key, found in FOUND.items() if found.family != "poisoning"}


def drift_left(baseline):
    return {found.id for found in diff_snapshots(baseline, CURRENT).findings if found.family != "poisoning"}


@pytest.mark.parametrize("chosen", sorted(DRIFT))
def test_accepting_one_change_leaves_the_others(chosen):
    accepted = accept_changes(BASELINE, CURRENT, [FOUND[chosen]])

    assert drift_left(accepted) == DRIFT - {chosen}
    assert (accepted.server_version, accepted.accepted) == ("1", BASELINE.accepted)


def test_accepting_all_gives_the_current_contract_with_marks_and_shapes():
    accepted = accept_changes(BASELINE, CURRENT, FOUND.values())

    assert diff_snapshots(accepted, CURRENT).findings == ()
    assert accepted.server_version == "2"
    assert accepted.tools["getB"]["inputSchema"] == schema(id={})
    assert accepted.unstable == ("/tools/getB/inputSchema/properties/id/default",)
    assert accepted.shapes == {"a": 1, "getB": 2}


def test_a_prompt_argument_is_accepted_alone():
    before = create_snapshot(prompts=[{"name": "p"}])
    after = create_snapshot(prompts=[{"name": "p", "arguments": [{"name": "a"}, {"name": "b"}]}])

    accepted = accept_changes(before, after, diff_snapshots(before, after).findings[1:])

    assert accepted.prompts == {"p": {"name": "p", "arguments": [{"name": "b"}]}}


def test_changes_that_cannot_be_parted_are_listed():
    def tool(description, **limit):
        shared = {"$ref": "#/$defs/n"}
        parameters = {**schema(a=shared, b={"items": shared}), "$defs": {"n": {"type": "integer", **limit}}}
        return create_snapshot(tools=[{"name": "t", "description": description, "inputSchema": parameters}])

    before, after = tool("Old."), tool("New.", maximum=5)

    with pytest.raises(UsageError) as caught:
        accept_changes(before, after, diff_snapshots(before, after).findings[:1])

    assert caught.value.hint == "Accept these together: input.narrowed:t:/a input.narrowed:t:/b/*"


def test_new_poisoning_is_not_accepted_without_its_text():
    with pytest.raises(UsageError, match=r"Accept these together: .*tool\.description:a"):
        accept_changes(BASELINE, CURRENT, [FOUND["poisoning.new-address:a:/description"]])


def test_a_change_that_is_not_there_is_refused():
    with pytest.raises(UsageError, match=r"there is no change tool\.removed:gone"):
        accept_changes(CURRENT, CURRENT, [FOUND["tool.removed:gone"]])
