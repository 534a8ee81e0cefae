"""`--traffic` and `--allow unused`."""

import pytest

from behaviour.traffic.lines import recorded, tool_use, write
from seatrial import create_snapshot
from seatrial._config.file import Config
from seatrial._config.flags import CheckFlags
from seatrial._runs.diff import compare
from support import tool

TEXT, NUMBER = {"type": "string"}, {"type": "integer"}


def schema(required=(), closed=False, **properties):
    own = {"type": "object", "properties": properties, "required": list(required)}
    return own | ({"additionalProperties": False} if closed else {})


def search(input_schema, **more):
    return {"name": "search", "description": "Finds.", "inputSchema": input_schema, **more}


@pytest.fixture
def judged(tmp_path):
    def judge(old, new, *lines, allow=()):
        path = write(tmp_path / "calls.jsonl", *lines)
        settings = CheckFlags(traffic=(str(path),), allow=allow).settings(Config())
        before, after = (create_snapshot(server_name="notes", tools=tools) for tools in (old, new))
        return compare(before, after, Config(), settings)

    return judge


def shape(kind, **properties):
    return schema(["kind", *properties], kind={"const": kind}, **properties)


def shared(limit):
    place = {"$ref": "#/$defs/Place"}
    return schema(start=place, end=place, n={"maximum": limit}) | {"$defs": {"Place": schema(x={"maximum": limit})}}


@pytest.mark.parametrize(
    ("old", "new", "calls", "broken"),
    [
        pytest.param(
            schema(n=NUMBER, m=NUMBER),
            schema(n=NUMBER | {"minimum": 1, "maximum": 50}, m=NUMBER | {"maximum": 5}),
            [{"n": 0}, {"n": 60}, {"n": 70, "m": 9}, {"n": 5}],
            {
                "input.narrowed:search:/n:minimum": 1,
                "input.narrowed:search:/n:maximum": 2,
                "input.narrowed:search:/m": 1,
            },
            id="each limit has its own count",
        ),
        pytest.param(
            schema(a=TEXT, b=NUMBER),
            schema(["a", "b"], a=TEXT, b=NUMBER),
            [{}, {"a": ""}, {"a": "", "b": 1}],
            {"input.required:search:/a": 1, "input.required:search:/b": 2},
            id="required",
        ),
        pytest.param(
            schema(closed=True, a=TEXT, b=NUMBER),
            schema(closed=True),
            [{"a": ""}, {"a": "", "b": 1}, {}],
            {"input.removed:search:/a": 2, "input.removed:search:/b": 1},
            id="removed",
        ),
        pytest.param(
            schema(["id"], id=NUMBER),
            schema(["note_id"], note_id=NUMBER),
            [{"id": 1}, {"id": 2}],
            {"input.renamed:search:/id": 2},
            id="renamed",
        ),
        pytest.param(
            schema(max_items=NUMBER),
            schema(maxItems=NUMBER),
            [{"max_items": 1}, {}],
            {"input.renamed:search:/max_items": 1},
            id="renamed and now ignored",
        ),
        pytest.param(
            schema(f={"anyOf": [schema(tags={"type": "array", "items": {"enum": ["a", "b"]}}), {"type": "null"}]}),
            schema(f={"anyOf": [schema(tags={"type": "array", "items": {"enum": ["a"]}}), {"type": "null"}]}),
            [{"f": {"tags": ["a", "b", "b"]}}, {"f": None}, {"f": {"tags": ["a"]}}],
            {"input.narrowed:search:/f/tags/*": 1},
            id="inside a union and an array",
        ),
        pytest.param(
            schema(s={"oneOf": [shape("circle", r=NUMBER), shape("square", side=NUMBER)]}),
            schema(s={"oneOf": [shape("circle", r=NUMBER, x=TEXT), shape("square", side=NUMBER | {"minimum": 1})]}),
            [{"s": {"kind": "square", "side": 0}}],
            {"input.required:search:/s/x": 0, "input.narrowed:search:/s/side": 1},
            id="only the variant that was meant",
        ),
        pytest.param(
            shared(9),
            shared(5),
            [{"end": {"x": 7}}],
            {"input.narrowed:search:/start/x": 1, "input.narrowed:search:/n": 0},
            id="a shared definition",
        ),
        pytest.param(
            schema(a=TEXT),
            schema(closed=True, a=TEXT),
            [{"a": "", "extra": 1}, {"a": ""}],
            {"input.closed:search": 1},
            id="a real call proves what was only a warning",
        ),
        pytest.param(
            schema(a=TEXT),
            schema(a=TEXT, b=TEXT),
            [{"b": 1}, {"b": ""}],
            {"input.added:search:/b": 1},
            id="a key that was sent before it was listed",
        ),
        pytest.param(
            schema(["page"], page=NUMBER | {"default": 1}, n=NUMBER),
            schema(["page"], page=NUMBER | {"default": 1}, n=NUMBER | {"maximum": 5}),
            [{"n": 6}],
            {"input.narrowed:search:/n": 1},
            id="a required key with a default may be left out",
        ),
    ],
)
def test_each_change_counts_the_calls_that_it_breaks(judged, old, new, calls, broken):
    report = judged([search(old)], [search(new)], *(recorded("search", one) for one in calls))

    changes = [found for found in report.findings if found.family == "input"]
    assert {found.id: found.traffic for found in changes} == {
        id: {"calls": len(calls), "broken": number} for id, number in broken.items()
    }
    assert all(found.witness in calls and found.severity == "breaking" for found in changes if broken[found.id])


