"""Run the official SDK clients against servers, to see what a fault really does to them.

outcomes = run_clients({"bom": [python, "server.py", "bom"], "web": Visit(url, steps=[LIST, call("echo")])})
assert outcomes["bom"]["python"].failed == "connect"
"""

import json
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

from real_servers import node_modules
from support import clean_env

HERE = Path(__file__).parent
CLIENTS = ("typescript-1", "typescript-2", "python")

LIST = ("tools/list", {})


def call(name, arguments=None):
    return "tools/call", {"name": name, "arguments": arguments or {}}


class Visit(NamedTuple):
    """One connection. The steps go on after one fails.

    A step is a method and its params: the four lists, tools/call, prompts/get, resources/read, completion/complete,
    ping or logging/setLevel; or ("wait", {"seconds": 1}).
    """

    server: list | str  # a command, or a URL
    steps: list | tuple = (LIST,)
    timeout: float = 60  # for each step; shorten it only where a timeout is what the test expects
    probe: bool = False  # open with server/discover, as the clients that know 2026-07-28 can
    sse: bool = False  # the older HTTP+SSE transport
    env: dict | None = None
    cwd: str | None = None


class Step(NamedTuple):
    method: str
    error: str | None = None
    result: dict | None = None  # as the client hands it to its caller


class Outcome(NamedTuple):
    steps: list  # "connect", then the visit's steps if that worked
    complaints: list  # what the client reported to its error handler or log, and carried on from

    @property
    def failed(self):
        """The first step that failed ("connect", "tools/list", ...), or None."""
        return next((step.method for step in self.steps if step.error is not None), None)

    @property
    def error(self):
        return next((step.error for step in self.steps if step.error is not None), None)

    @property
    def tools(self):
        """The names in the first tool list that loaded."""
        lists = (step.result["tools"] for step in self.steps if step.method == "tools/list" and step.result)
        return [tool["name"] for tool in next(lists, [])]


def run_client(client, visits):
    """Make all visits, several at a time, in one process of a client. Gives an Outcome under each visit's key."""
    if client == "python":
        command = [sys.executable, str(HERE / "python_driver.py")]
    else:
        command = ["node", str(HERE / "typescript_driver.cjs"), client, str(node_modules())]
    jobs = [(visit if isinstance(visit, Visit) else Visit(visit))._asdict() for visit in visits.values()]
    done = subprocess.run(
        command, input=json.dumps(jobs, default=str), capture_output=True, encoding="utf-8", env=clean_env()
    )
    assert done.returncode == 0, done.stderr
    outcomes = [Outcome([Step(**step) for step in one["steps"]], one["complaints"]) for one in json.loads(done.stdout)]
    return dict(zip(visits, outcomes, strict=True))


def run_clients(visits, clients=CLIENTS):
    """The same for several clients side by side: `outcomes[key][client]`."""
    if any(client != "python" for client in clients):
        node_modules()  # skips here, rather than in a thread
    with ThreadPoolExecutor() as pool:
        runs = dict(zip(clients, pool.map(lambda client: run_client(client, visits), clients), strict=True))
    return {key: {client: runs[client][key] for client in clients} for key in visits}


def canned(path, results, revision="2025-11-25"):
    """The command of a stdio server that answers with `results`, which are written to `path`.

    A key is a method, or a method and the request's cursor, name or uri, as in "tools/call echo".
    """
    path.write_text(json.dumps({"revision": revision, "results": results}), encoding="utf-8")
    return [sys.executable, "-S", str(HERE / "canned_server.py"), str(path)]
