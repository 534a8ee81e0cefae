"""The run as a whole: its seed, bound, reports, endings and saved file, from the command, library and fixture."""

import json
import signal
import subprocess
import sys
from xml.etree import ElementTree

import pytest

import seatrial
from behaviour.fuzz import NOTES, contents, problems
from support import SEATRIAL, clean_env, is_running, wait_for

LOST = "state.update-lost:update_note"
EDITS = ("list_notes", "get_note", "create_note", "update_note")


@pytest.mark.usefixtures("bubblewrap")
def test_the_same_seed_makes_the_same_calls_and_report(desk, fuzz):
    def run(seed):
        (desk.logs / "calls").write_text("")
        flags = ("--sandbox", "--writable", desk.logs, "--seed", seed)
        report = fuzz(desk.command(EDITS, "update-lost"), *flags, calls=250).json
        calls = [(call["tool"], call["arguments"]) for call in desk.calls if "seatrial-" not in json.dumps(call)]
        return {key: value for key, value in report.items() if key not in ("duration_seconds", "generated_at")}, calls

    first, again, other = run(7), run(7), run(8)

    assert first == again
    assert first[1] != other[1]
    assert (first[0]["seed"], [found["id"] for found in first[0]["findings"]]) == (7, [LOST])


@pytest.mark.parametrize("most", [1, 2, 25, 90])
def test_max_calls_bounds_every_call_proofs_included(desk, fuzz, most):
    report = fuzz(desk.command(NOTES, "update-lost", "unlisted", "text-changed"), "--disposable", calls=most).json

    assert 0 < len(desk.calls) == report["calls"] <= most
    assert any("--max-calls" in note for note in report["notes"])


def test_a_failure_is_shrunk_and_printed_with_its_seed_in_every_format(desk, cli):
    formats = ["markdown", "json", "junit", "sarif", "github", "compact", "mcpdiff", "html"]
    flags = [f"--report={name}:report.{name}" for name in formats]
    command = desk.command(NOTES, "text-changed")

    outcome = cli("fuzz", "--disposable", "--seed", 31, "--max-calls", 150, *flags, "--", *command)

    reports = {name: (desk.work / f"report.{name}").read_text("utf-8") for name in formats}
    (found,) = json.loads(reports["json"])["findings"]
    steps = [line.split()[1] for line in found["evidence"].splitlines() if line[0].isdigit()]
    assert (outcome.code, steps) == (0, ["create_note", "get_note"])
    assert len(found["witness"]["body"]) < 20
    assert not found["witness"]["body"].isascii()
    assert "--seed 31" in outcome.out
    assert [name for name, text in reports.items() if "create_note" not in text] == []
    assert [one["ruleId"] for one in json.loads(reports["sarif"])["runs"][0]["results"]] == ["state.text-changed"]
    assert ElementTree.fromstring(reports["junit"]).findall(".//testcase")


def test_a_crash_is_reported_and_the_search_goes_on(desk, fuzz):
    outcome = fuzz(desk.command(NOTES, "crash", "update-lost"), "--disposable", calls=250)

    expected = [("response.crash", "create_note"), ("state.update-lost", "update_note")]
    assert (outcome.code, problems(outcome.json["findings"])) == (2, expected)
    assert "UnicodeEncodeError" in outcome.json["findings"][0]["evidence"]


@pytest.mark.skipif(sys.platform == "win32", reason="it sends SIGINT")
@pytest.mark.parametrize("leave", ["--disposable", "--sandbox"])
def test_ctrl_c_gives_the_report_so_far_and_leaves_no_process(desk, request, leave):
    import psutil

    flags = ["--format", "json", "--save-scenarios", "found.yaml", leave]
    if leave == "--sandbox":
        request.getfixturevalue("bubblewrap")
        flags += ["--writable", str(desk.logs)]
    command = desk.command((*NOTES, "preview_note"), "read-only-writes", hang="delete_note")
    options = {"cwd": desk.work, "env": clean_env(TMPDIR=str(desk.temporary)), "stdout": subprocess.PIPE}
    with subprocess.Popen([SEATRIAL, "fuzz", *flags, "--", *command], **options) as run:
        try:
            wait_for(lambda: desk.sent_to("delete_note"))
            children = psutil.Process(run.pid).children(recursive=True)
        finally:
            run.send_signal(signal.SIGINT)
        report = json.loads(run.stdout.read())

    assert (run.returncode, report["interrupted"]) == (130, True)
    assert problems(report["findings"]) == [("effects.read-only-writes", "preview_note")]
    assert "effects.read-only-writes:preview_note" in (desk.work / "found.yaml").read_text()
    assert children
    assert [child for child in children if is_running(child.pid)] == []
    assert contents(desk.temporary) == {}


