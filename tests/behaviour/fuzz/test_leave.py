"""What fuzz may send, under each kind of leave. The server's own log of calls is the witness."""

import json
import re
import sys

import pytest

from behaviour.fuzz import FILES, FIRST_NOTES, NOTES, contents, problems

LEARNED = [str(value) for note in FIRST_NOTES for value in (note["id"], note["title"], note["body"])]
posix = pytest.mark.skipif(sys.platform == "win32", reason="it reads POSIX paths")


def configure(desk, **probe):
    (desk.work / "seatrial.yaml").write_text(json.dumps({"probe": probe}))


def test_with_neither_flag_only_readers_and_named_tools_are_called(desk, fuzz):
    outcome = fuzz(desk.command((*NOTES, *FILES), "dot-dot", "absolute"), "--call", "update_*")

    readers = {"list_notes", "get_note", "list_files", "read_file"}
    assert {call["tool"] for call in desk.calls} == {*readers, "update_note"}
    assert {"id": 4101} in desk.sent_to("get_note")
    assert [value for value in LEARNED if value in json.dumps(desk.sent_to("update_note"))] == []
    assert not re.search(r"seatrial-(marker|canary|link)|\.\./|--output", json.dumps(desk.calls))
    assert json.loads((desk.folder / "notes.json").read_text()) == FIRST_NOTES
    report = outcome.json
    assert (outcome.code, problems(report["findings"]), set(report["coverage"]["reached"])) == (0, [], readers)
    left_out = [one["name"] for one in report["coverage"]["unreached"] if one["reason"] == "it may write"]
    assert sorted(left_out) == ["create_note", "delete_note", "write_file"]
    assert {check["id"]: check["status"] for check in report["checks"]}["state"] == "skipped"
    assert any("--sandbox" in note and "--disposable" in note for note in report["notes"])


def test_with_neither_flag_a_false_read_only_hint_still_shows(desk, fuzz):
    outcome = fuzz(desk.command((*NOTES, "preview_note"), "read-only-writes"))

    assert problems(outcome.json["findings"]) == [("effects.read-only-writes", "preview_note")]


@posix
def test_disposable_markers_lie_only_in_our_temporary_folder(desk, fuzz):
    fuzz(desk.command((*FILES, "create_note"), "dot-dot", "absolute", "sibling", "symlink"), "--disposable")

    markers = re.findall(r"[\w./-]*seatrial-(?:marker|link)", json.dumps(desk.calls))
    ours = re.compile(rf"(?:(?:\.\./)+|/){re.escape(str(desk.temporary)[1:])}/seatrial-\w+/seatrial-marker")
    assert len(markers) > 5
    assert [marker for marker in markers if not ours.fullmatch(marker)] == []
    assert [path for path in contents(desk.root) if "seatrial" in path and not path.startswith("desk/")] == []


def test_disposable_gives_a_writer_no_path_from_our_working_directory(desk, fuzz):
    (desk.work / "thesis.txt").write_text("Years of work\n")
    *program, _, settings = desk.command(FILES)  # given no folder, it serves its working directory
    (desk.work / "notes.json").write_text("[]")

    outcome = fuzz([*program, "", settings], "--disposable")

    assert {"path": "thesis.txt"} in desk.sent_to("read_file"), outcome
    assert desk.sent_to("write_file")
    assert "thesis" not in json.dumps([sent.get("path") for sent in desk.sent_to("write_file")])
    assert (desk.work / "thesis.txt").read_text() == "Years of work\n"


def test_no_address_from_an_answer_is_sent_back(desk, fuzz):
    outcome = fuzz(desk.command(("list_links", "save_link", "create_note")), "--disposable")

    assert outcome.json["coverage"]["unreached"] == []
    assert "told." not in json.dumps(desk.calls)
    hosts = re.findall(r"://([^/:\"]+)", json.dumps(desk.calls))
    assert set(hosts) <= {"localhost", "127.0.0.1"}
    assert hosts


def test_a_skipped_tool_is_never_called(desk, fuzz):
    configure(desk, skip=["delete_*", "get_note"])

    outcome = fuzz(desk.command(NOTES), "--disposable", calls=120)

    assert {call["tool"] for call in desk.calls} == {"list_notes", "create_note", "update_note"}
    assert sorted(one["name"] for one in outcome.json["coverage"]["unreached"]) == ["delete_note", "get_note"]


@pytest.mark.parametrize(("flags", "reached"), [(["--disposable"], ["empty_trash"]), (["--call", "empty_trash"], [])])
def test_a_form_is_confirmed_only_with_leave_to_call_every_tool(desk, fuzz, flags, reached):
    outcome = fuzz(desk.command(["empty_trash"]), *flags, calls=10)

    assert desk.sent_to("empty_trash")
    assert outcome.json["coverage"]["reached"] == reached


def test_a_sandbox_that_cannot_be_had_refuses_the_run(desk, cli):
    outcome = cli("fuzz", "--sandbox", "--disposable", "--url", "http://127.0.0.1:9/mcp")

    assert (outcome.code, outcome.out) == (1, "")
    assert "--disposable" in outcome.err
