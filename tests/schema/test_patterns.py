import json
import random
import shutil
import subprocess

import pytest

from seatrial._schema.regex_syntax import PatternError, parse_pattern
from seatrial._schema.solver.patterns import find_text, pattern_matches
from seatrial._schema.solver.terms import UndecidedError
from support import unavailable

PIECES = [
    *"aabb1-.*+?|()()[]^${} ",
    *[
        r"(?:",
        r"(?=",
        r"(?!",
        r"(?<!a)",
        r"(?<n>",
        r"(?P<n>",
        r"[^",
        r"[a-b]",
        r"\b",
        r"\B",
        r"\d",
        r"\w",
        r"\s",
        r"\W",
        r"{2}",
        r"{1,2}",
        r"\-",
        r"\1",
        r"\k<n>",
        r"\x61",
        r"\0",
        r"\p{L}",
    ],
    *[r"(a|)", r"(b*)", r"(?=a)", r"(?!b)", r"(a|\b)", r"((?=a)|b)", r"(?i)", r"\\"],
]
TEXTS = ["", "a", "b", "ab", "ba", "aab", "a1", "a-b", "a b", "a\n", "abab"]
JAVASCRIPT = """
const {patterns, texts} = JSON.parse(require("fs").readFileSync(0));
const compiled = (source, flags) => { try { return new RegExp(source, flags) } catch { return null } };
console.log(JSON.stringify(patterns.map(source => {
  const strict = compiled(source, "u"), pattern = strict || compiled(source, "");
  return pattern && [!strict, texts.map(text => pattern.test(text))];
})));
"""


def test_patterns_are_refused_and_matched_as_javascript_does():
    if not shutil.which("node"):
        unavailable("node is not installed")
    rng = random.Random(1)
    patterns = ["".join(rng.choices(PIECES, k=rng.randint(1, 6))) for _ in range(4_000)]
    patterns = [source for source in patterns if source.count("(?<n>") < 2]  # newer engines allow some repeated names
    question = json.dumps({"patterns": patterns, "texts": TEXTS})
    answers = subprocess.run(["node", "-e", JAVASCRIPT], input=question, capture_output=True, text=True, check=True)

    for source, answer in zip(patterns, json.loads(answers.stdout), strict=True):
        try:
            pattern = parse_pattern(source)
        except PatternError:
            pattern = None
        assert (pattern is None or bool(pattern.foreign)) == (answer is None), source
        if answer:
            assert bool(pattern.legacy) == answer[0], source
            assert pattern.inexact or [pattern_matches(source, text) for text in TEXTS] == answer[1], source


@pytest.mark.parametrize(
    ("matching", "avoiding", "text"),
    [
        ("^\\d+$", "^[0-9]+$", None),
        ("[A-Z]+-1", "^[A-Z]+-1$", "aA-1"),
        ("^[a-z-]+$", "^(?!xn--)", "xn--"),
        ("^(?=.*[0-9])(?=.*[A-Z]).{4}$", "^$", "aa1A"),
        ("^[^ ]$", "^\\S$", "\t"),
        ("^\\p{Lu}$", "^$", "A"),
        ("^\\p{Lu}+$", "^\\p{Letter}+$", None),
        ("^\\p{L}$", "^[a-zA-Z]$", "é"),
        ("^[^\\P{Nd}]$", "^\\p{gc=N}$", None),
        ("(?i)^[a-z]+$", "^[a-zA-Z]+$", None),
        ("(?i)^x|^y", "^[xXy]", "Y"),
        ("^(?i:a)b$", "^[aA]b$", None),
        ("^((?i)a)b$", "^[aA]b$", None),
        ("(?i)^[^a]$", "^[^aA]$", None),
        ("(?i)^é$", "^é$", "É"),
        ("(?s)^.$", "^.$", "\n"),
    ],
)
def test_the_shortest_readable_string_that_tells_patterns_apart(matching, avoiding, text):
    assert find_text((matching,), (avoiding,), (), 0, 100) == text


def test_patterns_with_too_many_states_run_out_of_steps():
    with pytest.raises(UndecidedError, match="too intricate"):
        find_text(("^[ab]*a[ab]{40}$",), (), (), 0, 100)
