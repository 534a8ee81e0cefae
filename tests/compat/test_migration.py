import json
import os
import sys
from pathlib import Path

import pytest

from seatrial._compat.convert import migrate
from seatrial._core.errors import FileError
from seatrial._core.yaml_nodes import read_yaml
from seatrial._snapshot.storage import load_snapshot
from support import shared

STORED = ("bellwether-golden.json", "bellwether-tests.yaml", "bellwether-workflows.yaml", "contract.bellwether.yaml")
TOKEN, PASSWORD = "sk-live-4f9a8b7c6d5e", "correct-horse-9"


def sample(name):
    return shared("peers", "samples", name).read_text("utf-8")


def written(folder):
    files = [path for path in sorted(folder.rglob("*")) if path.is_file()]
    return {
        name: path.read_text() for path in files if (name := path.relative_to(folder).as_posix()).startswith("seat")
    }


@pytest.fixture
def convert(bare_notes, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def run(text, config="seatrial.yaml"):
        bare_notes.write("bellwether.yaml", text)
        lines = migrate(Path("bellwether.yaml"), Path(config), force=False)
        return read_yaml(tmp_path / config).value, [line.strip() for line in lines if line.startswith("  ")]

    return run


def test_the_converted_samples_pass_and_then_catch_a_change(cli, bare_notes, tmp_path):
    bare_notes.write("bellwether.yaml", sample("bellwether.yaml").replace('"python3"', json.dumps(sys.executable)))
    bare_notes.write(".bellwether/bellwether-baseline.json", sample("bellwether-baseline.notes.json"))
    for name in STORED:
        bare_notes.write(f".bellwether/{name}", sample(name))

    outcome = cli("init", "--from", "bellwether.yaml")

    assert [line for line in outcome.out.splitlines() if line.startswith("  ")] == [
        "  the baseline's answer shapes and timings: `seatrial baseline save --probe` records ours"
    ]
    assert list(written(tmp_path)) == [
        "seatrial-baseline.json",
        "seatrial-contract.yaml",
        "seatrial-goldens/get_note-0e7f77fa.json",
        "seatrial-goldens/search_notes-44f39524.json",
        "seatrial-scenarios.yaml",
        "seatrial-workflows.yaml",
        "seatrial.yaml",
    ]
    commands = [("check", "--fail-on", "info"), ("golden", "compare"), ("contract", "validate")]
    assert [cli(*command).code for command in commands] == [0, 0, 0]
    bare_notes.change({"answers/get_note": {"content": [{"type": "text", "text": "{}"}]}, "tools/add_notes": None})
    assert [cli(*command).code for command in commands] == [3, 3, 3]


@pytest.mark.parametrize("name", ["memory", "notes-accepted"])
def test_a_baseline_beside_the_settings_is_converted_whole(convert, bare_notes, tmp_path, name):
    bare_notes.write("old.json", sample(f"bellwether-baseline.{name}.json"))

    convert("baseline: {comparePath: old.json}")

    old, new = load_snapshot(tmp_path / "old.json"), load_snapshot(tmp_path / "seatrial-baseline.json")
    assert (new.tools.keys(), new.prompts, new.unknown) == (old.tools.keys(), old.prompts, old.unknown)


def test_settings_are_carried_over_or_listed(convert):
    settings, left = convert(
        """
        server: {command: "node 'my server.js' --port $PORT", timeout: 2500, sessionId: abc}
        output: {docsDir: docs, examples: {maxPerTool: 5}}
        baseline:
          failOnDrift: true
          severity: {failOnSeverity: warning, aspectOverrides: {description: none, security: info}}
        check:
          performanceThreshold: 25
          parallel: true
          paralel: false
          security: {enabled: true}
          rateLimit: {enabled: true, requestsPerSecond: 2}
          testFixtures: {parameterValues: {id: n1}}
        scenarios: {path: gone.yaml}
        llm: {provider: anthropic, model: ""}
        explore: {personas: [security_tester]}
        watch: {path: src, onDrift: make test}
        golden: {mode: semantic, normalizeUuids: false}
        contract: {mode: lenient}
        """,
        "ci/seatrial.yaml",
    )

    assert settings == {
        "version": 1,
        "server": {"command": "node", "args": ["my server.js", "--port", "${PORT}"], "cwd": "..", "timeout": 2.5},
        "check": {"fail_on": "warning", "fail_on_drift": True},
        "rules": {"tool.description": "off"},
        "probe": {"rate": 2, "values": {"id": "n1"}},
        "latency": {"threshold_percent": 25},
        "docs": {"path": "../docs/CONTRACT.md"},
        "golden": {"mode": "semantic", "mask_uuids": False},
        "contract": {"mode": "lenient"},
        "watch": {"paths": ["../src"], "on_drift": "make test"},
        "explore": {"provider": "anthropic", "personas": ["security-reviewer"], "path": "../docs/AGENTS.md"},
    }
    assert [line.partition(":")[0] for line in left] == [
        "server.sessionId",
        "check.paralel",
        "check.security.enabled",
        "scenarios.path",
        "baseline.severity.aspectOverrides.security",
    ]


def test_a_remote_server_keeps_its_variables(convert):
    headers = {"Authorization": f"Bearer {TOKEN}", "X-Api-Key": f"${{KEY:-{TOKEN}}}"}

    settings, _ = convert(json.dumps({"server": {"transport": "sse", "url": "$BASE/sse", "headers": headers}}))

    assert settings["server"] == {
        "url": "${BASE}/sse",
        "headers": {"Authorization": "Bearer ${MCP_TOKEN}", "X-Api-Key": "${KEY}"},
        "transport": "sse",
        "timeout": 30,
    }


def test_no_secret_is_written(convert, bare_notes, tmp_path):
    golden = {"toolName": "login", "inputArgs": {"password": PASSWORD}, "output": {"raw": f"{PASSWORD} {TOKEN}"}}
    bare_notes.write("bellwether-golden.json", json.dumps({"version": 1, "outputs": [golden]}))
    bare_notes.write("bellwether-tests.yaml", f"scenarios: [{{tool: a, args: {{q: {TOKEN}}}}}]")
    bare_notes.write("bellwether-baseline.json", sample("bellwether-baseline.notes.json").replace("Add notes", TOKEN))
    config = {
        "server": {"command": f"node server.js --token {TOKEN}", "env": {"API_KEY": TOKEN}},
        "check": {"testFixtures": {"parameterValues": {"password": PASSWORD}}},
        "watch": {"onDrift": f"notify --token {TOKEN}"},
    }

    settings, left = convert(json.dumps(config))

    files = written(tmp_path)
    assert len(files) == 4
    assert [secret for secret in (TOKEN, PASSWORD) if secret in "".join([*files.values(), *left])] == []
    assert settings["probe"] == {"values": {"password": "${MCP_PASSWORD}"}}
    variable = settings["server"]["env"]["API_KEY"].replace("${", "${env:")
    assert read_yaml(tmp_path / "seatrial-scenarios.yaml").value == {
        "scenarios": [{"tool": "a", "args": {"q": variable}}]
    }


def test_nothing_is_replaced_without_force(cli, bare_notes, tmp_path):
    bare_notes.write("bellwether.yaml", sample("bellwether.yaml"))
    bare_notes.write("contract.bellwether.yaml", sample("contract.bellwether.yaml"))
    bare_notes.write("seatrial-contract.yaml", "mine")

    outcome = cli("init", "--from", "bellwether.yaml")

    assert (outcome.code, written(tmp_path)) == (4, {"seatrial-contract.yaml": "mine"})
    assert cli("init", "--from", "bellwether.yaml", "--force").code == 0
    assert written(tmp_path)["seatrial-contract.yaml"] == sample("contract.bellwether.yaml")


def test_a_damaged_file_is_listed_and_the_rest_converted(convert, bare_notes, tmp_path):
    goldens = json.loads(sample("bellwether-golden.json"))
    del goldens["outputs"][1]["toolName"]
    bare_notes.write("bellwether-golden.json", json.dumps(goldens))
    bare_notes.write("bellwether-baseline.json", "{")

    _, left = convert("server: {command: node}")

    assert [line.partition(":")[0] for line in left] == ["bellwether-baseline.json", "a golden"]
    assert os.listdir(tmp_path / "seatrial-goldens") == ["get_note-0e7f77fa.json"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("server:\n  timeout: soon", "bellwether.yaml:2: timeout must be a number, but is text"),
        ("server:\n  url: nowhere", "bellwether.yaml:1: the server's URL is not a valid HTTP URL"),
        ("check: {performanceThreshold: -1}", "bellwether.yaml cannot be converted: threshold_percent cannot be"),
        ("mcpServers: {}", "bellwether.yaml:1: these are not Bellwether's settings"),
    ],
)
def test_wrong_settings_are_an_error_and_nothing_is_written(convert, tmp_path, text, message):
    with pytest.raises(FileError) as raised:
        convert(text)

    assert (raised.value.message[: len(message)], written(tmp_path)) == (message, {})


@pytest.mark.parametrize("name", ["notes-v1.mcpc.json", "contract.bellwether.yaml", "bellwether-baseline.notes.json"])
def test_a_stored_file_is_not_taken_for_the_settings(convert, name):
    with pytest.raises(FileError, match="these are not Bellwether's settings"):
        convert(sample(name))


def test_a_server_on_the_command_line_joins_the_old_settings(cli, tmp_path):
    (tmp_path / "bellwether.yaml").write_text("server: {timeout: 60000, env: {LEVEL: low}}")

    cli("init", "--from", "bellwether.yaml", "--", "node", "server.js")

    server = read_yaml(tmp_path / "seatrial.yaml").value["server"]
    assert server == {"command": "node", "args": ["server.js"], "env": {"LEVEL": "low"}, "timeout": 60}
