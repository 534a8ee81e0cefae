import pytest

from behaviour.traffic.lines import recorded, reply, request, text_of, tool_result, tool_use, write
from seatrial import create_snapshot
from seatrial._behaviour.traffic import ServerCalls, TrafficReader, sample_calls
from seatrial._core.errors import FileError
from support import tool

NOTES = create_snapshot(server_name="notes", tools=[tool("search"), tool("notes.add")])


@pytest.fixture
def file(tmp_path):
    return tmp_path / "calls.jsonl"


def read(*paths):
    return [(call.tool, call.arguments, call.outcome, call.line) for call in TrafficReader(paths).calls()]


def own(*paths, **options):
    return ServerCalls(TrafficReader(paths), NOTES, **options)


def test_json_rpc_replies_are_paired_with_their_requests(file):
    asked = {"jsonrpc": "2.0", "id": 1, "method": "elicitation/create", "params": {}}
    refusal = {"jsonrpc": "2.0", "id": "1", "error": {"code": -32602, "message": "no"}}
    write(
        file,
        request(1, "a", {"n": 1}),
        [request("1", "b", None), request(2, "c", {})],
        asked,
        {"jsonrpc": "2.0", "id": 1, "result": {"action": "decline"}},
        refusal,
        reply(1, isError=True),
        request(3, "d", "not an object"),
    )

    assert read(file) == [("b", {}, "error", 2), ("a", {"n": 1}, "tool-error", 1), ("c", {}, "unanswered", 2)]
    assert [call.error for call in TrafficReader([file]).calls()] == [refusal["error"], None, None]


def test_requests_alone_may_share_an_id(file):
    write(file, *(request(1, "a", {"n": n}) for n in range(3)), *(request(n, "b", {}) for n in range(2, 1500)))

    assert [line for *_, line in read(file)] == list(range(1, 1502))


def test_a_call_that_is_sent_again_with_input_is_one_call(file):
    write(
        file,
        recorded("a", {"n": 1}, "input-required"),
        recorded("a", {"n": 2}, "input-required"),
        recorded("a", {"n": 1}, params={"inputResponses": {}}),
    )

    assert read(file) == [("a", {"n": 1}, "success", 3), ("a", {"n": 2}, "input-required", 2)]


def test_a_trace_gives_its_calls(cli, scripted, file):
    answer = {"content": [{"type": "text", "text": "found"}]}
    server = scripted(results={"tools/call": answer})
    cli("golden", "save", "--tool", "search", "--args", '{"q": "é"}', "--trace", file, "--", *server)

    calls = [(call.tool, call.arguments, call.result, call.server) for call in TrafficReader([file]).calls()]

    assert calls[0] == ("search", {"q": "é"}, answer, "scripted")


def test_a_trace_of_http_gives_its_calls(file):
    entries = [
        ("request", "POST http://localhost/mcp\naccept: */*\n\n" + text_of(request(2, "a", {})).strip()),
        ("response", "HTTP 200\ncontent-type: text/event-stream\n\n"),
        ("response", f"event: message\r\ndata: {text_of(reply(2)).strip()}\r\n\r\n"),
    ]
    lines = [{"ms": 1, "connection": 1, "channel": channel, "data": data} for channel, data in entries]

    assert read(write(file, {"format": "seatrial-trace/1"}, *lines)) == [("a", {}, "success", 2)]


def test_a_transcript_gives_the_calls_to_mcp_servers(file):
    write(
        file,
        {"type": "file-history-snapshot", "snapshot": {}},
        {"type": "user", "message": {"role": "user", "content": "Find it"}},
        tool_use("t1", "Bash", {"command": "ls"}),
        tool_result("t1", "a b"),
        tool_use("t2", "mcp__notes__search", {"q": "a"}),
        tool_use("t3", "mcp__notes__notes_add", {}),
        tool_result("t3", "No.", is_error=True),
        tool_result("t2", [{"type": "text", "text": "{}"}]) | {"mcpMeta": {"structuredContent": {}}},
    )

    assert [(call.tool, call.line, call.result) for call in own(file)] == [
        ("notes.add", 6, {"content": [{"type": "text", "text": "No."}], "isError": True}),
        ("search", 5, {"content": [{"type": "text", "text": "{}"}], "structuredContent": {}}),
    ]


def test_a_folder_gives_each_call_of_its_transcripts_once(tmp_path):
    first, second = (tool_use(id, "mcp__notes__search", {}) for id in ("t1", "t2"))
    named = write(tmp_path / "a.jsonl", first)
    write(tmp_path / "resumed" / "b.jsonl", first, second)
    write(tmp_path / "empty.jsonl")

    assert [(call.path.name, call.line) for call in own(tmp_path, named)] == [("a.jsonl", 1), ("b.jsonl", 2)]


