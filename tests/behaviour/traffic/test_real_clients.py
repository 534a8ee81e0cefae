"""The official clients work through `record` as they do without it."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

from real_servers import listening, node_modules
from seatrial._behaviour.traffic import TrafficReader
from support import SEATRIAL, clean_env

HERE = Path(__file__).parent
SERVER = [sys.executable, str(HERE / "talking_server.py")]


@pytest.fixture(scope="module")
def url():
    with listening(SERVER) as url:
        yield url


@pytest.mark.parametrize("era", ["legacy", "modern"])
@pytest.mark.parametrize("language", ["python", "typescript"])
def test_progress_elicitation_and_cancellation_pass_through(language, era, url, tmp_path):
    files = [tmp_path / "stdio.jsonl", tmp_path / "http.jsonl"]
    servers = [
        url,
        [SEATRIAL, "record", "-o", str(files[0]), "--", *SERVER],
        [SEATRIAL, "record", "-o", str(files[1]), "--url", url],
    ]
    if language == "python":
        command = [sys.executable, HERE / "talking_client.py", era, json.dumps(servers)]
    else:
        command = ["node", HERE / "talking_client.cjs", era, json.dumps(servers), node_modules()]

    client = subprocess.run(command, capture_output=True, encoding="utf-8", env=clean_env(), timeout=150)

    assert client.returncode == 0, client.stderr
    assert json.loads(client.stdout) == 3 * [[1, 2, 3, "counted", "Hello, Ada ⚓", "it was cancelled"]]
    for file in files:
        assert sorted((call.tool, call.outcome, call.server) for call in TrafficReader([file]).calls()) == [
            ("await_cancellation", "success", "talker"),
            ("count", "success", "talker"),
            ("greet", "success", "talker"),
            ("hang", "cancelled", "talker"),
        ]
