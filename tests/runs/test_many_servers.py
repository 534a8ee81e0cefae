import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from seatrial import SeatrialError
from seatrial._config.file import Config
from seatrial._config.host_configs import read_host_config
from seatrial._config.targets import Target
from seatrial._core.json_values import without_comments
from seatrial._core.report import RunReport
from seatrial._runs.exit_codes import Outcome
from seatrial._runs.many_servers import run_all
from support import Scripted, tool


def load(path, text):
    path.parent.mkdir(exist_ok=True)
    path.write_text(text)
    return {name: entry.load() for name, entry in read_host_config(path).items()}


def test_vs_codes_file_with_comments_commas_and_variables(tmp_path, monkeypatch):
    monkeypatch.setenv("API_KEY", "k-123456")
    (tmp_path / ".env").write_text('# notes\nexport LEVEL="very low"\nPORT=80 # default\n')
    servers = load(
        tmp_path / ".vscode" / "mcp.json",
        """// Shared with the team
        {
          "inputs": [{"id": "api-key", "type": "promptString", "password": true}],
          "servers": {
            "local": {"command": "node", "args": ["${workspaceFolder}/s.js", "a//b",], "envFile": ".env"}, /* ours */
            "remote": {"type": "http", "url": "http://127.0.0.1/mcp",
                       "headers": {"X": "${input:api-key}${env:API_KEY}"}},
          },
        }""",
    )

    local, remote = servers.values()
    assert (local.args, local.cwd, local.env) == (
        (f"{tmp_path}/s.js", "a//b"),
        tmp_path,
        {"LEVEL": "very low", "PORT": "80"},
    )
    assert (remote.url, remote.headers) == ("http://127.0.0.1/mcp", {"X": "k-123456k-123456"})


def test_claudes_and_cursors_files(tmp_path):
    entries = {
        "proxy": {"command": "npx", "args": ["Authorization:${AUTH}", "${NOT_SET:-8080}"], "env": {"AUTH": "Bearer t"}},
        "old": {"type": "sse", "url": "http://127.0.0.1/sse"},
        "off": {"command": "node", "disabled": True},
    }
    servers = load(tmp_path / ".mcp.json", json.dumps({"mcpServers": entries}))

    assert list(servers) == ["proxy", "old"]
    assert (servers["proxy"].args, servers["old"].transport) == (("Authorization:${AUTH}", "8080"), "sse")


def test_claude_codes_own_file_has_a_list_for_this_project(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    projects = {str(tmp_path): {"mcpServers": {"here": {"command": "a"}}}, "/other": {"mcpServers": {"there": {}}}}

    assert list(load(tmp_path / ".claude.json", json.dumps({"projects": projects}))) == ["here"]


def test_a_plugins_file_has_no_key_around_its_servers_and_knows_its_folder(tmp_path, monkeypatch):
    monkeypatch.delenv("CLAUDE_PLUGIN_ROOT", raising=False)
    text = json.dumps({"db": {"command": "node", "args": ["${CLAUDE_PLUGIN_ROOT}/db.js"]}})

    assert load(tmp_path / ".mcp.json", text)["db"].args == (f"{tmp_path}/db.js",)


@pytest.mark.parametrize(("given", "timeout"), [(120, 120), (5, 30)])
def test_codexs_start_up_time_only_lengthens_the_wait(tmp_path, given, timeout):
    servers = load(tmp_path / "config.toml", f'[mcp_servers.a]\ncommand = "a"\nstartup_timeout_sec = {given}')

    assert servers["a"].timeout == timeout


def run_many(names, run):
    targets = [Target(Config(), lambda: None, name) for name in names]
    return run_all(targets, run, code_for=lambda _: 4, worst_first=[4])


def test_a_bug_of_ours_on_one_server_keeps_the_others_results():
    report, code, _ = run_many(
        "abc", lambda target: Outcome(RunReport(notes=("Saved.",)), {"a": 0, "c": 0}[target.name])
    )

    assert [(check.id, check.status) for check in report.checks] == [("a", "pass"), ("b", "fail"), ("c", "pass")]
    assert (code, report.findings[0].message, report.notes) == (
        4,
        "internal error: KeyError: 'b'",
        ("a and c: Saved.",),
    )


def test_a_note_that_all_share_names_none():
    assert run_many("ab", lambda _: Outcome(RunReport(notes=("Saved.",)), 0)).report.notes == ("Saved.",)


def test_an_empty_shard_says_that_nothing_ran():
    assert run_many([], None).report.notes == ("No server falls in this shard, so nothing was run.",)


def test_codexs_toml(tmp_path, monkeypatch):
    monkeypatch.setenv("DOCS_TOKEN", "t-123456")
    servers = load(
        tmp_path / "config.toml",
        """
        [mcp_servers.time]
        command = "uvx"
        args = ["mcp-server-time"]
        env = { TZ = "UTC" }
        [mcp_servers.docs]
        url = "http://127.0.0.1/mcp"
        bearer_token_env_var = "DOCS_TOKEN"
        http_headers = { X-Team = "a" }
        [mcp_servers.off]
        command = "node"
        enabled = false
        """,
    )

    assert [(server.args, server.env, server.headers) for server in servers.values()] == [
        (("mcp-server-time",), {"TZ": "UTC"}, {}),
        ((), {}, {"X-Team": "a", "Authorization": "Bearer t-123456"}),
    ]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('{"name": "x"}', "holds no list of servers"),
        ('// one\n{"servers": {\n"a" 1}}', "mcp.json:3:5: not valid JSON"),
        ('{"servers": {"a": {"command": "x", "args": "y"}}}', "server 'a': args must be a list"),
        ('{"servers": {"a": {"command": "${input:my-key}"}}}', "Set the environment variable MY_KEY"),
        ('{"servers": {"a": {"type": "ws", "url": "ws://127.0.0.1"}}}', "the transport 'ws'"),
        ('{"servers": {"a": 5}}', "neither a command nor a url"),
    ],
)
def test_a_bad_host_config_names_its_fault(tmp_path, text, cause):
    with pytest.raises(SeatrialError, match=cause):
        load(tmp_path / "mcp.json", text)


