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
        ("4101\tLeek\n4102\tPea", "id", ["4101", "4102"]),
        ("Thing 7: Leek\n---\nThing 12: Pea", "id", ["7", "12"]),
        ("- [Leek soup](shop://things/leek)\n- [Pea](shop://things/pea)", "id", ["leek", "pea"]),
        ("Cooks:\n- @ann\n- @tom.lee\n- @scope/kit", "name", ["ann", "tom.lee", "@scope/kit"]),
        ("hats, mugs", "thing", ["hats", "mugs"]),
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
        ('{"error": {"code": "NOT_FOUND", "message": "Gone"}, "trace": "TypeError"}', "is_not_found"),
        ('{"ok": false, "error": "Search failed", "request_id": "r1"}', "is_breakdown"),
        ("An unexpected error occurred while we looked through your notes. Try again.", "is_breakdown"),
        ("MCP error -32602: Output validation error: Invalid structured content for tool x", "is_defect"),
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


@pytest.mark.parametrize(
    ("text", "key", "value"),
    [
        ("Saved retry", "name", "retry"),
        ("Created notes/plan.md", "path", "notes/plan.md"),
        ("Moved a.md to b.md", "path", "b.md"),
        ('Added "Buy rope" with id 4d31ac', "name", "Buy rope"),
    ],
)
def test_a_report_of_work_names_its_thing(text, key, value):
    (row,) = rows_in({"content": [{"type": "text", "text": text}]}, ("note",))

    assert row.fields[key] == value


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


ROWS = "[{'id': 100 + n} for n in range(11)]"


def test_a_cursor_is_followed_under_any_name(found):
    def prose(name, step=0, guard="True"):
        lines = f"''.join('#%d mug\\n' % row['id'] for row in {ROWS}[at:end])"
        more = f"'Call again with after=\"%d\".' % (end + {step}) if end < 11 else ''"
        start = "int(arguments.get('after') or 0)"
        answer = f"(lambda at, end: text({lines} + ({more})))({start}, {start} + {SIZE}) if {guard} else error('Bad.')"
        after = TEXT | {"description": "From the previous page."}
        return tool(name, answer, schema=takes(after=after, limit=NUMBER))

    def by_id(name, sign):
        rest = f"[row for row in {ROWS} if row['id'] {sign} arguments.get('starting_after', 0)]"
        answer = f"text({{'data': {rest}[:{SIZE}], 'has_more': len({rest}) > {SIZE}}})"
        after = NUMBER | {"description": "The last id of the previous page."}
        return tool(name, answer, schema=takes(starting_after=after, limit=NUMBER))

    assert found(
        prose("list_sound"),
        prose("list_skipping", step=1),
        prose("list_refusing", guard="not arguments.get('after')"),
        by_id("list_after", ">"),
        by_id("list_from", ">="),
    ) == (["page-repeats:list_from", "page-skips:list_skipping", "value-refused:list_refusing:after"], [])


def test_a_link_to_the_next_page_is_never_sent(found, server):
    answer = f"text({{'rows': {ROWS}[:{SIZE}], 'next': 'http://127.0.0.1:9/rows?page=2'}})"

    assert found(tool("list_rows", answer, schema=takes(cursor=TEXT, limit=NUMBER))) == ([], [])
    assert "127.0.0.1" not in str(server.calls())


def test_page_numbers(found):
    def numbered(name, start="(page - 1) * size", pages="-(-11 // size)"):
        page = f"text({{'rows': {ROWS}[{start}:][:size], 'total_pages': {pages}}})"
        answer = f"(lambda page, size: {page})(arguments.get('page', 1), {SIZE})"
        return tool(name, answer, schema=takes(page=NUMBER | {"minimum": 1}, limit=NUMBER))

    assert found(
        numbered("list_sound"),
        numbered("list_late", start="page * size"),
        numbered("list_rounded", pages="max(1, 11 // size)"),
    ) == (["page-skips:list_late", "page-skips:list_rounded"], [])


def test_stored_text_may_open_like_a_failure(found):
    tickets = [{"id": 401, "subject": "Error: cannot log in"}, {"id": 402, "subject": "Slow export"}]

    def getter(name, first):
        answer = (
            f"text({first!r}) if arguments['ticket_id'] == 401 else one_of({tickets}, 'id', arguments['ticket_id'])"
        )
        return tool(name, answer, schema=takes("ticket_id", ticket_id=NUMBER))

    assert found(
        lister("list_tickets", tickets),
        getter("get_ticket", "Error: cannot log in\nStatus: new"),
        getter("get_ticket_log", "TypeError: x is not a function\n    at run (app.js:1:2)"),
        getter("read_ticket", "Failed to print\nStatus: new\nAssignee: nobody\nQueue: office"),
        getter("view_ticket", "Failed to load\nStatus: busy\nRequest ID: 7\nHint: wait"),
        getter("show_ticket", "Sorry, ticket 401 could not be loaded: timeout"),
    ) == (["error-as-success:show_ticket", "error-as-success:view_ticket"], [])


def test_a_member_that_needs_more_and_one_that_is_denied(found):
    def scoped(name, message):
        scope = {"type": "string", "enum": ["all", "team"]}
        answer = f"error({message!r}) if arguments.get('scope') == 'team' else text('fine')"
        return tool(name, answer, schema=takes(scope=scope, team_id=TEXT))

    assert found(
        scoped("get_asking", "Provide whose numbers to show."),
        scoped("get_terse", "Say whose."),
        scoped("get_empty", "No figures found for this scope"),
        scoped("get_denying", "Scope 'team' not found"),
    )[0] == ["value-refused:get_denying:scope"]


