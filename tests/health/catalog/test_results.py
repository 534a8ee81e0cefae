import json

import pytest

from health.catalog.building import LEGACY, MODERN, giving, graded, is_dropped_beside, tool
from protocol.shapes.samples import mutations, results
from seatrial._health.results import result_findings

COUNT = giving({"type": "integer"})
PNG = "iVBORw0KGgoAAAANSUhEUg=="


def text(words="done", **more):
    return {"content": [{"type": "text", "text": words}], **more}


def image(data, kind="image/png"):
    return {"content": [{"type": "image", "data": data, "mimeType": kind}]}


@pytest.mark.parametrize(
    ("called", "result"),
    [
        (tool(), text()),
        (tool(), {"content": []}),
        (tool(), image(PNG)),
        (tool(), image(f"{PNG[:12]}\n{PNG[12:-2]}")),
        (tool(), image("A" * 400_000)),
        (tool(), text(structuredContent={"a": 1})),
        (tool(), {"content": [], "structuredContent": {"result": []}}),
        (tool(_meta={"anthropic/maxResultSizeChars": 1}), text("a " * 20_000)),
        (COUNT, text(structuredContent={"a": 1.0})),
        (COUNT, text("no such note", isError=True)),
        (giving({"format": "date-time"}), text(structuredContent={"a": "2025-01-12 15:00:58+0100"})),
    ],
)
def test_a_sound_result_has_no_findings(called, result):
    assert result_findings(called, result, LEGACY) == []


@pytest.mark.parametrize(
    ("called", "result", "expected"),
    [
        (COUNT, None, "breaking results.shape:find"),
        (tool(), {"content": "done"}, "breaking results.shape:find:/content"),
        (tool(), text({"a": 1}), "breaking results.shape:find:/content/*/text"),
        (tool(), {"content": [{"type": "json"}] * 9}, "breaking results.shape:find:/content/*/type"),
        (COUNT, text(structuredContent=None), "breaking results.shape:find:/structuredContent"),
        (COUNT, text(structuredContent=[1]), "breaking results.shape:find:/structuredContent"),
        (tool(), image("not base64!"), "breaking results.base64:find:/content/*/data"),
        (tool(), text("Cut \ud83d"), "breaking results.lone-surrogate:find:/content/*/text"),
        (COUNT, text(structuredContent={"a": "\ud83d"}), "breaking results.lone-surrogate:find:/structuredContent/a"),
        (COUNT, text(), "breaking results.structured-missing:find"),
        (COUNT, text(structuredContent={"a": "1"}), "breaking results.structured-mismatch:find:/structuredContent/a"),
        (giving({"$ref": "#/no"}), text(structuredContent={}), "info results.structured-unchecked:find"),
        (COUNT, {"content": [], "structuredContent": {"a": 1}}, "info results.content-empty:find:/content"),
        (tool(), {"content": [], "isError": True}, "info results.content-empty:find:/content"),
        (tool(), text("[object Object]"), "warning results.unserialised:find:/content/*/text"),
        (tool(), image(PNG, "image/jpeg"), "warning results.image-type:find:/content/*/mimeType"),
        (tool(), image(""), "warning results.image-type:find:/content/*/data"),
        (tool(), text("a" * 40_001), "info results.oversized:find"),
        (tool(), text("a" * 50_001), "warning results.oversized:find"),
        (tool(_meta={"anthropic/maxResultSizeChars": 60_000}), text("a" * 50_001), "info results.oversized:find"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_one_fault_gives_one_finding(called, result, expected):
    assert graded(result_findings(called, result, LEGACY)) == [expected]


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (f"data:image/png;base64,{PNG}", "a data: URI, not bare base64"),
        (f"b'{PNG}'", "the repr of Python bytes, not base64"),
        ("_9j_4AA-", "in the URL-safe alphabet, not standard base64"),
        ("abcde", "not base64"),
    ],
)
def test_bad_base64_is_named_by_its_cause(data, cause):
    (found,) = result_findings(tool(), image(data), LEGACY)

    assert (found.message, found.evidence) == (f"the result's content/0/data is {cause}", f'"data": "{data}"')


def test_a_broken_format_is_named():
    result = text(structuredContent={"a": "2025-01-12T15:00:58"})

    (found,) = result_findings(giving({"type": "string", "format": "date-time"}), result, LEGACY)

    assert (found.message, found.evidence) == (
        'its structuredContent breaks the outputSchema at /a: it is not in the format "date-time", '
        "which the TypeScript clients enforce",
        '"a": "2025-01-12T15:00:58"',
    )


def test_the_newest_revision_takes_any_structured_value_and_requests_for_input():
    listing = tool(outputSchema={"type": "array"})

    assert result_findings(listing, text(structuredContent=[], resultType="complete"), MODERN) == []
    assert result_findings(listing, {"resultType": "input_required", "requestState": "a"}, MODERN) == []
    assert graded(result_findings(listing, text(structuredContent=None, resultType="complete"), MODERN)) == [
        "breaking results.structured-mismatch:find:/structuredContent"
    ]


def test_a_block_that_is_newer_than_the_revision_is_a_warning():
    result = {"content": [{"type": "resource_link", "uri": "notes://1", "name": "one"}]}

    assert graded(result_findings(tool(), result, "2025-03-26")) == ["warning results.shape:find:/content/*/type"]


@pytest.mark.parametrize("revision", [LEGACY, MODERN])
def test_any_json_in_any_place_gives_findings_that_can_be_written_out(revision):
    pair = {"tool": giving({"format": "uri"}, allOf=[{}]), "result": results(revision)["tools/call"]}
    spoiled = [case for _, _, case in mutations(pair, (None, True, "\ud83d", [[]], {"\ud83d": {}}))]

    found = [
        one.to_dict()
        for case in spoiled
        if isinstance(case["tool"], dict)
        for one in result_findings(case["tool"], case["result"], revision)
    ]

    assert len(json.dumps(found, ensure_ascii=False).encode()) > 10_000


@pytest.mark.parametrize(
    ("called", "result", "cause", "is_explained"),
    [
        (COUNT, text(structuredContent={"a": None}, resultType="complete"), "stdout.non-finite", True),
        (
            giving({"const": [[1]]}),
            text(structuredContent={"a": [[None]]}, resultType="complete"),
            "wire.invalid-json",
            True,
        ),
        (COUNT, text(structuredContent={"a": "is null"}, resultType="complete"), "stdout.non-finite", False),
        (tool(), text(), "catalog.list-shape", True),
        (tool(), text(7, resultType="complete"), "catalog.list-shape", False),
    ],
)
def test_a_fault_that_another_finding_explains_is_dropped(called, result, cause, is_explained):
    (found,) = result_findings(called, result, MODERN)

    assert is_dropped_beside(found, cause) is is_explained
