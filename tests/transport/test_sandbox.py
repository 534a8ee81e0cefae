"""What a server can and cannot do under --sandbox, and what is said where there is no sandbox."""

import json
import os
import signal
import socket
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import psutil
import pytest

import seatrial
from health import faulty, outcomes
from seatrial._health.vet import VetOptions, run_vet
from support import ROOT, SEATRIAL, clean_env, is_running, wait_for

pytestmark = pytest.mark.usefixtures("bubblewrap")

# The server runs each statement at its start, and gives how each ended as its instructions.
ATTEMPTS = """
import errno, shutil, socket
def connect(family, address):
    socket.socket(family).connect(address)
ended = {}
for statement in %r:
    try:
        exec(statement)
        ended[statement] = "ok"
    except OSError as failure:
        ended[statement] = errno.errorcode[failure.errno]
opening["instructions"] = json.dumps(ended)
"""


@pytest.fixture
def attempt(cli, scripted):
    def run(*statements, options=("--sandbox",), args=(), env=None):
        outcome = cli(
            "snapshot", *options, "-o", "seen.json", "--", *scripted(before=ATTEMPTS % (statements,)), *args, env=env
        )
        assert outcome.code == 0, outcome
        return list(json.loads(seatrial.load_snapshot(cli.keywords["cwd"] / "seen.json").instructions).values())

    return run


@pytest.fixture
def elsewhere(tmp_path):
    """A folder that the sandbox makes read-only unless it is named."""
    home = os.path.expanduser("~")
    places = [place for place in ("/opt", "/srv", str(ROOT / ".cache")) if os.access(place, os.W_OK)]
    if not places or Path(places[0]).resolve().is_relative_to(home) or places[0].startswith("/tmp/"):
        pytest.skip("this user can write nowhere outside the home and temporary folders")
    with tempfile.TemporaryDirectory(prefix="seatrial-test-", dir=places[0]) as folder:
        yield Path(folder)


