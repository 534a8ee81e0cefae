import json
import subprocess

import pytest

import real_servers
from support import tool, web_server

SEARCH = tool("search", limit={"type": "integer", "maximum": 100})
CHANGES = {
    "none": [SEARCH],
    "info": [SEARCH, tool("count")],
    "warning": [{**SEARCH, "description": "Does two things."}],
    "breaking": [tool("search", limit={"type": "integer", "maximum": 50})],
}


@pytest.fixture
def saved(cli, scripted, tmp_path):
    """A project with a config and a baseline; its value is the baseline's path."""
    (tmp_path / "seatrial.yaml").write_text(
        json.dumps({"server": {"command": scripted.command[0], "args": scripted.command[1:]}})
    )
    scripted(tools=[SEARCH])
    assert cli("baseline", "save").code == 0
    return tmp_path / "seatrial-baseline.json"


def test_the_exit_code_is_the_worst_finding_at_or_above_fail_on(cli, scripted, saved):
    before = saved.read_bytes()
    codes = {}
    for change, tools in CHANGES.items():
        scripted(tools=tools)
        codes[change] = [cli("check").code] + [
            cli("baseline", "compare", "--fail-on", level).code for level in ("safe", "warning", "breaking", "never")
        ]

    assert codes == {"none": [0] * 5, "info": [1, 1, 0, 0, 0], "warning": [2, 2, 2, 0, 0], "breaking": [3, 3, 3, 3, 0]}
    assert saved.read_bytes() == before


def test_a_break_comes_with_its_proof(cli, scripted, saved):
    scripted(tools=CHANGES["breaking"], version="1.1.0")
    report = cli("check", "--format", "json").json

    assert (report["format"], report["verdict"], report["bump"]) == ("seatrial-report/1", "fail", "major")
    assert report["server"] == {"name": "scripted", "version": "1.1.0", "protocol": "2025-11-25"}
    [found] = report["findings"]
    assert found.pop("fix")
    assert found == {
        "id": "input.narrowed:search:/limit",
        "rule": "input.narrowed",
        "severity": "breaking",
        "kind": "tool",
        "name": "search",
        "path": "/limit",
        "message": "limit now stops at 50 (was 100)",
        "before": 100,
        "after": 50,
        "witness": {"limit": 51},
    }


def test_min_severity_hides_findings_but_not_their_verdict(cli, scripted, saved):
    scripted(tools=CHANGES["warning"])
    result = cli("check", "--min-severity", "breaking", "--format", "json")

    assert (result.code, result.rules, result.json["verdict"]) == (2, [], "warn")


def test_the_strict_policy_makes_an_added_tool_breaking(cli, scripted, saved):
    scripted(tools=CHANGES["info"])

    assert cli("check", "--policy", "strict", "--format", "json").rules == [("tool.added", "breaking")]


def test_check_starts_the_server_once_in_the_baselines_revision_and_calls_nothing(cli, scripted, saved):
    scripted(tools=[SEARCH], revisions=["2025-11-25", "2026-07-28"])

    assert cli("check").code == 0
    assert scripted.methods == ["initialize", "notifications/initialized", "tools/list"]


def test_a_server_that_left_the_baselines_era_is_followed(cli, scripted, saved):
    scripted(tools=[SEARCH], revisions=["2026-07-28"])
    result = cli("check", "--format", "json")

    assert (result.code, result.json["server"]["protocol"]) == (1, "2026-07-28")


def test_breaking_health_counts_and_lesser_health_only_under_strict(cli, scripted):
    assert cli("check", "--", *scripted(before="print('Ready', flush=True)")).code == 3

    undescribed = scripted(tools=[{"name": "search", "inputSchema": SEARCH["inputSchema"]}])
    lenient = cli("check", "--format", "json", "--", *undescribed)
    assert (lenient.code, lenient.json["verdict"]) == (0, "pass")
    assert {found["advisory"] for found in lenient.json["findings"]} == {True}
    assert cli("check", "--strict", "--", *undescribed).code == 2


