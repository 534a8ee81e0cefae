"""`--url URL -- COMMAND`: an HTTP server that seatrial starts, waits for, starts again and stops."""

import json
import shlex
import shutil
import signal
import socket
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest

import seatrial
from health import faulty_command, outcomes
from real_servers import free_port, node_modules
from seatrial._health.vet import VetOptions, run_vet
from support import ROOT, SEATRIAL, clean_env, is_running, wait_for

URL = "http://127.0.0.1:${SEATRIAL_PORT}/mcp"

SETTINGS = """\
server:
  url: http://127.0.0.1:${SEATRIAL_PORT}/mcp
  command: node server.cjs
  env:
    PORT: ${SEATRIAL_PORT}
    DATABASE: ${SEATRIAL_TMP}/stock.json
  setup: node server.cjs seed
"""


def served(switches=""):
    return [*faulty_command(f"{switches} http"), "${SEATRIAL_PORT}"]


def test_a_release_cycle_with_a_seeded_database_takes_one_command_a_step(cli, tmp_path):
    shutil.copy(ROOT / "tests" / "http_servers" / "shop_server.cjs", tmp_path / "server.cjs")
    (tmp_path / "seatrial.yaml").write_text(SETTINGS)
    (temporary := tmp_path / ".git" / "tmp").mkdir(parents=True)

    def run(line, code=0):
        outcome = cli(*line.split(), env={"NODE_PATH": str(node_modules()), "TMPDIR": str(temporary)})
        assert outcome.code == code, outcome
        return outcome

    def git(line):
        identity = ["-c", "user.name=A", "-c", "user.email=a@example.invalid"]
        subprocess.run(["git", *identity, *line.split()], cwd=tmp_path, check=True, capture_output=True)

    def release(version, **tools):
        (tmp_path / "release.json").write_text(json.dumps({"version": version, "tools": tools}))

    release("1.0.0", list_stock="List the stock.", count_stock="Deprecated: use list_stock.")
    run("baseline save")
    run('golden save --tool sell --args {"item":"rope"}')
    for line in ("init -q -b main", "add .", "commit -qm first", "checkout -qb next"):
        git(line)
    assert "file://${SEATRIAL_TMP}/stock.json" in (tmp_path / "seatrial-baseline.json").read_text()

    # Another port, another folder, and a rope that was sold from another database
    assert [rule for rule in run("check --probe --format json").rules if rule[1] != "info"] == []
    run("golden compare")

    release("2.0.0", list_stock="List the stock.")
    assert ("tool.removed", "breaking") in run("check --against main --format json", 3).rules
    run("check --against main --allow deprecated --allow bumped")
    run("baseline save")
    assert "count_stock" in run("changelog main").out
    assert list(temporary.iterdir()) == []


def test_vet_blames_each_crash_and_goes_on():
    expected = {
        "": [],
        "crash-on-tool crash-on-cancel": ["breaking errors.crash:unknown-tool", "breaking wire.notification:cancelled"],
        "crash-on-get": ["breaking errors.crash:unexplained"],
    }

    def vet(switches):
        command, *args = served(switches)
        return run_vet(seatrial.Server(url=URL, command=command, args=args), VetOptions(idle=0))

    with ThreadPoolExecutor(3) as pool:
        reports = list(pool.map(vet, expected))

    assert [sorted(one for one in outcomes(report) if one[:4] != "info") for report in reports] == [*expected.values()]
    for found in (found for report in reports for found in report.findings if found.severity == "breaking"):
        assert found.message.startswith("the server exited with code 1"), found
        assert "stderr: " in found.evidence or "GET" in found.message


@pytest.mark.parametrize(
    ("code", "said"),
    [
        ("sys.exit('no database')", ["exited with code 1 before it listened at", "stderr: no database"]),
        ("print('warming up', flush=True); time.sleep(99)", ["did not listen at", "stdout: warming up"]),
        ("one = socket.create_server(('127.0.0.1', 0)); time.sleep(99)", ["It listens on port", "${SEATRIAL_PORT}"]),
    ],
)
def test_one_that_dies_or_never_listens_is_an_error_with_its_output(cli, code, said):
    timeout = "30" if "exit" in code else "2"

    outcome = cli(
        "check",
        "--timeout",
        timeout,
        "--url",
        URL,
        "--",
        sys.executable,
        "-S",
        "-c",
        f"import socket, sys, time; {code}",
    )

    assert (outcome.code, [words for words in said if words not in outcome.err]) == (4, []), outcome


def test_a_fixed_port_serves_each_start_and_is_free_afterwards(cli):
    port = free_port()
    server = ["--url", f"http://127.0.0.1:{port}/mcp", "--", *faulty_command(f"http {port}")]

    assert [cli(*words, *server).code for words in (["baseline", "save", "--probe"], ["check", "--probe"])] == [0, 0]
    with socket.create_server(("127.0.0.1", port)):
        outcome = cli("check", *server)
    assert (outcome.code, "another program already listens" in outcome.err) == (4, True)


@pytest.mark.parametrize("stop", ["SIGINT", "SIGKILL"])
@pytest.mark.skipif(sys.platform == "win32", reason="it has neither signal")
def test_it_does_not_outlive_a_run_that_is_stopped(tmp_path, stop):
    command = [SEATRIAL, "vet", "--idle", "99", "--url", URL, "--", *served()]
    with subprocess.Popen(command, cwd=tmp_path, env=clean_env(TMPDIR=str(tmp_path))) as run:
        parent = psutil.Process(run.pid)
        wait_for(lambda: any(one.net_connections() for one in parent.children()))
        started = parent.children(recursive=True)
        run.send_signal(getattr(signal, stop))

    wait_for(lambda: not any(is_running(process.pid) for process in started))


def test_a_launcher_may_exit_and_leave_the_server_running():
    server = seatrial.Server(url=URL, command="sh", args=["-c", '"$@" &', "sh", *served()])

    assert "echo" in seatrial.capture(server).tools


@pytest.mark.parametrize(
    ("words", "said"),
    [
        (["--url", URL], "there is no command to give that port to"),
        (["--url", "http://127.0.0.1:/mcp", "--", "true"], "unless it stands in single quotes"),
        (["--url", URL, "--transport", "stdio", "--", "true"], "needs a command, and no URL"),
    ],
)
def test_a_mistake_is_named(cli, words, said):
    outcome = cli("check", *words)

    assert (outcome.code, said in outcome.err) == (4, True), outcome


def test_init_keeps_both_and_the_placeholder(cli, tmp_path):
    assert cli("init", "--url", URL, "--", *served()).code == 0

    assert (tmp_path / "seatrial.yaml").read_text().count("${SEATRIAL_PORT}") == 2
    assert cli("check").code == 0


def test_an_old_release_is_started_beside_it(cli):
    outcome = cli("check", "--against-server", shlex.join(served()), "--format", "json", "--url", URL, "--", *served())

    assert (outcome.code, [rule for rule in outcome.rules if not rule[0].startswith("latency")]) == (0, []), outcome


def test_record_starts_it_too(cli):
    hello = {"jsonrpc": "2.0", "id": 1, "method": "initialize", "params": {"protocolVersion": "2025-11-25"}}

    outcome = cli("record", "-o", "calls.jsonl", "--url", URL, "--", *served(), stdin=json.dumps(hello) + "\n")

    assert (outcome.code, outcome.json["id"]) == (0, 1), outcome
