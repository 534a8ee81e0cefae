import json

import pytest

from seatrial._behaviour.golden.differences import mismatch
from seatrial._behaviour.golden.file import file_name, golden_text, load_golden
from seatrial._behaviour.golden.model import Golden
from seatrial._behaviour.paths import AnswerPath
from seatrial._core.errors import FileError

LAYOUT = "the text holds the same JSON, in another layout or key order"
ID = "123e4567-e89b-12d3-a456-42661417400"


def said(*values, **more):
    texts = [value if isinstance(value, str) else json.dumps(value) for value in values]
    return {"content": [{"type": "text", "text": text} for text in texts], **more}


def wrapped(value):
    """As the Python SDK answers for a function that returns a string."""
    return said(value, structuredContent={"result": said(value)["content"][0]["text"]})


def image(data):
    return {"content": [{"type": "image", "mimeType": "image/png", "data": data * 300}]}


@pytest.fixture
def differences(tmp_path):
    def judge(before, after, allow=(), **settings):
        golden = Golden("tool", {}, {}, allow=tuple(map(AnswerPath, allow)), **settings)
        (tmp_path / "golden.json").write_text(golden_text(golden._replace(result=golden.normalized(before))), "utf-8")
        stored = load_golden(tmp_path / "golden.json")
        assert mismatch(stored, before) is None
        return found.differences if (found := mismatch(stored, after)) else []

    return judge


SAME = object()


@pytest.mark.parametrize(
    ("before", "after", "exact", "semantic", "structural"),
    [
        (said({"a": 1, "b": 2}), said('{"b":2,"a":1}'), [LAYOUT], [], []),
        (said({"a": 1}), said({"a": 2.5}), ["a is now 2.5 (was 1)"], SAME, []),
        (said({"a": 1}), said({"a": True}), ["a is now true (was 1)"], SAME, ["a is now a boolean (was a number)"]),
        (said({"a": 1}), said({"b": 1}), ["a is missing", "b is new"], SAME, SAME),
        (said([1, 2, 3, 4]), said([1, 2, 3, 5]), ["[3] is now 5 (was 4)"], SAME, []),
        (said({"a": [{"b": 1}]}), said({"a": []}), ["a now has 0 items (was 1)"], SAME, []),
        (said([{"b": 1}] * 2), said([{"b": 1}, {}]), ["[1].b is missing"], SAME, ["[*].b is missing"]),
        (said("a b"), said("a\n b"), ['the text is now "a\\n b" (was "a b")'], [], []),
        (said("fine"), said("broken"), ['the text is now "broken" (was "fine")'], SAME, SAME),
        (wrapped("x"), wrapped("x") | {"isError": True}, ["the answer is now an error"], SAME, SAME),
        (said("x"), said("x", isError=False, _meta={"a": 1}, resultType="complete"), [], [], []),
        (said({}, structuredContent={}), said({}), ["structuredContent is missing"], SAME, SAME),
        (said(1, 2), said(1, 3), ["content[1].text is now 3 (was 2)"], SAME, []),
        (said({"id": f"{ID}0", "ts": 1767323045}), said({"id": f"{ID}1", "ts": 1767323046.5}), [], [], []),
        (said({f"{ID}0": 1, f"{ID}1": 2}), said({f"{ID}2": 3, f"{ID}3": 2}), ["['<uuid>'] is now 3 (was 1)"], SAME, []),
        (
            said("2 hits", structuredContent={"hits": 2}),
            said("3 hits", structuredContent={"hits": 3}),
            ['the text is now "3 hits" (was "2 hits")', "hits is now 3 (was 2)"],
            SAME,
            [],
        ),
        (
            said("x"),
            {"content": [*said("x")["content"], *image("A")["content"]]},
            ["content now has 2 items (was 1)"],
            SAME,
            ["the content is now image and text (was text)"],
        ),
    ],
)
def test_what_each_mode_lets_change(differences, before, after, exact, semantic, structural):
    expected = [exact if one is SAME else one for one in (exact, semantic, structural)]

    assert [differences(before, after, mode=mode) for mode in ("exact", "semantic", "structural")] == expected


@pytest.mark.parametrize("answer", [said, wrapped, lambda value: said(value, structuredContent=value)])
def test_an_allowed_path_may_vary_in_every_copy_of_the_data(differences, answer):
    before, allow = answer({"took": 1, "hits": [{"id": 1, "score": 2}]}), ["took", "$.hits[*].score"]

    assert differences(before, answer({"took": 9, "hits": [{"id": 1, "score": 7}]}), allow) == []
    assert differences(before, answer({"took": 9, "hits": [{"id": 2, "score": 7}]}), allow) == [
        "hits[0].id is now 2 (was 1)"
    ]


