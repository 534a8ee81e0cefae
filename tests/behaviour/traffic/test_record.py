"""`seatrial record` in front of a stdio server."""

import contextlib
import json
import random
import signal
import stat
import subprocess
import sys

import pytest

from behaviour.traffic.lines import recorded, reply, request, text_of
from seatrial._behaviour.traffic import TrafficReader
from seatrial._behaviour.traffic.recorder import Recorder
from seatrial._transport.server import ResolvedServer
from support import SEATRIAL, clean_env, is_running, wait_for

posix = pytest.mark.skipif(sys.platform == "win32", reason="needs signals and file modes")

ECHO = "import os\nwhile data := os.read(0, 4096): os.write(1, data)"
ANSWER = """
import json, sys
for line in sys.stdin:
    print(json.dumps({"id": json.loads(line)["id"], "result": {"content": []}}), flush=True)
"""


@pytest.fixture
def file(tmp_path):
    return tmp_path / "calls.jsonl"


@pytest.fixture
def start(file):
    """Start the proxy in front of some lines of Python."""
    with contextlib.ExitStack() as stack:

        def start(code, *options, before=(), env=None):
            command = [*before, SEATRIAL, "record", "-o", file, *options, "--", sys.executable, "-S", "-uc", code]
            pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
            process = stack.enter_context(subprocess.Popen(command, **pipes, env=env or clean_env(), cwd=file.parent))
            stack.callback(process.kill)
            return process

        yield start


def calls(number):
    return text_of(*(request(id, "a", {"n": id}) for id in range(number))).encode()


def records(file):
    return [json.loads(line) for line in file.read_text().splitlines()]


@pytest.mark.parametrize("seed", range(3))
def test_any_bytes_pass_unchanged_both_ways(start, seed):
    rng = random.Random(seed)
    message = text_of(request(1, "é\u2028", {"n": 1e308}), reply(1), [request(2, "a", {}), reply(2)]).encode()
    makers = [
        lambda: rng.randbytes(rng.choice([1, 50, 70_000])),
        lambda: message,
        lambda: message[: rng.randrange(len(message))],
        lambda: rng.choice([b"\n", b"\r\n", b"\r", b"\xef\xbb\xbf", b"\0", b"\x1a", b"[" * 5_000, b"null\n"]),
        lambda: b'{"id": {}, "method": "tools/call", "params": {"n": 1e999}}\n{"id": {}, "result": NaN}\n',
    ]
    data = b"".join(rng.choice(makers)() for _ in range(200))
    proxy = start(ECHO)

    assert proxy.communicate(data)[0] == data
    assert proxy.returncode == 0


def test_a_message_past_the_limit_still_passes(start, file):
    data = b"x" * (33 << 20) + b"\n" + text_of(request(1, "a", {}), reply(1)).encode()

    out, err = start(ECHO).communicate(data)

    assert out == data
    assert b"longer than the limit" in err
    assert [record["outcome"] for record in records(file)] == ["success"]


def test_the_environment_stderr_and_exit_code_pass_on(start, tmp_path):
    (tmp_path / "seatrial.yaml").write_text("not: [meant for this server")
    env = clean_env(ANTHROPIC_API_KEY="sk-ant-4f9c2ab7e01d")
    proxy = start(
        "import json, os; print(json.dumps(dict(os.environ))); os.write(2, b'\\xff log'); os._exit(7)", env=env
    )

    out, err = proxy.communicate()

    assert {**json.loads(out), "LC_CTYPE": ""} == {**env, "LC_CTYPE": ""}
    assert (err, proxy.returncode) == (b"\xff log", 7)


@posix
@pytest.mark.parametrize(
    ("handler", "number", "code"),
    [("lambda *_: exit(9)", "SIGINT", 9), ("signal.SIG_DFL", "SIGTERM", -signal.SIGTERM)],
)
def test_a_signal_reaches_the_server_and_its_end_the_host(start, file, handler, number, code):
    setup = f"import signal, time; from sys import exit; signal.signal(signal.{number}, {handler})"
    proxy = start(f"{setup}; print(input()); time.sleep(100)")
    proxy.stdin.write(calls(1))
    proxy.stdin.flush()
    proxy.stdout.readline()

    proxy.send_signal(getattr(signal, number))

    assert proxy.wait() == code
    assert [record["outcome"] for record in records(file)] == ["unanswered"]


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux ties a child to its parent")
def test_a_killed_proxy_loses_at_most_one_line_and_takes_the_server_along(start, file):
    proxy = start(f"import os, time; print(os.getpid())\n{ANSWER}\ntime.sleep(100)")
    pid = int(proxy.stdout.readline())
    proxy.stdin.write(calls(200))
    proxy.stdin.flush()
    answered = [proxy.stdout.readline() for _ in range(100)]

    proxy.kill()

    answered += proxy.stdout.readlines()
    assert len(list(TrafficReader([file]).calls())) >= len(answered) - 1
    wait_for(lambda: not is_running(pid))


