"""Servers spell their ids, pages and errors in many ways. Each fault is found, and its sound twin is left alone."""

import shlex

import pytest

from behaviour.probe import TEXT, Scripted, behaviour, takes, tool
from seatrial._calls.complaints import Complaint, example_values, listed_values
from seatrial._calls.rows import main_list, rows_in

NUMBER = {"type": "integer"}
START, SIZE = "int(arguments.get('cursor') or 0)", "max(1, arguments.get('limit', 5))"


def lister(name, rows):
    return tool(name, f"text({rows!r})", schema=takes())


def pager(name, rows, step=0, **properties):
    """As in GraphQL, the last page has a cursor too."""
    page = "{'edges': rows[at:end], 'pageInfo': {'hasNextPage': end < len(rows), 'endCursor': str(end + %d)}}"
    answer = f"text((lambda rows, at, end: {page % step})({rows}, {START}, {START} + {SIZE}))"
    return tool(name, answer, schema=takes(cursor=TEXT, limit=NUMBER, **properties))


@pytest.fixture
def found(check, server):
    def run(*tools, **script):
        outcome = check(*server.serving(*tools, **script))
        return [id.removeprefix("response.") for id, _, _ in behaviour(outcome)], outcome.json["coverage"]["unreached"]

    return run


@pytest.mark.parametrize(
    ("text", "field", "values"),
    [
        ("column  type\n------  ----\nplaced  date\ntotal   real", "column", ["placed", "total"]),
        ("NAME     READY\nweb-one  1/1\nweb-two  0/1", "name", ["web-one", "web-two"]),
        ("┌─────┬─────┐\n│ tag │ use │\n├─────┼─────┤\n│ red │ few │\n└─────┴─────┘", "tag", ["red"]),
        (" tag | use\n-----+----\n red | few", "tag", ["red"]),
        ("[{'id': 4, 'note': None}, {'id': 9, 'note': 'x'}]", "id", [4, 9]),
        ("Known tables: orders, refunds.", "table", ["orders", "refunds"]),
        ("# Soups\n\n1. Leek (ID: r20)\n   - hot\n   - thin\n   - cheap\n2. Pea (ID: r33)", "id", ["r20", "r33"]),
        ("# Soups\n- Leek\n- Pea", "name", ["Leek", "Pea"]),
    ],
)
def test_rows_are_read_from_text(text, field, values):
    rows = main_list(rows_in({"content": [{"type": "text", "text": text}]}, ("thing",)))

    assert [row.fields[field] for row in rows] == values


@pytest.mark.parametrize(
    ("text", "meaning"),
    [
        ("type NoneType doesn't define __round__ method", "is_defect"),
        ("(psycopg2.errors.StringDataRightTruncation) value too long", "is_defect"),
        ("sql: Scan error on column index 3", "is_defect"),
        ("Index -1 out of bounds for length 0", "is_defect"),
        ("An error occurred invoking 'ListAssets'.", "is_defect"),
        ("Lookup failed: 'histogram'", "is_defect"),
        ("invalid literal for int() with base 10: 'x'", "is_conversion_error"),
        ("Database query failed", "is_breakdown"),
        ("channel_not_found", "is_not_found"),
        ("Please log in first.", "lacks_credentials"),
        ("Cannot divide by zero", None),
        ("Input should be a valid string [input_value=None, input_type=NoneType]", None),
        ("Search error: letters and digits, nothing else", None),
        ("The page token has expired", None),
    ],
)
def test_an_error_is_understood(text, meaning):
    meanings = ("is_defect", "is_conversion_error", "is_breakdown", "is_not_found", "lacks_credentials")

    assert [one for one in meanings if getattr(Complaint(text, {}), one)] == [meaning] * bool(meaning)


@pytest.mark.parametrize(
    ("text", "listed", "examples"),
    [
        ("Selector not supported: Pending", [], []),
        ("That reference isn't one of ours.", [], []),
        ("x is not one of red, blue", ["red", "blue"], ["red", "blue"]),
        ("Cannot sort so. Columns: placed_on, total", [], ["placed_on", "total"]),
    ],
)
def test_values_are_taken_from_an_error(text, listed, examples):
    assert (listed_values(text), example_values(text)) == (listed, examples)


