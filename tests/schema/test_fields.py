from schema.builders import INTEGER, NULL, STRING, array, defs, doubling, either, obj, ref
from seatrial._schema.fields import Field, fields
from seatrial._schema.walk import Document, subschemas


def test_fields_are_listed_through_references_unions_and_arrays():
    node = obj("name", name={"enum": ["a", "b"]}, children=array(ref("node")), sizes={"additionalProperties": INTEGER})
    limit = INTEGER | {"minimum": 1, "maximum": 2**53 - 1, "default": 5, "description": "How many"}
    schema = obj("limit", limit=limit, tree=either(NULL, ref("node")), ids=array(STRING | {"format": "uuid"}))

    assert fields(schema | defs(node=node)) == [
        Field("limit", 0, "integer", True, "How many", True, 5, ">= 1"),
        Field("tree", 0, "object | null", False, "", False, None, ""),
        Field("tree.name", 1, '"a" | "b"', True, "", False, None, ""),
        Field("tree.children", 1, "object[]", False, "", False, None, ""),
        Field("tree.sizes", 1, "map of integer", False, "", False, None, ""),
        Field("ids", 0, "(string (uuid))[]", False, "", False, None, ""),
    ]


def test_a_schema_past_the_limits_has_no_fields():
    assert fields(doubling(40)) == []


def test_a_parameter_named_like_a_keyword_is_a_parameter():
    schema = obj(properties=obj(**{"a/b": STRING}), items=STRING) | {"default": {"items": {}}}

    assert [at for at, _ in subschemas(schema)] == [
        "",
        "/properties/properties",
        "/properties/properties/properties/a~1b",
        "/properties/items",
    ]


def test_references_resolve_only_within_the_document():
    schema = {"$id": "https://example.invalid/a", "anyOf": [STRING]}
    references = ["#/anyOf/0", "https://example.invalid/a#/anyOf/0", "#/anyOf/1", "b#/anyOf/0"]

    assert [Document(schema).target({"$ref": reference}) for reference in references] == [STRING, STRING, None, None]
