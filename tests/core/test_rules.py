import subprocess
import sys

import pytest

from seatrial import Severity
from seatrial._core import rules
from seatrial._core.findings import one_per_cause
from seatrial._core.rules import Evidence, Rule, judge, register, rule


@pytest.fixture
def empty_registry(monkeypatch):
    monkeypatch.setattr(rules, "_rules", {})
    monkeypatch.setattr(rules, "_logic", {})


def test_the_reference_holds_the_rules_of_every_module():
    code = """
import importlib, pkgutil, seatrial
from seatrial._core.rules import registered_rules
from seatrial._runs.rules import all_rules
listed = set(all_rules())
for module in pkgutil.walk_packages(seatrial.__path__, "seatrial."):
    if module.name not in ("seatrial.__main__", "seatrial._transport.windows"):
        importlib.import_module(module.name)
print(sorted(set(registered_rules()) - listed))
"""
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "[]\n"


@pytest.mark.usefixtures("empty_registry")
def test_a_rule_is_applied_to_the_subjects_that_it_reads():
    @rule("catalog.shouting", Severity.INFO, on=str, why="It is loud.", fix="Whisper.")
    def shouting(text):
        if text.isupper():
            yield Evidence("is all capitals", kind="tool", name=text)

    assert [(found.id, found.fix) for found in judge("HEY")] == [("catalog.shouting:HEY", "Whisper.")]
    assert [*judge("hey"), *judge(b"HEY")] == []
    assert rules.registered_rules() == {"catalog.shouting": shouting}


@pytest.mark.usefixtures("empty_registry")
@pytest.mark.parametrize("id", ["catalog.first", "nowhere.second"])
def test_an_id_is_unique_and_has_a_family(id):
    register("catalog.first", Severity.INFO, why="", fix="")

    with pytest.raises(ValueError, match="is taken, or belongs to no family"):
        register(id, Severity.INFO, why="", fix="")


@pytest.mark.parametrize(
    ("severity", "kept"), [("breaking", ["wire.cause:x"]), ("warning", ["wire.effect", "wire.cause:x"])]
)
def test_only_a_breaking_cause_hides_its_effect(severity, kept):
    effect = Rule("wire.effect", Severity.BREAKING, "", "").finding("follows", causes=("wire.",))
    cause = Rule("wire.cause", Severity(severity), "", "").finding("leads", key="x")

    assert [found.id for found in one_per_cause([effect, cause])] == kept
