"""Strings: a witness keeps to its schema's format, and patterns of other dialects are not misread."""

import jsonschema_rs
import pytest

from schema.builders import NULL, NUMBER, STRING, array, defs, either, obj, ref
from seatrial._drift.schemas.findings import schema_findings

# As zod 4 and pydantic 2.12 write them.
DAY = (
    r"(?:(?:\d\d[2468][048]|\d\d[13579][26]|\d\d0[48]|[02468][048]00|[13579][26]00)-02-29|\d{4}-(?:(?:0[13"
    r"578]|1[02])-(?:0[1-9]|[12]\d|3[01])|(?:0[469]|11)-(?:0[1-9]|[12]\d|30)|(?:02)-(?:0[1-9]|1\d|2[0-8]))"
    r")"
)
MINUTE = r"(?:[01]\d|2[0-3]):[0-5]\d"
EMAIL_4_0 = r"^(?!\.)(?!.*\.\.)([A-Za-z0-9_'+\-\.]*)[A-Za-z0-9_+-]@([A-Za-z0-9][A-Za-z0-9\-]*\.)+[A-Za-z]{2,}$"
EMAIL = (
    r"^(?:[A-Za-z0-9_'+\-]+\.)*[A-Za-z0-9_'+\-]*[A-Za-z0-9_+-]@(?:[A-Za-z0-9][A-Za-z0-9\-]*\.)+[A-Za-z]{2,"
    r"}$"
)
DURATION = r"^P(?:(\d+W)|(?!.*W)(?=\d|T\d)(\d+Y)?(\d+M)?(\d+D)?(T(?=\d)(\d+H)?(\d+M)?(\d+([.,]\d+)?S)?)?)$"
UTC = rf"^{DAY}T(?:{MINUTE}:[0-5]\d(?:\.\d+)?(?:Z))$"
OFFSET = rf"^{DAY}T(?:{MINUTE}:[0-5]\d(?:\.\d+)?(?:Z|([+-]{MINUTE})))$"
DECIMAL = STRING | {"pattern": r"^(?!^[-+.]*$)[+-]?0*\d*\.?\d*$"}
PLACES = [
    lambda field: obj("v", v=field),
    lambda field: obj(v=either(field, NULL)),
    lambda field: obj(v=array(ref("f"))) | defs(f=field),
    lambda field: obj(v={"type": "object", "propertyNames": field}),
    lambda field: obj(v={"type": "object", "additionalProperties": field}),
]


def text(name, **keywords):
    return STRING | {"format": name, **keywords}


def rules(old, new, direction="input"):
    return [found.rule.partition(".")[2] for found in schema_findings("t", direction, obj(v=old), obj(v=new))]


@pytest.mark.parametrize(
    ("name", "added"),
    [
        ("date", {"pattern": f"^{DAY}$"}),
        ("date", {"minLength": 10, "maxLength": 10}),
        ("email", {"pattern": EMAIL}),
        ("email", {"pattern": EMAIL_4_0}),
        ("email", {"pattern": r"^\S+@\S+\.\S+$"}),
        ("duration", {"pattern": DURATION}),
        ("uuid", {"pattern": "^[0-9a-fA-F-]{36}$"}),
        ("ipv4", {"pattern": r"^\d{1,3}(\.\d{1,3}){3}$"}),
        ("uri", {"minLength": 1}),
        ("email", {"maxLength": 254}),
        ("hostname", {"maxLength": 253}),
    ],
)
def test_a_condition_that_the_format_implies_is_no_change(name, added):
    for place in PLACES:
        sides = place(text(name)), place(text(name, **added))
        for direction in ("input", "output"):
            assert schema_findings("t", direction, *sides) == schema_findings("t", direction, *sides[::-1]) == []


