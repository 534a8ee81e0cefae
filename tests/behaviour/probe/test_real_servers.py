"""Unchanged official servers pass, and keep their data."""

import real_servers
from behaviour.probe import behaviour


def contents(folder):
    return {
        path: (path.stat().st_mtime_ns, path.is_file() and path.read_bytes()) for path in (folder, *folder.rglob("*"))
    }


def answered(outcome):
    called = [entry for entry in outcome.json["probe"]["called"] if entry["kind"] == "tool"]
    return [entry["name"] for entry in called if any(one["outcome"] == "answer" for one in entry["examples"])]


def test_server_memory_passes_also_once_its_data_has_changed(check, save, tmp_path):
    graph = tmp_path / "data" / "memory.jsonl"
    graph.parent.mkdir()
    words = ("--env", f"MEMORY_FILE_PATH={graph}", "--", *real_servers.memory())
    save(*words)
    graph.write_text('{"type":"entity","name":"a","entityType":"person","observations":["likes tea"]}\n')
    before = contents(graph.parent)
    outcome = check(*words)

    assert (outcome.code, behaviour(outcome), contents(graph.parent)) == (0, [], before)
    assert answered(outcome) == ["open_nodes", "read_graph", "search_nodes"]


def test_server_filesystem_answers_with_every_read_only_tool(check, save, tmp_path):
    folder = tmp_path / "data"
    (folder / "inner").mkdir(parents=True)
    (folder / "note.txt").write_text("hello")
    before, words = contents(folder), ("--", *real_servers.filesystem(folder))
    save(*words)
    outcome = check(*words)

    assert (outcome.code, behaviour(outcome), contents(folder)) == (0, [], before)
    assert len(answered(outcome)) == len(outcome.json["probe"]["called"]) == 10


def test_a_python_sdk_server_is_probed_and_timed_over_http(check, config):
    config("latency: {max_samples: 8}")
    with real_servers.listening(real_servers.python_sdk("streamable-http")) as url:
        outcome = check("--url", url, "--against-server", url, "--fail-on", "breaking")

    assert (outcome.code, [entry for entry in behaviour(outcome) if not entry[0].startswith("latency")]) == (0, [])
    assert [entry["kind"] for entry in outcome.json["probe"]["called"]] == ["tool", "prompt", "resource", "template"]
    assert [(row["name"], row["count"]) for row in outcome.json["latency"]["tools"]] == [("add", 8)]