def test_several_copies_append_whole_lines_to_one_private_file(start, file):
    file.write_text(text_of(recorded("a", {}))[:50])
    file.chmod(0o644)
    proxies = [start(ANSWER) for _ in range(3)]
    for id in range(30):
        for proxy in proxies:
            proxy.stdin.write(text_of(request(id, "a", {"text": "x" * 20_000})).encode())
            proxy.stdin.flush()
    for proxy in proxies:
        proxy.communicate()

    reader = TrafficReader([file])
    assert sum(call.succeeded for call in reader.calls()) == 90
    assert reader.notes() == [f"A line that is cut off, as when its writer was killed, was left out: {file}:1."]
    assert sys.platform == "win32" or stat.S_IMODE(file.stat().st_mode) == 0o600


@pytest.mark.parametrize("trouble", [pytest.param("full", marks=posix), "a folder", "another file"])
def test_the_connection_outlives_a_file_that_cannot_be_written(start, file, trouble):
    if trouble == "a folder":
        file.mkdir()
    elif trouble == "another file":
        file.write_text("{\n}\n")
    limited = ["sh", "-c", 'ulimit -f 1; exec "$@"', "sh"] if trouble == "full" else []
    proxy = start(ANSWER, before=limited, env=clean_env(PYTHONDONTWRITEBYTECODE="1"))

    out, err = proxy.communicate(calls(50))

    assert (len(out.splitlines()), proxy.returncode) == (50, 0)
    assert err.count(b"cannot record to") == 1
    assert trouble != "another file" or file.read_text() == "{\n}\n"


def test_no_results_keeps_the_requests_and_how_they_ended(start, file):
    start(ANSWER, "--no-results").communicate(calls(1))

    (record,) = records(file)
    assert list(record) == ["format", "at", "server", "method", "params", "outcome", "ms"]
    assert (record["params"], record["outcome"]) == ({"name": "a", "arguments": {"n": 0}}, "success")


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["-o", "-", "--", "server"], "cannot go to stdout"),
        (["-o", "calls.jsonl", "--", "no-such-server"], "command not found"),
        (["-o", "calls.jsonl"], "no server was given"),
    ],
)
def test_a_proxy_that_cannot_start_says_why(cli, words, message):
    result = cli("record", *words)

    assert (result.code, result.out) == (4, "")
    assert message in result.err


def test_secrets_are_masked_and_ordinary_values_are_not(file):
    server = ResolvedServer(command="server", args=("--token", "tide-7731-x"), env={"PGPASSWORD": "postgres"})
    recorder = Recorder(file, server, keep_results=True, warn=pytest.fail)
    issued = json.dumps({"access_token": "k3j4h5g6f7d8"})
    ordinary = {"page_token": "CAESBggCEAE4AQ", "token": "USDC", "key": "user:1", "max_tokens": 5}
    exchanges = [
        ({"password": 'p"w12', "url": "redis://app:hunter-22@db"}, 'p"w12 and tide-7731-x are wrong'),
        ({"text": "use ghp_4f9c2ab7e01d4c5b9a8f please"}, issued),
        (ordinary, "hunter-22, k3j4h5g6f7d8"),
    ]
    for id, (arguments, text) in enumerate(exchanges):
        recorder.note("client", text_of(request(id, "postgres", arguments)).encode())
        recorder.note("server", text_of(reply(id, text)).encode())
    recorder.close()

    assert [
        (call.tool, call.arguments, call.result["content"][0]["text"]) for call in TrafficReader([file]).calls()
    ] == [
        ("postgres", {"password": "***", "url": "redis://app:***@db"}, "*** and *** are wrong"),
        ("postgres", {"text": "use *** please"}, '{"access_token": "***"}'),
        ("postgres", ordinary, "***, ***"),
    ]
