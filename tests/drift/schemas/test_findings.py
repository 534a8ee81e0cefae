import pytest

from schema.builders import (
    BOOLEAN,
    CLOSED,
    DRAFT_7,
    INTEGER,
    NULL,
    NUMBER,
    STRING,
    array,
    defs,
    doubling,
    either,
    obj,
    ref,
)
from schema.random_schemas import confirms
from seatrial._drift.schemas.findings import schema_findings

SAFE = 2**53 - 1


def told(direction, before, after):
    """Each finding's rule and message, and its witness if it has one, which a second validator must confirm."""
    sender, receiver = (before, after) if direction == "input" else (after, before)
    rows = []
    for found in schema_findings("tool", direction, before, after):
        assert found.witness is None or (confirms(sender, found.witness) and not confirms(receiver, found.witness))
        rows.append(
            (found.rule.removeprefix(f"{direction}."), found.message, *[found.witness] * (found.witness is not None))
        )
    return rows


def shape(kind, **properties):
    return obj("kind", kind={"const": kind}, **properties)


def test_a_finding_has_the_published_form():
    before, after = (obj("query", query=STRING, limit=INTEGER | {"maximum": most}) for most in (100, 50))

    assert [found.to_dict() for found in schema_findings("search_notes", "input", before, after)] == [
        {
            "id": "input.narrowed:search_notes:/limit",
            "rule": "input.narrowed",
            "severity": "breaking",
            "kind": "tool",
            "name": "search_notes",
            "path": "/limit",
            "message": "limit now stops at 50 (was 100)",
            "fix": "Keep accepting the old values, or release a new tool.",
            "before": 100,
            "after": 50,
            "witness": {"query": "a", "limit": 51},
        }
    ]


@pytest.mark.parametrize(
    ("old", "new", "message", "value"),
    [
        (either(STRING, NULL), STRING, "v no longer accepts null", None),
        (NUMBER, INTEGER, "v now has type integer (was number)", 1.5),
        (STRING, {"enum": ["x"]}, 'v is now limited to "x" (was string)', "a"),
        ({"enum": [1, True]}, {"enum": [1]}, "v no longer accepts true", True),
        (NUMBER | {"minimum": 0}, NUMBER | {"exclusiveMinimum": 0}, "v now starts above 0 (was 0)", 0),
        (NUMBER | {"multipleOf": 0.01}, NUMBER | {"multipleOf": 0.05}, "v now goes in steps of 0.05 (was 0.01)", 1.01),
        ({}, {"const": "x"}, 'v is now limited to "x" (was any)', 1),
        (INTEGER, INTEGER | {"maximum": 10**19}, "v now stops at 10000000000000000000", 11 * 10**18),
        (STRING | {"pattern": "(?i)^a$"}, STRING | {"pattern": "^a$"}, "v now has to match ^a$ (was (?i)^a$)", "A"),
        (
            either(obj("a", a=STRING, n=NUMBER), obj("b", b=STRING, n=NUMBER)),
            either(obj("a", a=STRING, n=INTEGER), obj("b", b=STRING, n=NUMBER)),
            "v.n now has type integer (was number) when a is given",
            {"a": "a", "n": 1.5},
        ),
        (STRING, STRING | {"maxLength": 2}, "v now stops at 2 characters", "aaa"),
        (STRING, STRING | {"pattern": "^.*$"}, "v now has to match ^.*$", "\na"),
        (STRING, STRING | {"pattern": "(?<!-)$"}, "v now has to match (?<!-)$", "-"),
        (STRING, STRING | {"not": {"const": "root"}}, 'v no longer accepts some values, such as "root"', "root"),
        (array(STRING), array(STRING) | {"uniqueItems": True}, "v no longer allows repeated items", ["a", "a"]),
        (array({"enum": ["a", "b"]}), array({"enum": ["a"]}), 'v[] no longer accepts "b"', ["b"]),
        (
            {"prefixItems": [STRING, NUMBER]},
            {"prefixItems": [STRING, INTEGER]},
            "v[1] now has type integer (was number)",
            ["a", 1.5],
        ),
        (
            {"additionalProperties": either(STRING, NULL)},
            {"additionalProperties": STRING},
            "v.* no longer accepts null",
            {"a": None},
        ),
        ({"type": "object"}, obj(x=STRING), "v.x now has type string (was any)", {"x": 1}),
        (
            obj(a=STRING, b=STRING),
            obj(a=STRING, b=STRING) | {"dependentRequired": {"a": ["b"]}},
            "v.b is now required when v.a is given",
            {"a": "a"},
        ),
        (
            either(shape("dot"), shape("line")),
            either(shape("line")),
            'v no longer accepts an object whose kind is "dot"',
            {"kind": "dot"},
        ),
        (
            {"oneOf": [shape("dot"), shape("line", n=NUMBER)]},
            {"oneOf": [shape("line", n=INTEGER), shape("dot")]},
            'v.n now has type integer (was number) when kind is "line"',
            {"kind": "line", "n": 1.5},
        ),
        (
            either(obj("a", a=STRING), obj("b", b=STRING)),
            {"oneOf": [obj("a", a=STRING), obj("b", b=STRING)]},
            "v now refuses a value that fits more than one oneOf branch",
            {"a": "a", "b": "a"},
        ),
    ],
)
def test_a_narrowed_input_is_told_in_the_callers_terms(old, new, message, value):
    assert told("input", obj(v=old), obj(v=new)) == [("narrowed", message, {"v": value})]


