"""Made-up answers meet their schema, and agree with the call and with themselves."""

import jsonschema
import pytest

from schema.builders import recorded_schemas
from seatrial._mock.generated import Generator
from seatrial._schema.variants import MISSING

STRING, INTEGER, BOOLEAN = {"type": "string"}, {"type": "integer"}, {"type": "boolean"}


def record(required=(), **fields):
    return {"type": "object", "properties": fields, "required": list(required)}


ISSUE = record(id=STRING, title=STRING, state={"enum": ["open", "closed"]}, due={"type": "string", "format": "date"})
PAGE = record(
    issues={"type": "array", "items": ISSUE}, count=INTEGER, total=INTEGER, hasMore=BOOLEAN, nextCursor=STRING
)
ROW = {"id": "example-1", "title": "example title", "state": "open"}


def answer(schema, **arguments):
    return Generator(schema).answer(arguments)


def without_date(issue):
    assert jsonschema.FormatChecker().conforms(issue.pop("due"), "date")
    return issue


def test_a_list_has_one_row_and_no_next_page():
    page = answer(PAGE)

    assert ([without_date(row) for row in page.pop("issues")], page) == (
        [ROW],
        {"count": 1, "total": 1, "hasMore": False},
    )


@pytest.mark.parametrize("arguments", [{"offset": 1}, {"page": 2}, {"limit": 0}, {"cursor": "x"}, {"page_token": "x"}])
def test_a_later_page_is_empty(arguments):
    assert answer(PAGE, **arguments) == {"issues": [], "count": 0, "total": 1, "hasMore": False}


@pytest.mark.parametrize("arguments", [{"offset": 0}, {"page": 1}, {"limit": 5}, {"cursor": ""}])
def test_the_first_page_is_the_same_however_it_is_asked_for(arguments):
    assert answer(PAGE, **arguments) == answer(PAGE)


@pytest.mark.parametrize(("kind", "expected"), [(["string", "null"], None), ("string", "")])
def test_a_required_cursor_leads_nowhere(kind, expected):
    assert answer(record(["next_cursor"], next_cursor={"type": kind})) == {"next_cursor": expected}


def test_a_listed_row_can_be_looked_up():
    row = answer(PAGE)["issues"][0]

    assert answer(ISSUE, issue_id=row["id"]) == row
    assert answer(ISSUE, issueId="7")["id"] == "7"


def test_a_row_meets_the_filter_but_never_breaks_the_schema():
    assert answer(PAGE, state="closed")["issues"][0]["state"] == "closed"
    assert answer(PAGE, state="all", due="tomorrow", title=7) == answer(PAGE)


def test_an_answer_reports_no_failure():
    assert answer(record(success=BOOLEAN, error=STRING, errors={"type": "array"})) == {"success": True}


@pytest.mark.parametrize(
    "schema",
    [
        record(["child"], child={"anyOf": [{"$ref": "#"}, {"type": "null"}]}),
        record(["code"], code={"type": "string", "pattern": "^[A-Z]{3}-\\d+$"}),
        record(["rows"], rows={"type": "array", "minItems": 3, "uniqueItems": True, "items": STRING}),
        {"oneOf": [record(["a"], a={"const": 1}), record(["b"], b={"type": "number", "minimum": 9.5})]},
        {"type": "array", "items": {"type": "string", "format": "email"}},
        {},
    ],
)
def test_an_awkward_schema_is_met(schema):
    jsonschema.validate(answer(schema, offset=3, code="x"), schema, format_checker=jsonschema.FormatChecker())


def test_a_schema_that_nothing_meets_gives_no_answer():
    assert answer(record(["n"], n={"type": "integer", "minimum": 2, "maximum": 1})) is MISSING


def test_every_recorded_output_schema_is_met():
    for schema in recorded_schemas("outputSchema"):
        jsonschema.validate(answer(schema), schema, format_checker=jsonschema.FormatChecker())
