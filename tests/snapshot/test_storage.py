import contextlib
import json
import subprocess
from dataclasses import replace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from seatrial._core.errors import FileError
from seatrial._drift.diff import diff_snapshots
from seatrial._poisoning.scanner import poisoning_findings
from seatrial._snapshot.content_hash import compute_content_hash
from seatrial._snapshot.model import create_snapshot
from seatrial._snapshot.storage import load_at_ref, load_snapshot, names_a_ref, save_snapshot, snapshot_text
from seatrial._snapshot.unstable import mark_unstable
from support import ROOT, shared

SEARCH = {
    "name": "search",
    "description": "Größe\u200b",
    "annotations": {"readOnlyHint": True},
    "inputSchema": {"type": "object", "properties": {"q": {"type": "string"}}, "required": ["q"]},
}
NOTES = replace(
    create_snapshot(
        server_name="notes",
        server_version="1.0.0",
        protocol="2025-11-25",
        capabilities={"tools": {"listChanged": True}},
        instructions="Search first.",
        tools=[SEARCH, {"name": "add", "inputSchema": {"type": "object"}}],
        prompts=[{"name": "sum", "arguments": [{"name": "id", "required": True}]}],
        resources=[{"uri": "n://index", "name": "index"}, {"uriTemplate": "n://{id}", "name": "note"}],
    ),
    server_details={"title": "Notes"},
    unknown=frozenset({"tools.icons"}),
    unstable=("/tools/add/description",),
    shapes={"search": {"type": "object"}},
    accepted={"tool.added:add": "Planned"},
)
# Written by the first release. Every later one must read it, so never edit it.
FIRST_BASELINE = ROOT / "tests" / "snapshot" / "baseline-1.json"
BELLWETHER = {
    "version": "2.1.3",
    "server": {"name": "notes", "version": "1", "protocolVersion": "2025-11-25", "capabilities": ["tools"]},
    "capabilities": {"tools": [SEARCH], "prompts": [{"name": "sum"}]},
}
REPLY = {"jsonrpc": "2.0", "id": 1, "result": {"tools": [SEARCH]}}


def test_the_first_baseline_format_loads_whole_and_is_written_the_same():
    assert load_snapshot(FIRST_BASELINE) == NOTES
    assert snapshot_text(NOTES) == FIRST_BASELINE.read_text(encoding="utf-8")


def test_order_of_items_and_keys_leaves_the_bytes_alone():
    tools = {name: dict(reversed(tool.items())) for name, tool in reversed(NOTES.tools.items())}

    assert snapshot_text(replace(NOTES, tools=tools)) == snapshot_text(NOTES)


def test_invisible_characters_are_written_as_escapes():
    text = snapshot_text(create_snapshot(instructions="é\u202e\U000e0041"))

    assert '"instructions": "é\\u202e\\udb40\\udc41"' in text


@pytest.mark.parametrize("name", ["a b.json", "a b.mcpc.json"])
def test_awkward_values_survive_a_save(tmp_path, name):
    schema = {"maximum": float("inf"), "minimum": -(10**30), "const": "\ud800 Infinity"}
    save_snapshot(create_snapshot(tools=[{"name": "a/b", "inputSchema": schema}]), str(tmp_path / name))

    assert load_snapshot(tmp_path / name).tools == {"a/b": {"name": "a/b", "inputSchema": schema}}


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_windows_encodings_and_line_ends_load_the_same(tmp_path, encoding):
    (tmp_path / "b.json").write_text(snapshot_text(NOTES), encoding=encoding, newline="\r\n")

    assert load_snapshot(tmp_path / "b.json") == NOTES


@pytest.mark.parametrize("document", [REPLY, REPLY["result"], [SEARCH]])
def test_a_raw_tool_list_leaves_the_rest_unknown_even_through_a_save(tmp_path, document):
    (tmp_path / "raw.json").write_text(json.dumps(document))
    raw = load_snapshot(tmp_path / "raw.json")
    for name in ("raw.mcpc.json", "ours.json"):
        save_snapshot(raw, tmp_path / name)

        assert [found.id for found in diff_snapshots(NOTES, load_snapshot(tmp_path / name)).findings] == [
            "tool.removed:add"
        ]