@pytest.mark.parametrize(
    "path", ["structuredContent.took", "$.structuredContent.took", "$response.structuredContent.took"]
)
def test_a_path_into_structured_content_is_allowed_in_the_text_that_repeats_it(differences, path):
    before, later, other = (
        said(value, structuredContent=value) for value in ({"took": n, "id": n // 9} for n in (1, 2, 9))
    )

    assert [differences(before, after, [path]) for after in (later, other)] == [[], ["id is now 1 (was 0)"]]


def test_a_path_may_be_spelled_as_the_diff_spells_it(differences):
    assert differences(said("a", {"took": 1}), said("a", {"took": 2}), ["content[1].text.took"]) == []
    assert differences(said("a", "b"), said("c", "d"), ["$.content[1].text"]) == ['the text is now "c" (was "a")']


def test_a_list_that_the_sdk_spreads_over_blocks_may_empty_but_not_change_shape(differences):
    def listed(*items):
        return said(*(items or [[]]), structuredContent={"result": list(items)})

    before = listed({"n": 1}, {"n": 2})

    assert differences(before, listed(), mode="structural") == []
    assert differences(before, listed({"n": "1"}), mode="structural") == ["result[*].n is now a string (was a number)"]


def test_a_structural_diff_shows_types_and_no_values():
    golden = Golden("tool", {}, said({"a": 1, "b": [1, 2]}), "structural")

    assert mismatch(golden, said({"a": 5, "b": [None]})).diff.splitlines()[2:5] == [
        "  content[*].text.a: a number",
        "- content[*].text.b[*]: a number",
        "+ content[*].text.b[*]: null",
    ]


def test_masking_can_be_switched_off_and_added_to(differences):
    before, after = (wrapped(f"{ID}{n} at 2026-01-0{n}T00:00:00Z in {n}1 ms") for n in (1, 2))

    assert differences(before, after, mask=(r"\d+ ms",)) == []
    assert len(differences(before, after)) == 1
    assert len(differences(before, after, mask=(r"\d+ ms",), mask_uuids=False)) == 1
    assert len(differences(before, after, mask=(r"\d+ ms",), mask_timestamps=False)) == 1


def test_an_image_is_kept_and_compared_as_a_digest(differences, tmp_path):
    assert differences(image("A"), image("B")) == ["content[0].data has other bytes"]
    assert "AAAA" not in (tmp_path / "golden.json").read_text()


@pytest.mark.parametrize(
    "text",
    ["", "a\r\nb\n", '{ "a":1e400 }', '{"a": "\\u00e9"}', "[\n  1\n]", "[" * 127 + "]" * 127, "\ud800\u2028\x7f"],
)
def test_any_text_comes_back_from_the_file_unchanged(differences, text):
    assert differences(said(text), said(text + " ")) != []


def test_a_long_text_is_shown_where_it_differs(differences):
    (message,) = differences(said("word " * 500 + "old end"), said("word " * 500 + "new end"))

    assert message == 'the text is now ...word word word word new end" (was ...word word word word old end")'


def test_file_names_are_safe_and_distinct():
    names = [file_name(Golden(tool, {}, {})) for tool in ("../../x", "a/b", "a_b", "A_b", "-rf", "con", "é" * 300)]

    assert [name.rpartition("-")[0] for name in names] == ["_x", "a_b", "a_b", "A_b", "rf", "con", "_"]
    assert len({name.lower() for name in names}) == len(names)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("golden/1", "golden/2", "2: this release does not read goldens of the format seatrial-golden/2"),
        ('"tool": "t",', "", "1: the golden has no 'tool'"),
        ('"exact"', '"loose"', "5: mode cannot be 'loose'"),
        ('"mode"', '"mood"', "5: unknown setting 'mood'"),
        ('"mode": "exact"', '"allow": ["a["]', "5: 'a[' is not a path"),
        ('"exact",', '"exact"', "6:3: not valid JSON"),
        ('"spaced"', '"wide"', "14: there is no layout 'wide'"),
    ],
)
def test_a_wrong_file_is_an_error_with_its_line(tmp_path, old, new, message):
    golden = Golden("t", {}, {})
    path = tmp_path / "golden.json"
    path.write_text(golden_text(golden._replace(result=golden.normalized(said({"a": 1})))).replace(old, new))

    with pytest.raises(FileError) as raised:
        load_golden(path)

    assert raised.value.message.startswith(f"{path}:{message}")


@pytest.mark.parametrize("mode", ["exact", "structural"])
@pytest.mark.parametrize(
    "answer",
    [
        lambda row: said(row, structuredContent=row),
        lambda row: said(row, row, structuredContent={"result": [row, {**row}]}),
    ],
)
def test_a_difference_is_not_shown_again_for_the_text_that_mirrors_it(mode, answer):
    found = mismatch(Golden("tool", {}, answer({"size": 1}), mode), answer({"size": "big"}))

    assert [line for line in found.diff.splitlines() if line.startswith("+ ") and "structuredContent" in line]
    assert "content[" not in found.diff


def test_a_text_that_stops_mirroring_is_a_difference(differences):
    before, after = (said({"a": value}, structuredContent={"a": 1}) for value in (1, 2))

    assert differences(before, after) == ["a is now 2 (was 1)"]
