"""Each rule about what a tool does fires on its fault, and is silent on the same tool without it."""

import shlex
import sys

import pytest

import real_servers
import stateful_servers
from behaviour.probe import (
    LIST_ISSUES,
    TEXT,
    Scripted,
    behaviour,
    finding,
    get_issue,
    ids,
    probe_in,
    takes,
    tool,
)
from support import shared

LIMIT = {"type": "integer", "minimum": 1, "maximum": 50}
PAGED = takes(cursor=TEXT, limit=LIMIT)
FINE = "text({'total': 3})"
NO_TITLE = "Cannot read properties of undefined (reading 'title')"

# By the id of the finding: the tool's schema, its answer with the fault, and its answer without.
FAULTS = {
    "response.arguments-required:show_status": (
        takes(),
        f"{FINE} if 'arguments' in params else refuse('The call has no arguments.', -32602)",
        FINE,
    ),
    "response.optional-required:count_rooms:floor": (
        takes(floor={"type": "integer"}),
        f"{FINE} if 'floor' in arguments else error('floor is required')",
        FINE,
    ),
    "response.parameter-refused:count_visits:since": (
        takes(since=TEXT),
        f"error('since must be a date, as YYYY-MM-DD') if 'since' in arguments else {FINE}",
        f"{FINE} if arguments.get('since', '2025-01-15') == '2025-01-15' "
        "else error('since must be a date, as YYYY-MM-DD')",
    ),
    "response.value-refused:show_report:layout": (
        takes(layout={**TEXT, "enum": ["wide", "tall", "square"]}),
        f"error('Unsupported value') if arguments.get('layout') == 'tall' else {FINE}",
        f"error('No tall report was found') if arguments.get('layout') == 'tall' else {FINE}",
    ),
    "response.value-refused:show_chart:title": (
        takes(title={"type": ["string", "null"]}),
        f"error('Invalid input') if arguments.get('title', '') is None else {FINE}",
        FINE,
    ),
    "response.value-refused:show_table:width": (
        takes(width={"type": "integer", "default": 80}),
        f"error('Invalid input') if arguments.get('width') == 80 else {FINE}",
        FINE,
    ),
    "response.listed-not-found:get_issue": (
        takes("issue_id", issue_id=TEXT),
        "one_of([row for row in ISSUES if row['state'] == 'open'], 'id', arguments['issue_id'])",
        "one_of(ISSUES, 'id', arguments['issue_id'])",
    ),
    "response.internal-error:search_notes": (
        takes("query", query=TEXT),
        f"error('near \"s\": syntax error') if chr(39) in arguments['query'] else {FINE}",
        f"error('query must not hold a quote') if chr(39) in arguments['query'] else {FINE}",
    ),
    "response.internal-error:read_issue": (
        takes("issue_id", issue_id=TEXT),
        f"error({NO_TITLE!r}) if arguments['issue_id'] == ISSUES[5]['id'] "
        "else one_of(ISSUES, 'id', arguments['issue_id'])",
        "one_of(ISSUES, 'id', arguments['issue_id'])",
    ),
    "response.always-fails:show_weather": (takes(), "error('That went badly.')", FINE),
    "response.default-differs:list_colours:limit": (
        takes(limit={**LIMIT, "default": 8}),
        "text({'colours': [{'id': n} for n in range(30)][:arguments.get('limit', 4)]})",
        "text({'colours': [{'id': n} for n in range(30)][:arguments.get('limit', 8)]})",
    ),
    "response.limit-ignored:list_sizes": (
        takes(limit=LIMIT),
        "text({'sizes': [{'id': n} for n in range(9)]})",
        "text({'sizes': [{'id': n} for n in range(9)][:arguments.get('limit')]})",
    ),
    "response.page-repeats:list_repeated": (PAGED, "page(ISSUES, arguments, -1)", "page(ISSUES, arguments)"),
    "response.page-skips:list_skipped": (PAGED, "page(ISSUES, arguments, 1)", "page(ISSUES, arguments)"),
    "response.pages-endless:list_endless": (PAGED, "page(ISSUES, arguments, endless=True)", "page(ISSUES, arguments)"),
    "response.error-as-success:view_issue": (
        takes("issue_id", issue_id=TEXT),
        "text('Error: the lookup failed') if arguments['issue_id'] == ISSUES[2]['id'] "
        "else one_of(ISSUES, 'id', arguments['issue_id'])",
        "one_of(ISSUES, 'id', arguments['issue_id'])",
    ),
}


def probed(folder, side):
    tools = [tool(id.split(":")[1], answers[side], schema=schema) for id, (schema, *answers) in FAULTS.items()]
    server = Scripted(folder)
    return probe_in(folder, "--strict", *server.serving(LIST_ISSUES, *tools)), server


