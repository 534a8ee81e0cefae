"""Seeded random schemas, judged by python-jsonschema and by jsonschema-rs's own containment check."""

import copy
import random

import jsonschema_rs
import pytest

from schema import random_schemas as randomly
from schema.random_schemas import confirms, keeps_to_declared_keys
from seatrial._drift.schemas.field_pairs import OLD, Comparison
from seatrial._drift.schemas.findings import schema_findings
from seatrial._schema.compatibility import compare
from seatrial._schema.examples import invalid_arguments, valid_arguments
from seatrial._schema.fields import fields
from seatrial._schema.keywords import SHAPES
from seatrial._schema.validation import _meta_validator, invalid_as, schema_problems
from seatrial._schema.walk import subschemas

JUNK = [None, True, 0, -1, 1.5, 10**400, "", "(", "#", "#/a", "string", [], [1], [{}], ["a", "a"], {}, {"a": 1}]


def pairs(count):
    for seed in range(count):
        rng = random.Random(seed)
        before = randomly.tool_schema(rng)
        yield rng, before, randomly.edited(rng, before) if seed % 5 else randomly.tool_schema(rng)


@pytest.mark.parametrize("direction", ["input", "output"])
def test_every_break_is_a_finding_with_a_confirmed_witness(direction):
    breaks = 0
    for _, before, after in pairs(300):
        sender, receiver = (before, after) if direction == "input" else (after, before)
        findings = schema_findings("t", direction, before, after)
        witnesses = [found.witness for found in findings if found.witness is not None]
        breaks += bool(witnesses)

        assert bool(witnesses) == (compare(before, after, direction).answer == "breaking"), (before, after)
        assert all(confirms(sender, value) and not confirms(receiver, value) for value in witnesses), (before, after)
        assert len({found.id for found in findings}) == len(findings)
    assert breaks > 80


def test_no_sampled_value_refutes_compatible():
    tried = 0
    for rng, before, after in pairs(300):
        if compare(before, after, "input").answer == "compatible":
            old, new = (jsonschema_rs.validator_for(schema, offline=True) for schema in (before, after))
            for value in filter(old.is_valid, (randomly.arguments(rng) for _ in range(200))):
                tried += 1
                assert new.is_valid(value) or not keeps_to_declared_keys(before, value), (before, after, value)
    assert tried > 3_000


def test_containment_agrees_with_an_independent_prover():
    answers = jsonschema_rs.canonical.Containment
    compared = 0
    for _, before, after in pairs(300):
        old, new = (jsonschema_rs.canonicalize(schema, offline=True) for schema in (before, after))
        ours = Comparison(before, after, "input").root.strictly_only(OLD)
        if "raw" not in (old.kind.value, new.kind.value) and (theirs := new.covers(old)) in (answers.YES, answers.NO):
            compared += 1
            assert ours.doubt or ours.found == (theirs == answers.NO), (before, after)
    assert compared > 180


@pytest.mark.parametrize("direction", ["input", "output"])
def test_a_schema_equals_itself_and_its_respellings(direction):
    for rng, schema, _ in pairs(250):
        assert compare(schema, copy.deepcopy(schema), direction).answer == "compatible"
        assert schema_findings("t", direction, schema, randomly.respelled(rng, schema)) == [], schema


def test_generated_arguments_are_what_they_claim_to_be():
    made = 0
    for _, schema, _ in pairs(200):
        valid, invalid = valid_arguments(schema, folder="/work"), invalid_arguments(schema, folder="/work")
        made += bool(valid)

        assert [confirms(schema, example.value) for example in valid + invalid] == [True] * len(valid) + [False] * len(
            invalid
        )
    assert made > 170


def test_junk_in_any_keyword_is_noticed_as_the_meta_schema_would_and_crashes_nothing():
    for rng, before, after in pairs(300):
        rng.choice([node for _, node in subschemas(after)])[rng.choice(list(SHAPES))] = copy.deepcopy(rng.choice(JUNK))
        for dialect in ("2020-12", "draft-07"):
            assert (invalid_as(after, dialect) == []) == _meta_validator(dialect).is_valid(after), after
        schema_problems(after)
        fields(after)
        invalid_arguments(after, folder="/work")
        schema_findings("t", "input", before, after)
