import codecs
import json
import shlex

import pytest

from seatrial import SeatrialError
from seatrial._config.file import load_config
from seatrial._config.grading import matches
from seatrial._config.targets import ServerFlags, one_target
from support import web_server


def server_from(tmp_path, text, **flags):
    path = tmp_path / "seatrial.yaml"
    path.write_bytes(text if isinstance(text, bytes) else text.encode())
    return one_target(load_config(path), ServerFlags(**flags)).server


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("server:\n  comand: node\n", ":2: unknown setting 'comand'\nDid you mean 'command'?"),
        ("servr:\n  command: node\n", ":1: unknown setting 'servr'\nDid you mean 'server'?"),
        ("server:\n  command: node\n  timeout: 30s\n", ":3: timeout must be a number, but is text"),
        ("server:\n  command: node\n  timeout: 0\n", ":3: the timeout must be above 0"),
        ("server:\n  command: node\n  args: server.js\n", ":3: args must be a list, but is text"),
        ("server:\n  command: ${NOT_SET_ANYWHERE}\n", ":2: the environment variable NOT_SET_ANYWHERE is not set"),
        ("server:\n  command: ${oops\n", ":2: command has a malformed variable"),
        ("server:\n  command: a\n  command: b\n", ":3: 'command' is set twice"),
        ("server:\n\tcommand: node\n", "indented with spaces, not tabs"),
        ("server:\n  command: a\n  url: ftp://127.0.0.1\n", ":3: the server's URL is not a valid HTTP URL"),
        ("server:\n  command: a\n  protocol: 2025-01-01\n", "unknown protocol revision '2025-01-01'"),
        ("check:\n  fail_on: error\n", ":2: fail_on cannot be 'error'"),
        ("check:\n  strict: yes\n", ":2: strict must be true or false"),
        ("ignore:\n  - rule: tool.added\n", ":2: an item of ignore has no 'reason'"),
        ("ignore:\n  - reason: all\n", ":2: this entry would ignore everything"),
        ("version: 2\n", "Upgrade seatrial"),
        ("mcpServers: {}\n", "--mcp-config"),
        ("server:\n  command:\xa0node\n  cwd: .\n", "no-break space"),
        ("- node\n", ":1: the file must be a mapping"),
        ("a: &a [*a]\n", "nested deeper than the limit"),
        ("a: &0 [x]\n" + "".join(f"b{n}: &{n + 1} [*{n}, *{n}]\n" for n in range(40)), "limit of 200,000 values"),
        (b"server:\n  command: caf\xe9\n", ":2: byte 0xe9 is not valid UTF-8"),
    ],
)
def test_a_mistake_is_named_with_its_line(tmp_path, text, expected):
    with pytest.raises(SeatrialError) as raised:
        server_from(tmp_path, text)

    assert expected in str(raised.value)


def test_values_are_read_as_they_were_typed_with_variables_filled_in(tmp_path, monkeypatch):
    monkeypatch.setenv("WHO", "me")
    server = server_from(
        tmp_path,
        """
        server:
          command: node "my server.js"
          args: [8080, 1.10, true, "${WHO}", "$${WHO}", $WHO]
          env: {DEBUG: false}
          timeout: ${NOT_SET_ANYWHERE:-2.5}
          protocol: 2025-06-18
        """,
    )

    assert (server.command, *server.args) == ("node", "my server.js", "8080", "1.10", "true", "me", "${WHO}", "$WHO")
    assert (server.env, server.timeout, server.protocol, server.cwd) == (
        {"DEBUG": "false"},
        2.5,
        "2025-06-18",
        tmp_path,
    )


@pytest.mark.parametrize(
    "save",
    [
        lambda text: codecs.BOM_UTF8 + text.encode(),
        lambda text: text.replace("\n", "\r\n").encode("utf-16"),
        lambda text: text.encode("utf-16-be"),
    ],
)
def test_the_way_a_file_was_saved_makes_no_difference(tmp_path, save):
    assert server_from(tmp_path, save("server:\n  command: node\n  args: [é.js]\n")).args == ("é.js",)


def test_a_flag_overrides_its_setting_and_headers_add_up(tmp_path):
    text = "server:\n  url: ${NOT_SET}\n  timeout: 5\n  headers:\n    X-Team: a\n    authorization: ${NOT_SET}\n"
    server = server_from(tmp_path, text, url="http://127.0.0.1/mcp", headers={"Authorization": "Bearer t"})

    assert (server.url, server.timeout) == ("http://127.0.0.1/mcp", 5)
    assert server.headers == {"X-Team": "a", "Authorization": "Bearer t"}


