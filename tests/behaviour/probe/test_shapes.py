"""Recording the shape of answers, and telling a changed server from changed data."""

import json
import shlex

import pytest

from behaviour.probe import UNTIMED, Scripted, behaviour, finding, tool
from seatrial._behaviour.probe.changes import accept_answers, answer_changes
from seatrial._behaviour.probe.shapes import Declared, shape_of
from seatrial._calls.heuristics import says_nothing_was_found
from seatrial._core.errors import UsageError
from seatrial._snapshot.model import FullSnapshot

ROW = {"id": 1, "title": "a"}


def seen(answers, schema=None):
    one = {"name": "t", **({"outputSchema": schema} if schema else {})}
    return FullSnapshot(tools={"t": one}, shapes={"t": {"structured": shape_of(answers, Declared.by(one))}})


def changes(old, new, schema=None):
    found = answer_changes(seen(old, schema), seen(new, schema))
    return [(one.id.removeprefix("response."), "advisory" if one.advisory else one.severity) for one in found]


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ([{"rows": [ROW]}], [{"rows": []}]),
        ([{"rows": [ROW]}], [{"rows": None}]),
        ([{"rows": [ROW]}], [{"rows": [ROW, {"id": 2}]}]),
        ([{"rows": [ROW, {"id": 2}]}], [{"rows": [{"id": 3}]}]),
        ([ROW, {"id": 2}], [{"id": 3}]),
        ([{"id": 1, "next": None}], [{"id": 1}]),
        ([{"rows": [ROW], "nextCursor": "a"}], [{"rows": [ROW]}]),
        ([{"page": {"size": 2, "next_page_token": "a"}}], [{"page": {"size": 2}}]),
        ([{"id": 1}], [{"id": 1.5}]),
        ([{"id": 1, "extra": {"colour": "red"}}], [{"id": 1, "extra": {}}]),
        ([{"days": {"2025-01-01": 3}}], [{"days": {"2026-02-02": 4}}]),
        ([{"users": {"ann": ROW, "bob": ROW}}], [{"users": {"cy": ROW}}]),
        ([{"countsByUser": {"ann": 1}}], [{"countsByUser": {"bob": 2}}]),
        ([{"rates": {"USD": 1, "EUR": 2}}], [{"rates": {"JPY": 3, "CHF": 4}}]),
    ],
)
def test_other_data_is_no_change_in_either_direction(old, new):
    assert (changes(old, new), changes(new, old)) == ([], [])


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        ([ROW], [{"id": 1}], [("field-removed:t:/title", "breaking")]),
        ([{"id": 1, "next_run": "a"}], [{"id": 1}], [("field-removed:t:/next_run", "breaking")]),
        ([{"nextPage": "a"}], [{"nextPage": 1}], [("retyped:t:/nextPage", "breaking")]),
        ([{"id": 1}], [{}], [("field-removed:t:/id", "breaking")]),
        ([ROW], [{"id": 1, "name": "a"}], [("renamed:t:/title", "breaking")]),
        ([{"rows": [ROW]}], [{"rows": [ROW | {"id": "1"}]}], [("retyped:t:/rows/*/id", "breaking")]),
        ([{"rows": [ROW]}], [{"rows": ROW}], [("retyped:t:/rows", "breaking")]),
        ([{"rows": []}], [{"rows": "none"}], [("retyped:t:/rows", "breaking")]),
        ([ROW, {"id": 2}], [ROW | {"title": 5}], [("retyped:t:/title", "breaking")]),
        ([{"id": 1}], [{"id": 1}, {"id": "2"}], [("retyped:t:/id", "warning")]),
        ([{"u": {"ann": ROW, "bob": ROW}}], [{"u": {"cy": {"id": 1}}}], [("field-removed:t:/u/*/title", "breaking")]),
        ([{"id": 1}], [ROW], [("field-added:t:/title", "info")]),
        ([[{"id": 1}]], [[ROW]], [("field-added:t:/*/title", "advisory")]),
    ],
)
def test_a_changed_shape_is_found(old, new, expected):
    assert changes(old, new) == expected


