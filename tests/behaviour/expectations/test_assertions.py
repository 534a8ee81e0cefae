import json

import pytest

from seatrial._behaviour.assertions import Answer, Assertion
from seatrial._behaviour.volatile import mask_volatile
from seatrial._core.yaml_nodes import yaml_documents

DATA = {
    "id": "n1",
    "none": None,
    "flag": True,
    "empty": [],
    "@odd key": 1,
    "items": [{"id": 1, "tags": ["a"]}, {"id": 2.5, "tags": []}],
}
AN_ID = "123e4567-e89b-12d3-a456-426614174000"


def failure(assertion, text=None, **more):
    result = {"content": [{"type": "text", "text": json.dumps(DATA) if text is None else text}], **more}
    answer = Answer("tools/call", result, more.get("isError", False))
    return Assertion.from_node(yaml_documents(f"{{{assertion}}}", "file")[0]).failure(answer)


@pytest.mark.parametrize(
    ("assertion", "expected"),
    [
        ("path: none, condition: exists", None),
        ("path: gone, condition: exists", "gone should exist, but is missing"),
        ("path: id, condition: not_exists", 'id should not exist, but is "n1"'),
        ("path: gone, condition: not_equals, value: 1", None),
        ("path: empty, condition: truthy", None),
        ("path: none, condition: truthy", "none should be truthy, but is null"),
        ("path: flag, condition: equals, value: 1", "flag should equal 1, but is true"),
        ("path: flag, condition: type, value: number", "flag should be of type number, but is true"),
        ("path: none, condition: type, value: null", None),
        ("path: '@odd key', condition: equals, value: 1.0", None),
        ("path: items.0.id, condition: equals, value: 1", None),
        ("path: 'items[-1].id', condition: at_least, value: 3", "items[-1].id should be at least 3, but is 2.5"),
        ("path: items.length, condition: equals, value: 2", None),
        ("path: items, condition: contains, value: {id: 1}", None),
        ("path: 'items[0].tags', condition: contains, value: b", 'items[0].tags should contain "b", but is ["a"]'),
        ("path: '$.items[*].id', condition: type, value: number", None),
        ("path: '$..id', condition: type, value: number", 'id should be of type number, but is "n1"'),
        ("path: 'items[*].id', condition: type, value: integer", "items[1].id should be of type integer, but is 2.5"),
        ("path: 'empty[*]', condition: type, value: string", "empty[*] should be of type string, but is missing"),
        ("path: '$.items[?@.id > 2]', condition: exists", None),
        ("path: '$response.content[0].type', condition: equals, value: text", None),
        ("path: content, condition: exists", "content should exist, but is missing"),
        ("condition: matches, value: 'n\\d'", None),
        ("path: id, condition: matches, value: ^x, message: Bad id", 'Bad id (id should match "^x", but is "n1")'),
        ("condition: is_json", None),
        ("path: isError, condition: equals, value: false", None),
        (
            "path: $response.isError, condition: equals, value: true",
            "$response.isError should equal true, but is false",
        ),
        ("path: isError, condition: exists", "isError should exist, but is missing"),
        (
            "path: 'content[0].text', condition: exists",
            "content[0].text should exist, but is missing (to start at the whole result, begin with $response.)",
        ),
        ("path: anything, condition: not_error", None),
    ],
)
def test_conditions(assertion, expected):
    assert failure(assertion) == expected


@pytest.mark.parametrize("path", ["id", "structuredContent.id", "$.structuredContent.id"])
def test_structured_content_comes_before_the_text(path):
    wrong = failure(f"path: {path}, condition: equals, value: n1", structuredContent={"id": "n2"})

    assert wrong == f'{path} should equal "n1", but is "n2"'


@pytest.mark.parametrize("path", ["$", "result", "$text"])
def test_a_value_that_the_sdk_wrapped_is_found_in_either_form(path):
    assert failure(f"path: {path}, condition: equals, value: hi", "hi", structuredContent={"result": "hi"}) is None


def test_text_that_only_looks_like_json_is_not_searched():
    assert failure("path: a, condition: exists", '{"a": 1') == "a should exist, but is missing"


def test_an_error_has_a_message():
    assert failure("path: message, condition: contains, value: gone", "it is gone", isError=True) is None


@pytest.mark.parametrize(
    ("value", "expected"),
    [
        ("at 2026-01-02T03:04:05.678Z, or 2026-01-02 03:04+02:00.", "at <timestamp>, or <timestamp>."),
        ("Fri, 02 Jan 2026 03:04:05 GMT", "<timestamp>"),
        ("created: Fri Jan 02 2026 03:04:05 GMT+0000 (Coordinated Universal Time)", "created: <timestamp>"),
        (f"note_{AN_ID.upper()}.txt", "note_<uuid>.txt"),
        ({AN_ID: 1, AN_ID.replace("1", "2"): 2}, {"<uuid>": 1, "<uuid>#2": 2}),
        ({"createdAt": 1767323045678, "ts": "1767323045.1"}, {"createdAt": "<epoch>", "ts": "<timestamp>"}),
        ('{"updated_at": 1767323045, "id": 1767323045}', '{"updated_at": "<epoch>", "id": 1767323045}'),
        ({"due": "2026-01-02", "size": 1767323045, "time": 12, "created_by": 1767323045}, None),
    ],
)
def test_volatile_values_are_masked_once_and_for_all(value, expected):
    assert mask_volatile(value) == mask_volatile(mask_volatile(value)) == (expected or value)
    assert mask_volatile(value, timestamps=False, uuids=False) == value