def test_a_check_before_the_first_baseline_passes_and_names_the_next_step(cli, scripted):
    cli("init", "--", *scripted())
    result = cli("check")

    assert (result.code, "seatrial baseline save" in result.out) == (0, True), result


@pytest.mark.parametrize(
    ("flags", "env"), [(["--fail-on-drift"], {}), ([], {"CI": "true"}), (["--baseline", "seatrial-baseline.json"], {})]
)
def test_a_missing_baseline_is_an_error_when_one_is_expected(cli, scripted, flags, env):
    result = cli("check", *flags, "--", *scripted(), env=env)

    assert (result.code, result.out) == (4, "")
    assert result.err.splitlines() == [
        "error: there is no baseline at seatrial-baseline.json",
        "Save one with `seatrial baseline save`, and commit it.",
    ]


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda text: text[: len(text) // 2], "is cut off"),
        (lambda text: text.replace("baseline/1", "baseline/3"), "newer"),
    ],
)
def test_a_baseline_that_cannot_be_read_is_named_and_left_alone(cli, saved, damage, cause):
    cli("check")
    saved.write_text(damaged := damage(saved.read_text()))

    for command in (["check"], ["baseline", "save"], ["baseline", "accept"]):
        result = cli(*command)
        assert (result.code, cause in result.err, len(result.err.splitlines())) == (4, True, 2), result
    assert saved.read_text() == damaged
    assert [cli("baseline", "save", "--force").code, cli("check").code] == [0, 0]


def test_a_baseline_in_conflict_is_left_alone_until_it_is_saved_again(cli, saved):
    cli("check")
    whole = saved.read_text()
    saved.write_text(conflicted := f"<<<<<<< HEAD\n{whole}=======\n{whole}>>>>>>> other\n")

    for command in (["check"], ["baseline", "accept"]):
        result = cli(*command)
        assert (result.code, "git conflict markers" in result.err, len(result.err.splitlines())) == (4, True, 2), result
    assert saved.read_text() == conflicted
    assert (cli("baseline", "save").code, saved.read_text()) == (0, whole)


def test_a_server_that_cannot_be_had_is_named_and_leaves_the_baseline_alone(cli, scripted, saved):
    before = saved.read_bytes()
    with web_server(lambda request: (401, b"")) as locked:
        servers = {
            "command not found": ["--", "no-such-command-anywhere"],
            "connection refused": ["--url", f"http://127.0.0.1:{real_servers.free_port()}/mcp"],
            "HTTP 401": ["--url", locked.url],
        }
        for cause, server in servers.items():
            results = [cli("baseline", "save", *server), cli("check", *server), cli("vet", *server)]
            assert [(result.code, cause in result.err) for result in results] == [(4, True), (4, True), (3, True)]
    scripted(fail={"tools/list": {"code": -32603, "message": "no database"}})

    assert cli("baseline", "save").code == 4
    assert saved.read_bytes() == before


def test_a_failed_check_leaves_no_older_result_to_pass_by(cli, scripted, saved, tmp_path):
    assert cli("check", "--json", "report.json").code == 0
    scripted(before="sys.exit('boom')")
    failed = cli("check", "--json", "report.json", "--format", "json")

    assert (failed.code, failed.json["verdict"], failed.rules) == (4, "fail", [("run.error", "breaking")])
    assert json.loads((tmp_path / "report.json").read_text()) == failed.json
    assert cli("baseline", "compare").code == 4


def test_accept_takes_only_the_named_changes_and_keeps_the_reason(cli, scripted, saved):
    before = saved.read_bytes()
    scripted(tools=[*CHANGES["breaking"], tool("count")])
    cli("check")
    scripted(before="sys.exit('accept and compare must not start it')")

    assert "Would accept 2 changes" in cli("baseline", "accept", "--dry-run").out
    assert "Did you mean 'tool.added:count'?" in cli("baseline", "accept", "tool.added:cuont").err
    assert saved.read_bytes() == before
    assert cli("baseline", "accept", "tool.added:count", "--reason", "Asked for").code == 0
    assert cli("baseline", "compare", "--format", "json").rules == [("input.narrowed", "breaking")]
    assert "tool.added:count: Asked for" in cli("baseline", "show").out
    assert [cli("baseline", "accept").code, cli("baseline", "compare").code] == [0, 0]