@pytest.mark.parametrize(
    ("names", "taken", "notes"),
    [
        (["notes__search", "web__search"], ["notes"], 1),
        (["plugin_kit_notes__search", "My_Notes__x___search"], ["plugin_kit_notes", "My_Notes__x_"], 0),
        (["memo__search", "web__search", "web__fetch"], ["memo"], 1),
    ],
)
def test_a_hosts_alias_is_told_by_its_name_or_else_its_tools(file, names, taken, notes):
    calls = own(write(file, *(tool_use(name, f"mcp__{name}", {}) for name in names)))

    assert [call.alias for call in calls] == taken
    assert len(calls.notes()) == notes


def test_calls_to_another_server_are_left_out(file, tmp_path):
    write(file, recorded("search", {"n": 1}, server="web"), recorded("search", {"n": 2}), recorded("gone", {}))
    other = write(tmp_path / "other.jsonl", recorded("search", {}, server="web"))

    calls = own(file)
    assert [call.arguments for call in calls] == [{"n": 2}]
    assert calls.notes() == ["Left out: 1 recorded call to a tool that the server does not list."]
    assert len(list(own(file, other, shared=True))) == 1
    with pytest.raises(FileError, match=r"other\.jsonl holds no call to a tool of 'notes'"):
        list(own(file, other))
    with pytest.raises(FileError, match="The calls there are to the server 'web'"):
        list(own(other))


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_file_saved_on_windows_reads_the_same(file, encoding):
    file.write_bytes((text_of(recorded("a", {"q": "é\u2028"})) + "\n").replace("\n", "\r\n").encode(encoding))

    assert read(file) == [("a", {"q": "é\u2028"}, "success", 1)]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        (b"oops", "calls.jsonl:2:1: not valid JSON"),
        (b'{"jsonrpc": "2.0", "id', "calls.jsonl:2:20: not valid JSON"),
        (b'{"format":"seatrial-traffic/1",oops}', "calls.jsonl:2:32: not valid JSON"),
        (b'{"a": 1}', "calls.jsonl:2: this line is not recorded traffic"),
        (b"null", "calls.jsonl:2: this line is not recorded traffic"),
        (b'{"type": "\xe9"}', "calls.jsonl:2: byte 0xe9 is not valid UTF-8"),
        (b'{"format": "seatrial-traffic/2"}', "calls.jsonl:2: cannot read traffic in .*\nUpgrade seatrial"),
        (b"[" * 200 + b"]" * 200, "calls.jsonl:2: cannot read the line: it is nested deeper"),
    ],
)
def test_a_bad_line_is_named(file, line, message):
    file.write_bytes(text_of(recorded("a", {})).encode() + line + b"\n")

    with pytest.raises(FileError, match=message):
        read(file)


def test_a_missing_or_empty_file_is_an_error(file):
    with pytest.raises(FileError, match="does not exist"):
        read(file)
    file.write_text("\n")
    with pytest.raises(FileError, match="is empty"):
        read(file)


def test_a_line_that_is_cut_anywhere_costs_only_itself(file):
    whole = text_of(recorded("a", {"q": "x", "n": [1.5, True, None]}))
    for length in range(1, len(whole) - 1):
        for rest in ("", whole, "\n" + whole if length > 2 else whole):
            file.write_text(whole + whole[:length] + rest)
            reader = TrafficReader([file])

            assert len(list(reader.calls())) == 1 + bool(rest)
            assert [f"{file}:2." in note for note in reader.notes()] == [True]


def test_a_sample_has_distinct_calls_and_those_that_succeeded_first(file):
    write(
        file,
        recorded("search", {"q": "failed"}, "tool-error"),
        recorded("search", {"q": "***"}),
        recorded("search", {"q": "a"}, "unanswered"),
        *(recorded("search", {"q": q}) for q in "aabc"),
        recorded("search", {"q": "a", "limit": 1}),
        recorded("notes.add", {}, "error"),
    )

    def sample(most):
        return {tool: [call.arguments for call in calls] for tool, calls in sample_calls(own(file), most).items()}

    assert sample(3) == {"notes.add": [{}], "search": [{"q": "a"}, {"q": "a", "limit": 1}, {"q": "b"}]}
    assert sample(9)["search"][3:] == [{"q": "c"}, {"q": "failed"}, {"q": "***"}]