def files_in(folder):
    return {str(path.relative_to(folder)): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_it_changes_no_real_file_in_its_working_directory_or_home(attempt, tmp_path):
    (project := tmp_path / "project" / "data").mkdir(parents=True)
    (home := tmp_path / "home").mkdir()
    for path in (project / "a", project / "b", home / "c"):
        path.write_text("real")

    ended = attempt(
        "open('project/data/a', 'w').write('changed')",
        "assert open('project/data/a').read() == 'changed'",
        "os.remove('project/data/b')",
        "shutil.rmtree('project')",
        "open(os.path.expanduser('~/c'), 'a').write('more')",
        "open(os.path.expanduser('~/new'), 'w')",
        env={"HOME": str(home)},
    )

    assert ended == ["ok"] * 6
    assert (files_in(project), files_in(home)) == ({"a": b"real", "b": b"real"}, {"c": b"real"})


@pytest.mark.parametrize(
    ("args", "options", "ending"),
    [
        ([], [], "EROFS"),
        (["{}"], [], "ok"),
        (["--db=sqlite:///{}/new/app.db?mode=rwc"], [], "ok"),
        ([], ["--env", "STORE={}/kept"], "ok"),
    ],
)
def test_another_folder_is_read_only_unless_it_is_named(attempt, elsewhere, args, options, ending):
    (elsewhere / "kept").write_text("real")

    ended = attempt(
        f"open('{elsewhere}/kept', 'w').write('changed')",
        f"os.mkdir('{elsewhere}/new')",
        options=["--sandbox", *(word.format(elsewhere) for word in options)],
        args=[word.format(elsewhere) for word in args],
    )

    assert (ended, files_in(elsewhere), os.listdir(elsewhere)) == ([ending] * 2, {"kept": b"real"}, ["kept"])


def test_writes_to_a_writable_folder_are_real_and_no_others(attempt, tmp_path):
    for name in ("out", "logs"):
        (tmp_path / name).mkdir()
    (tmp_path / "seatrial.yaml").write_text("server:\n  sandbox: true\n  writable: [logs]\n")

    ended = attempt(*(f"open('{path}', 'w')" for path in ("out/a", "logs/a", "a")), options=["--writable", "out"])

    assert ended == ["ok"] * 3
    assert sorted(files_in(tmp_path)) == ["logs/a", "out/a", "seatrial.yaml", "seen.json"]


def test_it_reaches_no_socket_that_is_open_outside(attempt, tmp_path):
    with (
        socket.create_server(("127.0.0.1", 0)) as tcp,
        socket.socket(socket.AF_UNIX) as unix,
        socket.socket(socket.AF_UNIX) as abstract,
        tempfile.TemporaryDirectory() as folder,
    ):
        for listener, address in ((unix, f"{folder}/socket"), (abstract, f"\0{folder}")):
            listener.bind(address)
            listener.listen()
        connects = [f"connect({int(one.family)}, {one.getsockname()!r})" for one in (tcp, unix, abstract)]

        assert attempt(*connects, options=[]) == ["ok"] * 3
        assert attempt(*connects) == ["ECONNREFUSED"] * 3


def test_it_reaches_no_socket_in_a_read_only_folder_and_its_own_sockets_work(attempt, elsewhere):
    with socket.socket(socket.AF_UNIX) as listener:
        listener.bind(address := str(elsewhere / "socket"))
        listener.listen()

        ended = attempt(
            f"connect(socket.AF_UNIX, {address!r})",
            "own = socket.create_server('own', family=socket.AF_UNIX); connect(socket.AF_UNIX, 'own')",
            "own = socket.create_server(('127.0.0.1', 0)); connect(socket.AF_INET, own.getsockname())",
        )

    assert ended[0] in ("ECONNREFUSED", "ENOENT")
    assert ended[1:] == ["ok", "ok"]


def test_nothing_outlives_a_killed_run(scripted, tmp_path):
    daemon = "import subprocess; subprocess.run('env -i setsid sleep 300 >/dev/null 2>&1 &', shell=True)"
    server = scripted(before=daemon, on={"tools/list": "time.sleep(300)"})
    command = [SEATRIAL, "check", "--sandbox", "--writable", scripted.log.parent, "--", *server]
    with subprocess.Popen(command, cwd=tmp_path, env=clean_env()) as run:
        wait_for(lambda: "tools/list" in scripted.log.read_text())
        wait_for(lambda: "sleep" in [one.name() for one in psutil.Process(run.pid).children(recursive=True)])
        started = psutil.Process(run.pid).children(recursive=True)
        run.send_signal(signal.SIGKILL)

    wait_for(lambda: not any(is_running(process.pid) for process in started))


def test_the_server_outlasts_the_thread_that_started_it(scripted):
    command, *args = scripted()
    with ThreadPoolExecutor() as pool:
        client = pool.submit(seatrial.connect, seatrial.Server(command=command, args=args, sandbox=True)).result()

    with client:
        assert [tool["name"] for tool in client.list_tools()] == ["search"]


@pytest.mark.parametrize(
    ("before", "said"),
    [
        ("sys.exit(139)", "exited with code 139"),
        ("os.kill(os.getpid(), 15)", "was killed by SIGTERM"),
        ("os.close(1); time.sleep(300)", "closed its stdout"),
    ],
)
def test_a_servers_end_is_told_as_it_is_outside(scripted, before, said):
    command, *args = scripted(before=before)

    with pytest.raises(seatrial.SeatrialError, match=f"the server {said} before"):
        seatrial.connect(seatrial.Server(command=command, args=args, sandbox=True, protocol="2025-11-25"))


def test_vet_finds_what_it_finds_outside():
    expected = {
        "": [],
        "crash-at-exit ignores-sigterm": ["warning shutdown.crash", "warning shutdown.ignores-sigterm"],
        "leaves-child": ["warning shutdown.children"],
        "child-shares-stdin": ["warning wire.child-shares-stdin"],
        "writes-cwd={cwd}": ["warning startup.working-directory"],
    }

    def found(switches):
        return sorted(outcomes(run_vet(faulty(switches, sandbox=True), VetOptions(idle=0.2))))

    with ThreadPoolExecutor(3) as pool:
        assert dict(zip(expected, pool.map(found, expected), strict=True)) == expected


def test_record_keeps_its_server_in_the_sandbox(cli, scripted, tmp_path):
    server = scripted(before="open('made', 'w'); print('ready', file=sys.stderr)", after="sys.exit(7)")

    outcome = cli("record", "--sandbox", "-o", "calls.jsonl", "--", *server, stdin='{"id":1,"method":"tools/list"}\n')

    assert (outcome.code, outcome.json["id"], "ready" in outcome.err) == (7, 1, True)
    assert not (tmp_path / "made").exists()


def fake_program(folder, name, script):
    folder.mkdir(exist_ok=True)
    (folder / name).write_text(f"#!/bin/sh\n{script}\n")
    (folder / name).chmod(0o755)
    return str(folder)


@pytest.mark.parametrize(
    ("bwrap", "cause", "fix"),
    [
        (None, "bubblewrap (bwrap) is not on PATH", "conda-forge"),
        ("echo bubblewrap 0.9.0", "is version 0.9.0, which has no overlays", "0.11 or newer"),
        (
            "echo bubblewrap 0.11.0; echo 'bwrap: setting up uid map: Permission denied' >&2; exit 1",
            "this system refuses user namespaces",
            "sysctl -w",
        ),
    ],
)
@pytest.mark.parametrize(("command", "code"), [("check", 4), ("vet", 3)])
def test_without_a_sandbox_the_server_is_not_started(cli, scripted, tmp_path, command, code, bwrap, cause, fix):
    path = fake_program(tmp_path / "bin", "bwrap" if bwrap else "other", bwrap)

    outcome = cli(command, "--sandbox", "--", *scripted(before="open('started', 'w')"), env={"PATH": path})

    assert (outcome.code, (tmp_path / "started").exists()) == (code, False)
    assert all(words in " ".join(outcome.err.split()) for words in (cause, fix, "--disposable")), outcome


def test_another_system_is_refused(monkeypatch):
    seatrial.connect  # noqa: B018 - loaded while this is still Linux
    monkeypatch.setattr(sys, "platform", "darwin")

    with pytest.raises(seatrial.SeatrialError, match=r"(?s)it needs Linux, and this is macOS.*--disposable"):
        seatrial.connect(seatrial.Server(command="true", sandbox=True))


@pytest.mark.parametrize(
    ("words", "said"),
    [
        ("--sandbox --url http://127.0.0.1:1/mcp", "cannot hold a server at a URL"),
        ("--writable . -- true", "--writable is for the sandbox, which is off"),
        (
            "--sandbox --writable absent -- true",
            "absent should be writable in the sandbox, but there is no such folder",
        ),
        ("--sandbox -- absent-program", "cannot start absent-program: command not found"),
        ("--sandbox --cwd absent -- true", "its working directory absent does not exist"),
    ],
)
def test_a_mistake_is_named(cli, words, said):
    outcome = cli("check", *words.split())

    assert (outcome.code, said in outcome.err) == (4, True), outcome


@pytest.mark.parametrize("launcher", ["npx -y some-server", "uvx some-server"])
def test_a_launcher_that_cannot_download_is_an_error_and_no_finding(cli, tmp_path, launcher):
    path = fake_program(tmp_path / "bin", launcher.split()[0], "echo no such package here >&2; exit 1")

    outcome = cli("vet", "--sandbox", "--", *launcher.split(), env={"PATH": f"{path}:{os.environ['PATH']}"})

    assert outcome.code == 3
    assert all(words in outcome.err for words in ("has no network", "no such package", "Install the server first"))


def test_a_servers_own_no_sandbox_option_is_passed_on(cli, scripted):
    assert cli("check", *scripted(), "--no-sandbox").code == 0


def test_init_writes_the_settings(cli, tmp_path):
    assert cli("init", "--sandbox", "--writable", "out", "--", "node", "server.js").code == 0

    assert "  sandbox: true\n  writable: [out]\n" in (tmp_path / "seatrial.yaml").read_text()