@pytest.mark.parametrize(
    ("before", "after", "expected"),
    [
        (obj(a=STRING), obj("a", a=STRING), [("required", "a is now required", {})]),
        (obj(), obj("a", a=STRING), [("required", "a is a new required parameter", {})]),
        ({"type": "object"}, obj(a=STRING), [("added", "a is a new optional parameter")]),
        (
            obj(a=STRING),
            obj() | CLOSED,
            [
                ("removed", "a is removed", {"a": "a"}),
                ("closed", "the input no longer accepts keys that it does not list"),
            ],
        ),
        (obj(a=STRING), obj(), [("unlisted", "a is no longer listed, though still tolerated")]),
        (
            obj(a=obj(b=STRING) | CLOSED) | CLOSED,
            obj(a=obj(b=STRING)),
            [("widened", "the input now accepts keys that it does not list")],
        ),
        (obj("a", a=INTEGER), obj(a=INTEGER | {"default": 3}), [("widened", "a is now optional")]),
        (
            obj(a=INTEGER | {"default": 3}),
            obj("a", a=INTEGER | {"default": 3}),
            [("required-with-default", "a is now listed as required, though it has a default")],
        ),
        (
            obj(a=INTEGER),
            obj(a=INTEGER | {"minimum": -SAFE, "maximum": SAFE}),
            [("safe-bounds", "a is now bounded to JavaScript's safe integers")],
        ),
        (obj(a={"default": 1}), obj(a={"default": True}), [("default", "a now defaults to true (was 1)")]),
        (
            obj(a={"default": "x,y"}),
            obj(a={"default": "y,x"}),
            [("default", "a has a default with the same words in another order")],
        ),
        (
            obj(a=either(STRING, NULL)),
            obj(a=either(STRING | {"format": "uri"}, NULL)),
            [("format", 'a now has format "uri"')],
        ),
        (obj(a={"title": "A"}), obj(a={"title": "Amount"}), [("title", 'a now has title "Amount" (was "A")')]),
        (obj(a={}), obj(a={"deprecated": True}), [("metadata", "a is now deprecated")]),
        (obj("path", path=STRING), obj("file", file=STRING), [("renamed", "path is renamed to file", {"path": "a"})]),
        (
            obj(max_hits=INTEGER),
            obj(maxHits=INTEGER),
            [("renamed", "max_hits is renamed to maxHits, and the old name is now ignored")],
        ),
        (
            obj("query", query=STRING | {"description": "Words to find"}),
            obj("q", q=STRING | {"description": "The search text"}),
            [("renamed", "query is renamed to q", {"query": "a"})],
        ),
        (
            obj(limit=INTEGER | {"description": "How many"}),
            obj(count=INTEGER | {"description": "How many"}),
            [("renamed", "limit is renamed to count, and the old name is now ignored")],
        ),
        (
            obj(tags=array({"enum": ["x", "y"]})),
            obj(labels=array({"enum": ["y", "x"]})),
            [("renamed", "tags is renamed to labels, and the old name is now ignored")],
        ),
        (
            obj(since=STRING),
            obj(author=STRING),
            [
                ("unlisted", "since is no longer listed, though still tolerated"),
                ("added", "author is a new optional parameter"),
            ],
        ),
        (
            obj(min_price=INTEGER | {"description": "List only the products that cost at least this much, in cents"}),
            obj(max_price=INTEGER | {"description": "List only the products that cost at most this much, in cents"}),
            [
                ("unlisted", "min_price is no longer listed, though still tolerated"),
                ("added", "max_price is a new optional parameter"),
            ],
        ),
        (
            obj(to=STRING, bucket=STRING),
            obj(to=STRING, bucket=STRING) | {"if": obj("to", to={"const": "s3"}), "then": {"required": ["bucket"]}},
            [("required", 'bucket is now required when to is "s3"', {"to": "s3"})],
        ),
        (
            obj(a=ref("p"), b=ref("p")) | defs(p=obj(x=NUMBER)),
            obj(a=ref("q"), b=ref("q")) | defs(q=obj(x=INTEGER)),
            [("narrowed", "a.x now has type integer (was number); likewise under b", {"a": {"x": 1.5}})],
        ),
        (
            obj(name=STRING, parts=array({"$ref": "#"})),
            obj(name=STRING | {"minLength": 1}, parts=array({"$ref": "#"})),
            [("narrowed", "name now needs at least 1 character", {"name": ""})],
        ),
    ],
)
def test_each_sort_of_input_change_has_its_rule(before, after, expected):
    assert told("input", before, after) == expected


