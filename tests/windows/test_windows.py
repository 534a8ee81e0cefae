"""What only Windows does: batch files, drives, job objects and its own pipes."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import psutil
import pytest

from seatrial._core import keyring
from seatrial._explore.guard import Guard
from seatrial._transport.frames import Frame
from support import ROOT, SEATRIAL, clean_env, is_running, tool, unavailable, wait_for

pytestmark = pytest.mark.skipif(sys.platform != "win32", reason="`make test-windows` runs these")

# A server with a child, and a daemon whose parent is gone.
WITH_CHILDREN = """
import subprocess
start = "import subprocess as s, sys; p = s.Popen(sys.argv[1:], stdin=s.DEVNULL, stdout=s.DEVNULL); print(p.pid)"
sleep = [sys.executable, "-S", "-c", "import time; time.sleep(300)"]
child = subprocess.Popen(sleep, stdin=subprocess.DEVNULL)
daemon = subprocess.check_output([sys.executable, "-S", "-c", start, *sleep], stdin=subprocess.DEVNULL)
open("pids", "w").write(f"{os.getpid()} {child.pid} {int(daemon)}")
"""

# The real entry point. Windows raises Ctrl-C in a thread of its own, as this does.
INTERRUPTED = """
import os, signal, threading, time
from seatrial._cli import main

def interrupt():
    while not (os.path.exists("pids") and os.path.getsize("pids")):
        time.sleep(0.05)
    signal.raise_signal(signal.SIGINT)

threading.Thread(target=interrupt).start()
main()
"""


def pids_in(folder):
    path = folder / "pids"
    return [int(word) for word in wait_for(lambda: path.exists() and path.read_text()).split()]


def batch_file(path, command):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(f"@{subprocess.list2cmdline(command)} %*\n")
    # npm puts a script for sh beside each, which Windows cannot start.
    path.with_suffix("").write_text("#!/bin/sh\n")


@pytest.fixture
def other_drive(tmp_path):
    """A folder on another drive than the working folder's."""
    if ROOT.drive == tmp_path.drive:
        pytest.skip("the project and the temporary folder are on one drive")
    (folder := ROOT / ".cache" / f"other-drive-{os.getpid()}").mkdir(parents=True)
    yield folder.resolve()
    shutil.rmtree(folder)


def test_a_batch_file_on_the_servers_own_path_gets_its_arguments_whole(cli, scripted, tmp_path):
    batch_file(tmp_path / "Program Files" / "serve.cmd", scripted(instructions="@ARGS@"))
    words = ["http://localhost/?a=1&b=2", "two words", "^1.2", "a|b>c", '{"a": "b&c"}', "C:\\my data\\", "(x)"]
    path = f"Path={tmp_path / 'Program Files'};{os.environ['PATH']}"

    result = cli("snapshot", "--env", path, "-o", "snapshot.json", "--", "serve", *words)

    assert result.code == 0, result
    assert json.dumps(" ".join(words)) in (tmp_path / "snapshot.json").read_text()


@pytest.mark.parametrize("command", ["bin/serve", ".\\bin\\serve.cmd"])
def test_a_relative_command_is_found_from_the_servers_folder(cli, scripted, tmp_path, command):
    batch_file(tmp_path / "project" / "bin" / "serve.cmd", scripted(tools=[tool("right")]))
    batch_file(tmp_path / "bin" / "serve.cmd", ["exit", "1"])

    result = cli("discover", "--cwd", "project", "--", command)

    assert (result.code, "right" in result.out) == (0, True), result


@pytest.mark.parametrize(
    ("command", "said"),
    [("nowhere", "command not found"), ("bin\\nowhere.cmd", "command not found"), (".\\a.py", "python .\\a.py")],
)
def test_a_command_that_cannot_start_says_why(cli, tmp_path, command, said):
    (tmp_path / "a.py").write_text("print()\n")

    result = cli("check", "--", command)

    assert (result.code, said in result.err) == (4, True), result


def test_a_server_starts_through_the_real_npx(cli, scripted, tmp_path):
    if not shutil.which("npx"):
        unavailable("npx is not installed")
    (tmp_path / "package.json").write_text("{}")
    batch_file(tmp_path / "node_modules" / ".bin" / "serve.cmd", scripted(tools=[tool("behind_npx")]))

    result = cli("discover", "--timeout", "120", "--", "npx", "--offline", "--no-update-notifier", "--no", "serve")

    assert (result.code, "behind_npx" in result.out) == (0, True), result


def test_a_lingering_server_and_all_that_it_started_are_ended(cli, scripted, tmp_path):
    assert cli("check", "--", *scripted(before=WITH_CHILDREN, after="time.sleep(300)")).code == 0

    assert [is_running(pid) for pid in pids_in(tmp_path)] == [False] * 3


@pytest.mark.parametrize(("command", "ended"), [(["check"], 3), (["record", "-o", "calls.jsonl"], 1)])
def test_the_server_ends_when_seatrial_is_killed(scripted, tmp_path, command, ended):
    server = scripted(before=WITH_CHILDREN + "time.sleep(300)")
    with subprocess.Popen([SEATRIAL, *command, "--", *server], cwd=tmp_path, env=clean_env()) as run:
        processes = [psutil.Process(pid) for pid in pids_in(tmp_path)]
        run.kill()

    wait_for(lambda: not any(is_running(process.pid) for process in processes[:ended]))
    for process in processes[ended:]:  # as they would without `record` in between
        assert is_running(process.pid)
        process.kill()


