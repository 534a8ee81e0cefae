"""Snapshots that other tools wrote: one tool, a folder of tools, and a list with more beside it."""

import json
import subprocess

import pytest

from seatrial import SeatrialError, diff_snapshots, load_snapshot
from support import tool


def write(path, document):
    path.parent.mkdir(exist_ok=True)
    path.write_text(json.dumps(document))
    return path


def changes(old, new):
    report = diff_snapshots(load_snapshot(old), load_snapshot(new))
    return [found.id for found in report.findings], list(report.notes)


def test_one_tool_is_a_list_of_one(tmp_path):
    old, new = write(tmp_path / "a.json", tool("find")), write(tmp_path / "b.snap", tool("find", "Finds."))

    assert changes(old, new) == (["tool.description:find"], [])


def test_a_folder_is_read_on_disk_and_in_git_and_the_rest_of_it_is_named(cli, tmp_path):
    write(tmp_path / "tools" / "find.snap", tool("find"))
    write(tmp_path / "tools" / "drop.json", tool("drop"))
    for words in (["init", "-q"], ["add", "."], ["-c", "user.name=a", "-c", "user.email=a@b", "commit", "-qm", "a"]):
        subprocess.run(["git", *words], cwd=tmp_path, check=True)
    (tmp_path / "tools" / "drop.json").unlink()
    write(tmp_path / "tools" / "find_with_flag.snap", tool("find", "Another."))
    write(tmp_path / "tools" / "README.md", "")

    result = cli("diff", "HEAD:tools", "tools", "--format", "json")

    assert (result.code, result.rules) == (3, [("tool.removed", "breaking")])
    assert result.json["notes"] == ["Not read from the snapshot: README.md and find_with_flag.snap."]


@pytest.mark.parametrize(
    ("files", "cause"),
    [
        ({"package.json": "{}"}, "is a folder with no tool in it"),
        ({"a.json": '{"name": "a", "inputSchema"'}, "a.json is cut off"),
        ({"a.json": '{"inputSchema": {}}'}, "a.json.name is missing"),
        (dict.fromkeys(["a.json", "b.json"], json.dumps(tool("find"))), "holds the tool 'find' in a.json and b.json"),
    ],
)
def test_a_bad_folder_names_its_fault(tmp_path, files, cause):
    for name, text in files.items():
        (tmp_path / name).write_text(text)

    with pytest.raises(SeatrialError, match=cause):
        load_snapshot(tmp_path)


@pytest.mark.parametrize("block", [None, "server", "serverInfo", "initialize"])
def test_instructions_beside_the_tools_are_compared_and_other_keys_are_named(tmp_path, block):
    def saved(name, instructions):
        about = {"instructions": instructions, "build": 7}
        return write(tmp_path / name, {**({block: about} if block else about), "tools": [tool("find")]})

    assert changes(saved("a.json", "Be brief."), saved("b.json", "Be long.")) == (
        ["server.instructions"],
        [f"Not read from the snapshot: {f'{block}.' if block else ''}build."],
    )
