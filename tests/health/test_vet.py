"""What vet calls, what it leaves alone, and what its report says."""

import os
import sys

import pytest

from health import faulty, faulty_command, outcomes
from seatrial._calls.model import Ending, Purpose
from seatrial._calls.settings import ProbeSettings
from seatrial._core.errors import UnreachableError, UsageError
from seatrial._health.trials.environment import why_not_moved
from seatrial._health.trials.startup import cause_in
from seatrial._health.vet import VetOptions, run_vet, vet_snapshot
from seatrial._snapshot.model import create_snapshot
from seatrial._transport.server import Server, as_server
from seatrial._transport.transcript import Transcript

UNKNOWN = "seatrial_no_such_tool {}"
INVALID = ["{'text': {'wrong': ['type']}}", "{}"]


def vet(switches="", **options):
    return run_vet(faulty(switches), VetOptions(idle=0, **options))


def statuses(report):
    return {check.id: check.status for check in report.checks}


@pytest.mark.parametrize(
    ("switches", "options", "expected"),
    [
        ("dual", {}, [f"echo {arguments}" for arguments in INVALID]),
        ("unannotated", {"probe": True}, []),
        ("task-only", {"probe": True}, []),
        ("task-only", {"probe": True, "call": ("echo",)}, []),
        ("", {"probe": True, "calls": ProbeSettings(skip=("echo",))}, []),
        ("", {"probe": True, "skip": ("ec*",)}, []),
        ("", {"probe": True, "values": {"text": "hi"}}, [f"echo {a}" for a in (*INVALID, "{'text': 'hi'}")]),
    ],
)
def test_only_the_tools_that_may_be_called_are(tmp_path, switches, options, expected):
    vet(f"{switches} log={tmp_path / 'calls'}", **options)

    assert set((tmp_path / "calls").read_text().splitlines()) == {UNKNOWN, *expected}


def test_a_writing_tool_that_the_user_names_gets_one_valid_call_even_if_it_crashes(tmp_path):
    report = vet(f"dual crash-on-call log={tmp_path / 'calls'}", probe=True, call=("erase",), skip=("echo",))

    assert outcomes(report) == ["breaking errors.crash:erase:call"]
    assert (tmp_path / "calls").read_text().splitlines().count("erase {'text': 'a'}") == 1


def test_a_parameter_that_is_described_as_a_host_gets_loopback():
    results = []

    run_vet(faulty("takes-host"), VetOptions(idle=0, probe=True), results=results)

    targets = [result.case.arguments.get("target") for result in results]
    assert {target for target in targets if isinstance(target, str)} == {"localhost"}


@pytest.mark.parametrize(
    ("switches", "call", "expected"),
    [("", (), []), ("", ("echo",), []), ("crash-on-arguments", (), ["breaking errors.crash:echo:wrong-type"])],
)
def test_a_tool_that_stops_being_read_only_gets_no_further_call(tmp_path, switches, call, expected):
    server = faulty(f"turns {switches} log={tmp_path / 'calls'}", cwd=tmp_path)

    report = run_vet(server, VetOptions(idle=0, probe=True, call=call))

    calls = (tmp_path / "calls").read_text().splitlines()
    assert ([call for call in calls if call != UNKNOWN], outcomes(report)) == ([f"echo {INVALID[0]}"], expected)


def test_the_caller_gets_the_result_of_each_call_to_a_real_tool():
    results = []

    run_vet(faulty("crash-on-call"), VetOptions(idle=0, probe=True, call=("erase",), skip=("echo",)), results=results)

    assert [(result.case.name, result.case.purpose, result.ending, result.stderr) for result in results] == [
        *[("erase", Purpose.INVALID, Ending.TOOL_ERROR, "")] * 3,
        ("erase", Purpose.VALID, Ending.CRASH, "ZeroDivisionError\n"),
    ]


def test_results_are_not_ok_when_every_valid_call_fails():
    [check] = [check for check in vet("always-fails", probe=True).checks if check.id == "results"]

    assert (check.status, check.summary) == ("skipped", "every valid call failed")


def test_a_writing_tool_is_not_called_again_when_the_trials_run_one_at_a_time(tmp_path):
    switches = f"exclusive lock={tmp_path / 'lock'} log={tmp_path / 'calls'}"

    report = vet(switches, probe=True, call=("erase",), skip=("echo",))

    assert outcomes(report) == ["breaking startup.second-instance"]
    assert (tmp_path / "calls").read_text().splitlines().count("erase {'text': 'a'}") == 1


def test_no_calls_sends_no_tool_call_at_all_and_says_so():
    transcript = Transcript()
    options = VetOptions(idle=0, no_calls=True, probe=True, call=("*",))

    report = run_vet(faulty("dual crash-on-tool"), options, transcript=transcript)

    assert [entry for entry in transcript.entries if b"tools/call" in entry.data] == []
    assert (outcomes(report), statuses(report)["errors"]) == ([], "skipped")
    assert report.notes == ("No tool was called: --no-calls skipped the unknown-tool and invalid-arguments trials.",)


def test_without_calls_the_errors_check_still_fails_on_what_its_other_trials_find():
    assert statuses(vet("crash-on-unknown", no_calls=True))["errors"] == "fail"


