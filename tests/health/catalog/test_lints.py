import json
import subprocess
import sys

import pytest

from health.catalog.building import (
    DRAFT_04,
    DRAFT_07,
    LEGACY,
    MODERN,
    giving,
    graded,
    holding,
    is_dropped_beside,
    taking,
    tool,
)
from protocol.shapes.samples import mutations, results
from seatrial._health.catalog.lints import catalog_findings
from support import shared

IN, OUT = "find:/inputSchema", "find:/outputSchema"
A = f"{IN}/properties/a"


@pytest.mark.parametrize(
    "sound",
    [
        tool(),
        tool("admin.notes-v2_find"),
        tool(inputSchema={"type": "object"}),
        tool(inputSchema={"type": "object", "$schema": DRAFT_07}),
        tool(inputSchema={"type": "object", "properties": {"type": {"type": "string"}, "_def": {}, "required": {}}}),
        tool(annotations={"readOnlyHint": True, "read_only": True, "audience": "all"}),
        tool(description="An emoji \N{GRINNING FACE} is whole."),
        taking({"type": "string", "default": None}),
        taking({"type": "number", "default": 1, "minimum": 1, "maximum": 1}),
        taking({"type": "array", "items": [{}]}, **{"$schema": DRAFT_07}),
        taking({"$ref": "#"}),
        taking({"$ref": "#/$defs/b"}, **{"$defs": {"b": {"type": "string"}}}),
        taking({}, anyOf=[{"required": ["a"]}, {"required": ["b"], "properties": {}}]),
        taking({"type": "object", "additionalProperties": {"type": "string"}, "required": ["en"]}),
        taking({"type": "string", "x-mcp-header": "Region"}),
        taking({"nullable": True}),
        giving({"type": "string", "nullable": True, "enum": [None]}),
        giving({"type": "object", "properties": {"id": {}, "nullable": {}}}),
    ],
)
@pytest.mark.parametrize("revision", [LEGACY, MODERN, None])
def test_a_sound_tool_has_no_findings(sound, revision):
    assert catalog_findings({"tools": [sound]}, revision) == []