@pytest.mark.parametrize(
    ("before", "after", "expected"),
    [
        (obj(a=STRING), obj(a=either(STRING, NULL)), [("widened", "output a may now be null", {"a": None})]),
        (obj("a", a=STRING), obj(a=STRING), [("widened", "output a may now be missing", {})]),
        (obj("a", a=STRING), obj(), [("field-removed", "output a is removed", {})]),
        (obj("a", a=STRING), obj("b", b=STRING), [("renamed", "output a is renamed to b", {"b": "a"})]),
        (obj(a=STRING), obj(), [("restructured", "output a is removed (it was optional)")]),
        (
            obj() | CLOSED,
            obj("a", a=STRING) | CLOSED,
            [("field-added", "output a is a new field, in an object that allowed no others")],
        ),
        (obj(a={"enum": [1, 2]}), obj(a={"enum": [1]}), [("narrowed", "output a can no longer be 2")]),
        (
            obj(a=STRING) | CLOSED,
            obj(a=STRING),
            [("restructured", "the output may now have keys that it does not list")],
        ),
        (obj(a={"description": "x"}), obj(a={}), [("description", "output a has lost its description")]),
    ],
)
def test_each_sort_of_output_change_has_its_rule(before, after, expected):
    assert told("output", before, after) == expected


def test_a_required_parameter_that_is_no_longer_allowed_is_reported_beside_other_breaks():
    before, after = obj("a", a=STRING, n=NUMBER) | CLOSED, obj("a", n=INTEGER) | CLOSED

    assert [row[:2] for row in told("input", before, after)] == [
        ("removed", "a is removed"),
        ("narrowed", "n now has type integer (was number)"),
    ]


def test_each_break_has_a_witness_that_shows_it_alone():
    before = obj("key", key=STRING, n=INTEGER)
    after = obj("key", key=STRING | {"pattern": "^[0-9]$"}, n=INTEGER | {"minimum": 0, "maximum": 9})

    assert [(found.id, found.witness) for found in schema_findings("t", "input", before, after)] == [
        ("input.narrowed:t:/key", {"key": "a"}),
        ("input.narrowed:t:/n:minimum", {"key": "1", "n": -1}),
        ("input.narrowed:t:/n:maximum", {"key": "1", "n": 10}),
    ]


@pytest.mark.parametrize(
    ("place", "path"),
    [
        (lambda note: obj(description=note), "/description"),
        (lambda note: obj(a=either(array(ref("d")), NULL)) | defs(d=obj(b=note)), "/a/*/b"),
        (lambda note: obj(a={"oneOf": [{"const": 1} | note, {"const": 2}]}), "/a"),
        (lambda note: obj(a={"not": note | NULL}), ""),
        (lambda note: obj() | defs(unused=note), ""),
    ],
)
def test_a_description_is_compared_wherever_it_is(place, path):
    found = schema_findings("t", "input", place({"description": "old"}), place({"description": "new"}))

    assert [(one.rule, one.severity, one.path, one.before, one.after) for one in found] == [
        ("input.description", "warning", path, "old", "new")
    ]