def test_accept_will_not_undo_a_later_save(cli, scripted, saved):
    cli("check")
    scripted(tools=CHANGES["info"])
    cli("baseline", "save")

    assert "older than the baseline" in cli("baseline", "accept").err
    assert "older than the baseline" in cli("baseline", "compare").out


def test_no_other_output_can_replace_the_baseline_or_the_settings(cli, saved, tmp_path):
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    attempts = (["check", "--json", saved], ["snapshot", "-o", saved], ["check", "--trace", "seatrial.yaml"])

    assert [cli(*args).code for args in attempts] == [4, 4, 4]
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before
    assert (cli("baseline", "save", "other.json").code, (tmp_path / "other.json").read_bytes()) == (0, before[saved])


def test_a_value_that_differs_at_each_start_is_said_and_raises_no_drift(cli, scripted, saved):
    scripted(tools=[tool("search", session={"type": "string", "default": "s@PID@"})])

    assert "session > default differs" in cli("baseline", "save").out
    assert cli("check").code == 0


def test_config_can_leave_live_resources_out(cli, scripted, tmp_path):
    (tmp_path / "seatrial.yaml").write_text("baseline:\n  resources: false\n")
    cli("baseline", "save", "--", *scripted(resources=[{"uri": "a://1", "name": "one"}]))

    assert cli("check", "--", *scripted(resources=[{"uri": "a://2", "name": "two"}])).code == 0
    assert "resources/list" not in scripted.methods


def test_against_takes_a_git_ref_or_any_snapshot(cli, scripted, saved, tmp_path):
    git = ["git", "-c", "user.name=t", "-c", "user.email=t@example.invalid"]
    for words in (["init", "-q"], ["add", "."], ["commit", "-qm", "v1"]):
        subprocess.run([*git, *words], cwd=tmp_path, check=True)
    cli("snapshot", "-o", "v1.mcpc.json")
    scripted(tools=CHANGES["breaking"])
    cli("baseline", "save")

    references = ("HEAD", "HEAD:seatrial-baseline.json", "v1.mcpc.json", "no-such-ref")
    assert [cli("check", "--against", reference).code for reference in references] == [3, 3, 3, 4]
    assert cli("diff", "HEAD:seatrial-baseline.json", saved).code == 3
    assert ".seatrial" not in subprocess.check_output(["git", "status", "--short"], cwd=tmp_path, text=True)


def test_config_regrades_and_ignores(cli, scripted, saved, tmp_path):
    settings = json.loads((tmp_path / "seatrial.yaml").read_text())
    settings |= {"rules": {"tool.added": "warning"}, "ignore": [{"id": "input.narrowed:*:/limit", "reason": "Agreed"}]}
    (tmp_path / "seatrial.yaml").write_text(json.dumps(settings))
    scripted(tools=[*CHANGES["breaking"], tool("count")])
    result = cli("check", "--format", "json")

    assert (result.code, result.rules, result.json["bump"]) == (2, [("tool.added", "warning")], "minor")
    assert result.json["ignored"] == [{"id": "input.narrowed:search:/limit", "reason": "Agreed"}]


@pytest.mark.parametrize("name", ["old.json", "old.mcpc.json"])
def test_a_report_may_replace_a_report_but_never_a_snapshot(cli, saved, tmp_path, name):
    cli("snapshot", "-o", name, saved)
    before = (tmp_path / name).read_bytes()

    refused = cli("diff", name, name, "-o", name)

    assert (refused.code, "holds a baseline" in refused.err, (tmp_path / name).read_bytes()) == (4, True, before)
    reports = ("--json", "report.json", "--report", "mcpdiff:changes.json", "--report", "sarif:report.sarif")
    assert [cli("diff", name, name, *reports).code for _ in range(2)] == [0, 0]
