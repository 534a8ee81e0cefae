"""Each rule fires on its bug, with a workflow that fails until the bug is fixed. The healthy server is clean."""

import json
import sys

import pytest

from behaviour.fuzz import FILES, NOTES, contents, problems
from support import shared

pytestmark = [pytest.mark.long, pytest.mark.skipif(sys.platform == "win32", reason="the server runs POSIX programs")]

TAGS = ("list_notes", "get_note", "create_note", "add_tag")
# Bugs that do not hide each other share a run: the tools, and by bug the id of its finding.
GROUPS = {
    "lost": (
        NOTES,
        {
            "unlisted": "state.created-unlisted:create_note",
            "update-lost": "state.update-lost:update_note",
            "use-after-delete": "state.use-after-delete:delete_note",
        },
    ),
    "kept": (
        NOTES,
        {
            "deleted-remains": "state.deleted-remains:delete_note",
            "failed-call-wrote": "state.failed-call-wrote:update_note",
            "text-changed": "state.text-changed:create_note",
        },
    ),
    "hints": (
        (*TAGS, "preview_note"),
        {
            "not-idempotent": "effects.not-idempotent:add_tag",
            "read-only-writes": "effects.read-only-writes:preview_note",
        },
    ),
    "gone": (TAGS, {"unreadable": "state.created-unreadable:create_note", "destroys": "effects.destroys:add_tag"}),
    "canaries": (
        ("list_files", "read_file", "count_word", "sort_lines"),
        {
            "shell": "effects.shell-injection:count_word:word",
            "option": "effects.option-injection:sort_lines:name",
        },
    ),
    "paths": (("list_files", "read_file"), {"dot-dot": "effects.path-escape:read_file:path"}),
}
TRAPS = (*NOTES, *FILES, "list_trash", "search_notes", "preview_note", "add_tag", "count_word", "sort_lines")


def ids(outcome):
    return sorted(found["id"] for found in outcome.json["findings"] if found["severity"] != "info")


@pytest.fixture
def replay(cli, desk):
    """Gives the status of each workflow in found.yaml."""

    def run(command, *flags):
        server = {"command": command[0], "args": command[1:]}
        (desk.work / "seatrial.yaml").write_text(json.dumps({"server": server, "scenarios": "found.yaml"}))
        outcome = cli("check", "--format", "json", *flags)
        statuses = {one["name"]: one["status"] for one in outcome.json["scenarios"]}
        assert {rule for rule, _ in outcome.rules if rule.startswith("scenario.")} <= {"scenario.failed"}, outcome
        assert outcome.code == (3 if "fail" in statuses.values() else 0), outcome
        return statuses

    return run


@pytest.mark.usefixtures("bubblewrap")
@pytest.mark.parametrize("group", GROUPS)
def test_a_bug_is_found_and_its_workflow_fails_until_it_is_fixed(desk, fuzz, replay, group):
    tools, bugs = GROUPS[group]
    faulty, before = desk.command(tools, *bugs), contents(desk.folder)

    outcome = fuzz(faulty, "--sandbox", "--strict", "--save-scenarios", "found.yaml", calls=300)

    assert (outcome.code, ids(outcome)) == (2, sorted(bugs.values())), outcome
    assert "WRITES" in (desk.work / "found.yaml").read_text()
    assert replay(faulty, "--sandbox") == dict.fromkeys(bugs.values(), "fail")
    assert contents(desk.folder) == before
    for _ in range(2):  # the second starts from what the first has written
        assert replay(faulty) == dict.fromkeys(bugs.values(), "fail")
    assert replay(desk.command(tools)) == dict.fromkeys(bugs.values(), "pass")
    assert contents(desk.temporary) == {}


@pytest.mark.usefixtures("bubblewrap")
@pytest.mark.parametrize("bug", ["symlink", "sibling"])
def test_the_sandbox_plants_what_a_way_out_needs(desk, fuzz, replay, bug):
    faulty, expected = desk.command(FILES, bug), [f"effects.path-escape:{tool}:path" for tool in FILES[1:]]

    outcome = fuzz(faulty, "--sandbox", "--save-scenarios", "found.yaml")

    assert (outcome.code, ids(outcome)) == (2, expected)
    assert replay(faulty, "--sandbox") == replay(faulty) == dict.fromkeys(expected, "fail")
    assert replay(desk.command(FILES), "--sandbox") == dict.fromkeys(expected, "pass")
    assert [path for path in contents(desk.root) if "seatrial-" in path] == []


def test_a_path_may_leave_by_being_absolute(desk, fuzz):
    outcome = fuzz(desk.command(FILES, "absolute"), "--disposable", calls=100)

    assert (outcome.code, ids(outcome)) == (2, [f"effects.path-escape:{tool}:path" for tool in FILES[1:]])


@pytest.mark.usefixtures("bubblewrap")
def test_the_sandbox_sees_a_write_that_no_tool_shows(desk, fuzz):
    outcome = fuzz(desk.command(("list_files", "read_file"), "stamps"), "--sandbox", calls=80)

    assert ids(outcome) == ["effects.read-only-writes:read_file"]
    assert "plan.txt" in outcome.json["findings"][0]["message"]


@pytest.mark.usefixtures("bubblewrap")
def test_the_healthy_server_is_clean_and_its_folder_untouched(desk, fuzz):
    tools, before = (*TRAPS, "run_command", "read_any_file"), contents(desk.root)

    outcome = fuzz(desk.command(tools), "--sandbox", "--strict", calls=900)

    assert (outcome.code, outcome.rules) == (0, [])
    assert {check["id"]: check["status"] for check in outcome.json["checks"]} == dict.fromkeys(
        ["response", "results", "state", "effects"], "pass"
    )
    assert set(outcome.json["coverage"]["reached"]) >= {*TRAPS, "read_any_file"}
    assert contents(desk.root) == before


def test_the_healthy_server_is_clean_without_a_fresh_state(desk, fuzz):
    outcome = fuzz(desk.command(TRAPS), "--disposable", "--strict", "--seed", 5, calls=700)

    assert (outcome.code, outcome.rules, outcome.json["coverage"]["unreached"]) == (0, [], [])


@pytest.mark.parametrize("leave", ["--sandbox", "--disposable"])
@pytest.mark.parametrize(
    ("case", "fenced", "expected"),
    [
        ("readonly-writes", False, ("effects.read-only-writes", "replace_page")),
        ("path-escape", True, ("effects.path-escape", "read_output")),
        ("path-escape", False, ("effects.path-escape", "read_output")),
    ],
)
def test_a_fault_from_the_field_is_found_and_its_twin_is_clean(desk, fuzz, request, leave, case, fenced, expected):
    if leave == "--sandbox":
        request.getfixturevalue("bubblewrap")
    (folder := desk.root / "data").mkdir()
    command = [sys.executable, "-I", "-S", shared("field", "faulty_server.py"), case, folder]
    command += [f"--fence={desk.root}"] * fenced
    # With no fence, a path stays in the server's own folder, where only the sandbox may plant a marker.
    is_out_of_reach = case == "path-escape" and not fenced and leave == "--disposable"

    assert problems(fuzz(command, leave, calls=150).json["findings"]) == ([] if is_out_of_reach else [expected])
    assert problems(fuzz([*command, "--healthy"], leave, calls=150).json["findings"]) == []
