"""The shortcut for plain YAML gives what the real parser gives, or declines."""

from hypothesis import example, given, settings
from hypothesis import strategies as st

from seatrial import Server, _yaml
from seatrial._plain_yaml import compose_plain
from seatrial._project.initial import draft_config

VALUES = [
    "",
    " a",
    " 1.10",
    " true",
    ' "a # b"',
    " 'it''s'",
    " ''",
    " [a, 'b, c']",
    " []",
    " [a,]",
    " a b",
    " a:",
    " ...",
]
VALUES += [
    " a # note",
    " a#b",
    " # note",
    "a",
    " -",
    " *x",
    " [a] b",
    ' ["a]"]',
    " /x/y.js  ",
    " [@a]",
    ' "a\\n"',
    " .5",
]
HEADS = ["a:", "b:", "c.d:", "-", "# note", "", "---", "a"]
LINES = st.tuples(st.sampled_from(["", "", " ", "  ", "  ", "    "]), st.sampled_from(HEADS), st.sampled_from(VALUES))
INITIAL = draft_config(Server(command="npx", args=["-y", "@scope/server", "/data"], env={"MODE": "on"}), "ci").text


def shape(node):
    if node.id == "scalar":
        return node.value, node.style, node.start_mark.line if node.value else None
    members = [shape(item) if node.id == "sequence" else tuple(map(shape, item)) for item in node.value]
    return node.id, members, node.start_mark.line


@settings(derandomize=True, deadline=None, max_examples=1500)
@given(st.lists(LINES.map("".join), max_size=5).map(lambda lines: "\n".join(["top:", *lines])))
@example(INITIAL)
def test_it_agrees_with_the_real_parser(text):
    if (plain := compose_plain(text)) is not None:
        assert [shape(plain)] == [shape(document) for document in _yaml._compose(text, "file")]


def test_it_reads_what_init_writes():
    assert compose_plain(INITIAL) is not None