def test_a_server_over_http_is_fuzzed_on_the_users_word(desk, cli):
    with subprocess.Popen(desk.command(NOTES, "update-lost", port=0), stdout=subprocess.PIPE) as server:
        try:
            url = f"http://127.0.0.1:{int(server.stdout.readline())}/mcp"
            outcome = cli("fuzz", "--disposable", "--strict", "--max-calls", 150, "--format", "json", "--url", url)
        finally:
            server.kill()

    assert (outcome.code, [found["id"] for found in outcome.json["findings"]]) == (2, [LOST])
    assert outcome.json["coverage"]["unreached"] == []


def test_saving_again_adds_only_what_is_new(desk, fuzz, cli):
    saved, mine = desk.work / "found.yaml", "# Mine\nscenarios:\n  - tool: list_notes"
    saved.write_text(mine)

    for bugs in (["update-lost"], ["update-lost", "unlisted"]):
        fuzz(desk.command(EDITS, *bugs), "--disposable", "--save-scenarios", saved, calls=150)

    text = saved.read_text("utf-8")
    assert text.startswith(mine)
    assert [text.count(f"id: {id}") for id in (LOST, "state.created-unlisted:create_note")] == [1, 1]


@pytest.mark.parametrize("name", ["notes.txt", "missing/found.yaml"])
def test_a_file_that_cannot_take_scenarios_is_refused_before_any_call(desk, cli, name):
    (desk.work / "notes.txt").write_text("Buy rope\n")
    (desk.work / "missing").write_text("a file, where a folder is needed")

    outcome = cli("fuzz", "--disposable", "--max-calls", 9, "--save-scenarios", name, "--", *desk.command(NOTES))

    assert (outcome.code, desk.calls, (desk.work / "notes.txt").read_text()) == (1, [], "Buy rope\n")
    assert name.partition("/")[0] in outcome.err


def test_a_server_that_does_not_start_exits_3(cli):
    assert cli("fuzz", "--disposable", "--", sys.executable, "-c", "pass").code == 3


def test_the_library_gives_the_report(desk, monkeypatch):
    monkeypatch.chdir(desk.work)

    report = seatrial.fuzz(desk.command(EDITS, "update-lost"), disposable=True, seed=3, max_calls=120)

    assert [found.id for found in report.findings] == [LOST]
    assert (report.details["seed"], report.details["calls"]) == (3, len(desk.calls))


@pytest.mark.parametrize("options", [{"max_calls": 0}, {"max_calls": -5}, {"max_calls": "9"}, {"seed": None}])
def test_the_library_refuses_a_wrong_number_before_any_call(desk, options):
    with pytest.raises(seatrial.SeatrialError, match=next(iter(options))):
        seatrial.fuzz(desk.command(EDITS), **options)

    assert desk.calls == []


@pytest.mark.parametrize(("bugs", "code"), [((), 0), (("update-lost",), 1)])
def test_the_fixture_fails_on_a_warning(desk, bugs, code):
    command = desk.command(EDITS, *bugs)
    (desk.work / "seatrial.yaml").write_text(json.dumps({"server": {"command": command[0], "args": command[1:]}}))
    test = "def test_it(seatrial):\n    seatrial.assert_survives_fuzzing(disposable=True, max_calls=120)\n"
    (desk.work / "test_server.py").write_text(test)

    words = [sys.executable, "-m", "pytest", "-p", "seatrial.pytest_plugin"]
    env = clean_env(PYTEST_DISABLE_PLUGIN_AUTOLOAD="1")
    run = subprocess.run(words, cwd=desk.work, env=env, capture_output=True, text=True)

    assert (run.returncode, LOST in run.stdout) == (code, bool(bugs)), run.stdout + run.stderr
