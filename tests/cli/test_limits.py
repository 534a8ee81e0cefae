"""A hostile server meets a named limit, within 1 GB of memory, and a failed save loses nothing."""

import json
import signal
import subprocess
import sys

import pytest

from http_servers.faulty import Faulty
from http_servers.plumbing import serving
from support import SEATRIAL, Outcome, clean_env, tool

resource = pytest.importorskip("resource")
pytestmark = [pytest.mark.long, pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces a memory cap")]


def capped(*args, cwd, limit=resource.RLIMIT_AS, value=1024**3):
    launcher = "import os, resource, sys; resource.setrlimit(%d, [%d] * 2); os.execv(sys.argv[1], sys.argv[1:])"
    launcher %= (limit, value)
    command = [sys.executable, "-S", "-c", launcher, SEATRIAL, *map(str, args)]
    return Outcome(subprocess.run(command, cwd=cwd, env=clean_env(), capture_output=True, text=True, timeout=180))


def on_list(code):
    return {"on": {"tools/list": code}}


def with_schema(schema):
    return {"tools": [{**tool("search"), "inputSchema": schema, "annotations": {"readOnlyHint": True}}]}


def doubling(leaf):
    levels = {f"d{n}": {"allOf": [{"$ref": f"#/$defs/d{n + 1}"}] * 2} for n in range(60)}
    return {"type": "object", "properties": {"a": {"$ref": "#/$defs/d0"}}, "$defs": {**levels, "d60": leaf}}


def matching(pattern):
    return {"type": "object", "properties": {"a": {"type": "string", "pattern": pattern, "default": "a" * 60 + "!"}}}


REPLY = (
    """os.write(1, b'{"jsonrpc":"2.0","id":%s,"result":{"tools":%s}}\\n' % (json.dumps(id).encode(), {})); sys.exit()"""
)
NOTE = """b'{"jsonrpc":"2.0","method":"notifications/message","params":{"level":"info","data":"%s"}}\\n'"""
HOSTILE = {
    "endless line": (on_list("while True: os.write(1, b'x' * 65536)"), "limit of 32 MiB"),
    "endless output": (on_list(f"while True: os.write(1, {NOTE} % (b'x' * 1_000_000))"), "limit of 128 MiB"),
    "notification flood": (on_list(f"while True: os.write(1, {NOTE} * 500)"), "limit of 100,000 messages"),
    "endless pages": (
        on_list("script['results'] = {'tools/list': {'tools': [], 'nextCursor': str(id)}}"),
        "limit of 2,000 pages",
    ),
    "endless tools": (
        on_list("script['results'] = {'tools/list': {'tools': script['tools'] * 9000, 'nextCursor': str(id)}}"),
        "limit of 50,000 items",
    ),
    "deep JSON": (on_list(REPLY.replace("{}", "b'[' * 20_000 + b']' * 20_000")), "limit of 128 levels"),
    "dense JSON": (on_list(REPLY.replace("{}", "b'[' + b'{},' * 10_000_000 + b'{}]'")), "3,000,000 JSON values"),
    "dense JSON without end": (
        on_list(f"while True: os.write(1, {NOTE}.replace(b'\"%s\"', b'[' + b'{{}},' * 300_000 + b'{{}}]'))"),
        "limit of 6,000,000 JSON values",
    ),
    "a drip": (on_list("while True: os.write(1, b' '); time.sleep(1)"), "tools/list"),
    "never reads": ({"before": "time.sleep(300)"}, "did not answer"),
}


@pytest.mark.parametrize(("command", "code"), [("check", 4), ("vet", 2)])
@pytest.mark.parametrize("case", HOSTILE)
def test_a_hostile_server_meets_a_limit_that_is_named(scripted, tmp_path, case, command, code):
    script, limit = HOSTILE[case]
    timeout = 2 if case in ("a drip", "never reads") else 60
    result = capped(command, "--timeout", timeout, "--", *scripted(**script), cwd=tmp_path)

    assert (result.code, "Traceback" in result.err, "internal error" in result.err) == (code, False, False), result
    assert limit in result.text or timeout == 2, result


@pytest.mark.parametrize(("command", "code"), [("check", 4), ("vet", 2)])
@pytest.mark.parametrize(
    ("event", "limit"),
    [
        (b"x" * 65536, "limit of 32 MiB"),
        (b'data: {"jsonrpc":"2.0","id":1,"method":"ping"}\n\n' * 500, "limit of 100,000 messages"),
    ],
    ids=["an endless event", "a flood of requests"],
)
def test_an_endless_event_stream_meets_a_limit_that_is_named(tmp_path, event, limit, command, code):
    sound = Faulty()

    def hostile(request):
        if b"tools/list" not in request.body:
            return sound(request)
        request.begin()
        while True:
            request.wfile.write(event)

    with serving(hostile) as listener:
        result = capped(command, "--timeout", 60, "--url", listener.url, cwd=tmp_path)

    assert (result.code, "Traceback" in result.err, limit in result.text) == (code, False, True), result


def test_vets_threads_leave_most_of_an_address_space_cap_free(scripted, tmp_path):
    result = capped("vet", "--", *scripted(tools=[tool("search")]), cwd=tmp_path, value=400 * 1024**2)

    assert (result.code, result.err) == (0, ""), result


@pytest.mark.parametrize(
    ("old", "new", "said"),
    [
        (doubling({"type": "string"}), doubling({"type": "integer"}), "limit"),
        (matching("^(a+)+$"), matching("^(?=a)(a|aa)+\\1(a+)+$"), "input."),
    ],
    ids=["doubling references", "a catastrophic pattern"],
)
def test_a_hostile_schema_is_reported_and_not_passed(scripted, tmp_path, old, new, said):
    assert capped("baseline", "save", "--", *scripted(**with_schema(old)), cwd=tmp_path).code == 0
    server = ["--", *scripted(**with_schema(new))]
    checked, vetted = capped("check", "--probe", *server, cwd=tmp_path), capped("vet", *server, cwd=tmp_path)

    assert (checked.code in (2, 3), said in checked.out, checked.err) == (True, True, ""), checked
    assert (vetted.code in (0, 2), vetted.err) == (True, ""), vetted


def test_a_sound_server_passes_within_the_cap(scripted, tmp_path):
    result = capped("vet", "--probe", "--", *scripted(revisions=["2025-11-25", "2026-07-28"]), cwd=tmp_path)

    assert (result.code, result.err) == (0, ""), result


def test_a_save_that_cannot_be_written_whole_leaves_the_old_baseline(cli, scripted, tmp_path):
    cli("baseline", "save", "--", *scripted())
    before = (tmp_path / "seatrial-baseline.json").read_bytes()
    server = scripted(tools=[tool(f"search_{n}") for n in range(200)])
    result = capped("baseline", "save", "--", *server, cwd=tmp_path, limit=resource.RLIMIT_FSIZE, value=20_000)

    assert (result.code, "cannot write seatrial-baseline.json" in result.err) == (4, True)
    assert {path.name: path.read_bytes() for path in tmp_path.iterdir()} == {"seatrial-baseline.json": before}


def test_being_killed_in_the_middle_of_a_save_leaves_the_old_baseline(tmp_path):
    path = tmp_path / "seatrial-baseline.json"
    path.write_text(json.dumps({"tools": []}))
    dying = "import os, seatrial, sys; os.fsync = lambda _: os.kill(os.getpid(), 9)"
    run = subprocess.run(
        [sys.executable, "-c", f"{dying}; seatrial.save_snapshot(seatrial.create_snapshot(), sys.argv[1])", path]
    )

    assert (run.returncode, path.read_text()) == (-signal.SIGKILL, json.dumps({"tools": []}))
