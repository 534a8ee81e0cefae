import pytest
from hypothesis import given
from hypothesis import strategies as st

from report.samples import finding
from seatrial._report.word_diff import marked, text_change, word_diff


def diff_of(before, after):
    return "".join(map(marked, text_change(finding("tool.description", before=before, after=after))))


@pytest.mark.parametrize(
    ("before", "after", "expected"),
    [
        ("Lists notes, oldest first.", "Lists notes, newest first.", "Lists notes, [-oldest-] {+newest+} first."),
        ("Echoes the input", "Echoes the input string", "Echoes the input {+string+}"),
        ("Echoes the input", "Echoes the input.", "Echoes the input{+.+}"),
        ("Reads a.txt now", "Reads a.md now", "Reads [-a.txt-] {+a.md+} now"),
        ("Reads a note.", "Reads a note. Use it well.", "Reads a note. {+Use it well.+}"),
        ("Reads it. Ask first. Then go.", "Reads it. Then go.", "Reads it. [-Ask first.-] Then go."),
        ("Reads one. Old end.", "Reads one. More. New end.", "Reads one. [-Old-] {+More. New+} end."),
        ("", "New.", "{+New.+}"),
        ("Gone.", "", "[-Gone.-]"),
        ("one two", "one\ttwo", "one[- -]{+\t+}two"),
        ("ファイルを読む", "ファイルを書く", "ファイルを[-読む-]{+書く+}"),
        ("Send the mail", "Drop the table", "[-Send the mail-]{+Drop the table+}"),
        (
            " ".join(f"w{n}" for n in range(41)),
            " ".join(f"w{n}" for n in range(41)).replace("w20", "new"),
            "... w14 w15 w16 w17 w18 w19 [-w20-] {+new+} w21 w22 w23 w24 w25 w26 ... ",
        ),
    ],
)
def test_the_words_that_changed_are_marked(before, after, expected):
    assert diff_of(before, after) == expected


def test_a_huge_text_is_cut_and_says_so():
    text = diff_of("", "word " * 100_000)

    assert len(text) < 4100
    assert text.endswith("... (the JSON report has all of it)+} ")


texts = st.lists(st.sampled_from(["a", "b", "cd", " ", " ", "\n", ".", ",", "\u00a0", "\u200b", "語"])).map("".join)


@given(texts, texts)
def test_both_texts_can_be_read_from_the_diff_and_no_change_goes_unmarked(before, after):
    pieces = word_diff(before, after)

    def side(left_out):
        return "".join("".join(piece.text for piece in pieces if piece.change != left_out).split())

    assert (side("added"), side("removed")) == ("".join(before.split()), "".join(after.split()))
    assert any(piece.change != "same" for piece in pieces) == (before != after)
