"""`setup`, `teardown`, and the port and folder that each start gets."""

import json
import os
import signal
import subprocess
import sys

import pytest

import seatrial
from seatrial._health.vet import VetOptions, run_vet
from seatrial._transport.start_values import StartValues
from support import SEATRIAL, clean_env, is_running, tool, wait_for

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="the commands are for sh")


def noting(word):
    return ["sh", "-c", f"echo {word} $SEATRIAL_TMP >> steps"]


@pytest.fixture
def configure(tmp_path):
    def write(command, **settings):
        server = {"command": command[0], "args": command[1:], **settings}
        (tmp_path / "seatrial.yaml").write_text(json.dumps({"server": server}))

    return write


def steps(folder):
    return [line.split() for line in (folder / "steps").read_text().splitlines()]


def test_each_start_has_its_own_seeded_folder_even_where_vet_moves_the_server(scripted, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "seed").write_text("seeded")
    before = "assert open(os.environ['DB']).read() == 'seeded'; open(os.environ['DB'], 'w').write('used')"
    command, *args = scripted(before=before)
    server = seatrial.Server(
        command=command,
        args=args,
        env={"DB": "${SEATRIAL_TMP}/db"},
        setup=["cp seed ${SEATRIAL_TMP}/db", noting("setup")],
        teardown=[noting("teardown")],
    )

    report = run_vet(server, VetOptions(idle=0))

    assert [found.rule for found in report.findings if found.family == "startup" and found.severity != "info"] == []
    assert [note for note in report.notes if "did not run" in note] == []
    folders = {folder for _, folder in steps(tmp_path)}
    assert len(folders) > 2
    assert sorted(steps(tmp_path)) == sorted([step, one] for step in ("setup", "teardown") for one in folders)
    assert not any(map(os.path.exists, folders))


@pytest.mark.parametrize(
    ("setup", "said"),
    [
        (["sh", "-c", "echo no such table >&2; exit 3"], "exited with code 3\n  stderr: no such table"),
        ("absent-program x", "cannot start absent-program: command not found"),
        ("ls absent && touch made", "No shell runs it"),
        ("sleep 99", "did not end within 2"),
    ],
)
def test_after_a_failed_setup_only_teardown_runs(cli, scripted, configure, tmp_path, setup, said):
    configure(scripted(before="open('made', 'w')"), setup=setup, teardown=noting("teardown"), timeout=2)

    outcome = cli("snapshot")

    assert (outcome.code, said in outcome.err) == (4, True), outcome
    assert ([step for step, _ in steps(tmp_path)], (tmp_path / "made").exists()) == (["teardown"], False)


@pytest.mark.parametrize("command", ["check", "vet"])
@pytest.mark.parametrize("stage", ["setup", "server"])
def test_teardown_runs_after_ctrl_c(scripted, configure, tmp_path, command, stage):
    server = scripted(on={"tools/list": "open('waiting', 'w'); sys.stdin.read()"})
    slow = ["sh -c 'touch waiting; sleep 99'"] if stage == "setup" else []
    configure(server, setup=[noting("setup"), *slow], teardown=noting("teardown"))

    with subprocess.Popen([SEATRIAL, command], cwd=tmp_path, env=clean_env()) as run:
        wait_for((tmp_path / "waiting").exists)
        run.send_signal(signal.SIGINT)

    [first, folder], last = steps(tmp_path)
    assert (run.returncode, first, last, os.path.exists(folder)) == (130, "setup", ["teardown", folder], False)


ENDS_DURING_TEARDOWN = """
import os, sys, threading, time, seatrial
teardown = ["sh -c 'touch begun; sleep 1; touch done'"]
server = seatrial.Server(command=sys.argv[1], args=sys.argv[2:], teardown=teardown)
threading.Thread(target=seatrial.capture, args=(server,), daemon=True).start()
while not os.path.exists("begun"):
    time.sleep(0.01)
"""


