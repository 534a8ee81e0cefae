"""What `fuzz` shows as proof is something that a correct server would not do."""

import sys

from jsonschema import Draft202012Validator

from support import tool

RECIPES = """
from typing import Literal
from mcp.server import MCPServer

server, recipes = MCPServer("recipes"), []
Course = Literal["starter", "main", "dessert"]

@server.tool(annotations={"readOnlyHint": True})
def list_recipes(course: Course | None = None) -> dict:
    return {"recipes": [one for one in recipes if course in (None, one["course"])]}

@server.tool()
def add_recipe(title: str, course: Course) -> dict:
    recipes.append({"id": len(recipes) + 1, "title": title, "course": course})
    return recipes[-1]

server.run()
"""


def test_shortening_a_proof_does_not_make_its_arguments_valid(cli, scripted):
    careless = tool("create_note", title={"type": "string", "maxLength": 40})
    careless["inputSchema"]["required"] = ["title"]
    server = scripted(tools=[careless], results={"tools/call": {"content": [{"type": "text", "text": "Done."}]}})

    report = cli("fuzz", "--disposable", "--max-calls", "100", "--format", "json", "--", *server).json

    [finding] = [one for one in report["findings"] if one["rule"] == "response.invalid-accepted"]
    assert not Draft202012Validator(careless["inputSchema"]).is_valid(finding["witness"])


def test_a_filtered_list_need_not_show_a_new_thing(cli, tmp_path):
    (tmp_path / "recipes.py").write_text(RECIPES)

    report = cli(
        "fuzz", "--disposable", "--max-calls", "400", "--format", "json", "--", sys.executable, tmp_path / "recipes.py"
    ).json

    assert report["coverage"]["unreached"] == []
    assert [one["id"] for one in report["findings"] if one["rule"].startswith("state.")] == []
