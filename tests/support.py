"""What the tests share: the real command, the research data and the installed servers."""

import contextlib
import json
import os
import shutil
import subprocess
import sys
import threading
import time
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
BIN = Path(sys.executable).parent
SEATRIAL = shutil.which("seatrial", path=BIN) or "seatrial"
IN_CI = os.environ.get("CI", "").lower() not in ("", "0", "false")

# Without cached bytecode, each of the suite's many processes would compile its code anew.
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
# Node would read these certificates at every start, and no test leaves this machine.
os.environ.pop("NODE_EXTRA_CA_CERTS", None)


def unavailable(reason):
    """Skip on a developer's machine; in CI, nothing may be missing."""
    if IN_CI:
        pytest.fail(reason)
    pytest.skip(reason)


def shared(*parts):
    """A path in the research data, which is not part of this repository."""
    folder = Path(os.environ.get("SEATRIAL_TEST_DATA", ROOT.parent / "shared"))
    if not folder.is_dir():
        unavailable(f"no test data at {folder}: set SEATRIAL_TEST_DATA")
    return folder.joinpath(*parts)


def clean_env(**extra):
    """The environment without the variables that change what seatrial, a Python server or pytest does."""
    dropped = ("CI", "GITHUB_ACTIONS", "GITHUB_STEP_SUMMARY", "NO_COLOR", "FORCE_COLOR", "COLUMNS", "PYTHONUNBUFFERED")
    env = {name: value for name, value in os.environ.items() if name not in dropped and not name.startswith("PYTEST_")}
    return {**env, **extra}


class Outcome:
    def __init__(self, process):
        self.code, self.out, self.err = process.returncode, process.stdout, process.stderr
        self.text = self.out + self.err

    @property
    def json(self):
        return json.loads(self.out)

    @property
    def rules(self):
        """The rule and severity of each finding in a JSON report."""
        return [(found["rule"], found["severity"]) for found in self.json["findings"]]

    def __repr__(self):
        return f"exit {self.code}\n{self.text}"


def run_seatrial(*args, cwd, env=None, stdin=""):
    process = subprocess.run(
        [SEATRIAL, *map(str, args)],
        cwd=cwd,
        env=clean_env(**(env or {})),
        input=stdin,
        capture_output=True,
        encoding="utf-8",
        timeout=200,
    )
    outcome = Outcome(process)
    assert "internal error" not in outcome.err, outcome
    assert not outcome.err.startswith("Traceback"), outcome
    return outcome


def tool(name, description="Does one thing well.", required=(), **properties):
    schema = {"type": "object", "properties": properties, **({"required": list(required)} if required else {})}
    return {"name": name, "description": description, "inputSchema": schema}


class Scripted:
    """scripted_server.py, with a script that a test can rewrite between runs."""

    def __init__(self, path):
        self.path = path
        self.log = path.with_suffix(".log")
        self.command = [sys.executable, "-I", "-S", str(ROOT / "tests" / "scripted_server.py"), str(path)]

    def __call__(self, **script):
        self.path.write_text(json.dumps({"tools": [tool("search")], "log": str(self.log), **script}))
        self.log.write_text("")
        return self.command

    @property
    def received(self):
        return [json.loads(line) for line in self.log.read_text("utf-8").splitlines()]

    @property
    def methods(self):
        return [message.get("method") for message in self.received]


class Notes:
    """The notes server, set up as the server of a project."""

    def __init__(self, folder):
        self.folder = folder
        shutil.copy(ROOT / "tests" / "notes_server.py", folder / "server.py")

    def configure(self, **sections):
        server = {"command": sys.executable, "args": ["-S", "server.py"], **sections.pop("server", {})}
        self.write("seatrial.yaml", json.dumps({"server": server, **sections}, indent=1))

    def write(self, name, text):
        (self.folder / name).parent.mkdir(parents=True, exist_ok=True)
        (self.folder / name).write_text(text, encoding="utf-8")

    def change(self, changes):
        self.write("changes.json", json.dumps(changes))

    @property
    def called(self):
        log = self.folder / "calls.log"
        return [line.split()[0] for line in log.read_text("utf-8").splitlines()] if log.exists() else []


def is_running(pid):
    import psutil

    try:
        return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def wait_for(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.02)
    return value


@contextlib.contextmanager
def web_server(respond):
    """An HTTP server on loopback. `respond(request)` gives (status, body) or (status, body, headers)."""
    from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

    class Handler(BaseHTTPRequestHandler):
        def handle_any(self):
            self.body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            server.requests.append(self)
            status, body, *headers = respond(self)
            data = body if isinstance(body, bytes) else json.dumps(body).encode()
            with contextlib.suppress(OSError):
                self.send_response(status)
                for name, value in {"Content-Length": str(len(data)), **(headers[0] if headers else {})}.items():
                    self.send_header(name, value)
                self.end_headers()
                self.wfile.write(data)

        do_GET = do_POST = handle_any

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.requests, server.url = [], f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()
