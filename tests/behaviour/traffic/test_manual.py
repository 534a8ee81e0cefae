"""The manual's page runs as it is written, and a recording of each format always opens."""

import os
import re
import shlex
import shutil
import subprocess
from pathlib import Path

from seatrial._behaviour.traffic import TrafficReader
from support import BIN, ROOT, clean_env

PAGE = (ROOT / "docs" / "traffic.md").read_text(encoding="utf-8")
# As `record` wrote it. It must never be changed: a new format gets a file of its own.
STORED = Path(__file__).with_name("seatrial-traffic-1.jsonl")


def blocks(language):
    return re.findall(rf"^```{language}\n(.*?)^```", PAGE, re.DOTALL | re.MULTILINE)


def test_the_page_goes_from_a_hosts_config_to_the_broken_calls(tmp_path):
    shutil.copytree(ROOT / "examples", tmp_path, dirs_exist_ok=True)
    (tmp_path / ".mcp.json").write_text(blocks("json")[0])
    env = clean_env(PATH=f"{BIN}{os.pathsep}{os.environ['PATH']}")
    steps = re.findall(r"^\$ (.*)\n((?:(?!\$ ).*\n)*)", "".join(blocks("console")), re.MULTILINE)

    assert "this release breaks 3 of 120 calls" in "".join(shown for _, shown in steps)
    for line, shown in steps:
        program, *words = shlex.split(line, comments=True)
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
        run = subprocess.run([BIN / program, *words], cwd=tmp_path, env=env, encoding="utf-8", **pipes)
        assert run.returncode == int(line.partition("# exit ")[2] or 0), run.stdout
        assert re.fullmatch(".*".join(map(re.escape, shown.split("...\n"))), run.stdout, re.DOTALL), run.stdout


def test_a_recording_of_format_1_opens_whole():
    reader = TrafficReader([STORED])

    calls = [
        (call.line, call.tool, call.arguments, call.outcome, call.result and call.result["content"], call.error)
        for call in reader.calls()
    ]

    text = [{"type": "text", "text": "Buy rope ⚓"}]
    assert calls == [
        (2, "search", {"query": "rope", "api_key": "***"}, "success", text, None),
        (3, "get", {"id": 9}, "tool-error", text, None),
        (4, "get", {}, "error", None, {"code": -32602, "message": "Invalid params"}),
        (6, "delete", {"id": 1}, "success", text, None),
        (7, "search", {"query": "slow"}, "cancelled", None, None),
        (8, "search", {"query": "last"}, "unanswered", None, None),
    ]
    assert {exchange.server for exchange in reader.exchanges()} == {"notes"}
    assert reader.notes() == []
