from pages import blocks, page


def example(name, file):
    """The first YAML example of a page that begins with this file's name."""
    return next(block for block in blocks(page(name), "yaml") if block.startswith(f"# {file}\n"))


def test_the_example_scenarios_pass(cli, notes):
    notes.write("seatrial-scenarios.yaml", example("scenarios.md", "seatrial-scenarios.yaml"))
    notes.configure(scenarios=None)

    assert "3 of 3 scenarios passed" in cli("check").out


def test_the_example_contract_fails_where_the_page_says(cli, notes):
    notes.write("seatrial-contract.yaml", example("contracts.md", "seatrial-contract.yaml"))
    notes.change({"tools/search_notes/inputSchema/properties/limit/maximum": 10})

    findings = cli("contract", "validate", "--format", "json").json["findings"]

    assert [(found["rule"], found["witness"]) for found in findings] == [
        ("contract.input", {"query": "a", "limit": 11})
    ]
