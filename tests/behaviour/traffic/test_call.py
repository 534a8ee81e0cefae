"""`seatrial call`, and the commands in reports that repeat a witness with it."""

import json
import re
import subprocess
import sys

import pytest

from seatrial._calls.typed_arguments import with_typed
from seatrial._core.errors import UsageError
from support import BIN, clean_env, tool

SCHEMA = {
    "type": "object",
    "properties": {
        "text": {"type": "string"},
        "limit": {"type": "integer"},
        "ratio": {"type": "number"},
        "exact": {"type": "boolean"},
        "after": {"anyOf": [{"type": "string"}, {"type": "null"}]},
        "level": {"enum": ["1", 2]},
        "ids": {"type": "array", "items": {"type": "integer"}},
        "filter": {"anyOf": [{"$ref": "#/$defs/Filter"}, {"type": "null"}]},
        "labels": {"type": "object", "additionalProperties": {"type": "string"}},
        "a.b": {"type": "integer"},
        "anything": {},
    },
    "$defs": {"Filter": {"type": "object", "properties": {"tags": {"type": "array", "items": {"type": "string"}}}}},
}


def typed(words, base=None):
    return with_typed(base or {}, [word.split("=", 1) for word in words.split()], SCHEMA)


@pytest.mark.parametrize(
    ("words", "expected"),
    [
        ("text=5 limit=5 ratio=2 exact=True", {"text": "5", "limit": 5, "ratio": 2, "exact": True}),
        ('text="a"=b after=null', {"text": '"a"=b', "after": None}),
        ("text= after=7 level=1", {"text": "", "after": "7", "level": "1"}),
        ("level=2 a.b=1", {"level": 2, "a.b": 1}),
        ("ids=1", {"ids": [1]}),
        ("ids=1 ids=2", {"ids": [1, 2]}),
        ("ids=[1,2]", {"ids": [1, 2]}),
        ("filter.tags=1 filter.tags=b labels.x=1", {"filter": {"tags": ["1", "b"]}, "labels": {"x": "1"}}),
        ('filter={"tags":[]} anything=1.5', {"filter": {"tags": []}, "anything": 1.5}),
        ("anything=word", {"anything": "word"}),
    ],
)
def test_a_value_takes_its_type_from_the_schema(words, expected):
    assert json.dumps(typed(words)) == json.dumps(expected)


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("limt=5", "no parameter 'limt'\nDid you mean 'limit'"),
        ("filter.tag=a", "no parameter 'filter.tag'\nDid you mean 'tags'"),
        ("limit=1.5", "limit takes integer, not '1.5'"),
        ("ratio=1e999", "ratio takes number"),
        ("exact=1", "exact takes boolean"),
        ("ids=1 ids=x", r"ids takes integer\[\]"),
        ("text=a text=b", "given twice"),
        ("text.a=b", "no parameter 'text.a'"),
    ],
)
def test_a_wrong_argument_is_refused(words, message):
    with pytest.raises(UsageError, match=message):
        typed(words)


def test_an_answer_is_printed_as_text_or_as_it_came(cli, scripted):
    image = {"type": "image", "mimeType": "image/png", "data": "AAAA"}
    answer = {"content": [{"type": "text", "text": "one\x1b[2J\n::error::two tide-7731-x"}, image]}
    server = scripted(tools=[tool("search", n={"type": "integer", "maximum": 1})], results={"tools/call": answer})
    words = ["call", "search", "--args", '{"n": 0, "m": 1}', "--arg", "n=2"]

    text = cli(*words, "--env", "API_KEY=tide-7731-x", "--", *server)
    as_json = cli(*words, "--format", "json", "--", *server)

    assert (text.code, text.out) == (0, "one\\x1b[2J\n: :error::two ***\n[image, image/png, 3 bytes]\n")
    assert "do not fit the input schema at /n" in text.err
    assert as_json.json == answer
    assert [one["params"]["arguments"] for one in scripted.received if one["method"] == "tools/call"] == 2 * [
        {"n": 2, "m": 1}
    ]


@pytest.mark.parametrize(
    ("name", "script", "code", "text"),
    [
        ("search", {"results": {"tools/call": {"content": [], "isError": True}}}, 2, "search reported a failure"),
        ("search", {}, 2, "JSON-RPC error -32602: Invalid params"),
        ("search", {"on": {"tools/call": "sys.exit(3)"}}, 4, "exited with code 3"),
        ("serch", {}, 4, "Did you mean 'search'?"),
    ],
)
def test_the_exit_code_tells_a_failed_tool_from_an_error(cli, scripted, name, script, code, text):
    result = cli("call", name, "--", *scripted(**script))

    assert (result.code, text in result.text) == (code, True), result
    assert scripted.methods.count("tools/call") == (name == "search")


@pytest.mark.skipif(sys.platform == "win32", reason="needs sh")
def test_the_command_in_a_report_repeats_the_witness_when_pasted(cli, scripted, tmp_path):
    value = "it's $(touch made) `touch made` \\' \\\\u0027 ##[error] <!-- é\x1b\n!"
    old, new = ([tool(name, q={"enum": one}) for name in ("search", "$(touch made)")] for one in ([value, 1], [1]))
    cli("snapshot", "-o", "old.json", "--", *scripted(tools=old))

    report = cli("check", "--against", "old.json", "--", *scripted(tools=new))
    (line,) = re.findall(r"repeat: (.*)", report.out)
    subprocess.run(line, shell=True, cwd=tmp_path, env=clean_env(PATH=f"{BIN}:/usr/bin:/bin"), capture_output=True)

    assert scripted.received[-1]["params"] == {"name": "search", "arguments": {"q": value}}
    assert not (tmp_path / "made").exists()


def test_the_command_in_a_report_holds_no_secret(cli, scripted):
    old, new = ([tool("search", q={"enum": values})] for values in ([1, 2], [1]))
    cli("baseline", "save", "--", *scripted(tools=old))
    server = ["--env", "API_KEY=tide-7731-x", "--", *scripted(tools=new), "--token", "reef-5512-y"]

    reports = [cli(*command, *server).out for command in (["check"], ["baseline", "compare"])]

    for report in reports:
        assert re.search(
            r"repeat: seatrial call search --args .* --env 'API_KEY=\*\*\*' -- .* --token '\*\*\*'", report
        )
