from health.catalog.building import holding, tool
from seatrial._health.catalog.measures import context_cost, documentation_score
from seatrial._snapshot.model import create_snapshot

DESCRIBED = holding({"type": "string", "description": "Words to look for."})


def test_cost_counts_what_the_model_is_sent_and_names_the_heaviest_tools():
    unsent = {"outputSchema": holding({"description": "a" * 999}), "title": "a" * 999}
    tools = [{"name": f"t{size}", "description": "a" * 100 * size, **unsent} for size in range(1, 8)]

    cost = context_cost(create_snapshot(tools=tools, instructions="\N{EURO SIGN}" * 4))

    assert cost == {
        "tokens": 759,
        "method": "one token for every 4 bytes of the instructions, and of each tool's name, description and input "
        "schema as compact JSON",
        "tools": 7,
        "instruction_tokens": 3,
        "heaviest": [{"name": f"t{size}", "tokens": 25 * size + 8} for size in (7, 6, 5, 4, 3)],
    }


def test_a_described_catalog_scores_full_marks_though_its_descriptions_sit_behind_references():
    schema = holding({"$ref": "#/$defs/b"}, **{"$defs": {"b": {"type": "string", "description": "Words."}}})

    score = documentation_score(create_snapshot(tools=[tool(inputSchema=schema)]))

    assert (score["score"], score["grade"], score["reasons"]) == (100, "A", [])


def test_each_lost_point_has_a_reason_with_the_costliest_first():
    tools = [
        tool(inputSchema=DESCRIBED),
        tool("list_all_archived_notes", description="List all archived notes."),
        tool("purge", description=...),
        tool("tag", description="Adds a tag to one note."),
    ]
    prompts = [{"name": "draft", "description": "Drafts a note.", "arguments": [{"name": "topic"}]}]

    assert documentation_score(create_snapshot(tools=tools, prompts=prompts)) == {
        "score": 50,
        "grade": "F",
        "reasons": [
            "parameters with no description: 3 of 4 (list_all_archived_notes.a, purge.a and tag.a)",
            "tools whose description is missing, very short, just their name or shared: 2 of 4 "
            "(list_all_archived_notes and purge)",
            "tools with no description: 1 of 4 (purge)",
            "prompts, their arguments and resources with no description: 1 of 2 (draft.topic)",
        ],
        "parts": [
            {"id": "tools", "weight": 35, "passed": 3, "total": 4},
            {"id": "detail", "weight": 20, "passed": 2, "total": 4},
            {"id": "parameters", "weight": 35, "passed": 1, "total": 4},
            {"id": "others", "weight": 10, "passed": 1, "total": 2},
        ],
    }


def test_a_server_that_lists_nothing_gets_no_score_rather_than_full_marks():
    assert documentation_score(create_snapshot()) == {
        "score": None,
        "grade": None,
        "reasons": ["the server lists nothing to describe"],
        "parts": [],
    }
