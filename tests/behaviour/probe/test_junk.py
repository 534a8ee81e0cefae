"""Random schemas and junk answers go through the whole probe.

The long texts and lists are of such a size that work which grew with their square would outlast the test's timeout.
"""

import json
import random
from collections import Counter

import pytest

from behaviour.probe import TEXT, tool
from schema import random_schemas

NAMES = ["id", "issue_id", "name", "path", "query", "cursor", "limit", "offset", "page", "sort", "url", "", "a.b/~"]
KEYS = [*NAMES, "rows", "nextCursor", "next_offset", "total", "hasMore", "error", "\ud800", "9" * 30]
USUAL = [TEXT, {"type": "integer"}, {"type": ["string", "null"]}, {"type": "array", "items": TEXT}]
SCALARS = [None, True, 0, -1, 7, 10**30, 1e308, 0.5, "", "ISS-1", "a\udfff", "\x00\x1b[2J", "²", "../x", "{0}%s\\"]
PIECES = [
    *("Error: ", "not found", "must be one of: ", "Valid values: ", "e.g. ", "YYYY-MM-DD", "nextCursor: ", "total: "),
    *("| id | name |\n|---|---|\n", "id,name\n", "- ", "1. ", "#12", "ISS-1", "id: ", "a=b", "1-5 of ", "9" * 5_000),
    *("\n", "\r", "\t", " ", ",", "|", "'", '"', "`", "(", "[", "{", "\\", "\x00", "\ud83d", "\u202e", "٣", "²", "🙂"),
]
FILLERS = ["a", " ", "1", "a.", "a-", "a/", "'", "[", "a: ", "a,", "|", "\n", "Error: ", "no "]


def junk_json(rng, depth=3):
    roll = rng.random()
    if depth == 0 or roll < 0.3:
        return rng.choice(SCALARS)
    if roll < 0.6:
        return [junk_json(rng, depth - 1) for _ in range(rng.randrange(5))]
    return {key: junk_json(rng, depth - 1) for key in rng.sample(KEYS, rng.randrange(6))}


def junk_text(rng):
    return "".join(rng.choices(PIECES, k=rng.randrange(14)))


def junk_answer(rng):
    """An expression for the server."""
    rows = [{key: rng.choice(SCALARS) for key in ("id", rng.choice(KEYS))} for _ in range(rng.randrange(6))]
    page = {"rows": rows, **{key: rng.choice(SCALARS) for key in rng.sample(KEYS[-7:], 3)}}
    return rng.choice(
        [
            f"text({junk_json(rng)!r})",
            f"structured({junk_json(rng)!r})",
            f"structured({page!r})",
            f"text({junk_text(rng)!r})",
            f"error({junk_text(rng)!r})",
            f"refuse({rng.choice([junk_text(rng), junk_json(rng, 1)])!r}, {rng.choice([-32603, -32602, 0])})",
            repr({key: junk_json(rng, 2) for key in rng.sample(["content", "structuredContent", "isError"], 2)}),
            repr(junk_json(rng, 1) or []),
        ]
    )


def junk_tool(rng, name):
    schema = random_schemas.tool_schema(rng)
    names = rng.sample(NAMES, rng.randrange(4))
    schema["properties"] = {
        one: rng.choice(USUAL) if rng.random() < 0.6 else random_schemas.schema(rng, 2) for one in names
    }
    schema["required"] = names[: rng.randrange(2)]
    answers = [junk_answer(rng) for _ in range(rng.randrange(1, 5))]
    # The same call gets the same answer, so that what a rule suspects is confirmed and reported.
    answer = f"eval({answers!r}[len(json.dumps(arguments)) % {len(answers)}])"
    return tool(name, answer, schema=schema, lenient=True)


def junk_tools(seed):
    rng = random.Random(seed)
    return [junk_tool(rng, f"{rng.choice(['list_issues', 'get_issue', 'search'])}_{at}") for at in range(25)]


@pytest.mark.parametrize("seed", range(2))
def test_random_schemas_and_junk_answers_end_in_a_report(cli, check, save, server, seed):
    tools = junk_tools(seed)
    save(*server.serving(*tools))
    calls = Counter(params["name"] for params in server.calls())
    others = [one | {"answer": other["answer"]} for one, other in zip(tools, tools[::-1], strict=True)]
    outcome = check("--report", "terminal:report.txt", *server.serving(*others))
    coverage = outcome.json["coverage"]

    assert outcome.code in (2, 3)
    assert len(coverage["reached"]) + len(coverage["unreached"]) == len(tools)
    assert len(calls) > 15
    assert max(calls.values()) < 300


def test_huge_answers_end_in_a_report(check, server):
    schema = {"type": "object", "properties": {"issue_id": TEXT}, "required": ["issue_id"]}

    def once(name, answer):
        return tool(name, f"{answer} if turn == 1 else error('No such issue.')", schema=schema)

    tools = [
        *(once(f"get_{at}", f"text({filler!r} * 200_000)") for at, filler in enumerate(FILLERS)),
        *(once(f"show_{at}", f"error({filler!r} * 200_000)") for at, filler in enumerate(FILLERS)),
        once("list_issues", "text([{'id': n} for n in range(50_000)])"),
        once("list_keys", "text({f'key{n}': n for n in range(50_000)})"),
        once("list_nested", f"text({json.dumps('[' * 5_000 + ']' * 5_000)})"),
    ]
    outcome = check("--max-calls", len(tools) + 20, *server.serving(*tools))

    assert {"list_issues", "list_keys", "list_nested"} <= set(outcome.json["coverage"]["reached"])
