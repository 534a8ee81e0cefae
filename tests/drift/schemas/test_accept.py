import pytest

from schema.builders import CLOSED, INTEGER, NUMBER, STRING, defs, obj, ref
from seatrial._drift.schemas.accept import take_changes
from seatrial._drift.schemas.findings import schema_findings

BEFORE = obj("ref", "n", "q", ref=STRING, n=INTEGER, q=STRING | {"description": "old"}, e={"enum": [1, 2]}) | CLOSED
AFTER = (
    obj(
        "target",
        "q",
        target=STRING,
        n=INTEGER | {"default": 3},
        q=STRING | {"description": "new"},
        e={"enum": [2, 3]},
        more=obj(),
    )
    | CLOSED
)


def ids(before, after):
    return {found.id for found in schema_findings("t", "input", before, after)}


@pytest.mark.parametrize(
    "chosen",
    [
        {"input.renamed:t:/ref"},
        {"input.widened:t:/n"},
        {"input.description:t:/q"},
        {"input.narrowed:t:/e"},
        {"input.added:t:/more", "input.widened:t:/e"},
    ],
)
def test_only_the_chosen_changes_move_and_the_rest_remain(chosen):
    merged = take_changes("t", "input", BEFORE, AFTER, chosen)

    assert ids(BEFORE, merged) == chosen
    assert ids(merged, AFTER) == ids(BEFORE, AFTER) - chosen


def test_all_or_none_of_the_changes_give_one_of_the_schemas():
    assert take_changes("t", "input", BEFORE, AFTER, ids(BEFORE, AFTER)) == AFTER
    assert take_changes("t", "input", BEFORE, AFTER, set()) == BEFORE


def test_changes_that_came_with_a_new_layout_cannot_be_separated():
    before = obj(p=obj(x=NUMBER, y=NUMBER))
    after = obj(p=ref("point")) | defs(point=obj(x=INTEGER, y=INTEGER))

    assert take_changes("t", "input", before, after, {"input.narrowed:t:/p/x"}) is None