TRICKY = st.text('/*,]}"\\\n a', max_size=6)
VALUES = st.recursive(
    TRICKY | st.integers(), lambda inner: st.lists(inner) | st.dictionaries(TRICKY, inner), max_leaves=8
)


@settings(derandomize=True, deadline=None)
@given(VALUES, st.sampled_from(['// a "note', "/* ,] \n // */", ""]))
def test_comments_and_trailing_commas_never_change_a_value(value, comment):
    lines = json.dumps(value, indent=1).split("\n")
    closing = [following.lstrip()[:1] in ("]", "}") for following in lines[1:]] + [False]
    text = "\n".join(f"{line}{',' * closes} {comment}" for line, closes in zip(lines, closing, strict=True))

    assert json.loads(without_comments(text)) == value


@pytest.fixture
def listed(tmp_path):
    servers = {name: Scripted(tmp_path / f"{index}.script") for index, name in enumerate(["a", "b/../c", "d"])}
    entries = {name: {"command": server()[0], "args": server.command[1:]} for name, server in servers.items()}
    (tmp_path / "mcp.json").write_text(json.dumps({"mcpServers": entries}))
    (tmp_path / "listed.yaml").write_text(json.dumps({"servers": entries}))
    return servers


@pytest.mark.parametrize("source", [["--mcp-config", "mcp.json"], ["-c", "listed.yaml"]])
def test_each_server_has_its_baseline_and_a_broken_one_stops_no_other(cli, listed, tmp_path, source):
    assert cli("baseline", "save", *source).code == 0
    assert sorted(path.name for path in tmp_path.glob("seatrial-baseline*")) == [
        "seatrial-baseline.a.json",
        "seatrial-baseline.b%2F%2E%2E%2Fc.json",
        "seatrial-baseline.d.json",
    ]
    listed["a"](tools=[tool("search"), tool("count")])
    assert cli("check", *source).code == 1

    listed["d"](before="sys.exit('boom')")
    result = cli("check", *source, "--jobs", "2", "--json", "all.json")
    report = json.loads((tmp_path / "all.json").read_text())
    assert result.code == 4
    assert [(row["target"], row["exit_code"]) for row in report["servers"]] == [("a", 1), ("b/../c", 0), ("d", 4)]
    assert [(found["target"], found["rule"]) for found in report["findings"]] == [
        ("a", "tool.added"),
        ("d", "run.error"),
    ]
    assert "[ok]   b/../c  nothing found" in result.out
    assert [cli("baseline", "accept", *source, "--server", "a").code, cli("check", *source, "--server", "a").code] == [
        0,
        0,
    ]


@pytest.mark.parametrize("kept", [["a", "new"], ["new"]])
def test_a_list_that_changes_is_seen(cli, listed, tmp_path, kept):
    cli("baseline", "save", "--mcp-config", "mcp.json")
    entry = json.loads((tmp_path / "mcp.json").read_text())["mcpServers"]["a"]
    (tmp_path / "mcp.json").write_text(json.dumps({"mcpServers": dict.fromkeys(kept, entry)}))
    lenient = cli("check", "--mcp-config", "mcp.json", "--format", "json")
    strict = cli("check", "--mcp-config", "mcp.json", "--policy", "strict")

    gone = [note.partition(" ")[0] for note in lenient.json["notes"] if "no longer listed" in note]
    assert (lenient.code, gone) == (0, [name for name in listed if name not in kept])
    assert (strict.code, "there is no baseline at seatrial-baseline.new.json" in strict.text) == (4, True)


def test_shards_cover_the_list_once(cli, listed):
    shards = [cli("check", "--mcp-config", "mcp.json", "--shard", f"{n}/4", "--format", "json") for n in range(1, 5)]

    assert [[row["target"] for row in shard.json["servers"]] for shard in shards] == [["a"], ["b/../c"], ["d"], []]
    assert "I/N" in cli("check", "--mcp-config", "mcp.json", "--shard", "0/4").err


def test_vet_covers_them_all_and_other_commands_ask_for_one(cli, listed):
    listed["d"](before="print('Ready', flush=True)")
    result = cli("vet", "--mcp-config", "mcp.json", "--format", "json")

    assert (result.code, [check["status"] for check in result.json["checks"]]) == (2, ["pass", "pass", "fail"])
    assert "Pick one with --server: a, b/../c or d." in cli("discover", "--mcp-config", "mcp.json").err