def test_a_sound_server_passes_each_check_and_says_what_was_left_out():
    steps = []
    report = run_vet(faulty("dual unannotated"), VetOptions(idle=0), progress=steps.append)

    summaries = {check.id: check.summary for check in report.checks}
    assert list(statuses(report).items()) == [
        *((family, "pass") for family in ("handshake", "catalog", "errors", "wire")),
        ("results", "skipped"),
        *((family, "pass") for family in ("startup", "shutdown", "client", "poisoning", "stdout")),
    ]
    assert summaries["handshake"] == "faulty 1.0.0 speaks 2026-07-28 and 2025-11-25"
    assert summaries["errors"] == "refuses an unknown method and an unknown tool; invalid arguments skipped"
    assert report.notes == ("The invalid-arguments trial was skipped, since no tool is marked read-only.",)
    assert (list(report.details), list(report.after.tools)) == (
        ["clients", "context", "documentation"],
        ["echo", "erase"],
    )
    assert "sending an unknown method" in steps


def test_a_server_that_dies_at_start_gets_one_finding_and_no_other_check():
    report = vet("needs-variable")

    [found] = report.findings
    assert (found.message, found.evidence, found.fix) == (
        "the server exited with code 1 before it answered initialize: it seems to need the variable NOTES_API_KEY",
        "stdout: Starting up\nstderr: Error: NOTES_API_KEY environment variable is required",
        "Pass it with --env NAME=VALUE.",
    )
    assert {family for family, status in statuses(report).items() if status != "skipped"} == {"startup"}


def test_output_is_quoted_with_the_call_that_caused_it_and_a_fix_in_the_servers_language():
    [found] = vet("print-in-call", probe=True).findings

    assert (found.message, found.evidence) == (
        "stdout holds text that is not a message, during a call to echo",
        "echoing",
    )
    assert "In Python, use print(..., file=sys.stderr)" in found.fix


def test_a_flood_is_one_finding_that_names_the_limit(monkeypatch):
    monkeypatch.setattr("seatrial._core.limits.MESSAGES", 2_000)

    report = vet("flood")

    assert outcomes(report) == ["breaking wire.limit"]
    assert "more than the limit of 2,000 messages" in report.findings[0].message


def test_an_inherited_pythonunbuffered_is_not_passed_on(monkeypatch):
    monkeypatch.setenv("PYTHONUNBUFFERED", "1")
    server = as_server([sys.executable, "-S", "-c", "import sys; sys.exit(f'direct: {sys.stdout.write_through}')"])

    assert [found.evidence for found in run_vet(server).findings] == ["stderr: direct: False"]


def test_a_launcher_that_hands_on_stdin_is_not_taken_for_a_child():
    server = Server(command="sh", args=["-c", '"$@"; true', "sh", *faulty_command("")])

    assert outcomes(run_vet(server, VetOptions(idle=0))) == []


def test_relative_paths_still_work_in_another_folder(monkeypatch):
    python, _, script = faulty_command("")
    monkeypatch.chdir(os.path.dirname(script))

    report = run_vet(as_server([python, "-S", os.path.basename(script)]), VetOptions(idle=0))

    assert (outcomes(report), report.notes) == ([], ())


def test_a_command_that_only_the_shell_finds_gets_advice(tmp_path, monkeypatch):
    (tmp_path / "notes-server").symlink_to(os.path.realpath(sys.executable))
    monkeypatch.setenv("PATH", f"{tmp_path}{os.pathsep}{os.environ['PATH']}")

    report = run_vet(as_server(["notes-server", *faulty_command("")[1:]]), VetOptions(idle=0))

    assert outcomes(report) == ["info startup.desktop-path"]


@pytest.mark.parametrize(
    ("command", "is_moved"),
    [
        ("node dist/index.js", True),
        ("python -m notes", True),
        ("./notes-server", True),
        ("npx notes", False),
        ("uv run notes", False),
        ("docker run -i -v .:/data notes", False),
        ("bash start.sh", False),
        ("node --import tsx index.ts", False),
    ],
)
def test_a_command_is_started_elsewhere_only_if_it_would_be_the_same_server(command, is_moved):
    assert (why_not_moved(as_server(command)) == "") is is_moved


@pytest.mark.parametrize(
    ("output", "expected"),
    [
        ("ModuleNotFoundError: No module named 'httpx'", "httpx cannot be found"),
        ("Error: Cannot find module '/app/dist/index.js'", "/app/dist/index.js cannot be found"),
        ("ImportError: cannot import name 'Field' from 'pydantic'", "a dependency no longer has Field"),
        ("python: can't open file 'server.py': [Errno 2]", "server.py does not exist"),
        ("OSError: [Errno 30] Read-only file system: 'logs'", "it may not use a file or folder"),
        ("KeyError: 'GITHUB_TOKEN'", "it seems to need the variable GITHUB_TOKEN"),
        ("Uvicorn running on http://127.0.0.1:8000", "it serves HTTP (http://127.0.0.1:8000), not stdio"),
        ("usage: notes [-h] folder", "it does not accept its arguments"),
        ("ZeroDivisionError: division by zero", None),
    ],
)
def test_a_known_cause_is_named(output, expected):
    assert getattr(cause_in(output), "text", None) == expected


def test_mistakes_of_the_user_are_errors_rather_than_findings():
    with pytest.raises(UnreachableError, match="command not found"):
        run_vet(as_server("no-such-command-anywhere"))
    with pytest.raises(UsageError, match="cursr"):
        run_vet(faulty(), VetOptions(clients=("cursr",)))


def test_a_saved_snapshot_gets_the_static_rules():
    tool = {"name": "notes.list", "description": "List the notes.", "inputSchema": {"type": "object", "properties": {}}}

    report = vet_snapshot(create_snapshot(tools=[tool]), VetOptions(clients=("openai",)))

    assert outcomes(report) == ["breaking client.name-characters:notes.list:/name"]
    assert statuses(report) == {"catalog": "pass", "client": "fail", "poisoning": "pass"}
