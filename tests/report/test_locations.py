"""Each finding is placed on the line that a reviewer would point at."""

import json
from pathlib import Path

import pytest

from report.samples import NEW, OLD, drift, finding
from seatrial import Report, create_snapshot, diff_snapshots, load_snapshot, save_snapshot
from seatrial._core.report import RunReport
from seatrial._report.formats import Context
from seatrial._report.locations import Location, Locator
from support import shared, tool


def lines_at(report, path):
    locator = Locator(RunReport.of(report), Context(baselines={"": path}))
    lines = path.read_text("utf-8").split("\n")
    return [lines[locator.of(found).line - 1].strip().removesuffix(",") for found in report.findings]


def taking(**properties):
    return {"tools": [tool("a", **properties)]}


def referring(values):
    item = tool("a", filter={"anyOf": [{"$ref": "#/$defs/Filter"}, {"type": "null"}]})
    tags = {"type": "array", "items": {"type": "string", "enum": values}}
    item["inputSchema"]["$defs"] = {"Filter": {"type": "object", "properties": {"tags": tags}}}
    return {"tools": [item]}


def described(**fields):
    return {"tools": [{**tool("a"), **fields}]}


def arguments(*given):
    return {"prompts": [{"name": "p", "arguments": [{"name": "first"}, *given]}]}


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        (taking(n={"default": 1, "maximum": 9}), taking(n={"default": 1, "maximum": 5}), ['"maximum": 9']),
        (taking(n={"type": "string"}, m={}), taking(m={}), ['"n": {']),
        (taking(n={"default": 1}), taking(n={"default": 2}), ['"default": 1']),
        (taking(n={"type": "integer"}), taking(n={"type": "integer", "minimum": 0}), ['"n": {']),
        (taking(n={}), taking(n={}, m={"type": "string"}), ['"properties": {']),
        (taking(**{"a/b": {"description": "x"}}), taking(**{"a/b": {"description": "y"}}), ['"description": "x"']),
        (referring(["x", "y"]), referring(["x"]), ['"enum": [']),
        (
            described(annotations={"idempotentHint": True, "openWorldHint": False}),
            described(annotations={"idempotentHint": True}),
            ['"openWorldHint": false'],
        ),
        (
            {"tools": [tool("get_note", n={"type": "integer", "maximum": 9})]},
            {"tools": [tool("getNote", n={"type": "integer", "maximum": 5})]},
            ['"get_note": {', '"maximum": 9'],
        ),
        (
            arguments({"name": "b", "description": "x"}),
            arguments({"name": "b", "description": "y"}),
            ['"description": "x"'],
        ),
        (
            {"resources": [{"uri": "n://a", "name": "a", "mimeType": "text/plain"}]},
            {"resources": [{"uri": "n://a", "name": "a", "mimeType": "text/html"}]},
            ['"mimeType": "text/plain"'],
        ),
        ({"resource_templates": [{"uriTemplate": "n://{id}", "name": "a"}]}, {}, ['"n://{id}": {']),
        ({"instructions": "Old."}, {"instructions": "New."}, ['"instructions": "Old."']),
        ({"server_name": "old"}, {"server_name": "new"}, ['"name": "old"']),
        ({"capabilities": {"logging": {}}}, {"capabilities": {}}, ['"logging": {}']),
    ],
)
def test_a_change_is_placed_on_its_field(old, new, expected, tmp_path):
    before, after = create_snapshot(**old), create_snapshot(**new)
    save_snapshot(before, tmp_path / "baseline.json")

    assert lines_at(diff_snapshots(before, after), tmp_path / "baseline.json") == expected


@pytest.mark.parametrize("wrap", [lambda tools: {"tools": tools}, lambda tools: {"result": {"tools": tools}}])
def test_the_new_side_of_a_diff_may_be_a_raw_reply(wrap, tmp_path):
    (path := tmp_path / "new.json").write_text(json.dumps(wrap(NEW), indent="\t"), newline="\r\n")

    assert lines_at(drift(OLD, NEW), path) == [
        '"maximum": 50',
        '"tools": [',
        '"description": "Finds notes, newest first."',
        "{",
    ]


@pytest.mark.parametrize("name", ["memory.mcpc.json", "bellwether-baseline.memory.json"])
def test_the_peers_files_have_places_too(name):
    path = shared("peers", "samples", name)
    description = load_snapshot(path).tools["read_graph"]["description"]

    assert lines_at(Report(findings=(finding("tool.description", name="read_graph"),)), path) == [
        f'"description": "{description}"'
    ]


def test_a_contracts_finding_is_placed_in_its_yaml(tmp_path):
    (path := tmp_path / "contract.yaml").write_text("tools:\n  a: {}\n  b:\n    input:\n      n: {max: 9}\n")

    assert lines_at(Report(findings=(finding("contract.input", name="b", path="/n"),)), path) == ["n: {max: 9}"]


@pytest.mark.parametrize("content", [None, b"", b'{"tools": {', b"\xff\xfe\xff", b"[1, 2]", b"a: [", b"plain"])
def test_a_file_that_is_of_no_use_gives_its_first_line(content, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    if content is not None:
        Path("baseline.json").write_bytes(content)
    locator = Locator(drift(), Context(baselines={"": Path("baseline.json")}))

    assert locator.of(drift().findings[0]) == Location("baseline.json", 1)
