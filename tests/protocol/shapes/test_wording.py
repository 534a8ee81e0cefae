import pytest

from seatrial._protocol.shapes import message_problems, result_problems

LEGACY, MODERN = "2025-11-25", "2026-07-28"
NO_MEMBER = 'but a JSON-RPC message with "result" has no such member'


def said(mismatches):
    return [f"{found.pointer} {found.message}" + ("" if found.fatal else " [tolerated]") for found in mismatches]


@pytest.mark.parametrize(
    ("method", "result", "revision", "expected"),
    [
        (
            "tools/list",
            {"tools": [], "nextCursor": None},
            LEGACY,
            "/nextCursor is null, but must be a string or left out",
        ),
        ("tools/list", {"tools": None}, LEGACY, "/tools is null, but must be a list"),
        ("tools/list", [], LEGACY, " is an empty list, but must be an object"),
        (
            "resources/templates/list",
            {"resource_templates": []},
            LEGACY,
            '/resourceTemplates is missing ("resource_templates" is not its name), but must be a list',
        ),
        ("ping", {"pong": True}, LEGACY, "/pong is true, but the result must be empty"),
        ("tools/call", {"content": []}, MODERN, '/resultType is missing, but must be "complete"'),
        (
            "tools/call",
            {"resultType": "input_required"},
            MODERN,
            "/inputRequests is missing, and so is requestState: input_required needs one of them",
        ),
        (
            "tools/call",
            {"content": [{"type": "audio", "data": "", "mimeType": "audio/wav"}]},
            "2024-11-05",
            '/content/0/type is "audio", which exists only since 2025-03-26 [tolerated]',
        ),
        (
            "completion/complete",
            {"completion": {"values": ["a"] * 101}},
            LEGACY,
            "/completion/values is a list of 101, but must be a list of at most 100",
        ),
    ],
)
def test_a_mismatch_says_what_is_there_and_what_should_be(method, result, revision, expected):
    assert said(result_problems(method, result, revision)) == [expected]


@pytest.mark.parametrize(
    ("message", "expected"),
    [
        ({"jsonrpc": "2.0", "id": 0, "result": {}}, []),
        ({"jsonrpc": "2.0", "id": None, "error": {"code": -32700, "message": "Parse error"}}, []),
        ({"jsonrpc": "2.0", "method": "notes/changed", "params": {"any": 1}}, []),
        ({"jsonrpc": "2.0", "id": 1, "result": {}, "error": None}, [f"/error is null, {NO_MEMBER}"]),
        ({"jsonrpc": "2.0", "id": 1, "result": {}, "method": None}, [f"/method is null, {NO_MEMBER}"]),
        ({"jsonrpc": "2.0", "id": 1, "result": None}, ["/result is null, but must be an object"]),
        ({"jsonrpc": 2.0, "id": 1, "result": {}}, ['/jsonrpc is 2.0, but must be "2.0"']),
        ({"jsonrpc": "2.0", "id": True, "result": {}}, ["/id is true, but must be a string or an integer"]),
        ({"jsonrpc": "2.0", "id": 1, "error": "no"}, ['/error is "no", but must be an object']),
        ({"jsonrpc": "2.0", "id": 1}, [" has no method, result or error"]),
        ([{"jsonrpc": "2.0", "id": 1, "result": {}}], [" is a list of 1, but must be an object"]),
    ],
)
def test_the_envelope(message, expected):
    assert said(message_problems(message, LEGACY)) == expected


def test_a_batch_is_judged_message_by_message_in_the_one_revision_that_has_batches():
    batch = [{"jsonrpc": "2.0", "id": 1, "result": {}}, {"id": 2, "result": {}}]

    assert said(message_problems(batch, "2025-03-26")) == ['/1/jsonrpc is missing, but must be "2.0"']


def test_the_items_of_a_list_can_be_left_to_the_catalog_lints():
    assert result_problems("tools/list", {"tools": [None]}, LEGACY, items=False) == []


def test_a_fatal_mismatch_is_not_lost_behind_a_flood_of_tolerated_ones():
    blocks = [{"type": "audio", "data": "", "mimeType": "audio/wav"}] * 500 + [None] * 500

    found = result_problems("tools/call", {"content": blocks}, "2024-11-05")

    assert [mismatch.fatal for mismatch in found] == [False] * 100 + [True]
