"""A release that fails or cuts short what the one before answered, against a baseline and against the old server."""

import shlex

import pytest

from behaviour.probe import ISSUES, LIST_ISSUES, TEXT, Scripted, behaviour, finding, get_issue, takes, tool

FOUND = "one_of(ISSUES, 'id', arguments['issue_id'])"
BODY = "one_of(ISSUES, 'id', arguments['issue_id'], lambda row: text(row | {{'body': ('It takes long. ' * 40){}}}))"
FIRST_FIVE = tool("list_issues", "text({'issues': ISSUES[:5]})", schema=takes())


@pytest.fixture
def against(check, server, tmp_path):
    def run(old_tools, new_tools, **script):
        old = Scripted(tmp_path, "old")
        old.serving(*old_tools)
        return check("--against-server", shlex.join(old.command), *server.serving(*new_tools, **script))

    return run


def test_a_tool_that_needs_an_id_and_has_stopped_answering_fails_against_a_baseline(check, save, server):
    save(*server.serving(LIST_ISSUES, get_issue()))
    broken = f"error('That went badly.') if arguments['issue_id'].startswith('ISS-') else {FOUND}"
    outcome = check(*server.serving(LIST_ISSUES, get_issue(broken)))

    assert (outcome.code, behaviour(outcome)) == (3, [("response.now-fails:get_issue", "breaking", "counts")])
    assert "ISS-" in finding(outcome, "response.now-fails:get_issue")["evidence"]


def test_a_field_that_only_a_real_id_shows_is_compared_with_the_baseline(check, save, server):
    save(*server.serving(LIST_ISSUES, get_issue()))
    thinner = "one_of(ISSUES, 'id', arguments['issue_id'], lambda row: text({'id': row['id'], 'state': row['state']}))"
    outcome = check(*server.serving(LIST_ISSUES, get_issue(thinner)))

    assert (outcome.code, behaviour(outcome)) == (
        3,
        [("response.field-removed:get_issue:/title", "breaking", "counts")],
    )


def test_a_fault_that_a_variation_shows_counts_only_if_the_baseline_lacks_it(check, save, server):
    choking = tool("search", "error('near \"s\": syntax error') if chr(39) in arguments['query'] else text('fine')")
    save(*server.serving(tool("search")))
    new = check(*server.serving(choking))
    save(*server.serving(choking))
    known = check(*server.serving(choking))

    assert (new.code, behaviour(new)) == (2, [("response.internal-error:search", "warning", "counts")])
    assert (known.code, behaviour(known)) == (0, [("response.internal-error:search", "warning", "advisory")])


def test_fewer_rows_than_the_baselines_count_only_where_a_change_in_the_tool_explains_them(check, save, server):
    save(*server.serving(LIST_ISSUES))
    limit = {"type": "integer", "minimum": 1, "default": 5}
    limited = tool("list_issues", "text({'issues': ISSUES[:arguments.get('limit', 5)]})", schema=takes(limit=limit))
    lifted = tool(
        "list_issues",
        "text({'issues': ISSUES[:arguments.get('limit')]})",
        schema=takes(limit={"type": "integer", "minimum": 1}),
    )

    assert behaviour(check(*server.serving(limited))) == [("response.cut-short:list_issues", "warning", "counts")]
    assert behaviour(check(*server.serving(lifted))) == []
    assert behaviour(check(*server.serving(FIRST_FIVE))) == []


def test_a_call_that_only_the_old_server_answers_is_shown(against):
    stricter = f"error('Closed issues are off limits.') if arguments['issue_id'] == ISSUES[2]['id'] else {FOUND}"
    outcome = against([LIST_ISSUES, get_issue()], [LIST_ISSUES, get_issue(stricter)])

    assert (outcome.code, behaviour(outcome)) == (3, [("response.now-fails:get_issue", "breaking", "counts")])
    assert finding(outcome, "response.now-fails:get_issue")["witness"] == {"issue_id": ISSUES[2]["id"]}


def test_rows_and_texts_that_are_only_the_start_of_the_old_servers_are_cut_short(against):
    outcome = against([LIST_ISSUES, get_issue(BODY.format(""))], [FIRST_FIVE, get_issue(BODY.format("[:100] + '...'"))])

    assert outcome.code == 2
    assert behaviour(outcome) == [
        ("response.cut-short:get_issue", "warning", "counts"),
        ("response.cut-short:list_issues", "warning", "counts"),
    ]


@pytest.mark.parametrize("rows", [ISSUES, ISSUES[4:], []], ids=["the same rows", "other rows", "no rows"])
def test_an_unchanged_server_passes_beside_the_old_one_whatever_its_data(against, rows):
    paged = tool("list_pages", "page(ISSUES, arguments)", schema=takes(cursor=TEXT))
    tools = [LIST_ISSUES, get_issue(), paged]
    outcome = against(tools, tools, data={"ISSUES": rows})

    assert (outcome.code, behaviour(outcome)) == (0, [])


def test_a_stricter_check_of_a_value_that_was_made_up_is_no_failure(against):
    stricter = tool("search", "text('fine') if arguments['query'] else error('query must not be empty')")

    assert behaviour(against([tool("search")], [stricter])) == []
