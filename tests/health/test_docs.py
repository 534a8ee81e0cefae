import re

import pytest

from seatrial._runs.rules import all_rules
from support import ROOT


@pytest.mark.parametrize(("page", "heading"), [("vet.md", "## Known faults"), ("specification.md", "## What a server")])
def test_each_rule_in_a_table_exists(page, heading):
    table = (ROOT / "docs" / page).read_text(encoding="utf-8").partition(heading)[2]

    named = set(re.findall(r"`([a-z]+\.[\w-]+)`", table))

    assert len(named) > 50
    assert named - set(all_rules()) == set()


def test_each_requirement_has_a_rule_or_a_reason():
    lines = (ROOT / "docs" / "specification.md").read_text(encoding="utf-8").splitlines()

    verdicts = [line.split("|")[-2].strip() for line in lines if line.startswith("| ")]

    assert [one for one in verdicts if not re.match(r"`[a-z]+\.[\w-]+`|None: \w", one)] == [
        "Rule, or why there is none",
        "In `vet`",
    ]