@pytest.mark.parametrize("direction", ["input", "output"])
@pytest.mark.parametrize(
    ("before", "after"),
    [
        (obj(max_hits=INTEGER | {"title": "Max Hits"}) | {"title": "searchArguments"}, obj(max_hits=INTEGER)),
        (
            obj(a=ref("A")) | defs(A=obj(b=STRING) | {"title": "A"}),
            obj(a=ref("B")) | defs(B=obj(b=STRING) | {"title": "B"}),
        ),
        (obj(a=ref("A")) | defs(A=STRING | {"description": "x"}), obj(a=STRING | {"description": "x"})),
        (obj(a={}, b=array({})) | DRAFT_7, obj(a={}, b={"type": "array"})),
        (
            obj(a={"items": [STRING], "additionalItems": False}) | DRAFT_7,
            obj(a={"prefixItems": [STRING], "items": False}),
        ),
        (obj(a=ref("A") | {"maxLength": 1}) | defs(A=STRING) | DRAFT_7, obj(a=STRING)),
        (obj(a=STRING | {"pattern": "^x"}), obj(a=STRING | {"pattern": "^x.*", "format": "starts_with"})),
        (obj(a=STRING | {"pattern": "^\\p{L}+$"}), obj(a=STRING | {"pattern": "^\\p{Letter}\\p{L}*$"})),
        (obj(a={"enum": [True, False]}), obj(a=BOOLEAN)),
        (
            obj(a=STRING | {"pattern": "^\\d{2}$"}),
            obj(a=STRING | {"pattern": "^[0-9]+$", "minLength": 2, "maxLength": 2}),
        ),
        (obj(a=obj("kind", kind={"enum": ["x", "y"]})), obj(a={"oneOf": [shape("x"), shape("y")]})),
    ],
)
def test_a_respelling_is_no_change(direction, before, after):
    assert told(direction, before, after) == told(direction, after, before) == []


@pytest.mark.parametrize(
    ("old", "new", "reason"),
    [
        ({"$ref": "a.json"}, {"$ref": "b.json"}, '$ref "a.json" is outside the schema, and is never fetched'),
        (STRING, {"type": "str"}, 'type is "str", which is not valid JSON Schema'),
        (
            STRING | {"pattern": "^(a)\\1$"},
            STRING | {"pattern": "^aa$"},
            'the pattern "^(a)\\\\1$" uses a backreference',
        ),
    ],
)
def test_what_cannot_be_decided_is_said_and_hides_no_other_change(old, new, reason):
    found = schema_findings("t", "input", obj(a=old, n=NUMBER), obj(a=new, n=INTEGER))

    assert [(one.id, one.severity, one.witness) for one in found] == [
        ("input.undecided:t:/a", "warning", None),
        ("input.narrowed:t:/n", "breaking", {"n": 1.5}),
    ]
    assert found[0].message.endswith(f"undecided, because {reason}")


def test_a_schema_past_a_limit_is_undecided_and_names_the_limit():
    assert told("input", doubling(40), obj()) == [
        (
            "undecided",
            "the input schema changed, and cannot be compared: "
            "in the old one, its $refs expand to more than the limit of 200,000 subschemas",
        )
    ]


def test_definitions_that_all_refer_to_one_another_are_compared():
    def mesh(last):
        nodes = {f"d{n}": obj(**{f"k{step}": ref(f"d{(n + step) % 30}") for step in (1, 2, 5)}) for n in range(30)}
        nodes["d29"]["properties"]["x"] = last
        return obj(a=ref("d0")) | defs(**nodes)

    assert [row[0] for row in told("input", mesh(NUMBER), mesh(INTEGER))] == ["narrowed"]
    assert [row[0] for row in told("input", mesh(INTEGER), mesh(NUMBER))] == ["widened"]


@pytest.mark.parametrize("junk", [None, 3, "object", []])
def test_what_is_no_schema_does_not_pass(junk):
    assert "input.undecided" in [found.rule for found in schema_findings("t", "input", obj(a=STRING), junk)]