def test_where_keys_may_be_data_the_fix_says_how_to_declare_them():
    before, after = [{"rows": [{**ROW, "votes": {"ann": 1, "bob": 2}}]}], [{"rows": [{"id": 1, "votes": {"ann": 1}}]}]
    fixes = {one.path: one.fix.partition("accept`.")[2] for one in answer_changes(seen(before), seen(after))}

    assert fixes == {
        "/rows/*/title": "",
        "/rows/*/votes/bob": " If the keys there are data, add /rows/*/votes to probe.tools.t.maps, and save again.",
    }


def test_an_output_schema_says_what_is_optional_and_the_rest_is_still_compared():
    free = {"properties": {"note": {"type": ["string", "number"]}, "data": {"type": "object"}}}
    schema = {"type": "object", "$ref": "#/$defs/free", "$defs": {"free": free}}

    assert changes([{"note": "a"}], [{}], schema) == changes([{}], [{"note": "a"}], schema) == []
    assert changes([{"note": "a"}], [{"note": 1}], schema) == []
    assert changes([{"data": ROW}], [{"data": {"id": 1}}], schema) == [("field-removed:t:/data/title", "breaking")]


@pytest.mark.parametrize(
    "key",
    [
        "42",
        "ann@mail.invalid",
        "notes/a.txt",
        "user_17",
        "Ann Lee",
        "9f86d081884c",
        "f3a9c1",
        "U024BE7LH",
        "2025-01-01",
    ],
)
def test_a_key_that_is_data_is_not_recorded(key):
    assert shape_of([{key: 1}]) == {"type": "object", "additionalProperties": {"type": "number"}}


def test_a_key_that_is_a_name_is_recorded():
    keys = [
        "id",
        "_id",
        "$ref",
        "sha256",
        "p95_ms",
        "line1",
        "Content-Type",
        "größe",
        "password",
        "facade",
        "totalNumberOfRowsInThisTable",
    ]

    assert list(shape_of([dict.fromkeys(keys, 1)])["properties"]) == sorted(keys)


def test_a_record_is_accepted_whole_or_not_at_all():
    before, after = seen([ROW]), seen([{"id": "1"}])
    found = answer_changes(before, after)

    assert accept_answers(before, after, found) == after
    assert accept_answers(before, after, []) == before
    with pytest.raises(UsageError, match="cannot be accepted without"):
        accept_answers(before, after, found[:1])


def test_the_baseline_holds_shapes_and_no_values(save, config, server, tmp_path):
    config(UNTIMED + "probe: {values: {query: zebra}, tools: {look: {maps: [/votes]}}}")
    answer = "text({'owner': 'Hopper', 'votes': {'grace': 1}, 'found': {arguments['query']: True}, 'at': time.time()})"
    command = server.serving(tool("look", answer))
    save(*command)
    first = (tmp_path / "seatrial-baseline.json").read_text()
    save(*command)

    assert (tmp_path / "seatrial-baseline.json").read_text() == first
    assert json.loads(first)["shapes"]["look"] == {
        "search": {"call": "answer", "characters": 1000, "rows": 1},
        "blocks": ["text"],
        "calls": {"boundary": "answer", "full": "answer", "minimal": "answer"},
        "text": {
            "type": "object",
            "properties": {
                "at": {"type": "number"},
                "found": {"type": "object", "additionalProperties": {"type": "boolean"}},
                "owner": {"type": "string"},
                "votes": {"type": "object", "additionalProperties": {"type": "number"}},
            },
            "required": ["at", "found", "owner", "votes"],
        },
    }


