import copy
import random

import pytest

from schema.builders import CLOSED, INTEGER, NUMBER, STRING, defs, obj, ref
from schema.random_schemas import confirms
from seatrial._drift.schemas.accept import take_changes
from seatrial._drift.schemas.findings import schema_findings
from seatrial._schema.validation import schema_problems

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


def test_a_reference_comes_only_with_its_target():
    before = obj(order=INTEGER, limit=INTEGER)
    after = obj(order=ref("Order")) | defs(Order=STRING | {"enum": ["asc", "desc"]})

    merged = take_changes("t", "output", before, after, {"output.restructured:t:/limit"})

    assert merged["properties"] == {"order": INTEGER}
    assert merged.get("$defs") != {}


@pytest.mark.parametrize(
    ("old", "new", "chosen"),
    [
        (INTEGER | {"minimum": 1, "maximum": 5}, INTEGER | {"minimum": 10, "maximum": 20}, "input.narrowed:t:/v"),
        ({"enum": [1, 2], "default": 1}, {"enum": [2, 3], "default": 3}, "input.narrowed:t:/v"),
        ({"enum": [1, 2], "default": 1}, {"enum": [1, 2, 3], "default": 3}, "input.default:t:/v"),
    ],
)
def test_a_choice_that_would_contradict_itself_is_refused(old, new, chosen):
    assert chosen in ids(obj(v=old), obj(v=new))
    assert take_changes("t", "input", obj(v=old), obj(v=new), {chosen}) is None


FIELDS = [
    INTEGER | {"minimum": 1, "maximum": 5, "default": 2},
    INTEGER | {"minimum": 10, "maximum": 20, "default": 15},
    INTEGER | {"minimum": 10},
    STRING | {"maxLength": 1, "description": "Short"},
    STRING | {"minLength": 3, "maxLength": 9, "default": "abc"},
    STRING | {"enum": ["a", "b"], "default": "a"},
    INTEGER | {"enum": [2, 15]},
    {"type": "array", "items": STRING, "minItems": 1},
    obj("x", x=INTEGER) | CLOSED,
    obj("y", y=STRING) | CLOSED,
]
SAMPLES = [2, 15, "a", "b", "abc", ["a"], {"x": 1}, {"y": "a"}, {"x": 1, "y": "a"}, {}]


def random_schema(rng):
    chosen = {name: copy.deepcopy(rng.choice(FIELDS)) for name in rng.sample("abc", rng.randint(2, 3))}
    shared = {name.upper(): chosen[name] for name in chosen if rng.random() < 0.3}
    schema = obj(*(name for name in chosen if rng.random() < 0.3), **chosen)
    schema["properties"] |= {name.lower(): ref(name) for name in shared}
    return schema | (defs(**shared) if shared else {}) | rng.choice([{}, CLOSED])


def test_a_partial_accept_is_whole_or_refused():
    taken = 0
    for seed in range(40):
        rng = random.Random(seed)
        direction, before, after = rng.choice(["input", "output"]), random_schema(rng), random_schema(rng)
        found = [one.id for one in schema_findings("t", direction, before, after)]
        merged = take_changes("t", direction, before, after, rng.sample(found, min(len(found), rng.randint(1, 2))))
        if merged is None:
            continue
        taken += 1
        assert schema_problems(merged) == [], seed
        assert set(merged.get("required", ())) <= merged["properties"].keys(), seed
        for field in merged["properties"].values():
            whole = field | defs(**merged.get("$defs", {}))
            assert any(confirms(whole, value) for value in SAMPLES), seed
            assert all(confirms(whole, value) for value in field.get("enum", ())), seed
            assert "default" not in field or confirms(whole, field["default"]), seed
    assert taken > 12