def test_faults_behind_a_filter_a_switch_a_date_and_a_gap(found):
    notes, broken = [{"id": f"n-{n}"} for n in range(3)], "error('list index out of range')"
    note = f"one_of({notes}, 'id', arguments['note_id'])"
    day = TEXT | {"description": "A day, YYYY-MM-DD"}

    assert found(
        lister("list_notes", notes),
        tool("find_cook", f"{broken} if '(' in arguments['name'] else text('fine')", schema=takes("name", name=TEXT)),
        tool(
            "get_note",
            f"{broken} if arguments == {{'note_id': 'n-2', 'full': True}} else {note}",
            schema=takes("note_id", note_id=TEXT, full={"type": "boolean"}),
        ),
        *(
            tool(name, f"error({message!r}) if 'day' in arguments else text('3')", schema=takes(day=schema))
            for name, message, schema in (
                ("count", "day must be YYYY-MM-DD", day),
                ("count_dated", "day must be a date", TEXT | {"format": "date"}),
                ("count_recent", "That date is too old", TEXT | {"format": "date"}),
                ("count_ahead", "day must be a date in the future (YYYY-MM-DD)", day),
                ("count_late", "day must be a number from 20 to 31", NUMBER),
            )
        ),
        tool(
            "show",
            "text('fine') if 'note_id' in arguments else error('Note None not found')",
            schema=takes(note_id=TEXT),
        ),
    )[0] == [
        "internal-error:find_cook",
        "internal-error:get_note",
        "optional-required:show:note_id",
        "parameter-refused:count:day",
        "parameter-refused:count_dated:day",
    ]


def test_an_optional_name_is_learned_from_its_error_however_much_else_is_known(found):
    answer = "text('fine') if arguments.get('tone', 'warm') == 'warm' else error('tone must be one of warm, formal')"
    letter = f"({answer}) if arguments['guest_id'].startswith('g-') else error('Not found')"

    assert found(
        lister("list_guests", [{"id": f"g-{n}"} for n in range(15)]),
        tool("get_letter", letter, schema=takes("guest_id", guest_id=TEXT, tone=TEXT)),
    ) == (["value-refused:get_letter:tone"], [])


def test_fair_refusals_of_a_sound_shop(found):
    orders = [{"id": f"o-{n}", "customer_id": f"c-{n}"} for n in range(3)]
    number, table = "arguments['order_id']", "arguments['table']"
    unshipped = f"error('Order %s is not shipped, so no parcel was found' % {number})"
    parcel = f"text('fine') if {number} == 'o-0' else {unshipped} if {number}[:2] == 'o-' else error('Order not found')"
    anyone = "text('fine') if {'c-0', 'o-0'} & set(arguments.values()) else error('Who?')"
    query = "text('fine') if arguments['query'] == 'sales' else error('Database error: syntax error')"

    assert found(
        lister("list_orders", orders),
        lister("list_tables", [{"name": "sales"}]),
        tool("get_parcel", parcel, schema=takes("order_id", order_id=TEXT)),
        tool("get_customer", anyone, schema=takes(id=TEXT, order_id=TEXT)),
        tool("read_rows", query),
        tool(
            "describe",
            f"text('fine') if {table} == 'sales' else error('no such table: ' + {table})",
            schema=takes("table", table=TEXT),
        ),
    ) == ([], [])


def test_several_ids_at_once_and_an_error_that_repeats_the_id(found):
    skus = {"type": "array", "items": TEXT}
    known = "text('fine') if set(arguments['skus']) <= {'MUG-RED', 'CAP-RED'} else error('Unknown')"
    stock = f"error('Incorrect number of bindings') if arguments['skus'][1:] else {known}"

    assert found(
        lister("list_products", [{"sku": "MUG-RED"}, {"sku": "CAP-RED"}]),
        tool("get_stock", stock, schema=takes("skus", skus=skus)),
        tool("get_price", "text({'error': 'no rate', **arguments})", schema=takes("sku", sku=TEXT)),
        tool(
            "get_import", "text({'status': 'failed', 'error': 'no rate', **arguments})", schema=takes("sku", sku=TEXT)
        ),
    )[0] == ["error-as-success:get_price", "internal-error:get_stock"]


def test_what_only_looks_like_a_cursor_is_none(found):
    def strict(name, answer, parameter, description):
        is_valid = f"arguments.get({parameter!r}, '1').isdigit() or arguments.get('cursor') == ''"
        refusal = f"text({answer!r}) if {is_valid} else error('Not valid.')"
        return tool(name, refusal, schema=takes(**{parameter: TEXT | {"description": description}}))

    assert found(
        strict("list_pages", "#101 mug\n#102 cap", "page", "The page number, for pagination."),
        strict("list_later", {"rows": [{"id": 1}], "has_more": False}, "after_id", "For pagination."),
        strict("list_editors", "#101 Vim: old\n#102 Cursor: an editor", "cursor", "Where to go on."),
        strict("list_hinting", {"rows": [{"id": 1}, {"id": 2}], "next": "Call get_row"}, "cursor", "Where to go on."),
    ) == ([], [])


def test_a_listed_thing_that_other_rows_refer_to_is_denied(found):
    kinds = ["hats", "mugs", "pens"]
    answer = "text('fine') if arguments['category'] in ('hats', 'mugs') else error('No such category')"

    assert found(
        lister("browse", [{"id": n, "category": kind} for n, kind in enumerate(kinds)]),
        lister("list_categories", kinds),
        tool("get_category", answer, schema=takes("category", category=TEXT)),
    ) == (["listed-not-found:get_category"], [])
