import json

import pytest

from health.catalog.building import DRAFT_04, DRAFT_07, LEGACY, MODERN, giving, graded, holding, taking, tool
from protocol.shapes.samples import mutations
from seatrial._core.errors import UsageError
from seatrial._core.findings import Severity
from seatrial._core.rules import Rule
from seatrial._health.clients import rules
from seatrial._health.clients.compatibility import CLIENTS, QUIRKS, clients_named, judge_clients
from seatrial._snapshot.model import create_snapshot
from support import ROOT, shared

A = "find:/inputSchema/properties/a"
FAILS, LOSES, ALTERED = "fails", "loses tools", "altered"
CLAUDE_REFUSES = {"claude-api": FAILS, "claude-code": LOSES, "bedrock": FAILS}
SHORTENED = {"gemini-cli": ALTERED, "vscode": ALTERED, "cursor": LOSES}


def judged(*tools, demanded=(), **server):
    snapshot = create_snapshot(tools=tools, **{"server_name": "notes", "protocol": LEGACY, **server})
    return judge_clients(snapshot, demanded=demanded)


def troubled(verdicts):
    return {row["id"]: row["outcome"] for row in verdicts.table if row["outcome"] != "loads"}


def many(number):
    return [tool(f"find_{index}") for index in range(number)]


@pytest.mark.parametrize(
    "sound",
    [
        tool(),
        tool("n" * 46),
        tool(description="a" * 4_096),
        tool(inputSchema={"type": "object"}),
        taking({"title": "Anything"}),
        taking({"type": "array", "items": {}, "minItems": 1}),
        taking({"type": "array", "items": {}}, **{"$schema": DRAFT_07}),
        taking({"type": ["string", "null"]}),
        taking({"anyOf": [{"type": "string"}, {"type": "object", "properties": {"$odd": {"type": "string"}}}]}),
        taking({"$ref": "#/$defs/b"}, **{"$defs": {"b": {"type": "string"}, "unused": {"items": {"$ref": "#"}}}}),
        taking({"type": "string", "title": "a" * 6_000}, **{"$defs": {"unused": {"description": "a" * 6_000}}}),
    ],
)
def test_a_catalog_that_travels_well_loads_everywhere_without_a_finding(sound):
    verdicts = judged(sound)

    assert (verdicts.findings, troubled(verdicts)) == ([], {})
    assert verdicts.summary == "every tool loads in all 13 clients"


@pytest.mark.parametrize(
    ("tools", "findings", "outcomes"),
    [
        (
            [tool("notes.find")],
            ["warning client.name-characters:notes.find:/name"],
            {**dict.fromkeys(["claude-api", "claude-desktop", "openai-api", "bedrock"], FAILS), "vscode": ALTERED},
        ),
        ([tool("2fa")], ["warning client.name-characters:2fa:/name"], {"gemini-api": FAILS}),
        ([tool("n" * 47)], [f"info client.name-length:{'n' * 47}:/name"], {"vscode": ALTERED}),
        ([tool("n" * 55)], [f"warning client.name-length:{'n' * 55}:/name"], SHORTENED),
        (
            [tool("n" * 65)],
            [f"warning client.name-length:{'n' * 65}:/name"],
            {**SHORTENED, **dict.fromkeys(["claude-desktop", "openai-api", "bedrock"], FAILS)},
        ),
        (
            [tool(inputSchema={"type": "object", "properties": {"$top": {"type": "integer"}}})],
            ["warning client.property-key:find:/inputSchema/properties/$top"],
            CLAUDE_REFUSES,
        ),
        (
            [taking({"type": "string"}, anyOf=[{"required": ["a"]}])],
            ["warning client.root-keywords:find:/inputSchema/anyOf"],
            {**CLAUDE_REFUSES, "claude-code": ALTERED, "openai-api": FAILS, "vscode": ALTERED},
        ),
        (
            [taking({"type": "array", "items": [{}]}, **{"$schema": DRAFT_07})],
            [f"warning client.input-dialect:{A}/items"],
            CLAUDE_REFUSES,
        ),
        (
            [taking({"type": "number", "minimum": 0, "exclusiveMinimum": True}, **{"$schema": DRAFT_04})],
            [f"warning client.input-dialect:{A}/exclusiveMinimum"],
            {**CLAUDE_REFUSES, "vscode": LOSES, "codex": ALTERED},
        ),
        (
            [taking({"type": "array", "prefixItems": [{}]})],
            [f"warning client.array-items:{A}"],
            {"openai-api": FAILS, "vscode": FAILS},
        ),
        (
            [taking({"type": "string", "pattern": r"^(?!\.)"})],
            [f"warning client.pattern:{A}/pattern"],
            {"openai-api": FAILS, "codex": ALTERED},
        ),
        ([taking({"type": "string", "pattern": r"[(?!]\(?=\\p{2}"})], [], {"codex": ALTERED}),
        ([taking({"type": "string", "pattern": r"\p{L}"})], [f"info client.pattern:{A}/pattern"], {"codex": ALTERED}),
        (
            [tool(description="a" * 4_097)],
            ["warning client.description-length:find:/description"],
            {"claude-code": ALTERED},
        ),
        (
            [tool(description="")],
            ["warning client.description-empty:find:/description"],
            {"bedrock": FAILS, "vscode": ALTERED},
        ),
        (
            [taking({"type": "string", "description": "\N{EURO SIGN}" * 1_700})],
            ["warning client.schema-size:find:/inputSchema"],
            {"codex": ALTERED},
        ),
        (
            [taking({"$ref": "#/$defs/b"}, **{"$defs": {"b": {"type": "array"}}})],
            ["warning client.array-items:find:/inputSchema/$defs/b"],
            {"openai-api": FAILS},
        ),
        (
            [tool(inputSchema={"type": "object", "properties": {"definitions": {"type": "array"}}})],
            ["warning client.array-items:find:/inputSchema/properties/definitions"],
            {"openai-api": FAILS, "vscode": FAILS},
        ),
        ([taking({"description": "a" * 6_000})], [f"info client.untyped:{A}"], {"codex": ALTERED}),
        ([taking({"description": "Anything.", "multipleOf": 2})], [], {"codex": ALTERED}),
        ([taking({"description": "Anything."})], [f"info client.untyped:{A}"], {"codex": ALTERED}),
        (
            [taking({"$ref": "#/$defs/b"}, **{"$defs": {"b": {"type": "array", "items": {"$ref": "#/$defs/b"}}}})],
            ["warning client.recursive-ref:find:/inputSchema/$defs/b/items/$ref"],
            {"gemini-cli": FAILS},
        ),
        ([giving({}, **{"$schema": DRAFT_07})], ["info client.output-dialect:find:/outputSchema/$schema"], {}),
        (many(81), ["info client.tool-count"], {}),
        (many(129), ["warning client.tool-count"], {"openai-api": FAILS, "vscode": FAILS}),
        (
            many(2_049),
            ["warning client.tool-count"],
            dict.fromkeys(["openai-api", "codex", "gemini-api", "vscode"], FAILS),
        ),
    ],
)
def test_one_cause_gives_one_finding_and_marks_each_client_it_hits(tools, findings, outcomes):
    verdicts = judged(*tools)

    assert (graded(verdicts.findings), troubled(verdicts)) == (findings, outcomes)


