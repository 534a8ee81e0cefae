"""Each host's file is read as that host reads it."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from seatrial import SeatrialError
from seatrial._auth.settings import OAuthSettings
from seatrial._config.file import Config
from seatrial._config.host_configs import read_host_config
from seatrial._config.targets import ServerFlags, targets_for
from seatrial._core.json_values import without_comments


def load(path, text):
    path.parent.mkdir(exist_ok=True)
    path.write_text(text)
    return {name: entry.load()[0] for name, entry in read_host_config(path).entries.items()}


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


URL = "http://127.0.0.1/mcp"


def read(path, document):
    """Each server as its words and variables, or its URL and headers; and all notes."""
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps(document))
    config = read_host_config(path)
    servers = {name: entry.load()[0] for name, entry in config.entries.items()}
    shown = {
        name: (one.url, one.headers) if one.url else ([one.command, *one.args], one.env)
        for name, one in servers.items()
    }
    return shown, [*config.notes, *(note for entry in config.entries.values() for note in entry.notes)]


@pytest.fixture(autouse=True)
def variables(monkeypatch, tmp_path):
    monkeypatch.setenv("ZONE", "north")
    monkeypatch.delenv("UNSET", raising=False)
    monkeypatch.chdir(tmp_path)


WORDS = ["${ZONE}", "$ZONE", "${env:ZONE}", "{env:ZONE}", "${UNSET:-x}", "${ZONE%%th}", "$1"]


@pytest.mark.parametrize(
    ("file", "key", "filled"),
    [
        ("claude_desktop_config.json", "mcpServers", {}),
        (".zed/settings.json", "context_servers", {}),
        (".mcp.json", "mcpServers", {"${ZONE}": "north", "${UNSET:-x}": "x"}),
        (".claude.json", "mcpServers", {"${ZONE}": "north", "${UNSET:-x}": "x"}),
        (".cursor/mcp.json", "mcpServers", {"${env:ZONE}": "north"}),
        (".vscode/mcp.json", "servers", {"${env:ZONE}": "north"}),
        (".gemini/settings.json", "mcpServers", {"${ZONE}": "north", "$ZONE": "north", "${UNSET:-x}": "x"}),
        ("opencode.json", "mcp", {"{env:ZONE}": "north", "${env:ZONE}": "$north"}),
        ("servers.json", "mcpServers", {"${ZONE}": "north", "${env:ZONE}": "north", "${UNSET:-x}": "x"}),
    ],
)
def test_a_host_fills_in_its_own_variables_and_no_others(tmp_path, file, key, filled):
    servers, _ = read(tmp_path / file, {key: {"a": {"command": "run", "args": WORDS}}})

    assert servers == {"a": (["run", *(filled.get(word, word) for word in WORDS)], {})}


def test_a_variable_that_the_host_would_not_fill_in_gets_a_note(tmp_path):
    entry = {"command": "run", "env": {"KEY": "${ZONE}"}}

    assert read(tmp_path / "claude_desktop_config.json", {"mcpServers": {"a": entry}})[1] == [
        "${ZONE} in env.KEY is passed on as written, since the host does not fill it in."
    ]


def test_a_shells_own_variables_are_left_to_it(tmp_path):
    script = 'UNSET=$(pwd); exec "${UNSET}/run" "${@:2}" ${#UNSET}'
    entry = {"command": "bash", "args": ["-c", script]}

    assert read(tmp_path / ".mcp.json", {"mcpServers": {"a": entry}}) == ({"a": (["bash", "-c", script], {})}, [])


def test_claude_code_knows_a_project_by_its_git_root_and_leaves_out_what_it_disables(tmp_path, monkeypatch):
    subprocess.run(["git", "init", "-q", tmp_path], check=True)
    (tmp_path / "src").mkdir()
    monkeypatch.chdir(tmp_path / "src")
    project = {"mcpServers": {"mine": {"command": "local"}}, "disabledMcpServers": ["noisy"]}
    document = {
        "mcpServers": {"mine": {"command": "user"}, "noisy": {"command": "n"}, "shared": {"command": "s"}},
        "projects": {tmp_path.as_posix(): project, "elsewhere": {"mcpServers": {"there": {}}}},
    }

    assert read(tmp_path / ".claude.json", document) == (
        {"mine": (["local"], {}), "shared": (["s"], {})},
        ["Left out: the servers of 1 other project (elsewhere).", "Servers left out, since they are disabled: noisy."],
    )


def test_a_projects_settings_disable_servers_of_its_mcp_json(tmp_path):
    (tmp_path / ".claude").mkdir()
    (tmp_path / ".claude" / "settings.local.json").write_text('{"disabledMcpjsonServers": ["b"]}')

    assert list(read(tmp_path / ".mcp.json", {"mcpServers": {"a": {"url": URL}, "b": {}}})[0]) == ["a"]


@pytest.mark.parametrize(
    ("login", "expected"),
    [
        (
            {"oauth": {"clientId": "c", "callbackPort": 8080, "scopes": "read write"}},
            {"client_id": "c", "scope": "read write", "redirect_uri": "http://localhost:8080/callback"},
        ),
        (
            {"auth": {"CLIENT_ID": "c", "CLIENT_SECRET": "${env:ZONE}", "scopes": ["read", "write"]}},
            {"client_id": "c", "client_secret": "north", "scope": "read write"},
        ),
        ({"oauth": False}, None),
        ({"oauth": {}}, None),
    ],
)
def test_a_hosts_login_becomes_ours(tmp_path, login, expected):
    _, notes = read(tmp_path / "mcp.json", {"mcpServers": {"a": {"url": URL, **login}}})
    _, oauth = read_host_config(tmp_path / "mcp.json").entries["a"].load()

    assert (oauth, notes) == (expected and OAuthSettings(grant="authorization_code", **expected), [])


def test_geminis_settings(tmp_path):
    (tmp_path / ".env").write_text("STORED=kept\n")
    local = {"command": "run", "env": {"A": "$ZONE/$STORED", "B": "$UNSET"}, "trust": True, "excludeTools": ["rm"]}
    document = {
        "mcp": {"allowed": ["local", "remote", "barred"], "excluded": ["barred"]},
        "mcpServers": {"local": local, "remote": {"httpUrl": URL}, "barred": local, "unlisted": local},
    }

    assert read(tmp_path / ".gemini" / "settings.json", document) == (
        {"local": (["run"], {"A": "north/kept", "B": ""}), "remote": (URL, {})},
        [
            "Servers left out, since they are disabled: barred and unlisted.",
            "The variable UNSET is not set, so it is empty in env.B, as it would be in the host.",
            "Every tool is covered, also those that the host hides by excludeTools.",
        ],
    )


def test_a_gemini_extension_knows_its_folder(tmp_path):
    entry = {"command": "node", "args": ["${extensionPath}${/}s.js", "${workspacePath}"], "cwd": "${extensionPath}"}
    servers, notes = read(tmp_path / "ext" / "gemini-extension.json", {"name": "ext", "mcpServers": {"a": entry}})

    assert (servers, notes) == ({"a": (["node", str(tmp_path / "ext" / "s.js"), str(tmp_path)], {})}, [])


def test_zeds_settings_old_and_new(tmp_path):
    servers = {
        "new": {"source": "custom", "command": "run", "args": ["-v"], "env": {"A": "1"}},
        "old": {"command": {"path": "run", "args": ["-v"], "env": None}, "settings": {}},
        "remote": {"url": URL, "headers": {"X": "y"}},
        "installed": {"source": "extension", "settings": {"token": "t"}},
    }

    assert read(tmp_path / "settings.json", {"theme": "One Dark", "context_servers": servers}) == (
        {"new": (["run", "-v"], {"A": "1"}), "old": (["run", "-v"], {}), "remote": (URL, {"X": "y"})},
        ["Servers left out, since a Zed extension starts them: installed."],
    )


def test_opencodes_file(tmp_path):
    (tmp_path / "key.txt").write_text("k-123456\n")
    servers = {
        "local": {"type": "local", "command": ["my server", "-v"], "environment": {"A": "{env:ZONE}"}, "enabled": True},
        "remote": {"type": "remote", "url": URL, "oauth": False, "headers": {"X": "{file:key.txt}"}},
        "off": {"type": "local", "command": ["x"], "enabled": False},
        "inherited": {"enabled": True},
    }

    assert read(tmp_path / "opencode.jsonc", {"mcp": servers}) == (
        {"local": (["my server", "-v"], {"A": "north"}), "remote": (URL, {"X": "k-123456"})},
        [
            "Servers left out, since they are disabled: off.",
            "Servers left out, since another file defines them: inherited.",
        ],
    )


MANIFEST = {
    "manifest_version": "0.3",
    "name": "files",
    "server": {
        "type": "node",
        "entry_point": "main.js",
        "mcp_config": {
            "command": "node",
            "args": ["${__dirname}${/}main.js", "${user_config.folders}"],
            "env": {"KEY": "${user_config.zone}", "SAFE": "${user_config.safe}", "AT": "${user_config.path}"},
            "platform_overrides": {sys.platform: {"env": {"HERE": "1"}}, "other": {"command": "no"}},
        },
    },
    "user_config": {
        "folders": {"type": "directory", "multiple": True, "default": ["${HOME}", "${DESKTOP}"]},
        "zone": {"type": "string", "required": True, "sensitive": True},
        "safe": {"type": "boolean", "default": True},
        "path": {"type": "file"},
    },
}


def test_a_bundles_manifest(tmp_path):
    words = ["node", str(tmp_path / "b" / "main.js"), str(Path.home()), str(Path.home() / "Desktop")]

    assert read(tmp_path / "b" / "manifest.json", MANIFEST) == (
        {"files": (words, {"KEY": "north", "SAFE": "true", "AT": "", "HERE": "1"})},
        ["The optional input 'path' is left empty. To give it a value, set the variable INPUT_PATH."],
    )


def test_an_input_may_come_from_a_flag_and_a_sensitive_one_is_a_secret(tmp_path, monkeypatch):
    read(tmp_path / "manifest.json", MANIFEST)
    monkeypatch.delenv("ZONE")
    entry = read_host_config(tmp_path / "manifest.json").entries["files"]

    with pytest.raises(SeatrialError, match="Set the environment variable ZONE"):
        entry.load()
    server, _ = entry.load({"ZONE": "south", "FOLDERS": f"a{os.pathsep}b"})
    assert (server.args[1:], server.known_secrets) == (("a", "b"), ["south"])


@pytest.mark.parametrize("keys", [("registryType", "isRequired"), ("registry_type", "is_required")])
def test_the_registrys_server_json_is_run_in_its_first_way(tmp_path, keys):
    kind, required = keys
    variables = [{"name": "ZONE", required: True}, {"name": "OPTIONAL"}, {"name": "FIXED", "value": "${ZONE}"}]
    package = {kind: "npm", "identifier": "weather", "version": "1.2.0", "environmentVariables": variables}
    document = {"name": "com.example/weather", "packages": [{kind: "mcpb"}, package], "remotes": [{"url": URL}]}

    assert read(Path("server.json"), document) == (
        {"weather": (["npx", "-y", "weather@1.2.0"], {"ZONE": "north", "FIXED": "${ZONE}"})},
        [
            "Left out: its mcpb package. Only npm, pypi, oci and nuget ones on stdio can be run.",
            "server.json has other ways to run the server. Pick one with --server: weather-remote.",
        ],
    )
    (other,) = targets_for(Config(), ServerFlags(mcp_config=Path("server.json"), name="weather-remote"))
    assert other.server.url == URL


def test_what_is_not_used_is_said_in_the_report(cli, scripted, tmp_path):
    command, *args = scripted()
    entries = {"a": {"command": command, "args": args, "headersHelper": "x", "nice": 5}, "b": {"disabled": True}}
    (tmp_path / "mcp.json").write_text(json.dumps({"mcpServers": entries}))
    notes = [
        "Its headersHelper command was not run. Give the headers that it prints with -H.",
        "Not used from its entry: nice.",
        "Servers left out, since they are disabled: b.",
    ]

    checked = cli("check", "--mcp-config", "mcp.json", "--format", "json")
    assert (checked.json["notes"][-3:], checked.err) == (notes, "")


def test_a_command_without_a_report_gives_the_notes_on_stderr(cli, scripted, tmp_path):
    command, *args = scripted()
    (tmp_path / "mcp.json").write_text(json.dumps({"mcpServers": {"a": {"command": command, "args": args, "nice": 5}}}))

    assert cli("discover", "--mcp-config", "mcp.json").err == "note: Not used from its entry: nice.\n"
