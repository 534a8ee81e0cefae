"""Several servers in one repository, each with settings of its own."""

import json
import shlex
import subprocess
import sys

import pytest

from seatrial._config.file import load_config
from seatrial._config.grading import Grades, Ignores
from seatrial._config.settings import CheckSettings
from seatrial._core.errors import FileError
from support import Scripted, tool, web_server


@pytest.fixture
def project(tmp_path):
    """Call it with settings, and with `a` and `b` for each server's own. It gives the two scripted servers."""
    servers = {name: Scripted(tmp_path / f"{name}-script.json") for name in "ab"}

    def configure(**settings):
        listed = {
            name: {"command": one.command[0], "args": one.command[1:], **settings.pop(name, {})}
            for name, one in servers.items()
        }
        (tmp_path / "seatrial.yaml").write_text(json.dumps({"servers": listed, **settings}, indent=1))
        return servers.values()

    for server in configure():
        server()
    return configure


def codes(result):
    return result.code, [row["exit_code"] for row in result.json["servers"]]


def test_a_servers_own_sections_lie_over_the_shared_ones(project, tmp_path):
    own = {"check": {"strict": True}, "rules": {"tool.added": "off"}, "ignore": [{"name": "x", "reason": "Own"}]}
    project(a=own, check={"fail_on": "warning"}, rules={"input": "info"}, ignore=[{"name": "y", "reason": "Shared"}])
    a, b = map(load_config(tmp_path / "seatrial.yaml").for_server, "ab")

    assert [one.section("check", CheckSettings) for one in (a, b)] == [
        CheckSettings(fail_on="warning", strict=True),
        CheckSettings(fail_on="warning"),
    ]
    assert a.section("rules", Grades) == {"input": "info", "tool.added": "off"}
    assert [entry.reason for entry in a.section("ignore", Ignores)] == ["Own", "Shared"]


@pytest.mark.parametrize(("own", "hint"), [({"chek": {}}, "'check'"), ({"check": {"fail_om": "info"}}, "'fail_on'")])
def test_a_mistake_in_a_servers_section_is_pointed_at(project, tmp_path, own, hint):
    project(b=own)

    with pytest.raises(FileError, match=rf"(?s)seatrial.yaml:\d+: unknown setting.*Did you mean {hint}"):
        load_config(tmp_path / "seatrial.yaml")


def test_each_server_is_judged_by_its_own_settings_and_accepted_into_its_own_file(cli, project, tmp_path):
    with web_server(lambda request: (200, {})) as hook:
        own = {"check": {"fail_on": "never"}, "baseline": {"path": "a/base.json"}, "webhook": {"url": hook.url}}
        a, b = project(a=own)
        cli("baseline", "save")
        a(tools=[tool("other", "Something else.", q={})])
        b(tools=[tool("search"), tool("count")])
        checked = cli("check", "--format", "json")

    assert codes(checked) == (1, [0, 1])
    assert [json.loads(request.body)["report"]["summary"]["total"] for request in hook.requests] == [2]
    assert "no change with the id" in cli("baseline", "accept", "tool.added:count", "tool.added:nope").err
    assert "Accepted 1 change into seatrial-baseline.b.json" in cli("baseline", "accept", "tool.added:count").out
    rows = cli("baseline", "accept", "--reason", "Why", "--format", "json").json["servers"]
    assert [(row["target"], len(row["findings"])) for row in rows] == [("a", 2), ("b", 0)]
    assert "Why" in (tmp_path / "a" / "base.json").read_text()
    assert cli("baseline", "compare", "--format", "json").json["findings"] == []


def test_docs_and_contracts_cover_every_server(cli, project, tmp_path):
    a, b = project(a={"docs": {"path": "a/README.md"}})

    assert cli("docs").out == "Wrote a/README.md.\nWrote CONTRACT.b.md.\n"
    assert cli("contract", "generate").code == 0
    b(tools=[tool("other")])
    assert codes(cli("contract", "validate", "--format", "json")) == (3, [0, 3])
    (tmp_path / "seatrial-contract.b.yaml").unlink()
    assert "[skip] b  it has no contract" in cli("contract", "validate").out
    a.path.write_text("broken")
    stale = cli("docs", "--check")
    assert (stale.code, "CONTRACT.b.md is stale" in stale.out, stale.err.startswith("error: a: ")) == (4, True, True)