def test_names_that_a_host_rewrites_into_one_lose_a_tool():
    verdicts = judged(tool("notes_find"), tool("notes.find"))

    assert verdicts.findings[-1].message == (
        "once rewritten, its name is the same as that of notes_find: dropped by VS Code"
    )


@pytest.mark.parametrize(
    ("schema", "effect"), [({"description": "Anything."}, "it loses its description"), (True, "it becomes a string")]
)
def test_what_codex_makes_of_a_parameter_with_no_type(schema, effect):
    found = judged(taking(schema), protocol=MODERN).findings[-1]

    assert found.message == f"a parameter has no type: altered by Codex ({effect})"


def test_long_instructions_are_cut():
    assert graded(judged(instructions="a" * 4_097).findings) == ["warning client.description-length:/instructions"]


def test_a_long_server_name_is_not_held_against_its_tools_since_users_choose_their_own():
    verdicts = judged(tool("n" * 35), server_name="io.notes/the-official-notes-mcp-server", demanded=["cursor"])

    assert ([found.severity for found in verdicts.findings], troubled(verdicts)) == (["info"], {})


def test_findings_that_differ_only_by_tool_read_the_same():
    verdicts = judged(tool("notes.find"), tool("tags.find"))

    assert [found.message for found in verdicts.findings] == [
        'its name holds ".": every prompt fails in Claude API, Claude Desktop, OpenAI API and Amazon Bedrock; '
        "altered by VS Code"
    ] * 2


def test_a_row_names_the_tool_the_place_and_the_source():
    row = next(row for row in judged(taking({"type": "array"})).table if row["id"] == "openai-api")

    assert row == {
        "id": "openai-api",
        "name": "OpenAI API",
        "outcome": "fails",
        "demanded": False,
        "faults": [
            {
                "tool": "find",
                "path": "/inputSchema/properties/a",
                "rule": "client.array-items",
                "message": "an array in its inputSchema has no items",
                "effect": "request",
                "confidence": "medium",
                "source": "https://github.com/garrytan/gbrain/pull/1028",
                "date": "2026-05",
            }
        ],
    }