def test_the_end_of_the_run_waits_for_a_teardown_in_another_thread(scripted, tmp_path):
    subprocess.run([sys.executable, "-c", ENDS_DURING_TEARDOWN, *scripted()], cwd=tmp_path, check=True)

    assert (tmp_path / "done").exists()


@pytest.mark.parametrize("command", ["check", "snapshot"])
def test_a_failed_teardown_is_told_and_the_rest_of_it_runs(cli, scripted, configure, tmp_path, command):
    configure(scripted(), teardown=["sh -c 'exit 5'", noting("teardown")])

    outcome = cli(command)

    assert (outcome.code, outcome.text.count("exited with code 5"), len(steps(tmp_path))) == (0, 1, 1), outcome


def test_what_setup_leaves_running_lasts_until_teardown_is_over(cli, scripted, configure, tmp_path):
    configure(
        scripted(), setup="sh -c 'sleep 99 & echo $! > pid'", teardown="sh -c 'kill -0 $(cat pid) && touch alive'"
    )

    assert cli("snapshot").code == 0
    assert ((tmp_path / "alive").exists(), is_running(int((tmp_path / "pid").read_text()))) == (True, False)


@pytest.mark.usefixtures("bubblewrap")
def test_a_sandboxed_server_sees_what_setup_made(cli, scripted, configure):
    server = scripted(before="open(os.environ['SEATRIAL_TMP'] + '/db', 'r+').write('x')")
    configure(server, setup="touch ${SEATRIAL_TMP}/db", sandbox=True)

    assert cli("snapshot").code == 0


def test_a_stdio_servers_port_and_folder_are_no_drift(cli, scripted):
    server = [*scripted(tools=[tool("search", "Search @ARGS@.")]), "${SEATRIAL_TMP}/notes", "--port=${SEATRIAL_PORT}"]

    assert cli("baseline", "save", "--", *server).code == 0

    assert cli("check", "--format", "json", "--", *server).rules == []
    assert "Search ${SEATRIAL_TMP}/notes --port=${SEATRIAL_PORT}." in cli("snapshot", "--", *server).out


@pytest.mark.parametrize(
    ("given", "expected"),
    [
        ("seed.sh", [["seed.sh"]]),
        ("python 'my seed.py'", [["python", "my seed.py"]]),
        (["python", "my seed.py"], [["python", "my seed.py"]]),
        (["make db", ["./seed", "a b"], "./index"], [["make", "db"], ["./seed", "a b"], ["./index"]]),
    ],
)
def test_the_forms_of_a_command(given, expected):
    assert list(map(list, seatrial.Server(command="x", setup=given).setup)) == expected


@pytest.mark.parametrize(
    ("setup", "said"),
    [
        ("[./a, ./b]", "could be one command or several"),
        ("''", "no command"),
        ("{a: b}", "must be"),
        ('"a \'b"', "quote"),
    ],
)
def test_a_setup_that_makes_no_sense_is_refused_with_its_line(cli, tmp_path, setup, said):
    (tmp_path / "seatrial.yaml").write_text(f"server:\n  command: 'true'\n  setup: {setup}\n")

    outcome = cli("check")

    assert (outcome.code, "seatrial.yaml:3" in outcome.err, said in outcome.err) == (4, True, True), outcome


@pytest.mark.parametrize(
    ("value", "expected"),
    [
        ("http://[::1]:41234/a", "http://[::1]:${SEATRIAL_PORT}/a"),
        ("listening on 41234", "listening on ${SEATRIAL_PORT}"),
        ('{"port":41234,"id":41234}', '{"port":0,"id":41234}'),
        ({"port": {"default": 41234}, "report": 41234}, {"port": {"default": 0}, "report": 41234}),
        ("order 41234 at localhost:412345", "order 41234 at localhost:412345"),
        ({"file:///my%20tmp/start-x1/a": "/my tmp/start-x1"}, {"file://${SEATRIAL_TMP}/a": "${SEATRIAL_TMP}"}),
    ],
)
def test_only_what_is_the_port_or_folder_is_put_back(value, expected):
    assert StartValues("41234", "/my tmp/start-x1").restore(value) == expected
