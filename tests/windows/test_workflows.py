"""The main workflows on Windows, with few starts, since each is slow under Wine."""

import json
import sys

import pytest

import seatrial
from health import faulty, faulty_command, outcomes
from real_servers import python_sdk
from support import Notes, run_seatrial, tool

pytestmark = pytest.mark.skipif(sys.platform != "win32", reason="`make test-windows` runs these")

TOOLS = [
    {**tool("shout", required=["text"], text={"type": "string"}), "annotations": {"readOnlyHint": False}},
    {**tool("hello", "Says Grüße 日本語."), "annotations": {"readOnlyHint": True}},
]
ANSWER = {"tools/call": {"content": [{"type": "text", "text": "Grüße 日本語"}]}}


def test_a_project_in_a_folder_beyond_the_code_page_from_init_to_drift(tmp_path):
    (folder := tmp_path / "My Größe 日本語").mkdir()
    notes = Notes(folder)

    def run(*words, code=0):
        outcome = run_seatrial(*words, cwd=folder)
        assert outcome.code == code, outcome
        return outcome

    run("init", "--", sys.executable, "-S", folder / "server.py")
    run("baseline", "save")
    baseline = folder / "seatrial-baseline.json"
    assert b"\r" not in baseline.read_bytes()
    # As git checks it out with autocrlf, and as PowerShell 5 writes a file.
    baseline.write_bytes(baseline.read_bytes().replace(b"\n", b"\r\n"))
    (folder / "seatrial.yaml").write_text((folder / "seatrial.yaml").read_text("utf-8"), "utf-16")
    assert [rule for rule, severity in run("check", "--format", "json").rules if severity != "info"] == []

    notes.write("server.py", (folder / "server.py").read_text("utf-8").replace("get_note", "read_note"))
    assert ("tool.renamed", "breaking") in run("check", "--format", "json", code=3).rules


def test_the_probe_and_a_golden_see_an_answer_change(cli, scripted):
    server = scripted(tools=TOOLS, results=ANSWER)
    assert cli("golden", "save", "--tool", "hello", "--", *server).code == 0
    probed = cli("vet", "--probe", "--format", "json", "--", *server)
    assert probed.json["coverage"]["reached"] == ["hello"], probed

    scripted(tools=TOOLS, results={"tools/call": {"content": [{"type": "text", "text": "Grüße"}]}})
    compared = cli("golden", "compare", "--format", "json", "--", *server)
    assert (compared.code != 0, "Grüße 日本語" in str(compared.json)) == (True, True), compared


def test_a_recorded_call_is_answered_by_the_mock(cli, scripted, tmp_path):
    server = scripted(tools=TOOLS, results=ANSWER)
    seatrial.save_snapshot(seatrial.capture(server), tmp_path / "snapshot.json")
    recorder = [sys.executable, "-m", "seatrial", "record", "-o", "calls.jsonl", "--", *server]
    mock = [sys.executable, "-m", "seatrial", "mock", "snapshot.json", "--traffic", "calls.jsonl"]

    answers = [cli("call", "shout", "--arg", "text=日本語", "--format", "json", "--", *way) for way in (recorder, mock)]

    assert [(answer.code, "Grüße 日本語" in str(answer.json)) for answer in answers] == [(0, True)] * 2, answers
    assert scripted.received[-1]["params"]["arguments"] == {"text": "日本語"}


def test_fuzz_finds_the_crash_of_a_tool_that_writes(cli, scripted):
    crash = "if (params.get('arguments') or {}).get('text') == '': sys.exit('no text')"
    server = scripted(tools=TOOLS, results=ANSWER, on={"tools/call": crash})

    result = cli("fuzz", "--disposable", "--max-calls", "40", "--format", "json", "--", *server)

    crashes = [found for found in result.json["findings"] if "crash" in found["rule"]]
    assert (result.code, [found["name"] for found in crashes]) == (2, ["shout"]), result
    assert sorted(result.json["coverage"]["reached"]) == ["hello", "shout"]


def test_fuzz_finds_an_argument_that_reaches_cmd(cli, scripted):
    echo = "import subprocess as s; s.run(f'echo \"{text}\"', shell=True, stdin=s.DEVNULL, capture_output=True)"
    on_call = f"text = str((params.get('arguments') or {{}}).get('text'))\nif 'seatrial-marker' in text: {echo}"
    server = scripted(tools=TOOLS[:1], results=ANSWER, on={"tools/call": on_call})

    result = cli("fuzz", "--disposable", "--max-calls", "60", "--format", "json", "--", *server)

    assert (result.code, ("effects.shell-injection", "breaking") in result.rules) == (2, True), result


def test_vet_passes_the_official_sdk(cli):
    result = cli("vet", "--timeout", "180", "--format", "json", "--", *python_sdk())

    faults = [rule for rule, severity in result.rules if severity != "info" and rule != "startup.slow"]  # as Wine is
    assert (result.code, faults) == (0, []), result


@pytest.mark.parametrize(
    ("switches", "expected"),
    [
        ("", []),
        ("crash-on-tool", ["breaking errors.crash:unknown-tool"]),
        ("unflushed", ["breaking stdout.unflushed"]),
        ("locale-output accents", ["breaking stdout.not-utf8"]),
        ("parses-each-read", ["breaking wire.split-request"]),
        ("lingers", ["breaking shutdown.lingers"]),
        ("leaves-child", ["warning shutdown.children"]),
    ],
)
def test_vet_finds_a_fault_of_pipes_or_processes(switches, expected):
    assert outcomes(seatrial.vet(faulty(switches))) == expected


def test_an_http_server_is_set_up_and_started_by_a_launcher_that_exits(cli, tmp_path):
    launcher = ["-S", "-c", "import os, subprocess, sys; open(os.environ['DB']); subprocess.Popen(sys.argv[1:])"]
    server = {
        "url": "http://127.0.0.1:${SEATRIAL_PORT}/mcp",
        "command": sys.executable,
        "args": [*launcher, *faulty_command("http"), "${SEATRIAL_PORT}"],
        "env": {"DB": "${SEATRIAL_TMP}\\db"},
        "setup": [[sys.executable, "-S", "-c", "import os, sys; os.close(os.open(sys.argv[1], os.O_CREAT, 0o400))"]],
    }
    server["setup"][0].append(server["env"]["DB"])  # read-only, as the files in .git are
    (tmp_path / "seatrial.yaml").write_text(json.dumps({"server": server}))
    (temporary := tmp_path / "temporary").mkdir()

    result = cli("discover", env={"TMP": str(temporary), "TEMP": str(temporary)})

    assert (result.code, "echo" in result.out, list(temporary.iterdir())) == (0, True, []), result