@pytest.mark.parametrize(
    ("listed", "client", "expected"),
    [
        (tool("a.b"), "claude", ["breaking client.name-characters:a.b:/name"]),
        (tool("a.b"), "gemini", ["warning client.name-characters:a.b:/name"]),
        (tool("a.b"), "vscode", ["warning client.name-characters:a.b:/name"]),
        (giving({}, **{"$schema": DRAFT_07}), "claude", ["info client.output-dialect:find:/outputSchema/$schema"]),
        (taking({"type": ["string", "null"]}), "cursor", [f"info client.type-list:{A}/type"]),
        (taking({"type": ["string", "null"]}), "gemini", []),
        (taking({"type": ["string", "null"]}), "gemini-openapi", [f"breaking client.type-list:{A}/type"]),
        (taking({"type": "string", "const": "a"}), "gemini-openapi", [f"breaking client.gemini-openapi:{A}/const"]),
        (taking({"type": "integer", "enum": [1]}), "gemini-openapi", [f"breaking client.gemini-openapi:{A}/enum"]),
        (taking({"type": "string", "format": "uri"}), "gemini-openapi", [f"info client.gemini-openapi:{A}/format"]),
        (taking({"type": "integer", "maximum": 9}), "codex", [f"info client.keywords-dropped:{A}/maximum"]),
        (tool(inputSchema={"type": "object"}), "openai", ["info client.root-properties:find:/inputSchema"]),
        (taking({"type": "string"}, required=["a"], additionalProperties=False), "openai-strict", []),
        (
            tool(),
            "openai-strict",
            [
                f"breaking client.openai-strict:find:/inputSchema/{word}"
                for word in ("required", "additionalProperties")
            ],
        ),
    ],
)
def test_only_the_sure_losses_of_a_demanded_client_fail(listed, client, expected):
    assert graded(judged(listed, demanded=[client]).findings) == expected


def test_what_the_catalog_lints_already_fail_is_in_the_table_but_is_no_second_finding():
    verdicts = judged(taking({"type": "str"}), demanded=["all"])

    assert verdicts.findings == []
    assert troubled(verdicts) == {**CLAUDE_REFUSES, "vscode": LOSES}
    assert {fault["rule"] for row in verdicts.table for fault in row["faults"]} == {"catalog.schema-invalid"}


def test_a_broken_schema_does_not_hide_the_bad_key_above_it():
    verdicts = judged(tool(inputSchema={"type": "object", "properties": {"$top": True}}))

    assert graded(verdicts.findings) == ["warning client.property-key:find:/inputSchema/properties/$top"]


def test_what_the_newest_revision_allows_still_warns_for_older_clients():
    assert graded(judged(taking(True), protocol=MODERN).findings)[0] == f"warning client.unreadable:{A}"


@pytest.mark.parametrize(
    ("names", "expected"),
    [
        (["claude"], {"claude-api", "claude-code", "claude-desktop"}),
        (["Claude Code", "VS_Code"], {"claude-code", "vscode"}),
        (["openai,cursor"], {"openai-api", "codex", "cursor"}),
        (["typescript"], {"typescript-sdk-1", "typescript-sdk-2"}),
        (["all"], set(CLIENTS) - {"openai-strict", "gemini-openapi"}),
    ],
)
def test_clients_go_by_their_natural_names(names, expected):
    assert clients_named(names) == expected


@pytest.mark.parametrize(
    ("name", "hint"), [("cursr", "Did you mean 'cursor'?"), ("zed", "The clients are: claude-api")]
)
def test_an_unknown_client_is_a_usage_error(name, hint):
    with pytest.raises(UsageError) as raised:
        judged(demanded=[name])

    assert str(raised.value).startswith(f"unknown client {name!r}\n{hint}")


def test_any_json_in_any_place_gives_a_verdict_that_can_be_written_out():
    inner = {"type": "array", "items": {"$ref": "#"}, "enum": ["a"], "pattern": "a", "format": "uri", "const": 1}
    schema = holding(inner, required=["a"], anyOf=[{}])
    spoiled = mutations(tool(inputSchema=schema, outputSchema=schema), (None, True, "\ud83d", [[]], {"\ud83d": {}}))

    verdicts = [judged(item, demanded=CLIENTS) for place, _, item in spoiled if place != "/name"]

    written = [[one.table, [found.to_dict() for found in one.findings]] for one in verdicts]
    assert len(json.dumps(written, ensure_ascii=False).encode()) > 100_000


def test_the_newest_recorded_catalogs_warn_only_where_a_client_has_a_real_quarrel():
    warned = {}
    for folder in shared("corpus", "releases").iterdir():
        releases = [json.loads(path.read_text(encoding="utf-8")) for path in folder.glob("*.json")]
        if releases:
            newest = max(releases, key=lambda release: release["sequence"])
            found = judged(*newest["tools"], server_name=newest["initialize"]["serverInfo"]["name"]).findings
            warned |= {one.id: folder.name for one in found if one.severity is not Severity.INFO}

    assert warned == {
        "client.array-items:update_dashboard:/inputSchema/properties/operations/items/properties/value": "mcp-grafana",
        "client.schema-size:alerting_rules_write:/inputSchema": "mcp-grafana",
    }


def test_every_rule_client_and_quirk_is_in_use_and_in_the_manual():
    manual = (ROOT / "docs" / "clients.md").read_text(encoding="utf-8")
    declared = {rule.id for rule in vars(rules).values() if isinstance(rule, Rule)}

    assert {quirk.rule.id for quirk in QUIRKS} == declared
    assert {client for quirk in QUIRKS for client in quirk.effects} == set(CLIENTS)
    assert [name for name in (*declared, *CLIENTS) if f"`{name}`" not in manual] == []
