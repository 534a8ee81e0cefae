"""What is said of a list of servers as a whole."""

import json
import shlex

import pytest

from seatrial._config.packages import unpinned_package
from seatrial._transport.server import as_server
from support import Scripted, tool


@pytest.mark.parametrize(
    ("command", "pinned"),
    [
        ("npx -y @acme/notes --port 1", "@acme/notes@VERSION"),
        ("npx -y @acme/notes@latest", "@acme/notes@VERSION"),
        ("npx notes@^1.2.0", "notes@VERSION"),
        ("npx notes@1", "notes@VERSION"),
        ("npx -y @acme/notes@1.2.3-rc.1", None),
        ("npx --registry http://127.0.0.1 -p notes@1.2.3 serve", None),
        ("cmd /c npx.cmd -y --package=notes serve", "notes@VERSION"),
        ("pnpm dlx notes", "notes@VERSION"),
        ("npx ./server.js", None),
        ("npx tsx server.ts", None),
        ("/usr/bin/uvx --python 3.12 notes[cli]", "notes[cli]==VERSION"),
        ("uvx notes>=1", "notes==VERSION"),
        ("uvx notes==1.2", None),
        ("uvx notes@2026.1.4", None),
        ("uvx --from git+https://127.0.0.1/notes@main notes", "git+https://127.0.0.1/notes@COMMIT"),
        ("uvx --from git+https://127.0.0.1/notes@0123abc notes", None),
        ("docker run -i --rm -e TOKEN -v a:b1 localhost:5000/notes", "localhost:5000/notes:VERSION"),
        ("docker run -it --network host acme/notes:latest", "acme/notes:VERSION"),
        ("docker run --rm acme/notes:v1.2 stdio", None),
        ("docker run acme/notes@sha256:abc", None),
        ("npx", None),
        ("node server.js", None),
    ],
)
def test_a_package_without_an_exact_version_is_unpinned(command, pinned, tmp_path, monkeypatch):
    (tmp_path / "node_modules" / "tsx").mkdir(parents=True)
    monkeypatch.chdir(tmp_path)
    found = unpinned_package(as_server(command))

    assert (found and found.pinned) == pinned


@pytest.fixture
def listed(tmp_path):
    servers = {name: Scripted(tmp_path / f"{name}.script") for name in "ab"}
    entries = {name: {"command": server()[0], "args": server.command[1:]} for name, server in servers.items()}
    (tmp_path / "mcp.json").write_text(json.dumps({"mcpServers": entries}))
    return servers


def test_a_run_ends_with_totals_and_a_limit_is_advisory(cli, listed):
    for name, server in listed.items():
        server(tools=[tool("search"), *(tool(f"{name}{number}") for number in range(70))])

    result = cli("check", "--mcp-config", "mcp.json", "--strict", "--json", "all.json", "--format", "terminal")
    report = cli("check", "--mcp-config", "mcp.json", "--format", "json").json

    tokens = report["totals"]["tokens"]
    assert report["totals"] == {
        "servers": 2,
        "tools": 142,
        "tokens": tokens,
        "collisions": [{"name": "search", "servers": ["a", "b"]}],
    }
    assert 142 * 20 < tokens < 142 * 30
    assert (result.code, "together they list 142 tools, too many for" in result.out) == (0, True)
    assert result.out.splitlines()[-3:] == [
        f"Totals: 2 servers, 142 tools, about {tokens:,} tokens",
        "Same tool name in a and b: search",
        "Verdict: pass (1 advisory)",
    ]


def test_an_unpinned_package_changes_no_exit_code_and_can_be_ignored(cli, scripted, tmp_path):
    runner = tmp_path / "npx"
    runner.write_text(f"#!/bin/sh\nexec {' '.join(scripted())}\n")
    runner.chmod(0o755)
    (tmp_path / "mcp.json").write_text(json.dumps({"mcpServers": {"a": {"command": str(runner), "args": ["notes"]}}}))
    words = ("check", "--mcp-config", "mcp.json", "--strict", "--format", "json")

    result = cli(*words)
    assert (result.code, result.rules) == (0, [("startup.unpinned-package", "warning")])
    (tmp_path / "seatrial.yaml").write_text("rules: {startup.unpinned-package: 'off'}")
    assert cli(*words).rules == []


def test_two_versions_are_compared_without_a_call(cli, listed, tmp_path):
    reader = {**tool("search"), "annotations": {"readOnlyHint": True}}
    old, new = listed["a"](tools=[reader]), listed["b"](tools=[reader, tool("count")])
    (tmp_path / "seatrial.yaml").write_text("check: {probe: true}\nscenarios: steps.yaml")
    (tmp_path / "steps.yaml").write_text("scenarios: [{tool: search}]")

    result = cli("check", "--against-server", shlex.join(old), "--no-probe", "--format", "json", "--", *new)

    assert (result.code, result.rules) == (1, [("tool.added", "info")]), result
    assert "tools/call" not in listed["a"].methods + listed["b"].methods


def test_missing_saves_only_new_servers_and_a_plain_save_says_what_it_replaced(cli, listed, tmp_path):
    cli("baseline", "save", "--mcp-config", "mcp.json", "--server", "a")
    pinned = (tmp_path / "seatrial-baseline.a.json").read_text()
    listed["a"](tools=[tool("search"), tool("wipe")])

    missing = cli("baseline", "save", "--mcp-config", "mcp.json", "--missing", "--format", "json")
    assert [check["summary"].split()[0] for check in missing.json["checks"]] == ["kept", "saved"]
    assert (missing.code, listed["a"].methods, missing.json["totals"]["tools"]) == (0, [], 2)
    assert (tmp_path / "seatrial-baseline.a.json").read_text() == pinned

    plain = cli("baseline", "save", "--mcp-config", "mcp.json", "--format", "json").json
    assert [row["replaced"] for row in plain["servers"]] == [["tool.added:wipe"], []]
    assert plain["notes"][0].startswith("a: Changes from the baseline that it replaces: 1 info. Now approved")
    assert plain["notes"][0].endswith(": tool.added:wipe.")