def test_goldens_cover_every_server_and_join_the_check(cli, project):
    def answering(text):
        return {"tools/call": {"content": [{"type": "text", "text": text}]}}

    _, b = project()
    assert [cli(*words).code for words in (("golden", "compare"), ("check", "--goldens"))] == [4, 4]
    b(results=answering("old"))
    cli("golden", "save", "--server", "b", "--tool", "search")
    b(results=answering("new"))

    checked = cli("check", "--goldens", "--format", "json")

    assert (codes(checked), ("golden.mismatch", "breaking") in checked.rules) == ((3, [0, 3]), True)
    assert (b.methods.count("initialize"), b.methods.count("tools/call")) == (1, 1)
    assert codes(cli("golden", "compare", "--format", "json")) == (3, [0, 3])
    assert [row["tool"] for row in cli("golden", "list", "--format", "json").json["goldens"]] == ["search"]


def test_a_server_that_joined_the_list_since_a_ref_is_new(cli, project, tmp_path):
    def commit():
        git = ["git", "-c", "user.name=Test", "-c", "user.email=test@example.invalid"]
        for words in (["init"], ["add", "-A"], ["commit", "-m", "Save"]):
            subprocess.run([*git, *words], cwd=tmp_path, check=True, capture_output=True)

    commit()
    cli("baseline", "save", "--server", "a")
    commit()
    checked = cli("check", "--against", "HEAD", "--format", "json")

    assert (codes(checked), checked.rules) == ((1, [0, 1]), [("tool.added", "info")])
    assert cli("check", "--against", "HEAD", "--server", "b", "--policy", "strict").code == 3
    assert codes(cli("check", "--against", "HEAD~", "--format", "json")) == (4, [4, 4])


def test_the_baselines_are_shown_together_and_say_whose_a_tool_is(cli, project):
    _, b = project()
    b(tools=[tool("search"), tool("count")], results={"tools/call": {"content": [{"type": "text", "text": "1"}]}})
    cli("baseline", "save")

    rows = cli("baseline", "show", "--format", "json").json["servers"]
    assert [(row["target"], len(row["tools"])) for row in rows] == [("a", 1), ("b", 2)]
    assert cli("baseline", "show", "--tool", "count").out.startswith("b:\ncount")
    assert (cli("golden", "save", "--tool", "count").code, b.methods.count("tools/call")) == (0, 1)
    assert "Pick one with --server: a or b." in cli("golden", "save", "--tool", "search").err


@pytest.mark.skipif(sys.platform == "win32", reason="its npx is a shell script")
def test_saving_one_server_of_a_list_says_that_its_package_is_unpinned(cli, scripted, tmp_path):
    npx = tmp_path / "npx"
    npx.write_text(f"#!/bin/sh\nexec {shlex.join(scripted())}\n")
    npx.chmod(0o755)
    (tmp_path / ".mcp.json").write_text(json.dumps({"mcpServers": {"a": {"command": str(npx), "args": ["notes"]}}}))

    assert "it is started from notes, with no exact version" in cli("baseline", "save", "--mcp-config", ".mcp.json").out


def test_init_takes_every_server_of_a_host(cli, scripted, tmp_path):
    command, *args = scripted()
    entry = {"command": command, "args": args, "env": {"API_KEY": "sk-live-4f9a8b7c6d5e"}}
    (tmp_path / ".mcp.json").write_text(json.dumps({"mcpServers": {"one": entry, "no: two": entry}}))

    assert "Set API_KEY" in cli("init", "--mcp-config", ".mcp.json").out
    assert "sk-live" not in (tmp_path / "seatrial.yaml").read_text()
    rows = cli("check", "--format", "json", env={"API_KEY": "another"}).json["servers"]
    assert [(row["target"], row["exit_code"]) for row in rows] == [("one", 0), ("no: two", 0)]


def test_a_mistyped_rule_is_a_warning_in_a_run_that_finds_nothing(cli, project):
    project(b={"rules": {"input.narowed": "info"}})
    base = "seatrial-baseline.a.json"

    for words in (("baseline", "save"), ("check", "--server", "a"), ("diff", base, base)):
        result = cli(*words)
        assert (result.code, result.err.count("there is no rule 'input.narowed'")) == (0, 1)
    assert cli("validate-config").code == 4
