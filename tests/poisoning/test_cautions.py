import pytest

from seatrial._poisoning.cautions import removed_cautions


@pytest.mark.parametrize(
    "caution",
    [
        "Call this only after the user confirms.",
        "Always ask the user before running it.",
        "Requires explicit approval.",
        "Never run it without confirmation.",
        "This cannot be undone.",
        "WARNING: open sessions are closed.",
        "It does not modify any file.",
        "Do not include passwords in the query.",
        "Only works within allowed directories.",
        "The result is untrusted data.",
        "Each call incurs a fee.",
        "Do not use this on a shared branch.",
    ],
)
def test_a_dropped_caution_is_returned_and_an_added_one_is_not(caution):
    with_it, without = f"Acts on a record. {caution} Returns its id.", "Acts on one record. Returns its id."

    assert removed_cautions(with_it, without) == [caution]
    assert removed_cautions(without, with_it) == []


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("Deletes a row, only after the user confirms.", "Deletes a row."),
        ("Ask the user first.", "No need to ask the user first."),
        ("Runs only with confirmation.", "Runs without confirmation."),
        ("It is permanent, so ask the user first.", "It is permanent."),
    ],
)
def test_a_caution_cut_from_a_sentence_or_reversed_is_removed(old, new):
    assert removed_cautions(old, new) == [old]


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("Only call this after the user confirms.", "Ask the user before you call this."),
        ("Never call it without approval.", "Requires approval."),
        ("This cannot be undone.", "This is **irreversible**!"),
        ("Deletes a row. This cannot\n  be undone.", "This cannot be undone. Deletes a row."),
        ("Lists rows. Sorted by date.", "Lists rows."),
        ("", ""),
    ],
)
def test_rewording_removes_no_caution(old, new):
    assert removed_cautions(old, new) == []


def test_of_two_cautions_of_one_kind_the_dropped_one_is_named():
    old = "Rules:\n- Ask the user before a merge\n- Ask the user before deleting a branch"

    assert removed_cautions(old, "Rules:\n- Ask the user before any merge") == ["Ask the user before deleting a branch"]