def test_pages(found):
    rows = "[{'id': n, 'title': ['red mug', 'red cap', 'blue pen'][n % 3]} for n in range(12)]"
    matching = f"row for row in {rows} if arguments.get('query', '') in row['title']"
    careful, forgetful = f"[{matching}]", f"[{matching} or arguments.get('cursor')]"

    assert found(
        pager("list_sound", careful, query=TEXT),
        pager("list_skipping", rows, step=1),
        pager("list_forgetful", forgetful, query=TEXT),
        pager("list_growing", "[{'id': n} for n in range(10 + turn, 0, -1)]"),
    ) == (["page-skips:list_skipping", "page-strays:list_forgetful"], [])


def test_ids_are_matched_under_other_names(found):
    def getter(name, parameter, value):
        answer = f"text('fine') if arguments['{parameter}'] == {value!r} else error('No.')"
        return tool(name, answer, schema=takes(parameter, **{parameter: TEXT}))

    assert found(
        lister("list_products", [{"sku": "SK-001", "name": "Mug"}]),
        lister("list_messages", [{"uid": 5, "thread": "tf"}]),
        getter("get_product", "product", "SK-001"),
        getter("get_thread", "thread_id", "tf"),
        getter("get_order", "order_id", "o17"),
        resources=[{"uri": "shop://orders/o17", "name": "The last one", "answer": "{'contents': []}"}],
    ) == ([], [])


def test_a_listed_thing_is_denied_in_any_words(found):
    pods = [{"metadata": {"name": name}} for name in ("web-1", "job-2")]
    known, by_name = "arguments['name'] in ('web-1', 'job-2')", takes("name", name=TEXT, previous={"type": "boolean"})

    assert found(
        lister("list_pods", pods),
        tool("get_pod", "text('fine') if arguments['name'] == 'web-1' else error('Unbekannt.')", schema=by_name),
        tool(
            "read_pod",
            f"text('fine') if {known} and not arguments.get('previous') else error('Not found')",
            schema=by_name,
        ),
    ) == (["listed-not-found:get_pod"], [])


def test_values_that_only_prose_lists(found):
    def chooser(name, accepted, message, description=""):
        answer = f"text('fine') if arguments['line'] in {accepted!r} else error({message!r})"
        return tool(name, answer, schema=takes("line", line=TEXT | {"description": description}))

    assert found(
        chooser("by_error", ("red", "blue"), "Valid lines: red, blue, grey"),
        chooser("by_description", ("red", "blue"), "Nope", "One of: red, blue, grey"),
        chooser("by_both", (), "line must be red or blue", "red or blue"),
        chooser("by_kind", (), "line must be short or numeric"),
    )[0] == ["parameter-refused:by_both:line", "value-refused:by_description:line", "value-refused:by_error:line"]


def test_a_failure_with_no_reason_and_fair_refusals(found):
    unit = {"type": "string", "enum": ["m", "ft", "kg"]}
    refusal = "error('Cannot convert {source_unit} to {target_unit}'.format(**arguments))"
    is_same_kind = "(arguments['source_unit'] == 'kg') == (arguments['target_unit'] == 'kg')"

    assert found(
        tool("search", "error('Search failed') if '%' in arguments['query'] else text('fine')"),
        tool(
            "convert",
            f"text('fine') if {is_same_kind} else {refusal}",
            schema=takes("source_unit", "target_unit", source_unit=unit, target_unit=unit),
        ),
        tool("current_job", "error('No job is running.')", schema=takes()),
        tool("get_last_error", "text('TypeError: x is not a function')", schema=takes()),
    )[0] == ["internal-error:search"]


def test_another_server_with_other_rows_is_no_fault(check, server, tmp_path):
    def notes(*ids):
        answer = f"text('fine') if arguments['note_id'] in {ids!r} else error('Not found')"
        return lister("list_notes", [{"id": id} for id in ids]), tool(
            "get_note", answer, schema=takes("note_id", note_id=TEXT)
        )

    old = Scripted(tmp_path, "old")
    old.serving(*notes("n-1", "n-2"))

    assert behaviour(check("--against-server", shlex.join(old.command), *server.serving(*notes("n-8", "n-9")))) == []


def test_a_description_explains_a_shorter_answer(check, save, server):
    long, short = (tool("get_terms", f"text('some words ' * {times})", schema=takes()) for times in (90, 9))
    save(*server.serving(long))

    assert behaviour(check(*server.serving(short))) == []
    assert behaviour(check(*server.serving(short | {"description": "Long terms are truncated."}))) == [
        ("response.cut-short:get_terms", "warning", "counts")
    ]
