"""Habits of real servers that must neither keep a tool out of reach nor give a false finding."""

import pytest

from behaviour.fuzz import problems
from behaviour.probe import TEXT, Scripted, takes, tool

BY_ID = takes("job_id", job_id=TEXT)


@pytest.fixture
def server(tmp_path):
    return Scripted(tmp_path)


@pytest.fixture
def run(fuzz, server):
    return lambda *tools, calls=200, **script: (
        fuzz(server.serving(*tools, **script)[1:], "--disposable", calls=calls).json
    )


def writer(name, answer, schema=BY_ID):
    return tool(name, answer, schema=schema, annotations=None)


def after(earlier, answer="text('Done.')"):
    return f"{answer} if calls[{earlier!r}] and arguments['job_id'] == 'JB-71' else error('That cannot be done yet.')"


def test_a_tool_that_works_only_after_another_is_reached(run):
    report = run(
        writer("plan_work", "text({'job_id': 'JB-71'})", takes()),
        writer("add_remark", after("plan_work")),
        writer("mark_done", after("plan_work", "calls.update(['done']) or text('Done.')")),
        writer("approve_job", after("done")),
    )

    assert (report["coverage"]["unreached"], problems(report["findings"])) == ([], [])


def test_a_tool_that_never_gives_data_does_not_use_up_the_calls(run, server):
    names = tool("list_owners", "text([{'owner_id': f'OW-{n}'} for n in range(10, 60)])", schema=takes())
    barren = tool("get_plan", "error('No such plan.')", schema=takes("owner_id", "name", owner_id=TEXT, name=TEXT))
    makers = (writer(f"create_{thing}", "text('Done.')", takes("title", title=TEXT)) for thing in ("job", "tag", "van"))
    run(names, barren, *makers, calls=300)

    assert len(server.sent_to("get_plan")) < 100


def test_a_new_path_is_relative_if_its_description_says_so(fuzz, server, desk):
    path = {**TEXT, "description": "The new folder, relative to the vault."}
    command = server.serving(writer("create_folder", "text('Done.')", takes("path", path=path)))
    fuzz([*command[1:], desk.folder], "--disposable", calls=20)

    assert server.sent_to("create_folder")[0]["path"].isalpha()


def test_a_tool_that_lists_no_parameter_and_needs_some_is_reported(run):
    report = run(
        writer("edit_note", "error('Invalid arguments: operation is required')", takes()),
        writer("undo", "error('A change must be made before it can be undone.')", takes()),
    )

    assert problems(report["findings"]) == [("response.always-fails", "edit_note")]


def test_a_tool_that_takes_sql_is_reached(run):
    answer = "text('Done.') if arguments['query'].startswith('CREATE TABLE') else error('Not allowed.')"
    report = run(writer("create_table", answer, takes("query", query={**TEXT, "description": "The SQL."})), calls=40)

    assert report["coverage"]["reached"] == ["create_table"]


def test_a_slow_tool_is_not_called_to_watch_the_others(run, server):
    slow = tool("show_forecast", "time.sleep(3.05) or text('Rain.')", schema=takes())
    report = run(slow, tool("search"), writer("plan_work", "text('Done.')", takes()))

    assert len(server.sent_to("show_forecast")) == 1
    assert "No arguments were varied for show_forecast: each call takes 3 s or more." in report["notes"]


def test_a_read_may_change_what_the_server_says_of_itself(run):
    status = tool("get_server_info", "text({'searches': calls['search']})", schema=takes())

    assert problems(run(status, tool("search"))["findings"]) == []


@pytest.mark.parametrize(
    ("name", "parameter", "is_a_fault"), [("open_deck", "path", False), ("open_job", "title", True)]
)
def test_opening_a_file_is_no_write(run, name, parameter, is_a_fault):
    listing = tool("list_decks", f"text({{'open': calls[{name!r}]}})", schema=takes())
    report = run(listing, tool(name, schema=takes(parameter, **{parameter: TEXT})))

    assert problems(report["findings"]) == [("effects.read-only-writes", name)] * is_a_fault


def test_a_second_delete_that_finds_nothing_does_not_report_success(run):
    jobs = "[{'id': 'JB-71', 'title': 'Paint'}]"
    report = run(tool("list_jobs", f"text({jobs})", schema=takes()), writer("delete_job", "text('Job not found')"))

    assert (report["coverage"]["reached"], problems(report["findings"])) == (["list_jobs"], [])