@pytest.mark.parametrize(
    ("name", "added"),
    [
        ("date", {"pattern": "^2025"}),
        ("date", {"pattern": "^(?!.*02-29)"}),
        ("date-time", {"pattern": "Z$"}),
        ("date-time", {"maxLength": 25}),
        ("time", {"pattern": "^1"}),
        ("duration", {"pattern": "^PT"}),
        ("email", {"pattern": r"@example\.invalid$"}),
        ("email", {"maxLength": 100}),
        ("hostname", {"pattern": "^[a-z.]+$"}),
        ("ipv4", {"pattern": r"^127\."}),
        ("hostname", {"maxLength": 100}),
        ("ipv6", {"pattern": "::"}),
        ("uri", {"pattern": "^https?://"}),
        ("uri", {"maxLength": 2083}),
        ("uri-reference", {"pattern": ":"}),
        ("uuid", {"pattern": "^.{14}4"}),
        ("json-pointer", {"pattern": "^/a"}),
    ],
)
def test_a_real_narrowing_has_a_witness_in_the_old_format(name, added):
    for place in PLACES:
        before, after = place(text(name)), place(text(name, **added))

        [found] = schema_findings("t", "input", before, after)

        assert found.severity == "breaking"
        assert jsonschema_rs.validator_for(before, validate_formats=True, offline=True).is_valid(found.witness)


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        (text("date-time"), text("date-time", pattern=UTC), ["metadata"]),
        (text("time"), STRING | {"pattern": rf"^{MINUTE}(?::[0-5]\d(?:\.\d+)?)?$"}, ["metadata"]),
        (either(NUMBER, STRING), either(NUMBER, DECIMAL), ["metadata"]),
        (text("date-time", pattern=OFFSET), text("date-time", pattern=UTC), ["narrowed"]),
        (STRING, text("date-time", pattern=UTC), ["narrowed", "format"]),
        (STRING, either(NUMBER, DECIMAL), ["widened", "narrowed"]),
        (text("duration", pattern=r"^\d+[sm]$"), text("duration", pattern=r"^\d+s$"), ["narrowed"]),
        (text("date", enum=["today", "never"]), text("date", enum=["today"]), ["narrowed"]),
        (text("colour"), text("colour", pattern="^#"), ["narrowed"]),
    ],
)
def test_a_librarys_pattern_is_excused_only_where_the_old_schema_had_its_format(old, new, expected):
    assert rules(old, new) == expected


def test_a_result_that_loses_the_decimal_pattern_may_still_be_a_decimal():
    assert rules(DECIMAL, STRING, "output") == ["undecided"]


@pytest.mark.parametrize(
    "field", [text("uuid", maxLength=8), *(STRING | {"pattern": one} for one in ("^[[:alpha:]]+$", "^a{,3}$", r"^\h$"))]
)
def test_an_odd_required_field_hides_no_break_beside_it(field):
    before, after = (obj("id", id=field, n=NUMBER | {"maximum": most}) for most in (9, 5))

    assert [found.id for found in schema_findings("t", "input", before, after)] == ["input.narrowed:t:/n"]


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        ("^[[:alpha:]]+$", "^[A-Za-z]+$", []),
        ("^[[:alnum:]_-]+$", r"^[\w-]+$", []),
        ("^[^[:digit:][:upper:]]$", "^[^0-9A-Z]$", []),
        ("^[[:^xdigit:]]$", "^[^0-9a-fA-F]$", []),
        ("^[[:alnum:]]+$", "^[[:alpha:]]+$", ["narrowed"]),
        (r"^\pL+$", r"^\p{L}+$", []),
        (r"^\pL+$", r"^\p{Lu}+$", ["narrowed"]),
        (r"^[\x{41}B]$", "^B$", ["narrowed"]),
        (r"^\x{41}$", "^A$", []),
        (r"\A\d+\z", "^[0-9]+$", []),
        (r"^[^[\]]+$", r"^[^\[\]]+$", []),
        (r"^\h+$", r"^[ \t]+$", ["undecided"]),
        (r"^\Qa.b\E$", r"^a\.b$", ["undecided"]),
        (r"^\U00000041$", "^A$", ["undecided"]),
        ("^a{,3}$", "^a{0,3}$", ["undecided"]),
        ("^[a-c&&[^b]]$", "^[ac]$", ["undecided"]),
        ("^[a-c-[b]]$", "^[ac]$", ["undecided"]),
        ("^[]a]$", r"^[\]a]$", ["undecided"]),
        ("^[[=a=]]$", "^a$", ["undecided"]),
        ("/^a+$/", "^a+$", ["undecided"]),
    ],
)
def test_another_dialects_syntax_is_read_rightly_or_left_undecided(old, new, expected):
    assert rules(STRING | {"pattern": old}, STRING | {"pattern": new}) == expected


@pytest.mark.parametrize(
    ("title", "names", "other", "expected"),
    [
        ({"title": "V"}, {"enum": ["x", "y"]}, STRING, "undecided"),
        ({"title": "V"}, {"maxLength": 5}, STRING, "undecided"),
        ({"title": "V"}, {"enum": ["x", "y"]}, {"type": "object", "propertyNames": {"maxLength": 5}}, "narrowed"),
        ({"title": "V"}, {"type": "string", "enum": ["x", "y"]}, STRING, "narrowed"),
        ({}, {"enum": ["x", "y"]}, STRING, "narrowed"),
    ],
)
def test_keys_that_an_old_pydantic_may_have_refused_silently_prove_no_break(title, names, other, expected):
    field = {"type": "object", "additionalProperties": STRING, **title}

    found = schema_findings("t", "input", obj(v=field, w=other), obj(v=field | {"propertyNames": names}, w=other))

    assert [one.rule for one in found] == [f"input.{expected}"]