@pytest.mark.parametrize(
    ("spoiled", "expected"),
    [
        ("find", "breaking catalog.item-shape:tools[0]"),
        (tool(...), "breaking catalog.name-missing:tools[0]:/name"),
        (tool(None), "breaking catalog.name-missing:tools[0]:/name"),
        (tool(" "), "breaking catalog.name-missing:tools[0]:/name"),
        (tool(7), "breaking catalog.item-shape:tools[0]:/name"),
        (tool("find notes"), "warning catalog.name-format:find notes:/name"),
        (tool("n" * 129), f"warning catalog.name-format:{'n' * 129}:/name"),
        (tool(description=...), "warning catalog.description-missing:find:/description"),
        (tool(description="\n"), "warning catalog.description-missing:find:/description"),
        (tool(description=None), "breaking catalog.item-shape:find:/description"),
        (tool(description="Cut \ud83d"), "breaking catalog.lone-surrogate:find:/description"),
        (taking({"enum": ["\ud83d", {}]}), f"breaking catalog.lone-surrogate:{A}/enum/0"),
        (tool(description=..., Description="Finds."), "warning catalog.field-ignored:find:/Description"),
        (tool(output_schema={}), "warning catalog.field-ignored:find:/output_schema"),
        (tool(readOnlyHint=True), "warning catalog.field-ignored:find:/readOnlyHint"),
        (tool(annotations={"readOnly": True}), "warning catalog.field-ignored:find:/annotations/readOnly"),
        (tool(annotations={"readOnlyHint": "yes"}), "breaking catalog.item-shape:find:/annotations/readOnlyHint"),
        (
            tool(annotations={"readOnlyHint": True, "destructiveHint": True}),
            "info catalog.hints-conflict:find:/annotations",
        ),
        (tool(icons=[{"src": "file:///icon.png"}]), "info catalog.icon-source:find:/icons/0/src"),
        (tool(inputSchema=...), f"breaking catalog.item-shape:{IN}"),
        (tool(inputSchema='{"type": "object"}'), f"breaking catalog.item-shape:{IN}"),
        (tool(inputSchema={}), f"breaking catalog.root-type:{IN}/type"),
        (tool(inputSchema={"type": "dict"}), f"breaking catalog.root-type:{IN}/type"),
        (tool(inputSchema={"title": {"type": "string"}}), f"breaking catalog.root-type:{IN}"),
        (tool(inputSchema={"$schema": DRAFT_07}), f"breaking catalog.schema-lost:{IN}"),
        (tool(inputSchema={"def": {"type": "object"}, "type": "object"}), f"breaking catalog.schema-lost:{IN}"),
        (taking({"_def": {"typeName": "ZodString"}}), f"warning catalog.schema-lost:{A}"),
        (tool(inputSchema={"type": "object", "properties": []}), f"breaking catalog.item-shape:{IN}/properties"),
        (taking({}, required=None), f"breaking catalog.item-shape:{IN}/required"),
        (taking("string"), f"breaking catalog.item-shape:{A}"),
        (taking({"type": "str", "default": "x"}), f"breaking catalog.schema-invalid:{A}/type"),
        (taking({"type": "string", "required": True}), f"breaking catalog.schema-invalid:{A}/required"),
        (taking({"type": "array", "items": [{}]}), f"breaking catalog.schema-invalid:{A}/items"),
        (taking({}, **{"$schema": "https://notes.invalid/s"}), f"warning catalog.schema-dialect:{IN}/$schema"),
        (giving({}, **{"$schema": DRAFT_04}), f"breaking catalog.schema-dialect:{OUT}/$schema"),
        (taking({"$ref": "#/$defs/gone"}), f"breaking catalog.ref-dangling:{A}/$ref"),
        (taking({"$ref": "#/properties/a"}), f"breaking catalog.ref-dangling:{A}/$ref"),
        (taking({}, **{"$defs": {"b": {"$ref": "#/no"}}}), f"warning catalog.ref-dangling:{IN}/$defs/b/$ref"),
        (taking({"$ref": "https://notes.invalid/a"}), f"warning catalog.ref-remote:{A}/$ref"),
        (taking({"pattern": "(?i)a"}), f"warning catalog.pattern:{A}/pattern"),
        (taking({"pattern": "a\\_"}), f"info catalog.pattern:{A}/pattern"),
        (giving({"pattern": "a\\_"}), f"breaking catalog.pattern:{OUT}/properties/a/pattern"),
        (giving({"nullable": True}), f"breaking catalog.output-uncompilable:{OUT}/properties/a/nullable"),
        (taking({}, required=["a", "b"]), f"warning catalog.required-undeclared:{IN}/required"),
        (taking({"minimum": 2, "maximum": 1}), f"warning catalog.unsatisfiable:{A}"),
        (taking({"type": "string", "enum": [1, 2]}), f"warning catalog.unsatisfiable:{A}"),
        (taking({"type": "integer", "default": "10"}), f"info catalog.default-invalid:{A}/default"),
        (taking({"enum": [1], "default": True}), f"info catalog.default-invalid:{A}/default"),
        (taking({"maximum": 5, "default": 6}), f"info catalog.default-invalid:{A}/default"),
    ],
)
def test_one_fault_in_a_tool_gives_one_finding(spoiled, expected):
    assert graded(catalog_findings({"tools": [spoiled]}, LEGACY)) == [expected]


@pytest.mark.parametrize(
    ("spoiled", "found", "severities"),
    [
        (taking(True), f"catalog.boolean-schema:{A}", ["breaking", None, "warning"]),
        (tool(outputSchema={"type": "array"}), f"catalog.root-type:{OUT}/type", ["breaking", None, "warning"]),
        (tool(description=None), "catalog.item-shape:find:/description", ["breaking"] * 3),
        (
            taking({"type": "number", "x-mcp-header": "N"}),
            f"catalog.header-annotation:{A}/x-mcp-header",
            ["warning", "breaking", "warning"],
        ),
    ],
)
def test_severity_follows_the_revision_and_is_mild_where_that_is_unknown(spoiled, found, severities):
    actual = [graded(catalog_findings({"tools": [spoiled]}, revision)) for revision in (LEGACY, MODERN, None)]

    assert actual == [[f"{severity} {found}"] if severity else [] for severity in severities]


def prompt(name="draft", **fields):
    return {"name": name, "description": "Drafts a note.", **fields}


@pytest.mark.parametrize(
    ("key", "items", "expected"),
    [
        ("tools", [tool(), tool("Find"), tool(), tool()], ["breaking catalog.duplicate:find"]),
        ("prompts", [prompt(), prompt()], ["breaking catalog.duplicate:draft:prompt"]),
        ("prompts", [{"name": "draft"}], ["info catalog.description-missing:draft:/description:prompt"]),
        (
            "prompts",
            [prompt(arguments=[{"name": "a"}] * 2)],
            ["warning catalog.duplicate:draft:/arguments/1/name:prompt"],
        ),
        ("prompts", [prompt(arguments={})], ["breaking catalog.item-shape:draft:/arguments:prompt"]),
        ("resources", [{"uri": "a:1", "name": "n"}] * 2, ["warning catalog.duplicate:a:1"]),
        ("resources", [{"uri": "a:1"}], ["breaking catalog.name-missing:a:1:/name"]),
        (
            "resources",
            [{"uri": "a:1", "name": "n", "mime_type": "a/b"}],
            ["warning catalog.field-ignored:a:1:/mime_type"],
        ),
        ("resources", [{"uri": "/notes", "name": "n"}], ["warning catalog.uri-invalid:/notes:/uri"]),
        ("resources", [{"uri": "a://{id}", "name": "n"}], ["warning catalog.uri-invalid:a://{id}:/uri"]),
        ("resources", [{"uri": "file:///a b", "name": "n"}], ["info catalog.uri-invalid:file:///a b:/uri"]),
    ],
)
def test_the_other_lists_and_repeats(key, items, expected):
    assert graded(catalog_findings({key: items}, LEGACY)) == expected