def test_a_reply_saved_from_an_event_stream_loads(tmp_path):
    (tmp_path / "curl.txt").write_text(f"event: message\ndata: {json.dumps(REPLY)}\n\n")

    assert load_snapshot(tmp_path / "curl.txt").tools == {"search": SEARCH}


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "is empty"),
        ("\x1d\f\N{NO-BREAK SPACE} ", "is empty"),
        (snapshot_text(NOTES)[:300], "is cut off"),
        ("<<<<<<< HEAD\n{}\n=======\n{}\n>>>>>>> b\n", "conflict markers"),
        ({"format": "seatrial-baseline/3"}, "newer format (seatrial-baseline/3)"),
        ({"snapshotVersion": "2.0.0"}, "newer format (mcpdiff snapshot 2.0.0)"),
        ({**BELLWETHER, "version": "3.0.0"}, "newer format (Bellwether 3.0.0)"),
        ({"format": "seatrial-report/1", "findings": []}, "is a seatrial report file, not a snapshot"),
        ({"meta": {}, "changes": []}, "is a report, not a snapshot"),
        ({"jsonrpc": "2.0", "error": {"message": "No\x1b"}}, "JSON-RPC error, not a tool list: 'No\\x1b'"),
        ({"jsonrpc": "2.0", "result": {"prompts": []}}, "not a reply to tools/list"),
        ({"tools": [], "nextCursor": "2"}, "only one page"),
        ({"tools": [SEARCH, SEARCH]}, "lists the tool 'search' twice"),
        ({"tools": [{}]}, "tools[0].name is missing"),
        ({"format": "seatrial-baseline/1", "server": {}}, "tools is missing"),
        (
            {"format": "seatrial-baseline/1", "server": {}, "tools": {"a": 1}},
            "tools.a should be an object, not integer",
        ),
        ({"tools": {}}, "does not say which format"),
        ({}, "is not a snapshot"),
        ([], "is not a snapshot"),
    ],
)
def test_a_bad_file_gets_its_cause_and_a_next_step(tmp_path, content, cause):
    path = tmp_path / "b.json"
    path.write_text(content if isinstance(content, str) else json.dumps(content), encoding="utf-8")

    with pytest.raises(FileError) as caught:
        load_snapshot(path)

    assert caught.value.message.startswith(str(path))
    assert cause in caught.value.message
    assert caught.value.hint


def places(value):
    for key in list(value) if isinstance(value, dict) else range(len(value)):
        yield value, key
        if isinstance(value[key], dict | list):
            yield from places(value[key])


@pytest.fixture(scope="module")
def originals(tmp_path_factory):
    path = tmp_path_factory.mktemp("mutants") / "n.mcpc.json"
    save_snapshot(NOTES, path)
    return path, [snapshot_text(NOTES), path.read_text(encoding="utf-8"), json.dumps(BELLWETHER), json.dumps(REPLY)]


@settings(max_examples=400, derandomize=True, deadline=None, database=None)
@given(data=st.data())
def test_a_mutated_file_is_refused_or_usable(originals, data):
    path, texts = originals
    document = json.loads(data.draw(st.sampled_from(texts)))
    for _ in range(data.draw(st.integers(1, 2))):
        parent, key = data.draw(st.sampled_from(list(places(document))))
        junk = data.draw(
            st.sampled_from(["gone", "null", "true", "-1.5", '""', '"/"', "[]", "[[1]]", "{}", '{"a":{}}'])
        )
        if junk == "gone":
            del parent[key]
        else:
            parent[key] = json.loads(junk)
    path.write_text(json.dumps(document))

    with contextlib.suppress(FileError):
        loaded = load_snapshot(path)
        assert loaded.tools or not document.get("tools")
        assert diff_snapshots(loaded, loaded).findings == ()
        for pair in ((loaded, NOTES), (NOTES, loaded)):
            diff_snapshots(*pair)
            snapshot_text(mark_unstable(*pair))
        poisoning_findings(loaded)
        compute_content_hash(loaded)


