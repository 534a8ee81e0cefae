import json

import pytest

import real_servers
from seatrial._behaviour.contract.file import contract_from
from seatrial._behaviour.contract.generate import draft_contract
from seatrial._behaviour.contract.interface import interface_findings
from seatrial._core.errors import FileError
from seatrial._schema.validation import is_valid
from seatrial._snapshot.model import create_snapshot
from support import shared

SEARCH = "tools/search_notes/inputSchema"
CONSUMER = """\
tools:
  search_notes:
    sends:
      properties:
        query: {type: string}
        limit: {type: integer, minimum: 1, maximum: 20}
      required: [query]
  get_note:
    reads:
      properties: {text: {type: string}}
      required: [text]
    calls:
      - args: {id: n1}
        assertions: [{path: text, condition: equals, value: hello}]
      - {args: {id: n9}, expect: error}
  export: {required: false}
prompts:
  summarize:
    arguments: {id: {}}
resources:
  notes://index: {mimeType: text/plain}
  notes://note/n1:
    assertions: [{condition: contains, value: hell}]
"""


def found(outcome):
    return [(one["id"], one.get("witness")) for one in outcome.json["findings"]]


def test_a_generated_contract_holds_until_the_server_breaks_it(cli, notes):
    assert (cli("contract", "generate").code, cli("contract", "generate").code) == (0, 4)
    assert cli("contract", "validate").code == 0
    notes.change(
        {
            f"{SEARCH}/$defs/Filter/properties/author/type": "integer",
            "tools/get_note/inputSchema": {"properties": {"note_id": {"type": "string"}}, "required": ["note_id"]},
            "tools/get_note/outputSchema/required": ["id"],
            "tools/delete_note": None,
            "tools/remove_note": {"description": "Delete a note for good.", "inputSchema": {"properties": {"id": {}}}},
            "prompts/summarize/arguments": [{"name": "id", "required": True}, {"name": "style", "required": True}],
            "resourceTemplates/notes://note/{id}": None,
        }
    )

    outcome = cli("contract", "validate", "--format", "json")

    assert found(outcome) == [
        ("contract.missing:delete_note", None),
        ("contract.input:get_note:/id:renamed", {"id": "a"}),
        ("contract.output:get_note:/text:widened", {"id": "a"}),
        ("contract.input:search_notes:/filter/author:narrowed", {"query": "a", "filter": {"author": "a"}}),
        ("contract.input:summarize:/arguments/style", None),
        ("contract.missing:notes://note/{id}", None),
    ]
    assert (outcome.code, outcome.json["findings"][0]["message"]) == (3, "the tool is now called remove_note")
    assert notes.called == []


def test_a_contract_can_be_printed_and_shown_as_json(cli, notes, tmp_path):
    notes.write("seatrial-contract.yaml", cli("contract", "generate", "--tool", "get_note", "-o", "-").out)

    assert list(cli("contract", "show", "--json").json["tools"]) == ["get_note"]
    assert not (tmp_path / "-").exists()


def test_what_the_consumer_does_not_use_may_change(cli, notes):
    notes.write("seatrial-contract.yaml", CONSUMER)
    notes.change(
        {
            f"{SEARCH}/properties/limit/maximum": 50,
            f"{SEARCH}/properties/order": None,
            f"{SEARCH}/properties/query/description": "Other words",
            f"{SEARCH}/additionalProperties": False,
            "tools/get_note/outputSchema/properties/id": {"type": ["string", "null"]},
            "tools/get_note/outputSchema/required": ["text"],
            "tools/delete_note": None,
            "tools/new_tool": {"inputSchema": {"type": "object"}},
            "prompts/summarize/arguments": [{"name": "id", "required": True}],
        }
    )

    outcome = cli("contract", "validate", "--format", "json")

    assert (outcome.code, found(outcome), notes.called) == (0, [], ["get_note", "get_note"])
    assert outcome.json["notes"] == ["The server lacks export, which the contract does not require."]
    pinned = cli("contract", "validate", "--policy", "strict", "--format", "json")
    assert found(pinned) == [("contract.unlisted:add_notes", None), ("contract.unlisted:new_tool", None)]


