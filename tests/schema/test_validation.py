import socket
import subprocess
import sys

import pytest

from schema.builders import DRAFT_7, INTEGER, NULL, STRING, array, defs, doubling, either, obj, recorded_schemas, ref
from seatrial._drift.schemas.findings import schema_findings
from seatrial._schema.examples import valid_arguments
from seatrial._schema.validation import SchemaError, invalid_as, is_valid, schema_problems, violations


def nested(depth, value):
    for _ in range(depth):
        value = {"items": value}
    return value


@pytest.mark.parametrize(
    ("schema", "expected"),
    [
        (obj(type=STRING, properties=STRING, pattern=STRING) | {"default": {"$ref": "x", "pattern": "("}}, []),
        (obj(a={"$ref": "#/$defs/a%20b"}, b={"$ref": "#n"}) | defs(**{"a b": {"$anchor": "n"}}), []),
        (obj(a={"items": [STRING]}) | DRAFT_7, []),
        (obj(a={"items": [STRING]}), [("invalid", "/properties/a/items")]),
        (obj(a={"type": "str"}), [("invalid", "/properties/a/type")]),
        ("object", [("invalid", "")]),
        ({"$schema": "urn:mine"}, [("dialect", "/$schema")]),
        (obj(a=ref("gone")), [("dangling-ref", "/properties/a/$ref")]),
        (obj(a={"$ref": "other.json#/a"}), [("remote-ref", "/properties/a/$ref")]),
        ({"pattern": "(?P<n>a)"}, [("pattern", "/pattern")]),
        ({"patternProperties": {"(?i)a/": {}}}, [("pattern", "/patternProperties/(?i)a~1")]),
        ({"pattern": "[\\w-.]"}, [("pattern-unicode", "/pattern")]),
        (doubling(40), [("too-large", "")]),
        (nested(20_000, {}), [("too-large", "")]),
    ],
    ids=lambda value: "",
)
def test_problems_have_a_kind_and_a_place(schema, expected):
    assert [(problem.kind, problem.pointer) for problem in schema_problems(schema)] == expected


def test_real_schemas_have_no_problems():
    schemas = recorded_schemas("inputSchema") + recorded_schemas("outputSchema")

    assert [problem for schema in schemas for problem in schema_problems(schema)] == []


def test_a_sound_schema_is_passed_without_loading_the_validator():
    schema = obj(a=ref("a")) | defs(a=STRING | {"pattern": "^a+$"}) | DRAFT_7
    program = "import sys, seatrial._schema.validation as v\n"
    program += f"print(v.schema_problems({schema}), 'jsonschema_rs' in sys.modules)"

    assert subprocess.run([sys.executable, "-c", program], capture_output=True, text=True).stdout == "[] False\n"


def test_another_dialect_can_be_asked_for():
    schema = {"items": [STRING]} | DRAFT_7

    assert invalid_as(schema, "draft-07") == []
    assert [problem.pointer for problem in invalid_as(schema, "2020-12")] == ["/items"]


def test_a_violation_names_the_branch_that_came_closest():
    schema = obj(a=either(array(INTEGER), NULL))

    assert violations(schema, {"a": [1, "2"]}) == [("value", "/a/1", '"2" is not of type "integer"')]


def test_formats_and_encodings_are_annotations():
    assert is_valid({"format": "email", "contentEncoding": "base64"} | DRAFT_7, "not either!")


@pytest.mark.parametrize(
    ("schema", "cause"),
    [
        (doubling(40), "limit of 200,000 subschemas"),
        (ref("gone"), "points at nothing"),
        ({"type": "str"}, "at /type"),
        ({"pattern": "^(?=a)(a+)+\\1$"}, "backtracking steps"),
    ],
)
def test_an_unusable_schema_raises_with_the_cause(schema, cause):
    with pytest.raises(SchemaError, match=cause):
        is_valid(schema, "a" * 40 + "!")


def test_a_violation_that_would_take_exponential_work_to_explain_is_only_stated():
    schema = ref("n") | defs(n=either(array(ref("n")), array(ref("n")) | {"minItems": 1}))
    value = 1
    for _ in range(60):
        value = [value]

    assert violations(schema, value) == [("value", "", "it does not fit the schema")]


@pytest.mark.parametrize("keyword", ["$ref", "$schema", "$dynamicRef"])
def test_nothing_is_ever_fetched(keyword, tmp_path):
    (tmp_path / "any.json").write_text("{}")
    with socket.create_server(("127.0.0.1", 0)) as listener:
        listener.setblocking(False)
        for address in (f"http://127.0.0.1:{listener.getsockname()[1]}/any.json", (tmp_path / "any.json").as_uri()):
            schema = obj() | {keyword: address}
            schema_problems(schema)
            invalid_as(schema, "2020-12")

            assert valid_arguments(schema, folder=str(tmp_path)) == []
            assert [found.rule for found in schema_findings("t", "input", obj(), schema)] == ["input.undecided"]
            with pytest.raises(SchemaError):
                is_valid(schema, {})
        with pytest.raises(BlockingIOError):
            listener.accept()
