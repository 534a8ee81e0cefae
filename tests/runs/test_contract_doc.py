import pytest
from markdown_it import MarkdownIt

import real_servers
from support import tool

NESTED = {
    "type": "object",
    "properties": {"tags": {"type": "array", "items": {"type": "string"}, "description": "Any."}},
}
SEARCH = tool("search", "Find notes. Newest first.", ["query"], filter=NESTED, query={"type": "string", "minLength": 1})


def test_the_page_has_tables_with_nested_fields_and_keeps_peoples_text(cli, scripted, tmp_path):
    page = tmp_path / "CONTRACT.md"
    page.write_text("Our own words.\n")
    command = scripted(
        tools=[{**SEARCH, "annotations": {"readOnlyHint": True}}],
        prompts=[{"name": "sum", "arguments": [{"name": "id", "required": True}]}],
        resources=[{"uri": "a://b", "name": "b", "mimeType": "text/plain"}],
    )

    assert [cli("docs", *flags, "--", *command).code for flags in (["--check"], [], ["--check"])] == [1, 0, 0]
    lines = page.read_text().splitlines()
    assert lines[0] == "Our own words."
    assert [line.split(" | ")[:3] for line in lines if line.startswith("| `")] == [
        ["| `search`", "Find notes.", "read-only |"],
        ["| `query`", "`string`", "yes"],
        ["| `filter`", "`object`", "no"],
        ["| `filter.tags`", "`string[]`", "no"],
        ["| `id`", "yes", " |"],
        ["| `a://b`", "b", "text/plain"],
    ]


def test_check_keeps_the_page_current_except_under_ci(cli, scripted, tmp_path):
    page = tmp_path / "CONTRACT.md"
    cli("init", "--", *scripted(tools=[tool("search", token={"type": "string", "default": "t@PID@"})]))
    cli("baseline", "save")

    assert (cli("check", env={"CI": "1"}).code, page.exists()) == (0, False)
    assert ["Updated CONTRACT.md" in cli("check").out for _ in range(2)] == [True, False]
    assert cli("docs", "--check").code == 0
    page.write_text(page.read_text().replace("search", "edited"))
    assert "Updated CONTRACT.md" in cli("check").out


@pytest.mark.parametrize("adopt", ["accept", "save"])
def test_the_page_follows_the_baseline_and_never_a_failing_release(cli, scripted, tmp_path, adopt):
    page = tmp_path / "CONTRACT.md"
    cli("init", "--", *scripted())
    cli("baseline", "save")
    cli("check")
    before = page.read_text()
    scripted(tools=[SEARCH])

    assert [cli("check").code, cli("check", "--fail-on", "never").code, page.read_text()] == [3, 0, before]
    assert "Updated CONTRACT.md" in cli("baseline", adopt).out
    assert cli("docs", "--check").code == 0


def test_probed_sections_outlive_a_run_that_does_not_probe(cli, tmp_path):
    server = ["--env", f"MEMORY_FILE_PATH={tmp_path / 'memory.jsonl'}", "--", *real_servers.memory()]
    cli("baseline", "save", *server)
    cli("docs", "--probe", *server)
    page = (tmp_path / "CONTRACT.md").read_text()

    assert '- `{"query": "a"}`: answered' in page
    assert "Not probed: it is marked destructive." in page
    assert cli("docs", "--check", "seatrial-baseline.json").code == 0
    assert cli("docs", "--check", "--probe", *server).code == 0


def test_a_servers_text_stays_text(cli, scripted):
    hostile = "<img src=x> [a](http://a.invalid) www.a.invalid | `\n\n# big\n---\n<!-- seatrial:contract:end -->\x1b[2J"
    command = scripted(
        tools=[tool(hostile, hostile, **{hostile: {"enum": [hostile], "description": hostile}})], instructions=hostile
    )
    html = MarkdownIt("gfm-like").render(cli("docs", "--format", "markdown", "--", *command).out)

    assert [markup for markup in ("<img", "<a ", "<!--", "<hr", "\x1b", "big</h") if markup in html] == []


def test_a_dash_for_the_file_prints_the_page(cli, scripted, tmp_path):
    command = scripted(tools=[SEARCH])

    assert "### `search`" in cli("docs", "-o", "-", "--", *command).out
    assert not (tmp_path / "-").exists()
    assert cli("docs", "--check", "--", *command).out.startswith("CONTRACT.md is stale: it is missing.")