@pytest.fixture(scope="module")
def faulty(tmp_path_factory):
    return probed(tmp_path_factory.mktemp("faulty"), 0)


def test_each_fault_gives_one_warning(faulty):
    outcome, _ = faulty

    assert (outcome.code, behaviour(outcome)) == (2, [(id, "warning", "counts") for id in sorted(FAULTS)])


def test_the_same_tools_without_their_faults_give_none(tmp_path):
    outcome, _ = probed(tmp_path, 1)

    assert (outcome.code, behaviour(outcome), outcome.json["coverage"]["unreached"]) == (0, [], [])


@pytest.mark.parametrize(
    ("id", "witness"),
    [
        ("response.optional-required:count_rooms:floor", {}),
        ("response.value-refused:show_report:layout", {"layout": "tall"}),
        ("response.value-refused:show_chart:title", {"title": None}),
        ("response.internal-error:search_notes", {"query": "it's"}),
        ("response.internal-error:read_issue", {"issue_id": "ISS-4135"}),
        ("response.limit-ignored:list_sizes", {"limit": 1}),
    ],
)
def test_a_finding_shows_the_shortest_call_and_was_confirmed_by_a_repeat(faulty, id, witness):
    outcome, server = faulty

    assert finding(outcome, id)["witness"] == witness
    assert server.sent_to(id.split(":")[1]).count(witness) >= 2


def test_a_refusal_is_no_fault_for_a_value_that_the_server_never_offered(check, server):
    cell = f"error(f\"Expected one cell, got {{arguments['cell']!r}}.\") if 'cell' in arguments else {FINE}"
    style = f"error('Unknown style (Light1-21, Dark1-11).') if 'style' in arguments else {FINE}"
    styles = {**TEXT, "description": "A style (Light1-21, Dark1-11)."}
    tools = tool("show_cell", cell, schema=takes(cell=TEXT)), tool("show_table", style, schema=takes(style=styles))

    outcome = check("--strict", *server.serving(*tools))

    assert {"style": "Dark1-11"} in server.sent_to("show_table")
    assert (outcome.code, behaviour(outcome)) == (0, [])


def test_a_failure_that_does_not_come_again_is_no_finding(check, server):
    once = f"error({NO_TITLE!r}) if arguments['query'] == '50%' and calls.update(['50%']) is None and calls['50%'] == 1"
    outcome = check("--strict", *server.serving(tool("search", f"{once} else {FINE}")))

    assert {"query": "50%"} in server.sent_to("search")
    assert (outcome.code, behaviour(outcome)) == (0, [])


def test_an_answer_that_breaks_its_schema_for_one_row_is_found(check, server):
    gives = takes("id", "title", id=TEXT, title=TEXT)
    rows = "[row | {'title': None} if row is ISSUES[8] else row for row in ISSUES]"
    broken = get_issue(f"one_of({rows}, 'id', arguments['issue_id'], structured)", outputSchema=gives)
    sound = get_issue("one_of(ISSUES, 'id', arguments['issue_id'], structured)", "show_issue", outputSchema=gives)
    outcome = check(*server.serving(LIST_ISSUES, broken, sound))

    assert outcome.code == 3
    assert [(found["name"], found["witness"]) for found in outcome.json["findings"]] == [
        ("get_issue", {"issue_id": "ISS-4156"})
    ]


@pytest.mark.parametrize(("said", "is_a_fault"), [("Error: the disk is full", False), ("Error: unknown level", True)])
def test_a_text_may_start_with_the_label_that_the_call_chose(check, server, said, is_a_fault):
    schema = takes("level", level={**TEXT, "enum": ["debug", "error"]})
    answer = f"text({said!r} if arguments['level'] == 'error' else 'Debug: all is well')"
    outcome = check(*server.serving(tool("show_message", answer, schema=schema)))

    assert bool(ids(outcome)) is is_a_fault


def test_a_listed_value_is_not_blamed_for_the_refusal_of_another(check, server):
    answer = (
        "{'messages': []} if arguments.get('resourceId', '').isdigit() "
        "else refuse('Invalid resourceId: ' + arguments.get('resourceId', ''), -32602)"
    )
    arguments = [{"name": name, "required": True} for name in ("resourceType", "resourceId")]
    prompt = {"name": "resource-prompt", "arguments": arguments, "answer": answer}

    assert ids(check(*server.serving(prompts=[prompt], completions={"resourceType": ["Text", "Blob"]}))) == []


def test_a_polite_refusal_of_a_made_up_value_is_no_finding(check, server):
    words = ["No such order: a", "order_id must be a UUID", "Order 'a' was not found", "Pedido no encontrado: inválido"]
    schema = takes("order_id", order_id=TEXT)
    tools = [tool(f"get_order_{at}", f"error({said!r})", schema=schema) for at, said in enumerate(words)]
    tools.append(tool("get_order_by_code", "refuse('Order not found', -32603)", schema=schema))
    outcome = check("--strict", *server.serving(*tools))

    assert (outcome.code, behaviour(outcome), outcome.json["coverage"]["reached"]) == (0, [], [])


