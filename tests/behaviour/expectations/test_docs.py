import re

from support import ROOT


def examples(page):
    """The YAML examples of a page, by the file name in their first line."""
    text = (ROOT / "docs" / page).read_text("utf-8")
    return dict(re.findall(r"```yaml\n# (\S+)\n(.*?)```", text, re.DOTALL))


def test_the_example_scenarios_pass(cli, notes):
    notes.write("seatrial-scenarios.yaml", examples("scenarios.md")["seatrial-scenarios.yaml"])
    notes.configure(scenarios=None)

    assert "3 of 3 scenarios passed" in cli("check").out


def test_the_example_contract_fails_where_the_page_says(cli, notes):
    notes.write("seatrial-contract.yaml", examples("contracts.md")["seatrial-contract.yaml"])
    notes.change({"tools/search_notes/inputSchema/properties/limit/maximum": 10})

    findings = cli("contract", "validate", "--format", "json").json["findings"]

    assert [(found["rule"], found["witness"]) for found in findings] == [
        ("contract.input", {"query": "a", "limit": 11})
    ]
