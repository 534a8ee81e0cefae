"""Whatever a server says, a generated file holds no invisible character and no marker, and reads back the same."""

import json
import random

import pytest

from report.samples import shown
from report.test_text_stays_text import reports_of
from seatrial import create_snapshot
from seatrial._behaviour.contract.file import contract_from
from seatrial._behaviour.contract.generate import draft_contract
from seatrial._behaviour.golden.file import golden_text, load_golden
from seatrial._behaviour.golden.model import Golden
from seatrial._behaviour.latency.timings import Timing, Timings, load_timings, save_timings
from seatrial._behaviour.latency.verdict import Samples
from seatrial._behaviour.scenarios.file import scenarios_from, scenarios_text
from seatrial._compat.convert import migrate
from seatrial._core.text import is_invisible
from seatrial._core.yaml_nodes import read_yaml, yaml_documents
from seatrial._explore.record import Attempt, Exploration, Interpretation, Pick
from seatrial._report.agents import agents_markdown
from seatrial._report.contract_page import contract_page, kept_sections, observed_sections
from seatrial._report.formats import FORMATS
from seatrial._report.markdown_sections import markers, text_between_markers, write_between_markers
from support import tool

INVISIBLE = (
    "\x00\x1b\r\x7f\x85\x9b\xa0\xad\u034f\u0600\u061c\u17b4\u180b\u2003\u200b\u200f\u2028\u2029\u202e\u2066\u2800"
    "\u3000\u3164\ue000\ufe00\ufeff\uffff\ud800\U0001d173\U000e0041\U000e0100"
)
MARKERS = (*markers("contract"), *markers("agents.other"), "<!-- /observed -->", "<!-- observed a -->")
PIECES = (*INVISIBLE, *MARKERS, *(f"\n{marker}\n" for marker in MARKERS), *"é語🙂\"'\\`|\n\t", ": ", " #", "word")


def mixed(seed):
    chance = random.Random(seed)
    return f"a{''.join(chance.choices(PIECES, k=chance.randint(1, 8)))}z"


any_text = pytest.mark.parametrize(
    "text", [f"a{INVISIBLE}z", "a\x85z", "\n".join(("a", *MARKERS, "z")), *map(mixed, range(20))], ids=range(23)
)


def plain(text):
    assert {char for char in text if is_invisible(char)} <= {"\n"}
    return text


def read(path):
    return plain(path.read_bytes().decode())


def snapshot_of(text):
    field = {"enum": [text], "default": text, "description": text, "pattern": "a"}
    return create_snapshot(
        server_name=text,
        tools=[{**tool(text, text, **{text: field}), "title": text}],
        prompts=[{"name": text, "description": text, "arguments": [{"name": text}]}],
        resources=[{"uri": f"a://{text}", "name": text, "mimeType": text}],
    )


@any_text
def test_stored_files_read_back_the_same(text, tmp_path):
    contract = contract_from(plain(draft_contract(snapshot_of(text)).text), "contract")
    [scenario] = scenarios_from(plain(scenarios_text([{"tool": text, "args": {text: [text]}}])), "scenarios")
    blocks = [{"type": "text", "text": one} for one in (text, json.dumps({text: text}, ensure_ascii=False))]
    golden = Golden(text, {text: text}, {"content": blocks, "structuredContent": {text: text}}, description=text)
    (tmp_path / "golden.json").write_bytes(plain(golden_text(golden)).encode())
    timings = Timings("machine", "stdio", {text: Timing("digest", Samples([1.0], [], []))})
    save_timings(timings, tmp_path / "timings.json")
    read(tmp_path / "timings.json")

    assert (contract.server_name, contract.tools[text].sends["properties"][text]["enum"]) == (text, [text])
    assert (scenario.steps[0].request.name, scenario.steps[0].request.args) == (text, {text: [text]})
    assert load_golden(tmp_path / "golden.json") == golden
    assert load_timings(tmp_path / "timings.json") == timings


@any_text
def test_reports_hold_nothing_invisible(text):
    report = reports_of(text)[0]

    outputs = {format: plain(shown(format, report)) for format in FORMATS}

    assert json.loads(outputs["json"]) == report.to_dict()


@any_text
def test_markdown_pages_keep_their_parts(text, tmp_path):
    snapshot, path = snapshot_of(text), tmp_path / "PAGE.md"
    call = {"arguments": {text: text}, "outcome": "error", "message": text}
    shape = {"structured": {"type": "object", "properties": {text: {"type": "string"}}}, "blocks": [text]}
    entry = {"kind": "tool", "name": text, "examples": [call], "errors": [call], "shape": shape}
    observed = observed_sections({"called": [entry], "not_called": []}, {})
    record = Exploration(snapshot, "ollama", text, 9, 9, {}, status="failed", reason=text)
    record.attempts = [Attempt("p", text, {text: text}, text, end, text) for end in ("ok", "tool-error", "no-answer")]
    record.interpretations, record.picks = (
        {text: Interpretation(text, [text], [text])},
        [Pick(text, text, "model", f"{text}2")],
    )
    parts = {"contract": contract_page(snapshot, observed), "agents": agents_markdown(record).strip("\n")}

    for name, body in {**parts, "agents.other": "Another server's part."}.items():
        write_between_markers(path, name, body)

    assert {name: text_between_markers(path, name) for name in parts} == parts
    assert [read(path).count(marker) for marker in MARKERS] == [1, 1, 1, 1, 1, 0]
    assert kept_sections(parts["contract"], snapshot) == observed


@pytest.mark.parametrize("char", "\xa0\u200b\u202e\u2066\u3164\U000e0041", ids=ascii)
def test_migrated_files_keep_their_values_and_comments(char, tmp_path):
    (tmp_path / "bellwether.yaml").write_text(f"server: {{command: node, args: [a{char}b]}}\n", encoding="utf-8")
    scenarios = tmp_path / "bellwether-tests.yaml"
    scenarios.write_text(
        f"# why{char}\nscenarios:\n  - tool: a{char}b  # kept\n    description: |\n      one{char}\n      two\n\n"
        f"    args: {{k{char}: 'it''s{char}', q: \"{char}\\n\", v: 1.10}}\n",
        encoding="utf-8",
    )
    output = {"toolName": f"a{char}b", "inputArgs": {char: char}, "output": {"raw": char}}
    (tmp_path / "bellwether-golden.json").write_text(json.dumps({"outputs": [output]}))
    new = tmp_path / "new"

    migrate(tmp_path / "bellwether.yaml", new / "seatrial.yaml", force=False)

    [golden], [copy] = new.rglob("*.json"), set(new.glob("*.yaml")) - {new / "seatrial.yaml"}
    assert json.loads(read(golden))["args"] == {char: char}
    assert yaml_documents(read(new / "seatrial.yaml"), "")[0].value["server"]["args"] == [f"a{char}b"]
    assert read_yaml(copy).value == read_yaml(scenarios).value
    assert [kept in read(copy) for kept in (f"# why<U+{ord(char):04X}>", "# kept", "v: 1.10")] == [True] * 3


def test_a_marker_in_a_name_leaves_the_page_current(cli, scripted):
    command = scripted(tools=[tool("get<!-- seatrial:contract:end -->tide")])

    assert [cli("docs", *flags, "--", *command).code for flags in ([], ["--check"])] == [0, 0]
