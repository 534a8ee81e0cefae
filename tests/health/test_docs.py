import re

from seatrial._runs.rules import all_rules
from support import ROOT


def test_each_rule_in_the_table_of_faults_exists():
    table = (ROOT / "docs" / "vet.md").read_text(encoding="utf-8").partition("## Known faults")[2]

    named = set(re.findall(r"`([a-z]+\.[\w-]+)`", table))

    assert len(named) > 50
    assert named - set(all_rules()) == set()