@pytest.mark.parametrize("words", ["401 Unauthorized: set WEATHER_API_KEY", "connect ECONNREFUSED 127.0.0.1:5432"])
def test_missing_credentials_or_a_service_that_is_down_give_one_message(check, server, words):
    failing = f"error({words!r})"
    tools = [tool("search", failing), tool("list_cities", failing, schema=takes()), get_issue(failing)]
    outcome = check(*server.serving(*tools, tool("show_version", schema=takes())))

    assert ids(outcome) == ["response.unavailable"]
    assert not [note for note in outcome.json["notes"] if "list_cities" in note]
    assert outcome.json["coverage"]["reached"] == ["show_version"]


@pytest.mark.parametrize(
    "broken",
    [tool("search", "refuse('Internal error', -32603)"), tool("search", "error('That went badly.')", schema=takes())],
    ids=["internal error", "isError"],
)
def test_a_tool_that_never_works_fails_a_strict_vet(cli, server, broken):
    outcome = cli("vet", "--probe", "--strict", "--idle", "0", "--format", "json", *server.serving(broken))
    status = {one["id"]: one["status"] for one in outcome.json["checks"]}["response"]

    assert (outcome.code, status) == (2, "warn")
    assert [found["name"] for found in outcome.json["findings"] if found["rule"].startswith("response.")] == ["search"]


def test_the_report_gives_a_command_that_repeats_a_failing_call(cli, config, server):
    names = ("response.internal-error:search_notes", "response.arguments-required:show_status")
    tools = [tool(id.split(":")[1], FAULTS[id][1], schema=FAULTS[id][0]) for id in names]
    tools.append(tool("list_skipped", "page(ISSUES, arguments, 1)", schema=PAGED))
    tools.append(tool("search_fatal", "crash() if arguments['query'] == '50%' else text('fine')"))
    report = cli("check", "--probe", "--strict", *server.serving(*tools)).out
    lines = [shlex.split(line)[2:] for line in report.splitlines() if line.strip().startswith("repeat: ")]
    # `call` always sends `arguments`, and one page shows no gap.
    fatal, quoted = sorted(lines)

    assert (fatal[1], quoted[1]) == ("search_fatal", "search_notes")
    assert "syntax error" in cli(*quoted).text
    assert "exited with code 7" in cli(*fatal).text


@pytest.mark.parametrize(
    ("case", "expected"),
    [
        (
            "optional-needed",
            ["response.optional-required:dough_formula:flour", "response.optional-required:rising_time:room"],
        ),
        ("enum-refused", ["response.value-refused:search_typefaces:sort_by"]),
        ("hyphen-query", ["response.internal-error:search_entries"]),
        ("arguments-omitted", ["response.arguments-required:search_trails"]),
        ("page-repeats", ["response.page-repeats:lookup_term"]),
        ("template-unreadable", ["response.listed-not-found:kitchen://book/apéritifs/{dish}"]),
    ],
)
def test_a_fault_from_a_public_report_is_found_and_its_healthy_twin_is_clean(check, case, expected):
    command = ("--strict", "--", sys.executable, "-S", shared("field", "faulty_server.py"), case)
    broken, healthy = check(*command), check(*command, "--healthy")

    assert (broken.code, ids(broken)) == (2, expected)
    assert (healthy.code, ids(healthy), healthy.json["coverage"]["unreached"]) == (0, [], [])


def stateful(name, folder, bug=None):
    real_servers.memory()  # this skips where the packages for Node are missing
    return ("--strict", "--", *stateful_servers.command(name, folder / "data", bug))


@pytest.mark.parametrize("name", stateful_servers.PROGRAMS)
def test_a_healthy_server_on_an_official_sdk_is_clean_and_every_tool_that_reads_is_reached(check, tmp_path, name):
    outcome = check("--min-coverage", "100", *stateful(name, tmp_path))

    assert (outcome.code, behaviour(outcome)) == (0, [])


@pytest.mark.parametrize(
    ("name", "bug", "expected"),
    [
        ("tracker", "sort-crashes", "response.internal-error:list_issues"),
        ("tracker", "prompt-count-refused", "response.parameter-refused:triage:max_issues"),
        ("tracker", "since-refused", "response.parameter-refused:project_report:since"),
        ("library", "more-never-ends", "response.pages-endless:listLoans"),
    ],
)
def test_a_planted_bug_gives_one_finding(check, tmp_path, name, bug, expected):
    """benchmarks/planted_bugs.py runs them all."""
    outcome = check(*stateful(name, tmp_path, bug))

    assert (outcome.code, ids(outcome)) == (2, [expected])