def test_the_witness_is_a_call_that_worked_and_shows_one_change(judged):
    old, new = schema(n=NUMBER, m=NUMBER), schema(n=NUMBER | {"maximum": 5}, m=NUMBER | {"maximum": 5})
    calls = [({"n": 6}, "tool-error"), ({"n": 7, "m": 7},), ({"n": 8},), ({"n": 9},), ({"n": "invalid"},), ({},)]

    report = judged([search(old)], [search(new)], *(recorded("search", *call) for call in calls))

    found = next(found for found in report.findings if found.path == "/n")
    assert (found.witness, found.traffic) == ({"n": 8}, {"calls": 5, "broken": 4})
    assert found.evidence.endswith("calls.jsonl:3")
    assert report.details["traffic"] == {"calls": 5, "broken": 4, "invalid": 1, "unused": []}


def test_a_witness_from_a_transcript_shows_no_credential(judged):
    report = judged([tool("login")], [], tool_use("t1", "mcp__notes__login", {"user": "ada", "password": "hunter-22"}))

    assert [found.witness for found in report.findings] == [{"user": "ada", "password": "***"}]


def test_a_tool_that_goes_breaks_all_its_calls(judged):
    finder = tool("find_notes", "Finds the notes that hold some text.", q=TEXT)
    old, new = [finder, tool("a", "First."), tool("b", "Second.")], [finder | {"name": "search_notes"}]

    report = judged(old, new, recorded("find_notes", {"q": "x"}), recorded("a", {}), allow=("unused",))

    assert {found.id: (found.traffic["broken"], found.allowed) for found in report.findings} == {
        "tool.renamed:find_notes": (1, ""),
        "tool.removed:a": (1, ""),
        "tool.removed:b": (0, "unused"),
    }


@pytest.mark.parametrize(
    ("old", "new", "call", "is_allowed"),
    [
        (schema(n=NUMBER), schema(n=NUMBER | {"maximum": 5}), {"n": 5}, True),
        (schema(n=NUMBER), schema(n=NUMBER | {"maximum": 5}), {"n": 6}, False),
        (schema(n=NUMBER), schema(n=NUMBER | {"maximum": 5}), {"n": "never valid"}, False),
        (schema(a=TEXT), schema(a=TEXT | {"maxLength": 5}), {"a": "abc"}, True),
        (schema(a=TEXT | {"minLength": 8}), schema(a=TEXT | {"minLength": 9}), {"a": "***"}, False),
        (schema(a=TEXT), schema(a=TEXT | {"maxLength": 5}), {"a": "***"}, False),
        (schema(a=TEXT, n=NUMBER), schema(n=NUMBER), {"n": 1}, True),
        (schema(a=TEXT, n=NUMBER), schema(n=NUMBER), {"a": ""}, False),
        (schema(n=NUMBER | {"default": 1}), schema(n=NUMBER | {"default": 2}), {"n": 1}, True),
        (schema(n=NUMBER | {"default": 1}), schema(n=NUMBER | {"default": 2}), {}, False),
        (schema(a=TEXT), schema(a=TEXT | {"description": "Now with a text."}), {}, False),
        (schema(a=TEXT), schema(a={"$ref": "#/nowhere"}), {}, False),
    ],
)
def test_unused_allows_only_what_no_call_meets(judged, old, new, call, is_allowed):
    report = judged([search(old)], [search(new)], recorded("search", call), allow=("unused",))

    assert [bool(found.allowed) for found in report.findings if found.family == "input"] == [is_allowed]


def test_a_change_to_the_output_meets_every_call(judged):
    old, new = ([search(schema(), outputSchema=own), tool("other")] for own in (schema(["a"], a=TEXT), schema()))

    verdicts = [judged(old, new, recorded(name, {}), allow=("unused",)).verdict for name in ("search", "other")]

    assert verdicts == ["fail", "pass"]


def test_check_judges_a_live_server_by_its_traffic(cli, scripted, tmp_path):
    cli("init", "--", *scripted(tools=[tool("search", n=NUMBER)]))
    cli("baseline", "save")
    scripted(tools=[tool("search", n=NUMBER | {"maximum": 5})])
    for name, n in (("low", 1), ("high", 6)):
        write(tmp_path / name, recorded("search", {"n": n}, server="scripted"))
    write(tmp_path / "empty")

    passed = cli("check", "--traffic", "low", "--allow", "unused")
    failed = cli("check", "--traffic", "low", "--traffic", "high", "--allow", "unused", "--format", "json")
    errors = [cli("check", "--allow", "unused", *more) for more in ([], ["--traffic", "empty"])]

    assert (passed.code, failed.code) == (0, 3)
    assert "this release breaks 0 of 1 call" in passed.out
    assert [(found["traffic"], found["witness"]) for found in failed.json["findings"] if "traffic" in found] == [
        ({"calls": 2, "broken": 1}, {"n": 6})
    ]
    assert [(error.code, error.err.splitlines()[0]) for error in errors] == [
        (4, "error: --allow unused needs recorded calls"),
        (4, "error: empty is empty"),
    ]
