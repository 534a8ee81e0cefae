import itertools
import json
import shlex
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from seatrial import DEFAULT_WATCH_IGNORE_PATTERNS
from seatrial._integrations.watch import is_ignored
from support import SEATRIAL, Scripted, clean_env, tool, wait_for

STOP = signal.SIGTERM if sys.platform == "win32" else signal.SIGINT  # which Windows cannot send to one process


@pytest.mark.parametrize(
    ("path", "extra", "expected"),
    [
        ("src/server.py", [], False),
        ("distance/a.py", [], False),
        (".config/deep/a.tmp.py", [], False),
        ("node_modules/x/index.js", [], True),
        ("packages/a/dist/index.js", [], True),
        ("v1.mcpc.json", [], True),
        ("src/__pycache__/a.pyc", [], True),
        (".seatrial/report.json", [], True),
        ("logs/today.txt", ["logs"], True),
        ("a/b.log", ["*.log"], True),
        ("src/generated/a.py", ["src/generated/**"], True),
    ],
)
def test_ignore_patterns(path, extra, expected):
    assert is_ignored(path, [*DEFAULT_WATCH_IGNORE_PATTERNS, *extra]) is expected


def test_watch_follows_edits_survives_a_broken_server_and_leaves_the_baseline(cli, tmp_path):
    server = Scripted(tmp_path / "server.script")
    cli("baseline", "save", "--", *server())
    baseline = (tmp_path / "seatrial-baseline.json").read_bytes()
    hook = shlex.join(
        [sys.executable, "-c", "import os; open('hook.out', 'w').write(os.environ['SEATRIAL_EXIT_CODE'])"]
    )
    options = [
        "--format",
        "json",
        "--debounce",
        "100",
        "--json",
        "report.json",
        "--ignore",
        "*.log",
        "--ignore",
        "*.out",
    ]
    command = [SEATRIAL, "watch", *options, "--on-drift", hook, "--", *server.command]
    with subprocess.Popen(command, cwd=tmp_path, env=clean_env(), stdout=subprocess.PIPE, text=True) as run:
        try:
            cycles = [json.loads(run.stdout.readline())]
            (tmp_path / "node_modules").mkdir()
            (tmp_path / "node_modules" / "noise.js").write_text("")
            server(before="sys.exit('mid-edit')")
            cycles.append(json.loads(run.stdout.readline()))
            server(tools=[tool("other", word={"type": "string"})])
            cycles.append(json.loads(run.stdout.readline()))
            hook_saw = wait_for(lambda: (tmp_path / "hook.out").exists() and (tmp_path / "hook.out").read_text())
        finally:
            run.send_signal(STOP)

    assert [cycle["trigger_paths"] for cycle in cycles] == [[], ["server.script"], ["server.script"]]
    assert (cycles[0]["report"]["verdict"], "mid-edit" in cycles[1]["error"], cycles[2]["report"]["verdict"]) == (
        "pass",
        True,
        "fail",
    )
    assert (hook_saw, (tmp_path / "seatrial-baseline.json").read_bytes()) == ("3", baseline)


def test_a_server_that_writes_a_new_log_at_each_start_is_no_endless_loop(scripted, tmp_path):
    server = scripted(before="open(f'run-{os.getpid()}.txt', 'w').close()")
    command = [SEATRIAL, "watch", "--debounce", "50", "--", *server]
    pipes = {"stdout": subprocess.DEVNULL, "stderr": subprocess.PIPE}
    with subprocess.Popen(command, cwd=tmp_path, env=clean_env(), text=True, **pipes) as run:
        said = next((line for line in itertools.islice(run.stderr, 12) if "starts no further one" in line), "")
        run.send_signal(STOP)

    assert (said.startswith("Each check changes run-"), len(list(tmp_path.glob("run-*")))) == (True, 3)


def test_its_own_log_an_environment_and_the_hooks_file_cause_no_repeats(cli, scripted, tmp_path):
    cli("baseline", "save", "--", *scripted(tools=[tool("gone")]))
    (project := tmp_path / "project").mkdir()
    (project / "env").mkdir()
    (project / "env" / "pyvenv.cfg").write_text("")
    (tmp_path / "package").mkdir()
    (tmp_path / "package" / "a.py").write_text("")
    hook = shlex.join([sys.executable, "-c", "open('project/drifts', 'a').write('x')"])
    options = ["--path", "project", "--format", "json", "--debounce", "50", "--on-drift", hook]
    log = project / "watch.txt"

    def triggers(cycles):
        wait_for(lambda: log.read_text().count("Ctrl-C stops") >= cycles)
        lines = [json.loads(line) for line in log.read_text().splitlines() if line.startswith("{")]
        return [[Path(path).name for path in line["trigger_paths"]] for line in lines]

    with log.open("w") as file:
        command = [SEATRIAL, "watch", *options, "--", *scripted()]
        with subprocess.Popen(command, cwd=tmp_path, env=clean_env(), stdout=file, stderr=file) as run:
            try:
                assert (triggers(2), (project / "drifts").read_text()) == ([[], ["drifts"]], "x")
                (project / "env" / "installed.py").write_text("")
                (tmp_path / "package").rename(project / "package")
                assert triggers(3)[2] == ["package"]
            finally:
                run.send_signal(STOP)


def test_a_path_that_is_not_there_is_an_error(cli, scripted):
    result = cli("watch", "--path", "nowhere", "--", *scripted())

    assert (result.code, "cannot watch nowhere" in result.err) == (4, True)