@pytest.mark.parametrize(
    ("template", "expected"),
    [
        ("repo://{owner}/{repo}/contents{/path*}{?ref,page-size}", []),
        ("{+uri}", []),
        ("notes://{id", ["its braces do not pair up"]),
        ("notes://{path:.*}", ["{path:.*} is not an RFC 6570 expression"]),
        ("/notes/{id}", ["its URIs have no scheme"]),
        ("notes://all/:id", ["it has no {variable}; :name and <name> are taken literally"]),
    ],
)
def test_templates(template, expected):
    found = catalog_findings({"resourceTemplates": [{"uriTemplate": template, "name": "n"}]}, LEGACY)

    assert [finding.message for finding in found] == expected


def test_a_tool_and_a_prompt_of_one_name_each_keep_their_finding():
    found = catalog_findings({"tools": [tool(title=None)], "prompts": [prompt("find", title=None)]}, LEGACY)

    assert [finding.kind for finding in found] == ["tool", "prompt"]


def test_a_finding_says_where_what_and_how_to_mend_it():
    (found,) = catalog_findings({"tools": [taking({"minimum": 0, "exclusiveMinimum": True})]}, LEGACY)

    assert found.to_dict() == {
        "id": f"catalog.schema-invalid:{A}/exclusiveMinimum",
        "rule": "catalog.schema-invalid",
        "severity": "breaking",
        "kind": "tool",
        "name": "find",
        "path": "/inputSchema/properties/a/exclusiveMinimum",
        "message": 'its inputSchema is not valid as 2020-12: true is not of type "number"',
        "fix": "Give the bound itself, as in exclusiveMinimum: 0, and drop minimum.",
        "evidence": '"exclusiveMinimum": true',
    }


def test_doubling_references_are_reported_rather_than_followed():
    definitions = {f"d{n}": {"anyOf": [{"$ref": f"#/$defs/d{n + 1}"} for _ in range(2)]} for n in range(40)}
    schema = holding({"$ref": "#/$defs/d0"}, **{"$defs": {**definitions, "d40": {}}})

    assert graded(catalog_findings({"tools": [tool(inputSchema=schema)]}, LEGACY)) == [
        f"warning catalog.schema-too-large:{IN}"
    ]


@pytest.mark.parametrize("revision", [LEGACY, MODERN, None])
def test_any_json_in_any_place_gives_findings_that_can_be_written_out(revision):
    lists = {key: items for result in results(LEGACY).values() for key, items in result.items() if type(items) is list}
    wrong = (None, True, "\ud83d", [[]], {"\ud83d": {}})

    found = [one for _, _, spoiled in mutations(lists, wrong) for one in _linted(spoiled, revision)]

    assert len(json.dumps([one.to_dict() for one in found], ensure_ascii=False).encode()) > 100_000


def _linted(lists, revision):
    return catalog_findings({key: items for key, items in lists.items() if isinstance(items, list)}, revision)


def test_of_the_recorded_releases_only_the_one_that_lost_its_schemas_has_findings():
    found = {}
    for path in shared("corpus", "releases").rglob("*.json"):
        release = json.loads(path.read_text(encoding="utf-8"))
        if findings := catalog_findings(release, (release["initialize"] or {}).get("protocolVersion")):
            found[path.name] = [finding.rule for finding in findings]

    assert found == {"2025.8.21-newest-dependencies.json": ["catalog.schema-lost"] * 13}


def test_a_sound_catalog_is_linted_without_loading_a_validator():
    script = (
        "import sys; from seatrial._health.catalog.lints import catalog_findings as lint;"
        f"print(lint({{'tools': [{giving({'enum': ['a'], 'default': 'a'})!r}]}}, None), 'jsonschema_rs' in sys.modules)"
    )

    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "[] False\n"


@pytest.mark.parametrize(("maximum", "is_explained"), [(None, True), ("is null", False)])
def test_a_null_that_may_have_been_sent_as_infinity_is_explained_by_that(maximum, is_explained):
    (found,) = catalog_findings({"tools": [taking({"maximum": maximum})]}, LEGACY)

    assert is_dropped_beside(found, "stdout.non-finite") is is_explained