def test_replies_are_timed_finely():
    stamps = [Frame(b"", str(list(range(500)))).at for _ in range(20)]

    assert len(set(stamps)) == len(stamps)


def test_watch_sees_another_drive_and_runs_a_batch_file(cli, scripted, tmp_path, other_drive):
    cli("baseline", "save", "--", *scripted(tools=[tool("gone")]))
    batch_file(tmp_path / "notify.cmd", ["echo", "told"])
    command = [SEATRIAL, "watch", "--path", other_drive, "--format", "json", "--on-drift", "notify us", "--"]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen([*command, *scripted()], cwd=tmp_path, env=clean_env(), text=True, **pipes) as run:
        try:
            run.stdout.readline()
            said = next(line for line in run.stderr if "told" in line or "on-drift" in line)
            (other_drive / "server.js").write_text("")
            cycle = json.loads(run.stdout.readline())
        finally:
            run.kill()

    assert (said.strip(), cycle["trigger_paths"]) == ("told us", [str(other_drive / "server.js")])


def test_settings_on_another_drive_name_the_servers_folder_in_full(cli, scripted, tmp_path, other_drive):
    settings = other_drive / "seatrial.yaml"
    assert cli("init", "--config", settings, "--", *scripted(instructions="here", before="open('ran', 'w')")).code == 0

    assert cli("discover", "--config", settings).code == 0
    assert Path(tmp_path, "ran").exists()


@pytest.mark.parametrize(("command", "code", "way_out"), [("check", 4, "WSL 2"), ("fuzz", 3, "--disposable")])
def test_the_sandbox_is_refused_before_the_server_starts(cli, scripted, command, code, way_out):
    result = cli(command, "--sandbox", "--", *scripted())

    assert (result.code, scripted.received) == (code, []), result
    assert ("it needs Linux, and this is Windows" in result.err, way_out in result.err) == (True, True), result


@pytest.mark.parametrize("stage", ["setup", "server"])
def test_ctrl_c_ends_the_run_in_the_middle_of_a_wait_and_teardown_runs(scripted, tmp_path, stage):
    wait = "import os, time; open('pids', 'w').write(str(os.getpid())); time.sleep(300)"
    command, *args = scripted(on={"tools/list": wait})
    server = {"command": command, "args": args, "timeout": 300, "teardown": [[command, "-c", "open('tidy', 'w')"]]}
    setup = {"setup": [[command, "-c", wait]]} if stage == "setup" else {}
    (tmp_path / "seatrial.yaml").write_text(json.dumps({"server": server | setup}))

    run = subprocess.run([sys.executable, "-c", INTERRUPTED, "vet"], cwd=tmp_path, env=clean_env(), timeout=120)

    assert (run.returncode, is_running(*pids_in(tmp_path)), (tmp_path / "tidy").exists()) == (130, False, True)


def test_ctrl_c_gives_the_report_of_fuzz_so_far(scripted, tmp_path):
    server = scripted(on={"tools/call": "open('pids', 'w').write(str(os.getpid())); time.sleep(300)"})
    command = [sys.executable, "-c", INTERRUPTED, "fuzz", "--disposable", "--timeout", "300", "--format", "json"]

    run = subprocess.run([*command, "--", *server], cwd=tmp_path, env=clean_env(), capture_output=True, timeout=120)

    report = json.loads(run.stdout)
    assert (run.returncode, report["interrupted"], report["findings"]) == (130, True, [])
    assert not is_running(*pids_in(tmp_path))


def test_the_credential_manager_holds_a_secret_longer_than_one_entry(monkeypatch):
    monkeypatch.setattr(keyring, "SERVICE", f"seatrial-test-{os.getpid()}")
    keyring.store_secret("login", "secret" * 500)
    try:
        assert keyring.read_secret("login") == "secret" * 500
    finally:
        keyring.remove_secret("login")
    assert keyring.read_secret("login") is None


def test_explore_allows_a_path_with_a_drive_and_never_looks_at_a_share(tmp_path, monkeypatch):
    (inside := tmp_path / "in.side").mkdir()
    guard = Guard({"read": tool("read", path={"type": "string"})}, {}, folders=[str(inside)], cwd=str(inside))
    paths = {
        f"{inside}\\new folder\\read.me": True,
        f"{inside.as_posix().upper()}/a.txt": True,
        f"{inside}\\..\\a.txt": False,
        "C:\\Windows\\win.ini": False,
        "\\\\localhost\\share\\a.txt": False,
        "//localhost/share/a.txt": False,
    }
    looked_at = []
    monkeypatch.setattr(os.path, "realpath", lambda path: looked_at.append(path) or os.path.abspath(path))

    assert {path: guard.objection("read", {"path": path}) is None for path in paths} == paths
    assert [path for path in looked_at if "localhost" in path] == []
