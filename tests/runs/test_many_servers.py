import json

import pytest

from seatrial._config.file import Config
from seatrial._config.targets import Target
from seatrial._core.report import RunReport
from seatrial._runs.exit_codes import Outcome
from seatrial._runs.many_servers import run_all
from support import Scripted, tool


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