@pytest.mark.parametrize("name", ["memory", "notes-v1", "notes-v2", "unicode-numbers"])
def test_mcpdiff_files_keep_their_content_and_hash(tmp_path, name):
    sample = shared("peers", "samples", f"{name}.mcpc.json")
    save_snapshot(load_snapshot(sample), tmp_path / "copy.mcpc.json")
    theirs, ours = (json.loads(path.read_bytes()) for path in (sample, tmp_path / "copy.mcpc.json"))

    assert {key: ours[key] for key in theirs if key != "capture"} == {
        key: theirs[key] for key in theirs if key != "capture"
    }


def test_hash_of_a_raw_reply_matches_the_test_vector():
    sample = shared("peers", "samples", "unicode-numbers.mcpc.json")
    raw = load_snapshot(sample.with_name("unicode-numbers.tools-list.json"))

    hashed = compute_content_hash(replace(load_snapshot(sample), tools=raw.tools))

    assert hashed == json.loads(sample.read_bytes())["contentHash"]


def test_peers_files_of_one_server_show_no_change():
    release = json.loads(shared("corpus", "releases", "server-memory", "2026.8.31.json").read_bytes())
    live = create_snapshot(
        server_name="memory-server",
        tools=release["tools"],
        resources=release["resources"],
        protocol=release["initialize"]["protocolVersion"],
        capabilities=release["initialize"]["capabilities"],
    )
    files = [
        load_snapshot(shared("peers", "samples", name))
        for name in ("bellwether-baseline.memory.json", "memory.mcpc.json")
    ]

    assert [diff_snapshots(one, other).findings for one in (live, *files) for other in (live, *files)] == [()] * 9


@pytest.fixture
def repository(tmp_path, monkeypatch):
    save_snapshot(NOTES, tmp_path / "sub dir" / "b.json")
    save_snapshot(create_snapshot(server_name="top"), tmp_path / "top.json")
    identity = ["-c", "user.name=t", "-c", "user.email=t@example.invalid", "-c", "commit.gpgsign=false"]
    for command in (["init", "-b", "main"], ["add", "."], [*identity, "commit", "-m", "b"]):
        subprocess.run(["git", *command], cwd=tmp_path, check=True, capture_output=True)
    (tmp_path / "sub dir" / "b.json").unlink()
    monkeypatch.chdir(tmp_path / "sub dir")
    return tmp_path


def test_a_path_at_a_ref_may_start_here_or_at_the_root(repository):
    assert [load_snapshot(name) for name in ("main:b.json", "HEAD:./b.json", "main:sub dir/b.json")] == [NOTES] * 3
    assert load_snapshot("main:../top.json").server_name == "top"
    assert load_at_ref("main", repository / "sub dir" / "b.json") == NOTES


@pytest.mark.parametrize(
    ("ref", "path", "cause"),
    [
        ("nope", "b.json", "git knows no ref 'nope'"),
        ("main", "top.json", "top.json does not exist at main"),
        ("main", ".", "is a folder with no tool in it"),
        ("--output=x", "b.json", "does not name a file in git"),
    ],
)
def test_a_bad_ref_is_explained(repository, ref, path, cause):
    with pytest.raises(FileError, match=cause):
        load_at_ref(ref, path)


def test_files_drive_letters_and_urls_are_not_refs(repository):
    save_snapshot(NOTES, "./main:b.json")

    assert [
        name for name in ("main:b.json", "C:\\b.json", "c:/b.json", "https://a/b", "v1:b") if names_a_ref(name)
    ] == ["v1:b"]