def test_credentials_that_go_to_another_origin_are_pointed_out(cli, tmp_path):
    (tmp_path / "seatrial.yaml").write_text("server:\n  url: https://host.invalid\n  headers: {X-Key: abc123}\n")
    with web_server(lambda request: (401, b"")) as other:
        assert "the credentials at seatrial.yaml:3 go to --url too" in cli("check", "--url", other.url).err


def test_validate_config_also_knows_the_rules(cli, tmp_path):
    assert "does not exist" in cli("validate-config").err
    (tmp_path / "seatrial.yaml").write_text("rules:\n  tool.added: off\n  input.narowed: info\n")
    result = cli("validate-config")

    assert (result.code, result.err) == (
        4,
        "error: seatrial.yaml:3: there is no rule 'input.narowed'\nDid you mean 'input.narrowed'?\n",
    )


@pytest.mark.parametrize(
    ("pattern", "id", "expected"),
    [
        ("input.narrowed:*:/tags/*", "input.narrowed:search:/tags/*", True),
        ("input.narrowed:*:/tags/*", "input.narrowed:search:/tags/*/name", False),
        ("input.*:search:/tags*", "input.narrowed:search:/tags/*/name", True),
        ("resource.added:log://*", "resource.added:log://today", True),
        ("tool.added:a[0]?", "tool.added:a[0]?", True),
    ],
)
def test_an_id_copied_from_a_report_names_only_its_own_finding(pattern, id, expected):
    assert matches(pattern, id) is expected


WORDS = ["python", "-m", "my server", "--port", "80"]


@pytest.mark.parametrize(
    "args",
    [["--preset", "ci", "--", *WORDS], [*WORDS, "--preset", "ci"], [shlex.join(WORDS), "--preset", "ci"]],
    ids=["after --", "bare", "quoted"],
)
def test_init_takes_the_command_in_any_form(cli, tmp_path, args):
    assert cli("init", *args).code == 0
    config = load_config(tmp_path / "seatrial.yaml")
    server = one_target(config, ServerFlags()).server

    assert [server.command, *server.args] == WORDS
    assert config.nodes["check"].value == {"fail_on": "warning", "fail_on_drift": True}


@pytest.mark.parametrize("preset", ["default", "ci", "local"])
def test_each_preset_is_valid_and_never_replaced_unasked(cli, tmp_path, preset):
    results = [cli("init", "--preset", preset, "node"), cli("validate-config"), cli("init", "deno")]

    assert [result.code for result in results] == [0, 0, 4]
    assert ("provider: ollama" in (tmp_path / "seatrial.yaml").read_text()) == (preset == "local")


def test_init_needs_no_server(cli, scripted):
    assert cli("init", "--preset", "ci", "--yes", "--format", "json").json["config"] == "seatrial.yaml"
    assert "there is no baseline" in cli("check", "--", *scripted()).err


def test_init_writes_variables_in_place_of_secrets(cli, tmp_path, monkeypatch):
    args = ["--token", "tok-1234", "postgres://app:pa55@db/x", "${literal", "é: #1"]
    result = cli("init", "--env", "API_KEY=key-1234", "--env", "MODE=${MODE:-on}", "--", "node", *args)

    assert "Set TOKEN, URL_PASSWORD and API_KEY in the environment" in result.out
    for name, value in {"TOKEN": "tok-1234", "URL_PASSWORD": "pa55", "API_KEY": "key-1234"}.items():
        assert value not in (tmp_path / "seatrial.yaml").read_text()
        monkeypatch.setenv(name, value)
    server = one_target(load_config(tmp_path / "seatrial.yaml"), ServerFlags()).server
    assert (list(server.args), server.env) == (args, {"API_KEY": "key-1234", "MODE": "on"})


def test_files_lie_beside_the_config_wherever_the_command_runs(cli, scripted, tmp_path):
    (tmp_path / "ci").mkdir()
    program, *args = scripted()
    (tmp_path / "ci" / "s.yaml").write_text(json.dumps({"server": {"command": program, "args": args}}))

    assert [
        cli("baseline", "save", "-c", "ci/s.yaml").code,
        cli("check", "-c", "ci/s.yaml", "--fail-on-drift").code,
    ] == [0, 0]
    assert sorted(path.name for path in (tmp_path / "ci").iterdir()) == [
        ".seatrial",
        "s.yaml",
        "seatrial-baseline.json",
    ]