IMAGE = "{'content': [{'type': 'image', 'data': 'iVBORw0KGgo=', 'mimeType': 'image/png'}]}"
VERSIONS = {
    "renamed": ("text({'rows': [{'id': 1, 'title': 'a'}]})", "text({'rows': [{'id': 1, 'name': 'a'}]})"),
    "mirrored": ("structured({'id': 1, 'n': 2})", "structured({'id': 1})"),
    "prose": ("text({'id': 1})", "text('The id is 1.')"),
    "unstructured": ("structured({'id': 1})", "text({'id': 1})"),
    "picture": (IMAGE, "text('a picture')"),
    "broken": ("text('fine')", "error('the database is gone')"),
    "narrowed": ("text('fine')", "error('too many') if arguments.get('limit') == 50 else text('fine')"),
    "lenient": ("text('fine')", "text('fine')"),
    "emptied": ("text({'id': 1})", "{'content': []}"),
    "none_found": ("structured({'rows': [1]})", "text('No rows match your query.')"),
    "some_found": ("text('null')", "text({'id': 1})"),
    "reworded": ("text('42')", "text('forty-two')"),
    "flaky": ("text('fine')", "error('try again') if turn < 5 else text('fine')"),
    "now_and_then": ("text({'id': 1, 'hint': 'a'})", "text({'id': 1, **({'hint': 'a'} if turn > 7 else {})})"),
}
OLD = [tool(name, old) for name, (old, _) in VERSIONS.items()]
NEW = [tool(name, new, lenient=name == "lenient") for name, (_, new) in VERSIONS.items()]
CHANGES = [
    ("response.field-removed:mirrored:/n", "breaking", "counts"),
    ("response.format:picture:blocks", "breaking", "counts"),
    ("response.format:prose:text", "breaking", "counts"),
    ("response.format:unstructured:structured", "breaking", "counts"),
    ("response.invalid-accepted:lenient", "warning", "counts"),
    ("response.now-fails:broken", "breaking", "counts"),
    ("response.now-fails:narrowed", "breaking", "counts"),
    ("response.renamed:renamed:/rows/*/title", "breaking", "counts"),
]


def test_changed_answers_under_the_same_schemas_fail_a_check(check, save, server):
    save(*server.serving(*OLD))
    outcome = check(*server.serving(*NEW))

    assert (outcome.code, behaviour(outcome)) == (3, CHANGES)
    renamed = finding(outcome, "response.renamed:renamed:/rows/*/title")
    assert renamed["message"] == "its answer's rows[].title is renamed to name"
    assert renamed["witness"] == {"rows": [{"id": 1, "name": "a"}]}
    assert (
        finding(outcome, "response.now-fails:narrowed")["message"] == "used to answer, and now fails the boundary call"
    )


def test_an_old_server_shows_the_same_changes_as_its_baseline(check, server, tmp_path):
    old = Scripted(tmp_path, "old")
    old.serving(*OLD, tool("standing", lenient=True), tool("mended", "crash()"))
    outcome = check(
        "--against-server",
        shlex.join(old.command),
        *server.serving(*NEW, tool("standing", lenient=True), tool("mended")),
    )

    assert behaviour(outcome) == sorted([*CHANGES, ("response.invalid-accepted:standing", "warning", "advisory")])


def test_a_baseline_without_shapes_is_said_to_have_none_and_a_damaged_one_is_an_error(cli, check, server, tmp_path):
    command, path = server.serving(tool("look")), tmp_path / "seatrial-baseline.json"
    cli("baseline", "save", *command)
    outcome = check(*command)

    assert (outcome.code, outcome.json["notes"]) == (
        0,
        ["There are no earlier answers of look to compare with. `seatrial baseline save --probe` records them."],
    )
    path.write_text(json.dumps(json.loads(path.read_text()) | {"shapes": {"look": {"text": {"properties": 5}}}}))
    outcome = check(*command)
    assert (outcome.code, "the baseline is damaged: shapes.look" in outcome.text) == (4, True)


def test_the_page_changes_with_the_shape_and_not_with_the_data(cli, save, server):
    save(*server.serving(tool("look", "text({'rows': [{'id': 1}], 'owner': {'id': 1}})")))
    cli("docs", "--probe", "--", *server.command)

    def stale(answer):
        outcome = cli("docs", "--check", "--probe", *server.serving(tool("look", answer)))
        return outcome.code, outcome.out.splitlines()[1:]

    assert stale("text({'rows': [], 'owner': None})") == (0, [])
    assert stale("text({'rows': [{'id': 'a'}], 'owner': {'id': 1}})") == (
        1,
        ["- | `rows[].id` | `number` |", "+ | `rows[].id` | `string` |", "Run `seatrial docs --probe`, and commit it."],
    )


def test_an_empty_answer_is_known_in_words():
    empty = ["", "null", "No results found.", "Found 0 notes", "Note 'a' not found", "The list is empty", "(empty)"]
    others = ["Notes: 3", "The id is 1.", "0", "Nonesuch", '{"a": "not found"}', "No " + "more " * 50]

    assert list(filter(says_nothing_was_found, [*empty, *others])) == empty
