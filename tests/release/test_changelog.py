import json
from dataclasses import replace

from release import accepted, git, server
from seatrial._snapshot.storage import save_snapshot, snapshot_text
from support import tool

TEXT = {"type": "string"}
OLD = server(
    tool("export", "Deprecated: use download instead. Writes a file."),
    tool("getUser", "Returns one user by the id."),
    tool("list", "Lists rows.", page={"type": "integer"}, size={"type": "integer", "default": 10}),
    tool("search", "Finds rows.", text=TEXT),
    version="0.3.1",
)
NEW = server(
    tool("count", "Counts *rows*. It is quick.", required=["table"], table=TEXT),
    tool("get_user", "Returns one user by the id."),
    tool(
        "list",
        "Lists rows.",
        page={"type": "integer", "deprecated": True, "description": "Deprecated in favour of cursor."},
        size={"type": "integer", "default": 50},
        cursor=TEXT,
    ),
    tool("search", "Finds any rows.", required=["text"], text=TEXT),
    version="0.4.0",
)


def test_the_notes_speak_to_a_consumer(cli, tmp_path):
    save_snapshot(OLD, tmp_path / "old.json")
    reasoned = accepted(OLD, NEW, "Nobody <b>used</b> it", "tool.removed:export")
    save_snapshot(replace(NEW, acceptances=reasoned.acceptances), tmp_path / "seatrial-baseline.json")

    assert cli("changelog", "old.json").out == (
        "## s 0.4.0\n\n"
        "The changes since 0.3.1 call for a major version bump: 0.4.0.\n\n"
        "### Breaking\n\n"
        "- The tool `export` is removed.\n"
        "  - Why: Nobody &lt;b&gt;used&lt;/b&gt; it.\n"
        "  - What to do: Use download instead.\n"
        "- The tool `getUser` is now `get_user`.\n"
        "  - What to do: Use get_user in place of getUser.\n"
        "- `search`: text is now required.\n"
        "  - No longer valid: `{}`\n"
        "  - What to do: Send it in every call.\n\n"
        "### Deprecated\n\n"
        "- The parameter `page` of `list`.\n"
        "  - What to do: It is deprecated in favour of cursor.\n\n"
        "### Added\n\n"
        "- `list`: cursor is a new optional parameter.\n"
        "- The tool `count`: Counts \\*rows\\*.\n\n"
        "### Changed\n\n"
        "- `list`: size now defaults to 50 (was 10).\n"
        "  - What to do: If you rely on the old default, send it yourself.\n"
        "- New wording in `search`.\n"
    )
    [notes] = cli("changelog", "old.json", "--format", "json").json["servers"]
    assert (notes["bump"], notes["least_version"], len(notes["breaking"])) == ("major", "0.4.0", 3)


def test_a_version_that_rose_too_little_is_not_announced(cli, tmp_path):
    save_snapshot(OLD, tmp_path / "old.json")
    save_snapshot(replace(NEW, server_version="0.3.2"), tmp_path / "new.json")

    result = cli("changelog", "old.json", "new.json")

    assert (result.code, result.out.splitlines()[0]) == (0, "## s (unreleased)")
    assert "From 0.3.1 to 0.3.2 is a minor bump, but the changes call for a major one." in result.err
    assert "The catalog has not changed since 0.3.1." in cli("changelog", "old.json", "old.json").out
    assert "holds a baseline" in cli("changelog", "old.json", "new.json", "-o", "new.json").err


def test_each_server_of_a_list_has_its_own_notes_and_one_may_be_new(cli, tmp_path):
    (tmp_path / "seatrial.yaml").write_text(json.dumps({"servers": {"a": {"command": "a"}, "b": {"command": "b"}}}))
    git(tmp_path, "init")
    git(tmp_path, "commit", "--allow-empty", "-m", "empty")
    save_snapshot(OLD, tmp_path / "seatrial-baseline.b.json")
    git(tmp_path, "add", ".")
    git(tmp_path, "commit", "-m", "first")
    for name in "ab":
        save_snapshot(NEW, tmp_path / f"seatrial-baseline.{name}.json")

    rows = cli("changelog", "HEAD", "--format", "json").json["servers"]

    assert [(row["target"], len(row["added"]), len(row["breaking"])) for row in rows] == [("a", 4, 0), ("b", 2, 3)]
    assert "does not exist at HEAD~" in cli("changelog", "HEAD~").err
    assert "git knows no ref 'v9'" in cli("changelog", "v9").err


def test_diff_reads_a_dash_as_stdin(cli, tmp_path):
    save_snapshot(OLD, tmp_path / "old.json")

    assert cli("diff", "old.json", "-", stdin=snapshot_text(NEW)).code == 3
    assert cli("diff", "-", "old.json", "--format", "sarif", stdin=snapshot_text(OLD)).code == 0
    assert "stdin is empty" in cli("diff", "old.json", "-").err
    assert "only one side" in cli("diff", "-", "-").err