def test_the_mode_decides_what_fails(cli, notes):
    notes.write("web.yaml", CONSUMER)
    notes.configure(contract={"path": "web.yaml", "mode": "lenient"})
    notes.change({"resources/notes://index": {"name": "index", "mimeType": "text/csv"}})
    assert (cli("contract", "validate").code, cli("contract", "validate", "--mode", "strict").code) == (0, 2)
    notes.change({"answers/get_note": {"content": [], "structuredContent": {"text": "bye"}}})

    outcome = cli("contract", "validate", "--mode", "report", "--format", "json")

    assert [(one["id"], one["message"]) for one in outcome.json["findings"]] == [
        ("contract.assertion:get_note:call-1", 'text should equal "hello", but is "bye"'),
        ("contract.assertion:get_note:call-2", "the call should give an error, but succeeded"),
    ]
    assert (outcome.code, cli("contract", "validate").code) == (0, 3)


def test_bellwether_output_assertions_run_but_never_on_a_writing_tool_unasked(cli, notes):
    output = {"content_type": "json", "must_contain": [{"path": "$.ids", "type": "array"}]}
    given = {"args": {"id": "n1"}, "must_not_contain": [{"path": "text", "pattern": "^hel"}]}
    tools = {"search_notes": {"output": output}, "delete_note": {"output": output}, "get_note": {"output": given}}
    notes.write("seatrial-contract.yaml", json.dumps({"version": "1", "tools": tools}))
    notes.change(
        {
            f"{SEARCH}/required": [],
            "tools/delete_note/inputSchema/required": [],
            "answers/search_notes": {"content": [{"type": "text", "text": '{"ids": 5}'}]},
        }
    )

    outcome = cli("contract", "validate", "--format", "json")

    assert [(one["severity"], one["message"]) for one in outcome.json["findings"]] == [
        ("breaking", "$.ids should be of type array, but is 5"),
        ("breaking", 'text should not match "^hel", but is "hello"'),
        ("warning", "the assertions under `output` were not run: the tool is marked destructive"),
    ]
    assert notes.called == ["search_notes", "get_note"]


def test_the_bellwether_sample_catches_a_renamed_parameter(cli, notes):
    renamed = {"type": "object", "properties": {"note_id": {"type": "string"}}, "required": ["note_id"]}
    notes.change({"tools/get_note/inputSchema": renamed})
    path = shared("peers", "samples", "contract.bellwether.yaml")

    outcome = cli("contract", "validate", "--contract", path, "--format", "json")

    assert (outcome.code, found(outcome)) == (3, [("contract.input:get_note:/id:renamed", {"id": "a"})])


def test_show_lists_what_is_relied_on(cli, notes):
    notes.write("web.yaml", CONSUMER)

    assert cli("contract", "show", "web.yaml").out.splitlines()[:11] == [
        "web.yaml relies on 3 tools, 1 prompt and 2 resources",
        "",
        "tool search_notes",
        "  sends  query: string",
        "         limit?: integer (>= 1, <= 20)",
        "",
        "tool get_note",
        "  reads  text: string",
        '  calls  get_note {"id": "n1"}',
        '           text should equal "hello"',
        '  calls  get_note {"id": "n9"} for an error',
    ]


def test_a_contract_with_the_memory_server(cli, tmp_path):
    server = ("--env", f"MEMORY_FILE_PATH={tmp_path / 'memory.jsonl'}", "--", *real_servers.memory())
    assert cli("contract", "generate", "--tool", "*_nodes", *server).code == 0

    outcome = cli("contract", "validate", "--format", "json", *server)

    assert (outcome.code, outcome.json["checks"][0]["summary"]) == (0, "seatrial-contract.yaml holds: 2 tools")