def test_a_server_that_marks_no_error_is_not_started_again_for_each_tool(run, server):
    def starts(tools):
        failing = "text('Error: no such job' if arguments['job_id'] != 'a' else 'Done.')"
        report = run(*(writer(f"run_step_{letter}", failing) for letter in "bcdefghijk"[:tools]), calls=600)
        assert len(problems(report["findings"])) == tools
        return len(server.requests("initialize"))

    assert starts(10) < 2 * starts(4)


def test_a_thing_is_made_although_its_code_and_mail_address_must_be_new(run, server):
    taken = "error(f'{arguments[\"isbn\"]} already exists') if arguments['isbn'] == 'BK-101' else "
    once = "error('That address is in use.') if calls[arguments['email']] else calls.update([arguments['email']]) or "
    run(
        tool("list_books", "text([{'isbn': 'BK-101', 'title': 'Rope'}])", schema=takes()),
        writer("add_book", taken + "text('Done.')", takes("isbn", "title", isbn=TEXT, title=TEXT)),
        writer("add_member", once + "text('Done.')", takes("email", email=TEXT)),
        calls=60,
    )

    books, members = server.sent_to("add_book"), server.sent_to("add_member")
    assert any(one["isbn"] != "BK-101" for one in books[:2])
    assert members[0] != members[1]
    assert members[0]["email"].endswith("@example.invalid")


def test_a_memory_is_followed_from_remember_to_recall(run):
    memory = takes("key", "value", key=TEXT, value=TEXT)
    report = run(
        writer("remember", "KEPT.update({arguments['key']: ascii(arguments['value'])}) or text('Kept.')", memory),
        writer("recall", "text(KEPT.get(arguments['key'], 'Not found.'))", takes("key", key=TEXT)),
        data={"KEPT": {}},
    )

    assert problems(report["findings"]) == [("state.text-changed", "remember")]


def test_a_list_of_events_is_data_where_a_tool_makes_events(run):
    report = run(
        tool("list_events", "text([{'id': 'EV-101', 'title': 'Launch'}])", schema=takes()),
        writer("create_event", "text({'id': f'EV-{turn + 200}'})", takes("title", title=TEXT)),
    )

    assert problems(report["findings"]) == [("state.created-unlisted", "create_event")]


def test_a_delete_in_another_namespace_need_not_show_in_this_one(run, server):
    named = takes("name", name=TEXT, namespace=TEXT)
    report = run(
        tool("list_pods", "text([{'name': 'web-1', 'namespace': 'shop'}])", schema=takes(namespace=TEXT)),
        tool("get_pod", "one_of([{'name': 'web-1'}], 'name', arguments['name'])", schema=named),
        writer("delete_pod", "error('In use.') if arguments.get('namespace', 'shop') == 'shop' else text('OK')", named),
    )

    assert ("state.deleted-remains", "delete_pod") not in problems(report["findings"])
    assert any(one.get("namespace", "shop") != "shop" for one in server.sent_to("delete_pod"))


def test_a_call_that_fails_because_the_last_used_its_thing_up_is_no_fault(run):
    once = "text('Sent.') if turn == 1 else error('The cart is empty')"
    report = run(writer("send_cart", once, takes(note=TEXT, speed={**TEXT, "enum": ["slow", "fast"]})))

    assert (report["coverage"]["reached"], problems(report["findings"])) == (["send_cart"], [])


def test_a_field_that_follows_from_another_is_not_wiped(run):
    page = takes("id", id=TEXT, title=TEXT, slug=TEXT)
    edit = "arguments.get('title') and PAGE.update(title=arguments['title'], slug=arguments['title'][:10])"
    slug = "PAGE.update(slug=arguments.get('slug', PAGE['slug']))"
    report = run(
        tool("get_page", "one_of([PAGE], 'id', arguments['id'])", schema=takes("id", id=TEXT)),
        tool("list_pages", "text([PAGE])", schema=takes()),
        writer("update_page", f"({edit}) or {slug} or text('Done.')", page),
        data={"PAGE": {"id": "PG-101", "title": "Home", "slug": "home"}},
    )

    assert "state.other-field-lost" not in [rule for rule, _ in problems(report["findings"])]
    assert report["coverage"]["unreached"] == []


def test_parameters_whose_names_have_no_latin_word_are_fuzzed(run):
    fields = {"名前": TEXT, "場所": {**TEXT, "description": "The path of a file."}}
    names = ("create_page", "update_page", "move_page")
    adds = {"destructiveHint": False}
    tools = (tool(name, "text('Done.')", schema=takes("場所", **fields), annotations=adds) for name in names)

    assert run(*tools)["coverage"]["reached"] == sorted(names)
