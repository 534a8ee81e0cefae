"""Baselines in real git merges."""

import itertools
import shutil
from dataclasses import replace

import pytest

from release import accepted, git, server
from seatrial._drift.diff import diff_snapshots
from seatrial._snapshot.storage import load_snapshot, save_snapshot, snapshot_text
from support import ROOT, tool

NAMES = ("alpha", "gamma", "omega")
BASE = {name: tool(name, f"Does {name}.", n={"type": "integer", "maximum": 9}) for name in NAMES}
EDITS = {
    "narrow": lambda name: {name: tool(name, f"Does {name}.", n={"type": "integer", "maximum": 5})},
    "reword": lambda name: {name: {**BASE[name], "description": f"Deprecated: {name} is going."}},
    "remove": lambda name: {name: None},
    "add": lambda name: {f"{name}_too": tool(f"{name}_too", f"Something new after {name}.", text={"type": "string"})},
}


def edited(*edits):
    tools = BASE | {name: item for edit in edits for name, item in edit.items()}
    return server(*filter(None, tools.values()))


@pytest.mark.parametrize("old_reasons", [{}, {"tool.added:alpha": "From version 0.1"}])
def test_acceptances_for_different_tools_merge_cleanly(tmp_path, old_reasons):
    base = replace(edited(), accepted=old_reasons)
    save_snapshot(base, tmp_path / "base")
    for names, kinds in itertools.product(itertools.combinations(NAMES, 2), itertools.product(EDITS, repeat=2)):
        edits = [EDITS[kind](name) for kind, name in zip(kinds, names, strict=True)]
        for side, edit in zip(("ours", "theirs"), edits, strict=True):
            (tmp_path / side).write_text(snapshot_text(accepted(base, edited(edit), side)))

        assert git(tmp_path, "merge-file", "ours", "base", "theirs", check=False).returncode == 0, (names, kinds)
        merged = load_snapshot(tmp_path / "ours")
        assert diff_snapshots(merged, edited(*edits)).findings == ()
        assert set(merged.reasons.values()) == {"ours", "theirs", *old_reasons.values()}


@pytest.mark.parametrize("style", ["in git", "merge markers alone", "diff3 markers alone"])
def test_a_save_resolves_a_conflict_and_keeps_both_sides(cli, scripted, tmp_path, style):
    path = tmp_path / "seatrial-baseline.json"
    new = {name: tool(name, f"Does {name}.") for name in ("beta", "delta")}
    cli("init", "--", *scripted(tools=[*BASE.values(), *new.values()]))
    base = replace(edited(), server_name="scripted", shapes={"alpha": {"seen": "base"}}, accepted={"a": "Old"})
    save_snapshot(base, path)
    git(tmp_path, "init", "-b", "main")
    git(tmp_path, "add", ".")
    git(tmp_path, "commit", "-m", "base")
    for name, shapes in (("delta", {"alpha": {"seen": "later"}}), ("beta", {})):
        git(tmp_path, "switch", "-c", name, "main")
        branch = accepted(base, replace(base, tools={**BASE, name: new[name]}), f"For {name}")
        shapes = {**base.shapes, **shapes, name: {"seen": name}}
        save_snapshot(replace(branch, shapes=shapes, accepted={"a": "Old", name: f"Old {name}"}), path)
        git(tmp_path, "commit", "-am", name)
    markers = "diff3" if "diff3" in style else "merge"
    assert git(tmp_path, "-c", f"merge.conflictStyle={markers}", "merge", "delta", check=False).returncode == 1
    if style == "in git":
        assert "`seatrial baseline save` resolves" in cli("check").err
    else:
        git(tmp_path, "add", ".")

    saved = cli("baseline", "save")

    merged = load_snapshot(path)
    assert (saved.code, "conflict" in saved.out) == (0, True)
    assert merged.shapes == {"alpha": {"seen": "later"}, "beta": {"seen": "beta"}, "delta": {"seen": "delta"}}
    assert set(merged.reasons.values()) == {"Old", "Old beta", "Old delta", "For beta", "For delta"}
    report = cli("check", "--against", "main", "--allow", "accepted", "--format", "json").json
    assert [found["reason"] for found in report["findings"] if found["rule"] == "tool.added"] == [
        "For beta",
        "For delta",
    ]


def test_a_conflict_whose_sides_cannot_be_read_is_left_alone(cli, scripted, tmp_path):
    text = '<<<<<<< HEAD\n{"format": "seatrial-baseline/9"}\n=======\n{\n>>>>>>> other\n'
    (tmp_path / "seatrial-baseline.json").write_text(text)

    result = cli("baseline", "save", "--", *scripted())

    assert (result.code, "our side" in result.err, "--force" in result.err) == (4, True, True)
    assert (tmp_path / "seatrial-baseline.json").read_text() == text


def test_a_released_baseline_keeps_its_reasons_beside_new_ones(cli, scripted, tmp_path):
    shutil.copy(ROOT / "tests" / "promises" / "release-0.1" / "seatrial-baseline.json", tmp_path)

    cli("baseline", "accept", "tool.added:search", "--reason", "New", "--", *scripted())
    cli("baseline", "save", "--", *scripted())

    reasons = cli("baseline", "show", "--format", "json").json["accepted"]
    assert reasons == {"tool.removed:old": "Nobody called it.", "tool.added:search": "New"}
