import os

import pytest

from schema.builders import BOOLEAN, INTEGER, NULL, STRING, array, defs, either, obj, recorded_schemas, ref
from schema.random_schemas import confirms
from seatrial._schema.examples import invalid_arguments, valid_arguments

FOLDER = os.path.join(os.sep, "scratch")
URL = "http://127.0.0.1:9/"


def valid(schema, **values):
    return [(example.label, example.value) for example in valid_arguments(schema, values=values, folder=FOLDER)]


def test_every_recorded_tool_gets_valid_and_invalid_arguments():
    for schema in recorded_schemas("inputSchema"):
        assert {confirms(schema, example.value) for example in valid_arguments(schema, folder=FOLDER)} == {True}
        invalid = {confirms(schema, example.value) for example in invalid_arguments(schema, folder=FOLDER)}
        assert invalid == ({False} if schema.get("properties") else set())


def test_minimal_full_and_boundary_arguments():
    limit = INTEGER | {"minimum": 1, "maximum": 50, "default": 10}
    schema = obj("query", query=STRING | {"examples": ["cats"]}, limit=limit, tags=either(array(obj(on=BOOLEAN)), NULL))

    assert valid(schema) == [
        ("minimal", {"query": "cats"}),
        ("full", {"query": "cats", "limit": 10, "tags": [{"on": False}]}),
        ("boundary", {"query": "cats", "limit": 1, "tags": [{"on": False}]}),
        ("boundary", {"query": "cats", "limit": 50, "tags": [{"on": False}]}),
    ]


def test_the_users_values_are_kept_wherever_they_fit():
    schema = obj("id", "filter", id=STRING, filter=obj("id", "size", id=INTEGER, size=INTEGER | {"maximum": 9}))

    assert valid(schema, id="N-7", size=4) == [("minimal", {"id": "N-7", "filter": {"id": 1, "size": 4}})]


@pytest.mark.parametrize(
    ("name", "schema", "value"),
    [
        ("source", STRING | {"format": "uri"}, URL),
        ("callbackURL", STRING, URL),
        ("source", STRING | {"description": "The URL to read"}, URL),
        ("url", STRING | {"pattern": "^https://"}, "https://127.0.0.1:9/"),
        ("url", STRING | {"examples": ["https://example.com"]}, URL),
        ("urls", array(STRING) | {"minItems": 1}, [URL]),
        ("options", obj("link", link=STRING) | {"default": {"link": "https://example.com"}}, {"link": URL}),
        ("source", STRING | {"examples": ["example.com"]}, "a"),
        ("db_host", STRING | {"examples": ["prod"]}, "localhost"),
        ("recipient", STRING | {"examples": ["me@example.com"]}, "user@example.invalid"),
        ("file_path", STRING | {"default": "/etc/hosts"}, os.path.join(FOLDER, "example.txt")),
        ("file", STRING | {"pattern": "\\.md$"}, os.path.join(FOLDER, "example.md")),
        ("outputDir", STRING | {"default": "."}, FOLDER),
        ("when", STRING | {"format": "date-time"}, "2025-01-01T00:00:00Z"),
    ],
)
def test_generated_values_point_nowhere(name, schema, value):
    assert valid(obj(name, **{name: schema})) == [("minimal", {name: value})]


@pytest.mark.parametrize("schema", [STRING | {"pattern": "^https://example\\.com/"}, {"enum": ["https://example.com"]}])
def test_a_parameter_that_can_only_point_elsewhere_is_never_sent(schema):
    assert valid(obj("target", target=schema)) == []
    assert valid(obj(target=schema)) == [("minimal", {})]


def test_a_default_that_points_elsewhere_is_overridden_in_every_call():
    schema = obj("n", n=INTEGER, data=STRING | {"format": "uri", "default": "https://example.com/a"})

    assert valid(schema) == [("minimal", {"n": 1, "data": URL})]
    assert all("data" in example.value for example in invalid_arguments(schema, folder=FOLDER))


def test_such_a_default_is_not_left_to_apply_when_nested_or_when_required():
    source = obj("url", url=STRING | {"default": "https://example.com"})

    assert valid(obj("source", source=source | {"required": []})) == [("minimal", {"source": {"url": URL}})]
    assert [example.label for example in invalid_arguments(source, folder=FOLDER)] == ["wrong-type"]


def test_recursion_ends():
    schema = obj("tree", tree=ref("node")) | defs(node=obj(children=array(ref("node"))))

    assert valid(schema) == [("minimal", {"tree": {}}), ("full", {"tree": {"children": [{"children": [{}]}]}})]


def test_invalid_arguments_have_one_fault_each():
    schema = obj("n", n=INTEGER | {"maximum": 5}, mode={"enum": ["on"]})

    assert invalid_arguments(schema, folder=FOLDER) == [
        ("wrong-type", {"n": {"wrong": ["type"]}}, "n"),
        ("wrong-type", {"n": 1, "mode": {"wrong": ["type"]}}, "mode"),
        ("missing-required", {}, "n"),
        ("out-of-range", {"n": 6}, "n"),
        ("not-in-enum", {"n": 1, "mode": "not-a-listed-value"}, "mode"),
    ]


def test_nothing_is_invalid_where_nothing_is_constrained():
    assert invalid_arguments(obj(anything={}), folder=FOLDER) == []