@pytest.mark.parametrize("folder", ["mcp-server-git", "context7-mcp", "mcp-server-sqlite"])
def test_a_real_release_keeps_its_own_generated_contract(folder):
    for path in shared("corpus", "releases", folder).glob("*.json"):
        release = json.loads(path.read_text("utf-8"))
        snapshot = create_snapshot(**{key: release[key] or () for key in ("tools", "prompts", "resources")})
        contract = contract_from(draft_contract(snapshot).text, path.name)

        assert (set(contract.tools), list(interface_findings(contract, snapshot))) == (set(snapshot.tools), [])


@pytest.mark.parametrize(
    ("stated", "accepted", "rules"),
    [
        ("type: array", {"type": "array", "items": {"$ref": "#/$defs/id"}, "minItems": 1}, []),
        ("type: string", {"anyOf": [{"$ref": "#/$defs/id"}, {"type": "null"}]}, []),
        ("type: 'string,null'", {"$ref": "#/$defs/id"}, ["contract.input"]),
        ("type: string", {"enum": [1, 2]}, ["contract.input"]),
        ("type: integer", {"type": "number", "maximum": 5}, []),
        ("type: number", {"type": "integer"}, ["contract.input"]),
        ("min: 1, max: 9", {"type": "integer", "minimum": 0}, []),
        ("min: 1", {"type": "integer", "exclusiveMinimum": 1}, ["contract.input"]),
        ("min: 200", {"type": "integer", "maximum": 100}, ["contract.input"]),
        ("enum: [a]", {"enum": ["a", "b"]}, []),
        ("enum: [a, c]", {"enum": ["a", "b"]}, ["contract.input"]),
        ("format: date", {"type": "string", "format": "date-time"}, ["contract.changed"]),
        ("required: false", {"type": "string"}, ["contract.input"]),
    ],
)
def test_the_short_form_checks_what_it_says_and_no_more(stated, accepted, rules):
    definitions = {"id": {"type": "string", "minLength": 3}}
    schema = {"type": "object", "properties": {"p": accepted}, "required": ["p"], "$defs": definitions}
    contract = contract_from(f"tools: {{t: {{input: {{p: {{{stated}}}}}}}}}", "contract.yaml")

    findings = list(interface_findings(contract, create_snapshot(tools=[{"name": "t", "inputSchema": schema}])))

    assert [one.rule for one in findings] == rules
    assert not any(is_valid(schema, one.witness) for one in findings if one.rule == "contract.input")


@pytest.mark.parametrize(("version", "holds"), [("1.10.0", True), ("v1.9", True), ("1.8.9", False), ("", False)])
def test_the_least_version(version, holds):
    contract = contract_from("server: {minVersion: 1.9.0}\ntools: {t: {}}", "contract.yaml")
    snapshot = create_snapshot(server_version=version, tools=[{"name": "t"}])

    assert [one.rule for one in interface_findings(contract, snapshot)] == ([] if holds else ["contract.version"])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("version: 2\nnew: 1", "1: this release does not read contracts of version 2"),
        ("tools: {}", "1: the contract relies on nothing"),
        ("tools:\n- a", "1: tools must be a mapping, but is a list"),
        ("tools:\n  a:\n    send: {}", "3: unknown setting 'send'"),
        ("tools:\n  a:\n    sends:\n      properties:\n        b: {type: text}", "5: `sends` is not a usable JSON"),
        ("tools:\n  a:\n    reads:\n      requierd: [b]", "4: 'requierd' is not a JSON Schema keyword"),
        ("tools:\n  a:\n    sends:\n      query: {type: string}", "4: 'query' is not a JSON Schema keyword"),
        ("tools:\n  a:\n    sends:\n      $ref: '#/gone'", "4: `sends` is not a usable JSON Schema: $ref"),
        ("tools:\n  a:\n    input:\n      b: {min: 2, max: 1}", "4: no value fits b"),
        ("tools:\n  a:\n    output:\n      must_contain:\n      - type: string", "5: this entry has no path"),
        ("resources:\n  a://{b}:\n    assertions: [{condition: exists}]", "2: a URI template cannot be read"),
    ],
)
def test_a_wrong_file_is_an_error_with_its_line(text, message):
    with pytest.raises(FileError) as raised:
        contract_from(text, "contract.yaml")

    assert raised.value.message.startswith(f"contract.yaml:{message}")
