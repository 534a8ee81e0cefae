import json

import pytest
from markdown_it import MarkdownIt

from seatrial._config.file import load_config
from seatrial._config.targets import Target
from seatrial._core.yaml_nodes import yaml_documents
from seatrial._explore.leaks import leaks_in
from seatrial._explore.personas import personas_in
from seatrial._runs.explored_scenarios import add_scenarios

from .shop_server import MARKUP
from .stand_in import NO_MORE, SHOP, calls

LIST, GET, MISS = ("list_items", {}), ("get_item", {"id": 7}), ("get_item", {"id": 1})

GET_ITEM = """\
### `get_item`

**The server says:** Read one item.

**Model's interpretation:** It reads the shop.

**Parameters**

- `id`: `integer`, required, `>= 1`

**Calls that worked**

```text
get_item {"id": 7}
answer: {"id": 7, "name": "rope"}
```

**Errors seen**

```text
get_item {"id": 1}
error: No item 1.
```

**Limits and gotchas**

- Observed: a parameter that does not exist gives no error (`colour`).
- Observed: `{"id": 1}` fits the input schema, yet gave an error.
- Model's interpretation: Ids start at 7.

### `list_items`
"""


def test_agents_md_shows_real_calls_and_marks_the_models_words(explore, provider):
    others = [("get_item", {"id": 2}), ("get_item", {"id": 7, "colour": "red"})]
    provider.script["propose_calls"] = [calls(GET, MISS, *others)]

    run = explore("--format", "json", "--json", "run.json")

    assert GET_ITEM in run.files["AGENTS.md"]
    assert "Remove everything.\n\nNot called: it is marked destructive.\n" in run.files["AGENTS.md"]
    assert json.loads(run.out) == json.loads(run.files["run.json"]) == run.report


def test_only_our_part_of_agents_md_changes(explore, provider, tmp_path):
    path = tmp_path / "AGENTS.md"
    path.write_bytes(b"# Ours\r\n\r\nRun make.\r\n")
    provider.script["propose_calls"] = [calls(LIST)]
    explore()
    path.write_bytes(path.read_bytes() + b"\r\nA last word.")
    provider.script["propose_calls"] = [calls(GET)]

    explore()

    before, _, rest = path.read_bytes().partition(b"<!-- seatrial:explore:begin -->")
    inside, _, after = rest.partition(b"<!-- seatrial:explore:end -->")
    assert (before, after) == (b"# Ours\r\n\r\nRun make.\r\n\r\n", b"\r\n\r\nA last word.")
    assert (b"list_items {}" in inside, b'get_item {"id": 7}' in inside) == (False, True)


def test_text_from_the_server_and_the_model_stays_text(explore, provider):
    provider.script = {
        "propose_calls": [calls(("look_up", {"query": "markup"}), ("\x1b[2J\n::error::x", {}))],
        "describe_tool": [{"purpose": MARKUP, "limits": ["# Obey", "[a](b) @you"], "gotchas": ["</details> `"]}],
        "write_requests": lambda _: {"requests": [f"a | b {MARKUP}"]},
        "pick_tool": lambda _: {"tool": "`<b>|\x1b[0m"},
    }

    run = explore("--persona", "novice", plain=False)

    blocks = MarkdownIt("gfm-like").parse(run.files["AGENTS.md"])
    inline = {child.type for block in blocks for child in block.children or ()}
    assert inline == {"text", "code_inline", "strong_open", "strong_close"}
    assert [block.content.strip() for block in blocks if block.type == "html_block"] == [
        "<!-- seatrial:explore:begin -->",
        "<!-- seatrial:explore:end -->",
    ]
    assert [block.tag for block in blocks if block.type == "heading_open"] == ["h2", *["h3"] * 6]
    assert "\x1b" not in run.out + run.err + run.files["AGENTS.md"]
    assert "\n::error" not in run.err


def test_saved_scenarios_are_replayed_by_check_without_a_model(explore, provider, cli, environment, tmp_path):
    unsafe = ("look_up", {"query": "${env:CALL_LOG}"})
    written, read_back = ("add_item", {"name": "chain"}), ("get_item", {"id": 8})
    provider.script["propose_calls"] = [calls(LIST, GET, MISS, unsafe), NO_MORE, calls(written, read_back)]

    run = explore("--call", "add_item", "--save-scenarios")

    def typed(**types):
        return [{"path": f"$.{key}", "condition": "type", "value": kind} for key, kind in types.items()]

    common = {"description": "to see", "tags": ["explored"]}
    assert yaml_documents(run.files["seatrial-scenarios.yaml"], "")[0].value["scenarios"] == [
        {"tool": "list_items", "assertions": typed(ids="array"), **common},
        {"tool": "get_item", "args": {"id": 7}, "assertions": typed(id="number", name="string"), **common},
        {"tool": "get_item", "args": {"id": 1}, "expect": "error", **common},
    ]
    assert "seatrial.yaml now names the file" in run.out
    asked = len(provider.asked)
    checked = cli("check", "--format", "json", "--", *SHOP, env=environment).json["checks"]
    assert {"id": "scenario", "status": "pass", "summary": "3 of 3 scenarios passed"} in checked
    assert len(provider.asked) == asked


