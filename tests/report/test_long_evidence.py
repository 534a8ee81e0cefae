"""A cut keeps the part that proves the finding."""

import pytest

from report.samples import finding, shown
from seatrial import Report
from seatrial._behaviour.assertions import Answer, Assertion
from seatrial._behaviour.golden.differences import mismatch
from seatrial._behaviour.golden.model import Golden
from seatrial._behaviour.paths import AnswerPath
from seatrial._core.excerpts import excerpt

FILLERS = {"words": "some words " * 600, "one-word": "x" * 6000, "no-spaces": "語" * 6000}
fillers = pytest.mark.parametrize("filler", FILLERS.values(), ids=FILLERS)


def assert_shown(found, *proofs):
    for format in ("terminal", "markdown", "html", "junit", "sarif", "github"):
        text = shown(format, Report(findings=(found,)))
        assert [proof for proof in proofs if proof not in text] == [], format


def result(text):
    return {"content": [{"type": "text", "text": text}]}


@fillers
def test_a_traceback_keeps_its_first_and_last_words(filler):
    lines = ["Traceback", *(f"  File {number}" for number in range(300)), f"KeyError: {filler}CAUSE"]

    assert_shown(finding("results.crash", evidence="\n".join(lines)), "Traceback", "262 lines left out", "CAUSE")


@fillers
def test_a_witness_keeps_the_changed_field(filler):
    witness = {"a": filler, "rows": [{"b": filler, "limit": 98765, "c": filler}], "z": filler}

    assert_shown(finding("input.narrowed", path="/rows/*/limit", witness=witness), "98765", "JSON report has all")


@fillers
def test_a_changed_text_keeps_its_difference(filler):
    before, after = (f"{filler}{word}{filler}" for word in ("OLD", "NEW"))

    assert_shown(finding("tool.description", before=before, after=after), "OLD", "NEW")


@fillers
def test_a_golden_keeps_the_difference_in_its_message_and_its_diff(filler):
    before, after = (result(f"{filler}{word}{filler}") for word in ("OLD", "NEW"))

    [message], diff = mismatch(Golden("a", {}, before), after)

    assert ("OLD" in message, "NEW" in message, len(message) < 600) == (True, True, True)
    assert_shown(finding("golden.mismatch", evidence=diff), "OLD", "NEW")


def test_a_long_diff_shows_both_sides():
    before, after = (result("\n".join(f"{word}{number}" for number in range(500))) for word in ("OLD", "NEW"))

    assert_shown(finding("golden.mismatch", evidence=mismatch(Golden("a", {}, before), after).diff), "OLD", "NEW")


@fillers
@pytest.mark.parametrize(
    ("condition", "value"), [("equals", "{0}OLD{0}"), ("not_contains", "EW"), ("not_matches", "N.W")]
)
def test_a_failed_assertion_shows_where_it_fails(filler, condition, value):
    answer = Answer("tools/call", result(f"{filler}NEW{filler}"), False)

    failure = Assertion(AnswerPath("$text"), condition, value.format(filler)).failure(answer)

    assert ("NEW" in failure, "OLD" in failure, len(failure) < 700) == (True, condition == "equals", True)


@pytest.mark.parametrize("length", [40, 250])
def test_no_cut_leaves_a_part_of_a_secret_that_masking_would_miss(length):
    secret = "S" * length
    for place in range(0, 600, 7):
        text = f"{'. ' * (place // 2)}{secret}{' .' * (300 - place // 2)}"
        assert "S" not in excerpt(text, 160, focus=300).replace(secret, "")