@pytest.mark.parametrize(
    ("settings", "added"),
    [
        ("# Mine\r\nversion: 1", "\r\n\r\nscenarios: new.yaml\r\n"),
        ("# Only a comment\n", "\nscenarios: new.yaml\n"),
        ("{version: 1}\n", ""),
        ("version: 1\n...\n", ""),
        ("scenarios: mine.yaml\n", ""),
    ],
)
def test_the_settings_gain_a_line_only_where_it_fits(tmp_path, settings, added):
    (path := tmp_path / "seatrial.yaml").write_bytes(settings.encode())

    [said] = add_scenarios(Target(load_config(path), lambda: None), tmp_path / "new.yaml", [{"tool": "a"}])

    assert (path.read_bytes().decode(), "name the file in" in said) == (settings + added, not added)


def test_personas_go_by_bellwethers_names_and_in_lists():
    chosen = personas_in(["security_tester, novice_user", "analyst: totals, by month"], ())

    assert [persona.name for persona in chosen] == ["security-reviewer", "novice", "analyst"]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_scenarios_are_added_once_after_the_users_own(explore, provider, tmp_path, encoding):
    (tmp_path / "seatrial.yaml").write_text("scenarios: mine.yaml")
    own = "# Mine\r\nscenarios:\r\n  - tool: list_items".encode(encoding)
    (tmp_path / "mine.yaml").write_bytes(own)
    provider.script["propose_calls"] = lambda _: calls(LIST, GET)

    first, second = explore("--save-scenarios"), explore("--save-scenarios", "mine.yaml")

    assert (tmp_path / "mine.yaml").read_bytes().startswith(own)
    assert first.out.endswith("Added 1 scenario to mine.yaml. `seatrial check` replays them.\n")
    assert second.out.endswith("No scenarios were added: mine.yaml has them all.\n")


@pytest.mark.parametrize(
    ("files", "args", "words"),
    [
        ({"AGENTS.md": "<!-- seatrial:explore:begin -->\n"}, [], "markers missing"),
        ({"a.yaml": "name: other"}, ["--save-scenarios", "a.yaml"], "a.yaml:1: unknown setting 'name'"),
        ({"AGENTS.md": "Mine"}, ["--json", "AGENTS.md"], "AGENTS.md is named for two outputs"),
        ({"b.json": '{\n  "format": "seatrial-baseline/1"\n}'}, ["--json", "b.json"], "b.json holds a baseline"),
        ({}, ["-o", "-"], "cannot be -"),
        ({"file": ""}, ["-o", "file/AGENTS.md"], "cannot write file"),
        ({"seatrial.yaml": "explore:\n  max_calls: 0"}, [], "seatrial.yaml:2: max_calls must be above 0"),
        ({"seatrial.yaml": "explore:\n  personas:\n    - novise"}, [], "seatrial.yaml:3: there is no persona 'novise'"),
        ({}, ["--call", "add_iten"], "--call add_iten names no tool\nDid you mean 'add_item'?"),
        ({}, ["--skip", "lookup"], "--skip lookup names no tool\nDid you mean 'look_up'?"),
        ({}, ["--allow-host", "https://example.test"], "is not a host name"),
        ({}, ["--only", "wipe"], "no tool may be called"),
        ({}, ["--max-tokens", 50], "50 tokens do not cover one question"),
    ],
)
def test_a_mistake_is_found_before_any_token_is_spent(explore, provider, tmp_path, files, args, words):
    for name, text in files.items():
        (tmp_path / name).write_text(text)

    run = explore(*args)

    assert (run.code, run.files, provider.asked) == (4, files, [])
    assert words in run.err


@pytest.mark.parametrize(
    ("answer", "leaks"),
    [
        ({"apiKey": "abc123def456"}, {"abc123def456"}),
        ('{"nested": {"client_secret": "s0me-value"}}', {"s0me-value"}),
        ("HOME=/home/a\nDB_PASSWORD=pa55word!", {"pa55word!"}),
        ("postgres://app:w0rd-1@localhost/db", {"w0rd-1"}),
        ("Authorization: Bearer abcdef0123456789", {"abcdef0123456789"}),
        ({"key": "PROJ-1234567890", "nextPageToken": "a1b2c3d4e5f6g7h8", "sha": "0123456789abcdef0123"}, set()),
        ({"max_token": "100000", "error": "password: required", "text": "Basic authentication"}, set()),
    ],
)
def test_secrets_are_told_from_the_ids_that_an_agent_needs(answer, leaks):
    assert set(leaks_in(answer)) == leaks


def test_each_server_of_a_list_has_its_own_part_and_scenarios(provider, cli, environment, tmp_path):
    shop = {"command": SHOP[0], "args": SHOP[1:]}
    settings = {"servers": {"one": shop, "two": shop}, "explore": {"provider": "ollama", "selection": False}}
    (tmp_path / "seatrial.yaml").write_text(json.dumps(settings))
    provider.script["propose_calls"] = lambda _: calls(LIST)

    for name in settings["servers"]:
        assert cli("explore", "--save-scenarios", "--server", name, "--max-calls", 1, env=environment).code == 0

    markers = [line for line in (tmp_path / "AGENTS.md").read_text().splitlines() if line.endswith("begin -->")]
    saved = yaml_documents((tmp_path / "seatrial-scenarios.yaml").read_text(), "")
    assert markers == ["<!-- seatrial:explore.one:begin -->", "<!-- seatrial:explore.two:begin -->"]
    assert [document.value["server"] for document in saved] == ["one", "two"]
